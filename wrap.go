package genaiusage

import (
	"context"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/embedded"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/finding"
	"github.com/genaiusage/genaiusage/internal/live"
)

// Provider is a [trace.TracerProvider] that checks the spans of another. Make
// one with [Wrap]. The zero Provider records nothing.
type Provider struct {
	embedded.TracerProvider
	sdk       *sdktrace.TracerProvider
	processor *Processor
	// The limits of sdk; negative is none.
	eventLimit, attributeLimit int
}

// Wrap checks the spans of a provider that is already built; nil stands for a
// new one. A span that is started and ended through the result gets its
// findings as events, just before it ends. Any other span of tp, or one that is
// at the SDK's limit of events, gets them on a child span, as with [NewProcessor].
func Wrap(tp *sdktrace.TracerProvider, opts ...ProcessorOption) *Provider {
	if tp == nil {
		tp = sdktrace.NewTracerProvider()
	}
	p := &Provider{sdk: tp, processor: NewProcessor(nil, opts...)}
	p.eventLimit, p.attributeLimit = limitOf(tp, "EventCountLimit"), limitOf(tp, "AttributeCountLimit")
	p.processor.wrapped = true
	tp.RegisterSpanProcessor(p.processor)
	return p
}

// limitOf returns one of the span limits of tp, which the SDK does not export.
// If it cannot be read it is zero, and every finding goes on a child span.
func limitOf(tp *sdktrace.TracerProvider, name string) int {
	if limits := reflect.ValueOf(tp).Elem().FieldByName("spanLimits"); limits.Kind() == reflect.Struct {
		if limit := limits.FieldByName(name); limit.CanInt() {
			return int(limit.Int())
		}
	}
	return 0
}

// Tracer returns a tracer of the wrapped provider whose spans are checked.
func (p *Provider) Tracer(name string, opts ...trace.TracerOption) trace.Tracer {
	if p.sdk == nil {
		return noop.NewTracerProvider().Tracer(name, opts...)
	}
	return &tracer{p.sdk.Tracer(name, opts...), p}
}

// Shutdown shuts down the wrapped provider.
func (p *Provider) Shutdown(ctx context.Context) error {
	if p.sdk == nil {
		return nil
	}
	return p.sdk.Shutdown(ctx)
}

// ForceFlush flushes the wrapped provider.
func (p *Provider) ForceFlush(ctx context.Context) error {
	if p.sdk == nil {
		return nil
	}
	return p.sdk.ForceFlush(ctx)
}

// Stats returns the counts so far.
func (p *Provider) Stats() Stats {
	if p.sdk == nil {
		return Stats{}
	}
	return p.processor.Stats()
}

type tracer struct {
	trace.Tracer
	provider *Provider
}

// Start leaves the SDK's own span in the context, where the SDK looks for it.
func (t *tracer) Start(ctx context.Context, name string, opts ...trace.SpanStartOption) (context.Context, trace.Span) {
	ctx, span := t.Tracer.Start(ctx, name, opts...)
	if recording, ok := span.(sdktrace.ReadWriteSpan); ok {
		return ctx, &wrappedSpan{ReadWriteSpan: recording, provider: t.provider}
	}
	return ctx, span
}

type wrappedSpan struct {
	sdktrace.ReadWriteSpan
	provider *Provider
	// mu keeps writes off the attributes while they are read.
	mu    sync.Mutex
	ended atomic.Bool
}

func (s *wrappedSpan) TracerProvider() trace.TracerProvider { return s.provider }

func (s *wrappedSpan) SetAttributes(kv ...attribute.KeyValue) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ReadWriteSpan.SetAttributes(kv...)
}

func (s *wrappedSpan) End(opts ...trace.SpanEndOption) {
	// The span in the context may have ended it, and an exporter may be reading it.
	if s.ended.Swap(true) || !s.IsRecording() {
		return
	}
	recovered := recover()
	defer s.provider.processor.notify(s.check(opts))
	if recovered == nil {
		s.ReadWriteSpan.End(opts...)
		return
	}
	// The SDK records a panic only if its own End is the deferred call.
	defer s.ReadWriteSpan.End(opts...)
	panic(recovered)
}

// check judges the span while it can still take events. If it returns without
// judging, the processor does so when the span has ended.
func (s *wrappedSpan) check(opts []trace.SpanEndOption) []finding.Finding {
	defer contain("checking a span")
	p, span := s.provider.processor, s.ReadWriteSpan
	var (
		a       dialect.Attributes
		content dialect.Span
	)
	if !p.running.Load() || !s.scan(&content, &a) {
		return nil
	}
	config := trace.NewSpanEndConfig(opts...)
	end := config.Timestamp()
	if end.IsZero() {
		end = time.Now()
	}
	var (
		id   live.ID
		fact dialect.Fact
		out  live.Outcome
	)
	content.End = end
	state, _ := readID(span, &id)
	origin := p.counter.originAtEnd(span, &content)
	p.read(span, &a, state, &content, &fact)
	events := content.Events
	p.noteEvents(&id, events)
	if p.tracker.EndEarly(&id, &fact, origin, &out); out.Findings == nil {
		return nil
	}
	raised := p.toRaise(&out, events)
	// At the limit, the SDK would evict the host's oldest event. One is left for a panic.
	if limit := s.provider.eventLimit; limit >= 0 && len(events)+len(raised) >= limit {
		p.raiseOnChild(span, end, out.Host, raised)
		return out.Findings
	}
	for _, f := range raised {
		firstToRaise(span, out.Host, f)
		span.AddEvent(finding.EventName, trace.WithTimestamp(end), trace.WithAttributes(f.Attributes()...))
	}
	return out.Findings
}

// scan reports whether this is a GenAI span that is safe to read now.
func (s *wrappedSpan) scan(content *dialect.Span, a *dialect.Attributes) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	list := s.Attributes()
	// A write that bypasses mu can only append to a shared slice, or outgrow it,
	// unless that slice is large enough to reach the limit.
	if limit := s.provider.attributeLimit; sharesAttributes() && limit >= 0 && cap(list) > limit/2 {
		return false
	}
	content.Attributes, content.Events = list, s.Events()
	return s.provider.processor.table.Scan(list, content.Events, a)
}

// sharesAttributes reports whether a live span goes on writing to the slice that
// it handed out, as it does in older SDKs.
var sharesAttributes = sync.OnceValue(func() bool {
	tp := sdktrace.NewTracerProvider(sdktrace.WithSampler(sdktrace.AlwaysSample()))
	before, after := attribute.Bool("written", false), attribute.Bool("written", true)
	_, span := tp.Tracer(scopeName).Start(context.Background(), "probe", trace.WithAttributes(before, before))
	defer span.End()
	recording, ok := span.(sdktrace.ReadOnlySpan)
	if !ok {
		return true
	}
	list := recording.Attributes()
	span.SetAttributes(after)
	return len(recording.Attributes()) == 0 || list[0].Value.AsBool()
})
