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
	shadow    *sdktrace.TracerProvider // records the spans that the sampler drops, if they are to be counted
	limits    sdktrace.SpanLimits      // those of sdk
}

// Wrap checks the spans of a provider that is already built; nil stands for a
// new one. A span that is started and ended through the result gets its
// findings as events, just before it ends. Any other span of tp, or one that is
// at the SDK's limit of events, gets them on a child span, as with [NewProcessor].
//
// With [WithMeterProvider] or [WithCallHandler], or under a [Budget], a span that is started
// through the result is counted even if the sampler drops it. It then records, keeps its span
// context, and reaches none of the processors of tp.
func Wrap(tp *sdktrace.TracerProvider, opts ...ProcessorOption) *Provider {
	if tp == nil {
		tp = sdktrace.NewTracerProvider()
	}
	p := &Provider{sdk: tp, processor: NewProcessor(nil, opts...)}
	// If the limits cannot be read they are zero, and every finding goes on a child span.
	p.limits = settingOf(tp, "spanLimits", sdktrace.SpanLimits{})
	p.processor.wrapped = true
	p.shadow = newShadow(tp, p.processor)
	tp.RegisterSpanProcessor(p.processor)
	return p
}

// settingOf reads a field of tp, which the SDK sets once and does not export.
// It returns fallback if this version of the SDK has no such field.
func settingOf[T any](tp *sdktrace.TracerProvider, name string, fallback T) T {
	field := reflect.ValueOf(tp).Elem().FieldByName(name)
	if !field.IsValid() || field.Type() != reflect.TypeFor[T]() {
		return fallback
	}
	return *(*T)(field.Addr().UnsafePointer())
}

// Tracer returns a tracer of the wrapped provider whose spans are checked.
func (p *Provider) Tracer(name string, opts ...trace.TracerOption) trace.Tracer {
	if p.sdk == nil {
		return noop.NewTracerProvider().Tracer(name, opts...)
	}
	checked := &tracer{p.sdk.Tracer(name, opts...), p}
	// A provider that is shutting down makes no span, and hands back the parent in its place.
	if _, isShutDown := checked.Tracer.(noop.Tracer); isShutDown {
		return checked
	}
	return &shadowingTracer{checked, p.shadow.Tracer(name, opts...)}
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
	p.tracker.EndEarly(&id, &fact, origin, &out)
	p.hurry(id, &fact)
	if out.Findings == nil {
		return nil
	}
	raised := p.toRaise(&out, events)
	// At the limit, the SDK would evict the host's oldest event. One is left for a panic.
	if limit := s.provider.limits.EventCountLimit; limit >= 0 && len(events)+len(raised) >= limit {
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
	if limit := s.provider.limits.AttributeCountLimit; sharesAttributes() && limit >= 0 && cap(list) > limit/2 {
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
