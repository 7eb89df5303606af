package main

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/genaiusage/genaiusage/internal/english"
	"github.com/genaiusage/genaiusage/internal/reconcile"
)

// chart has a bar for each day, or for each few days if there are many. It is of dollars, or of tokens if nothing has a price.
type chart struct {
	Title       string
	Bars        []bar
	Ticks       []string
	First, Last string
	// These name the marks in the key. One that is empty is not drawn.
	Counted, Flat, Billed string
	HasMargin, HasDoubt   bool
	// HasOthers is whether the bars have calls that are on no invoice.
	HasOthers bool
	// LeftOut counts the days that lie too far from the others to be drawn.
	LeftOut int
}

// bar has its heights in percent. Its margin runs from Low upwards.
type bar struct {
	Counted, Flat, Billed, Low, Margin float64
	IsInDoubt                          bool
	Title                              string
}

// heights are those of a bar, in dollars or in tokens.
type heights struct {
	counted, flat, billed, variance float64
	isInDoubt                       bool
}

// Days that are more than widestGap apart are not drawn together.
const maxBars, widestGap = 62, 92

func numberOf(d *day) int64 {
	t, _ := time.Parse(time.DateOnly, d.Date) // it was written so
	return t.Unix() / secondsInDay
}

func dateOf(day int64) string { return time.Unix(day*secondsInDay, 0).UTC().Format(time.DateOnly) }

// busiestStretch returns the days around most of the calls, since a span with a wrong clock may be from any year.
func busiestStretch(days []day) (best []day) {
	days = slices.DeleteFunc(slices.Clone(days), func(d day) bool { return d.Date == "" })
	var start int
	var calls, most int64
	for i := range days {
		if i > 0 && numberOf(&days[i])-numberOf(&days[i-1]) > widestGap {
			start, calls = i, 0
		}
		calls += max(days[i].Calls, 1)
		if calls >= most {
			best, most = days[start:i+1], calls
		}
	}
	return best
}

// chart returns nil if no call has a time.
func (r *report) chart() *chart {
	days := busiestStretch(r.Days)
	if days == nil {
		return nil
	}
	first, last := numberOf(&days[0]), numberOf(&days[len(days)-1])
	daysInBar := (last-first)/maxBars + 1
	c := r.chartKey(days, daysInBar)
	inDollars, write := r.Cost.PricedCalls > 0, whole
	if inDollars {
		write = english.Dollars
	}
	bars, highest := make([]heights, (last-first)/daysInBar+1), noise
	for i := range days {
		h := &bars[(numberOf(&days[i])-first)/daysInBar]
		h.add(&days[i], inDollars, c.Billed == invoiced)
		highest = max(highest, h.counted+math.Sqrt(h.variance), h.flat, h.billed)
	}
	top := roundUp(highest)
	for _, n := range []float64{top, top / 2, 0} {
		c.Ticks = append(c.Ticks, tickOf(n, inDollars))
	}
	height := func(n float64) float64 { return math.Round(1000*max(n, 0)/top) / 10 }
	for at, h := range bars {
		margin := math.Sqrt(h.variance)
		title := dateOf(first+int64(at)*daysInBar) + ": " + c.Counted + " " + write(h.counted) + cellIf(margin > 0, " ± "+write(margin)) + cellIf(h.isInDoubt, " and perhaps more") +
			cellIf(c.Flat != "", ". "+c.Flat+" "+write(h.flat)) + cellIf(c.Billed != "", ". "+c.Billed+" "+write(h.billed)) + "."
		low := height(h.counted - margin)
		c.Bars = append(c.Bars, bar{height(h.counted), height(h.flat), height(h.billed), low, math.Round(10*(height(h.counted+margin)-low)) / 10, h.isInDoubt, title})
		c.HasMargin, c.HasDoubt = c.HasMargin || margin > 0, c.HasDoubt || h.isInDoubt
	}
	return c
}

const invoiced = "Invoiced"

// chartKey returns a chart that has its words, and no bars yet.
func (r *report) chartKey(days []day, daysInBar int64) *chart {
	c := &chart{
		Title: "Cost", First: days[0].Date, Last: days[len(days)-1].Date, LeftOut: len(r.Days) - len(days),
		Counted: "Counted", Flat: cellIf(size(r.FlatSum) > 0, "What a dashboard shows"),
	}
	hasExport := slices.ContainsFunc(days, func(d day) bool { return d.Export != amount{} })
	switch {
	case r.Cost.PricedCalls == 0:
		c.Title, c.Billed = "Tokens", cellIf(hasExport, "Billed tokens")
	case slices.ContainsFunc(days, func(d day) bool { return d.InvoicedUSD != nil }):
		c.Billed, c.HasOthers = invoiced, r.Invoice.ElsewhereUSD > 0
	case hasExport:
		c.Billed = "The usage export, at our rates"
	}
	if daysInBar == 1 {
		c.Title += " by day"
	} else {
		c.Title += " for every " + english.Plural(daysInBar, "day")
	}
	if r.Sampling != nil {
		c.Title, c.Counted = c.Title+", as an estimate", "Estimate"
	}
	return c
}

func (h *heights) add(d *day, inDollars, isInvoiced bool) {
	of := func(a amount) float64 {
		if inDollars {
			return a.USD
		}
		return a.Tokens
	}
	h.counted, h.flat, h.variance = h.counted+of(d.Counted), h.flat+of(d.Flat), h.variance+of(d.Margin)*of(d.Margin)
	h.isInDoubt = h.isInDoubt || d.UnknownCalls > 0 || d.UnresolvedTokens > 0 || inDollars && d.UnpricedCalls > 0
	if isInvoiced {
		h.billed += valueOr0(d.InvoicedUSD)
	} else {
		h.billed += of(d.Export)
	}
}

func whole(n float64) string { return english.Number(reconcile.Round(n)) }

// roundUp returns a round number that is not below n.
func roundUp(n float64) float64 {
	step := math.Pow(10, math.Floor(math.Log10(n)))
	if n < 3*step {
		step /= 5
	}
	return math.Ceil(n/step) * step
}

func tickOf(n float64, inDollars bool) string {
	if isFraction := math.Abs(n-math.Round(n)) > 1e-9; inDollars && isFraction {
		return english.Dollars(n)
	}
	return cellIf(inDollars, "$") + abbreviated(n)
}

func abbreviated(n float64) string {
	for _, unit := range []string{"", "k", "M", "B"} {
		if n < 1000 || unit == "B" {
			return strconv.FormatFloat(n, 'f', -1, 32) + unit
		}
		n /= 1000
	}
	return ""
}
