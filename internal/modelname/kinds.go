package modelname

import (
	"regexp"
	"strings"
)

// closed matches the models that only their makers, and those whom they license, can serve.
var closed = regexp.MustCompile(`^(ft:)?(claude|gemini|grok|gpt-(\d|image|realtime|audio|chat|live|rosalind|transcribe)|chatgpt|codex|o\d|computer-use|davinci|babbage|` +
	`text-embedding|nova|titan|sonar|voyage|muse|embed-|(mistral|codestral)-(medium|embed|ocr)|magistral-medium|qwen.*-(max|plus|turbo))`)

// open matches the names of the well-known families with open weights.
var open = regexp.MustCompile(`gpt-oss|llama|gemma|[sx]tral|deepseek|qwen|qwq|kimi|glm|phi-?\d|command|minimax|nemotron|granite`)

// onlyInAPI matches names that makers give to open models in their own APIs alone.
var onlyInAPI = regexp.MustCompile(`^(deepseek-(chat|reasoner)|.*tral-.*latest)$`)

// IsClosed reports whether nobody can run a model on a machine of their own.
func IsClosed(name string) bool { return closed.MatchString(Bare(strings.ToLower(name))) }

// IsOnlyInAPI reports whether a name shows by itself that the model's maker served it.
func IsOnlyInAPI(name string) bool {
	return IsClosed(name) || onlyInAPI.MatchString(strings.ToLower(name))
}

// IsKnown reports whether a name is of a well-known family, as a gateway's alias or a deployment's name seldom is.
func IsKnown(name string) bool { return IsClosed(name) || open.MatchString(strings.ToLower(name)) }

// IsFineTune reports whether a name is one that OpenAI or Azure gives to a model that a customer has trained.
func IsFineTune(name string) bool {
	return strings.HasPrefix(name, "ft:") || strings.Contains(name, ".ft-")
}

// Plain returns one name for a model, whatever its date, its region and its prefix.
func Plain(name string) string {
	plain, _ := Canonical(Bare(name))
	return plain
}

// Same reports whether two names are of one model.
func Same(a, b string) bool { return Plain(a) == Plain(b) }

var bedrockID = regexp.MustCompile(`^(?:[a-z-]+\.)?(?:anthropic|amazon|meta|mistral|cohere)\.`)

// IsBedrockID reports whether a name is one that only Bedrock has, such as "us.anthropic.claude-haiku-4-5-20251001-v1:0".
func IsBedrockID(name string) bool { return bedrockID.MatchString(name) }
