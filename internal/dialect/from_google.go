package dialect

// mergedTools names Google ADK's summary of parallel tools, which is no call.
const mergedTools = "(merged tools)"

// fromGoogle is Google's frameworks.
var fromGoogle = []producer{
	{ // ADK, in JavaScript and in Python.
		keys: keys{outsideReasoning: {"gen_ai.usage.experimental.reasoning_tokens"}},
		blocks: []block{
			{key: "gcp.vertex.agent.llm_response", path: "usageMetadata", fields: map[string]field{
				"promptTokenCount": input, "candidatesTokenCount": textOutput, "thoughtsTokenCount": reasoning,
				"cachedContentTokenCount": cacheRead, "toolUsePromptTokenCount": extraInput, "totalTokenCount": total,
			}},
			{key: "gcp.vertex.agent.llm_response", path: "usage_metadata", fields: map[string]field{
				"prompt_token_count": input, "candidates_token_count": textOutput, "thoughts_token_count": reasoning,
				"cached_content_token_count": cacheRead, "tool_use_prompt_token_count": extraInput, "total_token_count": total,
			}},
		},
	},
	{ // Genkit.
		keys: keys{action: {"genkit:name"}},
		kinds: kinds{"genkit:metadata:subtype": {
			"model": isChat, "embedder": isEmbed, "tool": isTool, "tool.v2": isTool, "flow": {Agent, Flow},
		}},
		blocks: []block{{key: "genkit:output", path: "usage", fields: map[string]field{
			"inputTokens": input, "outputTokens": output, "totalTokens": total,
			"cachedContentTokens": cacheRead, "thoughtsTokens": reasoning,
		}}},
	},
}
