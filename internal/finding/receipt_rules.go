package finding

import (
	"slices"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/receiptspan"
	"github.com/genaiusage/genaiusage/internal/rules"
)

// This file has the rules that set spans against what the provider itself said.

const (
	showsOff       = dashboard + " will be off by {stake}."
	fixEveryClient = "Give every client the receipt transport, or under the command let it take its base URL from the environment."
	fixUnrecorded  = "Instrument the client that made it, and flush the spans before the program exits. In Go, WithGenAISpans can write that span."
	fixEachReply   = "Record each request on a span of its own, or add up the usage of all their replies."
)

// UsageMismatch is the rule for a span that says other than its receipts.
var UsageMismatch = &Rule{
	ID: "usage_mismatch", Family: Usage, trigger: onTies, Repairable: true,
	concerns: func(e *entry) bool { return misstates(e) || hasDoubtOfReceipts(e) || lacksOutputOfReceipts(e) },
	Cases: relating((*entry).LastReceipt, []Case{{
		holds: stands(rules.Unrelated), Severity: Warning, stake: shownUsage, Fix: fixUsage,
		Seen:   "{Span} reports {shown}, and the provider billed {compared} for the requests made in it. They share no id, model or count, so the span may be about another request.",
		Effect: mayShowTooMany,
	}, {
		holds: stands(rules.MayHaveReceipt), Severity: Warning, stake: (*entry).Unresolved,
		Seen:   "{Span} is a model call with no receipt, though calls like it have one. Any of those may be its own, so its usage is unresolved.",
		Effect: mayShowTooMany,
		Fix:    fixEveryClient + " Pass the context of a call's span to its request.",
	}, {
		holds: lacksOutputOfReceipts, Severity: Warning, stake: offStated, Fix: fixUsage,
		Seen:   "{Span} reports {shown}, and the provider billed {compared} for the requests that have just that input.",
		Effect: dashboard + " may show up to {stake} too few.",
	}, {
		holds: mayHoldAnyReceipts, Severity: Warning, stake: (*entry).Unresolved,
		Seen:   "{Span} reports {shown}, and may stand for requests that have receipts elsewhere, so its usage is unresolved.",
		Effect: mayShowTooMany,
		Fix:    "Pass the context of the agent's span to its requests. " + fixEveryClient,
	}, {
		holds: stands(rules.MayHold), Severity: Warning, stake: (*entry).Unresolved,
		Seen:   "{Span} reports {shown}, and the receipts that it may stand for have {compared}. The rest is unresolved.",
		Effect: mayShowTooMany,
		Fix:    "Record usage only on the spans of model calls. " + fixEveryClient,
	}, {
		holds: func(e *entry) bool { return !e.Usage.Any() }, Severity: Error, stake: offStated, Fix: fixUsage,
		Seen:   "{Span} has no token counts, but the provider billed {compared}.",
		Effect: dashboard + " will miss this call.",
	}, {
		holds: func(e *entry) bool { return showsOneRequest(e) && e.Check().WasRetried }, Severity: Error, stake: offStated, Fix: fixEachReply,
		Seen:   "{Span} reports {shown}, but the provider billed {compared}: the request was retried, and the first attempt was billed too.",
		Effect: showsOff,
	}, {
		holds: showsOneRequest, Severity: Error, stake: offStated, Fix: fixEachReply,
		Seen:   "{Span} reports {shown}, but the provider billed {compared}: it leaves out the earlier rounds of a loop.",
		Effect: showsOff,
	}, {
		holds: func(e *entry) bool { return !offStated(e).Any() }, Severity: Error,
		Fix:    "Set the cache and the reasoning from the provider's last usage block too.",
		Seen:   "{Span} has the right input and output, but reports {details}.",
		Effect: "A cost that is worked out from the span will be wrong.",
	}, {
		holds: func(e *entry) bool { return differsByParts(e) && !e.Shown.Exceeds(e.Check().Stated.Pair()) }, Severity: Error, stake: offStated,
		Seen:   "{Span} reports {shown}, but the provider billed {compared}: its figures leave out the {parts}.",
		Effect: dashboard + " will show {stake} too few.",
		Fix:    "Count the {parts} inside {their whole}, as the conventions ask.",
	}, {
		holds: differsByParts, Severity: Error, stake: offStated,
		Seen:   "{Span} reports {shown}, but the provider billed {compared}: the difference is the {parts}.",
		Effect: showsOff,
		Fix:    "Count the {parts} inside {their whole} just once.",
	}, {
		holds: always, Severity: Error, stake: offStated, Fix: fixUsage,
		Seen:   "{Span} reports {shown}, but the provider billed {compared}.",
		Effect: showsOff,
	}}),
}

func stands(s rules.Standing) func(*entry) bool {
	return func(e *entry) bool { return e.Check().Standing == s }
}

