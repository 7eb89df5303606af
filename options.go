package genaiusage

import (
	"log/slog"
	"math"
	"slices"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/finding"
	"github.com/genaiusage/genaiusage/internal/need"
	"github.com/genaiusage/genaiusage/internal/period"
	"github.com/genaiusage/genaiusage/internal/reconcile"
	"github.com/genaiusage/genaiusage/internal/tariff"
)

type config struct {
	policy              finding.Policy
	custom              dialect.Custom
	traceFilter         func(trace.TraceID) bool
	tariff              tariff.Tariff
	period              period.Period
	groupBy             []string
	handler             func(Finding)
	callHandler         func(Call)
	meterProvider       metric.MeterProvider
	logger              *slog.Logger
	maxSpans, maxSeries int
	tolerance           float64
	// err names the options that are wrong.
	err error
}

// Option configures [Analyze] and the checks that are built on it.
//
// An option that would do nothing where it is given is an error, unless it asks for the default.
// The functions that return an error return it, and the others pass it to otel.Handle.
type Option interface{ applyAnalysis(*config) }

// ProcessorOption configures a [Processor] or a [Provider]. One that would do nothing
// there, as [WithPrices] does if no call is counted, is an error that goes to otel.Handle.
type ProcessorOption interface{ applyProcessor(*config) }

// RuleOption sets how the rules apply, wherever they run.
type RuleOption interface {
	Option
	ProcessorOption
}

// BillOption configures [ReconcileBill].
type BillOption interface{ applyBill(*config) }

// option is any of them. What a function returns it as limits where it compiles.
type option func(*config)

func (o option) applyAnalysis(c *config)  { o(c) }
func (o option) applyProcessor(c *config) { o(c) }
func (o option) applyBill(c *config)      { o(c) }

// limitedOption does not work everywhere that it compiles.
type limitedOption struct {
	option
	need.Label
}

func limited(name string, needs need.Need, set option) limitedOption {
	return limitedOption{set, need.Label{Name: name, Needs: needs}}
}

// The places that take an [Option].
var (
	inReport          = place("Analyze", need.Choice, need.Strictness, need.UsageFindings, need.ToolFindings, need.Ambiguity, need.Calls, need.Costs)
	inUsageValidation = place("ValidateUsageAttribution", need.Choice, need.Strictness, need.UsageFindings)
	inToolValidation  = place("ValidateToolCalls", need.Choice, need.Strictness, need.ToolFindings, need.Ambiguity)
	inAttribution     = place("AttributeTokens", need.Choice, need.Ambiguity)
	inParentUsage     = place("ReconcileParentUsage")
)

func place(name string, offers ...need.Need) need.Place {
	return need.Place{Name: name, Offers: offers}
}

// configureAnalysis leaves out the options that are refused.
func configureAnalysis(in need.Place, opts []Option) *config {
	accepted, err := need.Accept(in, opts)
	c := configure(accepted, Option.applyAnalysis)
	c.err = err
	return c
}

// configureProcessor applies the options before it checks them, since some offer what others need.
func configureProcessor(opts []ProcessorOption) *config {
	c := configure(opts, ProcessorOption.applyProcessor)
	in := place("this processor", need.Strictness, need.UsageFindings, need.ToolFindings, need.Ambiguity, need.Costs)
	if c.meterProvider != nil {
		in.Offers = append(in.Offers, need.Counters)
	}
	if c.meterProvider != nil || c.callHandler != nil {
		in.Offers = append(in.Offers, need.Calls)
	}
	_, c.err = need.Accept(in, opts)
	return c
}

func configure[O comparable](opts []O, apply func(O, *config)) *config {
	c := &config{tolerance: reconcile.DefaultTolerance, period: period.Period{End: math.MaxInt64}}
	var unset O
	for _, o := range opts {
		if o != unset {
			apply(o, c)
		}
	}
	return c
}

