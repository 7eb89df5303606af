package genaiusage_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/genaiusagetest"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
)

// counting is a pipeline that has counters and a call handler.
type counting struct {
	*pipeline
	corpus.Counters
	calls collected[genaiusage.Call]
}

const tenantKey = "tenant.id"

func tenant(id string) attribute.KeyValue { return attribute.String(tenantKey, id) }

func newCounting(tb testing.TB, way string, sdkOpt sdktrace.TracerProviderOption, opts ...genaiusage.ProcessorOption) *counting {
	tb.Helper()
	c := &counting{Counters: corpus.NewCounters()}
	opts = append(opts, genaiusage.WithMeterProvider(c.Counters), genaiusage.WithCallHandler(c.calls.add), genaiusage.WithGroupBy(tenantKey))
	c.pipeline = attach(tb, way, []sdktrace.TracerProviderOption{sdkOpt}, opts...)
	return c
}

var ownIDs = sdktrace.WithSampler(sdktrace.AlwaysSample())

func (c *counting) chat(ctx context.Context, in, out int64, more ...attribute.KeyValue) {
	_, span := c.start(ctx, "chat", chat(in, out, more...))
	span.End()
}

func (c *counting) want(t *testing.T, name string, want map[string]int64, by ...attribute.Key) {
	t.Helper()
	if diff := cmp.Diff(want, c.Sums(t, name, by...)); diff != "" {
		t.Errorf("%s by %v:\n%s", name, by, diff)
	}
}

func (c *counting) handledBill() (sum genaiusage.Usage) {
	for _, call := range c.calls.take() {
		sum = sum.Plus(call.Usage)
	}
	return sum
}

type sums = map[string]int64

func TestEachTokenIsCountedOnceInEveryWay(t *testing.T) {
	for _, way := range ways {
		c := newCounting(t, way, sdktrace.WithResource(resource.NewSchemaless(tenant("shared"), attribute.String("service.name", "shop"))))
		ctx, request := c.start(context.Background(), "POST /ask", nil)
		ctx, planner := c.start(ctx, "agent", agent(300, 30, named("planner")))
		c.chat(ctx, 100, 10, model("fast"), attribute.String("gen_ai.response.model", "fast-2"), attribute.String("gen_ai.provider.name", "acme"), cached(60))
		c.chat(ctx, 200, 20, model("slow"))
		planner.End()
		request.SetAttributes(tenant("ada"))
		request.End()
		c.chat(context.Background(), 7, 1)

		c.want(t, "usage.input_tokens", sums{"ada planner acme fast fast-2": 100, "ada planner slow": 200, "shared": 7},
			tenantKey, "gen_ai.agent.name", "gen_ai.provider.name", "gen_ai.request.model", "gen_ai.response.model")
		c.want(t, "usage.output_tokens", sums{"": 31})
		c.want(t, "usage.cache_read.input_tokens", sums{"": 60})
		c.want(t, "usage.reasoning.output_tokens", sums{})
		c.want(t, "calls", sums{"": 3})
		c.want(t, "findings", sums{"nested_usage test": 1}, "genaiusage.rule", "genaiusage.scope.name")
		first := c.calls.take()[0]
		if got := fmt.Sprint(first.Service, first.Model, first.Agent, first.Attributes, first.Usage); got != "shopfast-2plannermap[tenant.id:ada] 100 in / 10 out (cache read 60)" {
			t.Errorf("%s: the first call is %s", way, got)
		}
	}
}

func TestCountingChangesNoSpan(t *testing.T) {
	for _, c := range corpus.All(t)[:60] {
		spans := corpus.InEndOrder(c.Spans)
		plain, counted := replayer(t, "repair").replay(t, spans), newCounting(t, "repair", corpus.KeepIDs(), genaiusage.WithGroupBy("gen_ai.agent.name", "http.route")).replay(t, spans)
		if diff := cmp.Diff(corpus.Fingerprints(plain), corpus.Fingerprints(counted)); diff != "" {
			t.Errorf("%s:\n%s", c.Name, diff)
		}
	}
}

func TestUsageSoFarIsTheTotalOfItsTrace(t *testing.T) {
	cases := corpus.All(t)
	for _, run := range corpus.Runs(0, 150) {
		cases = append(cases, corpus.Case{Name: run.String(), Spans: run.Spans})
	}
	for i, c := range cases {
		for _, spans := range corpus.ByTrace(c.Spans) {
			want := genaiusage.Analyze(spans)
			ctx := trace.ContextWithSpanContext(t.Context(), trace.NewSpanContext(trace.SpanContextConfig{TraceID: spans[0].TraceID}))
			for order, spans := range corpus.EndOrders(spans) {
				p := newCounting(t, ways[(i+order)%len(ways)], corpus.KeepIDs(), genaiusage.WithMaxSpans(4000))
				p.replay(t, spans)
				got := [][2]int64{p.Bill(t), corpus.Bill(p.handledBill()), corpus.Bill(p.soFar(ctx))}
				if !slices.Equal(got, slices.Repeat([][2]int64{corpus.Bill(want.Total)}, 3)) || p.Sums(t, "calls")[""] != int64(want.ModelCalls) {
					t.Errorf("%s in order %d: the counters, the calls and the usage so far are %v in %v, want %v in %d", c.Name, order, got, p.Sums(t, "calls"), want.Total, want.ModelCalls)
				}
				p.shutdown(t)
			}
		}
	}
}

