// Package repair decides what a span should show, so that a flat sum is right,
// and rewrites its attributes to show that.
//
// A figure leaves a span only when it is proved to be a copy, and only as far as
// its tokens have left on other spans.
package repair

import (
	"slices"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/rules"
)

// Exporter knows which spans have left.
type Exporter interface {
	// Exported returns the usage that a span has left with, which is none if it has not left.
	Exported(*rules.Entry) figure.Pair
}

// Exports is what a repair must know of the spans that have left.
type Exports struct {
	Exporter
	// Short is what spans that are no longer in the ledger count for, and did not leave with.
	Short figure.Pair
	// CanWait is whether a span can be held until those around it have ended.
	CanWait bool
	// Strict is whether usage on a tool span that is no call always goes.
	Strict bool
}

// Target is what a span should show as it leaves.
type Target struct {
	// AsItIs is for a figure that is in doubt. Usage is then unset.
	AsItIs bool
	Usage  figure.Figure
	// Beneath is what its descendants have left with, if it keeps a remainder over them.
	Beneath figure.Pair
	// Hidden is what it repeats of spans that do not say in the conventions' words that they are calls.
	Hidden figure.Pair
	// Tentative is whether its proof rests on a figure that many calls share, so that
	// a span which has yet to end may overturn it.
	Tentative bool
	// IsVerified is whether the provider has stated Usage, so that its details outrank the span's too.
	IsVerified bool
	// Lookalike is whether a later repair must be warned that its figure may be of an equal call.
	Lookalike bool
}

// Keep returns the target of the span of e.
func (x *Exports) Keep(e *rules.Entry) Target {
	t := x.target(e)
	// What e leaves out may have left already, inside a total that could not be repaired.
	if t.Usage.Pair().Exceeds(e.Shown) && x.hasLeftInATotal(e) {
		t = Target{AsItIs: true}
	}
	t.Lookalike = e.MayPassForACopy()
	if e.Role == dialect.Call && e.Usage.Any() && !t.AsItIs && !t.Usage.Any() && !isHidden(e) {
		t.Hidden = x.exportedByHidden(e)
	}
	return t
}

func isHidden(e *rules.Entry) bool { return e.Has(dialect.Unofficial | dialect.Printed) }

// exportedByHidden returns what the hidden calls that e repeats have left with.
func (x *Exports) exportedByHidden(e *rules.Entry) (gone figure.Pair) {
	for i := range e.Account.Entries {
		if other := &e.Account.Entries[i]; isHidden(other) && other.IsCall && (other.Group == e.Group || !e.IsCall && other.Under(&e.Place)) {
			gone = gone.Plus(x.Exported(other))
		}
	}
	return gone
}

func (x *Exports) hasLeftInATotal(e *rules.Entry) bool {
	for i := range e.Account.Entries {
		if total := &e.Account.Entries[i]; total != e && x.Exported(total).Any() && total.MayHold(e) && total.Meaning != rules.Fuller {
			return true
		}
	}
	return false
}

func (x *Exports) target(e *rules.Entry) Target {
	switch {
	case e.Has(dialect.Aggregated):
		return Target{AsItIs: true} // no backend adds it
	case e.Check().Requests > 0 && !e.Check().AreSurelyOwn:
		return Target{AsItIs: true}
	case x.isFirstOfVerified(e):
		return x.statedFor(e)
	case !e.Usage.Any(), x.Strict && e.Role == dialect.Tool && !e.Counted.Any():
		return Target{}
	case e.Matched != nil && (e.IsCopyByID() || x.CanWait && e.IsCopyByLikeness()):
		return x.remainder(e, e.Usage.Pair().Beyond(x.Exported(e.Copied())))
	case e.Matched != nil:
		return Target{AsItIs: true}
	case e.IsCall && e.MayBeMismatched() && (!x.CanWait || !e.IsSurelyMatched()) && x.shareOfCall(e).Tentative:
		return Target{AsItIs: true}
	case e.IsCall && len(e.Group.Records) > 1:
		return x.shareOfCall(e)
	case !e.IsProved(), !x.CanWait && e.Meaning == rules.OwnBill && e.IsRaisedTotal():
		return Target{AsItIs: true}
	case e.Meaning == rules.OwnBill:
		return Target{Usage: e.Counted}
	case x.mayShowALostVote(e):
		return Target{AsItIs: true}
	}
	t := x.remainder(e, e.Counted.Pair().Plus(x.shortfall(e)))
	t.Tentative = !e.IsDistinctive()
	return t
}

// mayShowALostVote reports whether e counts as a copy of a vote, and may be of an equal one that never comes.
func (x *Exports) mayShowALostVote(e *rules.Entry) bool {
	return e.Meaning != rules.OwnBill && !e.IsDistinctive() && e.IsProved() && (!x.CanWait || e.Has(dialect.Lookalike))
}

