package finding

import (
	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/rules"
)

// This file has the rules about counts that are missing or wrong. Those about copies are in copy_rules.go.

var usageMissing = &Rule{
	ID: "usage_missing", Family: Usage,
	trigger:  trigger{flags: dialect.UsageOffCall | dialect.Unfinished, call: lacksASide},
	concerns: func(e *entry) bool { return isUnknownReceipt(e) || unlessVerified(mayLackUsage)(e) },
	Cases: append(receiptsWithoutUsage, []Case{{
		holds: isOnlyAggregated, Severity: Warning, Fix: fixNoCalls,
		Seen:   "{Span} reports {shown} under gen_ai.aggregated_usage.*, and no model call was seen for them.",
		Effect: "Dashboards do not add those keys, so they may show too little.",
	}, {
		holds: func(e *entry) bool { return e.LacksOneSide() && e.Has(dialect.MayLackAPart) }, Severity: Warning, Fix: fixUsage,
		Seen:   "{Span} reports {shown}. Its instrumentation is known to add up the output that each stream had at its start, and not at its end.",
		Effect: dashboard + " may show too little.",
	}, {
		holds: (*entry).LacksOneSide, Severity: Warning, Fix: fixUsage,
		Seen:   "{Span} reports {shown}. That tells of model calls which have no span, but lacks their input or their output.",
		Effect: dashboard + " may show too little.",
	}, {
		holds: func(e *entry) bool { return e.LacksUsage() && e.Has(dialect.Truncated) }, Severity: Warning,
		Seen:   "{Span} is a model call that lacks usage, and the SDK dropped some of its attributes at its limit.",
		Effect: dashboard + " may miss this call.",
		Fix:    "Raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT, or record messages in fewer attributes.",
	}, {
		holds: func(e *entry) bool { return e.LacksUsage() && e.Group.Full.Whole() }, Severity: Warning,
		Seen:   "{Span} reports {shown} for a stream that has no finish reason, so that is only the output which had come when its reader left.",
		Effect: dashboard + " may show too little.",
		Fix:    "Read a stream to its end, or allow for cancelled streams when you compare with a bill.",
	}, {
		holds: func(e *entry) bool { return e.LacksUsage() && e.Group.Full.Any() }, Severity: Warning,
		Fix:    "If the stream ended as it should, record both counts from its last usage block. If it was cut short, allow for that when you compare with a bill.",
		Seen:   "{Span} is a model call that reports only {shown}, as happens when a stream breaks off.",
		Effect: dashboard + " may miss the rest.",
	}, {
		holds: func(e *entry) bool { return e.LacksUsage() && e.Has(dialect.Zeros) }, Severity: Warning, Fix: fixUsage,
		Seen:   "{Span} is a model call that succeeded and reports zero tokens, which no real call uses.",
		Effect: dashboard + " will miss this call.",
	}, {
		holds: func(e *entry) bool { return e.LacksUsage() && e.Has(dialect.Failed) }, Severity: Warning,
		Seen:   "{Span} is a model call that failed and reports no usage. Nothing shows that the provider refused it, and a reply that was cancelled or blocked is still billed.",
		Effect: dashboard + " may miss this call.",
		Fix:    "Record the usage that a failed call had reached, or else the provider's HTTP status.",
	}, {
		holds: (*entry).LacksUsage, Severity: Warning, Fix: fixUsage,
		Seen:   "{Span} is a model call that succeeded and reports no usage.",
		Effect: dashboard + " will miss this call.",
	}, {
		holds: shows(rules.LostWithParent), Severity: Warning,
		Seen:   "{Span} is a tool call whose parent span is missing, and no model call is beside it.",
		Effect: "The call that asked for the tool may have been lost with that parent, and is then on no dashboard.",
		Fix:    "Check for dropped spans, and include every service's spans.",
	}, {
		holds: shows(rules.UnrecordedRequest), Severity: Warning, Fix: fixNoCalls,
		Seen:   "{Span} is an HTTP request to a model, and no span records that call.",
		Effect: dashboard + " may miss this call.",
	}, {
		holds: shows(rules.LostAttempt), Severity: Warning,
		Seen:   "{Span} is an HTTP request to a model that timed out or broke off, and was then retried. The provider may have billed both attempts.",
		Effect: dashboard + " has only the last.",
		Fix:    "Check for dropped connections, and give the client a timeout that is longer than the model takes.",
	}, {
		holds: shows(rules.InnerLoop), Severity: Warning,
		Seen:   "{Span} is a model call that ran tools and then went on, so it made several requests. Its {shown} may be those of the last request only.",
		Effect: dashboard + " may miss the others.",
		Fix:    "Turn off the SDK's automatic function calling, or instrument each request.",
	}, {
		holds: shows(rules.Overwritten), Severity: Warning,
		Seen:   "{Span} is one round of a tool loop, and reports the {shown} of a later round.",
		Effect: "The usage of its own call is on no span, so no dashboard has it.",
		Fix:    "Record on each call span the usage of that call alone.",
	}, {
		holds: shows(rules.UnmeteredAgent), Severity: Warning, Fix: fixNoCalls,
		Seen:   "{Span} is an agent that did work, but no usage is on it or beneath it, and no total is known to include it.",
		Effect: dashboard + " may miss its model calls.",
	}, {
		holds: shows(rules.NeverRecorded), Severity: Warning, Fix: fixNoCalls,
		Seen:   "{Span} is part of an agent's run, but no span of its trace reports usage.",
		Effect: "A dashboard will show this run as free, though its cost is unknown.",
	}}...),
}

