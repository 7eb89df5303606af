// Command receipts has no instrumentation, and uses the OpenAI SDK, which has none either.
// One HTTP transport gives it counters that equal the bill, and a span of the GenAI
// conventions for each call. The provider is a mock on loopback.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"go.opentelemetry.io/otel"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/mockprovider"
	"github.com/genaiusage/genaiusage/receipt"
)

func main() {
	provider := mockprovider.Start()
	// A real program has its OTLP exporters here.
	exporter, reader := tracetest.NewInMemoryExporter(), sdkmetric.NewManualReader()
	counters, err := run(context.Background(), provider.URL, exporter, reader)
	provider.Close()
	if err != nil {
		log.Fatal(err)
	}
	for _, span := range exporter.GetSpans() {
		fmt.Println("span", span.Name)
		for _, kv := range span.Attributes {
			if strings.HasPrefix(string(kv.Key), "gen_ai.") {
				fmt.Printf("  %s = %v\n", kv.Key, kv.Value)
			}
		}
	}
	fmt.Printf("the counters show:   %d in / %d out\n", counters["genaiusage.usage.input_tokens"], counters["genaiusage.usage.output_tokens"])
	fmt.Println("the provider billed:", provider.Ledger())
}

// run sets up telemetry, holds a conversation, and returns the sum of each counter.
func run(ctx context.Context, url string, exporter sdktrace.SpanExporter, reader sdkmetric.Reader) (map[string]int64, error) {
	meters := sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader))
	traces := genaiusage.Wrap(sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter)), genaiusage.WithMeterProvider(meters))
	otel.SetTracerProvider(traces)

	// An OpenAI stream has no usage unless it is asked for, which WithStreamUsage does.
	httpClient := &http.Client{Transport: receipt.NewTransport(nil, receipt.WithGenAISpans(), receipt.WithStreamUsage())}
	client := openai.NewClient(option.WithBaseURL(url+"/v1"), option.WithAPIKey("unused"), option.WithHTTPClient(httpClient))

	if err := converse(ctx, &client); err != nil {
		return nil, err
	}
	var metrics metricdata.ResourceMetrics
	if err := errors.Join(traces.ForceFlush(ctx), reader.Collect(ctx, &metrics)); err != nil {
		return nil, fmt.Errorf("collecting telemetry: %w", err)
	}
	return sums(&metrics), nil
}

// converse is the program itself. It knows nothing of telemetry.
func converse(ctx context.Context, client *openai.Client) error {
	params := openai.ChatCompletionNewParams{
		Model:    "gpt-5.4",
		Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage("How is the weather in Lima?")},
	}
	first, err := client.Chat.Completions.New(ctx, params)
	if err != nil {
		return fmt.Errorf("asking: %w", err)
	}
	params.Messages = append(params.Messages, first.Choices[0].Message.ToParam(), openai.UserMessage("And in May?"))
	chunks := client.Chat.Completions.NewStreaming(ctx, params)
	for chunks.Next() {
		fmt.Print(chunks.Current().Choices[0].Delta.Content)
	}
	fmt.Println()
	return errors.Join(chunks.Err(), chunks.Close())
}

func sums(metrics *metricdata.ResourceMetrics) map[string]int64 {
	byName := map[string]int64{}
	for _, scope := range metrics.ScopeMetrics {
		for _, m := range scope.Metrics {
			counter, _ := m.Data.(metricdata.Sum[int64])
			for _, point := range counter.DataPoints {
				byName[m.Name] += point.Value
			}
		}
	}
	return byName
}
