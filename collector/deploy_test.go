//go:build unix

package genaiusageprocessor

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/confmaptest"
	"go.opentelemetry.io/otel/attribute"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
	"github.com/genaiusage/genaiusage/internal/testkit/promtest"
	"github.com/genaiusage/genaiusage/internal/testkit/sim"
)

func TestTheProductionCollectorIsHealthyAndLimitsItsMemory(t *testing.T) {
	spans := corpus.Load(t, "basic-duplicated").Spans
	c := launch(t, "production.yaml")
	c.await("the health check", c.isHealthy)
	if err := c.post(spans); err != nil {
		t.Error(err)
	}

	short := launch(t, "production.yaml\nyaml:processors::memory_limiter: {limit_mib: 2, spike_limit_mib: 1}")
	short.await("a refusal that a sender retries", func() bool { return strings.HasPrefix(fmt.Sprint(short.post(spans)), "503") })
	if !short.isHealthy() {
		t.Error("a Collector that is short of memory would be restarted, and lose its counts")
	}
}

func (c *collector) isHealthy() bool {
	_, err := body(client.Get(fmt.Sprintf("http://localhost:%d/", c.health)))
	return err == nil
}

// valuesOf merges the values of a tier as Helm does.
func valuesOf(tier string) *confmap.Conf {
	values := must(confmaptest.LoadConf("deploy/values.yaml"))
	must(0, values.Merge(must(confmaptest.LoadConf("deploy/values-"+tier+".yaml"))))
	return values
}

const hostnames = "exporters::load_balancing::resolver::static::hostnames"

func TestTheBalancerNamesEveryWorker(t *testing.T) {
	worker := valuesOf("worker")
	replicas, _ := worker.Get("replicaCount").(int)
	var want []any
	for i := range replicas {
		want = append(want, fmt.Sprintf("%s-%d.%[1]s:4317", worker.Get("fullnameOverride"), i))
	}
	if diff := cmp.Diff(want, valuesOf("balancer").Get("alternateConfig::"+hostnames)); diff != "" {
		t.Error(diff)
	}
}

// install runs what the chart would give a pod of a tier, on ports that are free.
func install(t *testing.T, tier string, more ...string) *collector {
	t.Helper()
	config := string(must(json.Marshal(valuesOf(tier).Get("alternateConfig"))))
	config = strings.NewReplacer(
		"}:4317", "}:${env:GRPC_PORT}", "}:4318", "}:${env:HTTP_PORT}", "}:8889", "}:${env:METRICS_PORT}",
		"}:13133", "}:${env:HEALTH_PORT}", ":8888", `:"${env:TELEMETRY_PORT}"`,
	).Replace(config)
	c := launchFrom(t, "yaml:"+strings.Join(append([]string{config}, more...), "\nyaml:"), "MY_POD_IP=127.0.0.1")
	c.await("the health check", c.isHealthy)
	return c
}

// TestPrometheusAnswersEveryQuery has the chart's two tiers count, and asks what the dashboard and the rules do.
func TestPrometheusAnswersEveryQuery(t *testing.T) {
	promtest.Program(t, "prometheus")
	const quick = "connectors::genai_usage: {settle_within: 2s, metrics_flush_interval: 200ms}"
	workers := []*collector{install(t, "worker", quick), install(t, "worker", quick)}
	balancer := install(t, "balancer", fmt.Sprintf(`%s: ["127.0.0.1:%d", "127.0.0.1:%d"]`, hostnames, workers[0].grpc, workers[1].grpc))
	// Only a Collector that is short of room has the counters of losses.
	cramped := launch(t, "production.yaml\nyaml:connectors::genai_usage: {max_spans: 20, max_series: 4, settle_within: 2s, metrics_flush_interval: 200ms}")
	var targets []string
	for _, c := range append(workers, cramped) {
		targets = append(targets, fmt.Sprint("localhost:", c.metrics))
	}
	prometheus := promtest.Start(t, targets...)

	// An agent that reached another worker than its calls would be counted on top of them, or be unresolved.
	const runs = 40
	for n := range byte(runs) {
		for _, s := range corpus.InEndOrder(corpus.Load(t, "basic-duplicated").Spans) {
			s.TraceID[0] = n
			must(0, balancer.post([]genaiusage.Span{s}))
		}
	}
	prometheus.Await(t, "genaiusage_usage_input_tokens_total", "", map[string]int64{"": runs * 4200})
	prometheus.Await(t, "genaiusage_unresolved_input_tokens_total or vector(0)", "", map[string]int64{"": 0})
	prometheus.Await(t, "count(count by (instance) (genaiusage_calls_total))", "", map[string]int64{"": 2})

	for batch := range slices.Chunk(traffic(t), 200) {
		must(0, balancer.post(batch))
		must(0, cramped.post(batch))
	}
	hasResults := func(query string) { prometheus.Await(t, "count("+query+") > bool 0", "", map[string]int64{"": 1}) }
	alerts := checkRules(t, hasResults)
	checkDashboard(t, hasResults, alerts)
}

