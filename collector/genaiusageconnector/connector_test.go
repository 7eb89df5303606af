package genaiusageconnector

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/connector"
	"go.opentelemetry.io/collector/connector/connectortest"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
	"github.com/genaiusage/genaiusage/internal/testkit/month"
	"github.com/genaiusage/genaiusage/internal/testkit/sim"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newConfig() *Config {
	c, _ := defaultConfig().(*Config)
	return c
}

type harness struct {
	connector.Traces
	sink *consumertest.MetricsSink
}

func start(c *Config, next consumer.Metrics) connector.Traces {
	f := NewFactory()
	made := must(f.CreateTracesToMetrics(context.Background(), connectortest.NewNopSettings(f.Type()), c, next))
	must(0, made.Start(context.Background(), componenttest.NewNopHost()))
	return made
}

func newHarness(c *Config) harness {
	sink := new(consumertest.MetricsSink)
	return harness{start(c, sink), sink}
}

func (h harness) send(spans []genaiusage.Span, size int) {
	for part := range slices.Chunk(spans, size) {
		batch := must(new(ptrace.JSONUnmarshaler).UnmarshalTraces(corpus.AppendOTLP(nil, part)))
		batch.MarkReadOnly()
		must(0, h.ConsumeTraces(context.Background(), batch))
	}
}

func (h harness) stop() { must(0, h.Shutdown(context.Background())) }

// latest returns the counters as they were last sent.
func (h harness) latest() pmetric.MetricSlice {
	all := h.sink.AllMetrics()
	if len(all) == 0 {
		return pmetric.NewMetricSlice()
	}
	return all[len(all)-1].ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics()
}

// sums adds up the latest value of a counter, by one attribute.
func (h harness) sums(name, by string) map[string]int64 {
	sums := map[string]int64{}
	for _, m := range h.latest().All() {
		for _, point := range m.Sum().DataPoints().All() {
			if value, _ := point.Attributes().AsRaw()[by].(string); m.Name() == "genaiusage."+name {
				sums[value] += point.IntValue() + int64(math.Round(point.DoubleValue()))
			}
		}
	}
	return sums
}

func (h harness) bill() [2]int64 {
	return [2]int64{h.sums("usage.input_tokens", "")[""], h.sums("usage.output_tokens", "")[""]}
}

func TestCountersEqualTheAnalysisThoughEachBatchComesTwice(t *testing.T) {
	for _, c := range corpus.All(t) {
		want := genaiusage.Analyze(c.Spans)
		for order, spans := range corpus.EndOrders(c.Spans) {
			h := newHarness(newConfig())
			h.send(spans, 1+order)
			h.send(spans, 2)
			if h.stop(); h.bill() != corpus.Bill(want.Total) || h.sums("calls", "")[""] != int64(want.ModelCalls) {
				t.Errorf("%s in order %d: counted %v in %v calls, want %v in %d", c.Name, order, h.bill(), h.sums("calls", ""), want.Total, want.ModelCalls)
			}
		}
	}
}

var agreementRuns = flag.Int("agreement-runs", 1000, "the number of simulated runs that are counted, alone and at once")

// countInTime sends the spans as they end, in a batch each second, and returns the counters for each tenant.
func countInTime(t *testing.T, spans []genaiusage.Span) (counted corpus.ByTenant) {
	t.Helper()
	synctest.Test(t, func(*testing.T) {
		config := newConfig()
		config.GroupBy, config.MaxSeries, config.MetricsFlushInterval = []string{sim.TenantKey}, 1<<20, time.Hour
		h := newHarness(config)
		for rest := corpus.InEndOrder(spans); len(rest) > 0; {
			sent := rest[0].End.Add(time.Second)
			size := sort.Search(len(rest), func(i int) bool { return rest[i].End.After(sent) })
			h.send(rest[:size], size)
			if size < len(rest) {
				time.Sleep(rest[size].End.Sub(rest[0].End))
			}
			rest = rest[size:]
		}
		h.stop()
		counted = corpus.Counted(func(name string) map[string]int64 { return h.sums(name, sim.TenantKey) })
	})
	return counted
}

