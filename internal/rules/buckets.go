package rules

import (
	"cmp"
	"slices"
)

// buckets sorts entries by a key. It keeps its memory from one use to the next.
type buckets struct {
	keyed   []keyed
	entries []*Entry
	sets    [][]*Entry
}

type keyed struct {
	key   uint64
	entry *Entry
}

// each calls visit on each set of two or more entries that have one key, other
// than zero. Each set is in end order, and so are the sets by their first entries.
func (b *buckets) each(list []*Entry, key func(*Entry) uint64, visit func([]*Entry)) {
	b.keyed, b.entries, b.sets = b.keyed[:0], b.entries[:0], b.sets[:0]
	for _, e := range list {
		if k := key(e); k != 0 {
			b.keyed = append(b.keyed, keyed{k, e})
		}
	}
	slices.SortFunc(b.keyed, func(x, y keyed) int { return cmp.Compare(x.key, y.key) })
	for rest := b.keyed; len(rest) > 0; {
		size := 1
		for size < len(rest) && rest[size].key == rest[0].key {
			size++
		}
		if size > 1 {
			b.addSet(rest[:size])
		}
		rest = rest[size:]
	}
	// Hashes differ from run to run, so their order must not show.
	slices.SortFunc(b.sets, func(x, y []*Entry) int { return byEnd(x[0], y[0]) })
	for _, set := range b.sets {
		visit(set)
	}
}

func (b *buckets) addSet(items []keyed) {
	from := len(b.entries)
	for _, item := range items {
		b.entries = append(b.entries, item.entry)
	}
	set := b.entries[from:]
	slices.SortFunc(set, byEnd)
	b.sets = append(b.sets, set)
}
