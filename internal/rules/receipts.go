package rules

import (
	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/match"
	"github.com/genaiusage/genaiusage/internal/period"
	"github.com/genaiusage/genaiusage/internal/slab"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// This file sets an account against the receipts: its calls by verified.go, and its other figures by covered.go.
// Each receipt counts on its own span. So a span that stands for receipts adds nothing to the
// sum, and [Explanation.Counted] is then the figure that it should show.

// seeker is a call of the account in search of its receipts.
type seeker struct {
	match.Seeker
	entry *Entry
}

// Verify gives the receipts of a, which has been judged, to those of all traces, and lets them outrank its spans.
func (a *Account) Verify(receipts *match.Receipts) {
	if !a.hasReceipts && receipts.IsEmpty() {
		return
	}
	a.PlaceReceipts(receipts)
	for i := range a.Entries {
		if e := &a.Entries[i]; e.Role == dialect.Call && !e.IsCall && !e.refused {
			receipts.GiveBack(a.ID, e.ID)
		}
	}
	calls := a.listWhere(func(e *Entry) bool { return e.IsCall && e.IsBest() || e.refused && !e.IsCall })
	a.seekers = slab.Zeros(a.seekers, len(calls))
	for i, e := range calls {
		a.seekers[i].begin(e)
	}
	for _, step := range match.Steps {
		for i := range a.seekers {
			step(receipts, &a.seekers[i].Seeker)
		}
	}
	for i := range a.seekers {
		a.seekers[i].conclude(receipts)
	}
	a.coverFigures(receipts)
	for _, e := range a.receipts {
		e.countReceipt()
	}
}

// PlaceReceipts is the first step of [Account.Verify]. It says where each receipt of a ran.
func (a *Account) PlaceReceipts(receipts *match.Receipts) {
	a.checks.Reuse()
	a.receiptLists.Reuse()
	a.ancestors = a.ancestors[:0]
	a.receipts = a.listWhere(func(e *Entry) bool { return e.Has(dialect.IsReceipt) })
	for _, e := range a.receipts {
		e.startCheck().Receipt = receipts.File(a.ID, e.ID, e.Fact)
		at := match.Place{HasContext: e.hasContext()}
		if in := e.context(); in != nil {
			at.Above, at.IsStandalone = in.ID, in.standalone
		}
		receipts.Place(e.check.Receipt, at)
	}
}

// hasContext reports whether a receipt is beneath any span but that of its own HTTP request.
func (e *Entry) hasContext() bool {
	for e.Parent != nil && e.Parent.Has(dialect.AnsweredRequest|dialect.LostRequest) {
		e = e.Parent
	}
	return e.hasParent
}

// HasReceipts reports whether some span of a is one.
func (a *Account) HasReceipts() bool { return a.hasReceipts }

// SoleVerifiedCall returns the only call of a and its only receipt, if that ran within it and is surely its own.
func (a *Account) SoleVerifiedCall() (call, receipt *Entry) {
	if len(a.calls) != 1 || len(a.receipts) != 1 {
		return nil, nil
	}
	call, receipt = a.calls[0], a.receipts[0]
	if !call.IsVerified() || !call.check.AreSurelyOwn || call.check.Requests != 1 || receipt.context() != call || receipt.check.IsUnrecorded {
		return nil, nil
	}
	return call, receipt
}

// IsRunning reports whether some spans of the trace are open.
func (a *Account) IsRunning() bool { return a.running }

// HasInstrumentation reports whether a has a GenAI span that the transport did not write.
func (a *Account) HasInstrumentation() bool { return a.instrumented }

// context returns the call that a receipt ran in, or else the nearest span that may account for it.
func (e *Entry) context() *Entry {
	switch call := e.claimAbove; {
	case e.IsCall || e.refused:
		return e
	case call != nil && e.reach == direct && (call.IsCall || call.Role == dialect.Call) && call.kind() == e.kind() && e.beganIn(call):
		return call
	}
	return e.wrapper
}

// beganIn allows for a call of a millisecond that seems to end before its only request began. The SDK takes
// an end from the monotonic clock, and a start from the wall clock.
func (e *Entry) beganIn(call *Entry) bool {
	return e.Start < call.End || e.Start < call.End+period.Slack && call.nested.receipts == 1
}

// maxAncestors bounds the spans above a call whose context its request may have had.
const maxAncestors = 32

func (s *seeker) begin(e *Entry) {
	s.entry, s.IsLast = e, !e.Account.running
	s.Sum = e.Sum()
	e.describe(&s.Call)
	_, usage := e.Call()
	s.Usage, s.Kind, s.IsOneCall = *usage, e.kind().ofCall(), e.IsCall || e.refused
	s.MayLookBack = isWrittenAfterwards(e.Fact) || e.Role == dialect.Tool
	if e.IsCall && e.isRound() {
		s.IsRound, s.End = true, e.nested.toolEnd
	}
	a := e.Account
	first := len(a.ancestors)
	for _, record := range tree.Last(e.Records(), maxRecords) {
		for p, n := record.Parent, 0; p != nil && n < maxAncestors; p, n = p.Parent, n+1 {
			a.ancestors = append(a.ancestors, p.ID)
		}
	}
	s.Ancestors, s.Receipts = a.ancestors[first:], a.roomForOneReceipt()
}

// roomForOneReceipt returns an empty list, which takes no allocation for the usual call.
func (a *Account) roomForOneReceipt() []*match.Receipt {
	return a.receiptLists.Take(1)[:0]
}

// countReceipt adds to a span what it counts for as a receipt.
func (e *Entry) countReceipt() {
	c := e.check
	sum := c.Receipt.Sum()
	c.sum.Add(&sum)
	if c.Standing == Unchecked {
		c.Stated = c.Receipt.Span.Usage
	}
	if !c.Receipt.Outcome.IsCall() || c.Receipt.Kept() != c.Receipt || c.Receipt.HasRecord() {
		return
	}
	c.IsUnrecorded, c.IsHeld = true, c.Receipt.HasOwner() || e.isHeldAbove()
	if !c.IsHeld {
		e.Counted, c.due = sum.Total, sum.Total.Pair()
	}
}

// entryOf returns enough of a span of any trace to name it, and to compare with it.
func entryOf(s *match.Span) *Entry {
	e := &Entry{Fact: &dialect.Fact{Labels: s.Labels}, ID: s.ID, Usage: s.Usage}
	e.Shown, e.Shows = s.Usage.Pair(), s.Usage.Pair()
	return e
}
