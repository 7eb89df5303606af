package genaiusage_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
	"github.com/genaiusage/genaiusage/internal/testkit/sim"
)

// counterPatterns tell the counter of a key in the corpus. The first that matches decides.
var counterPatterns = []*regexp.Regexp{
	regexp.MustCompile(`(?i)noCache`),
	regexp.MustCompile(`(?i)cache_?(creation|write)`),
	regexp.MustCompile(`(?i)cache`),
	regexp.MustCompile(`(?i)reasoning`),
	regexp.MustCompile(`(?i)total`),
	regexp.MustCompile(`(?i)input|prompt|usage\.tokens`),
	regexp.MustCompile(`(?i)output|completion`),
}

// spellings are those of producers that no row has, in the order of counterPatterns.
var spellings = [][]string{
	{"acme.usage.uncached_tokens", "acme.usage.cache_write_tokens", "acme.usage.cache_read_tokens", "acme.usage.reasoning_tokens",
		"acme.usage.total_tokens", "acme.usage.input_tokens", "acme.usage.output_tokens"},
	{"nonCachedTokens", "cacheCreationTokens", "cachedTokens", "thinkingTokens", "totalTokens", "promptTokens", "completionTokens"},
	{"llm.tokens.cache_miss", "llm.tokens.cache_write", "llm.tokens.cache_hit", "llm.tokens.thoughts", "llm.tokens.total", "llm.tokens.in", "llm.tokens.out"},
	{"x.usage.uncached", "x.cache_write", "x.cache_read", "x.reasoning", "x.usage.total", "x.usage.prompt", "x.usage.completion"},
}

var (
	usageKey     = regexp.MustCompile(`^(gen_ai\.usage|ai\.usage|llm\.token_count|llm\.usage)\.`)
	qualifiedKey = regexp.MustCompile(`textTokens|_limit|cost`)
)

func respelt(spans []genaiusage.Span, spelling []string) (renamed []genaiusage.Span) {
	for _, s := range spans {
		s = corpus.Rewritten(s, func(kv attribute.KeyValue) attribute.KeyValue {
			key := string(kv.Key)
			switch i := slices.IndexFunc(counterPatterns, func(p *regexp.Regexp) bool { return p.MatchString(key) }); {
			case key == "langfuse.observation.usage_details":
				kv.Key = "acme.token_usage"
			case strings.HasPrefix(key, "anthropic.usage."):
				kv.Key = attribute.Key("acme." + strings.TrimPrefix(key, "anthropic."))
			case usageKey.MatchString(key) && i >= 0 && !qualifiedKey.MatchString(key):
				kv.Key = attribute.Key(spelling[i])
			}
			return kv
		})
		s.Scope = "acme/" + s.Scope + "/tracing"
		renamed = append(renamed, s)
	}
	return renamed
}

func TestAProducerWithNoRow(t *testing.T) {
	ordinary := corpus.Load(t, "basic-nested-per-turn")
	var tried, right, exact int
	for _, c := range corpus.All(t) {
		if c.Origin != "captured" {
			continue
		}
		for i, spelling := range spellings {
			r := genaiusage.Analyze(slices.Concat(respelt(c.Spans, spelling), ordinary.Spans))
			isRight := corpus.Bill(r.Total) == corpus.Bill(c.Billed.Plus(ordinary.Billed))
			if tried++; !isRight && r.Exact() {
				t.Errorf("%s in spelling %d is wrong and exact: %v, billed %v", c.Name, i, r.Total, c.Billed.Plus(ordinary.Billed))
			}
			if !isRight {
				continue
			}
			if right++; r.Exact() {
				exact++
			}
		}
	}
	t.Logf("%d renamed cases: %d right, %d of them exact", tried, right, exact)
}