func mayLackUsage(e *entry) bool {
	return e.LacksUsage() || e.LacksOneSide() || e.Unseen != 0 || e.Has(dialect.Aggregated)
}

func lacksASide(f *dialect.Fact) bool {
	return !f.Usage.Whole() && (!f.Has(dialect.Embedding) || !f.Usage[figure.Input].OK())
}

// UnreadUsage is the rule for a token count that could not be placed.
var UnreadUsage = &Rule{
	ID: "unread_usage", Family: Usage, trigger: trigger{flags: dialect.HasUnread}, concerns: unlessVerified((*entry).HasUnreadCount),
	Cases: []Case{{
		holds: always, Severity: Warning,
		Seen:   "{Span} has {unread}, which fit into none of the usage that was read.",
		Effect: "If they were billed, the total is too low.",
		Fix:    "Write the count under gen_ai.usage.*, or declare its key with WithKeys, the command's --key or the Collector's keys.",
	}},
}

var sampledTrace = &Rule{
	ID: "sampled_trace", Family: Usage, trigger: onTies, concerns: shows(rules.SampledOut),
	Cases: []Case{{
		holds: always, Severity: Info,
		Seen:   "{Span} is in a trace that a sampler kept in place of others.",
		Effect: dashboard + " will show only a part of the bill.",
		Fix:    "Count before sampling, with RecordUnsampled or the Collector's connector, or go by the command's estimate.",
	}},
}

func isOnlyAggregated(e *entry) bool {
	return e.Has(dialect.Aggregated) && e.Counted.Any() && e.Meaning != rules.CoversUnmetered
}

var invalidUsage = &Rule{
	ID: "invalid_usage", Family: Usage, Repairable: true,
	trigger:  trigger{flags: flaws | dialect.ReadBack | dialect.MayOverstate | dialect.HasGap},
	concerns: unlessVerified(func(e *entry) bool { return e.Has(flaws|dialect.ReadBack) || e.Gap > 0 || e.MayOverstate() }),
	Cases: []Case{{
		holds: func(e *entry) bool { return e.Has(dialect.Unbilled) && e.Shown.Size() > 0 }, Severity: Error, stake: shownUsage,
		Seen:   "{Span} reports {shown} for an operation that is not billed.",
		Effect: showsTooMany,
		Fix:    "Record no usage on this operation.",
	}, {
		holds: func(e *entry) bool { return e.Has(dialect.ReadBack) && e.ResponseID == 0 && e.Doubt.Any() }, Severity: Warning, stake: shownUsage,
		Seen:   "{Span} reports {shown} for a stored response that it fetched. It has no response id, so nothing tells whether another span has that usage too.",
		Effect: mayShowTooMany,
		Fix:    "Set gen_ai.response.id on the request and on each fetch.",
	}, {
		holds: has(dialect.AddedTwice), Severity: Error, stake: miscounted,
		Seen:   "{Span} reports {shown}, but the call used {counted}: its {parts} were added to a count that already held them.",
		Effect: showsTooMany,
		Fix:    "Do not add the {parts} to what the provider reports, since that holds them already.",
	}, {
		holds: (*entry).IsSuspect, Severity: Warning, stake: shownUsage, Fix: fixUsage,
		Seen:   "{Span} reports {shown}, which cannot be right: the output is above max_tokens, or the parts are above the total. That happens when the running totals of a stream are added up.",
		Effect: dashboard + " may show far too much.",
	}, {
		holds: (*entry).MayOverstate, Severity: Warning, Fix: fixUsage,
		Seen:   "{Span} reports {shown}. Its instrumentation is known to add the output at the start of a stream to that at the end.",
		Effect: dashboard + " may show a few tokens too many.",
	}, {
		holds: has(dialect.Invalid), Severity: Warning,
		Seen:   "{Span} has a token count that is null, negative, a fraction, far too large or not a number. That count is read as absent.",
		Effect: "A dashboard may drop the span, or add the bad value.",
		Fix:    "Write token counts as whole numbers, and leave out any that is unknown.",
	}, {
		holds: func(e *entry) bool { return e.Gap > 0 && e.Unplaced() > 0 }, Severity: Warning, stake: (*entry).Unresolved,
		Seen:   "{Span} reports {shown}, and a total that is larger than those.",
		Effect: "A dashboard that adds up input and output may show too little.",
		Fix:    "Count every billed token in input_tokens or output_tokens.",
	}},
}

