package genaiusage

import (
	"strconv"

	"go.opentelemetry.io/otel/trace"
)

// Report is what [Analyze] found.
type Report struct {
	// Total is what was certainly billed, with each call once. Its cache and reasoning
	// are as complete as the spans' detail.
	Total Usage
	// Unresolved is the input and output that may have been billed on top of Total.
	Unresolved Usage
	// Unknown counts calls whose usage is missing or suspect. With any, Total and
	// Unresolved do not bound the bill.
	Unknown int
	// FlatSum is the input and output of every span added up, as a dashboard would.
	FlatSum Usage
	// Cost is that of Total, and FlatCost that of FlatSum. They need [WithPrices].
	Cost, FlatCost Cost

	// GenAITraces counts the traces that have a GenAI span, and ExactTraces those of
	// them that show no doubt. SampledTraces counts those that a sampler kept in place
	// of others. Each of these adds one to Unknown.
	GenAITraces, ExactTraces, SampledTraces int
	// Spans counts the spans that were read, of any kind.
	Spans int
	// ModelCalls counts the distinct model calls that have a span or a receipt, and
	// ToolExecutions the distinct executions of tools that have a span.
	ModelCalls, ToolExecutions int
	// VerifiedCalls counts the model calls whose usage the provider itself has stated, in a receipt.
	VerifiedCalls int
	// Layers is the most times over that one trace reports usage, and Turns the
	// most model calls in one trace.
	Layers, Turns int
	// LargestCall has the most input, and the most output, of any one call. [ReconcileBill]
	// goes by it to judge how much the calls without usage may have used.
	LargestCall Usage

	// Each breakdown adds up to Total, largest line first. ByTool is by the
	// nearest enclosing tool call.
	ByModel, ByProvider, ByAgent, ByTool []Line
	// ByAttribute has a breakdown for each key of [WithGroupBy].
	ByAttribute map[string][]Line

	// Traces holds the traces that have a GenAI span, in start order.
	Traces []Trace
	// Calls add up to Total and Unresolved, and with SampledTraces to Unknown. They are ordered like Findings.
	Calls []Call
	// Copies holds the other spans that a flat sum takes a figure from. They have no Usage,
	// and if they name no model they have that of the calls which they repeat.
	Copies []Call
	// ToolCalls holds the executions that have a span.
	ToolCalls []ToolCall
	// Findings are ordered by trace, then by span with children first, then by rule.
	Findings []Finding
}

// Exact reports whether every token count on the spans was read and explained, and
// nothing points to a bill that they do not show. It covers these spans, and not
// calls that left none. Spans can be wrong with no sign of it, which only [Call.Verified] rules out.
func (r Report) Exact() bool { return r.Unknown == 0 && r.Unresolved == Usage{} }

// Line is one line of a breakdown. Name is empty for usage that has no value.
type Line struct {
	Name  string
	Usage Usage
	// Unresolved and Unknown are its share of the report's doubt.
	Unresolved Usage
	Unknown    int
	// Cost needs [WithPrices].
	Cost Cost
}

// String returns the name and the usage, and the doubt if there is any.
func (l Line) String() string {
	text := "{" + l.Name + " " + l.Usage.String()
	if l.Unresolved != (Usage{}) {
		text += ", " + l.Unresolved.String() + " unresolved"
	}
	if l.Unknown > 0 {
		text += ", " + strconv.Itoa(l.Unknown) + " unknown"
	}
	if l.Cost != (Cost{}) {
		text += ", " + l.Cost.String()
	}
	return text + "}"
}

// Shape is how a trace reports its usage.
type Shape string

// The shapes.
const (
	ShapeFlatAggregate        Shape = "flat_aggregate"        // agent totals only
	ShapeNestedPerTurn        Shape = "nested_per_turn"       // on model calls, once
	ShapeDuplicationSuspected Shape = "duplication_suspected" // some usage stands twice
	ShapeUnaccounted          Shape = "unaccounted"           // none
)

// Trace is the account of one trace.
type Trace struct {
	ID    trace.TraceID
	Shape Shape
	// Exact is like [Report.Exact] for this trace.
	Exact bool
	// Spans is the tree: a span comes before its children, and siblings are in end order.
	Spans []SpanUsage
}

// SpanUsage is what one span shows, and what it counts for.
type SpanUsage struct {
	Span    SpanRef
	Depth   int
	Verdict Verdict
	// Shown is the input and output as written. Counted is what the span adds to
	// the total, and Unresolved what it may add on top.
	Shown, Counted, Unresolved Usage
	// Unknown is whether its usage is missing or suspect.
	Unknown bool
}
