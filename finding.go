package genaiusage

import (
	"encoding/json"
	"fmt"
	"slices"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/finding"
)

// Rule is the stable id of a kind of finding. docs/rules.md describes each.
type Rule string

// The rules about usage, which [ValidateUsageAttribution] checks.
const (
	RuleNestedUsage    Rule = "nested_usage"
	RuleMirroredUsage  Rule = "mirrored_usage"
	RuleDuplicateCall  Rule = "duplicate_call"
	RuleDuplicateSpan  Rule = "duplicate_span"
	RuleUsageMismatch  Rule = "usage_mismatch"
	RuleUnrecordedCall Rule = "unrecorded_call"
	RuleUsageMissing   Rule = "usage_missing"
	RuleUnreadUsage    Rule = "unread_usage"
	RuleInvalidUsage   Rule = "invalid_usage"
	RuleExclusiveUsage Rule = "exclusive_usage"
	RuleSampledTrace   Rule = "sampled_trace"
	RuleBrokenTree     Rule = "broken_tree"
)

// The rules about tool calls, which [ValidateToolCalls] checks.
const (
	RuleBatchedTool     Rule = "batched_tool"
	RuleMissingToolName Rule = "missing_tool_name"
	RuleMissingCallID   Rule = "missing_call_id"
	RuleReusedCallID    Rule = "reused_call_id"
	RuleLeakedCallID    Rule = "leaked_call_id"
	RuleAmbiguousCallID Rule = "ambiguous_call_id"
	RuleUnconsumedRetry Rule = "unconsumed_retry"
)

// Severity says what a finding does to a flat sum or count. Higher is worse.
type Severity uint8

// The severities.
const (
	SeverityInfo    Severity = iota // it is right, but this is worth knowing
	SeverityWarning                 // it may be wrong
	SeverityError                   // it is wrong
)

// String returns "info", "warning" or "error".
func (s Severity) String() string { return finding.Severity(min(s, SeverityError)).String() }

// MarshalText writes the name, as the command's JSON does.
func (s Severity) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads a name.
func (s *Severity) UnmarshalText(text []byte) error {
	i := slices.Index(finding.SeverityNames[:], string(text))
	if i < 0 {
		return fmt.Errorf("genaiusage: %.40q is no severity: want info, warning or error", text)
	}
	*s = Severity(i)
	return nil
}

// UnmarshalJSON reads a name, or the number that stored findings may have in its place.
func (s *Severity) UnmarshalJSON(data []byte) error {
	var name string
	if json.Unmarshal(data, &name) != nil || name == "" {
		return json.Unmarshal(data, (*uint8)(s))
	}
	return s.UnmarshalText([]byte(name))
}

// Verdict explains the figure of a span that does not simply count for what it shows.
type Verdict string

// The verdicts.
const (
	VerdictRestated     Verdict = "restated"      // it is the sum of calls that have their own spans
	VerdictMirrored     Verdict = "mirrored"      // a tool span holds a copy
	VerdictPartial      Verdict = "partial"       // it repeats a part of the calls beneath it
	VerdictRunningTotal Verdict = "running_total" // it holds the agent's earlier runs too
	VerdictExcess       Verdict = "excess"        // it holds more than the calls beneath it
	VerdictSeparate     Verdict = "separate"      // it is a bill of its own
	VerdictDuplicate    Verdict = "duplicate"     // it is a second record of one call
	VerdictVerified     Verdict = "verified"      // it is a call, and its receipts bear it out
	VerdictMismatch     Verdict = "mismatch"      // it is a call, and counts for its receipts, which say otherwise
)

// Finding is one thing that is wrong with a span, or worth knowing about it.
type Finding struct {
	Rule     Rule
	Severity Severity
	// Verdict is set where the rule explains a figure.
	Verdict Verdict
	TraceID trace.TraceID
	// Span is the offender. For nested usage it is the ancestor, and Related is
	// a descendant.
	Span, Related SpanRef
	// Shown is the input and output on Span. Counted is what Span adds to the
	// total, and Unresolved what it may add on top.
	Shown, Counted, Unresolved Usage
	// Compared is what Shown was set against: the usage beneath Span, or that of Related.
	Compared Usage
	// AtStake is how far Span puts a flat sum off, or may. It is absent where
	// nobody knows, or another finding has it.
	AtStake Usage
	// Message says what was seen and what that does to a sum, and ends with Fix.
	Message string
	// Fix says what to change in the instrumentation, or what to do if that is not yours.
	Fix string
}

// String returns the severity, the rule and the message.
func (f Finding) String() string {
	return f.Severity.String() + " " + string(f.Rule) + ": " + f.Message
}

func findingOf(f *finding.Finding) Finding {
	message, fix := f.MessageAndFix()
	return Finding{
		Rule: Rule(f.Rule.ID), Severity: Severity(f.Severity), Verdict: Verdict(f.Case.Verdict),
		TraceID: f.TraceID, Span: SpanRef(f.Span), Related: SpanRef(f.Related),
		Shown: usageOfPair(f.Shown), Counted: usageOfPair(f.Counted),
		Unresolved: usageOfPair(f.Unresolved), Compared: usageOfPair(f.Compared),
		AtStake: usageOfPair(f.AtStake), Message: message, Fix: fix,
	}
}
