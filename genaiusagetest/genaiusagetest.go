// Package genaiusagetest checks the token accounting of spans in unit tests.
//
//	tp := genaiusagetest.NewTracerProvider(t)
//
// gives the code under test a provider whose spans are checked when the test
// ends. A failure prints the span tree, with what each span shows and counts
// for, and then each finding with its fix. Silence does not pass: it is a
// failure if there is no GenAI span, or if a span never ended. So is a misspelt
// key of the GenAI conventions, and an option that would do nothing where it is given.
//
// With the transport of the package receipt in the HTTP client, a test also fails
// if its spans differ from what the provider's replies said, or leave a reply out.
//
// For a table test, [Agent], [Chat] and [Tool] write a trace in a few lines.
//
// The package has no global state, so it is safe with t.Parallel.
package genaiusagetest

import (
	"context"
	"fmt"
	"slices"
	"strings"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/need"
	"github.com/genaiusage/genaiusage/internal/receiptspan"
	"github.com/genaiusage/genaiusage/internal/render"
)

// T is the part of [testing.TB] that this package uses.
type T interface {
	Helper()
	Errorf(format string, args ...any)
	Cleanup(func())
}

// Provider is a TracerProvider that samples and records every span.
type Provider struct {
	*sdktrace.TracerProvider
	recorder *tracetest.SpanRecorder
}

// NewTracerProvider returns a Provider whose spans get a [Check] when t ends.
func NewTracerProvider(t T, opts ...genaiusage.Option) *Provider {
	t.Helper()
	p := &Provider{recorder: tracetest.NewSpanRecorder()}
	p.TracerProvider = sdktrace.NewTracerProvider(sdktrace.WithSampler(sdktrace.AlwaysSample()), sdktrace.WithSpanProcessor(p.recorder))
	t.Cleanup(func() {
		t.Helper()
		spans := p.Spans()
		// The test's context is cancelled just before this runs, so a span may be ending right now.
		ended := idsOf(spans)
		var open []string
		for _, s := range p.recorder.Started() {
			if !ended[s.SpanContext().SpanID()] {
				open = append(open, neverEnded(s))
			}
		}
		check(t, spans, open, opts)
		if err := p.Shutdown(context.Background()); err != nil {
			t.Errorf("genaiusagetest: %v", err)
		}
	})
	return p
}

// Spans returns the spans that have ended so far.
func (p *Provider) Spans() []sdktrace.ReadOnlySpan { return p.recorder.Ended() }

// Check fails t if the spans have a finding above info or a misspelt key, and
// reports whether they passed. It takes what tracetest gives: recorder.Ended()
// or exporter.GetSpans().Snapshots(). A local parent that is not among them is
// taken to have never ended.
func Check(t T, spans []sdktrace.ReadOnlySpan, opts ...genaiusage.Option) bool {
	t.Helper()
	spans = slices.DeleteFunc(slices.Clone(spans), func(s sdktrace.ReadOnlySpan) bool { return s == nil })
	known := idsOf(spans)
	var open []string
	for _, s := range spans {
		if s.EndTime().IsZero() {
			open = append(open, neverEnded(s))
		}
		if parent := s.Parent(); parent.HasSpanID() && !known[parent.SpanID()] && !parent.IsRemote() {
			known[parent.SpanID()] = true
			open = append(open, fmt.Sprintf("the parent of span %q never ended", s.Name()))
		}
	}
	return check(t, spans, open, opts)
}

func idsOf(spans []sdktrace.ReadOnlySpan) map[trace.SpanID]bool {
	ids := map[trace.SpanID]bool{}
	for _, s := range spans {
		ids[s.SpanContext().SpanID()] = true
	}
	return ids
}

func neverEnded(s sdktrace.ReadOnlySpan) string {
	reason := fmt.Sprintf("span %q never ended", s.Name())
	if receiptspan.Is(s.Attributes()) {
		reason += ": read the body of each response to its end, or close it"
	}
	return reason
}

