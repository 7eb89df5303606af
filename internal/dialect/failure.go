package dialect

import (
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
)

// The senses of the words in an error.
const (
	saysRefused sense = 1 << iota
	saysInterrupted
)

var failureWords = newLexicon(0, map[sense]string{
	saysRefused: errorStatuses() + `rate_limit ratelimited throttling throttled too_many quota resource_exhausted overloaded unavailable
		authentication unauthorized unauthenticated forbidden permission access_denied bad_request invalid_request invalid_argument
		validation_exception not_found unprocessable internal_server context_length context_window
		connection_refused connection_error connect_error econnrefused enotfound such_host dns`,
	saysInterrupted: `408 499 504 cancel canceled cancelled cancellation abort aborted timeout timed_out deadline etimedout
		disconnect disconnected reset econnreset eof broken_pipe incomplete generator_exit guardrail blocked
		content_filter validation_error parse parser parsing decode`,
})

func errorStatuses() string {
	var list strings.Builder
	for status := 400; status < 600; status++ {
		list.WriteString(strconv.Itoa(status) + " ")
	}
	return list.String()
}

// maxError bounds the part of an error's text that is looked at. The rest may quote a prompt.
const maxError = 120

// clue says what an attribute, of a span or an event, tells of a failure.
type clue uint8

const (
	noClue clue = iota
	errorText
	httpStatus
	signOfOutput // the model had begun to answer
)

func clueOf(key attribute.Key) clue {
	switch key {
	case semconv.ErrorTypeKey, semconv.ExceptionTypeKey, semconv.ExceptionMessageKey, "error.message", "error.code", "gen_ai.error":
		return errorText
	case semconv.HTTPResponseStatusCodeKey, "http.status_code":
		return httpStatus
	case semconv.GenAIResponseFinishReasonsKey, semconv.GenAIResponseTimeToFirstChunkKey,
		"gen_ai.server.time_to_first_token", "ai.response.msToFirstChunk":
		return signOfOutput
	}
	return noClue
}

// causeOfFailure returns [Refused], [Interrupted] or neither, for a call that failed without usage.
func causeOfFailure(s *Span, f *Fact) Flags {
	said := readClues(readError(0, s.StatusDescription), s.Attributes)
	for i := range s.Events {
		said = readClues(said, s.Events[i].Attributes)
	}
	switch {
	case said.has(saysInterrupted):
		return Interrupted
	case said.has(saysRefused):
		return Refused
	case said != 0 && f.ResponseID != 0:
		return Interrupted // a reply came, and something else went wrong
	}
	return 0
}

func readError(said sense, text string) sense {
	return failureWords.read(said, text[:min(len(text), maxError)])
}

func readClues(said sense, list []attribute.KeyValue) sense {
	for i := range list {
		switch kv := &list[i]; clueOf(kv.Key) {
		case errorText:
			said = readError(said, textOf(&kv.Value))
		case httpStatus:
			said = readError(said, textOf(&kv.Value))
			if countOf(&kv.Value).N()/100 == 2 {
				said |= saysInterrupted
			}
		case signOfOutput:
			// Some producers give a call that was refused the finish reason "error".
			if !strings.Contains(textOf(&kv.Value), "error") {
				said |= saysInterrupted
			}
		}
	}
	return said
}
