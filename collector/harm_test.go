package genaiusageprocessor

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
	"github.com/genaiusage/genaiusage/internal/testkit/sim"
)

var (
	harmRuns = flag.Uint64("harm-runs", 1200, "the number of runs for the test of harm")
	harmFrom = flag.Uint64("harm-from", 0, "the first seed of the test of harm")

	harmWithReceipts = flag.Bool("harm-with-receipts", false, "whether every run of the test of harm has receipts")
)

// refusing is a Collector that repairs, and whose exporter refuses a batch when told to.
type refusing struct {
	processor.Traces
	refuse   bool
	accepted []genaiusage.Span
}

func newRefusing(t *testing.T) *refusing {
	t.Helper()
	r := new(refusing)
	r.Traces, _ = start(t, NewFactory(), newConfig(ModeRepair), must(consumer.NewTraces(func(_ context.Context, batch ptrace.Traces) error {
		if r.refuse {
			return errors.New("queue is full")
		}
		r.accepted = append(r.accepted, corpus.Read(t, bytes.NewReader(must(new(ptrace.JSONMarshaler).MarshalTraces(batch))))...)
		return nil
	})))
	return r
}

func (r *refusing) send(batch ptrace.Traces, refuse bool) {
	r.refuse = refuse
	if err := r.ConsumeTraces(context.Background(), batch); (err != nil) != refuse {
		panic(err)
	}
}

// trial is one run on its way through repairs.
type trial struct {
	*rand.Rand
	story string
}

func (tr *trial) oneIn(n int) bool { return tr.IntN(n) == 0 }

func (tr *trial) order(spans []genaiusage.Span) []genaiusage.Span {
	spans = corpus.InEndOrder(spans)
	switch tr.IntN(4) {
	case 0:
		slices.Reverse(spans)
		tr.story += " reversed"
	case 1, 2:
		spans = corpus.Shuffled(spans, tr.Uint64())
		tr.story += " shuffled"
	}
	return spans
}

// The fates of a call span in the first repair.
const (
	unsampled attribute.Key = "test.unsampled"
	neverEnds attribute.Key = "test.never_ends"
)

func fated(list []attribute.KeyValue, fates ...attribute.Key) bool {
	return slices.ContainsFunc(list, func(kv attribute.KeyValue) bool { return slices.Contains(fates, kv.Key) })
}

// upset cancels some calls, and dooms others to be unsampled or never to end.
func (tr *trial) upset(spans []genaiusage.Span) []genaiusage.Span {
	spans, odds := slices.Clone(spans), []int{3, 8, 1 << 30}[tr.IntN(3)]
	for i, s := range spans {
		if !corpus.IsCallSpan(s) || !tr.oneIn(odds) {
			continue
		}
		if fate := tr.IntN(3); fate < 2 {
			spans[i].Attributes = append(slices.Clone(s.Attributes), []attribute.Key{unsampled, neverEnds}[fate].Bool(true))
		} else {
			spans[i] = corpus.WithoutUsage(s)
			spans[i].Status, spans[i].StatusDescription = codes.Error, "context canceled"
		}
	}
	return spans
}

type byFate struct{}

func (byFate) Description() string { return "by fate" }

func (byFate) ShouldSample(p sdktrace.SamplingParameters) sdktrace.SamplingResult {
	if fated(p.Attributes, unsampled) {
		return sdktrace.SamplingResult{Decision: sdktrace.RecordOnly}
	}
	return sdktrace.SamplingResult{Decision: sdktrace.RecordAndSample}
}

func (tr *trial) inProcess(spans []genaiusage.Span) []genaiusage.Span {
	tr.story += " | process"
	exporter := tracetest.NewInMemoryExporter()
	repair := genaiusage.NewRepairProcessor(sdktrace.NewSimpleSpanProcessor(exporter), genaiusage.WithMaxSpans(4000))
	tp := sdktrace.NewTracerProvider(corpus.KeepIDs(), sdktrace.WithSampler(byFate{}), sdktrace.WithSpanProcessor(repair))
	started := map[trace.SpanID]trace.Span{}
	for _, s := range slices.Backward(corpus.ChildrenFirst(spans)) {
		started[s.SpanID] = corpus.Start(tp, &s)
	}
	for _, s := range tr.order(spans) {
		if !fated(s.Attributes, neverEnds) {
			started[s.SpanID].End(trace.WithTimestamp(s.End))
		}
		if tr.oneIn(60) {
			must(0, tp.ForceFlush(context.Background()))
		}
	}
	must(0, tp.ForceFlush(context.Background()))
	return genaiusage.FromReadOnly(exporter.GetSpans().Snapshots())
}

