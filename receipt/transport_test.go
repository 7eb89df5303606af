package receipt_test

import (
	"bufio"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/receiptspan"
	"github.com/genaiusage/genaiusage/internal/usageblock"
	"github.com/genaiusage/genaiusage/receipt"
)

// serve starts a server on loopback, and returns the target of a chat request to it.
func serve(t *testing.T, useHTTP2 bool, handler http.HandlerFunc) (server *httptest.Server, target string) {
	t.Helper()
	server = httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	if server.EnableHTTP2 = useHTTP2; useHTTP2 {
		server.StartTLS()
	} else {
		server.Start()
	}
	t.Cleanup(server.Close)
	return server, "POST " + server.URL + "/v1/chat/completions"
}

// stalling sends text, and then nothing until the client has gone.
func stalling(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, text)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}
}

func overBothProtocols(t *testing.T, test func(t *testing.T, useHTTP2 bool)) {
	t.Helper()
	t.Run("HTTP1", func(t *testing.T) { test(t, false) })
	t.Run("HTTP2", func(t *testing.T) { test(t, true) })
}

func TestReceiptIsBeneathTheSpanOfTheRequest(t *testing.T) {
	const body = `{"id":"msg_1","model":"claude","usage":{"input_tokens":20,"output_tokens":5,"service_tier":"priority","speed":"fast",` +
		`"inference_geo":"us","cost":0.25,"server_tool_use":{"web_search_requests":1}}}`
	spans := newRecorder(t)
	ctx, parent := spans.provider.Tracer("app").Start(t.Context(), "chat")
	req := newRequest(ctx, t, "POST https://api.anthropic.com:443/v1/messages", "{}")
	send(t, receipt.NewTransport(roundTripper(func(sent *http.Request) (*http.Response, error) {
		if sent != req || len(sent.Header) > 0 {
			t.Error("the request was changed")
		}
		equal(t, "anthropic.messages", receiptspan.Read(spans.Started()[1].Attributes()).API)
		return answering(canned{body: body, header: http.Header{"Request-Id": {"req_1"}}})(sent)
	}), nil), req)
	parent.End()

	equal(t, []receiptspan.Receipt{{
		Request: receiptspan.Request{Host: "api.anthropic.com", API: "anthropic.messages", Provider: "anthropic", Kind: receiptspan.Generation},
		Outcome: receiptspan.Answered, Status: 200, ResponseID: "msg_1", RequestID: "req_1", Tier: "priority", Speed: "fast", Region: "us", Cost: figure.Of(25e7),
		Billed: []usageblock.Usage{{
			Model: "claude", Tokens: figure.Figure{figure.Of(20), figure.Of(5)}, Parts: [usageblock.Parts]figure.Count{usageblock.WebSearches: figure.Of(1)},
		}},
	}}, spans.receipts())
	span := spans.Ended()[0]
	equal(t, []string{receiptspan.Name, receiptspan.Scope}, []string{span.Name(), span.InstrumentationScope().Name})
	equal(t, parent.SpanContext(), span.Parent())
	for _, kv := range span.Attributes() {
		if !strings.HasPrefix(string(kv.Key), receiptspan.Prefix) {
			t.Errorf("a backend may read %s", kv.Key)
		}
	}
}

func TestZeroTransportUsesTheDefaults(t *testing.T) {
	spans := newRecorder(t)
	otel.SetTracerProvider(spans.provider)
	defer otel.SetTracerProvider(noop.NewTracerProvider())
	_, target := serve(t, false, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, chatBody) })
	var transport receipt.Transport
	defer transport.CloseIdleConnections()
	equal(t, chatBody, fetch(t.Context(), t, &transport, target))
	equal(t, chatAnswered, spans.summary())
}

type idleCloser struct {
	roundTripper
	isClosed bool
}

func (c *idleCloser) CloseIdleConnections() { c.isClosed = true }

func TestCloseIdleConnectionsReachesTheBase(t *testing.T) {
	base := new(idleCloser)
	(&http.Client{Transport: receipt.NewTransport(base)}).CloseIdleConnections()
	equal(t, true, base.isClosed)
	receipt.NewTransport(base.roundTripper).CloseIdleConnections()
}

