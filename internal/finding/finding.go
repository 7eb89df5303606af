// Package finding has each rule's cases and words, and decides how loudly to say them.
// The rules are in copy_rules.go, count_rules.go and tool_rules.go.
package finding

import (
	"fmt"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/rules"
)

// Finding is a [Breach] that no longer depends on its account.
type Finding struct {
	Rule          *Rule
	Case          *Case
	Severity      Severity
	TraceID       trace.TraceID
	Span, Related Ref
	// ScopeVersion is that of the scope of Span.
	ScopeVersion string
	// Shown, Counted and Unresolved are of Span. Compared is of Related, or of
	// all that is beneath Span.
	Shown, Counted, Unresolved, Compared figure.Pair
	AtStake                              figure.Pair
	// Usage is what Span stands for, with its cache and reasoning.
	Usage figure.Figure
	// IsDoubled is whether a dashboard shows just twice the figure of Span.
	IsDoubled bool
	// CallID is the tool call id that it is about, if its text is known.
	CallID string
	// Unread is the count that it is about, if that could not be placed.
	Unread *dialect.Unread
	// Mended is whether a repair has taken away its harm. Unrepaired is whether a
	// span had left before a repair could.
	Mended, Unrepaired bool
	// IsEvent is whether it is to be raised on a span.
	IsEvent bool
	// Raised is whether an earlier check has put it on a span of the trace.
	Raised bool

	written       figure.Figure // is set where it is compared with receipts
	setting       string
	right         Ref // the record that a fix must leave
	canBeRepaired bool
}

// Ref names a span.
type Ref struct {
	ID          trace.SpanID
	Name, Scope string
}

// RefOf returns the name of e, which may be nil.
func RefOf(e *rules.Entry) Ref {
	if e == nil {
		return Ref{}
	}
	return Ref{e.ID, e.Name, e.Scope}
}

// Policy is a user's say on which findings matter.
type Policy struct {
	Strict  bool
	Ignored []Ignore
}

// Ignore hides the findings of a rule: all, or those that name one of the scopes.
type Ignore struct {
	Rule   string
	Scopes []string
}

// CheckRule returns an error unless id is that of a rule.
func CheckRule(id string) error {
	ids := make([]string, len(All))
	for i, rule := range All {
		ids[i] = rule.ID
	}
	if !slices.Contains(ids, id) {
		return fmt.Errorf("unknown rule %q: want one of %s", id, strings.Join(ids, ", "))
	}
	return nil
}

// Shows reports whether the user is to hear of f.
func (p *Policy) Shows(f Breach) bool {
	return (p.Strict || !f.StrictOnly) && !slices.ContainsFunc(p.Ignored, func(i Ignore) bool { return i.hides(f) })
}

func (i Ignore) hides(f Breach) bool {
	names := func(e *rules.Entry) bool { return e != nil && slices.Contains(i.Scopes, e.Scope) }
	return i.Rule == f.Rule.ID && (len(i.Scopes) == 0 || names(f.Span) || names(f.Related))
}

// Severity returns how much f matters.
func (p *Policy) Severity(f Breach) Severity {
	switch {
	case f.IsMended():
		return Info
	case p.Strict && f.Rule.StrictError:
		return Error
	}
	return f.Severity
}

// IsEvent reports whether f is raised as an event.
func (p *Policy) IsEvent(f Breach) bool {
	return f.Rule == NestedUsage || p.Severity(f) > Info || f.IsMended()
}

// Detach returns f with all that is needed to word it.
func (p *Policy) Detach(f Breach) Finding {
	e := f.Span
	detached := Finding{
		Rule: f.Rule, Case: f.Case, Severity: p.Severity(f), TraceID: e.Account.ID, Span: RefOf(e), Related: RefOf(f.Related),
		IsEvent: p.IsEvent(f), ScopeVersion: e.ScopeVersion,
	}
	if f.Rule.Family == Tools {
		detached.CallID = e.CallIDText()
		return detached
	}
	detached.Shown, detached.Counted, detached.Unresolved = e.Shown, e.Counted.Pair(), e.Unresolved()
	detached.Mended = f.IsMended()
	if !detached.Mended {
		detached.AtStake = f.AtStake()
	}
	if f.Rule == UnreadUsage {
		detached.Unread = &e.Details.Unread
	}
	detached.Usage, detached.setting, detached.canBeRepaired = e.Usage, settingFor(f), canBeRepaired(f)
	detached.right = onlyRightRecord(f)
	switch {
	case f.Rule == UsageMismatch || f.Rule == unrecordedCall:
		detached.Usage, detached.Compared, detached.written = e.Check().Stated, e.Check().Stated.Pair(), e.AsShown()
	case f.Rule == NestedUsage && e.Compared.Any():
		detached.Compared = e.Compared
	case f.Related != nil:
		detached.Compared = f.Related.Shown
	}
	detached.IsDoubled = detached.AtStake == e.Shown && detached.Compared == e.Shown && f.Related != nil && f.Related.Shown == f.Related.Usage.Pair() &&
		e.Meaning != rules.RunningTotal
	return detached
}
