package genaiusage

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// What a [FindingsError] matches with [errors.Is].
var (
	ErrUsageAttribution  = errors.New("genaiusage: a flat sum of usage is wrong, or may be")
	ErrToolCalls         = errors.New("genaiusage: a count of tool calls is wrong, or may be")
	ErrAmbiguousToolCall = errors.New("genaiusage: several model calls share a tool call id")
)

// The errors of [ReconcileParentUsage].
var (
	ErrUnknownScope       = errors.New("genaiusage: the terminal block has no known scope")
	ErrNotModelCall       = errors.New("genaiusage: the parent span is no model call")
	ErrParentSumsChildren = errors.New("genaiusage: the parent span holds its children's usage in place of the terminal block")
	ErrParentAddsChildren = errors.New("genaiusage: the parent span adds its children's usage to the terminal block")
	ErrParentMismatch     = errors.New("genaiusage: the parent span's usage is not that of the terminal block")
	ErrZeroToolUsage      = errors.New("genaiusage: a tool span records zero usage where it should record none")
	ErrExchangeGap        = errors.New("genaiusage: the children's usage does not add up to the terminal block")
)

// The errors of [Stream.Terminal].
var (
	ErrStreamIncomplete = errors.New("genaiusage: the stream's usage is incomplete")
	ErrStreamMismatch   = errors.New("genaiusage: the terminal block disagrees with the stream's chunks")
)

// The errors of [ReconcileBill].
var (
	ErrInvalidBill  = errors.New("genaiusage: the bill cannot be checked")
	ErrBillMismatch = errors.New("genaiusage: the count does not match the bill")
)

// FindingsError is the error of a check that has findings.
type FindingsError struct {
	Findings []Finding

	kind error
}

// maxListed is how many findings the text of an error spells out.
const maxListed = 10

// Error lists the first findings, one a line.
func (e *FindingsError) Error() string {
	var b strings.Builder
	if e.kind != nil {
		b.WriteString(e.kind.Error() + ":")
	}
	for _, f := range e.Findings[:min(len(e.Findings), maxListed)] {
		b.WriteString("\n" + f.String())
	}
	if more := len(e.Findings) - maxListed; more > 0 {
		fmt.Fprintf(&b, "\nand %d more", more)
	}
	return b.String()
}

// Is reports whether target is the sentinel of the check that failed, or is
// [ErrAmbiguousToolCall] and one of the findings is about that.
func (e *FindingsError) Is(target error) bool {
	ambiguous := func(f Finding) bool { return f.Rule == RuleAmbiguousCallID }
	return errors.Is(e.kind, target) || errors.Is(target, ErrAmbiguousToolCall) && slices.ContainsFunc(e.Findings, ambiguous)
}

// failure returns an error of the findings and of the options that are wrong, if there are any.
func (a *Analyzer) failure(findings []Finding, kind error) error {
	switch {
	case findings == nil:
		return a.config.err
	case a.config.err == nil:
		return &FindingsError{findings, kind}
	}
	return errors.Join(a.config.err, &FindingsError{findings, kind})
}
