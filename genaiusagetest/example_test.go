package genaiusagetest_test

import (
	"context"
	"fmt"
	"testing"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/genaiusagetest"
)

func ExampleTree() {
	run := genaiusagetest.Agent("planner",
		genaiusagetest.Chat(1100, 90),
		genaiusagetest.Tool("search"),
		genaiusagetest.Chat(1400, 100),
	)
	for _, tree := range []genaiusagetest.Tree{run, run.WithUsage(2500, 190)} {
		report := genaiusage.Analyze(tree.Spans())
		fmt.Println("total:", report.Total, "flat sum:", report.FlatSum)
	}
	// Output:
	// total: 2500 in / 190 out flat sum: 2500 in / 190 out
	// total: 2500 in / 190 out flat sum: 5000 in / 380 out
}

func ExampleCheck() {
	t := new(testing.T) // in a test, this is its argument
	recorder := tracetest.NewSpanRecorder()
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder))

	genaiusagetest.Agent("planner", genaiusagetest.Chat(1100, 90)).Record(context.Background(), provider)

	fmt.Println(genaiusagetest.Check(t, recorder.Ended()))
	// Output: true
}

func ExampleAssertTotal() {
	t := new(testing.T) // in a test, this is its argument
	provider := genaiusagetest.NewTracerProvider(t)

	genaiusagetest.Agent("planner", genaiusagetest.Chat(1100, 90), genaiusagetest.Chat(1400, 100)).Record(context.Background(), provider)

	want := genaiusage.Usage{Input: genaiusage.Tokens(2500), Output: genaiusage.Tokens(190)}
	fmt.Println(genaiusagetest.AssertTotal(t, provider.Spans(), want))
	// Output: true
}
