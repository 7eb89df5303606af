package budget

import (
	"context"
	"slices"
	"sync"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/live"
	"github.com/genaiusage/genaiusage/internal/match"
	"github.com/genaiusage/genaiusage/internal/recent"
	"github.com/genaiusage/genaiusage/internal/tariff"
)

// Teller charges the budgets of one processor. It has a tracker of its own, which sees only the spans
// under a budget, and counts each as it ends. A counter must wait instead, since it cannot give back.
type Teller struct {
	table   *dialect.Table
	prices  tariff.Tariff
	tracker *live.Tracker

	mu sync.Mutex
	// open has the budgets of the spans that are running, and ended those of the latest others.
	open, ended recent.Map[live.ID, Budgets]
}

// NewTeller returns a Teller that remembers about so many spans, or the default if that is zero.
func NewTeller(table *dialect.Table, prices tariff.Tariff, maxSpans int) *Teller {
	if maxSpans <= 0 {
		maxSpans = live.DefaultMaxSpans
	}
	t := &Teller{table: table, prices: prices}
	t.open.Limit, t.ended.Limit = max(maxSpans, minOpen), maxEnded
	t.tracker = live.New(live.Options{Table: table, MaxSpans: maxSpans, Sink: t, Tariff: prices})
	return t
}

// A call is nearly always counted as its span ends, so few ended spans are needed.
const minOpen, maxEnded = 1 << 14, 1 << 13

// NewBudget returns a budget with nothing spent. The provider may be nil.
func (t *Teller) NewBudget(limit Limit, provider trace.TracerProvider) *Budget {
	return &Budget{limit: limit, teller: t, provider: provider}
}

// Covers reports whether a span that starts in ctx is under a budget of t.
func (t *Teller) Covers(ctx context.Context) bool {
	parent := trace.SpanContextFromContext(ctx)
	return t.budgetsOf(ctx, live.ID{Trace: parent.TraceID(), Span: parent.SpanID()}) != nil
}

// budgetsOf falls back on the parent's, since some instrumentations keep a span and drop the rest of its context.
func (t *Teller) budgetsOf(ctx context.Context, parent live.ID) Budgets {
	if list := t.ownOf(Of(ctx)); list != nil {
		return list
	}
	return t.find(parent)
}

func (t *Teller) ownOf(list Budgets) Budgets {
	isOthers := func(b *Budget) bool { return b.teller != t }
	if slices.ContainsFunc(list, isOthers) {
		list = slices.DeleteFunc(slices.Clone(list), isOthers)
	}
	if len(list) == 0 {
		return nil
	}
	return list
}

func (t *Teller) find(id live.ID) Budgets {
	t.mu.Lock()
	defer t.mu.Unlock()
	if list := t.open.Get(id); list != nil {
		return list
	}
	return t.ended.Get(id)
}

// Start notes a span, if it is under a budget.
func (t *Teller) Start(ctx context.Context, id *live.ID, parent trace.SpanID) {
	list := t.budgetsOf(ctx, live.ID{Trace: id.Trace, Span: parent})
	if list == nil {
		return
	}
	t.mu.Lock()
	t.open.Put(*id, list)
	t.mu.Unlock()
	t.tracker.Start(id, parent, nil, nil)
}

// IsOpen reports whether a span is under a budget, and has not been charged.
func (t *Teller) IsOpen(id *live.ID) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.open.Get(*id) != nil
}

// End charges a span for which [Teller.IsOpen] holds.
func (t *Teller) End(span *dialect.Span) {
	t.end(span, t.find(live.ID{Trace: span.TraceID, Span: span.SpanID}))
}

// Charge charges the receipt of a request that was made under these budgets, whether or not its span is recorded.
func (list Budgets) Charge(receipt *dialect.Span) {
	for i, b := range list {
		if !slices.ContainsFunc(list[:i], func(inner *Budget) bool { return inner.teller == b.teller }) {
			b.teller.end(receipt, b.teller.ownOf(list))
		}
	}
}

func (t *Teller) end(span *dialect.Span, list Budgets) {
	id := live.ID{Trace: span.TraceID, Span: span.SpanID}
	t.mu.Lock()
	t.open.Delete(id)
	t.ended.Put(id, list)
	t.mu.Unlock()
	var (
		a    dialect.Attributes
		fact *dialect.Fact
	)
	if t.table.Scan(span.Attributes, span.Events, &a) {
		fact = new(dialect.Fact)
		t.table.Read(&a, span, fact)
	}
	if refund := t.tracker.EndAndCount(&id, span.ParentID, fact); refund != (figure.Sum{}) {
		for _, b := range list {
			b.refund(&refund)
		}
	}
}

// Count charges each call to the budgets of its span.
func (t *Teller) Count(calls []match.Call) {
	for i := range calls {
		c := &calls[i]
		span := &c.Span
		if c.Receipt != nil {
			span = &c.Receipt.Span
		}
		doubt := doubtOf(c, t.prices)
		for _, b := range t.find(live.ID{Trace: span.Trace, Span: span.ID}) {
			b.charge(&c.Sum, doubt)
			if c.Receipt != nil && c.Receipt.IsFetch && c.Sum.Verified > c.Sum.Calls {
				b.refund(&figure.Sum{Unknown: 1}) // the work that it began in the background
			}
		}
	}
}

// Evict does nothing, since the processor's own tracker has those traces too, and reports them.
func (*Teller) Evict(bool, int64) {}

// Clear forgets every trace. Receipts are still charged afterwards.
func (t *Teller) Clear() { t.tracker.Clear() }
