package genaiusage_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
	"github.com/genaiusage/genaiusage/internal/testkit/sim"
)

func TestAccuracyOnSimulatedRuns(t *testing.T) {
	const runs = 5000
	var decidable, right, exact, clean, others, othersHidden int
	for seed := uint64(0); decidable < runs; seed++ {
		run := sim.New(seed)
		r := genaiusage.Analyze(run.Spans)
		honest, isRight := corpus.Honest(r, run.Billed), corpus.Bill(r.Total) == corpus.Bill(run.Billed)
		if run.Decidable && !honest || run.Blind && r.Exact() {
			t.Errorf("seed %d %+v: doubt is hidden: %v and %v unresolved for %v", seed, run.Habits, r.Total, r.Unresolved, run.Billed)
		}
		if !run.Decidable {
			others, othersHidden = others+1, othersHidden+count(!honest)
			continue
		}
		decidable, right, exact, clean = decidable+1, right+count(isRight), exact+count(r.Exact()), clean+count(run.Clean)
		if !run.Habits.Lost && r.ToolExecutions != run.ToolCalls {
			t.Errorf("seed %d: %d tool executions, want %d", seed, r.ToolExecutions, run.ToolCalls)
		}
		if loud := corpus.Loud(r.Findings); run.Clean && (!r.Exact() || loud != nil || !isRight) {
			t.Errorf("seed %d %q: a clean run gave %v for %v, with %v", seed, run.Habits.Twist, r.Total, run.Billed, loud)
		}
	}
	t.Logf("%d decidable runs: %d right, %d exact, %d clean; %d other runs: %d with doubt hidden", decidable, right, exact, clean, others, othersHidden)
	if right < runs*97/100 {
		t.Error("want 97% right")
	}
}

func count(holds bool) int { return map[bool]int{true: 1}[holds] }

// sample is a set of spans that the properties must hold for.
type sample struct {
	name       string
	spans      []genaiusage.Span
	hidesCache bool
	// provedLate is whether a proof may lie on a span that ends after both copies:
	// an outer layer's response id, or an orphan that outlasts its agent.
	provedLate bool
}

func samples(t *testing.T, runs uint64) (all []sample) {
	t.Helper()
	for _, c := range corpus.All(t) {
		all = append(all, sample{name: c.Name, spans: c.Spans})
	}
	for seed := range corpus.Size(runs) {
		run := sim.New(seed)
		invents := len(run.Habits.Layers) > 1 && slices.ContainsFunc(run.Habits.Layers, func(l sim.Layer) bool { return l.ID == "invented" })
		all = append(all, sample{fmt.Sprint("seed ", seed), run.Spans, run.HidesCache, run.Habits.Lost || invents})
	}
	return all
}

// concurrently checks the samples from several goroutines, in end order and in two others.
func concurrently(t *testing.T, all []sample, check func(s sample, order int)) {
	t.Helper()
	wantHandled(t)
	var wg sync.WaitGroup
	for part := range slices.Chunk(all, len(all)/4+1) {
		wg.Go(func() {
			for _, s := range part {
				spans := corpus.InEndOrder(s.spans)
				reversed := slices.Clone(spans)
				slices.Reverse(reversed)
				for order, spans := range [][]genaiusage.Span{spans, reversed, corpus.Shuffled(spans, 1)} {
					check(sample{fmt.Sprintf("%s, order %d", s.name, order), spans, s.hidesCache, s.provedLate}, order)
				}
			}
		})
	}
	wg.Wait()
}

func TestAnalyzeIgnoresOrderConcurrentSafe(t *testing.T) {
	concurrently(t, samples(t, 150), func(s sample, _ int) {
		want := genaiusage.Analyze(corpus.InEndOrder(s.spans), genaiusage.WithGroupBy("gen_ai.agent.name"))
		checkSums(t, want)
		if got := genaiusage.Analyze(s.spans, genaiusage.WithGroupBy("gen_ai.agent.name")); !reflect.DeepEqual(want, got) {
			t.Errorf("%s:\n%s", s.name, cmp.Diff(want, got))
		}
	})
}

func TestDetectionLosesNothingAndRaisesNestedUsageConcurrentSafe(t *testing.T) {
	all := samples(t, 100)
	for _, way := range []string{"next", "nil", "wrap"} {
		concurrently(t, all, func(s sample, _ int) {
			exported := replayer(t, way).replay(t, s.spans)
			if diff := cmp.Diff(corpus.Fingerprints(s.spans), corpus.Fingerprints(exported)); diff != "" {
				t.Errorf("%s, %s: spans changed:\n%s", way, s.name, diff)
			}
			raised := corpus.Pick(corpus.Events(exported), "rule", "trace", "ancestor.span_id")
			for _, f := range genaiusage.Analyze(s.spans).Findings {
				if f.Rule == genaiusage.RuleNestedUsage && !slices.Contains(raised, fmt.Sprint(f.Rule, " ", f.TraceID, " ", f.Span.ID)) {
					t.Errorf("%s, %s: no event for %v", way, s.name, f)
				}
			}
		})
	}
}

