package receipt

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/budget"
	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/receiptspan"
	"github.com/genaiusage/genaiusage/internal/reply"
	"github.com/genaiusage/genaiusage/internal/seller"
	"github.com/genaiusage/genaiusage/internal/usageblock"
)

// exchange is one request on its way to a receipt. It keeps nothing of the request but its context and its path.
type exchange struct {
	transport *Transport
	ctx       context.Context
	start     time.Time
	// size is the length of the request's body, if that is known.
	size int64
	// wasDone is whether the context was done before the request could leave.
	wasDone bool
	api     *api
	// address is set if the API is unlisted.
	address string
	// asked is the model that the request named, if that is known.
	asked   string
	receipt receiptspan.Receipt
	// span is nil as long as the request may turn out to be no call to a model.
	span    trace.Span
	isGenAI bool
	budgets budget.Budgets
}

func (t *Transport) begin(req *http.Request, to endpoint, modelInBody string) *exchange {
	ctx, host := req.Context(), strings.ToLower(req.URL.Hostname())
	x := &exchange{
		transport: t, ctx: ctx, start: time.Now(), size: req.ContentLength, wasDone: ctx.Err() != nil, budgets: budget.Of(ctx),
		api: to.api, asked: dialect.BoundedName(cmp.Or(to.model, modelInBody)),
		// Every fetch of one result has the same usage, and a backend would add them up.
		isGenAI: t.genAISpans && !to.api.is(fetches) && !isWithinCall(ctx),
	}
	x.receipt.Request = receiptspan.Request{
		Transport: t.ownName(), Host: host, API: to.api.name, Provider: cmp.Or(seller.OfHost(host), to.api.provider), Kind: receiptspan.Generation,
	}
	if to.api.operation == embeddings {
		x.receipt.Kind = receiptspan.Embedding
	}
	switch {
	case to.api.is(unlisted):
		x.address = addressOf(req)
	case !to.api.is(fetches):
		x.startSpan()
	}
	return x
}

// These are room for the attributes of most receipts.
const requestAttributes, responseAttributes = 6, 11

func (x *exchange) startSpan() {
	name, kind := receiptspan.Name, trace.SpanKindInternal
	list := receiptspan.AppendRequest(make([]attribute.KeyValue, 0, requestAttributes), &x.receipt.Request)
	if x.isGenAI {
		name, kind = genAIName(x.api, x.asked), trace.SpanKindClient
		list = x.appendGenAIRequest(list)
	}
	start := func(provider trace.TracerProvider) {
		_, x.span = provider.Tracer(receiptspan.Scope).Start(x.ctx, name, trace.WithTimestamp(x.start), trace.WithSpanKind(kind), trace.WithAttributes(list...))
	}
	start(x.tracerProvider())
	if x.transport.provider != nil || x.hasOwnSpan() {
		return
	}
	if provider := x.budgets.TracerProvider(); provider != nil {
		start(provider)
		return
	}
	x.transport.lossOnce.Do(func() { otel.Handle(errNoProvider) })
}

var errNoProvider = errors.New("genaiusage: a receipt was not recorded, since its request has no span and there is no global tracer provider: " +
	"call otel.SetTracerProvider, or give the transport WithTracerProvider")

// hasOwnSpan is false for a provider that records nothing, which hands back the parent, or no ids at all.
func (x *exchange) hasOwnSpan() bool {
	return x.span.SpanContext().SpanID() != trace.SpanContextFromContext(x.ctx).SpanID()
}

func (x *exchange) tracerProvider() trace.TracerProvider {
	if x.transport.provider != nil {
		return x.transport.provider
	}
	if parent := trace.SpanFromContext(x.ctx); parent.IsRecording() {
		return parent.TracerProvider()
	}
	return otel.GetTracerProvider()
}

