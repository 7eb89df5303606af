package rules

import (
	"cmp"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
)

// Meaning says what a span's figure is.
type Meaning uint8

// The meanings.
const (
	OwnBill         Meaning = iota // no span beneath it tells of these tokens
	Restated                       // the sum of calls that have their own spans
	Partial                        // a part of those, such as the last call
	MaybePartial                   // less than those, and like none of them
	RunningTotal                   // those, and the agent's earlier runs
	Fuller                         // those, with tokens that they leave out
	Overstated                     // one call, with more output than its inner record
	CoversUnmetered                // those, and calls that have no usage
	Excess                         // more than those, for no known cause
	MayContain                     // a bill of its own, which may contain those
	Mirrored                       // on a tool span, a copy of a call's
	MaybeMirrored                  // on a tool span, like no call's
)

// Explanation is what a span counts for, and why.
type Explanation struct {
	Meaning Meaning
	// BeyondTool is whether the figure covers calls beyond a tool.
	BeyondTool bool
	// Counted is what the span adds to the total, and Doubt what it may add on top.
	Counted figure.Figure
	Doubt   figure.Pair
	// Compared is the usage beneath it that its figure was set against.
	Compared figure.Pair
	// Descendant is a span beneath it that has usage.
	Descendant *Entry

	// source is a span that is not beneath it, and has usage that it repeats.
	source *Entry
	// These are handed up to its ancestors, in the fields of a summary that have the same names.
	copiedUsage, optional tally
}

// A meaningCase completes the explanation and returns true, or leaves it alone.
type meaningCase func(claim, *Explanation) bool

// totalMeanings answers what the figure of an agent, a step or an outer call
// span means. The first case that holds decides; if none does, it is an excess.
var totalMeanings = []meaningCase{
	isAggregateOfItsCalls,
	equalsCallsBeneath,
	equalsCallsBeside,
	equalsCallsWithStrays,
	suppliesOutputOfSnapshots,
	isPartOfOwnCalls,
	equalsLastAgent,
	equalsCallsPlusEarlierRuns,
}

// toolMeanings answers the same for a tool span. If none holds, it may be a copy.
var toolMeanings = []meaningCase{
	isAggregateOfItsCalls,
	equalsCallsBeneath,
	equalsOneCall,
	isTheToolsOwnCall,
}

// explainFigure sets the explanation of a span that has usage and is no call.
func explainFigure(e *Entry) {
	c, x := newClaim(e), &e.Explanation
	x.Descendant, x.Compared = e.below().descendant, c.atLeast(c.all).pair()
	cases, otherwise := totalMeanings, explainExcess
	if e.Role == dialect.Tool {
		cases, otherwise = toolMeanings, explainUnmatchedTool
	} else if x.Descendant == nil {
		x.source = e.below().elsewhere
	}
	for _, explains := range cases {
		if explains(c, x) {
			return
		}
	}
	otherwise(c, x)
}

func (x *Explanation) compareWith(sum tally, r reach) {
	x.Compared, x.BeyondTool = sum.pair(), r == viaTool
}

// isAggregateOfItsCalls holds under gen_ai.aggregated_usage.*. No backend sums
// those keys, so they only stand in for calls without usage.
func isAggregateOfItsCalls(c claim, _ *Explanation) bool {
	return c.Has(dialect.Aggregated) && c.hasOwn() && c.within(c.own).unmetered == 0
}

// equalsCallsBeneath holds for the total that the conventions allow on an agent.
func equalsCallsBeneath(c claim, x *Explanation) bool {
	m := c.bestMatch(tally{})
	switch {
	case m.fit == unequal:
		return false
	case m.fit == equal || c.Role == dialect.Tool:
		x.Meaning = Restated
		c.vouchForTools(m)
	case m.fit == withoutCache:
		x.Meaning = Partial
	default:
		x.Meaning, x.Counted[figure.Input] = Fuller, c.Usage[figure.Input].Beyond(m.sum.pair().In)
	}
	x.compareWith(m.sum, m.reach)
	return true
}

// equalsCallsWithStrays holds for a total of calls that are, at least in part,
// not beneath it.
func equalsCallsWithStrays(c claim, x *Explanation) bool {
	s := c.strays()
	for _, reading := range s.readings(c) {
		m := c.bestMatch(reading)
		if m.fit < withoutCache {
			continue
		}
		x.Meaning, x.copiedUsage = Restated, reading
		x.compareWith(m.sum, m.reach)
		if x.Descendant == nil {
			x.source = s.example
		}
		return true
	}
	return false
}

// suppliesOutputOfSnapshots holds for a total with the input of its calls, each of
// which shows the output that its stream began with.
func suppliesOutputOfSnapshots(c claim, x *Explanation) bool {
	own, s := c.atLeast(c.own), c.within(c.own)
	if own.in != c.figure.in || own.out >= c.figure.out || s.unmetered > 0 || own.out > figure.MaxSnapshot*s.calls[chats] || own.empty() {
		return false
	}
	x.Meaning, x.Compared, x.Counted[figure.Output] = Fuller, own.pair(), figure.Of(c.figure.out-own.out)
	return true
}

