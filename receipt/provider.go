package receipt

import (
	"cmp"
	"strings"
)

// Values of gen_ai.provider.name.
const (
	anthropic  = "anthropic"
	azure      = "azure.ai.openai"
	bedrock    = "aws.bedrock"
	cohere     = "cohere"
	gemini     = "gcp.gemini"
	groq       = "groq"
	mistral    = "mistral_ai"
	ollama     = "ollama"
	openRouter = "openrouter"
	vertex     = "gcp.vertex_ai"
)

// providers has the provider of each domain, and of all beneath it.
var providers = map[string]string{
	"openai.com":                        "openai",
	"anthropic.com":                     anthropic,
	"openai.azure.com":                  azure,
	"cognitiveservices.azure.com":       azure,
	"api.cognitive.microsoft.com":       azure,
	"ai.azure.com":                      "azure.ai.inference",
	"generativelanguage.googleapis.com": gemini,
	"cohere.com":                        cohere,
	"cohere.ai":                         cohere,
	"mistral.ai":                        mistral,
	"ollama.com":                        ollama,
	"cerebras.ai":                       "cerebras",
	"deepseek.com":                      "deepseek",
	"fireworks.ai":                      "fireworks",
	"groq.com":                          groq,
	"huggingface.co":                    "huggingface",
	"openrouter.ai":                     openRouter,
	"perplexity.ai":                     "perplexity",
	"together.ai":                       "together",
	"together.xyz":                      "together",
	"x.ai":                              "x_ai",
}

func providerOf(host string, a *api) string { return cmp.Or(providerOfHost(host), a.provider) }

func providerOfHost(host string) string {
	// These have the region in their names.
	switch isAWS := strings.HasSuffix(host, ".amazonaws.com") || strings.HasSuffix(host, ".api.aws"); {
	case isAWS && strings.Contains(host, "bedrock"):
		return bedrock
	case strings.HasSuffix(host, ".googleapis.com") && strings.Contains(host, "aiplatform"):
		return vertex
	}
	for domain := host; domain != ""; _, domain, _ = strings.Cut(domain, ".") {
		if provider, ok := providers[domain]; ok {
			return provider
		}
	}
	return ""
}
