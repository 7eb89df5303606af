package engine

import (
	"cmp"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
)

// claim is the figure of a span that is no call, set against what is beneath it.
type claim struct {
	*node
	tally
	below    *sums
	own, all reach
}

// explain judges the figure of a span that is no call. The first case that
// fits decides.
func (j *judge) explain(n *node) {
	c := newClaim(n)
	n.witness, n.twin, n.doubt = c.below.witness, nil, figure.Pair{}
	if n.witness == nil && n.role != dialect.Tool {
		n.twin = c.below.elsewhere
	}
	n.beneath = c.recorded(c.all).pair()
	if n.has(dialect.Aggregated) && c.hasOwn() && countUpTo(&c.below.unmetered, c.own) == 0 {
		// No backend sums these keys, so they only stand in for calls without usage.
		n.why = none
		return
	}
	if m := c.matchBeneath(tally{}); m != noMatch {
		j.explainMatch(&c, m)
		return
	}
	if j.defers(n) {
		return
	}
	if n.role == dialect.Tool {
		j.explainTool(&c)
		return
	}
	strays := j.strays(n)
	own := c.recorded(c.own)
	switch {
	case j.explainByStrays(&c, &strays):
	case c.fitsIn(own) && c.hasOwn() || c.isLastOfSeveral():
		n.why, n.beneath = nestedPartial, own.pair()
	case !own.empty() && j.isRunningTotal(&c):
		n.why = nestedRunning
		j.sumsOf(n).surplus = c.beyond(own)
	default:
		j.explainExcess(&c, &strays)
	}
}

func newClaim(n *node) claim {
	s := n.below()
	c := claim{node: n, tally: tallyOf(&n.usage, n.flags), below: s, own: direct, all: viaTool}
	switch {
	case n.role == dialect.Call:
		c.all = direct // beyond a tool or an agent are separate bills
	case s.calls[n.kind()][direct] > 0 || !c.recorded(direct).empty():
	case n.role != dialect.Agent || s.calls[n.kind()][viaAgent] > 0 || s.witness != nil && s.witness.Scope != n.Scope:
		// It wraps agents. An agent over its own kind, with no call span in
		// sight, is a hand-off instead, and has calls of its own.
		c.own = viaAgent
	}
	return c
}

func (c *claim) hasOwn() bool { return !c.recorded(c.own).empty() }

// recorded returns the least that the calls within r can amount to: a copy may
// be of a call that is counted there too.
func (c *claim) recorded(r reach) tally {
	counted, copied := c.below.upTo(r, c.kind()), c.below.upTo(r, c.kind().copies())
	return counted.plus(copied.beyond(counted))
}

// atMost returns the most that the calls within r can amount to.
func (c *claim) atMost(r reach) tally {
	return c.below.upTo(r, c.kind()).plus(c.below.upTo(r, c.kind().copies()))
}

type match uint8

const (
	noMatch match = iota
	// The outputs are equal in all that follow.
	addsCache    // the claim has the cache that the calls leave out
	withoutCache // the claim leaves out cache
	equal
)

func (c *claim) compare(t tally) match {
	if t.empty() || c.usage[figure.Output].OK() && c.out != t.out {
		return noMatch
	}
	switch d := c.in - t.in; {
	case d == 0 || !c.usage[figure.Input].OK():
		return equal
	case t.out == 0:
	case d < 0 && -d <= max(c.cache, t.cache):
		return withoutCache
	case d > 0 && d <= c.in-c.shown.In.N():
		return equal // it was raised for cache that some of its calls held already
	case d == t.open:
		return addsCache
	}
	return noMatch
}

// matchBeneath compares the claim with extra plus each sum that a producer may
// mean by a total, and keeps the closest in beneath.
func (c *claim) matchBeneath(extra tally) (best match) {
	s := c.below
	for r := direct; r <= c.all; r++ {
		base := s.upTo(r, c.kind()).plus(extra)
		if c.compare(base) == equal {
			c.settleOn(base, r)
			return equal
		}
		other := c.kind().other()
		options := [...]tally{{}, s.upTo(r, c.kind().copies()), s.upTo(r, other), s.upTo(r, other.copies())}
		if countUpTo(&s.unmetered, r) == 0 { // else the calls without usage explain more
			options[0] = s.upTo(r, surplus)
		}
	subsets:
		for set := range 1 << len(options) {
			t := base
			for i, option := range options {
				if set>>i&1 != 0 {
					if option.empty() {
						continue subsets
					}
					t = t.plus(option)
				}
			}
			if m := c.compare(t); m > best {
				best = m
				c.settleOn(t, r)
			}
		}
	}
	return best
}

