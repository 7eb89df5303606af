package usageblock

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/genaiusage/genaiusage/internal/figure"
)

// Block is what one usage block states. The zero Block states nothing.
type Block struct {
	Shape Shape
	// Tier, Speed and Region are as the provider spelt them.
	Tier, Speed, Region string
	// Cost is what the provider charged. UpstreamCost comes on top of it, where
	// the user brought their own key. Both are in nanodollars.
	Cost, UpstreamCost figure.Count

	// stated has the counts as they were written, whose meaning depends on the shape.
	stated Usage
	// besidePrompt is input that the stated count leaves out, such as what hosted tools have added.
	total, besidePrompt figure.Count
	// onTop was billed beside the stated counts. An element with no name is of the model that answered.
	onTop []Usage
	// isIdle is whether the provider has said that no model ran.
	isIdle bool
}

// Shape says how the counts of a block relate.
type Shape uint8

// The shapes.
const (
	// OpenAI has the cache within the input, and reasoning within the output.
	OpenAI Shape = iota + 1
	// Anthropic and Bedrock have the cache beside the input.
	Anthropic
	Bedrock
	// Google has reasoning beside the output, and leaves out a count that is zero.
	Google
)

func (s Shape) hasCacheBesideInput() bool { return s == Anthropic || s == Bedrock }

// Read reads a JSON object, which it knows by its keys. The Block shares memory with the text.
func Read(text string) Block {
	var room [roomForMembers]member
	switch o := objectOf(gjson.Parse(text), room[:0]); {
	// Some gateways write the keys of both of OpenAI's APIs, and zeros under those that they do not use.
	case o.count("prompt_tokens").N() > 0:
		return readOpenAI(o, &chatKeys)
	case o.has("input_tokens_details", "input_token_details"), isDashScope(o):
		return readOpenAI(o, &responsesKeys)
	case o.has("input_tokens", "output_tokens"):
		return readAnthropic(o)
	case o.has("inputTokens", "inputTokenCount"):
		return readBedrock(o)
	case o.has("promptTokenCount", "candidatesTokenCount", "prompt_token_count", "candidates_token_count"):
		return readGemini(o)
	case o.has("total_input_tokens"):
		return readInteraction(o)
	case o.has("billed_units"):
		return readCohere(o)
	case o.has("prompt_tokens", "completion_tokens", "total_tokens"):
		return readOpenAI(o, &chatKeys)
	}
	return Block{}
}

// Of returns the block of a provider that writes its counts elsewhere than in an object of their own.
func Of(shape Shape, tokens figure.Figure) Block {
	if !tokens.Any() {
		return Block{}
	}
	return Block{Shape: shape, stated: Usage{Tokens: tokens}}
}

// Idle returns the block of a request for which no model ran.
func Idle() Block {
	return Block{Shape: OpenAI, stated: Usage{Tokens: figure.Figure{figure.Input: figure.Of(0), figure.Output: figure.Of(0)}}, isIdle: true}
}

// IsBlank reports whether b states nothing, or only the zeros that servers write
// before they know better. Bedrock's zeros are true: a guardrail kept the model from running.
func (b *Block) IsBlank() bool {
	if b.Shape == Bedrock || b.Cost.OK() || b.isIdle {
		return !b.stated.Tokens.Any()
	}
	return b.promptSize() == 0 && b.stated.Tokens[figure.Output].N() == 0 && b.total.N() == 0 && b.onTop == nil
}

func (b *Block) promptSize() int64 {
	return max(b.stated.Tokens[figure.Input].N(), b.stated.Tokens.Cache())
}

// HasOutput reports whether b states that the model wrote anything.
func (b *Block) HasOutput() bool { return b.stated.Tokens[figure.Output].N() > 0 }

// HasCacheRead reports whether b says how much was read from the cache, even if that is nothing.
func (b *Block) HasCacheRead() bool { return b.stated.Tokens[figure.CacheRead].OK() }

// HasExtras reports whether b bills for more than its own counts say.
func (b *Block) HasExtras() bool { return b.onTop != nil }

