package main

import (
	"strings"
	"testing"

	"github.com/genaiusage/genaiusage/internal/testkit/month"
)

func TestALimitSaysWhenItComparesSuitesOfDifferentSizes(t *testing.T) {
	runs := month.Runs(1, 20)
	baseline := writeFile(t, "main.jsonl", otlp(runs[:10]))
	for size, want := range map[int]bool{10: false, 20: true} {
		r, _ := auditJSON(t, otlp(runs[:size]), "-", "--baseline", baseline, "--max-increase", "10%")
		if said := r.Limits[0].Explanation; strings.Contains(said, "The number of runs has changed") != want {
			t.Errorf("%d runs against 10: %s", size, said)
		}
	}
}
