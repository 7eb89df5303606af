package genaiusage_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unsafe"
	"weak"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
	"github.com/genaiusage/genaiusage/internal/testkit/sim"
	"github.com/genaiusage/genaiusage/internal/testkit/sketch"
)

var soak = flag.Bool("soak", false, "run the heap tests with 10 million spans and the default cap")

// bare is a pipeline that exports nothing.
func bare(opts ...genaiusage.ProcessorOption) *pipeline {
	p := &pipeline{}
	processor := genaiusage.NewRepairProcessor(new(genaiusage.Processor), opts...)
	p.TracerProvider, p.stats = sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(processor)), processor.Stats
	return p
}

func TestStateStaysUnderTheCap(t *testing.T) {
	spans, limit := 100_000, 8192
	if *soak {
		spans, limit = 10_000_000, 1<<17
	}
	for _, c := range []struct {
		name   string
		evicts bool
		emit   func(p *pipeline, root context.Context) // two spans
	}{
		{"finished traces", false, func(p *pipeline, _ context.Context) { p.doubled(context.Background()) }},
		{"finished traces with totals only", false, func(p *pipeline, _ context.Context) {
			ctx, parent := p.start(context.Background(), "agent", agent(100, 10))
			_, child := p.start(ctx, "tool", tool("t", "1"))
			child.End()
			parent.End()
		}},
		{"one open root", false, func(p *pipeline, root context.Context) { p.doubled(root) }},
		{"abandoned traces", true, func(p *pipeline, _ context.Context) {
			ctx, _ := p.start(context.Background(), "agent", agent(-1, -1))
			_, child := p.start(ctx, "chat", chat(100, 10))
			child.End()
		}},
		{"abandoned spans of one trace", true, func(p *pipeline, root context.Context) {
			ctx, _ := p.start(root, "agent", agent(-1, -1))
			p.start(ctx, "chat", chat(100, 10))
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.evicts {
				wantHandled(t, "evicted")
			} else {
				wantHandled(t)
			}
			base, p := corpus.LiveHeap(), bare(genaiusage.WithMaxSpans(limit))
			root, span := p.start(t.Context(), "root", nil)
			var heaps []int64
			for i := 2; i <= spans; i += 2 {
				if c.emit(p, root); i%1000 == 0 && p.stats().Tracked > int64(limit) {
					t.Fatalf("stats %+v", p.stats())
				}
				if i == spans/10 || i == spans {
					heaps = append(heaps, corpus.LiveHeap()-base)
				}
			}
			span.End()
			t.Logf("heap %d kB after %d spans, %d kB after %d", heaps[0]>>10, spans/10, heaps[1]>>10, spans)
			if s := p.stats(); heaps[1] > int64(limit)*1200 || (s.Evictions > 0) != c.evicts {
				t.Errorf("heap %d, stats %+v", heaps[1], s)
			}
		})
	}
}

func TestRootIsJudgedRightAfterTrims(t *testing.T) {
	calls := int64(20_000)
	if *soak {
		calls = 1_000_000
	}
	for _, limit := range []int{1, 100, 10_000, int(calls / 8)} {
		var findings collected[genaiusage.Finding]
		p := bare(genaiusage.WithMaxSpans(limit), genaiusage.WithHandler(findings.add))
		ctx, root := p.start(t.Context(), "agent", agent(100*calls, 10*calls))
		for range calls {
			_, span := p.start(ctx, "chat", chat(100, 10))
			span.End()
		}
		root.End()
		if diff, s := cmp.Diff(list("info nested_usage restated"), summary(findings.take())), p.stats(); diff != "" || s.Evictions != 0 || s.Trimmed == 0 {
			t.Errorf("cap %d: stats %+v\n%s", limit, s, diff)
		}
	}
}

