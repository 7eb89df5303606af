package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
	"github.com/genaiusage/genaiusage/internal/testkit/month"
	"github.com/genaiusage/genaiusage/internal/testkit/sim"
	"github.com/genaiusage/genaiusage/ledger"
)

// ledgerOf audits some spans, and writes their ledger into a folder.
func ledgerOf(t *testing.T, dir, name string, spans []genaiusage.Span) string {
	t.Helper()
	path := filepath.Join(dir, name+".jsonl")
	if _, stderr, status := command(t, string(corpus.AppendOTLP(nil, spans)), "audit", "-", "--by", "tenant.id", "--ledger", path); status == exitCannotRun {
		t.Fatal(stderr)
	}
	return path
}

// figuresOf leaves out what only spans can tell.
func figuresOf(r *report) report {
	return report{
		Total: r.Total, Unresolved: r.Unresolved, FlatSum: r.FlatSum, UnknownCalls: r.UnknownCalls, Exact: r.Exact, Cost: r.Cost, FlatCost: r.FlatCost,
		Traces: r.Traces, ExactTraces: r.ExactTraces, ModelCalls: r.ModelCalls, VerifiedCalls: r.VerifiedCalls, ByModel: r.ByModel, ByAgent: r.ByAgent, ByAttribute: r.ByAttribute,
	}
}

// asInALedger allows for the copies that a ledger adds to their calls, and so does not count.
var asInALedger = cmp.Options{
	cmpopts.EquateApprox(0, 1e-6),
	cmp.FilterPath(func(p cmp.Path) bool { return strings.HasSuffix(p.String(), "FlatCost.PricedCalls") }, cmp.Ignore()),
}

func checkSameFigures(t *testing.T, want, got *report) {
	t.Helper()
	if diff := cmp.Diff(figuresOf(want), figuresOf(got), cmpopts.IgnoreUnexported(report{}, line{}), asInALedger); diff != "" {
		t.Error(diff)
	}
}

func TestAMonthIsTheSumOfItsLedgers(t *testing.T) {
	runs := month.Runs(3, 1500)
	traced, flags := troubled(runs), append(billFlags(t, runs), "--by", "tenant.id")
	want, _ := auditJSON(t, otlp(traced), append(flags, "-")...)
	for _, overlap := range []time.Duration{0, time.Hour} {
		dir := t.TempDir()
		for day := range month.Days {
			from, to := month.Start.AddDate(0, 0, day).Add(-overlap), month.Start.AddDate(0, 0, day+1)
			isElsewhere := func(r month.Run) bool { return r.Calls[0].Start.Before(from) || !r.Calls[0].Start.Before(to) }
			ledgerOf(t, dir, fmt.Sprint(day), month.Spans(slices.DeleteFunc(slices.Clone(traced), isElsewhere)))
		}
		got, _ := auditJSON(t, "", append(flags, dir, "--html", filepath.Join(t.TempDir(), "page.html"))...)
		checkSameFigures(t, &want, &got)
		if diff := cmp.Diff(want.Bill.Lines, got.Bill.Lines, asInALedger); diff != "" || got.Ledgers != month.Days {
			t.Errorf("%d ledgers that overlap by %v:\n%s", got.Ledgers, overlap, diff)
		}
	}
}

func TestARunThatExportsCutIsTheBillOrDoubt(t *testing.T) {
	runs := month.Priced(4, 40, 3)
	var billed int64
	var before, after []genaiusage.Span
	for i, r := range runs {
		spans := month.Spans(runs[i : i+1])
		before, after = append(before, spans[:i%len(spans)]...), append(after, spans[i%len(spans):]...)
		for _, c := range r.Calls {
			billed += c.Input
		}
	}
	dir := t.TempDir()
	r, _ := auditJSON(t, "", ledgerOf(t, dir, "1", before), ledgerOf(t, dir, "2", after))
	if number(r.Total.Input) != billed || r.Exact {
		t.Errorf("the total is %v and %v is unresolved, for a bill of %d", r.Total, r.Unresolved, billed)
	}
}

