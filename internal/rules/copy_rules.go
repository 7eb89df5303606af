package rules

import (
	"slices"

	"github.com/genaiusage/genaiusage/internal/dialect"
)

// The sentences that several cases share.
const (
	dashboard      = "A dashboard that adds up spans"
	showsTooMany   = dashboard + " will show {too many}."
	mayShowTooMany = dashboard + " may show up to {stake} too many."

	fixNested   = "Record usage only on the spans of model calls, and put a total under gen_ai.aggregated_usage.*."
	fixLayers   = "Let only one instrumentation record the usage of a model call."
	fixOwnSpans = "Give each model call a span of its own, and record usage only there."
	fixMirror   = "Record no usage on a tool span. If the tool calls a model, give that call a span of its own."
	fixUsage    = "Set the input and output tokens from the provider's last usage block. On a stream, ask the provider to send that block."
	fixExporter = "Register one exporter for each destination. If a genaiusage processor wraps your exporter's, remove the other registration."
	fixNoCalls  = "Instrument the model calls."
)

var usageRules = []*Rule{NestedUsage, mirroredUsage, duplicateCall, duplicateSpan, usageMissing, UnreadUsage, invalidUsage, exclusiveUsage, sampledTrace, brokenTree}

// NestedUsage is the rule for an ancestor and a descendant that both carry usage.
var NestedUsage = &Rule{
	ID: "nested_usage", Family: Usage, StrictError: true, Repairable: true,
	concerns: func(e *Entry) bool {
		return e.Descendant != nil && e.Usage.Any() && !e.Has(dialect.Aggregated) && (!e.IsCall || !e.Descendant.isPrintedCopy())
	},
	Cases: overDescendant([]Case{{
		holds: func(e *Entry) bool { return e.Meaning == Restated && e.IsCall }, Severity: Error, Verdict: verdicts[Restated], stake: miscounted, Fix: fixLayers,
		Seen:   "{Span} reports {shown} for a model call that {related} beneath it records too.",
		Effect: showsTooMany,
	}, {
		holds: means(Restated), Severity: Error, Verdict: verdicts[Restated], stake: miscounted, Fix: fixNested,
		Seen:   "{Span} reports {shown}, which is a total of model calls beneath it, such as {related}.",
		Effect: showsTooMany,
	}, {
		holds: means(Partial), Severity: Error, Verdict: verdicts[Partial], stake: miscounted, Fix: fixNested,
		Seen:   "{Span} reports {shown}. The spans beneath it, such as {related}, report {compared}, and it repeats a part of that, such as their last call.",
		Effect: showsTooMany,
	}, {
		holds: means(MaybePartial), Severity: Warning, Verdict: verdicts[MaybePartial], stake: miscounted,
		Seen:   "{Span} reports {shown}, and the spans beneath it, such as {related}, report {compared}. The smaller figure may be a part of the larger, or a bill of its own.",
		Effect: mayShowTooMany,
		Fix:    fixOwnSpans,
	}, {
		holds: means(Overstated), Severity: Error, Verdict: verdicts[Overstated], stake: miscounted, Fix: fixLayers,
		Seen:   "{Span} reports {shown}, and {related} beneath it reports {compared} for the same model call. The inner span is nearer to the provider, so its figure is counted.",
		Effect: dashboard + " will count this call twice.",
	}, {
		holds: func(e *Entry) bool { return e.Meaning == RunningTotal && !e.IsCall }, Severity: Error, Verdict: verdicts[RunningTotal], stake: miscounted, Fix: fixNested,
		Seen:   "{Span} reports {shown}. That is a running total: it holds the calls beneath it, such as {related}, and also what the agent reported in earlier runs.",
		Effect: showsTooMany,
	}, {
		holds: means(Fuller), Severity: Error, Verdict: verdicts[Fuller], stake: miscounted, Fix: fixLayers,
		Seen:   "{Span} reports {shown} for calls that the spans beneath it, such as {related}, report as only {compared}. The difference is counted.",
		Effect: dashboard + " will count what they share twice.",
	}, {
		holds: means(CoversUnmetered), Severity: Error, Verdict: verdicts[CoversUnmetered], stake: miscounted,
		Seen:   "{Span} reports {shown}. That holds the {compared} of the spans beneath it, such as {related}, and also calls that have no usage of their own.",
		Effect: dashboard + " will count twice the calls that have usage.",
		Fix:    "Record usage on every model call, and then move the total to gen_ai.aggregated_usage.*.",
	}, {
		holds: means(Excess), Severity: Error, Verdict: verdicts[Excess], stake: miscounted, Fix: fixNested,
		Seen:   "{Span} reports {shown}, and the spans beneath it, such as {related}, report only {compared}. The rest may be a call whose span was lost, or the agent's earlier runs, so it is unresolved.",
		Effect: dashboard + " will count the calls beneath it twice.",
	}, {
		holds: means(MayContain), Severity: Warning, Verdict: verdicts[MayContain], stake: (*Entry).Unresolved,
		Seen:   "{Span} reports {shown}, which may or may not include the {compared} of the spans beneath it, such as {related}.",
		Effect: mayShowTooMany,
		Fix:    fixOwnSpans,
	}, {
		holds: (*Entry).mayBeMirror, Severity: Warning, Verdict: verdicts[Mirrored], Fix: fixMirror,
		Seen:   "{Span} is a tool call, and reports {shown} besides the {compared} of the spans beneath it, such as {related}.",
		Effect: dashboard + " may show too much, if the tool's figure is a copy.",
	}, {
		holds: standsOverOtherBill, Severity: Info, Verdict: verdicts[OwnBill], stake: miscounted,
		Seen:   "{Span} reports {shown}, and the spans beneath it, such as {related}, report {compared}. These are separate bills.",
		Effect: dashboard + " is right. One that adds only the top spans, or only the leaves, will show too little.",
		Fix:    "Nothing needs to change, as long as your dashboard adds up every span.",
	}, {
		holds: standsOverItsMirror, Severity: Error, Verdict: verdicts[Mirrored], relatedIsCopy: true, Fix: fixMirror,
		Seen:   "{Span} reports {shown}, and the tool call {related} beneath it has a copy of a model call's usage.",
		Effect: dashboard + " will count those tokens twice.",
	}, {
		holds: always, Severity: Warning, Verdict: verdicts[Mirrored], Fix: fixMirror,
		Seen:   "{Span} reports {shown}, and the tool call {related} beneath it has usage that may be a part of that.",
		Effect: dashboard + " may count those tokens twice.",
	}}),
}

