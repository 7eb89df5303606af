package main

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/genaiusagetest"
	"github.com/genaiusage/genaiusage/internal/testkit/mockprovider"
)

func count(c genaiusage.Count) int64 {
	n, _ := c.Value()
	return n
}

func TestCountersAndSpansAreTheLedger(t *testing.T) {
	provider, exporter := mockprovider.Start(), tracetest.NewInMemoryExporter()
	defer provider.Close()
	counters, err := run(t.Context(), provider.URL, exporter, sdkmetric.NewManualReader())
	ledger, spans := provider.Calls(), exporter.GetSpans()
	if err != nil || len(ledger) != 2 || len(spans) != 2 {
		t.Fatalf("%d calls and %d spans: %v", len(ledger), len(spans), err)
	}
	genaiusagetest.Check(t, spans.Snapshots(), genaiusage.WithStrict())

	want := map[string]int64{}
	for i, call := range ledger {
		attributes := attribute.NewSet(spans[i].Attributes...)
		if spans[i].Name != "chat "+call.Model || spans[i].SpanKind != trace.SpanKindClient {
			t.Errorf("call %d has the %v span %q", i, spans[i].SpanKind, spans[i].Name)
		}
		for key, text := range map[attribute.Key]string{
			"gen_ai.operation.name": "chat", "gen_ai.provider.name": "openai", "gen_ai.request.model": call.Model, "gen_ai.response.model": call.Model,
		} {
			if got, _ := attributes.Value(key); got.AsString() != text {
				t.Errorf("call %d has %s = %v, want %s", i, key, got, text)
			}
		}
		for name, billed := range map[string]genaiusage.Count{
			"input_tokens": call.Usage.Input, "cache_read.input_tokens": call.Usage.CacheRead,
			"output_tokens": call.Usage.Output, "reasoning.output_tokens": call.Usage.Reasoning,
		} {
			if got, _ := attributes.Value(attribute.Key("gen_ai.usage." + name)); got.AsInt64() != count(billed) {
				t.Errorf("call %d has %s = %v, want %v", i, name, got, billed)
			}
			want["genaiusage.usage."+name] += count(billed)
		}
		want["genaiusage.calls"]++
		want["genaiusage.verified_calls"]++
	}
	if diff := cmp.Diff(want, counters, cmpopts.IgnoreMapEntries(func(_ string, n int64) bool { return n == 0 })); diff != "" {
		t.Errorf("(-ledger +counters):\n%s", diff)
	}
}
