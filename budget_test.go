package genaiusage_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
	"github.com/genaiusage/genaiusage/internal/testkit/mockprovider"
	"github.com/genaiusage/genaiusage/internal/testkit/sim"
	"github.com/genaiusage/genaiusage/receipt"
)

func wrapped(t *testing.T, sampler sdktrace.Sampler, opts ...genaiusage.ProcessorOption) *genaiusage.Provider {
	t.Helper()
	tp := genaiusage.Wrap(sdktrace.NewTracerProvider(sdktrace.WithSampler(sampler)), append(opts, listPrices)...)
	t.Cleanup(func() { _ = tp.Shutdown(context.Background()) })
	return tp
}

func budgetOf(t *testing.T, tp *genaiusage.Provider, limit genaiusage.Limit) *genaiusage.Budget {
	t.Helper()
	b, err := tp.NewBudget(limit)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// looper is an agent that asks the mock until it is stopped. It records each call three times.
type looper struct {
	tp     trace.TracerProvider
	client *http.Client
	url    string
}

func (l looper) run(ctx context.Context, user string, stop func() error) (err error) {
	ctx, span := l.tp.Tracer("framework").Start(ctx, "invoke_agent", trace.WithAttributes(op("invoke_agent")...))
	var total genaiusage.Usage
	for turn := 1; err == nil; turn++ {
		var used genaiusage.Usage
		if err = stop(); err == nil {
			used, err = l.chat(ctx, user, turn)
		}
		total = total.Plus(used)
	}
	span.SetAttributes(total.Attributes()...)
	span.End()
	return err
}

func (l looper) chat(ctx context.Context, user string, turn int) (used genaiusage.Usage, err error) {
	for _, scope := range []string{"framework", "sdk"} {
		var span trace.Span
		ctx, span = l.tp.Tracer(scope).Start(ctx, "chat", trace.WithAttributes(op("chat", model("gpt-4o"))...))
		defer func() {
			if err != nil {
				span.SetStatus(codes.Error, err.Error())
			}
			span.SetAttributes(used.Attributes()...)
			span.End()
		}()
	}
	body := fmt.Sprintf(`{"model":"gpt-4o","user":%q,"messages":[{"role":"user","content":%q}]}`, user, strings.Repeat("word ", 100*turn))
	req, _ := http.NewRequestWithContext(ctx, http.MethodPost, l.url+"/v1/chat/completions", strings.NewReader(body))
	resp, err := l.client.Do(req)
	if err != nil {
		return used, err
	}
	reply, err := io.ReadAll(resp.Body)
	if !gjson.ValidBytes(reply) {
		err = errors.New("the reply is not whole")
	}
	return usage(gjson.GetBytes(reply, "usage.prompt_tokens").Int(), gjson.GetBytes(reply, "usage.completion_tokens").Int()), errors.Join(err, resp.Body.Close())
}

// checkStoppedAt holds that a run was charged its own calls, and made none after the one that reached its limit.
func checkStoppedAt(t *testing.T, limit int64, b *genaiusage.Budget, user string, billed []mockprovider.Call) {
	t.Helper()
	var (
		sum   genaiusage.Usage
		calls int
		last  int64
	)
	for _, c := range billed {
		if c.User == user {
			sum, calls, last = sum.Plus(c.Usage), calls+1, corpus.Bill(c.Usage)[0]+corpus.Bill(c.Usage)[1]
		}
	}
	spent, size := b.Spent(), corpus.Bill(sum)[0]+corpus.Bill(sum)[1]
	if corpus.Bill(spent.Usage) != corpus.Bill(sum) || spent.Calls != calls || spent.Unknown > 0 || spent.Unresolved != (genaiusage.Usage{}) || size < limit || size-last >= limit {
		t.Errorf("%s has spent %+v, and was billed %v in %d calls", user, spent, sum, calls)
	}
}

func TestEachOfManyRunsIsChargedItsOwnCallsConcurrentSafe(t *testing.T) {
	const runs, limit = 100, 3000
	for _, setting := range []string{"receipts", "receipts, one trace", "receipts, unsampled", "spans", "spans, one trace", "spans, unsampled"} {
		t.Run(setting, func(t *testing.T) {
			mock := mockprovider.Start()
			defer mock.Close()
			tp := wrapped(t, map[bool]sdktrace.Sampler{true: sdktrace.NeverSample(), false: sdktrace.AlwaysSample()}[strings.HasSuffix(setting, "unsampled")])
			agent, hasReceipts := looper{tp, mock.Client(), mock.URL}, strings.HasPrefix(setting, "receipts")
			if hasReceipts {
				agent.client = &http.Client{Transport: receipt.NewTransport(mock.Client().Transport)}
			}
			whole := budgetOf(t, tp, genaiusage.Limit{USD: 1000})
			ctx, root := whole.Context(t.Context()), trace.Span(noop.Span{})
			if strings.HasSuffix(setting, "one trace") {
				ctx, root = tp.Tracer("app").Start(ctx, "batch")
			}
			var running sync.WaitGroup
			budgets := make([]*genaiusage.Budget, runs)
			for i := range budgets {
				budgets[i] = budgetOf(t, tp, genaiusage.Limit{Tokens: limit})
				stop := map[bool]func() error{true: func() error { return nil }, false: budgets[i].Err}[hasReceipts]
				running.Go(func() {
					if err := agent.run(budgets[i].Context(ctx), fmt.Sprint(i), stop); !errors.Is(err, genaiusage.ErrOverBudget) {
						t.Error(err)
					}
				})
			}
			running.Wait()
			root.End()
			for i, b := range budgets {
				checkStoppedAt(t, limit, b, fmt.Sprint(i), mock.Calls())
			}
			if got := whole.Spent(); corpus.Bill(got.Usage) != corpus.Bill(mock.Ledger()) || got.Cost.PricedCalls != len(mock.Calls()) || whole.Err() != nil {
				t.Errorf("the tenant has spent %+v, and was billed %v", got, mock.Ledger())
			}
		})
	}
}

func TestTheTransportChargesWithNoSpanAtAll(t *testing.T) {
	mock := mockprovider.Start()
	defer mock.Close()
	b := budgetOf(t, wrapped(t, sdktrace.NeverSample()), genaiusage.Limit{Tokens: 3000})
	agent := looper{noop.NewTracerProvider(), &http.Client{Transport: receipt.NewTransport(mock.Client().Transport)}, mock.URL}
	if err := agent.run(b.Context(t.Context()), "ada", func() error { return nil }); !errors.Is(err, genaiusage.ErrOverBudget) {
		t.Error(err)
	}
	checkStoppedAt(t, 3000, b, "ada", mock.Calls())
}

func TestAReceiptWithNoSpanAndNoGlobalProviderIsNotLostInSilence(t *testing.T) {
	wantHandled(t, "a receipt was not recorded")
	mock := mockprovider.Start()
	defer mock.Close()
	var handedOver atomic.Int64
	tp := wrapped(t, sdktrace.AlwaysSample(), genaiusage.WithCallHandler(func(genaiusage.Call) { handedOver.Add(1) }))
	agent := looper{noop.NewTracerProvider(), &http.Client{Transport: receipt.NewTransport(mock.Client().Transport)}, mock.URL}
	under := budgetOf(t, tp, genaiusage.Limit{Calls: 9}).Context(t.Context())
	for _, ctx := range []context.Context{under, t.Context(), under, t.Context()} {
		if _, err := agent.chat(ctx, "ada", 1); err != nil {
			t.Fatal(err)
		}
	}
	if err := tp.ForceFlush(t.Context()); err != nil || handedOver.Load() != 2 {
		t.Errorf("%d calls under the budget were handed over: %v", handedOver.Load(), err)
	}
}

func TestALongRequestWithoutUsageIsSpentByItsLength(t *testing.T) {
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"choices":[]}`) }))
	defer provider.Close()
	tp := wrapped(t, sdktrace.AlwaysSample())
	b := budgetOf(t, tp, genaiusage.Limit{Tokens: 100_000})
	agent := looper{noop.NewTracerProvider(), &http.Client{Transport: receipt.NewTransport(provider.Client().Transport)}, provider.URL}
	// The prompt has 100,000 words, and so at least as many tokens.
	if _, err := agent.chat(b.Context(t.Context()), "ada", 1000); err != nil || !strings.Contains(fmt.Sprint(b.Err()), "with an estimate") {
		t.Errorf("the request gave %v, and the budget %v", err, b.Err())
	}
}

func TestABudgetOutlivesItsTraces(t *testing.T) {
	tp := wrapped(t, sdktrace.AlwaysSample(), genaiusage.WithMaxSpans(16))
	b := budgetOf(t, tp, genaiusage.Limit{Calls: 500})
	for i := range int64(500) {
		if err := b.Err(); err != nil {
			t.Fatal(i, err)
		}
		ctx, run := tp.Tracer("app").Start(b.Context(t.Context()), "agent", trace.WithAttributes(agent(100+i, 10)...))
		// This instrumentation keeps the span, and drops the rest of its context.
		_, call := tp.Tracer("sdk").Start(trace.ContextWithSpan(t.Context(), trace.SpanFromContext(ctx)), "chat", trace.WithAttributes(chat(100+i, 10)...))
		call.End()
		run.End()
	}
	if got := b.Spent(); got.Usage != usage(500*100+499*250, 5000) || !errors.Is(b.Err(), genaiusage.ErrOverBudget) {
		t.Errorf("%+v: %v", got, b.Err())
	}
}

func TestDoubtIsSpent(t *testing.T) {
	timedOut := op("chat", model("gpt-4o"), attribute.String("error.type", "timeout"))
	for name, c := range map[string]struct {
		limit genaiusage.Limit
		call  attrs
		want  int
	}{
		"an unknown call is 11,000 tokens":         {genaiusage.Limit{Tokens: 100_000}, timedOut, 10},
		"and costs $0.035 at its model's rates":    {genaiusage.Limit{USD: 1}, timedOut, 29},
		"an unpriced call is at $15 and $75":       {genaiusage.Limit{USD: 1}, chat(10_000, 1000, model("acme")), 5},
		"a priced call is at its own rates":        {genaiusage.Limit{USD: 1}, chat(100_000, 0, model("gpt-4o")), 4},
		"an unknown call is a call like any other": {genaiusage.Limit{Calls: 3}, timedOut, 3},
	} {
		tp := wrapped(t, sdktrace.AlwaysSample())
		b, calls := budgetOf(t, tp, c.limit), 0
		for ; b.Err() == nil && calls < 100; calls++ {
			_, span := tp.Tracer("sdk").Start(b.Context(t.Context()), "chat", trace.WithAttributes(c.call...))
			span.End()
		}
		if calls != c.want {
			t.Errorf("%s: stopped after %d calls, want %d", name, calls, c.want)
		}
	}
}

func TestABudgetGivesBackWhatProvesToBeACopy(t *testing.T) {
	tp := wrapped(t, sdktrace.AlwaysSample())
	b := budgetOf(t, tp, genaiusage.Limit{Tokens: 1000})
	ctx, run := tp.Tracer("app").Start(b.Context(t.Context()), "agent", trace.WithAttributes(agent(300, 30)...))
	_, call := tp.Tracer("sdk").Start(ctx, "chat", trace.WithAttributes(chat(300, 30, model("gpt-4o"))...))
	run.End()
	call.End()
	want := genaiusage.Spent{Usage: usage(300, 30), Calls: 1, Cost: genaiusage.Cost{USD: 0.00105, PricedCalls: 1}}
	if diff := cmp.Diff(want, b.Spent()); diff != "" {
		t.Error(diff)
	}
}

func TestALimitThatCannotWorkIsRefused(t *testing.T) {
	unpriced := genaiusage.NewProcessor(nil)
	for limit, want := range map[genaiusage.Limit]string{
		{}: "all zero", {Tokens: -1}: "positive", {USD: 1, Calls: -1}: "positive", {USD: math.Inf(-1)}: "positive", {USD: 1}: "WithPrices",
	} {
		if _, err := unpriced.NewBudget(limit); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v, want %q", limit, err, want)
		}
	}
	if _, err := new(genaiusage.Provider).NewBudget(genaiusage.Limit{Calls: 1}); err == nil {
		t.Error("the zero Provider made a budget")
	}
}

// underBudget starts every span under one budget.
type underBudget struct {
	trace.TracerProvider
	budget *genaiusage.Budget
}

func (u underBudget) Tracer(name string, opts ...trace.TracerOption) trace.Tracer {
	return budgetTracer{u.TracerProvider.Tracer(name, opts...), u.budget}
}

type budgetTracer struct {
	trace.Tracer
	budget *genaiusage.Budget
}

func (b budgetTracer) Start(ctx context.Context, name string, opts ...trace.SpanStartOption) (context.Context, trace.Span) {
	return b.Tracer.Start(b.budget.Context(ctx), name, opts...)
}

// A budget counts each span as it ends, so it sees every order in which a call's records can be counted apart.
func TestBudgetsAgreeWithAnalyze(t *testing.T) {
	agreement := corpus.NewAgreement(t, "budgets")
	for seed := range uint64(*agreementRuns) {
		run := sim.New(seed)
		if seed%5 == 0 {
			run = sim.WithReceipts(seed, sim.Faults{})
		}
		tp := genaiusage.Wrap(sdktrace.NewTracerProvider(corpus.KeepIDs()))
		b := budgetOf(t, tp, genaiusage.Limit{Calls: 1})
		corpus.ReplayInTime(underBudget{tp, b}, run.Spans)
		spent := b.Spent()
		charged := corpus.Count{Total: corpus.Bill(spent.Usage), Unresolved: corpus.Bill(spent.Unresolved), Unknown: int64(spent.Unknown)}
		run.Tenants = nil // one budget has them all
		agreement.Check([]sim.Run{run}, corpus.ByTenant{"": charged}, corpus.ByTenant{"": corpus.Analyzed(run.Spans).Sum()})
		if err := tp.Shutdown(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
}

func request(ctx context.Context, client *http.Client, method, url string) error {
	req, _ := http.NewRequestWithContext(ctx, method, url, http.NoBody)
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, resp.Body)
	return errors.Join(err, resp.Body.Close())
}

func TestABudgetThatIsReachedStopsWhateverMakesAModelRun(t *testing.T) {
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/llm") {
			_, _ = io.WriteString(w, `{"model":"gpt-4o","usage":{"prompt_tokens":5,"completion_tokens":5}}`)
		}
	}))
	defer provider.Close()
	client := &http.Client{Transport: receipt.NewTransport(provider.Client().Transport)}
	ctx := budgetOf(t, wrapped(t, sdktrace.AlwaysSample()), genaiusage.Limit{Calls: 1}).Context(t.Context())
	for _, step := range []struct {
		path string
		want error
	}{
		{"/llm/invocations", nil},
		{"/llm/invocations", genaiusage.ErrOverBudget},
		{"/v1/threads/t/runs/r/submit_tool_outputs", genaiusage.ErrOverBudget},
		{"/v1/threads/t/runs/r/cancel", nil},
		{"/orders", nil},
	} {
		if err := request(ctx, client, http.MethodPost, provider.URL+step.path); !errors.Is(err, step.want) {
			t.Errorf("%s gave %v, want %v", step.path, err, step.want)
		}
	}
}

func TestWorkInTheBackgroundIsChargedToWhoeverBeganIt(t *testing.T) {
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		rest := map[string]string{http.MethodPost: `"queued"`, http.MethodGet: `"completed","usage":{"input_tokens":500,"output_tokens":50}`}[r.Method]
		_, _ = io.WriteString(w, `{"id":"resp_0123456789abcdef0123","object":"response","background":true,"model":"gpt-4o","status":`+rest+`}`)
	}))
	defer provider.Close()
	var calls collected[genaiusage.Call]
	tp := wrapped(t, sdktrace.AlwaysSample(), genaiusage.WithCallHandler(calls.add), genaiusage.WithGroupBy(tenantKey))
	client := &http.Client{Transport: receipt.NewTransport(provider.Client().Transport)}
	as := func(name, method, path string) *genaiusage.Budget {
		b := budgetOf(t, tp, genaiusage.Limit{Tokens: 1000})
		ctx, span := tp.Tracer("app").Start(b.Context(t.Context()), "handler", trace.WithAttributes(tenant(name)))
		defer span.End()
		if err := request(ctx, client, method, provider.URL+path); err != nil {
			t.Fatal(err)
		}
		return b
	}
	ada, poller := as("ada", http.MethodPost, "/v1/responses"), as("poller", http.MethodGet, "/v1/responses/resp_0123456789abcdef0123")
	if ada.Spent().Usage != usage(500, 50) || ada.Err() != nil || poller.Spent() != (genaiusage.Spent{}) {
		t.Errorf("the job's owner has spent %+v, and the poller %+v", ada.Spent(), poller.Spent())
	}
	got := corpus.ByTenant{}
	for _, call := range calls.take() {
		got.Add(call)
	}
	if got["ada"].Total != [2]int64{500, 50} || len(got) != 1 {
		t.Errorf("the handler has %v", got)
	}
}
