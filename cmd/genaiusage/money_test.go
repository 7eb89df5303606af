package main

import (
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/tidwall/gjson"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
	"github.com/genaiusage/genaiusage/internal/testkit/month"
	"github.com/genaiusage/genaiusage/internal/testkit/sim"
)

// costFlags gives the cost exports of OpenAI and Anthropic, with a discount of 15%.
func costFlags(tb testing.TB, runs []month.Run) (flags []string) {
	tb.Helper()
	for _, seller := range []string{"openai", "anthropic"} {
		flags = append(flags, "--bill", writeFile(tb, "costs.json", month.CostFormats[seller+".json"](month.Costs(runs, seller, 0.15))))
	}
	return flags
}

// withoutCache returns runs in which the calls of one agent have no cache.
func withoutCache(runs []month.Run, agent string) []month.Run {
	runs = slices.Clone(runs)
	for i := range runs {
		runs[i].Calls = slices.Clone(runs[i].Calls)
		for j := range runs[i].Calls {
			if c := &runs[i].Calls[j]; runs[i].Agent == agent {
				c.CacheRead, c.CacheWrite = 0, 0
			}
		}
	}
	return runs
}

func TestTheChargebackAddsUpToTheInvoiceFromTracesAndFromALedger(t *testing.T) {
	runs := month.Priced(1, 2000, 3)
	want := map[string]float64{}
	for i, r := range runs {
		runs[i].Tenant = strings.Replace(r.Tenant, "tenant-000", hostile, 1)
		if c := month.ChargesOf(r); r.Seller() == "openai" || r.Seller() == "anthropic" {
			want[strings.Replace(r.Tenant, "tenant-000", "'"+hostile, 1)] += 0.85*c.TokensUSD + c.FeesUSD
		}
	}
	job := month.Job(2, 1000, &month.Offers[6], func(day int) bool { return day == 9 })
	want[unallocated] = 0.85 * month.USD(job...)
	atOwnRates := filepath.Join(t.TempDir(), "own.jsonl")
	auditJSON(t, otlp(runs), "-", "--by", "tenant.id", "--prices", writeFile(t, "rates.csv", "model,input,output\n"+month.Offers[6].Model.Billed+",1,1\ngpt-4o,1,1\n"), "--ledger", atOwnRates)
	for _, input := range []string{writeFile(t, "traces.jsonl", otlp(runs)), ledgerOf(t, t.TempDir(), "month", month.Spans(runs)), atOwnRates} {
		path := filepath.Join(t.TempDir(), "tenants.csv")
		r, status := auditJSON(t, "", append(costFlags(t, slices.Concat(runs, job)), input, "--by", "tenant.id", "--chargeback", path, "--fail-on", "never")...)
		got, cents := map[string]float64{}, -math.Round(100*r.Invoice.USD)
		for _, row := range must(csv.NewReader(strings.NewReader(string(must(os.ReadFile(path))))).ReadAll())[1:] {
			got[row[0]] = must(strconv.ParseFloat(row[1], 64))
			cents += math.Round(100 * got[row[0]])
		}
		if diff := cmp.Diff(want, got, cmpopts.EquateApprox(0, 0.011)); diff != "" || cents != 0 || r.Bill != nil || status != exitFindings {
			t.Errorf("%s: status %d, and %v cents are left over:\n%s", input, status, cents, diff)
		}
	}
}

func TestASmallSampleHasOneMarginAndPassesNoInvoice(t *testing.T) {
	runs := month.Priced(1, 10, 1)
	args := []string{"-", "--sample-rate", "10%", "--invoice", fmt.Sprintf("%.2f", 10*month.USD(runs...)), "--fail-on", "never"}
	r, status := auditJSON(t, otlp(runs), args...)
	if status != exitFindings || !r.Sampling.TooSmall || math.Abs(r.Invoice.MarginUSD-*r.Sampling.MarginUSD) > 0.005 {
		t.Errorf("status %d, with a margin of %v for %+v", status, *r.Sampling.MarginUSD, r.Invoice)
	}
	if text, _, _ := command(t, otlp(runs), append([]string{"audit"}, args...)...); !strings.Contains(text, "too small to check the invoice") {
		t.Error(text)
	}
}

func TestTheTextOfAnInvoiceAndAChange(t *testing.T) {
	got, stderr, _ := command(t, "", "audit", "../invoice/broken-cache.jsonl", "--baseline", "../invoice/week.jsonl", "--max-increase", "1%", "--max-cost", "50",
		"--bill", "../invoice/costs.csv", "--by", "tenant.id")
	checkGolden(t, "money.txt", got+stderr)
}

