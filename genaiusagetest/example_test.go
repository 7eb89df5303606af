package genaiusagetest_test

import (
	"fmt"

	"github.com/genaiusage/genaiusage/genaiusagetest"
)

func ExampleNewTracerProvider() {
	t := new(fakeT) // a *testing.T in a real test
	tp := genaiusagetest.NewTracerProvider(t)
	doubled(tp) // the code under test

	t.cleanup()
	t.print()
	// Output:
	// genaiusagetest: the spans have findings; they count for 1100 in / 90 out (cache read 600), and a flat sum gives 2200 in / 180 out
	//
	// trace … (duplication_suspected)
	//  shows in/out    counts for  verdict       span
	//       1100/90             -  restated      invoke_agent
	//       1100/90       1100/90                  chat
	//
	// error nested_usage: "invoke_agent" (scope "runtime") shows 1100 in / 90 out, over "chat" (scope "runtime"); beneath it are 1100 in / 90 out. It restates what is beneath it. The conventions allow a total, but a flat sum counts these tokens twice. Fix: Keep usage on model-call spans only; put a total under gen_ai.aggregated_usage.*.
}

func ExampleCheck() {
	t := new(fakeT)
	spans := recording(clean) // from a tracetest.SpanRecorder
	fmt.Println(genaiusagetest.Check(t, spans))
	// Output: true
}

func ExampleAssertTotal() {
	t := new(fakeT)
	tp := genaiusagetest.NewTracerProvider(t)
	doubled(tp)
	fmt.Println(genaiusagetest.AssertTotal(t, tp.Spans(), turn))
	// Output: true
}
