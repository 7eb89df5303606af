package genaiusage_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"
	"weak"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
)

// account is the part of a report that the tables pin. Absent counts are -1.
type account struct {
	Total, Unresolved genaiusage.Usage
	Unknown           int
	Findings          []string
}

func accountOf(r genaiusage.Report) account {
	return account{genaiusage.Usage{Input: r.Total.Input, Output: r.Total.Output}, r.Unresolved, r.Unknown, summary(r.Findings)}
}

var nothing genaiusage.Usage

func list(lines ...string) []string { return lines }

func TestCounting(t *testing.T) {
	for _, c := range []struct {
		reason string
		rows   []row
		want   account
	}{
		{"a total over a sub-agent's calls too", []row{
			{0, "a", 0, 900, agent(300, 30)}, {1, "a", 0, 100, chat(100, 10)},
			{1, "a", 200, 800, tool("t", "1")}, {3, "a", 300, 700, chat(200, 20)},
		}, account{usage(300, 30), nothing, 0, list("error nested_usage restated")}},
		{"an excess with no cause is unresolved", []row{
			{0, "a", 0, 900, agent(300, 30)}, {1, "a", 0, 100, chat(100, 10)},
		}, account{usage(100, 10), usage(200, 20), 0, list("error nested_usage excess")}},
		{"more output for no more input cannot be whole calls", []row{
			{0, "a", 0, 900, agent(50, 30)}, {1, "a", 0, 100, chat(100, 10)},
		}, account{usage(100, 10), usage(-1, 20), 1, list("error nested_usage excess", "warning usage_missing")}},
		{"an agent may contain its sub-agent", []row{
			{0, "a", 0, 900, agent(300, 30)}, {1, "a", 100, 800, tool("t", "1")}, {2, "a", 200, 700, agent(100, 10)},
		}, account{usage(300, 30), usage(100, 10), 0, list("warning nested_usage excess")}},
		{"a hand-off to a larger agent is a separate bill", []row{
			{0, "a", 0, 900, agent(100, 10)}, {1, "a", 200, 700, agent(300, 30)},
		}, account{usage(400, 40), nothing, 0, list("info nested_usage separate")}},
		{"an earlier total may explain an excess over a call without usage", []row{
			{0, "a", 0, 100, agent(100, 10)}, {0, "a", 200, 900, agent(300, 30)}, {2, "a", 300, 800, chat(-1, -1)},
		}, account{usage(300, 30), usage(100, 10), 1, list("warning usage_missing")}},
		{"a total has the cache that its calls leave out", []row{
			{0, "a", 0, 900, agent(540, 10)}, {1, "b", 0, 100, chat(500, 10, cached(40))},
		}, account{usage(540, 10), nothing, 0, list("error nested_usage excess")}},
		{"an outer layer has the output that a broken stream lacks", []row{
			{0, "a", 0, 100, chat(100, 10)}, {1, "b", 1, 99, chat(100, -1)},
		}, account{usage(100, 10), nothing, 0, list("error nested_usage excess")}},
		{"a layer with usage over one without is right", []row{
			{0, "a", 0, 100, chat(100, 10)}, {1, "b", 1, 99, chat(-1, -1)},
		}, account{usage(100, 10), nothing, 0, nil}},
		{"a twin with usage makes up for a record without", []row{
			{0, "a", 0, 100, chat(-1, -1)}, {0, "b", 1, 99, chat(100, 10)},
		}, account{usage(100, 10), nothing, 0, nil}},
		{"a total over records without usage, whose twins have it", []row{
			{0, "a", 0, 200, agent(100, 10)}, {1, "a", 0, 100, chat(-1, -1)}, {0, "b", 1, 99, chat(100, 10)},
		}, account{usage(100, 10), nothing, 0, list("error duplicate_call restated")}},
		{"twins match one to one", []row{
			{0, "a", 0, 100, chat(50, 1)}, {0, "a", 0, 100, chat(50, 1)}, {0, "b", 1, 99, chat(50, 1)},
		}, account{usage(100, 2), nothing, 0, list("error duplicate_call")}},
		{"equal calls in sequence are two", []row{
			{0, "a", 0, 2, chat(100, 10)}, {0, "b", 3, 5, chat(100, 10)},
		}, account{usage(200, 20), nothing, 0, nil}},
		{"equal input alone is weak evidence", []row{
			{0, "a", 0, 100, chat(100, 10)}, {0, "b", 50, 200, chat(100, 30)},
		}, account{usage(100, 30), usage(100, 10), 0, list("warning duplicate_call")}},
		{"one id on overlapping calls of one scope with other inputs collides", []row{
			{0, "a", 0, 100, chat(100, 10, responseID("7"))}, {0, "a", 5, 200, chat(200, 30, responseID("7"))},
		}, account{usage(300, 40), nothing, 0, nil}},
		{"a tool that names a model may be part of the call above it", []row{
			{0, "a", 0, 900, chat(300, 30)}, {1, "a", 100, 800, tool("t", "1", append(usage(100, 10).Attributes(), model("m"))...)},
		}, account{usage(300, 30), usage(100, 10), 0, list("warning nested_usage excess")}},
		{"a failed call without usage is not unknown", []row{
			{0, "a", 0, 900, agent(-1, -1)}, {1, "a", 0, 100, chat(-1, -1, attribute.String("error.type", "429"))},
		}, account{nothing, nothing, 0, nil}},
		{"a stream that failed after its input was billed is unknown", []row{
			{0, "a", 0, 100, chat(100, -1, attribute.String("error.type", "reset"))},
		}, account{usage(100, -1), nothing, 1, list("warning usage_missing")}},
		{"a cumulative figure is no call", []row{
			{0, "a", 0, 900, chat(300, 30, attribute.String("gen_ai.usage.scope", "cumulative"))},
			{0, "a", 10, 100, chat(100, 10)}, {0, "a", 200, 800, chat(200, 20)},
		}, account{usage(300, 30), nothing, 0, list("error duplicate_call restated")}},
		{"aggregated usage stands in for calls without usage", []row{
			{0, "a", 0, 900, op("invoke_agent", attribute.Int("gen_ai.aggregated_usage.input_tokens", 90), attribute.Int("gen_ai.aggregated_usage.output_tokens", 9))},
			{1, "a", 0, 100, chat(-1, -1)},
		}, account{usage(90, 9), nothing, 1, list("warning usage_missing")}},
		{"aggregated usage alone leaves a flat sum short", []row{
			{0, "a", 0, 900, op("invoke_agent", attribute.Int("gen_ai.aggregated_usage.input_tokens", 90), attribute.Int("gen_ai.aggregated_usage.output_tokens", 9))},
		}, account{usage(90, 9), nothing, 0, list("warning usage_missing")}},
		{"counting tokens is not billed", []row{
			{0, "a", 0, 100, op("count_tokens", attribute.Int("gen_ai.usage.input_tokens", 90))},
		}, account{nothing, nothing, 0, list("error invalid_usage")}},
		{"a reused agent reports its lifetime total", []row{
			{0, "a", 0, 100, agent(100, 10)}, {1, "a", 1, 99, chat(100, 10)},
			{0, "a", 200, 300, agent(350, 35)}, {3, "a", 201, 299, chat(250, 25)},
		}, account{usage(350, 35), nothing, 0, list("error nested_usage restated", "error nested_usage running_total")}},
		{"a scope that leaves out cache on one model may on another", []row{
			{0, "a", 0, 100, chat(10, 1, cached(400), model("m"))}, {0, "a", 200, 300, chat(500, 1, cached(40), model("n"))},
		}, account{usage(910, 2), usage(40, -1), 0, list("error exclusive_usage", "warning exclusive_usage")}},
		{"twins may differ by exactly the reasoning", []row{
			{0, "a", 0, 100, chat(100, 10)}, {0, "b", 1, 99, chat(100, 40, attribute.Int("gen_ai.usage.reasoning.output_tokens", 30))},
		}, account{usage(100, 40), nothing, 0, list("error duplicate_call")}},
		{"an output of one token is no evidence", []row{
			{0, "a", 0, 100, chat(100, 1)}, {0, "b", 1, 99, chat(200, 1)},
		}, account{usage(300, 2), nothing, 0, nil}},
		{"nor does it make up for different models", []row{
			{0, "a", 0, 100, chat(100, 1, model("m"))}, {0, "b", 1, 99, chat(100, 1, model("n"))},
		}, account{usage(200, 2), nothing, 0, nil}},
		{"an agent repeats the last of the agents that it handed off to", []row{
			{0, "a", 0, 900, agent(200, 20)}, {1, "a", 0, 100, agent(100, 10)}, {1, "a", 200, 800, agent(200, 20)},
		}, account{usage(300, 30), nothing, 0, list("error nested_usage partial")}},
		{"a cycle counts once", []row{
			{2, "a", 0, 900, agent(100, 10)}, {1, "a", 0, 100, chat(100, 10)},
		}, account{usage(100, 10), nothing, 0, list("error nested_usage restated", "warning broken_tree")}},
		{"a span that is its own parent", []row{
			{1, "a", 0, 100, chat(100, 10)},
		}, account{usage(100, 10), nothing, 0, list("warning broken_tree")}},
	} {
		t.Run(c.reason, func(t *testing.T) {
			r := genaiusage.Analyze(spansOf(1, c.rows...))
			if diff := cmp.Diff(c.want, accountOf(r)); diff != "" {
				t.Error(diff)
			}
			checkSums(t, r)
		})
	}
}