func TestCountersAgreeWithAnalyzeOnSimulatedRuns(t *testing.T) {
	for name, size := range map[string]int{"alone": 1, "at once": 250} {
		agreement := corpus.NewAgreement(t, name)
		for first := 0; first < *agreementRuns; first += size {
			runs := corpus.Runs(uint64(first), size)
			spans := corpus.AtOnce(runs)
			agreement.Check(runs, countInTime(t, spans), corpus.Analyzed(spans))
		}
	}
}

func TestCountersAgreeWithAnalyzeOnRareRuns(t *testing.T) {
	for name, seed := range map[string]uint64{
		"a total grows after calls of other traces have explained it": 2239,
		"likewise, among running totals":                              13848,
		"a call gains its cache from a gateway, and then by a habit":  13060,
		"a total is folded before its calls are known to be orphans":  16660,
	} {
		runs := corpus.Runs(seed, 1)
		spans := corpus.AtOnce(runs)
		corpus.NewAgreement(t, name).Check(runs, countInTime(t, spans), corpus.Analyzed(spans))
	}
}

func TestWithReceiptsTheCountersAreTheBill(t *testing.T) {
	for _, faults := range []sim.Faults{{}, {Dropped: 0.1}, {HasGateway: true}} {
		t.Run(fmt.Sprintf("%+v", faults), func(t *testing.T) {
			check := corpus.NewReceiptCheck(t, faults)
			for name, size := range map[string]int{"alone": 1, "at once": 50} {
				for first := 0; first < corpus.Size(*agreementRuns)/4; first += size {
					runs := corpus.RunsWithReceipts(uint64(first), size, faults)
					check.Check(name, runs, countInTime(t, corpus.AtOnce(runs)))
				}
			}
		})
	}
}

// run returns five spans beneath an agent that restates them, and then that agent, which has a tenant.
func run(tb testing.TB, id int) []genaiusage.Span {
	tb.Helper()
	spans := corpus.InEndOrder(corpus.Load(tb, "basic-duplicated").Spans)
	for i := range spans {
		spans[i].TraceID[0], spans[i].TraceID[1] = byte(id), byte(id>>8)
	}
	spans[5].Attributes = append(spans[5].Attributes, attribute.String("tenant.id", "ada"))
	return spans
}

func TestWhenACallIsCounted(t *testing.T) {
	config := newConfig()
	config.GroupBy, config.MetricsFlushInterval = []string{"tenant.id"}, time.Second
	config.IdleTimeout = time.Hour
	calls, root := run(t, 0)[:5], run(t, 0)[5:]
	for _, c := range []struct {
		name          string
		first, second []genaiusage.Span
		pause         time.Duration
		between, end  map[string]int64
	}{
		{"it waits for its root", calls, root, 40 * time.Second, map[string]int64{}, map[string]int64{"ada": 4200}},
		{"also through a long run", calls, root, 15 * config.SettleWithin, map[string]int64{}, map[string]int64{"ada": 4200}},
		{"but not for ever", calls, root, 17 * config.SettleWithin, map[string]int64{"": 4200}, map[string]int64{"": 4200}},
		{"a root waits a moment for its calls", root, calls, 3 * time.Second, map[string]int64{}, map[string]int64{"ada": 4200}},
		{"and later ones are paid for", root, calls, time.Minute, map[string]int64{"ada": 4200}, map[string]int64{"ada": 4200}},
	} {
		synctest.Test(t, func(t *testing.T) {
			h := newHarness(config)
			defer h.stop()
			h.send(c.first, 10)
			time.Sleep(c.pause)
			between := h.sums("usage.input_tokens", "tenant.id")
			h.send(c.second, 10)
			time.Sleep(10 * time.Second)
			if diff := cmp.Diff([]map[string]int64{c.between, c.end}, []map[string]int64{between, h.sums("usage.input_tokens", "tenant.id")}); diff != "" {
				t.Errorf("%s:\n%s", c.name, diff)
			}
		})
	}
}