func TestRemovingTheUsageOfACallLeavesTheRightTotalOrDoubt(t *testing.T) {
	cases := corpus.All(t)
	for seed := range corpus.Size[uint64](300) {
		run := sim.New(seed)
		cases = append(cases, corpus.Case{Name: fmt.Sprint("seed ", seed), Spans: run.Spans, Billed: run.Billed})
	}
	tried := 0
	for _, c := range cases {
		if r := genaiusage.Analyze(c.Spans); corpus.Bill(r.Total) != corpus.Bill(c.Billed) {
			continue
		}
		for i, s := range c.Spans {
			if !corpus.IsCallSpan(s) {
				continue
			}
			spans := slices.Clone(c.Spans)
			spans[i] = corpus.WithoutUsage(s)
			tried++
			if r := genaiusage.Analyze(spans); r.Exact() && corpus.Bill(r.Total) != corpus.Bill(c.Billed) {
				t.Errorf("%s without the usage of %q %v: %v is exact, billed %v", c.Name, s.Name, s.SpanID, r.Total, c.Billed)
			}
		}
	}
	t.Logf("%d calls", tried)
}

func totalsByTrace(r genaiusage.Report) map[string][2]int64 {
	totals := map[string][2]int64{}
	for _, c := range r.Calls {
		sum, bill := totals[c.TraceID.String()], corpus.Bill(c.Usage)
		totals[c.TraceID.String()] = [2]int64{sum[0] + bill[0], sum[1] + bill[1]}
	}
	return totals
}

// TestUnrelatedTracesChangeNoTotal runs everything at once. The runs share scopes,
// models and habits, and differ only in their services and the names of their agents.
func TestUnrelatedTracesChangeNoTotal(t *testing.T) {
	var all []genaiusage.Span
	want := map[string][2]int64{}
	for seed := range uint64(400) {
		spans := sim.New(seed).Spans
		shift := epoch.Sub(spans[0].Start)
		for i, s := range spans {
			s = corpus.Rewritten(s, func(kv attribute.KeyValue) attribute.KeyValue {
				return map[bool]attribute.KeyValue{false: kv, true: named(fmt.Sprint(kv.Value.AsString(), seed))}[kv.Key == "gen_ai.agent.name"]
			})
			s.Start, s.End = s.Start.Add(shift), s.End.Add(shift)
			s.Resource = attrs{attribute.String("service.name", fmt.Sprint(s.Resource[0].Value.AsString(), seed))}
			spans[i] = s
		}
		for id, total := range totalsByTrace(genaiusage.Analyze(spans)) {
			want[id] = total
		}
		all = append(all, spans...)
	}
	if diff := cmp.Diff(want, totalsByTrace(genaiusage.Analyze(all))); diff != "" {
		t.Error(diff)
	}
}

// Within one service, only a call that is the root of its trace, and on the agent's model, may be a part of its total.
func TestOtherTrafficOfTheServiceChangesNoTotal(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var spans []genaiusage.Span
	var billed genaiusage.Usage
	for i := range 3000 {
		start, used := random.IntN(20_000), usage(200+random.Int64N(9000), 20+random.Int64N(900))
		rows := [][]row{
			{{0, "framework", start, start + 9000, op("invoke_agent", append(used.Attributes(), model("large"), named("a"))...)}},
			{{0, "sdk", start, start + 900, op("chat", append(used.Attributes(), model("small"))...)}},
			{{0, "http", start, start + 990, nil}, {1, "sdk", start, start + 900, op("chat", append(used.Attributes(), model("large"))...)}},
		}[i%3]
		spans, billed = append(spans, spansOf(i+1, rows...)...), billed.Plus(used)
	}
	if diff := cmp.Diff(account{Total: billed}, accountOf(genaiusage.Analyze(spans))); diff != "" {
		t.Error(diff)
	}
}

