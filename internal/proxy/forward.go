package proxy

import (
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"sync"

	"go.opentelemetry.io/otel/propagation"
)

// silent takes the place of the log, whose lines may quote a request.
var silent = log.New(io.Discard, "", 0)

// forward sends a request to target, and its reply back.
func (p *Proxy) forward(w http.ResponseWriter, request *http.Request, via *route, target *url.URL) {
	// Otherwise the first byte of a reply closes the request's body, which the transport may still be reading.
	_ = http.NewResponseController(w).EnableFullDuplex() // the server's own writer supports it
	// A trace state is left out, since it may tell of a sampler that receipts are not subject to.
	parent := propagation.MapCarrier{"traceparent": request.Header.Get("Traceparent")}
	ctx := propagation.TraceContext{}.Extract(request.Context(), parent)
	reverse := httputil.ReverseProxy{
		Transport: p.transport, BufferPool: &p.buffers, ErrorLog: silent,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL, r.Out.Host = target, ""
			keepForwarding(r)
			narrowEncodings(r.Out.Header)
		},
		ModifyResponse: func(reply *http.Response) error {
			relocate(reply, via, request.Host)
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, "genaiusage got no reply from "+target.Host+causeOf(err), http.StatusBadGateway)
		},
	}
	reverse.ServeHTTP(w, request.WithContext(ctx))
	drain(request)
}

// relocate keeps the program on the proxy, at the given address, where a reply tells it where to go next.
func relocate(reply *http.Response, via *route, address string) {
	if to, err := reply.Location(); err == nil {
		reply.Header.Set("Location", via.relocated(to).String())
	}
	// Google's SDKs put the host of their base URL into this one, so it has to have the prefix.
	const upload = "X-Goog-Upload-Url"
	if to, err := url.Parse(reply.Header.Get(upload)); err == nil && to.IsAbs() {
		here := url.URL{Scheme: "http", Host: address}
		reply.Header.Set(upload, here.ResolveReference(via.relocated(to)).String())
	}
}

// drain reads what the upstream has not, since in full duplex the server would otherwise reset
// the connection under the program's next request. A program that awaits leave to send has sent nothing.
func drain(request *http.Request) {
	if request.Header.Get("Expect") == "" {
		_, _ = io.Copy(io.Discard, request.Body) // the program has gone
	}
}

// keepForwarding puts back the program's own headers that [httputil.ReverseProxy] has taken out.
func keepForwarding(r *httputil.ProxyRequest) {
	for _, name := range [...]string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values, ok := r.In.Header[name]; ok {
			r.Out.Header[name] = values
		}
	}
}

// narrowEncodings leaves only gzip, since a reply in Brotli or Zstandard would be an unknown call.
func narrowEncodings(header http.Header) {
	const name = "Accept-Encoding"
	accepted := strings.Join(header.Values(name), ",")
	if accepted == "" {
		return
	}
	header.Set(name, "identity")
	for coding := range strings.SplitSeq(strings.ToLower(strings.ReplaceAll(accepted, " ", "")), ",") {
		coding, weight, _ := strings.Cut(coding, ";q=")
		if q, err := strconv.ParseFloat(weight, 64); coding == "gzip" && (err != nil || q > 0) {
			header.Set(name, "gzip")
		}
	}
}

// causeOf words only the errors that cannot quote a request or a reply.
func causeOf(err error) string {
	var (
		connection  *net.OpError
		certificate *tls.CertificateVerificationError
	)
	switch {
	case errors.As(err, &certificate):
		return ": " + certificate.Error()
	case errors.As(err, &connection):
		return ": " + connection.Error()
	}
	return ""
}

// buffers spares each reply the allocation of a buffer to copy it through.
type buffers struct{ pool sync.Pool }

type buffer = [32 << 10]byte

func (b *buffers) Get() []byte {
	if free, ok := b.pool.Get().(*buffer); ok {
		return free[:]
	}
	return new(buffer)[:]
}

func (b *buffers) Put(used []byte) { b.pool.Put((*buffer)(used)) }
