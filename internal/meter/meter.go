// Package meter writes what has been counted to OpenTelemetry counters. The processors
// and the Collector's connector share it, so their metrics are the same.
package meter

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/finding"
	"github.com/genaiusage/genaiusage/internal/group"
	"github.com/genaiusage/genaiusage/internal/match"
)

// Scope is the instrumentation scope of the library's own spans and metrics.
const Scope = "github.com/genaiusage/genaiusage"

// The names are not the conventions', since a producer may write those itself.
const prefix = "genaiusage."

type counter struct {
	name, unit, description string
	// of takes a copy, since a pointer would move the sum to the heap.
	of func(figure.Sum) figure.Count
}

func part(i int) func(figure.Sum) figure.Count {
	return func(s figure.Sum) figure.Count { return s.Total[i] }
}

const token, call = "{token}", "{call}"

var ofCalls = [...]counter{
	{"usage.input_tokens", token, "Input tokens, each counted once. Cached ones are included.", part(figure.Input)},
	{"usage.output_tokens", token, "Output tokens, each counted once. Reasoning is included.", part(figure.Output)},
	{"usage.cache_read.input_tokens", token, "The input tokens that were read from a cache.", part(figure.CacheRead)},
	{"usage.cache_write.input_tokens", token, "The input tokens that were written to a cache.", part(figure.CacheWrite)},
	{"usage.reasoning.output_tokens", token, "The output tokens that were reasoning.", part(figure.Reasoning)},
	{"unresolved.input_tokens", token, "Input tokens that may have been billed on top.", func(s figure.Sum) figure.Count { return s.Unresolved.In }},
	{"unresolved.output_tokens", token, "Output tokens that may have been billed on top.", func(s figure.Sum) figure.Count { return s.Unresolved.Out }},
	{"calls", call, "Model calls that have a span or a receipt, each counted once.", func(s figure.Sum) figure.Count { return figure.Positive(int64(s.Calls)) }},
	{"verified_calls", call, "Calls whose usage the provider's response has stated.", func(s figure.Sum) figure.Count { return figure.Positive(int64(s.Verified)) }},
	{"unknown_calls", call, "Calls whose usage is missing or suspect.", func(s figure.Sum) figure.Count { return figure.Positive(int64(s.Unknown)) }},
	{"unpriced_calls", call, "Calls that have tokens with no known price.", func(s figure.Sum) figure.Count { return figure.Positive(int64(s.Cost.Unpriced)) }},
}

// Meter is safe for concurrent use.
type Meter struct {
	ofCalls                                       [len(ofCalls)]metric.Int64Counter
	findings, evictions, droppedEvents, overflows metric.Int64Counter
	cost                                          metric.Float64Counter
	byCall, byFinding                             *table

	warn   func(error)
	warned atomic.Bool
}

// New returns a Meter for a provider whose readers are unknown. Each counter has at most
// maxSeries in use, and the first shortage goes to otel.Handle. It works even beside an error.
func New(provider metric.MeterProvider, keys group.Keys, maxSeries int) (*Meter, error) {
	m, err := NewForgetful(provider, keys, maxSeries, otel.Handle)
	m.byCall.lasting, m.byFinding.lasting = m.byCall.room, m.byFinding.room
	return m, errors.Join(err, m.sweepAtEachCollection(provider.Meter(Scope)))
}

// NewForgetful is like [New], for a caller that reads deltas from the provider and calls
// [Meter.Sent]. The first shortage goes to warn.
func NewForgetful(provider metric.MeterProvider, keys group.Keys, maxSeries int, warn func(error)) (*Meter, error) {
	if maxSeries <= 0 {
		maxSeries = DefaultMaxSeries
	}
	var errs []error
	meter := provider.Meter(Scope)
	create := func(name, unit, description string) metric.Int64Counter {
		c, err := meter.Int64Counter(prefix+name, metric.WithUnit(unit), metric.WithDescription(description))
		errs = append(errs, err)
		return c
	}
	m := &Meter{
		findings:      create("findings", "{finding}", "Findings, by rule and by the instrumentation that has them."),
		evictions:     create("evictions", "{trace}", "Open traces that were forgotten. Their later spans may be counted twice."),
		droppedEvents: create("dropped_events", "{event}", "Findings that reached no exported span."),
		overflows:     create("overflows", "{measurement}", "Calls and findings that were counted with fewer attributes, for lack of series."),
		byCall:        newTable(callKeys, keys, maxSeries),
		byFinding:     newTable(findingKeys, nil, maxSeries),
		warn:          warn,
	}
	for i, c := range ofCalls {
		m.ofCalls[i] = create(c.name, c.unit, c.description)
	}
	var err error
	m.cost, err = meter.Float64Counter(prefix+"cost", metric.WithUnit("{USD}"), metric.WithDescription("The cost of the calls that have a price, in US dollars."))
	return m, errors.Join(append(errs, err)...)
}

