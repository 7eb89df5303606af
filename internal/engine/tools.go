package engine

import (
	"slices"

	"github.com/genaiusage/genaiusage/internal/dialect"
)

// toolEvidence weighs two tool spans from different scopes.
func toolEvidence(a, b *node) evidence {
	if conflict(a.subject, b.subject) || conflict(a.callID, b.callID) || !a.within(b) && !b.within(a) {
		return noEvidence
	}
	oneID := a.callID != 0 && a.callID == b.callID
	together := distance(a, b) <= 2*slack+max(a.duration(), b.duration())/10
	switch {
	case oneID && (a.trace == b.trace && overlap(a, b) || together):
		return sameID
	case a.trace == b.trace && a.subject != 0 && a.subject == b.subject && overlap(a, b):
		return strength(a, b)
	}
	return noEvidence
}

// checkTool applies the rules that one tool span can break by itself.
func (j *judge) checkTool(n *node) {
	named, identified := false, n.has(dialect.MCP) // MCP has no call ids
	for _, m := range n.records() {
		named, identified = named || m.subject != 0, identified || m.callID != 0
	}
	if n.has(dialect.Batch) {
		j.raise(n, nil, toolBatched)
	} else if n.has(dialect.Spaced) && j.cfg.Strict {
		j.raise(n, nil, toolSpaced)
	}
	if !named {
		j.raise(n, nil, toolUnnamed)
	}
	if !identified {
		j.raise(n, nil, toolNoID)
	}
}

// checkReuse explains the last of the earlier tool spans that has the id of n.
func (j *judge) checkReuse(n *node, earlier []*node) {
	for _, p := range slices.Backward(lastOf(earlier, maxPeers)) {
		if p.callID != n.callID || p.best() != p || n.sameGroup(p) {
			continue
		}
		n := n
		if n.End < p.End { // it came late
			n, p = p, n
		}
		inner, outer := p, n
		if n.under(p) {
			inner, outer = n, p
		}
		switch {
		case inner.under(outer):
			if conflict(p.subject, n.subject) && !inner.has(dialect.MCP) {
				j.raise(inner, outer, idLeaked)
			}
			continue
		case p.home() != n.home() || callBetween(p, n):
			j.raise(n, p, idReusedAcrossTurns)
		case overlap(p, n) && p.End > n.Start || p.subject != n.subject:
			j.raise(n, p, idReusedInTurn)
		case p.is(superseded):
			continue
		case n.has(dialect.Failed) && !p.has(dialect.Failed):
			j.supersede(n, p)
		default:
			j.supersede(p, n)
		}
		return
	}
}

func (j *judge) supersede(attempt, by *node) {
	attempt.state |= superseded
	attempt.twin = by
	j.raise(attempt, by, toolRetried)
}

// callBetween reports whether their agent called a model between two tools.
func callBetween(first, second *node) bool {
	calls, home := first.trace.calls, second.home()
	calls = calls[endIndex(calls, first.Start):]
	for _, c := range calls[:min(len(calls), maxWindow)] {
		if c.kind() == chats && c.Start >= first.Start && c.Start <= second.Start && c.home() == home {
			return true
		}
	}
	return false
}

// placeID relates a span that has a call id, and is no tool, to the tool call
// with that id: one above it, else the first to end after it began, else the last.
func (j *judge) placeID(n *node, tools []*node) {
	if n.is(linked) {
		return
	}
	var tool *node
	for _, p := range slices.Backward(tools) {
		if p.callID != n.callID {
			continue
		}
		if n.under(p) {
			n.state |= linked
			if n.is(isCall) && !n.is(isLayer) || n.role == dialect.Agent {
				j.raise(n, p, idLeaked)
			}
			return
		}
		if !p.is(superseded) && (tool == nil || p.End > n.Start) {
			tool = p.best()
		}
	}
	if tool == nil || !n.is(isCall) || n.best() != n {
		return
	}
	n.state |= linked
	for other, i := tool.link, 0; other != nil && i < maxPeers; other, i = other.link, i+1 {
		if n.retry == 0 || other.retry == 0 || n.retry == other.retry {
			tool.state |= ambiguous
			j.raise(tool, n, idAmbiguous)
			break
		}
	}
	n.link, tool.link = tool.link, n
}

// checkIDs applies the tool rules to a span that has just ended.
func (j *judge) checkIDs(n *node) {
	t := n.trace
	if n.role != dialect.Tool {
		if n.callID != 0 {
			j.placeID(n, lastOf(t.tools, maxPeers))
		}
		return
	}
	earlier := t.tools[:len(t.tools)-1]
	j.pair(n, earlier, strong)
	j.checkTool(n)
	if n.callID == 0 || n.best() != n {
		return
	}
	j.checkReuse(n, earlier)
	for _, p := range lastOf(t.tagged, maxPeers) {
		j.placeID(p, t.tools[len(earlier):])
	}
}
