package genaiusagetest

import (
	"slices"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/genaiusage/genaiusage/internal/dialect"
)

// inSemconv holds the GenAI keys of the semconv package.
var inSemconv = []attribute.Key{
	semconv.GenAIAgentDescriptionKey, semconv.GenAIAgentIDKey, semconv.GenAIAgentNameKey, semconv.GenAIAgentVersionKey,
	semconv.GenAIConversationIDKey, semconv.GenAIDataSourceIDKey, semconv.GenAIEmbeddingsDimensionCountKey,
	semconv.GenAIEvaluationExplanationKey, semconv.GenAIEvaluationNameKey, semconv.GenAIEvaluationScoreLabelKey,
	semconv.GenAIEvaluationScoreValueKey, semconv.GenAIInputMessagesKey, semconv.GenAIOperationNameKey,
	semconv.GenAIOutputMessagesKey, semconv.GenAIOutputTypeKey, semconv.GenAIPromptNameKey, semconv.GenAIProviderNameKey,
	semconv.GenAIRequestChoiceCountKey, semconv.GenAIRequestEncodingFormatsKey, semconv.GenAIRequestFrequencyPenaltyKey,
	semconv.GenAIRequestMaxTokensKey, semconv.GenAIRequestModelKey, semconv.GenAIRequestPresencePenaltyKey,
	semconv.GenAIRequestSeedKey, semconv.GenAIRequestStopSequencesKey, semconv.GenAIRequestStreamKey,
	semconv.GenAIRequestTemperatureKey, semconv.GenAIRequestTopKKey, semconv.GenAIRequestTopPKey,
	semconv.GenAIResponseFinishReasonsKey, semconv.GenAIResponseIDKey, semconv.GenAIResponseModelKey,
	semconv.GenAIResponseTimeToFirstChunkKey, semconv.GenAIRetrievalDocumentsKey, semconv.GenAIRetrievalQueryTextKey,
	semconv.GenAISystemInstructionsKey, semconv.GenAITokenTypeKey,
	semconv.GenAIToolCallArgumentsKey, semconv.GenAIToolCallIDKey, semconv.GenAIToolCallResultKey,
	semconv.GenAIToolDefinitionsKey, semconv.GenAIToolDescriptionKey, semconv.GenAIToolNameKey, semconv.GenAIToolTypeKey,
	semconv.GenAIUsageCacheCreationInputTokensKey, semconv.GenAIUsageCacheReadInputTokensKey, semconv.GenAIUsageInputTokensKey,
	semconv.GenAIUsageOutputTokensKey, semconv.GenAIUsageReasoningOutputTokensKey, semconv.GenAIWorkflowNameKey,
}

// beyondSemconv holds the keys of later conventions, which have no constant.
var beyondSemconv = []attribute.Key{
	"gen_ai.usage.cache_write.input_tokens",
	"gen_ai.usage.text.input_tokens", "gen_ai.usage.text.output_tokens", "gen_ai.usage.text.cache_read.input_tokens",
	"gen_ai.usage.image.input_tokens", "gen_ai.usage.image.output_tokens", "gen_ai.usage.image.cache_read.input_tokens",
	"gen_ai.usage.audio.input_tokens", "gen_ai.usage.audio.output_tokens", "gen_ai.usage.audio.cache_read.input_tokens",
}

// convention is a right spelling of a key, and the key to write today, which differs if it has been renamed.
type convention struct{ spelling, current attribute.Key }

var conventions = func() []convention {
	var all []convention
	for _, key := range slices.Concat(inSemconv, beyondSemconv) {
		all = append(all, convention{key, key})
	}
	for _, key := range dialect.Standard {
		ofTotal := dialect.AggregatedPrefix + attribute.Key(strings.TrimPrefix(string(key), dialect.UsagePrefix))
		all = append(all, convention{ofTotal, ofTotal})
	}
	return append(all,
		convention{"gen_ai.system", semconv.GenAIProviderNameKey},
		convention{"gen_ai.usage.prompt_tokens", semconv.GenAIUsageInputTokensKey},
		convention{"gen_ai.usage.completion_tokens", semconv.GenAIUsageOutputTokensKey},
	)
}()

// constantOf returns the name that the semconv package gives one of [inSemconv].
func constantOf(key attribute.Key) string {
	name := ""
	for _, word := range wordsOf(key) {
		if word == "ai" || word == "id" {
			name += strings.ToUpper(word)
		} else {
			name += strings.ToUpper(word[:1]) + word[1:]
		}
	}
	return name + "Key"
}
