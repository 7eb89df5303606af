package engine

import (
	"cmp"
	"slices"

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
		for _, m := range n.records(&[1]*node{n}) {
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

// sameInput reports whether two inputs are equal, or differ by exactly the cache.
func sameInput(a, b *figure.Figure) bool {
	d := abs(a[figure.Input].N() - b[figure.Input].N())
	return a[figure.Input].OK() && b[figure.Input].OK() &&
		(d == 0 || d == a.Cache() || d == b.Cache() || d == a[figure.CacheRead].N() || d == b[figure.CacheRead].N())
}

// sameOutput reports whether two outputs are equal, or differ by exactly the reasoning.
func sameOutput(a, b *figure.Figure) bool {
	d := abs(a[figure.Output].N() - b[figure.Output].N())
	return d == 0 || d == a[figure.Reasoning].N() || d == b[figure.Reasoning].N()
}

// evidence is how sure it is that two records are of one call.
type evidence uint8

const (
	noEvidence evidence = iota
	weak                // one input or output in common, or a replay
	agreeing            // both counts in common, but ids differ or traces do
	strong
	simultaneous // strong, and they start and end together
	sameID
)

func conflict(a, b uint64) bool { return a != 0 && b != 0 && a != b }

// callEvidence weighs two call records, of which b ended no later than a.
func callEvidence(a, b *node) evidence {
	x, y := a.full(), b.full()
	sameScope, oneTrace := a.Scope == b.Scope, a.trace == b.trace
	if a.key != 0 && a.key == b.key {
		agree := sameInput(x, y) && sameOutput(x, y)
		collides := x[figure.Input].OK() && y[figure.Input].OK() && !sameInput(x, y) && (sameScope || !oneTrace)
		switch {
		case overlap(a, b) && !collides:
			return sameID
		case agree && a.Start >= b.End && a.duration() < b.duration()/10:
			return weak
		}
	}
	if sameScope || a.kind() != b.kind() || !overlap(a, b) {
		return noEvidence
	}
	nested, oneModel := a.within(b) || b.within(a), !conflict(a.subject, b.subject)
	provable := oneTrace && nested && !conflict(a.key, b.key)
	if !x.Any() || !y.Any() {
		if provable && oneModel && distance(a, b) <= max(a.duration(), b.duration())/2 {
			return strength(a, b)
		}
		return noEvidence
	}
	input, output := sameInput(x, y), sameOutput(x, y)
	long := x[figure.Output].N() > 1
	switch {
	case input && output && provable && (oneModel || long):
		return strength(a, b)
	case !oneModel:
	case input && output && (oneTrace || a.driftsFrom(b) || b.driftsFrom(a)):
		return agreeing
	case oneTrace && (input || long && x[figure.Output] == y[figure.Output]):
		return weak
	}
	return noEvidence
}

func strength(a, b *node) evidence {
	if distance(a, b) <= 2*slack {
		return simultaneous
	}
	return strong
}

func (n *node) driftsFrom(m *node) bool { return n.is(adrift) && n.labels.service == m.labels.service }

// maxPeers bounds every look back over a list, so that no step is quadratic.
const maxPeers = 128

func lastOf(list []*node, n int) []*node { return list[max(0, len(list)-n):] }

// pair joins n with the closest of the earlier records that is one call with it
// on at least the given evidence, and returns that record.
func (j *judge) pair(n *node, earlier []*node, least evidence) *node {
	var match *node
	found, past := least, 0
	earlier = lastOf(earlier, maxPeers)
	for i := len(earlier) - 1; i >= 0; i-- {
		p := earlier[i]
		if p.End < n.Start-slack {
			if past++; past > maxReplay {
				break
			}
		}
		oneID := p.key == n.key && p.key != 0
		if match != nil && (found == sameID || found == simultaneous && n.key == 0) && n.End-p.End >= distance(n, match) {
			break // nothing further back can be closer
		}
		if p == n || p.Scope == n.Scope && !oneID || n.sameGroup(p) || !oneID && shareScope(n, p) {
			continue
		}
		var e evidence
		if n.role == dialect.Tool {
			e = toolEvidence(n, p)
		} else if p.state&(isCall|gaveUp) == isCall {
			if e = callEvidence(n, p); e > agreeing && e != sameID && idsDiffer(n, p) {
				e = agreeing
			}
		}
		closer := match == nil || e > found || distance(n, p) < distance(n, match)
		if e >= found && closer && (oneID || !related(n, p)) {
			match, found = p, e
		}
	}
	if match != nil {
		j.unite(match, n, found)
	}
	return match
}

// maxReplay is how many records back a replay is looked for.
const maxReplay = 16

// shareScope reports whether one scope has a record in the groups of both: it
// makes one record a call, so those are two calls.
func shareScope(a, b *node) bool {
	for _, x := range a.records(&[1]*node{a}) {
		for _, y := range b.records(&[1]*node{b}) {
			if x.Scope == y.Scope {
				return true
			}
		}
	}
	return false
}

// idsDiffer reports whether the groups of a and b have response ids, and none in common.
func idsDiffer(a, b *node) (differ bool) {
	for _, x := range a.records(&[1]*node{a}) {
		for _, y := range b.records(&[1]*node{b}) {
			if x.key != 0 && x.key == y.key {
				return false
			}
			differ = differ || conflict(x.key, y.key)
		}
	}
	return differ
}

// confirm ends the doubt about a weak twin in the group of n, which has just
// ended, once a layer around one of the two has the other's response id.
func (j *judge) confirm(n *node) {
	records := n.records(nil)
	for _, m := range records {
		proves := func(a *node) bool {
			return a.key != 0 && (a.key == m.twin.key && related(a, m) || a.key == m.key && related(a, m.twin))
		}
		if !m.is(weakTwin) || m.twin == nil || !slices.ContainsFunc(records, proves) {
			continue
		}
		m.state, m.doubt = m.state&^weakTwin, figure.Pair{}
		if m != n {
			m.state |= overtaken
			m.raised &^= 1 << DuplicateCall
			j.reportCopies(m)
		}
	}
}

func (n *node) records(alone *[1]*node) []*node {
	if n.group == nil {
		return alone[:]
	}
	return lastOf(n.group.members, 8)
}

// unite joins two unrelated records, and marks the one that gives way.
func (j *judge) unite(earlier, later *node, e evidence) {
	first, copied := earlier.best(), later
	if !j.streaming {
		if copied = later.best(); betterPlaced(copied, first) {
			first, copied = copied, first
		}
	}
	x, y := earlier.full(), later.full()
	if x.Any() && y.Any() || later.role == dialect.Tool {
		copied.twin = first
		copied.state &^= weakTwin
	}
	if e <= agreeing {
		copied.state |= weakTwin
		copied.doubt = copied.doubt.Plus(figure.Pair{In: min(x[figure.Input], y[figure.Input]), Out: min(x[figure.Output], y[figure.Output])})
	}
	join(earlier, later)
	later.group.best = first
	if later.role != dialect.Tool {
		earlier.trace.unsettled, later.trace.unsettled = true, true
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
