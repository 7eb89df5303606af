package receipt_test

import (
	"compress/gzip"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/genaiusage/genaiusage/receipt"
)

const streamRequest = `{"stream":true}`

func TestStreamUsageChangesOnePlace(t *testing.T) {
	const same = ""
	for request, want := range map[string]string{
		` { "stream": true }`:                                      ` {"stream_options":{"include_usage":true}, "stream": true }`,
		`{"stream":true,"stream_options":null}`:                    `{"stream":true,"stream_options":{"include_usage":true}}`,
		`{"stream":true,"stream_options":{ }}`:                     `{"stream":true,"stream_options":{"include_usage":true}}`,
		`{"stream":true,"stream_options":{"a":1}}`:                 `{"stream":true,"stream_options":{"include_usage":true,"a":1}}`,
		`{"stream_options":{"include_usage":false},"stream":true}`: `{"stream_options":{"include_usage":true},"stream":true}`,
		`{"stream":true,"stream_options":{"include_usage":true}}`:  same,
		`{"stream":false}`:                                         same,
		`{"messages":[{"stream":true}]}`:                           same,
		`stream=true`:                                              same,
	} {
		if want == same {
			want = request
		}
		equal(t, want, send(t, newRecorder(t).transport(echoing, receipt.WithStreamUsage()), newRequest(t.Context(), t, "POST "+openAIChat, request)))
	}
}

func TestStreamUsageLeavesOtherRequestsAlone(t *testing.T) {
	for _, test := range []struct{ url, header, value string }{
		{openAIChat, "Authorization", "AWS4-HMAC-SHA256 Credential=x"},
		{openAIChat, "Content-Digest", "sha-256=:x:"},
		{anthropicMessages, "Accept", "*/*"},
		{"https://api.openai.com/v1/responses", "Accept", "*/*"},
		{"https://api.mistral.ai/v1/chat/completions", "Accept", "*/*"},
	} {
		req := newRequest(t.Context(), t, "POST "+test.url, streamRequest)
		req.Header.Set(test.header, test.value)
		equal(t, streamRequest, send(t, newRecorder(t).transport(echoing, receipt.WithStreamUsage()), req))
	}
}

func TestStreamUsageIsHiddenOnlyIfTheCallerDidNotAsk(t *testing.T) {
	server, target := serve(t, false, func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		stream := textChunk + doneChunk
		if gjson.GetBytes(request, "stream_options.include_usage").Bool() {
			stream = textChunk + usageChunk + doneChunk
		}
		w.Header().Set("Content-Encoding", "gzip")
		z := gzip.NewWriter(w)
		_, _ = io.WriteString(z, stream)
		_ = z.Close()
	})
	spans := newRecorder(t)
	transport := spans.transport(server.Client().Transport, receipt.WithStreamUsage())
	equal(t, textChunk+usageChunk+doneChunk, send(t, transport, newRequest(t.Context(), t, target, `{"stream":true,"stream_options":{"include_usage":true}}`)))

	req := newRequest(t.Context(), t, target, streamRequest)
	req.Header.Set("Accept-Encoding", "gzip")
	equal(t, textChunk+doneChunk, send(t, transport, req))
	equal(t, chatAnswered+"; "+chatAnswered, spans.summary())
	equal(t, "gzip", req.Header.Get("Accept-Encoding"))
	equal(t, int64(len(streamRequest)), req.ContentLength)
}

func TestStreamUsageHidesNothingElse(t *testing.T) {
	const (
		opening  = `data: {"choices":[],"prompt_filter_results":[]}` + "\n\n"
		withText = `data: {"choices":[{"delta":{"content":"Hi"}}],"usage":{"prompt_tokens":8,"completion_tokens":1}}` + "\n\n"
	)
	long := `data: {"choices":[{"delta":{"content":"` + strings.Repeat("data: ", 20_000) + `"}}]}` + "\n\n"
	for _, lineEnd := range []string{"\n", "\r\n"} {
		before := strings.ReplaceAll(opening+": comment\n\n"+long+withText, "\n", lineEnd)
		stream := before + strings.ReplaceAll(usageChunk, "\n", lineEnd) + "data: [DONE]"
		transport := newRecorder(t).transport(withBody(&pieces{rest: strings.Split(stream, "")}), receipt.WithStreamUsage())
		if got := send(t, transport, newRequest(t.Context(), t, "POST "+openAIChat, streamRequest)); got != before+"data: [DONE]" {
			t.Errorf("got %d bytes, which end with %q", len(got), got[max(len(got)-300, 0):])
		}
	}
}

func TestStreamUsageHoldsNoEventBack(t *testing.T) {
	server, target := serve(t, true, stalling(textChunk))
	transport := newRecorder(t).transport(server.Client().Transport, receipt.WithStreamUsage())
	got := make([]byte, len(textChunk))
	_, _ = io.ReadFull(open(t, transport, newRequest(t.Context(), t, target, streamRequest)), got)
	equal(t, textChunk, string(got))
}
