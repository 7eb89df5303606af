package engine

import (
	"slices"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
)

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
	for _, x := range a.records() {
		for _, y := range b.records() {
			if x.Scope == y.Scope {
				return true
			}
		}
	}
	return false
}

// idsDiffer reports whether the groups of a and b have response ids, and none in common.
func idsDiffer(a, b *node) (differ bool) {
	for _, x := range a.records() {
		for _, y := range b.records() {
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
	records := n.records()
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
