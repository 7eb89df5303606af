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

// decide repairs the span that is ending and those that wait. Calls go first, since
// a tool may copy the call above it, and otherwise children do.
func (t *Tracker) decide(e *ending, entries []rules.Entry, out *Outcome) {
	exports := t.exports(e)
	for _, callsOnly := range [...]bool{true, false} {
		for i := range entries {
			entry := &entries[i]
			if node := t.view.nodeOf(entry); (entry.IsCall || !callsOnly) && e.isUndecided(node) {
				target := exports.Keep(entry)
				t.leave(e, node, &target, out)
			}
		}
	}
	for i := range entries {
		entries[i].Shows = e.log.shows(t.view.nodeOf(&entries[i]))
	}
}

// isUndecided reports whether span i is yet to leave.
func (e *ending) isUndecided(i int32) bool {
	return i == e.node && e.undecided || e.log.nodes[i].read().held.isWaiting()
}

// leave lets span i leave at its target, unless it must wait. It is the span that
// is ending, or one that has been waiting.
func (t *Tracker) leave(e *ending, i int32, target *repair.Target, out *Outcome) {
	n, fact := &e.log.nodes[i], e.log.fact(i)
	held := n.read().held
	waits := t.opts.Release != nil && e.log.mustWait(i, target)
	if waits && i == e.node {
		out.Rewrite = repair.Mark(fact, target) // for when the wait runs out
	}
	if waits {
		return
	}
	rewrite := repair.Plan(t.opts.Table, fact, target)
	if rewrite != nil {
		n.note().rewrite = rewrite
	}
	if i == e.node {
		out.Rewrite, e.undecided = rewrite, false
	} else {
		t.claim(held)
		held.rewrite, out.Released = rewrite, append(out.Released, held)
	}
}

// shows returns the input and output that span i has, with its repair if it has one.
func (t *traceLog) shows(i int32) figure.Pair {
	if rewrite := t.nodes[i].read().rewrite; rewrite != nil {
		return rewrite.Shows(t.fact(i))
	}
	return t.fact(i).Flat()
}

// exported returns what a sum of the standard keys has from span i, as far as the
// span that is ending can rely on it.
func (e *ending) exported(i int32) figure.Pair {
	n := &e.log.nodes[i]
	switch {
	case n.record == noRecord || e.isUndecided(i) || !e.log.records[n.record].delivery.precedes(e.delivery):
		return figure.Pair{}
	case n.read().rewrite != nil && !n.read().rewrite.AsItIs:
		return e.log.shows(i)
	}
	return e.log.fact(i).Standard
}

// Exported tells a repair what a span has left with. One that has no account has been folded.
func (t *Tracker) Exported(e *rules.Entry) figure.Pair {
	if e.Account != nil {
		return t.ending.exported(t.view.nodeOf(e))
	}
	if i := t.ending.log.index.Find(e.ID); i != tree.None {
		return t.ending.exported(i)
	}
	return figure.Pair{}
}

func (t *Tracker) exports(e *ending) repair.Exports {
	return repair.Exports{Exporter: t, Short: e.log.folded.short(e.delivery), CanWait: t.opts.Release != nil, Strict: t.opts.Policy.Strict}
}

// mustWait reports whether it is too early for span i to leave at its target.
func (t *traceLog) mustWait(i int32, target *repair.Target) bool {
	fact := t.fact(i)
	if !fact.Usage.Any() || !fact.Flat().Any() {
		return false
	}
	return target.Shows(fact).Any() && t.awaitsProof(i) || target.Tentative && t.hasOpenAround(i)
}

// awaitsProof reports whether a span that has yet to leave may show the figure of
// span i to be a copy. A call can only repeat what is beneath it. A total may also
// hold calls beside it, and a tool may copy even the call that it runs in.
func (t *traceLog) awaitsProof(i int32) bool {
	switch fact := t.fact(i); {
	case t.open == 0:
		return false
	case fact.Role == dialect.Tool:
		return true
	case rules.MayBeCall(fact):
		return t.hasOpenBeneath(i) || t.hasWaitingBeneath(i)
	}
	return t.hasOpenAround(i) || t.hasWaitingBeneath(i)
}

// hasOpenAround reports whether a span is open that is no ancestor of span i.
func (t *traceLog) hasOpenAround(i int32) bool { return t.open > maxClimb || t.open > t.openAbove(i) }

func (t *traceLog) openAbove(i int32) (n int) {
	for a := range t.ancestors(i) {
		if t.nodes[a].state == open {
			n++
		}
	}
	return n
}

// maxScanned bounds the search for a descendant that has yet to leave.
const maxScanned = 512

func (t *traceLog) hasOpenBeneath(i int32) bool {
	return t.hasBeneath(i, func(n *node) bool { return n.state == open })
}

func (t *traceLog) hasWaitingBeneath(i int32) bool {
	return len(t.waiting) > 0 && t.hasBeneath(i, func(n *node) bool { return n.read().held.isWaiting() })
}

// hasBeneath looks among the spans that started after span i, the latest first.
func (t *traceLog) hasBeneath(i int32, test func(*node) bool) bool {
	if !t.nodes[i].hasChild {
		return false
	}
	for j := int32(len(t.nodes)) - 1; j > max(i, int32(len(t.nodes))-maxScanned); j-- {
		if test(&t.nodes[j]) && t.isUnder(j, i) {
			return true
		}
	}
	return false
}

// endWaits returns the spans that have nothing left to wait for, now that span i has
// ended. Unless few spans are open, only its ancestors can be among them.
func (t *traceLog) endWaits(i int32) (over []int32) {
	if len(t.waiting) == 0 {
		return nil
	}
	candidates := slices.Collect(t.ancestors(i))
	if t.open <= maxClimb || len(t.waiting) > MaxHeld {
		candidates = t.stillWaiting()
	}
	return slices.DeleteFunc(candidates, func(j int32) bool { return !t.nodes[j].read().held.isWaiting() || t.awaitsProof(j) })
}

// stillWaiting takes the spans that have left off the list, and returns the rest.
func (t *traceLog) stillWaiting() (nodes []int32) {
	t.waiting = slices.DeleteFunc(t.waiting, func(id trace.SpanID) bool {
		i := t.index.Find(id)
		if i == tree.None || !t.nodes[i].read().held.isWaiting() {
			return true
		}
		nodes = append(nodes, i)
		return false
	})
	return nodes
}
