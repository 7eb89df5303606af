package dialect

// fromInstrumentations is the libraries that trace the calls of other libraries,
// and the providers' own SDKs.
var fromInstrumentations = []producer{
	{ // OpenInference.
		keys: keys{
			input:      {"llm.token_count.prompt"},
			output:     {"llm.token_count.completion"},
			cacheRead:  {"llm.token_count.prompt_details.cache_read", "llm.token_count.prompt_details.cache_input"},
			cacheWrite: {"llm.token_count.prompt_details.cache_write"},
			reasoning:  {"llm.token_count.completion_details.reasoning"},
			total:      {"llm.token_count.total"},
			model:      {"llm.response.model_name", "llm.model_name", "llm.request.model_name", "embedding.model_name"},
			provider:   {"llm.provider", "llm.system"},
			entity:     {"tool.name", "agent.name"},
			callID:     {"tool_call.id", "tool.id"},
		},
		kinds: kinds{"openinference.span.kind": {
			"LLM": isChat, "EMBEDDING": isEmbed, "TOOL": isTool, "AGENT": isAgent, "CHAIN": isStep,
		}},
	},
	{ // OpenLLMetry, whose spellings Strands, Mastra and LiteLLM share.
		keys: keys{
			cacheRead:  {"gen_ai.usage.cache_read_input_tokens"},
			cacheWrite: {"gen_ai.usage.cache_creation_input_tokens", "gen_ai.usage.cache_write_input_tokens"},
			reasoning:  {"gen_ai.usage.reasoning_tokens", "llm.usage.reasoning_tokens"},
			total:      {"llm.usage.total_tokens"},
			className:  {"traceloop.entity.name"},
		},
		kinds: kinds{
			"llm.request.type": {
				"chat": isChat, "completion": isChat, "acompletion": isChat,
				"embedding": isEmbed, "aembedding": isEmbed,
			},
			"traceloop.span.kind": {"workflow": isWorkflow, "task": isStep, "agent": isAgent, "tool": isTool},
		},
		habits: []habit{{scope: "@traceloop/instrumentation-anthropic"}},
	},
	{ // The Anthropic SDKs.
		keys: keys{
			extraInput:  {"anthropic.usage.compaction.input_tokens"},
			extraOutput: {"anthropic.usage.compaction.output_tokens"},
		},
	},
}