func TestATinyCapLosesNoSpan(t *testing.T) {
	for _, limit := range []int{8, 20, 50} {
		wantNoPanic := func() {
			for _, err := range handled.take() {
				if strings.Contains(err.Error(), "panic") {
					t.Fatal(err)
				}
			}
		}
		p := replayer(t, "repair", genaiusage.WithMaxSpans(limit))
		for seed := range uint64(150) {
			spans := sim.New(seed).Spans
			for _, order := range [][]genaiusage.Span{spans, corpus.Shuffled(spans, seed)} {
				for i := range order {
					corpus.Start(p, &order[i]).End()
				}
				if got := p.exported(t); len(got) != len(spans) || p.stats().Tracked > int64(limit) {
					t.Fatalf("seed %d: %d spans of %d, stats %+v", seed, len(got), len(spans), p.stats())
				}
				wantNoPanic()
			}
		}
	}
}

func TestStateKeepsNoPromptAlive(t *testing.T) {
	p := bare()
	// A client that slices ids out of a response keeps the whole body with each.
	body := strings.Repeat("a long response ", 4096)
	alive := weak.Make(unsafe.StringData(body))
	ctx, _ := p.start(t.Context(), "agent", agent(-1, -1))
	_, span := p.start(ctx, body, chat(100, 10, responseID(body[:9]), model(body[9:20]), attribute.String("gen_ai.input.messages", body)))
	span.End()
	p.start(ctx, "never ends", tool(body[:4], body[4:9]))
	if runtime.GC(); alive.Value() != nil || p.stats().Tracked != 3 {
		t.Errorf("the body is alive, or the spans are forgotten: %+v", p.stats())
	}
}

func TestDescendantsThatStartFiveThousandRequestsLate(t *testing.T) {
	const descendants, delay = 10_000, 5000
	p := attach(t, "next", nil)
	var requests []context.Context
	for i := range descendants + delay {
		ctx, root := p.start(t.Context(), "request", nil)
		ctx, parent := p.start(ctx, "agent", agent(100, 10))
		parent.End()
		root.End()
		if requests = append(requests, ctx); i >= delay {
			_, late := p.start(requests[i-delay], "chat", chat(100, 10))
			late.End()
		}
	}
	if events, s := corpus.Events(p.exported(t)), p.stats(); len(events) != descendants || s.Forgotten != 0 {
		t.Errorf("%d events, stats %+v", len(events), s)
	}
}

func TestOnlyTracesThatAreForgottenWithinAMinuteAreCounted(t *testing.T) {
	for pause, counted := range map[time.Duration]bool{time.Millisecond: true, 5 * time.Second: false} {
		synctest.Test(t, func(t *testing.T) {
			p := bare(genaiusage.WithMaxSpans(100))
			for range 200 {
				p.doubled(t.Context())
				time.Sleep(pause)
			}
			if s := p.stats(); counted && s.Forgotten+s.Tracked/2 != 200 || !counted && s.Forgotten != 0 || s.Evictions != 0 {
				t.Errorf("with a pause of %v, stats %+v", pause, s)
			}
		})
	}
}

// An inner record whose own outer span is still open must not be taken for a layer of the equal call before it.
func TestEqualRunsSideBySideInOneTraceAreAllCounted(t *testing.T) {
	text, random := "plain 0-100000\n", rand.New(rand.NewPCG(1, 2))
	for range 100 {
		at := random.IntN(20)
		text += fmt.Sprintf("  agent %d-%d 600/60\n", at, at+900)
		for k := 1; k <= 3; k++ {
			end := at + 20 + random.IntN(200)
			text += fmt.Sprintf("    chat %d-%d %d/%d\n      chat %d-%d %[3]d/%[4]d scope=sdk\n", at, end, 100*k, 10*k, at, end-random.IntN(15))
			at = end
		}
	}
	c := newCounting(t, ways[0], corpus.KeepIDs())
	corpus.ReplayInTime(c.TracerProvider, sketch.Spans(text))
	if got := c.handledBill(); got != usage(60_000, 6000) {
		t.Errorf("counted %v, for a bill of 60000 in / 6000 out", got)
	}
}