// overDescendant relates each case to the span with usage beneath the offender.
func overDescendant(cases []Case) []Case {
	for i := range cases {
		cases[i].related = func(e *Entry) *Entry { return e.Descendant }
	}
	return cases
}

// isPrintedCopy reports whether e is one of several records of a call, and makes no backend add that
// call twice. It is in a backend's sum only if a repair has given it the usage of the call.
func (e *Entry) isPrintedCopy() bool {
	if !e.Has(dialect.Printed) || !e.IsCall || len(e.Group.Records) == 1 {
		return false
	}
	return !e.Flat().Any() || !slices.ContainsFunc(e.Group.Latest(), func(other *Entry) bool { return other != e && other.Flat().Any() })
}

func (e *Entry) mayBeMirror() bool { return e.Meaning == Mirrored || e.Meaning == MaybeMirrored }

func standsOverOtherBill(e *Entry) bool {
	return e.Descendant != nil && e.Usage.Any() && (!e.Descendant.mayBeMirror() || e.Role == dialect.Tool)
}

func standsOverItsMirror(e *Entry) bool {
	return e.Descendant.Meaning == Mirrored || e.Descendant.Shown == e.Shown
}

var mirroredUsage = &Rule{
	ID: "mirrored_usage", Family: Usage, Repairable: true,
	concerns: func(e *Entry) bool { return e.mayBeMirror() && !e.Has(dialect.Aggregated) },
	Cases: []Case{{
		holds: means(Mirrored), Severity: Error, Verdict: verdicts[Mirrored], stake: miscounted,
		related: (*Entry).copied, Fix: fixMirror,
		Seen:   "{Span} is a tool call, and reports {shown}, which is a copy of the usage of {related}.",
		Effect: showsTooMany,
	}, {
		holds: always, Severity: Warning, Verdict: verdicts[MaybeMirrored], stake: miscounted, Fix: fixMirror,
		Seen:   "{Span} is a tool call, and reports {shown}, which matches no model call. It may be a copy, or a call that the tool made.",
		Effect: mayShowTooMany,
	}},
}

