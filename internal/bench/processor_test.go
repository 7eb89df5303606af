//go:build unix

package bench

import (
	"context"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

// cpuTime is of the whole process, so it holds the batch processor's goroutine
// and the garbage collector too.
func cpuTime(b *testing.B) time.Duration {
	b.Helper()
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

func tracerFor(tb testing.TB, way string) trace.Tracer {
	tb.Helper()
	tp := attach(way, sdktrace.NewBatchSpanProcessor(discard{}))
	tb.Cleanup(func() {
		if err := tp.Shutdown(context.Background()); err != nil {
			tb.Error(err)
		}
	})
	return tp.Tracer("bench")
}

var workloads = []struct {
	name               string
	script             script
	traces, goroutines int
}{
	{"clean", agent(false), 4000, 1},
	{"finding", agent(true), 4000, 1},
	{"http", http(), 10000, 1},
	{"heavy", agent(false, heavy()...), 800, 1},
	{"parallel", agent(false), 500, 8},
	{"json", genkit(), 8000, 1},
}

// BenchmarkOverhead gives each way of attaching its CPU time over the bare SDK,
// in percent. The ways take turns, so that a noisy machine slows them alike.
func BenchmarkOverhead(b *testing.B) {
	ways := []string{"sdk", "recorder", "processor", "beside", "wrap", "repair", "rival"}
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			round := func(tracer trace.Tracer) float64 {
				start := cpuTime(b)
				var wg sync.WaitGroup
				for range w.goroutines {
					wg.Go(func() {
						for range w.traces {
							w.script.emit(context.Background(), tracer)
						}
					})
				}
				wg.Wait()
				return float64(cpuTime(b) - start)
			}
			tracers, samples := make([]trace.Tracer, len(ways)), make([][]float64, len(ways))
			for i, way := range ways {
				tracers[i] = tracerFor(b, way)
				round(tracers[i])
			}
			for b.Loop() {
				base := round(tracers[0])
				samples[0] = append(samples[0], base/float64(w.traces*w.goroutines))
				for i := 1; i < len(ways); i++ {
					samples[i] = append(samples[i], 100*(round(tracers[i])/base-1))
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(samples[0]), "sdk-ns/trace")
			for i := 1; i < len(ways); i++ {
				b.ReportMetric(median(samples[i]), "%"+ways[i])
			}
		})
	}
}

// BenchmarkTrace times one way by itself, for profiles and allocations.
func BenchmarkTrace(b *testing.B) {
	for _, w := range workloads[:3] {
		for _, way := range []string{"sdk", "processor", "wrap", "repair", "rival"} {
			b.Run(w.name+"/"+way, func(b *testing.B) {
				tracer := tracerFor(b, way)
				b.ReportAllocs()
				for b.Loop() {
					w.script.emit(context.Background(), tracer)
				}
			})
		}
	}
}
