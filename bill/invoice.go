package bill

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/genaiusage/genaiusage/internal/english"
	"github.com/genaiusage/genaiusage/internal/reconcile"
	"github.com/genaiusage/genaiusage/internal/sampling"
)

// Invoice is the dollars that providers charged, and what they were for. All its amounts are in whole cents.
type Invoice struct {
	USD   float64 `json:"usd"`
	Parts Parts   `json:"parts"`
	// Matches is whether the export is complete, and what is untraced or unexplained is within the tolerance, and a sample's margin.
	// Credits and taxes that the export lists are unexplained, and do not count against it.
	Matches    bool `json:"matches"`
	Incomplete bool `json:"incomplete,omitempty"`
	// MarginUSD is how far off the traced part may be, if it is an estimate from a sample.
	MarginUSD float64 `json:"margin_usd,omitempty"`
	// SampleTooSmall is whether that margin cannot be trusted, or is more than half of the estimate. The invoice then does not match.
	SampleTooSmall bool `json:"sample_too_small,omitempty"`
	// ElsewhereUSD is the cost of the traced calls that belong to another provider or period.
	ElsewhereUSD float64 `json:"elsewhere_usd,omitempty"`
	// Start and End bound its period. They are zero for a typed total with no usage export.
	Start time.Time `json:"start,omitzero"`
	End   time.Time `json:"end,omitzero"`
	// Notes say in sentences what limits the parts. Their wording may change.
	Notes []string `json:"notes,omitempty"`
	// Items has the same for each model, fee and credit, largest first.
	Items []Item `json:"items"`
}

// Parts add up to an invoice.
type Parts struct {
	// TracedUSD is the tokens of the calls that belong on the invoice, and UntracedUSD those that were billed and never traced. Both are at our rates.
	TracedUSD   float64 `json:"traced_usd"`
	UntracedUSD float64 `json:"untraced_usd"`
	// FeesUSD is for searches and other tools. If the export does not list those, it is the known ones at our rates.
	FeesUSD float64 `json:"fees_usd"`
	// RatesUSD is what was charged for the tokens, less their cost at our rates. A discount is negative.
	RatesUSD float64 `json:"rates_usd"`
	// UnexplainedUSD is the rest, with credits and taxes.
	UnexplainedUSD float64 `json:"unexplained_usd"`
}

// Item is one model, fee or credit over the whole invoice. Name is empty for dollars that name nothing.
type Item struct {
	Provider string  `json:"provider,omitempty"`
	Name     string  `json:"name"`
	USD      float64 `json:"usd"`
	Parts    Parts   `json:"parts"`
}

// Chargeback shares an invoice among the owners of its calls, in whole cents.
type Chargeback struct {
	// Lines are in order of size. With UnallocatedUSD, which no traced call has caused, they add up to the invoice.
	Lines          []Share `json:"lines"`
	UnallocatedUSD float64 `json:"unallocated_usd"`
}

// Share is what the calls of one owner were charged.
type Share struct {
	Name string  `json:"name"`
	USD  float64 `json:"usd"`
}

func (p *Parts) fields() []*float64 {
	return []*float64{&p.TracedUSD, &p.UntracedUSD, &p.FeesUSD, &p.RatesUSD, &p.UnexplainedUSD}
}

func (p *Parts) sum() (usd float64) {
	for _, part := range p.fields() {
		usd += *part
	}
	return usd
}

func (p *Parts) add(q Parts) {
	for i, part := range p.fields() {
		*part += *q.fields()[i]
	}
}

// account adds up the lines of an invoice.
type account struct {
	Invoice
	// places has the position of each item.
	places map[itemID]int
	// variances has that of the traced part of each item, on a sample.
	variances map[itemID]float64
	shares    map[string]float64
	period    period
	// These are for the notes, and for the verdict.
	adjustments, beyondTraces, unpriced, offInvoice, withoutRatio, roughRates, beyondRates float64
	unknownCalls, strangers                                                                int
	unresolved                                                                             float64
}

type itemID struct {
	provider string
	itemKey
	// kind is set for the rows that no call belongs on.
	kind CostKind
}

