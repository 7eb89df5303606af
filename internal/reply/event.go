package reply

import (
	"cmp"
	"maps"
	"math/bits"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/usageblock"
)

// event is what one JSON object says: a plain reply, or an event of a stream.
type event struct {
	facts
	// kind is the type of the event, and object that of the resource that it is about.
	kind, object string
	usage        usageblock.Block
	// metrics are Bedrock's own counts, in JSON.
	metrics string
	// loose has the counts that are in no block.
	loose figure.Figure
	// choices has the choices or candidates, and choice the one that is being read.
	choices      choices
	listsChoices bool
	choice       struct {
		index      int64
		isFinished bool
	}
	// item is the element of a response's output that is being read.
	item struct{ kind, action string }
	// searchItems counts the searches that the answer shows.
	searchItems int64
	// fileSearches and otherTools count the uses of the other hosted tools that have a fee.
	fileSearches, otherTools int64
	// hasStopped and goesOn are whether the event says that the model has stopped, or that it has not.
	hasStopped, goesOn, hasError bool
	// endsAnswer is whether it finishes all that earlier events had left open.
	endsAnswer bool
}

// facts are what an event says about the whole reply.
type facts struct {
	id, model, tier, speed, status string
	// routedTo is the model that one of Bedrock's routers chose.
	routedTo string
	// breakdown is Groq's, in JSON.
	breakdown    string
	searches     figure.Count
	created      time.Time
	isBackground bool
}

// update takes what a later event says. The id stays, since some servers give each event its own.
func (f *facts) update(later *facts) {
	*f = facts{
		id: cmp.Or(f.id, later.id), model: cmp.Or(later.model, f.model),
		tier: cmp.Or(later.tier, f.tier), speed: cmp.Or(later.speed, f.speed),
		status: cmp.Or(later.status, f.status), routedTo: cmp.Or(later.routedTo, f.routedTo),
		breakdown: cmp.Or(later.breakdown, f.breakdown), searches: cmp.Or(later.searches, f.searches),
		created: cmp.Or(f.created, later.created), isBackground: f.isBackground || later.isBackground,
	}
}

// choices has a bit for each index.
type choices struct{ seen, finished uint64 }

func (c choices) areOpen() bool     { return c.seen != c.finished }
func (c choices) areFinished() bool { return c.seen != 0 && !c.areOpen() }
func (c choices) areSeveral() bool  { return bits.OnesCount64(c.seen) > 1 }

func (c choices) with(later choices) choices {
	return choices{c.seen | later.seen, c.finished | later.finished}
}

func (e *event) block() usageblock.Block {
	if !e.usage.IsBlank() {
		return e.usage
	}
	counts := e.loose
	if e.hasStopped && counts.Any() {
		// Ollama leaves out a count that is zero.
		counts.Fill(&figure.Figure{figure.Input: figure.Of(0), figure.Output: figure.Of(0)})
	}
	return usageblock.Of(usageblock.OpenAI, counts)
}

// document is a whole body or event. Gemini's stream, if it is not one of server-sent events, is an array of them.
var (
	document = &field{members: eventMembers, each: element}
	element  = &field{members: eventMembers}
)

var eventMembers = with(resourceMembers, members{
	"type":       kindField,
	"event_type": kindField,

	// These hold the resource, in the streams of OpenAI's Responses, Anthropic, Gemini's Interactions and Code Assist, and Amazon's Nova.
	"response":    {members: resourceMembers},
	"message":     {members: resourceMembers},
	"interaction": {members: resourceMembers},
	"metadata":    {members: bedrockMembers},

	// OpenAI's chat and its likes.
	"choices":         {each: choiceField, end: func(e *event) { e.listsChoices = true }},
	"x_groq":          {members: members{"usage": usageField, "usage_breakdown": breakdownField, "error": errorField}},
	"usage_breakdown": breakdownField,

	// Anthropic and Cohere.
	"delta":       {members: members{"usage": usageField, "stop_reason": stopField}},
	"is_finished": {take: takeDone},

	// Vertex.
	"predictions": {each: at(looseCount(figure.Input), "embeddings", "statistics", "token_count")},

	// Ollama.
	"prompt_eval_count":        looseCount(figure.Input),
	"prompt_eval_cached_count": looseCount(figure.CacheRead),
	"eval_count":               looseCount(figure.Output),
	"done":                     {take: takeDone},
	"done_reason":              {take: takeDoneReason},

	// Bedrock's InvokeModel, with the counts of Titan and Llama.
	"amazon-bedrock-invocationMetrics": {take: func(e *event, v jsontext.Value) { e.metrics = string(v) }},
	"inputTextTokenCount":              looseCount(figure.Input),
	"results":                          {each: at(looseCount(figure.Output), "tokenCount")},
	"prompt_token_count":               looseCount(figure.Input),
	"generation_token_count":           looseCount(figure.Output),
}, bedrockMembers)

