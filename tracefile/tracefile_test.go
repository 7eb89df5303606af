package tracefile_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"
	"go.uber.org/goleak"
	"golang.org/x/text/encoding/unicode"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
	"github.com/genaiusage/genaiusage/ledger"
	"github.com/genaiusage/genaiusage/tracefile"
)

// read returns the spans, the errors about parts that were skipped, and the error that ended the reading.
func read(in io.Reader) (spans []genaiusage.Span, skipped []error, fatal error) {
	for span, err := range tracefile.Read("file", in) {
		switch {
		case err == nil:
			spans = append(spans, span)
		case errors.Is(err, tracefile.ErrSkipped):
			skipped = append(skipped, err)
		default:
			fatal = err
		}
	}
	return spans, skipped, fatal
}

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func zstded(text string) string {
	return string(must(zstd.NewWriter(nil)).EncodeAll([]byte(text), nil))
}

// framed puts a length before each part, as the Collector's file exporter does.
func framed(parts ...string) (text string) {
	for _, part := range parts {
		text += string(binary.BigEndian.AppendUint32(nil, uint32(len(part)))) + part
	}
	return text
}

// alternating returns the lines of two texts in turn.
func alternating(a, b string) (text string) {
	others := slices.Collect(strings.Lines(b))
	for i, line := range slices.Collect(strings.Lines(a)) {
		text += line + others[i%len(others)]
	}
	return text
}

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
		"no newlines at all":     strings.ReplaceAll(clean, "\n", ""),
		"carriage returns alone": "[\r" + strings.ReplaceAll(strings.TrimSpace(clean), "\n", ",\r") + "\r]",
		"no indentation":         replace(indented(clean), `(?m)^ +`, ""),
		"zstd":                   zstded(clean),
		"frames of zstd":         framed(zstded(clean), zstded("{}")),
		"Python's NaN":           replace(clean, `"kind":\d`, `"kind": NaN`),
		"between log lines":      "[INFO] starting {now}\n{'a': 1}\n" + `{"level":"info","trace_id":"0af7651916cd43dd8448eb211c80319c","span_id":"b7ad6b7169203331","name":"app","time":"2027-01-01T00:00:00Z"}` + "\n" + clean + "bye\n",
		"log lines within":       alternating(indented(clean), "2027-01-01 12:00:00 INFO busy\n[WARN] still busy\n"),
		"after a logger's words": replace(clean, `(?m)^\{`, "12:00:00 INFO exported: {"),
		"kubectl logs":           replace(indented(clean), `(?m)^(.)`, "[pod/agent-7d9/app] 2027-01-01T12:00:00.123456789Z $1"),
		"Compose":                alternating(replace(indented(clean), `(?m)^(.)`, "\x1b[36magent-1  | \x1b[0m$1"), "db-1     | {\ndb-1     |   \"ready\": true\ndb-1     | }\n") + "db-1     | }\n",
		"Docker's log file":      regexp.MustCompile(`.+`).ReplaceAllStringFunc(clean, func(line string) string { return `{"log":` + string(must(json.Marshal(line))) + `}` }),
		"a Markdown fence":       "```json\n" + clean + "```\n",
		"other signals too":      `{"resourceLogs":[]}` + "\n" + clean,
		"a long line":            `{"resourceSpans":[],"pad":"` + strings.Repeat("x", 3<<20) + `"}` + "\n" + clean,
	} {
		spans, skipped, err := read(iotest.HalfReader(strings.NewReader(text)))
		if diff := cmp.Diff(want, genaiusage.Analyze(spans)); diff != "" || skipped != nil || err != nil {
			t.Errorf("%s: skipped %v, %v\n%.500s", name, skipped, err, diff)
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

func TestACompactAttributeReadsLikeOneWithSpaces(t *testing.T) {
	for _, item := range []string{
		`{"key":"k","value":{"stringValue":"text"}}`, `{"key":"k","value":{"stringValue":""}}`, `{"key":"","value":{"stringValue":"}}"}}`,
		`{"key":"k","value":{"stringValue":"a\"}}"}}`, `{"key":"\u006b","value":{"stringValue":"é"}}`, "{\"key\":\"k\",\"value\":{\"stringValue\":\"\xff\"}}",
		`{"key":"k","value":{"stringValue":"` + strings.Repeat("long ", 100) + `"}}`, `{"key":"k","value":{"stringValue":"a","intValue":"1"}}`,
		`{"key":"k","value":{"intValue":"12"}}`, `{"key":"k","value":{"intValue":12}}`, `{"key":"k","value":{"intValue":"1.5"}}`,
		`{"key":"k","value":{"intValue":"12"},"other":3}`,
	} {
		attributesOf := func(item string) string {
			spans, _, err := read(strings.NewReader(`{"resourceSpans":[{"scopeSpans":[{"spans":[{"attributes":[` + item + `,` + item + `]}]}]}]}`))
			return fmt.Sprint(must(spans, err)[0].Attributes)
		}
		if compact, spaced := attributesOf(item), attributesOf("{ "+item[1:]); compact != spaced {
			t.Errorf("%s gave %s, and with a space %s", item, compact, spaced)
		}
	}
}

func TestCutOff(t *testing.T) {
	line := file("basic-duplicated.otlp.jsonl")
	place := fmt.Sprint("file:", strings.Count(line, "\n")+1, ":")
	for size := 1; size < strings.IndexByte(line, '\n'); size++ {
		spans, skipped, err := read(strings.NewReader(line + line[:size]))
		if len(spans) != 6 || len(skipped) != 1 || !errors.Is(skipped[0], tracefile.ErrCutOff) || !strings.HasPrefix(skipped[0].Error(), place) || err != nil {
			t.Fatalf("after %q: %d spans, skipped %v, %v", line[:size], len(spans), skipped, err)
		}
	}
	z, pb := gzipped(line), sample("otlp.binpb")
	for want, text := range map[int]string{6: z[:len(z)-4], 4: pb + pb[:100], 8: framed(pb, pb, pb)[:2*len(pb)+50]} {
		if spans, skipped, err := read(strings.NewReader(text)); len(spans) != want || !errors.Is(errors.Join(skipped...), tracefile.ErrCutOff) || err != nil {
			t.Errorf("%d spans of %d, skipped %v, %v", len(spans), want, skipped, err)
		}
	}
}

func otlpSpan(fields string) string {
	return `{"resourceSpans":[{"scopeSpans":[{"spans":[{` + fields + "}]}]}]}\n"
}

func TestABadPartIsNamedAndTheRestIsRead(t *testing.T) {
	good := otlpSpan(`"spanId":"b7ad6b7169203331"`)
	for bad, want := range map[string]string{
		`{"resourceSpans":[}` + "\n":                         "file:2: broken JSON",
		`{"resourceSp` + "\n":                                "file:2: broken JSON",
		`{"resourceSpans":[{"a":1` + "\n":                    "file:2: broken JSON",
		"{\n  \"resourceSpans\": [\n    {},\n    oops\n]}\n": "file:5: broken JSON",
		otlpSpan(`"name":"chat","traceId":"abc"`):            `file:2: the span "chat" was skipped: its trace id is not 16 bytes`,
		otlpSpan(`"endTimeUnixNano":"soon"`):                 `"soon" is not a time`,
		otlpSpan(""):                                         "it has no id and no attribute",
		sample("awkward/js-console.txt"):                     "Node's ConsoleSpanExporter",
	} {
		spans, skipped, err := read(strings.NewReader(good + bad + good))
		if len(spans) != 2 || len(skipped) != 1 || !strings.Contains(skipped[0].Error(), want) || err != nil {
			t.Errorf("%.60q gave %d spans, skipped %v, %v; want %q", bad, len(spans), skipped, err, want)
		}
	}
}

const langSmithRun = `{"id":"0193c0de-0000-7000-8000-000000000002","trace_id":"0193c0de-0000-7000-8000-000000000001","name":"ChatOpenAI","run_type":"llm",` +
	`"start_time":"2027-01-01T00:00:00.5","parent_run_id":"0193c0de-0000-7000-8000-000000000001","tags":["seq:step:1"],"prompt_tokens":100}`

const ledgerLine = `{"version":1,"id":"0123456789abcdef0123456789abcdef","trace_id":"0000000000000000000000000000000a","verified":false,"input_tokens":7,` +
	`"start":"2027-01-01T00:00:00Z","span_id":"000000000000000b","span_name":"chat"`

type endless struct{}

func (endless) Read(b []byte) (int, error) { return copy(b, bytes.Repeat([]byte{'x'}, len(b))), nil }

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		text, want string
		// unrelated is whether a folder may hold such a file and still be exact.
		unrelated bool
	}{
		{`{"resourceSpans":[`, "file:1: broken JSON: the file ends inside", false},
		{otlpSpan(`"attributes":[{"key":"k","value":{"a":1,}}]`), "broken JSON", false},
		{"\n\x9a\x01\n\x1c\n\x1a\n\x0cservice.name\x12\n", "ends inside a message", false},
		{"\n\x03\x12\x7f\x12", "broken protobuf", false},
		{"\x1f\x8bnot gzip at all", "broken gzip", false},
		{"PK\x03\x04\x00", "zip archive", false},
		{sample("awkward/js-console.txt"), "genaiusage run", false},
		{"context.span_id,label\n000000000000000b,good\n", "file:1: the CSV has ids of spans, but no column start_time", false},
		{"span_id,start_time,name\r000000000000000b,1,chat\r", "carriage returns", false},
		{"date,model,input_tokens\n2027-01-01,m,7\n", "not a trace file", true},
		{`{"runs":[` + langSmithRun + `,` + langSmithRun + `],"cursors":{"next":null}}`, "LangSmith's runs", false},
		{strings.Repeat(langSmithRun+"\n", 20_000), "LangSmith's runs", false},
		{"id,name,run_type,start_time,trace_id\n1,chat,llm,2027-01-01 00:00:00,1\n", "LangSmith's runs", false},
		{ledgerLine + "}", "calls of a ledger", false},
		{"app | " + ledgerLine + `,"attributes":{"tenant.id":"a"}}`, "calls of a ledger", false},
		{`{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"eventName":"` + ledger.EventName + `"}]}]}]}`, "calls of a ledger", false},
		{"\n\x15\x12\x13\x12\x11\x62\x0f" + ledger.EventName, "calls of a ledger", false},
		{`{"id":7,"verified":true}`, "not a trace file", true},
		{`{"id":7,"run_type":"nightly"}`, "not a trace file", true},
		{"2027-01-01T00:00:00Z\tinfo\tResourceSpans #0\n", "debug exporter", false},
		{`[{"span_id":7,"parent_id":5,"start":1,"meta":{}}]`, "a format that is not read", false},
		{`{"span_id":7,"parent_id":5,"level":"info"}`, "not a trace file", true},
		{`{"resourceLogs":[]}`, "holds OTLP logs", true},
		{`{"resourceMetrics":[]}`, "holds OTLP metrics", true},
		{`{"level":"info"}`, "not a trace file", true},
		{"an ordinary log, with trace_id=1 span_id=2\n", "not a trace file", true},
		{"\x89PNG\r\n\x1a\n\x00\x00", "binary", true},
		{`{"x":` + strings.Repeat("[", 1_000_000), "max depth", true},
	} {
		_, _, err := read(strings.NewReader(c.text))
		if err == nil || !strings.Contains(err.Error(), c.want) || errors.Is(err, tracefile.ErrNoTraces) != c.unrelated {
			t.Errorf("%.60q gave %v, want %q", c.text, err, c.want)
		}
	}
	if _, _, err := read(iotest.ErrReader(os.ErrPermission)); !errors.Is(err, os.ErrPermission) {
		t.Errorf("a failing read gave %v", err)
	}
}