func (v *invoicer) result(traced *coverage, isSampled bool) (*Invoice, *Chargeback) {
	a := &account{places: map[itemID]int{}, variances: map[itemID]float64{}, shares: map[string]float64{}, period: noTime, strangers: v.strangers}
	for _, s := range v.issuers {
		v.addLines(a, s, traced, isSampled)
		a.addOthers(s)
	}
	if v.invoiceUSD != nil && reconcile.Cents(*v.invoiceUSD) != reconcile.Cents(a.Parts.sum()) {
		a.addItem(itemID{kind: "typed"}, "the typed total, less the exports", Parts{UnexplainedUSD: *v.invoiceUSD - a.Parts.sum()})
	}
	a.USD, a.ElsewhereUSD = reconcile.Cents(a.Parts.sum()), reconcile.Cents(v.elsewhere)
	estimate := v.sample.dollars.Estimate()
	a.MarginUSD, a.SampleTooSmall = reconcile.Cents(estimate.Margin), v.sample.isTooSmall()
	if a.period != allTime && a.period != noTime {
		a.Start, a.End = time.Unix(a.period.start, 0).UTC(), time.Unix(a.period.end, 0).UTC()
	}
	a.Matches = !a.SampleTooSmall && a.isWithin(v.tolerance, estimate.Spread)
	a.Notes = a.notes()
	a.roundToCents()
	if v.ownerOf == nil {
		return &a.Invoice, nil
	}
	return &a.Invoice, a.chargeback()
}

func (v *invoicer) addLines(a *account, s *issuer, traced *coverage, isSampled bool) {
	all := v.evidenceOf(s, isSampled)
	p, deviations := v.pricingOf(s, all, isSampled), sampling.Quantile(sampling.Risk/float64(max(len(all), 1)))
	left := s.afterDiscounts(all)
	for _, e := range all {
		parts, rate := p.settle(e, deviations)
		rate.tokensUSD, rate.unpriced = rate.tokensUSD*left[e], rate.unpriced*left[e]
		key := e.key()
		key.period = period{}
		id := itemID{provider: s.provider, itemKey: key}
		a.addItem(id, e.lines[0].title(), parts)
		a.variances[id] += e.variance
		a.note(e, parts, p, traced)
		for _, l := range e.lines {
			for owner, w := range l.shares {
				a.shares[owner] += w.times(rate)
			}
		}
	}
	for _, p := range s.periods {
		a.period = a.period.with(p)
	}
}

func (l *itemLine) title() string {
	if l.isBatch {
		return cmp.Or(l.label, "all models") + " (batch)"
	}
	return l.label
}

func (a *account) addOthers(s *issuer) {
	for _, c := range s.others {
		var parts Parts
		switch c.Kind {
		case CostOfFee:
			parts.FeesUSD = c.USD
		case CostOfDiscount:
			parts.RatesUSD = c.USD
		default:
			parts.UnexplainedUSD, a.adjustments = c.USD, a.adjustments+c.USD
		}
		name := cmp.Or(c.Description, string(c.Kind))
		a.addItem(itemID{s.provider, itemKey{release: release{name: name}}, c.Kind}, name, parts)
	}
}

func (a *account) addItem(id itemID, name string, parts Parts) {
	if _, ok := a.places[id]; !ok {
		a.places[id], a.Items = len(a.Items), append(a.Items, Item{Provider: id.provider, Name: name})
	}
	a.Items[a.places[id]].Parts.add(parts)
	a.Parts.add(parts)
}

// note keeps what the notes say of a line.
func (a *account) note(e *evidence, parts Parts, p *pricing, traced *coverage) {
	if p.common.Closeness > reconcile.Exactly && !e.count.isPriced && e.listUSD == 0 {
		a.roughRates += parts.RatesUSD
	}
	switch {
	case e.isUnpriced():
		a.unpriced += parts.UnexplainedUSD
	case e.usd == 0:
		a.offInvoice -= parts.UnexplainedUSD
	case p.read(e).isBeyondRates:
		a.beyondRates += parts.UnexplainedUSD
	case len(e.lines) == 1 && traced.outside(e.key().period) == 1:
		a.beyondTraces += parts.UntracedUSD
	case p.common.Lines == 0 && !e.isLeftover:
		a.withoutRatio += parts.UnexplainedUSD
	}
	for _, l := range e.lines {
		for _, m := range l.models {
			a.unknownCalls, a.unresolved = a.unknownCalls+m.shown.UnknownCalls, a.unresolved+pairOf(&m.shown.Unresolved).size()
		}
	}
}

