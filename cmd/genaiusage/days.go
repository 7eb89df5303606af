package main

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/bill"
	"github.com/genaiusage/genaiusage/internal/english"
	"github.com/genaiusage/genaiusage/internal/reconcile"
	"github.com/genaiusage/genaiusage/internal/sampling"
)

// day is one in UTC. Its tokens are input and output together. If the traces are sampled, its figures are estimates for all traffic.
type day struct {
	// Date is empty for the calls that have no time.
	Date       string  `json:"date"`
	Calls      int64   `json:"calls"`
	CacheShare float64 `json:"cache_share"`
	Counted    amount  `json:"counted"`
	Margin     amount  `json:"margin,omitzero"`
	Flat       amount  `json:"flat_sum"`
	// Export has the tokens of a usage export, at our rates. It and InvoicedUSD are absent unless their export is by the day.
	Export      amount   `json:"usage_export,omitzero"`
	InvoicedUSD *float64 `json:"invoiced_usd,omitempty"`
	// These are never scaled.
	UnknownCalls     int   `json:"unknown_calls,omitempty"`
	UnpricedCalls    int   `json:"unpriced_calls,omitempty"`
	UnresolvedTokens int64 `json:"unresolved_tokens,omitempty"`
}

type amount struct {
	Tokens float64 `json:"tokens"`
	USD    float64 `json:"usd,omitempty"`
}

func (a amount) plus(b amount) amount { return amount{a.Tokens + b.Tokens, a.USD + b.USD} }

func (a amount) rounded() amount { return amount{math.Round(a.Tokens), math.Round(a.USD*1e9) / 1e9} }

const secondsInDay = 24 * 60 * 60

// dayLog adds up each day, by its number.
type dayLog map[int64]*daySum

type daySum struct {
	day
	tokens, usd          sampling.Sum
	calls, input, cached float64
}

func (l dayLog) at(t time.Time) *daySum {
	number := t.Unix() / secondsInDay
	if l[number] == nil {
		l[number] = &daySum{day: day{Date: cellIf(!t.IsZero(), t.UTC().Format(time.DateOnly))}}
	}
	return l[number]
}

// add takes a call, or a copy of one.
func (l dayLog) add(c *genaiusage.Call, t sampling.Trace, isCopy bool) {
	d := l.at(c.Start)
	d.Flat = d.Flat.plus(amount{t.Weight * float64(size(c.FlatSum)), t.Weight * c.FlatCost.USD})
	if isCopy {
		return
	}
	d.tokens.Add(t, float64(size(c.Usage)))
	d.usd.Add(t, c.Cost.USD)
	d.calls += t.Weight * float64(oneIf(c.Kind == genaiusage.KindRequest))
	d.input, d.cached = d.input+t.Weight*float(c.Usage.Input), d.cached+t.Weight*float(c.Usage.CacheRead)
	d.UnknownCalls, d.UnpricedCalls = d.UnknownCalls+oneIf(c.Unknown), d.UnpricedCalls+c.Cost.UnpricedCalls
	d.UnresolvedTokens += int64(size(c.Unresolved))
}

// longestDay is that on which the clocks go back.
const longestDay = 25 * time.Hour

func (l dayLog) addBill(b *billReport) {
	if b == nil || b.isTyped() || slices.ContainsFunc(b.Lines, func(c bill.Check) bool { return c.End.Sub(c.Start) > longestDay }) {
		return
	}
	for i := range b.Lines {
		if c := &b.Lines[i]; size(c.Billed) > 0 {
			d := l.at(middleOf(c.Start, c.End))
			d.Export = d.Export.plus(amount{float64(size(c.Billed)), valueOr0(c.BilledUSD)})
		}
	}
}

func middleOf(start, end time.Time) time.Time { return start.Add(end.Sub(start) / 2) }

func valueOr0(usd *float64) float64 {
	if usd == nil {
		return 0
	}
	return *usd
}

// addCosts leaves out the rows for longer periods, such as a month's tax. If those are most of the invoice, the days say nothing of it.
func (l dayLog) addCosts(costs []bill.Cost) {
	byIsDaily := map[bool]float64{}
	for _, c := range costs {
		byIsDaily[c.End.Sub(c.Start) <= longestDay] += math.Abs(c.USD)
	}
	if byIsDaily[true] < byIsDaily[false] {
		return
	}
	for _, c := range costs {
		if c.End.Sub(c.Start) <= longestDay && c.USD != 0 {
			d := l.at(middleOf(c.Start, c.End))
			usd := valueOr0(d.InvoicedUSD) + c.USD
			d.InvoicedUSD = &usd
		}
	}
}

func (l dayLog) inOrder() (days []day) {
	for _, number := range slices.Sorted(maps.Keys(l)) {
		sum := l[number]
		d, tokens, usd := sum.day, sum.tokens.Estimate(), sum.usd.Estimate()
		d.Counted, d.Margin = amount{tokens.Total, usd.Total}.rounded(), amount{tokens.Margin, usd.Margin}.rounded()
		d.Calls, d.CacheShare, d.Flat, d.Export = reconcile.Round(sum.calls), shareOf(sum.cached, sum.input), d.Flat.rounded(), d.Export.rounded()
		if d.InvoicedUSD != nil {
			*d.InvoicedUSD = reconcile.Cents(*d.InvoicedUSD)
		}
		days = append(days, d)
	}
	return days
}

// shareOf has four decimals, and is zero if there is no whole.
func shareOf(part, whole float64) float64 { return math.Round(1e4*part/max(whole, 1)) / 1e4 }

func (r *report) dayTable() *table {
	t := &table{Title: "day" + cellIf(r.Sampling != nil, ", as an estimate"), Columns: []string{"cost", "margin", "invoiced", "dashboard", "calls", "tokens", "cached"}}
	for _, d := range r.Days {
		usd := cost(genaiusage.Cost{USD: d.Counted.USD, PricedCalls: oneIf(d.Counted.USD > 0), UnpricedCalls: d.UnpricedCalls})
		t.add(cmp.Or(d.Date, "(no time)"), usd, cellIf(d.Margin.USD > 0, english.Dollars(d.Margin.USD)), cellIf(d.InvoicedUSD != nil, english.Cents(valueOr0(d.InvoicedUSD))),
			cellIf(d.Flat.USD > 0, english.Dollars(d.Flat.USD)), english.Number(d.Calls), whole(d.Counted.Tokens), cacheCell(d.CacheShare))
		if doubt := doubtWords(d.UnresolvedTokens > 0, d.UnknownCalls); doubt != "" {
			t.addDoubt(doubt, "", "", "", "", "", cellIf(d.UnresolvedTokens > 0, english.Number(d.UnresolvedTokens)))
		}
	}
	return t.withoutBlank("margin", "invoiced", "dashboard", "cached").withoutEmptyCosts()
}