func TestStackedTransportsHaveTheirOwnNames(t *testing.T) {
	spans := newRecorder(t)
	transport := spans.transport(spans.transport(answering(canned{body: chatBody})))
	fetch(t.Context(), t, transport, "POST "+openAIChat)
	fetch(t.Context(), t, transport, "POST "+openAIChat)
	counts := map[string]int{}
	for _, span := range spans.Ended() {
		counts[receiptspan.Read(span.Attributes()).Transport]++
	}
	equal(t, 2, len(counts))
	equal(t, strings.Repeat("; "+chatAnswered, 4)[2:], spans.summary())
}

func TestOutcomeOfAStatus(t *testing.T) {
	for want, statuses := range map[string][]int{
		"refused":   {307, 400, 401, 429, 500, 503, 529},
		"timed_out": {408, 499, 502, 504, 524},
		"no_usage":  {200, 204},
	} {
		for _, status := range statuses {
			spans := newRecorder(t)
			equal(t, "Sorry", fetch(t.Context(), t, spans.transport(answering(canned{status: status, body: "Sorry"})), "POST "+openAIChat))
			equal(t, want, spans.summary())
			equal(t, status, spans.receipts()[0].Status)
			equal(t, codes.Unset, spans.Ended()[0].Status().Code)
		}
	}
}

// failure returns the error of a request that must get no response.
func failure(t *testing.T, transport http.RoundTripper, req *http.Request) error {
	t.Helper()
	resp, err := transport.RoundTrip(req)
	if err == nil {
		_ = resp.Body.Close()
		t.Fatal("got a response")
	}
	return err
}

func failing(err error) roundTripper {
	return func(*http.Request) (*http.Response, error) { return nil, err }
}

func TestOutcomeOfAnError(t *testing.T) {
	for _, test := range []struct {
		err  error
		want string
	}{
		{&net.OpError{Op: "dial", Err: os.ErrDeadlineExceeded}, "unsent"},
		{fmt.Errorf("wrapped: %w", &net.DNSError{}), "unsent"},
		{&net.OpError{Op: "read", Err: os.ErrDeadlineExceeded}, "timed_out"},
		{context.DeadlineExceeded, "timed_out"},
		{context.Canceled, "cancelled"},
		{io.EOF, "broken_off"},
	} {
		spans := newRecorder(t)
		if err := failure(t, spans.transport(failing(test.err)), newRequest(t.Context(), t, "POST "+openAIChat, "")); err != test.err { //nolint:errorlint // it must be the very same
			t.Errorf("got %v, want %v", err, test.err)
		}
		equal(t, test.want, spans.summary())
	}
}

func TestRequestThatNeverLeaves(t *testing.T) {
	never := func(http.ResponseWriter, *http.Request) { t.Error("the request arrived") }
	_, untrusted := serve(t, true, never)
	_, plain := serve(t, false, never)
	done, cancel := context.WithCancel(t.Context())
	cancel()
	badHeader := newRequest(t.Context(), t, plain, "")
	badHeader.Header.Set("Authorization", "key\n")
	for _, req := range []*http.Request{
		newRequest(t.Context(), t, untrusted, ""),
		newRequest(t.Context(), t, strings.Replace(plain, "http:", "https:", 1), ""),
		newRequest(t.Context(), t, "POST /v1/chat/completions", ""),
		newRequest(t.Context(), t, "POST localhost/v1/chat/completions", ""),
		newRequest(done, t, plain, ""),
		badHeader,
	} {
		spans := newRecorder(t)
		if err := failure(t, spans.transport(new(http.Transport)), req); spans.summary() != "unsent" {
			t.Errorf("%v: got %q", err, spans.summary())
		}
	}
}

func TestTimeoutOfAClient(t *testing.T) {
	server, target := serve(t, false, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	spans := newRecorder(t)
	client := &http.Client{Transport: spans.transport(server.Client().Transport), Timeout: 200 * time.Millisecond}
	_ = failure(t, roundTripper(client.Do), newRequest(t.Context(), t, target, ""))
	equal(t, "timed_out", spans.summary())
}

func TestRedirectIsNoCall(t *testing.T) {
	server, target := serve(t, false, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/v1/") {
			http.Redirect(w, r, "/v2/chat/completions", http.StatusPermanentRedirect)
			return
		}
		_, _ = io.Copy(w, r.Body)
	})
	spans := newRecorder(t)
	client := &http.Client{Transport: spans.transport(server.Client().Transport)}
	equal(t, chatBody, send(t, roundTripper(client.Do), newRequest(t.Context(), t, target, chatBody)))
	equal(t, "refused; "+chatAnswered, spans.summary())
}

