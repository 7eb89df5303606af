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
		habits: []habit{{writesFinishReasons, anyRoute, anyVersion, captured}},
	},
	{ // Strands.
		signs: signs{scopes: []string{"strands-agents", "strands.telemetry.tracer"}, provider: "strands-agents"},
		habits: []habit{
			{leavesOutCache, anthropic, anyVersion, captured},
			{leavesOutCache, cacheApart | otherRoute, anyVersion, hint},
			{passesTotalOn, bedrock, anyVersion, captured},
			{hasRelative, anyRoute, anyVersion, captured},
		},
	},
	{ // Strands in Python, whose scope has no version. Those with the conventions' keys for cache add it in.
		signs:  signs{scopes: []string{"strands.telemetry.tracer"}},
		habits: []habit{{holdsStandardCache, anthropic | bedrock, anyVersion, captured}},
	},
	{ // AG2.
		signs: signs{scopes: []string{"opentelemetry.instrumentation.ag2"}, keys: []string{"ag2.span.type"}},
		habits: []habit{
			{leavesOutCache, anthropic, anyVersion, captured},
			{leavesOutCache, cacheApart, anyVersion, hint},
			{leavesOutReasoning, gemini, anyVersion, captured},
		},
	},
	{ // Pipecat.
		signs: signs{scopes: []string{"pipecat"}},
		habits: []habit{
			{leavesOutCache, anthropic, anyVersion, captured},
			{leavesOutCache, cacheApart, anyVersion, hint},
		},
	},
	{ // AgentScope.
		keys:  keys{cacheRead: {"agentscope.usage.cache_input_tokens"}, cacheWrite: {"agentscope.usage.cache_creation_input_tokens"}},
		signs: signs{scopes: []string{"agentscope"}, keys: []string{"agentscope.usage.cache_input_tokens", "agentscope.usage.cache_creation_input_tokens"}},
		habits: []habit{
			{leavesOutCache, anthropic, anyVersion, captured},
			{leavesOutCache, cacheApart, anyVersion, hint},
		},
	},
	{ // Semantic Kernel.
		signs:  signs{scopes: []string{"semantic_kernel.*"}},
		habits: []habit{{dropsReasoning, gemini, anyVersion, captured}},
	},
	{ // TanStack AI.
		signs: signs{keys: []string{"tanstack.ai.iteration", "tanstack.ai.iterations"}},
		habits: []habit{
			{leavesOutCache, anthropic, anyVersion, captured},
			{leavesOutCache, cacheApart | otherRoute, anyVersion, hint},
		},
	},
	{ // Ax, whose total holds the cache that its input leaves out.
		keys:   keys{looseID: {"function.id"}},
		signs:  signs{keys: []string{"ax.provider.request_id"}, spanNames: []string{"AI Chat Request"}},
		habits: []habit{{leavesOutCache, openAI, anyVersion, captured}},
		common: []attribute.Key{"function.id"},
	},
	{ // Effect AI.
		keys:   keys{bareTool: {"tool"}},
		signs:  signs{keys: []string{"toolChoice"}, spanNames: []string{"LanguageModel.generateText"}},
		habits: []habit{{dropsCache, cacheApart, anyVersion, captured}},
		common: []attribute.Key{"tool", "toolChoice"},
	},
	{ // Microsoft Agent Framework, up to the first version that was captured with the cache inside.
		signs:  signs{scopes: []string{"agent_framework"}},
		habits: []habit{{leavesOutCache, cacheApart, versions{before: "1.26"}, hint}},
	},
	{ // Spring AI.
		keys:  keys{looseKind: {"spring.ai.kind"}, tool: {"spring.ai.tool.definition.name"}},
		signs: signs{scopes: []string{"org.springframework.*"}, keys: []string{"spring.ai.kind"}},
		habits: []habit{
			{leavesOutCache, cacheApart, anyVersion, hint},
			{runsTotals, anyRoute, anyVersion, hint},
		},
	},
	{ // Spring AI 1 and 2, whose scopes are those of Spring Boot 3 and 4.
		signs: signs{scopes: []string{"org.springframework.boot"}},
		habits: []habit{
			{dropsCache, anthropic, versions{before: "4"}, captured},
			{leavesOutCache, anthropic, versions{since: "4"}, captured},
			{runsTotals, anyRoute, versions{since: "4"}, refuted},
		},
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
