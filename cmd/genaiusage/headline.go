package main

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/bill"
	"github.com/genaiusage/genaiusage/internal/english"
)

// This file has what the page leads with: a headline in dollars, and a card for each main figure.

// tone is the colour of the headline.
type tone string

const good, doubtful, bad tone = "good", "doubtful", "bad"

// doubts says what the count may lack.
func (r *report) doubts() (list []string) {
	if n := r.UnknownCalls - r.SampledTraces; n > 0 {
		list = append(list, "usage is missing or suspect on "+english.Plural(n, "call"))
	}
	if n := r.Cost.UnpricedCalls; n > 0 {
		list = append(list, "there is no rate for "+english.Plural(n, "call"))
	}
	if r.Unresolved != (genaiusage.Usage{}) {
		list = append(list, "another "+whole(float64(size(r.Unresolved)))+" tokens are unresolved")
	}
	if r.Incomplete {
		list = append(list, english.Plural(r.UnreadCount, "part")+" of the input could not be read")
	}
	return list
}

// figures returns the count and the flat sum, or their estimates.
func (r *report) figures() (counted, flat genaiusage.Usage, usd, flatUSD genaiusage.Cost) {
	counted, flat, usd, flatUSD = r.Total, r.FlatSum, r.Cost, r.FlatCost
	if s := r.Sampling; s != nil {
		counted, flat, usd.USD, flatUSD.USD = s.Estimate, s.FlatSum, valueOr0(s.USD), valueOr0(s.FlatUSD)
	}
	return counted, flat, usd, flatUSD
}

func (r *report) headline() string {
	counted, _, usd, _ := r.figures()
	about, atLeast := cellIf(r.Sampling != nil, "about "), cellIf(r.Sampling == nil && r.doubts() != nil, "at least ")
	switch in := r.Invoice; {
	case in != nil:
		return invoiceHeadline(in)
	case usd.PricedCalls == 0:
		return "The traced calls used " + about + whole(float64(size(counted))) + " tokens, and have no price."
	}
	return "The traced calls cost " + about + atLeast + english.Dollars(usd.USD) + " at our rates."
}

// verdict returns the sentences beneath the headline. It is good only if nothing is in doubt.
func (r *report) verdict() (text string, t tone) {
	dashboard, agrees := r.dashboard()
	sentences := []string{r.standing(), dashboard}
	if r.Change != nil {
		sentences = append(sentences, r.Change.String())
	}
	text = strings.Join(strings.Fields(strings.Join(sentences, " ")), " ")
	switch {
	case !r.passesChecks() || !agrees:
		return text, bad
	case r.doubts() != nil || r.Sampling != nil:
		return text, doubtful
	}
	return text, good
}

// standing says how far the count can be trusted.
func (r *report) standing() string {
	switch b := r.Bill; {
	case b == nil && r.isVerified():
		return "The count is verified."
	case b == nil && r.Exact && r.VerifiedCalls > 0:
		return "The count is exact for these " + r.inputs() + ", and verified in part."
	case b == nil && r.Exact:
		return "The count is exact for these " + r.inputs() + ", and not verified."
	case b == nil:
		return "The count is not exact."
	case b.Matches:
		subject := "The traced tokens"
		if b.Total.Counted != r.Total {
			subject = "Only some of the calls belong on this bill. Their tokens"
		}
		return subject + " match the usage that was billed" + cellIf(r.doubts() != nil, ", but the count is in doubt") + "."
	case b.Verdict == genaiusage.BillSampleTooSmall:
		return "The sample is too small to check the bill."
	case b.Incomplete:
		return "The bill is incomplete."
	}
	return "The traced tokens do not match the usage that was billed."
}

func invoiceHeadline(in *bill.Invoice) string {
	text := "The invoice is " + cellIf(in.Incomplete, "at least ") + english.Cents(in.USD)
	var gaps []string
	if usd := in.Parts.UntracedUSD; usd != 0 {
		gaps = append(gaps, english.Cents(usd)+" was never traced")
	}
	if usd := in.Parts.UnexplainedUSD; usd > 0 {
		gaps = append(gaps, english.Cents(usd)+" is unexplained")
	}
	text += cellIf(gaps != nil, ", of which "+english.List(gaps...))
	switch {
	case in.SampleTooSmall:
		return text + ". The sample is too small to check it."
	case in.Parts.UnexplainedUSD < 0:
		return text + ". A difference of " + english.Cents(in.Parts.UnexplainedUSD) + " is unexplained."
	case gaps == nil && !in.Incomplete:
		return text + ", and the traces explain it."
	}
	return text + "."
}

// dashboard compares dollars if it can, since tokens may agree while their cache does not.
func (r *report) dashboard() (text string, agrees bool) {
	counted, flat, usd, flatUSD := r.figures()
	const subject = "A dashboard that adds up spans "
	differs := func(a, b float64) bool { return b > 0 && math.Abs(a/b-1) >= 0.005 }
	switch {
	case r.Spans == 0 && size(flat) == 0:
		return "", true
	case flatUSD.PricedCalls > 0 && differs(flatUSD.USD, usd.USD):
		return fmt.Sprintf("%sshows %s, which is %.2f times the counted cost.", subject, cost(flatUSD), flatUSD.USD/usd.USD), false
	case differs(float64(size(flat)), float64(size(counted))):
		return fmt.Sprintf("%sshows %.2f times the counted tokens.", subject, float64(size(flat))/float64(size(counted))), false
	}
	return subject + "agrees with the count.", true
}

