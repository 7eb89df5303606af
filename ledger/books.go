package ledger

import (
	"cmp"
	"slices"
	"strings"
)

// book is the number of a ledger. A file has several if writers have added to it in turn.
type book int32

// books knows which ledger each line is of, and when the calls of each ran.
type books struct {
	numbers map[bookName]book
	latest  bookName
	// starts has each position at which the ledger changes, and turns the ledger from there on.
	starts    []uint32
	turns     []book
	stretches []stretch
	// shared has the times that several ledgers cover, in order.
	shared []stretch
}

type bookName struct {
	source int
	name   string
}

// note takes each line in turn, and reports whether it is of another ledger than the one before.
func (b *books) note(at place, name string, ran stretch) (isTurn bool) {
	isTurn = b.turns == nil || b.latest != bookName{at.source, name}
	if isTurn {
		b.latest = bookName{at.source, strings.Clone(name)}
		b.starts, b.turns = append(b.starts, at.position), append(b.turns, b.numberOf(b.latest))
	}
	b.stretches[b.turns[len(b.turns)-1]].join(ran)
	return isTurn
}

func (b *books) numberOf(name bookName) book {
	if b.numbers == nil {
		b.numbers = map[bookName]book{}
	}
	if _, isKnown := b.numbers[name]; !isKnown {
		b.numbers[name], b.stretches = book(len(b.stretches)), append(b.stretches, stretch{})
	}
	return b.numbers[name]
}

func (b *books) at(position uint32) book {
	after, _ := slices.BinarySearch(b.starts, position+1)
	return b.turns[after-1]
}

func (b *books) findShared() {
	sorted := slices.DeleteFunc(slices.Clone(b.stretches), func(s stretch) bool { return !s.isSet })
	slices.SortFunc(sorted, func(a, b stretch) int { return cmp.Compare(a.from, b.from) })
	var before stretch
	for _, s := range sorted {
		if before.meets(s) {
			var both stretch
			both.add(s.from)
			both.add(min(s.to, before.to))
			b.share(both)
		}
		before.join(s)
	}
}

func (b *books) share(s stretch) {
	if last := len(b.shared) - 1; last >= 0 && b.shared[last].meets(s) {
		b.shared[last].join(s)
	} else {
		b.shared = append(b.shared, s)
	}
}

// isShared reports whether several ledgers cover some of s.
func (b *books) isShared(s stretch) bool {
	i, _ := slices.BinarySearchFunc(b.shared, s.from-nearby, func(s stretch, from int64) int { return cmp.Compare(s.to, from) })
	return i < len(b.shared) && b.shared[i].meets(s)
}

// stretch is when some calls ran, in Unix seconds.
type stretch struct {
	from, to int64
	isSet    bool
}

// nearby is by how many seconds the ends of two records of a call may differ.
const nearby = 2

func (s *stretch) add(second int64) { s.join(stretch{second, second, true}) }

func (s *stretch) join(t stretch) {
	switch {
	case !s.isSet:
		*s = t
	case t.isSet:
		s.from, s.to = min(s.from, t.from), max(s.to, t.to)
	}
}

func (s stretch) meets(t stretch) bool {
	return s.isSet && t.isSet && s.from <= t.to+nearby && t.from <= s.to+nearby
}
