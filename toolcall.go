package genaiusage

import (
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/engine"
)

// ToolCall is one execution of a tool, however many spans record it: nested
// layers, a second instrumentation, or retries.
type ToolCall struct {
	// ID is the id that the model gave the call, if the span has it.
	ID, Name, Agent string
	TraceID         trace.TraceID
	// Span is the attempt that is kept: the last that succeeded, or else the last.
	Span     SpanRef
	Attempts int
	Failed   bool
	// Linked is the usage of the model calls outside the tool span that have ID
	// as their gen_ai.tool.call.id. It is absent if they are ambiguous.
	Linked Usage
	// Inner is the usage of the model calls made beneath the tool span.
	Inner Usage
	// RequestedBy and ConsumedBy are the calls that asked for the tool and got its
	// result: by the ids in their messages, or else the same agent's calls just
	// before and after. Parallel tools share them, so they are not for summing.
	RequestedBy, ConsumedBy ModelCall
	Consumption             Consumption
}

// ModelCall is a model call and its usage. It is zero where there is none.
type ModelCall struct {
	Span  SpanRef
	Usage Usage
}

// Consumption says whether a tool's result went back to the model.
type Consumption string

// The values of Consumption.
const (
	Consumed           Consumption = "consumed"     // a later prompt echoes its id
	NotConsumed        Consumption = "not_consumed" // the next prompt is whole, and none echoes it
	ConsumptionUnknown Consumption = "unknown"      // messages are absent, truncated or malformed
)

// AttributeTokens returns each execution of a tool with the usage around it, by
// trace and in end order. A call id correlates; it never sums.
//
// Several model calls that have one tool call's id need distinct values of
// genaiusage.retry_index. Otherwise that call's Linked is absent, and the error
// is a [FindingsError] that matches [ErrAmbiguousToolCall]. The results are
// complete all the same.
func AttributeTokens(spans []Span, opts ...Option) ([]ToolCall, error) {
	r := run(spans, configure(opts, Option.applyAnalysis), engine.AnalysisOptions{ToolCalls: true})
	return toolCallsOf(r), failure(r, ErrAmbiguousToolCall, func(rule engine.Rule) bool { return rule == engine.AmbiguousCallID })
}

// ValidateToolCalls returns nil if each tool span is one named execution.
// Otherwise it returns a [FindingsError] with every tool finding above info,
// which matches [ErrToolCalls].
func ValidateToolCalls(spans []Span, opts ...Option) error {
	r := run(spans, configure(opts, Option.applyAnalysis), engine.AnalysisOptions{ToolCalls: true})
	return failure(r, ErrToolCalls, func(rule engine.Rule) bool { return !rule.AboutUsage() })
}

func toolCallsOf(r *engine.Result) []ToolCall {
	if r.Executions == 0 {
		return nil
	}
	calls := make([]ToolCall, 0, r.Executions)
	for c := range r.ToolCalls() {
		consumption := ConsumptionUnknown
		if c.Echoed {
			consumption = Consumed
		} else if c.Dropped {
			consumption = NotConsumed
		}
		calls = append(calls, ToolCall{
			ID: c.ID, Name: c.Name, Agent: c.Agent, TraceID: c.TraceID, Span: SpanRef(c.Span),
			Attempts: c.Attempts, Failed: c.Failed, Linked: usageOf(&c.Linked), Inner: usageOf(&c.Inner),
			RequestedBy: ModelCall{SpanRef(c.RequestedBy.Span), usageOf(&c.RequestedBy.Usage)},
			ConsumedBy:  ModelCall{SpanRef(c.ConsumedBy.Span), usageOf(&c.ConsumedBy.Usage)},
			Consumption: consumption,
		})
	}
	return calls
}