// traffic has tenants, priced and unpriced models, receipts and every kind of doubt.
func traffic(t *testing.T) []genaiusage.Span {
	t.Helper()
	spans := corpus.AtOnce(corpus.RunsWithReceipts(0, 50, sim.Faults{}))
	for _, c := range corpus.All(t) {
		for _, s := range corpus.InEndOrder(c.Spans) {
			s.Resource = append(slices.Clone(s.Resource), attribute.String("tenant.id", "north"))
			spans = append(spans, s)
		}
	}
	return spans
}

var (
	selector = regexp.MustCompile(`genaiusage_\w+_total(\{[^}]*\})?`)
	grouping = regexp.MustCompile(`by \((\w[\w, ]*)\) \((?:\w+\()?(genaiusage_\w+)`)
)

// checkNames fails for a counter or a label that no series has. An "or" or a quiet alert would hide that.
func checkNames(query string, hasResults func(string)) {
	for _, series := range selector.FindAllString(query, -1) {
		hasResults(series)
	}
	for _, found := range grouping.FindAllStringSubmatch(query, -1) {
		for label := range strings.SplitSeq(found[1], ", ") {
			hasResults(fmt.Sprintf(`%s{%s!=""}`, found[2], label))
		}
	}
}

// checkRules returns the names of the alerts. When each fires is tested by promtool, on a day of data.
func checkRules(t *testing.T, hasResults func(string)) (alerts []string) {
	t.Helper()
	var file struct {
		Groups []struct {
			Rules []struct {
				Alert string `mapstructure:"alert"`
				Expr  string `mapstructure:"expr"`
			} `mapstructure:"rules"`
		} `mapstructure:"groups"`
	}
	must(0, must(confmaptest.LoadConf("../examples/service/rules.yml")).Unmarshal(&file, confmap.WithIgnoreUnused()))
	for _, rule := range file.Groups[0].Rules {
		checkNames(rule.Expr, hasResults)
		if rule.Alert == "" {
			hasResults(rule.Expr)
			continue
		}
		hasResults("(" + rule.Expr + ") or vector(0)")
		alerts = append(alerts, rule.Alert)
	}
	return alerts
}

func checkDashboard(t *testing.T, hasResults func(string), alerts []string) {
	t.Helper()
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	must(0, json.Unmarshal(must(os.ReadFile("deploy/dashboard.json")), &dashboard))
	variables := strings.NewReplacer("$service", ".*", "$__range", "1h", "$__rate_interval", "1m")
	var shownAlerts []string
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			query := variables.Replace(target.Expr)
			if found := regexp.MustCompile(`alertname=~"(.*?)"`).FindStringSubmatch(query); found != nil {
				shownAlerts, query = strings.Split(found[1], "|"), query+" or vector(0)" // this Prometheus has loaded no rules
			}
			checkNames(query, hasResults)
			hasResults(query)
		}
	}
	if diff := cmp.Diff(alerts, shownAlerts); diff != "" {
		t.Errorf("the dashboard shows other alerts than the rules have:\n%s", diff)
	}
}
