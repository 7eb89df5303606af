package genaiusage_test

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/genaiusagetest"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
	"github.com/genaiusage/genaiusage/price"
)

// failures is a test that keeps its failures.
type failures struct {
	errs     []error
	cleanups []func()
}

func (*failures) Helper() {}
func (f *failures) Errorf(format string, args ...any) {
	f.errs = append(f.errs, fmt.Errorf(format, args...))
}
func (f *failures) Cleanup(do func()) { f.cleanups = append(f.cleanups, do) }

// failuresOf runs a test that has a provider with one correct call.
func failuresOf(t *testing.T, test func(genaiusagetest.T, *genaiusagetest.Provider), opts ...genaiusage.Option) error {
	t.Helper()
	f := new(failures)
	provider := genaiusagetest.NewTracerProvider(f, opts...)
	genaiusagetest.Chat(100, 10).Record(t.Context(), provider)
	test(f, provider)
	for _, do := range f.cleanups {
		do()
	}
	return errors.Join(f.errs...)
}

// typed holds an option under each type that it has.
type typed struct {
	analysis  genaiusage.Option
	processor genaiusage.ProcessorOption
}

func both(o genaiusage.RuleOption) typed { return typed{o, o} }

// refusals gives an option to each entry point that takes its type, and returns the errors.
func refusals(t *testing.T, option typed) map[string]error {
	t.Helper()
	errs := map[string]error{}
	handledBy := func(any) error { return errors.Join(handled.take()...) }
	handled.take()
	if o := option.analysis; o != nil {
		errs["Analyze"] = handledBy(genaiusage.Analyze(nil, o))
		errs["NewAnalyzer"] = handledBy(genaiusage.NewAnalyzer(o))
		errs["ValidateUsageAttribution"] = genaiusage.ValidateUsageAttribution(nil, o)
		errs["ValidateToolCalls"] = genaiusage.ValidateToolCalls(nil, o)
		_, errs["AttributeTokens"] = genaiusage.AttributeTokens(nil, o)
		_, errs["ReconcileParentUsage"] = genaiusage.ReconcileParentUsage(genaiusage.Terminal{Scope: genaiusage.TurnScope}, genaiusage.Span{Attributes: chat(-1, -1)}, nil, o)
		errs["NewTracerProvider"] = failuresOf(t, func(genaiusagetest.T, *genaiusagetest.Provider) {}, o)
		errs["Check"] = failuresOf(t, func(t genaiusagetest.T, p *genaiusagetest.Provider) { genaiusagetest.Check(t, p.Spans(), o) })
		errs["AssertTotal"] = failuresOf(t, func(t genaiusagetest.T, p *genaiusagetest.Provider) {
			genaiusagetest.AssertTotal(t, p.Spans(), usage(100, 10), o)
		})
	}
	if o := option.processor; o != nil {
		for _, way := range ways {
			errs["a processor"] = errors.Join(errs["a processor"], handledBy(attach(t, way, nil, o)))
			errs["a call handler"] = errors.Join(errs["a call handler"], handledBy(attach(t, way, nil, o, genaiusage.WithCallHandler(func(genaiusage.Call) {}))))
			errs["counters"] = errors.Join(errs["counters"], handledBy(attach(t, way, nil, o, genaiusage.WithMeterProvider(corpus.NewCounters()))))
		}
	}
	return errs
}

