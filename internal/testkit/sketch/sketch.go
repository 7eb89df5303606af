// Package sketch lets a test write spans one to a line. A child is indented under its
// parent, and each root has a trace of its own:
//
//	agent 0-90 300/30 -> 0/0 error nested_usage restated
//	  chat 1-20 300/30 scope=sdk id=resp_1
//
// After the role come the times in milliseconds, the usage and any options. After the
// arrow comes what the test expects of the span. Without an arrow, that is its own usage.
package sketch

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage"
)

// sketch is some spans, and what should become of each.
type sketch struct {
	spans []genaiusage.Span
	want  []string
}

var operations = map[string]string{
	"chat": "chat", "embed": "embeddings", "agent": "invoke_agent", "workflow": "invoke_workflow", "tool": "execute_tool", "fetch": "fetch_response",
}

var keys = map[string]attribute.Key{
	"model": "gen_ai.request.model", "id": "gen_ai.response.id", "agent": "gen_ai.agent.name", "call": "gen_ai.tool.call.id",
	"tool": "gen_ai.tool.name", "error": "error.type", "retry": "genaiusage.retry_index", "total": "gen_ai.usage.total_tokens",
	"cache": "gen_ai.usage.cache_read.input_tokens", "write": "gen_ai.usage.cache_write.input_tokens",
	"reasoning": "gen_ai.usage.reasoning.output_tokens", "url": "url.full", "status": "http.response.status_code",
	"stream": "gen_ai.request.stream", "finish": "gen_ai.response.finish_reasons",
}

func idOf(n int) (id trace.SpanID) {
	binary.BigEndian.PutUint64(id[:], uint64(n))
	return id
}

func traceOf(root int) (id trace.TraceID) {
	binary.BigEndian.PutUint64(id[8:], uint64(root))
	return id
}

func draw(text string) (s sketch) {
	var path []int // the last span at each depth
	for line := range strings.Lines(strings.Trim(strings.ReplaceAll(text, "\t", ""), "\n")) {
		left, want, hasArrow := strings.Cut(strings.TrimRight(line, "\n"), " -> ")
		span, shown := readSpan(len(s.spans)+1, strings.Fields(left))
		path = append(path[:(len(left)-len(strings.TrimLeft(left, " ")))/2], len(s.spans))
		span.TraceID = traceOf(path[0] + 1)
		if len(path) > 1 && !span.ParentID.IsValid() {
			span.ParentID = s.spans[path[len(path)-2]].SpanID
		}
		if !hasArrow {
			want = shown
		}
		s.spans, s.want = append(s.spans, span), append(s.want, want)
	}
	return s
}

func readSpan(n int, words []string) (span genaiusage.Span, shown string) {
	span = genaiusage.Span{SpanID: idOf(n), Name: words[0], Scope: "framework"}
	if operation := operations[words[0]]; operation != "" {
		span.Attributes = append(span.Attributes, attribute.String("gen_ai.operation.name", operation))
	}
	start, end, _ := strings.Cut(words[1], "-")
	span.Start, span.End = at(start), at(end)
	if words[0] == "receipt" {
		return readReceipt(span, words[2:])
	}
	shown = "0/0"
	for _, word := range words[2:] {
		if name, value, ok := strings.Cut(word, "="); ok {
			setOption(&span, name, value)
			continue
		}
		in, out, _ := strings.Cut(word, "/")
		span.Attributes = append(span.Attributes, genaiusage.Usage{Input: countOf(in), Output: countOf(out)}.Attributes()...)
		shown = Pair(genaiusage.Usage{Input: countOf(in), Output: countOf(out)})
	}
	if words[0] == "tool" {
		setDefault(&span, "tool", "search")
		setDefault(&span, "call", fmt.Sprint("toolu_", n))
	}
	return span, shown
}

func at(milliseconds string) time.Time {
	n, _ := strconv.Atoi(milliseconds)
	return time.Unix(1_800_000_000, 0).Add(time.Duration(n) * time.Millisecond)
}

func countOf(text string) (absent genaiusage.Count) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return genaiusage.Tokens(n)
	}
	return absent
}

func setOption(span *genaiusage.Span, name, value string) {
	n, notANumber := strconv.Atoi(value)
	key, ok := keys[name]
	if !ok {
		key = attribute.Key(name)
	}
	switch {
	case name == "scope":
		span.Scope = value
	case name == "name":
		span.Name = value
	case name == "service":
		span.Resource = []attribute.KeyValue{attribute.String("service.name", value)}
	case name == "lost": // the number of a parent that is missing
		span.ParentID = idOf(1000 + n)
	case name == "link": // the line of a root
		span.Links = []sdktrace.Link{{SpanContext: trace.NewSpanContext(trace.SpanContextConfig{TraceID: traceOf(n), SpanID: idOf(n)})}}
	case name == "error":
		span.Status, span.Attributes = codes.Error, append(span.Attributes, key.String(value))
	case notANumber == nil && name != "id":
		span.Attributes = append(span.Attributes, key.Int(n))
	default:
		span.Attributes = append(span.Attributes, key.String(value))
	}
}

func setDefault(span *genaiusage.Span, name, value string) {
	if set := attribute.NewSet(span.Attributes...); !set.HasValue(keys[name]) {
		setOption(span, name, value)
	}
}

// Pair writes the input and output of u as a sketch does.
func Pair(u genaiusage.Usage) string {
	in, _ := u.Input.Value()
	out, _ := u.Output.Value()
	return fmt.Sprintf("%d/%d", in, out)
}

// Spans returns the spans of a sketch, in the order of its lines.
func Spans(text string) []genaiusage.Span { return draw(text).spans }

// Line returns the index of the line of a span.
func Line(id trace.SpanID) int { return int(binary.BigEndian.Uint64(id[:])) - 1 }

// Check runs a table of sketches, each under the reason that it holds. describe
// returns what has become of each span.
func Check(t *testing.T, describe func([]genaiusage.Span) []string, table map[string]string) {
	t.Helper()
	for reason, text := range table {
		s := draw(text)
		if diff := cmp.Diff(s.want, describe(s.spans)); diff != "" {
			t.Errorf("%s:\n%s", reason, diff)
		}
	}
}
