package receipt_test

import (
	"cmp"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/genaiusage/genaiusage/internal/receiptspan"
)

// A refusal shows what the request alone tells.
func TestEndpointsOfModels(t *testing.T) {
	const (
		bedrock = "POST https://bedrock-runtime.us-east-1.amazonaws.com/model/"
		gemini  = "POST https://generativelanguage.googleapis.com/v1beta/"
		vertex  = "POST https://us-central1-aiplatform.googleapis.com/v1/projects/p/locations/l/publishers/"
		openAI  = "POST https://api.openai.com/v1/"
	)
	for target, want := range map[string]string{
		openAI + "chat/completions/":                 "openai.chat generation openai",
		openAI + "completions":                       "openai.completions generation openai",
		openAI + "responses?beta=1":                  "openai.responses generation openai",
		openAI + "responses/compact":                 "openai.compact generation openai",
		openAI + "embeddings":                        "openai.embeddings embedding openai",
		openAI + "images/edits":                      "openai.images generation openai",
		openAI + "threads/th_1/runs":                 "openai.runs generation openai",
		"POST " + anthropicMessages:                  "anthropic.messages generation anthropic",
		"POST http://gw:8/v1/messages":               "anthropic.messages generation",
		"POST https://api.anthropic.com/v1/complete": "anthropic.complete generation anthropic",

		"POST https://me.openai.azure.com/openai/deployments/prod/embeddings?api-version=1": "openai.embeddings embedding azure.ai.openai prod",
		"POST https://API.DeepSeek.com/responses":                                           "openai.responses generation deepseek",
		"POST https://api.mistral.ai/v1/fim/completions":                                    "openai.completions generation mistral_ai",
		"POST https://api.openai.com.example.org/any/thing/chat/completions":                "openai.chat generation",
		"POST https://bedrock-mantle.us-east-1.api.aws/openai/v1/responses":                 "openai.responses generation aws.bedrock",

		gemini + "models/gemini-3:generateContent":               "gemini.generate generation gcp.gemini gemini-3",
		gemini + "models/gemini-3:streamGenerateContent?alt=sse": "gemini.generate generation gcp.gemini gemini-3",
		gemini + "models/e:batchEmbedContents":                   "gemini.embed embedding gcp.gemini e",
		gemini + "interactions":                                  "gemini.interactions generation gcp.gemini",
		vertex + "google/models/gemini-3:generateContent":        "gemini.generate generation gcp.vertex_ai gemini-3",
		vertex + "google/models/text-embedding-005:predict":      "vertex.predict embedding gcp.vertex_ai text-embedding-005",
		vertex + "anthropic/models/claude@2026:streamRawPredict": "anthropic.messages generation gcp.vertex_ai claude@2026",
		vertex + "mistralai/models/large:rawPredict":             "vertex.raw_predict generation gcp.vertex_ai large",

		bedrock + "us.amazon.nova-v1%3A0/converse":                              "bedrock.converse generation aws.bedrock us.amazon.nova-v1:0",
		bedrock + "arn%3Aaws%3Ainference-profile%2Fus.claude/converse-stream":   "bedrock.converse generation aws.bedrock arn:aws:inference-profile/us.claude",
		bedrock + "amazon.titan-embed-text-v1/invoke":                           "bedrock.invoke embedding aws.bedrock amazon.titan-embed-text-v1",
		"POST http://localhost/model/global.claude/invoke-with-response-stream": "bedrock.invoke generation aws.bedrock global.claude",

		"POST http://localhost:11434/api/chat":     "ollama.chat generation ollama",
		"POST http://localhost:11434/api/generate": "ollama.generate generation ollama",
		"POST http://localhost:11434/api/embed":    "ollama.embed embedding ollama",
		"POST https://api.cohere.com/v2/chat":      "cohere.chat generation cohere",
		"POST https://api.cohere.com/v2/embed":     "cohere.embed embedding cohere",
	} {
		spans := newRecorder(t)
		fetch(t.Context(), t, spans.transport(answering(canned{status: http.StatusTooManyRequests})), target)
		var got []string
		for _, r := range spans.receipts() {
			got = append(got, r.API, string(r.Kind), r.Provider)
			for _, billed := range r.Billed {
				got = append(got, billed.Model)
			}
		}
		if got := strings.TrimSpace(strings.Join(got, " ")); got != want {
			t.Errorf("%s: got %q, want %q", target, got, want)
		}
	}
}

