package batch

import (
	"iter"
	"slices"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/period"
	"github.com/genaiusage/genaiusage/internal/rules"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// Trace is one trace that has been judged.
type Trace struct {
	*rules.Account

	facts     *traceFacts
	groupKeys int
	call      rules.Call
	// These are by node.
	records []*record
	spans   []rules.Span
	tree    tree.Tree
	// flat is what a flat sum takes from each, however often it was exported.
	flat []figure.Pair
}

// IsGenAI reports whether any span of t has usage or a role. Other software has tools too.
func (t *Trace) IsGenAI() bool {
	return slices.ContainsFunc(t.records, func(r *record) bool {
		return rules.IsClaim(&r.Fact) || r.Role != dialect.None && !r.Has(dialect.Inferred)
	})
}

// Calls yields what adds to the total of t, to its doubt or to a flat sum, if it began within
// a period. They are in the order of its entries, and each is valid until the next is asked for.
func (t *Trace) Calls(within period.Period, tariff rules.Tariff) iter.Seq[*rules.Call] {
	return func(yield func(*rules.Call) bool) {
		groups, threshold := t.inheritedGroups(), t.Threshold()
		for i := range t.Entries {
			e := &t.Entries[i]
			sum, flat := e.Sum(tariff), t.flat[e.Node]
			if sum == (rules.Sum{}) && !flat.Any() || !within.Holds(e.Start) {
				continue
			}
			c := &t.call
			*c = e.AsCall(sum)
			c.Groups, c.Threshold = t.groupsAt(groups, e.Node), threshold
			if addFlat(c, e, flat, tariff); !yield(c) {
				return
			}
		}
	}
}

func addFlat(c *rules.Call, e *rules.Entry, flat figure.Pair, tariff rules.Tariff) {
	if c.Flat = flat; flat == c.Sum.Total.Pair() && c.Sum.Total == e.Usage {
		c.FlatCost = c.Sum.Cost
		return
	}
	repeated := e.Repeating(c.Attribution)
	if c.FlatCost = tariff.FlatCost(e, &repeated, flat); !c.Sum.Total.Any() && !c.Sum.Unresolved.Any() {
		c.Attribution = repeated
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
		if e := &t.Entries[i]; e.IsCall && e.IsBest() {
			n++
		}
	}
	return n
}

// Touches reports whether a span of t began within a period.
func (t *Trace) Touches(p period.Period) bool {
	return slices.ContainsFunc(t.records, func(r *record) bool { return p.Holds(r.Start) })
}