func TestInputPastALimitIsRefused(t *testing.T) {
	emptySpans := protowire.AppendBytes([]byte{0x12}, bytes.Repeat([]byte{0x12, 0}, 1_000_000))
	for want, in := range map[string]io.Reader{
		"larger than 256 MiB":             io.MultiReader(strings.NewReader(`{"x":"`), endless{}),
		"too many spans or attributes":    strings.NewReader(gzipped(otlpSpan(strings.Repeat("},{", 1_000_000)))),
		"more than 10000 parts":           bytes.NewReader(protowire.AppendBytes([]byte{0x0a}, emptySpans)),
		"expands far more than any trace": strings.NewReader(gzipped(strings.Repeat(otlpSpan(`"spanId":"b7ad6b7169203331"`), 110_000))),
	} {
		if _, _, err := read(in); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheCallerMayStopEarly(t *testing.T) {
	spans := 0
	for _, err := range tracefile.Read("file", strings.NewReader(strings.Repeat(file("basic-duplicated.otlp.jsonl"), 2000))) {
		if spans++; spans == 3 || err != nil {
			break
		}
	}
	if spans != 3 {
		t.Errorf("got %d spans", spans)
	}
}

// FuzzRead checks that nothing panics from bytes to report, that valid JSON is
// never taken to be cut off, and that the order of spans does not matter.
func FuzzRead(f *testing.F) {
	for _, name := range []string{"basic-mirrored-on-tool", "basic-tool-retry", "report-client-gateway-and-model-server", "report-mcp-client-and-server-spans"} {
		f.Add(file(name + ".otlp.jsonl"))
	}
	f.Add(phoenixCSV)
	first, _, _ := strings.Cut(file("go-anthropic-rollup.stdout.json"), "\n")
	f.Add(first)
	for _, c := range samples(f) {
		f.Add(sample(c.File))
	}
	f.Fuzz(func(t *testing.T, text string) {
		spans, skipped, _ := read(strings.NewReader(text))
		if errors.Is(errors.Join(skipped...), tracefile.ErrCutOff) && json.Valid([]byte(text)) {
			t.Error("valid JSON was taken to be cut off")
		}
		r := genaiusage.Analyze(spans)
		slices.Reverse(spans)
		if again := genaiusage.Analyze(spans); again.Total != r.Total {
			t.Errorf("total %v became %v", r.Total, again.Total)
		}
	})
}
