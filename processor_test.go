package genaiusage_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
)

// carrier returns the name of the span that has the events of the named one.
func carrier(way, name string) string {
	if way == "nil" {
		return eventName
	}
	return name
}

func TestEvent(t *testing.T) {
	for _, way := range ways {
		t.Run(way, func(t *testing.T) {
			spans := spansOf(1, row{0, "runtime", 0, 90, agent(100, 10)}, row{1, "http", 1, 80, nil}, row{2, "sdk", 2, 70, chat(100, 10)})
			spans[0].Name, spans[2].Name = "agent", "chat"
			p := replayer(t, way)
			exported := p.replay(t, corpus.InEndOrder(spans))
			got, findings := corpus.Events(exported), genaiusage.Analyze(exported).Findings
			severity := map[bool]string{true: "info", false: "error"}[way == "repair"]
			want := []corpus.Event{{
				"on": carrier(way, "agent"), "trace": spans[0].TraceID.String(), "rule": "nested_usage", "severity": severity, "verdict": "restated",
				"ancestor.span_id": "0000000000000001", "ancestor.name": "agent", "ancestor.scope": "runtime",
				"descendant.span_id": "0000000000000003", "descendant.name": "chat", "descendant.scope": "sdk",
				"shown.input_tokens": "100", "shown.output_tokens": "10", "compared.input_tokens": "100", "compared.output_tokens": "10",
				"message": findings[0].Message,
			}}
			if diff := cmp.Diff(want, got) + cmp.Diff(findings, p.findings.take()); diff != "" {
				t.Error(diff)
			}
			if s := p.stats(); s.Spans != 3 || s.Findings != 1 || s.DroppedEvents != 0 {
				t.Errorf("stats %+v", s)
			}
		})
	}
}

