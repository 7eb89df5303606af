package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
	"github.com/genaiusage/genaiusage/internal/testkit/mockprovider"
	"github.com/genaiusage/genaiusage/internal/testkit/promtest"
	"github.com/genaiusage/genaiusage/ledger"
)

type running struct {
	*service
	*httptest.Server
	provider *mockprovider.Server
	exporter *tracetest.InMemoryExporter
	log      bytes.Buffer
}

func start(t *testing.T) *running {
	t.Helper()
	r := &running{provider: mockprovider.StartSlow(2 * time.Millisecond), exporter: tracetest.NewInMemoryExporter()}
	t.Cleanup(r.provider.Close)
	var err error
	book := ledger.NewWriter(io.Discard)
	t.Cleanup(func() { _ = book.Shutdown(context.Background()) })
	if r.service, err = newService(r.provider.URL, r.exporter, book, slog.New(slog.NewTextHandler(&r.log, nil))); err != nil {
		t.Fatal(err)
	}
	r.Server = httptest.NewServer(r.service)
	t.Cleanup(r.Close)
	return r
}

func (r *running) get(t *testing.T, path string) (status int, body string) {
	t.Helper()
	response, err := r.Client().Get(r.URL + path)
	if err != nil {
		t.Error(err)
		return 0, ""
	}
	defer func() { _ = response.Body.Close() }()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

const clients, requestsEach = 16, 20

func (r *running) load(t *testing.T) {
	t.Helper()
	var wg sync.WaitGroup
	for client := range clients {
		wg.Go(func() {
			for i := range requestsEach {
				query := url.Values{"tenant": {fmt.Sprint("tenant-", (client+i)%5)}, "q": {fmt.Sprint("Plan trip ", client*i, " at once.")}}
				if status, body := r.get(t, "/ask?"+query.Encode()); status != http.StatusOK {
					t.Errorf("%d: %s", status, body)
				}
			}
		})
	}
	wg.Wait()
}

func TestATenthIsExportedAndAllIsCounted(t *testing.T) {
	r := start(t)
	r.load(t)
	if err := r.traces.ForceFlush(t.Context()); err != nil {
		t.Fatal(err)
	}
	sample := genaiusage.Analyze(genaiusage.FromReadOnly(r.exporter.GetSpans().Snapshots()))
	if flat, total := corpus.Bill(sample.FlatSum), corpus.Bill(sample.Total); flat[0] != 3*total[0] || sample.GenAITraces > clients*requestsEach/4 {
		t.Errorf("%d traces were exported, with a flat sum of %v for %v", sample.GenAITraces, flat, total)
	}
	_, metrics := r.get(t, "/metrics")
	var counted float64
	for line := range strings.Lines(metrics) {
		var n float64
		if strings.HasPrefix(line, "genaiusage_usage_input_tokens_total{") {
			_, _ = fmt.Sscan(line[strings.LastIndexByte(line, ' '):], &n) // a bad number leaves the sum short
		}
		counted += n
	}
	if billed := corpus.Bill(r.provider.Ledger())[0]; int64(counted) != billed {
		t.Errorf("counted %v input tokens, for a bill of %d", counted, billed)
	}
	if lines := strings.Count(r.log.String(), "\n"); lines != 1 {
		t.Errorf("the log has %d lines:\n%s", lines, &r.log)
	}
}

func TestTheBudgetStopsARunawayAgent(t *testing.T) {
	r := start(t)
	status, body := r.get(t, "/ask?q=Search+"+mockprovider.Forever)
	var billed, last float64
	for _, c := range r.provider.Calls() {
		count := func(c genaiusage.Count) float64 { n, _ := c.Value(); return float64(n) }
		// Against input, Claude's output costs 5 times as much, a read from the cache a tenth, and a write a quarter more.
		asInput := count(c.Usage.Input) + 5*count(c.Usage.Output) - 0.9*count(c.Usage.CacheRead) + 0.25*count(c.Usage.CacheWrite)
		last = asInput * map[string]float64{planner.model: 3e-6, researcher.model: 1e-6}[c.Model]
		billed += last
	}
	if status != http.StatusTooManyRequests || billed < requestLimit || billed-last >= requestLimit || !strings.Contains(body, "of a limit of $0.10") {
		t.Errorf("%d %q, after a bill of $%v", status, body, billed)
	}
}

func TestPrometheusHasTheLedger(t *testing.T) {
	r := start(t)
	prometheus := promtest.Start(t, r.Listener.Addr().String())
	r.load(t)
	prometheus.AwaitLedger(t, r.provider.Calls())
	// Each of a request's four chats and two agents restates what is beneath it.
	prometheus.Await(t, `genaiusage_findings_total{genaiusage_severity="error",genaiusage_rule="nested_usage"}`, "genaiusage_scope_version",
		map[string]int64{"1.4.0": 6 * clients * requestsEach})
}

func TestPrometheusRules(t *testing.T) {
	if out, err := exec.CommandContext(t.Context(), promtest.Program(t, "promtool"), "test", "rules", "rules_test.yml").CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, out)
	}
}