func TestALongRunKeepsItsTenant(t *testing.T) {
	for _, settleWithin := range []time.Duration{10 * time.Second, newConfig().SettleWithin} {
		synctest.Test(t, func(t *testing.T) {
			config := newConfig()
			config.GroupBy, config.SettleWithin = []string{"tenant.id"}, settleWithin
			h := newHarness(config)
			defer h.stop()
			for span := range slices.Chunk(run(t, 0), 1) {
				h.send(span, 1)
				time.Sleep(2 * settleWithin)
			}
			if diff := cmp.Diff(map[string]int64{"ada": 4200}, h.sums("usage.input_tokens", "tenant.id")); diff != "" {
				t.Errorf("settling within %v:\n%s", settleWithin, diff)
			}
		})
	}
}

func TestAfterARestartATotalMayHoldCallsThatWereCounted(t *testing.T) {
	for began, want := range map[time.Duration]corpus.Count{
		-time.Minute: {Unresolved: [2]int64{4200, 310}, Unknown: 1},
		0:            {Total: [2]int64{4200, 310}},
	} {
		synctest.Test(t, func(t *testing.T) {
			h, agent := newHarness(newConfig()), run(t, 0)[5:]
			agent[0].Start, agent[0].End = time.Now().Add(began), time.Now().Add(time.Second)
			h.send(agent, 1)
			h.stop()
			got := corpus.Counted(func(name string) map[string]int64 { return h.sums(name, "") })
			if diff := cmp.Diff(want, got.Sum()); diff != "" {
				t.Errorf("a run that began %v from the start:\n%s", began, diff)
			}
		})
	}
}

func TestStateStaysUnderTheCapAndNoTokenIsLost(t *testing.T) {
	config := newConfig()
	config.MaxSpans = 500
	h := newHarness(config)
	for id := range 2000 {
		h.send(run(t, id)[:5+id%2], 10)
		if c, _ := h.Traces.(*usageConnector); c.feeder.Stats().Tracked > int64(config.MaxSpans) {
			t.Fatalf("%+v", c.feeder.Stats())
		}
	}
	h.stop()
	if h.bill() != [2]int64{2000 * 4200, 2000 * 310} || h.sums("evictions", "genaiusage.reason")["max_spans"] == 0 {
		t.Errorf("counted %v, with evictions %v", h.bill(), h.sums("evictions", "genaiusage.reason"))
	}
	if got := h.sums("findings", "genaiusage.rule")["nested_usage"]; got != 1000 {
		t.Errorf("%d findings", got)
	}
}

func refusingUntil(up time.Time, sink *consumertest.MetricsSink) consumer.Metrics {
	return must(consumer.NewMetrics(func(ctx context.Context, m pmetric.Metrics) error {
		if time.Now().Before(up) {
			return errors.New("the backend is down")
		}
		return sink.ConsumeMetrics(ctx, m)
	}))
}

func TestCountersThatAreRefusedComeAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, up := harness{sink: new(consumertest.MetricsSink)}, time.Now().Add(time.Minute)
		h.Traces = start(newConfig(), refusingUntil(up, h.sink))
		defer h.stop()
		h.send(run(t, 0), 10)
		if time.Sleep(2 * time.Minute); h.bill() != [2]int64{4200, 310} {
			t.Errorf("counted %v", h.bill())
		}
	})
}

func TestIdleSeriesLeaveOnceTheyHaveBeenSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config, up := newConfig(), time.Now().Add(time.Hour)
		config.GroupBy, config.MaxSeries = []string{"tenant.id"}, 4
		h, f, set := harness{sink: new(consumertest.MetricsSink)}, NewFactory(), connectortest.NewNopSettings(NewFactory().Type())
		core, logs := observer.New(zap.WarnLevel)
		set.Logger = zap.New(core)
		h.Traces = must(f.CreateTracesToMetrics(context.Background(), set, config, refusingUntil(up, h.sink)))
		must(0, h.Start(context.Background(), componenttest.NewNopHost()))
		defer h.stop()
		for step, c := range []struct {
			reason  string
			tenants []string
			pause   time.Duration
			want    map[string]int64
		}{
			{"nothing is freed before it is accepted", []string{"a", "b", "c", "d"}, time.Hour + time.Minute, map[string]int64{"a": 4200, "b": 4200, "c": 4200, "": 4200}},
			{"or before idle_timeout", []string{"a"}, 10 * time.Minute, map[string]int64{"a": 8400, "b": 4200, "c": 4200, "": 4200}},
			{"then the idle ones leave", []string{"a"}, 10 * time.Minute, map[string]int64{"a": 12600, "": 4200}},
			{"others get their room, and one that is back starts again", []string{"b", "d"}, time.Minute, map[string]int64{"a": 12600, "b": 4200, "d": 4200, "": 4200}},
		} {
			for i, tenant := range c.tenants {
				spans := run(t, 10*step+i)
				spans[5].Attributes[len(spans[5].Attributes)-1].Value = attribute.StringValue(tenant)
				h.send(spans, 10)
				time.Sleep(30 * time.Second)
			}
			time.Sleep(c.pause)
			if diff := cmp.Diff(c.want, h.sums("usage.input_tokens", "tenant.id")); diff != "" {
				t.Errorf("%s:\n%s", c.reason, diff)
			}
		}
		if n := logs.FilterMessageSnippet("short of series").Len(); n != 1 {
			t.Errorf("the shortage was logged %d times", n)
		}
	})
}

