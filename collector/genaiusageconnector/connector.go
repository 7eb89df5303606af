package genaiusageconnector

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/ptrace"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/exemplar"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.uber.org/zap"

	"github.com/genaiusage/genaiusage/collector/internal/feed"
	"github.com/genaiusage/genaiusage/internal/meter"
)

// usageConnector counts into a metrics SDK of its own, as a process would, and sends on the totals.
type usageConnector struct {
	component.TelemetrySettings
	next                  consumer.Metrics
	interval, idleTimeout time.Duration

	feeder *feed.Feeder
	meter  *meter.Meter
	reader *sdkmetric.ManualReader
	totals totals

	stop    context.CancelFunc
	sending sync.WaitGroup
}

func newConnector(config *Config, telemetry component.TelemetrySettings, next consumer.Metrics) (*usageConnector, error) {
	c := &usageConnector{
		TelemetrySettings: telemetry, next: next, interval: config.MetricsFlushInterval, idleTimeout: config.IdleTimeout,
		reader: sdkmetric.NewManualReader(sdkmetric.WithTemporalitySelector(sdkmetric.DeltaTemporalitySelector)),
		totals: totals{}, stop: func() {},
	}
	provider := sdkmetric.NewMeterProvider(sdkmetric.WithReader(c.reader), sdkmetric.WithCardinalityLimit(0), sdkmetric.WithExemplarFilter(exemplar.AlwaysOffFilter))
	var err error
	c.meter, err = meter.NewForgetful(provider, config.GroupBy, config.MaxSeries, func(err error) { c.Logger.Warn(err.Error()) })
	if err != nil {
		return nil, fmt.Errorf("genai_usage: creating counters: %w", err)
	}
	opts, err := config.counting(c.meter)
	if err != nil {
		return nil, err
	}
	c.feeder = feed.New(opts, config.GroupBy, c.Logger)
	return c, nil
}

func (*usageConnector) Capabilities() consumer.Capabilities { return consumer.Capabilities{} }

// ConsumeTraces never fails, since a sender would then send the batch again to every pipeline.
func (c *usageConnector) ConsumeTraces(_ context.Context, batch ptrace.Traces) error {
	c.feeder.Feed(batch, nil, c.countFindings)
	return nil
}

func (c *usageConnector) countFindings(span *feed.Checked) {
	findings := span.NewFindings()
	for i := range findings {
		c.meter.Find(&findings[i])
	}
}

func (c *usageConnector) Start(context.Context, component.Host) error {
	ctx, stop := context.WithCancel(context.Background())
	c.stop = stop
	c.sending.Go(func() { c.sendUntilDone(ctx) })
	return nil
}

func (c *usageConnector) sendUntilDone(ctx context.Context) {
	ticker := time.NewTicker(c.interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		c.feeder.Expire()
		// The counters are cumulative, so the next send makes up for one that fails.
		if err := c.send(ctx); err != nil && ctx.Err() == nil {
			c.Logger.Warn("The counters were not accepted, and will be sent again", zap.Error(err))
		}
	}
}

func (c *usageConnector) send(ctx context.Context) error {
	var deltas metricdata.ResourceMetrics
	if err := c.reader.Collect(ctx, &deltas); err != nil {
		return err
	}
	c.totals.add(&deltas)
	if len(c.totals) == 0 {
		return nil
	}
	if err := c.next.ConsumeMetrics(ctx, c.totals.metrics(c.Resource, time.Now())); err != nil {
		return err
	}
	c.totals.forget(c.meter.Sent(c.idleTimeout))
	return nil
}

// Shutdown counts every span that has come, and sends the counters a last time.
func (c *usageConnector) Shutdown(ctx context.Context) error {
	c.stop()
	c.sending.Wait()
	return errors.Join(c.feeder.Close(ctx), c.send(ctx))
}
