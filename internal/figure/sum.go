package figure

import "math"

// Sum is usage with its doubt.
type Sum struct {
	Total      Figure
	Unresolved Pair
	// Calls counts the model calls that have a span or a receipt, and Verified those that rest on a receipt.
	Calls, Verified int
	// Unknown counts the figures that are missing or suspect.
	Unknown int
	Cost    Cost
}

// Add adds t to s.
func (s *Sum) Add(t *Sum) {
	s.Total.Add(&t.Total)
	s.Unresolved, s.Cost = s.Unresolved.Plus(t.Unresolved), s.Cost.Plus(t.Cost)
	s.Calls, s.Verified, s.Unknown = s.Calls+t.Calls, s.Verified+t.Verified, s.Unknown+t.Unknown
}

// Beyond returns what s holds beyond t, part by part.
func (s *Sum) Beyond(t *Sum) Sum {
	return Sum{
		Total: s.Total.Beyond(&t.Total), Unresolved: s.Unresolved.Beyond(t.Unresolved), Cost: s.Cost.Beyond(t.Cost),
		Calls: max(s.Calls-t.Calls, 0), Verified: max(s.Verified-t.Verified, 0), Unknown: max(s.Unknown-t.Unknown, 0),
	}
}

// IsNothing reports whether s adds to no counter.
func (s *Sum) IsNothing() bool {
	tokens := s.Total.Pair().Plus(s.Unresolved).Size() > 0 || s.Total.Cache() > 0 || s.Total[Reasoning].N() > 0
	return !tokens && s.Calls+s.Verified+s.Unknown+s.Cost.Unpriced == 0 && s.Cost.Nanodollars.N() == 0
}

// Cost is in whole numbers, so that a sum does not depend on its order.
type Cost struct {
	Nanodollars Count
	// Stated is what Nanodollars would be with the costs that gateways and frameworks wrote on the spans.
	Stated           Count
	Priced, Unpriced int
	// FromSpans counts the priced calls that have such a cost, for lack of a rate.
	FromSpans int
}

// Plus returns c+d.
func (c Cost) Plus(d Cost) Cost {
	return Cost{c.Nanodollars.Plus(d.Nanodollars), c.Stated.Plus(d.Stated), c.Priced + d.Priced, c.Unpriced + d.Unpriced, c.FromSpans + d.FromSpans}
}

// Beyond returns what c holds beyond d, part by part.
func (c Cost) Beyond(d Cost) Cost {
	return Cost{
		c.Nanodollars.Beyond(d.Nanodollars), c.Stated.Beyond(d.Stated),
		max(c.Priced-d.Priced, 0), max(c.Unpriced-d.Unpriced, 0), max(c.FromSpans-d.FromSpans, 0),
	}
}

// Nanodollars rounds an amount of dollars. It is absent if that is negative, or no number.
func Nanodollars(usd float64) Count {
	if usd >= 0 {
		return Of(int64(math.Round(min(usd, 9e9) * 1e9)))
	}
	return 0
}

// Dollars is the inverse of [Nanodollars].
func (c Count) Dollars() float64 { return float64(c.N()) / 1e9 }
