package proxy

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel/attribute"
	"go.uber.org/goleak"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/receiptspan"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
	"github.com/genaiusage/genaiusage/internal/testkit/mockprovider"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

const (
	question   = `{"model":"gpt-4o","stream":true,"stream_options":{"include_usage":true},"messages":[{"role":"user","content":"Hello"}]}`
	reply      = `{"model":"gpt-4o","usage":{"prompt_tokens":100,"completion_tokens":10}}`
	firstEvent = `data: {"model":"gpt-4o","choices":[{"delta":{"content":"Hi"}}]}` + "\n"
)

func answer(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, reply) }

func beginStream(w http.ResponseWriter, r *http.Request) {
	// A server notices a hang-up only once it has read the request.
	_, _ = io.Copy(io.Discard, r.Body)
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = io.WriteString(w, firstEvent+"\n")
	_ = http.NewResponseController(w).Flush()
}

func serve(t *testing.T, handler http.HandlerFunc) (url string) {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// rig is a proxy, with the one upstream that its test may use, and the sink of its receipts.
type rig struct {
	*Proxy
	t        *testing.T
	base     string
	client   http.Transport
	stop     func()
	requests [][]byte
	// patience is how long stop waits for the requests in flight.
	patience time.Duration
}

func newRig(t *testing.T, upstream string) *rig {
	t.Helper()
	return newRigIn(t, map[string]string{"OPENAI_BASE_URL": upstream})
}

func newRigIn(t *testing.T, variables map[string]string) *rig {
	t.Helper()
	r := &rig{t: t, client: http.Transport{DisableCompression: true}}
	r.Proxy = must(Start(environmentOf(variables), r))
	r.base = r.baseURLs["OPENAI_BASE_URL"]
	r.stop = sync.OnceFunc(func() {
		ctx, cancel := context.WithTimeout(context.Background(), r.patience)
		defer cancel()
		r.Close(ctx)
		r.client.CloseIdleConnections()
	})
	t.Cleanup(r.stop)
	return r
}

func (r *rig) Export(request []byte) (rejected int, err error) {
	r.requests = append(r.requests, request)
	return 0, nil
}

func (r *rig) Lost(err error) { r.t.Error(err) }

// spans closes the proxy.
func (r *rig) spans() (spans []genaiusage.Span) {
	r.stop()
	for _, request := range r.requests {
		spans = append(spans, corpus.Read(r.t, bytes.NewReader(request))...)
	}
	return spans
}

func (r *rig) checkOutcomes(want ...receiptspan.Outcome) {
	r.t.Helper()
	var got []receiptspan.Outcome
	for _, s := range r.spans() {
		got = append(got, receiptspan.Read(s.Attributes).Outcome)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		r.t.Error(diff)
	}
}

// chat returns a request with those names and values of headers.
func (r *rig) chat(headers ...string) *http.Request {
	request := must(http.NewRequestWithContext(r.t.Context(), http.MethodPost, r.base+"/chat/completions", strings.NewReader(question)))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	return request
}

// send returns the reply with its body read.
func (r *rig) send(request *http.Request) (status int, header http.Header, body string) {
	return exchange(&r.client, request)
}

// open returns the body of the reply as it comes.
func (r *rig) open(request *http.Request) io.ReadCloser {
	return must(r.client.RoundTrip(request)).Body //nolint:bodyclose // the test closes it
}

func exchange(transport http.RoundTripper, request *http.Request) (status int, header http.Header, body string) {
	resp, err := transport.RoundTrip(request)
	must(0, err)
	defer func() { _ = resp.Body.Close() }()
	return resp.StatusCode, resp.Header, string(must(io.ReadAll(resp.Body)))
}

func TestARequestArrivesAsItWasSent(t *testing.T) {
	type arrival struct {
		Host, URI, Body string
		Header          http.Header
	}
	arrivals := make(chan arrival, 1)
	upstream := serve(t, func(w http.ResponseWriter, r *http.Request) {
		arrivals <- arrival{r.Host, r.RequestURI, string(must(io.ReadAll(r.Body))), r.Header}
		answer(w, r)
	})
	r := newRig(t, upstream+"/team/v1")
	request := r.chat("Authorization", "Bearer key", "User-Agent", "agent", "Forwarded", "for=own")
	request.Host, request.URL.RawQuery = "other.test", "key=a;b"
	if _, _, body := r.send(request); body != reply {
		t.Errorf("got %q", body)
	}
	want := arrival{strings.TrimPrefix(upstream, "http://"), "/team/v1/chat/completions?key=a;b", question, http.Header{
		"Authorization": {"Bearer key"}, "User-Agent": {"agent"}, "Forwarded": {"for=own"}, "Content-Length": {fmt.Sprint(len(question))},
	}}
	if diff := cmp.Diff(want, <-arrivals); diff != "" {
		t.Error(diff)
	}
	r.checkOutcomes(receiptspan.Answered)
}

func TestOnlyAnEncodingThatCanBeReadIsAskedFor(t *testing.T) {
	upstream := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Asked-For", r.Header.Get("Accept-Encoding"))
		if r.Header.Get("Accept-Encoding") != "gzip" {
			answer(w, r)
			return
		}
		w.Header().Set("Content-Encoding", "gzip")
		packer := gzip.NewWriter(w)
		_, _ = io.WriteString(packer, reply)
		_ = packer.Close()
	})
	for accepted, want := range map[string]string{
		"gzip, deflate, br, zstd": "gzip", "br, GZIP;q=0.5": "gzip", "br, gzip; q=0": "identity", "zstd": "identity", "*": "identity", "": "",
	} {
		r := newRig(t, upstream)
		if _, header, _ := r.send(r.chat("Accept-Encoding", accepted)); header.Get("Asked-For") != want {
			t.Errorf("%q became %q, want %q", accepted, header.Get("Asked-For"), want)
		}
		r.checkOutcomes(receiptspan.Answered)
	}
}