func TestACallInItsOwnTraceIsATwinOnlyInTheSameService(t *testing.T) {
	for service, want := range map[string]account{
		"same":  {usage(100, 10), usage(100, 10), 0, list("warning duplicate_call")},
		"other": {Total: usage(200, 20)},
	} {
		spans := append(spansOf(1, row{0, "a", 0, 100, chat(100, 10)}), spansOf(2, row{0, "b", 1, 99, chat(100, 10)})...)
		spans[0].Resource, spans[1].Resource = attrs{attribute.String("service.name", "same")}, attrs{attribute.String("service.name", service)}
		if diff := cmp.Diff(want, accountOf(genaiusage.Analyze(spans))); diff != "" {
			t.Errorf("%s service:\n%s", service, diff)
		}
	}
}

func TestDialects(t *testing.T) {
	str, num := attribute.String, attribute.Int
	in := func(v attribute.Value) attrs {
		return chat(-1, 5, attribute.KeyValue{Key: "gen_ai.usage.input_tokens", Value: v})
	}
	invalid := account{usage(-1, 5), nothing, 1, list("warning usage_missing", "warning invalid_usage")}
	short := func(in, out int64) account { return account{usage(in, out), nothing, 0, list("error exclusive_usage")} }
	for _, c := range []struct {
		reason, scope string
		attrs         attrs
		want          account
	}{
		{"a whole double", "", in(attribute.Float64Value(70)), account{Total: usage(70, 5)}},
		{"a decimal string", "", in(attribute.StringValue("70")), account{Total: usage(70, 5)}},
		{"a fraction", "", in(attribute.Float64Value(70.5)), invalid},
		{"a negative", "", in(attribute.IntValue(-70)), invalid},
		{"an absurd count", "", in(attribute.Int64Value(math.MaxInt64)), invalid},
		{"infinity", "", in(attribute.Float64Value(math.Inf(1))), invalid},
		{"a list", "", in(attribute.IntSliceValue([]int{70})), invalid},
		{"the new spelling wins", "", chat(70, 5, num("gen_ai.usage.prompt_tokens", 9)), account{Total: usage(70, 5)}},
		{"zero output is a count", "", chat(70, 0), account{Total: usage(70, 0)}},
		{"several choices may pass max_tokens", "", chat(70, 50, num("gen_ai.request.max_tokens", 20), num("gen_ai.request.choice.count", 3)), account{Total: usage(70, 50)}},
		{"a total that leaves out cache proves nothing", "", chat(100, 5, cached(80), num("gen_ai.usage.total_tokens", 25)), account{Total: usage(100, 5)}},
		{"Strands on Claude", "strands-agents", chat(100, 5, cached(30), model("claude-x")), short(130, 5)},
		{"Strands on OpenAI", "strands-agents", chat(100, 5, cached(30), model("gpt")), account{Total: usage(100, 5)}},
		{"Vercel 5 on Anthropic", "ai", chat(100, 5, cached(30), str("ai.model.provider", "anthropic.messages")), short(130, 5)},
		{"Vercel 6 on Anthropic", "ai", chat(100, 5, cached(30), str("ai.model.provider", "anthropic.messages"),
			num("ai.usage.inputTokenDetails.noCacheTokens", 70)), account{Total: usage(100, 5)}},
		{"Genkit on Gemini", "", attrs{
			str("genkit:metadata:subtype", "model"),
			str("genkit:output", `{"message":{"usage":{"inputTokens":1}},"usage":{"inputTokens":70,"outputTokens":50,"thoughtsTokens":8,"totalTokens":128}}`),
		}, short(70, 58)},
		{"Genkit, truncated", "", attrs{str("genkit:metadata:subtype", "model"), str("genkit:output", `{"usage":{"inputTokens":70,"outputTokens":5`)},
			account{nothing, nothing, 1, list("warning usage_missing")}},
		{"ADK in Python", "", chat(70, 50, str("gcp.vertex.agent.llm_response",
			`{"usage_metadata":{"prompt_token_count":70,"candidates_token_count":50,"thoughts_token_count":8,"tool_use_prompt_token_count":4,"total_token_count":132}}`)), short(74, 58)},
		{"Langfuse", "", attrs{
			str("langfuse.observation.type", "generation"), str("langfuse.observation.usage_details", `{"input":70,"output":5,"input_cached_tokens":30}`),
		}, account{Total: usage(100, 5)}},
		{"usage that Python has printed", "", attrs{
			str("llm.anthropic.usage", `{'input_tokens': 70, 'cache_read_input_tokens': 30, 'output_tokens': 5, 'service_tier': None}`),
		}, short(100, 5)},
		{"usage that a class has printed", "", attrs{str("usage", `TokenUsage { inputTokenCount = 70, outputTokenCount = 5 }`)}, account{Total: usage(70, 5)}},
		{"MLflow", "", attrs{str("mlflow.spanType", `"CHAT_MODEL"`), str("mlflow.chat.tokenUsage", `{"input_tokens": 70, "output_tokens": 5}`)}, account{Total: usage(70, 5)}},
	} {
		t.Run(c.reason, func(t *testing.T) {
			if diff := cmp.Diff(c.want, accountOf(genaiusage.Analyze(spansOf(1, row{0, c.scope, 0, 9, c.attrs})))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestShapes(t *testing.T) {
	for name, want := range map[string]genaiusage.Shape{
		"basic-flat-aggregate": genaiusage.ShapeFlatAggregate, "basic-nested-per-turn": genaiusage.ShapeNestedPerTurn,
		"basic-duplicated": genaiusage.ShapeDuplicationSuspected, "basic-unaccounted": genaiusage.ShapeUnaccounted,
	} {
		if got := genaiusage.Analyze(corpus.Load(t, name).Spans).Traces[0].Shape; got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
}

func line(name string, in, out int64) genaiusage.Line {
	return genaiusage.Line{Name: name, Usage: usage(in, out)}
}

func TestBreakdowns(t *testing.T) {
	tenant := attribute.Key("tenant")
	spans := spansOf(1,
		row{0, "a", 0, 900, attrs{tenant.String("acme")}},
		row{1, "a", 0, 900, agent(-1, -1, named("lead"))},
		row{2, "a", 0, 900, agent(-1, -1)},
		row{3, "a", 0, 100, chat(400, 40, model("big"), attribute.String("gen_ai.provider.name", "p"))},
		row{3, "a", 200, 800, tool("ask", "1", tenant.Int(7))},
		row{5, "a", 200, 800, agent(-1, -1)},
		row{6, "a", 300, 700, chat(200, 20, model("small"))},
		row{0, "a", 1000, 1100, chat(100, 10)},
	)
	spans[7].Resource = attrs{tenant.String("house")}
	r := genaiusage.Analyze(spans, genaiusage.WithGroupBy("tenant", "unset"))
	want := map[string][]genaiusage.Line{
		"model":    {line("big", 400, 40), line("small", 200, 20), line("", 100, 10)},
		"provider": {line("p", 400, 40), line("", 300, 30)},
		"agent":    {line("lead", 400, 40), line("", 300, 30)},
		"tool":     {line("", 500, 50), line("ask", 200, 20)},
		"tenant":   {line("acme", 400, 40), line("7", 200, 20), line("house", 100, 10)},
		"unset":    {line("", 700, 70)},
	}
	got := r.ByAttribute
	got["model"], got["provider"], got["agent"], got["tool"] = r.ByModel, r.ByProvider, r.ByAgent, r.ByTool
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestOptions(t *testing.T) {
	spans := spansOf(1,
		row{0, "mine", 0, 900, op("chat", attribute.Int("my.in", 100), attribute.Int("my.out", 10), cached(30))},
		row{1, "other", 100, 800, tool("look up", "")},
		row{2, "other", 200, 700, chat(200, 20)},
	)
	keys := genaiusage.WithKeys(genaiusage.Keys{Input: list("my.in", ""), Output: list("my.out"), CacheExclusiveScopes: list("mine")})
	for _, c := range []struct {
		name string
		opts []genaiusage.Option
		want account
	}{
		{"none", []genaiusage.Option{nil}, account{usage(200, 20), nothing, 1, list("info missing_call_id", "warning usage_missing")}},
		{"keys", []genaiusage.Option{keys}, account{usage(330, 30), nothing, 0, list("info missing_call_id", "info nested_usage separate", "error exclusive_usage")}},
		{"strict", []genaiusage.Option{keys, genaiusage.WithStrict()}, account{usage(330, 30), nothing, 0,
			list("error batched_tool", "error missing_call_id", "error nested_usage separate", "error exclusive_usage")}},
		{"ignore", []genaiusage.Option{
			keys, genaiusage.Ignore(genaiusage.RuleExclusiveUsage), genaiusage.Ignore(genaiusage.RuleNestedUsage, "other"),
			genaiusage.Ignore(genaiusage.RuleMissingCallID, "mine"),
		}, account{usage(330, 30), nothing, 0, list("info missing_call_id")}},
	} {
		if diff := cmp.Diff(c.want, accountOf(genaiusage.Analyze(spans, c.opts...))); diff != "" {
			t.Errorf("%s:\n%s", c.name, diff)
		}
	}
}

func TestValidateUsageAttribution(t *testing.T) {
	for _, name := range list("report-ok-model-call-inside-tool", "basic-batched-tool-name") {
		if err := genaiusage.ValidateUsageAttribution(corpus.Load(t, name).Spans); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	err := genaiusage.ValidateUsageAttribution(corpus.Load(t, "basic-mirrored-on-tool").Spans)
	var failure *genaiusage.FindingsError
	if !errors.Is(err, genaiusage.ErrUsageAttribution) || errors.Is(err, genaiusage.ErrToolCalls) || !errors.As(err, &failure) {
		t.Fatalf("got %v", err)
	}
	if diff := cmp.Diff(list("error mirrored_usage mirrored", "error nested_usage mirrored"), summary(failure.Findings)); diff != "" {
		t.Error(diff)
	}
}

func TestBusyServiceStaysExact(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var spans []genaiusage.Span
	var billed [2]int64
	for i := range 200 {
		start, scope := random.IntN(500), list("support", "search")[i%2]
		rows := []row{{0, "http", start, start + 3000, nil}, {1, scope, start + 1, start + 2900, agent(-1, -1, named(scope), model("m"))}}
		var sum [2]int64
		for turn := range 1 + random.IntN(2) {
			in, out := 100*(1+random.Int64N(2)), 10*(1+random.Int64N(2))
			sum[0], sum[1] = sum[0]+in, sum[1]+out
			rows = append(rows, row{2, scope, start + 5 + 1400*turn, start + 1400*(turn+1), chat(in, out, model("m"))})
		}
		if i%5 == 0 {
			rows, rows[1].attrs = rows[:2], agent(sum[0], sum[1], named(scope), model("m"))
		}
		billed[0], billed[1] = billed[0]+sum[0], billed[1]+sum[1]
		spans = append(spans, spansOf(i+1, rows...)...)
	}
	if diff := cmp.Diff(account{Total: usage(billed[0], billed[1])}, accountOf(genaiusage.Analyze(spans))); diff != "" {
		t.Error(diff)
	}
}

// hugeTraces are shapes on which a quadratic step would outlast the test's timeout.
func hugeTraces(n int) map[string]struct {
	row  func(i int) row
	want genaiusage.Usage
} {
	all := usage(int64(n-1)*100, int64(n-1)*10)
	fan := func(child func(i int) row) func(int) row {
		return func(i int) row {
			if i == 0 {
				return row{0, "a", 0, 10 * n, agent(-1, -1)}
			}
			return child(i)
		}
	}
	chain := func(middle func(i int) attrs) func(int) row {
		return func(i int) row {
			if i == 0 || i == n-1 {
				return row{i, "a", i, 2*n - i, map[bool]attrs{true: agent(100, 10), false: chat(100, 10)}[i == 0]}
			}
			return row{i, "a", i, 2*n - i, middle(i)}
		}
	}
	return map[string]struct {
		row  func(i int) row
		want genaiusage.Usage
	}{
		"plain chain":     {chain(func(int) attrs { return nil }), usage(100, 10)},
		"chain of totals": {chain(func(int) attrs { return agent(100, 10) }), usage(100, 10)},
		"chain of layers": {chain(func(int) attrs { return chat(100, 10) }), usage(100, 10)},
		"chain of tools":  {chain(func(int) attrs { return tool("t", "1") }), usage(100, 10)},
		"cycle": {func(i int) row {
			return row{(i+n-1)%n + 1, "a", i, 2*n - i, map[bool]attrs{true: chat(100, 10)}[i == n-1]}
		}, usage(100, 10)},
		"fan":            {fan(func(int) row { return row{1, "a", 1, 9, chat(100, 10)} }), all},
		"fan of one id":  {fan(func(int) row { return row{1, "a", 1, 9, chat(100, 10, responseID("resp_1a2b3c4d"))} }), usage(100, 10)},
		"fan of agents":  {fan(func(i int) row { return row{1, "a", i, i + n, agent(100, 10)} }), all},
		"fan of retries": {fan(func(i int) row { return row{1, "a", 2 * i, 2*i + 1, tool("t", "1")} }), nothing},
		"loop of receipts in one call": {func(i int) row {
			return map[bool]row{true: {0, "a", 0, 10 * n, chat(100, 10)}, false: {1, "r", 2 * i, 2*i + 1, receiptOf(100, 10)}}[i == 0]
		}, all},
		"loop of receipts in one total": {func(i int) row {
			return map[bool]row{true: {0, "a", 0, 10 * n, agent(int64(n-1)*100, int64(n-1)*10)}, false: {1, "r", 2 * i, 2*i + 1, receiptOf(100, 10)}}[i == 0]
		}, all},
		"loop of calls beside their receipts": {fan(func(i int) row {
			return row{1, list("r", "a")[i%2], i / 2 * 2, i/2*2 + 1, map[bool]attrs{true: chat(100, 10), false: receiptOf(100, 10)}[i%2 == 1]}
		}), usage(int64(n/2-1)*100, int64(n/2-1)*10)},
		"fan of calls beside their receipts": {fan(func(i int) row {
			return row{1, list("r", "a")[i%2], i / 2, i/2 + n, map[bool]attrs{true: chat(100, 10), false: receiptOf(100, 10)}[i%2 == 1]}
		}), usage(int64(n/2-1)*100, int64(n/2-1)*10)},
		"fan of twins": {fan(func(i int) row {
			return row{1, list("a", "b")[i%2], i / 2, i/2 + n, chat(100, 10)}
		}), usage(int64(n/2)*100, int64(n/2)*10)},
	}
}

func hugeSpans(n int, at func(int) row) []genaiusage.Span {
	rows := make([]row, n)
	for i := range rows {
		rows[i] = at(i)
	}
	return spansOf(1, rows...)
}

func TestHugeTraces(t *testing.T) {
	n := corpus.Size(100_000)
	for name, c := range hugeTraces(n) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if got := genaiusage.Analyze(hugeSpans(n, c.row)).Total; got != c.want {
				t.Errorf("total %v, want %v", got, c.want)
			}
		})
	}
}

func TestZeroIDsAreSeparateSpans(t *testing.T) {
	spans := slices.Repeat([]genaiusage.Span{{Start: time.Unix(1, 0), End: time.Unix(2, 0), Attributes: chat(100, 10)}}, 100_000)
	r := genaiusage.Analyze(spans)
	if r.Total != usage(100*100_000, 10*100_000) || len(r.Findings) != len(spans) || r.Findings[0].Rule != genaiusage.RuleBrokenTree {
		t.Errorf("total %v with %d findings", r.Total, len(r.Findings))
	}
}

func TestSumsSaturate(t *testing.T) {
	var s genaiusage.Stream
	s.Add(usage(math.MaxInt64-1, math.MaxInt64))
	s.Add(usage(5, math.MaxInt64))
	s.Finish(nothing)
	if got, _ := s.Terminal(); got.Usage != usage(math.MaxInt64, math.MaxInt64) {
		t.Errorf("got %v", got.Usage)
	}
	spans := hugeSpans(10_001, func(i int) row {
		return row{min(i, 1), "a", 0, 9, map[bool]attrs{true: agent(1e12, 1e12), false: chat(1e12, 1e12)}[i == 0]}
	})
	if got := genaiusage.Analyze(spans).Total; got != usage(1e16, 1e16) {
		t.Errorf("got %v", got)
	}
}

func TestPromptsAppearNowhere(t *testing.T) {
	const marker = "s3cr3t"
	for _, c := range corpus.All(t) {
		for i := range c.Spans {
			s := &c.Spans[i]
			for _, key := range list("gen_ai.input.messages", "gen_ai.output.messages", "gen_ai.tool.call.arguments",
				"gen_ai.tool.call.result", "input.value", "genkit:output", "gen_ai.usage.reasoning_tokens") {
				s.Attributes = append(s.Attributes, attribute.String(key, `[{"parts":[{"type":"text","content":"`+marker+`"}]}]`))
			}
			s.Events = append(s.Events, sdktrace.Event{Name: "gen_ai.choice", Attributes: attrs{attribute.String("message", marker)}})
		}
		p := replayer(t, "repair", genaiusage.WithStrict())
		events := corpus.Events(p.replay(t, c.Spans))
		_, attributing := genaiusage.AttributeTokens(c.Spans)
		text := fmt.Sprintf("%+v", []any{
			genaiusage.Analyze(c.Spans), genaiusage.ValidateUsageAttribution(c.Spans), genaiusage.ValidateToolCalls(c.Spans),
			attributing, events, p.findings.take(),
		})
		if len(events) == 0 || strings.Contains(text, marker) {
			t.Errorf("%s: %d events: %s", c.Name, len(events), text)
		}
	}
}

func TestAbsentIsNotZero(t *testing.T) {
	u := genaiusage.Usage{Input: genaiusage.Tokens(0), Reasoning: genaiusage.Tokens(-1)}
	if n, ok := u.Input.Value(); n != 0 || !ok || u.Reasoning != (genaiusage.Count{}) || len(u.Attributes()) != 1 || u.String() != "0 in" {
		t.Errorf("got %v and %v", u, u.Attributes())
	}
	text, err := json.Marshal(u)
	var back genaiusage.Usage
	if err = errors.Join(err, json.Unmarshal(text, &back)); err != nil || string(text) != `{"input_tokens":0}` || back != u {
		t.Errorf("got %s, then %v, %v", text, back, err)
	}
	if r := genaiusage.Analyze(genaiusage.FromReadOnly([]sdktrace.ReadOnlySpan{nil})); !cmp.Equal(r, genaiusage.Report{}) {
		t.Errorf("no spans gave %+v", r)
	}
}

func TestCalls(t *testing.T) {
	spans := spansOf(1,
		row{0, "a", 0, 900, agent(-1, -1, named("lead"), attribute.String("tenant", "acme"))},
		row{1, "a", 0, 100, chat(400, 40, model("big"), attribute.String("gen_ai.provider.name", "p"))},
		row{2, "b", 1, 99, chat(400, 40)},
		row{1, "a", 200, 800, tool("ask", "1")},
		row{4, "a", 200, 700, agent(200, 20, named("helper"))},
		row{1, "a", 810, 890, chat(-1, -1)},
	)
	at := func(ms int) time.Time { return epoch.Add(time.Duration(ms) * time.Millisecond).UTC() }
	call := func(span int, scope string, start, end int, c genaiusage.Call) genaiusage.Call {
		c.TraceID, c.Span = spans[0].TraceID, genaiusage.SpanRef{ID: spanID(span), Name: "span", Scope: scope}
		c.Start, c.End, c.Service, c.Attributes = at(start), at(end), "shop", map[string]string{"tenant": "acme"}
		return c
	}
	for i := range spans {
		spans[i].Resource = attrs{attribute.String("service.name", "shop")}
	}
	want := []genaiusage.Call{
		call(3, "b", 1, 99, genaiusage.Call{Provider: "p", Model: "big", Agent: "lead", Usage: usage(400, 40), FlatSum: usage(400, 40)}),
		call(5, "a", 200, 700, genaiusage.Call{Kind: genaiusage.KindTotal, Agent: "helper", Tool: "ask", Usage: usage(200, 20), FlatSum: usage(200, 20)}),
		call(6, "a", 810, 890, genaiusage.Call{Agent: "lead", Unknown: true}),
	}
	if diff := cmp.Diff(want, genaiusage.Analyze(spans, genaiusage.WithGroupBy("tenant", "unset")).Calls, cmpopts.IgnoreFields(genaiusage.Call{}, "ID")); diff != "" {
		t.Error(diff)
	}
}

func TestAnalyzerTakesSpansAFewAtATime(t *testing.T) {
	var a genaiusage.Analyzer
	var all []genaiusage.Span
	for _, c := range corpus.All(t)[:30] {
		for _, s := range c.Spans {
			all = append(all, s)
			s.Attributes = slices.Clone(s.Attributes)
			a.Add(s)
			clear(s.Attributes)
		}
		if diff := cmp.Diff(genaiusage.Analyze(all), a.Report()); diff != "" {
			t.Fatalf("after %s:\n%s", c.Name, diff)
		}
	}
	var lists genaiusage.Report
	got := a.Summary(func(d genaiusage.Details) {
		if d.Trace.Spans = slices.Clone(d.Trace.Spans); d.Trace.Spans != nil {
			lists.Traces = append(lists.Traces, d.Trace)
		}
		lists.Calls, lists.ToolCalls = append(lists.Calls, d.Calls...), append(lists.ToolCalls, d.ToolCalls...)
		lists.Findings, lists.Copies = append(lists.Findings, d.Findings...), append(lists.Copies, d.Copies...)
	})
	got.Traces, got.Calls, got.Copies = append(got.Traces, lists.Traces...), append(got.Calls, lists.Calls...), append(got.Copies, lists.Copies...)
	got.ToolCalls, got.Findings = append(got.ToolCalls, lists.ToolCalls...), append(got.Findings, lists.Findings...)
	if diff := cmp.Diff(a.Report(), got); diff != "" {
		t.Errorf("the summary and its details are not the report:\n%s", diff)
	}
}

func TestAnalyzerKeepsNoPromptAlive(t *testing.T) {
	body := strings.Repeat("a long prompt ", 4096)
	alive, a := weak.Make(unsafe.StringData(body)), genaiusage.NewAnalyzer(genaiusage.WithGroupBy("tenant"))
	a.Add(genaiusage.Span{Name: body[:40], Scope: body[:3], Attributes: tool(body[:5], body[5:9], attribute.String("tenant", body[:6]))})
	if runtime.GC(); alive.Value() != nil || a.Report().ToolExecutions != 1 {
		t.Error("the prompt is alive, or the span is forgotten")
	}
}
