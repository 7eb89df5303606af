package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/receipt"
)

// The agents record every token three times, as real stacks do: on the SDK's span,
// on the framework's own chat span, and in the agent's total.

type agent struct {
	name  string
	model anthropic.Model
	tools []string
}

var (
	planner    = agent{"planner", "claude-sonnet-4-5", []string{"research", "search"}}
	researcher = agent{"researcher", "claude-haiku-4-5", []string{"search"}}
)

type agents struct {
	client anthropic.Client
	tracer trace.Tracer
}

func newAgents(url string, tp trace.TracerProvider) *agents {
	client := anthropic.NewClient(option.WithoutEnvironmentDefaults(), option.WithBaseURL(url), option.WithAPIKey("unused"), option.WithTracerProvider(tp),
		option.WithHTTPClient(&http.Client{Transport: receipt.NewTransport(nil)}))
	return &agents{client, tp.Tracer("example.com/framework", trace.WithInstrumentationVersion("1.4.0"))}
}

func (a *agents) start(ctx context.Context, operation, subjectKey, subject string) (context.Context, trace.Span) {
	return a.tracer.Start(ctx, operation+" "+subject,
		trace.WithAttributes(attribute.String("gen_ai.operation.name", operation), attribute.String(subjectKey, subject)))
}

// run calls the model and its tools in turn, until it answers.
func (a *agents) run(ctx context.Context, self agent, tenant, prompt string) (string, error) {
	ctx, span := a.start(ctx, "invoke_agent", "gen_ai.agent.name", self.name)
	var total genaiusage.Usage
	defer func() {
		span.SetAttributes(total.Attributes()...)
		span.End()
	}()
	request := anthropic.MessageNewParams{
		Model: self.model, MaxTokens: 1024, Metadata: anthropic.MetadataParam{UserID: anthropic.String(tenant)},
		Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(prompt))},
	}
	for _, name := range self.tools {
		request.Tools = append(request.Tools, anthropic.ToolUnionParam{OfTool: &anthropic.ToolParam{Name: name}})
	}
	for {
		reply, used, err := a.chat(ctx, &request)
		total = total.Plus(used)
		if err != nil {
			return "", err
		}
		if reply.StopReason != anthropic.StopReasonToolUse {
			return reply.Content[0].Text, nil
		}
		results, err := a.useTools(ctx, tenant, reply.Content)
		if err != nil {
			return "", err
		}
		request.Messages = append(request.Messages, reply.ToParam(), anthropic.NewUserMessage(results...))
	}
}

// chat streams one reply.
func (a *agents) chat(ctx context.Context, request *anthropic.MessageNewParams) (reply anthropic.Message, used genaiusage.Usage, err error) {
	ctx, span := a.start(ctx, "chat", "gen_ai.request.model", request.Model)
	defer span.End()
	stream := a.client.Messages.NewStreaming(ctx, *request)
	for err == nil && stream.Next() {
		err = reply.Accumulate(stream.Current())
	}
	if err = errors.Join(err, stream.Err(), stream.Close()); err != nil {
		span.SetStatus(codes.Error, err.Error())
		return reply, used, fmt.Errorf("calling %s: %w", request.Model, err)
	}
	u := &reply.Usage
	used = genaiusage.Usage{Input: genaiusage.Tokens(u.InputTokens + u.CacheReadInputTokens + u.CacheCreationInputTokens), Output: genaiusage.Tokens(u.OutputTokens)}
	span.SetAttributes(used.Attributes()...)
	return reply, used, nil
}

func (a *agents) useTools(ctx context.Context, tenant string, calls []anthropic.ContentBlockUnion) (results []anthropic.ContentBlockParamUnion, err error) {
	for _, call := range calls {
		ctx, span := a.start(ctx, "execute_tool", "gen_ai.tool.name", call.Name)
		span.SetAttributes(attribute.String("gen_ai.tool.call.id", call.ID))
		result := "A hotel by the sea has rooms."
		if call.Name == "research" {
			result, err = a.run(ctx, researcher, tenant, "Find out about Lima.")
		}
		span.End()
		if err != nil {
			return nil, err
		}
		results = append(results, anthropic.NewToolResultBlock(call.ID, result, false))
	}
	return results, nil
}