func TestARequestCannotChooseItsUpstream(t *testing.T) {
	unwanted := func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was forwarded", r.URL) }
	other := must(url.Parse(serve(t, unwanted)))
	r := newRig(t, serve(t, unwanted)+"/team/v1")
	for reason, change := range map[string]func(*http.Request){
		"it lacks the secret, as a web page's does": func(q *http.Request) { q.URL.Path = "/team/v1/chat/completions" },
		"its URL is absolute":                       func(q *http.Request) { q.URL.Opaque = "//" + other.Host + q.URL.Path },
		"it climbs":                                 func(q *http.Request) { q.URL.Path += "/../../../../other" },
		"it asks for a tunnel":                      func(q *http.Request) { q.Method, q.Host, q.URL.Path = http.MethodConnect, other.Host, "" },
	} {
		request := r.chat()
		change(request)
		if status, _, _ := r.send(request); status/100 != 4 {
			t.Errorf("%s: status %d", reason, status)
		}
	}
	r.checkOutcomes()
}

func TestARedirectIsTheClientsToFollow(t *testing.T) {
	other := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the proxy has followed a redirect") })
	upstream := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Location", r.Header.Get("Go-To"))
		w.WriteHeader(http.StatusTemporaryRedirect)
	})
	r := newRig(t, upstream+"/team")
	here := must(url.Parse(r.base)).Path
	for location, want := range map[string]string{
		other + "/team/x": other + "/team/x", "/other": upstream + "/other", "/team/x?a=1": here + "/x?a=1", upstream + "/team/x": here + "/x",
	} {
		if _, header, _ := r.send(r.chat("Go-To", location)); header.Get("Location") != want {
			t.Errorf("%s became %s, want %s", location, header.Get("Location"), want)
		}
	}
}

// Google's SDKs send a file to the path of the URL that they are given, on the host of their base URL.
func TestAnUploadGoesOnThroughTheProxy(t *testing.T) {
	const session = "/upload/v1beta/files?upload_id=1"
	r := newRig(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Goog-Upload-Url", "http://"+r.Host+session)
		_, _ = io.WriteString(w, r.RequestURI)
	}))
	_, header, _ := r.send(r.chat())
	asGiven := must(url.Parse(header.Get("X-Goog-Upload-Url")))
	onBase := *asGiven
	onBase.Host = must(url.Parse(r.base)).Host
	for _, to := range []*url.URL{asGiven, &onBase} {
		if _, _, arrived := r.send(must(http.NewRequestWithContext(t.Context(), http.MethodPost, to.String(), nil))); arrived != session {
			t.Errorf("%s led to %q, want %q", to, arrived, session)
		}
	}
}

func TestAReceiptIsAChildOfTheRequestsContext(t *testing.T) {
	const traceID, spanID = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
	// These are meant for the program.
	t.Setenv("OTEL_TRACES_SAMPLER", "always_off")
	t.Setenv("OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT", "1")
	t.Setenv("OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT", "1")
	t.Setenv("OTEL_SERVICE_NAME", "agent")
	type facts struct {
		IsInTrace                    bool
		Parent, State, Service, Host string
		Outcome                      receiptspan.Outcome
	}
	child := facts{true, spanID, "", receiptspan.ProxyService, "127.0.0.1", receiptspan.Answered}
	root := child
	root.IsInTrace, root.Parent = false, "0000000000000000"
	upstream := serve(t, answer)
	for parent, want := range map[string]facts{"00-" + traceID + "-" + spanID + "-01": child, "00-" + traceID + "-" + spanID + "-00": child, "nonsense": root, "": root} {
		r := newRig(t, upstream)
		r.send(r.chat("Traceparent", parent, "Tracestate", "ot=th:8"))
		var got []facts
		for _, s := range r.spans() {
			resource, receipt := attribute.NewSet(s.Resource...), receiptspan.Read(s.Attributes)
			service, _ := resource.Value("service.name")
			got = append(got, facts{s.TraceID.String() == traceID, s.ParentID.String(), s.TraceState, service.AsString(), receipt.Host, receipt.Outcome})
		}
		if diff := cmp.Diff([]facts{want}, got); diff != "" {
			t.Errorf("%q:\n%s", parent, diff)
		}
	}
}

