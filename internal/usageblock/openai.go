package usageblock

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/genaiusage/genaiusage/internal/figure"
)

// openAIKeys are the keys in which the blocks of OpenAI's APIs differ.
type openAIKeys struct {
	input, output               string
	inputDetails, outputDetails []string
}

var (
	chatKeys = openAIKeys{
		"prompt_tokens", "completion_tokens",
		[]string{"prompt_tokens_details", "prompt_token_details"}, []string{"completion_tokens_details"},
	}
	responsesKeys = openAIKeys{
		"input_tokens", "output_tokens",
		[]string{"input_tokens_details", "input_token_details", "prompt_tokens_details"}, []string{"output_tokens_details", "output_token_details"},
	}
)

// readOpenAI also reads what compatible servers add to the block, or spell in their own way.
func readOpenAI(o object, keys *openAIKeys) Block {
	var inputRoom, outputRoom [roomForMembers]member
	in, out := o.within(keys.inputDetails, inputRoom[:0]), o.within(keys.outputDetails, outputRoom[:0])
	b := Block{Shape: OpenAI, total: o.count("total_tokens")}
	b.stated.Tokens = figure.Figure{
		figure.Input:  o.count(keys.input),
		figure.Output: o.count(keys.output),
		figure.CacheRead: max(in.count("cached_tokens", "cache_read_input_tokens"),
			o.count("cached_tokens", "num_cached_tokens", "prompt_cache_hit_tokens", "cache_read_input_tokens")),
		figure.CacheWrite: max(in.count("cache_write_tokens", "cache_creation_tokens", "cache_creation_input_tokens"),
			o.count("cache_creation_input_tokens")),
		figure.Reasoning: max(out.count("reasoning_tokens"), o.count("reasoning_tokens")),
	}
	b.stated.Parts = [Parts]figure.Count{
		CacheWrite1h:   in.partWithin("ephemeral_1h_input_tokens", "cache_creation_token_details"),
		CacheWrite12h:  in.partWithin("ttl_12h_tokens", "cache_write_tokens_details"),
		AudioInput:     in.part("audio_tokens"),
		AudioOutput:    out.part("audio_tokens"),
		AudioCacheRead: in.partWithin("audio_tokens", "cached_tokens_details"),
		ImageInput:     in.part("image_tokens"),
		ImageOutput:    out.part("image_tokens"),
		ImageCacheRead: in.partWithin("image_tokens", "cached_tokens_details"),
		VideoInput:     in.part("video_tokens"),
		WebSearches:    webSearches(o),
	}
	b.Cost, b.UpstreamCost = statedCosts(o)
	b.takeCountsBesidePrompt(o)
	return b
}

// isDashScope tells its own API, whose input holds the cache, from its imitation of Anthropic's.
func isDashScope(o object) bool {
	return o.has("input_tokens") && o.has("prompt_tokens_details") && !o.has("cache_read_input_tokens")
}

// takeCountsBesidePrompt takes the input that some providers leave out of the prompt, and that would pass for reasoning or be lost.
func (b *Block) takeCountsBesidePrompt(o object) {
	t := &b.stated.Tokens
	unexplained := figure.Positive(b.total.N() - t.Pair().Size())
	switch citations := o.part("citation_tokens"); {
	case o.has("connector_tokens"):
		b.besidePrompt = unexplained
	case o.has("prompt_audio_seconds"):
		b.besidePrompt, b.stated.Parts[AudioInput] = unexplained, cmp.Or(b.stated.Parts[AudioInput], unexplained)
	case citations.OK():
		// Perplexity's deep research bills these and its reasoning, though its total has neither.
		b.besidePrompt, b.total = citations, figure.Of(t.Pair().Size()).Plus(citations).Plus(t[figure.Reasoning])
	}
}

func webSearches(o object) figure.Count {
	return cmp.Or(o.partWithin("web_search_requests", "server_tool_use", "server_tool_use_details"), o.part("num_search_queries"))
}

const (
	nanodollarsPerDollar = 1e9
	nanodollarsPerTick   = 0.1
)

// statedCosts reads the costs of OpenRouter, Perplexity and xAI.
func statedCosts(o object) (cost, upstream figure.Count) {
	if !o.has("cost", "cost_in_usd_ticks") {
		return 0, 0
	}
	dollars := o.get("cost")
	if dollars.IsObject() {
		dollars = dollars.Get("total_cost")
	}
	cost = cmp.Or(nanodollars(dollars, nanodollarsPerDollar), nanodollars(o.get("cost_in_usd_ticks"), nanodollarsPerTick))
	// Without the user's own key, the upstream's cost is a part of the other.
	if o.get("is_byok").Bool() {
		upstream = nanodollars(o.get("cost_details").Get("upstream_inference_cost"), nanodollarsPerDollar)
	}
	return cost, upstream
}

// settleByTotal mends the counts of a server that has OpenAI's keys and not their meaning.
func settleByTotal(t *figure.Figure, total figure.Count) {
	if t.Pair().Size()+t.Cache() == 0 && total.N() > 0 {
		t[figure.Input], t[figure.Output] = total, 0 // as some servers of embeddings have it
		return
	}
	if !t[figure.Input].OK() {
		return
	}
	gap := total.N() - t.Pair().Size()
	isGapCache := gap > 0 && gap == t.Cache() && gap != t[figure.Reasoning].N()
	// Their sum would prove nothing, since OpenRouter states the same tokens as written and as read.
	if isGapCache || max(t[figure.CacheRead], t[figure.CacheWrite]) > t[figure.Input] {
		addCache(t)
	}
	settleOutput(t, total)
}

func settleOutput(t *figure.Figure, total figure.Count) {
	gap := total.N() - t.Pair().Size()
	if gap > 0 && t[figure.Output].OK() {
		// xAI, and Gemini behind this API, leave reasoning out of the output.
		t[figure.Reasoning] = cmp.Or(figure.Positive(t[figure.Reasoning].N()), figure.Of(gap))
	}
	t[figure.Output] = t[figure.Output].Plus(figure.Of(gap))
	switch {
	case t[figure.Reasoning] <= t[figure.Output]:
	case total.OK():
		// The total is what was billed, and OpenRouter has been seen to state more reasoning than it has room for.
		t[figure.Reasoning] = t[figure.Output]
	default:
		addToSide(&t[figure.Output], t[figure.Reasoning])
	}
}

// Split divides the usage of one of Groq's compound systems among the models
// of its breakdown. If they do not add up to it, billed is returned as it is.
func Split(billed []Usage, breakdown string) []Usage {
	split := []Usage{{Model: billed[0].Model}}
	var sum figure.Pair
	for _, entry := range gjson.Get(breakdown, "models").ForEach {
		b := Read(entry.Get("usage").Raw)
		u := b.usage()
		u.Model = entry.Get("model").Str
		split, sum = addByModel(split, &u), sum.Plus(u.Tokens.Pair())
	}
	if !sum.Any() || sum != billed[0].Tokens.Pair() {
		return billed
	}
	return slices.Concat(split, billed[1:])
}
