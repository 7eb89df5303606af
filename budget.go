package genaiusage

import (
	"context"
	"errors"
	"math"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/budget"
	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/live"
)

// ErrOverBudget is wrapped by the error of a [Budget] that has reached a limit, and by that of a request which the transport has refused.
var ErrOverBudget = budget.ErrOver

// Limit is what a [Budget] allows. A zero field sets no limit.
type Limit struct {
	USD float64
	// Tokens counts input and output together.
	Tokens int64
	Calls  int
}

// Budget is charged for the model calls of a run, or of all the runs of a tenant. A receipt is charged before the caller
// has its last byte, and a span when it ends. The transport of package receipt starts no model request under a budget
// that has been reached. Without that transport, ask [Budget.Err] before each call.
//
// Budgets nest, and a call is charged to each. With [Wrap] or the transport, that holds whatever the sampler says.
// A [Processor] alone needs [RecordUnsampled] for it.
//
// A Budget is safe for concurrent use, and needs no closing. The zero Budget is charged nothing.
type Budget struct{ budget *budget.Budget }

// Spent is what a [Budget] has been charged. The fields are as in a [Report].
type Spent struct {
	Usage, Unresolved Usage
	Unknown, Calls    int
	Cost              Cost
}

// NewBudget returns a budget with nothing spent. It is an error if the limit is all zero, if a
// part of it is negative, or if it is in dollars and p was not made with [WithPrices].
func (p *Processor) NewBudget(limit Limit) (*Budget, error) { return p.newBudget(limit, nil) }

func (p *Processor) newBudget(limit Limit, provider trace.TracerProvider) (*Budget, error) {
	switch {
	case p == nil || !p.running.Load():
		return nil, errors.New("genaiusage: a budget needs a processor that is running")
	case limit == Limit{}:
		return nil, errors.New("genaiusage: the limit of a budget is all zero: set USD, Tokens or Calls")
	case limit.USD < 0 || math.IsNaN(limit.USD) || limit.Tokens < 0 || limit.Calls < 0:
		return nil, errors.New("genaiusage: the limit of a budget must be positive")
	case limit.USD > 0 && p.config.tariff == nil:
		return nil, errors.New("genaiusage: a limit in dollars needs WithPrices")
	}
	if p.teller.Load() == nil {
		p.teller.CompareAndSwap(nil, budget.NewTeller(dialect.NewTable(p.config.custom), p.config.tariff, p.config.maxSpans))
	}
	return &Budget{p.teller.Load().NewBudget(budget.Limit(limit), provider)}, nil
}

// NewBudget is like [Processor.NewBudget]. Under it, p also records the receipts that have no other tracer provider.
func (p *Provider) NewBudget(limit Limit) (*Budget, error) { return p.processor.newBudget(limit, p) }

// Context returns a context whose work is charged to b, as well as to any budgets of ctx.
// Start the run's spans from it, and give it to the provider's SDK.
func (b *Budget) Context(ctx context.Context) context.Context {
	if b == nil || b.budget == nil {
		return ctx
	}
	return b.budget.Context(ctx)
}

// Spent returns what has been charged so far. It can fall, when a later span shows that a figure was a copy.
func (b *Budget) Spent() Spent {
	if b == nil || b.budget == nil {
		return Spent{}
	}
	sum := b.budget.Spent()
	return Spent{usageOf(&sum.Total), usageOfPair(sum.Unresolved), sum.Unknown, sum.Calls, costOf(&sum.Cost)}
}

// Err returns nil until a limit of b is reached, and then an error that wraps [ErrOverBudget]. It does not ask the budgets around b.
//
// Doubt is spent too. Unresolved tokens count in full. An unknown call counts as the largest call so far, and as at least 10,000 tokens
// in and 1,000 out, or more if the transport saw a longer request. Tokens that have no rate count at $15 a million in, and $75 out.
func (b *Budget) Err() error {
	if b == nil || b.budget == nil {
		return nil
	}
	return b.budget.Err()
}

// isUnderBudget reports whether a span that starts in ctx is charged to one.
func (p *Processor) isUnderBudget(ctx context.Context) bool {
	teller := p.teller.Load()
	return teller != nil && teller.Covers(ctx)
}

// charge does nothing for a span that is under no budget.
func (p *Processor) charge(s sdktrace.ReadOnlySpan, id *live.ID) {
	if teller := p.teller.Load(); teller != nil && teller.IsOpen(id) {
		span := dialect.Span(spanOf(s))
		teller.End(&span)
	}
}
