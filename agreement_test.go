package genaiusage_test

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
	"github.com/genaiusage/genaiusage/internal/testkit/sim"
)

// kinds lists the rule, severity and verdict of each finding, whatever its span.
func kinds(findings []genaiusage.Finding) []string {
	return slices.Sorted(slices.Values(summary(findings)))
}

// tellsOfLostSpans reports whether f is one that the processor does not look for,
// since it cannot know that no more spans will come.
func tellsOfLostSpans(f genaiusage.Finding) bool {
	return f.Rule == genaiusage.RuleSampledTrace || f.Rule == genaiusage.RuleUsageMissing && (f.Fix == "Instrument the model calls." || strings.HasPrefix(f.Fix, "Check for dropped spans"))
}

// An event goes on a span of the trace at fault, so the processor's findings are those of each trace by itself.
func TestProcessorAgreesWithAnalyze(t *testing.T) {
	runs := corpus.Size(3000)
	p, differ := replayer(t, "next"), 0
	for seed := range uint64(runs) {
		run := sim.New(seed)
		corpus.Replay(p, corpus.InEndOrder(run.Spans))
		p.exporter.Reset()
		var want []genaiusage.Finding
		for _, spans := range corpus.ByTrace(run.Spans) {
			want = append(want, slices.DeleteFunc(genaiusage.Analyze(spans).Findings, tellsOfLostSpans)...)
		}
		if diff := cmp.Diff(kinds(want), kinds(p.findings.take())); diff != "" {
			differ++
			t.Logf("%v:\n%s", &run, diff)
		}
	}
	if t.Logf("%d of %d runs differ", differ, runs); differ > runs/200 {
		t.Error("want 99.5% to agree")
	}
}

var agreementRuns = flag.Int("agreement-runs", 1000, "the number of simulated runs that are counted live, alone and at once")

// countLive returns what the call handler has for each tenant, and what Analyze makes of the same spans.
func countLive(t *testing.T, way string, replay func(trace.TracerProvider, []genaiusage.Span), spans []genaiusage.Span) (live, analyzed corpus.ByTenant) {
	t.Helper()
	c := newCounting(t, way, corpus.KeepIDs(), genaiusage.WithMaxSeries(1<<20))
	defer c.shutdown(t)
	replay(c, spans)
	live, analyzed = corpus.ByTenant{}, corpus.Analyzed(c.exported(t))
	for _, call := range c.calls.take() {
		live.Add(call)
	}
	counted := corpus.Counted(func(name string) map[string]int64 { return c.Sums(t, name, tenantKey) })
	if diff := cmp.Diff(live, counted, cmpopts.IgnoreMapEntries(func(_ string, c corpus.Count) bool { return c == corpus.Count{} })); diff != "" {
		t.Errorf("the counters differ from the calls:\n%s", diff)
	}
	return live, analyzed
}

func TestLiveFiguresAgreeWithAnalyzeOnEachRun(t *testing.T) {
	agreement := corpus.NewAgreement(t, "alone")
	for seed := range *agreementRuns {
		runs := corpus.Runs(uint64(seed), 1)
		live, analyzed := countLive(t, ways[seed%len(ways)], corpus.ReplayInTime, runs[0].Spans)
		agreement.Check(runs, live, analyzed)
	}
}

func TestLiveFiguresAgreeWithAnalyzeOnManyRunsAtOnce(t *testing.T) {
	const atOnce = 250
	agreement := corpus.NewAgreement(t, "at once")
	for first := 0; first < *agreementRuns; first += atOnce {
		runs := corpus.Runs(uint64(first), atOnce)
		live, analyzed := countLive(t, ways[first/atOnce%len(ways)], corpus.ReplayInTime, corpus.AtOnce(runs))
		agreement.Check(runs, live, analyzed)
	}
}

func TestLiveFiguresAgreeWithAnalyzeOnTheCorpus(t *testing.T) {
	for i, c := range corpus.All(t) {
		for order, spans := range corpus.EndOrders(c.Spans) {
			live, analyzed := countLive(t, ways[(i+order)%len(ways)], corpus.Replay, spans)
			if got, want := live.Sum(), analyzed.Sum(); got.Total != want.Total {
				t.Errorf("%s in order %d: counted %v, and Analyze has %v", c.Name, order, got, want)
			}
		}
	}
}

// The order makes a trace fold while the spans that explain its totals are still open.
func TestWideTracesThatEndInAnyOrderAreNotCountedAboveTheirBill(t *testing.T) {
	const wide = 200
	for seed := range 2 * uint64(corpus.Size(*agreementRuns)) {
		run := sim.New(seed)
		if len(run.Spans) < wide || !run.Decidable {
			continue
		}
		live, _ := countLive(t, "next", corpus.Replay, corpus.Shuffled(run.Spans, 1))
		if got, bill := live.Sum().Total, corpus.Bill(run.Billed); got[0] > bill[0] || got[1] > bill[1] {
			t.Errorf("%v: counted %v, for a bill of %v", &run, got, bill)
		}
	}
}
