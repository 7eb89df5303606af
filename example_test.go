package genaiusage_test

import (
	"context"
	"errors"
	"fmt"

	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage"
)

// runAgent makes the usual mistake: the agent span totals its chats.
func runAgent(tp trace.TracerProvider) {
	tracer := tp.Tracer("runtime")
	ctx, planner := tracer.Start(context.Background(), "invoke_agent", trace.WithAttributes(op("invoke_agent", named("planner"))...))
	emit := func(name string, attrs []attribute.KeyValue) {
		_, span := tracer.Start(ctx, name, trace.WithAttributes(attrs...))
		span.End()
	}
	emit("chat", chat(1100, 90, model("small")))
	emit("execute_tool", tool("web search", "call_1"))
	emit("chat", chat(1400, 100, model("large")))
	planner.SetAttributes(usage(2500, 190).Attributes()...)
	planner.End()
}

func agentSpans() []genaiusage.Span {
	recorder := tracetest.NewSpanRecorder()
	runAgent(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder)))
	return genaiusage.FromReadOnly(recorder.Ended())
}

func Example() {
	exporter := tracetest.NewInMemoryExporter()
	processor := genaiusage.NewProcessor(sdktrace.NewSimpleSpanProcessor(exporter))
	runAgent(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(processor)))

	event := exporter.GetSpans()[3].Events[0]
	fmt.Println(event.Name)
	for _, kv := range event.Attributes[:4] {
		fmt.Println(kv.Key, "=", kv.Value.AsString())
	}
	// Output:
	// genaiusage.finding
	// genaiusage.rule = nested_usage
	// genaiusage.severity = error
	// genaiusage.message = "invoke_agent" (scope "runtime") shows 2500 in / 190 out, over "chat" (scope "runtime"); beneath it are 2500 in / 190 out. It restates what is beneath it. The conventions allow a total, but a flat sum counts these tokens twice. Fix: Keep usage on model-call spans only; put a total under gen_ai.aggregated_usage.*.
	// genaiusage.verdict = restated
}

func ExampleNewProcessor() {
	tp := sdktrace.NewTracerProvider() // a framework's own
	processor := genaiusage.NewProcessor(nil, genaiusage.WithMaxSpans(10_000))
	tp.RegisterSpanProcessor(processor)
	runAgent(tp)
	fmt.Println(processor.Stats().Spans, "spans,", processor.Stats().Findings, "finding")
	// Output: 4 spans, 1 finding
}

func ExampleNewRepairProcessor() {
	recorder := tracetest.NewSpanRecorder()
	runAgent(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(genaiusage.NewRepairProcessor(recorder))))
	for _, kv := range recorder.Ended()[3].Attributes()[2:] {
		fmt.Println(kv.Key, "=", kv.Value.AsInt64())
	}
	// Output:
	// genaiusage.reported.gen_ai.usage.input_tokens = 2500
	// genaiusage.reported.gen_ai.usage.output_tokens = 190
	// gen_ai.aggregated_usage.input_tokens = 2500
	// gen_ai.aggregated_usage.output_tokens = 190
	// genaiusage.repaired = 2
}

func ExampleWrap() {
	tp := genaiusage.Wrap(sdktrace.NewTracerProvider(), genaiusage.WithHandler(func(f genaiusage.Finding) {
		fmt.Println(f.Rule, f.Span.Name, f.Shown)
	}))
	runAgent(tp)
	// Output: nested_usage invoke_agent 2500 in / 190 out
}

func ExampleAnalyze() {
	report := genaiusage.Analyze(agentSpans())
	fmt.Println("flat sum:", report.FlatSum)
	fmt.Println("total:", report.Total, "exact:", report.Exact())
	fmt.Println(report.ByModel)
	// Output:
	// flat sum: 5000 in / 380 out
	// total: 2500 in / 190 out exact: true
	// [{large 1400 in / 100 out} {small 1100 in / 90 out}]
}

func ExampleFromReadOnly() {
	recorder := tracetest.NewSpanRecorder()
	runAgent(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder)))
	spans := genaiusage.FromReadOnly(recorder.Ended())
	fmt.Println(spans[0].Name, spans[0].Scope, spans[0].ParentID == spans[3].SpanID)
	// Output: chat runtime true
}

func ExampleValidateUsageAttribution() {
	err := genaiusage.ValidateUsageAttribution(agentSpans())
	var failure *genaiusage.FindingsError
	if errors.As(err, &failure) {
		fmt.Println(failure.Findings[0].Rule, failure.Findings[0].Verdict)
	}
	// Output: nested_usage restated
}

