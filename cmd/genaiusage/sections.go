package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/english"
	"github.com/genaiusage/genaiusage/internal/receiptspan"
)

// section is a part of the report. The text and the page show the same sections.
type section struct {
	Title string
	// Anchor is set if the page links to it from the top.
	Anchor     string
	IsFailure  bool
	Table      *table
	Paragraphs []string
	// More has the tables that follow the paragraphs.
	More     []*table
	Snippets []snippet
}

// snippet is text to copy. Its code is printable ASCII, in lines.
type snippet struct{ Use, Code string }

// money returns the sections about the limits, the invoice and the baseline, with at most so many lines in a table.
func (r *report) money(most int) []*section {
	return present(r.limits(), r.invoiceParts(most), r.changed())
}

func present(all ...*section) []*section {
	return slices.DeleteFunc(all, func(s *section) bool { return s == nil })
}

// sections leaves out those that have nothing to say.
func (r *report) sections() []*section {
	all := []*section{r.Bill.untraced(), r.loops()}
	if r.Receipts != nil {
		all = append(all, r.Receipts.differences(), r.Receipts.settings(r), r.Receipts.gaps(), r.notVerified())
	}
	return present(all...)
}

func scopeName(scope string) string { return cmp.Or(scope, "spans with no scope") }

func inAndOut(u genaiusage.Usage) string {
	return english.Number(number(u.Input)) + " input and " + english.Number(number(u.Output)) + " output tokens"
}

func (r *receiptReport) differences() *section {
	if len(r.Scopes) == 0 {
		return nil
	}
	t := &table{Title: "scope", Columns: []string{"spans", "shown in", "billed in", "shown out", "billed out"}}
	s := &section{Title: "Spans that differ from the provider's responses", Table: t}
	for _, d := range r.Scopes[:min(len(r.Scopes), maxLines)] {
		t.add(scopeName(d.Scope), english.Number(int64(d.Spans)), tokens(d.Shown.Input), tokens(d.Billed.Input), tokens(d.Shown.Output), tokens(d.Billed.Output))
		if d.LeavesOut != nil {
			s.Paragraphs = append(s.Paragraphs, d.habit())
		}
	}
	if rest := len(r.Scopes) - maxLines; rest > 0 {
		t.add(more(rest))
	}
	return s
}

func (d *scopeDiff) habit() string {
	text := "The counts of " + scopeName(d.Scope) + " leave out the " + english.List(d.LeavesOut...) + "."
	if d.Unmended == nil {
		return text
	}
	return text + " No setting mends that, since not all its spans say how much " + english.List(d.Unmended...) + " there was."
}

func (r *receiptReport) settings(whole *report) *section {
	if r.Settings == nil {
		return nil
	}
	var yaml, literal strings.Builder
	keys := &r.Settings.Keys
	for _, list := range []struct {
		key, field string
		scopes     []string
	}{
		{"cache_exclusive_scopes", "CacheExclusiveScopes", keys.CacheExclusive},
		{"cache_inclusive_scopes", "CacheInclusiveScopes", keys.CacheInclusive},
		{"reasoning_exclusive_scopes", "ReasoningExclusiveScopes", keys.ReasoningExclusive},
		{"reasoning_inclusive_scopes", "ReasoningInclusiveScopes", keys.ReasoningInclusive},
	} {
		if list.scopes != nil {
			fmt.Fprintf(&yaml, "\n      %s: [%s]", list.key, quoted(list.scopes))
			fmt.Fprintf(&literal, "\n    %s: []string{%s},", list.field, quoted(list.scopes))
		}
	}
	return &section{
		Title:      "Settings for spans without receipts",
		Paragraphs: []string{"These declare what the responses have shown. " + r.Settings.effect(whole)},
		Snippets: []snippet{
			{"As a file for --config, and for the Collector, whose connector takes the same keys:", "processors:\n  genai_usage:\n    keys:" + yaml.String()},
			{"In Go:", "genaiusage.WithKeys(genaiusage.Keys{" + literal.String() + "\n})"},
		},
	}
}

// quoted writes texts so that both YAML and Go read them back.
func quoted(texts []string) string {
	list := make([]string, len(texts))
	for i, text := range texts {
		list[i] = strconv.QuoteToASCII(text)
	}
	return strings.Join(list, ", ")
}

