package live

import (
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/group"
	"github.com/genaiusage/genaiusage/internal/match"
	"github.com/genaiusage/genaiusage/internal/rules"
	"github.com/genaiusage/genaiusage/internal/slab"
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
	var misplaced figure.Pair
	if counted.IsNothing() {
		changes := t.counter.matcher.Add(c)
		misplaced = t.counter.handedWithoutGroups(changes, c)
		t.takeChanges(log, changes)
	}
	due := log.pay(t.difference(c, c.Sum, counted))
	due.Unresolved = due.Unresolved.Plus(misplaced)
	if !t.keepBack(log, pendingCall{Call: c, due: due, own: own}, above) {
		t.post(c, &due)
	}
	if len(log.nodes) > maxClimb {
		log.keepGroups(node, own)
	}
}

// attribute gives a call its groups, and the names on spans that are still open. Its results are those of [traceLog.inherited].
func (t *traceLog) attribute(c *match.Call, node int32) (own group.Values, openAbove int32) {
	own, openAbove = t.inherited(node)
	c.Groups = own.Or(t.origin(node).Resource)
	if t.open > 0 {
		t.nameByAncestors(node, &c.Attribution)
	}
	return own, openAbove
}

// handedWithoutGroups returns the tokens of a call that were handed over before c brought their
// group values. They cannot be moved, so they are unresolved where they belong.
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
		less := t.difference(change.Call, change.Before, change.Call.Sum)
		if p := t.counter.pending[change.Call]; p != nil {
			less, p.due = less.Beyond(&p.due), p.due.Beyond(&less)
		}
		log.credit.Add(&less)
		if t.opts.Grouped && change.Call.Trace != log.id {
			log.borrowed = log.borrowed.Plus(less.Total.Pair())
			change.Call.Lent = change.Call.Lent.Plus(less.Total.Pair())
		}
	}
	for _, change := range changes {
		t.coverLoan(log, change)
		more := log.pay(t.difference(change.Call, change.Call.Sum, change.Before))
		if p := t.counter.pending[change.Call]; p != nil {
			p.due.Add(&more)
		} else {
			t.post(change.Call, &more)
		}
	}
}

// coverLoan gives the trace credit enough for the lent tokens that a call regains, which stand under its group values already.
func (t *Tracker) coverLoan(log *traceLog, change match.Change) {
	c := change.Call
	back := c.Sum.Total.Pair().Beyond(change.Before.Total.Pair()).Min(c.Lent)
	if !back.Any() {
		return
	}
	short := back.Beyond(log.credit.Total.Pair())
	credit := t.difference(c, figure.Sum{Total: short.Figure()}, figure.Sum{})
	log.credit.Add(&credit)
	c.Lent, log.borrowed = c.Lent.Beyond(back), log.borrowed.Plus(short)
}

// pay returns what is left of a sum once the credit has gone to it. What another
// trace has paid may stand under other group values, and so is unresolved under these.
func (t *traceLog) pay(owed figure.Sum) figure.Sum {
	if t.credit == (figure.Sum{}) {
		return owed
	}
	due := owed.Beyond(&t.credit)
	moved := owed.Total.Pair().Beyond(due.Total.Pair()).Min(t.borrowed)
	t.credit, t.borrowed, due.Unresolved = t.credit.Beyond(&owed), t.borrowed.Beyond(moved), due.Unresolved.Plus(moved)
	return due
}