func TestDescendantThatStartsAfterTheRootEnded(t *testing.T) {
	for _, way := range ways {
		t.Run(way, func(t *testing.T) {
			p := attach(t, way, nil)
			ctx, root := p.start(t.Context(), "agent", agent(100, 10))
			root.End()
			for range 2000 {
				_, other := p.start(t.Context(), "other", chat(1, 1))
				other.End()
			}
			_, late := p.start(ctx, "chat", chat(100, 10))
			late.End()
			want := carrier(way, "chat") + " agent restated"
			if way == "repair" {
				want += " true"
			}
			if diff := cmp.Diff(list(want), corpus.Pick(corpus.Events(p.exported(t)), "on", "ancestor.name", "verdict", "unrepaired")); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestHugeTracesInTheProcess(t *testing.T) {
	// Each span in a chain of totals is judged with its 32 nearest ancestors, so that chain is shorter.
	for name, n := range map[string]int{"plain chain": 100_000, "chain of totals": 10_000, "cycle": 100_000, "fan": 100_000} {
		n = corpus.Size(n)
		c := hugeTraces(n)[name]
		for _, order := range list("parents first", "children first") {
			t.Run(name+", "+order, func(t *testing.T) {
				t.Parallel()
				spans := hugeSpans(n, c.row)
				if order == "children first" {
					slices.Reverse(spans)
				}
				p := genaiusage.NewRepairProcessor(new(genaiusage.Processor))
				corpus.Replay(sdktrace.NewTracerProvider(corpus.KeepIDs(), sdktrace.WithSpanProcessor(p)), spans)
				if s := p.Stats(); s.Spans != int64(n) || s.Evictions != 0 || name != "cycle" && (s.Findings > 0) != (name != "fan") {
					t.Errorf("stats %+v", s)
				}
			})
		}
	}
}

func TestOtherProcessorsSeeTheOriginal(t *testing.T) {
	p, other := attach(t, "repair", nil), tracetest.NewSpanRecorder()
	p.sdk.RegisterSpanProcessor(other)
	p.doubled(t.Context())
	if spans := genaiusage.FromReadOnly(other.Ended()); corpus.Events(spans) != nil || corpus.FlatSum(spans) != [2]int64{200, 20} {
		t.Errorf("got %+v", spans)
	}
}

func TestEventsAreCapped(t *testing.T) {
	p := attach(t, "next", nil)
	ctx, span := p.start(t.Context(), "tool", tool("t", "1"))
	for range 20 {
		_, call := p.start(ctx, "chat", chat(1, 1, callID("1")))
		call.End()
	}
	span.End()
	if events, handled, s := corpus.Events(p.exported(t)), p.findings.take(), p.stats(); len(events) != 8 || len(handled) != 20 || s.DroppedEvents != 12 {
		t.Errorf("%d events, %d findings, stats %+v", len(events), len(handled), s)
	}
}

func TestEndRacesConcurrentSafe(t *testing.T) {
	for _, way := range ways {
		t.Run(way, func(t *testing.T) {
			const runs = 100
			p := attach(t, way, nil)
			for range runs {
				ctx, parent := p.start(t.Context(), "agent", agent(100, 10))
				_, child := p.start(ctx, "chat", chat(100, 10))
				child.End()
				var wg sync.WaitGroup
				for _, span := range []trace.Span{parent, trace.SpanFromContext(ctx)} {
					wg.Go(func() {
						for i := range 200 {
							span.SetAttributes(attribute.Int("n", i))
						}
					})
					wg.Go(func() { parent.End() })
				}
				wg.Wait()
			}
			spans := p.exported(t)
			if events := corpus.Events(spans); len(corpus.Fingerprints(spans)) != 2*runs || len(events) != runs {
				t.Errorf("%d spans and %d events", len(corpus.Fingerprints(spans)), len(events))
			}
		})
	}
}

func TestShutdownUnderLoadConcurrentSafe(t *testing.T) {
	for _, way := range ways {
		t.Run(way, func(t *testing.T) {
			wantHandled(t)
			p := attach(t, way, nil)
			var wg, started sync.WaitGroup
			for range 4 {
				started.Add(1)
				wg.Go(func() {
					for i := range 300 {
						if p.doubled(t.Context()); i == 50 {
							started.Done()
						}
					}
				})
			}
			started.Wait()
			if err := p.sdk.Shutdown(t.Context()); err != nil {
				t.Error(err)
			}
			wg.Wait()
			before := p.stats()
			if p.doubled(t.Context()); before.Spans < 400 || p.stats() != before {
				t.Errorf("stats went from %+v to %+v", before, p.stats())
			}
		})
	}
}

type failing struct {
	sdktrace.SpanProcessor
	calls int
}

var errNext = errors.New("next")

func (f *failing) Shutdown(context.Context) error   { f.calls++; return errNext }
func (f *failing) ForceFlush(context.Context) error { f.calls++; return errNext }

func TestLifecycle(t *testing.T) {
	next, ctx := &failing{}, t.Context()
	p := genaiusage.NewProcessor(next, nil)
	got := []error{p.ForceFlush(ctx), p.Shutdown(ctx), p.Shutdown(ctx), p.ForceFlush(ctx)}
	if !slices.Equal(got, []error{errNext, errNext, nil, nil}) || next.calls != 2 {
		t.Errorf("got %v after %d calls", got, next.calls)
	}
	wantHandled(t, "repairs nothing")
	for _, p := range []*genaiusage.Processor{{}, genaiusage.NewRepairProcessor(nil)} {
		if err := errors.Join(p.ForceFlush(ctx), p.Shutdown(ctx)); err != nil || p.Stats() != (genaiusage.Stats{}) {
			t.Error(err, p.Stats())
		}
	}
}

func TestHandlerThatStartsSpansAndPanics(t *testing.T) {
	for _, way := range ways {
		t.Run(way, func(t *testing.T) {
			wantHandled(t, "panic in the finding handler: boom")
			var p *pipeline
			p = attach(t, way, nil, genaiusage.WithHandler(func(genaiusage.Finding) {
				_, span := p.start(t.Context(), "alert", nil)
				span.End()
				panic(fmt.Sprint("boom ", p.stats().Findings))
			}))
			p.doubled(t.Context())
			if spans := p.exported(t); len(corpus.Fingerprints(spans)) != 3 || len(corpus.Events(spans)) != 1 {
				t.Errorf("got %+v", spans)
			}
		})
	}
}

func TestSecondAttachmentRepeatsNothing(t *testing.T) {
	for _, way := range ways {
		t.Run(way, func(t *testing.T) {
			for _, second := range list("nil", "wrap") {
				p := attach(t, way, nil)
				if second == "nil" {
					p.sdk.RegisterSpanProcessor(genaiusage.NewProcessor(nil))
				} else {
					p.TracerProvider = genaiusage.Wrap(p.sdk)
				}
				if p.doubled(t.Context()); len(corpus.Events(p.exported(t))) != 1 || len(p.findings.take()) != 1 {
					t.Errorf("with %s as well, the event or the finding is not there once", second)
				}
			}
		})
	}
	recorder := tracetest.NewSpanRecorder()
	p := pipeline{TracerProvider: sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(genaiusage.NewProcessor(genaiusage.NewRepairProcessor(recorder))))}
	if p.doubled(t.Context()); len(corpus.Events(genaiusage.FromReadOnly(recorder.Ended()))) != 1 {
		t.Error("chained processors do not raise the event once")
	}
}

type dropsFindings struct{ sdktrace.Sampler }

func (d dropsFindings) ShouldSample(p sdktrace.SamplingParameters) sdktrace.SamplingResult {
	if p.Name == eventName {
		return sdktrace.SamplingResult{Decision: sdktrace.Drop}
	}
	return d.Sampler.ShouldSample(p)
}

func TestSamplerDropsTheChildSpan(t *testing.T) {
	p := attach(t, "nil", []sdktrace.TracerProviderOption{sdktrace.WithSampler(dropsFindings{sdktrace.AlwaysSample()})})
	p.doubled(t.Context())
	if spans, s := p.exported(t), p.stats(); len(spans) != 2 || s.DroppedEvents != 1 || len(p.findings.take()) != 1 {
		t.Errorf("%d spans, stats %+v", len(spans), s)
	}
}

// stuck is a processor whose Shutdown waits to be let go.
type stuck struct {
	*tracetest.SpanRecorder
	entered, letGo chan struct{}
}

func (s stuck) Shutdown(context.Context) error {
	close(s.entered)
	<-s.letGo
	return nil
}

// The SDK holds its lock while a processor that is being unregistered shuts down.
func TestEndDoesNotWaitForAnotherProcessorToBeUnregistered(t *testing.T) {
	p, other := attach(t, "nil", nil), stuck{tracetest.NewSpanRecorder(), make(chan struct{}), make(chan struct{})}
	p.doubled(t.Context())
	_, span := p.start(t.Context(), "chat", chat(-1, -1))
	p.sdk.RegisterSpanProcessor(other)
	var wg sync.WaitGroup
	wg.Go(func() { p.sdk.UnregisterSpanProcessor(other) })
	<-other.entered
	span.End()
	close(other.letGo)
	wg.Wait()
	if diff := cmp.Diff(list("nested_usage", "usage_missing"), corpus.Pick(corpus.Events(p.exported(t)), "rule")); diff != "" {
		t.Error(diff)
	}
}
