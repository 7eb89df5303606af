package dialect

import (
	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/genaiusage/genaiusage/internal/figure"
)

// field is the meaning of an attribute. The first five are figure's counters.
type field uint8

const (
	input field = iota
	output
	cacheRead
	cacheWrite
	reasoning
	total
	uncachedInput    // input less the cache
	textOutput       // output less the reasoning
	extraInput       // billed on top of input
	extraOutput      // billed on top of output
	outsideReasoning // reasoning that output is known to leave out
	aggregatedInput
	aggregatedOutput
	maxTokens
	choices
	retryIndex
	numbers // the fields above are numbers
)

const (
	kind field = numbers + iota
	model
	provider
	agent
	tool
	entity // the name of a tool, agent or model, as the role says
	callID
	responseID
	errorType
	usageScope
	mcpMethod
	repaired
	usageJSON
	fields
)

const operationKey = semconv.GenAIOperationNameKey

// Standard holds the key that each counter is written under.
var Standard = [figure.Counters]attribute.Key{
	input:      semconv.GenAIUsageInputTokensKey,
	output:     semconv.GenAIUsageOutputTokensKey,
	cacheRead:  semconv.GenAIUsageCacheReadInputTokensKey,
	cacheWrite: semconv.GenAIUsageCacheCreationInputTokensKey,
	reasoning:  semconv.GenAIUsageReasoningOutputTokensKey,
}

type (
	keys = map[field][]attribute.Key

	// Operation is what a span says it does.
	Operation struct {
		Role  Role
		Flags Flags
	}

	// block is usage inside an attribute that holds JSON.
	block struct {
		key      attribute.Key
		path     []string
		fields   map[string]field
		wrappers bool // whether it is read on spans that are no call
		disjoint bool // whether cache and reasoning are outside input and output
	}

	dialect struct {
		keys   keys
		kinds  map[attribute.Key]map[string]Operation
		blocks []block
	}
)

var (
	isChat     = Operation{Role: Call}
	isEmbed    = Operation{Role: Call, Flags: Embedding}
	isTool     = Operation{Role: Tool}
	isAgent    = Operation{Role: Agent}
	isWorkflow = Operation{Role: Workflow}
	isStep     = Operation{Role: Step}
	isUnbilled = Operation{Role: Step, Flags: Unbilled}
)

