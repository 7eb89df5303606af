package receipt

import (
	"crypto/rand"
	"net/http"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/receiptspan"
)

// refuse closes the body, as a transport must even if it sends nothing.
func refuse(req *http.Request, err error) error {
	if req.Body != nil {
		_ = req.Body.Close() // the refusal is the error that matters
	}
	return err
}

// charge tells the budgets of the request itself, since no processor sees a span that the sampler has dropped.
func (x *exchange) charge() {
	if x.budgets == nil {
		return
	}
	own, parent := x.span.SpanContext(), trace.SpanContextFromContext(x.ctx)
	span := dialect.Span{
		TraceID: own.TraceID(), SpanID: own.SpanID(), ParentID: parent.SpanID(), Name: receiptspan.Name, Scope: receiptspan.Scope, Start: x.start, End: time.Now(),
		Attributes: receiptspan.AppendResponse(receiptspan.AppendRequest(nil, &x.receipt.Request), &x.receipt),
	}
	if !x.hasOwnSpan() {
		_, _ = rand.Read(span.SpanID[:]) // it never fails
	}
	if !span.TraceID.IsValid() {
		_, _ = rand.Read(span.TraceID[:])
	}
	if outcome := x.receipt.Outcome; outcome.IsCall() && outcome != receiptspan.Answered {
		x.budgets.AllowForRequest(x.size)
	}
	x.budgets.Charge(&span)
}
