package genaiusage_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/receiptspan"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
	"github.com/genaiusage/genaiusage/internal/testkit/sim"
	"github.com/genaiusage/genaiusage/internal/usageblock"
)

// eachWayOfCounting checks the runs with such faults live and in Analyze, alone and many at once.
func eachWayOfCounting(t *testing.T, faults sim.Faults) {
	t.Helper()
	const atOnce = 50
	tally := corpus.NewReceiptCheck(t, faults)
	for first := 0; first < corpus.Size(*agreementRuns); first += atOnce {
		runs := corpus.RunsWithReceipts(uint64(first), atOnce, faults)
		for i := range runs {
			live, _ := countLive(t, ways[i%len(ways)], corpus.ReplayInTime, runs[i].Spans)
			tally.Check("live", runs[i:i+1], live)
			tally.Check("Analyze", runs[i:i+1], corpus.Analyzed(runs[i].Spans))
		}
		spans := corpus.AtOnce(runs)
		live, _ := countLive(t, ways[first/atOnce%len(ways)], corpus.ReplayInTime, spans)
		tally.Check("live at once", runs, live)
		tally.Check("Analyze at once", runs, corpus.Analyzed(spans))
	}
}

func TestWithReceiptsEveryTotalIsTheBill(t *testing.T) { eachWayOfCounting(t, sim.Faults{}) }

func TestWithATenthOfTheReceiptsDroppedNoTotalIsAboveTheBill(t *testing.T) {
	eachWayOfCounting(t, sim.Faults{Dropped: 0.1})
}

func TestWithAGatewaysOwnReceiptsEveryTotalIsTheBill(t *testing.T) {
	eachWayOfCounting(t, sim.Faults{HasGateway: true})
}

func TestRightSpansOverTheirReceiptsRaiseNothing(t *testing.T) {
	checked := 0
	for _, run := range slices.Concat(corpus.RunsWithReceipts(0, 2*corpus.Size(*agreementRuns), sim.Faults{}), corpus.RunsWithReceipts(0, corpus.Size(*agreementRuns), sim.Faults{HasGateway: true})) {
		if !run.Clean || run.Habits.Receipts.Spans != "habits" {
			continue
		}
		checked++
		p := replayer(t, "next")
		corpus.ReplayInTime(p, run.Spans)
		report := genaiusage.Analyze(run.Spans)
		for _, f := range append(p.findings.take(), report.Findings...) {
			if f.Rule == genaiusage.RuleUsageMismatch || f.Severity > genaiusage.SeverityInfo && (f.Rule == genaiusage.RuleUnrecordedCall || f.Rule == genaiusage.RuleUsageMissing) {
				t.Errorf("%v: %v", &run, f)
			}
		}
		// Nothing proves that a gateway's receipt in another trace, with no id, is a second one.
		canBeExact := run.Habits.Receipts.Gateway == "" || !run.Habits.Receipts.NoIDs && run.Habits.Twist == ""
		if canBeExact && !report.Exact() || report.VerifiedCalls != run.Answers || report.ModelCalls != run.Answers {
			t.Errorf("%v: %d of %d calls are verified, with %v unresolved; want all %d", &run, report.VerifiedCalls, report.ModelCalls, report.Unresolved, run.Answers)
		}
	}
	if checked < corpus.Size(*agreementRuns)/10 {
		t.Errorf("only %d runs were clean", checked)
	}
}

var twiceInOneTrace = []string{"second id at a gateway", "equal calls, each twice", "wide batch, each twice"}