func TestAnOptionThatWouldDoNothingIsAnError(t *testing.T) {
	withoutCalls := list("ValidateUsageAttribution", "ValidateToolCalls", "AttributeTokens", "ReconcileParentUsage", "NewTracerProvider", "Check", "AssertTotal", "a processor")
	withoutFindings := list("ReconcileParentUsage", "AssertTotal")
	for _, c := range []struct {
		option    typed
		text      string
		refusedBy []string
	}{
		{both(genaiusage.WithKeys(genaiusage.Keys{Input: list("acme.in")})), "", nil},
		{both(genaiusage.WithStrict()), "WithStrict does nothing", append(withoutFindings, "AttributeTokens")},
		{both(genaiusage.Ignore(genaiusage.RuleNestedUsage)), "Ignore does nothing", append(withoutFindings, "AttributeTokens", "ValidateToolCalls")},
		{both(genaiusage.Ignore(genaiusage.RuleMissingCallID)), "Ignore does nothing", append(withoutFindings, "AttributeTokens", "ValidateUsageAttribution")},
		{both(genaiusage.Ignore(genaiusage.RuleAmbiguousCallID)), "Ignore does nothing", append(withoutFindings, "ValidateUsageAttribution")},
		{both(genaiusage.Ignore("nested")), `Ignore: unknown rule "nested"`, append(withoutCalls, "Analyze", "NewAnalyzer", "a call handler", "counters")},
		{both(genaiusage.WithPrices(price.Builtin())), "WithPrices does nothing", slices.DeleteFunc(slices.Clone(withoutCalls), func(entry string) bool { return entry == "a processor" })},
		{both(genaiusage.WithGroupBy(tenantKey)), "since it needs a report, a meter provider or a call handler", withoutCalls},
		{typed{analysis: genaiusage.WithPeriod(time.Unix(1, 0), time.Time{})}, "WithPeriod does nothing in ReconcileParentUsage, since every span must count", list("ReconcileParentUsage")},
		{typed{analysis: genaiusage.WithTraceFilter(func(trace.TraceID) bool { return true })}, "WithTraceFilter does nothing", list("ReconcileParentUsage")},
		{typed{processor: genaiusage.WithMaxSeries(10)}, "WithMaxSeries does nothing in this processor, since it needs a meter provider", list("a processor", "a call handler")},
		{typed{processor: genaiusage.WithMaxSpans(10)}, "", nil},
		{typed{processor: genaiusage.WithHandler(func(genaiusage.Finding) {})}, "", nil},
		{typed{processor: genaiusage.WithLogger(slog.Default())}, "", nil},

		// These ask for the default.
		{both(genaiusage.WithPrices(nil)), "", nil},
		{both(genaiusage.WithGroupBy()), "", nil},
		{typed{analysis: genaiusage.WithPeriod(time.Time{}, time.Time{})}, "", nil},
		{typed{analysis: genaiusage.WithTraceFilter(nil)}, "", nil},
		{typed{processor: genaiusage.WithMaxSeries(0)}, "", nil},
	} {
		var refusedBy []string
		for entry, err := range refusals(t, c.option) {
			if err == nil {
				continue
			}
			refusedBy = append(refusedBy, entry)
			if !strings.Contains(err.Error(), c.text) {
				t.Errorf("%s: got %q, want %q", entry, err, c.text)
			}
		}
		if diff := cmp.Diff(slices.Sorted(slices.Values(c.refusedBy)), slices.Sorted(slices.Values(refusedBy))); diff != "" {
			t.Errorf("%q:\n%s", c.text, diff)
		}
	}
}

func TestARefusedOptionChangesNoResult(t *testing.T) {
	spans := spansOf(1, row{attrs: chat(-1, -1), end: 30}, row{parent: 1, start: 10, end: 20, attrs: chat(100, 10)})
	block := genaiusage.Terminal{Usage: usage(100, 10), Scope: genaiusage.ExchangeScope}
	got, err := genaiusage.ReconcileParentUsage(block, spans[0], spans[1:], genaiusage.WithPeriod(epoch.Add(time.Hour), time.Time{}))
	if got != nothing || !strings.Contains(fmt.Sprint(err), "WithPeriod") {
		t.Errorf("got %v and %v, want no usage, since the child has it all", got, err)
	}
	err = genaiusage.ValidateUsageAttribution(corpus.Load(t, "basic-duplicated").Spans, genaiusage.WithPrices(price.Builtin()))
	checkError(t, err, genaiusage.ErrUsageAttribution, "WithPrices")
}