// calls returns n calls with a few coinciding counts, as one trace or a trace each.
func calls(n int, oneTrace bool, records func(i int, used attrs) []row) (spans []genaiusage.Span, billed genaiusage.Usage) {
	random := rand.New(rand.NewPCG(5, 6))
	rows := []row{{0, "http", 0, int(time.Hour.Milliseconds()), nil}}
	for i := range n {
		used := usage(100+random.Int64N(3), 10+random.Int64N(2))
		billed = billed.Plus(used)
		for j, r := range records(i, op("chat", append(used.Attributes(), model("m"))...)) {
			if oneTrace {
				rows = append(rows, row{1, r.scope, r.start, r.end, r.attrs})
			} else {
				spans = append(spans, spansOf(2*i+j+2, r)...)
			}
		}
	}
	return append(spans, spansOf(1, rows...)...), billed
}

func TestAtScale(t *testing.T) {
	for _, oneTrace := range []bool{true, false} {
		t.Run(fmt.Sprint("two libraries, one trace ", oneTrace), func(t *testing.T) {
			t.Parallel()
			spans, billed := calls(corpus.Size(50_000), oneTrace, func(i int, used attrs) []row {
				return []row{{0, list("a", "b")[i%2], i * 7, i*7 + 900, append(used, responseID(fmt.Sprintf("chatcmpl-%x", i<<20)))}}
			})
			if diff := cmp.Diff(account{Total: billed}, accountOf(genaiusage.Analyze(spans))); diff != "" {
				t.Error(diff[:min(len(diff), 2000)])
			}
		})
		for name, c := range map[string]struct {
			n       int
			records func(i int, used attrs) []row
		}{
			"ids from 0 to 998": {50_000, func(i int, used attrs) []row {
				return []row{{0, "a", i * 7, i*7 + 500 + i%800, append(used, responseID(fmt.Sprint("chatcmpl-", i*i/7%999)))}}
			}},
			"parallel calls, each recorded twice": {2000, func(i int, used attrs) []row {
				return []row{{0, "a", i % 50, 900 + i%700, used}, {0, "b", i%50 + 1, 899 + i%700, used}}
			}},
			"the same, with one library ending late": {2000, func(i int, used attrs) []row {
				return []row{{0, "a", 0, 5000 + i%9, used}, {0, "b", 1 + i%50, 900 + i%700, used}}
			}},
		} {
			t.Run(fmt.Sprint(name, ", one trace ", oneTrace), func(t *testing.T) {
				t.Parallel()
				spans, billed := calls(c.n, oneTrace, c.records)
				r := genaiusage.Analyze(spans)
				if t.Logf("total %v, unresolved %v, billed %v", r.Total, r.Unresolved, billed); !corpus.Honest(r, billed) {
					t.Error("doubt is hidden")
				}
			})
		}
	}
}

func TestPlainSpansRaiseNothing(t *testing.T) {
	str, num := attribute.String, attribute.Int
	for _, kv := range (attrs{
		str("auth.token", "123456"), num("ratelimit.tokens_remaining", 5000), num("max_tokens", 100), str("page_token", "17"), num("lock.token", 9),
		num("tokens", 12), num("lexer.token_count", 400), num("bucket.tokens_used", 3), num("token.expires_in", 3600), num("memory.usage.total", 1<<30),
		num("cpu.usage", 70), num("cache.read", 4), str("model", "User"), str("span.type", "chat"), str("db.operation.name", "SELECT"),
		str("tool.name", "eslint"), str("tool", "gradle"), str("disk.usage", `{"total":5,"in":1}`), str("token", `{"id":7}`), num("network.usage.in", 9),
		num("gen_ai.cost.input_tokens", 1), num("estimated_input_tokens", 900), num("usage.total", 4), str("csrf_tokens", "2"),
	}) {
		plain := spansOf(1, row{0, "app", 0, 900, attrs{kv}})
		plain[0].Events = []sdktrace.Event{{Name: "note", Attributes: attrs{kv}}}
		if r := genaiusage.Analyze(plain); !cmp.Equal(r, genaiusage.Report{Spans: 1}) {
			t.Errorf("%s gave %+v", kv.Key, r)
		}
		beside := spansOf(1, row{0, "app", 0, 900, attrs{kv}}, row{1, "sdk", 1, 800, chat(1000, 100)})
		p := replayer(t, "next")
		p.replay(t, corpus.InEndOrder(beside))
		if diff, live := cmp.Diff(account{Total: usage(1000, 100)}, accountOf(genaiusage.Analyze(beside))), p.findings.take(); diff != "" || live != nil {
			t.Errorf("%s over a call: %v\n%s", kv.Key, live, diff)
		}
	}
}