// dialects lists every spelling. Of two that a span has, the earlier is read.
var dialects = []dialect{
	{ // The GenAI conventions, new and old.
		keys: keys{
			input:      {Standard[input], "gen_ai.usage.prompt_tokens"},
			output:     {Standard[output], "gen_ai.usage.completion_tokens"},
			cacheRead:  {Standard[cacheRead]},
			cacheWrite: {Standard[cacheWrite], "gen_ai.usage.cache_write.input_tokens"},
			reasoning:  {Standard[reasoning]},
			total:      {"gen_ai.usage.total_tokens"},
			maxTokens:  {semconv.GenAIRequestMaxTokensKey},
			choices:    {semconv.GenAIRequestChoiceCountKey},
			model:      {semconv.GenAIResponseModelKey, semconv.GenAIRequestModelKey},
			provider:   {semconv.GenAIProviderNameKey, "gen_ai.system"},
			agent:      {semconv.GenAIAgentNameKey, semconv.GenAIAgentIDKey},
			tool:       {semconv.GenAIToolNameKey},
			callID:     {semconv.GenAIToolCallIDKey},
			responseID: {semconv.GenAIResponseIDKey},
			errorType:  {semconv.ErrorTypeKey},
			usageScope: {"gen_ai.usage.scope"},
			mcpMethod:  {semconv.McpMethodNameKey},
			retryIndex: {"genaiusage.retry_index"},
			repaired:   {repairedKey},
		},
		kinds: map[attribute.Key]map[string]Operation{operationKey: {
			"chat": isChat, "text_completion": isChat, "generate_content": isChat,
			"completion": isChat, "acompletion": isChat, "generate": isChat, "chat.completions": isChat,
			"embeddings": isEmbed, "embedding": isEmbed, "aembedding": isEmbed,
			"execute_tool": isTool, "invoke_agent": isAgent,
			"invoke_workflow": isWorkflow, "workflow": isWorkflow,
			"agent_step": isStep, "execute_event_loop_cycle": isStep, "handoff": isStep,
			"create_agent": isStep, "retrieval": isStep, "plan": isStep,
			"fetch_response": isUnbilled, "count_tokens": isUnbilled,
		}},
	},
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
		kinds: map[attribute.Key]map[string]Operation{"openinference.span.kind": {
			"LLM": isChat, "EMBEDDING": isEmbed, "TOOL": isTool, "AGENT": isAgent, "CHAIN": isStep,
		}},
	},
	{ // OpenLLMetry, whose spellings Strands, Mastra and LiteLLM share.
		keys: keys{
			cacheRead:  {"gen_ai.usage.cache_read_input_tokens"},
			cacheWrite: {"gen_ai.usage.cache_creation_input_tokens", "gen_ai.usage.cache_write_input_tokens"},
			reasoning:  {"gen_ai.usage.reasoning_tokens", "llm.usage.reasoning_tokens"},
			total:      {"llm.usage.total_tokens"},
			entity:     {"traceloop.entity.name"},
		},
		kinds: map[attribute.Key]map[string]Operation{
			"llm.request.type": {
				"chat": isChat, "completion": isChat, "acompletion": isChat,
				"embedding": isEmbed, "aembedding": isEmbed,
			},
			"traceloop.span.kind": {"workflow": isWorkflow, "task": isStep, "agent": isAgent, "tool": isTool},
		},
	},
	{ // The Vercel AI SDK.
		keys: keys{
			input:         {"ai.usage.inputTokens", "ai.usage.promptTokens", "ai.usage.tokens"},
			output:        {"ai.usage.outputTokens", "ai.usage.completionTokens"},
			cacheRead:     {"ai.usage.inputTokenDetails.cacheReadTokens", "ai.usage.cachedInputTokens"},
			cacheWrite:    {"ai.usage.inputTokenDetails.cacheWriteTokens"},
			reasoning:     {"ai.usage.outputTokenDetails.reasoningTokens", "ai.usage.reasoningTokens"},
			total:         {"ai.usage.totalTokens"},
			uncachedInput: {"ai.usage.inputTokenDetails.noCacheTokens"},
			textOutput:    {"ai.usage.outputTokenDetails.textTokens"},
			model:         {"ai.response.model", "ai.model.id"},
			provider:      {"ai.model.provider"},
			tool:          {"ai.toolCall.name"},
			entity:        {"ai.telemetry.functionId"},
			callID:        {"ai.toolCall.id"},
			responseID:    {"ai.response.id"},
		},
		kinds: map[attribute.Key]map[string]Operation{"ai.operationId": {
			"ai.generateText": isAgent, "ai.generateText.doGenerate": isChat,
			"ai.streamText": isAgent, "ai.streamText.doStream": isChat,
			"ai.generateObject": isAgent, "ai.generateObject.doGenerate": isChat,
			"ai.streamObject": isAgent, "ai.streamObject.doStream": isChat,
			"ai.embed": {Step, Embedding}, "ai.embed.doEmbed": isEmbed,
			"ai.embedMany": {Step, Embedding}, "ai.embedMany.doEmbed": isEmbed,
			"ai.toolCall": isTool,
		}},
		blocks: []block{{key: "ai.response.providerMetadata", path: []string{"anthropic", "usage"}, fields: map[string]field{
			"input_tokens": uncachedInput, "cache_read_input_tokens": cacheRead, "cache_creation_input_tokens": cacheWrite,
		}}},
	},
	{ // Google ADK, in JavaScript and in Python.
		keys: keys{outsideReasoning: {"gen_ai.usage.experimental.reasoning_tokens"}},
		blocks: []block{
			{key: "gcp.vertex.agent.llm_response", path: []string{"usageMetadata"}, fields: map[string]field{
				"promptTokenCount": input, "candidatesTokenCount": textOutput, "thoughtsTokenCount": reasoning,
				"cachedContentTokenCount": cacheRead, "toolUsePromptTokenCount": extraInput, "totalTokenCount": total,
			}},
			{key: "gcp.vertex.agent.llm_response", path: []string{"usage_metadata"}, fields: map[string]field{
				"prompt_token_count": input, "candidates_token_count": textOutput, "thoughts_token_count": reasoning,
				"cached_content_token_count": cacheRead, "tool_use_prompt_token_count": extraInput, "total_token_count": total,
			}},
		},
	},
	{ // Genkit.
		keys: keys{entity: {"genkit:name"}},
		kinds: map[attribute.Key]map[string]Operation{"genkit:metadata:subtype": {
			"model": isChat, "embedder": isEmbed, "tool": isTool, "tool.v2": isTool, "flow": {Agent, Flow},
		}},
		blocks: []block{{key: "genkit:output", path: []string{"usage"}, fields: map[string]field{
			"inputTokens": input, "outputTokens": output, "totalTokens": total,
			"cachedContentTokens": cacheRead, "thoughtsTokens": reasoning,
		}}},
	},
	{ // pydantic-ai.
		keys: keys{
			cacheRead:        {"gen_ai.usage.details.cache_read_tokens"},
			cacheWrite:       {"gen_ai.usage.details.cache_write_tokens"},
			reasoning:        {"gen_ai.usage.details.reasoning_tokens"},
			aggregatedInput:  {aggregatedPrefix + "input_tokens"},
			aggregatedOutput: {aggregatedPrefix + "output_tokens"},
		},
	},
	{ // The Anthropic SDKs.
		keys: keys{
			extraInput:  {"anthropic.usage.compaction.input_tokens"},
			extraOutput: {"anthropic.usage.compaction.output_tokens"},
		},
	},
	{ // Langfuse.
		keys: keys{model: {"langfuse.observation.model.name"}},
		kinds: map[attribute.Key]map[string]Operation{"langfuse.observation.type": {
			"generation": isChat, "embedding": isEmbed, "tool": isTool, "agent": isAgent, "chain": isStep,
		}},
		blocks: []block{{key: "langfuse.observation.usage_details", wrappers: true, disjoint: true, fields: map[string]field{
			"input": input, "output": output, "total": total, "input_cached_tokens": cacheRead,
			"input_cache_read": cacheRead, "input_cache_creation": cacheWrite, "output_reasoning_tokens": reasoning,
		}}},
	},
	{ // MLflow, which encodes even strings as JSON.
		keys: keys{model: {"mlflow.llm.model"}, provider: {"mlflow.llm.provider"}},
		kinds: map[attribute.Key]map[string]Operation{"mlflow.spanType": {
			`"LLM"`: isChat, `"CHAT_MODEL"`: isChat, `"EMBEDDING"`: isEmbed,
			`"TOOL"`: isTool, `"AGENT"`: isAgent, `"CHAIN"`: isStep,
		}},
		blocks: []block{{key: "mlflow.chat.tokenUsage", wrappers: true, fields: map[string]field{
			"input_tokens": input, "output_tokens": output, "total_tokens": total,
			"cache_read_input_tokens": cacheRead, "cache_creation_input_tokens": cacheWrite,
		}}},
	},
	{ // Sentry, agent-framework-go and trpc-agent-go.
		keys: keys{
			cacheRead: {
				"gen_ai.usage.input_tokens.cached", "gen_ai.usage.cached_input_tokens",
				"gen_ai.usage.input_tokens.cache_read",
			},
			cacheWrite: {"gen_ai.usage.input_tokens.cache_write", "gen_ai.usage.input_tokens.cache_creation"},
			reasoning:  {"gen_ai.usage.output_tokens.reasoning"},
		},
	},
}

// habit is a producer whose input leaves out cache, where the names of the
// model and the provider hold the given words.
type habit struct{ scope, model, provider string }

var habits = []habit{
	{scope: "@traceloop/instrumentation-anthropic"},
	{scope: "ai", provider: "anthropic"}, // version 5; later ones give a breakdown, which outranks this
	{scope: "strands-agents", model: "claude"},
	{scope: "strands.telemetry.tracer", model: "claude"},
}

// mergedTools names Google ADK's summary of parallel tools, which is no call.
const mergedTools = "(merged tools)"

// usagePrefixes start the keys of token details that no table reads.
var usagePrefixes = []string{"gen_ai.usage.", "ai.usage.", "llm.usage.", "llm.token_count."}
