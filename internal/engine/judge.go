package engine

import (
	"github.com/genaiusage/genaiusage/internal/dialect"
)

// judge applies the rules to nodes, children first.
type judge struct {
	cfg *Config
	// streaming is whether a judged span has left, so that only the span that
	// is ending can give way, and whether open spans may still be anything.
	streaming bool
	// across is what an Analysis knows beyond one trace. It is nil until the
	// calls have been found.
	across *across
	raised []raised
	spare  []*sums
}

// raised is a finding in compact form.
type raised struct {
	span, related *node
	why           note
}

// raise reports a finding, once for each span and rule.
func (j *judge) raise(n, related *node, why note) {
	bit := uint16(1) << notes[why].rule
	if n.is(genAI) {
		if n.raised&bit != 0 {
			return
		}
		n.raised |= bit
	}
	j.raised = append(j.raised, raised{n, related, why})
}

// defers reports whether judging n must wait until all calls have been found.
func (j *judge) defers(n *node) bool {
	n.trace.unsettled = true
	return !j.streaming && j.across == nil
}

func (j *judge) sumsOf(n *node) *sums {
	if n.sums == nil {
		if last := len(j.spare) - 1; last >= 0 {
			n.sums, j.spare = j.spare[last], j.spare[:last]
		} else {
			n.sums = new(sums)
		}
	}
	return n.sums
}

// maxSpare bounds the sums that are kept for reuse.
const maxSpare = 256

func (j *judge) release(n *node) {
	if n.sums != nil && len(j.spare) < maxSpare {
		n.sums.reset()
		j.spare = append(j.spare, n.sums)
	}
	n.sums = nil
}

// enlist places n, and adds it to the lists of its trace.
func (j *judge) enlist(n *node) {
	t := n.trace
	j.place(n)
	switch {
	case n.role == dialect.Tool:
		t.tools = append(t.tools, n)
		return
	case n.is(isCall):
		t.calls = insertByEnd(t.calls, n)
	case n.usage.Any() && n.role != dialect.Call:
		t.wrappers = insertByEnd(t.wrappers, n)
	}
	if n.callID != 0 {
		t.tagged = append(t.tagged, n)
	}
}

// insertByEnd keeps a list in end order, although spans may come late.
func insertByEnd(list []*node, n *node) []*node {
	list = append(list, n)
	for i := len(list) - 1; i > max(0, len(list)-maxWindow) && list[i-1].End > n.End; i-- {
		list[i-1], list[i] = n, list[i-1]
	}
	return list
}

// settle decides what a placed node counts for.
func (j *judge) settle(n *node) {
	if n.group != nil {
		n.group.paid = n.group.paid.Beyond(&n.counted)
	}
	clear(n.counted[:])
	if n.sums != nil {
		n.sums.copied, n.sums.surplus = tally{}, tally{}
	}
	switch {
	case n.is(isCall):
		j.count(n)
	case n.usage.Any():
		j.explain(n)
	}
}

// handUp adds n to the sums of its ancestors. Those that were judged before n
// ended are judged again.
func (j *judge) handUp(n *node) {
	n.state |= settled
	if !n.contributes() {
		return
	}
	switch a, via := n.above(); {
	case a == nil:
	case a.is(settled):
		var change sums
		n.lift(&change, via, 1)
		j.revise(a, &change, n)
	default:
		n.lift(j.sumsOf(a), via, 1)
	}
	if !j.streaming || n.passive() {
		j.release(n)
	}
}

// revise carries the change that a late span makes up through judged ancestors.
func (j *judge) revise(a *node, change *sums, late *node) {
	for range maxClimb {
		if a == nil {
			return
		}
		if change.witness == a {
			j.raise(a, nil, treeCycle)
			return
		}
		if !a.is(settled) {
			j.sumsOf(a).merge(change, direct, 1)
			return
		}
		next, via := a.above()
		var passed sums
		before, why := a.keeps(), a.why
		a.lift(&passed, via, -1)
		j.sumsOf(a).merge(change, direct, 1)
		j.place(a)
		j.settle(a)
		a.lift(&passed, via, 1)
		j.reportAgain(a, late, why, before)
		if passed.neutral() && a.metered() {
			return
		}
		a, *change = next, passed
	}
}
