package rules

import (
	"slices"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
)

const (
	fixNested   = "Keep usage on model-call spans only; put a total under gen_ai.aggregated_usage.*."
	fixLayers   = "Let one instrumentation record usage for each model call."
	fixOwnSpans = "Give each model call its own span, and keep usage there only."
	fixMirror   = "Record no usage on a tool span; give a model call inside a tool its own span."
	fixUsage    = "Set input and output tokens from the provider's last usage block; on a stream, ask for that block."
	fixParts    = "Count cache reads and writes once inside input_tokens, and reasoning once inside output_tokens."
	fixExporter = "Register one exporter for each destination."
	fixDeclare  = "Declare whether this scope counts cache inside input and reasoning inside output, or have it record both inside."
	fixNoCalls  = "Instrument the model calls."
)

var usageRules = []*Rule{NestedUsage, mirroredUsage, duplicateCall, duplicateSpan, usageMissing, UnreadUsage, invalidUsage, exclusiveUsage, sampledTrace, brokenTree}

// NestedUsage is the rule for an ancestor and a descendant that both carry usage.
var NestedUsage = &Rule{
	ID: "nested_usage", Family: Usage, StrictError: true, Repairable: true,
	concerns: func(e *Entry) bool {
		return e.Witness != nil && e.Usage.Any() && !e.Has(dialect.Aggregated) && (!e.IsCall || !e.Witness.isPrintedCopy())
	},
	Cases: overWitness([]Case{{
		holds: means(Restated), Severity: Error, Verdict: verdicts[Restated], stake: miscounted, Fix: fixNested,
		Problem: "It restates what is beneath it. The conventions allow a total, but a flat sum counts these tokens twice.",
	}, {
		holds: means(Partial), Severity: Error, Verdict: verdicts[Partial], stake: miscounted, Fix: fixNested,
		Problem: "It repeats a part of what is beneath it, such as the last call, so a flat sum counts that part twice.",
	}, {
		holds: means(MaybePartial), Severity: Warning, Verdict: verdicts[MaybePartial], stake: miscounted,
		Problem: "It is smaller than what is beneath it, and matches none of it. It may be a part of that, or a bill of its own.",
		Fix:     fixOwnSpans,
	}, {
		holds: means(Overstated), Severity: Error, Verdict: verdicts[Overstated], stake: miscounted, Fix: fixLayers,
		Problem: "Both record one model call, which a flat sum counts twice. The inner record is nearer to the provider, so its output is believed.",
	}, {
		holds: func(e *Entry) bool { return e.Meaning == RunningTotal && !e.IsCall }, Severity: Error, Verdict: verdicts[RunningTotal], stake: miscounted, Fix: fixNested,
		Problem: "It is a running total of this run and earlier ones, so a flat sum counts each run again and again.",
	}, {
		holds: means(Fuller), Severity: Error, Verdict: verdicts[Fuller], stake: miscounted, Fix: fixLayers,
		Problem: "It is a fuller record of what is beneath it, so a flat sum counts the shared part twice.",
	}, {
		holds: means(CoversUnmetered), Severity: Error, Verdict: verdicts[CoversUnmetered], stake: miscounted,
		Problem: "It covers calls that have usage and calls that have none, so a flat sum counts the former twice.",
		Fix:     "Record usage on every model call, then put the total under gen_ai.aggregated_usage.*.",
	}, {
		holds: means(Excess), Severity: Error, Verdict: verdicts[Excess], stake: miscounted, Fix: fixNested,
		Problem: "It exceeds what is beneath it, which a flat sum counts twice. The rest may be a lost span or a running total.",
	}, {
		holds: means(MayContain), Severity: Warning, Verdict: verdicts[MayContain], stake: (*Entry).Unresolved,
		Problem: "It may or may not contain what is beneath it, so a flat sum may count that twice.",
		Fix:     fixOwnSpans,
	}, {
		holds: (*Entry).mayBeMirror, Severity: Warning, Verdict: verdicts[Mirrored], Fix: fixMirror,
		Problem: "A tool span has usage besides that of the calls beneath it, so a flat sum may be too high.",
	}, {
		holds: standsOverOtherBill, Severity: Info, Verdict: verdicts[OwnBill], stake: miscounted,
		Problem: "These are separate bills: a flat sum is right, and a sum of leaves or of roots is short.",
		Fix:     "None is needed if you sum every span.",
	}, {
		holds: standsOverItsMirror, Severity: Error, Verdict: verdicts[Mirrored], relatedIsCopy: true, Fix: fixMirror,
		Problem: "The tool span beneath it copies a model call's usage, so a flat sum counts that twice.",
	}, {
		holds: always, Severity: Warning, Verdict: verdicts[Mirrored], Fix: fixMirror,
		Problem: "The usage on the tool span beneath it may be a part of its own, which a flat sum would count twice.",
	}}),
}

