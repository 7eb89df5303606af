package clients

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/mockprovider"
	"github.com/genaiusage/genaiusage/receipt"
)

// rig is a mock provider, and a tracer provider that counts its calls both live and from the recorded spans.
type rig struct {
	mock *mockprovider.Server
	// front is the server that clients reach: the mock's own, or one before it.
	front    *httptest.Server
	provider *genaiusage.Provider
	recorder *tracetest.SpanRecorder
	open     openSpans

	mu       sync.Mutex
	calls    []genaiusage.Call
	findings []genaiusage.Finding
}

func newRig(t *testing.T, sampler sdktrace.Sampler) *rig {
	t.Helper()
	r := &rig{mock: mockprovider.Start(), recorder: tracetest.NewSpanRecorder()}
	r.front = r.mock.Server
	t.Cleanup(r.mock.Close)
	tp := sdktrace.NewTracerProvider(sdktrace.WithSampler(sampler), sdktrace.WithSpanProcessor(r.recorder))
	r.provider = genaiusage.Wrap(tp,
		genaiusage.WithCallHandler(func(c genaiusage.Call) { appendUnder(&r.mu, &r.calls, c) }),
		genaiusage.WithHandler(func(f genaiusage.Finding) { appendUnder(&r.mu, &r.findings, f) }),
	)
	tp.RegisterSpanProcessor(&r.open) // last, so that the others have seen a span when it does
	return r
}

func appendUnder[T any](mu *sync.Mutex, list *[]T, item T) {
	mu.Lock()
	defer mu.Unlock()
	*list = append(*list, item)
}

// openSpans lets a test wait for the receipts that end on a goroutine of the client's.
type openSpans struct{ sync.WaitGroup }

func (o *openSpans) OnStart(context.Context, sdktrace.ReadWriteSpan) { o.Add(1) }
func (o *openSpans) OnEnd(sdktrace.ReadOnlySpan)                     { o.Done() }
func (*openSpans) ForceFlush(context.Context) error                  { return nil }
func (*openSpans) Shutdown(context.Context) error                    { return nil }

// network returns a transport that reaches the mock and nothing else. When the mock holds
// a request, that connection's deadline passes: a real timeout, which no slow machine can cause.
func (r *rig) network(t *testing.T) http.RoundTripper {
	t.Helper()
	transport := &http.Transport{DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		if address != r.front.Listener.Addr().String() {
			return nil, fmt.Errorf("%s is not the mock", address)
		}
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		go func() {
			select {
			case <-r.mock.Held():
				_ = conn.SetDeadline(time.Now()) // it fails only on a closed connection
			case <-t.Context().Done():
			}
		}()
		return conn, nil
	}}
	t.Cleanup(transport.CloseIdleConnections)
	return transport
}

// stack builds a client's transport on the network.
type stack func(http.RoundTripper, trace.TracerProvider, ...receipt.Option) http.RoundTripper

func receiptsAlone(network http.RoundTripper, _ trace.TracerProvider, opts ...receipt.Option) http.RoundTripper {
	return receipt.NewTransport(network, opts...)
}

// newAgent returns an agent that asks the mock through a stack.
func (r *rig) newAgent(t *testing.T, s setup, build stack) *agent {
	t.Helper()
	var opts []receipt.Option
	if s.parent == underNothing {
		// A program would have set the global provider, which parallel tests cannot share.
		opts = append(opts, receipt.WithTracerProvider(r.provider))
	}
	a := &agent{setup: s, tracer: r.provider.Tracer("example.com/runtime"), mock: r.mock}
	a.ask = s.connect(r.front.URL, &http.Client{Transport: build(r.network(t), r.provider, opts...)})
	if s.figures == noSpans {
		a.tracer = noop.Tracer{}
	}
	return a
}

// accounts ends the run, and returns what was counted live and what Analyze counts.
func (r *rig) accounts(t *testing.T) (live, offline account) {
	t.Helper()
	r.open.Wait()
	if err := r.provider.Shutdown(t.Context()); err != nil {
		t.Fatal(err)
	}
	report := genaiusage.Analyze(genaiusage.FromReadOnly(r.recorder.Ended()))
	r.mu.Lock()
	defer r.mu.Unlock()
	return accountOf(r.calls, r.findings), accountOf(report.Calls, report.Findings)
}
