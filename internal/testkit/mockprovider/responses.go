package mockprovider

import (
	"fmt"
	"net/http"

	"github.com/tidwall/gjson"
)

var openAIResponses = api{
	read: func(_ *http.Request, body gjson.Result) request {
		q := readOpenAI(body)
		q.continues = body.Get("previous_response_id").Str
		for _, t := range body.Get(`tools.#(type=="function")#`).Array() {
			q.tools = append(q.tools, tool{t.Get("name").Str, t.Get("parameters")})
		}
		q.hear("system", body.Get("instructions"))
		q.addItems(body.Get("input").Array())
		return q
	},
	whole:      func(a *reply) string { return response(a, true) },
	stream:     streamResponse,
	overloaded: openAIOverloaded,
}

// addItems takes the model's items that follow each other for one message.
func (q *request) addItems(items []gjson.Result) {
	ownBefore := false
	for _, item := range items {
		role := item.Get("role").Str
		own := role == "assistant" || item.Get("type").Str == "function_call"
		switch {
		case item.Type == gjson.String:
			q.hear("user", item)
		case !own:
			q.hear(role, item)
		case !ownBefore:
			q.recall()
		}
		ownBefore = own
	}
}

func response(a *reply, done bool) string {
	status, output, usage := "in_progress", "", "null"
	if done {
		status, output = "completed", a.either(list(a.calls, func(c toolCall) string { return functionCall(c, c.arguments) }), outputMessage(a, outputText(Answer)))
		usage = fmt.Sprintf(`{"input_tokens":%d,"output_tokens":%d,"total_tokens":%d,"input_tokens_details":{"cached_tokens":%d,"cache_write_tokens":0},`+
			`"output_tokens_details":{"reasoning_tokens":%d}}`, a.input, a.output, a.input+a.output, a.cacheRead, a.reasoning)
	}
	return fmt.Sprintf(`{"id":"resp_%s","object":"response","created_at":1798761600,"model":%q,"status":%q,"output":[%s],`+
		`"parallel_tool_calls":true,"tool_choice":"auto","tools":[],"usage":%s}`, a.id, a.model, status, output, usage)
}

func functionCall(c toolCall, arguments string) string {
	return fmt.Sprintf(`{"type":"function_call","id":"fc_%s","call_id":"call_%[1]s","name":%q,"arguments":%q,"status":"completed"}`, c.id, c.name, arguments)
}

func outputMessage(a *reply, content string) string {
	return fmt.Sprintf(`{"type":"message","id":"msg_%s","role":"assistant","status":"completed","content":[%s]}`, a.id, content)
}

func outputText(text string) string {
	return fmt.Sprintf(`{"type":"output_text","text":%q,"annotations":[]}`, text)
}

func streamResponse(s *sender, a *reply) {
	sequence := -1
	event := func(name, fields string) {
		sequence++
		s.event("response."+name, fmt.Sprint(`"sequence_number":`, sequence), fields)
	}
	event("created", `"response":`+response(a, false))
	for i, c := range a.calls {
		at := fmt.Sprintf(`"output_index":%d,`, i)
		event("output_item.added", at+`"item":`+functionCall(c, ""))
		event("function_call_arguments.delta", at+fmt.Sprintf(`"item_id":"fc_%s","delta":%q`, c.id, c.arguments))
		event("function_call_arguments.done", at+fmt.Sprintf(`"item_id":"fc_%s","name":%q,"arguments":%q`, c.id, c.name, c.arguments))
		event("output_item.done", at+`"item":`+functionCall(c, c.arguments))
	}
	if a.calls == nil {
		at := fmt.Sprintf(`"output_index":0,"content_index":0,"item_id":"msg_%s",`, a.id)
		event("output_item.added", `"output_index":0,"item":`+outputMessage(a, ""))
		event("content_part.added", at+`"part":`+outputText(""))
		for _, word := range words {
			event("output_text.delta", at+fmt.Sprintf(`"delta":%q,"logprobs":[]`, word))
		}
		event("output_text.done", at+fmt.Sprintf(`"text":%q,"logprobs":[]`, Answer))
		event("content_part.done", at+`"part":`+outputText(Answer))
		event("output_item.done", `"output_index":0,"item":`+outputMessage(a, outputText(Answer)))
	}
	event("completed", `"response":`+response(a, true))
}
