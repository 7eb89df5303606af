package receipt

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/genaiusage/genaiusage/internal/receiptspan"
)

// The statuses by which nginx and Cloudflare say that they stopped waiting.
const (
	statusClientClosed  = 499
	statusOriginTimeout = 524
)

// outcomeOfStatus is for a response that is no success.
func outcomeOfStatus(status int) receiptspan.Outcome {
	switch status {
	case http.StatusSwitchingProtocols:
		return receiptspan.NoUsage
	case http.StatusRequestTimeout, statusClientClosed, http.StatusBadGateway, http.StatusGatewayTimeout, statusOriginTimeout:
		// Whoever gave up, the model may have gone on.
		return receiptspan.TimedOut
	}
	return receiptspan.Refused
}

// outcomeOfError is for a request that had left when err stopped it.
func outcomeOfError(ctx context.Context, err error) receiptspan.Outcome {
	var netErr net.Error
	switch {
	case isPastDeadline(ctx), errors.As(err, &netErr) && netErr.Timeout():
		return receiptspan.TimedOut
	case ctx.Err() != nil, errors.Is(err, context.Canceled):
		return receiptspan.Cancelled
	}
	return receiptspan.BrokenOff
}

// isPastDeadline goes by the clock, since the timeout of an [http.Client] may cancel a request before its context knows.
func isPastDeadline(ctx context.Context) bool {
	deadline, ok := ctx.Deadline()
	return ok && !time.Now().Before(deadline)
}

// neverLeft reports whether err proves that the server got no request.
func neverLeft(err error) bool {
	var (
		op          *net.OpError
		dns         *net.DNSError
		certificate *tls.CertificateVerificationError
		notTLS      tls.RecordHeaderError
	)
	switch {
	case err == nil:
		return false
	case errors.As(err, &op) && (op.Op == "dial" || op.Op == "proxyconnect"):
		return true
	case errors.As(err, &notTLS):
		return notTLS.Conn != nil // which is set only in the handshake
	}
	return errors.As(err, &dns) || errors.As(err, &certificate) || isRefusalToSend(err.Error())
}

// isRefusalToSend knows the errors that net/http gives no type.
func isRefusalToSend(message string) bool {
	for _, start := range [...]string{
		"net/http: TLS handshake timeout", "net/http: invalid header", "unsupported protocol scheme", "http: no Host in request URL",
	} {
		if strings.HasPrefix(message, start) {
			return true
		}
	}
	return false
}