func check(t T, recorded []sdktrace.ReadOnlySpan, reasons []string, opts []genaiusage.Option) bool {
	t.Helper()
	opts, refusals := accept(inCheck, opts)
	spans := genaiusage.FromReadOnly(recorded)
	r := genaiusage.Analyze(spans, opts...)
	misspelt := misspellings(spans, opts)
	reasons = slices.Concat(reasons, refusals, misspelt)
	if slices.ContainsFunc(r.Findings, func(f genaiusage.Finding) bool { return f.Severity > genaiusage.SeverityInfo }) {
		reasons = append(reasons, fmt.Sprintf("the spans have findings; they count for %v, and a flat sum gives %v", r.Total, r.FlatSum))
	}
	if slices.ContainsFunc(r.Findings, isUntracedReply) {
		reasons = append(reasons, "no GenAI span was seen for a provider's reply: does the code under test use this TracerProvider?")
	}
	// A misspelt key is the better explanation of silence.
	if len(r.Traces) == 0 && misspelt == nil {
		reasons = append(reasons, silence)
	}
	return conclude(t, &r, reasons)
}

// isUntracedReply holds for a finding that is only info because a program may have no instrumentation.
// A test of instrumentation must not pass with it.
func isUntracedReply(f genaiusage.Finding) bool {
	return f.Rule == genaiusage.RuleUnrecordedCall && f.Severity == genaiusage.SeverityInfo
}

const silence = "no GenAI span was seen: does the code under test use this TracerProvider?"

// AssertTotal fails t unless the spans count for want, and reports whether they
// do. Input and output are always compared; cache and reasoning if want has them.
func AssertTotal(t T, spans []sdktrace.ReadOnlySpan, want genaiusage.Usage, opts ...genaiusage.Option) bool {
	t.Helper()
	opts, reasons := accept(inAssertTotal, opts)
	r := genaiusage.Analyze(genaiusage.FromReadOnly(spans), opts...)
	got := r.Total
	differs := func(got, want genaiusage.Count) bool { return want != genaiusage.Count{} && got != want }
	if got.Input != want.Input || got.Output != want.Output ||
		differs(got.CacheRead, want.CacheRead) || differs(got.CacheWrite, want.CacheWrite) || differs(got.Reasoning, want.Reasoning) {
		reasons = append(reasons, fmt.Sprintf("the spans count for %v, and should count for %v", got, want))
	}
	if len(r.Traces) == 0 {
		reasons = append(reasons, silence)
	}
	return conclude(t, &r, reasons)
}

// The places that take options.
var (
	inCheck       = need.Place{Name: "Check", Offers: []need.Need{need.Choice, need.Strictness, need.UsageFindings, need.ToolFindings, need.Ambiguity}}
	inAssertTotal = need.Place{Name: "AssertTotal", Offers: []need.Need{need.Choice}}
)

// accept returns the options that work in a place, and a reason to fail if there are others.
func accept(in need.Place, opts []genaiusage.Option) (accepted []genaiusage.Option, reasons []string) {
	accepted, err := need.Accept(in, opts)
	if err != nil {
		reasons = append(reasons, err.Error())
	}
	return accepted, reasons
}

// conclude fails t once, with all the reasons and the whole account.
func conclude(t T, r *genaiusage.Report, reasons []string) bool {
	t.Helper()
	if len(reasons) == 0 {
		return true
	}
	var b strings.Builder
	for _, reason := range reasons {
		b.WriteString("genaiusagetest: " + reason + "\n")
	}
	for _, tr := range r.Traces {
		b.WriteString("\n")
		render.Tree(&b, tr)
	}
	for _, f := range r.Findings {
		b.WriteString("\n" + f.String() + "\n")
	}
	t.Errorf("%s", strings.TrimSpace(b.String()))
	return false
}
