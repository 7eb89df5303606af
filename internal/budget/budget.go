// Package budget charges calls to the budgets that their contexts carry. The processor tells it of spans,
// and the transport of requests, so a call is charged whether or not it is sampled.
package budget

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/english"
	"github.com/genaiusage/genaiusage/internal/figure"
)

// ErrOver is genaiusage.ErrOverBudget.
var ErrOver = errors.New("genaiusage: over budget")

// Limit has the fields of genaiusage.Limit.
type Limit struct {
	USD    float64
	Tokens int64
	Calls  int
}

// Budget is safe for concurrent use.
type Budget struct {
	limit  Limit
	teller *Teller
	// provider is the one that made it, or nil if a bare processor did.
	provider trace.TracerProvider

	mu    sync.Mutex
	spent figure.Sum
	doubt doubt
}

type contextKey struct{}

// Context returns a context that has b, beside any budgets of ctx.
func (b *Budget) Context(ctx context.Context) context.Context {
	outer := Of(ctx)
	if slices.Contains(outer, b) {
		return ctx
	}
	return context.WithValue(ctx, contextKey{}, append(Budgets{b}, outer...))
}

// Spent returns what has been charged.
func (b *Budget) Spent() figure.Sum {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.spent
}

func (b *Budget) charge(sum *figure.Sum, more *doubt) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.spent.Add(sum)
	b.doubt.add(more)
}

func (b *Budget) refund(sum *figure.Sum) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.spent = b.spent.Beyond(sum)
}

// Err returns nil unless a limit has been reached.
func (b *Budget) Err() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	doubtful := b.doubt.tokens(&b.spent)
	tokens, usd := b.spent.Total.Pair().Plus(doubtful).Size(), b.spent.Cost.Nanodollars.Dollars()+b.doubt.usd(doubtful)
	calls := max(b.spent.Calls, b.spent.Unknown)
	switch l := b.limit; {
	case l.USD > 0 && usd >= l.USD:
		return &reached{english.Dollars(usd), english.Dollars(l.USD), b.doubt.usd(doubtful) > 0}
	case l.Tokens > 0 && tokens >= l.Tokens:
		return &reached{english.Number(tokens) + " tokens", english.Number(l.Tokens), doubtful.Size() > 0}
	case l.Calls > 0 && calls >= l.Calls:
		return &reached{english.Plural(calls, "call"), english.Number(int64(l.Calls)), false}
	}
	return nil
}

type reached struct {
	spent, limit string
	hasDoubt     bool
}

func (e *reached) Error() string {
	text := fmt.Sprintf("%v: %s spent, of a limit of %s", ErrOver, e.spent, e.limit)
	if e.hasDoubt {
		text += ", with an estimate for calls whose usage or price is not known"
	}
	return text
}

func (e *reached) Unwrap() error { return ErrOver }

// RetryableError keeps the SDK of AWS from sending the request again.
func (*reached) RetryableError() bool { return false }

// Budgets are those of one context, from the innermost.
type Budgets []*Budget

// Of returns the budgets of a context.
func Of(ctx context.Context) Budgets {
	list, _ := ctx.Value(contextKey{}).(Budgets)
	return list
}

// Err returns the error of the first that has been reached.
func (list Budgets) Err() error {
	for _, b := range list {
		if err := b.Err(); err != nil {
			return err
		}
	}
	return nil
}

// TracerProvider returns the one that made the innermost, or nil.
func (list Budgets) TracerProvider() trace.TracerProvider {
	if len(list) == 0 {
		return nil
	}
	return list[0].provider
}

// AllowForRequest makes an unknown call count for at least as much input as a request of that many bytes may have.
func (list Budgets) AllowForRequest(bytes int64) {
	for _, b := range list {
		b.charge(new(figure.Sum), doubtOfRequest(bytes))
	}
}
