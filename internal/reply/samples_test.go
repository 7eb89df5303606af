package reply

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/usageblock"
)

// sample is a body in two parts. Its last word on usage is in the first, unless it is awaitsEnd.
type sample struct {
	name       string
	hints      Hints
	body, rest string
	// awaitsEnd is whether only the end of the body settles it.
	awaitsEnd bool
	want      string
}

func (s *sample) whole() string { return s.body + s.rest }

func sse(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

func awsFrames(payloads ...string) string {
	const headers = "\x0d:message-type\x07\x00\x05event"
	var b []byte
	for _, payload := range payloads {
		b = binary.BigEndian.AppendUint32(b, uint32(preludeSize+len(headers)+len(payload)+checksumSize))
		b = binary.BigEndian.AppendUint32(b, uint32(len(headers)))
		b = append(b, "sum1"+headers+payload+"sum2"...)
	}
	return string(b)
}

func invokeFrames(events ...string) (stream string) {
	for _, e := range events {
		stream += awsFrames(`{"bytes":"` + base64.StdEncoding.EncodeToString([]byte(e)) + `","p":"abc"}`)
	}
	return stream
}

func chunk(choices, usage string) string {
	return `{"id":"c1","object":"chat.completion.chunk","model":"gpt","choices":[` + choices + `],"usage":` + usage + `}`
}

func chatUsage(input, output int) string {
	return fmt.Sprintf(`{"prompt_tokens":%d,"completion_tokens":%d}`, input, output)
}

func geminiChunk(candidates string, input, output int) string {
	return fmt.Sprintf(`{"candidates":[%s],"usageMetadata":{"promptTokenCount":%d,"candidatesTokenCount":%d},"modelVersion":"gemini","responseId":"g1"}`, candidates, input, output)
}

func withoutID(chunks string) string { return strings.ReplaceAll(chunks, `,"responseId":"g1"`, "") }

const (
	word        = `{"index":0,"delta":{"content":"Hi"},"finish_reason":null}`
	finish      = `{"index":0,"delta":{},"finish_reason":"stop"}`
	cachedUsage = `{"prompt_tokens":9,"completion_tokens":4,"prompt_tokens_details":{"cached_tokens":8}}`

	part     = `{"content":{"parts":[{"text":"Hi"}]}}`
	lastPart = `{"content":{"parts":[{"text":"!"}]},"finishReason":"STOP"}`

	messageStart = `{"type":"message_start","message":{"id":"m1","model":"claude","usage":` +
		`{"input_tokens":20,"cache_read_input_tokens":700,"output_tokens":1,"service_tier":"priority"}}}`
	textDelta    = `{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"Hi"}}`
	messageDelta = `{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":40}}`
	messageStop  = `{"type":"message_stop"}`

	responseCreated = `{"type":"response.created","response":{"id":"r1","model":"gpt","status":"in_progress","service_tier":"auto","usage":null}}`
	responseDelta   = `{"type":"response.output_text.delta","delta":"Hi"}`
	responseUsage   = `{"input_tokens":90,"input_tokens_details":{"cached_tokens":64},"output_tokens":8}`

	plainChat = `{"id":"c1","model":"gpt","choices":[{"message":{"content":"Hi"},"finish_reason":"stop"}],"usage":{"prompt_tokens":9,"completion_tokens":4}}`
)

var (
	words      = strings.Repeat(sse(chunk(word, "null")), 6)
	done       = sse(endOfStream)
	chatStream = words + sse(chunk(finish, "null"), chunk("", chatUsage(9, 4)))

	streams = Hints{Streams: true, Model: "asked"}
	invokes = Hints{Streams: true, Metered: true, Model: "asked"}
	embeds  = Hints{Embeds: true, Model: "asked"}
	ndjson  = Hints{ContentType: "application/x-ndjson"}
	metered = Hints{Metered: true, Model: "asked", Metrics: usageblock.Of(usageblock.Bedrock, figure.Figure{figure.Of(3), figure.Of(50), figure.Of(900)})}
)

var samples = []sample{
	// OpenAI's chat, and its likes.
	{name: "plain chat", body: plainChat, rest: "\n", want: "final c1 gpt 9/4"},
	{name: "plain chat after a byte order mark and keep-alives", body: "\uFEFF\n \n" + plainChat, want: "final c1 gpt 9/4"},
	{name: "plain chat with no usage", body: `{"id":"c1","model":"gpt","choices":[]}`, want: "without usage c1 gpt"},
	{name: "plain chat with zeros", body: chunkAsPlain(chatUsage(0, 0)), want: "without usage c1 gpt"},
	{name: "plain chat with an impossible count", body: chunkAsPlain(`{"prompt_tokens":9,"completion_tokens":-4}`), want: "without usage c1 gpt 9/absent"},
	{
		name: "plain chat with another object that is called usage",
		body: chunkAsPlain(chatUsage(9, 4) + `,"x_groq":{"usage":{"dram_cached_tokens":0,"sram_cached_tokens":0}}`),
		want: "final c1 gpt 9/4",
	},
	{name: "error in a plain reply", body: `{"error":{"message":"The provider returned an error","code":502}}`, want: "failed"},
	{
		name: "usage that the model wrote",
		body: `{"id":"m1","usage":{"input_tokens":5,"output_tokens":6},"content":[{"type":"tool_use","id":"t1","input":` +
			`{"model":"x","usage":{"input_tokens":999,"output_tokens":999}}},{"text":"\"usage\":{\"input_tokens\":999}\\"}]}`,
		want: "final m1 5/6",
	},
	{name: "usage that only the model wrote", body: `{"output":{"message":{"usage":{"inputTokens":9,"outputTokens":9}}}}`, want: "without usage"},
	{name: "a list of past calls", body: "[" + plainChat + "]", awaitsEnd: true, want: "without usage"},
	{name: "a page of HTML", body: "<html>\n" + plainChat + "\n</html>", awaitsEnd: true, want: "without usage"},
	{name: "no JSON after all", body: `{"id":"c1",oops}`, awaitsEnd: true, want: "failed c1"},
	{name: "repeated names and bad UTF-8", body: "{\"a\":1,\"a\":\"\xff\"," + plainChat[1:], want: "final c1 gpt 9/4"},
	{name: "stream", body: chatStream, rest: done, want: "final c1 gpt 9/4"},
	{name: "stream with CRLF", body: strings.ReplaceAll(chatStream, "\n", "\r\n"), want: "final c1 gpt 9/4"},
	{name: "stream with CR", body: strings.ReplaceAll(chatStream, "\n", "\r"), want: "final c1 gpt 9/4"},
	{name: "stream with no empty lines", body: strings.ReplaceAll(chatStream, "\n\n", "\n"), want: "final c1 gpt 9/4"},
	{name: "stream with no space after the colon", body: strings.ReplaceAll(chatStream, "data: ", "data:"), want: "final c1 gpt 9/4"},
	{name: "stream with events of several lines", body: strings.ReplaceAll(chatStream, `,"`, ",\ndata: \""), want: "final c1 gpt 9/4"},
	{name: "stream with events of several lines and CRLF", body: strings.ReplaceAll(chatStream, `,"`, ",\r\ndata: \""), want: "final c1 gpt 9/4"},
	{name: "stream with no last line feed", body: strings.TrimSpace(chatStream), awaitsEnd: true, want: "final c1 gpt 9/4"},
	{
		name: "stream with a byte order mark, comments and other fields",
		body: "\uFEFF: " + chunk("", chatUsage(999, 999)) + "\n\nretry: 5\ndatum: 1\nid: 7\nevent: chunk\n" + chatStream,
		want: "final c1 gpt 9/4",
	},
	{name: "stream with an event that is no JSON", body: sse("ping", `{"a":`) + chatStream, want: "final c1 gpt 9/4"},
	{name: "stream that opens with no id", body: sse(`{"id":"","model":"","choices":[]}`) + words + done, want: "without usage c1 gpt"},
	{name: "stream that ends half way", body: words, awaitsEnd: true, want: "failed c1 gpt"},
	{name: "stream with no usage and no end mark", body: words + sse(chunk(finish, "null")), awaitsEnd: true, want: "without usage c1 gpt"},
	{name: "error in a stream", body: words + sse(`{"error":{"message":"overloaded"}}`) + done, want: "failed c1 gpt"},
	{name: "usage with the finish", body: words + sse(chunk(finish, cachedUsage)), rest: done, want: "final c1 gpt 9/4 cached 8"},
	{name: "usage with the finish, and no word of the cache", body: words + sse(chunk(finish, chatUsage(9, 4))) + done, want: "final c1 gpt 9/4"},
	{name: "usage after the finish, with a choice", body: words + sse(chunk(finish, "null"), chunk(word, cachedUsage)), rest: done, want: "final c1 gpt 9/4 cached 8"},
	{name: "usage with no finish at all", body: words + sse(chunk("", chatUsage(9, 4))), rest: done, want: "final c1 gpt 9/4"},
	{name: "zeros before the usage", body: words + sse(chunk(finish, chatUsage(0, 0)), chunk("", chatUsage(9, 4))), want: "final c1 gpt 9/4"},
	{name: "usage within the choice", body: words + sse(chunk(`{"finish_reason":"stop","usage":`+chatUsage(9, 4)+`}`, "null")) + done, want: "final c1 gpt 9/4"},
	{
		name: "running totals",
		body: sse(chunk(word, chatUsage(9, 1)), chunk(word, chatUsage(9, 2)), chunk(finish, chatUsage(9, 4))) + done,
		want: "final c1 gpt 9/4",
	},
	{
		name: "running totals with no end mark", awaitsEnd: true,
		body: sse(chunk(word, chatUsage(9, 1)), chunk(finish, chatUsage(9, 4))),
		want: "final c1 gpt 9/4",
	},
	{
		name: "running totals of two choices",
		body: sse(chunk(word, chatUsage(9, 1)), chunk(`{"index":1}`, chatUsage(9, 2)), chunk(finish, chatUsage(9, 3)),
			chunk(`{"index":1,"finish_reason":"length"}`, chatUsage(9, 4)), chunk("", chatUsage(9, 4))),
		rest: done, want: "final c1 gpt 9/4",
	},
	{name: "running totals with no choices", body: sse(`{"response":"Hi","usage":`+chatUsage(9, 1)+`}`, `{"usage":`+chatUsage(9, 4)+`}`) + done, want: "final 9/4"},
	{name: "running totals and an error", body: sse(chunk(word, chatUsage(9, 1)), `{"error":"overloaded"}`) + done, want: "failed c1 gpt 9/1"},
	{name: "usage only at the start", body: sse(chunk("", chatUsage(9, 0))) + words + sse(chunk(finish, "null")) + done, want: "without usage c1 gpt 9/0"},
	{
		name: "Groq's compound system, whose chunks have ids of their own",
		body: words + sse(`{"id":"stub","choices":[`+finish+`],"x_groq":{"usage":`+chatUsage(9, 4)+`,"usage_breakdown":{"models":[`+
			`{"model":"small","usage":`+chatUsage(2, 1)+`},{"model":"large","usage":`+chatUsage(7, 3)+`}]}}}`) + done,
		want: "final c1 gpt + small 2/1 + large 7/3",
	},
	{name: "embeddings", hints: embeds, body: `{"data":[{"embedding":[0.5,-1e-3]}],"model":"e","usage":{"prompt_tokens":7,"total_tokens":7}}`, want: "final e 7/absent"},

	// OpenAI's other APIs.
	{
		name: "response with searches",
		body: `{"id":"r1","model":"gpt","status":"completed","error":null,"output":[{"type":"web_search_call","id":"w1","action":{"type":"search"}},` +
			`{"type":"web_search_call","action":{"type":"open_page"}},{"type":"web_search_call"},{"type":"message"}],"usage":` + responseUsage + `}`,
		want: "final r1 gpt 90/8 cached 64 searches 2",
	},
	{
		name: "response that counts its searches",
		body: `{"output":[{"type":"web_search_call"}],"tool_usage":{"web_search":{"num_requests":3}},"usage":` + responseUsage + `}`,
		want: "final 90/8 cached 64 searches 3",
	},
	{
		name: "stream of a response",
		body: sse(responseCreated, responseDelta, responseDelta, `{"response":{"id":"r1","service_tier":"flex","usage":`+responseUsage+`},"type":"response.completed"}`),
		want: "final r1 gpt 90/8 cached 64 tier flex",
	},
	{
		name: "stream of a response that fails", awaitsEnd: true,
		body: sse(responseCreated, responseDelta, `{"type":"response.failed","response":{"status":"failed","error":{"code":"server_error"}}}`),
		want: "failed r1 gpt tier auto",
	},
	{name: "response in the background", body: `{"id":"r1","model":"gpt","status":"queued","background":true,"usage":null}`, want: "under way r1 gpt"},
	{
		name: "stream of a response in the background, left early", awaitsEnd: true,
		body: sse(`{"type":"response.created","response":{"id":"r1","status":"queued","background":true}}`, responseDelta),
		want: "under way r1",
	},
	{
		name: "stream of an image",
		body: sse(`{"type":"image_generation.partial_image","b64_json":"AAAA"}`,
			`{"type":"image_generation.completed","b64_json":"AAAA","usage":{"input_tokens":12,"input_tokens_details":{},"output_tokens":272}}`),
		want: "final 12/272",
	},
	{
		name: "stream of an assistant's run",
		body: sse(`{"id":"th1","object":"thread"}`, `{"id":"run1","object":"thread.run","model":"gpt","status":"queued"}`,
			`{"id":"s1","object":"thread.run.step","status":"completed","usage":`+chatUsage(4, 1)+`}`,
			`{"id":"run1","object":"thread.run","status":"completed","usage":`+chatUsage(9, 4)+`}`),
		rest: done, want: "final run1 gpt 9/4",
	},

	// Anthropic.
	{name: "stream of a message", body: sse(messageStart, textDelta, messageDelta), rest: sse(messageStop), want: "final m1 claude 720/40 cached 700 tier priority"},
	{
		name: "stream of a message with two deltas",
		body: sse(messageStart, `{"type":"message_delta","delta":{"stop_reason":null},"usage":{"input_tokens":90,"output_tokens":7}}`, textDelta, messageDelta),
		want: "final m1 claude 790/40 cached 700 tier priority",
	},
	{
		name: "stream of a message with no output",
		body: sse(strings.Replace(messageStart, `"output_tokens":1`, `"output_tokens":0`, 1),
			`{"type":"message_delta","delta":{"stop_reason":"refusal"},"usage":{"input_tokens":20,"output_tokens":0}}`, messageStop),
		want: "final m1 claude 720/0 cached 700 tier priority",
	},
	{name: "stream of a message with no delta", body: sse(messageStart, textDelta, messageStop), awaitsEnd: true, want: "without usage m1 claude 720/1 cached 700 tier priority"},
	{
		name: "error in the stream of a message", awaitsEnd: true,
		body: sse(messageStart, textDelta, `{"type":"error","error":{"type":"overloaded_error"}}`),
		want: "failed m1 claude 720/1 cached 700 tier priority",
	},

	// Google.
	{name: "Gemini", body: geminiChunk(lastPart, 13, 8), want: "final g1 gemini 13/8"},
	{name: "Gemini's stream", hints: streams, body: sse(geminiChunk(part, 15, 1), geminiChunk(lastPart, 13, 8)), want: "final g1 gemini 13/8"},
	{name: "Gemini's stream as an array", hints: streams, body: "[" + geminiChunk(part, 15, 1) + "\r\n," + geminiChunk(lastPart, 13, 8), rest: "]", want: "final g1 gemini 13/8"},
	{name: "Gemini's array with no finish", hints: streams, body: "[" + geminiChunk(part, 13, 8) + "]", want: "final g1 gemini 13/8"},
	{name: "Gemini's stream, ended half way", hints: streams, body: sse(geminiChunk(part, 15, 1)), awaitsEnd: true, want: "failed g1 gemini"},
	{
		name: "Gemini's stream of two candidates", hints: streams,
		body: sse(geminiChunk(part+`,{"index":1}`, 13, 2), geminiChunk(lastPart, 13, 5), geminiChunk(`{"index":1,"finishReason":"STOP"}`, 13, 8)),
		want: "final g1 gemini 13/8",
	},
	{
		name: "Gemini's stream with usage after the finish", hints: streams,
		body: sse(`{"candidates":[`+lastPart+`],"usageMetadata":{"trafficType":"ON_DEMAND"}}`, geminiChunk("", 13, 8)),
		want: "final g1 gemini 13/8",
	},
	{
		name: "Vertex's stream of two candidates, which has counts only at its end", hints: streams,
		body: sse(`{"candidates":[`+part+`,{"index":1}],"modelVersion":"gemini","responseId":"g1"}`, `{"candidates":[`+lastPart+`]}`,
			`{"candidates":[{"index":1}]}`, geminiChunk(`{"index":1,"finishReason":"STOP"}`, 13, 8)),
		want: "final g1 gemini 13/8",
	},
	{name: "Gemini's stream of one chunk", hints: streams, body: sse(geminiChunk(lastPart, 13, 8)), want: "final g1 gemini 13/8"},
	{name: "Gemini's stream with no id", hints: streams, body: withoutID(sse(geminiChunk(part, 15, 1), geminiChunk(lastPart, 13, 8))), want: "final gemini 13/8"},
	{
		name: "Gemini's stream within responses", hints: streams,
		body: sse(`{"response":`+geminiChunk(part, 15, 1)+`}`, `{"response":`+geminiChunk(lastPart, 13, 8)+`}`),
		want: "final g1 gemini 13/8",
	},
	{name: "prompt that Gemini blocks", hints: streams, body: sse(`{"promptFeedback":{"blockReason":"SAFETY"},"usageMetadata":{"promptTokenCount":13}}`), want: "final asked 13/0"},
	{name: "Gemini's searches", body: geminiChunk(`{"groundingMetadata":{"webSearchQueries":["a","","b"]}}`, 13, 8), want: "final g1 gemini 13/8 searches 2"},
	{
		name: "searches of a Gemini that has one fee for them all",
		body: `{"candidates":[{"groundingMetadata":{"webSearchQueries":["a","b"]}}],"modelVersion":"models/gemini-2.5-pro","usageMetadata":{"promptTokenCount":13}}`,
		want: "final models/gemini-2.5-pro 13/0 searches 1",
	},
	{
		name: "Vertex's embeddings", hints: embeds,
		body: `{"predictions":[{"embeddings":{"values":[1],"statistics":{"token_count":4}}},{"embeddings":{"statistics":{"token_count":6.0}}}]}`,
		want: "final asked 10/absent",
	},
	{
		name: "stream of an interaction",
		body: sse(`{"event_type":"interaction.created","interaction":{"id":"i1","model":"gemini","status":"in_progress"}}`,
			`{"event_type":"step.stop","usage":{"total_input_tokens":5,"total_output_tokens":1}}`,
			`{"event_type":"interaction.completed","interaction":{"status":"completed","usage":{"total_input_tokens":13,"total_output_tokens":8}}}`),
		want: "final i1 gemini 13/8",
	},

	// Bedrock.
	{name: "Converse", body: `{"usage":{"inputTokens":30,"outputTokens":5},"serviceTier":{"type":"flex"}}`, want: "final 30/5 tier flex"},
	{name: "Converse, stopped by a guardrail", body: `{"usage":{"inputTokens":0,"outputTokens":0},"trace":{"guardrail":{"usage":{"units":1}}}}`, want: "final 0/0"},
	{name: "ConverseStream", hints: streams, body: awsFrames(`{"role":"assistant"}`, ``, `{"delta":{"text":"Hi"}}`, `{"usage":{"inputTokens":30,"outputTokens":5}}`), want: "final asked 30/5"},
	{name: "ConverseStream with an exception", hints: streams, body: awsFrames(`{"role":"assistant"}`, `{"message":"throttled"}`), awaitsEnd: true, want: "failed asked"},
	{name: "frame shorter than its headers", hints: streams, body: "\x00\x00\x00\x10\x00\x00\x00\xffsum1" + awsFrames(`{"usage":{"inputTokens":30,"outputTokens":5}}`), awaitsEnd: true, want: "failed asked"},
	{name: "InvokeModel with counts in its headers", hints: metered, body: `{"id":"x1","outputs":[{"text":"Hi"}]}`, want: "final x1 asked 903/50 cached 900"},
	{name: "InvokeModel with only input in its headers", hints: Hints{Metered: true, Metrics: usageblock.Of(usageblock.Bedrock, figure.Figure{figure.Of(3)})}, body: `{}`, want: "final 3/absent"},
	{name: "InvokeModel of Titan", body: `{"inputTextTokenCount":28,"results":[{"tokenCount":100},{"tokenCount":97}]}`, want: "final 28/197"},
	{name: "InvokeModel of Llama", body: `{"generation":"Hi","prompt_token_count":28,"generation_token_count":3}`, want: "final 28/3"},
	{
		name: "stream of InvokeModel, whose metrics outrank the maker's", hints: invokes,
		body: invokeFrames(`{"prompt_token_count":28,"generation_token_count":1}`, `{"generation_token_count":2}`,
			`{"amazon-bedrock-invocationMetrics":{"inputTokenCount":28,"outputTokenCount":3}}`),
		want: "final asked 28/3",
	},
	{
		name: "stream of InvokeModel with Claude", hints: invokes,
		body: invokeFrames(messageStart, textDelta, messageDelta, `{"type":"message_stop","amazon-bedrock-invocationMetrics":{"inputTokenCount":20,"outputTokenCount":40}}`),
		want: "final m1 claude 720/40 cached 700 tier priority",
	},
	{
		name: "stream of InvokeModel with a compaction", hints: invokes,
		body: invokeFrames(messageStart,
			`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":40,"iterations":[{"type":"compaction","input_tokens":5000,"output_tokens":100}]}}`,
			`{"type":"message_stop","amazon-bedrock-invocationMetrics":{"inputTokenCount":5020,"outputTokenCount":140}}`),
		want: "final m1 claude 5720/140 cached 700 tier priority",
	},

	// DashScope.
	{
		name: "DashScope's stream of choices", awaitsEnd: true,
		body: sse(`{"output":{"choices":[{"finish_reason":"null"}]},"usage":{"input_tokens":9,"output_tokens":1}}`,
			`{"output":{"choices":[{"finish_reason":"stop"}]},"usage":{"input_tokens":9,"output_tokens":4}}`),
		want: "final 9/4",
	},
	{
		name: "DashScope's stream of text",
		body: sse(`{"output":{"finish_reason":"null"},"usage":{"input_tokens":9,"output_tokens":1}}`,
			`{"output":{"finish_reason":"stop"},"usage":{"input_tokens":9,"output_tokens":4}}`),
		want: "final 9/4",
	},

	// Ollama and Cohere.
	{name: "Ollama", body: `{"model":"llama","response":"Hi","done":true,"context":[1,2],"prompt_eval_count":17,"prompt_eval_cached_count":5,"eval_count":6}`, want: "final llama 17/6 cached 5"},
	{name: "Ollama with no prompt to evaluate", body: `{"model":"llama","done":true,"eval_count":6}`, want: "final llama 0/6"},
	{name: "Ollama loading a model", body: `{"model":"llama","response":"","done":true,"done_reason":"load"}`, want: "final llama 0/0"},
	{name: "Ollama with no counts", body: `{"model":"llama","response":"Hi","done":true,"done_reason":"stop"}`, want: "without usage llama"},
	{name: "Ollama's stream", hints: ndjson, body: ollamaStream, want: "final llama 17/6"},
	{name: "Ollama's stream with no content type", body: ollamaStream, want: "final llama 17/6"},
	{name: "error in Ollama's stream", hints: ndjson, body: ollamaWords + `{"error":"out of memory"}` + "\n", awaitsEnd: true, want: "failed llama"},
	{name: "Cohere's first version", body: `{"meta":{"billed_units":{"input_tokens":7,"output_tokens":2},"tokens":{"input_tokens":70}}}`, want: "final 7/2"},
	{
		name: "stream of Cohere's first version, with no opening event",
		body: `{"event_type":"text-generation","is_finished":false,"text":"Hi"}` + "\n" +
			`{"event_type":"stream-end","is_finished":true,"response":{"meta":{"billed_units":{"input_tokens":7,"output_tokens":2}}}}`,
		want: "final 7/2",
	},
	{
		name: "Cohere's stream",
		body: sse(`{"id":"h1","type":"message-start"}`, `{"type":"message-end","delta":{"usage":{"billed_units":{"input_tokens":7,"output_tokens":2}}}}`),
		want: "final h1 7/2",
	},
}

var (
	ollamaWords  = strings.Repeat(`{"model":"llama","message":{"content":"Hi"},"done":false}`+"\n", 6)
	ollamaStream = ollamaWords + `{"model":"llama","done":true,"prompt_eval_count":17,"eval_count":6}` + "\n"
)

func chunkAsPlain(usage string) string {
	return strings.Replace(chunk(finish, usage), ".chunk", "", 1)
}
