package dialect

// fromFrameworks is the agent frameworks that follow the conventions, with
// spellings or habits of their own.
var fromFrameworks = []producer{
	{ // pydantic-ai.
		keys: keys{
			cacheRead:  {"gen_ai.usage.details.cache_read_tokens"},
			cacheWrite: {"gen_ai.usage.details.cache_write_tokens"},
			reasoning:  {"gen_ai.usage.details.reasoning_tokens"},
		},
	},
	{ // Strands.
		habits: []habit{{scope: "strands-agents", model: "claude"}, {scope: "strands.telemetry.tracer", model: "claude"}},
	},
	{ // agent-framework-go and trpc-agent-go.
		keys: keys{
			cacheRead:  {"gen_ai.usage.cached_input_tokens", "gen_ai.usage.input_tokens.cache_read"},
			cacheWrite: {"gen_ai.usage.input_tokens.cache_creation"},
		},
	},
}
