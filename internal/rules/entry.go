package rules

import (
	"cmp"
	"slices"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/match"
	"github.com/genaiusage/genaiusage/internal/period"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// Entry is the line of an account for one span.
type Entry struct {
	*dialect.Fact
	tree.Place
	ancestry
	Explanation

	ID      trace.SpanID
	Account *Account
	// Node is the position of the span in the input.
	Node      int32
	Repeated  Repetition
	round     int32
	open      bool
	hasParent bool // though that may be lost, or left out
	// Matched is its call, if the matcher has found that in other traces too. It has the last word on the sum.
	Matched *match.Call
	// MayTotalLostCalls is whether calls that it may total were counted, and then forgotten.
	MayTotalLostCalls bool

	// Shows is the input and output that a backend gets. A repair changes it.
	Shows figure.Pair

	// IsCall is whether the span is a record of one model call.
	IsCall bool
	// refused is whether it failed before anything was billed.
	refused bool
	// overstates is whether it has more output than its inner layer, which is believed.
	overstates bool
	// idIsUnique is whether its response id is long enough, and is not seen on calls that differ.
	// It is set only if another record has the id, and so is idRecurs.
	idIsUnique, idRecurs bool
	// Usage is that of the fact, corrected for the habits of its scope.
	Usage figure.Figure
	// mayLeaveOut is the cache and reasoning that Usage is hinted to lack.
	mayLeaveOut figure.Pair
	// Group holds the records of its call, or of its execution of a tool.
	Group *Group
	// inner is the record of the same call that this one is a layer around.
	inner *Entry
	// follower has usage, and is at or beneath a call that follows this one.
	follower *Entry
	twin     twin
	ids      *CallIDs
	// Unseen says that a model call must have been made near it, and left no span.
	Unseen Unseen
	// accounted is whether it or a descendant tells of a call, and ranTool whether a tool is beneath it.
	accounted, ranTool bool

	nested          nested
	summary, folded *Summary
	// check is nil unless receipts bear on it.
	check *Check
}

// IsTimeless reports whether e has no times, like a span that was built by hand.
func (e *Entry) IsTimeless() bool { return e.Period == period.Period{} }

// isClaim reports whether e makes a claim about model calls.
func (e *Entry) isClaim() bool { return IsClaim(e.Fact) }

// IsBest reports whether e is the record that stands for its call or execution.
// Any other span stands for itself.
func (e *Entry) IsBest() bool {
	return (e.Group == nil || e.Group.Best == e) && (e.Matched == nil || !e.Matched.GivesWay())
}

// nearestUsage returns e if it has usage, and otherwise a span beneath it that has, if there is one.
func (e *Entry) nearestUsage() *Entry {
	if e.Usage.Any() {
		return e
	}
	return e.Descendant
}

// Unresolved returns what e may count for on top of e.Counted.
func (e *Entry) Unresolved() figure.Pair {
	if e.Matched != nil {
		return e.Matched.Sum.Unresolved
	}
	if e.check != nil {
		return e.check.sum.Unresolved
	}
	// Nothing says which side a gap belongs to.
	gap := figure.Positive(e.Unplaced())
	return e.Doubt.Plus(e.PartDoubt()).Plus(figure.Pair{In: gap, Out: gap})
}

// stands reports whether e is a call, or has a figure that may count.
func (e *Entry) stands() bool { return e.IsCall || e.Counted.Any() || e.Doubt.Any() }

// Unplaced returns what a stated total holds beyond the input and output that are counted.
func (e *Entry) Unplaced() int64 {
	switch {
	case e.IsCall && e.IsBest():
		return max(e.Group.ceiling-e.Group.Full.Pair().Size(), 0)
	case !e.IsCall && e.stands():
		return e.Gap
	}
	return 0
}

// Unknown reports whether e tells of usage that is missing or suspect.
func (e *Entry) Unknown() bool {
	if e.Matched != nil {
		return e.Matched.Sum.Unknown > 0
	}
	if e.check != nil {
		return e.check.sum.Unknown > 0
	}
	lacks := e.LacksUsage() || e.LacksOneSide() || e.MayLackAPart() || e.Unseen&^SampledOut != 0
	return lacks || e.IsSuspect() || e.HasUnreadCount() || e.MayOverstate() || e.MayTotalLostCalls
}

// LacksUsage reports whether e stands for a call whose usage is not all there.
func (e *Entry) LacksUsage() bool { return e.IsCall && e.IsBest() && !e.isComplete() }

// isComplete reports whether the call of e has all the usage that it should have.
func (e *Entry) isComplete() bool {
	full := &e.Group.Full
	return full.Whole() && !e.Group.isCutShort() || full[figure.Input].OK() && e.Has(dialect.Embedding)
}

// LacksOneSide reports whether e is a total that tells of calls without spans,
// and has no output, or only a part of it, or more output for no more input.
func (e *Entry) LacksOneSide() bool {
	if e.IsCall || e.Role == dialect.Tool || e.Has(dialect.Embedding) || e.Meaning == Fuller || e.check != nil {
		return false
	}
	rest := e.Counted.Pair().Plus(e.Doubt)
	return rest.Any() && (!rest.In.OK() || !e.Usage[figure.Output].OK() || e.Has(dialect.MayLackAPart) && e.Counted.Any())
}

// HasUnreadCount reports whether e has a token count that fits in nothing that is counted for it.
func (e *Entry) HasUnreadCount() bool {
	if !e.Has(dialect.HasUnread) {
		return false
	}
	_, usage := e.Call()
	beneath := &e.below().within[viaTool]
	all := tallyOf(usage).plus(beneath.counted[chats]).plus(beneath.copied[chats]).plus(beneath.counted[embeddings])
	return !e.Details.Unread.FitsIn(all.pair())
}

// IsSuspect reports whether e counts for a figure that cannot be right.
func (e *Entry) IsSuspect() bool { return e.Has(dialect.Suspect) && e.IsCall && e.Counted.Any() }

// Repeats reports whether some of the usage that e shows stands on another span too.
func (e *Entry) Repeats() bool {
	if !e.Usage.Any() || e.Has(dialect.Aggregated) {
		return false
	}
	switch e.Meaning {
	case OwnBill:
		return e.Copied() != nil && e.Role != dialect.Tool
	case CoversUnmetered:
		return e.Descendant != nil || e.Copied() != nil
	}
	return true
}

// Copied returns a span that is not beneath e, and has usage that e repeats.
func (e *Entry) Copied() *Entry { return cmp.Or(e.twin.of, e.source) }

// IsSecondRecord reports whether e repeats a record of its call that is not nested with it.
func (e *Entry) IsSecondRecord() bool { return e.IsCall && e.twin.of != nil }

// IsWeakTwin reports whether e is taken for a second record, and may be a call of its own after all.
func (e *Entry) IsWeakTwin() bool { return e.twin.weak }

// MayYetBeProved reports whether e is a weak twin with an open parent, which may be a layer with the id that it lacks.
func (e *Entry) MayYetBeProved() bool {
	return e.twin.weak && slices.ContainsFunc(e.Group.Latest(), func(record *Entry) bool { return record.Parent != nil && record.Parent.open })
}

// under reports whether ancestor is above e.
func (e *Entry) under(ancestor *Entry) bool {
	return e.Account == ancestor.Account && e.Under(&ancestor.Place)
}

func areNested(a, b *Entry) bool { return a.under(b) || b.under(a) }

// byEnd is a total order of entries that does not depend on the order of the input.
func byEnd(a, b *Entry) int {
	if a.Period != b.Period {
		return tree.ByEnd(a.Period, b.Period)
	}
	return cmp.Or(tree.CompareIDs(a.ID, b.ID), cmp.Compare(a.Row, b.Row))
}

// IsSummed reports whether a dashboard adds a span to its tokens or its tool calls.
func IsSummed(f *dialect.Fact) bool { return f.Usage.Any() || f.Role == dialect.Tool }
