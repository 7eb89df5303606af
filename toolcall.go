package genaiusage

import (
	"slices"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/finding"
	"github.com/genaiusage/genaiusage/internal/rules"
)

// ToolCall is one execution of a tool, however many spans record it: nested
// layers, a second instrumentation, or retries. If the tool ran elsewhere, and
// only model calls have its id, Span is zero and there are no Attempts.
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
	// Spans without times must be given in the order in which they ran, and be numbered so.
	RequestedBy, ConsumedBy ModelCall
	Consumption             Consumption
	// Estimate is what its result cost as input. It is a part of the usage of the calls
	// that follow, and no bill of its own.
	Estimate ResultEstimate
}

// ResultEstimate is the input that a tool's result caused. It can be summed over tool calls.
//
// It is what the next prompt holds beyond the one before and the model's reply. Parallel
// tools share that by the lengths of their results, or equally if their spans lack those.
// It is absent if the history was trimmed, or if either call has no usage.
type ResultEstimate struct {
	// NextPrompt is what the result added to the next prompt.
	NextPrompt Count `json:"next_prompt_tokens,omitzero"`
	// RestOfRun is what it added to that prompt and to the agent's later ones, until the history was trimmed.
	RestOfRun Count `json:"rest_of_run_tokens,omitzero"`
}

// Plus returns e and f added up. A count is absent only if both lack it.
func (e ResultEstimate) Plus(f ResultEstimate) ResultEstimate {
	return ResultEstimate{Count{e.NextPrompt.c.Plus(f.NextPrompt.c)}, Count{e.RestOfRun.c.Plus(f.RestOfRun.c)}}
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

// ValidateToolCalls returns nil if each tool span is one named execution.
// Otherwise it returns a [FindingsError] with every tool finding above info,
// which matches [ErrToolCalls].
func ValidateToolCalls(spans []Span, opts ...Option) error {
	return analyzerOf(inToolValidation, spans, opts).validate(finding.Tools, ErrToolCalls)
}

func appendToolCalls(calls []ToolCall, id trace.TraceID, executions []rules.Execution) []ToolCall {
	calls = slices.Grow(calls, len(executions))
	for i := range executions {
		x := &executions[i]
		calls = append(calls, ToolCall{
			ID: x.ID, Name: x.Name, Agent: x.Agent, TraceID: id, Span: refOf(x.Span),
			Attempts: x.Attempts, Failed: x.Span != nil && x.Span.Has(dialect.Failed), Linked: usageOf(&x.Linked), Inner: usageOf(&x.Inner),
			RequestedBy: modelCallOf(x.RequestedBy), ConsumedBy: modelCallOf(x.ConsumedBy), Consumption: consumptionOf(x),
			Estimate: ResultEstimate{Count{x.Added}, Count{x.Carried}},
		})
	}
	return calls
}

func modelCallOf(record *rules.Entry) ModelCall {
	if record == nil {
		return ModelCall{}
	}
	best, usage := record.Call()
	return ModelCall{refOf(best), usageOf(usage)}
}

func consumptionOf(x *rules.Execution) Consumption {
	switch {
	case x.Echoed:
		return Consumed
	case x.Dropped:
		return NotConsumed
	}
	return ConsumptionUnknown
}
