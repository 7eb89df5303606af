package mockprovider

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

const openAIOverloaded = `{"error":{"message":"The server is overloaded.","type":"server_error","param":null,"code":null}}`

func readOpenAI(body gjson.Result) request {
	return request{model: body.Get("model").Str, user: body.Get("user").Str, stream: body.Get("stream").Bool()}
}

var openAIChat = api{
	read: func(_ *http.Request, body gjson.Result) request {
		q := readOpenAI(body)
		q.streamUsage = body.Get("stream_options.include_usage").Bool()
		for _, t := range body.Get("tools.#.function").Array() {
			q.tools = append(q.tools, tool{t.Get("name").Str, t.Get("parameters")})
		}
		q.addMessages(body.Get("messages"), "assistant")
		return q
	},
	whole: func(a *reply) string {
		calls := list(a.calls, func(c toolCall) string { return "{" + chatToolCall(c) + "}" })
		content := a.either(`"content":null,"tool_calls":[`+calls+`]`, fmt.Sprintf(`"content":%q`, Answer))
		choice := fmt.Sprintf(`{"index":0,"finish_reason":%q,"message":{"role":"assistant",%s}}`, a.either("tool_calls", "stop"), content)
		return completion(a, "chat.completion", choice, chatUsage(a, a.output))
	},
	stream:     streamChat,
	overloaded: openAIOverloaded,
}

func completion(a *reply, object, choice, usage string) string {
	return fmt.Sprintf(`{"id":"chatcmpl-%s","object":%q,"created":1798761600,"model":%q,"choices":[%s],"usage":%s}`, a.id, object, a.model, choice, usage)
}

func chatUsage(a *reply, output int64) string {
	return fmt.Sprintf(`{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d},`+
		`"completion_tokens_details":{"reasoning_tokens":%d}}`, a.input, output, a.input+output, a.cacheRead, a.reasoning)
}

func chatToolCall(c toolCall) (fields string) {
	return fmt.Sprintf(`"id":"call_%s","type":"function","function":{"name":%q,"arguments":%q}`, c.id, c.name, c.arguments)
}

// streamChat gives the models named mock-* running totals on every chunk, as a server
// with continuous_usage_stats does. OpenAI's own have usage only in a last chunk.
func streamChat(s *sender, a *reply) {
	chunk := func(delta, finish string, output int64) {
		usage := "null"
		if strings.HasPrefix(a.model, "mock-") {
			usage = chatUsage(a, output)
		}
		s.data(completion(a, "chat.completion.chunk", fmt.Sprintf(`{"index":0,"delta":{%s},"finish_reason":%s}`, delta, finish), usage))
	}
	for i, c := range a.calls {
		chunk(fmt.Sprintf(`"role":"assistant","tool_calls":[{"index":%d,%s}]`, i, chatToolCall(c)), "null", a.output)
	}
	for i := 0; i < len(words) && a.calls == nil; i++ {
		if a.model == CutShort && i == 2 {
			return
		}
		chunk(map[int]string{0: `"role":"assistant",`}[i]+fmt.Sprintf(`"content":%q`, words[i]), "null", a.output*int64(i+1)/int64(len(words)))
	}
	chunk("", a.either(`"tool_calls"`, `"stop"`), a.output)
	if a.streamUsage {
		s.data(completion(a, "chat.completion.chunk", "", chatUsage(a, a.output)))
	}
	s.data("[DONE]")
}

var openAIEmbeddings = api{
	read: func(_ *http.Request, body gjson.Result) request {
		q := readOpenAI(body)
		q.embeds, q.history = true, Tokens(body.Get("input").String())
		return q
	},
	whole: func(a *reply) string {
		return fmt.Sprintf(`{"object":"list","model":%q,"data":[{"object":"embedding","index":0,"embedding":[0.5,-0.25]}],`+
			`"usage":{"prompt_tokens":%d,"total_tokens":%[2]d}}`, a.model, a.input)
	},
	stream:     func(*sender, *reply) {},
	overloaded: openAIOverloaded,
}
