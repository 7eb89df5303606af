package engine

import (
	"cmp"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
)

// place decides whether n is a record of a model call. A call span over several
// calls, or over one that it does not match, is left to explain.
func (j *judge) place(n *node) {
	n.state &^= isCall | isLayer
	s, kind := n.below(), n.kind()
	inner := s.calls[kind][direct]
	switch {
	case n.role == dialect.None:
		if n.usage.Any() && s.witness == nil && s.calls == noSums.calls {
			n.state |= isCall
		}
	case n.role != dialect.Call:
	case inner == 0 && s.upTo(direct, kind).empty():
		if n.usage.Any() || !n.has(dialect.Failed) {
			n.state |= isCall
		}
	case inner == 1 && n.usage.Any():
		call := s.only[kind]
		matches := !call.full()[figure.Input].OK() || sameInput(&n.usage, call.full())
		switch {
		case n.sameGroup(call):
			n.state |= isCall | isLayer
		case !matches || j.across != nil:
		case j.streaming && mistaken(n, call):
			n.state |= isCall
		default:
			n.state |= isCall | isLayer
			n.trace.unsettled = true
			join(call, n)
		}
	}
}

// mistaken reports whether a layer, or the call in it, was taken for the twin of
// an equal call before the other had ended. Between them they then hold two calls.
func mistaken(layer, call *node) bool {
	for _, pair := range [...][2]*node{{layer, call}, {call, layer}} {
		n, partner := pair[0], pair[1]
		for _, m := range n.records() {
			if m != n && m.Scope == partner.Scope && m.Scope != n.Scope && !related(m, partner) {
				return true
			}
		}
	}
	return false
}

// group is the records of one call, or of one execution of a tool.
type group struct {
	members []*node
	full    figure.Figure // the fullest figure among them
	ceiling int64         // the greatest total among them
	paid    figure.Figure // what they count for so far
	best    *node         // the best placed
	metered *node         // one that has usage
	// elected is whether best counts for it all. Until then, each record counts
	// for what it adds to those before it.
	elected bool
}

func (n *node) full() *figure.Figure {
	if n.group == nil {
		return &n.usage
	}
	return &n.group.full
}

func (n *node) best() *node {
	if n.group == nil {
		return n
	}
	return n.group.best
}

// members returns every record of the call or execution of n.
func (n *node) members() []*node {
	if n.group == nil {
		return []*node{n}
	}
	return n.group.members
}

// records returns the latest members: few, so that a loop over them is bounded.
func (n *node) records() []*node { return lastOf(n.members(), 8) }

func (n *node) sameGroup(m *node) bool { return n.group != nil && n.group == m.group }

// complete reports whether the call of n has all the usage it should have.
func (n *node) complete() bool {
	f := n.full()
	return f.Whole() || f[figure.Input].OK() && n.has(dialect.Embedding)
}

func (n *node) ownGroup() *group {
	if n.group == nil {
		n.group = &group{members: append(make([]*node, 0, 2), n), full: n.usage, paid: n.counted, best: n}
		if n.usage.Any() {
			n.group.metered = n
		}
		n.group.ceiling = n.usage.Pair().Size() + n.gap
	}
	return n.group
}

// join makes one group of those of a and b.
func join(a, b *node) {
	if a.sameGroup(b) {
		return
	}
	g, h := a.ownGroup(), b.ownGroup()
	best := g.best
	if betterPlaced(h.best, best) {
		best = h.best
	}
	if len(g.members) < len(h.members) {
		g, h = h, g
	}
	for _, n := range h.members {
		n.group = g
	}
	g.members = append(g.members, h.members...)
	g.full.Fill(&h.full)
	g.paid.Add(&h.paid)
	g.ceiling, g.best, g.metered = max(g.ceiling, h.ceiling), best, cmp.Or(g.metered, h.metered)
}

// betterPlaced reports whether a call is better attributed through a than b.
func betterPlaced(a, b *node) bool {
	rank := func(n *node) (r int) {
		if n.has(dialect.MCP) || n.role == dialect.Tool && n.callID == 0 {
			r -= 4
		}
		if h := n.home(); h != nil {
			r++
			if h.home() != nil && n.role != dialect.Tool {
				r++
			}
		}
		return r
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.usage.Pair().Size(), b.usage.Pair().Size())) > 0
}

// count gives a record its share of its call.
func (j *judge) count(n *node) {
	s, g := n.below(), n.group
	n.why, n.witness = none, s.witness
	if n.state &^= incomplete; !n.complete() {
		n.state |= incomplete
	}
	if g == nil {
		n.counted = n.usage
	} else {
		if !g.elected || g.best == n {
			n.counted = g.full.Beyond(&g.paid)
			g.paid.Fill(&g.full)
		}
		// Its ancestors may total the call, wherever it is counted.
		copied := tallyOf(&g.full, 0).minus(tallyOf(&n.counted, 0))
		if n.is(isLayer) {
			copied = copied.minus(s.upTo(direct, n.kind())).minus(s.upTo(direct, n.kind().copies()))
		}
		if !copied.empty() {
			j.sumsOf(n).copied = copied
		}
	}
	if n.witness != nil && n.usage.Any() {
		j.explainCall(n)
	}
}

// unresolved returns what n may count for on top of n.counted.
func (n *node) unresolved() figure.Pair {
	doubt, gap := n.doubt, n.gap
	counts := n.counted.Any() || n.doubt.Any()
	switch g := n.group; {
	case g != nil && n.is(isCall):
		if gap = 0; g.best == n {
			gap = g.ceiling - g.full.Pair().Size()
		}
	case !counts && !n.is(isCall):
		gap = 0
	case n.is(cacheDoubt):
		doubt.In = doubt.In.Plus(figure.Of(n.usage.Cache()))
	}
	// Nothing says which side a gap belongs to.
	return doubt.Plus(figure.Pair{In: figure.Positive(gap), Out: figure.Positive(gap)})
}

// keeps returns what a repaired span shows: only proven copies go.
func (n *node) keeps() figure.Figure {
	// The calls of an agent with aggregated keys have spans, which may yet come.
	if n.is(gaveUp|heldAbove) || n.has(dialect.Aggregated) && n.why != nestedCovers {
		return figure.Figure{}
	}
	if n.is(standsIn) {
		return *n.full()
	}
	keep := n.counted
	if n.role != dialect.Tool && n.doubt.Any() {
		if keep.Pair().Plus(n.doubt).Same(n.usage.Pair()) {
			return n.usage
		}
		doubt := n.doubt.Figure()
		keep.Add(&doubt)
	}
	return keep
}
