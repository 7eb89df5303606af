package genaiusagetest_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/genaiusagetest"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
)

// complaints returns the lines about keys with which Check fails the spans.
func complaints(spans []sdktrace.ReadOnlySpan, opts ...genaiusage.Option) (lines []string) {
	var fake fakeT
	genaiusagetest.Check(&fake, spans, opts...)
	for line := range strings.Lines(strings.Join(fake.failures, "\n")) {
		if strings.Contains(line, "misspelt key") {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}

func chatWith(t *testing.T, key attribute.Key) []sdktrace.ReadOnlySpan {
	t.Helper()
	return recording(func(tp trace.TracerProvider) { genaiusagetest.Chat(1100, 90).With(key.Int(7)).Record(t.Context(), tp) })
}

func TestAMisspeltKeyGetsTheRightSpelling(t *testing.T) {
	for advice, keys := range map[string][]attribute.Key{
		`"gen_ai.usage.input_tokens", which is semconv.GenAIUsageInputTokensKey`: {
			"genai.usage.input_tokens", "gen-ai.usage.input_tokens", "gen.ai.usage.input_tokens", "gen_ia.usage.input_tokens",
			"gen_ai_usage_input_tokens", "gen_ai.usage.input.tokens", "gen_ai.usage.inputTokens", "GEN_AI.USAGE.INPUT_TOKENS",
			"gen_ai.usage.input_token", "gen_ai.usage.inputs_tokens", "gen_ai.useage.imput_tokens", "gen_ai.usage.input_tokens ",
			"gen_ai.usage.promt_tokens",
		},
		`"gen_ai.usage.output_tokens", which is semconv.GenAIUsageOutputTokensKey`: {"gen_ai.usage.ouput_token", "gen_ai.usage.completionTokens"},
		`"gen_ai.usage.cache_read.input_tokens", which is semconv.GenAIUsageCacheReadInputTokensKey`: {
			"gen_ai.usage.cache_raed.input_tokens", "gen_ai.usage.cache.read.input_tokens", "gen_ai.usage.cache_raed_input_tokens",
		},
		`"gen_ai.request.model", which is semconv.GenAIRequestModelKey`:                    {"gen_ai.request.modle", "gen_ai.request_model", "gen_ai.reqest.model"},
		`"gen_ai.request.temperature", which is semconv.GenAIRequestTemperatureKey`:        {"gen_ai.request.tempreture"},
		`"gen_ai.request.top_p", which is semconv.GenAIRequestTopPKey`:                     {"gen_ai.request.topP"},
		`"gen_ai.response.finish_reasons", which is semconv.GenAIResponseFinishReasonsKey`: {"gen_ai.response.finish_reason"},
		`"gen_ai.tool.call.id", which is semconv.GenAIToolCallIDKey`:                       {"gen_ai.tool_call.id", "gen_ai.tool.call.ID", "gen_ai.tools.call.ids"},
		`"gen_ai.provider.name", which is semconv.GenAIProviderNameKey`:                    {"gen_ai.provider_name", "gen_ai.sytem"},
		`"gen_ai.usage.cache_write.input_tokens"`:                                          {"gen_ai.usage.cache_wirte.input_tokens"},
		`"gen_ai.aggregated_usage.input_tokens"`:                                           {"gen_ai.aggregate_usage.input_tokens"},
		`"gen_ai.aggregated_usage.cache_read.input_tokens"`:                                {"gen_ai.aggregated_usage.cache_raed.input_tokens"},
	} {
		for _, key := range keys {
			want := []string{fmt.Sprintf(`genaiusagetest: span "chat" has the misspelt key %q: write %s`, key, advice)}
			if diff := cmp.Diff(want, complaints(chatWith(t, key))); diff != "" {
				t.Error(diff)
			}
		}
	}
}

func TestOtherKeysAreNoMisspelling(t *testing.T) {
	for kind, keys := range map[string][]attribute.Key{
		"a later convention": {"gen_ai.usage.cache_write.input_tokens", "gen_ai.usage.audio.input_tokens", "gen_ai.token.modality", "gen_ai.input.messages_ref"},
		"a producer's own":   {"gen_ai.usage.cache_read_input_tokens", "gen_ai.tool.call_id", "ai.response.id", "openai.request.model"},
		"another word": {
			"gen_ai.request.top_n", "gen_ai.request.min_tokens", "gen_ai.request.speed", "gen_ai.request.id",
			"gen_ai.agent.session", "gen_ai.iteration.name", "gen_ai.tool.time", "gen_ai.usage.video.input_tokens",
		},
		"this library's": {"genaiusage.retry_index", "genaiusage.receipt.input_tokens", "genaiusage.reported.gen_ai.usage.input_tokens"},
		"a user's":       {"app.tenant", "app.usage.input_tokens", "request.model", "gen_ai", "."},
	} {
		for _, key := range keys {
			if got := complaints(chatWith(t, key)); got != nil {
				t.Errorf("%s: %q", kind, got)
			}
		}
	}
}

func TestTheOnlyCapturedMisspellingIsARealOne(t *testing.T) {
	// Semantic Kernel writes the conventions' finish_reasons in the singular.
	const singular = `"gen_ai.response.finish_reason"`
	found := false
	for _, c := range corpus.All(t) {
		spans := recording(func(tp trace.TracerProvider) { corpus.Replay(tp, corpus.InEndOrder(c.Spans)) })
		got := complaints(spans)
		found = found || got != nil
		if slices.ContainsFunc(got, func(text string) bool { return !strings.Contains(text, singular) }) || len(spans) == 0 {
			t.Errorf("%s, with %d spans: %q", c.Name, len(spans), got)
		}
	}
	if !found {
		t.Errorf("%s was not found", singular)
	}
}

func TestOptionsExcuseAKey(t *testing.T) {
	const key = "genai.usage.input_tokens"
	own := []string{key}
	for name, c := range map[string]struct {
		opt  genaiusage.Option
		want int
	}{
		"declared as input":       {genaiusage.WithKeys(genaiusage.Keys{Input: own}), 0},
		"declared as output":      {genaiusage.WithKeys(genaiusage.Keys{Output: own}), 0},
		"declared as cache read":  {genaiusage.WithKeys(genaiusage.Keys{CacheRead: own}), 0},
		"declared as cache write": {genaiusage.WithKeys(genaiusage.Keys{CacheWrite: own}), 0},
		"declared as reasoning":   {genaiusage.WithKeys(genaiusage.Keys{Reasoning: own}), 0},
		"its trace is not chosen": {genaiusage.WithTraceFilter(func(trace.TraceID) bool { return false }), 0},
		"its trace is chosen":     {genaiusage.WithTraceFilter(trace.TraceID.IsValid), 1},
		"another key is declared": {genaiusage.WithKeys(genaiusage.Keys{Input: []string{"app.in"}}), 1},
	} {
		if got := complaints(chatWith(t, key), c.opt); len(got) != c.want {
			t.Errorf("%s: %q, want %d", name, got, c.want)
		}
	}
}

func TestSpansWithNoOtherGenAIKeyHearOfEachMisspellingOnce(t *testing.T) {
	var fake fakeT
	tracer := genaiusagetest.NewTracerProvider(&fake).Tracer("runtime")
	for _, name := range []string{"first", "second"} {
		_, span := tracer.Start(t.Context(), name, trace.WithAttributes(attribute.String("gen_ai.operation.nmae", "chat")))
		span.AddEvent("asked", trace.WithAttributes(attribute.String("gen_ai.input.message", "[]")))
		span.End()
	}
	fake.cleanup()
	want := []string{`genaiusagetest: span "first" has the misspelt key "gen_ai.operation.nmae": write "gen_ai.operation.name", which is semconv.GenAIOperationNameKey
genaiusagetest: span "first" has the misspelt key "gen_ai.input.message": write "gen_ai.input.messages", which is semconv.GenAIInputMessagesKey`}
	if diff := cmp.Diff(want, fake.failures); diff != "" {
		t.Error(diff)
	}
}
