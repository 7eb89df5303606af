package genaiusageprocessor

import (
	"context"

	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/otel/trace"
	"go.uber.org/zap"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/live"
	"github.com/genaiusage/genaiusage/internal/period"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// usageProcessor feeds each batch to a tracker, and holds no span.
type usageProcessor struct {
	*telemetry
	logger  *zap.Logger
	table   *dialect.Table
	tracker *live.Tracker
}

func newProcessor(c *Config, logger *zap.Logger) *usageProcessor {
	opts := c.trackerOptions()
	return &usageProcessor{logger: logger, table: opts.Table, tracker: live.New(opts)}
}

func (p *usageProcessor) shutdown(context.Context) error {
	p.tracker.Clear()
	return p.close()
}

// delivering tells the tracker which batches the next consumer has accepted.
type delivering struct{ processor.Traces }

type deliveryKey struct{}

func (d delivering) ConsumeTraces(ctx context.Context, batch ptrace.Traces) error {
	delivery := new(live.Delivery)
	if err := d.Traces.ConsumeTraces(context.WithValue(ctx, deliveryKey{}, delivery), batch); err != nil {
		return err
	}
	delivery.Accept()
	return nil
}

// process passes every span on, whatever goes wrong in checking it.
func (p *usageProcessor) process(ctx context.Context, batch ptrace.Traces) (ptrace.Traces, error) {
	p.checkAll(ctx, batch)
	return batch, nil
}

// contain keeps a panic from stopping the Collector. It must be deferred.
func (p *usageProcessor) contain() {
	if r := recover(); r != nil {
		p.logger.Error("Panic in checking spans, which are passed on unchanged", zap.Any("panic", r), zap.Stack("stack"))
	}
}

func (p *usageProcessor) checkAll(ctx context.Context, batch ptrace.Traces) {
	defer p.contain()
	delivery, _ := ctx.Value(deliveryKey{}).(*live.Delivery)
	p.tracker.Expire()
	spans := spansOf(batch)
	links := make([]tree.Link, len(spans))
	for i, s := range spans {
		links[i] = tree.Link{
			Trace: trace.TraceID(s.TraceID()), Span: trace.SpanID(s.SpanID()), Parent: trace.SpanID(s.ParentSpanID()),
			Period: period.Of(s.StartTimestamp().AsTime(), s.EndTimestamp().AsTime()),
		}
	}
	// Exporters group a batch by scope, which puts parents before their children.
	var span dialect.Span
	for _, i := range tree.ChildrenFirst(links) {
		span = spans[i].content(p.table, &span)
		p.check(ctx, spans[i], &links[i], &span, live.Export{Delivery: delivery})
	}
}

func (p *usageProcessor) check(ctx context.Context, s scopedSpan, link *tree.Link, span *dialect.Span, export live.Export) {
	defer p.contain()
	var (
		a   dialect.Attributes
		out live.Outcome
	)
	id, parent := live.ID{Trace: link.Trace, Span: link.Span}, func() trace.SpanID { return link.Parent }
	marks := marksOf(s.Span)
	if marks != nil {
		p.tracker.Carries(&id, marks)
	}
	if p.table.Scan(span.Attributes, span.Events, &a) {
		var fact dialect.Fact
		s.complete(span)
		p.table.Read(&a, span, &fact)
		p.tracker.End(&id, parent, &fact, export, &out)
	} else {
		p.tracker.End(&id, parent, nil, export, &out)
	}
	rewrite(s.Attributes(), out.Rewrite)
	if out.Findings != nil {
		p.record(ctx, &out, annotate(s.Span, out.Findings, len(marks)))
	}
}
