package mockprovider

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/genaiusage/genaiusage"
)

// The model calls each tool that it is offered once, one a turn, and then answers.
// These words in the first prompt change that.
const (
	// AtOnce makes it call the first two tools in one turn.
	AtOnce = "at once"
	// Forever makes it call the last tool again and again.
	Forever = "forever"
	// Busy makes the provider refuse the first request that has this prompt.
	Busy = "busy"
	// Think makes any model reason, as those named gemini and gpt-5 always do.
	Think = "think hard"
	// Late makes the provider bill the first request that has this prompt, and never answer it.
	Late = "running late"
	// Stall makes the provider stop after the first part of a stream, until its client hangs up.
	Stall = "stall midway"
)

// CutShort is the name of a model whose streams from OpenAI's chat API break off midway.
const CutShort = "mock-cut-short"

// Tokens returns what a text costs in a prompt.
func Tokens(text string) int64 { return int64(len(text)+3) / 4 }

// request is what the model is asked, in any API.
type request struct {
	model, user string
	stream      bool
	// streamUsage is whether an OpenAI stream ends with its usage.
	streamUsage bool
	// continues is the id of the reply that the messages follow.
	continues string
	// writesCache is whether the provider bills for putting a prompt in its cache.
	writesCache, embeds bool
	// hidesReasoning is whether the provider bills reasoning as plain output.
	hidesReasoning bool

	prompt string
	tools  []tool
	// turn counts the model's own messages, and history the tokens of all messages.
	turn    int
	history int64
}

type tool struct {
	name   string
	schema gjson.Result
}

// hear adds a message that is not the model's own.
func (q *request) hear(role string, message gjson.Result) {
	text := prose(message)
	q.history += Tokens(text)
	if role == "user" && q.turn == 0 {
		q.prompt += text
	}
}

// recall adds a message of the model's own, which costs what it did as output.
func (q *request) recall() {
	q.history += q.visibleOutput()
	q.turn++
}

// addMessages takes a list in which the model's messages have the role own.
func (q *request) addMessages(messages gjson.Result, own string) {
	for _, m := range messages.Array() {
		if role := m.Get("role").Str; role == own {
			q.recall()
		} else {
			q.hear(role, m)
		}
	}
}

func (q *request) resume(previous *reply) {
	q.prompt, q.turn, q.history = previous.prompt, previous.turn, q.history+previous.history
	q.recall()
	if q.tools == nil {
		q.tools = previous.tools
	}
}

// prose joins the strings in a value that have a space, which leaves out types and ids.
func prose(v gjson.Result) (text string) {
	if v.Type == gjson.JSON {
		for _, inner := range v.ForEach {
			text += prose(inner)
		}
	} else if strings.Contains(v.Str, " ") {
		text = v.Str
	}
	return text
}

// visibleOutput differs from call to call, so that no two are alike by chance.
func (q *request) visibleOutput() int64 {
	return 60 + 17*int64(q.turn) + int64(crc32.ChecksumIEEE([]byte(q.prompt+q.model))%40)
}

// reply is what the model says, and what that costs. Input holds the cache, and output the reasoning.
type reply struct {
	request
	id                                              string
	calls                                           []toolCall
	input, cacheRead, cacheWrite, output, reasoning int64
	// isLost is whether it is billed and never sent.
	isLost bool
}

type toolCall struct{ id, name, arguments string }

var words = []string{"It ", "is ", "mild ", "and dry."}

// Answer is what the model says in the end.
const Answer = "It is mild and dry."

const (
	// cached is less than the rest of any prompt, so no reader can tell by its size where it is counted.
	cached = 256
	// finalAnswer is the tool through which some frameworks take the answer.
	finalAnswer = "final_answer"
)

func (q *request) reply(serial int) *reply {
	a := &reply{request: *q, id: fmt.Sprintf("%08x%04d", crc32.ChecksumIEEE([]byte(q.model)), serial), input: q.history}
	if q.embeds {
		return a
	}
	for i, t := range q.toolsToCall() {
		a.calls = append(a.calls, toolCall{fmt.Sprint(a.id, i), t.name, argumentsOf(t.schema)})
	}
	if strings.Contains(q.model, "gemini") || strings.Contains(q.model, "gpt-5") || strings.Contains(q.prompt, Think) {
		a.reasoning = 24 + 5*int64(q.turn)
	}
	a.input, a.output = a.input+700+150*int64(len(q.tools)), q.visibleOutput()+a.reasoning
	if q.hidesReasoning {
		a.reasoning = 0
	}
	if q.turn > 0 {
		a.cacheRead = cached
	} else if q.writesCache {
		a.cacheWrite = cached
	}
	return a
}

func (q *request) toolsToCall() []tool {
	isLast := func(t tool) bool { return t.name == finalAnswer }
	tools := slices.DeleteFunc(slices.Clone(q.tools), isLast)
	turns := slices.Collect(slices.Chunk(tools, 1))
	if strings.Contains(q.prompt, AtOnce) && len(tools) > 1 {
		turns = slices.Replace(turns, 0, 2, tools[:2])
	}
	if strings.Contains(q.prompt, Forever) && len(turns) > 0 {
		return turns[len(turns)-1]
	}
	if q.turn < len(turns) {
		return turns[q.turn]
	}
	if i := slices.IndexFunc(q.tools, isLast); i >= 0 {
		return q.tools[i : i+1]
	}
	return nil
}

// argumentsOf gives each required property the same text.
func argumentsOf(schema gjson.Result) string {
	return "{" + list(schema.Get("required").Array(), func(name gjson.Result) string {
		return name.Raw + ":" + cmp.Or(schema.Get("properties."+name.Str+".enum.0").Raw, `"Lima in May"`)
	}) + "}"
}

func (a *reply) uncached() int64 { return a.input - a.cacheRead - a.cacheWrite }

// either returns one thing for a reply that calls tools, and the other for an answer.
func (a *reply) either(withTools, without string) string {
	if a.calls != nil {
		return withTools
	}
	return without
}

func (a *reply) usage() genaiusage.Usage {
	n := genaiusage.Tokens
	return genaiusage.Usage{Input: n(a.input), Output: n(a.output), CacheRead: n(a.cacheRead), CacheWrite: n(a.cacheWrite), Reasoning: n(a.reasoning)}
}
