package live

import (
	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/repair"
	"github.com/genaiusage/genaiusage/internal/rules"
)

// decide repairs the span that is ending and those that wait, children first.
func (s *shard) decide(e ending, entries []rules.Entry, out *Outcome) {
	exported := s.exported(e.log)
	if n := &e.log.nodes[e.node]; n.state == logged {
		n.note().kept = new(figure.Figure) // until its turn comes, it has left with nothing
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
	mustWait := s.opts.Release != nil && keep.Any() && e.log.awaitsProof(i)
	switch held := n.read().held; {
	case i == e.node && mustWait:
		out.Held = true
		n.note().kept = new(figure.Figure)
	case i == e.node:
		out.Rewrite = repair.Plan(s.opts.Table, fact, &keep)
		n.keep(fact, repair.Leaves(fact, keep))
	case !mustWait && held.claim():
		held.rewrite, out.Released = repair.Plan(s.opts.Table, fact, &keep), append(out.Released, held)
		n.keep(fact, repair.Leaves(fact, keep))
	}
}

// hold makes the ending span wait. It leaves unchanged if there is no room, or the wait runs out.
func (s *shard) hold(e ending, out *Outcome) {
	n, fact := &e.log.nodes[e.node], e.log.fact(e.node)
	n.note().held = s.waiting.hold(e.span, out.Findings)
	n.keep(fact, fact.Flat().Figure())
	if out.Held = n.notes.held != nil; out.Held {
		out.Findings, e.log.hasHeld = nil, true
	}
}

// keep notes the usage that the span of fact leaves with.
func (n *node) keep(fact *dialect.Fact, usage figure.Figure) {
	if usage != fact.Usage || n.read().kept != nil {
		kept := usage
		n.note().kept = &kept
	}
}

// exported tells a repair what the spans of the view have left with.
func (s *shard) exported(log *traceLog) repair.Exported {
	return func(e *rules.Entry) figure.Figure {
		switch notes := log.nodes[s.view.nodeOf(e)].read(); {
		case notes.held.isWaiting():
			return figure.Figure{}
		case notes.kept != nil:
			return *notes.kept
		}
		return e.Fact.Usage
	}
}
