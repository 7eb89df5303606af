package genaiusage_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
	"github.com/genaiusage/genaiusage/internal/testkit/golden"
	"github.com/genaiusage/genaiusage/internal/testkit/sim"
)

var particulars = regexp.MustCompile(`"[^"]*"( from "[^"]*")?|[\d,]+ (input and [\d,]+ output|input|output) tokens?|[\d,]*\d`)

// The golden file has one real message of each form, to be read aloud.
func TestMessages(t *testing.T) {
	traces := [][]genaiusage.Span{corpus.ReadFile(t, "testdata/cycle.otlp.jsonl"), corpus.ReadFile(t, "testdata/unread.otlp.jsonl"), corpus.ReadFile(t, "testdata/receipts-v1.otlp.jsonl")}
	for _, c := range corpus.All(t) {
		traces = append(traces, c.Spans)
	}
	for seed := range uint64(1500) {
		traces = append(traces, sim.New(seed).Spans)
	}
	for seed := range uint64(300) {
		traces = append(traces, sim.WithReceipts(seed, sim.Faults{Dropped: float64(seed%2) / 10}).Spans)
	}
	traces = append(traces, replayer(t, "repair").replay(t, corpus.InEndOrder(corpus.Load(t, "basic-duplicated").Spans)))
	byForm := map[string]string{}
	for _, spans := range traces {
		for _, f := range genaiusage.Analyze(spans).Findings {
			if form := fmt.Sprint(f.Rule, particulars.ReplaceAllString(f.Message, "")); byForm[form] == "" {
				byForm[form] = f.String()
			}
			if strings.Contains(f.Message, "reports no usage,") || strings.Contains(f.Message, " no usage too") || strings.Contains(f.Message, "0000000000000000") || !strings.HasSuffix(f.Message, " Fix: "+f.Fix) {
				t.Errorf("a message lacks one of its parts: %s", f.Message)
			}
		}
	}
	var got strings.Builder
	for _, form := range slices.Sorted(maps.Keys(byForm)) {
		got.WriteString(byForm[form] + "\n\n")
	}
	const path = "testdata/golden/messages.txt"
	golden.Check(t, path, got.String(), *update)
}

func TestASeverityIsWrittenAsItsName(t *testing.T) {
	text, err := json.Marshal(genaiusage.Finding{Severity: genaiusage.SeverityWarning})
	if err != nil || !strings.Contains(string(text), `"Severity":"warning"`) {
		t.Errorf("%v: %s", err, string(text))
	}
	var read []genaiusage.Severity
	if err := json.Unmarshal([]byte(`["error", 1, "info"]`), &read); err != nil || fmt.Sprintf("%v", read) != "[error warning info]" {
		t.Errorf("%v: %v", err, read)
	}
	if err := json.Unmarshal([]byte(`["fatal"]`), &read); err == nil {
		t.Error("an unknown severity was read")
	}
}
