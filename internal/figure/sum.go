package figure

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
	cost := Cost{s.Cost.Nanodollars.Beyond(t.Cost.Nanodollars), max(s.Cost.Priced-t.Cost.Priced, 0), max(s.Cost.Unpriced-t.Cost.Unpriced, 0)}
	return Sum{
		Total: s.Total.Beyond(&t.Total), Unresolved: s.Unresolved.Beyond(t.Unresolved), Cost: cost,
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
	Nanodollars      Count
	Priced, Unpriced int
}

// Plus returns c+d.
func (c Cost) Plus(d Cost) Cost {
	return Cost{c.Nanodollars.Plus(d.Nanodollars), c.Priced + d.Priced, c.Unpriced + d.Unpriced}
}