// Parts returns those of the model that answered, without what was billed on top.
func (b *Block) Parts() [Parts]figure.Count { return b.stated.Parts }

// States reports whether each side of a figure is that of b, as it was written or by the conventions.
func (b *Block) States(p figure.Pair) bool {
	u := b.usage()
	written, conventional := b.stated.Tokens.Pair(), u.Tokens.Pair()
	return p.Size() > 0 && (p.In == written.In || p.In == conventional.In) && (p.Out == written.Out || p.Out == conventional.Out)
}

// Update takes a later block of the same reply. No provider sends increments,
// so what the later one states replaces what b did, and the rest is kept.
func (b *Block) Update(later *Block) {
	tokens := later.stated.Tokens
	switch {
	case later.promptSize() == 0 && b.promptSize() > 0:
		// A gateway fills in zeros for what it said at the start.
		tokens[figure.Input], tokens[figure.CacheRead], tokens[figure.CacheWrite] = 0, 0, 0
	case later.Shape == Google && later.addsUp():
		// What it leaves out is then zero, as thoughts are after a hosted tool has started the count again.
		b.stated.Tokens[figure.Output], b.stated.Tokens[figure.Reasoning], b.besidePrompt = 0, 0, 0
		b.Shape = later.Shape
	case later.Shape.hasCacheBesideInput() && !b.Shape.hasCacheBesideInput():
		b.stated.Tokens[figure.CacheRead], b.stated.Tokens[figure.CacheWrite], b.besidePrompt = 0, 0, 0
		b.Shape = later.Shape
	default:
		b.Shape = later.Shape
	}
	overwrite(b.stated.Tokens[:], tokens[:])
	overwrite(b.stated.Parts[:], later.stated.Parts[:])
	b.stated.Model = cmp.Or(later.stated.Model, b.stated.Model)
	b.total, b.besidePrompt = later.total, cmp.Or(later.besidePrompt, b.besidePrompt)
	b.Tier, b.Speed, b.Region = cmp.Or(later.Tier, b.Tier), cmp.Or(later.Speed, b.Speed), cmp.Or(later.Region, b.Region)
	b.Cost, b.UpstreamCost = cmp.Or(later.Cost, b.Cost), cmp.Or(later.UpstreamCost, b.UpstreamCost)
	if later.onTop != nil {
		b.onTop = later.onTop
	}
}

// addsUp reports whether the counts of b come to its total.
func (b *Block) addsUp() bool {
	u := b.usage()
	return isTotal(&u.Tokens, b.total)
}

func isTotal(t *figure.Figure, total figure.Count) bool {
	return total.OK() && total.N() == t.Pair().Size()
}

func overwrite(counts, later []figure.Count) {
	for i := range counts {
		counts[i] = cmp.Or(later[i], counts[i])
	}
}

// Billed returns the usage of each model. The first is the one that answered,
// which is called model unless the block names another.
func (b *Block) Billed(model string) []Usage {
	billed := []Usage{b.usage()}
	billed[0].Model = cmp.Or(b.stated.Model, model)
	for _, extra := range b.onTop {
		extra.Model = cmp.Or(extra.Model, billed[0].Model)
		billed = addByModel(billed, &extra)
	}
	return billed
}

// usage brings the stated counts to the conventions.
func (b *Block) usage() Usage {
	u := b.stated
	t := &u.Tokens
	addToSide(&t[figure.Input], b.besidePrompt)
	switch b.Shape {
	case OpenAI:
		settleByTotal(t, b.total)
	case Anthropic:
		addCache(t)
	case Bedrock:
		if !showsCacheInside(t, b.total) {
			addCache(t)
		}
	case Google:
		addThoughts(t, b.total)
	}
	return u
}

func addCache(t *figure.Figure) { addToSide(&t[figure.Input], figure.Of(t.Cache())) }

// addToSide leaves an absent side absent, since a part does not tell the whole.
func addToSide(side *figure.Count, part figure.Count) {
	if side.OK() {
		*side = side.Plus(part)
	}
}
