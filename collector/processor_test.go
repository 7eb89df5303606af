package genaiusageprocessor

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/collector/processor/processortest"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
	"github.com/genaiusage/genaiusage/internal/testkit/sim"
)

var soak = flag.Bool("soak", false, "run the test of the cap with 10 million spans and the default cap")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newConfig(mode Mode) *Config {
	c, _ := defaultConfig().(*Config)
	c.Mode = mode
	return c
}

func start(tb testing.TB, f processor.Factory, c component.Config, next consumer.Traces) (processor.Traces, *componenttest.Telemetry) {
	tb.Helper()
	telemetry, set := componenttest.NewTelemetry(), processortest.NewNopSettings(f.Type())
	set.MeterProvider = telemetry.NewTelemetrySettings().MeterProvider
	p := must(f.CreateTraces(context.Background(), set, c, next))
	must(0, p.Start(context.Background(), componenttest.NewNopHost()))
	tb.Cleanup(func() {
		must(0, errors.Join(p.Shutdown(context.Background()), telemetry.Shutdown(context.Background())))
	})
	return p, telemetry
}

// harness is the processor by itself.
type harness struct {
	processor.Traces
	telemetry *componenttest.Telemetry
}

func newHarness(tb testing.TB, c *Config) harness {
	tb.Helper()
	p, telemetry := start(tb, NewFactory(), c, consumertest.NewNop())
	return harness{p, telemetry}
}

func spansOf(batch ptrace.Traces) (spans []ptrace.Span) {
	for _, resource := range batch.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			for _, s := range scope.Spans().All() {
				spans = append(spans, s)
			}
		}
	}
	return spans
}

func toBatch(spans []genaiusage.Span) ptrace.Traces {
	return must(new(ptrace.JSONUnmarshaler).UnmarshalTraces(corpus.AppendOTLP(nil, spans)))
}

// send returns the spans as they leave, sent in batches of the given size.
func (h harness) send(tb testing.TB, spans []genaiusage.Span, size int) (sent []genaiusage.Span) {
	tb.Helper()
	for part := range slices.Chunk(spans, size) {
		batch := toBatch(part)
		must(0, h.ConsumeTraces(context.Background(), batch))
		sent = append(sent, corpus.Read(tb, bytes.NewReader(must(new(ptrace.JSONMarshaler).MarshalTraces(batch))))...)
	}
	return sent
}

// metric returns the sum of the points that have the given attributes.
func (h harness) metric(name string, with ...attribute.KeyValue) (sum int64) {
	var points []metricdata.DataPoint[int64]
	switch data := must(h.telemetry.GetMetric(metricPrefix + name)).Data.(type) {
	case metricdata.Sum[int64]:
		points = data.DataPoints
	case metricdata.Gauge[int64]:
		points = data.DataPoints
	}
	for _, p := range points {
		if !slices.ContainsFunc(with, func(kv attribute.KeyValue) bool { return !slices.Contains(p.Attributes.ToSlice(), kv) }) {
			sum += p.Value
		}
	}
	return sum
}

func TestLifecycle(t *testing.T) {
	f := NewFactory()
	processortest.VerifyShutdown(t, f, f.CreateDefaultConfig())
	p := must(f.CreateTraces(t.Context(), processortest.NewNopSettings(f.Type()), f.CreateDefaultConfig(), consumertest.NewNop()))
	if err := errors.Join(p.Shutdown(t.Context()), p.Shutdown(t.Context())); err != nil || !p.Capabilities().MutatesData || f.Type().String() != "genai_usage" {
		t.Errorf("%s: %v, %+v", f.Type(), err, p.Capabilities())
	}
}

func TestSettingsApply(t *testing.T) {
	spans := corpus.Load(t, "go-genkit-parallel").Spans[:2]
	spans[0].Scope, spans[0].Attributes = "acme", []attribute.KeyValue{
		attribute.Int("acme.in", 70), attribute.Int("acme.out", 5), attribute.Int("gen_ai.usage.cache_read.input_tokens", 30),
	}
	sent := newHarness(t, load(t, "genai_usage/all")).send(t, spans, 1)
	if rules := corpus.Pick(corpus.Events(sent), "rule"); corpus.FlatSum(sent) != [2]int64{100, 5} || !slices.Equal(rules, []string{"exclusive_usage"}) {
		t.Errorf("flat sum %v, events %v", corpus.FlatSum(sent), rules)
	}
}

func TestAResentBatchChangesNoVerdict(t *testing.T) {
	verdicts := func(spans []genaiusage.Span) []string {
		events := slices.DeleteFunc(corpus.Events(spans), func(e corpus.Event) bool { return e["rule"] == "duplicate_span" || e["verdict"] == "" })
		return slices.Concat(corpus.Fingerprints(spans), corpus.Pick(events, "on", "rule", "verdict"))
	}
	for _, c := range corpus.All(t) {
		once, twice := newHarness(t, newConfig(ModeRepair)), newHarness(t, newConfig(ModeRepair))
		for batch := range slices.Chunk(corpus.ChildrenFirst(c.Spans), 3) {
			want := verdicts(once.send(t, batch, 3))
			for range 2 {
				if diff := cmp.Diff(want, verdicts(twice.send(t, batch, 3))); diff != "" {
					t.Errorf("%s:\n%s", c.Name, diff)
				}
			}
		}
	}
}

