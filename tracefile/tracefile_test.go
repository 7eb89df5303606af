package tracefile_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/corpus"
)

var read = corpus.Parse

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func file(name string) string { return string(must(os.ReadFile(filepath.Join(corpus.Dir(), name)))) }

func gzipped(text string) string {
	var b bytes.Buffer
	z := gzip.NewWriter(&b)
	must(io.WriteString(z, text))
	must(0, z.Close())
	return b.String()
}

func indented(lines string) string {
	var b bytes.Buffer
	for line := range strings.Lines(lines) {
		must(0, json.Indent(&b, []byte(line), "", "  "))
	}
	return b.String()
}

func replace(text, pattern, with string) string {
	return regexp.MustCompile(pattern).ReplaceAllString(text, with)
}

func TestFormsReadLikeACleanFile(t *testing.T) {
	clean := file("js-strands-tool-retry.otlp.jsonl")
	want := genaiusage.Analyze(corpus.Load(t, "js-strands-tool-retry").Spans)
	tempo := regexp.MustCompile(`Id":"[0-9a-f]+`).ReplaceAllStringFunc(clean, func(id string) string {
		return id[:5] + base64.StdEncoding.EncodeToString(must(hex.DecodeString(id[5:])))
	})
	for name, text := range map[string]string{
		"pretty":           indented(clean),
		"CRLF":             "\r\n" + strings.ReplaceAll(indented(clean), "\n", "\r\n\r\n"),
		"no last newline":  strings.TrimSpace(clean),
		"byte-order marks": "\ufeff{}\n\ufeff" + clean,
		"UTF-16":           must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"gzip":             gzipped("\ufeff" + clean),
		"an array":         "[" + strings.ReplaceAll(strings.TrimSpace(clean), "\n", ",") + "]",
		"bare integers":    replace(clean, `(intValue|UnixNano)":"(\d+)"`, `$1":$2`),
		"quoted integers":  replace(clean, `intValue":(\d+)`, `intValue":"$1"`),
		"enum names":       replace(clean, `"code":2`, `"code":"STATUS_CODE_ERROR"`),
		"Tempo":            strings.ReplaceAll(tempo, "resourceSpans", "batches"),
		"wrapped":          replace(clean, `(?m)^(.+)$`, `{"trace":$1}`),
		"snake case": strings.NewReplacer("resourceSpans", "resource_spans", "scopeSpans", "scope_spans", "traceId", "trace_id",
			"parentSpanId", "parent_span_id", "spanId", "span_id", "TimeUnixNano", "_time_unix_nano", "Value", "_value").Replace(clean),
		"other signals too": `{"resourceLogs":[]}` + "\n" + clean,
		"a long line":       `{"resourceSpans":[],"pad":"` + strings.Repeat("x", 3<<20) + `"}` + "\n" + clean,
	} {
		spans, cut, err := read(iotest.HalfReader(strings.NewReader(text)))
		if diff := cmp.Diff(want, genaiusage.Analyze(spans)); diff != "" || cut != 0 || err != nil {
			t.Errorf("%s: cut %d, %v\n%s", name, cut, err, diff)
		}
	}
}

func TestStdouttrace(t *testing.T) {
	old := file("go-anthropic-rollup.stdout.json")
	// From v1.48 on, an attribute is {"key": value}, and a resource is one object.
	plain := replace(old, `\{"Key":("[^"]+"),"Value":\{"Type":"\w+","Value":(\[[^]]*\]|[^}]*)\}\}`, `{$1:$2}`)
	plain = replace(plain, `"Resource":\[(\{[^}]*\})\]`, `"Resource":$1`)
	for name, text := range map[string]string{"v1.47": old, "pretty": file("go-anthropic-rollup-pretty.stdout.json"), "v1.48": plain} {
		spans, _, err := read(strings.NewReader(text))
		r := genaiusage.Analyze(spans, genaiusage.WithGroupBy("service.name"))
		if err != nil || !r.Exact() || corpus.Bill(r.Total) != [2]int64{4365, 349} || len(r.Findings) != 1 || r.ByAttribute["service.name"][0].Name != "demo-agent" {
			t.Errorf("%s: %v: %+v", name, err, r)
		}
	}
}

