package batch

import (
	"cmp"
	"slices"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/period"
	"github.com/genaiusage/genaiusage/internal/rules"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// workspace judges traces together. It keeps its memory from one use to the next.
type workspace struct {
	ledger rules.Ledger
	index  tree.Index
	inputs []rules.Trace
	traces []Trace
}

func (s *workspace) judge(traces []*traceFacts, b *Batch) []Trace {
	n := len(traces)
	s.inputs, s.traces = slices.Grow(s.inputs[:0], n)[:n], slices.Grow(s.traces[:0], n)[:n]
	for i, facts := range traces {
		t := &s.traces[i]
		t.facts, t.groupKeys = facts, len(b.groups.keys)
		s.arrange(t)
		s.inputs[i] = rules.Trace{ID: facts.id, Tree: &t.tree, Spans: t.spans, Habits: facts.habits, Progress: rules.Complete}
	}
	s.ledger.Judge(s.inputs, b.evidence)
	for i := range s.traces {
		s.traces[i].Account = &s.ledger.Accounts[i]
	}
	return s.traces
}

// arrange makes a tree of the distinct spans of t.
func (s *workspace) arrange(t *Trace) {
	t.records = slices.AppendSeq(slices.Grow(t.records[:0], t.facts.spans), t.facts.records)
	slices.Reverse(t.records) // exporters write in end order, which sorts fastest
	if slices.ContainsFunc(t.records, func(r *record) bool { return !r.id.IsValid() && r.Period != period.Period{} }) {
		slices.SortFunc(t.records, byContent) // or the order that they came in would show, which is right only for spans without times
	}
	s.dropRepeats(t)
	t.tree.Nodes = slices.Grow(t.tree.Nodes[:0], len(t.records))
	for i, r := range t.records {
		node := tree.Node{ID: r.id, Parent: s.index.Find(r.parent), Period: r.Period}
		if node.Parent == tree.None {
			node.Lost = r.parent
		}
		t.tree.Nodes, t.spans[i].Fact = append(t.tree.Nodes, node), &r.Fact
	}
	t.tree.Arrange()
}

// dropRepeats keeps the fullest of the records that share an id, and indexes the rest.
func (s *workspace) dropRepeats(t *Trace) {
	s.index.Reset(len(t.records))
	all := t.records
	t.records, t.spans, t.flat = t.records[:0], slices.Grow(t.spans[:0], len(all)), slices.Grow(t.flat[:0], len(all))
	for _, r := range all {
		i := s.index.Find(r.id)
		if i == tree.None {
			s.index.Add(r.id)
			t.records, t.spans, t.flat = append(t.records, r), append(t.spans, rules.Span{}), append(t.flat, r.Flat())
			continue
		}
		t.flat[i] = t.flat[i].Plus(r.Flat())
		if t.spans[i].Repeated = max(t.spans[i].Repeated, repetition(r, t.records[i])); byContent(r, t.records[i]) > 0 {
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