func (a *advice) effect(r *report) string {
	text := "With them, the spans alone give " + inAndOut(a.SpansAlone.Total)
	switch {
	case distance(a.SpansAlone.Total, r.Total) > 0:
		return text + ". No setting mends the rest of the difference."
	case r.isVerified():
		return text + ", which is what the provider billed."
	}
	return text + ", which is the counted total."
}

// ending says what became of the requests that had one outcome.
type ending struct {
	outcome receiptspan.Outcome
	text    string
}

var endings = []ending{
	{receiptspan.Cancelled, "The program abandoned %s before the usage came, as it does when it stops reading a stream, gives up waiting or exits. That usage is unknown."},
	{receiptspan.NoUsage, "The provider answered %s without usage, so that is unknown. WebSockets are not read. An OpenAI-style stream has usage only if it asks, which --stream-usage does for it."},
	{receiptspan.TimedOut, "Time ran out on %s. That usage is unknown."},
	{receiptspan.BrokenOff, "The reply broke off for %s. That usage is unknown."},
	{receiptspan.Background, "Work went on in the background for %s. That usage is known only if the result was fetched."},
	{receiptspan.Refused, "The provider refused %s, which it does not bill."},
	{receiptspan.Unsent, "The provider could not be reached for %s."},
	{receiptspan.OverBudget, "A budget stopped %s."},
}

func (r *receiptReport) gaps() *section {
	var list []string
	if u := r.Unrecorded; u.Calls > 0 {
		list = append(list, u.describe(r.hasOwnSpans))
	}
	for _, e := range endings {
		if n := r.Unanswered[e.outcome]; n > 0 {
			list = append(list, fmt.Sprintf(e.text, english.Plural(n, "request")))
		}
	}
	if r.NoSpansAlone != "" {
		list = append(list, "The spans could not be counted alone: "+r.NoSpansAlone+".")
	}
	if list == nil {
		return nil
	}
	return &section{Title: "What else the requests show", Paragraphs: list}
}

const flushSpans = "shut its tracer provider down before it exits, so that its last spans are flushed."

func (u unrecorded) describe(hasOwnSpans bool) string {
	if !hasOwnSpans {
		return "The program sent no span, so these figures are from the responses alone. If it has tracing, give it an OTLP exporter, and " + flushSpans
	}
	text := "No span of a model call records " + english.Plural(u.Calls, "request") + cellIf(size(u.Usage) > 0, ", for which the provider billed "+inAndOut(u.Usage)) + "."
	if u.AfterLastSpan > 0 {
		text += " No span came from the time of the last " + english.Plural(u.AfterLastSpan, "request") + " or later. Make the program " + flushSpans
	}
	return text
}

func (r *report) notVerified() *section {
	if len(r.Unverified) == 0 {
		return nil
	}
	t := &table{Title: "scope and provider", Columns: []string{"calls", "unknown", "input", "output"}}
	s := &section{Title: "Calls that are not verified", Table: t}
	for _, u := range r.Unverified[:min(len(r.Unverified), maxLines)] {
		t.add(u.label(), english.Number(int64(u.Calls)), english.Number(int64(u.Unknown)), tokens(u.Usage.Input), tokens(u.Usage.Output))
	}
	if rest := len(r.Unverified) - maxLines; rest > 0 {
		t.add(more(rest))
	}
	if slices.ContainsFunc(r.Unverified, func(u *unverified) bool { return u.Calls > u.Unknown }) {
		s.Paragraphs = []string{"A call that has no receipt counts for what its spans say. " + whyNoReceipt}
	}
	return s
}

func (u *unverified) label() string {
	name := scopeName(u.Scope)
	if u.Scope == receiptspan.Scope {
		name = "requests with no span"
	}
	return name + cellIf(u.Provider != "", ", "+u.Provider)
}

const whyNoReceipt = "A request passes the proxy of run only if its client takes the base URL from a variable such as OPENAI_BASE_URL, " +
	"and not from its code or from a file. Bedrock's requests are signed for their host, so they are left alone."

// provenance returns what is to be said of calls that rest on their spans.
func (r *report) provenance() (list []string) {
	if r.NoReceipts != "" {
		list = append(list, r.NoReceipts)
	}
	if r.UncapturedScopes == nil {
		return list
	}
	text := "genaiusage has never been checked against a bill for " + listOf(r.UncapturedScopes, "spans with no scope", "other scope") + "."
	if r.NoReceipts != "" || r.Receipts != nil {
		return append(list, text)
	}
	return append(list, text+" To verify the counts, use run --receipts, or in Go the package receipt.")
}
