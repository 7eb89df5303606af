package usageblock

import "github.com/genaiusage/genaiusage/internal/figure"

func readAnthropic(o object) Block {
	b := Block{
		Shape: Anthropic, stated: anthropicCounts(o),
		Tier: o.get("service_tier").Str, Speed: o.get("speed").Str, Region: o.get("inference_geo").Str,
	}
	b.Cost, b.UpstreamCost = statedCosts(o)
	for _, entry := range o.get("iterations").ForEach {
		b.addIteration(objectOf(entry, nil))
	}
	return b
}

func anthropicCounts(o object) Usage {
	return Usage{
		Tokens: figure.Figure{
			figure.Input:      o.count("input_tokens"),
			figure.Output:     o.count("output_tokens"),
			figure.CacheRead:  o.count("cache_read_input_tokens"),
			figure.CacheWrite: o.count("cache_creation_input_tokens"),
			figure.Reasoning:  objectOf(o.get("output_tokens_details"), nil).count("thinking_tokens", "reasoning_tokens"),
		},
		Parts: [Parts]figure.Count{
			CacheWrite1h: partOf(o.get("cache_creation").Get("ephemeral_1h_input_tokens")),
			WebSearches:  webSearches(o),
		},
	}
}

// addIteration takes what the top of the block leaves out. That is the sum of the entries for messages.
func (b *Block) addIteration(o object) {
	switch model := o.get("model").Str; o.get("type").Str {
	case "compaction", "advisor_message":
		u := anthropicCounts(o)
		u.Model = model
		addCache(&u.Tokens)
		b.onTop = addByModel(b.onTop, &u)
	case "fallback_message":
		b.stated.Model = model
	}
}
