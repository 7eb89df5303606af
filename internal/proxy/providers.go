package proxy

import (
	"net"
	"net/url"
	"slices"
	"strings"
)

// provider is the variables that clients of one API take their base URL from.
type provider struct {
	variables []variable
	// unversioned begins the paths that some clients send without /v1, since they expect that in the base URL.
	unversioned string
	// barePort is the port of a value that has no scheme. If it is empty, such a value is no URL.
	barePort string
}

// variable is one of them. Its own is the address that its clients use when it is not set.
// A variable without one is served only if the user has set it.
type variable struct{ name, own string }

// providers lacks Bedrock, whose requests are signed for their host.
var providers = []provider{
	{variables: []variable{
		{"OPENAI_BASE_URL", "https://api.openai.com/v1"},
		{"OPENAI_API_BASE", "https://api.openai.com/v1"},
		// Node's client for Azure puts OPENAI_BASE_URL before this, and would send Azure's key to OpenAI.
		{name: "AZURE_OPENAI_ENDPOINT"},
	}},
	{unversioned: "/messages", variables: []variable{
		{"ANTHROPIC_BASE_URL", "https://api.anthropic.com"},
		{"ANTHROPIC_API_URL", "https://api.anthropic.com"},
		{"ANTHROPIC_API_BASE", "https://api.anthropic.com"},
	}},
	{variables: []variable{
		{"GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com"},
		{"GEMINI_API_BASE", "https://generativelanguage.googleapis.com/v1beta"},
	}},
	{barePort: "11434", variables: []variable{
		{"OLLAMA_HOST", "http://127.0.0.1:11434"},
		{"OLLAMA_BASE_URL", "http://127.0.0.1:11434"},
		{"OLLAMA_API_BASE", "http://127.0.0.1:11434"},
	}},
	{variables: []variable{
		{name: "AZURE_API_BASE"},
		{name: "ANTHROPIC_FOUNDRY_BASE_URL"},
		{name: "ANTHROPIC_GOOGLE_CLOUD_BASE_URL"},
		{name: "ANTHROPIC_VERTEX_BASE_URL"},
		{name: "GOOGLE_VERTEX_BASE_URL"},
		{name: "VERTEXAI_API_BASE"},
		{name: "DEEPSEEK_API_BASE"},
		{name: "GROQ_BASE_URL"},
		{name: "GROQ_API_BASE"},
		{name: "MISTRAL_API_BASE"},
		{name: "OPENROUTER_API_BASE"},
		{name: "XAI_API_BASE"},
	}},
}

// upstreams returns the base URL of each variable that the proxy is to serve.
//
// A request must go where it would have gone without the proxy. Clients read a provider's variables in
// different orders, so if the user has set one of them, a value for another could outrank it. Those stay unset.
// So do all of them if one is in a file, since a program that loads that lets the environment win.
func (p *provider) upstreams(getenv func(string) string, inFiles []string) map[string]*url.URL {
	isChosen := slices.ContainsFunc(p.variables, func(v variable) bool { return getenv(v.name) != "" || slices.Contains(inFiles, v.name) })
	upstreams := map[string]*url.URL{}
	for _, v := range p.variables {
		value := v.own
		if isChosen {
			value = getenv(v.name)
		}
		if base := p.parse(value); base != nil && !maySign(base.Hostname()) {
			upstreams[v.name] = base
		}
	}
	return upstreams
}

// parse returns nil for a value that is no URL of HTTP, which is the client's to make sense of.
func (p *provider) parse(value string) *url.URL {
	value = strings.TrimSpace(value)
	isBare := p.barePort != "" && value != "" && !strings.Contains(value, "://")
	if isBare {
		value = "http://" + value
	}
	base, err := url.Parse(value)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil
	}
	if isBare && base.Port() == "" {
		base.Host = net.JoinHostPort(base.Hostname(), p.barePort)
	}
	if base.Hostname() == "" {
		base.Host = net.JoinHostPort(loopback, base.Port())
	}
	return base
}

// maySign reports whether requests to the host may be signed for it, so that they fail at any other.
func maySign(host string) bool {
	host = strings.ToLower(host)
	return strings.HasSuffix(host, ".amazonaws.com") || strings.HasSuffix(host, ".api.aws")
}
