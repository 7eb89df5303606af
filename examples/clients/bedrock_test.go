package clients

import (
	"context"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/document"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"
)

const awsRegion = "us-east-1"

var awsCredentials = aws.Credentials{AccessKeyID: "MADEUP", SecretAccessKey: "made up"}

// bedrock builds its client from options alone, since loading a configuration would look for credentials.
func bedrock(url string, httpClient *http.Client) asker {
	client := bedrockruntime.New(bedrockruntime.Options{
		BaseEndpoint: &url, Region: awsRegion, HTTPClient: httpClient,
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) { return awsCredentials, nil }),
		Retryer:     retry.NewStandard(func(o *retry.StandardOptions) { o.MaxAttempts, o.MaxBackoff = attempts, time.Millisecond }),
	})
	return func(ctx context.Context, q question) (answer, error) {
		messages, tools := converseParams(q)
		if q.onChunk == nil {
			output, err := client.Converse(ctx, &bedrockruntime.ConverseInput{ModelId: &q.model, Messages: messages, ToolConfig: tools})
			if err != nil {
				return answer{}, err
			}
			return converseAnswer(output.Output.(*types.ConverseOutputMemberMessage).Value.Content[0]), nil
		}
		output, err := client.ConverseStream(ctx, &bedrockruntime.ConverseStreamInput{ModelId: &q.model, Messages: messages, ToolConfig: tools})
		if err != nil {
			return answer{}, err
		}
		return followConverse(q, output.GetStream())
	}
}

func converseParams(q question) (messages []types.Message, tools *types.ToolConfiguration) {
	add := func(role types.ConversationRole, block types.ContentBlock) {
		messages = append(messages, types.Message{Role: role, Content: []types.ContentBlock{block}})
	}
	empty := document.NewLazyDocument(struct{}{})
	add(types.ConversationRoleUser, &types.ContentBlockMemberText{Value: q.prompt})
	for _, c := range q.called {
		result := []types.ToolResultContentBlock{&types.ToolResultContentBlockMemberText{Value: toolResult}}
		add(types.ConversationRoleAssistant, &types.ContentBlockMemberToolUse{Value: types.ToolUseBlock{ToolUseId: &c.id, Name: &c.name, Input: empty}})
		add(types.ConversationRoleUser, &types.ContentBlockMemberToolResult{Value: types.ToolResultBlock{ToolUseId: &c.id, Content: result}})
	}
	if q.tools == nil {
		return messages, nil
	}
	tools = new(types.ToolConfiguration)
	for _, name := range q.tools {
		tools.Tools = append(tools.Tools, &types.ToolMemberToolSpec{Value: types.ToolSpecification{Name: &name, InputSchema: &types.ToolInputSchemaMemberJson{Value: empty}}})
	}
	return messages, tools
}

func converseAnswer(block types.ContentBlock) answer {
	if use, ok := block.(*types.ContentBlockMemberToolUse); ok {
		return answer{call: toolCall{*use.Value.ToolUseId, *use.Value.Name}}
	}
	return answer{text: block.(*types.ContentBlockMemberText).Value}
}

func followConverse(q question, stream *bedrockruntime.ConverseStreamEventStream) (a answer, err error) {
	defer func() { _ = stream.Close() }() // it is only read
	for event := range stream.Events() {
		switch event := event.(type) {
		case *types.ConverseStreamOutputMemberContentBlockStart:
			use := event.Value.Start.(*types.ContentBlockStartMemberToolUse).Value
			a.call = toolCall{*use.ToolUseId, *use.Name}
		case *types.ConverseStreamOutputMemberContentBlockDelta:
			if text, ok := event.Value.Delta.(*types.ContentBlockDeltaMemberText); ok {
				a.text += text.Value
			}
		}
		if err := q.onChunk(); err != nil {
			return a, err
		}
	}
	return a, stream.Err()
}
