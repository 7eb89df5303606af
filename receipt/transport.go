package receipt

import (
	"crypto/rand"
	"net/http"
	"strings"
	"sync"

	"github.com/genaiusage/genaiusage/internal/budget"
	"github.com/genaiusage/genaiusage/internal/receiptspan"
)

// Transport is an [http.RoundTripper] that records a receipt for each request to a model.
// It is safe for concurrent use. The zero Transport is like NewTransport(nil).
type Transport struct {
	base http.RoundTripper
	config

	nameOnce sync.Once
	name     string
	lossOnce sync.Once

	// jobs has the responses that were begun in the background, by their ids.
	jobs memo[*job]
	// billedPaths has the unlisted endpoints that have answered with usage.
	billedPaths memo[bool]
}

// job is work in the background. A fetch of its result need not say so, and may come from anyone.
type job struct{ budgets budget.Budgets }

var _ http.RoundTripper = (*Transport)(nil)

// NewTransport returns a Transport that sends requests through base, or through
// [http.DefaultTransport] if base is nil. If anything retries requests, it must sit above
// the Transport, as the providers' SDKs do, or only the last attempt is seen.
func NewTransport(base http.RoundTripper, opts ...Option) *Transport {
	t := &Transport{base: base}
	for _, opt := range opts {
		if opt != nil {
			opt.apply(&t.config)
		}
	}
	return t
}

// RoundTrip sends the request, and returns the response and the error of the base transport.
//
// The receipt ends before the caller is given the provider's last word on usage. If that never
// comes, it ends when the body ends or is closed, or when the request's context is done.
//
// A request to a model is not sent if its context has a genaiusage.Budget that has been reached.
// The error then wraps genaiusage.ErrOverBudget.
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	to := endpointOf(req)
	if to.api == nil {
		return t.next().RoundTrip(req)
	}
	sent, asked := t.prepare(req, &to)
	x := t.begin(req, to, asked.model)
	if err := x.budgets.Err(); err != nil && t.startsWork(req, to.api) {
		x.endUnread(receiptspan.OverBudget)
		return nil, refuse(sent, err)
	}
	resp, err := t.next().RoundTrip(sent)
	if err != nil || resp == nil {
		x.fail(err)
		return resp, err
	}
	if resp.Request == sent {
		resp.Request = req
	}
	x.watch(resp)
	if asked.addedUsage {
		hideUsageChunk(resp)
	}
	return resp, nil
}

// startsWork reports whether a request is known to make a model run.
func (t *Transport) startsWork(req *http.Request, a *api) bool {
	if a.is(unlisted) {
		return t.billedPaths.get(addressOf(req))
	}
	return !a.is(fetches) || strings.HasSuffix(req.URL.Path, resumes)
}

func addressOf(req *http.Request) string { return req.URL.Host + req.URL.Path }

// CloseIdleConnections calls that method of the base transport, if it has one.
func (t *Transport) CloseIdleConnections() {
	if base, ok := t.next().(interface{ CloseIdleConnections() }); ok {
		base.CloseIdleConnections()
	}
}

func (t *Transport) next() http.RoundTripper {
	if t.base == nil {
		return http.DefaultTransport
	}
	return t.base
}

// nameLength gives 80 random bits.
const nameLength = 16

// ownName tells the receipts of t from those that another transport makes of the same request.
func (t *Transport) ownName() string {
	t.nameOnce.Do(func() { t.name = rand.Text()[:nameLength] })
	return t.name
}