func TestALateSpanIsNotCountedTwice(t *testing.T) {
	c := newCounting(t, "next", ownIDs)
	ctx, planner := c.start(context.Background(), "agent", agent(300, 30))
	planner.End()
	c.want(t, "usage.input_tokens", sums{"": 300})
	c.chat(ctx, 100, 10, responseID("resp_5337fd03b5"))
	c.chat(ctx, 200, 20)
	c.chat(ctx, 100, 10, responseID("resp_5337fd03b5"))
	c.want(t, "usage.input_tokens", sums{"": 300})
	c.chat(ctx, 50, 5)
	c.want(t, "usage.input_tokens", sums{"": 350})
	c.want(t, "calls", sums{"": 3})
}

func TestARootThatStaysOpenHoldsNothingBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCounting(t, "next", ownIDs)
		ctx, session := c.start(context.Background(), "session", attrs{tenant("ada")})
		ctx, planner := c.start(ctx, "agent", agent(-1, -1, named("planner")))
		ctx, search := c.start(ctx, "tool", tool("search", "1"))
		for i := range int64(5) {
			c.chat(ctx, 100, 10)
			time.Sleep(time.Minute)
			c.want(t, "usage.input_tokens", sums{"ada planner": 100 * (i + 1)}, tenantKey, "gen_ai.agent.name")
		}
		c.chat(ctx, 100, 10)
		c.exported(t)
		c.want(t, "usage.input_tokens", sums{"": 600})
		search.End()
		planner.SetAttributes(usage(600, 60).Attributes()...)
		planner.End()
		session.End()
		c.want(t, "usage.input_tokens", sums{"": 600})
		if calls := c.calls.take(); len(calls) != 6 || calls[0].Tool != "search" {
			t.Errorf("got %v", calls)
		}
	})
}

func TestALongTraceIsCountedOnceWhileItIsFoldedAndTrimmed(t *testing.T) {
	for _, maxSpans := range []int{0, 64} {
		c := newCounting(t, "next", ownIDs, genaiusage.WithMaxSpans(maxSpans))
		ctx, root := c.start(context.Background(), "agent", agent(-1, -1, named("planner"), tenant("ada")))
		for i := range int64(1000) {
			inner, layer := c.start(ctx, "chat", chat(100+i, 10))
			c.chat(inner, 100+i, 10)
			layer.End(trace.WithTimestamp(time.Now())) // the SDK's own end can be some microseconds early, and so before the inner start
			if got, want := c.soFar(ctx), usage((i+1)*(200+i)/2, 10*(i+1)); got != want {
				t.Fatalf("with room for %d spans, the usage so far is %v, want %v", maxSpans, got, want)
			}
		}
		root.SetAttributes(usage(599_500, 10_000).Attributes()...)
		root.End()
		c.want(t, "usage.input_tokens", sums{"ada planner": 599_500}, tenantKey, "gen_ai.agent.name")
		c.want(t, "calls", sums{"": 1000})
	}
}

func TestAnEvictedTraceIsCountedFirst(t *testing.T) {
	wantHandled(t, "evicted")
	c := newCounting(t, "next", ownIDs, genaiusage.WithMaxSpans(16))
	for range 100 {
		ctx, _ := c.start(context.Background(), "abandoned", nil)
		c.chat(ctx, 100, 10)
	}
	c.exported(t)
	c.want(t, "usage.input_tokens", sums{"": 10_000})
	c.want(t, "evictions", sums{"max_spans": c.stats().Evictions}, "genaiusage.reason")
}

func TestDoubtHasCountersOfItsOwn(t *testing.T) {
	c := newCounting(t, "next", ownIDs)
	ctx, planner := c.start(context.Background(), "agent", agent(500, 50))
	c.chat(ctx, 100, 10)
	planner.End()
	c.chat(context.Background(), -1, -1)
	for name, want := range (sums{"usage.input_tokens": 100, "unresolved.input_tokens": 400, "unresolved.output_tokens": 40, "unknown_calls": 1, "calls": 2}) {
		c.want(t, name, sums{"": want})
	}
}

func TestSeriesAreBoundedAndNoTokenIsLostConcurrentSafe(t *testing.T) {
	wantHandled(t, "short of series", "short of series")
	c := newCounting(t, "next", ownIDs)
	chats := func(from, to int) {
		var wg sync.WaitGroup
		for g := range 8 {
			wg.Go(func() {
				for i := from + g; i < to; i += 8 {
					c.chat(context.Background(), 10, 1, tenant(fmt.Sprint(i)))
				}
			})
		}
		wg.Wait()
	}
	chats(0, 3200)
	if series := c.Sums(t, "usage.input_tokens", tenantKey); len(series) != 2000 {
		t.Errorf("there are %d series", len(series))
	}
	c.want(t, "usage.input_tokens", sums{"": 19_990, "true": 12_010}, "otel.metric.overflow")

	c = newCounting(t, "next", ownIDs, genaiusage.WithMaxSeries(3))
	for i := range 5 {
		c.chat(context.Background(), 10, 1, tenant(fmt.Sprint(i)))
	}
	c.want(t, "usage.input_tokens", sums{"0": 10, "1": 10, "": 30}, tenantKey)
}