func TestSimulatedRunsConcurrentSafe(t *testing.T) {
	h := newHarness(t, newConfig(ModeRepair))
	var wg sync.WaitGroup
	for seed := range uint64(400) {
		wg.Go(func() {
			run := sim.New(seed)
			for _, spans := range corpus.ByTrace(h.send(t, corpus.ChildrenFirst(run.Spans), 1+int(seed%7))) {
				r, events := genaiusage.Analyze(spans), corpus.Events(spans)
				// A lost span takes with it the link between its children and their agent.
				if r.Exact() && !run.HidesCache && !run.Habits.Lost && corpus.FlatSum(spans) != corpus.Bill(r.Total) &&
					!slices.Contains(corpus.Pick(events, "unrepaired"), "true") {
					t.Errorf("seed %d: flat sum %v, total %v", seed, corpus.FlatSum(spans), r.Total)
				}
			}
		})
	}
	wg.Wait()
}

// Senders do not wait for each other, so spans may come in any order.
func TestAnyArrivalOrderIsRepairedOrFlagged(t *testing.T) {
	for _, c := range corpus.All(t) {
		want := genaiusage.Analyze(c.Spans)
		if len(want.Traces) > 1 || !want.Exact() {
			continue
		}
		for seed := range corpus.Size[uint64](40) {
			sent := newHarness(t, newConfig(ModeRepair)).send(t, corpus.Shuffled(c.Spans, seed), 1+int(seed%2))
			if corpus.FlatSum(sent) != corpus.Bill(want.Total) && !slices.Contains(corpus.Pick(corpus.Events(sent), "unrepaired"), "true") {
				t.Errorf("%s, seed %d: flat sum %v, total %v", c.Name, seed, corpus.FlatSum(sent), want.Total)
			}
		}
	}
}

func TestMetricsAndIdleTraces(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHarness(t, newConfig(ModeAnnotate))
		doubled := corpus.InEndOrder(corpus.Load(t, "basic-duplicated").Spans)
		h.send(t, slices.Concat(doubled, doubled[5:], corpus.InEndOrder(corpus.Load(t, "basic-nested-per-turn").Spans)[:2]), 6)
		nested, before := attribute.String("rule", "nested_usage"), h.metric("tracked_spans")
		time.Sleep(16 * time.Minute)
		must(0, h.ConsumeTraces(t.Context(), ptrace.NewTraces()))
		got := []int64{h.metric("findings", nested), before, h.metric("tracked_spans"), h.metric("evictions", attribute.String("reason", "idle_timeout"))}
		if diff := cmp.Diff([]int64{1, 9, 0, 1}, got); diff != "" {
			t.Error(diff)
		}
	})
}

// renumber gives the traces of a batch, of so many spans each, ids of their own.
func renumber(batch ptrace.Traces, first, each int) {
	i := 0
	for _, resource := range batch.ResourceSpans().All() {
		for _, s := range resource.ScopeSpans().At(0).Spans().All() {
			id := s.TraceID()
			binary.BigEndian.PutUint64(id[8:], uint64(first+i/each))
			s.SetTraceID(id)
			i++
		}
	}
}

func TestStateStaysUnderTheCap(t *testing.T) {
	c, spans := newConfig(ModeRepair), 10_000_000
	if !*soak {
		c.MaxSpans, spans = 5000, 100_000
	}
	rootless := corpus.InEndOrder(corpus.Load(t, "basic-nested-per-turn").Spans)[:5]
	batch := toBatch(slices.Repeat(rootless, 100))
	base, h := corpus.LiveHeap(), newHarness(t, c)
	var heaps []string
	for sent := 500; sent <= spans; sent += 500 {
		renumber(batch, sent, len(rootless))
		must(0, h.ConsumeTraces(t.Context(), batch))
		if sent%(spans/10) != 0 {
			continue
		}
		heap := corpus.LiveHeap() - base
		if heaps = append(heaps, fmt.Sprint(heap>>20)); h.metric("tracked_spans") > int64(c.MaxSpans) || heap > 1<<20+1200*int64(c.MaxSpans) {
			t.Fatalf("after %d spans, %d are tracked in %d bytes", sent, h.metric("tracked_spans"), heap)
		}
	}
	t.Logf("heap in MiB after each tenth of %d spans: %v", spans, heaps)
	if h.metric("evictions", attribute.String("reason", "max_spans")) == 0 {
		t.Error("no eviction was counted")
	}
}

func TestAMendedFindingCountsAsInfo(t *testing.T) {
	h := newHarness(t, newConfig(ModeRepair))
	h.send(t, corpus.InEndOrder(corpus.Load(t, "basic-duplicated").Spans), 100)
	if all, info := h.metric("findings"), h.metric("findings", attribute.String("severity", "info")); info == 0 || info != all {
		t.Errorf("%d of %d findings are info", info, all)
	}
}

func TestAnAgentKeepsItsUsageIfItsCallsWereRefused(t *testing.T) {
	spans := corpus.InEndOrder(corpus.Load(t, "go-anthropic-rollup").Spans)
	calls, agent := spans[:len(spans)-1], spans[len(spans)-1:]
	for _, refuse := range []bool{true, false} {
		c := newRefusing(t)
		c.send(toBatch(calls), refuse)
		c.send(toBatch(agent), false)
		if got, want := corpus.FlatSum(c.accepted), corpus.FlatSum(agent); got != want || want == [2]int64{} {
			t.Errorf("refused %v: flat sum %v, want %v", refuse, got, want)
		}
	}
}

func TestAPanicLosesNoSpan(t *testing.T) {
	core, logs := observer.New(zap.ErrorLevel)
	broken := newProcessor(newConfig(ModeRepair), zap.New(core))
	broken.feeder.Tracker = nil
	spans := corpus.Load(t, "basic-duplicated").Spans
	out, err := broken.process(t.Context(), toBatch(spans))
	if diff := cmp.Diff(must(new(ptrace.JSONMarshaler).MarshalTraces(toBatch(spans))), must(new(ptrace.JSONMarshaler).MarshalTraces(out))); diff != "" || err != nil || logs.Len() == 0 {
		t.Error(diff, err, logs.Len())
	}
}
