// Command service is an HTTP service that bills its tenants from a ledger, and stops a request at a dollar limit.
// It exports a tenth of its traces, and still counts every token once. Its provider is a mock on loopback.
//
//	go -C examples run ./service -ledger "$PWD/calls.jsonl"
//	curl 'localhost:8080/ask?tenant=ada&q=Plan+a+trip'
//	curl 'localhost:8080/ask?tenant=ada&q=Search+forever'
//	curl localhost:8080/metrics
//	genaiusage audit calls.jsonl --by tenant.id
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel/attribute"
	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/mockprovider"
	"github.com/genaiusage/genaiusage/ledger"
	"github.com/genaiusage/genaiusage/price"
)

var (
	address     = flag.String("listen", "localhost:8080", "the address to serve on")
	ledgerPath  = flag.String("ledger", "calls.jsonl", "the file that the calls are added to")
	providerURL = flag.String("provider", "", "the URL of a mock provider, if the service is not to start its own")
)

func main() {
	flag.Parse()
	if err := serve(); err != nil {
		log.Fatal(err)
	}
}

func serve() error {
	if *providerURL == "" {
		*providerURL = mockprovider.StartSlow(50 * time.Millisecond).URL
	}
	book, err := ledger.Open(*ledgerPath)
	if err != nil {
		return err
	}
	// A real service has its OTLP exporter here.
	s, err := newService(*providerURL, tracetest.NewNoopExporter(), book, slog.Default())
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		return err
	}
	fmt.Printf("Try http://%s/ask?tenant=ada&q=Plan+a+trip, and then /metrics.\n", listener.Addr())
	server := &http.Server{Handler: s, ReadHeaderTimeout: time.Minute}
	stopped, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	go func() {
		log.Print(server.Serve(listener))
		stop()
	}()
	<-stopped.Done()
	// Each of these hands its last work to the next.
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	return errors.Join(server.Shutdown(ctx), s.traces.Shutdown(ctx), book.Shutdown(ctx))
}

const tenantKey = "tenant.id"

// These are in dollars. A tenant's limit holds for the life of the process.
const requestLimit, tenantLimit = 0.10, 500

type service struct {
	http.ServeMux
	traces *sdktrace.TracerProvider
	usage  *genaiusage.Processor
	agents *agents

	mu      sync.Mutex
	tenants map[string]*genaiusage.Budget
}

func newService(providerURL string, exporter sdktrace.SpanExporter, book *ledger.Writer, logger *slog.Logger) (*service, error) {
	registry := prometheus.NewRegistry()
	reader, err := otelprometheus.New(otelprometheus.WithRegisterer(registry))
	if err != nil {
		return nil, fmt.Errorf("creating the Prometheus exporter: %w", err)
	}
	s := &service{tenants: map[string]*genaiusage.Budget{}}
	s.usage = genaiusage.NewProcessor(sdktrace.NewBatchSpanProcessor(exporter),
		genaiusage.WithMeterProvider(sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader))),
		genaiusage.WithCallHandler(book.Add),
		genaiusage.WithPrices(price.Builtin()),
		genaiusage.WithGroupBy(tenantKey),
		genaiusage.WithLogger(logger),
	)
	s.traces = sdktrace.NewTracerProvider(
		sdktrace.WithSampler(genaiusage.RecordUnsampled(sdktrace.ParentBased(sdktrace.TraceIDRatioBased(0.1)))),
		sdktrace.WithSpanProcessor(s.usage),
	)
	s.agents = newAgents(providerURL, s.traces)
	s.HandleFunc("GET /ask", s.ask)
	s.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	return s, nil
}

// budgets returns that of a tenant, and a new one for a request.
func (s *service) budgets(tenant string) (ofTenant, ofRequest *genaiusage.Budget, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tenants[tenant] == nil {
		if s.tenants[tenant], err = s.usage.NewBudget(genaiusage.Limit{USD: tenantLimit}); err != nil {
			return nil, nil, err
		}
	}
	ofRequest, err = s.usage.NewBudget(genaiusage.Limit{USD: requestLimit})
	return s.tenants[tenant], ofRequest, err
}

func (s *service) ask(w http.ResponseWriter, r *http.Request) {
	tenant := r.FormValue("tenant") // a real service has this from its authentication
	ofTenant, ofRequest, err := s.budgets(tenant)
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	ctx := ofRequest.Context(ofTenant.Context(r.Context()))
	ctx, span := s.agents.tracer.Start(ctx, "GET /ask", trace.WithAttributes(attribute.String(tenantKey, tenant)))
	defer span.End()

	answer, err := s.agents.run(ctx, planner, tenant, r.FormValue("q"))
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	switch reached := cmp.Or(ofRequest.Err(), ofTenant.Err()); {
	case err == nil:
		_, _ = fmt.Fprintln(w, answer) // the client may have gone
	case reached != nil:
		http.Error(w, reached.Error(), http.StatusTooManyRequests)
	default:
		http.Error(w, err.Error(), http.StatusBadGateway)
	}
}
