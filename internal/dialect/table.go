package dialect

import (
	"slices"
	"strings"
	"sync"

	"go.opentelemetry.io/otel/attribute"

	"github.com/genaiusage/genaiusage/internal/receiptspan"
)

// Table reads spans. It is safe for concurrent use.
type Table struct {
	*keyIndex
	cache, reasoning Declared
	keepsResponseIDs bool
}

// WithResponseIDs returns a table that also keeps the text of each response id, which allocates.
func (t Table) WithResponseIDs() *Table {
	t.keepsResponseIDs = true
	return &t
}

// labels is shared by all tables, since names mean the same under any keys.
var labels labelCache

var builtin = sync.OnceValue(func() *keyIndex { return indexOf(producers) })

// NewTable returns a table of the known producers and c, which outranks them.
func NewTable(c Custom) *Table {
	t, own := &Table{keyIndex: builtin(), cache: c.Cache, reasoning: c.Reasoning}, producer{keys: keys{}}
	for f, spellings := range c.Keys {
		for _, key := range spellings {
			if key != "" {
				own.keys[field(f)] = append(own.keys[field(f)], attribute.Key(key))
			}
		}
	}
	if len(own.keys) > 0 {
		t.keyIndex = indexOf(slices.Concat([]producer{own}, producers))
	}
	return t
}

// Reads reports whether [Table.Read] has a use for the attribute of that key.
func (t *Table) Reads(key string) bool {
	return t.lookup(attribute.Key(key)) != nil || fieldByEnding(key) != noField || clueOf(attribute.Key(key)) != noClue ||
		mentionsAny(key) || strings.HasPrefix(key, ReportedPrefix) || strings.HasPrefix(key, receiptspan.Prefix)
}
