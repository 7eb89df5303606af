package rules

import (
	"cmp"
	"math"
	"time"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
)

// Charge has the fields of genaiusage.Charge, so that one converts to the other.
type Charge struct {
	Provider, Model                  string
	At                               time.Time
	Input, Output                    int64
	CacheRead, CacheWrite, Reasoning int64
	LongCacheWrite                   int64
	AudioInput, AudioOutput          int64
	IsTotal                          bool
}

// Tariff prices a call in dollars. Nil prices nothing.
type Tariff func(Charge) (usd float64, ok bool)

// Cost is in whole numbers, so that a sum does not depend on its order.
type Cost struct {
	Nanodollars      figure.Count
	Priced, Unpriced int
}

// Nanodollars rounds an amount that is not negative.
func Nanodollars(usd float64) figure.Count { return figure.Of(int64(math.Round(min(usd, 9e9) * 1e9))) }

// Dollars is the inverse of [Nanodollars].
func Dollars(nanodollars figure.Count) float64 { return float64(nanodollars.N()) / 1e9 }

// Plus returns c+d.
func (c Cost) Plus(d Cost) Cost {
	return Cost{c.Nanodollars.Plus(d.Nanodollars), c.Priced + d.Priced, c.Unpriced + d.Unpriced}
}

func (c Cost) beyond(d Cost) Cost {
	return Cost{c.Nanodollars.Beyond(d.Nanodollars), max(c.Priced-d.Priced, 0), max(c.Unpriced-d.Unpriced, 0)}
}

// costOf prices what e counts for. An advisor's tokens were billed on a model that the span does not name.
func (t Tariff) costOf(e *Entry) Cost {
	if t == nil || !e.Counted.Any() {
		return Cost{}
	}
	usage, parts, who := e.Counted, e.pricedParts(), e.attribution()
	usage[figure.Input], usage[figure.Output] = usage[figure.Input].Beyond(parts.Advisor.In), usage[figure.Output].Beyond(parts.Advisor.Out)
	cost := t.price(e, &who, &usage, parts)
	if parts.Advisor.Size() > 0 {
		cost.Unpriced = 1
	}
	return cost
}

// FlatCost prices a figure as a dashboard would: as it stands on the span.
func (t Tariff) FlatCost(e *Entry, who *Attribution, shown figure.Pair) Cost {
	if t == nil || !shown.Any() {
		return Cost{}
	}
	usage := e.Usage
	usage[figure.Input], usage[figure.Output] = shown.In, shown.Out
	return t.price(e, who, &usage, e.pricedParts())
}

func (t Tariff) price(e *Entry, who *Attribution, u *figure.Figure, parts *dialect.PricedParts) Cost {
	at, _ := e.Times()
	charge := Charge{
		who.Provider, who.Model, at, u[figure.Input].N(), u[figure.Output].N(), u[figure.CacheRead].N(), u[figure.CacheWrite].N(), u[figure.Reasoning].N(),
		parts.LongCacheWrite.N(), parts.Audio.In.N(), parts.Audio.Out.N(), !e.IsCall,
	}
	usd, ok := t(charge)
	if !ok && who.RequestModel != "" && who.RequestModel != who.Model {
		charge.Model = who.RequestModel // a provider may answer with a snapshot that is newer than the table
		usd, ok = t(charge)
	}
	if valid := usd >= 0; !ok || !valid {
		return Cost{Unpriced: 1}
	}
	return Cost{Nanodollars: Nanodollars(usd), Priced: 1}
}

var noPricedParts dialect.PricedParts

// pricedParts returns those of any record of the call of e.
func (e *Entry) pricedParts() *dialect.PricedParts {
	parts := e.More().PricedParts
	if e.IsCall {
		for _, record := range e.Group.Latest() {
			parts = cmp.Or(parts, record.More().PricedParts)
		}
	}
	return cmp.Or(parts, &noPricedParts)
}