// overWitness relates each case to the span with usage beneath the offender.
func overWitness(cases []Case) []Case {
	for i := range cases {
		cases[i].Lead, cases[i].related = "over", func(e *Entry) *Entry { return e.Witness }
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
	return e.Witness != nil && e.Usage.Any() && (!e.Witness.mayBeMirror() || e.Role == dialect.Tool)
}

func standsOverItsMirror(e *Entry) bool {
	return e.Witness.Meaning == Mirrored || e.Witness.Shown == e.Shown
}

var mirroredUsage = &Rule{
	ID: "mirrored_usage", Family: Usage, Repairable: true,
	concerns: func(e *Entry) bool { return e.mayBeMirror() && !e.Has(dialect.Aggregated) },
	Cases: []Case{{
		holds: means(Mirrored), Severity: Error, Verdict: verdicts[Mirrored], stake: miscounted,
		related: (*Entry).copied, Lead: "as does", Fix: fixMirror,
		Problem: "A tool span copies a model call's usage, so a flat sum counts it twice.",
	}, {
		holds: always, Severity: Warning, Verdict: verdicts[MaybeMirrored], stake: miscounted, Fix: fixMirror,
		Problem: "A tool span has usage that matches no model call. It may be a copy, which a flat sum would count twice.",
	}},
}

var duplicateCall = &Rule{
	ID: "duplicate_call", Family: Usage, Repairable: true,
	concerns: func(e *Entry) bool {
		return e.copied() != nil && e.Role != dialect.Tool && !e.Has(dialect.Aggregated) && !e.isPrintedCopy() && !e.copied().isPrintedCopy()
	},
	Cases: []Case{{
		holds: means(RunningTotal), Severity: Warning, Verdict: verdicts[RunningTotal], stake: miscounted,
		related: (*Entry).copied, Lead: "beside",
		Problem: "Its producer may add the earlier rounds of a loop into each call, so a flat sum may count them twice.",
		Fix:     "Record on each call span the usage of that call alone.",
	}, {
		holds: func(e *Entry) bool { return e.twin.weak }, Severity: Warning, stake: miscounted,
		related: (*Entry).copied, Lead: "beside", Fix: fixLayers,
		Problem: "Both may record one model call, so a flat sum may count it twice.",
	}, {
		holds: func(e *Entry) bool { return e.IsCall }, Severity: Error, stake: miscounted,
		related: (*Entry).copied, Lead: "beside", Fix: fixLayers,
		Problem: "Both record one model call, so a flat sum counts it twice.",
	}, {
		holds: func(e *Entry) bool { return e.Doubt.Any() }, Severity: Warning, stake: miscounted,
		related: (*Entry).copied, Lead: "beside",
		Problem: "It may total calls that are not beneath it, so a flat sum may count them twice.",
		Fix:     "Pass the agent's context to its model calls, and keep usage on those only.",
	}, {
		holds: always, Severity: Error, Verdict: verdicts[Restated], stake: miscounted,
		related: (*Entry).copied, Lead: "beside", Fix: fixNested,
		Problem: "It totals calls that are not beneath it, so a flat sum counts them twice.",
	}},
}

var duplicateSpan = &Rule{
	ID: "duplicate_span", Family: Usage,
	concerns: func(e *Entry) bool { return e.Repeated != Once || e.sentAgain },
	Cases: []Case{{
		holds: func(e *Entry) bool { return e.Repeated == Doubled }, Severity: Error, stake: shownUsage, Fix: fixExporter,
		Problem: "The span was exported more than once, so a flat sum or count takes it more than once.",
	}, {
		holds: func(e *Entry) bool { return e.sentAgain && IsSummed(e.Fact) }, Severity: Warning, stake: shownUsage, Fix: fixExporter,
		Problem: "A span with these ids had already left, so a backend that keeps both counts it twice.",
	}, {
		holds: func(e *Entry) bool { return e.Repeated == Again }, Severity: Info, Fix: fixExporter,
		Problem: "The span was exported more than once, but not twice with usage.",
	}},
}

// IsSummed reports whether a dashboard adds a span to its tokens or its tool calls.
func IsSummed(f *dialect.Fact) bool { return f.Usage.Any() || f.Role == dialect.Tool }

var usageMissing = &Rule{
	ID: "usage_missing", Family: Usage,
	concerns: func(e *Entry) bool {
		return e.lacksUsage() || e.lacksOneSide() || e.unseen != 0 || e.Has(dialect.Aggregated)
	},
	Cases: []Case{{
		holds: isOnlyAggregated, Severity: Warning, Fix: fixNoCalls,
		Problem: "Its usage is only under gen_ai.aggregated_usage.*, and no model call was seen for it, so a flat sum may be short.",
	}, {
		holds: (*Entry).lacksOneSide, Severity: Warning, Fix: fixUsage,
		Problem: "Its total tells of calls that have no span, but lacks their input or output, so a flat sum may be short.",
	}, {
		holds: func(e *Entry) bool { return e.lacksUsage() && e.Has(dialect.Truncated) }, Severity: Warning,
		Problem: "A model call lacks usage and lost attributes to the SDK's limit, so a flat sum may be short.",
		Fix:     "Raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT, or record messages in fewer attributes.",
	}, {
		holds: func(e *Entry) bool { return e.lacksUsage() && e.Group.Full.Whole() }, Severity: Warning,
		Problem: "Its stream has no finish reason, so it shows only the output that had come when its reader left. A flat sum may be short.",
		Fix:     "Read a stream to its end, or allow for cancelled streams when you compare with a bill.",
	}, {
		holds: func(e *Entry) bool { return e.lacksUsage() && e.Group.Full.Any() }, Severity: Warning, Fix: fixUsage,
		Problem: "A model call lacks its input or output count, as when a stream breaks off, so a flat sum may be short.",
	}, {
		holds: func(e *Entry) bool { return e.lacksUsage() && e.Has(dialect.Zeros) }, Severity: Warning, Fix: fixUsage,
		Problem: "A successful model call shows only zeros, which is a placeholder, so a flat sum may be short.",
	}, {
		holds: func(e *Entry) bool { return e.lacksUsage() && e.Has(dialect.Failed) }, Severity: Warning,
		Problem: "A model call failed without usage, and nothing shows that the provider refused it. A reply that was cancelled or blocked is billed, so a flat sum may be short.",
		Fix:     "Record the usage that a failed call had reached, or else the provider's HTTP status.",
	}, {
		holds: (*Entry).lacksUsage, Severity: Warning, Fix: fixUsage,
		Problem: "A successful model call has no usage, so a flat sum may be short.",
	}, {
		holds: shows(lostWithParent), Severity: Warning,
		Problem: "A tool span's parent is missing and no model call is beside it, so usage may have been lost with that parent.",
		Fix:     "Check for dropped spans, and include every service's spans.",
	}, {
		holds: shows(innerLoop), Severity: Warning,
		Problem: "This call ran tools and then went on, so it made several requests. It may show the usage of the last one only.",
		Fix:     "Turn off the SDK's automatic function calling, or instrument each request.",
	}, {
		holds: shows(overwritten), Severity: Warning,
		Problem: "This round of a tool loop shows the usage of a later round, so that of its own call is on no span.",
		Fix:     "Record on each call span the usage of that call alone.",
	}, {
		holds: shows(unmeteredAgent), Severity: Warning, Fix: fixNoCalls,
		Problem: "This agent did work, but has no usage on it or beneath it, and no total is known to cover it. A flat sum may be short.",
	}, {
		holds: shows(neverRecorded), Severity: Warning, Fix: fixNoCalls,
		Problem: "No span of this GenAI trace has usage: its cost is unknown, not zero.",
	}},
}

// UnreadUsage is the rule for a token count that could not be placed.
var UnreadUsage = &Rule{
	ID: "unread_usage", Family: Usage, concerns: (*Entry).hasUnread,
	Cases: []Case{{
		holds: always, Severity: Warning,
		Problem: "That count is no part of the usage that was read, so the total may be short.",
		Fix:     "Declare the key as input, output, cache or reasoning, or write the count under gen_ai.usage.*.",
	}},
}

var sampledTrace = &Rule{
	ID: "sampled_trace", Family: Usage, concerns: shows(sampledOut),
	Cases: []Case{{
		holds: always, Severity: Info,
		Problem: "Its trace state says that only a share of such traces was kept, so the total is a part of the bill.",
		Fix:     "Count before sampling, or keep every GenAI trace.",
	}},
}

func isOnlyAggregated(e *Entry) bool {
	return e.Has(dialect.Aggregated) && e.Counted.Any() && e.Meaning != CoversUnmetered
}

var invalidUsage = &Rule{
	ID: "invalid_usage", Family: Usage, Repairable: true,
	concerns: func(e *Entry) bool { return e.Has(flaws|dialect.ReadBack) || e.Gap > 0 || e.mayOverstate() },
	Cases: []Case{{
		holds: func(e *Entry) bool { return e.Has(dialect.Unbilled) && e.Shown.Size() > 0 }, Severity: Error, stake: shownUsage,
		Problem: "This operation is not billed, so a flat sum is too high.",
		Fix:     "Record no usage on it.",
	}, {
		holds: func(e *Entry) bool { return e.Has(dialect.ReadBack) && e.ResponseID == 0 && e.Doubt.Any() }, Severity: Warning, stake: shownUsage,
		Problem: "It fetches a stored response, and has no id to tell whether another span has that usage too.",
		Fix:     "Set gen_ai.response.id on the request and on each fetch.",
	}, {
		holds: has(dialect.AddedTwice), Severity: Error, stake: miscounted, Fix: fixParts,
		Problem: "Cache or reasoning was added to a count that already held it, so a flat sum is too high.",
	}, {
		holds: (*Entry).isSuspect, Severity: Warning, stake: shownUsage, Fix: fixUsage,
		Problem: "Output exceeds max_tokens, or the parts exceed the total, as when running totals of a stream are added up.",
	}, {
		holds: (*Entry).mayOverstate, Severity: Warning, Fix: fixUsage,
		Problem: "Its producer adds the output at the start of a stream to that at the end, so a flat sum may be a few tokens too high.",
	}, {
		holds: has(dialect.Invalid), Severity: Warning,
		Problem: "A counter is null, negative, fractional, absurd or no number, and is read as absent.",
		Fix:     "Write whole numbers, and leave out what is unknown.",
	}, {
		holds: func(e *Entry) bool { return e.Gap > 0 && e.gap() > 0 }, Severity: Warning, stake: (*Entry).Unresolved,
		Problem: "Its total holds more than its input and output, so a flat sum may be short.",
		Fix:     "Count every billed token in input_tokens or output_tokens.",
	}},
}

// flaws are the flags of a span whose own numbers break a rule.
const flaws = dialect.Unbilled | dialect.AddedTwice | dialect.Suspect | dialect.Invalid

var exclusiveUsage = &Rule{
	ID: "exclusive_usage", Family: Usage, Repairable: true,
	concerns: func(e *Entry) bool {
		return (e.IsCall || e.Counted.Any()) && !e.Has(dialect.Aggregated) && !e.isPrintedCopy()
	},
	Cases: []Case{{
		holds: isShortInSums, Severity: Error, stake: miscounted, Fix: fixParts,
		Problem: "Its counts leave out billed tokens (cache, reasoning or compaction), so a flat sum is short.",
	}, {
		holds: func(e *Entry) bool { return e.partDoubt().In.OK() }, Severity: Warning, stake: (*Entry).partDoubt, Fix: fixDeclare,
		Problem: "Its input may leave out its cache, going by its producer, its keys or other spans of its scope. A flat sum may be short.",
	}, {
		holds: func(e *Entry) bool { return e.partDoubt().Out.OK() }, Severity: Warning, stake: (*Entry).partDoubt, Fix: fixDeclare,
		Problem: "Its output may leave out its reasoning, going by its producer, its keys or other spans of its scope. A flat sum may be short.",
	}, {
		holds: (*Entry).mayLackAPart, Severity: Warning,
		Problem: "Its producer records no cache or no reasoning, which this provider counts apart, so a flat sum may be short.",
		Fix:     "Record that count. If these calls have none, declare that this scope counts it inside.",
	}},
}

// isShortInSums leaves out a printed text once a repair has written the whole figure beside it, since no sum ever took that text.
func isShortInSums(e *Entry) bool {
	return leavesOutTokens(&e.Usage, e.Shown) && (!e.Has(dialect.Printed) || !e.Has(dialect.Repaired))
}

func leavesOutTokens(usage *figure.Figure, shown figure.Pair) bool {
	return usage.Pair().Exceeds(shown)
}

var brokenTree = &Rule{
	ID: "broken_tree", Family: Usage,
	concerns: func(e *Entry) bool { return e.Cut || hasZeroID(e) },
	Cases: []Case{{
		holds: func(e *Entry) bool { return e.Cut }, Severity: Warning,
		Problem: "The span is its own ancestor, and is read as a root.",
		Fix:     "Check how parent ids are generated and propagated.",
	}, {
		holds: always, Severity: Warning,
		Problem: "Its trace id or span id is zero, so it may be misplaced.",
		Fix:     "Check the id generator and the exporter.",
	}},
}

func hasZeroID(e *Entry) bool { return !e.ID.IsValid() || e.Parent == nil && !e.Account.ID.IsValid() }
