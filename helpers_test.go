package genaiusage_test

import (
	"context"
	"encoding/binary"
	"strings"
	"sync"
	"testing"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"
	"go.uber.org/goleak"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/receiptspan"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
	"github.com/genaiusage/genaiusage/internal/usageblock"
)

// handled holds what went to otel.Handle.
var handled collected[error]

func TestMain(m *testing.M) {
	otel.SetErrorHandler(otel.ErrorHandlerFunc(handled.add))
	goleak.VerifyTestMain(m)
}

type collected[T any] struct {
	mu    sync.Mutex
	items []T
}

func (c *collected[T]) add(item T) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.items = append(c.items, item)
}

func (c *collected[T]) take() []T {
	c.mu.Lock()
	defer c.mu.Unlock()
	items := c.items
	c.items = nil
	return items
}

// wantHandled checks that the errors handled during the test hold these texts, and that there are no others.
func wantHandled(t *testing.T, texts ...string) {
	t.Helper()
	handled.take()
	t.Cleanup(func() {
		errs := handled.take()
		if len(errs) != len(texts) {
			t.Fatalf("otel.Handle got %v, want %q", errs, texts)
		}
		for i, err := range errs {
			if !strings.Contains(err.Error(), texts[i]) {
				t.Errorf("otel.Handle got %q, want %q", err, texts[i])
			}
		}
	})
}

type attrs = []attribute.KeyValue

func usage(in, out int64) genaiusage.Usage {
	return genaiusage.Usage{Input: genaiusage.Tokens(in), Output: genaiusage.Tokens(out)}
}

func op(name string, more ...attribute.KeyValue) attrs {
	return append(attrs{attribute.String("gen_ai.operation.name", name)}, more...)
}

// chat and agent leave out a count that is negative.
func chat(in, out int64, more ...attribute.KeyValue) attrs {
	return append(op("chat", usage(in, out).Attributes()...), more...)
}

func agent(in, out int64, more ...attribute.KeyValue) attrs {
	return append(op("invoke_agent", usage(in, out).Attributes()...), more...)
}

func tool(name, id string, more ...attribute.KeyValue) attrs {
	return append(op("execute_tool", attribute.String("gen_ai.tool.name", name), callID(id)), more...)
}

func receiptOf(in, out int64) attrs {
	r := receiptspan.Receipt{Outcome: receiptspan.Answered, Billed: []usageblock.Usage{{Tokens: figure.Figure{figure.Of(in), figure.Of(out)}}}}
	return receiptspan.AppendResponse(receiptspan.AppendRequest(nil, &r.Request), &r)
}

func callID(id string) attribute.KeyValue     { return attribute.String("gen_ai.tool.call.id", id) }
func responseID(id string) attribute.KeyValue { return attribute.String("gen_ai.response.id", id) }
func model(name string) attribute.KeyValue    { return attribute.String("gen_ai.request.model", name) }
func named(name string) attribute.KeyValue    { return attribute.String("gen_ai.agent.name", name) }
func cached(n int) attribute.KeyValue {
	return attribute.Int("gen_ai.usage.cache_read.input_tokens", n)
}

var epoch = time.Unix(1_800_000_000, 0)

func spanID(n int) (id trace.SpanID) {
	binary.BigEndian.PutUint64(id[:], uint64(n))
	return id
}

// row is a span of a test. Its id is its place in the table, from 1.
type row struct {
	parent     int
	scope      string
	start, end int // in milliseconds
	attrs      attrs
}

func spansOf(traceID int, rows ...row) (spans []genaiusage.Span) {
	for i, r := range rows {
		s := genaiusage.Span{
			SpanID: spanID(i + 1), ParentID: spanID(r.parent), Name: "span", Scope: r.scope, Attributes: r.attrs,
			Start: epoch.Add(time.Duration(r.start) * time.Millisecond), End: epoch.Add(time.Duration(r.end) * time.Millisecond),
		}
		binary.BigEndian.PutUint64(s.TraceID[8:], uint64(traceID))
		spans = append(spans, s)
	}
	return spans
}