func TestOneProcessorServesManyTracesConcurrentSafe(t *testing.T) {
	p := replayer(t, "next")
	var all []genaiusage.Span
	var wg sync.WaitGroup
	for seed := range uint64(200) {
		spans := sim.New(seed).Spans
		all = append(all, spans...)
		wg.Go(func() { corpus.Replay(p, corpus.Shuffled(spans, seed)) })
	}
	wg.Wait()
	if diff := cmp.Diff(corpus.Fingerprints(all), corpus.Fingerprints(p.exported(t))); diff != "" {
		t.Error(diff)
	}
	if s := p.stats(); s.Spans != int64(len(all)) || s.Evictions != 0 {
		t.Errorf("stats %+v, want %d spans and no eviction", s, len(all))
	}
}

func TestCleanCasesRaiseNoAlarmInTheProcess(t *testing.T) {
	for _, c := range corpus.All(t) {
		if c.Clean {
			p := replayer(t, "next")
			p.replay(t, corpus.InEndOrder(c.Spans))
			if loud := corpus.Loud(p.findings.take()); loud != nil {
				t.Errorf("%s: %v", c.Name, loud)
			}
		}
	}
}

// originals undoes a repair, as far as attributes go.
func originals(spans []genaiusage.Span) (values []string) {
	for _, s := range spans {
		for _, kv := range s.Attributes {
			values = append(values, s.SpanID.String()+strings.TrimPrefix(string(kv.Key), "genaiusage.reported.")+kv.Value.String())
		}
	}
	slices.Sort(values)
	return values
}

// sortedEvents does not depend on the order of export, which waiting changes.
func sortedEvents(spans []genaiusage.Span) (lines []string) {
	for _, e := range corpus.Events(spans) {
		lines = append(lines, fmt.Sprint(e))
	}
	slices.Sort(lines)
	return lines
}

// checkSecondRepair allows that waiting changes the order of spans. Unless that was
// their end order, a second repair may come upon evidence that the first one lacked.
func checkSecondRepair(t *testing.T, name string, repaired []genaiusage.Span, inEndOrder bool) {
	t.Helper()
	again := replayer(t, "repair").replay(t, repaired)
	if diff := cmp.Diff(corpus.Fingerprints(repaired), corpus.Fingerprints(again)) + cmp.Diff(sortedEvents(repaired), sortedEvents(again)); diff != "" && inEndOrder {
		t.Errorf("%s: a second repair changed something:\n%s", name, diff)
	}
	subjects := func(spans []genaiusage.Span) (repeated int) {
		all := slices.Sorted(slices.Values(corpus.Pick(corpus.Events(spans), "rule", "verdict", "severity", "ancestor.span_id", "offender.span_id", "unrepaired")))
		return len(all) - len(slices.Compact(all))
	}
	if subjects(again) > subjects(repaired) {
		t.Errorf("%s: a second repair repeated an event", name)
	}
}

func TestRepairConcurrentSafe(t *testing.T) {
	concurrently(t, samples(t, 300), func(s sample, order int) {
		repaired := replayer(t, "repair").replay(t, s.spans)
		if len(repaired) != len(s.spans) {
			t.Errorf("%s: %d spans of %d", s.name, len(repaired), len(s.spans))
		}
		kept := originals(repaired)
		for _, value := range originals(s.spans) {
			if _, ok := slices.BinarySearch(kept, value); !ok {
				t.Errorf("%s: lost %s", s.name, value)
			}
		}
		before, after := genaiusage.Analyze(replayer(t, "next").replay(t, s.spans)), genaiusage.Analyze(repaired)
		if before.Total != after.Total || before.Unresolved != after.Unresolved || before.Unknown != after.Unknown {
			t.Errorf("%s: total %v became %v", s.name, before.Total, after.Total)
		}
		checkSecondRepair(t, s.name, repaired, order == 0)
		for _, spans := range corpus.ByTrace(repaired) {
			r, events := genaiusage.Analyze(spans), corpus.Events(spans)
			if !r.Exact() || s.hidesCache || corpus.FlatSum(spans) == corpus.Bill(r.Total) {
				continue
			}
			excused := slices.Contains(corpus.Pick(events, "unrepaired"), "true") ||
				slices.Contains(corpus.Pick(events, "rule", "severity"), "duplicate_call warning")
			if !excused || order == 0 && !s.provedLate && endsChildrenFirst(spans) {
				t.Errorf("%s: flat sum %v, total %v, excused by a finding: %v", s.name, corpus.FlatSum(spans), r.Total, excused)
			}
		}
	})
}

// endsChildrenFirst reports whether each span comes once, and before its parent.
func endsChildrenFirst(spans []genaiusage.Span) bool {
	ended := map[[8]byte]bool{}
	for _, s := range spans {
		if ended[s.ParentID] || ended[s.SpanID] {
			return false
		}
		ended[s.SpanID] = true
	}
	return true
}
