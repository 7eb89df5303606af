//go:build unix

package genaiusageprocessor

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
)

// build runs the documented command, which also validates the sample config.
var build = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("./run.sh", "validate", "--config", "config/single.yaml").CombinedOutput()
})

// collector is a real Collector on loopback.
type collector struct {
	t                   *testing.T
	config, output      string
	env                 []string
	grpc, http, metrics int
	health, telemetry   int
	cmd                 *exec.Cmd
	log                 bytes.Buffer
}

var client = http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// choosePorts sets each port to a different one that is free on loopback.
func choosePorts(ports ...*int) {
	var listeners []net.Listener
	for _, port := range ports {
		l := must(net.Listen("tcp", "127.0.0.1:0"))
		address, _ := l.Addr().(*net.TCPAddr)
		*port, listeners = address.Port, append(listeners, l)
	}
	for _, l := range listeners {
		must(0, l.Close())
	}
}

// launch starts a Collector from a file in config, and any further lines of config.
func launch(t *testing.T, config string, env ...string) *collector {
	t.Helper()
	return launchFrom(t, "config/"+config, env...)
}

// launchFrom gives each line of config to the Collector's flag of that name.
func launchFrom(t *testing.T, config string, env ...string) *collector {
	t.Helper()
	if testing.Short() {
		t.Skip("builds a Collector")
	}
	if out, err := build(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	c := &collector{t: t, config: config, env: env, output: filepath.Join(t.TempDir(), "out.jsonl")}
	choosePorts(&c.grpc, &c.http, &c.metrics, &c.health, &c.telemetry)
	c.env = append(c.env, fmt.Sprint("HEALTH_PORT=", c.health), fmt.Sprint("TELEMETRY_PORT=", c.telemetry))
	c.env = append(c.env, fmt.Sprint("GRPC_PORT=", c.grpc), fmt.Sprint("HTTP_PORT=", c.http), fmt.Sprint("METRICS_PORT=", c.metrics), "OUTPUT="+c.output)
	c.start()
	t.Cleanup(c.stop)
	return c
}

func (c *collector) start() {
	c.t.Helper()
	var args []string
	for config := range strings.Lines(c.config) {
		args = append(args, "--config", strings.TrimSpace(config))
	}
	c.cmd = exec.Command("_build/otelcol-genai", args...)
	c.cmd.Env, c.cmd.Stderr = c.env, &c.log
	must(0, c.cmd.Start())
	c.await("the Collector to listen", func() bool { return c.post(nil) == nil })
}

func (c *collector) stop() {
	if c.cmd.ProcessState == nil {
		must(0, c.cmd.Process.Signal(os.Interrupt))
		if err := c.cmd.Wait(); err != nil {
			c.t.Errorf("%v: %s", err, &c.log)
		}
	}
}

func (c *collector) await(what string, done func() bool) {
	c.t.Helper()
	for range 2400 {
		if done() {
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
	c.t.Fatalf("gave up waiting for %s", what)
}

func body(response *http.Response, err error) (string, error) {
	if err != nil {
		return "", err
	}
	text := string(must(io.ReadAll(response.Body)))
	if err := response.Body.Close(); err != nil || response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s", response.Status, text)
	}
	return text, nil
}

func (c *collector) post(spans []genaiusage.Span) error {
	_, err := body(client.Post(fmt.Sprintf("http://localhost:%d/v1/traces", c.http), "application/json", bytes.NewReader(corpus.AppendOTLP(nil, spans))))
	return err
}

func (c *collector) written() int {
	text, _ := os.ReadFile(c.output) // it is not there before the first span
	return bytes.Count(text, []byte(`"spanId"`))
}

// collect waits for so many spans, and then stops the workers and reads them.
func collect(t *testing.T, count int, workers ...*collector) (spans []genaiusage.Span) {
	t.Helper()
	workers[0].await("every span", func() bool {
		missing := count
		for _, w := range workers {
			missing -= w.written()
		}
		return missing <= 0
	})
	for _, w := range workers {
		w.stop()
		spans = append(spans, corpus.ReadFile(t, w.output)...)
	}
	return spans
}

// delivery is a single-trace case, sent in one size of batch.
type delivery struct {
	name  string
	size  int
	spans []genaiusage.Span
}

func deliveries(t *testing.T) (all []delivery, count int) {
	t.Helper()
	for _, c := range corpus.All(t) {
		if len(corpus.ByTrace(c.Spans)) > 1 {
			continue
		}
		for variant, size := range []int{1, 3, 1000} {
			spans := corpus.InEndOrder(c.Spans)
			for i := range spans {
				spans[i].TraceID[15] ^= byte(variant)
			}
			all, count = append(all, delivery{fmt.Sprintf("%s in batches of %d", c.Name, size), size, spans}), count+len(spans)
		}
	}
	return all, count
}

func verify(t *testing.T, mode Mode, all []delivery, exported []genaiusage.Span) {
	t.Helper()
	traces := corpus.ByTrace(exported)
	for _, d := range all {
		got, want := traces[d.spans[0].TraceID.String()], genaiusage.Analyze(d.spans)
		events := corpus.Events(got)
		if len(got) != len(d.spans) || corpus.Bill(genaiusage.Analyze(got).Total) != corpus.Bill(want.Total) {
			t.Errorf("%s: %d spans of %d, or another total", d.name, len(got), len(d.spans))
		}
		for _, f := range want.Findings {
			if f.Rule == genaiusage.RuleNestedUsage && !slices.Contains(corpus.Pick(events, "ancestor.span_id"), f.Span.ID.String()) {
				t.Errorf("%s: no event for %v", d.name, f)
			}
		}
		switch {
		case mode == ModeAnnotate:
			if diff := cmp.Diff(corpus.Fingerprints(d.spans), corpus.Fingerprints(got)); diff != "" {
				t.Errorf("%s:\n%s", d.name, diff)
			}
		case !want.Exact() || corpus.FlatSum(got) == corpus.Bill(want.Total):
		case slices.Contains(corpus.Pick(events, "unrepaired"), "true"):
			t.Logf("%s: left unrepaired, with a finding", d.name)
		default:
			t.Errorf("%s: flat sum %v, total %v", d.name, corpus.FlatSum(got), want.Total)
		}
	}
}

func TestOneCollector(t *testing.T) {
	all, count := deliveries(t)
	for _, mode := range []Mode{ModeAnnotate, ModeRepair} {
		t.Run(string(mode), func(t *testing.T) {
			c := launch(t, "single.yaml", "MODE="+string(mode))
			for _, d := range all {
				for batch := range slices.Chunk(d.spans, d.size) {
					must(0, c.post(batch))
				}
			}
			metrics := must(body(client.Get(fmt.Sprintf("http://localhost:%d/metrics", c.metrics))))
			for _, want := range []string{metricPrefix + "findings", `rule="nested_usage"`, metricPrefix + "evictions"} {
				if !strings.Contains(metrics, want) {
					t.Errorf("the Collector's metrics lack %s", want)
				}
			}
			verify(t, mode, all, collect(t, count, c))
		})
	}
}

func twoTiers(t *testing.T, mode Mode) (balancer *collector, workers []*collector) {
	t.Helper()
	workers = []*collector{launch(t, "single.yaml", "MODE="+string(mode)), launch(t, "single.yaml", "MODE="+string(mode))}
	return launch(t, "balancer.yaml", fmt.Sprint("WORKER_1_PORT=", workers[0].grpc), fmt.Sprint("WORKER_2_PORT=", workers[1].grpc)), workers
}

func TestTwoTiersAndTwoSenders(t *testing.T) {
	all, count := deliveries(t)
	for _, mode := range []Mode{ModeAnnotate, ModeRepair} {
		t.Run(string(mode), func(t *testing.T) {
			balancer, workers := twoTiers(t, mode)
			// Each sender has every other batch of a trace, and neither waits for the other.
			var senders sync.WaitGroup
			for sender := range 2 {
				senders.Go(func() {
					for _, d := range all {
						for i, batch := range slices.Collect(slices.Chunk(d.spans, d.size)) {
							if i%2 == sender {
								must(0, balancer.post(batch))
							}
						}
					}
				})
			}
			senders.Wait()
			verify(t, mode, all, collect(t, count, workers...))
			if workers[0].written() == 0 || workers[1].written() == 0 {
				t.Error("a worker got no span")
			}
		})
	}
}

// A worker that is stopped forgets its traces. Their later spans wait in the
// balancer, and are judged without the earlier ones. Each agent that is then counted twice gets a warning.
func TestAWorkerStopsMidway(t *testing.T) {
	balancer, workers := twoTiers(t, ModeRepair)
	var chats, agents []genaiusage.Span
	began := time.Now().Add(-time.Minute)
	for n := range byte(40) {
		spans := corpus.InEndOrder(corpus.Load(t, "basic-duplicated").Spans)
		for i := range spans {
			spans[i].TraceID[0] = n
			// The runs began a minute ago.
			since := began.Sub(spans[len(spans)-1].Start)
			spans[i].Start, spans[i].End = spans[i].Start.Add(since), spans[i].End.Add(since)
		}
		chats, agents = append(chats, spans[:5]...), append(agents, spans[5])
	}
	must(0, balancer.post(chats))
	balancer.await("the chats", func() bool { return workers[0].written()+workers[1].written() == len(chats) })
	workers[0].stop()
	forgotten := workers[0].written() / 5
	must(0, balancer.post(agents))
	workers[0].start()

	exported := collect(t, len(chats)+len(agents), workers...)
	got := []int64{int64(len(exported)), corpus.FlatSum(exported)[0], corpus.Bill(genaiusage.Analyze(exported).Total)[0], int64(len(corpus.Events(exported)))}
	want := []int64{240, int64(40+forgotten) * 4200, 40 * 4200, 40}
	if diff := cmp.Diff(want, got); diff != "" || forgotten == 0 {
		t.Errorf("spans, flat sum, total and events, with %d traces forgotten:\n%s", forgotten, diff)
	}
}

func TestABalancerWhoseQueueIsFullLosesNoSpanThatItAccepted(t *testing.T) {
	const small = "exporters::load_balancing::protocol::otlp::sending_queue::queue_size: 3"
	for name, balancerOf := range map[string]func(t *testing.T, port int) *collector{
		"balancer.yaml": func(t *testing.T, port int) *collector {
			t.Helper()
			return launch(t, fmt.Sprintf("balancer.yaml\nyaml:%s\nyaml:%s: [localhost:%d]", small, hostnames, port))
		},
		"the chart": func(t *testing.T, port int) *collector {
			t.Helper()
			return install(t, "balancer", small, fmt.Sprintf("%s: [localhost:%d]", hostnames, port))
		},
	} {
		t.Run(name, func(t *testing.T) {
			worker := launch(t, "single.yaml")
			balancer := balancerOf(t, worker.grpc)
			worker.stop()
			const batches = 20
			spans, accepted := corpus.Load(t, "basic-duplicated").Spans[:1], 0
			for n := range byte(batches) {
				spans[0].TraceID[0] = n
				if balancer.post(spans) == nil {
					accepted++
				}
			}
			if accepted == 0 || accepted == batches {
				t.Fatalf("%d of %d batches were accepted", accepted, batches)
			}
			worker.start()
			if got := len(collect(t, accepted, worker)); got != accepted {
				t.Errorf("%d spans of %d have arrived", got, accepted)
			}
		})
	}
}

func TestEachFormatOfTheFileExporterIsRead(t *testing.T) {
	c := corpus.Load(t, "js-strands-and-anthropicsdk-cache")
	want := genaiusage.Analyze(c.Spans)
	for _, settings := range []string{"format: json", "format: proto", "format: json, compression: zstd", "format: proto, compression: zstd"} {
		collector := launch(t, "single.yaml\nyaml:exporters::file: {append: false, "+settings+"}")
		for part := range slices.Chunk(c.Spans, 3) {
			must(0, collector.post(part))
		}
		collector.stop()
		got := genaiusage.Analyze(corpus.ReadFile(t, collector.output))
		if got.Total != want.Total || got.Spans != want.Spans || len(got.Findings) != len(want.Findings) {
			t.Errorf("%s: total %v of %d spans, want %v of %d", settings, got.Total, got.Spans, want.Total, want.Spans)
		}
	}
}
