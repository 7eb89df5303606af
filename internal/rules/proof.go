package rules

import (
	"slices"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
)

// This file says what a repair may rely on, and what it has mended.

// IsProved reports whether what e counts for is settled, and not merely hinted.
// Under an excess there may be any share of the calls beneath it.
func (e *Entry) IsProved() bool {
	switch {
	case e.Doubt.Any() || e.Meaning == CoversUnmetered || e.Meaning == Excess || e.Meaning == MayContain:
		return false
	case e.Meaning == OwnBill:
		return true
	}
	return e.IsDistinctive() || e.below().within[viaTool].unmetered == 0
}

// IsDistinctive reports whether the figure of e is unlikely to be that of several
// calls. Classifiers and votes all answer in one token.
func (e *Entry) IsDistinctive() bool { return e.Usage[figure.Output].N() != 1 }

// MayBeMismatched reports whether e may be grouped with the records of another, equal call.
func (e *Entry) MayBeMismatched() bool { return e.Group.byLikeness && !e.IsDistinctive() }

// MayHold reports whether e is a total, not yet found to be a bill of its own, that may hold other.
func (e *Entry) MayHold(other *Entry) bool {
	if e.IsCall || e.Role == dialect.Tool || e.Meaning == OwnBill && !e.Doubt.Any() {
		return false
	}
	return other.under(e) || other.Within(e.Period) || e.MayRepeat(other)
}

// MayRepeat reports whether the figure of e, which is a copy, may hold what other counts for.
func (e *Entry) MayRepeat(other *Entry) bool {
	switch {
	case e.Meaning == Mirrored:
		return other == e.source || other.under(e.source) && !e.source.IsCall
	case e.Meaning == RunningTotal || !e.IsCall && !e.copiedUsage.empty():
		return !e.under(other) // some of its calls are elsewhere in the trace
	}
	return other.under(e)
}

// MayCountFor returns what e counts for, with the doubtful part of it that a total may hold.
func (e *Entry) MayCountFor() figure.Pair {
	return e.Counted.Pair().Plus(e.surplus.pair().Min(e.Doubt))
}

// Most returns what the call may come to, if its doubtful records are calls of their own.
func (g *Group) Most() figure.Pair {
	most := g.Full.Pair()
	for _, record := range g.Records {
		most = most.Plus(record.Doubt)
	}
	return most
}

// IsMended reports whether a repair has taken away the harm of f.
func (f Finding) IsMended() bool {
	e := f.Span
	switch {
	case !f.Rule.Repairable || f.Severity != Error:
		return false
	case f.relatedIsCopy:
		return f.Related.isStripped()
	case e.isStripped():
		return true
	case e.IsCall && f.Related != nil && f.Related.Group == e.Group && f.Related.isStripped():
		return true // of two records of one call, a repair changes the one that leaves last
	case !e.IsCall || len(e.Group.Records) == 1:
		return e.isRewritten() && e.Shows.Same(e.Counted.Pair())
	}
	var shown figure.Pair
	for _, record := range e.Group.Latest() {
		shown = shown.Plus(record.Shows)
	}
	return slices.ContainsFunc(e.Group.Latest(), (*Entry).isRewritten) && !e.Group.Full.Pair().Exceeds(shown) && !shown.Exceeds(e.Group.Most())
}

func (e *Entry) isRewritten() bool { return !e.Shows.Same(e.Shown) || e.Has(dialect.Repaired) }

func (e *Entry) isStripped() bool { return e.Shown.Size() > 0 && e.Shows.Size() == 0 }
