package dialect

import (
	"cmp"
	"strings"
)

// The senses of the words in a span's kind, its name and its model.
const (
	saysTool  sense = 1 << iota
	saysDoing       // it may stand beside "tool" and change nothing
	saysLLM
	saysModelCall // which may also be something else: a chat between people
	saysEmbedding
	saysAgent
	saysStep
	saysTokenless // it names a model, and is not billed by the token
	saysTokenCount
	saysManaging
	saysHosted
	saysPhase
	saysPreparing
)

var roleWords = newLexicon(0, map[sense]string{
	saysTool:      "tool function_call function_tool",
	saysDoing:     "call execute execution exec invoke invocation use run function agentic mcp gen ai",
	saysLLM:       "llm",
	saysModelCall: "chat completion completions generation generate inference model_call model_request",
	saysEmbedding: "embed embedding embeddings",
	saysAgent:     "agent agentic_invocation",
	saysStep:      "chain workflow task step",
	saysTokenless: `template prompt_template retriever retrieval parser rerank reranker moderation moderations images
		stt tts speech speak transcribe transcription transcriptions synthesize synthesis whisper vad eou user_turn
		deepgram elevenlabs cartesia assemblyai`,
	saysTokenCount: "count_tokens token_count token_counter tokenize",
	saysManaging:   "create update delete get list retrieve archive",
	saysHosted:     "session sessions agent agents assistant assistants thread threads",
	saysPreparing:  "prepare prepared",
	saysPhase:      "start started success finish finished end error",
})

// operationOf reads a kind that no row has by its words.
func (a *Attributes) operationOf(kind string) operation {
	s, hasModel := roleWords.read(0, kind), a.has(model) || a.hasUsage()
	switch {
	case s.has(saysTool) && !s.has(strangeWord):
		return isTool
	case s.has(saysTokenCount):
		return isUnbilled
	case a.isTokenless(s, kind):
		return isStep
	case s.has(saysEmbedding) && hasModel:
		return isEmbed
	case s.has(saysLLM) && (hasModel || !s.has(strangeWord)), s.has(saysModelCall) && hasModel && !s.has(strangeWord):
		return isChat
	case s.has(saysAgent) && hasModel:
		return isAgent
	case s.has(saysStep) && hasModel:
		return isStep
	}
	return operation{}
}

func (a *Attributes) isTokenless(s sense, kind string) bool {
	return !a.hasUsage() && (s.has(saysTokenless) || strings.EqualFold(kind, "prompt"))
}

func (a *Attributes) hasUsage() bool { return a.pair().Any() || a.has(usageJSON) }

// statedOperation returns what the span's kinds say that it does.
func (a *Attributes) statedOperation() operation {
	loose := a.text(looseKind)
	if a.operationRank != 0 {
		// An exporter that knows few operations calls a prompt template a chat.
		if a.operation.role == Call && loose != "" && !a.hasUsage() && a.isTokenless(roleWords.read(0, loose), loose) {
			return isStep
		}
		return a.operation
	}
	if op := a.operationOf(a.text(kind)); op.role != None {
		return op
	}
	op := a.operationOf(loose)
	if op.role == Tool {
		return isToolNamedBySpan
	}
	return op
}

// Role returns what the span's attributes say it is.
func (a *Attributes) Role() Role { return a.roleOf(a.statedOperation()) }

func (a *Attributes) roleOf(op operation) Role {
	hasKind := a.has(kind) || a.has(looseKind)
	switch {
	case a.text(usageScope) == "cumulative" && op.role != Agent && op.role != Tool:
		return Workflow
	case op.role != None:
		return op.role
	case a.has(kind) && a.hasUsage():
		return None // the tree will tell
	case a.hasFromRow(model), a.has(model) && a.hasUsage(), a.has(modelContent) && !hasKind:
		return Call
	case cmp.Or(a.text(tool), a.text(bareTool)) != "" && !a.conventional && (!hasKind || a.has(callID) || a.has(looseID)):
		return Tool
	}
	return None
}

// operationWith returns what the span does, now that its name is known too. The
// name decides only where nothing but a model suggests a call.
func (a *Attributes) operationWith(name string) operation {
	op := a.statedOperation()
	if op.role == Call && !a.hasUsage() && roleWords.read(0, name).has(saysPreparing) {
		return isStep // an instrumentation that wraps every method of a model's class
	}
	stated := op.role != None
	op.role = a.roleOf(op)
	if stated || op.role == Tool || op.role == Workflow || !a.has(model) {
		return op
	}
	switch s := roleWords.read(roleWords.read(0, a.text(kind)), name); {
	case s.has(saysTokenCount) && !a.numbers[output].OK() || a.flags&Unbilled != 0 && !a.hasUsage():
		return isUnbilled
	case a.hasUsage():
	case s.has(saysManaging) && s.has(saysHosted), roleWords.read(roleWords.read(s, a.text(model)), a.text(provider)).has(saysTokenless):
		return isStep
	case s.has(saysLLM | saysModelCall):
		op.role = Call
	}
	return op
}

// cutPhase splits a name such as "tool.search.start-1", which some producers give
// to each event of one execution, into "tool.search" and its serial number.
func cutPhase(name string) (stem, serial string, ok bool) {
	if name == "" || !isDigit(name[len(name)-1]) {
		return "", "", false // as for most names, with no search
	}
	dot, dash := strings.LastIndexByte(name, '.'), strings.LastIndexByte(name, '-')
	if dot <= 0 || dash < dot || !isNumber(name[dash+1:]) {
		return "", "", false
	}
	return name[:dot], name[dash:], roleWords.read(0, name[dot:dash]) == saysPhase
}

func isNumber(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
