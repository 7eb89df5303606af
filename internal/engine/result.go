package engine

import (
	"iter"
	"slices"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
)

// Result is what an [Analysis] found. genaiusage.Report documents the fields.
type Result struct {
	Total            figure.Figure
	Unresolved, Flat figure.Pair
	Unknown          int
	// Spans counts all spans, Traces the GenAI traces, and TracedSpans their spans.
	Spans, Traces, TracedSpans int
	Calls, Executions          int
	Layers, Turns              int

	ByModel, ByProvider, ByAgent, ByTool []Line
	ByGroup                              [][]Line // in the order of GroupBy

	models, providers, agents, tools breakdown
	groups                           []breakdown
	findings                         int
	analysis                         *Analysis
}

func (r *Result) close(a *Analysis) {
	r.analysis = a
	r.ByModel, r.ByProvider, r.ByAgent, r.ByTool = r.models.sorted(), r.providers.sorted(), r.agents.sorted(), r.tools.sorted()
	for i := range r.groups {
		r.ByGroup = append(r.ByGroup, r.groups[i].sorted())
	}
}

// MaxFindings returns a bound on the number of findings.
func (r *Result) MaxFindings() int { return r.findings }

// Findings yields the findings by trace, span (children first) and rule. The
// Finding is reused.
func (r *Result) Findings() iter.Seq[*Finding] {
	return func(yield func(*Finding) bool) {
		var f Finding
		for _, t := range r.analysis.traces {
			for _, raised := range t.findings {
				if severity, shown := r.analysis.cfg.severity(raised); shown {
					if raised.expand(severity, &f); !yield(&f) {
						return
					}
				}
			}
		}
	}
}

// Shape is how a trace reports its usage.
type Shape uint8

// The shapes.
const (
	Unaccounted Shape = iota
	FlatAggregate
	NestedPerTurn
	DuplicationSuspected
)

func (s Shape) String() string {
	return [...]string{"unaccounted", "flat_aggregate", "nested_per_turn", "duplication_suspected"}[s]
}

// Trace is one GenAI trace.
type Trace struct {
	ID    trace.TraceID
	Shape Shape
	Spans int
	state *traceState
}

// EachTrace yields the GenAI traces in start order.
func (r *Result) EachTrace() iter.Seq[Trace] {
	return func(yield func(Trace) bool) {
		for _, t := range r.analysis.traces {
			if t.genAI && !yield(Trace{t.id, t.shape, len(t.nodes), t}) {
				return
			}
		}
	}
}

// Row is one span of a trace.
type Row struct {
	Ref
	Depth             int
	Verdict           string
	Shown, Unresolved figure.Pair
	Counted           figure.Figure
	Unknown           bool
}

// Rows yields each span of t with its position in the tree, where a span comes
// before its children, and siblings are in end order. The Row is reused.
func (r *Result) Rows(t Trace) iter.Seq2[int, *Row] {
	return func(yield func(int, *Row) bool) {
		a, nodes := r.analysis, t.state.nodes
		ints := a.scratchInts(2 * len(nodes))
		// room is first a subtree's size, then where its unplaced children end.
		room, depth := ints[:len(nodes)], ints[len(nodes):]
		for i, n := range nodes {
			if room[i]++; n.parent >= 0 {
				room[n.parent] += room[i]
			}
		}
		roots, row := int32(len(nodes)), &a.row
		for i, n := range slices.Backward(nodes) {
			end := &roots
			if n.parent >= 0 {
				end, depth[i] = &room[n.parent], depth[n.parent]+1
			}
			room[i], *end = *end, *end-room[i]
			if *row = (Row{Ref: n.ref(), Depth: int(depth[i])}); n.is(genAI) {
				row.Verdict, row.Shown, row.Counted = n.verdict(), n.shown, n.counted
				row.Unresolved, row.Unknown = n.unresolved(), n.unknown()
			}
			if !yield(int(*end), row) {
				return
			}
		}
	}
}

func (n *node) verdict() string {
	switch {
	case n.is(isCall) && n.twin != nil:
		return "duplicate"
	case n.why == nestedMirrored || n.why == nestedMayMirror || n.has(dialect.Aggregated):
		return ""
	}
	return notes[n.why].verdict
}
