package rules

import (
	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/period"
)

// This file says which spans must be judged together. It errs only towards yes: the
// rules find no relation between spans that it clears.

// IsClaim reports whether a span makes a claim about model calls. A claim above
// or beneath another needs the rules.
func IsClaim(f *dialect.Fact) bool {
	return f.Role == dialect.Call || f.Usage.Any() || f.Has(dialect.HasUnread|dialect.IsReceipt)
}

// Tie is how one span bears on another of its trace, apart from being above or beneath it.
type Tie uint8

// The ties, weakest first.
const (
	Untied Tie = iota
	// Context matters only if the first span needs the rules for some other reason.
	Context
	// In these two, the first or the second span may be a total that stands beside the
	// other. That ties them only if it has no claim beneath it.
	FirstMayTotal
	SecondMayTotal
	// Tied spans must be judged together.
	Tied
	// TiedThroughAll must be judged together with every other span.
	TiedThroughAll
)

// AreApart is a short cut to [Untied] for the usual case: turns of a loop, one
// after the other.
func AreApart(before, f *dialect.Fact) bool {
	return before.End < f.Start && (before.Flags|f.Flags)&(dialect.UsageOffCall|dialect.MayRunTotals|dialect.Unfinished|provenHabit) == 0 &&
		(before.Role != f.Role || before.Labels == f.Labels) && !before.CallID.Matches(f.CallID) && !idTies(before, f)
}

// TieOf returns how a span bears on one that was recorded before it.
func TieOf(before, f *dialect.Fact) Tie {
	switch {
	case before.CallID.Matches(f.CallID):
		return TiedThroughAll // any call between them makes two turns of them
	case before.Has(dialect.MayRunTotals) && IsClaim(f), f.Has(dialect.MayRunTotals) && IsClaim(before):
		return Tied
	case before.Role == dialect.Tool && f.Role == dialect.Tool:
		return tieIf(before.Overlaps(f.Period) && !before.CallID.Conflicts(f.CallID))
	case before.Role == dialect.Tool && !before.Usage.Any():
		if f.Start <= before.Start {
			return Context
		}
		return Untied
	}
	return tieOfClaims(before, f)
}

func tieOfClaims(before, f *dialect.Fact) Tie {
	switch {
	case !IsClaim(before) || !IsClaim(f):
		return Untied
	case claimsAreTied(before, f), mayStandBeside(before, f) && mayStandBeside(f, before):
		return Tied
	case mayStandBeside(before, f):
		return FirstMayTotal
	case mayStandBeside(f, before):
		return SecondMayTotal
	}
	return Untied
}

// idTies reports whether two spans share a response id that means something, wherever they are in time.
func idTies(a, b *dialect.Fact) bool {
	return a.ResponseID.Matches(b.ResponseID) && (a.Flags|b.Flags)&(dialect.UniqueID|dialect.ReadBack) != 0
}

func tieIf(tied bool) Tie {
	if tied {
		return Tied
	}
	return Untied
}

func claimsAreTied(a, b *dialect.Fact) bool {
	switch {
	case idTies(a, b), provenHabits(b) != 0 && a.Has(unsettled), a.Has(dialect.Finished) && b.Has(dialect.Unfinished):
		return true
	case a.Role == dialect.Call && b.Role == dialect.Call:
		return a.Overlaps(b.Period) && a.Recorder != b.Recorder && !haveOtherIDsOfOneForm(a, b)
	case a.Role == dialect.Tool || b.Role == dialect.Tool:
		return true // a tool span may mirror any call
	}
	return a.Overlaps(b.Period) || mayHoldEarlierRun(a, b) || mayHoldEarlierRun(b, a)
}

// mayStandBeside reports whether total may hold a call that is not beneath it.
func mayStandBeside(total, call *dialect.Fact) bool {
	if total.Role == call.Role && total.Stem == call.Stem || total.ResponseID != 0 || !MayBeCall(call) {
		return false
	}
	return call.Within(total.Period) || isWrittenAfterwards(total) && call.Start < total.Start-period.Slack
}

// mayHoldEarlierRun does not hold for equal totals, since each run adds something.
func mayHoldEarlierRun(earlier, later *dialect.Fact) bool {
	same := earlier.Usage == later.Usage && !later.Has(unsettled)
	return MayBeTotal(earlier) && isEarlierRun(earlier, later) && !same
}

// MayShare reports whether f may have a habit that other spans of its trace have shown.
func (h Habits) MayShare(f *dialect.Fact) bool { return len(h) > 0 && f.Has(unsettled) }