// throughCollector sends batches that may be refused, and sent again later, as they
// were or as the processor left them. Only the first repair may lose one for good.
func (tr *trial) throughCollector(c *refusing, spans []genaiusage.Span, mayLose bool) []genaiusage.Span {
	tr.story += " | collector"
	spans = tr.order(slices.DeleteFunc(slices.Clone(spans), func(s genaiusage.Span) bool { return fated(s.Attributes, unsampled, neverEnds) }))
	c.accepted = nil
	var again []ptrace.Traces
	for part := range slices.Chunk(spans, 1+tr.IntN([]int{2, 6, 60}[tr.IntN(3)])) {
		if mayLose && tr.oneIn(10) {
			c.send(toBatch([]genaiusage.Span{corpus.WithoutUsage(part[0])}), false)
		}
		batch, refuse := toBatch(part), tr.oneIn(5)
		c.send(batch, refuse)
		switch {
		case refuse && tr.oneIn(2):
			again = append(again, batch)
		case refuse && (!mayLose || tr.oneIn(2)), tr.oneIn(10):
			again = append(again, toBatch(part))
		}
		for len(again) > 0 && tr.oneIn(3) {
			c.send(again[0], false)
			again = again[1:]
		}
	}
	for _, batch := range again {
		c.send(batch, false)
	}
	return lastOfEach(c.accepted)
}

// lastOfEach is what a backend keeps that drops repeated spans.
func lastOfEach(spans []genaiusage.Span) (kept []genaiusage.Span) {
	seen := map[trace.SpanID]bool{}
	for _, s := range slices.Backward(spans) {
		if !seen[s.SpanID] {
			kept, seen[s.SpanID] = append(kept, s), true
		}
	}
	return kept
}

func hasUsage(s genaiusage.Span) bool {
	return genaiusage.Analyze([]genaiusage.Span{s}).FlatSum != genaiusage.Usage{}
}

// asExported returns the originals of the spans that came out, less any usage that never came with them.
func asExported(originals, out []genaiusage.Span) (exported []genaiusage.Span) {
	for _, s := range originals {
		i := slices.IndexFunc(out, func(o genaiusage.Span) bool { return o.SpanID == s.SpanID })
		switch {
		case i < 0:
		case hasUsage(out[i]) || fated(out[i].Attributes, "genaiusage.repaired"):
			exported = append(exported, s)
		default:
			exported = append(exported, corpus.WithoutUsage(s))
		}
	}
	return exported
}

// visibleIn stands in for a list of calls, which the cases of the corpus lack. It goes
// by what each span counts for in the whole case, before anything was upset.
func visibleIn(whole []genaiusage.Span) func([]genaiusage.Span, func(genaiusage.Span) bool) (shown, omitted [2]int64) {
	return func(spans []genaiusage.Span, _ func(genaiusage.Span) bool) (shown, omitted [2]int64) {
		all := genaiusage.Analyze(corpus.ByTrace(whole)[spans[0].TraceID.String()])
		for _, t := range genaiusage.Analyze(spans).Traces {
			for _, s := range t.Spans {
				counted, written := corpus.Bill(s.Counted), corpus.Bill(s.Shown)
				shown = [2]int64{shown[0] + min(counted[0], written[0]), shown[1] + min(counted[1], written[1], billedOutput(&all, s.Span.ID))}
			}
		}
		for _, s := range spans {
			alone := genaiusage.Analyze([]genaiusage.Span{s})
			read, _ := alone.Total.CacheRead.Value()
			written, _ := alone.Total.CacheWrite.Value()
			counted, flat := corpus.Bill(alone.Total), corpus.Bill(alone.FlatSum)
			omitted = [2]int64{omitted[0] + max(counted[0]-flat[0], read+written), omitted[1] + max(counted[1]-flat[1], 0)}
		}
		billed, flat := corpus.Bill(all.Total), corpus.Bill(genaiusage.Analyze(spans).FlatSum)
		omitted = [2]int64{max(omitted[0], billed[0]-flat[0]), max(omitted[1], billed[1]-flat[1])}
		return [2]int64{min(shown[0], billed[0]), min(shown[1], billed[1])}, omitted
	}
}

