package clients

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/genaiusagetest"
	"github.com/genaiusage/genaiusage/receipt"
)

const (
	head = `"id":"chatcmpl-B9MHDbslfkBeAs8l4bebGdFOJ6PeG","created":1798761600,"model":"gpt-4.1-2025-04-14","service_tier":"default","system_fingerprint":"fp_51e1070cf2"`
	used = `{"prompt_tokens":1117,"completion_tokens":300,"total_tokens":1417,"prompt_tokens_details":{"cached_tokens":1024,"audio_tokens":0},` +
		`"completion_tokens_details":{"reasoning_tokens":0,"audio_tokens":0,"accepted_prediction_tokens":0,"rejected_prediction_tokens":0}}`
	smallReply = `{` + head + `,"object":"chat.completion","choices":[{"index":0,"message":{"role":"assistant","content":"It is mild and dry.",` +
		`"refusal":null,"annotations":[]},"logprobs":null,"finish_reason":"stop"}],"usage":` + used + `}`
)

func streamOf(chunks int) string {
	chunk := func(choices, usage string) string {
		return fmt.Sprintf(`data: {%s,"object":"chat.completion.chunk","choices":[%s],"usage":%s}`+"\n\n", head, choices, usage)
	}
	return strings.Repeat(chunk(`{"index":0,"delta":{"content":" word"},"logprobs":null,"finish_reason":null}`, "null"), chunks-2) +
		chunk(`{"index":0,"delta":{},"logprobs":null,"finish_reason":"stop"}`, "null") + chunk("", used) + "data: [DONE]\n\n"
}

// BenchmarkBesideOpenAI gives the whole cost of the transport, with its span, beside that of the SDK for the same reply.
func BenchmarkBesideOpenAI(b *testing.B) {
	for _, c := range []struct {
		name, contentType, body string
		isStream                bool
	}{
		{"small reply", "application/json", smallReply, false},
		{"300 chunks", "text/event-stream", streamOf(300), true},
	} {
		memory := roundTripper(func(req *http.Request) (*http.Response, error) {
			header := http.Header{"Content-Type": {c.contentType}}
			return &http.Response{StatusCode: http.StatusOK, Header: header, ContentLength: -1, Body: io.NopCloser(strings.NewReader(c.body)), Request: req}, nil
		})
		requireReceipt(b, memory)
		withReceipts := receipt.NewTransport(memory, receipt.WithTracerProvider(sdktrace.NewTracerProvider()))
		b.Run(c.name+"/reading alone", func(b *testing.B) { benchmarkReading(b, memory) })
		b.Run(c.name+"/reading with receipts", func(b *testing.B) { benchmarkReading(b, withReceipts) })
		b.Run(c.name+"/the SDK alone", func(b *testing.B) { benchmarkSDK(b, memory, c.isStream) })
		b.Run(c.name+"/the SDK with receipts", func(b *testing.B) { benchmarkSDK(b, withReceipts, c.isStream) })
	}
}

// inMemory is never dialled.
const inMemory = "http://memory.invalid"

// requireReceipt makes sure that the transport understands the reply, since passing it over would be quick too.
func requireReceipt(b *testing.B, memory http.RoundTripper) {
	b.Helper()
	provider := genaiusagetest.NewTracerProvider(b)
	if err := read(b.Context(), receipt.NewTransport(memory, receipt.WithTracerProvider(provider), receipt.WithGenAISpans())); err != nil {
		b.Fatal(err)
	}
	genaiusagetest.AssertTotal(b, provider.Spans(), genaiusage.Usage{Input: genaiusage.Tokens(1117), Output: genaiusage.Tokens(300)})
}

func benchmarkReading(b *testing.B, transport http.RoundTripper) {
	b.Helper()
	b.ReportAllocs()
	for b.Loop() {
		if err := read(b.Context(), transport); err != nil {
			b.Fatal(err)
		}
	}
}

// read takes a reply without decoding it.
func read(ctx context.Context, transport http.RoundTripper) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, inMemory+"/v1/chat/completions", http.NoBody)
	if err != nil {
		return err
	}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, resp.Body)
	return errors.Join(err, resp.Body.Close())
}

func benchmarkSDK(b *testing.B, transport http.RoundTripper, isStream bool) {
	b.Helper()
	b.ReportAllocs()
	completions := newOpenAI(inMemory, &http.Client{Transport: transport}).Chat.Completions
	q := question{model: "gpt-4.1", prompt: "How is the weather?", onChunk: streamed.onChunk(nil)}
	params := chatParams(q)
	for b.Loop() {
		var err error
		if isStream {
			err = follow(q, completions.NewStreaming(b.Context(), params), func(openai.ChatCompletionChunk) error { return nil })
		} else {
			_, err = completions.New(b.Context(), params)
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}
