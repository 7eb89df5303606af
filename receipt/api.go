package receipt

import "github.com/genaiusage/genaiusage/internal/seller"

// api is a kind of endpoint.
type api struct {
	// name is stored in receipts.
	name string
	// operation is a value of gen_ai.operation.name.
	operation string
	// provider is set if the API alone tells who serves it, as one that others imitate does not.
	provider string
	traits   traits
}

type traits uint8

const (
	// streams always answers with a stream that ends with its usage.
	streams traits = 1 << iota
	// metered has Bedrock's own counts beside those of the model's maker.
	metered
	// takesStreamOptions has usage in a stream only if it is asked for.
	takesStreamOptions
	// fetches returns a stored response, which is a call only if it was made in the background.
	fetches
	// unlisted is a call only if its reply has a usage block, or is evidently a model's answer.
	unlisted
)

func (a *api) is(t traits) bool { return a.traits&t != 0 }

// The operations.
const (
	chat            = "chat"
	textCompletion  = "text_completion"
	generateContent = "generate_content"
	embeddings      = "embeddings"
)

var (
	openAIChat        = &api{"openai.chat", chat, "", takesStreamOptions}
	openAICompletions = &api{"openai.completions", textCompletion, "", takesStreamOptions}
	openAIResponses   = &api{"openai.responses", chat, "", 0}
	openAIResponse    = &api{"openai.responses", chat, "", fetches}
	openAICompact     = &api{"openai.compact", chat, "", 0}
	openAIEmbeddings  = &api{"openai.embeddings", embeddings, "", 0}
	openAIImages      = &api{"openai.images", generateContent, "", 0}
	openAIRealtime    = &api{"openai.realtime", chat, "", 0}
	openAIRuns        = &api{"openai.runs", chat, "", 0}
	openAIRun         = &api{"openai.runs", chat, "", fetches}

	anthropicMessages = &api{"anthropic.messages", chat, "", 0}
	anthropicComplete = &api{"anthropic.complete", textCompletion, "", 0}

	geminiGenerate     = &api{"gemini.generate", generateContent, seller.Gemini, 0}
	geminiStream       = &api{"gemini.generate", generateContent, seller.Gemini, streams}
	geminiEmbed        = &api{"gemini.embed", embeddings, seller.Gemini, 0}
	geminiLive         = &api{"gemini.live", generateContent, seller.Gemini, 0}
	geminiInteractions = &api{"gemini.interactions", generateContent, seller.Gemini, 0}
	geminiInteraction  = &api{"gemini.interactions", generateContent, seller.Gemini, fetches}
	vertexRawPredict   = &api{"vertex.raw_predict", chat, seller.Vertex, 0}
	vertexEmbed        = &api{"vertex.predict", embeddings, seller.Vertex, 0}

	bedrockConverse       = &api{"bedrock.converse", chat, seller.Bedrock, 0}
	bedrockConverseStream = &api{"bedrock.converse", chat, seller.Bedrock, streams}
	bedrockInvoke         = &api{"bedrock.invoke", chat, seller.Bedrock, metered}
	bedrockInvokeStream   = &api{"bedrock.invoke", chat, seller.Bedrock, metered | streams}
	bedrockEmbed          = &api{"bedrock.invoke", embeddings, seller.Bedrock, metered}

	cohereChat  = &api{"cohere.chat", chat, seller.Cohere, 0}
	cohereEmbed = &api{"cohere.embed", embeddings, seller.Cohere, 0}

	ollamaChat     = &api{"ollama.chat", chat, seller.Ollama, 0}
	ollamaGenerate = &api{"ollama.generate", textCompletion, seller.Ollama, 0}
	ollamaEmbed    = &api{"ollama.embed", embeddings, seller.Ollama, 0}

	otherGeneration = &api{"other", chat, "", unlisted}
	otherEmbedding  = &api{"other", embeddings, "", unlisted}
)
