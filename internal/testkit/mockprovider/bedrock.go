package mockprovider

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"net/http"

	"github.com/tidwall/gjson"
)

var bedrock = api{
	read: func(r *http.Request, body gjson.Result) request {
		q := request{model: r.PathValue("model"), stream: r.PathValue("operation") == "converse-stream", writesCache: true, hidesReasoning: true}
		for _, t := range body.Get("toolConfig.tools.#.toolSpec").Array() {
			q.tools = append(q.tools, tool{t.Get("name").Str, t.Get("inputSchema.json")})
		}
		q.hear("system", body.Get("system"))
		q.addMessages(body.Get("messages"), "assistant")
		return q
	},
	whole: func(a *reply) string {
		content := a.either(list(a.calls, func(c toolCall) string {
			return fmt.Sprintf(`{"toolUse":{"toolUseId":"tooluse_%s","name":%q,"input":%s}}`, c.id, c.name, c.arguments)
		}), fmt.Sprintf(`{"text":%q}`, Answer))
		return fmt.Sprintf(`{"output":{"message":{"role":"assistant","content":[%s]}},"stopReason":%s,%s}`, content, stopReason(a), converseMetadata(a))
	},
	stream:     streamConverse,
	overloaded: `{"__type":"ServiceUnavailableException","message":"The service is unavailable."}`,
}

// converseMetadata leaves the cache out of input, and has it in the total.
func converseMetadata(a *reply) string {
	return fmt.Sprintf(`"usage":{"inputTokens":%d,"outputTokens":%d,"totalTokens":%d,"cacheReadInputTokens":%d,"cacheWriteInputTokens":%d},"metrics":{"latencyMs":80}`,
		a.uncached(), a.output, a.input+a.output, a.cacheRead, a.cacheWrite)
}

func streamConverse(s *sender, a *reply) {
	s.Header().Set("Content-Type", "application/vnd.amazon.eventstream")
	event := func(name, fields string) { s.send(awsFrame(name, "{"+fields+"}")) }
	event("messageStart", `"role":"assistant"`)
	for i, c := range a.calls {
		index := fmt.Sprint(`"contentBlockIndex":`, i)
		event("contentBlockStart", index+fmt.Sprintf(`,"start":{"toolUse":{"toolUseId":"tooluse_%s","name":%q}}`, c.id, c.name))
		event("contentBlockDelta", index+fmt.Sprintf(`,"delta":{"toolUse":{"input":%q}}`, c.arguments))
		event("contentBlockStop", index)
	}
	if a.calls == nil {
		for _, word := range words {
			event("contentBlockDelta", fmt.Sprintf(`"contentBlockIndex":0,"delta":{"text":%q}`, word))
		}
		event("contentBlockStop", `"contentBlockIndex":0`)
	}
	event("messageStop", `"stopReason":`+stopReason(a))
	event("metadata", converseMetadata(a))
}

// awsFrame returns a message of an AWS event stream: two lengths and their checksum,
// the headers, the payload, and a checksum of it all.
func awsFrame(event, payload string) []byte {
	const stringType, lengthsAndChecksums = 7, 16
	order := binary.BigEndian
	var headers []byte
	for _, h := range [][2]string{{":message-type", "event"}, {":event-type", event}, {":content-type", "application/json"}} {
		headers = append(append(append(headers, byte(len(h[0]))), h[0]...), stringType)
		headers = append(order.AppendUint16(headers, uint16(len(h[1]))), h[1]...)
	}
	frame := order.AppendUint32(order.AppendUint32(nil, uint32(lengthsAndChecksums+len(headers)+len(payload))), uint32(len(headers)))
	frame = append(append(order.AppendUint32(frame, crc32.ChecksumIEEE(frame)), headers...), payload...)
	return order.AppendUint32(frame, crc32.ChecksumIEEE(frame))
}
