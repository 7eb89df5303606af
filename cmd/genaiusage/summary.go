package main

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/english"
)

// sentences returns what is said beneath the answer, a paragraph at a time.
func (r *report) sentences() []string {
	list := []string{r.certainty() + " " + r.verification()}
	list = append(list, r.provenance()...)
	for _, gap := range r.Unread[:min(len(r.Unread), maxLines)] {
		list = append(list, "Incomplete: "+gap+".")
	}
	if more := r.UnreadCount - maxLines; more > 0 {
		list = append(list, "Incomplete: "+english.Plural(more, "more part")+" could not be read.")
	}
	if r.Sampling != nil {
		list = append(list, r.Sampling.String())
	}
	if r.Bill != nil {
		list = append(list, r.Bill.String())
	}
	if r.Prices != nil {
		list = append(list, r.pricing())
	}
	list = append(list, r.source())
	if len(r.Skipped) > 0 {
		list = append(list, "Skipped "+english.Plural(len(r.Skipped), "file")+" with no traces, such as "+r.Skipped[0]+".")
	}
	return list
}

// inputs names what was counted.
func (r *report) inputs() string {
	if r.Ledgers == 0 {
		return "spans"
	}
	return cellIf(r.Spans > 0, "spans and ") + "ledgers"
}

// certainty says what the count covers, and how much of it is in doubt.
func (r *report) certainty() string {
	switch {
	case r.Exact && r.Ledgers > 0:
		return "The count is exact for these " + r.inputs() + ". It cannot cover calls that they lack."
	case r.Exact && r.Receipts != nil:
		return "The count is exact for these spans and receipts. It cannot cover calls that left neither."
	case r.Exact:
		return "The count is exact for these spans. It cannot cover calls that left no span."
	}
	text := "The count is not exact."
	if unknown := r.UnknownCalls - r.SampledTraces; unknown > 0 {
		text += " Usage is missing or suspect on " + english.Plural(unknown, "call") + ", so the bill may lie outside these figures."
	} else if r.Unresolved != (genaiusage.Usage{}) {
		text += " The spans cannot settle whether the unresolved tokens were billed."
	}
	if r.Incomplete {
		text += " Some of the input could not be read, so the total may be short."
	}
	if r.Sampling == nil && r.ExactTraces > 0 && r.ExactTraces < r.Traces {
		// Rounding down keeps 100% for when all are.
		text += fmt.Sprintf(" It is exact for %s of the %s (%d%%).", english.Number(int64(r.ExactTraces)), english.Plural(r.Traces, "trace"), 100*r.ExactTraces/r.Traces)
	}
	return text
}

// verification keeps "exact" from passing for more than it is.
func (r *report) verification() string {
	switch {
	case r.VerifiedCalls == 0:
		return "No call is verified by a provider's response."
	case r.VerifiedCalls < r.ModelCalls:
		return fmt.Sprintf("The provider's responses verify %s of the %s.", english.Number(int64(r.VerifiedCalls)), english.Plural(r.ModelCalls, "model call"))
	case !r.restsOnReceipts():
		return "Every model call is verified by the provider's response, but the total also has usage that only a span shows."
	}
	return "Every call is verified by the provider's response."
}

func (r *report) restsOnReceipts() bool {
	return r.VerifiedCalls == r.ModelCalls && !slices.ContainsFunc(r.Unverified, func(u *unverified) bool { return size(u.Usage) > 0 })
}

// isVerified reports whether the whole count rests on the providers' responses, with nothing in doubt.
func (r *report) isVerified() bool {
	return r.Exact && r.VerifiedCalls > 0 && r.restsOnReceipts()
}

func listModels(names []string) string {
	return listOf(names, "calls that name no model", "other model")
}

// listOf quotes the first few names, and counts the others.
func listOf(names []string, nameless, other string) string {
	var list []string
	for _, name := range names[:min(len(names), 3)] {
		list = append(list, cmp.Or(cellIf(name != "", `"`+name+`"`), nameless))
	}
	if more := len(names) - len(list); more > 0 {
		list = append(list, english.Plural(more, other))
	}
	return english.List(list...)
}

func (r *report) source() string {
	source := english.Plural(r.Files, "file")
	if r.Requests > 0 {
		source = english.Plural(r.Requests, "request")
	}
	text := fmt.Sprintf("Read %s from %s: %s, %s, %s.", english.Plural(r.Spans, "span"), source,
		english.Plural(r.Traces, "GenAI trace"), english.Plural(r.ModelCalls, "model call"), english.Plural(r.ToolCalls, "tool call"))
	if r.Ledgers > 0 {
		spans := cellIf(r.Spans > 0, english.Plural(r.Spans, "span")+" and ")
		text = fmt.Sprintf("Read %s%s: %s, %s.", spans, english.Plural(r.Ledgers, "ledger"), english.Plural(r.Traces, "GenAI trace"), english.Plural(r.ModelCalls, "model call"))
	}
	if period := describePeriod(r.Since, r.Until); period != "" {
		text += " These are the calls that began " + period + "."
	}
	return text
}

func describePeriod(since, until time.Time) string {
	var limits []string
	if !since.IsZero() {
		limits = append(limits, "at "+since.Format(time.DateTime)+" UTC or later")
	}
	if !until.IsZero() {
		limits = append(limits, "before "+until.Format(time.DateTime)+" UTC")
	}
	return english.List(limits...)
}
