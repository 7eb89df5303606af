package corpus

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/sim"
)

// Count is what some way of counting has for one tenant.
type Count struct {
	Total, Unresolved [2]int64
	Unknown           int64
}

// ByTenant holds a count for each value of [sim.TenantKey].
type ByTenant map[string]Count

// Add adds a call to its tenant.
func (b ByTenant) Add(call genaiusage.Call) {
	c := Count{Total: Bill(call.Usage), Unresolved: Bill(call.Unresolved)}
	if call.Unknown {
		c.Unknown = 1
	}
	tenant := call.Attributes[sim.TenantKey]
	b[tenant] = b[tenant].plus(c)
}

func (c Count) plus(d Count) Count {
	for side := range 2 {
		c.Total[side], c.Unresolved[side] = c.Total[side]+d.Total[side], c.Unresolved[side]+d.Unresolved[side]
	}
	c.Unknown += d.Unknown
	return c
}

// Analyzed returns what [genaiusage.Analyze] has for each tenant.
func Analyzed(spans []genaiusage.Span) ByTenant {
	b := ByTenant{}
	for _, call := range genaiusage.Analyze(spans, genaiusage.WithGroupBy(sim.TenantKey)).Calls {
		b.Add(call)
	}
	return b
}

// Counted returns what the counters have for each tenant. sums adds up a counter by [sim.TenantKey].
func Counted(sums func(name string) map[string]int64) ByTenant {
	b := ByTenant{}
	for name, count := range map[string]func(int64) Count{
		"usage.input_tokens":       func(n int64) Count { return Count{Total: [2]int64{n, 0}} },
		"usage.output_tokens":      func(n int64) Count { return Count{Total: [2]int64{0, n}} },
		"unresolved.input_tokens":  func(n int64) Count { return Count{Unresolved: [2]int64{n, 0}} },
		"unresolved.output_tokens": func(n int64) Count { return Count{Unresolved: [2]int64{0, n}} },
		"unknown_calls":            func(n int64) Count { return Count{Unknown: n} },
	} {
		for tenant, n := range sums(name) {
			b[tenant] = b[tenant].plus(count(n))
		}
	}
	return b
}

// Sum returns the count of all tenants.
func (b ByTenant) Sum() (sum Count) {
	for _, c := range b {
		sum = sum.plus(c)
	}
	return sum
}

// Equals reports whether b and other have the same total for each of the tenants.
func (b ByTenant) Equals(other ByTenant, tenants ...string) bool {
	return !slices.ContainsFunc(tenants, func(tenant string) bool { return b[tenant].Total != other[tenant].Total })
}

// Agreement sets live counts against those of [genaiusage.Analyze], for simulated runs.
type Agreement struct {
	tb                        testing.TB
	name                      string
	runs, equal, equalInDoubt int
}

// NewAgreement returns an Agreement that fails the test at its end, unless 99% of the runs were equal.
func NewAgreement(tb testing.TB, name string) *Agreement {
	tb.Helper()
	a := &Agreement{tb: tb, name: name}
	tb.Cleanup(func() {
		tb.Logf("%s: of %d runs, %d have the totals of Analyze for each tenant, and %d its doubt too", name, a.runs, a.equal, a.equalInDoubt)
		if a.equal < a.runs*99/100 || a.runs == 0 {
			tb.Errorf("%s: want 99%% to be equal", name)
		}
	})
	return a
}

// Check takes the counts of some runs that went through one processor. Tokens without a tenant are
// of no run in particular, so they are only judged in the sum.
func (a *Agreement) Check(runs []sim.Run, live, analyzed ByTenant) {
	a.tb.Helper()
	var billed [2]int64
	decidable := true
	for _, run := range runs {
		tenants := slices.Collect(maps.Keys(run.Tenants))
		if len(runs) == 1 {
			tenants = append(tenants, "")
		}
		a.note(&run, tenants, live, analyzed)
		billed = [2]int64{billed[0] + Bill(run.Billed)[0], billed[1] + Bill(run.Billed)[1]}
		decidable = decidable && run.Decidable
	}
	what := fmt.Sprintf("%s: %d runs from %v", a.name, len(runs), &runs[0])
	got, want := live.Sum(), analyzed.Sum()
	if !showsAsDoubt(got, want) {
		a.tb.Errorf("%s: counted %v, and Analyze has %v", what, got, want)
	}
	if decidable && exceeds(got.Total, billed) {
		a.tb.Errorf("%s: counted %v, for a bill of %v", what, got, billed)
	}
}

func (a *Agreement) note(run *sim.Run, tenants []string, live, analyzed ByTenant) {
	a.tb.Helper()
	a.runs++
	if !slices.ContainsFunc(tenants, func(tenant string) bool { return live[tenant] != analyzed[tenant] }) {
		a.equalInDoubt++
	}
	if live.Equals(analyzed, tenants...) {
		a.equal++
	}
	for _, tenant := range tenants {
		got, want := live[tenant], analyzed[tenant]
		if got.Total != want.Total {
			a.tb.Logf("%s: %v: tenant %q has %v, and in Analyze %v", a.name, run, tenant, got, want)
		}
		if tenant != "" && !showsAsDoubt(got, want) {
			a.tb.Errorf("%s: %v: nothing shows that tenant %q differs", a.name, run, tenant)
		}
		if tenant != "" && run.Decidable && exceeds(got.Total, run.Tenants[tenant]) {
			a.tb.Errorf("%s: %v: tenant %q has %v, for a bill of %v", a.name, run, tenant, got, run.Tenants[tenant])
		}
	}
}

func exceeds(a, b [2]int64) bool { return a[0] > b[0] || a[1] > b[1] }

// showsAsDoubt reports whether the lower of two totals has doubt enough to reach the higher.
func showsAsDoubt(a, b Count) bool {
	reaches := func(low, high Count) bool {
		return low.Unknown > 0 || !exceeds(high.Total, low.plus(Count{Total: low.Unresolved}).Total)
	}
	return reaches(a, b) && reaches(b, a)
}

// AtOnce returns the spans of the runs, moved so that one run begins every 50 milliseconds.
func AtOnce(runs []sim.Run) (all []genaiusage.Span) {
	for i, run := range runs {
		if len(run.Spans) == 0 {
			continue
		}
		shift := time.Unix(1e9, 0).Add(time.Duration(i) * 50 * time.Millisecond).Sub(run.Spans[0].Start)
		for _, s := range run.Spans {
			s.Start, s.End = s.Start.Add(shift), s.End.Add(shift)
			all = append(all, s)
		}
	}
	return all
}

// Runs returns those of so many seeds, from the first.
func Runs(first uint64, n int) (runs []sim.Run) {
	for seed := range uint64(n) {
		runs = append(runs, sim.New(first+seed))
	}
	return runs
}
