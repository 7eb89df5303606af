package mockprovider

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

var gemini = api{
	read: func(r *http.Request, body gjson.Result) request {
		model, operation, _ := strings.Cut(r.PathValue("model"), ":")
		q := request{model: model, stream: operation == "streamGenerateContent"}
		// The API takes each name in camel case or in snake case.
		for _, t := range body.Get("tools.#.function*eclarations|@flatten").Array() {
			q.tools = append(q.tools, tool{t.Get("name").Str, t.Get("parameters*")})
		}
		q.hear("system", body.Get("system*nstruction"))
		q.addMessages(body.Get("contents"), "model")
		return q
	},
	whole: func(a *reply) string { return generated(a, Answer, 1, 1) },
	stream: func(s *sender, a *reply) {
		texts := words
		if a.calls != nil {
			texts = words[:1]
		}
		for i, text := range texts {
			s.data(generated(a, text, i+1, len(texts)))
		}
	},
	overloaded: `{"error":{"code":503,"message":"The model is overloaded.","status":"UNAVAILABLE"}}`,
}

// generated returns one of so many chunks, with running totals. The thoughts are outside the candidates.
func generated(a *reply, text string, chunk, chunks int) string {
	parts := a.either(list(a.calls, func(c toolCall) string {
		return fmt.Sprintf(`{"functionCall":{"name":%q,"args":%s}}`, c.name, c.arguments)
	}), fmt.Sprintf(`{"text":%q}`, text))
	finish, cache, candidates := "", "", (a.output-a.reasoning)*int64(chunk)/int64(chunks)
	if chunk == chunks {
		finish = `,"finishReason":"STOP"`
	}
	if a.cacheRead > 0 {
		cache = fmt.Sprint(`,"cachedContentTokenCount":`, a.cacheRead)
	}
	return fmt.Sprintf(`{"responseId":"g%s","modelVersion":%q,"candidates":[{"index":0,"content":{"role":"model","parts":[%s]}%s}],`+
		`"usageMetadata":{"promptTokenCount":%d,"candidatesTokenCount":%d,"thoughtsTokenCount":%d,"totalTokenCount":%d%s}}`,
		a.id, a.model, parts, finish, a.input, candidates, a.reasoning, a.input+candidates+a.reasoning, cache)
}