func TestExportsThatBeginAlikeGiveLedgersOfDifferentNames(t *testing.T) {
	spans, names := month.Spans(month.Runs(1, 3)), map[string]bool{}
	for _, export := range [][]genaiusage.Span{spans, spans, spans[:len(spans)-1]} {
		for c, err := range ledger.ReadFiles(ledgerOf(t, t.TempDir(), "calls", export)) {
			names[must(c, err).Ledger] = true
		}
	}
	if len(names) != 2 {
		t.Errorf("two exports give the names %v", names)
	}
}

func TestALedgerBesideItsTracesCountsOnce(t *testing.T) {
	for _, path := range []string{"../receipts-v1.otlp.jsonl", "py-litellm-gateway-unpropagated.otlp.jsonl", "basic-duplicated.otlp.jsonl", "report-advisor-tokens-in-details.otlp.jsonl"} {
		book := filepath.Join(t.TempDir(), "calls.jsonl")
		want, _ := auditJSON(t, "", path, "--ledger", book)
		text, err := os.ReadFile(book)
		if err != nil {
			t.Fatal(err)
		}
		for _, inputs := range [][]string{{book}, {book, path}, {"-", book}} {
			got, _ := auditJSON(t, string(text), inputs...)
			if got.Total != want.Total || got.Cost != want.Cost || got.ModelCalls != want.ModelCalls || got.VerifiedCalls != want.VerifiedCalls || got.Exact != want.Exact {
				t.Errorf("%v gives %+v, want %+v", inputs, figuresOf(&got), figuresOf(&want))
			}
		}
	}
}

func TestALedgerKeepsItsCostsUnlessItIsGivenRates(t *testing.T) {
	runs := month.Priced(5, 200, 3)
	dir, rates := t.TempDir(), writeFile(t, "rates.csv", "model,input,output,web_search\ngpt-4o,100,100,10\n")
	unpriced, own := filepath.Join(dir, "unpriced.jsonl"), filepath.Join(dir, "own.jsonl")
	auditJSON(t, otlp(runs), "-", "--prices", "none", "--ledger", unpriced)
	atOwnRates, _ := auditJSON(t, otlp(runs), "-", "--prices", rates, "--ledger", own)
	for want, args := range map[*genaiusage.Cost][]string{
		{USD: month.USD(runs...)}: {unpriced}, &atOwnRates.Cost: {own}, {USD: atOwnRates.Cost.USD}: {unpriced, "--prices", rates},
	} {
		if got, _ := auditJSON(t, "", args...); math.Abs(got.Cost.USD-want.USD) > 1e-4 {
			t.Errorf("%v costs %v, want $%v", args, got.Cost, want.USD)
		}
	}
}

func TestALedgerIsNotOverwrittenByAReport(t *testing.T) {
	book := ledgerOf(t, t.TempDir(), "calls", month.Spans(month.Runs(1, 3)))
	if _, stderr, status := command(t, "", "audit", "basic-duplicated.otlp.jsonl", "--output", book); status != exitCannotRun || !strings.Contains(stderr, "is a ledger") {
		t.Errorf("status %d: %s", status, stderr)
	}
}

func TestALedgerOfASampleIsASample(t *testing.T) {
	runs, book := month.Runs(1, 600), filepath.Join(t.TempDir(), "calls.jsonl")
	want, _ := auditJSON(t, otlp(month.Sample(runs, 1, 0.1, false)), "-", "--sample-rate", "10%", "--ledger", book)
	got, _ := auditJSON(t, "", book, "--tree")
	if diff := cmp.Diff(want.Sampling, got.Sampling, asInALedger); diff != "" || got.Exact {
		t.Errorf("exact is %v:\n%s", got.Exact, diff)
	}
	whole := ledgerOf(t, t.TempDir(), "all", month.Spans(runs))
	if got, _ := auditJSON(t, otlp(month.Sample(runs, 1, 0.1, true)), "-", whole); got.Sampling != nil {
		t.Errorf("a ledger of all traffic is scaled up: %+v", got.Sampling)
	}
}

func TestABaselineIsPricedAsTheTracesAre(t *testing.T) {
	traces, book := otlp(month.Runs(1, 50)), filepath.Join(t.TempDir(), "calls.jsonl")
	auditJSON(t, traces, "-", "--prices", writeFile(t, "rates.csv", "model,input,output\ngpt-4o,0.1,0.1\n"), "--ledger", book)
	if r, status := auditJSON(t, traces, "-", "--baseline", book, "--max-increase", "0%"); status != exitOK {
		t.Errorf("%+v", r.Limits)
	}
}

