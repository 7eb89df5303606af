package batch

import (
	"cmp"
	"slices"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/period"
	"github.com/genaiusage/genaiusage/internal/rules"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// judge replaces the contents of t with the result for one trace.
func (t *Trace) judge(facts *traceFacts, b *Batch) {
	t.facts, t.groupKeys = facts, len(b.groups.keys)
	t.input.ID, t.input.Habits = facts.id, facts.habits
	t.arrange()
	t.Judge(&t.input)
	t.TakeHints(b.habits)
	t.FindUnseenCalls()
	t.describeTotals()
}

// arrange makes a tree of the distinct spans of t.
func (t *Trace) arrange() {
	t.records = slices.AppendSeq(slices.Grow(t.records[:0], t.facts.spans), t.facts.records)
	slices.Reverse(t.records) // exporters write in end order, which sorts fastest
	if slices.ContainsFunc(t.records, func(r *record) bool { return !r.id.IsValid() && r.Period != period.Period{} }) {
		slices.SortFunc(t.records, byContent) // or the order that they came in would show, which is right only for spans without times
	}
	t.dropRepeats()
	t.input.Tree.Nodes = slices.Grow(t.input.Tree.Nodes[:0], len(t.records))
	for i, r := range t.records {
		node := tree.Node{ID: r.id, Parent: t.index.Find(r.parent), Period: r.Period}
		if node.Parent == tree.None {
			node.Lost = r.parent
		}
		t.input.Tree.Nodes, t.input.Spans[i].Fact = append(t.input.Tree.Nodes, node), &r.Fact
	}
	t.input.Tree.Arrange()
}

// dropRepeats keeps the fullest of the records that share an id, and indexes the rest.
func (t *Trace) dropRepeats() {
	t.index.Reset(len(t.records))
	all := t.records
	t.records, t.input.Spans, t.flat = t.records[:0], slices.Grow(t.input.Spans[:0], len(all)), slices.Grow(t.flat[:0], len(all))
	for _, r := range all {
		i := t.index.Find(r.id)
		if i == tree.None {
			t.index.Add(r.id)
			t.records, t.input.Spans, t.flat = append(t.records, r), append(t.input.Spans, rules.Span{}), append(t.flat, r.Flat())
			continue
		}
		t.flat[i] = t.flat[i].Plus(r.Flat())
		t.input.Spans[i].Repeated = max(t.input.Spans[i].Repeated, repetition(r, t.records[i]))
		if byContent(r, t.records[i]) > 0 {
			t.records[i] = r
		}
	}
}

// repetition says what it does to a sum that a span has two records. Some exporters
// write each span as it starts, and again as it ends.
func repetition(r, s *record) rules.Repetition {
	switch {
	case r.Usage.Any() && s.Usage.Any():
		return rules.Doubled
	case r.Has(dialect.Unended) || s.Has(dialect.Unended):
		return rules.Once
	case rules.IsSummed(&r.Fact) && rules.IsSummed(&s.Fact):
		return rules.Doubled
	}
	return rules.Again
}

// byContent orders spans that their ids do not tell apart, fullest last.
func byContent(r, s *record) int {
	return cmp.Or(
		cmp.Compare(r.Usage.Pair().Size(), s.Usage.Pair().Size()), cmp.Compare(r.End, s.End), cmp.Compare(s.Start, r.Start),
		slices.Compare(r.Usage[:], s.Usage[:]), cmp.Compare(r.Role, s.Role), cmp.Compare(r.Flags, s.Flags),
		tree.CompareIDs(r.parent, s.parent), cmp.Compare(r.Name, s.Name), cmp.Compare(r.Scope, s.Scope), cmp.Compare(r.Model, s.Model),
	)
}