// remainder returns the target of a span that keeps at most so much of its usage.
func (x *Exports) remainder(e *rules.Entry, rest figure.Pair) Target {
	// An earlier repair may have raised it.
	if rest = rest.Min(e.Usage.Pair().Plus(e.Standard.Beyond(e.Usage.Pair()))); rest.Size() == 0 {
		return Target{}
	}
	t := Target{Usage: rest.Figure()}
	if rest.Same(e.Usage.Pair()) {
		t.Usage = e.Usage
		return t
	}
	for i := range e.Account.Entries {
		if other := &e.Account.Entries[i]; other.Under(&e.Place) {
			t.Beneath = t.Beneath.Plus(x.Exported(other))
		}
	}
	return t
}

// shareOfCall returns what the other records of a call have not left with. If a
// weak twin is a call of its own, its tokens must still be there.
func (x *Exports) shareOfCall(e *rules.Entry) Target {
	gone, most := x.exportedByAll(e.Group).Beyond(x.Exported(e)), e.Group.Most()
	if gone.Size() == 0 && most == e.Group.Full.Pair() && !e.Usage.Pair().Same(most) {
		return Target{Usage: e.Group.Full}
	}
	t := x.remainder(e, most.Beyond(gone))
	t.Tentative = gone.Any() && e.MayBeMismatched()
	return t
}

// isFirstOfVerified reports whether e is to leave with the whole figure of a verified call. A span that
// has no usage gets it only if no other has any, and a receipt never does, since its record may yet come.
func (x *Exports) isFirstOfVerified(e *rules.Entry) bool {
	if !e.IsVerified() || !e.IsCall && e.Descendant != nil || e.IsCall && x.exportedByAll(e.Group).Beyond(x.Exported(e)).Any() {
		return false
	}
	hasUsage := func(record *rules.Entry) bool { return record.Usage.Any() }
	return e.Usage.Any() || !e.Check().AreShownElsewhere && !e.Has(dialect.IsReceipt) && !slices.ContainsFunc(e.Records(), hasUsage)
}

func (x *Exports) statedFor(e *rules.Entry) Target {
	c := e.Check()
	if !x.CanWait && c.MayBeFew && e.Usage[figure.Input].N() > c.Stated[figure.Input].N()+c.Stated.Cache() {
		return Target{AsItIs: true} // the receipt of another of its requests may be in a later batch
	}
	return Target{Usage: c.Stated, IsVerified: true}
}

// shortfall returns what e must keep for spans that have not left with their tokens,
// unless a total beneath it has kept that already.
func (x *Exports) shortfall(e *rules.Entry) figure.Pair {
	repeats := e.Sources().Include
	short := x.Short.Plus(x.missing(e, repeats))
	for i := 0; i < len(e.Account.Entries) && short.Any(); i++ {
		total := &e.Account.Entries[i]
		gone := x.Exported(total)
		if keptRemainder := !total.IsCall && gone.Any() && total.Usage.Pair().Exceeds(gone); keptRemainder && total.Under(&e.Place) && repeats(total) {
			beneath := func(other *rules.Entry) bool { return other.Under(&total.Place) }
			short = short.Beyond(gone.Beyond(total.MayCountFor()).Min(x.missing(total, beneath)))
		}
	}
	return short
}

// missing returns what the spans that e repeats stand for, and have not left with.
// A copy that has left whole makes up for nothing, since a later repair may strip it.
func (x *Exports) missing(e *rules.Entry, repeats func(*rules.Entry) bool) (short figure.Pair) {
	for i := range e.Account.Entries {
		switch other := &e.Account.Entries[i]; {
		case other == e:
		case !other.IsCall && repeats(other):
			short = short.Plus(other.MayCountFor().Beyond(x.Exported(other)))
		case other.IsCall && other.IsBest() && slices.ContainsFunc(other.Group.Latest(), repeats):
			short = short.Plus(other.Due().Beyond(x.exportedByAll(other.Group)))
		}
	}
	return short
}

// exportedByAll returns what the records of a call have left with.
func (x *Exports) exportedByAll(call *rules.Group) (gone figure.Pair) {
	for _, record := range call.Records {
		gone = gone.Plus(x.Exported(record))
	}
	return gone
}

// IsOvertaken reports whether the spans that e stands for have left showing
// other figures than they should, now that more is known.
func (x *Exports) IsOvertaken(e *rules.Entry) bool {
	if !e.IsCall || len(e.Group.Records) == 1 {
		t := x.Keep(e)
		if !x.Exported(e).Any() {
			return e.IsCall && t.AsItIs && !x.target(e).AsItIs // it is in no sum, for fear of a total that has left
		}
		return x.mayShowALostVote(e) || !t.AsItIs && !e.Shows.Same(t.Usage.Pair())
	}
	return x.exportedByAll(e.Group).Exceeds(e.Group.Most())
}