func TestValues(t *testing.T) {
	const structured = `[{"parts":[{"id":"a"},null]}]`
	for value, want := range map[string]string{
		`"value":{"stringValue":"\u00e9\ud83d\ude00\n\\\/"}`: "é😀\n\\/",
		`"value":{"doubleValue":null}`:                       "NaN",
		`"value":{"doubleValue":1e3}`:                        "1000",
		`"value":{"boolValue":true}`:                         "true",
		`"value":{"arrayValue":{"values":[{"kvlistValue":{"values":[{"value":{"arrayValue":{"values":[{"kvlistValue":{"values":[` +
			`{"key":"id","value":{"stringValue":"a"}}]}},{}]}},"key":"parts"}]}}]}}`: structured,
		`"Value":{"Type":"SLICE","Value":[{"Type":"MAP","Value":[{"Key":"parts","Value":{"Type":"SLICE","Value":[{"Type":"MAP","Value":[` +
			`{"Key":"id","Value":{"Type":"STRING","Value":"a"}}]},{"Type":"EMPTY","Value":null}]}}]}]}`: structured,
	} {
		spans, _, err := read(strings.NewReader(`{"resourceSpans":[{"scopeSpans":[{"spans":[{"attributes":[{` + value + `,"key":"k"}]}]}]}]}`))
		if err != nil || spans[0].Attributes[0].Value.String() != want {
			t.Errorf("%s gave %v, %v", value, spans, err)
		}
	}
}

func TestCutOff(t *testing.T) {
	line := file("basic-duplicated.otlp.jsonl")
	lines := strings.Count(line, "\n")
	for size := 1; size < strings.IndexByte(line, '\n'); size++ {
		if spans, cut, err := read(strings.NewReader(line + line[:size])); len(spans) != 6 || cut != lines+1 || err != nil {
			t.Fatalf("after %q: %d spans, cut %d, %v", line[:size], len(spans), cut, err)
		}
	}
	z := gzipped(line)
	if spans, cut, err := read(strings.NewReader(z[:len(z)-4])); len(spans) != 6 || cut == 0 || err != nil {
		t.Errorf("gzip: %d spans, cut %d, %v", len(spans), cut, err)
	}
}

type endless struct{}

func (endless) Read(b []byte) (int, error) { return copy(b, bytes.Repeat([]byte{'x'}, len(b))), nil }

func TestBadInput(t *testing.T) {
	const good = `{"resourceSpans":[]}` + "\n"
	span := func(fields string) string { return `{"resourceSpans":[{"scopeSpans":[{"spans":[{` + fields + `}]}]}]}` }
	for text, want := range map[string]string{
		good + good + `{"resourceSpans":[}` + "\n" + good:   "file:3: broken JSON",
		good + `{"resourceSp` + "\n" + good:                 "file:2: broken JSON",
		good + `{"resourceSpans":[` + "\n" + good:           "file:2: broken JSON",
		"{\n  \"resourceSpans\": [\n    {},\n    oops\n]}":  "file:4: broken JSON",
		`{"resourceSpans":[`:                                "ends inside its first document",
		span(`"traceId":"abc"`):                             "traceId is not 16 bytes",
		span(`"endTimeUnixNano":"soon"`):                    "endTimeUnixNano is not a time",
		"\n\x9a\x01\n\x1c\n\x1a\n\x0cservice.name\x12\n":    "protobuf",
		"\x00\x00\x01\x10\x28\xb5\x2f\xfd":                  "zstd",
		"\x1f\x8bnot gzip at all":                           "broken gzip",
		`{"data":[{"spans":[{"operationName":"x"}]}]}`:      "Jaeger",
		`{"resourceLogs":[]}`:                               "holds OTLP logs",
		`{"resourceMetrics":[]}`:                            "holds OTLP metrics",
		good + `{"level":"info"}`:                           "file:2: not a trace file",
		`{"x":` + strings.Repeat("[", 1_000_000):            "nested more than 1000",
		strings.Repeat(`{"trace":`, 100_000):                "nested more than 1000",
		span(`"attributes":[{"key":"k","value":{"a":1,}}]`): "broken JSON",
	} {
		if _, _, err := read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q gave %v, want %q", text, err, want)
		}
	}
	if _, _, err := read(io.MultiReader(strings.NewReader(`{"x":"`), endless{})); err == nil || !strings.Contains(err.Error(), "larger than 256 MiB") {
		t.Errorf("an endless document gave %v", err)
	}
	if _, _, err := read(iotest.ErrReader(os.ErrPermission)); !errors.Is(err, os.ErrPermission) {
		t.Errorf("a failing read gave %v", err)
	}
}

// FuzzRead checks that nothing panics from bytes to report, that valid JSON is
// never taken to be cut off, and that the order of spans does not matter.
func FuzzRead(f *testing.F) {
	for _, name := range []string{"basic-mirrored-on-tool", "basic-tool-retry", "report-client-gateway-and-model-server", "report-mcp-client-and-server-spans"} {
		f.Add(file(name + ".otlp.jsonl"))
	}
	first, _, _ := strings.Cut(file("go-anthropic-rollup.stdout.json"), "\n")
	f.Add(first)
	f.Fuzz(func(t *testing.T, text string) {
		spans, cut, _ := read(strings.NewReader(text))
		if cut != 0 && json.Valid([]byte(text)) {
			t.Error("valid JSON was taken to be cut off")
		}
		r := genaiusage.Analyze(spans)
		slices.Reverse(spans)
		if again := genaiusage.Analyze(spans); again.Total != r.Total {
			t.Errorf("total %v became %v", r.Total, again.Total)
		}
	})
}
