package usageblock

import "github.com/genaiusage/genaiusage/internal/figure"

// readBedrock reads the block of Converse, and the metrics that end a stream of InvokeModel.
func readBedrock(o object) Block {
	b := Block{Shape: Bedrock, total: o.count("totalTokens")}
	b.stated.Tokens = figure.Figure{
		figure.Input:      o.count("inputTokens", "inputTokenCount"),
		figure.Output:     o.count("outputTokens", "outputTokenCount"),
		figure.CacheRead:  o.count("cacheReadInputTokens", "cacheReadInputTokenCount"),
		figure.CacheWrite: o.count("cacheWriteInputTokens", "cacheWriteInputTokenCount"),
	}
	b.stated.Parts[CacheWrite1h] = o.partWithin(`#(ttl=="1h").inputTokens`, "cacheDetails")
	return b
}

// showsCacheInside reports whether the total leaves no room for the cache beside the input.
func showsCacheInside(t *figure.Figure, total figure.Count) bool {
	return isTotal(t, total) && t.Cache() <= t[figure.Input].N()
}
