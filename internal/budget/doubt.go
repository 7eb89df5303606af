package budget

import (
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/match"
	"github.com/genaiusage/genaiusage/internal/tariff"
)

// doubt puts a cautious figure on what is unresolved, unknown or unpriced. docs/budgets.md states these figures.
type doubt struct {
	largest figure.Pair
	// rates are the highest of the calls that had unresolved or unknown usage.
	rates       rates
	unpricedUSD float64
}

// rates are in dollars a token.
type rates struct{ in, out float64 }

var (
	// leastUnknown is what an unknown call counts for, unless the budget has had a larger call.
	leastUnknown = figure.Pair{In: figure.Of(10_000), Out: figure.Of(1_000)}
	// cautious are the rates for what has none. Few models cost more.
	cautious = rates{15e-6, 75e-6}
)

func (r rates) usd(p figure.Pair) float64 { return float64(p.In.N())*r.in + float64(p.Out.N())*r.out }

func doubtOf(c *match.Call, prices tariff.Tariff) *doubt {
	d := &doubt{largest: c.Sum.Total.Pair()}
	if !c.IsOneCall {
		d.largest = figure.Pair{}
	}
	if c.Sum.Cost.Unpriced > 0 {
		d.unpricedUSD = cautious.usd(c.Sum.Total.Pair())
	}
	if c.Sum.Unknown > 0 || c.Sum.Unresolved.Any() {
		d.rates = rates{rateOf(c, prices, figure.Input, cautious.in), rateOf(c, prices, figure.Output, cautious.out)}
	}
	return d
}

// Few texts have fewer bytes in a token. A request that seems to have more tokens is mostly images, which have far fewer.
const bytesInToken, mostByLength = 3, 250_000

func doubtOfRequest(bytes int64) *doubt {
	return &doubt{largest: figure.Pair{In: figure.Of(min(max(bytes, 0)/bytesInToken, mostByLength))}}
}

// rateOf returns that of one side of c, or else the fallback.
func rateOf(c *match.Call, prices tariff.Tariff, side int, fallback float64) float64 {
	const sample = 10_000
	var usage figure.Figure
	usage[side] = figure.Of(sample)
	if cost := prices.FlatCostOf(c, &usage); cost.Priced > cost.Unpriced+cost.FromSpans {
		return cost.Nanodollars.Dollars() / sample
	}
	return fallback
}

func (d *doubt) add(more *doubt) {
	d.largest, d.unpricedUSD = d.largest.Max(more.largest), d.unpricedUSD+more.unpricedUSD
	d.rates = rates{max(d.rates.in, more.rates.in), max(d.rates.out, more.rates.out)}
}

// tokens returns what may have been used on top of the total.
func (d *doubt) tokens(spent *figure.Sum) figure.Pair {
	each, calls := d.largest.Max(leastUnknown), int64(spent.Unknown)
	return spent.Unresolved.Plus(figure.Pair{In: figure.Of(calls * each.In.N()), Out: figure.Of(calls * each.Out.N())})
}

func (d *doubt) usd(tokens figure.Pair) float64 { return d.rates.usd(tokens) + d.unpricedUSD }
