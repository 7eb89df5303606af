package dialect

// fromBackends is the SDKs of observability backends.
var fromBackends = []producer{
	{ // Langfuse.
		keys: keys{model: {"langfuse.observation.model.name"}},
		kinds: kinds{"langfuse.observation.type": {
			"generation": isChat, "embedding": isEmbed, "tool": isTool, "agent": isAgent, "chain": isStep,
		}},
		blocks: []block{{key: "langfuse.observation.usage_details", wrappers: true, disjoint: true, fields: map[string]field{
			"input": input, "output": output, "total": total, "input_cached_tokens": cacheRead,
			"input_cache_read": cacheRead, "input_cache_creation": cacheWrite, "output_reasoning_tokens": reasoning,
		}}},
	},
	{ // MLflow, which encodes even strings as JSON.
		keys: keys{model: {"mlflow.llm.model"}, provider: {"mlflow.llm.provider"}},
		kinds: kinds{"mlflow.spanType": {
			`"LLM"`: isChat, `"CHAT_MODEL"`: isChat, `"EMBEDDING"`: isEmbed,
			`"TOOL"`: isTool, `"AGENT"`: isAgent, `"CHAIN"`: isStep,
		}},
		blocks: []block{{key: "mlflow.chat.tokenUsage", wrappers: true, fields: map[string]field{
			"input_tokens": input, "output_tokens": output, "total_tokens": total,
			"cache_read_input_tokens": cacheRead, "cache_creation_input_tokens": cacheWrite,
		}}},
	},
	{ // Sentry.
		keys: keys{
			cacheRead:  {"gen_ai.usage.input_tokens.cached"},
			cacheWrite: {"gen_ai.usage.input_tokens.cache_write"},
			reasoning:  {"gen_ai.usage.output_tokens.reasoning"},
		},
	},
}