// settleOn notes the sum that explains the claim, and how far it reaches.
func (c *claim) settleOn(sum tally, r reach) {
	c.beneath = sum.pair()
	if c.state &^= wide; r == viaTool {
		c.state |= wide
	}
}

func (j *judge) explainMatch(c *claim, m match) {
	switch {
	case c.role == dialect.Tool || m == equal:
		c.why = nestedRestated
	case m == withoutCache:
		c.why = nestedPartial
	default:
		c.why = nestedFuller
		c.counted[figure.Input] = c.usage[figure.Input].Beyond(c.beneath.In)
	}
}

// isLastOfSeveral reports whether the claim repeats the last agent beneath it.
func (c *claim) isLastOfSeveral() bool {
	w := c.witness
	return w != nil && c.below.distance == viaAgent && c.compare(tallyOf(&w.usage, 0)) == equal
}

// explainTool judges usage on a tool span that is not the sum of its calls.
func (j *judge) explainTool(c *claim) {
	source := j.mirrorSource(c.node)
	switch {
	case source != nil:
		c.why, c.twin = mirrored, source
	case c.has(dialect.NamesModel) && c.recorded(direct).empty():
		c.why, c.counted = toolIsCall, c.usage
		return
	default:
		c.why, c.doubt = mirroredUnproven, c.usage.Pair()
	}
	j.sumsOf(c.node).surplus = c.tally
}

// explainExcess judges a figure that holds more than the span's own calls.
func (j *judge) explainExcess(c *claim, strays *strays) {
	excess := c.beyond(c.recorded(c.own))
	// The lowest reading has the claim cover as much as can fit in it.
	covered, r := c.atMost(c.own), c.own
	for wider := c.own; wider <= c.all; wider++ {
		for _, t := range [...]tally{c.recorded(wider), c.atMost(wider)} {
			if t.fitsIn(c.plus(tally{in: c.open})) {
				covered, r = t, wider
			}
		}
	}
	c.settleOn(covered, r)
	if c.in > c.shown.In.N() {
		covered.in += covered.open // it may have been raised for cache that those calls hold
	}
	sure := c.beyond(covered)
	covers := countUpTo(&c.below.unmetered, c.own) > 0 || c.hasOwn() && countUpTo(&c.below.unmetered, r) > 0
	if covers || !strays.most().empty() {
		sure = sure.beyond(j.earlierTotal(c, sure)).beyond(strays.most())
	}
	switch {
	case covers:
		c.why = nestedCovers
	case c.hasOwn():
		c.why, sure = nestedExcess, tally{}
	case !covered.empty():
		c.why = nestedMayContain
	default:
		c.why = separateOrMirrored(c.node)
	}
	if sure.in == c.in && sure.out == c.out {
		c.counted, c.twin = c.usage, nil
		return
	}
	c.counted, c.doubt = sure.pair().Figure(), excess.beyond(sure).pair()
	if c.witness == nil {
		c.twin = cmp.Or(strays.example, c.twin)
	}
	j.sumsOf(c.node).surplus = c.beyond(covered).beyond(sure)
}

// separateOrMirrored explains a figure that stands by itself.
func separateOrMirrored(n *node) note {
	w := n.witness
	switch {
	case w == nil:
		return none
	case w.role != dialect.Tool || w.why != mirrored && w.why != mirroredUnproven:
		return nestedSeparate
	case w.why == mirrored || w.shown == n.shown:
		return nestedMirrored
	}
	return nestedMayMirror
}

// explainCall judges a call that has usage beneath it.
func (j *judge) explainCall(n *node) {
	if n.is(isLayer) {
		inner := n.sums.only[n.kind()]
		if inner.usage.Any() {
			n.witness = inner
		} else if n.sums.distance > direct {
			n.why = separateOrMirrored(n)
			return
		}
		n.beneath = n.witness.usage.Pair()
		switch own := n.usage.Pair(); {
		case own.Same(n.beneath):
			n.why = nestedRestated
		case own.Size() < n.beneath.Size():
			n.why = nestedPartial
		default:
			n.why = nestedFuller
		}
		return
	}
	n.why, n.beneath = separateOrMirrored(n), n.witness.usage.Pair()
	// A tool that names a model may report a part of this call.
	own, tools := tallyOf(&n.usage, 0), n.sums.upTo(viaTool, toolCalls)
	if n.group != nil || tools.empty() || !tools.fitsIn(own) || j.defers(n) {
		return
	}
	n.counted, n.beneath = own.beyond(tools).pair().Figure(), tools.pair()
	if n.why, n.doubt = nestedRestated, (figure.Pair{}); n.counted.Any() {
		n.why, n.doubt = nestedMayContain, tools.pair()
	}
}