func TestValidateNamesEachSettingThatIsWrong(t *testing.T) {
	err := fmt.Sprint((&Config{GroupBy: []string{""}, Prices: "missing.csv", Ignore: []Ignore{{Rule: "nested"}}}).Validate())
	for _, setting := range []string{"group_by", "max_series", "settle_within", "metrics_flush_interval", "max_spans", "idle_timeout", "ignore[0]", "prices"} {
		if !strings.Contains(err, setting) {
			t.Errorf("%s is not in %q", setting, err)
		}
	}
	must(0, newConfig().Validate())
}

func TestCostIsCountedAtATeamsOwnRates(t *testing.T) {
	config := newConfig()
	config.Prices = filepath.Join(t.TempDir(), "rates.csv")
	must(0, os.WriteFile(config.Prices, []byte("model,input,output\nmodel-m,10000,100000\n"), 0o600))
	for c, want := range map[*Config][2]int64{config: {73, 0}, newConfig(): {0, 3}} {
		h := newHarness(c)
		h.send(run(t, 0), 10)
		if h.stop(); [2]int64{h.sums("cost", "")[""], h.sums("unpriced_calls", "")[""]} != want {
			t.Errorf("%s: the cost is %v, with %v unpriced", c.Prices, h.sums("cost", ""), h.sums("unpriced_calls", ""))
		}
	}
}

func TestRunsThatAreCountedAtOneTimeAreTakenInTheirOrder(t *testing.T) {
	for id := range byte(32) {
		var spans []genaiusage.Span
		for turn, total := range []int{900, 1500} {
			start := time.Unix(1e9, 0).Add(time.Duration(turn) * time.Second)
			agent := genaiusage.Span{
				TraceID: trace.TraceID{id, byte(turn), 1}, SpanID: trace.SpanID{1}, Name: "invoke_agent planner", Scope: "framework",
				Start: start, End: start.Add(500 * time.Millisecond),
				Attributes: []attribute.KeyValue{
					attribute.String("gen_ai.operation.name", "invoke_agent"), attribute.String("gen_ai.agent.name", "planner"),
					attribute.Int("gen_ai.usage.input_tokens", total), attribute.Int("gen_ai.usage.output_tokens", total/10),
				},
			}
			call := agent
			call.SpanID, call.ParentID, call.Name = trace.SpanID{2}, agent.SpanID, "chat"
			call.Attributes = []attribute.KeyValue{attribute.String("gen_ai.operation.name", "chat")}
			spans = append(spans, call, agent)
		}
		// The second total holds the first.
		if got := countInTime(t, spans).Sum().Total; got != [2]int64{1500, 150} {
			t.Errorf("with trace ids that begin with %d: counted %v, want 1500 and 150", id, got)
		}
	}
}

func TestAMonthComesToItsDollars(t *testing.T) {
	runs, h := month.Priced(3, 1500, 3), newHarness(newConfig())
	h.send(month.Spans(runs), 100)
	h.stop()
	var usd float64
	for _, m := range h.latest().All() {
		for _, point := range m.Sum().DataPoints().All() {
			usd += point.DoubleValue() // only the cost has a fraction
		}
	}
	if want := month.USD(runs...); math.Abs(usd-want) > 1e-4 {
		t.Errorf("the cost is $%v, for a ledger of $%v", usd, want)
	}
}
