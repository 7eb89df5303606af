//go:build unix

package genaiusageprocessor

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/pcommon"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
	"github.com/genaiusage/genaiusage/internal/testkit/mockprovider"
	"github.com/genaiusage/genaiusage/receipt"
)

// secondTurn makes the mock read its cache, reason, and refuse the first attempt.
const secondTurn = `[{"role":"user","content":"` + mockprovider.Think + `, if not ` + mockprovider.Busy + `"},{"role":"assistant"},{"role":"user"}]`

// modelRequests has a request to each of the mock's APIs, by its path.
var modelRequests = map[string]string{
	"/v1/chat/completions": `{"model":"gpt-5","stream":true,"stream_options":{"include_usage":true},"messages":` + secondTurn + `}`,
	"/v1/responses":        `{"model":"gpt-5","input":` + secondTurn + `}`,
	"/v1/messages":         `{"model":"claude-sonnet-4-5","stream":true,"messages":` + secondTurn + `}`,
	"/v1beta/models/gemini-2.5-pro:generateContent": `{"contents":` + strings.ReplaceAll(secondTurn, "assistant", "model") + `}`,
	"/model/amazon.nova-lite-v1:0/converse-stream":  `{"messages":` + secondTurn + `}`,
}

// receiptSetup is how a program is instrumented, and whether a backend should then show its bill or nothing.
type receiptSetup struct {
	name         string
	hasCallSpans bool
	option       receipt.Option
	showsBill    bool
}

var receiptSetups = []receiptSetup{
	{"receipts alone", false, nil, false},
	{"receipts under spans", true, nil, true},
	{"WithGenAISpans alone", false, receipt.WithGenAISpans(), true},
	{"WithGenAISpans under spans", true, receipt.WithGenAISpans(), true},
}

// record returns the trace of two calls through the real transport, of which the first is refused once, and the mock's bill.
func (s receiptSetup) record(path string) ([]genaiusage.Span, genaiusage.Usage) {
	provider, recorder := mockprovider.Start(), tracetest.NewSpanRecorder()
	defer provider.Close()
	tracer := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder)).Tracer("runtime")
	httpClient := &http.Client{Transport: receipt.NewTransport(nil, s.option)}
	ask := func(ctx context.Context) {
		if post(ctx, httpClient, provider.URL+path, modelRequests[path]) != http.StatusOK {
			post(ctx, httpClient, provider.URL+path, modelRequests[path])
		}
	}
	ctx, root := tracer.Start(context.Background(), "GET /ask")
	for i := range 2 {
		if !s.hasCallSpans {
			ask(ctx)
			continue
		}
		ofCall, call := tracer.Start(ctx, "chat", trace.WithAttributes(semconv.GenAIOperationNameChat))
		ask(ofCall)
		call.SetAttributes(provider.Calls()[i].Usage.Attributes()...)
		call.End()
	}
	root.End()
	return genaiusage.FromReadOnly(recorder.Ended()), provider.Ledger()
}

func post(ctx context.Context, httpClient *http.Client, url, body string) (status int) {
	response, err := httpClient.Do(must(http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))))
	must(0, err)
	must(io.Copy(io.Discard, response.Body))
	must(0, response.Body.Close())
	return response.StatusCode
}

// checkReceipts holds that a plain receipt adds nothing to a backend's total, that WithGenAISpans
// makes it the bill, and that the receipts which the backend gives back still verify every call.
func checkReceipts(t *testing.T, b backend, export func(*testing.T) []byte) {
	t.Helper()
	type run struct {
		receiptSetup
		path string
		bill genaiusage.Usage
	}
	runs := map[pcommon.TraceID]run{}
	for path := range modelRequests {
		for _, s := range receiptSetups {
			spans, bill := s.record(path)
			b.store(t, toBatch(spans))
			runs[pcommon.TraceID(spans[0].TraceID)] = run{s, path, bill}
		}
	}
	totals := b.totals(t)
	exported := corpus.ByTrace(corpus.Read(t, bytes.NewReader(export(t))))
	for id, r := range runs {
		var want [2]int64
		if r.showsBill {
			want = corpus.Bill(r.bill)
		}
		if totals[id] != want {
			t.Errorf("%s, %s: the backend shows %v, want %v", r.name, r.path, totals[id], want)
		}
		if got := genaiusage.Analyze(exported[id.String()]); corpus.Bill(got.Total) != corpus.Bill(r.bill) || got.VerifiedCalls != 2 {
			t.Errorf("%s, %s: the export has %v in %d verified calls, for a bill of %v", r.name, r.path, got.Total, got.VerifiedCalls, r.bill)
		}
	}
}

func TestReceiptsInPhoenix(t *testing.T) {
	p := startPhoenix(t)
	checkReceipts(t, p, p.export)
}

func TestReceiptsInMLflow(t *testing.T) {
	m := startMLflow(t)
	checkReceipts(t, m, m.export)
}