func TestTheReportGivesItsShareOfDoubt(t *testing.T) {
	spans := slices.Concat(
		spansOf(1, row{0, "a", 0, 90, chat(100, 10, model("m"))}),
		spansOf(2, row{0, "a", 100, 190, chat(-1, -1, model("n"))}),
		spansOf(3, row{0, "a", 200, 290, agent(300, 30, model("m"))}, row{1, "a", 200, 280, chat(100, 10, model("m"))}),
		spansOf(4, row{0, "a", 300, 390, nil}),
	)
	r := genaiusage.Analyze(spans)
	want := []genaiusage.Line{{Name: "m", Usage: usage(200, 20), Unresolved: usage(200, 20)}, {Name: "n", Unknown: 1}}
	if diff := cmp.Diff(want, r.ByModel); diff != "" || r.GenAITraces != 3 || r.ExactTraces != 1 || !r.Traces[0].Exact || r.Traces[1].Exact || r.Traces[2].Exact {
		t.Errorf("%d of %d traces are exact\n%s", r.ExactTraces, r.GenAITraces, diff)
	}
}

// withoutScopes returns spans as Phoenix exports them.
func withoutScopes(spans []genaiusage.Span) []genaiusage.Span {
	spans = slices.Clone(spans)
	for i := range spans {
		s := &spans[i]
		s.Scope, s.ScopeVersion, s.Resource, s.ScopeLost = "", "", nil, true
	}
	return spans
}

func TestCapturedCasesThatLostTheirScopes(t *testing.T) {
	for _, c := range corpus.All(t) {
		if c.Origin != "captured" || c.Undetectable {
			continue
		}
		whole, r := genaiusage.Analyze(c.Spans), genaiusage.Analyze(withoutScopes(c.Spans))
		if !corpus.Honest(r, c.Billed) || r.ToolExecutions != whole.ToolExecutions {
			t.Errorf("%s: %v with %v unresolved and %d tools, for a bill of %v", c.Name, r.Total, r.Unresolved, r.ToolExecutions, c.Billed)
		}
	}
}

// The simulator writes every layer in one style, which is the hardest case.
func TestSimulatedRunsThatLostTheirScopes(t *testing.T) {
	const runs = 1000
	hidden := 0
	for seed, n := uint64(0), 0; n < runs; seed++ {
		if run := sim.New(seed); run.Decidable && len(run.Habits.Layers) < 2 {
			if n++; !corpus.Honest(genaiusage.Analyze(withoutScopes(run.Spans)), run.Billed) {
				hidden++
			}
		}
	}
	if hidden > runs/200 {
		t.Errorf("doubt is hidden on %d of %d runs", hidden, runs)
	}
}

func TestARunThatBeganJustBeforeAnotherInstrumentationsTotalIsNotAddedToIt(t *testing.T) {
	observer := spansOf(1, row{0, "observer", 1040, 1550, agent(1469, 2)})
	run := spansOf(2, row{0, "runtime", 1000, 1549, agent(-1, -1)}, row{1, "runtime", 1070, 1517, chat(1469, 100)})
	if got, want := corpus.Bill(genaiusage.Analyze(append(observer, run...)).Total), [2]int64{1469, 100}; got != want {
		t.Errorf("the total is %v, for a bill of %v", got, want)
	}
}
