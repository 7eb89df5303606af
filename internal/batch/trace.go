package batch

import (
	"iter"
	"slices"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/match"
	"github.com/genaiusage/genaiusage/internal/period"
	"github.com/genaiusage/genaiusage/internal/rules"
	"github.com/genaiusage/genaiusage/internal/slab"
	"github.com/genaiusage/genaiusage/internal/tariff"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// Trace is one trace that has been judged. It keeps its memory from one use to the next.
type Trace struct {
	rules.Account

	facts     *traceFacts
	groupKeys int
	input     rules.Trace
	index     tree.Index
	call      Call
	totals    []matchedEntry
	// recurring has, in order, the entries whose response ids are on other calls in other traces.
	recurring []int
	totalSlab slab.Slab[match.Call]
	// These are by node. flat is what a flat sum takes from each, however often it was exported.
	records []*record
	flat    []figure.Pair
}

// Call is a call with what only a whole trace tells.
type Call struct {
	match.Call
	// Flat is what a flat sum takes from its span, and Threshold that of its trace's sampler.
	Flat      figure.Pair
	FlatCost  figure.Cost
	Threshold uint64
}

// IsCopy reports whether c adds only to a flat sum.
func (c *Call) IsCopy() bool { return c.Sum == figure.Sum{} }

// IsGenAI reports whether any span of t has usage or a role, or is a sign of a call. Other software has tools too.
func (t *Trace) IsGenAI() bool {
	return t.anyEntry(func(e *rules.Entry) bool { return e.MayAdd() || e.Role != dialect.None && !e.Has(dialect.Inferred) })
}

// Calls yields what adds to the total of t, to its doubt or to a flat sum, if it began within
// a period. They are in the order of its entries, and each is valid until the next is asked for.
func (t *Trace) Calls(within period.Period, prices tariff.Tariff) iter.Seq[*Call] {
	return func(yield func(*Call) bool) {
		groups, threshold := t.inheritedGroups(), t.Threshold()
		for i := range t.Entries {
			e, c := &t.Entries[i], &t.call
			flat := t.flat[e.Node]
			if !flat.Any() && e.Sum() == (figure.Sum{}) || !within.Holds(e.Start) {
				continue
			}
			*c = Call{Flat: flat, Threshold: threshold}
			t.describe(i, groups, &c.Call)
			c.price(e, prices)
			if !c.yieldByModel(prices, yield) {
				return
			}
		}
	}
}

// describe fills c with entry i, and with what other traces have told of it.
func (t *Trace) describe(i int, groups []string, c *match.Call) {
	e := &t.Entries[i]
	e.Describe(c)
	c.Groups = t.groupsAt(groups, t.payerOf(c, e))
	if e.Matched != nil && e.Matched.HasTwins() {
		*c = *e.Matched
	}
	if _, recurs := slices.BinarySearch(t.recurring, i); recurs {
		c.DistrustID()
	}
	c.TakeOwner()
}

func (c *Call) yieldByModel(prices tariff.Tariff, yield func(*Call) bool) bool {
	for _, part := range prices.Divide(&c.Call) {
		if !yield(&Call{Call: part, Threshold: c.Threshold}) {
			return false
		}
	}
	return yield(c)
}

// price sets the costs of c. A dashboard prices a figure as it stands on the span.
func (c *Call) price(e *rules.Entry, prices tariff.Tariff) {
	c.Sum.Cost = prices.CostOf(&c.Call, c.Sum.Total)
	if c.Flat == c.Sum.Total.Pair() && c.Sum.Total == e.Usage {
		c.FlatCost = c.Sum.Cost
		c.FlatCost.Stated = c.FlatCost.Nanodollars
		return
	}
	own, shown := c.Attribution, e.Usage
	shown[figure.Input], shown[figure.Output] = c.Flat.In, c.Flat.Out
	e.Repeating(&c.Attribution)
	if c.Flat.Any() {
		c.FlatCost = prices.FlatCostOf(&c.Call, &shown)
	}
	if c.Sum.Total.Any() || c.Sum.Unresolved.Any() {
		c.Attribution = own
	}
}

// Shape is how a trace reports its usage.
type Shape string

// The shapes.
const (
	Unaccounted          Shape = "unaccounted"
	FlatAggregate        Shape = "flat_aggregate"
	NestedPerTurn        Shape = "nested_per_turn"
	DuplicationSuspected Shape = "duplication_suspected"
)

// Shape returns how t reports its usage.
func (t *Trace) Shape() Shape {
	shape := Unaccounted
	for i := range t.Entries {
		switch e := &t.Entries[i]; {
		case e.Repeats() || e.Repeated == rules.Doubled && e.Usage.Any():
			return DuplicationSuspected
		case e.IsCall && e.Group.Full.Any():
			shape = NestedPerTurn
		case e.Usage.Any() && shape == Unaccounted:
			shape = FlatAggregate
		}
	}
	return shape
}

// countCalls returns the number of distinct model calls that have a span.
func (t *Trace) countCalls() (n int) {
	for i := range t.Entries {
		if e := &t.Entries[i]; e.IsCall || e.Has(dialect.IsReceipt) {
			n += e.Sum().Calls
		}
	}
	return n
}

// Touches reports whether a span of t began within a period.
func (t *Trace) Touches(p period.Period) bool {
	return slices.ContainsFunc(t.records, func(r *record) bool { return p.Holds(r.Start) })
}
