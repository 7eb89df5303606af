package genaiusageprocessor

import (
	"cmp"
	"context"
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/engine"
)

// usageProcessor feeds each batch to the engine, and holds no span.
type usageProcessor struct {
	*telemetry
	table   *dialect.Table
	tracker *engine.Tracker
	repair  bool
	idle    time.Duration
	started time.Time
}

func newProcessor(c *Config) *usageProcessor {
	rules := c.rules()
	return &usageProcessor{
		table: dialect.NewTable(rules.Custom), repair: rules.Repair, idle: c.IdleTimeout, started: time.Now(),
		tracker: engine.NewTracker(rules, engine.TrackerOptions{MaxSpans: c.MaxSpans, EndsOnly: true, WantsInfo: true}),
	}
}

func (p *usageProcessor) shutdown(context.Context) error {
	p.tracker.Clear()
	return p.close()
}

type scopedSpan struct {
	ptrace.Span
	scope string
}

func (p *usageProcessor) process(ctx context.Context, batch ptrace.Traces) (ptrace.Traces, error) {
	now := time.Since(p.started)
	p.tracker.Advance(int64(now), int64(now-p.idle))

	// Exporters group a batch by scope, which puts parents before their children.
	spans := make([]scopedSpan, 0, batch.SpanCount())
	for _, resource := range batch.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			for _, s := range scope.Spans().All() {
				spans = append(spans, scopedSpan{s, scope.Scope().Name()})
			}
		}
	}
	slices.SortStableFunc(spans, func(a, b scopedSpan) int { return cmp.Compare(a.EndTimestamp(), b.EndTimestamp()) })
	ids, parents := make([]engine.ID, len(spans)), make([]trace.SpanID, len(spans))
	for i, s := range spans {
		ids[i], parents[i] = engine.ID{Trace: trace.TraceID(s.TraceID()), Span: trace.SpanID(s.SpanID())}, trace.SpanID(s.ParentSpanID())
	}
	var scratch []attribute.KeyValue
	for _, i := range engine.Order(ids, parents) {
		scratch = appendAttributes(scratch[:0], spans[i].Attributes(), p.table.Reads)
		p.check(ctx, spans[i], &ids[i], scratch)
	}
	return batch, nil
}

func (p *usageProcessor) check(ctx context.Context, s scopedSpan, id *engine.ID, attributes []attribute.KeyValue) {
	span := dialect.Span{Scope: s.scope, Attributes: attributes, DroppedAttributes: int(s.DroppedAttributesCount())}
	if s.Status().Code() == ptrace.StatusCodeError {
		span.Status = codes.Error
	}
	var r dialect.Reading
	var out engine.Outcome
	parent := func() trace.SpanID { return trace.SpanID(s.ParentSpanID()) }
	if p.table.ReadSpan(&span, &r) {
		h := engine.Header{Name: s.Name(), Scope: s.scope, Start: engine.Nanos(s.StartTimestamp().AsTime()), End: engine.Nanos(s.EndTimestamp().AsTime())}
		if p.tracker.End(id, parent, &h, &r, &out); p.repair {
			rewrite(s.Attributes(), p.table.Plan(&r, &out.Keep))
		}
	} else {
		p.tracker.End(id, parent, nil, nil, &out)
	}
	if out.Findings != nil {
		p.record(ctx, &out, annotate(s.Span, out.Findings))
	}
}
