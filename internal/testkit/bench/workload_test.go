package bench

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/receiptspan"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
	"github.com/genaiusage/genaiusage/internal/usageblock"
	"github.com/genaiusage/genaiusage/ledger"
	"github.com/genaiusage/genaiusage/price"
)

type attrs = []attribute.KeyValue

// script is a span with its attributes at the start and at the end, built
// beforehand so that only tracing is timed.
type script struct {
	name     string
	start    trace.SpanStartOption
	end      attrs
	children []script
	scope    int
}

// tracers holds one for each scope.
type tracers [3]trace.Tracer

func tracersOf(tp trace.TracerProvider) tracers {
	return tracers{tp.Tracer("framework"), tp.Tracer("sdk"), tp.Tracer("http")}
}

func span(name string, start, end attrs, children ...script) script {
	return script{name, trace.WithAttributes(start...), end, children, 0}
}

func (s *script) emit(ctx context.Context, all tracers) {
	ctx, span := all[s.scope].Start(ctx, s.name, s.start)
	for i := range s.children {
		s.children[i].emit(ctx, all)
	}
	span.SetAttributes(s.end...)
	span.End()
}

// responseIDs has more ids than the library remembers calls, since a provider never repeats one.
var responseIDs = sync.OnceValue(func() []attribute.KeyValue {
	list := make(attrs, 1<<16)
	for i := range list {
		list[i] = str("gen_ai.response.id", fmt.Sprintf("chatcmpl-9f8e7d6c%05x", i))
	}
	return list
})

// renumber gives each span that has a response id the next one.
func (s *script) renumber(last *int) {
	if ids := responseIDs(); len(s.end) > 0 && s.end[0].Key == ids[0].Key {
		*last++
		s.end[0] = ids[*last%len(ids)]
	}
	for i := range s.children {
		s.children[i].renumber(last)
	}
}

func (s script) clone() script {
	s.end, s.children = slices.Clone(s.end), slices.Clone(s.children)
	for i := range s.children {
		s.children[i] = s.children[i].clone()
	}
	return s
}

var str, num = attribute.String, attribute.Int

const chatsInAgent = 4

// agent is an agent span over four chats of ten attributes and three tools.
func agent(total bool, extra ...attribute.KeyValue) script {
	root := span("invoke_agent planner", attrs{str("gen_ai.operation.name", "invoke_agent"), str("gen_ai.agent.name", "planner")}, nil)
	var in, out int
	for i := range chatsInAgent {
		in, out = in+1100+300*i, out+90+i
		root.children = append(root.children, span("chat gpt-4o", append(attrs{
			str("gen_ai.operation.name", "chat"), str("gen_ai.provider.name", "openai"), str("gen_ai.request.model", "gpt-4o"),
			num("gen_ai.request.max_tokens", 1024), str("server.address", "api.example.com"),
		}, extra...), attrs{
			str("gen_ai.response.id", fmt.Sprint("chatcmpl-9f8e7d6c5b4a", i)), str("gen_ai.response.model", "gpt-4o-2024-08-06"),
			num("gen_ai.usage.input_tokens", 1100+300*i), num("gen_ai.usage.output_tokens", 90+i),
			num("gen_ai.usage.cache_read.input_tokens", 256*i),
		}))
		if i < chatsInAgent-1 {
			root.children = append(root.children, span("execute_tool search", attrs{
				str("gen_ai.operation.name", "execute_tool"), str("gen_ai.tool.name", "search"),
				str("gen_ai.tool.call.id", fmt.Sprint("call_4b37k1", i)),
			}, nil))
		}
	}
	if total {
		root.end = attrs{num("gen_ai.usage.input_tokens", in), num("gen_ai.usage.output_tokens", out)}
	}
	return root
}

// verified is the clean agent with a receipt beneath each chat.
func verified() script {
	run := agent(false)
	for i := range chatsInAgent {
		r := receiptspan.Receipt{
			Request: receiptspan.Request{Transport: "3f9a1c", Host: "api.example.com", API: "openai.chat", Kind: receiptspan.Generation},
			Outcome: receiptspan.Answered, Status: 200,
			Billed: []usageblock.Usage{{Model: "gpt-4o-2024-08-06", Tokens: figure.Figure{figure.Of(int64(1100 + 300*i)), figure.Of(int64(90 + i))}}},
		}
		run.children[2*i].children = []script{span(receiptspan.Name, receiptspan.AppendRequest(nil, &r.Request), receiptspan.AppendResponse(nil, &r))}
	}
	return run
}

