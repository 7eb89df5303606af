package genaiusageprocessor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/open-telemetry/opentelemetry-collector-contrib/connector/signaltometricsconnector"
	"github.com/open-telemetry/opentelemetry-collector-contrib/processor/groupbytraceprocessor"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/connector"
	"go.opentelemetry.io/collector/connector/connectortest"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/otel/attribute"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/collector/genaiusageconnector"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
)

const openTraces = 10_000

var contenders = []string{"groupbytrace", string(ModeAnnotate), string(ModeRepair)}

func contender(b *testing.B, name string, wait time.Duration, next consumer.Traces) processor.Traces {
	b.Helper()
	f, c := NewFactory(), any(newConfig(Mode(name)))
	if name == "groupbytrace" {
		f = groupbytraceprocessor.NewFactory()
		config, _ := f.CreateDefaultConfig().(*groupbytraceprocessor.Config)
		config.WaitDuration, config.NumTraces, c = wait, 10*openTraces, config
	}
	p, _ := start(b, f, c, next)
	return p
}

// batches returns fresh batches of so many traces each, decoded as a receiver would.
func batches(spans []genaiusage.Span, traces, first int) func(yield func(ptrace.Traces) bool) {
	wire := must(new(ptrace.ProtoMarshaler).MarshalTraces(toBatch(slices.Repeat(spans, traces))))
	return func(yield func(ptrace.Traces) bool) {
		for i := 0; i < openTraces; i += traces {
			batch := must(new(ptrace.ProtoUnmarshaler).UnmarshalTraces(slices.Clone(wire)))
			if renumber(batch, first+i, len(spans)); !yield(batch) {
				return
			}
		}
	}
}

// pipelineOf calls done with the number of spans that have come through.
func pipelineOf(b *testing.B, name string, done func(spans int)) consumer.Traces {
	b.Helper()
	switch name {
	case "connector":
		// It counts a trace after 5 ms, and so within the time that is measured.
		return startConnector(b, genaiusageconnector.NewFactory(), map[string]any{"settle_within": "60ms"}, done)
	case "groupbytrace+signaltometrics":
		return countingPeer(b, done)
	}
	return contender(b, name, time.Millisecond, must(consumer.NewTraces(func(_ context.Context, batch ptrace.Traces) error {
		done(batch.SpanCount())
		return nil
	})))
}

// BenchmarkThroughput times spans from going in until the last has come out.
// groupbytrace waits only a millisecond, which flatters it.
func BenchmarkThroughput(b *testing.B) {
	for _, c := range []string{"go-anthropic-toolloop", "go-anthropic-rollup"} {
		spans := corpus.InEndOrder(corpus.Load(b, c).Spans)
		for _, traces := range []int{1, 100} {
			for _, name := range append(contenders, "groupbytrace+signaltometrics", "connector") {
				b.Run(fmt.Sprintf("%s/%d-a-batch/%s", c, traces, name), func(b *testing.B) {
					// groupbytrace may send a trace twice, which a WaitGroup would not take.
					var inside atomic.Int64
					p := pipelineOf(b, name, func(spans int) { inside.Add(int64(-spans)) })
					var took time.Duration
					var lost int64
					for round := 0; b.Loop(); round++ {
						all := slices.Collect(batches(spans, traces, round*openTraces))
						inside.Store(int64(openTraces * len(spans)))
						began := time.Now()
						for _, batch := range all {
							must(0, p.ConsumeTraces(context.Background(), batch))
						}
						took += awaitLast(&inside).Sub(began)
						lost += max(inside.Load(), 0)
					}
					if lost > 0 && !strings.HasPrefix(name, "groupbytrace") {
						b.Errorf("%d spans never came out", lost)
					}
					b.ReportMetric(0, "ns/op")
					b.ReportMetric(float64(lost), "lost-spans")
					b.ReportMetric(float64(b.N*openTraces*len(spans))/took.Seconds(), "spans/s")
				})
			}
		}
	}
}

// awaitLast returns the time at which the last span came out. It gives up after a second with none,
// since groupbytrace does not always pass on every span.
func awaitLast(inside *atomic.Int64) time.Time {
	left, last := inside.Load(), time.Now()
	for left > 0 && time.Since(last) < time.Second {
		time.Sleep(100 * time.Microsecond)
		if now := inside.Load(); now != left {
			left, last = now, time.Now()
		}
	}
	return last
}

// BenchmarkMemory gives the live heap with 10,000 traces whose roots have not come.
func BenchmarkMemory(b *testing.B) {
	for _, prompt := range []int{4_000, 16_000, 50_000} {
		spans := corpus.InEndOrder(corpus.Load(b, "go-anthropic-toolloop").Spans)[:5]
		for i := 0; i < len(spans); i += 2 {
			spans[i].Attributes = append(spans[i].Attributes, attribute.String("gen_ai.input.messages", strings.Repeat("x", prompt)))
		}
		for _, name := range contenders {
			b.Run(fmt.Sprintf("%dkB-prompts/%s", prompt/1000, name), func(b *testing.B) {
				for b.Loop() {
					base, p := corpus.LiveHeap(), contender(b, name, time.Hour, consumertest.NewNop())
					for batch := range batches(spans, 100, 0) {
						must(0, p.ConsumeTraces(context.Background(), batch))
					}
					b.ReportMetric(0, "ns/op")
					b.ReportMetric(float64(corpus.LiveHeap()-base)/1e6, "MB")
				}
			})
		}
	}
}

// countingPeer returns groupbytrace followed by signaltometrics, which sums the same counters over chat spans.
func countingPeer(b *testing.B, done func(spans int)) consumer.Traces {
	b.Helper()
	var sums []any
	for _, key := range []string{"input_tokens", "output_tokens", "cache_read.input_tokens"} {
		value := `attributes["gen_ai.usage.` + key + `"]`
		sums = append(sums, map[string]any{
			"name": key, "sum": map[string]any{"value": value}, "conditions": []any{value + ` != nil and attributes["gen_ai.operation.name"] == "chat"`},
			"attributes": []any{map[string]any{"key": "gen_ai.provider.name"}, map[string]any{"key": "gen_ai.request.model"}, map[string]any{"key": "gen_ai.response.model"}},
		})
	}
	return contender(b, "groupbytrace", time.Millisecond, startConnector(b, signaltometricsconnector.NewFactory(), map[string]any{"spans": sums}, done))
}

func startConnector(b *testing.B, f connector.Factory, settings map[string]any, done func(spans int)) consumer.Traces {
	b.Helper()
	config := f.CreateDefaultConfig()
	must(0, confmap.NewFromStringMap(settings).Unmarshal(config))
	c := must(f.CreateTracesToMetrics(context.Background(), connectortest.NewNopSettings(f.Type()), config, consumertest.NewNop()))
	must(0, c.Start(context.Background(), componenttest.NewNopHost()))
	b.Cleanup(func() { must(0, c.Shutdown(context.Background())) })
	return must(consumer.NewTraces(func(ctx context.Context, batch ptrace.Traces) error {
		defer done(batch.SpanCount())
		return c.ConsumeTraces(ctx, batch)
	}))
}
