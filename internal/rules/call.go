package rules

import (
	"cmp"
	"slices"
	"sort"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/match"
	"github.com/genaiusage/genaiusage/internal/slab"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// This file gives the calls of a trace to the matcher, and takes back what that has found.

// MayAdd is a quick test, which is false only if [Entry.Sum] is zero.
func (e *Entry) MayAdd() bool { return e.isClaim() || e.Unseen != 0 }

// Sum returns what e adds to the total and to the doubt.
func (e *Entry) Sum() (s figure.Sum) {
	if !e.MayAdd() {
		return s
	}
	if e.check != nil && e.Matched == nil {
		return e.check.sum
	}
	s.Total, s.Unresolved = e.Counted, e.Unresolved()
	if e.Unknown() {
		s.Unknown = 1
	}
	if e.IsCall && e.IsBest() && (e.Matched == nil || !e.Matched.MayHaveReceipt) {
		s.Calls = 1
	}
	return s
}

// isTotal reports whether e has a figure that may be of calls which have no span beneath it.
func (e *Entry) isTotal() bool { return !e.IsCall && MayBeTotal(e.Fact) }

// Kind returns what the matcher takes e for.
func (e *Entry) Kind() match.Kind {
	switch {
	case e.check != nil && e.check.Standing != MayHold && e.check.Standing != MayHaveReceipt:
		return match.Other // its receipts have settled it
	case e.IsCall && e.IsBest():
		return e.kind().ofCall()
	case e.isTotal() && e.stands():
		return match.Total
	case e.isExecution() && !e.stands():
		return match.Tool
	}
	return match.Other
}

func (e *Entry) asSpan(usage figure.Figure) match.Span {
	return match.Span{Trace: e.Account.ID, ID: e.ID, Labels: e.Labels, Period: e.Period, Usage: usage}
}

// Describe fills c, which must be zero, with e as a call. It leaves out the groups and the cost.
func (e *Entry) Describe(c *match.Call) {
	c.Sum, c.Kind = e.Sum(), e.Kind()
	e.nameByReceipt(&c.Attribution)
	e.describe(c)
	c.IsSum = e.sumsUnmeteredCalls()
	if e.idRecurs {
		c.DistrustID()
	}
	if c.Kind == match.Total {
		c.Usage, c.Excess = e.Usage, newClaim(e).excess()
	}
	if e.Check().Standing == MayHaveReceipt {
		c.Usage, c.MayHaveReceipt = e.Group.Full, true
	}
	if r := e.Check().Receipt; r != nil {
		c.Receipt, c.IsOneCall = r, true
	}
}

func (e *Entry) describe(c *match.Call) {
	c.Span, c.IsOneCall, c.Rank = e.asSpan(e.Counted), e.IsCall, e.rank()
	c.Agent, c.Tool = e.AgentName(), e.ToolName()
	c.AddRecord(e.ID, e.Fact)
	if e.Group != nil {
		e.describeRecords(c)
	}
	c.FillFrom(e.Labels)
}

// describeRecords takes from the other records of a call what e lacks.
func (e *Entry) describeRecords(c *match.Call) {
	records := e.Group.Latest()
	for _, record := range records {
		if record != e {
			c.AddRecord(record.ID, record.Fact)
		}
		// A record with a response id is the closest to the provider.
		if e.ResponseID == 0 && record.ResponseID != 0 {
			c.FillFrom(record.Labels)
		}
	}
	if !e.IsCall {
		return
	}
	c.FillFrom(e.Labels)
	for _, record := range records {
		c.FillFrom(record.Labels)
	}
	above, outer := e.claimAbove, slices.MaxFunc(records, func(a, b *Entry) int { return cmp.Compare(b.Depth, a.Depth) })
	if above != nil && e.reach == direct && above.mayBeBareLayerOf(e) {
		c.AddRecord(above.ID, above.Fact)
		outer = above
	}
	if outer.Service != e.Service && outer.Service != "" && outer.Depth < e.Depth {
		c.Caller = &match.Caller{Span: outer.ID, Service: outer.Service}
	}
	for steps := 0; above != nil && steps < maxRecords && above.Kind() != match.Total; steps++ {
		above = above.claimAbove
	}
	if above != nil {
		c.Cover = above.ID
	}
}

// sumsUnmeteredCalls reports whether e took no time, and follows a call of its model that shows no usage.
func (e *Entry) sumsUnmeteredCalls() bool {
	if !e.IsCall || !e.Usage.Any() || e.IsTimeless() || !isWrittenAfterwards(e.Fact) {
		return false
	}
	calls := e.Account.calls
	earlier := calls[:sort.Search(len(calls), func(i int) bool { return calls[i].End >= e.End })]
	return slices.ContainsFunc(tree.Last(earlier, MaxPeers), func(c *Entry) bool {
		return c.Subject == e.Subject && c.Parent == e.Parent && !c.Group.Full.Any() && !c.Has(dialect.Failed)
	})
}

// mayBeBareLayerOf reports whether e is no record, but may be where another trace links to a call, or where its receipt ran.
func (e *Entry) mayBeBareLayerOf(call *Entry) bool {
	isOfAnotherReply := e.ResponseID.Conflicts(call.ResponseID) && e.Usage.InputConflicts(&call.Usage)
	return e.Role == dialect.Call && !e.IsCall && e.ownKind().calls == 1 && !isOfAnotherReply
}

// excess returns what the figure holds beyond the calls of its trace.
func (c claim) excess() *match.Excess {
	if c.check != nil {
		return &match.Excess{Sum: c.Sum(), HasCalls: true, Readings: [3]figure.Pair{c.Usage.Pair().Beyond(c.check.Stated.Pair())}}
	}
	s := c.strays()
	hasCalls := c.hasOwn() || c.Meaning == CoversUnmetered || !s.most().empty()
	x := &match.Excess{Sum: c.Sum(), HasCalls: hasCalls, Models: c.models()}
	if c.Meaning == Fuller || c.Meaning == MaybePartial {
		x.Readings[0] = c.Counted.Pair()
		return x
	}
	covered, _ := c.widestCover()
	beyondOwn := c.figure.beyond(c.atLeast(c.own))
	x.Readings = [...]figure.Pair{beyondOwn.pair(), c.figure.beyond(covered).pair(), beyondOwn.beyond(s.loose).pair()}
	return x
}

// TakeMatch makes e count for what the matcher has left of its call.
func (e *Entry) TakeMatch(c *match.Call) {
	if c.Verdict == match.Unmatched && !c.HasTwins() {
		return
	}
	var source *Entry
	if c.Source != nil {
		source = entryOf(c.Source)
	}
	e.Matched, e.Counted = c, c.Sum.Total
	switch c.Verdict {
	case match.Unmatched:
		e.Group.Full.Fill(&c.Sum.Total)
	case match.Same, match.Repeated, match.Alike, match.MayBeSame:
		e.twin = twin{of: source, weak: c.Verdict == match.MayBeSame}
	case match.Restated, match.MayRestate, match.RunningTotal:
		e.restate(c, source)
	}
}

func (e *Entry) restate(c *match.Call, source *Entry) {
	e.Doubt = c.Sum.Unresolved
	if e.Descendant == nil {
		e.source = cmp.Or(source, e.source)
	}
	switch c.Verdict {
	case match.Restated:
		e.Meaning, e.Compared = Restated, e.Usage.Pair()
	case match.RunningTotal:
		e.Meaning, e.Compared = RunningTotal, e.Usage.Pair()
	}
}

// IsCopyByID reports whether a unique id shows e to repeat a record that is not in the account.
func (e *Entry) IsCopyByID() bool {
	return e.twin.of != nil && e.Has(dialect.UniqueID) && (e.Matched.Verdict == match.Same || e.Matched.Verdict == match.Repeated)
}

// IsCopyByLikeness is like [Entry.IsCopyByID], where a short id, or times and counts, are the proof.
func (e *Entry) IsCopyByLikeness() bool {
	if e.twin.of == nil || e.twin.weak || !endTogether(e.Period, e.Matched.Source.Period) {
		return false
	}
	return e.IsDistinctive() && e.IsSurelyMatched()
}

// Repeating takes the model of what e repeats, if the attribution has none.
func (e *Entry) Repeating(a *match.Attribution) {
	for range maxRecords {
		e = cmp.Or(e.Descendant, e.Copied())
		if a.Model != "" || e == nil {
			return
		}
		e.nameByReceipt(a)
		a.FillFrom(e.Labels)
	}
}

// nameByReceipt takes the model that answered, so that a span is listed with the requests that it stands for.
func (e *Entry) nameByReceipt(a *match.Attribution) {
	if last := e.Check().Last; last != nil {
		a.FillFrom(last.Labels)
	}
}

// Totals yields the figures that agents have reported, which a later run of each may hold.
func (a *Account) Totals(yield func(match.Run) bool) {
	for _, e := range a.totals {
		if e.Role != dialect.None && !yield(match.Run{Span: e.asSpan(e.Usage), Kind: match.Reported}) {
			return
		}
	}
}

// runSums is what is counted at and beneath a span: without its sub-agents, and with them.
type runSums struct {
	own, all tally
	kind     match.RunKind
}

// Runs yields what the runs of the agents came to, which their callers may report too.
func (a *Account) Runs(yield func(match.Run) bool) {
	a.runs = slab.Zeros(a.runs, len(a.Entries))
	for i := range a.Entries {
		e := &a.Entries[i]
		s, counted := &a.runs[e.Node], tallyOf(&e.Counted)
		s.own, s.all, s.kind = s.own.plus(counted), s.all.plus(counted), max(s.kind, match.FromTotals)
		if e.IsCall {
			s.kind = match.FromCalls
		}
		for _, sum := range slices.Compact([]tally{s.own, s.all}) {
			if e.Role == dialect.Agent && !sum.empty() && !yield(match.Run{Span: e.asSpan(sum.pair().Figure()), Kind: s.kind}) {
				return
			}
		}
		if e.Parent != nil {
			a.runs[e.Parent.Node].add(s, barrier(e.Role))
		}
	}
}

func (s *runSums) add(beneath *runSums, via reach) {
	s.all, s.kind = s.all.plus(beneath.all), max(s.kind, beneath.kind)
	if via == direct {
		s.own = s.own.plus(beneath.own)
	}
}