// The server never ends these bodies, so a transport that read ahead would hang.
func TestReceiptEndsBeforeTheLastWordIsReturned(t *testing.T) {
	overBothProtocols(t, func(t *testing.T, useHTTP2 bool) {
		t.Helper()
		for _, text := range []string{chatBody, textChunk + usageChunk} {
			server, target := serve(t, useHTTP2, stalling(text))
			spans := newRecorder(t)
			got := make([]byte, len(text))
			if _, err := io.ReadFull(open(t, spans.transport(server.Client().Transport), newRequest(t.Context(), t, target, "")), got); err != nil {
				t.Fatal(err)
			}
			equal(t, text, string(got))
			equal(t, chatAnswered, spans.summary())
		}
	})
}

func TestGzip(t *testing.T) {
	overBothProtocols(t, func(t *testing.T, useHTTP2 bool) {
		t.Helper()
		server, target := serve(t, useHTTP2, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			z := gzip.NewWriter(w)
			_, _ = io.WriteString(z, chatBody)
			_ = z.Close()
		})
		spans := newRecorder(t)
		transport := spans.transport(server.Client().Transport)
		equal(t, chatBody, fetch(t.Context(), t, transport, target))

		req := newRequest(t.Context(), t, target, "")
		req.Header.Set("Accept-Encoding", "gzip")
		z, err := gzip.NewReader(open(t, transport, req))
		if err != nil {
			t.Fatal(err)
		}
		var got json.RawMessage
		if err := json.NewDecoder(z).Decode(&got); err != nil {
			t.Fatal(err)
		}
		equal(t, chatBody, string(got))
		equal(t, chatAnswered+"; "+chatAnswered, spans.summary())
	})
}

func TestConnectionThatBreaks(t *testing.T) {
	overBothProtocols(t, func(t *testing.T, useHTTP2 bool) {
		t.Helper()
		hasRead := make(chan struct{})
		server, target := serve(t, useHTTP2, func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, textChunk)
			_ = http.NewResponseController(w).Flush()
			<-hasRead
			panic(http.ErrAbortHandler)
		})
		spans := newRecorder(t)
		body := open(t, spans.transport(server.Client().Transport), newRequest(t.Context(), t, target, ""))
		_, _ = io.ReadFull(body, make([]byte, len(textChunk)))
		close(hasRead)
		if _, err := io.ReadAll(body); err == nil {
			t.Error("got no error")
		}
		equal(t, "broken_off gpt-4o", spans.summary())
	})
}

func withBody(body io.ReadCloser) roundTripper {
	return func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusOK, Body: body}, nil
	}
}

func TestEachReadIsTheSame(t *testing.T) {
	broken := errors.New("broken")
	reads := func(body io.Reader) (all []string) {
		for buffer := make([]byte, 60); ; {
			n, err := body.Read(buffer)
			all = append(all, string(buffer[:n]))
			if err != nil {
				return append(all, fmt.Sprint(err == broken)) //nolint:errorlint // it must be the very same
			}
		}
	}
	source := pieces{rest: []string{textChunk, "", usageChunk[:9], usageChunk[9:], doneChunk}, err: broken}
	same, spans := source, newRecorder(t)
	equal(t, reads(&source), reads(open(t, spans.transport(withBody(&same)), newRequest(t.Context(), t, "POST "+openAIChat, ""))))
	equal(t, chatAnswered, spans.summary())
}

func TestResponseWithNoBody(t *testing.T) {
	spans := newRecorder(t)
	if body := open(t, spans.transport(withBody(http.NoBody)), newRequest(t.Context(), t, "POST "+openAIChat, "")); body != http.NoBody {
		t.Errorf("got a body of type %T", body)
	}
	equal(t, "no_usage", spans.summary())
}

