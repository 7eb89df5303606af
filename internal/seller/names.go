package seller

import (
	"maps"
	"slices"
	"strings"
)

// Local is the seller of a model that runs on the user's own machine.
const Local = "local"

type sellerWords struct{ name, words string }

// sellers is in order. A name belongs to the first seller that it has a word of, so that "azure.openai" is Azure's.
var sellers = []sellerWords{
	{Local, "ollama vllm lmstudio lm llamacpp cpp llamafile sglang localai"},
	{"azure", "az azure azureopenai"},
	{"aws", "aws amazon bedrock"},
	{"google", "gcp google googleai gemini vertex vertexai"},
	{"x-ai", "x xai"},
	{"mistral", "mistral mistralai"},
	{"together", "together togetherai"},
	{"moonshotai", "moonshot"},
	{"voyageai", "voyage"},
	{"github-copilot", "copilot"},
}

// ID returns one name for all the spellings of a provider, which is its id in genai-prices: "x-ai" for "xai.chat".
// A name that is not known comes back in lower case.
func ID(name string) string {
	name = strings.ToLower(strings.TrimSpace(name))
	words := strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune("._- ", r) })
	if len(words) == 0 || words[0] == "huggingface" { // whose prices depend on the rest of the name
		return name
	}
	for _, s := range sellers {
		for word := range strings.FieldsSeq(s.words) {
			if slices.Contains(words, word) {
				return s.name
			}
		}
	}
	for _, word := range words {
		if isKnown(word) {
			return word
		}
	}
	return name
}

func isKnown(id string) bool {
	return slices.Contains(slices.Collect(maps.Values(domains)), id)
}

// Resells reports whether a provider is known, and sends a bill of its own for the models of OpenAI and Anthropic.
func Resells(name string) bool {
	id := ID(name)
	isListed := slices.ContainsFunc(sellers, func(s sellerWords) bool { return s.name == id })
	return !IsCommonClient(id) && (isListed || isKnown(id))
}

// IsCommonClient reports whether a seller's name is also given to whatever is reached through its client.
func IsCommonClient(id string) bool { return id == OpenAI || id == Anthropic }
