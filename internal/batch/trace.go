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
	call      rules.Call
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

// Calls yields what adds to the total of t or to its doubt, in the order of its entries.
// Each is valid until the next is asked for.
func (t *Trace) Calls() iter.Seq[*rules.Call] {
	return func(yield func(*rules.Call) bool) {
		groups := t.inheritedGroups()
		for i := range t.Entries {
			e := &t.Entries[i]
			sum := e.Sum()
			if sum == (rules.Sum{}) {
				continue
			}
			t.call = e.AsCall(sum)
			if t.call.Groups = t.groupsAt(groups, e.Node); !yield(&t.call) {
				return
			}
		}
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
