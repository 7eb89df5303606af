package bill

import (
	"cmp"
	"maps"
	"slices"

	"github.com/genaiusage/genaiusage/internal/reconcile"
)

// This file finds how a provider's rates differ from ours, where only its dollars show that.

// feeHabit is what an export does with fees that it does not list.
type feeHabit int

const (
	feesAtOurRates feeHabit = iota
	// feesWithTokens have the same discount as the tokens.
	feesWithTokens
	feesLeftOut
	// feesInLeftovers are in the rows that name no model.
	feesInLeftovers
)

// pricing is what the lines of one provider say of its rates.
type pricing struct {
	fees feeHabit
	// byModel has the ratios that the days of a model bear out by themselves.
	byModel          map[release]reconcile.Ratio
	common, searches reconcile.Ratio
}

// feesOf returns the fees among a line's dollars, at our rates: those that are charged so, and those that go with the rate of the tokens.
func (p *pricing) feesOf(e *evidence) (flat, scaled float64) {
	switch fees := max(e.traced.feesUSD, e.count.feesUSD); {
	case !e.holdsFees || p.fees == feesLeftOut || p.fees == feesInLeftovers:
		return 0, 0
	case p.fees == feesWithTokens:
		return 0, fees
	default:
		return min(fees, e.usd), 0
	}
}

// witnessOf sets a line's dollars beside some tokens, at our rates.
func (p *pricing) witnessOf(e *evidence, tokensUSD float64) reconcile.Witness {
	flat, scaled := p.feesOf(e)
	return reconcile.Witness{Charged: e.usd - flat, Ours: tokensUSD + scaled, Rounding: e.rounding}
}

// knownTokensUSD returns the cost at our rates of all the tokens that are known to be on a line.
func (e *evidence) knownTokensUSD() float64 {
	if e.count.isPriced {
		return e.count.usd
	}
	return e.traced.tokensUSD
}

// fewUnpriced is the share of a line's tokens that may lack a rate, before its dollars say nothing of the others.
const fewUnpriced = 0.005

func (e *evidence) isUnpriced() bool { return e.traced.unpriced > fewUnpriced*e.tokens }

// pricingOf takes the habit under which the most lines agree. Chance moves the lines of a sample too far for any ratio to show.
func (v *invoicer) pricingOf(s *issuer, all []*evidence, isSampled bool) *pricing {
	var lines []*evidence
	var searches []reconcile.Witness
	for _, e := range all {
		switch {
		case e.usd <= 0 || isSampled && !e.count.isPriced:
		case e.key().isSearches && e.traced.feesUSD > 0:
			searches = append(searches, reconcile.Witness{Charged: e.usd, Ours: e.traced.feesUSD, Rounding: e.rounding})
		case e.knownTokensUSD() > 0 && !e.isUnpriced() && !e.isLeftover:
			lines = append(lines, e)
		}
	}
	best := pricingUnder(feesAtOurRates, lines)
	for _, habit := range []feeHabit{feesWithTokens, feesLeftOut} {
		if p := pricingUnder(habit, lines); p.common.Lines > best.common.Lines {
			best = p
		}
	}
	if !s.listsSearches && leftoversAreFees(all) {
		best = pricingUnder(feesInLeftovers, lines)
	}
	best.common, best.searches = cmp.Or(best.common, v.discountOf(s, best, lines), best.asOurs(lines)), reconcile.SharedRatio(searches, reconcile.Exactly)
	return best
}

// leftoversAreFees reports whether the rows that name no model, and have no calls, come to the known fees.
func leftoversAreFees(all []*evidence) bool {
	var sum reconcile.Witness
	for _, e := range all {
		sum.Ours += e.traced.feesUSD
		if e.isBareLeftover() {
			sum.Charged, sum.Rounding = sum.Charged+e.usd, sum.Rounding+e.rounding
		}
	}
	return sum.Charged > 0 && sum.Ours > 0 && ourRates.Fits(sum)
}

func (e *evidence) isBareLeftover() bool { return e.isLeftover && e.tokens == 0 }

// finest is the share of a line by which rounding may put it off, for it to show a ratio of its model's own.
const finest = 0.005

func pricingUnder(habit feeHabit, lines []*evidence) *pricing {
	p := &pricing{fees: habit, byModel: map[release]reconcile.Ratio{}}
	byModel := map[release][]reconcile.Witness{}
	for _, e := range lines {
		if w := p.witnessOf(e, e.knownTokensUSD()); w.Rounding < finest*w.Charged {
			byModel[e.key().release] = append(byModel[e.key().release], w)
		}
	}
	var lowest reconcile.Ratio
	for model, witnesses := range byModel {
		r := reconcile.SharedRatio(witnesses, reconcile.Exactly)
		if r.Lines == 0 || !reconcile.DifferInSize(slices.DeleteFunc(witnesses, func(w reconcile.Witness) bool { return !r.Fits(w) })) {
			continue
		}
		p.byModel[model] = r
		if lowest.Lines == 0 || r.Value < lowest.Value {
			lowest = r
		}
	}
	p.common = cmp.Or(reconcile.SharedRatio(p.witnessesOf(lines), reconcile.Exactly), lowest)
	// Where a job runs untraced on every day, a few of the days may share a higher ratio by chance.
	maps.DeleteFunc(p.byModel, func(model release, r reconcile.Ratio) bool {
		return r.Value > p.common.Value && 2*r.Lines < len(byModel[model])
	})
	return p
}

func (p *pricing) witnessesOf(lines []*evidence) (list []reconcile.Witness) {
	for _, e := range lines {
		if w := p.witnessOf(e, e.knownTokensUSD()); w.Charged > 0 {
			list = append(list, w)
		}
	}
	return list
}

// asOurs finds that a provider charges our rates, if half of the lines do. That is no chance even on one line.
func (p *pricing) asOurs(lines []*evidence) reconcile.Ratio {
	r := ourRates
	r.Lines = len(slices.DeleteFunc(p.witnessesOf(lines), func(w reconcile.Witness) bool { return !ourRates.Fits(w) }))
	if r.Lines == 0 || 2*r.Lines < len(lines) {
		return reconcile.Ratio{}
	}
	return r
}

// discountOf looks for a ratio on weaker evidence: that of lines which agree only roughly, or of the input and output of a few.
// Untraced calls would look the same as higher rates there, so it finds only lower ones.
func (v *invoicer) discountOf(s *issuer, p *pricing, lines []*evidence) reconcile.Ratio {
	r := reconcile.SharedRatio(p.witnessesOf(lines), max(v.tolerance, reconcile.Exactly))
	if r.Lines == 0 && len(lines) <= 3 {
		var sides []reconcile.Witness
		for _, e := range lines {
			sides = append(sides, v.sidesOf(s, e)...)
		}
		r = reconcile.SharedRatio(sides, reconcile.Exactly)
	}
	if r.Value > 1+reconcile.Exactly {
		return reconcile.Ratio{}
	}
	return r
}