func TestAnthropicIsKnownByItsHeader(t *testing.T) {
	spans, req := newRecorder(t), newRequest(t.Context(), t, "POST http://gateway/claude/messages", "")
	req.Header.Set("Anthropic-Version", "2023-06-01")
	send(t, spans.transport(answering(canned{status: http.StatusGatewayTimeout})), req)
	equal(t, "timed_out", spans.summary())
}

func TestUsageThatIsNoNewChargeLeavesNoSpan(t *testing.T) {
	for _, target := range []string{
		"POST /v1/messages/count_tokens", "POST /v1/responses/input_tokens", "POST /v1/moderations", "POST /model/m/count-tokens",
		"POST /v1beta/models/m:countTokens", "POST /v1/publishers/anthropic/models/count-tokens:rawPredict", "POST /v1beta/cachedContents",
		"POST /v1/batches/b_1/cancel", "POST /v1/chat/completions/chatcmpl-1", "POST /v1/threads/th_1/messages", "POST /v1/sessions/s_1",
		"GET /v1/chat/completions", "GET /v1/responses/resp_1", "DELETE /v1/responses/resp_1", "PUT /v1/responses",
	} {
		spans := newRecorder(t)
		equal(t, chatBody, fetch(t.Context(), t, spans.transport(answering(canned{body: chatBody})), target))
		if len(spans.Started()) > 0 {
			t.Errorf("%s: got %q", target, spans.summary())
		}
	}
}

func TestOtherRequestLeavesNoSpan(t *testing.T) {
	for _, target := range []string{"POST /orders", "POST /surveys/7/responses", "POST /messages/", "POST /v2/channels/1/messages", "POST /v1/files", "GET /surveys/responses/1"} {
		for _, c := range []canned{
			{body: `{"id":"7","model":"roadster","status":"queued","usage":{"miles":12}}`},
			{body: `{"model":"roadster","choices":[{"index":0,"colour":"red"}]}`},
			{body: "[" + chatBody + "]"},
			{body: "Accepted"},
			{body: chatBody, header: http.Header{"Content-Type": {"application/octet-stream"}}},
			{status: http.StatusGatewayTimeout},
		} {
			spans := newRecorder(t)
			equal(t, c.body, fetch(t.Context(), t, spans.transport(answering(c)), target))
			if len(spans.Started()) > 0 {
				t.Errorf("%s with %q: got %q", target, c.body, spans.summary())
			}
		}
	}
}

func TestUnlistedPathIsKnownByItsReply(t *testing.T) {
	const started = `data: {"type":"message_start","message":{"model":"claude","usage":{"input_tokens":20,"output_tokens":1}}}` + "\n\n"
	for _, test := range []struct{ target, body, want string }{
		{"POST /llm/ask", chatBody, chatAnswered},
		{"POST /llm/ask", textChunk + usageChunk, chatAnswered},
		{"POST /llm/ask", started, "broken_off claude 20 in / 1 out"},
		{"POST /llm/ask", textChunk + doneChunk, "no_usage gpt-4o"},
		{"POST /llm/ask", textChunk, "broken_off gpt-4o"},
		{"POST /llm/ask", `{"choices":[{"finish_reason":"stop"}]}`, "no_usage"},
		{"POST /llm/ask", `data: {"output":{"choices":[{}]},"usage":{"input_tokens":20,"output_tokens":1}}`, "broken_off  20 in / 1 out"},
		{"POST /v1/rerank", `{"model":"r","usage":{"total_tokens":38}}`, "answered r 38 in"},
	} {
		var sent time.Time
		spans := newRecorder(t)
		fetch(t.Context(), t, spans.transport(roundTripper(func(req *http.Request) (*http.Response, error) {
			sent = time.Now()
			return answering(canned{body: test.body})(req)
		})), test.target)
		equal(t, test.want, spans.summary())
		if spans.Ended()[0].StartTime().After(sent) {
			t.Error("the receipt starts after its request")
		}
	}
}

