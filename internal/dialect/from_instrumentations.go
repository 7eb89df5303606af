package dialect

import "go.opentelemetry.io/otel/attribute"

// fromInstrumentations is the libraries that trace the calls of other libraries,
// and the providers' own SDKs.
var fromInstrumentations = []producer{
	{ // OpenInference.
		keys: keys{
			input:         {"llm.token_count.prompt"},
			output:        {"llm.token_count.completion"},
			cacheRead:     {"llm.token_count.prompt_details.cache_read", "llm.token_count.prompt_details.cache_input"},
			cacheWrite:    {"llm.token_count.prompt_details.cache_write"},
			reasoning:     {"llm.token_count.completion_details.reasoning"},
			total:         {"llm.token_count.total"},
			answeredModel: {"llm.response.model_name"},
			model:         {"llm.model_name", "embedding.model_name"},
			askedModel:    {"llm.request.model_name"},
			provider:      {"llm.provider", "llm.system"},
			bareTool:      {"tool.name"},
			entity:        {"agent.name"},
			callID:        {"tool_call.id", "tool.id"},
			rawReply:      {"output.value"},
		},
		kinds: kinds{"openinference.span.kind": {
			"LLM": isChat, "EMBEDDING": isEmbed, "TOOL": isTool, "AGENT": isAgent, "CHAIN": isStep,
		}},
		common: []attribute.Key{"tool.name", "output.value"},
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
	},
	{ // LiteLLM's span of the provider's raw reply, which has no kind.
		keys: keys{model: {"llm.openai.model", "llm.azure.model", "llm.anthropic.model"}},
	},
	{ // LiteLLM's proxy.
		keys:   keys{modelAlias: {"litellm.model_group"}},
		common: []attribute.Key{"litellm.model_group"},
	},
	{ // AGNTCY's Observe SDK.
		keys:  keys{entity: {"ioa_observe.entity.name"}},
		kinds: kinds{"ioa_observe.span.kind": {"tool": isTool, "agent": isAgent, "workflow": isWorkflow, "task": isStep}},
	},
	{ // OpenLLMetry's JavaScript package for Anthropic, which Laminar bundles.
		signs: signs{scopes: []string{"@traceloop/instrumentation-anthropic"}},
		habits: []habit{
			{leavesOutCache, anyRoute, versions{since: "0.27"}, captured},
			{leavesOutCache, anyRoute, anyVersion, hint},
		},
	},
	{ // OpenLLMetry's Python package for Bedrock.
		signs:  signs{scopes: []string{"opentelemetry.instrumentation.bedrock"}},
		habits: []habit{{leavesOutCache, anyRoute, anyVersion, hint}},
	},
	{ // OpenLIT in JavaScript.
		keys:  keys{streamed: {"gen_ai.request.is_stream"}},
		signs: signs{scopes: []string{"@openlit/*"}, keys: []string{"openlit.agent.version_hash"}},
		habits: []habit{
			{leavesOutCache, anthropic, anyVersion, captured},
			{leavesOutCache, cacheApart, anyVersion, hint},
			{leavesOutReasoning, gemini, anyVersion, hint},
			{overstatesStreams, anthropic, anyVersion, captured},
		},
	},
	{ // OpenLIT in Python.
		signs: signs{scopes: []string{"openlit*"}},
		habits: []habit{
			{leavesOutCache, anthropic | bedrock, anyVersion, captured},
			{leavesOutCache, cacheApart, anyVersion, hint},
			{leavesOutReasoning, gemini, anyVersion, captured},
		},
	},
	{ // OpenInference's instrumentation of Agno.
		signs: signs{scopes: []string{"openinference.instrumentation.agno"}, spanNames: []string{"Gemini.invoke*", "Gemini.ainvoke*", "Claude.invoke*", "Claude.ainvoke*"}},
		habits: []habit{
			{leavesOutCache, anthropic, anyVersion, captured},
			{leavesOutCache, cacheApart, anyVersion, hint},
			{dropsReasoning, gemini, anyVersion, captured},
		},
	},
	{ // OpenInference's instrumentation of the Claude Agent SDK.
		signs:  signs{scopes: []string{"openinference.instrumentation.claude_agent_sdk"}, spanNames: []string{"ClaudeAgentSDK.*"}},
		habits: []habit{{keepsOpeningOutput, anyRoute, versions{since: "0.1.22"}, captured}},
	},
	{ // OpenLLMetry's instrumentation of CrewAI.
		signs:  signs{scopes: []string{"opentelemetry.instrumentation.crewai*"}, spanNames: []string{"crewai.workflow"}},
		habits: []habit{{keepsLifetimeTotals, anyRoute, anyVersion, captured}},
	},
	{ // OpenTelemetry's instrumentations of the providers' SDKs, and the tracing of Claude Code and of Copilot.
		signs: signs{scopes: []string{
			"opentelemetry.instrumentation.google_genai", "opentelemetry.instrumentation.genai.*", "com.anthropic.claude_code.tracing", "github.copilot",
		}},
		habits: []habit{{writesFinishReasons, anyRoute, anyVersion, captured}},
	},
	{ // OpenTelemetry's instrumentation of botocore.
		signs:  signs{scopes: []string{"opentelemetry.instrumentation.botocore*"}, keys: []string{"retry_attempts"}},
		habits: []habit{{leavesOutCache, bedrock, anyVersion, captured}},
		common: []attribute.Key{"retry_attempts"},
	},
	{ // OpenTelemetry's instrumentation of the AWS SDK.
		signs:  signs{scopes: []string{"@opentelemetry/instrumentation-aws-sdk"}, keys: []string{"aws.request.id"}},
		habits: []habit{{dropsCache, bedrock, anyVersion, captured}},
		common: []attribute.Key{"aws.request.id"},
	},
	{ // The Anthropic SDKs.
		keys: keys{
			compactionInput:  {"anthropic.usage.compaction.input_tokens"},
			compactionOutput: {"anthropic.usage.compaction.output_tokens"},
		},
		signs:  signs{scopes: []string{"com.anthropic.sdk.*"}, spanNames: []string{"anthropic.messages.create"}},
		habits: []habit{{holdsCache | writesFinishReasons, anyRoute, anyVersion, captured}},
	},
}