func TestUnsampledTrafficIsCountedAndNotExported(t *testing.T) {
	for _, way := range ways {
		c := newCounting(t, way, sdktrace.WithSampler(genaiusage.RecordUnsampled(sdktrace.ParentBased(sdktrace.TraceIDRatioBased(0.1)))))
		sampled := 0
		for range 300 {
			ctx, request := c.start(context.Background(), "POST /ask", nil)
			c.doubled(ctx)
			if request.End(); request.SpanContext().IsSampled() {
				sampled++
			}
		}
		if exported := len(corpus.ByTrace(c.exported(t))); exported != sampled || sampled > 100 {
			t.Errorf("%s: %d traces were exported, and %d sampled", way, exported, sampled)
		}
		c.want(t, "usage.input_tokens", sums{"": 30_000})
		c.want(t, "findings", sums{"": 300})
	}
}

func TestAHandlerMayPanicOrStartSpans(t *testing.T) {
	wantHandled(t, "the call handler")
	var (
		p    *pipeline
		once sync.Once
	)
	counters := corpus.NewCounters()
	p = attach(t, "next", nil, genaiusage.WithMeterProvider(counters), genaiusage.WithMaxSpans(8), genaiusage.WithCallHandler(func(genaiusage.Call) {
		_, insert := p.start(context.Background(), "INSERT", nil)
		insert.End()
		once.Do(func() { panic("the table is gone") })
	}))
	for range 20 {
		p.doubled(context.Background())
	}
	if got := counters.Bill(t); got != [2]int64{2000, 200} {
		t.Errorf("counted %v", got)
	}
}

func TestTheLogIsQuiet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		keep := func(_ []string, a slog.Attr) slog.Attr {
			return map[bool]slog.Attr{true: a}[slices.Contains(list("level", "rule", "count"), a.Key)]
		}
		p := attach(t, "next", nil, genaiusage.WithLogger(slog.New(slog.NewTextHandler(&out, &slog.HandlerOptions{ReplaceAttr: keep}))))
		for range 200 {
			p.doubled(context.Background())
			_, span := p.start(context.Background(), "tool", tool("search", ""))
			span.End()
			time.Sleep(20 * time.Second)
		}
		want := list("level=ERROR rule=nested_usage count=1", "level=ERROR rule=nested_usage count=180")
		if diff := cmp.Diff(want, strings.Split(strings.TrimSpace(out.String()), "\n")); diff != "" {
			t.Error(diff)
		}
	})
}

func TestUsageSoFarIsAbsentWithNothingToCount(t *testing.T) {
	for _, got := range []genaiusage.Usage{
		new(genaiusage.Processor).UsageSoFar(context.Background()), new(genaiusage.Provider).UsageSoFar(context.Background()),
		genaiusage.NewProcessor(nil).UsageSoFar(context.Background()),
	} {
		if got != nothing {
			t.Errorf("got %v", got)
		}
	}
}

func TestOnlyARecordThatLostItsContextMayBeATwinInAnotherTrace(t *testing.T) {
	for _, lostContext := range []bool{true, false} {
		c := newCounting(t, ways[0], ownIDs)
		ctx, request := c.Tracer("http").Start(t.Context(), "request")
		otherCtx, otherRequest := c.Tracer("http").Start(t.Context(), "request")
		counted, unresolved := sums{"": 2 * 1234}, sums{}
		if lostContext {
			otherCtx, counted, unresolved = t.Context(), sums{"": 1234}, sums{"": 1234}
		}
		_, first := c.Tracer("framework").Start(ctx, "chat", trace.WithAttributes(chat(1234, 567)...))
		_, second := c.Tracer("sdk").Start(otherCtx, "chat", trace.WithAttributes(chat(1234, 567)...))
		for _, span := range []trace.Span{first, request, second, otherRequest} {
			span.End()
		}
		c.want(t, "usage.input_tokens", counted)
		c.want(t, "unresolved.input_tokens", unresolved)
	}
}

func TestCallsThatOnlyLookAlikeAreAllCounted(t *testing.T) {
	c := newCounting(t, ways[0], ownIDs)
	var wg sync.WaitGroup
	for range 200 {
		// Mocks and some local servers give every response the same id.
		wg.Go(func() {
			genaiusagetest.Chat(100, 10).With(attribute.String("gen_ai.response.id", "chatcmpl-mock")).Record(context.Background(), c)
		})
	}
	wg.Wait()
	c.want(t, "usage.input_tokens", sums{"": 20_000})
	c.want(t, "unresolved.input_tokens", sums{})
}