// billedOutput returns the output of the call that is counted on a span. An outer
// layer may show more than was billed.
func billedOutput(whole *genaiusage.Report, id trace.SpanID) int64 {
	for _, call := range whole.Calls {
		if call.Span.ID == id && call.Unresolved == (genaiusage.Usage{}) && whole.Exact() {
			return corpus.Bill(call.Usage)[1]
		}
	}
	return math.MaxInt64
}

// TestRepairDoesNoHarm holds every mix of repairs to this: the sum of a trace loses no billed
// token that an exported span showed, and a span gains only billed tokens that it left out.
func TestRepairDoesNoHarm(t *testing.T) {
	cases := corpus.All(t)
	collectors := []*refusing{newRefusing(t), newRefusing(t), newRefusing(t)}
	changed := map[uint64]bool{}
	// In these, the receipt of a round, of an equal call or of a gateway is easily given to the wrong span.
	hard := []uint64{2891, 3400, 6696, 7253, 8378, 11983, 13475, 26353, 27289, 82025, 82793, 87125, 98489}
	seeds := slices.Clone(hard)
	for seed := range corpus.Size(*harmRuns) {
		seeds = append(seeds, *harmFrom+seed)
	}
	for i, seed := range seeds {
		onlyReceipts := *harmWithReceipts || i < len(hard)
		tr, run := &trial{Rand: rand.New(rand.NewPCG(seed, 12))}, sim.New(seed)
		if seed%4 == 1 || onlyReceipts {
			run = sim.WithReceipts(seed, sim.Faults{Dropped: float64(seed/4%2) / 10, HasGateway: seed%5 == 0})
		}
		visible := run.Visible
		if tr.story = fmt.Sprintf("%+v", run.Habits); seed%3 == 0 && !onlyReceipts {
			c := cases[seed/3%uint64(len(cases))]
			run.Spans = lastOfEach(c.Spans)
			for i := range run.Spans {
				id := run.Spans[i].TraceID[:]
				binary.BigEndian.PutUint32(id, binary.BigEndian.Uint32(id)^uint32(seed))
			}
			visible, tr.story = visibleIn(run.Spans), c.Name
		}
		originals := tr.upset(run.Spans)
		for _, out := range corpus.ByTrace(tr.repair(originals, collectors)) {
			exported := asExported(originals, out)
			before, after := corpus.Bill(genaiusage.Analyze(exported).FlatSum), corpus.Bill(genaiusage.Analyze(out).FlatSum)
			shown, omitted := visible(exported, hasUsage)
			if isHarmed(before, after, shown, omitted) || corpus.FlatSum(exported) == before && corpus.FlatSum(out) != after {
				t.Errorf("seed %d %s: the sum went from %v to %v (%v under the standard keys), with %v shown and %v omitted",
					seed, tr.story, before, after, corpus.FlatSum(out), shown, omitted)
			}
			if after != before {
				changed[seed] = true
			}
		}
	}
	if t.Logf("repairs changed the sum in %d of %d runs", len(changed), len(seeds)); len(changed) < int(corpus.Size(*harmRuns)/3) {
		t.Error("too few to show anything")
	}
}

// repair sends spans through one to three repairs in a row.
func (tr *trial) repair(spans []genaiusage.Span, collectors []*refusing) []genaiusage.Span {
	for stage := range 1 + tr.IntN(3) {
		if tr.oneIn(2) {
			spans = tr.inProcess(spans)
		} else {
			spans = tr.throughCollector(collectors[stage], spans, stage == 0)
		}
	}
	return spans
}

func isHarmed(before, after, shown, omitted [2]int64) bool {
	loses := after[0] < shown[0] || after[1] < shown[1]
	return loses || after[0] > before[0]+omitted[0] || after[1] > before[1]+omitted[1]
}
