package engine

import (
	"slices"
	"strconv"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
)

// Config is the settings that every driver shares.
type Config struct {
	Strict  bool
	Custom  dialect.Custom
	Ignored []Ignore
	// Repair is whether spans leave showing what they count for.
	Repair bool
}

// Ignore hides the findings of a rule: all, or those that name one of the scopes.
type Ignore struct {
	Rule   string
	Scopes []string
}

// Ref names a span.
type Ref struct {
	ID          trace.SpanID
	Name, Scope string
}

// Finding is one thing that is wrong with a span, or worth knowing.
type Finding struct {
	Rule          Rule
	Severity      Severity
	TraceID       trace.TraceID
	Span, Related Ref
	// Shown, Counted and Unresolved are of Span; Compared is of Related, or of
	// all that is beneath Span.
	Shown, Counted, Unresolved, Compared figure.Pair
	CallID                               string // if it is known

	why      note
	repaired bool
	left     bool
}

func (n *node) ref() Ref {
	if n == nil {
		return Ref{}
	}
	return Ref{n.id, n.Name, n.Scope}
}

// severity returns how much r matters, and whether it is shown at all.
func (c *Config) severity(r raised) (Severity, bool) {
	rule, severity := notes[r.why].rule, notes[r.why].severity
	for _, i := range c.Ignored {
		if i.Rule == rule.String() &&
			(len(i.Scopes) == 0 || slices.Contains(i.Scopes, r.span.ref().Scope) || r.related != nil && slices.Contains(i.Scopes, r.related.Scope)) {
			return severity, false
		}
	}
	switch {
	case r.mended():
		return Info, true
	case c.Strict && (rule == NestedUsage || rule == MissingCallID):
		return Error, true
	}
	return severity, true
}

// mended reports whether an earlier repair has taken away the harm of r.
func (r raised) mended() bool {
	repaired := func(n *node) bool { return n != nil && n.has(dialect.Repaired) }
	if notes[r.why].severity != Error || r.span.doubt.Any() {
		return false
	}
	switch notes[r.why].rule {
	case NestedUsage, MirroredUsage, InvalidUsage, ExclusiveUsage:
		return repaired(r.span) || (r.why == nestedMirrored || r.span.is(isLayer)) && repaired(r.related)
	case DuplicateCall:
		return repaired(r.span) || r.span.is(isCall) && repaired(r.related)
	}
	return false
}

func (r raised) expand(severity Severity, f *Finding) {
	n := r.span
	*f = Finding{
		Rule: notes[r.why].rule, Severity: severity, TraceID: n.trace.id,
		Span: n.ref(), Related: r.related.ref(), why: r.why,
	}
	if !n.is(genAI) {
		return
	}
	if !f.Rule.AboutUsage() {
		if n.more != nil {
			f.CallID = n.more.callID
		}
		return
	}
	f.repaired = r.mended()
	f.Shown, f.Counted, f.Unresolved = n.shown, n.counted.Pair(), n.unresolved()
	if f.Rule == NestedUsage && n.beneath.Any() {
		f.Compared = n.beneath
	} else if r.related != nil {
		f.Compared = r.related.shown
	}
}

// Verdict returns the explanation of the span's figure, if the rule has one.
func (f *Finding) Verdict() string { return notes[f.why].verdict }

// Problem returns what was seen and what it does to a sum, with no particulars.
func (f *Finding) Problem() string { return notes[f.why].problem }

// Fix returns the advice for this case.
func (f *Finding) Fix() string { return notes[f.why].fix }

// AtStake returns how far the span puts a flat sum off, or may.
func (f *Finding) AtStake() figure.Pair {
	switch f.why {
	case spanTwice, spanSentAgain, counterSuspect, usageUnbilled:
		return f.Shown
	case nestedMayContain, totalUnexplained, cacheMaybeOutside:
		return f.Unresolved
	case nestedMirrored, nestedMayMirror, nestedOnTool, counterInvalid:
		return figure.Pair{} // another finding has it, or nobody knows
	}
	off := func(a, b figure.Count) figure.Count { return figure.Positive(abs(a.N() - b.N())) }
	if f.Rule == UsageMissing {
		return figure.Pair{}
	}
	return figure.Pair{In: off(f.Shown.In, f.Counted.In), Out: off(f.Shown.Out, f.Counted.Out)}
}

func (r Ref) append(b []byte) []byte {
	if r.Name == "" {
		return append(append(b, "span "...), r.ID.String()...)
	}
	b = appendQuoted(b, r.Name)
	if r.Scope != "" {
		b = append(appendQuoted(append(b, " (scope "...), r.Scope), ')')
	}
	return b
}

func appendQuoted(b []byte, s string) []byte {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			return strconv.AppendQuote(b, s)
		}
	}
	return append(append(append(b, '"'), s...), '"')
}

func (f *Finding) appendSeen(b []byte) []byte {
	b = f.Span.append(b)
	if f.Shown.Any() {
		b = f.Shown.Append(append(b, " shows "...))
	}
	if f.CallID != "" {
		b = appendQuoted(append(b, ", call id "...), f.CallID)
	}
	if lead := notes[f.why].lead; lead != "" && f.Related != (Ref{}) {
		b = append(append(append(b, ", "...), lead...), ' ')
		b = f.Related.append(b)
		if f.Rule == NestedUsage {
			b = f.Compared.Append(append(b, "; beneath it are "...))
		} else if f.Rule == DuplicateCall && f.Compared.Any() {
			b = f.Compared.Append(append(b, " with "...))
		}
	}
	if f.Counted.Any() && f.Counted != f.Shown {
		b = f.Counted.Append(append(b, "; it counts for "...))
	}
	if f.Unresolved.Any() {
		b = f.Unresolved.Append(append(b, "; unresolved: "...))
	}
	return append(b, '.')
}

// Seen returns the spans and their figures.
func (f *Finding) Seen() string { return string(f.appendSeen(nil)) }

// Message returns what was seen, what it does to a sum, and the fix.
func (f *Finding) Message() string {
	b := append(f.appendSeen(make([]byte, 0, 512)), ' ')
	b = append(b, f.Problem()...)
	if f.repaired {
		b = append(b, " A repair has mended this."...)
	}
	if f.left {
		b = append(b, " The span had left before this evidence came, so it could not be repaired."...)
	}
	return string(append(append(b, " Fix: "...), f.Fix()...))
}
