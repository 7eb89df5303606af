package dialect

import (
	"slices"

	"go.opentelemetry.io/otel/attribute"
)

// producers lists every known producer. Of two spellings that one span has,
// the earlier producer's is read.
var producers = slices.Concat(fromConventions, fromInstrumentations, fromVercel, fromGoogle, fromFrameworks, fromBackends)

// producer is what one library, or one family of them, writes.
type producer struct {
	keys   keys
	kinds  kinds
	blocks []block
	signs  signs
	habits []habit
	// common lists those of its keys that other software writes too.
	common []attribute.Key
}

type (
	// keys lists the spellings of each field, best first.
	keys map[field][]attribute.Key
	// kinds gives, for each attribute that says what a span does, the meaning of its values.
	kinds map[attribute.Key]map[string]operation
)

// field is the meaning of an attribute. The first five are the counters of a figure.
type field uint8

const (
	input field = iota
	output
	cacheRead
	cacheWrite
	reasoning
	total
	uncachedInput // input less the cache
	textOutput    // output less the reasoning
	extraInput    // this and the next five are billed on top
	extraOutput
	compactionInput
	compactionOutput
	advisorInput
	advisorOutput
	outsideReasoning // reasoning that output is known to leave out
	aggregatedInput
	aggregatedOutput
	maxTokens
	choices
	retryIndex
	halfDayWrite
	webSearches
	fileSearches
	statedCost
	numbers // the fields above are numbers, and those below are texts
)

const (
	kind          field = numbers + iota
	looseKind           // under a key that no row has
	answeredModel       // this and askedModel are read as the model too
	model
	askedModel
	provider
	agent
	tool
	bareTool  // the name of a tool, under a key that says no more
	entity    // the name of a tool or an agent, as the role says
	className // likewise, but only a class where the conventions' own key says that it is a tool
	action    // likewise, and "provider/model" on a call
	callID
	looseID // a call id that is read on tool spans only
	responseID
	errorType
	usageScope
	streamed
	streamRequested
	firstChunk
	finishReason
	modelContent // what was sent to a model, or came from it
	requestURL
	serverAddress
	baseURL
	modelAlias // a gateway's own name for a group of models
	tier
	askedTier
	speed
	askedSpeed
	region
	parameters // those of the request, as JSON
	rawReply   // what the span put out, which on a call may be the provider's reply as JSON
	mcpMethod
	repaired
	lookalike
	receipt
	usageJSON
	mark // a key that only tells of its producer
	fields
)

// isUsage reports whether f is a token count that a backend might sum.
func (f field) isUsage() bool { return f < aggregatedInput }

// operation is what a span says it does.
type operation struct {
	role  Role
	flags Flags
}

var (
	isChat            = operation{role: Call}
	isUnofficialChat  = operation{role: Call, flags: Unofficial}
	isEmbed           = operation{role: Call, flags: Embedding}
	isTool            = operation{role: Tool}
	isToolNamedBySpan = operation{role: Tool, flags: NamedBySpan}
	isReadBack        = operation{role: Call, flags: ReadBack}
	isAgent           = operation{role: Agent}
	isWorkflow        = operation{role: Workflow}
	isStep            = operation{role: Step}
	isUnbilled        = operation{role: Step, flags: Unbilled}
)
