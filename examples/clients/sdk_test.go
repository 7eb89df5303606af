package clients

import (
	"context"
	"errors"
	"net/http"
)

// sdk is one provider's client, behind the little that an agent needs of it.
type sdk struct {
	name string
	// The sub-agent has the small model.
	large, small string
	connect      func(url string, httpClient *http.Client) asker
}

var (
	anthropicSDK = sdk{"anthropic", "claude-sonnet-4-5", "claude-haiku-4-5", untracedAnthropic}
	bedrockSDK   = sdk{"bedrock", "us.anthropic.claude-sonnet-4-5-20250929-v1:0", "amazon.nova-lite-v1:0", bedrock}
	sdks         = []sdk{
		{"openai chat", "gpt-4.1", "gpt-4.1-mini", openAIChat},
		{"openai responses", "gpt-4.1", "gpt-4.1-mini", openAIResponses},
		{"google", "gemini-2.5-pro", "gemini-2.5-flash", google},
		{"langchaingo", "gpt-4.1", "gpt-4.1-mini", langchain},
		anthropicSDK, bedrockSDK,
	}
)

// asker asks a model once, and tries again if that fails.
type asker func(context.Context, question) (answer, error)

type question struct {
	model, prompt string
	tools         []string
	// called holds the tool calls of the earlier turns, each of which has returned toolResult.
	called []toolCall
	// onChunk asks for a stream, which is given up if it returns an error.
	onChunk func() error
}

type answer struct {
	// id is empty if the client does not tell it.
	id, text string
	// call is zero unless the model calls a tool.
	call toolCall
}

type toolCall struct{ id, name string }

const (
	toolResult = "The search found nothing."
	unusedKey  = "unused"
	// attempts is how often each client is set to try a request.
	attempts = 2
)

// eventStream is the shape of OpenAI's and Anthropic's streams.
type eventStream[Event any] interface {
	Next() bool
	Current() Event
	Err() error
	Close() error
}

// follow passes on each event of a stream, until the question has had enough.
func follow[Event any](q question, stream eventStream[Event], take func(Event) error) error {
	defer func() { _ = stream.Close() }() // it is only read
	for stream.Next() {
		if err := errors.Join(take(stream.Current()), q.onChunk()); err != nil {
			return err
		}
	}
	return stream.Err()
}