func TestARepairGivesEachVerifiedCallItsFigure(t *testing.T) {
	p, checked := replayer(t, "repair"), 0
	for _, run := range corpus.RunsWithReceipts(0, corpus.Size(*agreementRuns), sim.Faults{}) {
		corpus.ReplayInTime(p, run.Spans)
		exported := p.exported(t)
		for _, s := range exported {
			billed, isCall := run.Right(s.SpanID)
			shown := corpus.FlatSum([]genaiusage.Span{s})
			// Of several records of a call, only one keeps its figure.
			isCopy := shown == [2]int64{} && (len(run.Habits.Layers) > 0 || slices.Contains(twiceInOneTrace, run.Habits.Twist))
			if isCall && shown != billed && !isCopy {
				t.Errorf("%v: %s of %s left with %v, for a bill of %v", &run, s.Name, s.Scope, shown, billed)
			}
			checked++
		}
		if got := corpus.Bill(genaiusage.Analyze(exported).Total); got != run.Answered {
			t.Errorf("%v: the repaired spans count for %v, and the provider answered with %v", &run, got, run.Answered)
		}
	}
	if checked == 0 {
		t.Error("nothing was exported")
	}
}

// These take real time, as against a quick mock: each call is over in microseconds.
func TestManyQuickCallsWithReceipts(t *testing.T) {
	const calls, workers = 6000, 4
	for _, holds := range list("the call's span", "the agent's span", "no span") {
		for _, extra := range []int64{0, 115} {
			t.Run(fmt.Sprintf("a context that holds %s, and %d tokens too many", holds, extra), func(t *testing.T) {
				c := newCounting(t, "repair", sdktrace.WithSampler(sdktrace.AlwaysSample()), genaiusage.WithMaxSpans(1<<14))
				run, root := c.start(t.Context(), "agent", agent(-1, -1))
				var group sync.WaitGroup
				for worker := range int64(workers) {
					group.Go(func() {
						for i := range int64(calls / workers) {
							own, span := c.start(run, "chat", chat(800+worker, 5+i%50+extra))
							ctx := map[string]context.Context{"the call's span": own, "the agent's span": run, "no span": context.Background()}[holds]
							_, receipt := c.start(ctx, "receipt", receiptOf(800+worker, 5+i%50))
							receipt.End()
							span.End()
						}
					})
				}
				group.Wait()
				root.End()
				c.shutdown(t)
				got, verified := corpus.ByTenant{}, 0
				for _, call := range c.calls.take() {
					got.Add(call)
					verified += map[bool]int{true: 1}[call.Verified]
				}
				if want := [2]int64{calls*800 + calls/workers*6, calls*5 + calls/50*1225}; got.Sum().Total != want || verified != calls {
					t.Errorf("counted %v in %d verified calls, want %v in %d", got.Sum(), verified, want, calls)
				}
			})
		}
	}
}

func TestASpanThatEndsBeforeItsStreamWithoutUsageIsOneUnknownCall(t *testing.T) {
	r := receiptspan.Receipt{Outcome: receiptspan.NoUsage, Billed: []usageblock.Usage{{Model: "m"}}}
	unknown := receiptspan.AppendResponse(receiptspan.AppendRequest(nil, &r.Request), &r)
	for start, want := range map[int]int{120: 1, 5000: 2} {
		run := spansOf(1, row{0, "", 0, 6000, agent(-1, -1)}, row{1, "", 10, 100, op("chat", model("m"))})
		report := genaiusage.Analyze(append(run, spansOf(2, row{0, "", start, start + 200, unknown})...))
		if report.Unknown != want {
			t.Errorf("with a request at %d ms, %d calls are unknown, want %d", start, report.Unknown, want)
		}
	}
}

// In these runs, a span of another run ends with the request of a vote.
func TestAReceiptGoesToTheSpanWithItsCountsAndNotToOneWithItsTime(t *testing.T) {
	tally := corpus.NewReceiptCheck(t, sim.Faults{})
	for _, first := range []uint64{12900, 13650} {
		runs := corpus.RunsWithReceipts(first, 50, sim.Faults{})
		tally.Check("Analyze at once", runs, corpus.Analyzed(corpus.AtOnce(runs)))
	}
}

