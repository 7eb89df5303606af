// Package corpus gives tests the traces of testdata/corpus, and replays spans
// through a real TracerProvider.
package corpus

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/attribute"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/tracefile"
)

// Case is a trace file with a known bill. The corpus's README explains the fields.
type Case struct {
	Name, Path   string
	Spans        []genaiusage.Span
	Origin       string           `json:"origin"`
	Title        string           `json:"title"`
	Producer     string           `json:"producer"`
	Setting      string           `json:"setting"`
	Billed       genaiusage.Usage `json:"billed"`
	ToolCalls    int              `json:"tool_calls"`
	Recoverable  *bool            `json:"recoverable"`
	Exact        bool             `json:"exact"`
	Undetectable bool             `json:"undetectable"`
	Clean        bool             `json:"clean"`
}

// Dir returns the folder of the corpus.
func Dir() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..", "testdata", "corpus")
}

// All returns every case, by name.
func All(tb testing.TB) []Case {
	tb.Helper()
	return allIn(tb, "")
}

// Unsettled returns the cases in which the rules miss the bill or a tool, though a reader could find it.
func Unsettled(tb testing.TB) []Case {
	tb.Helper()
	return allIn(tb, filepath.Join("..", "unsettled"))
}

func allIn(tb testing.TB, folder string) (cases []Case) {
	tb.Helper()
	paths, err := filepath.Glob(filepath.Join(Dir(), folder, "*.want.json"))
	if len(paths) == 0 {
		tb.Fatalf("no corpus in %s: %v", Dir(), err)
	}
	for _, path := range paths {
		cases = append(cases, Load(tb, filepath.Join(folder, strings.TrimSuffix(filepath.Base(path), ".want.json"))))
	}
	return cases
}

// Load returns one case.
func Load(tb testing.TB, name string) Case {
	tb.Helper()
	var c Case
	want, err := os.ReadFile(filepath.Join(Dir(), name+".want.json"))
	if err == nil {
		err = json.Unmarshal(want, &c)
	}
	if err != nil {
		tb.Fatal(err)
	}
	c.Name, c.Path = name, filepath.Join(Dir(), name+".otlp.jsonl")
	c.Spans = ReadFile(tb, c.Path)
	return c
}

// ReadFile returns the spans of a trace file.
func ReadFile(tb testing.TB, path string) []genaiusage.Span {
	tb.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	return Read(tb, bytes.NewReader(text))
}

// Read returns the spans of an input that must be whole.
func Read(tb testing.TB, in io.Reader) (spans []genaiusage.Span) {
	tb.Helper()
	for span, err := range tracefile.Read("file", in) {
		if err != nil {
			tb.Fatal(err)
		}
		spans = append(spans, span)
	}
	return spans
}

// Bill returns the input and output of u, which are what is binding.
func Bill(u genaiusage.Usage) (bill [2]int64) {
	bill[0], _ = u.Input.Value()
	bill[1], _ = u.Output.Value()
	return bill
}

// Honest reports whether r admits the bill. A call that lacks usage can only
// have added to the bill, so only a suspect figure excuses a total above it.
func Honest(r genaiusage.Report, billed genaiusage.Usage) bool {
	low, more, bill := Bill(r.Total), Bill(r.Unresolved), Bill(billed)
	suspect := slices.ContainsFunc(r.Findings, func(f genaiusage.Finding) bool { return f.Rule == genaiusage.RuleInvalidUsage })
	tooHigh := low[0] > bill[0] || low[1] > bill[1]
	tooLow := low[0]+more[0] < bill[0] || low[1]+more[1] < bill[1]
	return (!tooHigh || r.Unknown > 0 && suspect) && (!tooLow || r.Unknown > 0)
}

// FlatSum adds up the standard keys, as a backend would.
func FlatSum(spans []genaiusage.Span) (sum [2]int64) {
	for _, s := range spans {
		for _, kv := range s.Attributes {
			if i := slices.Index(dialect.Standard[:2], kv.Key); i >= 0 {
				if kv.Value.Type() == attribute.INT64 {
					sum[i] += kv.Value.AsInt64()
				}
			}
		}
	}
	return sum
}

// Loud returns the findings above info.
func Loud(findings []genaiusage.Finding) (loud []genaiusage.Finding) {
	for _, f := range findings {
		if f.Severity > genaiusage.SeverityInfo {
			loud = append(loud, f)
		}
	}
	return loud
}
