package genaiusagetest

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage"
)

// Tree is a span and those beneath it, without ids or times. Children run one after the other, in the order given.
// Its methods return a changed copy.
type Tree struct {
	name, scope string
	attributes  []attribute.KeyValue
	isTool      bool
	children    []Tree
}

// Span returns a span that has no attributes.
func Span(name string, children ...Tree) Tree {
	return Tree{name: name, children: slices.Clone(children)}
}

// Agent returns the span of an agent's run, with no usage.
func Agent(name string, children ...Tree) Tree {
	return Span("invoke_agent "+name, children...).With(semconv.GenAIOperationNameInvokeAgent, semconv.GenAIAgentName(name))
}

// Chat returns the span of a model call. A negative count is absent.
func Chat(input, output int64, children ...Tree) Tree {
	return Span("chat", children...).With(semconv.GenAIOperationNameChat).WithUsage(input, output)
}

// Tool returns the span of a tool call. Unless it is given a call id, those of a trace are call_1, call_2 and so on.
func Tool(name string, children ...Tree) Tree {
	t := Span("execute_tool "+name, children...).With(semconv.GenAIOperationNameExecuteTool, semconv.GenAIToolName(name))
	t.isTool = true
	return t
}

// With adds attributes to the top span. One replaces an earlier one of the same key.
func (t Tree) With(attributes ...attribute.KeyValue) Tree {
	t.attributes = slices.Concat(t.attributes, attributes)
	return t
}

// WithUsage puts input and output tokens on the top span. A negative count is absent.
func (t Tree) WithUsage(input, output int64) Tree {
	return t.With(genaiusage.Usage{Input: genaiusage.Tokens(input), Output: genaiusage.Tokens(output)}.Attributes()...)
}

// WithScope names the instrumentation of the top span, and of those beneath it that name none. The default is "test".
func (t Tree) WithScope(name string) Tree {
	t.scope = name
	return t
}

// Spans returns the spans of a new trace, in the order in which they ended.
func (t Tree) Spans() []genaiusage.Span {
	recorder := tracetest.NewSpanRecorder()
	t.Record(context.Background(), sdktrace.NewTracerProvider(sdktrace.WithSampler(sdktrace.AlwaysSample()), sdktrace.WithSpanProcessor(recorder)))
	return genaiusage.FromReadOnly(recorder.Ended())
}

// Record starts and ends the spans with a provider, beneath any span in ctx. It does not wait: their times are made up.
func (t Tree) Record(ctx context.Context, provider trace.TracerProvider) {
	(&recording{provider: provider, now: time.Now()}).record(ctx, &t, "test")
}

type recording struct {
	provider trace.TracerProvider
	now      time.Time
	tools    int
}

func (r *recording) record(ctx context.Context, t *Tree, scope string) {
	scope = cmp.Or(t.scope, scope)
	ctx, span := r.provider.Tracer(scope).Start(ctx, t.name, trace.WithTimestamp(r.after(time.Millisecond)))
	if t.isTool {
		r.tools++
		span.SetAttributes(semconv.GenAIToolCallID("call_" + strconv.Itoa(r.tools)))
	}
	span.SetAttributes(t.attributes...)
	for i := range t.children {
		r.record(ctx, &t.children[i], scope)
	}
	if t.children == nil {
		r.after(time.Second)
	}
	span.End(trace.WithTimestamp(r.after(time.Millisecond)))
}

func (r *recording) after(d time.Duration) time.Time {
	r.now = r.now.Add(d)
	return r.now
}