// heavy brings a chat span to 100 attributes, with a prompt of 50 kB.
func heavy() attrs {
	list := attrs{str("gen_ai.input.messages", `[{"role":"user","parts":[{"type":"text","content":"`+strings.Repeat("lorem ", 8400)+`"}]}]`)}
	for i := range 89 {
		list = append(list, str(fmt.Sprintf("llm.input_messages.%d.message.content", i), "text"))
	}
	return list
}

func http() script {
	call := span("GET", attrs{
		str("http.request.method", "GET"), str("url.full", "https://example.com/orders/7"),
		str("server.address", "example.com"), num("server.port", 443),
	}, attrs{num("http.response.status_code", 200)})
	return span("GET /orders/{id}", attrs{
		str("http.request.method", "GET"), str("http.route", "/orders/{id}"), str("url.scheme", "https"),
		str("url.path", "/orders/7"), str("client.address", "192.0.2.1"), str("user_agent.original", "curl/8"),
	}, attrs{num("http.response.status_code", 200)}, call, call, call)
}

// mixed is the clean agent in a request, with chats from an SDK's own scope over HTTP spans.
func mixed() script {
	request, run := http(), agent(false)
	post := request.children[0]
	request.scope, post.scope = 2, 2
	for i := 0; i < len(run.children); i += 2 {
		run.children[i].scope, run.children[i].children = 1, []script{post}
	}
	request.children = []script{run}
	return request
}

// genkit has its usage at the end of 2 kB of JSON.
func genkit() script {
	output := `{"message":{"content":[` + strings.Repeat(`{"text":"It is mild and dry, with a \"light\" wind."},`, 38) +
		`{}]},"usage":{"inputTokens":756,"outputTokens":233,"totalTokens":989}}`
	model := span("openai/gpt-4o", attrs{str("genkit:type", "action"), str("genkit:name", "openai/gpt-4o"), str("genkit:metadata:subtype", "model")},
		attrs{str("genkit:state", "success"), str("genkit:output", output)})
	return span("planner", attrs{str("genkit:name", "planner"), str("genkit:metadata:subtype", "flow")}, nil, model, model, model)
}

type discard struct{}

func (discard) ExportSpans(context.Context, []sdktrace.ReadOnlySpan) error { return nil }
func (discard) Shutdown(context.Context) error                             { return nil }

// buffering is the rival: it holds each trace, and checks it when its root ends.
type buffering struct {
	sdktrace.SpanProcessor
	mu     sync.Mutex
	traces map[trace.TraceID][]sdktrace.ReadOnlySpan
}

func (b *buffering) OnEnd(s sdktrace.ReadOnlySpan) {
	id, root := s.SpanContext().TraceID(), !s.Parent().IsValid()
	b.mu.Lock()
	b.traces[id] = append(b.traces[id], s)
	spans := b.traces[id]
	if root {
		delete(b.traces, id)
	}
	b.mu.Unlock()
	if root {
		_ = genaiusage.ValidateUsageAttribution(genaiusage.FromReadOnly(spans))
	}
	b.SpanProcessor.OnEnd(s)
}

// recording is the least that any check must do: note each span's parent, read
// what it says, and keep that until its trace is over. It checks nothing.
type recording struct {
	sdktrace.SpanProcessor
	table *dialect.Table

	mu     sync.Mutex
	traces map[trace.TraceID]*recordedTrace
	spare  []*recordedTrace
}

type recordedTrace struct {
	open  int
	links [][2]trace.SpanID
	facts []dialect.Fact
}

func (r *recording) OnStart(ctx context.Context, s sdktrace.ReadWriteSpan) {
	sc, parent := s.SpanContext(), s.Parent().SpanID()
	r.mu.Lock()
	t := r.traces[sc.TraceID()]
	if t == nil {
		if len(r.spare) == 0 {
			r.spare = append(r.spare, new(recordedTrace))
		}
		t, r.spare = r.spare[len(r.spare)-1], r.spare[:len(r.spare)-1]
		r.traces[sc.TraceID()] = t
	}
	t.open, t.links = t.open+1, append(t.links, [2]trace.SpanID{sc.SpanID(), parent})
	r.mu.Unlock()
	r.SpanProcessor.OnStart(ctx, s)
}

func (r *recording) OnEnd(s sdktrace.ReadOnlySpan) {
	var (
		a    dialect.Attributes
		fact dialect.Fact
	)
	id, genAI := s.SpanContext().TraceID(), r.table.Scan(s.Attributes(), s.Events(), &a)
	if genAI {
		r.table.Read(&a, &dialect.Span{Name: s.Name(), Scope: s.InstrumentationScope().Name, Start: s.StartTime(), End: s.EndTime()}, &fact)
	}
	r.mu.Lock()
	t := r.traces[id]
	if genAI {
		t.facts = append(t.facts, fact)
	}
	if t.open--; t.open == 0 {
		delete(r.traces, id)
		t.links, t.facts, r.spare = t.links[:0], t.facts[:0], append(r.spare, t)
	}
	r.mu.Unlock()
	r.SpanProcessor.OnEnd(s)
}