func TestALedgerKeepsEachRunsFlatSumWhereverItsReceiptsAre(t *testing.T) {
	var spans []genaiusage.Span
	for seed := range uint64(60) {
		if run := sim.WithReceipts(seed, sim.Faults{}); run.Habits.Receipts.Context == "none" && run.Habits.Layers == nil && run.Habits.Twist == "" {
			spans = append(spans, run.Spans...)
		}
	}
	flatByTrace := func(r report) map[string]uint64 {
		sums := map[string]uint64{}
		for _, l := range r.ByAttribute["trace"] {
			if size(l.FlatSum) > 0 {
				sums[l.Name] = size(l.FlatSum)
			}
		}
		return sums
	}
	want, _ := auditJSON(t, string(corpus.AppendOTLP(nil, spans)), "-", "--by", "trace")
	got, _ := auditJSON(t, "", ledgerOf(t, t.TempDir(), "calls", spans), "--by", "trace")
	if diff := cmp.Diff(flatByTrace(want), flatByTrace(got)); diff != "" || len(flatByTrace(want)) == 0 {
		t.Error(diff)
	}
}

func TestARunThatFailsLeavesAnEarlierLedger(t *testing.T) {
	dir := t.TempDir()
	book := ledgerOf(t, dir, "calls", month.Spans(month.Runs(1, 3)))
	before := string(must(os.ReadFile(book)))
	_, stderr, status := command(t, "", "run", "--ledger", book, "--", os.Args[0], "agent", "--fail")
	beside := must(filepath.Glob(filepath.Join(dir, "calls.new-*.jsonl")))
	if string(must(os.ReadFile(book))) != before || len(beside) != 1 || !strings.Contains(stderr, beside[0]) {
		t.Fatalf("status %d, with %v beside it: %s", status, beside, stderr)
	}
	if r, _ := auditJSON(t, "", beside[0]); corpus.Bill(r.Total) != agentBill {
		t.Errorf("the new ledger has %v", r.Total)
	}
}

func TestALedgerOfInputThatBrokeOffIsNotExact(t *testing.T) {
	dir := t.TempDir()
	night, whole := filepath.Join(dir, "night.jsonl"), filepath.Join(dir, "month.jsonl")
	traces, day := otlp(month.Runs(1, 200)), func(n int) string { return month.Start.AddDate(0, 0, n).Format(time.DateOnly) }
	want, _ := auditJSON(t, traces+`{"resourceSpans":[`, "-", "--since", day(1), "--until", day(3), "--ledger", night)
	for _, args := range [][]string{{night, "--ledger", whole}, {whole}} {
		got, status := auditJSON(t, "", append(args, "--max-cost", "1000000")...)
		checkSameFigures(t, &want, &got)
		if diff := cmp.Diff([]string{lostBefore + want.Unread[0]}, got.Unread); diff != "" || status != exitFindings {
			t.Errorf("%v has status %d:\n%s", args, status, diff)
		}
	}
	if later, _ := auditJSON(t, traces, "-", night, "--since", day(3)); later.Incomplete {
		t.Errorf("the loss is held against later days: %v", later.Unread)
	}
}

func TestALedgerInAFolderThatIsReadIsNotOverwritten(t *testing.T) {
	dir := t.TempDir()
	book := ledgerOf(t, dir, "calls", month.Spans(month.Runs(1, 30)))
	before := string(must(os.ReadFile(book)))
	_, stderr, status := command(t, "", "audit", dir, "--since", month.Start.AddDate(0, 0, 9).Format(time.DateOnly), "--ledger", book)
	if status != exitCannotRun || !strings.Contains(stderr, "is an input") || string(must(os.ReadFile(book))) != before {
		t.Errorf("status %d: %s", status, stderr)
	}
}

func TestThePageOfALedgerClaimsNothingOfItsSpans(t *testing.T) {
	book := ledgerOf(t, t.TempDir(), "calls", month.Spans(month.Runs(1, 20)))
	page := pageOf(t, string(must(os.ReadFile(book))))
	for text, want := range map[string]bool{"exact for these ledgers, and not verified": true, "these spans": false, "What to fix: nothing": false, "no findings": false} {
		if strings.Contains(page, text) != want {
			t.Errorf("whether the page has %q should be %v", text, want)
		}
	}
}
