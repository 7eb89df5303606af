package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/genaiusage/genaiusage/internal/testkit/month"
)

var screenshots = flag.String("screenshots", "", "open the page in Chromium, and keep the pictures in this folder")

func pageOf(t *testing.T, traces string, flags ...string) (path, text string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "report.html")
	auditJSON(t, traces, append(flags, "-", "--html", path)...)
	written, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return path, string(written)
}

func TestThePageStandsAloneAndKeepsTextAsText(t *testing.T) {
	_, text := pageOf(t, otlp(hostileRuns()), "--by", "tenant.id")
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
		if _, text := pageOf(t, traces); !strings.Contains(text, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}

func TestThePageStaysSmall(t *testing.T) {
	runs := month.Runs(1, 5000)
	for i := range runs {
		runs[i].Agent, runs[i].Tenant = fmt.Sprint("agent ", i), fmt.Sprint("tenant ", i)
		runs[i].Calls[0].Start = runs[i].Calls[0].Start.AddDate(-i%5, 0, 0)
	}
	for range 100 {
		runs[0].Calls = append(runs[0].Calls, runs[0].Calls[0])
	}
	if _, text := pageOf(t, otlp(troubled(runs)), append(billFlags(t, runs), "--by", "tenant.id,day")...); len(text) > 150_000 {
		t.Errorf("the page has %d bytes", len(text))
	}
}

func TestThePageInChromium(t *testing.T) {
	if *screenshots == "" {
		t.Skip("scripts/page runs this")
	}
	runs := month.Runs(1, 20_000)
	monthly, _ := pageOf(t, otlp(troubled(runs)), append(billFlags(t, runs), "--by", "tenant.id,model")...)
	sampled, _ := pageOf(t, otlp(month.Sample(troubled(runs), 1, 0.1, true)), billFlags(t, runs)...)
	named, _ := pageOf(t, otlp(hostileRuns()[:1]), "--by", "tenant.id")
	verified, _ := pageOf(t, contents(t, "../receipts-v1"))
	cmd := exec.CommandContext(t.Context(), "node", filepath.Join("..", "..", "testdata", "programs", "screenshots.js"), *screenshots, "month="+monthly, "sampled="+sampled, "hostile="+named, "receipts="+verified)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, out)
	}
}