func TestATraceHasItsCallsWhereverTheirReceiptsAre(t *testing.T) {
	for seed := range uint64(300) {
		run := sim.WithReceipts(seed, sim.Faults{})
		if run.Habits.Receipts.Spans != "habits" || run.Habits.AgentOnly || run.Habits.Lost || run.Habits.Twist != "" {
			continue
		}
		hasOwnSpans := func(id trace.TraceID) bool {
			return slices.ContainsFunc(run.Spans, func(s genaiusage.Span) bool { return s.TraceID == id && s.Name != receiptspan.Name })
		}
		if got := genaiusage.Analyze(run.Spans, genaiusage.WithTraceFilter(hasOwnSpans)).Total; corpus.Bill(got) != corpus.Bill(run.Billed) {
			t.Errorf("%v: its traces have %v, for a bill of %v", &run, got, run.Billed)
		}
	}
}

func TestARequestOfOneHandlerIsNotTakenByTheSpansOfAnother(t *testing.T) {
	handler := func(name string) row { return row{0, "", 0, 3000, attrs{tenant(name)}} }
	ada := spansOf(1, handler("ada"), row{1, "", 500, 1500, receiptOf(5000, 500)})
	for name, c := range map[string]struct {
		span row
		want [2]int64
	}{
		"a call at that time":      {row{1, "", 490, 1510, chat(1000, 100)}, [2]int64{1000, 100}},
		"a call written after it":  {row{1, "", 2000, 2000, chat(1000, 100)}, [2]int64{1000, 100}},
		"a total at that time":     {row{1, "", 100, 2000, agent(1000, 100)}, [2]int64{1000, 100}},
		"a call that sent nothing": {row{1, "", 490, 1510, op("chat", model("m"))}, [2]int64{}},
	} {
		bob := spansOf(2, handler("bob"), c.span)
		bob[0].SpanID, bob[1].ParentID, bob[1].SpanID = spanID(3), spanID(3), spanID(4)
		spans := slices.Concat(ada, bob)
		live, analyzed := countLive(t, "next", corpus.ReplayInTime, spans)
		for _, got := range []corpus.ByTenant{live, analyzed} {
			if got["ada"].Total != [2]int64{5000, 500} || got["bob"].Total != c.want || got.Sum().Unresolved != [2]int64{} {
				t.Errorf("%s: %v", name, got)
			}
		}
	}
}

func TestAReceiptInAnotherTraceIsACallsOwnIfNothingSetsItApart(t *testing.T) {
	sent := attrs{attribute.String("url.full", "https://example.com/v1/chat/completions"), attribute.Int("http.response.status_code", 200)}
	for name, c := range map[string]struct {
		above attrs
		shown int64
	}{"beneath a worker's span, with the call's counts": {nil, 5}, "beneath its own HTTP span, with other counts": {sent, 120}} {
		call := spansOf(1, row{0, "", 0, 3000, agent(-1, -1)}, row{1, "", 490, 1510, chat(800, c.shown)})
		report := genaiusage.Analyze(append(call, spansOf(2, row{0, "", 495, 1505, c.above}, row{1, "", 500, 1500, receiptOf(800, 5)})...))
		if report.Total != usage(800, 5) || !report.Exact() {
			t.Errorf("%s: the total is %v, and %v is unresolved", name, report.Total, report.Unresolved)
		}
	}
}

func TestASmallerSpanDoesNotVanishBehindARequestWithNoContext(t *testing.T) {
	for _, span := range []row{{1, "", 2000, 2000, chat(1000, 100)}, {1, "", 100, 2000, agent(1000, 100)}} {
		report := genaiusage.Analyze(append(spansOf(1, row{0, "", 0, 3000, nil}, span), spansOf(2, row{0, "", 500, 1500, receiptOf(5000, 500)})...))
		if report.Total != usage(5000, 500) || report.Unresolved != usage(1000, 100) {
			t.Errorf("the total is %v, and %v is unresolved", report.Total, report.Unresolved)
		}
	}
}
