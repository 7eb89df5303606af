package dialect

import (
	"fmt"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/attribute"
)

// callWith returns a call of 100 tokens in and 10 out, which has a reply.
func callWith(reply string) *Span {
	return &Span{Name: "chat", Attributes: []attribute.KeyValue{
		attribute.String("openinference.span.kind", "LLM"), attribute.String("llm.invocation_parameters", `{"stop": ["\n"], "service_tier": "auto"}`),
		attribute.Int("llm.token_count.prompt", 100), attribute.Int("llm.token_count.completion", 10), attribute.String("output.value", reply),
	}}
}

// usualReplies each lack an answer.
var usualReplies = map[string]string{
	"chat":      `{"id": "a", "choices": [{"message": {"content": %q}}], "service_tier": "default", "usage": {"prompt_tokens": 100, "completion_tokens": 10, "prompt_tokens_details": {"audio_tokens": 0}}}`,
	"responses": `{"output": [{"content": [{"text": %q}], "type": "message"}], "service_tier": "default", "usage": {"input_tokens": 100, "input_tokens_details": {}, "output_tokens": 10}}`,
	"anthropic": `{"content": [{"text": %q}], "usage": {"input_tokens": 100, "output_tokens": 10, "service_tier": "standard", "inference_geo": "global", "server_tool_use": {"web_search_requests": 0}}}`,
	"gemini":    `{"candidates": [{"text": %q}], "usage_metadata": {"prompt_token_count": 100, "candidates_token_count": 10, "traffic_type": "ON_DEMAND", "prompt_tokens_details": [{"modality": "TEXT", "token_count": 100}]}}`,
}

const sentence = "A line of an answer, which goes on for a while as prose does, and has \"a few words\" in quotes before it comes to its end.\n"

func read(t *Table, s *Span) (f Fact) {
	var a Attributes
	t.Scan(s.Attributes, nil, &a)
	t.Read(&a, s, &f)
	return f
}

func TestAUsualReplyIsReadWithoutAllocating(t *testing.T) {
	table := NewTable(Custom{})
	for name, format := range usualReplies {
		s := callWith(fmt.Sprintf(format, sentence))
		if f := read(table, s); !f.Has(NamesTier) || f.Details != nil {
			t.Errorf("%s is read as %+v", name, f)
		}
		if n := testing.AllocsPerRun(10, func() { read(table, s) }); n > 0 {
			t.Errorf("%s takes %v allocations", name, n)
		}
	}
}

func BenchmarkReply(b *testing.B) {
	table := NewTable(Custom{})
	for _, size := range []int{0, 1 << 10, 64 << 10} {
		s := callWith(fmt.Sprintf(usualReplies["chat"], strings.Repeat(sentence, size/len(sentence))))
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				read(table, s)
			}
		})
	}
}
