package finding

import (
	"cmp"
	"slices"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/rules"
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

var usageRules = []*Rule{NestedUsage, mirroredUsage, duplicateCall, duplicateSpan, UsageMismatch, unrecordedCall, usageMissing, UnreadUsage, invalidUsage, exclusiveUsage, sampledTrace, brokenTree}

// NestedUsage is the rule for an ancestor and a descendant that both carry usage.
var NestedUsage = &Rule{
	ID: "nested_usage", Family: Usage, trigger: onTies, StrictError: true, Repairable: true,
	concerns: func(e *entry) bool {
		return e.Descendant != nil && e.Usage.Any() && !e.Has(dialect.Aggregated) && (!e.IsCall || !isPrintedCopy(e.Descendant))
	},
	Cases: relating(func(e *entry) *entry { return e.Descendant }, []Case{{
		holds: func(e *entry) bool { return e.Meaning == rules.Restated && e.IsCall }, Severity: Error, Verdict: verdicts[rules.Restated], stake: miscounted, Fix: fixLayers,
		Seen:   "{Span} reports {shown} for a model call that {related} beneath it records too.",
		Effect: showsTooMany,
	}, {
		holds: means(rules.Restated), Severity: Error, Verdict: verdicts[rules.Restated], stake: miscounted, Fix: fixNested,
		Seen:   "{Span} reports {shown}, which is a total of model calls beneath it, such as {related}.",
		Effect: showsTooMany,
	}, {
		holds: means(rules.Partial), Severity: Error, Verdict: verdicts[rules.Partial], stake: miscounted, Fix: fixNested,
		Seen:   "{Span} reports {shown}. The spans beneath it, such as {related}, report {compared}, and it repeats a part of that, such as their last call.",
		Effect: showsTooMany,
	}, {
		holds: means(rules.MaybePartial), Severity: Warning, Verdict: verdicts[rules.MaybePartial], stake: miscounted,
		Seen:   "{Span} reports {shown}, and the spans beneath it, such as {related}, report {compared}. The smaller figure may be a part of the larger, or a bill of its own.",
		Effect: mayShowTooMany,
		Fix:    fixOwnSpans,
	}, {
		holds: means(rules.Overstated), Severity: Error, Verdict: verdicts[rules.Overstated], stake: miscounted, Fix: fixLayers,
		Seen:   "{Span} reports {shown}, and {related} beneath it reports {compared} for the same model call. The inner span is nearer to the provider, so its figure is counted.",
		Effect: dashboard + " will count this call twice.",
	}, {
		holds: func(e *entry) bool { return e.Meaning == rules.RunningTotal && !e.IsCall }, Severity: Error, Verdict: verdicts[rules.RunningTotal], stake: miscounted, Fix: fixNested,
		Seen:   "{Span} reports {shown}. That is a running total: it holds the calls beneath it, such as {related}, and also what the agent reported in earlier runs.",
		Effect: showsTooMany,
	}, {
		holds: means(rules.Fuller), Severity: Error, Verdict: verdicts[rules.Fuller], stake: miscounted, Fix: fixLayers,
		Seen:   "{Span} reports {shown} for calls that the spans beneath it, such as {related}, report as only {compared}. The difference is counted.",
		Effect: dashboard + " will count what they share twice.",
	}, {
		holds: means(rules.CoversUnmetered), Severity: Error, Verdict: verdicts[rules.CoversUnmetered], stake: miscounted,
		Seen:   "{Span} reports {shown}. That holds the {compared} of the spans beneath it, such as {related}, and also calls that have no usage of their own.",
		Effect: dashboard + " will count twice the calls that have usage.",
		Fix:    "Record usage on every model call, and then move the total to gen_ai.aggregated_usage.*.",
	}, {
		holds: means(rules.Excess), Severity: Error, Verdict: verdicts[rules.Excess], stake: miscounted, Fix: fixNested,
		Seen:   "{Span} reports {shown}, and the spans beneath it, such as {related}, report only {compared}. The rest may be a call whose span was lost, or the agent's earlier runs, so it is unresolved.",
		Effect: dashboard + " will count the calls beneath it twice.",
	}, {
		holds: means(rules.MayContain), Severity: Warning, Verdict: verdicts[rules.MayContain], stake: mayShare,
		Seen:   "{Span} reports {shown}, which may or may not include the {compared} of the spans beneath it, such as {related}.",
		Effect: mayShowTooMany,
		Fix:    fixOwnSpans,
	}, {
		holds: mayBeMirror, Severity: Warning, Verdict: verdicts[rules.Mirrored], Fix: fixMirror,
		Seen:   "{Span} is a tool call, and reports {shown} besides the {compared} of the spans beneath it, such as {related}.",
		Effect: dashboard + " may show too much, if the tool's figure is a copy.",
	}, {
		holds: standsOverOtherBill, Severity: Info, Verdict: verdicts[rules.OwnBill], stake: miscounted,
		Seen:   "{Span} reports {shown}, and the spans beneath it, such as {related}, report {compared}. These are separate bills.",
		Effect: dashboard + " is right. One that adds only the top spans, or only the leaves, will show too little.",
		Fix:    "Nothing needs to change, as long as your dashboard adds up every span.",
	}, {
		holds: standsOverItsMirror, Severity: Error, Verdict: verdicts[rules.Mirrored], relatedIsCopy: true, Fix: fixMirror,
		Seen:   "{Span} reports {shown}, and the tool call {related} beneath it has a copy of a model call's usage.",
		Effect: dashboard + " will count those tokens twice.",
	}, {
		holds: always, Severity: Warning, Verdict: verdicts[rules.Mirrored], Fix: fixMirror,
		Seen:   "{Span} reports {shown}, and the tool call {related} beneath it has usage that may be a part of that.",
		Effect: dashboard + " may count those tokens twice.",
	}}),
}

// mayShare returns how much of the usage beneath e its figure may hold. Receipts may have settled the total, and not that.
func mayShare(e *entry) figure.Pair { return cmp.Or(e.Unresolved(), e.Compared.Min(e.Shown)) }

// isPrintedCopy reports whether e is one of several records of a call, and makes no backend add that
// call twice. It is in a backend's sum only if a repair has given it the usage of the call.
func isPrintedCopy(e *entry) bool {
	if !e.Has(dialect.Printed) || !e.IsCall || len(e.Group.Records) == 1 {
		return false
	}
	return !e.Flat().Any() || !slices.ContainsFunc(e.Group.Latest(), func(other *entry) bool { return other != e && other.Flat().Any() })
}

func mayBeMirror(e *entry) bool {
	return e.Meaning == rules.Mirrored || e.Meaning == rules.MaybeMirrored
}

func standsOverOtherBill(e *entry) bool {
	return e.Descendant != nil && e.Usage.Any() && (!mayBeMirror(e.Descendant) || e.Role == dialect.Tool)
}

func standsOverItsMirror(e *entry) bool {
	return e.Descendant.Meaning == rules.Mirrored || e.Descendant.Shown == e.Shown
}

var mirroredUsage = &Rule{
	ID: "mirrored_usage", Family: Usage, trigger: trigger{flags: dialect.UsageOffCall}, Repairable: true,
	concerns: func(e *entry) bool { return mayBeMirror(e) && !e.Has(dialect.Aggregated) },
	Cases: []Case{{
		holds: means(rules.Mirrored), Severity: Error, Verdict: verdicts[rules.Mirrored], stake: miscounted,
		related: (*entry).Copied, Fix: fixMirror,
		Seen:   "{Span} is a tool call, and reports {shown}, which is a copy of the usage of {related}.",
		Effect: showsTooMany,
	}, {
		holds: always, Severity: Warning, Verdict: verdicts[rules.MaybeMirrored], stake: miscounted, Fix: fixMirror,
		Seen:   "{Span} is a tool call, and reports {shown}, which matches no model call. It may be a copy, or a call that the tool made.",
		Effect: mayShowTooMany,
	}},
}

var duplicateCall = &Rule{
	ID: "duplicate_call", Family: Usage, trigger: trigger{flags: dialect.UsageOffCall}, Repairable: true,
	concerns: func(e *entry) bool {
		return e.Copied() != nil && e.Role != dialect.Tool && !e.Has(dialect.Aggregated) && !isPrintedCopy(e) && !isPrintedCopy(e.Copied()) || e.MayTotalLostCalls
	},
	Cases: []Case{{
		holds: func(e *entry) bool { return e.MayTotalLostCalls }, Severity: Warning, stake: shownUsage,
		Seen:   "{Span} reports {shown}, and may be the total of model calls that were forgotten in a restart, or for lack of room.",
		Effect: mayShowTooMany,
		Fix:    "Audit the exported traces with the genaiusage command, which sees the whole trace.",
	}, {
		holds: means(rules.RunningTotal), Severity: Warning, Verdict: verdicts[rules.RunningTotal], stake: miscounted,
		related: (*entry).Copied,
		Seen:    "{Span} reports {shown}. Its instrumentation is known to add the earlier calls of a loop into each call, such as the {compared} of {related}.",
		Effect:  mayShowTooMany,
		Fix:     "Record on each call span the usage of that call alone.",
	}, {
		holds: func(e *entry) bool { return e.IsWeakTwin() }, Severity: Warning, stake: miscounted,
		related: (*entry).Copied, Fix: fixLayers,
		Seen:   "{Span} reports {shown} for a model call that {related} may record too, though nothing proves it.",
		Effect: mayShowTooMany,
	}, {
		holds: func(e *entry) bool { return e.IsCall }, Severity: Error, stake: miscounted,
		related: (*entry).Copied, Fix: fixLayers,
		Seen:   "{Span} reports {shown} for a model call that {related} records too.",
		Effect: showsTooMany,
	}, {
		holds: func(e *entry) bool { return e.Doubt.Any() }, Severity: Warning, stake: miscounted,
		related: (*entry).Copied,
		Seen:    "{Span} reports {shown}, which may be the total of model calls that are not beneath it, such as {related}.",
		Effect:  mayShowTooMany,
		Fix:     "Pass the agent's context to its model calls, and record usage only on those.",
	}, {
		holds: always, Severity: Error, Verdict: verdicts[rules.Restated], stake: miscounted,
		related: (*entry).Copied, Fix: fixNested,
		Seen:   "{Span} reports {shown}, which is the total of model calls that are not beneath it, such as {related}.",
		Effect: showsTooMany,
	}},
}

var duplicateSpan = &Rule{
	ID: "duplicate_span", Family: Usage, trigger: onTies,
	concerns: func(e *entry) bool { return e.Repeated != rules.Once },
	Cases: []Case{{
		holds: func(e *entry) bool { return e.Repeated == rules.Doubled }, Severity: Error, stake: shownUsage, Fix: fixExporter,
		Seen:   "{Span} was exported more than once, or another span has the same ids.",
		Effect: "A backend that keeps every copy will count its tokens, or its tool call, more than once.",
	}, {
		holds: func(e *entry) bool { return e.Repeated == rules.SentAgain && rules.IsSummed(e.Fact) }, Severity: Warning, stake: shownUsage, Fix: fixExporter,
		Seen:   "{Span} came again after it had been exported.",
		Effect: "A backend that keeps both copies will count its tokens, or its tool call, twice.",
	}, {
		holds: func(e *entry) bool { return e.Repeated == rules.Again }, Severity: Info, Fix: fixExporter,
		Seen:   "{Span} was exported more than once, but not twice with usage.",
		Effect: "No sum of tokens is changed by that.",
	}},
}