// fail ends a request that got no response.
func (x *exchange) fail(err error) {
	if x.wasDone || neverLeft(err) {
		x.endUnread(receiptspan.Unsent)
		return
	}
	x.endUnread(outcomeOfError(x.ctx, err))
}

// watch ends the receipt if the headers settle it, and otherwise has the body do so.
func (x *exchange) watch(resp *http.Response) {
	x.receipt.Status, x.receipt.RequestID = resp.StatusCode, requestID(resp.Header)
	if resp.StatusCode/100 != 2 {
		x.endUnread(outcomeOfStatus(resp.StatusCode))
		return
	}
	if x.api.is(metered) {
		x.receipt.Tier, x.receipt.Speed = bedrockService(resp.Header)
	}
	hints := x.hints(resp.Header)
	if x.span == nil && !mayHoldJSON(hints.ContentType) {
		return
	}
	reader := reply.NewReader(&hints)
	if resp.Body == nil || resp.Body == http.NoBody {
		x.endRead(reader.End(true), receiptspan.NoUsage)
		return
	}
	resp.Body = watchBody(resp.Body, x, reader)
}

// endUnread ends a receipt that has no body to go by.
func (x *exchange) endUnread(outcome receiptspan.Outcome) {
	if x.span != nil {
		x.receipt.Outcome, x.receipt.Billed = outcome, []usageblock.Usage{{Model: x.asked}}
		x.endSpan()
	}
}

// endRead ends a receipt with what its body said. If that is unfinished, the outcome is the given one.
func (x *exchange) endRead(r reply.Reply, ifUnfinished receiptspan.Outcome) {
	if x.span == nil {
		if !x.provesCall(&r) {
			return
		}
		x.transport.billedPaths.put(x.address, true)
		x.startSpan()
	}
	to := &x.receipt
	to.Outcome, to.Billed = cmp.Or(outcomes[r.State], ifUnfinished), r.Billed
	to.ResponseID, to.Cost, to.UpstreamCost = r.ID, r.Cost, r.UpstreamCost
	to.Tier, to.Speed, to.Region = cmp.Or(to.Tier, r.Tier), cmp.Or(to.Speed, r.Speed), r.Region
	if x.api.is(fetches) {
		to.Created = cmp.Or(r.Created, x.start)
		if begun := x.transport.jobs.get(r.ID); begun != nil {
			x.budgets = begun.budgets
		}
	}
	if r.State == reply.UnderWay {
		x.transport.jobs.put(r.ID, &job{x.budgets})
	}
	if x.api.provider == seller.Bedrock {
		to.Billed[0].Model = cmp.Or(r.RoutedTo, bedrockModel(x.asked, to.Billed[0].Model))
	}
	x.endSpan()
}

var outcomes = map[reply.State]receiptspan.Outcome{
	reply.Final:        receiptspan.Answered,
	reply.WithoutUsage: receiptspan.NoUsage,
	reply.Failed:       receiptspan.BrokenOff,
	reply.UnderWay:     receiptspan.Background,
}

// provesCall reports whether the reply shows a call where the path did not.
func (x *exchange) provesCall(r *reply.Reply) bool {
	if x.api.is(fetches) {
		return r.State == reply.Final && (r.IsBackground || x.transport.jobs.get(r.ID) != nil)
	}
	return r.State == reply.Final || r.IsOfModel
}

// bedrockModel prefers the id in the path, whose prefix changes the price, unless that is a resource of the user's own.
func bedrockModel(inPath, inBody string) string {
	if strings.Contains(inPath, ":application-inference-profile/") {
		return inBody
	}
	return inPath
}

func (x *exchange) endSpan() {
	x.charge()
	if x.span.IsRecording() {
		list := make([]attribute.KeyValue, 0, responseAttributes)
		if x.isGenAI {
			list = x.appendGenAIResponse(list)
			x.finishGenAISpan()
		}
		x.span.SetAttributes(receiptspan.AppendResponse(list, &x.receipt)...)
	}
	x.span.End()
}
