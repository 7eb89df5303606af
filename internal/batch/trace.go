package batch

import (
	"iter"
	"slices"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/rules"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// Trace is one trace that has been judged.
type Trace struct {
	*rules.Account

	facts     *traceFacts
	groupKeys int
	// These are by node.
	records []*record
	spans   []rules.Span
	tree    tree.Tree
}

// IsGenAI reports whether any span of t has usage or a role. Other software has tools too.
func (t *Trace) IsGenAI() bool {
	return slices.ContainsFunc(t.records, func(r *record) bool {
		return rules.IsClaim(&r.Fact) || r.Role != dialect.None && !r.Has(dialect.Inferred)
	})
}

// Call is a model call, or a figure that no call span explains.
type Call struct {
	*rules.Entry
	Sum             Sum
	Model, Provider string
	// Groups holds its value of each key to group by.
	Groups []string
}

// Calls yields what adds to the total of t or to its doubt, in the order of its entries.
func (t *Trace) Calls() iter.Seq[Call] {
	return func(yield func(Call) bool) {
		groups := t.inheritedGroups()
		for i := range t.Entries {
			e := &t.Entries[i]
			sum := sumOf(e)
			if sum == (Sum{}) {
				continue
			}
			c := Call{Entry: e, Sum: sum, Groups: t.groupsAt(groups, e.Node)}
			if c.Model, c.Provider = e.ModelAndProvider(); !yield(c) {
				return
			}
		}
	}
}

func sumOf(e *rules.Entry) (s Sum) {
	if !e.Has(dialect.GenAI) && e.Parent != nil {
		return s
	}
	if s.Total, s.Unresolved = e.Counted, e.Unresolved(); e.Unknown() {
		s.Unknown = 1
	}
	return s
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
