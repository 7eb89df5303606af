package rules

import (
	"iter"
	"slices"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
)

// All lists the rules. The findings on one span come in this order.
var All = slices.Concat(usageRules, toolRules)

// Rule is a kind of finding.
type Rule struct {
	ID     string
	Family Family
	// StrictError is whether strict checking makes an error of each case.
	StrictError bool
	// Repairable is whether a repair of the span mends its errors.
	Repairable bool
	// Cases are tried in order on each span that the rule concerns. The first that
	// holds gives the span's one finding of this rule.
	Cases []Case

	concerns func(*Entry) bool
}

// Family says what a rule is about.
type Family uint8

// The families.
const (
	Usage Family = iota + 1
	Tools
)

// Case is one way to break a rule.
type Case struct {
	Severity Severity
	Verdict  string
	// StrictOnly is whether it is a finding only under strict checking.
	StrictOnly bool
	// Seen says what the spans show, Effect what a dashboard makes of that, and Fix what to do.
	// Package finding fills in the words in braces.
	Seen, Effect, Fix string

	holds   func(*Entry) bool
	related func(*Entry) *Entry
	// stake returns how far the span puts a flat sum off, or may. Nil is nothing.
	stake func(*Entry) figure.Pair
	// relatedIsCopy is whether it is the related span that a repair changes.
	relatedIsCopy bool
}

// Severity says whether a flat sum is wrong.
type Severity uint8

// The severities.
const (
	Info Severity = iota
	Warning
	Error
)

// SeverityNames holds the name of each severity.
var SeverityNames = [...]string{"info", "warning", "error"}

func (s Severity) String() string { return SeverityNames[s] }

// Finding is a case of a rule that holds for a span.
type Finding struct {
	Rule *Rule
	*Case
	Span, Related *Entry
}

// Findings yields those of e, in the order of the rules.
func (e *Entry) Findings() iter.Seq[Finding] {
	return func(yield func(Finding) bool) {
		for _, rule := range All {
			if f, ok := rule.Check(e); ok && !yield(f) {
				return
			}
		}
	}
}

// Check returns the finding of r on e, if there is one.
func (r *Rule) Check(e *Entry) (Finding, bool) {
	if !r.concerns(e) {
		return Finding{}, false
	}
	for i := range r.Cases {
		c := &r.Cases[i]
		if !c.holds(e) {
			continue
		}
		f := Finding{Rule: r, Case: c, Span: e}
		if c.related != nil {
			f.Related = c.related(e)
		}
		return f, true
	}
	return Finding{}, false
}

// SentAgain returns the finding of a span that comes after an earlier copy has
// left, if that matters.
func SentAgain(traceID trace.TraceID, spanID trace.SpanID, fact *dialect.Fact) (Finding, bool) {
	e := &Entry{Fact: fact, ID: spanID, Usage: fact.Usage, Shows: fact.Flat(), Account: &Account{ID: traceID}, sentAgain: true}
	return duplicateSpan.Check(e)
}

// IsProvisional reports whether f is a doubt that a span which is still open may
// well settle. A failure may yet be retried, and the parent of a weak twin may be a
// layer with the id that it lacks.
func (f Finding) IsProvisional() bool {
	e := f.Span
	if f.Rule == usageMissing {
		return e.mayBeRefused() && e.Account.progress == Running && (e.enclosure == nil || e.enclosure.open)
	}
	hasOpenParent := func(e *Entry) bool { return e.Parent != nil && e.Parent.open }
	return f.Rule == duplicateCall && e.twin.weak && slices.ContainsFunc(e.Group.Latest(), hasOpenParent)
}

// AtStake returns how far the span puts a flat sum off, or may.
func (f Finding) AtStake() figure.Pair {
	if f.stake == nil {
		return figure.Pair{}
	}
	return f.stake(f.Span)
}

// Verdict returns the word that explains the figure of e, if it needs one.
func (e *Entry) Verdict() string {
	switch {
	case e.IsCall && e.twin.of != nil:
		return "duplicate"
	case e.Has(dialect.Aggregated) || e.Meaning == OwnBill && !standsOverOtherBill(e):
		return ""
	}
	return verdicts[e.Meaning]
}

var verdicts = [...]string{
	OwnBill: "separate", Restated: "restated", Partial: "partial", MaybePartial: "partial", RunningTotal: "running_total",
	Fuller: "excess", Overstated: "excess", CoversUnmetered: "excess", Excess: "excess", MayContain: "excess",
	Mirrored: "mirrored", MaybeMirrored: "mirrored",
}

// The parts that cases are made of.

func always(*Entry) bool { return true }

func has(flags dialect.Flags) func(*Entry) bool {
	return func(e *Entry) bool { return e.Has(flags) }
}

func means(m Meaning) func(*Entry) bool {
	return func(e *Entry) bool { return e.Meaning == m }
}

func shownUsage(e *Entry) figure.Pair { return e.Shown }

// miscounted returns how far what e shows is from what it counts for.
func miscounted(e *Entry) figure.Pair {
	return figure.Pair{
		In:  figure.Positive(e.Shown.In.Distance(e.Counted[figure.Input])),
		Out: figure.Positive(e.Shown.Out.Distance(e.Counted[figure.Output])),
	}
}
