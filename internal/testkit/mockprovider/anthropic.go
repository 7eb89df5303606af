package mockprovider

import (
	"fmt"
	"net/http"

	"github.com/tidwall/gjson"
)

var anthropic = api{
	read: func(_ *http.Request, body gjson.Result) request {
		q := request{
			model: body.Get("model").Str, user: body.Get("metadata.user_id").Str, stream: body.Get("stream").Bool(),
			continues: body.Get("thread.previous_message_id").Str, writesCache: true,
		}
		for _, t := range body.Get("tools").Array() {
			q.tools = append(q.tools, tool{t.Get("name").Str, t.Get("input_schema")})
		}
		q.hear("system", body.Get("system"))
		q.addMessages(body.Get("messages"), "assistant")
		return q
	},
	whole: func(a *reply) string {
		content := a.either(list(a.calls, func(c toolCall) string { return toolUse(c, c.arguments) }), fmt.Sprintf(`{"type":"text","text":%q}`, Answer))
		return message(a, content, stopReason(a), a.output)
	},
	stream:     streamMessage,
	overloaded: `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`,
}

func message(a *reply, content, stop string, output int64) string {
	return fmt.Sprintf(`{"id":"msg_%s","type":"message","role":"assistant","model":%q,"content":[%s],"stop_reason":%s,"stop_sequence":null,"usage":%s}`,
		a.id, a.model, content, stop, messageUsage(a, output))
}

// messageUsage leaves the cache out of input.
func messageUsage(a *reply, output int64) string {
	details := ""
	if a.reasoning > 0 && output == a.output {
		details = fmt.Sprintf(`,"output_tokens_details":{"thinking_tokens":%d}`, a.reasoning)
	}
	return fmt.Sprintf(`{"input_tokens":%d,"cache_read_input_tokens":%d,"cache_creation_input_tokens":%d,"output_tokens":%d%s}`,
		a.uncached(), a.cacheRead, a.cacheWrite, output, details)
}

func stopReason(a *reply) string { return a.either(`"tool_use"`, `"end_turn"`) }

func toolUse(c toolCall, input string) string {
	return fmt.Sprintf(`{"type":"tool_use","id":"toolu_%s","name":%q,"input":%s}`, c.id, c.name, input)
}

// openingOutput is what a stream shows as it opens. Its last figure is a running total, which holds this.
const openingOutput = 2

func streamMessage(s *sender, a *reply) {
	block := func(i int, start string, deltas ...string) {
		index := fmt.Sprint(`"index":`, i)
		s.event("content_block_start", index, `"content_block":`+start)
		for _, delta := range deltas {
			s.event("content_block_delta", index, `"delta":`+delta)
		}
		s.event("content_block_stop", index)
	}
	s.event("message_start", `"message":`+message(a, "", "null", openingOutput))
	for i, c := range a.calls {
		block(i, toolUse(c, "{}"), fmt.Sprintf(`{"type":"input_json_delta","partial_json":%q}`, c.arguments))
	}
	if a.calls == nil {
		var deltas []string
		for _, word := range words {
			deltas = append(deltas, fmt.Sprintf(`{"type":"text_delta","text":%q}`, word))
		}
		block(0, `{"type":"text","text":""}`, deltas...)
	}
	s.event("message_delta", `"delta":{"stop_reason":`+stopReason(a)+`,"stop_sequence":null}`, `"usage":`+messageUsage(a, a.output))
	s.event("message_stop")
}
