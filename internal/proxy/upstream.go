package proxy

import (
	"cmp"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"
)

// newUpstreamTransport returns a transport that reaches the providers as the program would have.
// It sets no limit on a reply, since the program hangs up when its own time is over.
func newUpstreamTransport(getenv func(string) string) *http.Transport {
	eitherCase := func(name string) string { return cmp.Or(getenv(name), getenv(strings.ToLower(name))) }
	settings := httpproxy.Config{
		HTTPProxy:  cmp.Or(eitherCase("HTTP_PROXY"), eitherCase("ALL_PROXY")),
		HTTPSProxy: cmp.Or(eitherCase("HTTPS_PROXY"), eitherCase("ALL_PROXY")),
		NoProxy:    eitherCase("NO_PROXY"),
	}
	proxyFor := settings.ProxyFunc()
	return &http.Transport{
		Proxy:               func(r *http.Request) (*url.URL, error) { return proxyFor(r.URL) },
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		TLSHandshakeTimeout: 30 * time.Second,
		ForceAttemptHTTP2:   true,
		// Only the program knows what it can decode.
		DisableCompression:  true,
		MaxIdleConnsPerHost: 1024,
		IdleConnTimeout:     90 * time.Second,
	}
}
