package genaiusageprocessor

import (
	"context"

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
	delivery, _ := ctx.Value(deliveryKey{}).(*live.Delivery)
	p.feeder.Feed(batch, delivery, func(span *feed.Checked) { p.record(ctx, span.NewFindings(), span.Amend()) })
	return batch, nil
}
