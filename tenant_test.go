package genaiusage_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
)

func TestWorkThatBeginsAfterItsHandlerEndedKeepsItsTenant(t *testing.T) {
	for name, work := range map[string]func(context.Context, *program){
		"a call": func(ctx context.Context, p *program) { p.record(ctx, "sdk", 100, 900, p.charge("ada", 300, 20)) },
		"calls one by one": func(ctx context.Context, p *program) {
			for i := range 10 {
				p.record(ctx, "sdk", 1000*i+100, 1000*i+900, p.charge("ada", 300, 20))
			}
		},
		"an agent with a total": func(ctx context.Context, p *program) {
			ctx, run := p.begin(ctx, "framework", 100, agent(300, 20))
			p.record(ctx, "sdk", 200, 800, p.charge("ada", 300, 20))
			run.End(at(900))
		},
	} {
		t.Run(name, func(t *testing.T) {
			wantBill(t, func(p *program) {
				ctx, request := p.begin(t.Context(), "http", 0, nil)
				ctx = p.record(ctx, "queue", 1, 2, nil)
				request.SetAttributes(tenant("ada"))
				request.End(at(3))
				for range 100 {
					other := p.record(t.Context(), "http", 4, 5, attrs{tenant("bob")})
					p.record(other, "sdk", 6, 7, p.charge("bob", 50, 5))
				}
				work(ctx, p)
			}, ways...)
		})
	}
}

func TestAnOpenSpanThatIsNamedLikeACallGivesItsTenant(t *testing.T) {
	for _, name := range []string{"chat with support", "generate_content queue", "embeddings", "execute_tool batch"} {
		for _, way := range ways {
			c := newCounting(t, way, ownIDs)
			ctx, _ := c.start(t.Context(), name, attrs{tenant("ada")})
			c.chat(ctx, 100, 10)
			c.exported(t)
			c.wantCounted(t, corpus.ByTenant{"ada": {Total: [2]int64{100, 10}}})
		}
	}
}

// runAmidLeaks makes an agent of ada call a model after spans that never end have filled the cap. It returns the bill.
func runAmidLeaks(t *testing.T, callsBefore int64, leak func(context.Context, *counting)) (*counting, [2]int64) {
	t.Helper()
	wantHandled(t, "evicted")
	c := newCounting(t, "next", ownIDs, genaiusage.WithMaxSpans(256))
	ctx, run := c.start(t.Context(), "agent", agent(-1, -1, tenant("ada")))
	for range callsBefore {
		c.chat(ctx, 100, 10)
	}
	for range 2000 {
		leak(ctx, c)
	}
	c.chat(ctx, 200, 20)
	bill := usage(200+100*callsBefore, 20+10*callsBefore)
	run.SetAttributes(bill.Attributes()...)
	run.End()
	c.exported(t)
	return c, corpus.Bill(bill)
}

func leakRoot(_ context.Context, c *counting)    { c.start(context.Background(), "leak", nil) }
func leakChild(ctx context.Context, c *counting) { c.start(ctx, "leak", nil) }
func leakTenant(_ context.Context, c *counting) {
	c.start(context.Background(), "leak", attrs{tenant("bob")})
}

func TestLeakedSpansThatFillTheCapCostNoTenant(t *testing.T) {
	for name, c := range map[string]struct {
		callsBefore int64
		leak        func(context.Context, *counting)
	}{
		"roots, before the first call": {0, leakRoot}, "roots, between calls": {1, leakRoot},
		"children, before the first call": {0, leakChild}, "children, between calls": {1, leakChild},
		"roots with tenants, between calls": {1, leakTenant},
	} {
		t.Run(name, func(t *testing.T) {
			p, bill := runAmidLeaks(t, c.callsBefore, c.leak)
			p.wantCounted(t, corpus.ByTenant{"ada": {Total: bill}})
		})
	}
}

// Until its first call, nothing tells a run from a leaked span that has a tenant too. So it is evicted, and its call may lose the tenant.
func TestARunThatIsEvictedBeforeItsFirstCallIsCountedOnce(t *testing.T) {
	c, bill := runAmidLeaks(t, 0, leakTenant)
	c.want(t, "usage.input_tokens", sums{"": bill[0]})
	c.want(t, "usage.output_tokens", sums{"": bill[1]})
}

