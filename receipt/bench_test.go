package receipt_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/receiptspan"
	"github.com/genaiusage/genaiusage/internal/usageblock"
	"github.com/genaiusage/genaiusage/receipt"
)

const (
	benchHead  = `"id":"chatcmpl-B9MBs8CjcvOU2jLn4n570S5qMJKcT","created":1798761600,"model":"gpt-4o-2024-08-06","service_tier":"default","system_fingerprint":"fp_0123456789"`
	benchUsage = `{"prompt_tokens":800,"completion_tokens":300,"total_tokens":1100,"prompt_tokens_details":{"cached_tokens":512,"audio_tokens":0},` +
		`"completion_tokens_details":{"reasoning_tokens":0,"audio_tokens":0,"accepted_prediction_tokens":0,"rejected_prediction_tokens":0}}`
	benchPlain = `{` + benchHead + `,"object":"chat.completion","choices":[{"index":0,"message":{"role":"assistant","content":"It is sunny in Paris today.",` +
		`"refusal":null,"annotations":[]},"logprobs":null,"finish_reason":"stop"}],"usage":` + benchUsage + `}`
)

// benchStream returns the events of a stream with 300 chunks of text.
func benchStream() (events []string) {
	chunk := func(choices, usage string) {
		events = append(events, `data: {`+benchHead+`,"object":"chat.completion.chunk","choices":[`+choices+`],"usage":`+usage+`,"obfuscation":"Qx7"}`+"\n\n")
	}
	words := strings.Fields("The weather in Paris is mild today, with a light wind from the west and little chance of rain.")
	for i := range 300 {
		chunk(fmt.Sprintf(`{"index":0,"delta":{"content":" %s"},"logprobs":null,"finish_reason":null}`, words[i%len(words)]), "null")
	}
	chunk(`{"index":0,"delta":{},"logprobs":null,"finish_reason":"stop"}`, "null")
	chunk("", benchUsage)
	return append(events, "data: [DONE]\n\n")
}

// BenchmarkTransport reads replies from memory, one event a read. "bare" is the cost of that with no
// transport, "span" adds only the span, and "encoding-json" is a transport that decodes each event.
func BenchmarkTransport(b *testing.B) {
	provider := sdktrace.NewTracerProvider()
	for _, reply := range []struct {
		name, contentType string
		reads             []string
	}{
		{"plain", "application/json", []string{benchPlain}},
		{"stream", "text/event-stream", benchStream()},
	} {
		header := http.Header{"Content-Type": {reply.contentType}, "X-Request-Id": {"req_0123456789abcdef0123456789abcdef"}}
		base := roundTripper(func(*http.Request) (*http.Response, error) {
			return &http.Response{StatusCode: http.StatusOK, Header: header, Body: &pieces{rest: reply.reads}}, nil
		})
		for _, side := range []struct {
			name      string
			transport http.RoundTripper
		}{
			{"bare", base},
			{"span", &baseline{base, provider, false}},
			{"encoding-json", &baseline{base, provider, true}},
			{"receipt", receipt.NewTransport(base, receipt.WithTracerProvider(provider))},
		} {
			b.Run(reply.name+"/"+side.name, func(b *testing.B) { benchmarkReading(b, side.transport) })
		}
	}
}

func benchmarkReading(b *testing.B, transport http.RoundTripper) {
	b.Helper()
	req, buffer := newRequest(b.Context(), b, "POST "+openAIChat, ""), make([]byte, 4096)
	b.ReportAllocs()
	for b.Loop() {
		resp, err := transport.RoundTrip(req)
		if err != nil {
			b.Fatal(err)
		}
		for err == nil {
			_, err = resp.Body.Read(buffer)
		}
		_ = resp.Body.Close()
	}
}

