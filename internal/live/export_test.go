package live

import (
	"fmt"
	"slices"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
)

// Play starts spans in one order, ends them in another, and describes all that
// the tracker makes of them. With no starts, it drives the tracker as the Collector does.
func Play(opts Options, alwaysJudge bool, starts, ends []dialect.Span) (said []string) {
	describe := func(s sdktrace.ReadOnlySpan, out *Outcome) {
		line := s.SpanContext().SpanID().String()
		if out.Rewrite != nil {
			line += fmt.Sprint(out.Rewrite.Target)
		}
		var messages []string
		for _, f := range out.Findings {
			messages = append(messages, fmt.Sprint(f.Span.ID, f.Rule.ID, f.Severity, f.Case.Verdict, f.Counted, f.Unresolved, f.Unrepaired))
		}
		slices.Sort(messages)
		said = append(said, fmt.Sprint(line, messages))
	}
	opts.Table, opts.alwaysJudge, opts.WantsInfo, opts.EndsOnly = dialect.NewTable(dialect.Custom{}), alwaysJudge, true, starts == nil
	if !opts.EndsOnly {
		opts.Release = describe
	}
	t := New(opts)
	for _, s := range starts {
		t.Start(&ID{s.TraceID, s.SpanID}, s.ParentID, nil, nil)
	}
	for _, s := range ends {
		var out Outcome
		span := tracetest.SpanStub{SpanContext: trace.NewSpanContext(trace.SpanContextConfig{SpanID: s.SpanID})}.Snapshot()
		t.End(&ID{s.TraceID, s.SpanID}, func() trace.SpanID { return s.ParentID }, factOf(opts.Table, &s), Export{Span: span}, &out)
		if !out.Held {
			describe(span, &out)
		}
		t.Release(out.Released)
	}
	return said
}

func factOf(table *dialect.Table, s *dialect.Span) *dialect.Fact {
	var a dialect.Attributes
	if !table.Scan(s.Attributes, s.Events, &a) {
		return nil
	}
	fact := new(dialect.Fact)
	table.Read(&a, s, fact)
	return fact
}
