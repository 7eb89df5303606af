package proxy

import (
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func environmentOf(variables map[string]string, folders ...string) Environment {
	return Environment{Get: func(name string) string { return variables[name] }, Folders: folders}
}

// upstreamsIn dials nothing.
func upstreamsIn(env Environment) map[string]string {
	all := map[string]string{}
	for i := range providers {
		for name, upstream := range providers[i].upstreams(env.Get, env.namesInFiles()) {
			all[name] = upstream.String()
		}
	}
	return all
}

// own has the address that the clients which read each variable use without it.
var own = map[string]string{
	"OPENAI_BASE_URL": "https://api.openai.com/v1", "OPENAI_API_BASE": "https://api.openai.com/v1",
	"ANTHROPIC_BASE_URL": "https://api.anthropic.com", "ANTHROPIC_API_URL": "https://api.anthropic.com", "ANTHROPIC_API_BASE": "https://api.anthropic.com",
	"GOOGLE_GEMINI_BASE_URL": "https://generativelanguage.googleapis.com", "GEMINI_API_BASE": "https://generativelanguage.googleapis.com/v1beta",
	"OLLAMA_HOST": "http://127.0.0.1:11434", "OLLAMA_BASE_URL": "http://127.0.0.1:11434", "OLLAMA_API_BASE": "http://127.0.0.1:11434",
}

func TestUpstreams(t *testing.T) {
	type variables = map[string]string
	ollamaAt := func(url string) variables {
		return variables{"OLLAMA_HOST": url, "OLLAMA_BASE_URL": "", "OLLAMA_API_BASE": ""}
	}
	noOpenAI := variables{"OPENAI_BASE_URL": "", "OPENAI_API_BASE": ""}
	for reason, c := range map[string]struct {
		set    variables
		dotenv string
		// changes is how the upstreams differ from the providers' own. An empty one is not served.
		changes variables
	}{
		"nothing is set":           {},
		"an empty value is no URL": {set: variables{"OPENAI_BASE_URL": ""}},
		"a gateway is not outranked by the provider's other variable": {
			set:     variables{"OPENAI_API_BASE": "https://gateway.test/team/v1"},
			changes: variables{"OPENAI_API_BASE": "https://gateway.test/team/v1", "OPENAI_BASE_URL": ""},
		},
		"each variable keeps its own value": {
			set:     variables{"OPENAI_BASE_URL": "https://a.test/v1", "OPENAI_API_BASE": "http://b.test:4000"},
			changes: variables{"OPENAI_BASE_URL": "https://a.test/v1", "OPENAI_API_BASE": "http://b.test:4000"},
		},
		"Azure's key is not led to OpenAI": {
			set:     variables{"AZURE_OPENAI_ENDPOINT": "https://azure.test/"},
			changes: variables{"AZURE_OPENAI_ENDPOINT": "https://azure.test/", "OPENAI_BASE_URL": "", "OPENAI_API_BASE": ""},
		},
		"another provider is served if it is set": {set: variables{"GROQ_BASE_URL": "https://groq.test"}, changes: variables{"GROQ_BASE_URL": "https://groq.test"}},
		"Bedrock's variables are left alone": {set: variables{
			"AWS_ENDPOINT_URL": "http://aws.test", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": "http://aws.test",
			"AWS_BEDROCK_BASE_URL": "http://aws.test", "ANTHROPIC_BEDROCK_BASE_URL": "http://aws.test",
		}},
		"so is any that leads to AWS":                     {set: variables{"OPENAI_BASE_URL": "https://bedrock-runtime.us-east-1.amazonaws.com/openai/v1"}, changes: noOpenAI},
		"what is no URL is left alone":                    {set: variables{"OPENAI_BASE_URL": "gateway.test/v1", "OPENAI_API_BASE": "unix:///socket"}, changes: noOpenAI},
		"Ollama takes a host":                             {set: variables{"OLLAMA_HOST": "gpu.test"}, changes: ollamaAt("http://gpu.test:11434")},
		"Ollama takes a port":                             {set: variables{"OLLAMA_HOST": ":8000"}, changes: ollamaAt("http://127.0.0.1:8000")},
		"Ollama takes IPv6":                               {set: variables{"OLLAMA_HOST": "[::1]/base"}, changes: ollamaAt("http://[::1]:11434/base")},
		"Ollama's URL has no port":                        {set: variables{"OLLAMA_HOST": "https://gpu.test"}, changes: ollamaAt("https://gpu.test")},
		"a file's gateway is not outranked":               {dotenv: "KEY=1\nexport OPENAI_BASE_URL = \"https://gateway.test\"\n", changes: noOpenAI},
		"a file's comment and empty value choose nothing": {dotenv: "# OPENAI_BASE_URL=https://gateway.test\nOPENAI_API_BASE=\"\"\nOLLAMA_HOST=\nKEY=1"},
		"the environment outranks a file": {
			set: variables{"OPENAI_BASE_URL": "https://a.test"}, dotenv: "OPENAI_BASE_URL=https://b.test",
			changes: variables{"OPENAI_BASE_URL": "https://a.test", "OPENAI_API_BASE": ""},
		},
	} {
		want := maps.Clone(own)
		maps.Copy(want, c.changes)
		maps.DeleteFunc(want, func(_, url string) bool { return url == "" })
		project := t.TempDir()
		must(0, os.WriteFile(filepath.Join(project, ".env"), []byte(c.dotenv), 0o600))
		if diff := cmp.Diff(want, upstreamsIn(environmentOf(c.set, filepath.Join(project, "agents")))); diff != "" {
			t.Errorf("%s:\n%s", reason, diff)
		}
	}
}
