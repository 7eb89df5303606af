package genaiusage

import (
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/hook"
	"github.com/genaiusage/genaiusage/internal/match"
)

// Call is one model call, however many spans record it. A figure that no call
// span explains, such as an agent's total with no spans beneath it, is a Call too.
// Each request that has a receipt is a Call of its own, so a span over a loop has several.
// So is each further model that a request was billed for, such as an advisor.
//
// Its JSON is a line of a ledger, which docs/ledger.md describes.
type Call struct {
	// ID is the same however often the same records are counted. It comes from a unique response id and
	// the model, or else from the trace and the span. ResponseID is the provider's own, if a record has it.
	ID, ResponseID string
	Kind           CallKind
	TraceID        trace.TraceID
	// Span is the record that the call is counted on. Start and End are its times.
	Span       SpanRef
	Start, End time.Time
	// Service is the service.name of the span's resource. Agent is the nearest
	// agent, and Tool the nearest enclosing tool call. Each is empty if there is none.
	Service, Provider, Model, Agent, Tool string
	// Attributes holds the value of each key of [WithGroupBy] that the call has.
	Attributes map[string]string
	// Usage is what the call adds to the total, and Unresolved what it may add on top.
	Usage, Unresolved Usage
	// Unknown is whether its usage is missing or suspect. That its trace was sampled is in SampleRate.
	Unknown bool
	// Verified is whether Usage is what the provider's response said. Start and End are then those of the request.
	Verified bool
	// Standalone is whether it is the root of a trace of its own, as when its context was lost. A total in another trace may then hold it.
	Standalone bool
	// Cost is that of Usage, and PricedBy says where it is from. They need [WithPrices].
	Cost     Cost
	PricedBy PriceSource
	// Host is where the request went, if that is known.
	Host string
	// Charge has all that the price depends on. It is nil for most calls, which are of text at the usual tier.
	Charge *Charge

	// IsAddition is whether the handler of [WithCallHandler] has had a part of this call, and this is what a late span adds.
	IsAddition bool

	// Ledger is set on a call that was read from one. It tells apart the writers, such as two lives of a process.
	Ledger string

	// The rest is set in a report, and not for [WithCallHandler].

	// FlatSum is what a flat sum takes from Span, and FlatCost is the cost of that.
	FlatSum  Usage
	FlatCost Cost
	// SampleRate is the share of such traces that a sampler kept. It is zero unless the trace state or a ledger says that some were dropped.
	SampleRate float64
}

// CallKind says what a [Call] stands for.
type CallKind string

// The kinds.
const (
	KindRequest    CallKind = ""            // one model call
	KindTotal      CallKind = "total"       // a figure, such as an agent's, as far as no call explains it
	KindOtherModel CallKind = "other_model" // what a further model was billed for in a request
	KindRest       CallKind = "rest"        // what a record shows beyond a call that is counted elsewhere, which is mostly unresolved
)

func init() { hook.CallOf = callOf }

func callOf(c *match.Call, groupBy []string) Call {
	call := Call{
		ID: c.Identity(), ResponseID: c.ResponseID(), IsAddition: c.IsAddition,
		TraceID: c.Trace, Span: SpanRef{c.ID, c.Labels.Name, c.Labels.Scope},
		Service: c.Service(), Provider: c.Provider, Host: c.Host, Model: c.Model, Agent: c.Agent, Tool: c.Tool,
		Usage: usageOf(&c.Sum.Total), Unresolved: usageOfPair(c.Sum.Unresolved), Unknown: c.Sum.Unknown > 0,
		Verified: c.Sum.Verified > 0 || c.IsPart && c.Receipt != nil, Standalone: c.IsOneCall && c.Rank == match.Standalone,
	}
	switch {
	case c.IsPart:
		call.Kind = KindOtherModel
	case !c.IsOneCall:
		call.Kind = KindTotal
	case c.IsRest():
		call.Kind = KindRest
	}
	call.setPrice(c)
	call.Start, call.End = c.Times()
	for i, value := range c.Groups {
		if value == "" {
			continue
		}
		if call.Attributes == nil {
			call.Attributes = map[string]string{}
		}
		call.Attributes[groupBy[i]] = value
	}
	return call
}