var duplicateCall = &Rule{
	ID: "duplicate_call", Family: Usage, Repairable: true,
	concerns: func(e *Entry) bool {
		return e.copied() != nil && e.Role != dialect.Tool && !e.Has(dialect.Aggregated) && !e.isPrintedCopy() && !e.copied().isPrintedCopy() || e.mayTotalForgottenCalls()
	},
	Cases: []Case{{
		holds: (*Entry).mayTotalForgottenCalls, Severity: Warning, stake: shownUsage,
		Seen:   "{Span} reports {shown}, and began before this Collector did. It may be the total of model calls that passed before a restart.",
		Effect: mayShowTooMany,
		Fix:    "Audit the exported traces with the genaiusage command, which sees the whole trace.",
	}, {
		holds: means(RunningTotal), Severity: Warning, Verdict: verdicts[RunningTotal], stake: miscounted,
		related: (*Entry).copied,
		Seen:    "{Span} reports {shown}. Its instrumentation is known to add the earlier calls of a loop into each call, such as the {compared} of {related}.",
		Effect:  mayShowTooMany,
		Fix:     "Record on each call span the usage of that call alone.",
	}, {
		holds: func(e *Entry) bool { return e.twin.weak }, Severity: Warning, stake: miscounted,
		related: (*Entry).copied, Fix: fixLayers,
		Seen:   "{Span} reports {shown} for a model call that {related} may record too, though nothing proves it.",
		Effect: mayShowTooMany,
	}, {
		holds: func(e *Entry) bool { return e.IsCall }, Severity: Error, stake: miscounted,
		related: (*Entry).copied, Fix: fixLayers,
		Seen:   "{Span} reports {shown} for a model call that {related} records too.",
		Effect: showsTooMany,
	}, {
		holds: func(e *Entry) bool { return e.Doubt.Any() }, Severity: Warning, stake: miscounted,
		related: (*Entry).copied,
		Seen:    "{Span} reports {shown}, which may be the total of model calls that are not beneath it, such as {related}.",
		Effect:  mayShowTooMany,
		Fix:     "Pass the agent's context to its model calls, and record usage only on those.",
	}, {
		holds: always, Severity: Error, Verdict: verdicts[Restated], stake: miscounted,
		related: (*Entry).copied, Fix: fixNested,
		Seen:   "{Span} reports {shown}, which is the total of model calls that are not beneath it, such as {related}.",
		Effect: showsTooMany,
	}},
}

var duplicateSpan = &Rule{
	ID: "duplicate_span", Family: Usage,
	concerns: func(e *Entry) bool { return e.Repeated != Once || e.sentAgain },
	Cases: []Case{{
		holds: func(e *Entry) bool { return e.Repeated == Doubled }, Severity: Error, stake: shownUsage, Fix: fixExporter,
		Seen:   "{Span} was exported more than once, or another span has the same ids.",
		Effect: "A backend that keeps every copy will count its tokens, or its tool call, more than once.",
	}, {
		holds: func(e *Entry) bool { return e.sentAgain && IsSummed(e.Fact) }, Severity: Warning, stake: shownUsage, Fix: fixExporter,
		Seen:   "{Span} came again after it had been exported.",
		Effect: "A backend that keeps both copies will count its tokens, or its tool call, twice.",
	}, {
		holds: func(e *Entry) bool { return e.Repeated == Again }, Severity: Info, Fix: fixExporter,
		Seen:   "{Span} was exported more than once, but not twice with usage.",
		Effect: "No sum of tokens is changed by that.",
	}},
}

// IsSummed reports whether a dashboard adds a span to its tokens or its tool calls.
func IsSummed(f *dialect.Fact) bool { return f.Usage.Any() || f.Role == dialect.Tool }
