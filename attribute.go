package genaiusage

import (
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/engine"
)

// Report is what [Analyze] found.
type Report struct {
	// Total is the lowest reading that the spans support. Its cache and reasoning
	// are as complete as the spans' detail.
	Total Usage
	// Unresolved is the input and output that may have been billed on top of Total.
	Unresolved Usage
	// Unknown counts calls whose usage is missing or suspect. With any, Total and
	// Unresolved do not bound the bill.
	Unknown int
	// FlatSum is the input and output of every span added up, as a dashboard would.
	FlatSum Usage

	// ModelCalls counts the distinct model calls that have a span, and
	// ToolExecutions the distinct executions of tools.
	ModelCalls, ToolExecutions int
	// Layers is the most times over that one trace reports usage, and Turns the
	// most model calls in one trace.
	Layers, Turns int

	// Each breakdown adds up to Total, largest line first. ByTool is by the
	// nearest enclosing tool call.
	ByModel, ByProvider, ByAgent, ByTool []Line
	// ByAttribute has a breakdown for each key of [WithGroupBy].
	ByAttribute map[string][]Line

	// Traces holds the traces that have a GenAI span, in start order.
	Traces    []Trace
	ToolCalls []ToolCall
	// Findings are ordered by trace, then by span with children first, then by rule.
	Findings []Finding
}

// Exact reports whether the spans show no doubt: nothing is unresolved, and no
// call is unknown.
func (r Report) Exact() bool { return r.Unknown == 0 && r.Unresolved == Usage{} }

// Line is one line of a breakdown. Name is empty for usage that has no value.
type Line struct {
	Name  string
	Usage Usage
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

// Analyze counts each model call in spans once, and explains every other figure.
// The spans may be of any number of traces, and their order does not matter.
func Analyze(spans []Span, opts ...Option) Report {
	c := configure(opts, Option.applyAnalysis)
	r := run(spans, c, engine.AnalysisOptions{GroupBy: c.groupBy, ToolCalls: true})
	report := Report{
		Total: usageOf(&r.Total), Unresolved: usageOfPair(r.Unresolved), Unknown: r.Unknown, FlatSum: usageOfPair(r.Flat),
		ModelCalls: r.Calls, ToolExecutions: r.Executions, Layers: r.Layers, Turns: r.Turns,
		ByModel: linesOf(r.ByModel), ByProvider: linesOf(r.ByProvider), ByAgent: linesOf(r.ByAgent), ByTool: linesOf(r.ByTool),
		Traces: tracesOf(r), ToolCalls: toolCallsOf(r),
	}
	for i, key := range c.groupBy {
		if i == 0 {
			report.ByAttribute = map[string][]Line{}
		}
		report.ByAttribute[key] = linesOf(r.ByGroup[i])
	}
	for f := range r.Findings() {
		if report.Findings == nil {
			report.Findings = make([]Finding, 0, r.MaxFindings())
		}
		report.Findings = append(report.Findings, findingOf(f))
	}
	return report
}

// ValidateUsageAttribution returns nil if a flat sum of spans is right. Otherwise
// it returns a [FindingsError] with every usage finding above info, which
// matches [ErrUsageAttribution].
func ValidateUsageAttribution(spans []Span, opts ...Option) error {
	r := run(spans, configure(opts, Option.applyAnalysis), engine.AnalysisOptions{})
	return failure(r, ErrUsageAttribution, engine.Rule.AboutUsage)
}

func run(spans []Span, c *config, opts engine.AnalysisOptions) *engine.Result {
	opts.Spans = len(spans)
	a := engine.NewAnalysis(&c.Config, opts)
	for i := range spans {
		a.Add((*dialect.Span)(&spans[i]))
	}
	return a.Run()
}

func linesOf(lines []engine.Line) []Line {
	if len(lines) == 0 {
		return nil
	}
	converted := make([]Line, len(lines))
	for i := range lines {
		converted[i] = Line{lines[i].Name, usageOf(&lines[i].Usage)}
	}
	return converted
}

func tracesOf(r *engine.Result) []Trace {
	if r.Traces == 0 {
		return nil
	}
	traces, spans := make([]Trace, 0, r.Traces), make([]SpanUsage, r.TracedSpans)
	for t := range r.EachTrace() {
		for i, row := range r.Rows(t) {
			s := &spans[i]
			s.Span, s.Depth, s.Verdict, s.Unknown = SpanRef(row.Ref), row.Depth, Verdict(row.Verdict), row.Unknown
			s.Shown, s.Counted, s.Unresolved = usageOfPair(row.Shown), usageOf(&row.Counted), usageOfPair(row.Unresolved)
		}
		traces, spans = append(traces, Trace{t.ID, Shape(t.Shape.String()), spans[:t.Spans:t.Spans]}), spans[t.Spans:]
	}
	return traces
}