// resourceMembers are those of a response, a message or the like, at the top or within an event.
var resourceMembers = members{
	"id":             idField,
	"responseId":     idField,
	"model":          modelField,
	"modelVersion":   modelField,
	"usage":          usageField,
	"usageMetadata":  usageField,
	"meta":           {members: members{"billed_units": usageField}},
	"error":          errorField,
	"service_tier":   tierField,
	"object":         text(func(e *event) *string { return &e.object }),
	"status":         text(func(e *event) *string { return &e.status }),
	"background":     {take: func(e *event, v jsontext.Value) { e.isBackground = v.Kind() == 't' }},
	"created_at":     {take: takeCreated},
	"created":        {take: takeCreated},
	"output":         {each: itemField, members: dashScopeMembers},
	"candidates":     {each: choiceField},
	"promptFeedback": {members: members{"blockReason": stopField}},
	"tool_usage":     at(&field{take: func(e *event, v jsontext.Value) { e.searches = countOf(v) }}, "web_search", "num_requests"),
}

// dashScopeMembers tell where its stream of running totals ends.
var dashScopeMembers = members{"choices": {each: choiceField}, "finish_reason": stopField}

var bedrockMembers = members{
	"usage":             usageField,
	"serviceTier":       at(tierField, "type"),
	"performanceConfig": at(text(func(e *event) *string { return &e.speed }), "latency"),
	"trace":             at(text(func(e *event) *string { return &e.routedTo }), "promptRouter", "invokedModelId"),
}

var (
	idField    = text(func(e *event) *string { return &e.id })
	modelField = text(func(e *event) *string { return &e.model })
	tierField  = text(func(e *event) *string { return &e.tier })
	kindField  = text(func(e *event) *string { return &e.kind })

	usageField     = &field{take: takeBlock}
	breakdownField = &field{take: func(e *event, v jsontext.Value) { e.breakdown = objectText(v) }}
	errorField     = &field{take: func(e *event, v jsontext.Value) { e.hasError = e.hasError || isSaid(v) }}
	stopField      = &field{take: func(e *event, v jsontext.Value) { e.hasStopped = isSaid(v) }}
	finishField    = &field{take: func(e *event, v jsontext.Value) { e.choice.isFinished = isSaid(v) }}

	choiceField = &field{end: endChoice, members: members{
		"index":             {take: func(e *event, v jsontext.Value) { e.choice.index = countOf(v).N() }},
		"finish_reason":     finishField,
		"finishReason":      finishField,
		"usage":             usageField, // where Moonshot has it
		"groundingMetadata": at(&field{each: &field{take: takeQuery}}, "webSearchQueries"),
	}}
	itemField = &field{end: endItem, members: members{
		"type":   text(func(e *event) *string { return &e.item.kind }),
		"action": at(text(func(e *event) *string { return &e.item.action }), "type"),
	}}
)

func with(all ...members) members {
	joined := members{}
	for _, some := range all {
		maps.Copy(joined, some)
	}
	return joined
}

// at returns the field of an object that has f at the end of a path.
func at(f *field, path ...string) *field {
	if len(path) == 0 {
		return f
	}
	return &field{members: members{path[0]: at(f, path[1:]...)}}
}

func text(place func(*event) *string) *field {
	return &field{take: func(e *event, v jsontext.Value) { *place(e) = cmp.Or(parse(v).Str, *place(e)) }}
}

func looseCount(counter int) *field {
	return &field{take: func(e *event, v jsontext.Value) { e.loose[counter] = e.loose[counter].Plus(countOf(v)) }}
}

func parse(v jsontext.Value) gjson.Result { return gjson.ParseBytes(v) }

func countOf(v jsontext.Value) figure.Count { return figure.Parse(string(v)) }

func objectText(v jsontext.Value) string {
	if v.Kind() != '{' {
		return ""
	}
	return string(v)
}

// isSaid is false for what servers write in place of null.
func isSaid(v jsontext.Value) bool {
	switch string(v) {
	case `""`, `"null"`, `"FINISH_REASON_UNSPECIFIED"`, `false`, `{}`:
		return false
	}
	return true
}

// takeBlock passes over what only shares the name, as the statistics of Groq's hardware do.
func takeBlock(e *event, v jsontext.Value) {
	if block := usageblock.Read(objectText(v)); !block.IsBlank() {
		e.usage = block
	}
}

func takeDone(e *event, v jsontext.Value) { e.hasStopped, e.goesOn = v.Kind() == 't', v.Kind() == 'f' }

// takeDoneReason knows the requests with no prompt, by which a program has Ollama load or unload a model.
func takeDoneReason(e *event, v jsontext.Value) {
	if reason := parse(v).Str; reason == "load" || reason == "unload" {
		e.usage = usageblock.Idle()
	}
}

func takeCreated(e *event, v jsontext.Value) {
	if seconds := countOf(v); seconds.N() > 0 {
		e.created = time.Unix(seconds.N(), 0)
	} else if v.Kind() == '"' {
		e.created = parse(v).Time()
	}
}

func takeQuery(e *event, v jsontext.Value) {
	if isSaid(v) {
		e.searchItems++
	}
}

func endChoice(e *event) {
	bit := uint64(1) << min(e.choice.index, 63)
	e.choices.seen |= bit
	if e.choice.isFinished {
		e.choices.finished |= bit
	}
	e.choice.index, e.choice.isFinished = 0, false
}

// endItem counts a search, but not the opening of a page that it found, which is free.
func endItem(e *event) {
	switch e.item.kind {
	case "web_search_call":
		if cmp.Or(e.item.action, "search") == "search" {
			e.searchItems++
		}
	case "file_search_call":
		e.fileSearches++
	case "image_generation_call", "code_interpreter_call":
		e.otherTools++
	}
	e.item.kind, e.item.action = "", ""
}
