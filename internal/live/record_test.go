package live_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/live"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
	"github.com/genaiusage/genaiusage/internal/testkit/sim"
)

func plain(spans []genaiusage.Span) []dialect.Span {
	converted := make([]dialect.Span, len(spans))
	for i, s := range spans {
		converted[i] = dialect.Span(s)
	}
	return converted
}

func TestForcingTheCheapTestToYesChangesNothing(t *testing.T) {
	cases := corpus.All(t)
	for seed := range corpus.Size[uint64](400) {
		cases = append(cases, corpus.Case{Name: fmt.Sprint("seed ", seed), Spans: sim.New(seed).Spans})
	}
	for _, c := range cases {
		checkCheapTest(t, &c, corpus.InEndOrder(c.Spans), startsOf(c.Spans), corpus.Shuffled(c.Spans, 1))
	}
}

// A receipt that comes after its call is judged with the next span that matters, so only the order of their ends gives the same.
func TestForcingTheCheapTestToYesChangesNothingWithReceipts(t *testing.T) {
	for seed := range corpus.Size[uint64](400) {
		run := sim.WithReceipts(seed, sim.Faults{HasGateway: seed%4 == 0})
		checkCheapTest(t, &corpus.Case{Name: run.String(), Spans: run.Spans}, corpus.InEndOrder(run.Spans))
	}
}

func startsOf(spans []genaiusage.Span) []genaiusage.Span {
	starts := corpus.ChildrenFirst(spans)
	slices.Reverse(starts)
	return starts
}

func checkCheapTest(t *testing.T, c *corpus.Case, orders ...[]genaiusage.Span) {
	t.Helper()
	starts := plain(startsOf(c.Spans))
	for order, spans := range orders {
		ends := plain(spans)
		for way, opts := range []live.Options{{}, {Repair: true}, {Repair: true, EndsOnly: true}} {
			starts := map[bool][]dialect.Span{false: starts}[opts.EndsOnly]
			if diff := cmp.Diff(live.Play(opts, true, starts, ends), live.Play(opts, false, starts, ends)); diff != "" {
				t.Errorf("%s, order %d, way %d:\n%s", c.Name, order, way, diff)
			}
		}
	}
}
