package genaiusage

import (
	"slices"

	"github.com/genaiusage/genaiusage/internal/batch"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/finding"
	"github.com/genaiusage/genaiusage/internal/rules"
	"github.com/genaiusage/genaiusage/internal/sampling"
	"github.com/genaiusage/genaiusage/internal/slab"
)

// reporter turns judged traces into a [Report].
type reporter struct {
	analyzer *Analyzer
	report   Report
	sums     batch.Sums

	rows       slab.Slab[SpanUsage]
	executions []rules.Execution
}

// reserve makes room for the lists, which would take longer to grow than to fill.
func (r *reporter) reserve(size batch.Size) {
	r.report.Traces, r.report.Calls = make([]Trace, 0, size.Traces), make([]Call, 0, size.Calls)
	r.report.ToolCalls = make([]ToolCall, 0, size.Tools)
	r.rows.Reserve(size.Spans)
}

// add reports whether the report has any part of t.
func (r *reporter) add(t *batch.Trace) (isReported bool) {
	if r.analyzer.covers(t) {
		r.addWhole(t)
		return true
	}
	before := len(r.report.Calls)
	if t.HasReceipts() {
		r.addCalls(t) // a receipt without a context is a call of the trace that records it
	}
	return len(r.report.Calls) > before
}

// addCalls reports whether they are free of doubt.
func (r *reporter) addCalls(t *batch.Trace) (exact bool) {
	report, config := &r.report, r.analyzer.config
	exact = !t.IsSampled()
	for c := range t.Calls(config.period, config.tariff) {
		if !r.analyzer.chooses(c.Trace) {
			continue
		}
		r.sums.AddCall(c)
		if c.IsCopy() {
			report.Copies = append(grown(report.Copies), reportedCallOf(c, config.groupBy))
			continue
		}
		exact = exact && c.Sum.Unknown == 0 && !c.Sum.Unresolved.Any()
		report.Calls = append(grown(report.Calls), reportedCallOf(c, config.groupBy))
	}
	return exact
}

func (r *reporter) addWhole(t *batch.Trace) {
	report := &r.report
	calls := r.sums.AddTrace(t)
	report.Calls = slices.Grow(report.Calls, calls) // a huge trace would otherwise take twice the memory
	exact := r.addCalls(t)
	if !t.IsGenAI() {
		report.Findings = r.analyzer.appendFindings(report.Findings, t, func(f finding.Breach) bool { return f.Rule.Family == finding.Usage })
		return
	}
	report.Traces = append(report.Traces, Trace{t.ID, Shape(t.Shape()), exact, r.rowsOf(t)})
	if exact {
		report.ExactTraces++
	}
	r.executions = r.analyzer.inPeriod(t.AppendExecutions(r.executions[:0]))
	report.ToolCalls, report.ToolExecutions = appendToolCalls(report.ToolCalls, t.ID, r.executions), report.ToolExecutions+len(r.executions)
	report.Findings = r.analyzer.appendFindings(report.Findings, t, func(finding.Breach) bool { return true })
}

func (r *reporter) rowsOf(t *batch.Trace) []SpanUsage {
	rows := r.rows.Take(len(t.Entries))
	for i := range t.Entries {
		e := &t.Entries[i]
		row := &rows[e.Row]
		row.Span, row.Depth, row.Verdict, row.Unknown = refOf(e), int(e.Depth), Verdict(finding.Verdict(e)), e.Unknown()
		row.Shown, row.Counted, row.Unresolved = usageOfPair(e.Shown), usageOf(&e.Counted), usageOfPair(e.Unresolved())
	}
	return rows
}

func reportedCallOf(c *batch.Call, groupBy []string) Call {
	call := callOf(&c.Call, groupBy)
	call.FlatSum, call.FlatCost = usageOfPair(c.Flat), costOf(&c.FlatCost)
	call.SampleRate = sampling.RateOf(c.Threshold)
	return call
}

// details returns the lists, which must hold one trace at most.
func (r *reporter) details() Details {
	d := Details{Calls: r.report.Calls, Copies: r.report.Copies, ToolCalls: r.report.ToolCalls, Findings: r.report.Findings}
	if len(r.report.Traces) > 0 {
		d.Trace = r.report.Traces[0]
	}
	return d
}

func (r *reporter) reuseLists() {
	report := &r.report
	report.Traces, report.Calls, report.ToolCalls, report.Findings = report.Traces[:0], report.Calls[:0], report.ToolCalls[:0], report.Findings[:0]
	report.Copies = report.Copies[:0]
	r.rows.Reuse()
}

func (r *reporter) finish() Report {
	s, lists := &r.sums, &r.report
	models, providers, agents, tools := s.Breakdowns()
	report := Report{
		Total: usageOf(&s.Total), Unresolved: usageOfPair(s.Unresolved), Unknown: s.Unknown + s.SampledTraces, FlatSum: usageOfPair(s.Flat),
		Cost: costOf(&s.Cost), FlatCost: costOf(&s.FlatCost), Copies: orNil(lists.Copies),
		GenAITraces: s.Traces, ExactTraces: lists.ExactTraces, SampledTraces: s.SampledTraces,
		Spans: s.Spans, ModelCalls: s.Calls, VerifiedCalls: s.Verified, ToolExecutions: lists.ToolExecutions, Layers: s.Layers, Turns: s.Turns, LargestCall: usageOfPair(s.LargestCall),
		ByModel: linesOf(models), ByProvider: linesOf(providers), ByAgent: linesOf(agents), ByTool: linesOf(tools),
		Traces: orNil(lists.Traces), Calls: orNil(lists.Calls), ToolCalls: orNil(lists.ToolCalls), Findings: orNil(lists.Findings),
	}
	for i, key := range r.analyzer.config.groupBy {
		if i == 0 {
			report.ByAttribute = map[string][]Line{}
		}
		report.ByAttribute[key] = linesOf(s.ByGroup(i))
	}
	return report
}

func orNil[T any](list []T) []T {
	if len(list) == 0 {
		return nil
	}
	return slices.Clip(list)
}

func linesOf(sorted []*batch.Line[figure.Sum]) []Line {
	lines := make([]Line, len(sorted))
	for i, l := range sorted {
		lines[i] = Line{l.Name, usageOf(&l.Sum.Total), usageOfPair(l.Sum.Unresolved), l.Sum.Unknown, costOf(&l.Sum.Cost)}
	}
	return orNil(lines)
}
