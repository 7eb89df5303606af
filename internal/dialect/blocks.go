package dialect

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/genaiusage/genaiusage/internal/figure"
)

// readBlocks fills absent counters from JSON, and reports whether that JSON
// keeps cache and reasoning apart. Broken JSON gives nothing.
func (a *Attributes) readBlocks(role Role) (disjoint bool) {
	for i := range a.blocks {
		b := &a.blocks[i]
		if role != Call && !b.wrappers {
			continue
		}
		counts, found := b.read(a.text(usageJSON))
		if !found {
			continue
		}
		disjoint = b.disjoint && !a.numbers[input].OK()
		for f, c := range counts {
			if !a.numbers[f].OK() {
				a.numbers[f] = c
			}
		}
		break
	}
	return disjoint
}

func (b *block) read(text string) (counts [numbers]figure.Count, found bool) {
	if b.path != "" {
		text = gjson.Get(text, b.path).Raw
	}
	if !isJSON(text) {
		return counts, false
	}
	for key, value := range gjson.Parse(text).ForEach {
		if f, ok := b.fields[key.Str]; ok {
			counts[f], found = parseCount(strings.Trim(value.Raw, `"`)), true
		}
	}
	return counts, found
}

// maxNesting keeps a text of nothing but brackets from overflowing the stack,
// which no recover can catch.
const maxNesting = 100_000

func isJSON(text string) bool {
	if len(text) > maxNesting && strings.Count(text, "[")+strings.Count(text, "{") > maxNesting {
		return false
	}
	return gjson.Valid(text)
}
