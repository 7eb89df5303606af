package receipt

import (
	"net/http"
	"strings"

	"github.com/genaiusage/genaiusage/internal/seller"
)

// endpoint is what a request's method and path tell. Its api is nil if no model can be billed for the request.
type endpoint struct {
	api *api
	// model is set if the path names one.
	model string
}

func endpointOf(req *http.Request) endpoint {
	if req.URL == nil {
		return endpoint{}
	}
	p := path(strings.TrimRight(req.URL.Path, "/"))
	switch {
	case req.Method == http.MethodPost:
		return endpointOfPost(req, p)
	case req.Method != http.MethodGet && req.Method != "":
		return endpoint{}
	case req.Header.Get("Upgrade") != "":
		return endpoint{api: socketAPI(p)}
	}
	return endpoint{api: storedAPI(p)}
}

func endpointOfPost(req *http.Request, p path) endpoint {
	if to := bedrockEndpoint(p); to.api != nil {
		return to
	}
	if isFree(p) {
		return endpoint{}
	}
	if to := googleEndpoint(p); to.api != nil {
		return to
	}
	if listed := listedAPI(req, p); listed != nil {
		return endpoint{listed, p.after("deployments")}
	}
	switch {
	case repeatsUsage(p):
		return endpoint{}
	case strings.Contains(p.last(), "embed"), strings.Contains(p.last(), "rerank"):
		return endpoint{api: otherEmbedding}
	}
	return endpoint{api: otherGeneration}
}

// resumes ends the path that lets a stored run go on.
const resumes = "submit_tool_outputs"

// listedAPI goes by the end of the path, since gateways put anything before it.
func listedAPI(req *http.Request, p path) *api {
	switch {
	case p.endsWith("chat/completions"):
		return openAIChat
	case p.endsWith("api/chat"):
		return ollamaChat
	case p.endsWith("api/generate"):
		return ollamaGenerate
	case p.endsWith("api/embed"), p.endsWith("api/embeddings"):
		return ollamaEmbed
	case p.endsWith("responses/compact"):
		return openAICompact
	case p.endsWith("images/generations"), p.endsWith("images/edits"), p.endsWith("images/variations"):
		return openAIImages
	case p.endsWith("fim/completions"):
		return openAICompletions
	case p.endsWith("cancel"), p.endsWith(resumes):
		return storedAPI(p.parent())
	case p.endsWith("runs") && p.has("threads"):
		return openAIRuns
	case p.endsWith("v1/messages"), p.endsWith("messages") && req.Header.Get("Anthropic-Version") != "":
		return anthropicMessages
	case p.parent().mayBeBase() || p.has("deployments") || p.has("engines"):
		return apiOfWord(p.last(), req.URL.Hostname())
	}
	return nil
}

// apiOfWord knows the endpoints whose names other services use too.
func apiOfWord(word, host string) *api {
	switch provider := seller.OfHost(host); {
	case word == "completions":
		return openAICompletions
	case word == "responses":
		return openAIResponses
	case word == "embeddings":
		return openAIEmbeddings
	case word == "complete" && provider == seller.Anthropic:
		return anthropicComplete
	case word == "interactions" && (provider == seller.Gemini || provider == seller.Vertex):
		return geminiInteractions
	case (word == "chat" || word == "generate") && provider == seller.Cohere:
		return cohereChat
	case word == "embed" && provider == seller.Cohere:
		return cohereEmbed
	}
	return nil
}

func bedrockEndpoint(p path) endpoint {
	// The id of a model may be an ARN, which has slashes.
	_, model, ok := strings.Cut(string(p.parent()), "/model/")
	switch action := p.last(); {
	case !ok:
	case action == "converse":
		return endpoint{bedrockConverse, model}
	case action == "converse-stream":
		return endpoint{bedrockConverseStream, model}
	case action == "invoke" && strings.Contains(model, "embed"):
		return endpoint{bedrockEmbed, model}
	case action == "invoke":
		return endpoint{bedrockInvoke, model}
	case action == "invoke-with-response-stream":
		return endpoint{bedrockInvokeStream, model}
	}
	return endpoint{}
}

func googleEndpoint(p path) endpoint {
	model, method := p.method()
	switch isRaw := method == "rawPredict" || method == "streamRawPredict"; {
	case method == "generateContent":
		return endpoint{geminiGenerate, model}
	case method == "streamGenerateContent":
		return endpoint{geminiStream, model}
	case method == "embedContent", method == "batchEmbedContents":
		return endpoint{geminiEmbed, model}
	case method == "predict" && strings.Contains(model, "embedding"):
		return endpoint{vertexEmbed, model}
	case isRaw && p.after("publishers") == "anthropic":
		return endpoint{anthropicMessages, model}
	case isRaw && p.has("publishers"):
		return endpoint{vertexRawPredict, model}
	}
	return endpoint{}
}

// storedAPI knows the paths of single responses that may have been made in the background.
func storedAPI(p path) *api {
	switch collection := p.parent(); {
	case collection.endsWith("responses"):
		return openAIResponse
	case collection.endsWith("interactions"):
		return geminiInteraction
	case collection.endsWith("runs") && p.has("threads"):
		return openAIRun
	}
	return nil
}

// socketAPI knows the WebSockets that lead to a model.
func socketAPI(p path) *api {
	switch {
	case strings.Contains(p.last(), "BidiGenerate"):
		return geminiLive
	case !p.parent().mayBeBase():
	case p.endsWith("realtime"):
		return openAIRealtime
	case p.endsWith("responses"):
		return openAIResponses
	}
	return nil
}

// isFree reports whether the endpoint runs no model that is billed, whatever counts it returns.
func isFree(p path) bool {
	name, method := p.method()
	switch name {
	case "count_tokens", "count-tokens", "input_tokens", "tokenize", "tokenizer", "moderations":
		return true
	}
	return method == "countTokens" || method == "computeTokens"
}

// repeatsUsage reports whether the path is that of a stored object, whose usage is not that of this request.
func repeatsUsage(p path) bool {
	for _, collection := range [...]string{"batches", "cachedContents", "sessions", "threads", "dreams", "fine_tuning", "evals"} {
		if p.has(collection) {
			return true
		}
	}
	return p.parent().endsWith("chat/completions")
}