func TestLimits(t *testing.T) {
	runs := month.Runs(1, 200)
	base, _ := auditJSON(t, otlp(runs), "-")
	twice := slices.Concat(runs, runs)
	for i := range runs {
		twice[i].ID++
	}
	with := func(n int, change func(*month.Run)) string {
		changed := withoutCache(runs, "")
		for i := range n {
			change(&changed[i])
		}
		return otlp(changed)
	}
	cancel := func(r *month.Run) { r.Calls[0].IsCancelled = true }
	increase := []string{"--baseline", ledgerOf(t, t.TempDir(), "main", month.Spans(runs)), "--max-increase", "5%"}
	atMost := func(times float64) []string { return []string{"--max-cost", fmt.Sprintf("%.4f", times*base.Cost.USD)} }
	for name, c := range map[string]struct {
		traces string
		flags  []string
		want   limitVerdict
		says   string
	}{
		"the same":                    {otlp(runs), increase, within, "the same as"},
		"a larger suite":              {otlp(twice), increase, within, "the same as"},
		"a broken cache":              {otlp(withoutCache(twice, "research")), increase, exceeded, "The main cause is less cache"},
		"calls that lost their usage": {with(20, cancel), increase, tooDoubtful, "may be as much as"},
		"a model with no rate":        {with(1, func(r *month.Run) { r.Model.Requested = "acme" }), increase, tooDoubtful, "no rate"},
		"the same doubt on each side": {with(20, cancel), []string{"--baseline", writeFile(t, "main.jsonl", with(20, cancel)), "--max-increase", "0%"}, within, ""},
		"a baseline that breaks off":  {otlp(runs), []string{"--baseline", writeFile(t, "main.jsonl", otlp(runs)+`{"resourceSpans":[`), "--max-increase", "5%"}, tooDoubtful, "in the baseline"},
		"below the total":             {otlp(runs), atMost(1.01), within, ""},
		"above the total":             {otlp(twice), atMost(1.01), exceeded, ""},
		"a little doubt":              {with(1, cancel), atMost(1.5), within, ""},
		"doubt that reaches it":       {with(20, cancel), atMost(1.01), tooDoubtful, "may be as much as"},
		"much doubt":                  {with(200, cancel), atMost(1000), tooDoubtful, "usage is missing"},
		"a sample":                    {otlp(month.Sample(runs, 1, 0.5, true)), atMost(0.7), exceeded, ""},
	} {
		r, status := auditJSON(t, c.traces, append(c.flags, "-", "--fail-on", "never")...)
		if l := r.Limits[0]; l.Verdict != c.want || !strings.Contains(l.Explanation, c.says) || (status == exitOK) != (c.want == within) {
			t.Errorf("%s: status %d: %+v", name, status, l)
		}
	}
}

func TestCallsWithNoCostAreNotTakenForFewerCalls(t *testing.T) {
	runs := month.Runs(1, 20)
	baseline := writeFile(t, "main.jsonl", otlp(runs))
	for i := range runs {
		runs[i].Model.Requested = "acme"
	}
	if got, _, _ := command(t, otlp(runs), "audit", "-", "--baseline", baseline); strings.Contains(got, "fewer calls") || !strings.Contains(got, "no rate for") {
		t.Error(got)
	}
}

func TestTheCostliestRunAndItsLoop(t *testing.T) {
	runs := month.Priced(1, 200, 2)
	loop := &runs[slices.IndexFunc(runs, func(r month.Run) bool { return r.Model == month.Opus })]
	for len(loop.Calls) < 61 {
		next := loop.Calls[len(loop.Calls)-1]
		next.Start, next.Input = next.Start.Add(4*time.Second), next.Input+500
		loop.Calls = append(loop.Calls, next)
	}
	id := month.Spans([]month.Run{*loop})[0].TraceID.String()
	r, _ := auditJSON(t, otlp(runs), "-", "--by", "trace", "--by", "hour")
	top, line := r.CostliestRuns[0], r.ByAttribute["trace"][0]
	if diff := cmp.Diff(
		[]any{id, 61, month.USD(*loop), id, 61, []*repeatedTool{{"search", 60, id, 1}}, runs[0].Calls[0].Start.Format("2006-01-02T15:00")},
		[]any{top.TraceID, top.Calls, top.Cost.USD, line.Name, line.Calls, r.RepeatedTools, r.ByAttribute["hour"][0].Name}, cmpopts.EquateApprox(0, 1e-6),
	); diff != "" {
		t.Error(diff)
	}
}