// The upstream sends no more until it is hung up on, so a proxy that held the stream back, or kept it open, would never end these.
func TestAStreamPassesAtOnceAndAHangUpReachesTheUpstream(t *testing.T) {
	for who, hangUp := range map[string]func(*rig, io.Closer){
		"the program": func(_ *rig, body io.Closer) { _ = body.Close() },
		"Close":       func(r *rig, _ io.Closer) { r.stop() },
	} {
		hungUp := make(chan struct{})
		r := newRig(t, serve(t, func(w http.ResponseWriter, request *http.Request) {
			beginStream(w, request)
			<-request.Context().Done()
			close(hungUp)
		}))
		body := r.open(r.chat())
		if got := must(bufio.NewReader(body).ReadString('\n')); got != firstEvent {
			t.Errorf("%s: got %q", who, got)
		}
		hangUp(r, body)
		<-hungUp
		r.checkOutcomes(receiptspan.Cancelled)
		_ = body.Close()
	}
}

func TestCloseLetsARequestInFlightFinish(t *testing.T) {
	closing := make(chan struct{})
	r := newRig(t, serve(t, func(w http.ResponseWriter, request *http.Request) {
		beginStream(w, request)
		<-closing
		_, _ = io.WriteString(w, "data: "+reply+"\n\ndata: [DONE]\n\n")
	}))
	body := r.open(r.chat())
	r.server.RegisterOnShutdown(func() { close(closing) })
	r.patience = time.Hour
	r.checkOutcomes(receiptspan.Answered)
	_ = body.Close()
}

func TestAWebSocketPassesAndIsUnknown(t *testing.T) {
	r := newRig(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
		_, _ = io.Copy(conn, conn)
		_ = conn.Close()
	})+"/v1")
	request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, r.base+"/realtime", http.NoBody))
	request.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"websocket"}}
	socket := r.open(request).(io.ReadWriteCloser)
	must(io.WriteString(socket, "ping\n"))
	if got := must(bufio.NewReader(socket).ReadString('\n')); got != "ping\n" {
		t.Errorf("got %q", got)
	}
	// It is still open.
	if report := genaiusage.Analyze(r.spans()); report.Unknown != 1 || report.VerifiedCalls != 0 {
		t.Errorf("got %+v", report)
	}
	_ = socket.Close()
}

func TestAnErrorQuotesNothing(t *testing.T) {
	const planted = "PLANTED"
	gone := httptest.NewServer(http.HandlerFunc(answer))
	gone.Close()
	garbled := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		conn, _, _ := http.NewResponseController(w).Hijack()
		_, _ = io.WriteString(conn, r.URL.RawQuery+"\r\n\r\n")
		_ = conn.Close()
	})
	for upstream, want := range map[string]receiptspan.Outcome{gone.URL: receiptspan.Unsent, garbled: receiptspan.BrokenOff} {
		r := newRig(t, strings.Replace(upstream, "//", "//me:"+planted+"@", 1)+"/"+planted)
		request := r.chat("Authorization", planted)
		request.URL.RawQuery = "key=" + planted
		if status, _, body := r.send(request); status != http.StatusBadGateway || strings.Contains(body, planted) {
			t.Errorf("status %d: %s", status, body)
		}
		r.checkOutcomes(want)
	}
}

func TestAConnectionOutlivesARequestThatWasNotRead(t *testing.T) {
	gone := httptest.NewServer(http.HandlerFunc(answer))
	gone.Close()
	r := newRig(t, gone.URL)
	for i := range 200 {
		body := strings.NewReader(strings.Repeat(" ", 5000*i))
		request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, r.base+"/chat/completions", body))
		if status, _, _ := r.send(request); status != http.StatusBadGateway {
			t.Fatalf("status %d", status)
		}
	}
}

func TestAThousandStreamsAtOnceLoseNoReceipt(t *testing.T) {
	const streams = 1000
	mock := mockprovider.Start()
	defer mock.Close()
	var arrived, clients sync.WaitGroup
	arrived.Add(streams)
	r := newRig(t, serve(t, func(w http.ResponseWriter, request *http.Request) {
		arrived.Done()
		arrived.Wait()
		mock.Config.Handler.ServeHTTP(w, request)
	})+"/v1")
	for range streams {
		clients.Go(func() { r.send(r.chat()) })
	}
	clients.Wait()
	report := genaiusage.Analyze(r.spans())
	if corpus.Bill(report.Total) != corpus.Bill(mock.Ledger()) || report.VerifiedCalls != streams || !report.Exact() {
		t.Errorf("%d verified calls have %v, for a bill of %v", report.VerifiedCalls, report.Total, mock.Ledger())
	}
}
