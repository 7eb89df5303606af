package genaiusage_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/corpus"
)

func TestCorpus(t *testing.T) {
	for _, c := range corpus.All(t) {
		t.Run(c.Name, func(t *testing.T) {
			r := genaiusage.Analyze(c.Spans)
			if r.ToolExecutions != c.ToolCalls || len(r.ToolCalls) != c.ToolCalls {
				t.Errorf("%d executions and %d tool calls, want %d", r.ToolExecutions, len(r.ToolCalls), c.ToolCalls)
			}
			checkSums(t, r)
			for seed := range uint64(5) {
				if diff := cmp.Diff(r, genaiusage.Analyze(corpus.Shuffled(c.Spans, seed))); diff != "" {
					t.Errorf("shuffling changed the report:\n%s", diff)
				}
			}
			if c.Undetectable {
				return
			}
			if !corpus.Honest(r, c.Billed) {
				t.Errorf("doubt is hidden: total %v, unresolved %v, billed %v", r.Total, r.Unresolved, c.Billed)
			}
			switch {
			case c.Recoverable == nil:
			case *c.Recoverable && corpus.Bill(r.Total) != corpus.Bill(c.Billed):
				t.Errorf("total %v, billed %v", r.Total, c.Billed)
			case !*c.Recoverable && r.Exact():
				t.Error("the report is exact")
			}
			if loud := corpus.Loud(r.Findings); c.Clean && (loud != nil || !r.Exact()) {
				t.Errorf("a clean case is not exact and quiet: %v", loud)
			}
		})
	}
}

// checkSums checks that every breakdown, and the spans, add up to the total.
func checkSums(t *testing.T, r genaiusage.Report) {
	t.Helper()
	views := map[string][]genaiusage.Line{"model": r.ByModel, "provider": r.ByProvider, "agent": r.ByAgent, "tool": r.ByTool}
	for key, lines := range r.ByAttribute {
		views[key] = lines
	}
	for _, trace := range r.Traces {
		for _, s := range trace.Spans {
			views["span"] = append(views["span"], genaiusage.Line{Usage: s.Counted})
		}
	}
	for name, lines := range views {
		var sum genaiusage.Stream
		for _, l := range lines {
			sum.Add(l.Usage)
		}
		sum.Finish(genaiusage.Usage{})
		if got, _ := sum.Terminal(); got.Usage != r.Total {
			t.Errorf("by %s adds up to %v, want %v", name, got.Usage, r.Total)
		}
	}
}