func TestReceiptsWithoutAContextBelongToTheRunOfTheirCalls(t *testing.T) {
	checked := 0
	for seed := uint64(0); checked < 10; seed++ {
		run := sim.WithReceipts(seed, sim.Faults{})
		if h := run.Habits; h.Receipts.Context != "none" || h.Receipts.Spans != "habits" || h.AgentOnly || h.Layers != nil || h.Twist != "" || h.Lost {
			continue
		}
		checked++
		want := map[string]bool{}
		for _, s := range run.Spans {
			if strings.HasPrefix(s.Name, "chat") {
				want[s.TraceID.String()] = true
			}
		}
		r, _ := auditJSON(t, string(corpus.AppendOTLP(nil, run.Spans)), "-")
		if len(r.CostliestRuns) != len(want) {
			t.Errorf("%v has %d runs, and the report lists %+v", &run, len(want), r.CostliestRuns)
		}
	}
}

func TestTheMixedLinesOfALedgerMakeWholeRuns(t *testing.T) {
	const together, waves = 100, 3 * mostOpen / 100
	l := runLog{areMixed: true}
	for wave := range waves {
		for turn := range 3 * together {
			n := wave*together + turn%together
			cost := genaiusage.Cost{USD: float64(waves*together - n), PricedCalls: 1}
			l.add([]genaiusage.Call{{TraceID: trace.TraceID{byte(n >> 8), byte(n)}, Usage: usageOf(10, 1, -1, -1), Cost: cost}}, 1)
		}
		if held := len(l.open) + len(l.older); held > 2*mostOpen {
			t.Fatalf("%d runs are held", held)
		}
	}
	if top := l.finish(waves * together)[0]; l.count != waves*together || top.Calls != 3 || top.Cost.USD != 3*waves*together {
		t.Errorf("of %d runs, the costliest is %+v", l.count, top)
	}
}

// cachingProvider answers as Anthropic does, and reads a system prompt from its cache if it has had it before.
func cachingProvider() http.HandlerFunc {
	var seen sync.Map
	var serial atomic.Int64
	return func(w http.ResponseWriter, r *http.Request) {
		system := gjson.GetBytes(must(io.ReadAll(r.Body)), "system.0.text").Str
		read, written := 0, len(system)/4
		if _, ok := seen.LoadOrStore(system, true); ok {
			read, written = written, 0
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"id":"msg_01a%020d","type":"message","role":"assistant","model":"claude-sonnet-4-6","content":[{"type":"text","text":"It is mild."}],`+
			`"stop_reason":"end_turn","usage":{"input_tokens":12,"cache_read_input_tokens":%d,"cache_creation_input_tokens":%d,"output_tokens":9}}`, serial.Add(1), read, written)
	}
}

func TestRunVerifiesTheSuiteOfPythonClients(t *testing.T) {
	if *clients == "" {
		t.Skip("scripts/writers installs the SDKs and runs this test")
	}
	startMock(t)
	t.Setenv("ANTHROPIC_API_KEY", plantedKey)
	suite := func(flags ...string) (string, int) {
		provider := httptest.NewServer(cachingProvider())
		defer provider.Close()
		t.Setenv("ANTHROPIC_BASE_URL", provider.URL)
		stdout, stderr, status := command(t, "", slices.Concat([]string{"run", "--receipts"}, flags, []string{"--", *clients, "../programs/suite.py"})...)
		return strings.Join(strings.Fields(stdout+stderr), " "), status
	}
	ledger := filepath.Join(t.TempDir(), "main.jsonl")
	if text, status := suite("--ledger", ledger); status != exitOK {
		t.Fatalf("status %d: %s", status, text)
	}
	if text, status := suite("--baseline", ledger, "--max-increase", "10%"); status != exitOK || !strings.Contains(text, "--max-increase passes") {
		t.Errorf("unchanged, the status is %d: %s", status, text)
	}
	t.Setenv("BUST_CACHE", "1")
	if text, status := suite("--baseline", ledger, "--max-increase", "10%"); status != exitFindings || !strings.Contains(text, "The main cause is less cache") {
		t.Errorf("with a broken cache, the status is %d: %s", status, text)
	}
}

func TestTheInvoiceSaysThatSomeInputWasNotRead(t *testing.T) {
	r, _ := auditJSON(t, otlp(month.Runs(1, 20))+`{"resourceSpans":[`, "-", "--invoice", "500")
	if !strings.Contains(strings.Join(r.Invoice.Notes, " "), "could not be read") {
		t.Errorf("the notes are %q", r.Invoice.Notes)
	}
}

func TestAChargebackByCrossedKeysNamesWhatIsMissing(t *testing.T) {
	r, _ := auditJSON(t, otlp(month.Runs(1, 20)), "-", "--invoice", "500", "--by", "tool,model")
	var want, got []string
	for _, l := range r.ByModel {
		want = append(want, "(none) / "+l.Name)
	}
	for _, l := range r.Chargeback.Lines {
		got = append(got, l.Name)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
