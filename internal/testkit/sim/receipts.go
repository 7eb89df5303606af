package sim

import (
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/receiptspan"
	"github.com/genaiusage/genaiusage/internal/usageblock"
)

// Receipts is how a run's requests are recorded by a transport. The zero Receipts is no transport.
type Receipts struct {
	// Context is the span that a request's context holds: the call's, the agent's, or none.
	Context string
	// Spans says whether the framework's spans of calls are as its habits have them, wrong, or absent.
	Spans string
	// NoIDs is whether the provider gives none.
	NoIDs bool
	// Dropped is the share of the receipts that is lost.
	Dropped float64
	// Gateway is where a gateway puts receipts of its own, if there is one: in the caller's trace, or apart.
	Gateway string
}

// Faults are what may be wrong with the receipts of a run.
type Faults struct {
	Dropped    float64
	HasGateway bool
}

// request is one HTTP request to the provider.
type request struct {
	*step
	// own is the innermost span of its call, if it has one, and above is the span above those.
	own, above *record
	outcome    receiptspan.Outcome
}

func (s *step) outcome() receiptspan.Outcome {
	if s.used.in == 0 {
		return receiptspan.Refused
	}
	return receiptspan.Answered
}

// WithReceipts returns the run of a seed, as it would be with a transport.
func WithReceipts(seed uint64, faults Faults) Run {
	p := produce(seed)
	p.Receipts = Receipts{
		Context: pick(p.world, "call", "call", "agent", "none"), Spans: pick(p.world, "habits", "habits", "habits", "wrong", "absent"),
		NoIDs: !p.hasProvidersIDs() && p.chance(0.5), Dropped: faults.Dropped,
	}
	if faults.Dropped > 0 && p.Receipts.Spans == "wrong" {
		p.Receipts.Spans = "habits" // nothing could tell of a wrong span that has lost its receipt
	}
	if faults.HasGateway {
		p.Receipts.Gateway = pick(p.world, "in the trace", "apart")
	}
	switch p.Receipts.Spans {
	case "wrong":
		p.eachChat(p.misstate)
	case "absent":
		p.records = p.handlers()
	}
	for _, r := range p.sent {
		p.writeReceipts(r)
	}
	return p.run(seed)
}

func (p *producer) hasProvidersIDs() bool {
	return slices.ContainsFunc(p.records, func(r *record) bool {
		id := attribute.NewSet(r.Attributes...)
		value, ok := id.Value(idKey)
		return ok && !strings.HasPrefix(value.AsString(), "run-")
	})
}

// misstate gives half the spans a figure that a faulty instrumentation might.
func (p *producer) misstate(r *record) {
	used := r.call.used
	if !slices.ContainsFunc(r.Attributes, isUsage) || p.chance(0.5) {
		return
	}
	r.Attributes = slices.DeleteFunc(r.Attributes, isUsage)
	r.setUsage(pick(p.world, tokens{used.in, used.out + p.between(1, 200), used.cache}, tokens{used.in, 1, used.cache},
		tokens{2 * used.in, 2 * used.out, used.cache}, tokens{used.in + p.between(1, 30), used.out, 0}), false)
	r.parts = []share{{r.call, tokens{in: min(r.figure.in, used.in), out: min(r.figure.out, used.out)}}}
}

// transportInset is how far a request lies within the outermost span of its call, and so within all its layers.
const transportInset = 7 * time.Millisecond

func (p *producer) writeReceipts(r request) {
	parent := map[string]*record{"call": r.own, "agent": r.above}[p.Receipts.Context]
	if p.Receipts.Context == "call" && r.own == nil {
		parent = r.above
	}
	for p.Receipts.Spans == "absent" && parent != nil && parent.parent != nil {
		parent = parent.parent
	}
	if !p.chance(p.Receipts.Dropped) {
		p.writeReceipt(r, parent, "client", transportInset)
	}
	if p.Receipts.Gateway == "" {
		return
	}
	if p.Receipts.Gateway == "apart" {
		parent = nil
	}
	gateway := []attribute.KeyValue{attribute.String("service.name", "gateway")}
	server := p.span(parent, "POST /v1/chat", "server", r.start+transportInset+time.Millisecond, r.end-transportInset-time.Millisecond)
	server.Resource, p.writeReceipt(r, server, "gateway", transportInset+2*time.Millisecond).Resource = gateway, gateway
}

func (p *producer) writeReceipt(r request, parent *record, transport string, inset time.Duration) *record {
	receipt := receiptspan.Receipt{Request: receiptspan.Request{Transport: transport, Kind: receiptspan.Generation}, Outcome: r.outcome}
	if r.kind == embedding {
		receipt.Kind = receiptspan.Embedding
	}
	if r.outcome == receiptspan.Answered {
		usage := figure.Figure{figure.Input: figure.Of(r.used.in), figure.Output: figure.Positive(r.used.out), figure.CacheRead: figure.Of(r.used.cache)}
		receipt.Billed = []usageblock.Usage{{Model: r.model + "-2026-05-01", Tokens: usage}}
	}
	if r.outcome == receiptspan.Answered && !p.Receipts.NoIDs {
		receipt.ResponseID = p.providersID(r.step)
	}
	attributes := receiptspan.AppendResponse(receiptspan.AppendRequest(nil, &receipt.Request), &receipt)
	span := p.span(parent, receiptspan.Name, receiptspan.Scope, r.start+inset, r.end-inset, attributes...)
	span.TraceState = p.root.TraceState
	return span
}

// providersID returns the id that the provider gave a call, which a twist may have changed.
func (p *producer) providersID(call *step) string {
	if p.nextID == nil {
		return call.id
	}
	if p.ids[call] == "" {
		p.ids[call] = p.nextID()
	}
	return p.ids[call]
}

// recorded returns the call that r is a span of, if it is one.
func (r *record) recorded() *step {
	switch {
	case r.call != nil || !strings.HasPrefix(r.Name, "chat ") || r.Scope == "http":
		return r.call
	case len(r.tells) == 1:
		return r.tells[0]
	}
	return r.copies
}

// Right returns the input and output that the call of a span was billed, if the span is a record of one.
func (r *Run) Right(span trace.SpanID) (billed [2]int64, ok bool) {
	call := r.calls[span]
	if call == nil {
		return billed, false
	}
	return [2]int64{call.used.in, call.used.out}, true
}