// The baseline is only a fair one if it does the same work.
func TestBaselineRecordsTheSameReceipt(t *testing.T) {
	for contentType, body := range map[string]string{"application/json": benchPlain, "text/event-stream": strings.Join(benchStream(), "")} {
		spans, base := newRecorder(t), answering(canned{header: http.Header{"Content-Type": {contentType}}, body: body})
		fetch(t.Context(), t, &baseline{base, spans.provider, true}, "POST "+openAIChat)
		fetch(t.Context(), t, spans.transport(base), "POST "+openAIChat)
		got := spans.receipts()
		equal(t, got[0], got[1])
	}
}

// baseline is the transport that one would write first. It decodes no more members than it needs.
type baseline struct {
	base     http.RoundTripper
	provider trace.TracerProvider
	decodes  bool
}

func (t *baseline) RoundTrip(req *http.Request) (*http.Response, error) {
	request := receiptspan.Request{Transport: "0123456789ABCDEF", Host: req.URL.Hostname(), API: "openai.chat", Provider: "openai", Kind: receiptspan.Generation}
	list := receiptspan.AppendRequest(make([]attribute.KeyValue, 0, 6), &request)
	_, span := t.provider.Tracer(receiptspan.Scope).Start(req.Context(), receiptspan.Name, trace.WithAttributes(list...))
	resp, err := t.base.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	body := &baselineBody{ReadCloser: resp.Body, span: span, header: resp.Header, decodes: t.decodes}
	if !t.decodes {
		body.last = chatReply{ID: "chatcmpl-B9MBs8CjcvOU2jLn4n570S5qMJKcT", Model: "gpt-4o-2024-08-06", Tier: "default", Usage: &chatUsage{}}
	}
	body.stop = context.AfterFunc(req.Context(), func() { span.End() })
	resp.Body = body
	return resp, nil
}

type chatReply struct {
	ID    string     `json:"id"`
	Model string     `json:"model"`
	Tier  string     `json:"service_tier"`
	Usage *chatUsage `json:"usage"`
}

type chatUsage struct {
	Input        int64 `json:"prompt_tokens"`
	Output       int64 `json:"completion_tokens"`
	InputDetails struct {
		Cached int64 `json:"cached_tokens"`
	} `json:"prompt_tokens_details"`
	OutputDetails struct {
		Reasoning int64 `json:"reasoning_tokens"`
	} `json:"completion_tokens_details"`
}

type baselineBody struct {
	io.ReadCloser
	span    trace.Span
	stop    func() bool
	header  http.Header
	decodes bool
	unread  bytes.Buffer
	last    chatReply
}

func (b *baselineBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if !b.decodes {
		return n, err
	}
	b.unread.Write(p[:n])
	for end := bytes.IndexByte(b.unread.Bytes(), '\n'); end >= 0; end = bytes.IndexByte(b.unread.Bytes(), '\n') {
		if data, ok := bytes.CutPrefix(b.unread.Next(end+1), []byte("data: ")); ok {
			_ = json.Unmarshal(data, &b.last)
		}
	}
	return n, err
}

func (b *baselineBody) Close() error {
	if b.unread.Len() > 0 {
		_ = json.Unmarshal(b.unread.Bytes(), &b.last)
	}
	u := b.last.Usage
	r := receiptspan.Receipt{
		Outcome: receiptspan.Answered, Status: http.StatusOK, ResponseID: b.last.ID, RequestID: b.header.Get("X-Request-Id"), Tier: b.last.Tier,
		Billed: []usageblock.Usage{{Model: b.last.Model, Tokens: figure.Figure{
			figure.Input: figure.Of(u.Input), figure.Output: figure.Of(u.Output),
			figure.CacheRead: figure.Of(u.InputDetails.Cached), figure.Reasoning: figure.Of(u.OutputDetails.Reasoning),
		}}},
	}
	b.stop()
	b.span.SetAttributes(receiptspan.AppendResponse(make([]attribute.KeyValue, 0, 11), &r)...)
	b.span.End()
	return b.ReadCloser.Close()
}