// The bubble also fails the test if the goroutine of the decompressor is left.
func TestContextEndsTheReceiptOfABodyThatIsNeverClosed(t *testing.T) {
	var compressed strings.Builder
	z := gzip.NewWriter(&compressed)
	_, _ = io.WriteString(z, textChunk)
	_ = z.Flush()
	for want, waited := range map[string]time.Duration{"cancelled gpt-4o": time.Second, "timed_out gpt-4o": time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			spans, base := newRecorder(t), answering(canned{body: compressed.String(), header: http.Header{"Content-Encoding": {"gzip"}}})
			_, _ = open(t, spans.transport(base), newRequest(ctx, t, "POST "+openAIChat, "")).Read(make([]byte, 4096))
			time.Sleep(waited)
			cancel()
			synctest.Wait()
			equal(t, want, spans.summary())
		})
	}
}

func TestReadCloseAndCancelAreConcurrentSafe(t *testing.T) {
	overBothProtocols(t, func(t *testing.T, useHTTP2 bool) {
		t.Helper()
		server, target := serve(t, useHTTP2, stalling(textChunk))
		spans := newRecorder(t)
		transport := spans.transport(server.Client().Transport)
		const requests = 20
		var group sync.WaitGroup
		for range requests {
			ctx, cancel := context.WithCancel(t.Context())
			body := open(t, transport, newRequest(ctx, t, target, ""))
			group.Go(func() { _, _ = io.Copy(io.Discard, body) })
			group.Go(func() { _ = body.Close() })
			group.Go(cancel)
		}
		group.Wait()
		equal(t, requests, strings.Count(spans.summary(), "cancelled"))
	})
}

func TestUpgradedConnectionStaysWritable(t *testing.T) {
	server, _ := serve(t, false, func(w http.ResponseWriter, _ *http.Request) {
		conn, buffered, err := http.NewResponseController(w).Hijack()
		if err != nil {
			t.Error(err)
			return
		}
		_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
		_, _ = io.Copy(conn, buffered)
		_ = conn.Close()
	})
	for path, want := range map[string]string{
		"/v1/realtime": "no_usage", "/v1/responses": "no_usage", "/ws/GenerativeService.BidiGenerateContent": "no_usage", "/game/realtime": "",
	} {
		spans, req := newRecorder(t), newRequest(t.Context(), t, "GET "+server.URL+path, "")
		req.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"websocket"}}
		conn, ok := open(t, spans.transport(server.Client().Transport), req).(io.ReadWriter)
		if !ok {
			t.Fatal("the body is not writable")
		}
		_, _ = io.WriteString(conn, "ping\n")
		echo, _ := bufio.NewReader(conn).ReadString('\n')
		equal(t, "ping\n", echo)
		equal(t, want, spans.summary())
	}
}

func TestNoSecretIsKept(t *testing.T) {
	const secret = "SECRET"
	header := http.Header{"Set-Cookie": {secret}, "Openai-Organization": {secret}}
	for _, base := range []http.RoundTripper{
		answering(canned{header: header, body: `{"choices":[{"message":{"id":"SECRET","content":"SECRET"}}],"metadata":{"model":"SECRET"},` + chatBody[1:]}),
		answering(canned{body: textChunk + `data: {"error":{"message":"SECRET","type":"SECRET"}}` + "\n\n"}),
		answering(canned{status: http.StatusBadRequest, body: `{"error":{"message":"SECRET"}}`}),
		withBody(&pieces{err: errors.New(secret)}),
		failing(errors.New(`Post "https://host/?key=SECRET": EOF`)),
	} {
		for _, option := range []receipt.Option{nil, receipt.WithGenAISpans()} {
			spans := newRecorder(t)
			req := newRequest(t.Context(), t, "POST https://me:SECRET@host/SECRET/chat/completions?key=SECRET#SECRET", `{"messages":[{"model":"SECRET"}],"model":"m"}`)
			req.Header.Set("Authorization", secret)
			if resp, err := spans.transport(base, option).RoundTrip(req); err == nil {
				_, _ = io.Copy(io.Discard, resp.Body)
				_ = resp.Body.Close()
			}
			if kept := dump(t, spans.Ended()); !strings.Contains(kept, "openai.chat") || strings.Contains(kept, secret) {
				t.Errorf("got %s", kept)
			}
		}
	}
}

func dump(t *testing.T, spans []sdktrace.ReadOnlySpan) string {
	t.Helper()
	text, err := json.Marshal(tracetest.SpanStubsFromReadOnlySpans(spans))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
