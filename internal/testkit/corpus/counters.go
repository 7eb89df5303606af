package corpus

import (
	"context"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
)

// Counters is a real MeterProvider that a test can read.
type Counters struct {
	*sdkmetric.MeterProvider
	reader *sdkmetric.ManualReader
}

// NewCounters returns Counters that put no limit of their own on the series.
func NewCounters() Counters {
	reader := sdkmetric.NewManualReader()
	return Counters{sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader), sdkmetric.WithCardinalityLimit(0)), reader}
}

// Sums adds up a counter, named without its prefix, by the values of some attributes, which are joined by spaces.
func (c Counters) Sums(tb testing.TB, name string, by ...attribute.Key) map[string]int64 {
	tb.Helper()
	return c.scaledSums(tb, name, 1, by)
}

// Dollars returns the cost that has been counted.
func (c Counters) Dollars(tb testing.TB) float64 {
	tb.Helper()
	return float64(c.scaledSums(tb, "cost", 1e9, nil)[""]) / 1e9
}

func (c Counters) scaledSums(tb testing.TB, name string, scale int64, by []attribute.Key) map[string]int64 {
	tb.Helper()
	var all metricdata.ResourceMetrics
	if err := c.reader.Collect(context.Background(), &all); err != nil {
		tb.Fatal(err)
	}
	sums := map[string]int64{}
	for _, scope := range all.ScopeMetrics {
		for _, m := range scope.Metrics {
			if m.Name != "genaiusage."+name {
				continue
			}
			switch sum := m.Data.(type) {
			case metricdata.Sum[int64]:
				addPoints(sums, sum.DataPoints, scale, by)
			case metricdata.Sum[float64]:
				addPoints(sums, sum.DataPoints, scale, by)
			}
		}
	}
	return sums
}

func addPoints[N int64 | float64](sums map[string]int64, points []metricdata.DataPoint[N], scale int64, by []attribute.Key) {
	for _, point := range points {
		var values []string
		for _, key := range by {
			if value, ok := point.Attributes.Value(key); ok {
				values = append(values, value.String())
			}
		}
		sums[strings.Join(values, " ")] += int64(point.Value * N(scale))
	}
}

// Bill returns all the input and output that have been counted.
func (c Counters) Bill(tb testing.TB) [2]int64 {
	tb.Helper()
	return [2]int64{c.Sums(tb, "usage.input_tokens")[""], c.Sums(tb, "usage.output_tokens")[""]}
}
