//go:build unix

package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"syscall"
	"testing"
	"time"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage"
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

func tracersFor(tb testing.TB, way string) tracers {
	tb.Helper()
	tp := attach(way, sdktrace.NewBatchSpanProcessor(discard{}))
	tb.Cleanup(func() {
		if err := tp.Shutdown(context.Background()); err != nil {
			tb.Error(err)
		}
	})
	return tracersOf(tp)
}

type workload struct {
	name               string
	script             script
	traces, goroutines int
}

var workloads = []workload{
	{"clean", agent(false), 128, 1},
	{"finding", agent(true), 128, 1},
	{"http", http(), 256, 1},
	{"heavy", agent(false, heavy()...), 64, 1},
	{"parallel", agent(false), 32, 8},
	{"json", genkit(), 256, 1},
	{"mixed", mixed(), 128, 1},
	{"verified", verified(), 128, 1},
}

// round returns the CPU time of a few milliseconds of w.
func (w *workload) round(b *testing.B, tracers tracers, number int) float64 {
	b.Helper()
	start := cpuTime(b)
	var wg sync.WaitGroup
	for g := range w.goroutines {
		wg.Go(func() {
			own, lastID := w.script.clone(), (number*w.goroutines+g)*w.traces*chatsInAgent
			for range w.traces {
				own.renumber(&lastID)
				own.emit(context.Background(), tracers)
			}
		})
	}
	wg.Wait()
	return float64(cpuTime(b) - start)
}

// warmUp is enough rounds to fill the state, so that each new trace displaces an old one.
const warmUp = 150

// BenchmarkOverhead gives each way of attaching its CPU time over the bare SDK,
// in percent. The ways take short turns, so that a noisy machine slows them alike.
func BenchmarkOverhead(b *testing.B) {
	overheads(b, workloads, "sdk", "recorder", "processor", "beside", "wrap", "repair", "rival")
}

// BenchmarkCounters does the same for counting. "tenth" is the SDK with a tenth of the traces
// sampled, and "unsampled" counts the others too.
func BenchmarkCounters(b *testing.B) {
	overheads(b, workloads[:5], "sdk", "processor", "by-hand", "counters", "tenth", "unsampled")
}

// BenchmarkBilling does the same for prices, a ledger and a budget for each run.
func BenchmarkBilling(b *testing.B) {
	overheads(b, []workload{workloads[0], workloads[2], workloads[len(workloads)-1]}, "sdk", "processor", "counters", "priced", "ledger", "budget")
}

func overheads(b *testing.B, workloads []workload, ways ...string) {
	b.Helper()
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			all, spent := make([]tracers, len(ways)), make([]float64, len(ways))
			for i, way := range ways {
				all[i] = tracersFor(b, way)
				for number := range warmUp {
					w.round(b, all[i], number)
				}
			}
			// In a fixed order, the garbage collector falls in step with one of the ways.
			order := rand.New(rand.NewPCG(1, 2))
			for number := warmUp; b.Loop(); number++ {
				for _, i := range order.Perm(len(ways)) {
					spent[i] += w.round(b, all[i], number)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(spent[0]/float64(b.N*w.traces*w.goroutines), "sdk-ns/trace")
			for i := 1; i < len(ways); i++ {
				b.ReportMetric(100*(spent[i]/spent[0]-1), "%"+ways[i])
			}
		})
	}
}

// BenchmarkTrace times one way by itself, for profiles and allocations.
func BenchmarkTrace(b *testing.B) {
	for _, w := range append(workloads[:3:3], workloads[len(workloads)-1]) {
		for _, way := range []string{"sdk", "recorder", "processor", "wrap", "repair", "rival", "counters", "ledger", "budget"} {
			b.Run(w.name+"/"+way, func(b *testing.B) {
				tracer, own, lastID := tracersFor(b, way), w.script.clone(), 0
				b.ReportAllocs()
				for b.Loop() {
					own.renumber(&lastID)
					own.emit(context.Background(), tracer)
				}
			})
		}
	}
}

// BenchmarkLongTrace times each turn of a loop that never ends, with and without receipts.
func BenchmarkLongTrace(b *testing.B) {
	tool := span("execute_tool search", attrs{str("gen_ai.operation.name", "execute_tool"), str("gen_ai.tool.name", "search")}, nil)
	for name, run := range map[string]script{"clean": agent(false), "verified": verified()} {
		for _, way := range []string{"sdk", "processor", "ledger", "budget"} {
			b.Run(name+"/"+way, func(b *testing.B) {
				all, chat, lastID := tracersFor(b, way), run.children[0].clone(), 0
				ctx, _ := all[0].Start(context.Background(), run.name, run.start)
				for b.Loop() {
					chat.renumber(&lastID)
					chat.emit(ctx, all)
					tool.emit(ctx, all)
				}
			})
		}
	}
}

// BenchmarkUsageSoFar asks after so many calls, which are recorded once or twice.
func BenchmarkUsageSoFar(b *testing.B) {
	once := agent(false).children[0]
	once.end = once.end[1:] // without the response id, each is another call
	twice := once
	twice.children = []script{once}
	for name, call := range map[string]script{"once": once, "twice": twice} {
		for _, calls := range []int{10, 10_000} {
			b.Run(fmt.Sprint(name, "/", calls), func(b *testing.B) {
				p := genaiusage.NewProcessor(nil)
				all := tracersOf(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(p)))
				ctx, _ := all[0].Start(context.Background(), "request")
				for range calls {
					call.emit(ctx, all)
				}
				for b.Loop() {
					p.UsageSoFar(ctx)
				}
			})
		}
	}
}

// BenchmarkEqualCalls times each of so many parallel calls of one trace, which all have the same counts and no id.
func BenchmarkEqualCalls(b *testing.B) {
	const calls = 100_000
	call := agent(false).children[0]
	start := cpuTime(b)
	for b.Loop() {
		tracer := tracersFor(b, "processor")[0]
		ctx, root := tracer.Start(context.Background(), "request")
		spans := make([]trace.Span, calls)
		for i := range spans {
			_, spans[i] = tracer.Start(ctx, call.name, call.start)
		}
		for _, span := range spans {
			span.SetAttributes(call.end[1:]...)
			span.End()
		}
		root.End()
	}
	b.ReportMetric(float64(cpuTime(b)-start)/float64(b.N*calls), "cpu-ns/call")
}
