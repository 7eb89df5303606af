package dialect

import (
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

func (c *Custom) producer() producer {
	p := producer{keys: keys{}}
	for f, spellings := range c.Keys {
		for _, key := range spellings {
			p.keys[field(f)] = append(p.keys[field(f)], attribute.Key(key))
		}
	}
	for _, scope := range c.CacheExclusive {
		p.habits = append(p.habits, habit{scope: scope})
	}
	return p
}

// Table reads spans. It is safe for concurrent use.
type Table struct {
	keyIndex
	habits []habit
}

// labels is shared by all tables, since names mean the same under any keys.
var labels labelCache

var builtin = sync.OnceValue(func() *Table { return newTable(producers) })

// NewTable returns a table of the known producers and c, which outranks them.
func NewTable(c Custom) *Table {
	own := c.producer()
	if len(own.keys)+len(own.habits) == 0 {
		return builtin()
	}
	return newTable(slices.Concat([]producer{own}, producers))
}

// meaning is what a key stands for.
type meaning struct {
	key   attribute.Key
	field field
	// rank is higher for the spelling that is read in preference. It is never zero.
	rank     uint32
	standard bool // it is one of [Standard]
	reported bool // it holds a value that a repair moved

	movedTo    attribute.Key
	operations map[string]operation
	blocks     []block
}

type meanings map[attribute.Key]*meaning

// of returns the meaning of a key. The first producer to name it decides its field.
func (all meanings) of(key attribute.Key, f field) *meaning {
	if all[key] == nil {
		all[key] = &meaning{key: key, field: f, rank: ^uint32(len(all)), standard: slices.Contains(Standard[:], key)}
	}
	return all[key]
}

func (all meanings) add(p *producer) {
	for f, spellings := range p.keys {
		for _, key := range spellings {
			all.of(key, f)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(p.kinds)) {
		m := all.of(key, kind)
		if m.operations == nil {
			m.operations = map[string]operation{}
		}
		maps.Copy(m.operations, p.kinds[key])
	}
	for _, b := range p.blocks {
		m := all.of(b.key, usageJSON)
		m.blocks = append(m.blocks, b)
	}
}

func newTable(producers []producer) *Table {
	t, all := new(Table), meanings{}
	for i := range producers {
		all.add(&producers[i])
		t.habits = append(t.habits, producers[i].habits...)
	}
	delete(all, "")
	var list []*meaning
	for _, key := range slices.Sorted(maps.Keys(all)) {
		m := all[key]
		if list = append(list, m); m.field.isUsage() {
			m.movedTo = ReportedPrefix + key
			list = append(list, &meaning{key: m.movedTo, field: m.field, rank: m.rank, reported: true})
		}
	}
	t.keyIndex = newKeyIndex(list)
	return t
}

// Reads reports whether [Table.Read] has a use for the attribute of that key.
func (t *Table) Reads(key string) bool { return t.lookup(attribute.Key(key)) != nil }

// MovedKey returns where a repair moves the value of key, and whether key holds usage.
func (t *Table) MovedKey(key attribute.Key) (attribute.Key, bool) {
	if m := t.lookup(key); m != nil {
		return m.movedTo, m.movedTo != ""
	}
	if isUsageDetail(string(key)) {
		return ReportedPrefix + key, true
	}
	return "", false
}
