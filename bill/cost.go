package bill

import (
	"math"
	"slices"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/reconcile"
)

// priceOf prices what was billed. An export may not say which of its calls had a higher rate, for
// their size or otherwise. It then takes over whatever the traced calls cost beyond the lowest rates.
func (r *Reconciler) priceOf(row *row) *float64 {
	if r.prices == nil || row.billed == nil || row.name == "" {
		return nil
	}
	return r.priceBeside(row, row.billedRows(), row.calls.scaled.usd)
}

// priceBeside prices some rows of a line whose traced calls cost so much.
func (c *config) priceBeside(row *row, rows []Row, tracedUSD float64) *float64 {
	listed, ok := c.priceRows(rows)
	if !ok {
		return nil
	}
	traced := row.calls.plainCharge(&row.billed[0])
	lowestOfTraced, ok := c.prices.Price(traced)
	if isPriced := ok && lowestOfTraced > 0 && row.calls.shown.Cost.UnpricedCalls == 0; !isPriced {
		return rounded(listed)
	}
	surcharge := tracedUSD - lowestOfTraced
	switch {
	case slices.ContainsFunc(rows, func(r Row) bool { return !r.Charge.IsTotal }):
		surcharge = 0
	case slices.ContainsFunc(rows, hasOwnRates):
		surcharge = row.calls.scaled.usdForSize
	}
	// If less was billed than was traced, only that share of the surcharge was.
	return rounded(listed + surcharge*min(listed/lowestOfTraced, 1))
}

// hasOwnRates reports whether a row says that it was priced otherwise than plain text is.
func hasOwnRates(r Row) bool {
	c := r.Charge
	plain := genaiusage.Charge{
		Provider: c.Provider, Model: c.Model, At: c.At, IsTotal: c.IsTotal,
		Input: c.Input, Output: c.Output, CacheRead: c.CacheRead, CacheWrite: c.CacheWrite,
	}
	return c != plain
}

// billedRows gives a bill that lists no cache the same share of it as the traced calls have.
func (r *row) billedRows() (rows []Row) {
	input := max(r.calls.estimate()[0], 1)
	read, write := r.calls.scaled.cache.Read/input, r.calls.scaled.cache.Write/input
	for i := range r.billed {
		l := &r.billed[i]
		for _, row := range l.rows() {
			c := &row.Charge
			if l.Usage.CacheRead == absent {
				c.CacheRead = reconcile.Round(read * float64(c.Input))
			}
			if l.Usage.CacheWrite == absent {
				c.CacheWrite = reconcile.Round(write * float64(c.Input))
			}
			rows = append(rows, row)
		}
	}
	return rows
}

func (c *config) priceRows(rows []Row) (usd float64, ok bool) {
	for _, row := range rows {
		one, ok := c.prices.Price(row.Charge)
		if !ok {
			return 0, false
		}
		usd += one
	}
	return usd, true
}

// plainCharge returns the charge for the calls of t, as if they were all of the usual kind on a line.
func (t *tally) plainCharge(of *Line) genaiusage.Charge {
	l := Line{Start: of.Start, Provider: of.rows()[0].Charge.Provider, Model: of.Model, Batch: of.Batch, Usage: t.estimate().usage()}
	c := l.plainCharge()
	c.CacheRead, c.CacheWrite = reconcile.Round(t.scaled.cache.Read), reconcile.Round(t.scaled.cache.Write)
	return c
}

// shortestLongPrompt is below any size at which a provider's rates rise.
const shortestLongPrompt = 32_000

// usdForSize returns what a call cost beyond the rates for a short prompt.
func (r *Reconciler) usdForSize(c *genaiusage.Call) float64 {
	if r.prices == nil || number(c.Usage.Input) < shortestLongPrompt {
		return 0
	}
	charge := c.FullCharge()
	long, _ := r.prices.Price(charge)
	charge.IsTotal = true
	short, _ := r.prices.Price(charge)
	return max(long-short, 0)
}

// rounded drops the noise of a sum.
func rounded(usd float64) *float64 {
	usd = math.Round(max(usd, 0)*1e9) / 1e9
	return &usd
}
