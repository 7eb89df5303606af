package repair_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
	"github.com/genaiusage/genaiusage/internal/testkit/sketch"
)

// byOption records the spans of a sketch that have sampled=no, and does not export them.
type byOption struct{}

func (byOption) Description() string { return "by option" }

func (byOption) ShouldSample(p sdktrace.SamplingParameters) sdktrace.SamplingResult {
	if slices.Contains(p.Attributes, attribute.String("sampled", "no")) {
		return sdktrace.SamplingResult{Decision: sdktrace.RecordOnly}
	}
	return sdktrace.SamplingResult{Decision: sdktrace.RecordAndSample}
}

// leavesWith returns the usage that each span is exported with, and the severity and rule of its events.
func leavesWith(spans []genaiusage.Span) []string {
	exporter := tracetest.NewInMemoryExporter()
	repair := genaiusage.NewRepairProcessor(sdktrace.NewSimpleSpanProcessor(exporter))
	tp := sdktrace.NewTracerProvider(corpus.KeepIDs(), sdktrace.WithSampler(byOption{}), sdktrace.WithSpanProcessor(repair))
	corpus.Replay(tp, corpus.InEndOrder(spans))
	got := slices.Repeat([]string{"-"}, len(spans))
	for _, s := range genaiusage.FromReadOnly(exporter.GetSpans().Snapshots()) {
		one := []genaiusage.Span{s}
		sum := corpus.FlatSum(one)
		got[sketch.Line(s.SpanID)] = fmt.Sprintf("%d/%d", sum[0], sum[1])
		for _, event := range corpus.Pick(corpus.Events(one), "severity", "rule") {
			got[sketch.Line(s.SpanID)] += " " + event
		}
	}
	if err := tp.Shutdown(context.Background()); err != nil {
		panic(err)
	}
	return got
}

func TestAVerifiedCallLeavesWithTheProvidersFigure(t *testing.T) {
	sketch.Check(t, leavesWith, map[string]string{
		"too much is taken off": `
			chat 0-100 800/120 -> 800/5 info usage_mismatch
			  receipt 1-99 800/5`,
		"what is left out is added": `
			chat 0-300 800/9 -> 1600/14 info usage_mismatch
			  receipt 1-99 800/5
			  receipt 100-299 800/9`,
		"also to a span that has no usage, and its total then keeps nothing": `
			agent 0-900 800/5 -> 0/0
			  chat 0-100 -> 800/5 info usage_mismatch
			    receipt 1-99 800/5`,
		"two layers leave with it once": `
			chat 0-100 800/120 -> 0/0 info nested_usage info usage_mismatch
			  chat 1-99 800/120 scope=sdk -> 800/5 info usage_mismatch
			    receipt 2-98 800/5`,
		"a layer that is wrong in its input too": `
			chat 0-100 1600/10 model=a -> 0/0 info nested_usage info usage_mismatch
			  chat 1-99 800/5 model=a scope=sdk
			    receipt 2-98 800/5 model=a`,
		"a wrapper keeps the tokens that only receipts show": `
			agent 0-900 1700/12 -> 900/7 info nested_usage
			  chat 0-300 800/5
			    receipt 1-299 800/5
			  receipt 401-699 900/7`,
		"a span whose receipt is unknown stays": `
			chat 0-100 800/40
			  receipt 1-99 800/- outcome=cancelled -> 0/0 warning usage_missing`,
	})
}

func TestWhatASpanKeeps(t *testing.T) {
	sketch.Check(t, leavesWith, map[string]string{
		"a total of exported calls keeps nothing": `
			agent 0-900 300/30 -> 0/0 info nested_usage
			  chat 0-100 100/10
			  chat 200-300 200/20`,
		"it keeps the calls that were not exported": `
			agent 0-900 300/30 -> 200/20 error nested_usage
			  chat 0-100 100/10
			  chat 200-300 200/20 sampled=no -> -`,
		"unless a total beneath it has kept them": `
			workflow 0-999 300/30 -> 0/0 info nested_usage
			  agent 0-900 300/30 -> 200/20 error nested_usage
			    chat 0-100 100/10
			    chat 200-300 200/20 sampled=no -> -`,
		"a total in doubt stays whole, and stands in for the doubt alone": `
			workflow 0-999 400/40 -> 100/10 error nested_usage
			  agent 0-500 300/30 -> 300/30 error nested_usage
			    chat 0-100 100/10
			  chat 600-700 100/10 sampled=no -> -`,
		"a total keeps a stray that was not exported": `
			root 0-999
			  agent 0-900 300/30 -> 200/20 error nested_usage
			    chat 0-100 100/10
			  chat 200-300 200/20 sampled=no -> -`,
		"a running total keeps an earlier run that was not exported": `
			root 0-2000
			  agent 0-900 100/10 agent=a sampled=no -> -
			  agent 1000-1900 300/30 agent=a -> 100/10 error nested_usage
			    chat 1000-1100 200/20`,
		"any other total does not": `
			root 0-2000
			  chat 0-900 100/10 sampled=no -> -
			  agent 1000-1900 200/20 -> 0/0 info nested_usage
			    chat 1000-1100 200/20`,
		"a tool keeps the usage of a call that was not exported": `
			agent 0-900
			  chat 0-100 100/10 sampled=no -> -
			  tool 200-300 100/10 -> 100/10 error mirrored_usage`,
		"the later record of a call keeps what the earlier lacks": `
			chat 0-100 100/50 -> 0/48 info nested_usage
			  chat 1-99 100/2 scope=sdk`,
		"of two records side by side, the later gives way": `
			root 0-900
			  chat 1-99 100/10 scope=sdk
			  agent 0-900
			    chat 0-100 100/10 -> 0/0 info duplicate_call`,
		"a call gains the cache that it left out": `
			chat 0-100 100/10 cache=400 -> 500/10 info exclusive_usage`,
	})
}

