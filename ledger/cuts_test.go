package ledger_test

import (
	"flag"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
	"github.com/genaiusage/genaiusage/internal/testkit/sim"
)

var cutRuns = flag.Uint64("cut-runs", 170, "the number of simulated runs that two exports cut in two")

func TestWhatACutCountsTwiceShowsAsDoubt(t *testing.T) {
	byEnd := func(a, b genaiusage.Span) int { return a.End.Compare(b.End) }
	byStart := func(a, b genaiusage.Span) int { return a.Start.Compare(b.Start) }
	var cuts, above, short int
	for seed := range corpus.Size(*cutRuns) {
		for _, run := range []sim.Run{sim.New(seed), sim.WithReceipts(seed, sim.Faults{})} {
			if !run.Decidable || len(run.Spans) < 2 {
				continue
			}
			at, bill := 1+rand.New(rand.NewPCG(seed, 1)).IntN(len(run.Spans)-1), corpus.Bill(run.Billed)
			for _, order := range []func(a, b genaiusage.Span) int{byEnd, byStart} {
				slices.SortStableFunc(run.Spans, order)
				got := countOf(t, lines(genaiusage.Analyze(run.Spans[:at]).Calls...), lines(genaiusage.Analyze(run.Spans[at:]).Calls...))
				if got.Total[0]-got.Unresolved[0] > bill[0] || got.Total[1]-got.Unresolved[1] > bill[1] {
					t.Errorf("%v, cut at span %d: the ledgers have %v, for a bill of %v", &run, at, got, bill)
				}
				cuts++
				switch {
				case got.Total[0] > bill[0] || got.Total[1] > bill[1]:
					above++
				case got.Total != bill && got == corpus.Count{Total: got.Total}:
					short++
				}
			}
		}
	}
	t.Logf("of %d cuts, %d are above the bill, and %d beneath it with no doubt", cuts, above, short)
}
