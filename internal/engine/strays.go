package engine

import (
	"slices"
	"sort"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
)

// across is what the rules may know beyond one trace. Lists are in end order.
type across struct {
	adrift  map[string][]*node // calls at the root of their traces, by service
	reports map[uint64][]*node // wrappers with usage, by agent
	strays  []*node            // where those of the trace at hand are looked for
}

// strays is the usage in a span's time window that is not beneath it, and that
// no other agent accounts for.
type strays struct {
	loose       tally // calls of its trace
	embeddings  tally
	orphans     tally // all else in the trees of its trace that lost their parent
	adrift      tally // calls in traces of their own
	example     *node
	provisional bool // whether an open span may turn out to own them
}

// most returns all that the strays could explain.
func (s *strays) most() tally {
	if s.provisional {
		return tally{}
	}
	return s.loose.plus(s.orphans).plus(s.adrift)
}

// maxWindow bounds the spans that are looked at for one figure.
const maxWindow = 512

// endedBy returns the last spans of list that ended by the given time.
func endedBy(list []*node, end int64) []*node {
	if len(list) > 0 && list[len(list)-1].End > end {
		list = list[:endIndex(list, end)]
	}
	return lastOf(list, maxWindow)
}

// inWindow calls visit on the counted spans of list that lie inside n in time.
func inWindow(list []*node, n *node, visit func(*node, tally)) {
	for _, p := range slices.Backward(endedBy(list, n.End+slack)) {
		if p.End < n.Start {
			return
		}
		// The slack must not let in a short call that is wholly outside.
		if p.best() != p || p == n || !p.within(n) || !overlap(p, n) {
			continue
		}
		if p.is(isCall) {
			visit(p, tallyOf(p.full(), p.flags))
		} else {
			visit(p, tallyOf(&p.counted, p.flags))
		}
	}
}

func (j *judge) strays(n *node) (s strays) {
	if n.role == dialect.Call {
		return s
	}
	homes := make([]*node, 1, 8) // nil, and the homes above n
	for h := n.home(); h != nil && len(homes) < cap(homes); h = h.home() {
		homes = append(homes, h)
	}
	add := func(to *tally, p *node, t tally) {
		if p.kind() != n.kind() {
			to = &s.embeddings
		}
		if *to = to.plus(t); !t.empty() {
			s.example = p
		}
	}
	visit := func(p *node, t tally) {
		switch {
		case p.is(isCall) && (slices.Contains(homes, p.home()) || !p.home().is(read|open)):
			if !p.under(n) && !p.copiedUnder(n) {
				add(&s.loose, p, t)
			}
		case p.is(orphaned) && p.root != n.root:
			add(&s.orphans, p, t)
		}
	}
	s.provisional = j.streaming
	if j.streaming {
		inWindow(n.trace.calls, n, visit)
		return s
	}
	inWindow(j.across.strays, n, visit)
	inWindow(j.across.adrift[n.labels.service], n, func(p *node, t tally) {
		if p.Scope != n.Scope && p.trace != n.trace && !p.copiedUnder(n) {
			add(&s.adrift, p, t)
		}
	})
	return s
}

// revisit judges again the totals that left counting for something, when n, which
// has just ended, may be one of their strays, show where those hang, or be the
// earlier report that a running total holds.
func (j *judge) revisit(n *node) {
	for _, w := range lastOf(n.trace.wrappers, maxReplay) {
		bears := overlap(w, n) || n.key == w.key && n.Start < w.Start
		if bears && w != n && (w.counted.Any() || w.doubt.Any()) && !w.is(frozen) {
			j.revise(w, &sums{}, n)
		}
	}
}

// copiedUnder reports whether the call of n has a record beneath a.
func (n *node) copiedUnder(a *node) bool {
	return n.group != nil && slices.ContainsFunc(n.records(), func(m *node) bool { return m.under(a) })
}

// explainByStrays reports whether the claim restates calls that are, at least
// in part, not beneath it.
func (j *judge) explainByStrays(c *claim, s *strays) bool {
	if s.example == nil {
		return false
	}
	// A sub-agent may have accounted for some of the loose calls.
	taken := c.below.upTo(viaTool, c.kind().copies()).minus(c.below.upTo(direct, c.kind().copies()))
	for _, candidate := range [...]struct{ near, adrift tally }{
		{near: s.loose},
		{near: s.loose.beyond(taken)},
		{near: s.loose.plus(s.orphans)},
		{near: s.loose, adrift: s.adrift},
		{adrift: s.adrift},
	} {
		for _, more := range [...]tally{{}, s.embeddings} {
			extra := candidate.near.plus(candidate.adrift).plus(more)
			if extra.empty() || c.matchBeneath(extra) < withoutCache {
				continue
			}
			c.why, c.doubt = nestedRestated, candidate.adrift.pair()
			if c.witness == nil {
				c.twin = s.example
			}
			j.sumsOf(c.node).copied = extra
			return true
		}
	}
	return false
}

// earlier calls visit on what the agent of n reported before, latest first,
// until it returns true.
func (j *judge) earlier(n *node, visit func(tally) bool) bool {
	list := n.trace.wrappers
	if j.across != nil {
		list = j.across.reports[n.key]
	}
	for _, p := range slices.Backward(endedBy(list, n.Start+slack)) {
		if p != n && p.key == n.key && p.Scope == n.Scope && p.Start < n.Start && visit(tallyOf(&p.usage, p.flags)) {
			return true
		}
	}
	return false
}

// isRunningTotal reports whether the claim is what is beneath it plus an
// earlier report of the same agent.
func (j *judge) isRunningTotal(c *claim) bool {
	least := c.beyond(c.atMost(c.all).plus(c.below.upTo(c.all, surplus)))
	most := c.beyond(c.recorded(direct))
	return j.earlier(c.node, func(t tally) bool {
		return least.out <= t.out && t.out <= most.out && c.matchBeneath(t) >= withoutCache
	})
}

// earlierTotal returns the largest earlier report that an excess could hold.
func (j *judge) earlierTotal(c *claim, excess tally) (largest tally) {
	j.earlier(c.node, func(t tally) bool {
		if t.in < excess.in && t.out < excess.out && t.in+t.out > largest.in+largest.out {
			largest = t
		}
		return false
	})
	return largest
}

// mirrorSource returns a span whose figure the tool span n repeats.
func (j *judge) mirrorSource(n *node) *node {
	same := func(p *node) bool {
		return p != nil && p.metered() && (p.shown == n.shown || sameFigure(&p.usage, &n.usage))
	}
	if a, _ := n.above(); same(a) {
		return a
	}
	if same(n.witness) {
		return n.witness
	}
	// The call that asked for a tool ends before it, and the one that reads its
	// result soon after.
	calls := n.trace.calls
	after := calls[endIndex(calls, n.End):]
	for _, list := range [...][]*node{endedBy(calls, n.End), after[:min(len(after), maxPeers)]} {
		for _, p := range slices.Backward(list) {
			if same(p) {
				return p
			}
		}
	}
	return nil
}

func endIndex(list []*node, end int64) int {
	return sort.Search(len(list), func(i int) bool { return list[i].End > end })
}

func sameFigure(a, b *figure.Figure) bool {
	return a[figure.Output] == b[figure.Output] && (sameInput(a, b) || !b[figure.Input].OK())
}
