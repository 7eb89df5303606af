// Package tariff puts a price on calls that have been counted.
package tariff

import (
	"strings"

	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/match"
	"github.com/genaiusage/genaiusage/internal/modelname"
)

// Tariff prices a call in dollars. Nil prices nothing.
type Tariff func(Charge) (usd float64, ok bool)

// CostOf prices usage of c, with each model that was billed at its own rates.
func (t Tariff) CostOf(c *match.Call, usage figure.Figure) figure.Cost {
	if t == nil || !usage.Any() {
		return figure.Cost{}
	}
	terms, stated := c.Terms(usage.Pair())
	var cost figure.Cost
	for i := range terms.Others {
		other, part := &terms.Others[i], c.PartFor(&terms.Others[i])
		usage, cost, stated = usage.Beyond(&other.Tokens), cost.Plus(t.CostOf(&part, other.Tokens)), 0
	}
	switch {
	case terms.Charged.OK():
		return cost.Plus(figure.Cost{Nanodollars: terms.Charged, Stated: terms.Charged, Priced: 1})
	case !usage.Any():
		return cost
	case c.IsPart && c.Model == "":
		return figure.Cost{Unpriced: 1}
	}
	return cost.Plus(withStated(t.byName(c, ChargeOf(c, &usage, &terms)), stated))
}

// FlatCostOf prices a figure as it stands on a span of c, which is what a dashboard does.
func (t Tariff) FlatCostOf(c *match.Call, shown *figure.Figure) figure.Cost {
	if t == nil {
		return figure.Cost{}
	}
	terms, stated := c.Terms(shown.Pair())
	cost := withStated(t.byName(c, ChargeOf(c, shown, &terms)), stated)
	cost.Stated = cost.Nanodollars
	return cost
}

// agreement is the share by which two costs may differ and still be one, since frameworks round theirs.
const agreement = 0.005

// withStated sets beside a cost what a gateway or a framework has worked out, which stands in where a rate is missing.
func withStated(cost figure.Cost, stated figure.Count) figure.Cost {
	switch {
	case !stated.OK():
	case cost.Unpriced > 0 && stated > cost.Nanodollars:
		return figure.Cost{Nanodollars: stated, Stated: stated, Priced: 1, FromSpans: 1}
	case cost.Unpriced == 0 && float64(stated.Distance(cost.Nanodollars)) > max(agreement*float64(stated.N()), 1000):
		cost.Stated = stated
	}
	return cost
}

// byName prices a charge under the name that says most of the model which answered.
func (t Tariff) byName(c *match.Call, charge Charge) figure.Cost {
	answered, asked := c.Model, c.RequestModel
	if asked == "" || asked == answered {
		return t.Price(charge)
	}
	// Only the request's name has the region of a model on Bedrock.
	if strings.Contains(asked, answered) && modelname.Same(asked, answered) {
		answered, asked = asked, answered
	}
	charge.Model = answered
	cost := t.Price(charge)
	// A team's rates may know a model by its name without the date, or by that of its deployment.
	if cost.Priced == 0 && (!modelname.IsKnown(asked) || modelname.Same(asked, answered)) {
		charge.Model = asked
		return t.Price(charge)
	}
	return cost
}

// Price returns what a charge costs. If some parts of it have no rate, that is the cost of the rest, marked as incomplete.
func (t Tariff) Price(charge Charge) figure.Cost {
	if cost, ok := t.whole(charge); ok {
		return figure.Cost{Nanodollars: cost, Stated: cost, Priced: 1}
	}
	for _, rest := range [...]Charge{charge.withoutOtherTools(), charge.withoutFees(), charge.withoutParts()} {
		if rest == charge || rest.Input+rest.Output == 0 {
			continue
		}
		if cost, ok := t.whole(rest); ok {
			return figure.Cost{Nanodollars: cost, Stated: cost, Priced: 1, Unpriced: 1}
		}
	}
	return figure.Cost{Unpriced: 1}
}

func (t Tariff) whole(charge Charge) (figure.Count, bool) {
	usd, ok := t(charge)
	return figure.Nanodollars(usd), ok && usd >= 0
}

// Divide takes out of c what other models were billed for, and returns a call for each of them.
func (t Tariff) Divide(c *match.Call) (parts []match.Call) {
	if !c.HasTerms() || c.Sum.Calls == 0 {
		return nil
	}
	terms, _ := c.Terms(c.Sum.Total.Pair())
	for i := range terms.Others {
		other := &terms.Others[i]
		if other.Tokens.Any() && !other.Tokens.Pair().Exceeds(c.Sum.Total.Pair()) {
			part := c.PartFor(other)
			part.Sum = figure.Sum{Total: other.Tokens, Cost: t.CostOf(&part, other.Tokens)}
			c.Sum, parts = c.Sum.Beyond(&part.Sum), append(parts, part)
		}
	}
	return parts
}
