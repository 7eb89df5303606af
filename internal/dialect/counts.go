package dialect

import (
	"go.opentelemetry.io/otel/attribute"

	"github.com/genaiusage/genaiusage/internal/figure"
)

// counts holds the numbers of one source: a span's attributes, an event, or JSON.
type counts struct {
	numbers [numbers]figure.Count
	ranks   [numbers]uint32
	// largest holds the largest count on each side that was read by its words.
	largest [sides]Unread
	terms   *Terms
}

// Unread is a token count that may not be part of a span's figure.
type Unread struct {
	Key   string
	Count int64
	Side  Side
}

// Side says what a count would have to fit in, to be a part of what was read.
type Side uint8

// The sides.
const (
	InputSide Side = iota
	OutputSide
	EitherSide
	Elsewhere // it is about more than this span, and matters only if there is nothing else
	OnTop     // it is part of nothing that was read
	sides
)

// FitsIn reports whether u may be a part of a figure.
func (u *Unread) FitsIn(p figure.Pair) bool {
	switch u.Side {
	case InputSide:
		return u.Count <= p.In.N()
	case OutputSide:
		return u.Count <= p.Out.N()
	case EitherSide:
		return u.Count <= p.Size()
	}
	return u.Count == 0 || u.Side == Elsewhere && p.Any()
}

// byWords is above the rank of any key that is read by its words, and below that of any row.
const byWords = 1 << 16

// add takes a count whose key has these senses. Of two for one field, the
// shorter key wins, since the longer is likely to be qualified.
func (c *counts) add(key string, s sense, count figure.Count, keyLength int) {
	f := s.field()
	if f == cacheRead && !s.has(saysRead) {
		keyLength += maxName // "cache" alone may be about anything
	}
	rank := uint32(max(byWords-keyLength, 1))
	if f != noField && (rank > c.ranks[f] || rank == c.ranks[f] && count > c.numbers[f]) {
		c.ranks[f], c.numbers[f] = rank, count
	}
	if !s.has(saysAggregated | saysCounting) {
		c.note(Unread{key, count.N(), s.side()})
	}
	if s.has(saysTerms) && !s.has(saysAggregated|saysCounting) && count.N() > 0 {
		c.addTerms(s, count)
	}
}

func (c *counts) note(u Unread) {
	if u.Count > c.largest[u.Side].Count {
		c.largest[u.Side] = u
	}
}

// fill takes from other what c lacks.
func (c *counts) fill(other *counts) {
	for f, count := range other.numbers {
		if !c.numbers[f].OK() {
			c.numbers[f], c.ranks[f] = count, other.ranks[f]
		}
	}
	c.terms = c.terms.Or(other.terms)
	for _, u := range other.largest {
		c.note(u)
	}
}

func (c *counts) pair() figure.Pair { return figure.Pair{In: c.numbers[input], Out: c.numbers[output]} }

func (c *counts) isByWords(f field) bool { return c.numbers[f].OK() && c.ranks[f] < byWords }

// countOf reads an integer, a whole double or a decimal string. Anything else is absent.
func countOf(v *attribute.Value) figure.Count {
	switch v.Type() {
	case attribute.INT64:
		if n := v.AsInt64(); n <= figure.MaxTokens {
			return figure.Of(n)
		}
	case attribute.FLOAT64:
		return figure.OfFloat(v.AsFloat64())
	case attribute.STRING:
		return figure.Parse(v.AsString())
	}
	return 0
}
