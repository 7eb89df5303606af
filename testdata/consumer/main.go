// Command consumer is the user's program of scripts/check-install.
package main

import (
	"context"
	"fmt"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage"
)

func main() {
	recorder := tracetest.NewSpanRecorder()
	tracer := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(genaiusage.NewProcessor(recorder))).Tracer("consumer")
	usage := trace.WithAttributes(genaiusage.Usage{Input: genaiusage.Tokens(100), Output: genaiusage.Tokens(10)}.Attributes()...)
	ctx, agent := tracer.Start(context.Background(), "agent", usage)
	_, chat := tracer.Start(ctx, "chat", usage)
	chat.End()
	agent.End()
	for _, event := range recorder.Ended()[1].Events() {
		fmt.Println(event.Name, event.Attributes[0].Value.AsString())
	}
}
