package live

import (
	"slices"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/repair"
	"github.com/genaiusage/genaiusage/internal/rules"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// decide repairs the span that is ending and those that wait, children first.
func (s *shard) decide(e ending, entries []rules.Entry, out *Outcome) {
	exported := s.exported(e.log)
	if n := &e.log.nodes[e.node]; n.state == logged {
		n.keep(e.log.fact(e.node), figure.Figure{}) // until its turn comes, it has left with nothing
	}
	for i := range entries {
		entry := &entries[i]
		if node := s.view.nodeOf(entry); node == e.node || e.log.nodes[node].read().held.isWaiting() {
			s.leave(e, node, repair.Keep(entry, exported, s.opts.Policy.Strict), out)
		}
	}
}

// leave lets span i leave with keep, unless it must wait. It is the span that is
// ending, or one that has been waiting.
func (s *shard) leave(e ending, i int32, keep figure.Figure, out *Outcome) {
	n, fact := &e.log.nodes[i], e.log.fact(i)
	left := repair.Leaves(fact, keep)
	mustWait := s.opts.Release != nil && left.Any() && e.log.awaitsProof(i)
	switch held := n.read().held; {
	case i == e.node && mustWait:
		out.Held = true
		n.keep(fact, figure.Figure{})
	case i == e.node:
		out.Rewrite = repair.Plan(s.opts.Table, fact, &keep)
		n.keep(fact, left)
	case !mustWait && held.claim():
		held.rewrite, out.Released = repair.Plan(s.opts.Table, fact, &keep), append(out.Released, held)
		n.keep(fact, left)
	}
}

// hold makes the ending span wait. It leaves unchanged if there is no room, or the wait runs out.
func (s *shard) hold(e ending, out *Outcome) {
	n, fact := &e.log.nodes[e.node], e.log.fact(e.node)
	n.note().held = s.waiting.hold(e.span, out.Findings)
	n.keep(fact, fact.Flat().Figure())
	if out.Held = n.notes.held != nil; out.Held {
		out.Findings, e.log.waiting = nil, append(e.log.waiting, e.log.index.IDs[e.node])
	}
}

// keep notes the usage that the span of fact leaves with.
func (n *node) keep(fact *dialect.Fact, usage figure.Figure) {
	if usage != fact.Usage || n.read().repaired {
		notes := n.note()
		notes.kept, notes.repaired = usage, true
	}
}

// exported tells a repair what the spans of the view have left with.
func (s *shard) exported(log *traceLog) repair.Exported {
	return func(e *rules.Entry) figure.Figure {
		switch notes := s.notesOf(log, e); {
		case notes.held.isWaiting():
			return figure.Figure{}
		case notes.repaired:
			return notes.kept
		}
		return e.Fact.Usage
	}
}

// awaitsProof reports whether a span that is still open may show the figure of
// span i to be a copy. A call can only repeat what is beneath it. A total may also
// hold calls beside it, and a tool may copy even the call that it runs in.
func (t *traceLog) awaitsProof(i int32) bool {
	switch fact := t.fact(i); {
	case t.open == 0:
		return false
	case fact.Role == dialect.Tool:
		return true
	case rules.MayBeCall(fact):
		return t.hasOpenBeneath(i)
	}
	openAbove := 0
	for a := range t.ancestors(i) {
		if t.nodes[a].state == open {
			openAbove++
		}
	}
	return t.open > openAbove
}

// maxOpenScanned bounds the search for an open descendant.
const maxOpenScanned = 512

func (t *traceLog) hasOpenBeneath(i int32) bool {
	if !t.nodes[i].hasChild {
		return false
	}
	for j := int32(len(t.nodes)) - 1; j > max(i, int32(len(t.nodes))-maxOpenScanned); j-- {
		if t.nodes[j].state == open && t.isUnder(j, i) {
			return true
		}
	}
	return false
}

// endWaits takes off the list, and returns, the spans that have nothing left to wait for.
func (t *traceLog) endWaits() (over []int32) {
	t.waiting = slices.DeleteFunc(t.waiting, func(id trace.SpanID) bool {
		i := t.index.Find(id)
		if i == tree.None || !t.nodes[i].read().held.isWaiting() {
			return true
		}
		if t.awaitsProof(i) {
			return false
		}
		over = append(over, i)
		return true
	})
	return over
}
