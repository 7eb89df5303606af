package engine

import (
	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
)

// report raises the usage findings of a settled node.
func (j *judge) report(n *node) {
	j.reportCopies(n)
	if why := n.missing(); why != none {
		j.raise(n, nil, why)
	}
	counts := n.counted.Any()
	switch {
	case n.has(dialect.Unbilled) && n.shown.Size() > 0:
		j.raise(n, nil, usageUnbilled)
	case n.has(dialect.AddedTwice):
		j.raise(n, nil, partAddedTwice)
	case n.suspect():
		j.raise(n, nil, counterSuspect)
	case n.has(dialect.Invalid):
		j.raise(n, nil, counterInvalid)
	case n.gap > 0 && n.unresolved().Out.N() > n.doubt.Out.N():
		j.raise(n, nil, totalUnexplained)
	}
	switch {
	case !counts && !n.is(isCall) || n.has(dialect.Aggregated):
	case n.usage[figure.Input] > n.shown.In || n.usage[figure.Output] > n.shown.Out:
		j.raise(n, nil, partOutside)
	case n.is(cacheDoubt) && n.group == nil:
		j.raise(n, nil, cacheMaybeOutside)
	}
}

func (j *judge) reportTool(n *node) {
	switch n.why {
	case none:
		return
	case nestedRestated:
		if n.witness != nil {
			j.raise(n, n.witness, n.why)
		}
		return
	case mirrored:
		j.raise(n, n.twin, n.why)
	case mirroredUnproven:
		j.raise(n, nil, n.why)
	}
	switch {
	case n.witness == nil:
	case n.why == toolIsCall:
		j.raise(n, n.witness, nestedSeparate)
	default:
		j.raise(n, n.witness, nestedOnTool)
	}
}

// reportCopies raises the findings about usage that stands on several spans.
func (j *judge) reportCopies(n *node) {
	if n.has(dialect.Aggregated) {
		if n.counted.Any() && n.why != nestedCovers {
			j.raise(n, nil, totalAggregatedOnly)
		}
		return
	}
	if n.role == dialect.Tool {
		j.reportTool(n)
		return
	}
	if n.witness != nil && n.why != none {
		j.raise(n, n.witness, n.why)
	}
	switch {
	case n.twin == nil:
	case n.is(weakTwin):
		j.raise(n, n.twin, callMaybeTwice)
	case n.is(isCall):
		j.raise(n, n.twin, callTwice)
	case n.doubt.Any():
		j.raise(n, n.twin, totalMaybeBeside)
	default:
		j.raise(n, n.twin, totalBeside)
	}
}

// missing explains a span whose usage is not all there.
func (n *node) missing() note {
	switch {
	case !n.is(isCall):
		// A total that lacks its output, or has more output for no more input.
		rest := n.counted.Pair().Plus(n.doubt)
		if n.role != dialect.Tool && !n.has(dialect.Embedding) && rest.Any() && (!rest.In.OK() || !n.usage[figure.Output].OK()) {
			return totalPartlyMetered
		}
		return none
	case n.best() != n || n.complete():
		return none
	case n.has(dialect.Truncated):
		return callTruncated
	case n.full().Any():
		return callPartlyMetered
	case n.has(dialect.Zeros):
		return callZeros
	}
	return callUnmetered
}

// suspect reports whether n counts for a figure that cannot be right.
func (n *node) suspect() bool { return n.has(dialect.Suspect) && n.is(isCall) && n.counted.Any() }

// unknown reports whether the usage of n is missing or suspect.
func (n *node) unknown() bool { return n.missing() != none || n.suspect() }

// reportAgain raises the finding of an ancestor whose verdict a late span
// changed. left is what the ancestor was to keep until then.
func (j *judge) reportAgain(a, late *node, was note, left figure.Figure) {
	keep, oneCall := a.keeps(), a.is(isLayer) && late.sameGroup(a)
	again := notes[a.why].verdict != notes[was].verdict
	switch {
	case !j.cfg.Repair:
	case oneCall && (a.is(heldAbove) || left.Pair().Same(a.full().Pair())):
		late.state |= heldAbove
	case oneCall && a.is(gaveUp) && late.twin == nil && !late.is(isLayer):
		late.state |= standsIn
	case a.is(gaveUp):
		if a.state &^= overtaken; a.counted.Any() {
			a.state |= overtaken
		}
	case !keep.Pair().Same(left.Pair()) && !a.is(overtaken):
		a.state, again = a.state|overtaken, true
	}
	if again {
		a.raised &^= 1 << NestedUsage
		if !a.is(isCall) {
			a.raised &^= 1 << DuplicateCall
		}
	}
	j.reportCopies(a)
}
