package dialect

import (
	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/receiptspan"
)

// Standard holds the key that each counter is written under.
var Standard = [figure.Counters]attribute.Key{
	input:      semconv.GenAIUsageInputTokensKey,
	output:     semconv.GenAIUsageOutputTokensKey,
	cacheRead:  semconv.GenAIUsageCacheReadInputTokensKey,
	cacheWrite: semconv.GenAIUsageCacheCreationInputTokensKey,
	reasoning:  semconv.GenAIUsageReasoningOutputTokensKey,
}

// The keys that a repair writes, and that are read back from its spans.
const (
	ownPrefix = "genaiusage."
	// ReportedPrefix goes before a key whose value a repair has moved.
	ReportedPrefix = ownPrefix + "reported."
	// UsagePrefix starts the keys of usage in the conventions.
	UsagePrefix = "gen_ai.usage."
	// AggregatedPrefix starts the keys of a total that no backend adds.
	AggregatedPrefix = "gen_ai.aggregated_usage."
	// RepairedKey marks a repaired span. Its value is the version of the format.
	RepairedKey attribute.Key = "genaiusage.repaired"
	// LookalikeKey marks a span that a later repair could take for a copy of another, equal call.
	LookalikeKey attribute.Key = "genaiusage.lookalike"
)

const operationKey = semconv.GenAIOperationNameKey

// fromConventions is the GenAI conventions, new and old, with the unofficial
// operations that are met under their keys.
var fromConventions = []producer{{
	keys: keys{
		input:            {Standard[input], "gen_ai.usage.prompt_tokens"},
		output:           {Standard[output], "gen_ai.usage.completion_tokens"},
		cacheRead:        {Standard[cacheRead]},
		cacheWrite:       {Standard[cacheWrite], "gen_ai.usage.cache_write.input_tokens"},
		reasoning:        {Standard[reasoning]},
		total:            {"gen_ai.usage.total_tokens"},
		aggregatedInput:  {AggregatedPrefix + "input_tokens"},
		aggregatedOutput: {AggregatedPrefix + "output_tokens"},
		maxTokens:        {semconv.GenAIRequestMaxTokensKey},
		choices:          {semconv.GenAIRequestChoiceCountKey},
		answeredModel:    {semconv.GenAIResponseModelKey},
		askedModel:       {semconv.GenAIRequestModelKey},
		provider:         {semconv.GenAIProviderNameKey, "gen_ai.system"},
		agent:            {semconv.GenAIAgentNameKey, semconv.GenAIAgentIDKey},
		tool:             {semconv.GenAIToolNameKey},
		callID:           {semconv.GenAIToolCallIDKey, "gen_ai.tool.call_id"},
		responseID:       {semconv.GenAIResponseIDKey},
		errorType:        {semconv.ErrorTypeKey},
		streamRequested:  {semconv.GenAIRequestStreamKey},
		firstChunk:       {semconv.GenAIResponseTimeToFirstChunkKey},
		finishReason:     {semconv.GenAIResponseFinishReasonsKey},
		requestURL:       {semconv.URLFullKey, "http.url"},
		serverAddress:    {semconv.ServerAddressKey},
		usageScope:       {"gen_ai.usage.scope"},
		mcpMethod:        {semconv.McpMethodNameKey},
		retryIndex:       {"genaiusage.retry_index"},
		repaired:         {RepairedKey},
		lookalike:        {LookalikeKey},
		receipt:          {receiptspan.VersionKey},
	},
	kinds: kinds{operationKey: {
		"chat": isChat, "text_completion": isChat, "generate_content": isChat,
		"completion": isUnofficialChat, "acompletion": isUnofficialChat, "generate": isUnofficialChat, "chat.completions": isUnofficialChat,
		"embeddings": isEmbed, "embedding": isEmbed, "aembedding": isEmbed,
		"execute_tool": isTool, "invoke_agent": isAgent,
		"invoke_workflow": isWorkflow, "workflow": isWorkflow,
		"agent_step": isStep, "execute_event_loop_cycle": isStep, "handoff": isStep,
		"create_agent": isStep, "retrieval": isStep, "plan": isStep,
		"create_memory": isStep, "update_memory": isStep, "upsert_memory": isStep, "search_memory": isStep,
		"delete_memory": isStep, "create_memory_store": isStep, "delete_memory_store": isStep,
		"fetch_response": isReadBack, "count_tokens": isUnbilled,
	}},
	common: []attribute.Key{semconv.ErrorTypeKey, semconv.URLFullKey, "http.url", semconv.ServerAddressKey},
}}