func TestRecordingThatKeepsTheHeaderOfItsEncoding(t *testing.T) {
	spans := newRecorder(t)
	fetch(t.Context(), t, spans.transport(answering(canned{body: chatBody, header: http.Header{"Content-Encoding": {"gzip"}}})), "POST "+openAIChat)
	equal(t, chatAnswered, spans.summary())
}

func TestWorkInTheBackground(t *testing.T) {
	const usage = `"usage":{"input_tokens":90,"output_tokens":8}}`
	for _, test := range []struct{ name, start, result, head, pending string }{
		{"response", "/v1/responses", "/v1/responses/id_1", `{"id":"id_1","model":"m","created_at":1798761600,"background":true,`, ""},
		{"interaction", "/v1beta/interactions", "/v1beta/interactions/id_1", `{"id":"id_1","model":"m","created":"2027-01-01T00:00:00Z",`, ""},
		{"run", "/v1/threads/runs", "/v1/threads/t/runs/id_1", `{"id":"id_1","object":"thread.run","model":"m","created_at":1798761600,`, "requires_action"},
	} {
		t.Run(test.name, func(t *testing.T) {
			var next canned
			spans := newRecorder(t)
			transport := spans.transport(roundTripper(func(req *http.Request) (*http.Response, error) { return answering(next)(req) }))
			const host = "https://generativelanguage.googleapis.com"
			next.body = test.head + `"status":"queued","usage":null}`
			fetch(t.Context(), t, transport, "POST "+host+test.start)
			next.body = test.head + `"status":"` + cmp.Or(test.pending, "in_progress") + `"}`
			fetch(t.Context(), t, transport, "GET "+host+test.result)
			next.body = test.head + `"status":"completed",` + usage
			fetch(t.Context(), t, transport, "GET "+host+test.result)
			fetch(t.Context(), t, transport, "POST "+host+test.result+"/cancel")

			equal(t, "background m; answered m 90 in / 8 out; answered m 90 in / 8 out", spans.summary())
			for _, r := range spans.receipts() {
				equal(t, "id_1", r.ResponseID)
				equal(t, r.Outcome == receiptspan.Answered, r.Created.Equal(time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)))
			}
		})
	}
}

func TestModelOnBedrock(t *testing.T) {
	const (
		message = `{"model":"claude-5","usage":{"input_tokens":3,"output_tokens":50}}`
		routed  = `{"usage":{"inputTokens":3,"outputTokens":50},"trace":{"promptRouter":{"invokedModelId":"us.nova"}}}`
	)
	for _, test := range []struct{ path, body, want string }{
		{"us.anthropic.claude-5/invoke", message, "us.anthropic.claude-5"},
		{"arn:aws:bedrock:r:1:application-inference-profile%2Fab12/invoke", message, "claude-5"},
		{"arn:aws:bedrock:r:1:default-prompt-router%2Fnova/converse", routed, "us.nova"},
	} {
		spans := newRecorder(t)
		fetch(t.Context(), t, spans.transport(answering(canned{body: test.body})), "POST /model/"+test.path)
		equal(t, "answered "+test.want+" 3 in / 50 out", spans.summary())
	}
}

func TestBedrockHeadersSettleAnUnreadReply(t *testing.T) {
	spans := newRecorder(t)
	transport := spans.transport(answering(canned{body: "{}", header: http.Header{
		"X-Amzn-Bedrock-Input-Token-Count": {"3"}, "X-Amzn-Bedrock-Output-Token-Count": {"50"},
		"X-Amzn-Bedrock-Cache-Read-Input-Token-Count": {"900"}, "X-Amzn-Bedrock-Service-Tier": {"flex"},
	}}))
	_ = open(t, transport, newRequest(t.Context(), t, "POST /model/m/invoke", "")).Close()
	equal(t, "answered m 903 in / 50 out", spans.summary())
	equal(t, "flex", spans.receipts()[0].Tier)
}