// card is one of the figures that the page leads with. Its doubts stand beside its cost.
type card struct {
	Kind, Title, Cost, Margin, Note string
	Doubts                          []string
	// Details has names and figures.
	Details [][2]string
}

func cardOf(kind, title, cost string, u genaiusage.Usage, note string) card {
	return card{Kind: kind, Title: title, Cost: cellIf(cost != "-", cost), Note: note, Details: [][2]string{{"Input tokens", tokens(u.Input)}, {"Output tokens", tokens(u.Output)}}}
}

func (r *report) cards() (cards []card) {
	if r.Invoice != nil {
		cards = append(cards, invoiceCard(r.Invoice))
	}
	cards = append(cards, r.countedCard())
	if r.Bill != nil {
		cards = append(cards, r.Bill.card())
	}
	if v := r.Receipts; v != nil {
		cards = append(cards, cardOf("billed", "What the provider said", cost(v.Cost), v.Usage, "The responses to "+english.Plural(r.VerifiedCalls, "verified call")+"."))
		if alone := v.SpansAlone; alone != nil && v.hasOwnSpans {
			cards = append(cards, cardOf("counted", "From the spans alone", cost(alone.Cost), alone.Total, "The count without receipts."+cellIf(alone.hasDoubt(), " It is in doubt.")))
		}
	}
	if _, flat, _, usd := r.figures(); r.Spans > 0 || size(flat) > 0 {
		c := cardOf("flat", "What a dashboard shows", cost(usd), flat, "Every span added up"+cellIf(r.Sampling != nil, ", and scaled in the same way")+".")
		if usd.UnpricedCalls > 0 {
			c.Doubts = []string{"there is no rate for " + english.Plural(usd.UnpricedCalls, "span")}
		}
		cards = append(cards, c)
	}
	return cards
}

func invoiceCard(in *bill.Invoice) card {
	c := card{
		Kind: "billed", Title: invoiced, Cost: english.Cents(in.USD), Note: "What the provider charged.",
		Details: [][2]string{{"Never traced", english.Cents(in.Parts.UntracedUSD)}, {"Unexplained", english.Cents(in.Parts.UnexplainedUSD)}},
	}
	if in.Incomplete {
		c.Doubts = []string{"the export is incomplete"}
	}
	if in.SampleTooSmall {
		c.Doubts = append(c.Doubts, "the sample is too small to check it")
	}
	return c
}

func (r *report) countedCard() card {
	counted, _, usd, _ := r.figures()
	c := cardOf("counted", "Counted", cost(usd), counted, "Each model call once.")
	c.Doubts = r.doubts()
	if s := r.Sampling; s != nil {
		c.Title, c.Note = "Estimate for all traffic", "From "+english.Percent(s.Rate)+" of the traces. Each figure has its margin."
		c.Margin = cellIf(s.MarginUSD != nil, dollars(s.MarginUSD))
		c.Details[0][1] += " ± " + tokens(s.Margin.Input)
		c.Details[1][1] += " ± " + tokens(s.Margin.Output)
		if s.TooSmall {
			c.Doubts = append(c.Doubts, "the sample is too small to be trusted")
		}
	}
	if p := r.Prices; p != nil && usd.PricedCalls > p.ByProvider {
		c.Note += " Our rates are " + cmp.Or(cellIf(p.File != "", "the team's own"), cellIf(p.FromLedgers, "those that the ledgers were written with"), "the list prices of "+p.Date) + "."
	}
	switch in, b := r.Invoice, r.Bill; {
	case in != nil && in.ElsewhereUSD > 0:
		c.Note += " Of this cost, " + english.Cents(in.ElsewhereUSD) + " is not on the invoice, but for another provider or period."
	case in == nil && b != nil && b.Total.Counted != r.Total && b.Total.Cost.PricedCalls > 0 && r.Sampling == nil:
		c.Note += " Of this cost, " + cost(b.Total.Cost) + " belongs on the usage export. The rest is for another provider or period."
	}
	return c
}

func (b *billReport) card() card {
	c := cardOf("billed", "Usage export", b.billedCost(), b.Total.Billed, "The provider's count of tokens.")
	if b.Total.BilledUSD != nil {
		c.Title, c.Note = "Usage export, at our rates", "The provider's count of tokens. Their cost is our estimate."
	}
	if b.isTyped() {
		c.Title = "Billed tokens"
	}
	if strings.HasSuffix(c.Cost, "+") {
		c.Doubts = append(c.Doubts, "some lines have no rate")
	}
	if b.Incomplete {
		c.Doubts = append(c.Doubts, "the export is incomplete")
	}
	return c
}
