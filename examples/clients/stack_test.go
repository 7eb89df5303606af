package clients

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	"go.opentelemetry.io/otel/propagation"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/receipt"
)

var stacks = map[string]stack{
	"above otelhttp": func(network http.RoundTripper, tp trace.TracerProvider, opts ...receipt.Option) http.RoundTripper {
		return receipt.NewTransport(traced(network, tp), opts...)
	},
	"below otelhttp": func(network http.RoundTripper, tp trace.TracerProvider, opts ...receipt.Option) http.RoundTripper {
		return traced(receipt.NewTransport(network, opts...), tp)
	},
	"with every option": func(network http.RoundTripper, _ trace.TracerProvider, opts ...receipt.Option) http.RoundTripper {
		return receipt.NewTransport(network, append(opts, receipt.WithGenAISpans(), receipt.WithStreamUsage())...)
	},
}

func traced(base http.RoundTripper, tp trace.TracerProvider) http.RoundTripper {
	return otelhttp.NewTransport(base, otelhttp.WithTracerProvider(tp), otelhttp.WithPropagators(propagation.TraceContext{}))
}

func TestTheCountIsTheLedgerInAnyStack(t *testing.T) {
	for name, build := range stacks {
		for _, s := range setups([]style{{right, underCall}, {tooMuch, underCall}, {noSpans, underNothing}}, plain, streamed) {
			t.Run(name+"/"+s.String(), func(t *testing.T) {
				t.Parallel()
				r := newRig(t, sdktrace.AlwaysSample())
				ledger := r.newAgent(t, s, build).billFor(t, subAgent)
				r.expect(t, accountFor(ledger, s.style))
			})
		}
	}
}

func TestASignedRequestStaysValid(t *testing.T) {
	run := func(t *testing.T, how reading, build stack) error {
		t.Helper()
		r := newRig(t, sdktrace.AlwaysSample())
		r.front = httptest.NewServer(onlyIfSigned(r.mock.Config.Handler))
		t.Cleanup(r.front.Close)
		return r.newAgent(t, setup{bedrockSDK, style{noCallSpans, underAgent}, how}, build).perform(t.Context(), subAgent)
	}
	for _, how := range []reading{plain, streamed} {
		for name, build := range stacks {
			if err := run(t, how, build); err != nil {
				t.Errorf("%s, %s: %v", how, name, err)
			}
		}
		if err := run(t, how, tampering); err == nil || !strings.Contains(err.Error(), "StatusCode: 403") {
			t.Errorf("%s: a changed request got %v", how, err)
		}
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// tampering changes one letter of a request, to show that the signature is checked.
func tampering(network http.RoundTripper, _ trace.TracerProvider, _ ...receipt.Option) http.RoundTripper {
	return roundTripper(func(req *http.Request) (*http.Response, error) {
		body, err := io.ReadAll(req.Body)
		if err != nil {
			return nil, err
		}
		req = req.Clone(req.Context())
		req.Body = io.NopCloser(bytes.NewReader(bytes.Replace(body, []byte("trip"), []byte("Trip"), 1)))
		return network.RoundTrip(req)
	})
}

// onlyIfSigned refuses a request unless the AWS signer gives what arrived the signature that came with it.
func onlyIfSigned(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, err := io.ReadAll(req.Body)
		if err != nil || req.Header.Get("Authorization") != signatureOf(req, body) {
			http.Error(w, `{"message":"The signature does not match."}`, http.StatusForbidden)
			return
		}
		req.Body = io.NopCloser(bytes.NewReader(body))
		next.ServeHTTP(w, req)
	})
}

var signedHeaders = regexp.MustCompile(`SignedHeaders=([^,]+)`)

// signatureOf returns the Authorization header that a request should have, or why it can have none.
func signatureOf(arrived *http.Request, body []byte) string {
	names := signedHeaders.FindStringSubmatch(arrived.Header.Get("Authorization"))
	signedAt, err := time.Parse("20060102T150405Z", arrived.Header.Get("X-Amz-Date"))
	if names == nil || err != nil {
		return "it was not signed"
	}
	again := arrived.Clone(arrived.Context())
	again.Header = http.Header{}
	for name := range strings.SplitSeq(names[1], ";") {
		for _, value := range arrived.Header.Values(name) {
			again.Header.Add(name, value)
		}
	}
	if err := v4.NewSigner().SignHTTP(again.Context(), awsCredentials, again, fmt.Sprintf("%x", sha256.Sum256(body)), "bedrock", awsRegion, signedAt); err != nil {
		return err.Error()
	}
	return again.Header.Get("Authorization")
}