// sweepAtEachCollection uses an instrument that observes nothing, since only a callback learns of collections.
func (m *Meter) sweepAtEachCollection(meter metric.Meter) error {
	silent, err := meter.Int64ObservableGauge(prefix + "collections")
	if err != nil {
		return err
	}
	// The provider may outlive m, so the callback must not hold it.
	byCall, byFinding := m.byCall, m.byFinding
	callback, err := meter.RegisterCallback(func(context.Context, metric.Observer) error {
		byCall.sweep(0)
		byFinding.sweep(0)
		return nil
	}, silent)
	if err != nil {
		return err
	}
	runtime.AddCleanup(m, func(r metric.Registration) { _ = r.Unregister() }, callback) // nobody is left to hear of a failure
	return nil
}

// Sent notes that all that was collected has been delivered. If room is short, it frees
// the series that have been idle for so long, and returns them for the caller to forget too.
func (m *Meter) Sent(idleTime time.Duration) []attribute.Set {
	return append(m.byCall.sweep(idleTime), m.byFinding.sweep(idleTime)...)
}

var (
	callKeys    = []attribute.Key{semconv.GenAIProviderNameKey, semconv.GenAIRequestModelKey, semconv.GenAIResponseModelKey, semconv.GenAIAgentNameKey}
	findingKeys = []attribute.Key{prefix + "rule", prefix + "severity", prefix + "scope.name", prefix + "scope.version"}
)

// Count adds calls. Those that follow each other in one series are added as one.
func (m *Meter) Count(calls []match.Call) {
	var (
		sum  figure.Sum
		last *series
	)
	for i := range calls {
		c := &calls[i]
		next := m.use(m.byCall, &names{c.Provider, c.RequestModel, c.ResponseModel, c.Agent}, c.Groups)
		if last != nil && next != last {
			m.add(&sum, last.options)
			sum = figure.Sum{}
		}
		sum.Add(&c.Sum)
		last = next
	}
	if last != nil {
		m.add(&sum, last.options)
	}
}

var errShortage = errors.New("genaiusage: the counters are short of series, so new ones lose their model and agent, and then their group values: " +
	"group by fewer values, or raise WithMaxSeries (max_series in the Collector)")

// use returns the series to add to, and reports it if that lacks some of these values.
func (m *Meter) use(t *table, n *names, groups group.Values) *series {
	s, lost := t.use(n, groups)
	if lost == nil {
		return s
	}
	m.overflows.Add(context.Background(), 1, lost...)
	warned := m.warned.Swap(true)
	if !warned {
		m.warn(errShortage)
	}
	return s
}

func (m *Meter) add(sum *figure.Sum, to []metric.AddOption) {
	for i, c := range ofCalls {
		if n := c.of(*sum); n.OK() {
			m.ofCalls[i].Add(context.Background(), n.N(), to...)
		}
	}
	if sum.Cost.Nanodollars.OK() {
		m.cost.Add(context.Background(), sum.Cost.Nanodollars.Dollars(), to...)
	}
}

// Find counts a finding.
func (m *Meter) Find(f *finding.Finding) {
	s := m.use(m.byFinding, &names{f.Rule.ID, f.Severity.String(), f.Span.Scope, f.ScopeVersion}, nil)
	m.findings.Add(context.Background(), 1, s.options...)
}

// Reason says why something was lost.
type Reason []metric.AddOption

func because(reason string) Reason {
	return Reason{metric.WithAttributes(attribute.String(prefix+"reason", reason))}
}

// The reasons for which an event is dropped.
var (
	SpanIsFull  = because("span_is_full")
	NotExported = because("not_exported")
)

// What a call or a finding loses when series run out.
var (
	lostNames = because("lost_model_and_agent")
	lostAll   = because("lost_all_attributes")
)

var evictedFor = map[bool]Reason{true: because("max_spans"), false: because("idle_timeout")}

// Evict counts open traces that were forgotten.
func (m *Meter) Evict(forRoom bool, traces int64) {
	m.evictions.Add(context.Background(), traces, evictedFor[forRoom]...)
}

// Drop counts findings that reached no exported span.
func (m *Meter) Drop(why Reason, events int) {
	m.droppedEvents.Add(context.Background(), int64(events), why...)
}
