package genaiusagetest_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/genaiusagetest"
	"github.com/genaiusage/genaiusage/receipt"
)

// findingsT stands in for a *testing.T, and prints a failure without the line that has its trace's id.
type findingsT struct{ atEnd func() }

func (*findingsT) Helper()            {}
func (t *findingsT) Cleanup(f func()) { t.atEnd = f }

func (*findingsT) Errorf(format string, args ...any) {
	for line := range strings.Lines(fmt.Sprintf(format, args...)) {
		if !strings.HasPrefix(line, "trace ") {
			fmt.Print(line)
		}
	}
}

// With the receipt transport in its client, a test compares each span with the provider's reply.
func ExampleNewTracerProvider_receipts() {
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"type":"message","model":"claude-sonnet-4-5","usage":{"input_tokens":100,"cache_read_input_tokens":1000,"output_tokens":90}}`)
	}))
	t := new(findingsT)
	provider := genaiusagetest.NewTracerProvider(t)
	client := &http.Client{Transport: receipt.NewTransport(nil, receipt.WithTracerProvider(provider))}

	// The code under test copies Anthropic's input_tokens, which leaves out the cache.
	ctx, chat := provider.Tracer("runtime").Start(context.Background(), "chat", trace.WithAttributes(semconv.GenAIOperationNameChat))
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, mock.URL+"/v1/messages", strings.NewReader("{}"))
	if err != nil {
		log.Fatal(err)
	}
	response, err := client.Do(request)
	if err != nil {
		log.Fatal(err)
	}
	_, _ = io.Copy(io.Discard, response.Body)
	_ = response.Body.Close()
	chat.SetAttributes(semconv.GenAIUsageInputTokens(100), semconv.GenAIUsageOutputTokens(90))
	chat.End()

	mock.Close()
	t.atEnd()
	// Output:
	// genaiusagetest: the spans have findings; they count for 1100 in / 90 out (cache read 1000), and a flat sum gives 100 in / 90 out
	//
	//  shows in/out    counts for  verdict       span
	//        100/90       1100/90  mismatch      chat
	//             -             -                  genaiusage.receipt
	//
	// error usage_mismatch: The span "chat" from "runtime" reports 100 input and 90 output tokens, but the provider billed 1,100 input and 90 output tokens: its figures leave out the cache reads. A dashboard that adds up spans will show 1,000 input tokens too few. Fix: Count the cache reads inside gen_ai.usage.input_tokens, as the conventions ask. If that code is not yours, a repair can correct the spans: use the Collector's repair mode, or NewRepairProcessor in Go.
}
