package dialect

import (
	"strings"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/otel/attribute"

	"github.com/genaiusage/genaiusage/internal/figure"
)

// block is usage inside an attribute that holds JSON.
type block struct {
	key attribute.Key
	// path leads to the usage, with dots. It is empty if the attribute holds nothing
	// else, and is then read on any span. Otherwise it is a response, which chains
	// repeat, and is read on calls only.
	path   string
	layout layout
	// hasOthers is whether it holds other measures too, so that a count must say that it is of tokens.
	hasOthers bool
}

// layout says how the counts of a block relate.
// The zero layout takes a block for a provider's own if it is spelt like one.
type layout uint8

const (
	// unstated is for a block that has a provider's spelling, and maybe not its meaning.
	unstated layout = iota + 1
	// buckets do not overlap, unless the block is a provider's own.
	buckets
)

// source says where a span's usage in JSON is from.
type source struct {
	key    string
	blocks []block
	// printed is whether the JSON was made from a printed object.
	printed bool
}

var wholeValue, amongMetrics = []block{{}}, []block{{hasOthers: true}}

// setUsageJSON notes an object under a key that no row has, and that is named for usage or for metrics.
func (a *Attributes) setUsageJSON(key, written string, as []block) {
	var b blockCounts
	text := asJSON(written)
	b.read(key, text, &as[0])
	if b.largest == [sides]Unread{} || !a.isBest(usageJSON, text, 1) {
		return
	}
	a.keepText(usageJSON, text, 1)
	a.json = source{key, as, text != written}
	if b.senses.isSurelyGenAI() || b.numbers[input].OK() && b.numbers[output].OK() {
		a.flags |= GenAI
	}
}

// blockCounts is what one block says.
type blockCounts struct {
	counts
	text   string
	senses sense // of all its keys
	// toolUse is input that the provider's own tools added, and parts is the sum
	// of the other qualified counts.
	toolUse figure.Count
	parts   figure.Pair
	// nestsParts is whether it has cache or reasoning within the details of a side, as OpenAI does.
	nestsParts bool
}

// readJSON fills absent counters from JSON, and reports whether that keeps cache
// and reasoning apart. Broken JSON gives nothing.
func (a *Attributes) readJSON(role Role) (disjoint bool) {
	for _, from := range a.json.blocks {
		if role != Call && from.path != "" {
			continue
		}
		var b blockCounts
		b.read(a.json.key, a.text(usageJSON), &from)
		if b.senses != 0 {
			a.takeRawTerms(b.text)
			return a.takeBlock(&b, from.layout)
		}
	}
	return false
}

func (a *Attributes) takeBlock(b *blockCounts, l layout) (disjoint bool) {
	n, own := &b.numbers, a.numbers[input]
	switch {
	case l == buckets && !own.OK() && b.isDisjoint():
		disjoint, n[extraInput], n[extraOutput] = true, b.parts.In.Plus(b.toolUse), b.parts.Out
	case l != unstated && b.senses.has(saysRawCache) && !n[total].OK() && n[input].OK():
		n[uncachedInput] = n[input]
	case !own.OK() || own == n[input]:
		n[extraInput] = b.toolUse // Gemini's own prompt count leaves it out
	}
	if a.json.printed && !own.OK() {
		a.flags |= Printed
	}
	a.nestsParts = b.nestsParts && !own.OK() && !disjoint
	a.fill(&b.counts)
	return disjoint
}

// isDisjoint is false for a provider's own object, which says "tokens" of its
// input, and where a total shows that input and output are all there is.
func (b *blockCounts) isDisjoint() bool {
	return !b.senses.has(spellsInputOut) && b.numbers[total] != b.numbers[input].Plus(b.numbers[output])
}

// spellsInputOut is the sense of a block whose input is "input_tokens" or the like.
const spellsInputOut = strangeWord >> 1

// maxDepth is how deep a provider nests its details.
const maxDepth = 3

func (b *blockCounts) read(key, text string, from *block) {
	if from.path != "" {
		text = gjson.Get(text, from.path).Raw
	}
	outer := saysUsage
	if from.hasOthers {
		outer = 0
	}
	if isJSON(text) {
		b.text = text
		b.readObject(key, gjson.Parse(text), outer, 0)
	}
}

func (b *blockCounts) readObject(key string, object gjson.Result, outer sense, depth int) {
	if !object.IsObject() || depth == maxDepth {
		return
	}
	for name, value := range object.ForEach {
		s := countWords.read(outer, name.Str)
		if count := figure.Parse(value.Raw); count.OK() && s.isCount() {
			b.addCount(key, s, count, len(name.Str)+depth*maxName)
			b.nestsParts = b.nestsParts || outer.has(saysInput|saysOutput) && s.has(saysCache|saysReasoning)
		}
		b.readObject(key, value, s, depth+1)
	}
}

func (b *blockCounts) addCount(key string, s sense, count figure.Count, keyLength int) {
	b.add(key, s, count, keyLength)
	b.senses |= s
	switch f := s.field(); {
	case f == input && s.has(saysToken):
		b.senses |= spellsInputOut
	case f != noField:
	case s.has(saysToolUse):
		b.toolUse = count
	case s.side() == InputSide:
		b.parts.In = b.parts.In.Plus(count)
	case s.side() == OutputSide:
		b.parts.Out = b.parts.Out.Plus(count)
	}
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
