package usageblock

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/genaiusage/genaiusage/internal/figure"
)

// absent stands for a count that is not there.
const absent = -1

// used takes input, output, cache read, cache write and reasoning. Those that are left out are absent.
func used(model string, counts ...int64) Usage {
	u := Usage{Model: model}
	for i, n := range counts {
		u.Tokens[i] = figure.Of(n)
	}
	return u
}

func (u Usage) with(part Part, n int64) Usage {
	u.Parts[part] = figure.Of(n)
	return u
}

func TestBilled(t *testing.T) {
	for _, test := range []struct {
		name string
		// blocks are those of one reply, in order.
		blocks []string
		want   []Usage
	}{
		{
			"chat",
			[]string{`{"prompt_tokens":100,"completion_tokens":30,"total_tokens":130,"completion_tokens_details":{"reasoning_tokens":20,"audio_tokens":4},
				"prompt_tokens_details":{"cached_tokens":64,"cache_write_tokens":8,"audio_tokens":9,"video_tokens":0,"cached_tokens_details":{"audio_tokens":2}}}`},
			[]Usage{used("m", 100, 30, 64, 8, 20).with(AudioInput, 9).with(AudioOutput, 4).with(AudioCacheRead, 2)},
		},
		{"null details", []string{`{"prompt_tokens":100.0,"completion_tokens":"30","prompt_tokens_details":null}`}, []Usage{used("m", 100, 30)}},
		{
			"cache in two spellings",
			[]string{`{"prompt_tokens":100,"completion_tokens":30,"prompt_tokens_details":{"cached_tokens":0},"prompt_cache_hit_tokens":64}`},
			[]Usage{used("m", 100, 30, 64)},
		},
		{
			"reasoning beside the output",
			[]string{`{"prompt_tokens":100,"completion_tokens":30,"total_tokens":150,"completion_tokens_details":{"reasoning_tokens":20}}`},
			[]Usage{used("m", 100, 50, absent, absent, 20)},
		},
		{"reasoning only in the total", []string{`{"prompt_tokens":35,"completion_tokens":12,"total_tokens":109}`}, []Usage{used("m", 35, 74, absent, absent, 62)}},
		{"more reasoning than output", []string{`{"prompt_tokens":43,"completion_tokens":10,"reasoning_tokens":11}`}, []Usage{used("m", 43, 21, absent, absent, 11)}},
		{
			"more reasoning than the total has room for",
			[]string{`{"prompt_tokens":43,"completion_tokens":10,"total_tokens":53,"reasoning_tokens":11}`},
			[]Usage{used("m", 43, 10, absent, absent, 10)},
		},
		{"cache only in the total", []string{`{"prompt_tokens":100,"completion_tokens":30,"total_tokens":194,"cached_tokens":64}`}, []Usage{used("m", 164, 30, 64)}},
		{"more cache than input", []string{`{"prompt_tokens":3,"completion_tokens":30,"total_tokens":33,"cache_read_input_tokens":64}`}, []Usage{used("m", 67, 30, 64)}},
		{
			"more written to the cache than input",
			[]string{`{"prompt_tokens":3,"completion_tokens":30,"total_tokens":33,"cache_creation_input_tokens":64}`},
			[]Usage{used("m", 67, 30, absent, 64)},
		},
		{
			"the same tokens written and read",
			[]string{`{"prompt_tokens":70,"completion_tokens":30,"total_tokens":100,"prompt_tokens_details":{"cached_tokens":64,"cache_write_tokens":64}}`},
			[]Usage{used("m", 70, 30, 64, 64)},
		},
		{"Mistral's connectors", []string{`{"prompt_tokens":100,"completion_tokens":30,"total_tokens":630,"connector_tokens":500}`}, []Usage{used("m", 600, 30)}},
		{
			"Mistral's audio",
			[]string{`{"prompt_audio_seconds":20,"prompt_tokens":10,"completion_tokens":30,"total_tokens":415}`},
			[]Usage{used("m", 385, 30).with(AudioInput, 375)},
		},
		{
			"Perplexity's deep research",
			[]string{`{"prompt_tokens":100,"completion_tokens":30,"total_tokens":130,"citation_tokens":7000,"reasoning_tokens":9000}`},
			[]Usage{used("m", 7100, 9030, absent, absent, 9000)},
		},
		{"Perplexity's Responses", []string{`{"input_tokens":100,"output_tokens":30,"input_tokens_details":{"cache_read_input_tokens":64}}`}, []Usage{used("m", 100, 30, 64)}},
		{"DashScope", []string{`{"input_tokens":100,"output_tokens":30,"prompt_tokens_details":{"cached_tokens":64}}`}, []Usage{used("m", 100, 30, 64)}},
		{
			"DashScope with an image",
			[]string{`{"input_tokens":100,"output_tokens":30,"input_tokens_details":{"image_tokens":80},"prompt_tokens_details":{"cached_tokens":64}}`},
			[]Usage{used("m", 100, 30, 64).with(ImageInput, 80)},
		},
		{
			"DashScope as Anthropic",
			[]string{`{"input_tokens":100,"output_tokens":30,"cache_read_input_tokens":64,"prompt_tokens_details":{"cached_tokens":64}}`},
			[]Usage{used("m", 164, 30, 64)},
		},
		{"only a total, beside zeros", []string{`{"prompt_tokens":0,"completion_tokens":0,"total_tokens":7}`}, []Usage{used("m", 7)}},
		{"a total that is too small", []string{`{"prompt_tokens":100,"completion_tokens":30,"total_tokens":0}`}, []Usage{used("m", 100, 30)}},
		{"only a total", []string{`{"total_tokens":7}`}, []Usage{used("m", 7)}},
		{"no input", []string{`{"completion_tokens":7,"total_tokens":20}`}, []Usage{used("m", absent, 7)}},
		{"counts that are none", []string{`{"prompt_tokens":1.5,"completion_tokens":1e13}`}, []Usage{used("m")}},
		{"keys of both APIs", []string{`{"input_tokens":0,"output_tokens":0,"prompt_tokens":100,"completion_tokens":30}`}, []Usage{used("m", 100, 30)}},
		{
			"Responses",
			[]string{`{"input_tokens":100,"output_tokens":30,"output_tokens_details":{"reasoning_tokens":0,"image_tokens":25},
				"input_tokens_details":{"cached_tokens":64,"cache_write_tokens":8,"cache_write_tokens_details":{"ttl_12h_tokens":6},"image_tokens":5}}`},
			[]Usage{used("m", 100, 30, 64, 8, 0).with(CacheWrite12h, 6).with(ImageInput, 5).with(ImageOutput, 25)},
		},
		{
			"Anthropic",
			[]string{`{"input_tokens":100,"output_tokens":30,"cache_read_input_tokens":64,"cache_creation_input_tokens":8,"output_tokens_details":{"thinking_tokens":20},
				"cache_creation":{"ephemeral_5m_input_tokens":2,"ephemeral_1h_input_tokens":6},"server_tool_use":{"web_search_requests":2}}`},
			[]Usage{used("m", 172, 30, 64, 8, 20).with(CacheWrite1h, 6).with(WebSearches, 2)},
		},
		{
			"compaction and advisors",
			[]string{`{"input_tokens":100,"output_tokens":30,"iterations":[{"type":"message","input_tokens":100,"output_tokens":30},
				{"type":"compaction","input_tokens":5,"cache_read_input_tokens":5000,"output_tokens":70},
				{"type":"advisor_message","model":"wise","input_tokens":200,"output_tokens":1},{"type":"advisor_message","model":"wise","input_tokens":300,"output_tokens":2}]}`},
			[]Usage{used("m", 5105, 100, 5000), used("wise", 500, 3)},
		},
		{
			"fallback after attempts that declined",
			[]string{`{"input_tokens":100,"output_tokens":30,"iterations":[{"type":"message","model":"first","input_tokens":40,"output_tokens":0},
				{"type":"message","model":"second","input_tokens":41,"output_tokens":9},{"type":"message","model":"third","input_tokens":42,"output_tokens":10},
				{"type":"fallback_message","model":"third","input_tokens":58,"output_tokens":20}]}`},
			[]Usage{used("third", 100, 30), used("second", 41, 9)},
		},
		{
			"a delta that has only output",
			[]string{`{"input_tokens":100,"output_tokens":1,"cache_creation_input_tokens":8,"cache_creation":{"ephemeral_1h_input_tokens":8}}`, `{"output_tokens":30}`},
			[]Usage{used("m", 108, 30, absent, 8).with(CacheWrite1h, 8)},
		},
		{
			"a delta that lowers the input",
			[]string{`{"input_tokens":100,"output_tokens":1}`, `{"input_tokens":0,"cache_read_input_tokens":100,"output_tokens":30}`},
			[]Usage{used("m", 100, 30, 100)},
		},
		{
			"a delta with zeros for the prompt",
			[]string{`{"input_tokens":100,"cache_read_input_tokens":64,"output_tokens":1}`, `{"input_tokens":0,"cache_read_input_tokens":0,"output_tokens":30}`},
			[]Usage{used("m", 164, 30, 64)},
		},
		{
			"Converse",
			[]string{`{"inputTokens":100,"outputTokens":30,"totalTokens":202,"cacheReadInputTokens":64,"cacheReadInputTokenCount":64,"cacheWriteInputTokens":8,
				"cacheDetails":[{"ttl":"5m","inputTokens":2},{"ttl":"1h","inputTokens":6}]}`},
			[]Usage{used("m", 172, 30, 64, 8).with(CacheWrite1h, 6)},
		},
		{"Converse with the cache inside", []string{`{"inputTokens":100,"outputTokens":30,"totalTokens":130,"cacheReadInputTokens":64}`}, []Usage{used("m", 100, 30, 64)}},
		{
			"Bedrock's metrics after a block with the cache inside",
			[]string{`{"prompt_tokens":100,"completion_tokens":30,"cached_tokens":64}`, `{"inputTokenCount":100,"outputTokenCount":30}`},
			[]Usage{used("m", 100, 30)},
		},
		{
			"Gemini",
			[]string{`{"promptTokenCount":100,"candidatesTokenCount":30,"thoughtsTokenCount":20,"toolUsePromptTokenCount":7,"cachedContentTokenCount":64,
				"promptTokensDetails":[{"modality":"TEXT","tokenCount":50},{"modality":"AUDIO","tokenCount":20},{"modality":"VIDEO","tokenCount":30}],
				"toolUsePromptTokensDetails":[{"modality":"IMAGE","tokenCount":7}],"cacheTokensDetails":[{"modality":"AUDIO","tokenCount":14}],
				"candidatesTokensDetails":[{"modality":"IMAGE","tokenCount":25}]}`},
			[]Usage{used("m", 107, 50, 64, absent, 20).with(AudioInput, 20).with(VideoInput, 30).with(ImageInput, 7).with(AudioCacheRead, 14).with(ImageOutput, 25)},
		},
		{
			"Gemini's thoughts within its output",
			[]string{`{"promptTokenCount":100,"candidatesTokenCount":30,"thoughtsTokenCount":20,"totalTokenCount":130}`},
			[]Usage{used("m", 100, 30, absent, absent, 20)},
		},
		{
			"Gemini in snake case",
			[]string{`{"prompt_token_count":100,"candidates_token_count":30,"thoughts_token_count":20,"tool_use_prompt_token_count":7,"cached_content_token_count":64,
				"prompt_tokens_details":[{"modality":"AUDIO","token_count":20}],"tool_use_prompt_tokens_details":[{"modality":"IMAGE","token_count":7}],
				"cache_tokens_details":[{"modality":"AUDIO","token_count":14}],"candidates_tokens_details":[{"modality":"IMAGE","token_count":25}]}`},
			[]Usage{used("m", 107, 50, 64, absent, 20).with(AudioInput, 20).with(ImageInput, 7).with(AudioCacheRead, 14).with(ImageOutput, 25)},
		},
		{
			"Gemini's chunk that leaves out the cache",
			[]string{`{"promptTokenCount":100,"cachedContentTokenCount":64,"thoughtsTokenCount":20}`, `{"promptTokenCount":100,"candidatesTokenCount":30,"totalTokenCount":150}`},
			[]Usage{used("m", 100, 50, 64, absent, 20)},
		},
		{
			"Gemini's chunk whose total shows that a count has gone",
			[]string{`{"promptTokenCount":9,"candidatesTokenCount":21}`, `{"promptTokenCount":80,"thoughtsTokenCount":70,"totalTokenCount":150}`},
			[]Usage{used("m", 80, 70, absent, absent, 70)},
		},
		{
			"interaction",
			[]string{`{"total_input_tokens":100,"total_output_tokens":30,"total_thought_tokens":20,"total_cached_tokens":64,"total_tool_use_tokens":7,
				"input_tokens_by_modality":[{"modality":"image","tokens":60}],"grounding_tool_count":[{"type":"google_search","count":2}]}`},
			[]Usage{used("m", 107, 50, 64, absent, 20).with(ImageInput, 60).with(WebSearches, 2)},
		},
		{"Cohere", []string{`{"billed_units":{"input_tokens":7,"output_tokens":2},"tokens":{"input_tokens":500,"output_tokens":9}}`}, []Usage{used("m", 7, 2)}},
	} {
		t.Run(test.name, func(t *testing.T) {
			var b Block
			for _, text := range test.blocks {
				later := Read(text)
				b.Update(&later)
			}
			if diff := cmp.Diff(test.want, b.Billed("m")); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestIsBlank(t *testing.T) {
	for text, want := range map[string]bool{
		``: true, `null`: true, `[{"input_tokens":5}]`: true, `{"seconds":5}`: true, `{"totalTokenCount":3512}`: true,
		`{"prompt_tokens":0,"completion_tokens":0}`:          true,
		`{"prompt_tokens":0,"completion_tokens":0,"cost":0}`: false,
		`{"inputTokens":0,"outputTokens":0}`:                 false,
		`{"output_tokens":1}`:                                false,
	} {
		if b := Read(text); b.IsBlank() != want {
			t.Errorf("%s: got %t", text, !want)
		}
	}
}

func TestStatedCosts(t *testing.T) {
	for members, want := range map[string][2]int64{
		`"cost":0.0145476,"is_byok":false,"cost_details":{"upstream_inference_cost":0.01}`: {14_547_600, absent},
		`"cost":0,"is_byok":true,"cost_details":{"upstream_inference_cost":3.253e-4}`:      {0, 325_300},
		`"cost":{"total_cost":0.006}`: {6_000_000, absent},
		`"cost_in_usd_ticks":1585000`: {158_500, absent},
		`"cost":-1`:                   {absent, absent},
		`"cost":1e300`:                {absent, absent},
		`"cost":"free"`:               {absent, absent},
	} {
		b := Read(`{"prompt_tokens":1,` + members + `}`)
		if b.Cost != figure.Of(want[0]) || b.UpstreamCost != figure.Of(want[1]) {
			t.Errorf("%s: got %s and %s, want %d", members, b.Cost, b.UpstreamCost, want)
		}
	}
}

func TestServiceOutlastsTheBlockThatStatedIt(t *testing.T) {
	b, later := Read(`{"input_tokens":1,"service_tier":"priority","speed":"fast","inference_geo":"us"}`), Read(`{"output_tokens":2}`)
	b.Update(&later)
	if diff := cmp.Diff([]string{"priority", "fast", "us"}, []string{b.Tier, b.Speed, b.Region}); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestSplitNeedsABreakdownThatAddsUp(t *testing.T) {
	const entry = `{"model":"small","usage":{"prompt_tokens":9,"completion_tokens":4}}`
	billed := []Usage{used("compound", 9, 4)}
	for breakdown, want := range map[string][]Usage{
		`{"models":[` + entry + `]}`:               {used("compound"), used("small", 9, 4)},
		`{"models":[` + entry + `,` + entry + `]}`: billed,
		`{"models":null}`:                          billed,
	} {
		if diff := cmp.Diff(want, Split(billed, breakdown)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", breakdown, diff)
		}
	}
}
