package clients

import (
	"context"
	"net/http"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
)

func newOpenAI(url string, httpClient *http.Client) openai.Client {
	return openai.NewClient(option.WithBaseURL(url+"/v1"), option.WithAPIKey(unusedKey), option.WithHTTPClient(httpClient),
		option.WithMaxRetries(attempts-1), option.WithMaxRetryDelay(100*time.Millisecond))
}

func openAIChat(url string, httpClient *http.Client) asker {
	completions := newOpenAI(url, httpClient).Chat.Completions
	return func(ctx context.Context, q question) (answer, error) {
		params := chatParams(q)
		if q.onChunk == nil {
			completion, err := completions.New(ctx, params)
			return chatAnswer(completion), err
		}
		params.StreamOptions.IncludeUsage = openai.Bool(true)
		var sum openai.ChatCompletionAccumulator
		err := follow(q, completions.NewStreaming(ctx, params), func(chunk openai.ChatCompletionChunk) error {
			sum.AddChunk(chunk)
			return nil
		})
		return chatAnswer(&sum.ChatCompletion), err
	}
}

func chatParams(q question) openai.ChatCompletionNewParams {
	params := openai.ChatCompletionNewParams{Model: q.model, Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(q.prompt)}}
	for _, name := range q.tools {
		params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{Name: name}))
	}
	for _, c := range q.called {
		call := openai.ChatCompletionMessageFunctionToolCallParam{ID: c.id, Function: openai.ChatCompletionMessageFunctionToolCallFunctionParam{Name: c.name, Arguments: "{}"}}
		said := openai.ChatCompletionAssistantMessageParam{ToolCalls: []openai.ChatCompletionMessageToolCallUnionParam{{OfFunction: &call}}}
		params.Messages = append(params.Messages, openai.ChatCompletionMessageParamUnion{OfAssistant: &said}, openai.ToolMessage(toolResult, c.id))
	}
	return params
}

func chatAnswer(completion *openai.ChatCompletion) answer {
	if completion == nil || len(completion.Choices) == 0 {
		return answer{}
	}
	message := completion.Choices[0].Message
	a := answer{id: completion.ID, text: message.Content}
	for _, c := range message.ToolCalls {
		a.call = toolCall{c.ID, c.Function.Name}
	}
	return a
}

func openAIResponses(url string, httpClient *http.Client) asker {
	service := newOpenAI(url, httpClient).Responses
	return func(ctx context.Context, q question) (answer, error) {
		if q.onChunk == nil {
			response, err := service.New(ctx, responseParams(q))
			return responseAnswer(response), err
		}
		var last responses.Response
		err := follow(q, service.NewStreaming(ctx, responseParams(q)), func(event responses.ResponseStreamEventUnion) error {
			last = event.Response
			return nil
		})
		return responseAnswer(&last), err
	}
}

func responseParams(q question) responses.ResponseNewParams {
	items := responses.ResponseInputParam{responses.ResponseInputItemParamOfMessage(q.prompt, responses.EasyInputMessageRoleUser)}
	for _, c := range q.called {
		result := responses.ResponseInputItemParamOfFunctionCallOutput(toolResult)
		result.OfFunctionCallOutput.CallID = openai.String(c.id)
		items = append(items, responses.ResponseInputItemParamOfFunctionCall("{}", c.id, c.name), result)
	}
	params := responses.ResponseNewParams{Model: q.model, Input: responses.ResponseNewParamsInputUnion{OfInputItemList: items}}
	for _, name := range q.tools {
		params.Tools = append(params.Tools, responses.ToolParamOfFunction(name, nil, false))
	}
	return params
}

func responseAnswer(response *responses.Response) answer {
	if response == nil {
		return answer{}
	}
	a := answer{id: response.ID, text: response.OutputText()}
	for _, item := range response.Output {
		a.call = toolCall{item.CallID, item.Name}
	}
	return a
}
