package ledger_test

import (
	"flag"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
	"github.com/genaiusage/genaiusage/internal/testkit/sim"
	"github.com/genaiusage/genaiusage/ledger"
)

var observedRuns = flag.Uint64("observed-runs", 300, "the number of simulated runs of which two ledgers are read together")

// ledgerOfProcess has the calls of the simulated service, as its own processor hands them over.
func ledgerOfProcess(t *testing.T, spans []genaiusage.Span) string {
	t.Helper()
	service := attribute.String("service.name", "sim")
	own := slices.DeleteFunc(slices.Clone(spans), func(s genaiusage.Span) bool { return !slices.Contains(s.Resource, service) })
	var text strings.Builder
	synctest.Test(t, func(t *testing.T) { // which spares the writer's pauses
		w := ledger.NewWriter(&text)
		processor := genaiusage.NewProcessor(nil, genaiusage.WithCallHandler(w.Add))
		tp := sdktrace.NewTracerProvider(corpus.KeepIDs(), sdktrace.WithResource(resource.NewSchemaless(service)), sdktrace.WithSpanProcessor(processor))
		corpus.ReplayInTime(tp, own)
		must(t, tp.Shutdown(t.Context()))
		must(t, w.Shutdown(t.Context()))
	})
	return text.String()
}

func countOf(t *testing.T, one, other string) corpus.Count {
	t.Helper()
	all := corpus.ByTenant{}
	for c, err := range ledger.ReadFiles(write(t, one), write(t, other)) {
		must(t, err)
		all.Add(c)
	}
	return all.Sum()
}

func TestTheLedgerOfAProcessBesideThatOfItsTracesIsNotAboveTheBill(t *testing.T) {
	for seed := range corpus.Size(*observedRuns) {
		for _, run := range []sim.Run{sim.New(seed), sim.WithReceipts(seed, sim.Faults{HasGateway: seed%2 == 0})} {
			got := countOf(t, ledgerOfProcess(t, run.Spans), lines(genaiusage.Analyze(run.Spans).Calls...))
			if total, bill := got.Total, corpus.Bill(run.Billed); run.Decidable && (total[0] > bill[0] || total[1] > bill[1]) {
				t.Errorf("%v: the ledgers have %v, for a bill of %v", &run, got, bill)
			}
		}
	}
}
