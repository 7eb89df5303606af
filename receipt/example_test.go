package receipt_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/genaiusage/genaiusage/receipt"
)

func Example() {
	claude := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"model":"claude-sonnet-4-6","usage":{"input_tokens":20,"cache_read_input_tokens":780,"output_tokens":5}}`)
	}))
	defer claude.Close()
	spans := tracetest.NewSpanRecorder()
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))

	// Give this client to the provider's SDK.
	client := &http.Client{Transport: receipt.NewTransport(nil, receipt.WithTracerProvider(provider))}
	resp, err := client.Post(claude.URL+"/v1/messages", "application/json", strings.NewReader(`{"model":"claude-sonnet-4-6"}`))
	if err != nil {
		log.Print(err)
		return
	}
	_, _ = io.Copy(io.Discard, resp.Body)
	_ = resp.Body.Close()

	for _, kv := range spans.Ended()[0].Attributes() {
		if key := string(kv.Key); strings.HasSuffix(key, "_tokens") || strings.HasSuffix(key, "outcome") {
			fmt.Println(key, kv.Value.String())
		}
	}
	// Output:
	// genaiusage.receipt.input_tokens 800
	// genaiusage.receipt.output_tokens 5
	// genaiusage.receipt.cache_read_tokens 780
	// genaiusage.receipt.outcome answered
}

func ExampleWithGenAISpans() {
	claude := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"model":"claude-sonnet-4-6","usage":{"input_tokens":20,"cache_read_input_tokens":780,"output_tokens":5}}`)
	}))
	defer claude.Close()
	spans := tracetest.NewSpanRecorder()
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))

	client := &http.Client{Transport: receipt.NewTransport(nil, receipt.WithTracerProvider(provider), receipt.WithGenAISpans())}
	resp, err := client.Post(claude.URL+"/v1/messages", "application/json", strings.NewReader(`{"model":"claude-sonnet-4-6"}`))
	if err != nil {
		log.Print(err)
		return
	}
	_, _ = io.Copy(io.Discard, resp.Body)
	_ = resp.Body.Close()

	span := spans.Ended()[0]
	fmt.Println(span.Name())
	for _, kv := range span.Attributes() {
		if strings.HasPrefix(string(kv.Key), "gen_ai.usage.") {
			fmt.Println(kv.Key, kv.Value.String())
		}
	}
	// Output:
	// chat claude-sonnet-4-6
	// gen_ai.usage.input_tokens 800
	// gen_ai.usage.output_tokens 5
	// gen_ai.usage.cache_read.input_tokens 780
}
