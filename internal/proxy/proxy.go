// Package proxy takes the receipts of a program in any language. It stands on loopback between
// the program and its providers, and each of its base URLs leads to one fixed upstream.
//
// It holds no key of its own, and keeps nothing of a request but its receipt.
package proxy

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/genaiusage/genaiusage/internal/receiver"
	"github.com/genaiusage/genaiusage/receipt"
)

const loopback = "127.0.0.1"

// Proxy serves until it is closed.
type Proxy struct {
	// routes is by prefix, and baseURLs by the name of a variable.
	routes   map[string]*route
	baseURLs map[string]string
	inFiles  []string

	server    *http.Server
	transport *receipt.Transport
	recorder  *sdktrace.TracerProvider
	buffers   buffers
	forwarded atomic.Int64
	// hangUp ends every request, also one that has become a WebSocket, which the server has let go of.
	hangUp context.CancelFunc
	// serving is read-locked by each request, and locked for good by Close.
	serving sync.RWMutex
}

// Start serves the upstreams that the environment names, or else the providers' own. The sink gets the receipts as OTLP.
func Start(env Environment, sink receiver.Sink, opts ...receipt.Option) (*Proxy, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", loopback+":0")
	if err != nil {
		return nil, fmt.Errorf("starting the proxy: %w", err)
	}
	p := &Proxy{routes: map[string]*route{}, baseURLs: map[string]string{}, recorder: newRecorder(sink)}
	p.inFiles = env.namesInFiles()
	for i := range providers {
		for name, upstream := range providers[i].upstreams(env.Get, p.inFiles) {
			r := newRoute(newPrefix(), upstream, &providers[i])
			p.routes[r.prefix], p.baseURLs[name] = r, r.baseURL(listener.Addr().String())
		}
	}
	p.transport = receipt.NewTransport(newUpstreamTransport(env), append(slices.Clip(opts), receipt.WithTracerProvider(p.recorder))...)
	ctx, hangUp := context.WithCancel(context.Background())
	p.hangUp = hangUp
	p.server = &http.Server{
		Handler: http.HandlerFunc(p.serve), BaseContext: func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: time.Minute, IdleTimeout: time.Hour, ErrorLog: silent,
	}
	go func() {
		if err := p.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			sink.Lost(err)
		}
	}()
	return p, nil
}

// newPrefix keeps out other users and web pages, which can reach loopback but cannot read the
// program's environment. It is in hex, since some clients guess the provider from the words in a URL.
func newPrefix() string {
	var secret [16]byte
	_, _ = rand.Read(secret[:]) // it never fails
	return fmt.Sprintf("/%x", secret)
}

// Environ returns the variables that lead a program here, in the form of [os.Environ].
func (p *Proxy) Environ() (variables []string) {
	for _, name := range slices.Sorted(maps.Keys(p.baseURLs)) {
		variables = append(variables, name+"="+p.baseURLs[name])
	}
	return variables
}

// LeftAlone returns the variables that would have been served, had the user not chosen an upstream in some other way.
func (p *Proxy) LeftAlone() []string {
	return p.unserved(func(v variable) bool { return v.own != "" })
}

// LeftToFiles returns the variables that are not served, and to which a .env file gives a value.
func (p *Proxy) LeftToFiles() []string {
	return p.unserved(func(v variable) bool { return slices.Contains(p.inFiles, v.name) })
}

func (p *Proxy) unserved(isWanted func(variable) bool) (names []string) {
	for i := range providers {
		for _, v := range providers[i].variables {
			if p.baseURLs[v.name] == "" && isWanted(v) {
				names = append(names, v.name)
			}
		}
	}
	return names
}

// Forwarded returns how many requests have been sent on, to a model or not.
func (p *Proxy) Forwarded() int { return int(p.forwarded.Load()) }

// Close waits for the requests in flight until ctx is done, and then hangs up on them.
// Once it returns, the sink has every receipt.
func (p *Proxy) Close(ctx context.Context) {
	_ = p.server.Shutdown(ctx) // what has not ended is ended next
	p.hangUp()
	_ = p.server.Close() // its listener is closed already
	p.serving.Lock()
	p.transport.CloseIdleConnections()
	_ = p.recorder.Shutdown(context.WithoutCancel(ctx)) // the sink is told of any loss
}

func (p *Proxy) serve(w http.ResponseWriter, request *http.Request) {
	isOpen := p.serving.TryRLock()
	if !isOpen {
		panic(http.ErrAbortHandler)
	}
	defer p.serving.RUnlock()
	first, _, _ := strings.Cut(strings.TrimPrefix(request.URL.Path, "/"), "/")
	via := p.routes["/"+first]
	if via == nil {
		http.NotFound(w, request)
		return
	}
	target := via.target(request.URL)
	if target == nil {
		http.Error(w, "genaiusage forwards only what lies beneath the base URL", http.StatusForbidden)
		return
	}
	p.forwarded.Add(1)
	p.forward(w, request, via, target)
}