// byHand adds the usage of each chat span to counters, as a team would without this library.
type byHand struct {
	sdktrace.SpanProcessor
	counters map[attribute.Key]metric.Int64Counter
	calls    metric.Int64Counter
}

func countByHand(next sdktrace.SpanProcessor) *byHand {
	meter, b := corpus.NewCounters().Meter("by-hand"), &byHand{SpanProcessor: next, counters: map[attribute.Key]metric.Int64Counter{}}
	for _, key := range dialect.Standard {
		b.counters[key], _ = meter.Int64Counter(string(key)) // the names are valid
	}
	b.calls, _ = meter.Int64Counter("calls")
	return b
}

func (b *byHand) OnEnd(s sdktrace.ReadOnlySpan) {
	defer b.SpanProcessor.OnEnd(s)
	list := s.Attributes()
	if dialect.ValueOf(list, "gen_ai.operation.name") != "chat" {
		return
	}
	copied := func(key attribute.Key) attribute.KeyValue { return key.String(dialect.ValueOf(list, key)) }
	series := []metric.AddOption{metric.WithAttributes(
		copied("gen_ai.provider.name"), copied("gen_ai.request.model"), copied("gen_ai.response.model"), str("gen_ai.agent.name", "planner"),
	)}
	b.calls.Add(context.Background(), 1, series...)
	for _, kv := range list {
		if kv.Value.Type() == attribute.INT64 && b.counters[kv.Key] != nil {
			b.counters[kv.Key].Add(context.Background(), kv.Value.AsInt64(), series...)
		}
	}
}

// budgeting gives each trace a budget of its own.
type budgeting struct {
	*sdktrace.TracerProvider
	processor *genaiusage.Processor
}

func (b budgeting) Tracer(name string, opts ...trace.TracerOption) trace.Tracer {
	return budgetingTracer{b.TracerProvider.Tracer(name, opts...), b.processor}
}

type budgetingTracer struct {
	trace.Tracer
	processor *genaiusage.Processor
}

func (b budgetingTracer) Start(ctx context.Context, name string, opts ...trace.SpanStartOption) (context.Context, trace.Span) {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		budget, _ := b.processor.NewBudget(genaiusage.Limit{USD: 1}) // the limit is valid
		ctx = budget.Context(ctx)
	}
	return b.Tracer.Start(ctx, name, opts...)
}

type provider interface {
	trace.TracerProvider
	Shutdown(context.Context) error
}

// attach returns a provider that exports through next, with the library attached in one way.
func attach(way string, next sdktrace.SpanProcessor) provider {
	switch way {
	case "processor":
		next = genaiusage.NewProcessor(next)
	case "counters", "unsampled":
		next = genaiusage.NewProcessor(next, genaiusage.WithMeterProvider(corpus.NewCounters()))
	case "priced":
		next = genaiusage.NewProcessor(next, genaiusage.WithMeterProvider(corpus.NewCounters()), genaiusage.WithPrices(price.Builtin()))
	case "ledger":
		next = genaiusage.NewProcessor(next, genaiusage.WithCallHandler(ledger.NewWriter(io.Discard).Add), genaiusage.WithPrices(price.Builtin()))
	case "budget":
		p := genaiusage.NewProcessor(next, genaiusage.WithPrices(price.Builtin()))
		return budgeting{sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(p)), p}
	case "by-hand":
		next = genaiusage.NewProcessor(countByHand(next))
	case "repair":
		next = genaiusage.NewRepairProcessor(next)
	case "recorder":
		next = &recording{SpanProcessor: next, table: dialect.NewTable(dialect.Custom{}), traces: map[trace.TraceID]*recordedTrace{}}
	case "rival":
		next = &buffering{SpanProcessor: next, traces: map[trace.TraceID][]sdktrace.ReadOnlySpan{}}
	}
	tenth := sdktrace.ParentBased(sdktrace.TraceIDRatioBased(0.1))
	sampler := map[string]sdktrace.Sampler{"tenth": tenth, "unsampled": genaiusage.RecordUnsampled(tenth)}[way]
	tp := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(next), sdktrace.WithSampler(sampler))
	switch way {
	case "beside":
		tp.RegisterSpanProcessor(genaiusage.NewProcessor(nil))
	case "wrap":
		return genaiusage.Wrap(tp)
	}
	return tp
}
