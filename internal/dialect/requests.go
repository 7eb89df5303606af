package dialect

import (
	"cmp"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
)

// This file reads the spans of HTTP clients, which may be the only sign of a call that was billed.

// modelPaths are the ends of the paths that little but a model's API has.
var modelPaths = []string{
	"/chat/completions", "/v1/completions", "/v1/responses", "/v1/embeddings", "/v1/messages",
	":generateContent", ":streamGenerateContent", ":embedContent", ":batchEmbedContents", ":rawPredict", ":streamRawPredict",
	"/converse", "/converse-stream", "/invoke-with-response-stream", ":11434/api/chat", ":11434/api/generate",
}

// isModelURL reports whether a URL leads to a model.
func isModelURL(url string) bool {
	url, _, _ = strings.Cut(url, "?")
	isInvoke := strings.HasSuffix(url, "/invoke") && strings.Contains(url, "/model/")
	return isInvoke || slices.ContainsFunc(modelPaths, func(end string) bool { return strings.HasSuffix(url, end) })
}

// outcomeOfRequest returns [AnsweredRequest], [LostRequest] or neither, for a span that has such a URL.
func outcomeOfRequest(s *Span) Flags {
	// Under the older conventions a server has the URL too, and is named for its route.
	isServer := ValueOf(s.Attributes, semconv.URLFullKey) == "" && strings.Contains(s.Name, "/")
	if isServer || containsAny(s.Name, "GET", "OPTIONS", "DELETE") {
		return 0
	}
	switch status := cmp.Or(ValueOf(s.Attributes, semconv.HTTPResponseStatusCodeKey), ValueOf(s.Attributes, "http.status_code")); {
	case strings.HasPrefix(status, "2") && s.Status != codes.Error:
		return AnsweredRequest
	case status == "502", status == "524", causeOfFailure(s, &Blank) == Interrupted:
		return LostRequest
	}
	return 0
}
