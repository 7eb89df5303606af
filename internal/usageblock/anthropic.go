package usageblock

import "github.com/genaiusage/genaiusage/internal/figure"

func readAnthropic(o object) Block {
	b := Block{
		Shape: Anthropic, stated: anthropicCounts(o),
		Tier: o.get("service_tier").Str, Speed: o.get("speed").Str, Region: o.get("inference_geo").Str,
	}
	b.Cost, b.UpstreamCost = statedCosts(o)
	iterations := o.get("iterations")
	b.stated.Model = iterations.Get(`#(type=="fallback_message").model`).Str
	for _, entry := range iterations.ForEach {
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
			CacheWrite1h: o.partWithin("ephemeral_1h_input_tokens", "cache_creation"),
			WebSearches:  webSearches(o),
		},
	}
}

// addIteration takes what the top of the block leaves out, which has only the messages of the model that answered.
func (b *Block) addIteration(o object) {
	u, kind := anthropicCounts(o), o.get("type").Str
	u.Model = o.get("model").Str
	isDeclined := kind == "message" && b.stated.Model != "" && u.Model != "" && u.Model != b.stated.Model
	// An attempt that declined before any output is free, unless its reason is of a category that the block does not name.
	if kind == "compaction" || kind == "advisor_message" || isDeclined && u.Tokens[figure.Output].N() > 0 {
		addCache(&u.Tokens)
		b.onTop = addByModel(b.onTop, &u)
	}
}
