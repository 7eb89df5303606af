package rules

import (
	"slices"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/period"
)

// This file finds totals that stand beside their calls, and have none beneath them.

// findTotalsAmongCalls takes back the call spans that are totals of other calls.
func (a *Account) findTotalsAmongCalls() {
	if !slices.ContainsFunc(a.calls, func(e *Entry) bool { return e.Stem != a.calls[0].Stem }) {
		return
	}
	found := false
	for _, e := range a.calls {
		if e.ResponseID == 0 && len(e.Group.Records) == 1 && !e.nested.any && callsBeside(e).first != nil {
			e.IsCall, e.Group, found = false, nil, true
		}
	}
	if found {
		a.list()
	}
}

// isWrittenAfterwards reports whether a span was too short to have made any call.
func isWrittenAfterwards(f *dialect.Fact) bool { return f.Duration() <= period.Slack }

// totalled is some calls that a total beside them adds up. first is nil if there are none.
type totalled struct {
	first *Entry
	sum   tally
}

// callsBeside returns the calls of its trace that total equals on both sides, give or take the cache.
func callsBeside(total *Entry) (calls totalled) {
	if !total.Usage.Whole() || total.Usage[figure.Output].N() <= 1 {
		return calls
	}
	if total.Role == dialect.Call || isWrittenAfterwards(total.Fact) {
		calls = latestCallsAddingUpTo(total, func(*Entry) bool { return true })
	}
	if calls.first != nil || total.Role != dialect.Agent || total.Agent == "" {
		return calls
	}
	return latestCallsAddingUpTo(total, func(e *Entry) bool { return e.AgentName() == total.Agent })
}

// latestCallsAddingUpTo adds calls, from the end of total backward, until they reach its figure.
func latestCallsAddingUpTo(total *Entry, chosen func(*Entry) bool) totalled {
	var sum tally
	calls, want := 0, tallyOf(&total.Usage)
	for _, e := range slices.Backward(endedBy(total.Account.calls, total.End+period.Slack)) {
		if e.End < total.Start && !isWrittenAfterwards(total.Fact) || sum.out > want.out {
			break
		}
		if !mayBeTotalledBy(e, total) || !chosen(e) {
			continue
		}
		sum, calls = sum.plus(tallyOf(&e.Group.Full)), calls+1
		sameInput := slices.Contains([]int64{0, want.cache, -want.cache, -sum.cache}, want.in-sum.in)
		if sameInput && sum.out == want.out && isSeveralOrSameCall(e, total, calls) {
			return totalled{e, sum}
		}
	}
	return totalled{}
}

func mayBeTotalledBy(e, total *Entry) bool {
	if e == total || !e.IsCall || !e.IsBest() || e.kind() != total.kind() || areNested(e, total) {
		return false
	}
	ranWithin := e.Within(total.Period) && e.Start < total.End && !isWrittenAfterwards(total.Fact)
	ranBefore := e.Start < total.Start-period.Slack && isWrittenAfterwards(total.Fact)
	return (ranWithin || ranBefore) && (e.Role != total.Role || e.Stem != total.Stem)
}

// isSeveralOrSameCall keeps two equal calls from being taken for a call and its total.
func isSeveralOrSameCall(first, total *Entry, calls int) bool {
	oneScope := slices.ContainsFunc(first.Group.Latest(), func(record *Entry) bool { return record.Scope == total.Scope })
	isNote := isWrittenAfterwards(total.Fact) && !isWrittenAfterwards(first.Fact)
	return calls > 1 || total.Role != dialect.Call || (oneScope || isNote) && first.Subject == total.Subject
}

// equalsCallsBeside holds for the total of a run that is a sibling of that run.
func equalsCallsBeside(c claim, x *Explanation) bool {
	if x.Descendant != nil {
		return false
	}
	calls := callsBeside(c.Entry)
	if calls.first == nil {
		return false
	}
	x.Meaning, x.source, x.copiedUsage, x.Compared = Restated, calls.first, c.figure, c.Usage.Pair()
	x.Doubt.In = c.Usage[figure.Input].Beyond(calls.sum.pair().In) // the calls may leave out the cache
	return true
}
