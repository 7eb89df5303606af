package clients

import (
	"context"
	"net/http"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
)

func untracedAnthropic(url string, httpClient *http.Client) asker {
	return newAnthropic(url, httpClient, option.WithoutOpenTelemetry())
}

func newAnthropic(url string, httpClient *http.Client, tracing option.RequestOption) asker {
	messages := anthropic.NewClient(option.WithoutEnvironmentDefaults(), option.WithBaseURL(url), option.WithAPIKey(unusedKey),
		option.WithHTTPClient(httpClient), option.WithMaxRetries(attempts-1), tracing).Messages
	return func(ctx context.Context, q question) (answer, error) {
		if q.onChunk == nil {
			message, err := messages.New(ctx, messageParams(q))
			return messageAnswer(message), err
		}
		var sum anthropic.Message
		err := follow(q, messages.NewStreaming(ctx, messageParams(q)), sum.Accumulate)
		return messageAnswer(&sum), err
	}
}

func messageParams(q question) anthropic.MessageNewParams {
	params := anthropic.MessageNewParams{Model: q.model, MaxTokens: 1024, Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(q.prompt))}}
	for _, name := range q.tools {
		params.Tools = append(params.Tools, anthropic.ToolUnionParamOfTool(anthropic.ToolInputSchemaParam{}, name))
	}
	for _, c := range q.called {
		params.Messages = append(params.Messages,
			anthropic.NewAssistantMessage(anthropic.NewToolUseBlock(c.id, struct{}{}, c.name)),
			anthropic.NewUserMessage(anthropic.NewToolResultBlock(c.id, toolResult, false)))
	}
	return params
}

func messageAnswer(message *anthropic.Message) answer {
	if message == nil || len(message.Content) == 0 {
		return answer{}
	}
	block := message.Content[0]
	return answer{message.ID, block.Text, toolCall{block.ID, block.Name}}
}