func ExampleAttributeTokens() {
	calls, err := genaiusage.AttributeTokens(agentSpans())
	for _, c := range calls {
		fmt.Printf("%s (%s): asked for by %v, read by %v\n", c.Name, c.ID, c.RequestedBy.Usage, c.ConsumedBy.Usage)
	}
	fmt.Println(err)
	// Output:
	// web search (call_1): asked for by 1100 in / 90 out, read by 1400 in / 100 out
	// <nil>
}

func ExampleValidateToolCalls() {
	fmt.Println(genaiusage.ValidateToolCalls(agentSpans()))
	// Output: <nil>
}

func ExampleWithStrict() {
	err := genaiusage.ValidateToolCalls(agentSpans(), genaiusage.WithStrict()) // "web search" has a space
	fmt.Println(errors.Is(err, genaiusage.ErrToolCalls))
	// Output: true
}

func ExampleIgnore() {
	fmt.Println(genaiusage.ValidateUsageAttribution(agentSpans(), genaiusage.Ignore(genaiusage.RuleNestedUsage, "runtime")))
	// Output: <nil>
}

func ExampleWithGroupBy() {
	report := genaiusage.Analyze(agentSpans(), genaiusage.WithGroupBy("gen_ai.agent.name"))
	fmt.Println(report.ByAttribute)
	// Output: map[gen_ai.agent.name:[{planner 2500 in / 190 out}]]
}

func ExampleWithKeys() {
	spans := []genaiusage.Span{{Attributes: []attribute.KeyValue{attribute.Int("acme.in", 70), attribute.Int("acme.out", 5)}}}
	keys := genaiusage.Keys{Input: []string{"acme.in"}, Output: []string{"acme.out"}}
	fmt.Println(genaiusage.Analyze(spans, genaiusage.WithKeys(keys)).Total)
	// Output: 70 in / 5 out
}

func ExampleWithHandler() {
	log := genaiusage.WithHandler(func(f genaiusage.Finding) { fmt.Println(f.Severity, f.Rule) })
	runAgent(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(genaiusage.NewProcessor(nil, log))))
	// Output: error nested_usage
}

func ExampleWithMaxSpans() {
	tp := genaiusage.Wrap(sdktrace.NewTracerProvider(), genaiusage.WithMaxSpans(16))
	for range 100 {
		runAgent(tp)
	}
	fmt.Println(tp.Stats().Tracked <= 16, tp.Stats().Evictions)
	// Output: true 0
}

func ExampleTokens() {
	u := genaiusage.Usage{Input: genaiusage.Tokens(0)}
	fmt.Println(u.Input.Value())
	fmt.Println(u.Output.Value())
	fmt.Println(len(u.Attributes()))
	// Output:
	// 0 true
	// 0 false
	// 1
}

func ExampleStream() {
	var stream genaiusage.Stream
	stream.Update(genaiusage.Usage{Input: genaiusage.Tokens(310), Output: genaiusage.Tokens(1)})
	stream.Update(genaiusage.Usage{Output: genaiusage.Tokens(200)})
	stream.Finish(genaiusage.Usage{})
	fmt.Println(stream.Terminal())
	// Output: {310 in / 200 out turn} <nil>
}

func ExampleReconcileParentUsage() {
	terminal := genaiusage.Terminal{Usage: genaiusage.Usage{Output: genaiusage.Tokens(412)}, Scope: genaiusage.TurnScope}
	parent := genaiusage.Span{Attributes: op("chat", attribute.Int("gen_ai.usage.output_tokens", 690))}
	child := genaiusage.Span{Attributes: op("execute_tool", attribute.Int("gen_ai.usage.output_tokens", 278))}
	want, err := genaiusage.ReconcileParentUsage(terminal, parent, []genaiusage.Span{child})
	fmt.Println(want, errors.Is(err, genaiusage.ErrParentAddsChildren))
	// Output: 412 out true
}

func ExampleReconcileBill() {
	billed := genaiusage.Usage{Input: genaiusage.Tokens(2500), Output: genaiusage.Tokens(190)}
	check, err := genaiusage.ReconcileBill(genaiusage.Analyze(agentSpans()), billed)
	fmt.Println(check.Verdict, check.Factor, check.FitsLayers, err)
	// Output: duplication_confirmed 2 true <nil>
}

func ExampleWithTolerance() {
	billed := genaiusage.Usage{Input: genaiusage.Tokens(2510)}
	_, err := genaiusage.ReconcileBill(genaiusage.Analyze(agentSpans()), billed, genaiusage.WithTolerance(0))
	fmt.Println(err)
	// Output: genaiusage: the count does not match the bill: unexplained: input counted 2500, billed 2510 (-10)
}
