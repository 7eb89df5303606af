package genaiusageprocessor

import (
	"context"

	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/processor"
	"go.uber.org/zap"

	"github.com/genaiusage/genaiusage/collector/internal/feed"
	"github.com/genaiusage/genaiusage/internal/live"
)

// usageProcessor amends spans as they pass.
type usageProcessor struct {
	*telemetry
	feeder *feed.Feeder
}

func newProcessor(c *Config, logger *zap.Logger) *usageProcessor {
	opts := c.settings().Options()
	opts.Repair = c.Mode == ModeRepair
	return &usageProcessor{feeder: feed.New(opts, nil, logger)}
}

func (p *usageProcessor) shutdown(context.Context) error {
	p.feeder.Clear()
	return p.close()
}

// delivering gives each batch a delivery, which the helper's steps find in their context.
type delivering struct{ processor.Traces }

type deliveryKey struct{}

// inFlight is one batch on its way, with the context that it came in.
type inFlight struct {
	*live.Delivery
	caller context.Context
}

func deliveryOf(ctx context.Context) *inFlight {
	if d, ok := ctx.Value(deliveryKey{}).(*inFlight); ok {
		return d
	}
	return &inFlight{new(live.Delivery), ctx}
}

func (d delivering) ConsumeTraces(ctx context.Context, batch ptrace.Traces) error {
	return d.Traces.ConsumeTraces(context.WithValue(ctx, deliveryKey{}, &inFlight{new(live.Delivery), ctx}), batch)
}

// process passes every span on, whatever goes wrong in checking it.
func (p *usageProcessor) process(ctx context.Context, batch ptrace.Traces) (ptrace.Traces, error) {
	p.feeder.Feed(batch, deliveryOf(ctx).Delivery, func(span *feed.Checked) { p.record(ctx, span.NewFindings(), span.Amend()) })
	return batch, nil
}

// accepting tells the tracker which batches the next consumer has accepted.
type accepting struct{ consumer.Traces }

func (a accepting) ConsumeTraces(ctx context.Context, batch ptrace.Traces) error {
	d := deliveryOf(ctx)
	if err := a.Traces.ConsumeTraces(d.caller, batch); err != nil {
		return err
	}
	d.Accept()
	return nil
}
