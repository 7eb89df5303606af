package clients

import (
	"context"
	"errors"
	"fmt"

	"go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/mockprovider"
)

// figures is what an agent's spans of model calls say.
type figures string

const (
	right       figures = "right spans"
	tooMuch     figures = "spans with too much output"
	tooLittle   figures = "spans with too little input"
	noCallSpans figures = "no spans of calls"
	noSpans     figures = "no spans"
)

// of returns what a span says of a call that was billed so.
func (f figures) of(billed genaiusage.Usage) genaiusage.Usage {
	const offBy = 115
	switch f {
	case tooMuch:
		billed.Output = genaiusage.Tokens(count(billed.Output) + offBy)
	case tooLittle:
		billed.Input = genaiusage.Tokens(count(billed.Input) - offBy)
	}
	return billed
}

func count(c genaiusage.Count) int64 {
	n, _ := c.Value()
	return n
}

// parent is the span in the context that an agent gives its client.
type parent string

const (
	underCall    parent = "under the call"
	underAgent   parent = "under the agent"
	underNothing parent = "under nothing"
)

// style is how an agent is instrumented.
type style struct {
	figures figures
	parent  parent
}

func (s style) String() string { return fmt.Sprint(s.figures, ", ", s.parent) }

// reading is how an agent takes a model's replies.
type reading string

const (
	plain     reading = "plain"
	streamed  reading = "streamed"
	cancelled reading = "cancelled" // by its context, at the first chunk
	abandoned reading = "abandoned" // by closing it, at the first chunk
)

var errAbandoned = errors.New("the stream was closed early")

// onChunk returns that field of a question.
func (r reading) onChunk(cancel context.CancelFunc) func() error {
	switch r {
	case streamed:
		return func() error { return nil }
	case cancelled:
		return func() error {
			cancel()
			return nil
		}
	case abandoned:
		return func() error { return errAbandoned }
	}
	return nil
}

// The tools. The second runs a sub-agent.
const search, delegate = "search", "delegate"

// agent is a tool loop, as a team writes one.
type agent struct {
	setup
	ask    asker
	tracer trace.Tracer
	// mock tells the agent what each call was billed, so that its figures owe nothing to the transport.
	mock *mockprovider.Server
}

func (a *agent) run(ctx context.Context, name string, q question) error {
	ctx, span := a.tracer.Start(ctx, "invoke_agent "+name, trace.WithAttributes(semconv.GenAIOperationNameInvokeAgent, semconv.GenAIAgentName(name)))
	defer span.End()
	for {
		reply, err := a.chat(ctx, q)
		switch {
		case err != nil:
			return err
		case reply.text == mockprovider.Answer:
			return nil
		case reply.call.name == "":
			return fmt.Errorf("the client read %+v", reply)
		}
		if err := a.execute(ctx, reply.call); err != nil {
			return err
		}
		q.called = append(q.called, reply.call)
	}
}

func (a *agent) execute(ctx context.Context, call toolCall) error {
	ctx, span := a.tracer.Start(ctx, "execute_tool "+call.name,
		trace.WithAttributes(semconv.GenAIOperationNameExecuteTool, semconv.GenAIToolName(call.name), semconv.GenAIToolCallID(call.id)))
	defer span.End()
	if call.name != delegate {
		return nil
	}
	return a.run(ctx, "researcher", question{model: a.small, prompt: "Find a hotel in Lima.", tools: []string{search}})
}

func (a *agent) chat(ofAgent context.Context, q question) (answer, error) {
	if a.figures == noCallSpans {
		return a.request(ofAgent, ofAgent, q)
	}
	ofCall, span := a.tracer.Start(ofAgent, "chat "+q.model, trace.WithAttributes(semconv.GenAIOperationNameChat, semconv.GenAIRequestModel(q.model)))
	defer span.End()
	reply, err := a.request(ofAgent, ofCall, q)
	// Wrong spans take a stream that was given up for a whole one.
	if err != nil && a.figures == right {
		span.SetStatus(codes.Error, err.Error())
		return reply, err
	}
	if reply.id != "" {
		span.SetAttributes(semconv.GenAIResponseID(reply.id))
	}
	billed := a.mock.Calls()
	span.SetAttributes(a.figures.of(billed[len(billed)-1].Usage).Attributes()...)
	return reply, err
}

func (a *agent) request(ofAgent, ofCall context.Context, q question) (answer, error) {
	contexts := map[parent]context.Context{underCall: ofCall, underAgent: ofAgent, underNothing: context.Background()}
	ctx, cancel := context.WithCancel(contexts[a.parent])
	defer cancel()
	q.onChunk = a.onChunk(cancel)
	reply, err := a.ask(ctx, q)
	// Some clients end a cancelled stream as if it were whole.
	return reply, errors.Join(err, ctx.Err())
}