// The total seems to hold a stray call, and so perhaps the agent's earlier run, until the stray proves to be a record of bob's call.
func TestATotalThatRegainsTokensIsNotBilledForThemAgain(t *testing.T) {
	for _, earlier := range []int64{0, 200} {
		p := &program{newCounting(t, "next", ownIDs), corpus.ByTenant{}}
		planner := attrs{named("planner"), model("m"), tenant("ada")}
		if earlier > 0 {
			p.record(t.Context(), "framework", 0, 100, agent(earlier, 20, planner...))
		}
		p.record(t.Context(), "framework", 500, 9000, agent(1000, 100, planner...))
		call := chat(300, 30, model("m"), uniqueID(1))
		p.record(t.Context(), "sdk", 1000, 2000, call)
		ctx, request := p.begin(t.Context(), "http", 900, attrs{tenant("bob")})
		p.record(ctx, "framework", 999, 2001, call)
		request.End(at(9500))
		p.exported(t)
		p.want(t, "usage.input_tokens", sums{"ada": 1000 + earlier, "bob": 300}, tenantKey)
	}
}

func TestACallWaitsForItsTenantUpToABound(t *testing.T) {
	for name, c := range map[string]struct {
		then func(*counting, trace.Span)
		want string
	}{
		"the request ends with one": {func(_ *counting, request trace.Span) { request.SetAttributes(tenant("ada")); request.End() }, "ada"},
		"it ends with none":         {func(_ *counting, request trace.Span) { request.End() }, ""},
		"the wait runs out":         {func(*counting, trace.Span) { time.Sleep(2 * time.Minute) }, ""},
		"ForceFlush":                {func(c *counting, _ trace.Span) { c.exported(t) }, ""},
		"Shutdown":                  {func(c *counting, _ trace.Span) { c.shutdown(t) }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := newCounting(t, "next", ownIDs)
				ctx, request := p.start(context.Background(), "request", nil)
				p.chat(ctx, 100, 10)
				time.Sleep(14 * time.Minute)
				p.wantCounted(t, corpus.ByTenant{})
				c.then(p, request)
				p.wantCounted(t, corpus.ByTenant{c.want: {Total: [2]int64{100, 10}}})
			})
		})
	}
}

func TestOnlySoManyCallsWaitForTheirTenant(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const maxSpans, calls, waiting = 400, 150, 100
		c := newCounting(t, "next", ownIDs, genaiusage.WithMaxSpans(maxSpans))
		ctx, request := c.start(context.Background(), "request", nil)
		for range calls {
			c.chat(ctx, 1, 1)
			time.Sleep(time.Second)
		}
		time.Sleep(time.Minute)
		request.SetAttributes(tenant("ada"))
		request.End()
		c.wantCounted(t, corpus.ByTenant{"ada": {Total: [2]int64{waiting, waiting}}, "": {Total: [2]int64{calls - waiting, calls - waiting}}})
	})
}

func TestATotalThatEndsAfterItsTraceWasEvictedIsInDoubt(t *testing.T) {
	for _, way := range ways {
		t.Run(way, func(t *testing.T) {
			wantHandled(t, "evicted")
			c := newCounting(t, way, ownIDs, genaiusage.WithMaxSpans(32))
			ctx, run := c.start(t.Context(), "agent", agent(300, 30, tenant("ada")))
			c.chat(ctx, 100, 10)
			c.chat(ctx, 200, 20)
			for range 200 {
				abandoned, _ := c.start(t.Context(), "request", attrs{tenant("bob")})
				c.chat(abandoned, 1, 1)
			}
			run.End()
			c.exported(t)
			c.wantCounted(t, corpus.ByTenant{
				"ada": {Total: [2]int64{300, 30}, Unresolved: [2]int64{300, 30}, Unknown: 1},
				"bob": {Total: [2]int64{200, 200}},
			})
		})
	}
}

func TestACallThatWasCountedUnderAnotherTenantShowsUnderItsOwn(t *testing.T) {
	for _, way := range ways {
		for _, call := range []attrs{receiptOf(100, 10), chat(100, 10)} {
			c := newCounting(t, way, ownIDs)
			ctx, batch := c.start(t.Context(), "batch", attrs{tenant("ops")})
			ctx, job := c.start(ctx, "job", nil)
			for _, list := range []attrs{call, chat(7, 1, tenant("bob"))} {
				_, span := c.start(ctx, "call", list)
				span.End()
			}
			c.exported(t)
			job.SetAttributes(tenant("ada"))
			job.End()
			batch.End()
			got := corpus.ByTenant{}
			for _, call := range c.calls.take() {
				got.Add(call)
			}
			if got["ada"] != (corpus.Count{Unresolved: [2]int64{100, 10}}) || got["ops"] != (corpus.Count{Total: [2]int64{100, 10}}) {
				t.Errorf("%s: %v", way, got)
			}
		}
	}
}
