package genaiusageconnector

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/genaiusage/genaiusage/collector/internal/feed"
	"github.com/genaiusage/genaiusage/internal/meter"
)

// metricsOf gives the counters the Collector's own resource, whose instance id keeps those of two workers apart.
func metricsOf(resource pcommon.Resource, counters []metricdata.Metrics) pmetric.Metrics {
	all := pmetric.NewMetrics()
	owner := all.ResourceMetrics().AppendEmpty()
	resource.CopyTo(owner.Resource())
	scope := owner.ScopeMetrics().AppendEmpty()
	scope.Scope().SetName(meter.Scope)
	for _, counter := range counters {
		m := scope.Metrics().AppendEmpty()
		m.SetName(counter.Name)
		m.SetUnit(counter.Unit)
		m.SetDescription(counter.Description)
		switch sum := counter.Data.(type) {
		case metricdata.Sum[int64]:
			copySum(m.SetEmptySum(), sum, pmetric.NumberDataPoint.SetIntValue)
		case metricdata.Sum[float64]:
			copySum(m.SetEmptySum(), sum, pmetric.NumberDataPoint.SetDoubleValue)
		}
	}
	return all
}

func copySum[N int64 | float64](to pmetric.Sum, from metricdata.Sum[N], setValue func(pmetric.NumberDataPoint, N)) {
	to.SetIsMonotonic(true)
	to.SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
	for _, p := range from.DataPoints {
		point := to.DataPoints().AppendEmpty()
		point.SetStartTimestamp(pcommon.NewTimestampFromTime(p.StartTime))
		point.SetTimestamp(pcommon.NewTimestampFromTime(p.Time))
		feed.PutAbsent(point.Attributes(), p.Attributes.ToSlice())
		setValue(point, p.Value)
	}
}
