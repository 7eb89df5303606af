package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/month"
)

func pageOf(t *testing.T, traces string, flags ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.html")
	auditJSON(t, traces, append(flags, "-", "--html", path)...)
	written, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(written)
}

func TestThePageStandsAloneAndKeepsTextAsText(t *testing.T) {
	text := pageOf(t, otlp(hostileRuns()), "--by", "tenant.id")
	if found := regexp.MustCompile(`<script|\x1b|https?:|src=|url\(|ZgotmplZ`).FindString(text); found != "" || !strings.Contains(text, "invoke_agent =cmd()&lt;script&gt;") {
		t.Errorf("the page has %q, or lacks the span's name", found)
	}
}

func TestThePageDoesNotLetExactPassForVerified(t *testing.T) {
	spans, receipts := contents(t, "basic-nested-per-turn"), contents(t, "../receipts-v1")
	agent := contents(t, "basic-flat-aggregate")
	for traces, want := range map[string]string{
		spans:            "The count is exact for these spans, and not verified.",
		spans + receipts: "The count is exact for these spans, and verified in part.",
		agent + receipts: "The count is exact for these spans, and verified in part.",
		receipts:         "The count is verified.",
	} {
		if text := pageOf(t, traces); !strings.Contains(text, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}

func TestThePageHasEveryTenantAndDayAndStaysSmall(t *testing.T) {
	runs := month.Priced(1, 20_000, 300)
	text := pageOf(t, otlp(runs), append(costFlags(t, runs), "--by", "tenant.id,day")...)
	rows := map[string]bool{}
	for _, found := range regexp.MustCompile(`<td>([^<]*)(?:</td>)?<td>\$`).FindAllStringSubmatch(text, -1) {
		rows[found[1]] = true
	}
	for _, r := range runs {
		day := r.Calls[0].Start.Format(time.DateOnly)
		if !rows[r.Tenant] || !rows[day] || !rows[r.Tenant+" / "+day] {
			t.Fatalf("the page lacks %s, or its row for %s", r.Tenant, day)
		}
	}
	if t.Log(len(text)); len(text) > 1_500_000 || strings.Contains(text, "see --json") {
		t.Errorf("the page has %d bytes, or leaves something out", len(text))
	}
}

func TestThePageIsBoundedHoweverManyLinesThereAre(t *testing.T) {
	runs := month.Runs(1, 2*maxPageLines)
	for range 100 {
		runs[0].Calls = append(runs[0].Calls, runs[0].Calls[0])
	}
	if text := pageOf(t, otlp(troubled(runs)), append(billFlags(t, runs), "--by", "trace")...); len(text) > 2_000_000 {
		t.Errorf("the page has %d bytes", len(text))
	}
}

// inDoubt returns a folder with the traces of runs, some of whose calls have no usage or no rate, and with a file that breaks off.
func inDoubt(t *testing.T, runs []month.Run) string {
	t.Helper()
	runs = slices.Clone(runs)
	for i := range 5 {
		runs[9*i].Calls = slices.Clone(runs[9*i].Calls)
		runs[9*i].Calls[0].IsCancelled = true
	}
	runs[1].Model.Requested, runs[1].Offer, runs[1].Calls = "acme-large", nil, runs[1].Calls[:1]
	folder := filepath.Dir(writeFile(t, "traces.jsonl", otlp(runs)))
	must(0, os.WriteFile(filepath.Join(folder, "cut.jsonl"), []byte(otlp(runs[:1])[:300]), 0o600))
	return folder
}

func TestDoubtStandsOnTheCardOfItsFigure(t *testing.T) {
	runs := month.Runs(1, 2000)
	for name, traced := range map[string][]month.Run{"whole": runs, "sampled": month.Sample(runs, 1, 0.2, true)} {
		text := pageOf(t, "", append(billFlags(t, runs), inDoubt(t, traced), "--tolerance", "20%")...)
		card := regexp.MustCompile(`(?s)<section class="box counted">.*?</section>`).FindString(text)
		for _, want := range []string{"missing or suspect on 5 calls", "no rate for 1 call", "1 part of the input could not be read"} {
			if !strings.Contains(card, want) || strings.Contains(text, `class="lead good"`) {
				t.Errorf("%s: the page is green, or lacks %q in %s", name, want, card)
			}
		}
	}
}

func TestTheHeadlineGoesByDollars(t *testing.T) {
	runs := month.Runs(1, 300)
	openAI := month.Formats[1].Write(month.Rows(runs, "openai", 24*time.Hour))[0]
	if text := pageOf(t, otlp(runs), "--bill", writeFile(t, "usage.csv", openAI)); !strings.Contains(text, "Only some of the calls belong on this bill") || strings.Contains(text, invoiced) {
		t.Errorf("a second provider goes unsaid, or an estimate is called invoiced:\n%s", text)
	}
	tokens := usageOf(1000, 10, -1, -1)
	r := report{Total: tokens, FlatSum: tokens, Cost: genaiusage.Cost{USD: 17, PricedCalls: 1}, FlatCost: genaiusage.Cost{USD: 26, PricedCalls: 1}, Exact: true}
	if text, tone := r.verdict(); tone == good || !strings.Contains(text, "shows $26.00, which is 1.53 times") {
		t.Errorf("equal tokens at another cost are %s: %s", tone, text)
	}
}

func TestASpanFrom1970IsNotDrawn(t *testing.T) {
	runs := month.Runs(1, 300)
	runs[0].Calls = []month.Call{{Start: time.Unix(5, 0).UTC(), Input: 100, Output: 10}}
	r, _ := auditJSON(t, otlp(runs), "-")
	if c := r.chart(); c.First != "2026-11-01" || len(c.Bars) != month.Days || c.LeftOut != 1 || r.Days[0].Date != "1970-01-01" {
		t.Errorf("the chart has %d bars from %s, and the days start at %s", len(c.Bars), c.First, r.Days[0].Date)
	}
}

func TestNamesKeepTheirScript(t *testing.T) {
	for text, want := range map[string]string{
		"שלום עולם / 2026-11-02":  "<bdi>שלום עולם</bdi> / 2026-11-02",
		"می\u200cخواهم, 12 calls": "<bdi>می\u200cخواهم</bdi>, 12 calls",
		"👩\u200d👩\u200d👧":         "👩\u200d👩\u200d👧",
		"ad\u200dmin\u202e<":      `ad\u200dmin\u202e&lt;`,
	} {
		if got := string(pageText(text)); got != want {
			t.Errorf("got %+q, want %+q", got, want)
		}
	}
}