// misstates holds for each record of a verified call that has usage, or for the best if none has.
func misstates(e *entry) bool {
	if !e.IsVerified() {
		return false
	}
	if !e.Usage.Any() {
		hasUsage := func(record *entry) bool { return record.Usage.Any() }
		return e.IsBest() && !e.Check().AreShownElsewhere && !slices.ContainsFunc(e.Records(), hasUsage)
	}
	shown := e.AsShown()
	return offStated(e).Any() || shown.Misstates(&e.Check().Stated) != figure.Figure{}
}

// offStated returns how far the input and output of e are from those of its receipts.
func offStated(e *entry) figure.Pair {
	shown := e.AsShown()
	shown[figure.Input], shown[figure.Output] = figure.Of(shown[figure.Input].N()), figure.Of(shown[figure.Output].N())
	off := shown.Misstates(&e.Check().Stated)
	return off.Pair()
}

func hasDoubtOfReceipts(e *entry) bool {
	s := e.Check().Standing
	return (s == rules.Unrelated || s == rules.MayHaveReceipt || s == rules.MayHold) && e.IsBest() && e.Unresolved().Any()
}

// lacksOutputOfReceipts holds for a total of the figures that its streams opened with.
func lacksOutputOfReceipts(e *entry) bool {
	stated := &e.Check().Stated
	return e.Check().Standing == rules.MayHold && e.Usage.SameInput(stated) && e.Usage[figure.Output] < stated[figure.Output]
}

func showsOneRequest(e *entry) bool {
	return e.Check().Requests > 1 && e.Usage.Agrees(&e.Check().Last.Usage)
}

func differsByParts(e *entry) bool { return partsBetween(e.Shown, &e.Check().Stated) != nil }

// unlessVerified is for a rule that infers what a receipt, if there is one, has settled.
func unlessVerified(concerns func(*entry) bool) func(*entry) bool {
	return func(e *entry) bool { return concerns(e) && !e.IsVerified() && e.Check().Standing != rules.Free }
}

var unrecordedCall = &Rule{
	ID: "unrecorded_call", Family: Usage, trigger: trigger{flags: dialect.IsReceipt},
	concerns: func(e *entry) bool { return e.Check().IsUnrecorded && !e.Account.IsRunning() },
	Cases: []Case{{
		holds: func(e *entry) bool { return e.Check().IsHeld }, Severity: Info, Fix: fixOwnSpans,
		Seen:   "{Span} records a request {billed}, and only a total has that usage.",
		Effect: dashboard + " is right, but shows no model call.",
	}, {
		holds: func(e *entry) bool { return !e.Account.HasInstrumentation() }, Severity: Info, stake: statedUsage,
		Seen:   "{Span} records a request {billed}, in a trace that has no GenAI span.",
		Effect: dashboard + " will miss this call.",
		Fix:    "Nothing needs to change, unless your backend should show this call. " + fixUnrecorded,
	}, {
		holds: always, Severity: Warning, stake: statedUsage,
		Seen:   "{Span} records a request {billed}, and no span records that call.",
		Effect: dashboard + " will miss this call.",
		Fix:    fixUnrecorded,
	}},
}

func statedUsage(e *entry) figure.Pair { return e.Details.Receipt.Usage.Pair() }

// receiptsWithoutUsage are cases of usage_missing.
var receiptsWithoutUsage = []Case{{
	holds: endedAs(receiptspan.Background), Severity: Info,
	Seen:   "{Span} records a request that started work in the background, whose usage only a fetch of its result gives.",
	Effect: "Until then, this call is unknown.",
	Fix:    "Fetch the result in the same way as the request was sent.",
}, {
	holds: endedAs(receiptspan.NoUsage), Severity: Warning,
	Seen:   "{Span} records a request that the provider answered without usage.",
	Effect: "The call was billed, and its tokens are unknown.",
	Fix:    "On an OpenAI-style stream, set stream_options.include_usage. WithStreamUsage and the command's --stream-usage do that for you.",
}, {
	holds: isUnknownReceipt, Severity: Warning,
	Seen:   "{Span} records a request that timed out, was cancelled or broke off before the provider had stated its usage.",
	Effect: "The call may have been billed, and its tokens are unknown.",
	Fix:    "Read each reply to its end, or allow for these calls when you compare with a bill.",
}}

func isUnknownReceipt(e *entry) bool { return e.Check().Receipt != nil && e.Unknown() }

func endedAs(outcome receiptspan.Outcome) func(*entry) bool {
	return func(e *entry) bool { return isUnknownReceipt(e) && e.Details.Receipt.Outcome == outcome }
}

func mayHoldAnyReceipts(e *entry) bool { return stands(rules.MayHold)(e) && !e.Check().Stated.Any() }
