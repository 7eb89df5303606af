package genaiusage

import (
	"iter"
	"slices"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/batch"
	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/finding"
	"github.com/genaiusage/genaiusage/internal/need"
	"github.com/genaiusage/genaiusage/internal/rules"
)

// Analyze counts each model call in spans once, and explains every other figure.
// The spans may be of any number of traces, and their order does not matter.
// Spans that are built by hand need no trace id and no times.
func Analyze(spans []Span, opts ...Option) Report {
	a := NewAnalyzer(opts...)
	a.Add(spans...)
	return a.Report()
}

// ValidateUsageAttribution returns nil if a flat sum of spans is right. Otherwise
// it returns a [FindingsError] with every usage finding above info, which
// matches [ErrUsageAttribution].
func ValidateUsageAttribution(spans []Span, opts ...Option) error {
	return analyzerOf(inUsageValidation, spans, opts).validate(finding.Usage, ErrUsageAttribution)
}

// Analyzer is [Analyze] for spans that are read a few at a time. It keeps about
// 250 bytes for each, and no attribute or prompt.
//
// The zero Analyzer has the default options. An Analyzer is not safe for concurrent use.
type Analyzer struct {
	config *config
	batch  *batch.Batch
}

// NewAnalyzer returns an Analyzer that has no spans yet.
func NewAnalyzer(opts ...Option) *Analyzer {
	a := analyzerOf(inReport, nil, opts)
	a.config.handleError()
	return a
}

func analyzerOf(in need.Place, spans []Span, opts []Option) *Analyzer {
	c := configureAnalysis(in, opts)
	a := &Analyzer{c, batch.New(dialect.NewTable(c.custom), c.groupBy)}
	a.Add(spans...)
	return a
}

// ready gives the zero Analyzer its defaults.
func (a *Analyzer) ready() *batch.Batch {
	if a.batch == nil {
		*a = *NewAnalyzer()
	}
	return a.batch
}

// Add takes in spans, in any order. The caller may reuse their memory afterwards.
func (a *Analyzer) Add(spans ...Span) {
	a.ready().Expect(len(spans))
	for i := range spans {
		a.batch.Add((*dialect.Span)(&spans[i]))
	}
}

// Reads reports whether the attribute of that key, on a span, an event or a resource,
// can change the report. A reader of files need not decode the others.
func (a *Analyzer) Reads(key string) bool { return a.ready().Reads(key) }

// Report returns the report on all the spans that have been added. More may be
// added afterwards.
func (a *Analyzer) Report() Report {
	r := reporter{analyzer: a}
	r.reserve(a.ready().Size())
	for t := range a.ready().Traces() {
		r.add(t)
	}
	return r.finish()
}

// Details is the part of a [Report] that is about one trace.
type Details struct {
	// Trace is zero if the trace has no GenAI span.
	Trace         Trace
	Calls, Copies []Call
	ToolCalls     []ToolCall
	Findings      []Finding
}

// Summary is like [Analyzer.Report] for more spans than a Report should list. It
// leaves Traces, Calls, Copies, ToolCalls and Findings empty, and instead calls visit
// with those of each trace in turn. The slices are reused once visit returns. A nil
// visit is not called.
func (a *Analyzer) Summary(visit func(Details)) Report {
	r := reporter{analyzer: a}
	for t := range a.ready().Traces() {
		if isReported := r.add(t); isReported && visit != nil {
			visit(r.details())
		}
		r.reuseLists()
	}
	return r.finish()
}

// traces yields the traces that are to be reported on.
func (a *Analyzer) traces() iter.Seq[*batch.Trace] {
	return func(yield func(*batch.Trace) bool) {
		for t := range a.ready().Traces() {
			if a.covers(t) && !yield(t) {
				return
			}
		}
	}
}

func (a *Analyzer) covers(t *batch.Trace) bool { return a.chooses(t.ID) && t.Touches(a.config.period) }

func (a *Analyzer) chooses(id trace.TraceID) bool {
	return a.config.traceFilter == nil || a.config.traceFilter(id)
}

// appendFindings appends the findings of t that the user is to hear of, and that pass a test.
func (a *Analyzer) appendFindings(list []Finding, t *batch.Trace, wanted func(finding.Breach) bool) []Finding {
	policy := &a.config.policy
	for i := range t.Entries {
		for f := range finding.Breaches(&t.Entries[i]) {
			if policy.Shows(f) && wanted(f) && a.config.period.Holds(f.Span.Start) {
				detached := policy.Detach(f)
				list = append(grown(list), findingOf(&detached))
			}
		}
	}
	return list
}

// inPeriod drops the executions whose spans are not to be reported on.
func (a *Analyzer) inPeriod(executions []rules.Execution) []rules.Execution {
	return slices.DeleteFunc(executions, func(x rules.Execution) bool { return x.Span != nil && !a.config.period.Holds(x.Span.Start) })
}

// grown doubles a full list, where append would add only a quarter to a long one.
func grown[T any](list []T) []T {
	if len(list) < cap(list) {
		return list
	}
	return slices.Grow(list, len(list)+1)
}

// validate returns an error of the findings of one family that are above info, if there are any.
func (a *Analyzer) validate(family finding.Family, kind error) error {
	var findings []Finding
	for t := range a.traces() {
		findings = a.appendFindings(findings, t, func(f finding.Breach) bool {
			return f.Rule.Family == family && a.config.policy.Severity(f) > finding.Info
		})
	}
	return a.failure(findings, kind)
}

func refOf(e *rules.Entry) SpanRef { return SpanRef(finding.RefOf(e)) }
