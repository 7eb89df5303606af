package usageblock

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/genaiusage/genaiusage/internal/figure"
)

// readGemini reads the block as the API writes it, and in the snake case of the SDK for Python.
func readGemini(o object) Block {
	b := Block{
		Shape: Google, Tier: o.get("serviceTier", "service_tier", "trafficType", "traffic_type").Str,
		total: o.count("totalTokenCount", "total_token_count"), besidePrompt: o.count("toolUsePromptTokenCount", "tool_use_prompt_token_count"),
	}
	b.stated.Tokens = figure.Figure{
		figure.Input:     o.count("promptTokenCount", "prompt_token_count"),
		figure.Output:    o.count("candidatesTokenCount", "candidates_token_count", "responseTokenCount", "response_token_count"),
		figure.CacheRead: o.count("cachedContentTokenCount", "cached_content_token_count"),
		figure.Reasoning: o.count("thoughtsTokenCount", "thoughts_token_count"),
	}
	b.stated.Parts = partsByModality(
		modalitiesOf(o.get("promptTokensDetails", "prompt_tokens_details", "promptTokenDetails"), o.get("toolUsePromptTokensDetails", "tool_use_prompt_tokens_details")),
		modalitiesOf(o.get("candidatesTokensDetails", "candidates_tokens_details", "responseTokensDetails", "response_tokens_details")),
		modalitiesOf(o.get("cacheTokensDetails", "cache_tokens_details")),
	)
	return b
}

func readInteraction(o object) Block {
	b := Block{Shape: Google, total: o.count("total_tokens"), besidePrompt: o.count("total_tool_use_tokens")}
	b.stated.Tokens = figure.Figure{
		figure.Input:     o.count("total_input_tokens"),
		figure.Output:    o.count("total_output_tokens"),
		figure.CacheRead: o.count("total_cached_tokens"),
		figure.Reasoning: o.count("total_thought_tokens", "total_reasoning_tokens"),
	}
	b.stated.Parts = partsByModality(
		modalitiesOf(o.get("input_tokens_by_modality"), o.get("tool_use_tokens_by_modality")),
		modalitiesOf(o.get("output_tokens_by_modality")),
		modalitiesOf(o.get("cached_tokens_by_modality")),
	)
	b.stated.Parts[WebSearches] = o.partWithin(`#(type=="google_search").count`, "grounding_tool_count")
	return b
}

// addThoughts leaves them where the total shows that they are within the output, as in the first previews of Gemini 2.5.
func addThoughts(t *figure.Figure, total figure.Count) {
	t[figure.Output] = t[figure.Output].Plus(figure.Of(0))
	if !isTotal(t, total) || t[figure.Reasoning] > t[figure.Output] {
		t[figure.Output] = t[figure.Output].Plus(t[figure.Reasoning])
	}
}

// modalities are those that have rates of their own.
type modalities struct{ audio, image, video figure.Count }

func modalitiesOf(lists ...gjson.Result) (m modalities) {
	for _, list := range lists {
		for _, entry := range list.ForEach {
			var room [roomForMembers]member
			m.add(objectOf(entry, room[:0]))
		}
	}
	return m
}

func (m *modalities) add(entry object) {
	switch name, tokens := entry.get("modality").Str, entry.part("tokenCount", "token_count", "tokens"); {
	case strings.EqualFold(name, "audio"):
		m.audio = m.audio.Plus(tokens)
	case strings.EqualFold(name, "image"):
		m.image = m.image.Plus(tokens)
	case strings.EqualFold(name, "video"):
		m.video = m.video.Plus(tokens)
	}
}

func partsByModality(input, output, cached modalities) [Parts]figure.Count {
	return [Parts]figure.Count{
		AudioInput: input.audio, AudioOutput: output.audio, AudioCacheRead: cached.audio,
		ImageInput: input.image, ImageOutput: output.image, ImageCacheRead: cached.image,
		VideoInput: input.video, VideoOutput: output.video,
	}
}