// summary lists findings as "severity rule" or "severity rule verdict".
func summary(findings []genaiusage.Finding) (lines []string) {
	for _, f := range findings {
		lines = append(lines, strings.TrimSpace(f.Severity.String()+" "+string(f.Rule)+" "+string(f.Verdict)))
	}
	return lines
}

// pipeline is a real provider and batch processor, with the library attached.
type pipeline struct {
	trace.TracerProvider
	sdk      *sdktrace.TracerProvider
	exporter *tracetest.InMemoryExporter
	stats    func() genaiusage.Stats
	soFar    func(context.Context) genaiusage.Usage
	findings collected[genaiusage.Finding]
}

var ways = []string{"next", "nil", "wrap", "repair"}

func attach(tb testing.TB, way string, sdkOpts []sdktrace.TracerProviderOption, opts ...genaiusage.ProcessorOption) *pipeline {
	tb.Helper()
	p := &pipeline{exporter: tracetest.NewInMemoryExporter(), sdk: sdktrace.NewTracerProvider(sdkOpts...)}
	p.TracerProvider = p.sdk
	opts = append([]genaiusage.ProcessorOption{genaiusage.WithHandler(p.findings.add)}, opts...)
	batch := sdktrace.NewBatchSpanProcessor(p.exporter, sdktrace.WithBlocking())
	var processor *genaiusage.Processor
	switch way {
	case "next":
		processor = genaiusage.NewProcessor(batch, opts...)
	case "repair":
		processor = genaiusage.NewRepairProcessor(batch, opts...)
	case "nil":
		p.sdk.RegisterSpanProcessor(batch)
		processor = genaiusage.NewProcessor(nil, opts...)
	case "wrap":
		p.sdk.RegisterSpanProcessor(batch)
		wrapped := genaiusage.Wrap(p.sdk, opts...)
		p.TracerProvider, p.stats, p.soFar = wrapped, wrapped.Stats, wrapped.UsageSoFar
	}
	if processor != nil {
		p.sdk.RegisterSpanProcessor(processor)
		p.stats, p.soFar = processor.Stats, processor.UsageSoFar
	}
	tb.Cleanup(func() { p.shutdown(tb) })
	return p
}

func (p *pipeline) shutdown(tb testing.TB) {
	tb.Helper()
	if err := p.sdk.Shutdown(context.Background()); err != nil {
		tb.Error(err)
	}
}

// replayer is a pipeline for spans that bring their own ids.
func replayer(tb testing.TB, way string, opts ...genaiusage.ProcessorOption) *pipeline {
	tb.Helper()
	return attach(tb, way, []sdktrace.TracerProviderOption{corpus.KeepIDs()}, opts...)
}

// exported returns the spans that were exported since the last call.
func (p *pipeline) exported(tb testing.TB) []genaiusage.Span {
	tb.Helper()
	if err := p.sdk.ForceFlush(context.Background()); err != nil {
		tb.Fatal(err)
	}
	defer p.exporter.Reset()
	return genaiusage.FromReadOnly(p.exporter.GetSpans().Snapshots())
}

func (p *pipeline) replay(tb testing.TB, spans []genaiusage.Span) []genaiusage.Span {
	tb.Helper()
	corpus.Replay(p, spans)
	return p.exported(tb)
}

func (p *pipeline) start(ctx context.Context, name string, list attrs) (context.Context, trace.Span) {
	return p.Tracer("test").Start(ctx, name, trace.WithAttributes(list...))
}

// doubled emits an agent that restates its one chat.
func (p *pipeline) doubled(ctx context.Context) {
	ctx, parent := p.start(ctx, "agent", agent(-1, -1))
	_, child := p.start(ctx, "chat", chat(100, 10))
	child.End()
	parent.SetAttributes(usage(100, 10).Attributes()...)
	parent.End()
}

const eventName = "genaiusage.finding"
