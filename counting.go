package genaiusage

import (
	"context"
	"log/slog"
	"strings"
	"sync/atomic"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/group"
	"github.com/genaiusage/genaiusage/internal/live"
	"github.com/genaiusage/genaiusage/internal/match"
	"github.com/genaiusage/genaiusage/internal/meter"
	"github.com/genaiusage/genaiusage/internal/need"
)

// WithMeterProvider counts each token once, in counters such as genaiusage.usage.input_tokens.
// They are by provider, model, agent and the keys of [WithGroupBy]. docs/counters.md lists them.
//
// A call is counted when its trace has no span left open in this process, or else
// within a minute. One that lacks a value of [WithGroupBy] may wait 15 minutes more for it.
// ForceFlush and Shutdown count every span that has ended.
// The default, and nil, is no counters.
func WithMeterProvider(provider metric.MeterProvider) ProcessorOption {
	return option(func(c *config) { c.meterProvider = provider })
}

// WithMaxSeries bounds the series that each counter has in use. A quarter is kept for series
// that have only the values of [WithGroupBy], so a call loses its model and agent before its
// tenant. After that, idle series make room, and what still has none goes to a series with
// otel.metric.overflow. A shortage goes to otel.Handle once, and to genaiusage.overflows.
//
// The default, and zero or less, is 2,000. Give the metrics SDK's cardinality limit the same
// value: a cumulative reader never forgets a series, so only that limit bounds it.
func WithMaxSeries(n int) ProcessorOption {
	return limited("WithMaxSeries", need.Counters.If(n > 0), func(c *config) { c.maxSeries = n })
}

// WithCallHandler calls handle with each model call, when [WithMeterProvider] would count it.
// A verified call comes sooner: within a tenth of a second, once its agent, tool and group values are known.
// The calls add up to the total. If a late span shows that a call used more, the rest comes
// as a further Call, with IsAddition. Package ledger has a handler that stores them.
//
// It runs on a goroutine that starts or ends a span, on a timer's, or during ForceFlush and
// Shutdown, which wait for it. It may call them itself, and they then do not wait for calls. No lock
// is held, and it must be quick and safe for concurrent use. Its panics go to otel.Handle.
// The default, and nil, is no handler.
func WithCallHandler(handle func(Call)) ProcessorOption {
	return option(func(c *config) { c.callHandler = handle })
}

// WithLogger logs each kind of finding once, and then at most hourly with the number of
// times that it came. A kind is a rule, a severity and an instrumentation scope. An info
// finding is logged at the debug level. The default, and nil, is no log.
func WithLogger(logger *slog.Logger) ProcessorOption {
	return option(func(c *config) { c.logger = logger })
}

// UsageSoFar returns the total of the trace in ctx, over its spans that have ended in this
// process. It needs no option, and is cheap enough to ask before every model call. A trace
// that is not sampled has no usage, unless [RecordUnsampled] is in use.
func (p *Processor) UsageSoFar(ctx context.Context) Usage {
	if !p.running.Load() || ctx == nil {
		return Usage{}
	}
	defer contain("adding up a trace")
	total := p.tracker.SoFar(trace.SpanContextFromContext(ctx).TraceID())
	return usageOf(&total)
}

// UsageSoFar is like [Processor.UsageSoFar]. If p counts calls, it also covers the spans that the sampler drops.
func (p *Provider) UsageSoFar(ctx context.Context) Usage {
	if p.sdk == nil {
		return Usage{}
	}
	return p.processor.UsageSoFar(ctx)
}

// hurry spares a handler the wait for a verified call, which a crash would lose. Counters alone do not gain by that.
func (p *Processor) hurry(id live.ID, fact *dialect.Fact) {
	if p.config.callHandler != nil {
		p.tracker.Hurry(id, fact)
	}
}

// counter takes the calls that have settled. Either of its two ends may be nil.
type counter struct {
	meter   *meter.Meter
	handler func(Call)
	keys    group.Keys
	source  atomic.Pointer[source]
}

// newCounter returns nil if nothing is to be counted.
func newCounter(c *config) *counter {
	if c.meterProvider == nil && c.callHandler == nil {
		return nil
	}
	made := &counter{handler: c.callHandler, keys: c.groupBy}
	if c.meterProvider != nil {
		var err error
		made.meter, err = meter.New(c.meterProvider, c.groupBy, c.maxSeries)
		if err != nil {
			otel.Handle(err)
		}
	}
	return made
}

func (c *counter) Count(calls []match.Call) {
	defer contain("counting calls")
	for i := 0; i < len(calls) && c.handler != nil; i++ {
		c.handle(&calls[i])
	}
	if c.meter != nil {
		c.meter.Count(calls)
	}
}

func (c *counter) handle(call *match.Call) {
	defer contain("the call handler")
	c.handler(callOf(call, c.keys))
}

func (c *counter) Evict(forRoom bool, traces int64) {
	if c.meter != nil {
		c.meter.Evict(forRoom, traces)
	}
}

// source is what the spans of one resource have in common.
type source struct {
	resource   *resource.Resource
	attributes []attribute.KeyValue
	origin     live.Origin
}

var unnamedSource source

func (c *counter) sourceOf(s sdktrace.ReadOnlySpan) *source {
	if c.handler == nil && len(c.keys) == 0 {
		return &unnamedSource // nothing would show its resource
	}
	r, last := s.Resource(), c.source.Load()
	if last == nil || last.resource != r && !last.resource.Equal(r) { // a shadow has a copy
		last = &source{resource: r, attributes: r.Attributes()}
		last.origin.Resource = c.keys.Read(last.attributes)
		c.source.Store(last)
	}
	return last
}

// originAtStart reads an open span, in case a call beneath it must be counted before it ends.
func (c *counter) originAtStart(s sdktrace.ReadOnlySpan) *live.Origin {
	if c == nil {
		return nil
	}
	// Reading the attributes of a live span is slow, and most spans have the conventions' names.
	operation, subject, _ := strings.Cut(s.Name(), " ")
	origin := &c.sourceOf(s).origin
	switch {
	case len(c.keys) > 0:
	case operation == "chat" || operation == "generate_content" || operation == "embeddings":
		return origin
	case operation == "execute_tool" && subject != "":
		return &live.Origin{Tool: dialect.BoundedName(subject), IsWork: true}
	}
	return origin.WithOpen(c.keys, s.Attributes(), c.handler != nil && (operation == "invoke_agent" || operation == "execute_tool"))
}

// originAtEnd also gives content, which has the attributes of s, its resource.
func (c *counter) originAtEnd(s sdktrace.ReadOnlySpan, content *dialect.Span) *live.Origin {
	if c == nil {
		return nil
	}
	from := c.sourceOf(s)
	content.Resource = from.attributes
	return from.origin.With(c.keys, content.Attributes)
}

// metrics returns nil if there are no counters.
func (c *counter) metrics() *meter.Meter {
	if c == nil {
		return nil
	}
	return c.meter
}