func TestVotesAllLookAlike(t *testing.T) {
	sketch.Check(t, leavesWith, map[string]string{
		"records that began and ended together are one vote": `
			root 0-900
			  chat 10-90 100/1 scope=sdk
			  chat 0-100 100/1 -> 0/0 info duplicate_call`,
		"others may be two": `
			root 0-900
			  chat 10-89 100/1 scope=sdk
			  chat 0-100 100/1 -> 100/1 error duplicate_call`,
		"an id tells": `
			root 0-900
			  chat 10-50 100/1 scope=sdk id=resp_1a2b3c4d
			  chat 0-100 100/1 id=resp_1a2b3c4d -> 0/0 info duplicate_call`,
		"so does the tree": `
			agent 0-100 100/1 -> 0/0 info nested_usage
			  chat 10-50 100/1`,
		"a vote beside an agent may be another's": `
			root 0-900
			  agent 0-100 100/1 -> 100/1 error duplicate_call
			  chat 10-50 100/1`,
	})
}

func TestWhatALaterRepairIsWarnedOf(t *testing.T) {
	sketch.Check(t, leavesWith, map[string]string{
		"a record that is marked proves no copy": `
			root 0-900
			  chat 1-99 100/10 scope=sdk genaiusage.lookalike=true
			  chat 0-100 100/10 -> 100/10 error duplicate_call`,
		"unless an id does": `
			root 0-900
			  chat 1-99 100/10 scope=sdk id=resp_1a2b3c4d genaiusage.lookalike=true
			  chat 0-100 100/10 id=resp_1a2b3c4d -> 0/0 info duplicate_call`,
		"a total that is marked may be of a vote that was not exported": `
			agent 0-100 100/1 genaiusage.lookalike=true -> 100/1 error nested_usage
			  chat 10-50 100/1`,
	})
}

func TestADoubtThatAnOpenSpanMaySettleIsNotRaised(t *testing.T) {
	sketch.Check(t, leavesWith, map[string]string{
		"a failure may be retried": `
			agent 0-900
			  chat 0-100 error=Error
			  chat 200-300 100/10`,
		"until its agent has ended": `
			root 0-999
			  agent 0-900 -> 0/0 warning usage_missing
			    chat 0-100 error=Error`,
		"a weak twin may get an id from its parent": `
			root 0-900 -> 0/0 warning duplicate_call
			  chat 0-100 150/10
			  chat 1-99 100/10 scope=sdk`,
	})
}

// Only the latest spans of a long trace are kept whole. The rest are sums on their ancestors.
func TestASpanOverCallsThatHaveBeenFolded(t *testing.T) {
	var calls, tools string
	for i := range 300 {
		calls += fmt.Sprintf("\n  chat %d-%d 10/2", 100+20*i, 110+20*i)
		tools += fmt.Sprintf("\n  tool %d-%d", 100+20*i, 110+20*i)
	}
	sketch.Check(t, leavesWith, map[string]string{
		"an agent restates them":                                         "agent 0-9000 3000/600 -> 0/0 info nested_usage" + calls,
		"so does a call span":                                            "chat 0-9000 3000/600 -> 0/0 info nested_usage" + calls,
		"and a span of no role over a single one":                        "step 0-9000 100/10 -> 0/0 info nested_usage\n  chat 0-50 100/10" + tools,
		"a call span over one call and many tools is no round of a loop": "chat 0-9000 100/10 -> 0/0 info nested_usage\n  chat 0-50 100/10" + tools + "\n  chat 8000-8100 error=429",
	})
}

func TestAFoldedCopyMakesUpForNoOtherCall(t *testing.T) {
	var tools string
	for i := range 300 {
		tools += fmt.Sprintf("\n  tool %d-%d", 2000+20*i, 2010+20*i)
	}
	sketch.Check(t, leavesWith, map[string]string{
		"the agent keeps the call that was not exported": `
agent 0-9000 1000/100 -> 100/10 error nested_usage
  chat 0-100 100/10 sampled=no -> -
  chat 201-500 900/90 scope=sdk
  chat 200-900 900/90 -> 900/90 error duplicate_call` + tools,
	})
}
