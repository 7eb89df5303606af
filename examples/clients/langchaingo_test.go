package clients

import (
	"context"
	"net/http"

	"github.com/tmc/langchaingo/llms"
	"github.com/tmc/langchaingo/llms/openai"
)

// langchain has a client of its own for OpenAI's API. That never retries, so its caller does, unless a stream has begun.
func langchain(url string, httpClient *http.Client) asker {
	return func(ctx context.Context, q question) (answer, error) {
		llm, err := openai.New(openai.WithBaseURL(url+"/v1"), openai.WithToken(unusedKey), openai.WithHTTPClient(httpClient), openai.WithModel(q.model))
		if err != nil {
			return answer{}, err
		}
		messages, tools := langchainParams(q)
		opts, hasBegun := []llms.CallOption{llms.WithTools(tools)}, false
		if q.onChunk != nil {
			opts = append(opts, llms.WithStreamingFunc(func(context.Context, []byte) error {
				hasBegun = true
				return q.onChunk()
			}))
		}
		for attempt := 1; ; attempt++ {
			response, err := llm.GenerateContent(ctx, messages, opts...)
			if err == nil {
				return langchainAnswer(response.Choices[0]), nil
			}
			if attempt == attempts || hasBegun {
				return answer{}, err
			}
		}
	}
}

func langchainParams(q question) (messages []llms.MessageContent, tools []llms.Tool) {
	add := func(role llms.ChatMessageType, part llms.ContentPart) {
		messages = append(messages, llms.MessageContent{Role: role, Parts: []llms.ContentPart{part}})
	}
	add(llms.ChatMessageTypeHuman, llms.TextPart(q.prompt))
	for _, c := range q.called {
		add(llms.ChatMessageTypeAI, llms.ToolCall{ID: c.id, Type: "function", FunctionCall: &llms.FunctionCall{Name: c.name, Arguments: "{}"}})
		add(llms.ChatMessageTypeTool, llms.ToolCallResponse{ToolCallID: c.id, Name: c.name, Content: toolResult})
	}
	for _, name := range q.tools {
		tools = append(tools, llms.Tool{Type: "function", Function: &llms.FunctionDefinition{Name: name}})
	}
	return messages, tools
}

func langchainAnswer(choice *llms.ContentChoice) answer {
	a := answer{text: choice.Content}
	for _, c := range choice.ToolCalls {
		a.call = toolCall{c.ID, c.FunctionCall.Name}
	}
	return a
}
