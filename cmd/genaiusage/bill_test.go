package main

import (
	"encoding/csv"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
	"github.com/genaiusage/genaiusage/internal/testkit/month"
)

func writeFile(tb testing.TB, name, text string) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		tb.Fatal(err)
	}
	return path
}

func otlp(runs []month.Run) string {
	var text []byte
	for part := range slices.Chunk(runs, 20) {
		text = corpus.AppendOTLP(text, month.Spans(part))
	}
	return string(text)
}

// billFlags gives OpenAI's pages and Anthropic's CSV.
func billFlags(tb testing.TB, runs []month.Run) (flags []string) {
	tb.Helper()
	for _, format := range []month.Format{month.Formats[0], month.Formats[4]} {
		for _, page := range format.Write(month.Rows(runs, format.Provider, 24*time.Hour)) {
			flags = append(flags, "--bill", writeFile(tb, format.Name, page))
		}
	}
	return flags
}

// troubled returns the traces of a month in which two agents double their usage, and two days have a fault.
func troubled(runs []month.Run) (traced []month.Run) {
	for _, r := range runs {
		r.IsDoubled, r.HidesCache = r.Model == month.Sonnet || r.Model == month.GPT, r.Day() == 10 && r.Model == month.Haiku
		if r.Day() != 18 || r.Model != month.GPT {
			traced = append(traced, r)
		}
	}
	return traced
}

func TestABillWithFaults(t *testing.T) {
	runs := month.Runs(1, 2000)
	got, stderr, status := command(t, otlp(troubled(runs)), append(billFlags(t, runs), "audit", "-", "--by", "tenant.id,model", "--by", "scope", "--fail-on", "never")...)
	if checkGolden(t, "bill.txt", got+stderr); status != exitFindings {
		t.Errorf("the status is %d", status)
	}
}

func TestASampleAgainstABill(t *testing.T) {
	runs := month.Runs(2, 20_000)
	flags, kept := append(billFlags(t, runs), "-"), month.Sample(runs, 1, 0.1, false)
	if r, status := auditJSON(t, otlp(kept), flags...); status != exitFindings || r.Bill.Verdict != genaiusage.BillSampled || r.Sampling != nil {
		t.Errorf("with no rate: status %d, %s", status, r.Bill.Verdict)
	}
	given, status := auditJSON(t, otlp(kept), append(flags, "--sample-rate", "10%")...)
	stated, _ := auditJSON(t, otlp(month.Sample(runs, 1, 0.1, true)), flags...)
	if diff := cmp.Diff(given.Sampling, stated.Sampling) + cmp.Diff(given.Bill.Lines, stated.Bill.Lines); diff != "" {
		t.Errorf("a rate in the trace state gives another result:\n%s", diff)
	}
	if want := genaiusage.Analyze(month.Spans(kept)).Total; status != exitOK || given.Exact || given.Total != want || given.Sampling.Rate != 0.1 || given.Sampling.TooSmall ||
		float(given.Sampling.Estimate.Input) != 10*float(want.Input) {
		t.Errorf("status %d, exact %v, total %v, %+v", status, given.Exact, given.Total, given.Sampling)
	}
	got, stderr, _ := command(t, otlp(month.Sample(runs, 1, 0.1, true)), slices.Concat([]string{"audit", "--until", "2026-11-03"}, flags)...)
	checkGolden(t, "sampled.txt", got+stderr)
}

func TestSlicesAddUp(t *testing.T) {
	runs := month.Runs(3, 600)
	for i := range runs {
		runs[i].IsDoubled = true
	}
	r, _ := auditJSON(t, otlp(runs), append(billFlags(t, runs), "-", "--since", "2026-11-10", "--until", "2026-11-12T01:00:00+01:00", "--by", "day,tenant.id", "--by", "scope", "--by", "service")...)
	want := genaiusage.Analyze(month.Spans(slices.DeleteFunc(runs, func(r month.Run) bool { return r.Day() != 10 && r.Day() != 11 })))
	if r.Total != want.Total || r.FlatSum != want.FlatSum || r.Traces != want.GenAITraces || !r.Bill.Matches || len(r.Bill.Lines) != 8 {
		t.Errorf("got %v of %d traces on %d lines, want %v of %d", r.Total, r.Traces, len(r.Bill.Lines), want.Total, want.GenAITraces)
	}
	for by, lines := range r.ByAttribute {
		var sum line
		for _, l := range lines {
			l.records = 1
			sum.add(l)
		}
		if sum.Usage != r.Total || sum.FlatSum != r.FlatSum || math.Abs(sum.Cost.USD-r.Cost.USD) > 1e-6 || math.Abs(sum.FlatCost.USD-r.FlatCost.USD) > 1e-6 {
			t.Errorf("%s adds up to %+v", by, sum)
		}
	}
	if first, scopes := r.ByAttribute["day,tenant.id"][0], r.ByAttribute["scope"]; first.Values[0] != "2026-11-10" || len(scopes) != 2 || scopes[1].Usage != (genaiusage.Usage{}) {
		t.Errorf("the first line is %+v, and the scopes are %+v", first, scopes)
	}
}

