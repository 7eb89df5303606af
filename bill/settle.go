package bill

import (
	"cmp"
	"math"

	"github.com/genaiusage/genaiusage/internal/reconcile"
)

// reading is what a line has billed.
type reading struct {
	// tokensUSD is all its tokens at our rates, and rate is what the provider charged for each dollar of that.
	tokensUSD, rate float64
	// isBeyondRates is whether its dollars are too far from those tokens for any rate.
	isBeyondRates bool
}

// read goes by the best evidence that a line has. Where that shows nothing, it claims only the traced calls at our rates.
func (p *pricing) read(e *evidence) reading {
	model, known := e.key().release, e.knownTokensUSD()
	own, ratio := p.byModel[model], cmp.Or(p.byModel[model], p.common)
	w := p.witnessOf(e, known)
	switch {
	case e.isLeftover, e.isUnpriced():
		return reading{tokensUSD: e.traced.tokensUSD, rate: 1}
	case e.count.isPriced && known > 0 && model.name != "":
		return p.wholly(e, known)
	case e.usd == 0:
		return reading{rate: 1}
	case e.listUSD > 0 && (own.Lines == 0 || !own.Fits(w)):
		flat, scaled := p.feesOf(e)
		return p.wholly(e, max(p.listAtOurRates(e)-flat-scaled, 1e-9))
	case known > 0 && (ratio.Lines > 0 && ratio.Fits(w) || ratio.Lines == 0 && ourRates.Fits(w)):
		return p.wholly(e, known)
	case ratio.Lines > 0 && e.count.isPriced:
		return reading{tokensUSD: known, rate: ratio.Value}
	case ratio.Lines > 0:
		_, scaled := p.feesOf(e)
		return reading{tokensUSD: max(w.Charged/ratio.Value-scaled, 0), rate: ratio.Value}
	case e.tokens == 0 && !e.count.isPriced:
		return reading{tokensUSD: w.Charged, rate: 1}
	}
	return reading{tokensUSD: known, rate: 1}
}

// wholly puts all the dollars of a line down to some tokens, which may have been free. If no rate can do that,
// the tokens have the rate of the other lines, and the rest is left unexplained.
func (p *pricing) wholly(e *evidence, tokensUSD float64) reading {
	if w := p.witnessOf(e, tokensUSD); w.Charged == 0 || w.MayBeRates() {
		return reading{tokensUSD: tokensUSD, rate: w.Charged / w.Ours}
	}
	usual := cmp.Or(p.byModel[e.key().release], p.common, ourRates)
	return reading{tokensUSD: tokensUSD, rate: usual.Value, isBeyondRates: true}
}

var ourRates = reconcile.Ratio{Value: 1, Closeness: reconcile.Exactly}

// listAtOurRates takes list amounts that differ from the calls' cost by no more than rounding for that cost.
func (p *pricing) listAtOurRates(e *evidence) float64 {
	flat, scaled := p.feesOf(e)
	traced := e.traced.tokensUSD + flat + scaled
	if traced > 0 && ourRates.Fits(reconcile.Witness{Charged: e.listUSD, Ours: traced, Rounding: e.rounding}) {
		return traced
	}
	return e.listUSD
}

// settle returns the parts of a line, and what its calls are charged for each unit of their weight.
// A sample may be off by so many standard deviations.
func (p *pricing) settle(e *evidence, deviations float64) (parts Parts, rate weight) {
	if e.key().isSearches {
		return Parts{FeesUSD: e.usd}, weight{feesUSD: p.searchRate(e)}
	}
	if p.fees == feesInLeftovers && e.isBareLeftover() {
		return Parts{FeesUSD: e.usd}, weight{}
	}
	r, traced := p.read(e), e.traced.tokensUSD
	flat, scaled := p.feesOf(e)
	parts = Parts{TracedUSD: traced, FeesUSD: flat + scaled, RatesUSD: (r.rate - 1) * (r.tokensUSD + scaled)}
	tracedShare := min(quotient(r.tokensUSD, traced), 1)
	if gap := r.tokensUSD - traced; e.variance > 0 && math.Abs(gap) <= deviations*math.Sqrt(e.variance) {
		tracedShare = quotient(r.tokensUSD, traced)
	} else if !e.isUnpriced() && !e.isLeftover {
		parts.UntracedUSD = max(gap+e.count.overUSD, 0)
	}
	parts.UnexplainedUSD = e.usd - parts.sum()

	// The calls cannot be charged more than the line has.
	charged := min(r.rate, quotient(e.usd-flat, r.tokensUSD+scaled))
	rate = weight{tokensUSD: charged * tracedShare, feesUSD: min(quotient(flat+scaled*charged, max(e.traced.feesUSD, e.count.feesUSD)), max(charged, 1))}
	if e.isUnpriced() && e.key().name != "" {
		rate = p.byTokens(e, rate)
	}
	if p.fees == feesInLeftovers {
		rate.feesUSD = 1
	}
	return parts, rate
}

// byTokens shares what a model's line has beyond its priced calls among the others, as far as its tokens were traced.
func (p *pricing) byTokens(e *evidence, rate weight) weight {
	if ratio := cmp.Or(p.byModel[e.key().release], p.common); ratio.Lines > 0 {
		rate.tokensUSD = min(ratio.Value, quotient(e.usd, e.traced.tokensUSD))
	}
	usd := e.usd
	if e.count.tokens > e.tokens {
		usd *= e.tokens / e.count.tokens
	}
	rate.unpriced = max(usd-e.traced.times(rate), 0) / e.traced.unpriced
	return rate
}

// searchRate leaves out of the calls' fees what the line has beyond their searches.
func (p *pricing) searchRate(e *evidence) float64 {
	all := quotient(e.usd, e.traced.feesUSD)
	if e.listUSD > 0 {
		return min(all, e.usd/e.listUSD)
	}
	ratio := cmp.Or(p.searches, ourRates)
	if ratio.Fits(reconcile.Witness{Charged: e.usd, Ours: e.traced.feesUSD, Rounding: e.rounding}) {
		return all
	}
	return min(all, ratio.Value)
}

// quotient is zero if there is nothing to divide by.
func quotient(a, b float64) float64 {
	if b <= 0 {
		return 0
	}
	return a / b
}