func (a *account) notes() (list []string) {
	for _, n := range []struct {
		usd           float64
		before, after string
	}{
		{a.beyondTraces, "Of what was never traced, ", " is from before the first trace or after the last. Add those traces, or compare only the days that they cover."},
		{a.adjustments, "What is unexplained includes ", " of credits, refunds and taxes."},
		{a.unpriced, "What is unexplained includes ", " on lines whose calls lack a rate. A model's dollars are then charged back by its tokens."},
		{a.beyondRates, "What is unexplained includes ", " on lines whose dollars are too far from the cost of their tokens for a difference in rates. Check the amounts, and that the spans record the tier. If your rates do differ so much, give them as your own."},
		{a.offInvoice, "The invoice has no line for ", " of calls that seem to belong on it, so that is taken off what is unexplained. Another account may have paid for them, or the invoice may name their model otherwise."},
		{a.roughRates, "A difference in rates of ", " rests on lines that agree only roughly. Untraced calls that are spread evenly would hide in it. A usage export beside the costs would tell."},
		{a.withoutRatio, "Nothing shows whether a difference of ", " is in the rates or in the tokens. A cost export by day and model, with a usage export beside it, would tell."},
	} {
		if reconcile.Cents(n.usd) != 0 {
			list = append(list, n.before+english.Cents(n.usd)+n.after)
		}
	}
	for _, n := range []struct {
		count               int
		before, noun, after string
	}{
		{a.unknownCalls, "Usage is missing or suspect on ", "call", " of this invoice"},
		{int(a.unresolved), "The calls of this invoice have another ", "unresolved token", ""},
		{a.strangers, "Nothing shows which provider served ", "call", " of this period"},
	} {
		if n.count > 0 {
			list = append(list, n.before+english.Plural(n.count, n.noun)+n.after+", so a part of what seems untraced or unexplained may be theirs.")
		}
	}
	return list
}

// isWithin holds the whole invoice to its margin, and each item to its own, so that their errors cannot cancel.
// The spread is the variance that a dollar of calls brings to a sample.
func (a *account) isWithin(tolerance, spread float64) bool {
	deviations := sampling.Quantile(sampling.Risk / float64(max(len(a.variances), 1)))
	var beyondMargins float64
	for id, i := range a.places {
		if id.kind == CostOfAdjustment {
			continue
		}
		p := &a.Items[i].Parts
		margin := deviations * math.Sqrt(a.varianceOf(id, spread))
		beyondMargins += max(p.UntracedUSD+math.Abs(p.UnexplainedUSD)-margin, 0)
	}
	gap := a.Parts.UntracedUSD + a.Parts.UnexplainedUSD - a.adjustments
	allowed := max(tolerance*math.Abs(a.Parts.sum()-a.adjustments), 0.01)
	return math.Abs(gap) <= allowed+a.MarginUSD && beyondMargins <= allowed
}

// varianceOf asks how far off an item could be if the invoice were right, since a sample that has missed a model's traces does not know it.
func (a *account) varianceOf(id itemID, spread float64) float64 {
	variance, isForCalls := a.variances[id]
	if !isForCalls {
		return 0
	}
	p := &a.Items[a.places[id]].Parts
	if p.TracedUSD > 0 {
		spread = variance / p.TracedUSD
	}
	missing := max(p.UntracedUSD+p.UnexplainedUSD, 0)
	return variance + spread*missing
}

func (a *account) roundToCents() {
	var amounts []*float64
	for i := range a.Items {
		a.Items[i].USD = a.Items[i].Parts.sum()
		amounts = append(amounts, &a.Items[i].USD)
	}
	reconcile.Apportion(a.USD, a.Parts.fields()...)
	reconcile.Apportion(a.USD, amounts...)
	for i := range a.Items {
		reconcile.Apportion(a.Items[i].USD, a.Items[i].Parts.fields()...)
	}
	a.Items = slices.DeleteFunc(a.Items, func(it Item) bool { return it.Parts == Parts{} })
	slices.SortStableFunc(a.Items, func(x, y Item) int { return cmp.Compare(math.Abs(y.USD), math.Abs(x.USD)) })
}

func (a *account) chargeback() *Chargeback {
	c := &Chargeback{Lines: make([]Share, len(a.shares))}
	amounts := make([]*float64, len(c.Lines))
	var allocated float64
	for i, name := range slices.Sorted(maps.Keys(a.shares)) {
		c.Lines[i], amounts[i] = Share{name, a.shares[name]}, &c.Lines[i].USD
		allocated += a.shares[name]
	}
	reconcile.Apportion(allocated, amounts...)
	c.UnallocatedUSD = reconcile.Cents(a.USD - reconcile.Cents(allocated))
	slices.SortStableFunc(c.Lines, func(x, y Share) int { return cmp.Compare(y.USD, x.USD) })
	return c
}
