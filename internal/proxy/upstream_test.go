package proxy

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/genaiusage/genaiusage/internal/receiptspan"
)

func rootsOf(t *testing.T, server *httptest.Server) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "roots.pem")
	must(0, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	return path
}

func TestAProviderIsReachedOverHTTP2IfItsCertificateIsTrusted(t *testing.T) {
	provider := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Came-Over", r.Proto)
		answer(w, r)
	}))
	provider.EnableHTTP2, provider.Config.ErrorLog = true, silent
	provider.StartTLS()
	defer provider.Close()
	trusting := newRigIn(t, map[string]string{"OPENAI_BASE_URL": provider.URL, "SSL_CERT_FILE": rootsOf(t, provider)})
	if _, header, body := trusting.send(trusting.chat()); body != reply || header.Get("Came-Over") != "HTTP/2.0" {
		t.Errorf("got %q with %v", body, header)
	}
	trusting.checkOutcomes(receiptspan.Answered)
	wary := newRig(t, provider.URL)
	if _, _, body := wary.send(wary.chat()); !strings.Contains(body, "certificate") {
		t.Errorf("got %q", body)
	}
	wary.checkOutcomes(receiptspan.Unsent)
}

func TestTheUsersOwnProxyAndRootsAreHonoured(t *testing.T) {
	provider := httptest.NewTLSServer(http.HandlerFunc(answer))
	defer provider.Close()
	roots := rootsOf(t, provider)
	tunnels := make(chan string, 1)
	company := serve(t, func(w http.ResponseWriter, r *http.Request) {
		tunnels <- r.Method + " " + r.Host
		inside, _, _ := http.NewResponseController(w).Hijack()
		outside := must(new(net.Dialer).DialContext(t.Context(), "tcp", provider.Listener.Addr().String()))
		_, _ = io.WriteString(inside, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(outside, inside); _ = outside.Close() }()
		_, _ = io.Copy(inside, outside)
		_ = inside.Close()
	})
	for proxyName, rootsName := range map[string]string{"HTTPS_PROXY": "NODE_EXTRA_CA_CERTS", "https_proxy": "REQUESTS_CA_BUNDLE", "ALL_PROXY": "SSL_CERT_FILE"} {
		transport := newUpstreamTransport(environmentOf(map[string]string{proxyName: company, rootsName: roots}))
		transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			if "http://"+address != company {
				return nil, fmt.Errorf("%s is not to be dialled", address)
			}
			return new(net.Dialer).DialContext(ctx, network, address)
		}
		// The certificate of httptest is for this name.
		_, _, got := exchange(transport, must(http.NewRequestWithContext(t.Context(), http.MethodGet, "https://example.com/", http.NoBody)))
		if tunnel := <-tunnels; got != reply || tunnel != "CONNECT example.com:443" {
			t.Errorf("%s: got %q through %q", proxyName, got, tunnel)
		}
		transport.CloseIdleConnections()
	}
}
