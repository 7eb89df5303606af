package genaiusagetest_test

import (
	"context"
	"fmt"
	"regexp"

	"go.opentelemetry.io/otel/attribute"

	"github.com/genaiusage/genaiusage/genaiusagetest"
)

// printingT stands in for a *testing.T, to show what a failure looks like.
type printingT struct{ atEnd func() }

func (*printingT) Helper()            {}
func (t *printingT) Cleanup(f func()) { t.atEnd = f }

func (*printingT) Errorf(format string, args ...any) {
	traceID := regexp.MustCompile(`[0-9a-f]{32}`)
	fmt.Println(traceID.ReplaceAllString(fmt.Sprintf(format, args...), "…"))
}

func ExampleNewTracerProvider() {
	t := new(printingT)
	tracer := genaiusagetest.NewTracerProvider(t).Tracer("runtime")

	// The code under test puts the same usage on the agent and on its model call.
	usage := []attribute.KeyValue{attribute.Int("gen_ai.usage.input_tokens", 1100), attribute.Int("gen_ai.usage.output_tokens", 90)}
	ctx, agent := tracer.Start(context.Background(), "invoke_agent")
	agent.SetAttributes(append(usage, attribute.String("gen_ai.operation.name", "invoke_agent"))...)
	_, chat := tracer.Start(ctx, "chat")
	chat.SetAttributes(append(usage, attribute.String("gen_ai.operation.name", "chat"))...)
	chat.End()
	agent.End()

	t.atEnd()
	// Output:
	// genaiusagetest: the spans have findings; they count for 1100 in / 90 out, and a flat sum gives 2200 in / 180 out
	//
	// trace … (duplication_suspected)
	//  shows in/out    counts for  verdict       span
	//       1100/90             -  restated      invoke_agent
	//       1100/90       1100/90                  chat
	//
	// error nested_usage: The span "invoke_agent" from "runtime" reports 1,100 input and 90 output tokens, which is a total of model calls beneath it, such as "chat". A dashboard that adds up spans will show that usage as 2,200 input and 180 output tokens, which is twice the bill. Fix: Record usage only on the spans of model calls, and put a total under gen_ai.aggregated_usage.*. If that code is not yours, a repair can correct the spans: use the Collector's repair mode, or NewRepairProcessor in Go.
}
