package genaiusage

import (
	"context"

	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

// newShadow returns a provider that records the spans which the sampler of host has dropped, for
// processor alone. It is never shut down, since it holds nothing and host shuts the processor down.
func newShadow(host *sdktrace.TracerProvider, processor *Processor) *sdktrace.TracerProvider {
	return sdktrace.NewTracerProvider(
		sdktrace.WithSpanProcessor(shadowProcessor{processor, host}),
		sdktrace.WithIDGenerator(asDropped{}),
		sdktrace.WithSampler(asDropped{}),
		sdktrace.WithResource(settingOf(host, "resource", resource.Default())),
		sdktrace.WithRawSpanLimits(settingOf(host, "spanLimits", sdktrace.NewSpanLimits())),
	)
}

// shadowProcessor presents each span as one of host, through which its findings must be raised.
type shadowProcessor struct {
	*Processor
	host trace.TracerProvider
}

func (p shadowProcessor) OnStart(ctx context.Context, s sdktrace.ReadWriteSpan) {
	p.Processor.OnStart(ctx, &shadowSpan{ReadWriteSpan: s, provider: p.host})
}

// shadowSpan records in place of a span that was dropped. It never gives the shadow away,
// since a span that was started there would bypass the user's sampler and exporters.
type shadowSpan struct {
	sdktrace.ReadWriteSpan
	provider trace.TracerProvider
	dropped  trace.Span
}

func (s *shadowSpan) TracerProvider() trace.TracerProvider { return s.provider }

// shadowingTracer also records the spans that the sampler drops, if they are to be counted.
type shadowingTracer struct {
	*tracer
	shadow trace.Tracer
}

// Start puts the span that it returns in the context, so that a child which is
// started through that span's provider comes here too.
func (t *shadowingTracer) Start(ctx context.Context, name string, opts ...trace.SpanStartOption) (context.Context, trace.Span) {
	if ctx == nil {
		ctx = context.Background() // as the SDK does
	}
	if p := t.provider.processor; p.counter == nil && !p.isUnderBudget(ctx) {
		return t.tracer.Start(ctx, name, opts...)
	}
	started, span := t.tracer.Start(withSDKSpan(ctx), name, opts...)
	if _, isRecorded := span.(*wrappedSpan); !isRecorded && t.provider.processor.running.Load() {
		span = t.startAgain(ctx, span, name, opts)
	}
	return trace.ContextWithSpan(started, span), span
}

func (t *shadowingTracer) startAgain(ctx context.Context, dropped trace.Span, name string, opts []trace.SpanStartOption) trace.Span {
	_, span := t.shadow.Start(context.WithValue(ctx, droppedKey{}, dropped), name, opts...)
	recording, _ := span.(sdktrace.ReadWriteSpan) // the shadow records every span
	return &shadowSpan{recording, t.provider, dropped}
}

// withSDKSpan gives the wrapped provider, with its sampler and processors, the parent that it made itself.
func withSDKSpan(ctx context.Context) context.Context {
	switch parent := trace.SpanFromContext(ctx).(type) {
	case *wrappedSpan:
		return trace.ContextWithSpan(ctx, parent.ReadWriteSpan)
	case *shadowSpan:
		return trace.ContextWithSpan(ctx, parent.dropped)
	}
	return ctx
}

// asDropped gives a span of the shadow the ids, the flags and the trace state of
// the one that was dropped, so that what is propagated does not change.
type asDropped struct{}

type droppedKey struct{}

func droppedIn(ctx context.Context) trace.SpanContext {
	dropped, _ := ctx.Value(droppedKey{}).(trace.Span) // startAgain has put it there
	return dropped.SpanContext()
}

func (asDropped) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	dropped := droppedIn(ctx)
	return dropped.TraceID(), dropped.SpanID()
}

func (asDropped) NewSpanID(ctx context.Context, _ trace.TraceID) trace.SpanID {
	return droppedIn(ctx).SpanID()
}

func (asDropped) ShouldSample(p sdktrace.SamplingParameters) sdktrace.SamplingResult {
	return sdktrace.SamplingResult{Decision: sdktrace.RecordOnly, Tracestate: droppedIn(p.ParentContext).TraceState()}
}

func (asDropped) Description() string { return "AsDropped" }
