package dialect

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"go.opentelemetry.io/otel/attribute"

	"github.com/genaiusage/genaiusage/internal/figure"
)

// Custom is a team's own spellings and habits.
type Custom struct {
	Keys           [figure.Counters][]string
	CacheExclusive []string
}

// entry is what a key means.
type entry struct {
	key      attribute.Key
	field    field
	rank     uint8 // the highest spelling of a field wins
	standard bool  // a repair writes this key
	reported bool  // a repair moved a value to this key
	*meaning
}

// meaning is the part of an entry that most lookups do not need.
type meaning struct {
	moved  attribute.Key // where a repair moves this key
	kinds  []namedOperation
	blocks []block
}

type namedOperation struct {
	name string
	Operation
}

// Table reads spans. It is safe for concurrent use.
//
// Every attribute of every span is looked up here, so the index rules out most
// keys, and finds the others, without hashing a whole key.
type Table struct {
	lengths [256]uint64 // by first byte, a bit for each length of key
	slots   []entry
	habits  []habit
}

var builtin = sync.OnceValue(func() *Table { return newTable(Custom{}) })

// NewTable returns a table of the known dialects and c, which outranks them.
func NewTable(c Custom) *Table {
	if len(c.CacheExclusive)+len(slices.Concat(c.Keys[:]...)) == 0 {
		return builtin()
	}
	return newTable(c)
}

func newTable(c Custom) *Table {
	entries := map[attribute.Key]*entry{}
	var ranked [fields]uint8
	add := func(key attribute.Key, f field) *entry {
		if entries[key] == nil {
			ranked[f] = min(ranked[f]+1, 254)
			entries[key] = &entry{key: key, field: f, rank: 255 - ranked[f], standard: slices.Contains(Standard[:], key), meaning: &meaning{}}
		}
		return entries[key]
	}
	for f, spellings := range c.Keys {
		for _, key := range spellings {
			add(attribute.Key(key), field(f))
		}
	}
	for _, d := range dialects {
		for f, spellings := range d.keys {
			for _, key := range spellings {
				add(key, f)
			}
		}
		for _, key := range slices.Sorted(maps.Keys(d.kinds)) {
			e := add(key, kind)
			for _, name := range slices.SortedFunc(maps.Keys(d.kinds[key]), commonFirst) {
				e.kinds = append(e.kinds, namedOperation{name, d.kinds[key][name]})
			}
		}
		for _, b := range d.blocks {
			e := add(b.key, usageJSON)
			e.blocks = append(e.blocks, b)
		}
	}
	delete(entries, "")

	t := &Table{slots: make([]entry, 1024), habits: slices.Clone(habits)}
	for len(t.slots) < 4*len(entries) {
		t.slots = make([]entry, 2*len(t.slots))
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		e := entries[key]
		if e.field.isUsage() {
			e.moved = reportedPrefix + key
			t.insert(&entry{key: e.moved, field: e.field, rank: e.rank, reported: true})
		}
		t.insert(e)
	}
	for _, scope := range c.CacheExclusive {
		t.habits = append(t.habits, habit{scope: scope})
	}
	return t
}

// commonFirst orders operations so that a search meets the usual ones early.
func commonFirst(a, b string) int {
	usual := []string{"invoke_agent", "execute_tool", "chat"}
	return cmp.Or(slices.Index(usual, b)-slices.Index(usual, a), cmp.Compare(a, b))
}

// isUsage reports whether f is a token count that a backend might sum.
func (f field) isUsage() bool { return f < aggregatedInput }

func (t *Table) insert(e *entry) {
	t.lengths[e.key[0]] |= 1 << (len(e.key) & 63)
	i := slot(e.key)
	for t.slots[i&(len(t.slots)-1)].key != "" {
		i++
	}
	t.slots[i&(len(t.slots)-1)] = *e
}

func slot(key attribute.Key) int {
	n := len(key)
	h := uint32(n) | uint32(key[n/2])<<8 | uint32(key[n*3/4])<<16 | uint32(key[n-1])<<24
	return int(h * 0x9e3779b1 >> 16)
}

// mayHave rules out most keys, and is small enough to be inlined.
func (t *Table) mayHave(key attribute.Key) bool {
	return key != "" && t.lengths[key[0]]>>(len(key)&63)&1 != 0
}

func (t *Table) probe(key attribute.Key) *entry {
	for i := slot(key); ; i++ {
		switch e := &t.slots[i&(len(t.slots)-1)]; e.key {
		case key:
			return e
		case "":
			return nil
		}
	}
}

func (t *Table) lookup(key attribute.Key) *entry {
	if !t.mayHave(key) {
		return nil
	}
	return t.probe(key)
}

// Reads reports whether [Table.Read] has a use for key.
func (t *Table) Reads(key string) bool { return t.lookup(attribute.Key(key)) != nil }
