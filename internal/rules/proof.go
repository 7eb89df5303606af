package rules

import (
	"slices"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/period"
)

// This file says what a repair may rely on.

// IsProved reports whether what e counts for is settled, and not merely hinted.
// Under an excess there may be any share of the calls beneath it.
func (e *Entry) IsProved() bool {
	switch {
	case e.check != nil && e.check.Standing != Unchecked && !e.check.AreSurelyOwn:
		return false
	case e.Doubt.Any() || e.Meaning == CoversUnmetered || e.Meaning == Excess || e.Meaning == MayContain:
		return false
	case e.Meaning == OwnBill:
		return true
	}
	return (e.IsDistinctive() || e.below().within[viaTool].unmetered == 0) && !e.reliesOnAVoteElsewhere()
}

// reliesOnAVoteElsewhere reports whether e adds up a call that is counted elsewhere,
// while one ran that any other of its kind would pass for. Several strays that add up
// to a total are no coincidence.
func (e *Entry) reliesOnAVoteElsewhere() bool {
	counted := &e.below().within[viaTool].counted
	sure := counted[chats].plus(counted[embeddings])
	if e.IsDistinctive() {
		sure = sure.plus(e.copiedUsage)
	}
	return e.Compared.Exceeds(sure.pair()) &&
		slices.ContainsFunc(e.Account.calls, func(call *Entry) bool { return call.Overlaps(e.Period) && !call.IsDistinctive() })
}

// IsRaisedTotal reports whether a habit has added cache to a figure that may mix
// models. Its calls may yet show that it held a part of that.
func (e *Entry) IsRaisedTotal() bool { return !e.IsCall && e.isRaised() }

// IsDistinctive reports whether the figure of e is unlikely to be that of several
// calls. Classifiers and votes all answer in one token.
func (e *Entry) IsDistinctive() bool { return e.Usage[figure.Output].N() != 1 }

// MayBeMismatched reports whether e may be grouped with the records of another, equal call.
func (e *Entry) MayBeMismatched() bool {
	g := e.Group
	if !g.byLikeness {
		return false
	}
	return !e.IsDistinctive() || g.endsApart || slices.ContainsFunc(g.Latest(), isLookalike) || slices.ContainsFunc(e.Account.calls, e.looksLike)
}

func isLookalike(e *Entry) bool { return e.Has(dialect.Lookalike) }

// looksLike reports whether other is a record of another call, with the counts and the end of e.
func (e *Entry) looksLike(other *Entry) bool {
	p := pair{other, e}
	return other.Group != e.Group && endTogether(other.Period, e.Period) && p.overlap() && p.countsAgree()
}

// MayPassForACopy reports whether a later repair could take e and a record of an equal call
// for one, since it may see only those two. The record of a vote needs no such warning, but its total does.
func (e *Entry) MayPassForACopy() bool {
	if !e.IsDistinctive() {
		return !e.IsCall && (e.Descendant != nil || e.Account.running)
	}
	mayPassFor := func(other *Entry) bool {
		return e.looksLike(other) && !pair{other, e}.oneScope() && !e.ResponseID.Conflicts(other.ResponseID)
	}
	return e.IsCall && slices.ContainsFunc(e.Account.calls, mayPassFor)
}

// endTogether holds for the records of one call, which get its reply at one time.
func endTogether(p, q period.Period) bool { return period.AreClose(p.End, q.End) }

// IsSurelyMatched reports whether the records of e began and ended together, and each
// call that ran alongside still has the usage that it came with. Otherwise the partner
// of e may be that of an equal call.
func (e *Entry) IsSurelyMatched() bool {
	isApart := func(record *Entry) bool { return record.Distance(e.Period) > 2*period.Slack }
	isIncomplete := func(call *Entry) bool {
		return call.Overlaps(e.Period) && (!call.Usage.Any() || call.Has(dialect.Repaired|dialect.Lookalike))
	}
	return !slices.ContainsFunc(e.Group.Latest(), isApart) && !slices.ContainsFunc(e.Account.calls, isIncomplete)
}

// MayHold reports whether e is a total, not yet found to be a bill of its own, that may hold other.
func (e *Entry) MayHold(other *Entry) bool {
	if e.IsCall || e.Role == dialect.Tool || e.Meaning == OwnBill && !e.Doubt.Any() {
		return false
	}
	if isWrittenAfterwards(e.Fact) && isWrittenAfterwards(other.Fact) && other.Role == e.Role && other.Stem == e.Stem {
		return false // each is a note on calls of its own
	}
	return other.under(e) || other.Within(e.Period) || e.Sources().Include(other)
}

// Sources are the spans whose tokens the figure of a copy may hold.
type Sources struct {
	copied *Entry
	// during and before are whether those may be anywhere in the trace, at those times.
	during, before bool
}

// Sources returns those of e. A total beneath it hands up any calls that it has elsewhere.
func (e *Entry) Sources() Sources {
	s := Sources{copied: e, before: e.Meaning == RunningTotal}
	for i := range e.Account.Entries {
		total := &e.Account.Entries[i]
		if !total.IsCall && !total.copiedUsage.empty() && (total == e || total.under(e)) {
			s.during, s.before = true, s.before || isWrittenAfterwards(total.Fact)
		}
	}
	return s
}

// Include reports whether other is one of s.
func (s Sources) Include(other *Entry) bool {
	e := s.copied
	if e.Meaning == Mirrored {
		return other == e.source || other.under(e.source) && !e.source.IsCall
	}
	return other.under(e) || !e.under(other) && (s.before || s.during && other.Overlaps(e.Period))
}

// MayCountFor returns what e counts for, with the doubtful part of it that a total may hold.
func (e *Entry) MayCountFor() figure.Pair {
	if e.check != nil {
		return e.check.due
	}
	return e.Counted.Pair().Plus(e.optional.pair().Min(e.Doubt))
}

// Due returns what a sum of spans must have for e. That is what it counts for, unless a receipt elsewhere has taken that.
func (e *Entry) Due() figure.Pair {
	if e.check != nil {
		return e.check.due
	}
	return e.Counted.Pair()
}

// Most returns what the call may come to, if its doubtful records are calls of their own.
func (g *Group) Most() figure.Pair {
	most := g.Full.Pair()
	for _, record := range g.Records {
		most = most.Plus(record.Doubt)
	}
	return most
}