const hostile = `=cmd()<script>alert(1)</script>`

func hostileRuns() []month.Run {
	runs := troubled(month.Runs(4, 50))
	for i := range runs {
		runs[i].Agent, runs[i].Tenant = hostile, "a;@b\n\x1b[2J"
	}
	runs[0].Model.Requested = hostile
	return runs
}

func TestTheCSVHasEachCallAsText(t *testing.T) {
	path := filepath.Join(t.TempDir(), "calls.csv")
	r, _ := auditJSON(t, otlp(hostileRuns()), "-", "--csv", path, "--by", "tenant.id")
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
	if err != nil || len(rows) != r.ModelCalls+1 {
		t.Fatalf("%d rows for %d calls: %v", len(rows), r.ModelCalls, err)
	}
	cell := func(row []string, column string) string { return row[slices.Index(rows[0], column)] }
	var input, usd float64
	for _, row := range rows[1:] {
		n, _ := strconv.ParseFloat(cell(row, "input_tokens"), 64)
		price, _ := strconv.ParseFloat(cell(row, "cost_usd"), 64)
		input, usd = input+n, usd+price
	}
	if input != float(r.Total.Input) || math.Abs(usd-r.Cost.USD) > 1e-6 {
		t.Errorf("the rows add up to %v tokens and $%v, want %v and %v", input, usd, r.Total, r.Cost)
	}
	got := []string{cell(rows[1], "model"), cell(rows[1], "agent"), cell(rows[1], "tenant.id"), cell(rows[1], "cost_usd"), cell(rows[1], "unpriced")}
	if diff := cmp.Diff([]string{"'" + hostile, "'" + hostile, `a;'@b\n\x1b[2J`, "", "true"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestOwnPrices(t *testing.T) {
	const file = "basic-duplicated.otlp.jsonl"
	r, _ := auditJSON(t, "", file, "--prices", writeFile(t, "rates.csv", "model,input,output\nmodel-m,10,100\n"))
	if want := (genaiusage.Cost{USD: 0.073, PricedCalls: 3}); r.Cost != want || r.ByModel[0].Cost.PricedCalls != 3 || r.FlatCost.USD != 2*want.USD {
		t.Errorf("the cost is %v, and that of a flat sum %v", r.Cost, r.FlatCost)
	}
	misspelt := writeFile(t, "rates.csv", "model,input,output\ngpt4o,1,1\ngpt-5-mini,1,1\nclaude-sonnet-4-5,1,1\nclaude-haiku-4-5,1,1\n")
	if r, _ := auditJSON(t, otlp(month.Runs(1, 50)), "-", "--prices", misspelt); !slices.Equal(r.Prices.AtListPrice, []string{"gpt-4o"}) {
		t.Errorf("these are at list prices: %q", r.Prices.AtListPrice)
	}
	if r, _ := auditJSON(t, "", file); r.Cost != (genaiusage.Cost{UnpricedCalls: 3}) || !slices.Equal(r.Prices.UnpricedModels, []string{"model-m"}) {
		t.Errorf("an unknown model costs %v, with %+v", r.Cost, r.Prices)
	}
}

func TestAKeyThatNoSpanHas(t *testing.T) {
	for key, want := range map[string]string{"tenant": `"tenant.id"`, "tennant_id": `"tenant.id"`, "agnt": `"agent"`, "gen_ai.tool.name": "on no model call"} {
		if _, stderr, status := command(t, otlp(month.Runs(1, 5)), "audit", "-", "--by", "day,"+key); status != exitOK || !strings.Contains(stderr, want) {
			t.Errorf("%s: status %d: %s", key, status, stderr)
		}
	}
}

func TestABreakdownByWhatAnExportHasLost(t *testing.T) {
	bare := strings.ReplaceAll(otlp(month.Runs(1, 5)), `"service.name"`, `"unread"`)
	for _, key := range []string{"service", "team"} {
		if _, stderr, _ := command(t, bare, "audit", "-", "--by", key); !strings.Contains(stderr, "no resource") {
			t.Errorf("%s: %q", key, stderr)
		}
	}
}

// The manual's example is two days in which one agent doubles its usage, and one model's calls go untraced.
func TestTheManualsInvoice(t *testing.T) {
	runs := slices.DeleteFunc(month.Runs(3, 400), func(r month.Run) bool { return r.Day() < 2 || r.Day() > 3 || r.Model.Provider != "openai" })
	var traced []month.Run
	for _, r := range runs {
		if r.IsDoubled = r.Model == month.GPT; r.Day() == 2 || r.Model == month.GPT {
			traced = append(traced, r)
		}
	}
	checkGolden(t, "../invoice/traces.jsonl", otlp(traced))
	checkGolden(t, "../invoice/usage.csv", month.Formats[1].Write(month.Rows(runs, "openai", 24*time.Hour))[0])

	// Its invoice is a week with a discount, with searches, and with a job that ran untraced on one day.
	isElsewhere := func(r month.Run) bool { return r.Day() > 7 || r.Model != month.Sonnet && r.Model != month.Opus }
	week := slices.DeleteFunc(month.Priced(3, 700, 3), isElsewhere)
	job := month.Job(4, 300, &month.Offers[6], func(day int) bool { return day == 5 })
	checkGolden(t, "../invoice/costs.csv", month.CostFormats["plain.csv"](month.Costs(slices.Concat(week, job), "", 0.15)))
	checkGolden(t, "../invoice/week.jsonl", otlp(week))
	checkGolden(t, "../invoice/broken-cache.jsonl", otlp(withoutCache(week, "research")))
}

func TestOverlappingBillsAreSettledAsTheErrorSays(t *testing.T) {
	runs := month.Runs(5, 200)
	export := func(keep func(month.Run) bool) string {
		kept := slices.DeleteFunc(slices.Clone(runs), func(r month.Run) bool { return !keep(r) })
		return writeFile(t, "a=b.csv", month.Formats[5].Write(month.Rows(kept, "", 24*time.Hour))[0])
	}
	north, others := export(func(r month.Run) bool { return r.Tenant == "north" }), export(func(r month.Run) bool { return r.Tenant != "north" })
	early := export(func(r month.Run) bool {
		return r.Tenant == "north" && r.Calls[0].Start.Before(month.Start.Add(348*time.Hour))
	})
	if _, stderr, status := command(t, otlp(runs), "audit", "-", "--bill", north, "--bill", others); status != 2 || !strings.Contains(stderr, "--bill-of ACCOUNT=FILE") {
		t.Errorf("status %d: %s", status, stderr)
	}
	r, status := auditJSON(t, otlp(runs), "-", "--bill-of", "north="+early, "--bill-of", "north="+north, "--bill-of", "others="+others, "--tolerance", "0")
	if status != exitOK || !r.Bill.Matches {
		t.Errorf("status %d: %s", status, r.Bill)
	}
	if _, stderr, status := command(t, "", "audit", "-", "--bill-of", north[:strings.IndexByte(north, '=')]); status != 2 || !strings.Contains(stderr, "prod=usage.csv") {
		t.Errorf("without an account, status %d: %s", status, stderr)
	}
}

func TestTheReportSaysWhatABillLeavesOut(t *testing.T) {
	runs := month.Runs(5, 200)
	pages := month.Formats[2].Write(month.Rows(runs, "anthropic", 24*time.Hour))
	text := strings.Replace(strings.Join(slices.Delete(pages, 1, 2), ""), `"web_search_requests":0`, `"web_search_requests":3`, 1)
	for name, traced := range map[string][]month.Run{
		"traced": runs, "untraced": slices.DeleteFunc(slices.Clone(runs), func(r month.Run) bool { return r.Day() > 7 && r.Day() <= 14 }),
	} {
		got, _, status := command(t, otlp(traced), "audit", "-", "--bill", writeFile(t, "bill.json", text))
		got = strings.Join(strings.Fields(got), " ")
		for _, want := range []string{"The bill is incomplete", "lacks the page that starts at 2026-11-08", "web_search_requests"} {
			if status != exitFindings || strings.Count(got, want) != 1 {
				t.Errorf("%s: status %d, want %q once in %s", name, status, want, got)
			}
		}
		if strings.Contains(got, "matches") {
			t.Errorf("%s: an incomplete bill is said to match: %s", name, got)
		}
	}
}

func TestAMonthComesToItsDollars(t *testing.T) {
	runs := month.Priced(2, 3000, 5)
	r, _ := auditJSON(t, otlp(runs), "-")
	if want := month.USD(runs...); math.Abs(r.Cost.USD-want) > 1e-4 || r.Cost.UnpricedCalls > 0 {
		t.Errorf("the cost is %v, for a ledger of $%v", r.Cost, want)
	}
}
