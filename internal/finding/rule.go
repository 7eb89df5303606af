package finding

import (
	"iter"
	"slices"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/rules"
)

type entry = rules.Entry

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

	trigger  trigger
	concerns func(*entry) bool
}

// trigger says which spans may break a rule by themselves. The live path judges only those, and spans
// that are tied to others. A rule that declares no trigger has every span judged.
type trigger struct {
	flags dialect.Flags
	// call and tool are tests for spans of those roles.
	call, tool func(*dialect.Fact) bool
	// onTies is for a rule that takes two spans, or the whole trace.
	onTies bool
}

var onTies = trigger{onTies: true}

// triggers is those of some rules, joined.
type triggers struct {
	flags      dialect.Flags
	call, tool []func(*dialect.Fact) bool
}

func triggersOf(all []*Rule) (joined triggers) {
	for _, rule := range all {
		t := rule.trigger
		if t.flags == 0 && t.call == nil && t.tool == nil && !t.onTies {
			t.flags = dialect.GenAI
		}
		joined.flags |= t.flags
		if t.call != nil {
			joined.call = append(joined.call, t.call)
		}
		if t.tool != nil {
			joined.tool = append(joined.tool, t.tool)
		}
	}
	return joined
}

var allTriggers = triggersOf(All)

// IsTriggered reports whether f may break a rule by itself. If it does not, it counts for what it shows.
func IsTriggered(f *dialect.Fact) bool { return allTriggers.fireOn(f) }

func (t *triggers) fireOn(f *dialect.Fact) bool {
	holds := func(test func(*dialect.Fact) bool) bool { return test(f) }
	return f.Has(t.flags) || f.Role == dialect.Call && slices.ContainsFunc(t.call, holds) || f.Role == dialect.Tool && slices.ContainsFunc(t.tool, holds)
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

	holds   func(*entry) bool
	related func(*entry) *entry
	// stake returns how far the span puts a flat sum off, or may. Nil is nothing.
	stake func(*entry) figure.Pair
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

// Breach is a case of a rule that holds for a span.
type Breach struct {
	Rule *Rule
	*Case
	Span, Related *entry
}

// Breaches yields those of e, in the order of the rules.
func Breaches(e *entry) iter.Seq[Breach] {
	return func(yield func(Breach) bool) {
		for _, rule := range All {
			if f, ok := rule.Check(e); ok && !yield(f) {
				return
			}
		}
	}
}

// Check returns the finding of r on e, if there is one.
func (r *Rule) Check(e *entry) (Breach, bool) {
	if !r.concerns(e) {
		return Breach{}, false
	}
	for i := range r.Cases {
		c := &r.Cases[i]
		if !c.holds(e) {
			continue
		}
		f := Breach{Rule: r, Case: c, Span: e}
		if c.related != nil {
			f.Related = c.related(e)
		}
		return f, true
	}
	return Breach{}, false
}

// SentAgain returns the finding of a span that comes after an earlier copy has
// left, if that matters.
func SentAgain(traceID trace.TraceID, spanID trace.SpanID, fact *dialect.Fact) (Breach, bool) {
	e := &entry{Fact: fact, ID: spanID, Usage: fact.Usage, Shows: fact.Flat(), Account: &rules.Account{ID: traceID}, Repeated: rules.SentAgain}
	return duplicateSpan.Check(e)
}

// IsProvisional reports whether f is a doubt that a span which is still open may well settle.
func (f Breach) IsProvisional() bool {
	return f.Rule == usageMissing && f.Span.MayYetBeRetried() || f.Rule == duplicateCall && f.Span.MayYetBeProved() ||
		f.Rule == UsageMismatch && f.Severity < Error && f.Span.Account.IsRunning()
}

// IsMended reports whether a repair has taken away the harm of f.
func (f Breach) IsMended() bool {
	e := f.Span
	switch {
	case !f.Rule.Repairable || f.Severity != Error:
		return false
	case f.relatedIsCopy:
		return isStripped(f.Related)
	case isStripped(e):
		return true
	case e.IsCall && f.Related != nil && f.Related.Group == e.Group && isStripped(f.Related):
		return true // of two records of one call, a repair changes the one that leaves last
	case !e.IsCall || len(e.Group.Records) == 1:
		return isRewritten(e) && e.Shows.Same(e.Counted.Pair())
	}
	var shown figure.Pair
	for _, record := range e.Group.Latest() {
		shown = shown.Plus(record.Shows)
	}
	return slices.ContainsFunc(e.Group.Latest(), isRewritten) && !e.Group.Full.Pair().Exceeds(shown) && !shown.Exceeds(e.Group.Most())
}

func isRewritten(e *entry) bool { return !e.Shows.Same(e.Flat()) || e.Has(dialect.Repaired) }

func isStripped(e *entry) bool { return e.Shown.Size() > 0 && e.Shows.Size() == 0 && isRewritten(e) }

// AtStake returns how far the span puts a flat sum off, or may.
func (f Breach) AtStake() figure.Pair {
	if f.stake == nil {
		return figure.Pair{}
	}
	return f.stake(f.Span)
}

// Verdict returns the word that explains the figure of e, if it needs one.
func Verdict(e *entry) string {
	switch {
	case e.IsSecondRecord():
		return "duplicate"
	case misstates(e):
		return "mismatch"
	case e.IsVerified() && e.IsBest():
		return "verified"
	case e.Has(dialect.Aggregated) || e.Meaning == rules.OwnBill && !standsOverOtherBill(e):
		return ""
	}
	return verdicts[e.Meaning]
}

var verdicts = [...]string{
	rules.OwnBill: "separate", rules.Restated: "restated", rules.Partial: "partial", rules.MaybePartial: "partial", rules.RunningTotal: "running_total",
	rules.Fuller: "excess", rules.Overstated: "excess", rules.CoversUnmetered: "excess", rules.Excess: "excess", rules.MayContain: "excess",
	rules.Mirrored: "mirrored", rules.MaybeMirrored: "mirrored",
}

// The parts that cases are made of.

// relating gives each case the same related span.
func relating(related func(*entry) *entry, cases []Case) []Case {
	for i := range cases {
		cases[i].related = related
	}
	return cases
}

func always(*entry) bool { return true }

func has(flags dialect.Flags) func(*entry) bool {
	return func(e *entry) bool { return e.Has(flags) }
}

func means(m rules.Meaning) func(*entry) bool {
	return func(e *entry) bool { return e.Meaning == m }
}

func shows(sign rules.Unseen) func(*entry) bool {
	return func(e *entry) bool { return e.Unseen&sign != 0 }
}

func shownUsage(e *entry) figure.Pair { return e.Shown }

// miscounted returns how far what e shows is from what it counts for.
func miscounted(e *entry) figure.Pair {
	return figure.Pair{
		In:  figure.Positive(e.Shown.In.Distance(e.Counted[figure.Input])),
		Out: figure.Positive(e.Shown.Out.Distance(e.Counted[figure.Output])),
	}
}
