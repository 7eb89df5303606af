package receipt_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.uber.org/goleak"

	"github.com/genaiusage/genaiusage/internal/receiptspan"
	"github.com/genaiusage/genaiusage/receipt"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// Requests for these are answered from memory.
const (
	openAIChat        = "https://api.openai.com/v1/chat/completions"
	anthropicMessages = "https://api.anthropic.com/v1/messages"
)

const (
	chatBody   = `{"id":"chatcmpl-1","model":"gpt-4o","choices":[{"finish_reason":"stop"}],"usage":{"prompt_tokens":800,"completion_tokens":5}}`
	textChunk  = `data: {"id":"chatcmpl-1","model":"gpt-4o","choices":[{"delta":{"content":"Hi"}}]}` + "\n\n"
	usageChunk = `data: {"id":"chatcmpl-1","model":"gpt-4o","choices":[],"usage":{"prompt_tokens":800,"completion_tokens":5}}` + "\n\n"
	doneChunk  = "data: [DONE]\n\n"
	// chatAnswered is the summary of both chatBody and these chunks.
	chatAnswered = "answered gpt-4o 800 in / 5 out"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// canned is a response, whose status is 200 unless it says otherwise.
type canned struct {
	status int
	header http.Header
	body   string
}

func answering(c canned) roundTripper {
	return func(req *http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: cmp.Or(c.status, http.StatusOK), Header: c.header.Clone(), Body: &pieces{rest: []string{c.body}}, Request: req}, nil
	}
}

// pieces is a body that gives at most one piece a read, and then its error or the end.
type pieces struct {
	this string
	rest []string
	err  error
}

func (b *pieces) Read(p []byte) (int, error) {
	if b.this == "" && len(b.rest) == 0 {
		return 0, cmp.Or(b.err, io.EOF)
	}
	if b.this == "" {
		b.this, b.rest = b.rest[0], b.rest[1:]
	}
	n := copy(p, b.this)
	b.this = b.this[n:]
	return n, nil
}

func (b *pieces) Close() error { return nil }

type recorder struct {
	*tracetest.SpanRecorder
	provider *sdktrace.TracerProvider
}

func newRecorder(t *testing.T) *recorder {
	t.Helper()
	r := &recorder{SpanRecorder: tracetest.NewSpanRecorder()}
	r.provider = sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(r))
	t.Cleanup(func() {
		if started, ended := len(r.Started()), len(r.Ended()); started != ended {
			t.Errorf("%d spans started, and %d ended", started, ended)
		}
		_ = r.provider.Shutdown(context.Background())
	})
	return r
}

func (r *recorder) transport(base http.RoundTripper, opts ...receipt.Option) *receipt.Transport {
	return receipt.NewTransport(base, append(opts, receipt.WithTracerProvider(r.provider))...)
}

// receipts returns those that have ended, without the random name of their transport.
func (r *recorder) receipts() (all []receiptspan.Receipt) {
	for _, span := range r.Ended() {
		if receiptspan.Is(span.Attributes()) {
			one := receiptspan.Read(span.Attributes())
			one.Transport = ""
			all = append(all, one)
		}
	}
	return all
}

// summary has the outcome, the models and the counts of each receipt.
func (r *recorder) summary() string {
	var lines []string
	for _, one := range r.receipts() {
		line := string(one.Outcome)
		for _, billed := range one.Billed {
			line += fmt.Sprintf(" %s %s", billed.Model, billed.Tokens.Pair())
		}
		lines = append(lines, strings.TrimSuffix(line, " no usage"))
	}
	return strings.Join(lines, "; ")
}

// newRequest takes a method and a URL, with a space between.
func newRequest(ctx context.Context, tb testing.TB, target, body string) *http.Request {
	tb.Helper()
	method, url, _ := strings.Cut(target, " ")
	req, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		tb.Fatal(err)
	}
	return req
}

// open returns the body of the response, which is closed when the test ends.
func open(t *testing.T, transport http.RoundTripper, req *http.Request) io.ReadCloser {
	t.Helper()
	resp, err := transport.RoundTrip(req)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = resp.Body.Close() })
	return resp.Body
}

// send returns the whole body of the response.
func send(t *testing.T, transport http.RoundTripper, req *http.Request) string {
	t.Helper()
	body := open(t, transport, req)
	content, err := io.ReadAll(body)
	if err = cmp.Or(err, body.Close()); err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func fetch(ctx context.Context, t *testing.T, transport http.RoundTripper, target string) string {
	t.Helper()
	return send(t, transport, newRequest(ctx, t, target, ""))
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
