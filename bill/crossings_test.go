package bill_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/genaiusage/genaiusage"
)

// Each day has a call of 10,000 tokens. Others of 5,000 run over the midnights that start some days.
func TestACallOverMidnightIsBilledOnce(t *testing.T) {
	for name, c := range map[string]struct {
		midnights, billed, mismatches []int
	}{
		"where it began":       {[]int{2}, []int{15, 10, 10}, nil},
		"where it ended":       {[]int{2}, []int{10, 15, 10}, nil},
		"on both days":         {[]int{2}, []int{15, 15, 10}, []int{2}},
		"on neither day":       {[]int{2}, []int{10, 10, 10}, []int{2}},
		"twice where it began": {[]int{2}, []int{20, 10, 10}, []int{1}},
		"the wrong way":        {[]int{2}, []int{20, 5, 10}, []int{1, 2}},
		"each where it ended":  {[]int{2, 3}, []int{10, 15, 15}, nil},
		"both on one day":      {[]int{2, 3}, []int{10, 20, 10}, nil},
		"two on three days":    {[]int{2, 3}, []int{15, 15, 15}, []int{3}},
		"into the bill":        {[]int{1}, []int{15, 10, 10}, nil},
		"out of the bill":      {[]int{4}, []int{10, 10, 10}, nil},
	} {
		text, calls := plain, []genaiusage.Call{}
		for i, thousands := range c.billed {
			text += fmt.Sprintf("2026-11-%02d,m,%d000,%[2]d00\n", i+1, thousands)
			calls = append(calls, call("m", time.Duration(i)*day+time.Hour, 10_000))
		}
		for _, d := range c.midnights {
			calls = append(calls, call("m", time.Duration(d-1)*day-time.Second, 5000))
		}
		r := reconcile(t, read(t, text), genaiusage.Report{Calls: calls})
		var mismatches []int
		for _, l := range r.Lines {
			if l.Mismatch {
				mismatches = append(mismatches, l.Start.Day())
			} else if l.Verdict == genaiusage.BillDuplication {
				t.Errorf("%s: %s", name, l.Explanation)
			}
		}
		if diff := cmp.Diff(c.mismatches, mismatches); diff != "" || r.Matches != (c.mismatches == nil) {
			t.Errorf("%s: matches is %v\n%s", name, r.Matches, diff)
		}
	}
}

func TestASmallCallOverMidnightLeavesTheGapAsItIs(t *testing.T) {
	calls := []genaiusage.Call{call("m", time.Hour, 100_000), call("m", day-time.Second, 1000), call("m", day+time.Hour, 100_000), call("m", 3*day, 10)}
	r := reconcile(t, read(t, plain+"2026-11-01,m,101000,10100\n2026-11-02,m,150000,15000\n"), genaiusage.Report{Calls: calls})
	if got := r.Lines[1].Explanation; !strings.Contains(got, "50,000 input tokens more") {
		t.Error(got)
	}
}
