package proxy

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"
)

// newUpstreamTransport returns a transport that reaches the providers as the program would have.
// It sets no limit on a reply, since the program hangs up when its own time is over.
func newUpstreamTransport(env Environment) *http.Transport {
	eitherCase := func(name string) string { return cmp.Or(env.Get(name), env.Get(strings.ToLower(name))) }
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
		TLSClientConfig:     &tls.Config{RootCAs: trustedRoots(env)},
		ForceAttemptHTTP2:   true,
		// Only the program knows what it can decode.
		DisableCompression:  true,
		MaxIdleConnsPerHost: 1024,
		IdleConnTimeout:     90 * time.Second,
	}
}

// trustedRoots adds those that the user has given to Node and Python, as a company's proxy needs. Go itself reads only SSL_CERT_FILE.
func trustedRoots(env Environment) *x509.CertPool {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	for _, name := range []string{"NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"} {
		if bundle, err := os.ReadFile(env.Get(name)); err == nil {
			roots.AppendCertsFromPEM(bundle)
		}
	}
	return roots
}