// handleError is for the callers that cannot return one.
func (c *config) handleError() {
	if c.err != nil {
		otel.Handle(c.err)
	}
}

// WithStrict enforces the house rule "usage on leaves only; one tool and one id
// a span". Any nesting, a missing call id and a space in a tool name become errors.
func WithStrict() RuleOption {
	return limited("WithStrict", need.Strictness, func(c *config) { c.policy.Strict = true })
}

// Ignore hides the findings of a rule. With scopes, it hides only those whose
// span or related span has one of them. It never changes a total or a repair.
//
// A rule that does not exist is an error, and so is one that is not checked where the option is given.
func Ignore(rule Rule, scopes ...string) RuleOption {
	ignore := finding.Ignore{Rule: string(rule), Scopes: slices.Clone(scopes)}
	o := limited("Ignore", needOf(rule), func(c *config) { c.policy.Ignored = append(c.policy.Ignored, ignore) })
	o.Err = finding.CheckRule(ignore.Rule)
	return o
}

// needOf returns what a function must check for a rule to matter to it.
func needOf(rule Rule) need.Need {
	switch {
	case rule == RuleAmbiguousCallID:
		return need.Ambiguity
	case slices.ContainsFunc(finding.All, func(r *finding.Rule) bool { return Rule(r.ID) == rule && r.Family == finding.Tools }):
		return need.ToolFindings
	}
	return need.UsageFindings
}

// WithGroupBy attributes each call to the values of these attributes, such as a tenant:
// in the breakdowns of a report, in each [Call], and in the counters. A span that lacks
// one takes it from its nearest ancestor that has it, or else from its resource.
//
// In a processor, a call that lacks one waits up to 15 minutes for an ancestor that is still
// open, so set such an attribute when a span starts. docs/counters.md has the bounds.
func WithGroupBy(keys ...string) RuleOption {
	keys = slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return key == "" })
	return limited("WithGroupBy", need.Calls.If(len(keys) > 0), func(c *config) { c.groupBy = append(c.groupBy, keys...) })
}

// WithTraceFilter limits a report to the traces for which chosen returns true. The
// others are still evidence: a call that one of them counts is not counted again. A verified
// call belongs to the trace of its span, wherever its receipt is. The default, and nil, is every trace.
func WithTraceFilter(chosen func(trace.TraceID) bool) Option {
	return limited("WithTraceFilter", need.Choice.If(chosen != nil), func(c *config) { c.traceFilter = chosen })
}

// WithPeriod limits a report to the calls, tool calls and findings whose spans began at since or
// later, and before until. A zero time is no limit. The other spans are still evidence.
func WithPeriod(since, until time.Time) Option {
	within := period.Of(since, until)
	if until.IsZero() {
		within.End = math.MaxInt64
	}
	return limited("WithPeriod", need.Choice.If(!since.IsZero() || !until.IsZero()), func(c *config) { c.period = within })
}

// WithHandler calls handle with every finding, also those that raise no event.
// It is called on the goroutine that ends a span, or that releases one which has
// waited for its repair. No lock is held, and it must be quick and safe for
// concurrent use. Its panics go to otel.Handle.
// The default, and nil, is no handler.
func WithHandler(handle func(Finding)) ProcessorOption {
	return option(func(c *config) { c.handler = handle })
}

// WithMaxSpans caps the spans that are remembered, at 200 to 1,100 bytes each.
// Up to a quarter as many calls are remembered for matching, and up to a quarter may wait
// for their values of [WithGroupBy]. The default, and zero or less, is 131,072. The least is 8.
func WithMaxSpans(n int) ProcessorOption { return option(func(c *config) { c.maxSpans = n }) }

// WithTolerance sets by what fraction of the bill the count may be off. The
// default is 0.02. Zero asks for equality, and a negative value is an error.
func WithTolerance(fraction float64) BillOption {
	return option(func(c *config) { c.tolerance = fraction })
}
