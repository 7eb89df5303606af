package live

import (
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/group"
	"github.com/genaiusage/genaiusage/internal/match"
	"github.com/genaiusage/genaiusage/internal/rules"
	"github.com/genaiusage/genaiusage/internal/slab"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// counter sets the calls that have settled against those of other traces, and keeps
// back those whose group values may still come.
type counter struct {
	matcher match.Matcher
	calls   slab.Slab[match.Call]
	hints   rules.Habits
	pending map[*match.Call]*pendingCall
	// forTwins holds the pending calls whose own traces have no more to say, oldest first.
	forTwins []*pendingCall
}

// So many spans of the cap give room for one call to be remembered, and for one to wait.
const spansInRemembered, spansInPending = 8, 4

// maxHints bounds the habits that are remembered of other traces.
const maxHints = 4096

// exchangeHints learns the habits that a trace shows, and gives it those of earlier ones.
func (c *counter) exchangeHints(a *rules.Account) {
	a.TakeHints(c.hints)
	for i := 0; i < len(a.Entries) && len(c.hints) < maxHints; i++ {
		c.hints.Learn(a.Entries[i].Fact)
	}
}

// difference returns what a holds beyond b, with its cost at the rates of c.
func (t *Tracker) difference(c *match.Call, a, b figure.Sum) figure.Sum {
	if a == b {
		return figure.Sum{} // which spares pricing them
	}
	a.Cost, b.Cost = t.opts.Tariff.CostOf(c, a.Total), t.opts.Tariff.CostOf(c, b.Total)
	return a.Beyond(&b)
}

// addCall takes a call of which so much has been counted before.
func (t *Tracker) addCall(log *traceLog, c *match.Call, counted figure.Sum, node int32) {
	own, above := log.attribute(c, node)
	if c.Receipt != nil {
		c.Receipt.MarkCounted()
		c.TakeOwner()
	}
	t.counter.checkID(c)
	// Tokens that stand under the wrong values cannot be moved, so they are unresolved where they belong.
	var misplaced figure.Pair
	if n := &log.nodes[node]; n.isMisplaced {
		misplaced, n.isMisplaced = counted.Total.Pair(), false
	}
	switch matcher := &t.counter.matcher; {
	case counted.IsNothing():
		changes := matcher.Add(c)
		misplaced = t.counter.handedWithoutGroups(changes, c)
		t.takeChanges(log, changes)
	case c.Kind == match.Total:
		matcher.Explain(c) // what it has gained may be in other traces too
	case c.Sum.Total != counted.Total:
		t.takeChanges(log, matcher.AddToTrace(c)) // a record in another trace may have brought the same gain
	}
	due := log.credit.pay(t.difference(c, c.Sum, counted))
	due.Unresolved = due.Unresolved.Plus(misplaced)
	// A receipt that comes after its call was counted is paid for by credit, and adds that the call is verified.
	c.IsAddition = due.Calls == 0 && (!counted.IsNothing() || due.Verified > 0)
	if !t.keepBack(log, pendingCall{Call: c, due: due, own: own}, above) {
		t.post(c, &due)
	}
	if len(log.nodes) > maxClimb {
		log.keepGroups(node, own)
	}
}

// attribute gives a call its groups, and the names on spans that are still open. Its results are those of [traceLog.inherited].
func (t *traceLog) attribute(c *match.Call, node int32) (own group.Values, openAbove int32) {
	if c.Caller != nil && t.index.Find(c.Caller.Span) != tree.None {
		node = t.index.Find(c.Caller.Span)
	}
	own, openAbove = t.inherited(node)
	c.Groups = own.Or(t.origin(node).Resource)
	if t.open > 0 {
		t.nameByAncestors(node, &c.Attribution)
	}
	return own, openAbove
}

// handedWithoutGroups returns the tokens of a call that were handed over before c brought their group values.
func (c *counter) handedWithoutGroups(changes []match.Change, call *match.Call) figure.Pair {
	for _, change := range changes {
		if change.Call == call.Kept() && c.pending[change.Call] == nil && !change.Groups.IsWhole() && call.Groups.IsWhole() {
			return change.Before.Total.Pair()
		}
	}
	return figure.Pair{}
}

// joinFolded makes a call give way that is a second record of one that its trace has folded away.
func (t *Tracker) joinFolded(log *traceLog, e *rules.Entry, node int32) {
	c := t.counter.calls.New()
	log.describe(e, c)
	changes := t.counter.matcher.AddToTrace(c)
	if !c.GivesWay() {
		return
	}
	gained := c.Kept().Sum.Total.Beyond(&changes[0].Before.Total)
	log.total.Add(&gained)
	t.takeChanges(log, changes)
	log.rounds++
	log.nodes[node].note().copy, log.nodes[node].round = c, log.rounds
	e.TakeMatch(c)
}

// takeChanges credits the trace with what other calls no longer count for, and passes on what they have gained.
func (t *Tracker) takeChanges(log *traceLog, changes []match.Change) {
	for _, change := range changes {
		t.takeLoss(log, change.Call, t.difference(change.Call, change.Before, change.Call.Sum))
	}
	for _, change := range changes {
		t.passOnGain(log, change.Call, t.difference(change.Call, change.Call.Sum, change.Before))
	}
}

// takeLoss takes a sum off a call that still waits. What has been handed over becomes credit.
func (t *Tracker) takeLoss(log *traceLog, c *match.Call, loss figure.Sum) {
	if p := t.counter.pending[c]; p != nil {
		loss, p.due = loss.Beyond(&p.due), p.due.Beyond(&loss)
	}
	log.credit.sum.Add(&loss)
	if t.opts.Grouped && c.Trace != log.id {
		log.credit.foreign = log.credit.foreign.Plus(loss.Total.Pair())
		c.Lent = c.Lent.Plus(loss.Total.Pair())
	}
}

func (t *Tracker) passOnGain(log *traceLog, c *match.Call, gain figure.Sum) {
	// What it had lent stands under its group values already, so credit must pay for that, and not the sink.
	regained := gain.Total.Pair().Min(c.Lent)
	if short := regained.Beyond(log.credit.sum.Total.Pair()); short.Any() {
		more := t.difference(c, figure.Sum{Total: short.Figure()}, figure.Sum{})
		log.credit.sum.Add(&more)
		log.credit.foreign = log.credit.foreign.Plus(short)
	}
	c.Lent = c.Lent.Beyond(regained)
	due := log.credit.pay(gain)
	if p := t.counter.pending[c]; p != nil {
		p.due.Add(&due)
		return
	}
	t.counter.checkID(c)
	c.IsAddition = due.Calls == 0
	t.post(c, &due)
}

func (c *counter) checkID(call *match.Call) {
	if c.matcher.IDRecurs(call) {
		call.DistrustID()
	}
}

// credit is what has been handed over, and no call counts for any more. It pays for the next calls of a trace.
type credit struct {
	sum figure.Sum
	// foreign is the part of it that was handed over for other traces, and so perhaps under other group values.
	foreign figure.Pair
}

// pay takes as much of a sum off the credit as it can, and returns what is still due.
// Tokens that foreign credit pays for are unresolved, since they may stand under the wrong values.
func (c *credit) pay(owed figure.Sum) (due figure.Sum) {
	if c.sum == (figure.Sum{}) {
		return owed
	}
	due = owed.Beyond(&c.sum)
	paid := owed.Total.Pair().Beyond(due.Total.Pair())
	misplaced := paid.Min(c.foreign)
	due.Unresolved = due.Unresolved.Plus(misplaced)
	c.sum, c.foreign = c.sum.Beyond(&owed), c.foreign.Beyond(misplaced)
	return due
}