// flaws are the flags of a span whose own numbers break a rule.
const flaws = dialect.Unbilled | dialect.AddedTwice | dialect.Suspect | dialect.Invalid

var exclusiveUsage = &Rule{
	ID: "exclusive_usage", Family: Usage, Repairable: true,
	trigger: trigger{
		flags: dialect.UsageOffCall | dialect.CacheOutsideByHabit | dialect.CacheMayBeOutside | dialect.ReasoningMayBeOutside | dialect.MayLackAPart,
		call:  func(f *dialect.Fact) bool { return f.Usage.Pair() != f.Shown },
	},
	concerns: unlessVerified(func(e *entry) bool {
		return (e.IsCall || e.Counted.Any()) && !e.Has(dialect.Aggregated) && !isPrintedCopy(e)
	}),
	Cases: []Case{{
		holds: isShortInSums, Severity: Error, stake: miscounted,
		Seen:   "{Span} reports {shown}, but the call used {counted}: its figures leave out the {parts}.",
		Effect: dashboard + " will show {stake} too few.",
		Fix:    "Count the {parts} inside {their whole}, as the conventions ask.",
	}, {
		holds: func(e *entry) bool { return e.PartDoubt().In.OK() && e.ScopeIsLost() }, Severity: Warning, stake: (*entry).PartDoubt,
		Seen:   "{Span} reports {shown}, and a cache. Some instrumentations leave the cache out of the input, and this export does not say which one wrote the span.",
		Effect: dashboard + " may show up to {stake} too few.",
		Fix:    "Give the command --cache-inclusive '' if your input includes the cache, or --cache-exclusive '' if it does not. If the count matches your bill, it does.",
	}, {
		holds: func(e *entry) bool { return e.PartDoubt().In.OK() }, Severity: Warning, stake: (*entry).PartDoubt,
		Seen:   "{Span} reports {shown}. That input may leave out the cache, since spans like this one have been seen to.",
		Effect: dashboard + " may show up to {stake} too few.",
		Fix:    "Say which it is: give this scope to the command's --cache-inclusive or --cache-exclusive, or to WithKeys in Go.",
	}, {
		holds: func(e *entry) bool { return e.PartDoubt().Out.OK() }, Severity: Warning, stake: (*entry).PartDoubt,
		Seen:   "{Span} reports {shown}. That output may leave out the reasoning, since spans like this one have been seen to.",
		Effect: dashboard + " may show up to {stake} too few.",
		Fix:    "Say which it is: give this scope to the command's --reasoning-inclusive or --reasoning-exclusive, or to WithKeys in Go.",
	}, {
		holds: (*entry).MayLackAPart, Severity: Warning,
		Seen:   "{Span} reports {shown}. This provider counts cache or reasoning apart, and the span's instrumentation is known not to record that count.",
		Effect: dashboard + " may show too little.",
		Fix:    "Record that count. If these calls use no cache or reasoning, say so with WithKeys, --cache-inclusive or --reasoning-inclusive.",
	}},
}

// isShortInSums leaves out a printed text once a repair has written the whole figure beside it, since no sum ever took that text.
func isShortInSums(e *entry) bool {
	return e.Usage.Pair().Exceeds(e.Shown) && (!e.Has(dialect.Printed) || !e.Has(dialect.Repaired))
}

var brokenTree = &Rule{
	ID: "broken_tree", Family: Usage, trigger: onTies,
	concerns: func(e *entry) bool { return e.Cut || hasZeroID(e) },
	Cases: []Case{{
		holds: func(e *entry) bool { return e.Cut }, Severity: Warning,
		Seen:   "{Span} is its own ancestor, so it is read as a root.",
		Effect: "A backend may fail to draw its trace, and a total above it may be counted twice.",
		Fix:    "Check how parent ids are generated and propagated.",
	}, {
		holds: always, Severity: Warning,
		Seen:   "{Span} has a trace id or a span id of zero, so it may be in the wrong place.",
		Effect: "A backend may drop it, or join it with other traces.",
		Fix:    "Check the id generator and the exporter.",
	}},
}

// hasZeroID leaves out spans that were built by hand, as those without times are, and a zero id that misplaces nothing.
func hasZeroID(e *entry) bool {
	all := e.Account.Entries
	if e.IsTimeless() || len(all) == 1 {
		return false
	}
	hasOtherRoots := e.Row > 0 || e != &all[len(all)-1]
	return !e.ID.IsValid() || e.Parent == nil && !e.Account.ID.IsValid() && hasOtherRoots
}
