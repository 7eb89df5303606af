package dialect

import "go.opentelemetry.io/otel/attribute"

// fromFrameworks is the agent frameworks that follow the conventions, with
// spellings or habits of their own.
var fromFrameworks = []producer{
	{ // pydantic-ai.
		keys: keys{
			cacheRead:     {"gen_ai.usage.details.cache_read_tokens"},
			cacheWrite:    {"gen_ai.usage.details.cache_write_tokens"},
			reasoning:     {"gen_ai.usage.details.reasoning_tokens"},
			advisorInput:  {"gen_ai.usage.details.advisor_input_tokens"},
			advisorOutput: {"gen_ai.usage.details.advisor_output_tokens"},
		},
		signs:  signs{scopes: []string{"pydantic-ai"}, keys: []string{"model_request_parameters"}},
		habits: habits{cutsStreams: anyRoute},
	},
	{ // Strands.
		signs:  signs{scopes: []string{"strands-agents", "strands.telemetry.tracer"}, provider: "strands-agents"},
		habits: habits{leavesOutCache: anthropic, mayLeaveOutCache: cacheApart | otherRoute, passesTotalOn: bedrock, hasRelative: true},
	},
	{ // Strands in Python, whose scope has no version. Those with the conventions' keys for cache add it in.
		signs:  signs{scopes: []string{"strands.telemetry.tracer"}},
		habits: habits{holdsStandardCache: anthropic | bedrock},
	},
	{ // TanStack AI.
		signs:  signs{keys: []string{"tanstack.ai.iteration", "tanstack.ai.iterations"}},
		habits: habits{leavesOutCache: anthropic, mayLeaveOutCache: cacheApart | otherRoute},
	},
	{ // Ax, whose total holds the cache that its input leaves out.
		keys:   keys{looseID: {"function.id"}},
		signs:  signs{keys: []string{"ax.provider.request_id"}, spanNames: []string{"AI Chat Request"}},
		habits: habits{leavesOutCache: openAI},
		common: []attribute.Key{"function.id"},
	},
	{ // Effect AI.
		keys:   keys{bareTool: {"tool"}},
		signs:  signs{keys: []string{"toolChoice"}, spanNames: []string{"LanguageModel.generateText"}},
		habits: habits{dropsCache: cacheApart},
		common: []attribute.Key{"tool", "toolChoice"},
	},
	{ // Microsoft Agent Framework, up to the first version that was captured with the cache inside.
		signs:  signs{scopes: []string{"agent_framework"}},
		habits: habits{mayLeaveOutCache: cacheApart, before: "1.26"},
	},
	{ // Spring AI.
		keys:   keys{looseKind: {"spring.ai.kind"}, tool: {"spring.ai.tool.definition.name"}},
		signs:  signs{scopes: []string{"org.springframework.*"}, keys: []string{"spring.ai.kind"}},
		habits: habits{mayLeaveOutCache: cacheApart, runsTotals: anyRoute},
	},
	{ // Spring AI 1, whose scope is that of Spring Boot 3.
		signs:  signs{scopes: []string{"org.springframework.boot"}},
		habits: habits{dropsCache: anthropic, before: "4"},
	},
	{ // Spring AI 2, on Spring Boot 4.
		signs:  signs{scopes: []string{"org.springframework.boot"}},
		habits: habits{leavesOutCache: anthropic, callsStandAlone: anyRoute, since: "4"},
	},
	{ // Monocle, whose second entity on a call is the model.
		keys:   keys{entity: {"entity.1.name"}, model: {"entity.2.name"}},
		common: []attribute.Key{"entity.1.name", "entity.2.name"},
	},
	{ // agent-framework-go and trpc-agent-go.
		keys: keys{
			cacheRead:  {"gen_ai.usage.cached_input_tokens", "gen_ai.usage.input_tokens.cache_read"},
			cacheWrite: {"gen_ai.usage.input_tokens.cache_creation"},
		},
	},
}