// isPartOfOwnCalls holds for frameworks that copy the last response's usage to the
// agent span. A figure that is merely smaller may as well be a bill of its own.
func isPartOfOwnCalls(c claim, x *Explanation) bool {
	if !c.hasOwn() || !c.figure.fitsIn(c.atLeast(c.own)) {
		return false
	}
	x.Meaning, x.Compared = Partial, c.atLeast(c.own).pair()
	if !c.equalsSomeCalls() {
		x.Meaning, x.Doubt, x.optional = MaybePartial, c.Usage.Pair(), c.figure
	}
	return true
}

// equalsLastAgent holds for an agent that repeats the last of those it handed off to.
func equalsLastAgent(c claim, x *Explanation) bool {
	if x.Descendant == nil || c.below().descendantReach != viaAgent || c.fit(tallyOf(&x.Descendant.Usage)) != equal {
		return false
	}
	x.Meaning, x.Compared = Partial, c.atLeast(c.own).pair()
	return true
}

// equalsCallsPlusEarlierRuns holds for a reused agent that reports its lifetime total.
func equalsCallsPlusEarlierRuns(c claim, x *Explanation) bool {
	if !c.hasOwn() {
		return false
	}
	// Most earlier totals are ruled out by their output, with no need to try each reading.
	least := c.figure.beyond(c.atMost(c.all).plus(c.within(c.all).optional)).out
	most := c.figure.beyond(c.atLeast(direct)).out
	for earlier := range c.earlierTotals {
		if earlier.out < least || earlier.out > most {
			continue
		}
		if m := c.bestMatch(earlier); m.fit >= withoutCache {
			x.Meaning, x.optional = RunningTotal, c.figure.beyond(c.atLeast(c.own))
			x.compareWith(m.sum, m.reach)
			return true
		}
	}
	return false
}

// explainExcess judges a figure that holds more than the span's own calls. The
// lowest reading has it cover as much as can fit in it, and counts what is sure
// to be left.
func explainExcess(c claim, x *Explanation) {
	covered, r := c.widestCover()
	x.compareWith(covered, r)
	if c.raisedBy() > 0 {
		covered.in += covered.unsettled // it may have been raised for cache that those calls hold
	}
	x.Meaning = c.meaningOfExcess(covered, r)
	s := c.strays()
	excess, sure := c.figure.beyond(c.atLeast(c.own)), c.figure.beyond(covered)
	switch {
	case x.Meaning == Excess && c.mayHoldNoneOfItsCalls():
		x.Doubt, x.optional = c.Usage.Pair(), c.figure.beyond(covered)
		return
	case x.Meaning == Excess || s.unsearched:
		sure = tally{}
	case x.Meaning == CoversUnmetered || !s.most().empty() || c.Has(dialect.MayHoldEarlierRuns):
		earlierRuns := c.largestEarlierTotal(excess)
		sure = sure.beyond(earlierRuns).beyond(s.most())
	}
	if c.figure.fitsIn(sure) {
		x.Counted, x.source = c.Usage, nil
		return
	}
	x.Counted, x.Doubt = sure.pair().Figure(), excess.beyond(sure).pair()
	x.optional = c.figure.beyond(covered).beyond(sure)
	if x.Descendant == nil {
		x.source = cmp.Or(s.example, x.source)
	}
}

// mayHoldNoneOfItsCalls reports whether a figure may be a bill on top of all its
// calls: it is on another model, it has less output than they do, or it may be that
// of a last call, which read the last tool's result and left no span.
func (c claim) mayHoldNoneOfItsCalls() bool {
	w := c.below().descendant
	lessOutput := c.Usage[figure.Output].OK() && c.figure.out < c.atLeast(c.own).out
	return w != nil && c.Subject.Conflicts(w.Subject) || lessOutput || c.nested.endsWithTool
}

func (c claim) meaningOfExcess(covered tally, r reach) Meaning {
	switch {
	case c.within(c.own).unmetered > 0 || c.hasOwn() && c.within(r).unmetered > 0:
		return CoversUnmetered
	case c.hasOwn():
		return Excess
	case !covered.empty():
		return MayContain
	}
	return OwnBill
}

// equalsOneCall holds for a tool span that copies the call which asked for it, or a neighbour.
func equalsOneCall(c claim, x *Explanation) bool {
	source := mirrorSource(c.Entry)
	if source == nil {
		return false
	}
	x.Meaning, x.source, x.optional = Mirrored, source, c.figure
	return true
}

// isTheToolsOwnCall holds for a tool span that names a model, and has no call span beneath it.
func isTheToolsOwnCall(c claim, x *Explanation) bool {
	if c.Model == "" || !c.atLeast(direct).empty() {
		return false
	}
	x.Counted = c.Usage
	return true
}

func explainUnmatchedTool(c claim, x *Explanation) {
	x.Meaning, x.Doubt, x.optional = MaybeMirrored, c.Usage.Pair(), c.figure
}
