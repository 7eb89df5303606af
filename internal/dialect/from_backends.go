package dialect

import "go.opentelemetry.io/otel/attribute"

// fromBackends is the SDKs of observability backends.
var fromBackends = []producer{
	{ // Langfuse.
		keys: keys{model: {"langfuse.observation.model.name"}},
		kinds: kinds{"langfuse.observation.type": {
			"generation": isChat, "embedding": isEmbed, "tool": isToolNamedBySpan, "agent": isAgent, "chain": isStep,
		}},
		blocks: []block{{key: "langfuse.observation.usage_details", layout: buckets}},
	},
	{ // MLflow.
		keys: keys{model: {"mlflow.llm.model"}, provider: {"mlflow.llm.provider"}, rawReply: {"mlflow.spanOutputs"}},
		kinds: kinds{"mlflow.spanType": {
			"LLM": isChat, "CHAT_MODEL": isChat, "EMBEDDING": isEmbed,
			"TOOL": isToolNamedBySpan, "AGENT": isAgent, "CHAIN": isStep,
		}},
		blocks: []block{{key: "mlflow.chat.tokenUsage", layout: unstated}},
		signs:  signs{scopes: []string{"mlflow.tracing.provider"}},
		habits: []habit{{holdsCache, anthropic | bedrock, anyVersion, captured}},
		common: []attribute.Key{"mlflow.spanOutputs"},
	},
	{ // LangSmith and Logfire.
		keys:   keys{rawReply: {"gen_ai.completion", "response"}},
		common: []attribute.Key{"gen_ai.completion", "response"},
	},
	{ // Sentry.
		keys: keys{
			cacheRead:  {"gen_ai.usage.input_tokens.cached"},
			cacheWrite: {"gen_ai.usage.input_tokens.cache_write"},
			reasoning:  {"gen_ai.usage.output_tokens.reasoning"},
		},
	},
}
