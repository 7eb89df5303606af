package genaiusage_test

import (
	"flag"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
	"github.com/genaiusage/genaiusage/internal/testkit/golden"
)

var update = flag.Bool("update", false, "rewrite the corpus's pinned results")

// TestCorpusIsPinned fails on a missing finding, a surplus one, and any change
// of a total, which the bill alone cannot catch where a call is unknown.
func TestCorpusIsPinned(t *testing.T) {
	for _, c := range corpus.All(t) {
		r := genaiusage.Analyze(c.Spans)
		var got strings.Builder
		fmt.Fprintf(&got, "total: %v\nunresolved: %v\nunknown: %d\n", r.Total, r.Unresolved, r.Unknown)
		for i, line := range summary(r.Findings) {
			fmt.Fprintf(&got, "%s: %s %q\n", line, r.Findings[i].Span.ID, r.Findings[i].Span.Name)
		}
		path := filepath.Join(corpus.Dir(), c.Name+".pinned.txt")
		golden.Check(t, path, got.String(), *update)
	}
}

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
			if c.Title != "" {
				checkParts(t, r.Total, c.Billed)
			}
			if c.Exact && !r.Exact() {
				t.Errorf("the report is not exact: unresolved %v, %d unknown", r.Unresolved, r.Unknown)
			}
			if loud := corpus.Loud(r.Findings); c.Clean && (loud != nil || !r.Exact()) {
				t.Errorf("a clean case is not exact and quiet: %v", loud)
			}
		})
	}
}

func TestWhatTheRulesCannotSettleIsInDoubtAndNotAboveTheBill(t *testing.T) {
	for _, c := range corpus.Unsettled(t) {
		r := genaiusage.Analyze(c.Spans)
		got, billed := corpus.Bill(r.Total), corpus.Bill(c.Billed)
		if got[0] > billed[0] || got[1] > billed[1] || !corpus.Honest(r, c.Billed) {
			t.Errorf("%s: total %v, unresolved %v and %d unknown, for a bill of %v", c.Name, r.Total, r.Unresolved, r.Unknown, c.Billed)
		}
	}
}

// checkParts holds for the lab's cases, whose ledger has every part. Spans may lack a part, but none may be too high.
func checkParts(t *testing.T, total, billed genaiusage.Usage) {
	t.Helper()
	for _, parts := range [][2]genaiusage.Count{{total.CacheRead, billed.CacheRead}, {total.CacheWrite, billed.CacheWrite}, {total.Reasoning, billed.Reasoning}} {
		got, _ := parts[0].Value()
		if want, _ := parts[1].Value(); got > want {
			t.Errorf("the total is %v, for a bill of %v", total, billed)
		}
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
	var unresolved genaiusage.Usage
	unknown := r.SampledTraces
	for _, c := range r.Calls {
		views["call"], unresolved = append(views["call"], genaiusage.Line{Usage: c.Usage}), unresolved.Plus(c.Unresolved)
		if c.Unknown {
			unknown++
		}
	}
	if unresolved != r.Unresolved || unknown != r.Unknown || r.Calls == nil && r.Total != nothing {
		t.Errorf("%d calls have %v unresolved and %d unknown, want %v and %d", len(r.Calls), unresolved, unknown, r.Unresolved, r.Unknown)
	}
	for name, lines := range views {
		var sum genaiusage.Usage
		for _, l := range lines {
			sum = sum.Plus(l.Usage)
		}
		if sum != r.Total {
			t.Errorf("by %s adds up to %v, want %v", name, sum, r.Total)
		}
	}
}
