// Package seller knows the providers of models by their hosts, and by the names that spans give them.
package seller

import "strings"

// Values of gen_ai.provider.name.
const (
	Anthropic  = "anthropic"
	Azure      = "azure.ai.openai"
	Bedrock    = "aws.bedrock"
	Cohere     = "cohere"
	Gemini     = "gcp.gemini"
	Groq       = "groq"
	Mistral    = "mistral_ai"
	Ollama     = "ollama"
	OpenAI     = "openai"
	OpenRouter = "openrouter"
	Vertex     = "gcp.vertex_ai"
)

// domains has the provider of each domain, and of all beneath it.
var domains = map[string]string{
	"openai.com":                        OpenAI,
	"anthropic.com":                     Anthropic,
	"openai.azure.com":                  Azure,
	"cognitiveservices.azure.com":       Azure,
	"api.cognitive.microsoft.com":       Azure,
	"ai.azure.com":                      "azure.ai.inference",
	"generativelanguage.googleapis.com": Gemini,
	"cohere.com":                        Cohere,
	"cohere.ai":                         Cohere,
	"mistral.ai":                        Mistral,
	"ollama.com":                        Ollama,
	"arcee.ai":                          "arcee",
	"avian.io":                          "avian",
	"inference.baseten.co":              "baseten",
	"bigmodel.cn":                       "zhipuai",
	"cerebras.ai":                       "cerebras",
	"api.cloudflare.com":                "cloudflare",
	"azuredatabricks.net":               "databricks",
	"databricks.com":                    "databricks",
	"deepseek.com":                      "deepseek",
	"doubleword.ai":                     "doubleword",
	"fireworks.ai":                      "fireworks",
	"githubcopilot.com":                 "github-copilot",
	"groq.com":                          Groq,
	"huggingface.co":                    "huggingface",
	"meta.ai":                           "meta",
	"minimax.io":                        "minimax",
	"minimaxi.com":                      "minimax",
	"moonshot.ai":                       "moonshotai",
	"moonshot.cn":                       "moonshotai",
	"novita.ai":                         "novita",
	"openrouter.ai":                     OpenRouter,
	"kepler.ai.cloud.ovh.net":           "ovhcloud",
	"perplexity.ai":                     "perplexity",
	"quicksilverpro.io":                 "quicksilverpro",
	"together.ai":                       "together",
	"together.xyz":                      "together",
	"voyageai.com":                      "voyageai",
	"x.ai":                              "x_ai",
	"z.ai":                              "zai",
}

// OfHost returns the provider that a host in lower case belongs to, or nothing if it is not known.
func OfHost(host string) string {
	// These have the region in their names.
	switch isAWS := strings.HasSuffix(host, ".amazonaws.com") || strings.HasSuffix(host, ".api.aws"); {
	case isAWS && strings.Contains(host, "bedrock"):
		return Bedrock
	case strings.HasSuffix(host, ".googleapis.com") && strings.Contains(host, "aiplatform"):
		return Vertex
	}
	for domain := host; domain != ""; _, domain, _ = strings.Cut(domain, ".") {
		if name, ok := domains[domain]; ok {
			return name
		}
	}
	return ""
}

// HostOf returns the host in a URL or an address, without a port. Unlike url.Parse it does not allocate.
func HostOf(address string) string {
	if _, rest, ok := strings.Cut(address, "://"); ok {
		address = rest
	}
	if end := strings.IndexAny(address, "/?#"); end >= 0 {
		address = address[:end]
	}
	address = address[strings.LastIndexByte(address, '@')+1:]
	if strings.Count(address, ":") == 1 {
		address, _, _ = strings.Cut(address, ":")
	}
	return strings.TrimSuffix(address, ".")
}
