// Package match counts a call once that has records in several traces. It sees calls, and no trees.
//
// twins.go has the cases in which two calls are one, and totals.go those in which a figure
// holds calls of other traces. The live path and a batch both use it.
package match

import (
	"slices"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/group"
)

// Matcher holds calls, and sets each new one against them. The zero Matcher forgets none.
type Matcher struct {
	// Limit is how many of the latest calls and runs are remembered at least, if it is not zero.
	// Twice as many are at most.
	Limit int

	calls index[*Call]
	runs  index[Run]
	added int
	// recorders holds the first few instrumentations. The calls of any other are filed under zero.
	recorders []dialect.ID
	// hasLoose and hasTotals spare the search for what there has never been.
	hasLoose, hasTotals bool
	changes             []Change
	probe               Call // spares HasLooseLike an allocation
}

// Change says that a call counts for something other than it did.
type Change struct {
	Call   *Call
	Before figure.Sum
	// Groups are those that it had, which a twin may have filled.
	Groups group.Values
}

// Add sets c against what m holds, and keeps it. It returns the other calls that this
// has changed, in a slice that is valid until m is next changed.
func (m *Matcher) Add(c *Call) []Change {
	m.changes = m.changes[:0]
	switch c.Kind {
	case Other:
		if c.Receipt != nil {
			m.supersede(c)
		}
	case Total:
		m.Explain(c)
		m.watch(c)
	default:
		m.addCall(c)
	}
	return m.changesBesides(c)
}

func (m *Matcher) addCall(c *Call) {
	recurs := m.recurs(c)
	if recurs {
		m.separate(c)
	}
	// A call with several records may be the link between others.
	for range maxRecords {
		found := m.search(c.Kept(), recurs)
		if found.verdict == Unmatched {
			c.doubtIf(found.gaveUp && !c.GivesWay() && !c.HasTwins())
			break
		}
		kept, copied := found.byRank()
		m.join(kept, copied, found.verdict)
	}
	m.file(c)
	if c.Rank == Standalone && c.Kind != Tool {
		m.explainAgain(serviceKey(totalsByService, c), c.Period)
	}
}

// supersede takes back a call that was counted in another trace before its receipt came.
func (m *Matcher) supersede(c *Call) {
	r := c.Receipt
	if m.added == 0 || !r.IsFinal() {
		return
	}
	m.probe = Call{Span: r.Span, Kind: r.Kind, Sum: r.stated(), Rank: Standalone, records: [maxRecords]record{r.record}}
	found := m.search(&m.probe, r.first != nil && r.first.idRecurs)
	if paid := found.other; paid != nil && paid.Trace != r.Trace && paid.Sum.Total.Any() && !r.isTakenFrom(&Seeker{Call: *paid}) {
		m.willChange(paid)
		r.paidBy, paid.Sum, paid.MayHaveReceipt = paid.ID, figure.Sum{}, true
	}
}

// doubtIf makes c unresolved, for a twin that may be among too many like it.
func (c *Call) doubtIf(holds bool) {
	if holds {
		c.Sum, c.Verdict = figure.Sum{Unresolved: c.Sum.Total.Pair().Plus(c.Sum.Unresolved)}, MayBeSame
	}
}

// AddToTrace is like [Matcher.Add] if c is a second record of a call that its own trace has had.
// That call is then kept. Otherwise it does nothing.
func (m *Matcher) AddToTrace(c *Call) []Change {
	m.changes = m.changes[:0]
	found := m.search(c, m.recurs(c))
	if found.verdict == Unmatched || !found.oneTrace() {
		return nil
	}
	m.join(found.other, c, found.verdict)
	m.file(c)
	return m.changesBesides(c)
}

// AddRecords is like [Matcher.Add] if m has had c before, while its trace was running and it had fewer records.
// Otherwise it does nothing.
func (m *Matcher) AddRecords(c *Call) []Change {
	m.changes = m.changes[:0]
	held := m.heldAs(c)
	if held == nil {
		return nil
	}
	m.join(held, c, Same)
	// What its own trace holds is for the rules to say.
	if found := m.search(held, m.recurs(c)); found.verdict != Unmatched && !found.oneTrace() {
		kept, copied := found.byRank()
		m.join(kept, copied, found.verdict)
	}
	m.file(c)
	return m.changesBesides(c)
}

func (m *Matcher) heldAs(c *Call) *Call {
	for _, r := range c.known() {
		for held := range m.calls.under(spanKey(bySpan, c.Trace, r.span)) {
			return held.Kept()
		}
	}
	return nil
}

func (m *Matcher) changesBesides(c *Call) []Change {
	return slices.DeleteFunc(m.changes, func(change Change) bool { return change.Call == c })
}

func (m *Matcher) join(kept, copied *Call, verdict Verdict) {
	m.willChange(kept)
	m.willChange(copied)
	kept.absorb(copied, verdict)
	for _, c := range [...]*Call{kept, copied} {
		if c.Rank > Standalone && c.Kind != Tool && kept.Sum.Total != c.Usage {
			m.calls.add(traceKey(joinedByTrace, c.Trace), c)
			m.explainAgain(traceKey(totalsByTrace, c.Trace), c.Period)
		}
	}
	if copied.Rank == Standalone {
		m.explainAgain(serviceKey(totalsByService, copied), copied.Period)
	}
}

func (m *Matcher) willChange(c *Call) {
	if !slices.ContainsFunc(m.changes, func(change Change) bool { return change.Call == c }) {
		m.changes = append(m.changes, Change{c, c.Sum, c.Groups})
	}
}

// count notes that one more thing is about to be filed.
func (m *Matcher) count() {
	if m.added == m.Limit && m.Limit > 0 {
		m.calls.age()
		m.runs.age()
		m.added = 0
	}
	m.added++
}
