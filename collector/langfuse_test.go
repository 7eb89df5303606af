//go:build unix

package genaiusageprocessor

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// langfuseModel is a model of the rule by which Langfuse adds up a trace. Langfuse
// itself needs ClickHouse, Postgres, Redis and a blob store, and is not run.
type langfuseModel map[pcommon.TraceID][2]int64

func (m langfuseModel) totals(*testing.T) map[pcommon.TraceID][2]int64 { return m }

// misreads holds for a span that is right, and that Langfuse adds to: it has cache under
// a name that Langfuse does not know, or it only prepares a call and has its text counted.
func (langfuseModel) misreads(attributes pcommon.Map) bool {
	buckets := flatBuckets(attributes)
	unknown := buckets["cache_write.input_tokens"] + buckets["cache_write_input_tokens"] + buckets["details.cache_read_input_tokens"]
	return unknown > 0 || buckets == nil && textOf(attributes, "openinference.span.kind") == "LLM"
}

// store adds each bucket to the side that its name holds.
func (m langfuseModel) store(_ *testing.T, batch ptrace.Traces) {
	for _, s := range spansOf(batch) {
		sum := m[s.TraceID()]
		for name, n := range langfuseBuckets(s.Attributes(), s.Status().Code() == ptrace.StatusCodeError) {
			if strings.Contains(name, "input") {
				sum[0] += n
			} else if strings.Contains(name, "output") {
				sum[1] += n
			}
		}
		m[s.TraceID()] = sum
	}
}

func textOf(attributes pcommon.Map, key string) string {
	if value, ok := attributes.Get(key); ok {
		return value.AsString()
	}
	return ""
}

// langfuseBuckets returns the usage of one span. Usage in JSON comes first.
func langfuseBuckets(attributes pcommon.Map, failed bool) (buckets map[string]int64) {
	var genkit struct {
		Usage *struct{ InputTokens, OutputTokens, ThoughtsTokens int64 }
	}
	switch {
	case slices.Contains([]string{"invoke_agent", "create_agent"}, textOf(attributes, "gen_ai.operation.name")):
		return nil
	case json.Unmarshal([]byte(textOf(attributes, "langfuse.observation.usage_details")), &buckets) == nil:
		return buckets
	case textOf(attributes, "genkit:metadata:subtype") == "model" && json.Unmarshal([]byte(textOf(attributes, "genkit:output")), &genkit) == nil && genkit.Usage != nil:
		return map[string]int64{"input": genkit.Usage.InputTokens, "output": genkit.Usage.OutputTokens, "output_reasoning": genkit.Usage.ThoughtsTokens}
	}
	if buckets = flatBuckets(attributes); len(buckets) == 0 && !failed && textOf(attributes, "gen_ai.request.model")+textOf(attributes, "llm.model_name") != "" {
		// It counts the tokens of the text, which are about a quarter of its bytes.
		input := textOf(attributes, "gen_ai.input.messages") + textOf(attributes, "gen_ai.prompt") + textOf(attributes, "input.value")
		output := textOf(attributes, "gen_ai.output.messages") + textOf(attributes, "gen_ai.completion") + textOf(attributes, "output.value")
		return map[string]int64{"input": int64(len(input) / 4), "output": int64(len(output) / 4)}
	}
	return buckets
}

// flatBuckets reads the details that Langfuse knows as parts of input and output.
// Any other key is a further bucket.
func flatBuckets(attributes pcommon.Map) map[string]int64 {
	buckets := map[string]int64{}
	for key, value := range attributes.All() {
		for _, prefix := range []string{"gen_ai.usage.", "llm.token_count."} {
			if name, ok := strings.CutPrefix(key, prefix); ok {
				buckets[name] = value.Int()
			}
		}
	}
	if len(buckets) == 0 {
		return nil
	}
	take := func(names ...string) (n int64) {
		for _, name := range slices.Backward(names) {
			if count, ok := buckets[name]; ok {
				n = count
				delete(buckets, name)
			}
		}
		return n
	}
	input, output := take("prompt_tokens", "input_tokens", "prompt"), take("completion_tokens", "output_tokens", "completion")
	cache := take("cache_read.input_tokens", "cache_read_input_tokens", "cache_read_tokens", "details.cache_read_tokens", "prompt_details.cache_read") +
		take("cache_creation.input_tokens", "cache_creation_input_tokens", "cache_write_tokens", "details.cache_write_tokens", "prompt_details.cache_write")
	buckets["input"], buckets["output"] = max(input, cache), max(output, take("reasoning.output_tokens", "completion_details.reasoning"))
	return buckets
}
