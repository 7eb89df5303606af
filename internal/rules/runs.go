package rules

import (
	"slices"
	"time"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/period"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// Runs holds runs of agents, by their names and what they came to, in end order.
type Runs map[runKey][]run

type runKey struct {
	agent   string
	in, out int64
}

type run struct {
	*Entry
	hasCalls bool
}

// Learn notes the runs of the named agents of a, with and without their sub-agents.
func (r Runs) Learn(a *Account) {
	type sums struct {
		own, all tally
		hasCalls bool
	}
	beneath := make([]sums, len(a.Entries))
	for i := range a.Entries {
		e := &a.Entries[i]
		s, counted := &beneath[e.Node], tallyOf(&e.Counted)
		s.own, s.all, s.hasCalls = s.own.plus(counted), s.all.plus(counted), s.hasCalls || e.IsCall
		if e.Role == dialect.Agent && e.Agent != "" {
			r.add(run{detached(e), s.hasCalls}, s.own, s.all)
		}
		if e.Parent == nil {
			continue
		}
		above := &beneath[e.Parent.Node]
		if above.all, above.hasCalls = above.all.plus(s.all), above.hasCalls || s.hasCalls; barrier(e.Role) == direct {
			above.own = above.own.plus(s.own)
		}
	}
}

func (r Runs) add(one run, sums ...tally) {
	for _, sum := range slices.Compact(sums) {
		key := runKey{one.Agent, sum.in, sum.out}
		r[key] = append(r[key], one)
	}
}

// Sort puts r in end order, once everything has been learned.
func (r Runs) Sort() {
	for _, runs := range r {
		slices.SortStableFunc(runs, func(a, b run) int { return tree.ByEnd(a.Period, b.Period) })
	}
}

// maxDelay is how long after a remote run its caller may write its total.
const maxDelay = int64(time.Minute)

// equalsRunElsewhere holds for a caller's span with the total of a remote agent,
// whose own trace is there too. Two runs may cost the same, so it is a hint.
func equalsRunElsewhere(c claim, x *Explanation) bool {
	if x.Descendant != nil || c.Role != dialect.Agent {
		return false
	}
	for _, r := range slices.Backward(endedBy(c.ledger.evidence.Runs[runKey{c.Agent, c.figure.in, c.figure.out}], c.End+period.Slack)) {
		// Of two totals, the later is the copy.
		if r.MayBeRemoteFrom(&c.Names) && r.End >= c.Start-maxDelay && (r.hasCalls || r.End < c.End) {
			x.Meaning, x.source, x.copiedUsage, x.Doubt = Restated, r.Entry, c.figure, c.Usage.Pair()
			return true
		}
	}
	return false
}
