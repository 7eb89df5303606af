package rules

import (
	"slices"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/match"
	"github.com/genaiusage/genaiusage/internal/period"
	"github.com/genaiusage/genaiusage/internal/slab"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// This file sets the calls of an account against the receipts, and covered.go does so with its other figures.
// Each receipt counts on its own span. So a span that stands for receipts adds nothing to the
// sum, and [Explanation.Counted] is then the figure that it should show.

// Standing says how receipts bear on a span.
type Standing uint8

// The standings.
const (
	Unchecked      Standing = iota // none does
	Verified                       // a call whose receipts all have usage
	Incomplete                     // a call of which a receipt lacks usage
	Unrelated                      // a call that has nothing in common with its receipts
	Refused                        // a call that the provider refused
	MayHaveReceipt                 // a call that has none, though one may be its own
	Holds                          // another figure, which equals the receipts that it stands for
	MayHold                        // another figure, which does not
)

// Check is what the receipts say of one span.
type Check struct {
	Standing Standing
	// Stated is what the receipts that it stands for come to, Last the last of them, and Requests their number.
	Stated   figure.Figure
	Last     *Entry
	Requests int
	// WasRetried is whether two of them had one prompt.
	WasRetried bool
	// IsShownElsewhere is whether a span that is no record of its call has usage for its receipts.
	IsShownElsewhere bool
	// MayLackReceipts is whether it lasted long enough for another request.
	MayLackReceipts bool

	// Receipt is set if the span is one. IsUnrecorded is whether no call has it, and IsHeld whether a total does.
	Receipt              *match.Receipt
	IsUnrecorded, IsHeld bool

	// sum is what the span adds, and bySpans what it would count for if there were no receipts.
	sum     figure.Sum
	bySpans figure.Figure
	handsUp receiptSum
	// owned holds the receipts that are counted under it.
	owned          []*match.Receipt
	ownedElsewhere figure.Figure
}

func (c *Check) own(r *match.Receipt, in trace.TraceID) {
	c.owned = append(c.owned, r)
	if r.Kept().Trace != in {
		c.ownedElsewhere.Add(r.Billed())
	}
}

var unchecked Check

// Check returns what the receipts say of e.
func (e *Entry) Check() *Check {
	if e.check == nil {
		return &unchecked
	}
	return e.check
}

// startCheck returns that for changing. It begins as what the spans alone make of e.
func (e *Entry) startCheck() *Check {
	if e.check == nil {
		sum := e.Sum()
		e.check = e.Account.checks.New()
		e.check.sum, e.check.bySpans = sum, e.Counted
	}
	return e.check
}

// IsVerified reports whether e is a record of a call whose figure the provider has stated.
func (e *Entry) IsVerified() bool { return e.Check().Standing == Verified }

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
	a.receipts = a.listWhere(func(e *Entry) bool { return e.Has(dialect.IsReceipt) })
	for _, e := range a.receipts {
		e.startCheck().Receipt = receipts.File(a.ID, e.ID, e.Fact)
		receipts.Place(e.check.Receipt, e.context())
	}
}

// IsRunning reports whether some spans of the trace are open.
func (a *Account) IsRunning() bool { return a.running }

// HasInstrumentation reports whether a has a GenAI span that the transport did not write.
func (a *Account) HasInstrumentation() bool { return a.instrumented }

// OwnsReceipts reports whether some requests are counted under e.
func (e *Entry) OwnsReceipts() bool { return len(e.Check().owned) > 0 }

// OwnedElsewhere returns what those of them come to whose receipts are in other traces.
func (e *Entry) OwnedElsewhere() *figure.Figure { return &e.Check().ownedElsewhere }

// Lend has them counted under the span and the attribution of c, which describes e.
func (e *Entry) Lend(c *match.Call) {
	for _, r := range e.check.owned {
		r.Lend(c)
	}
}

// AsShown returns the figure of e with its input and output as they were written.
func (e *Entry) AsShown() figure.Figure {
	shown := e.Usage
	shown[figure.Input], shown[figure.Output] = e.Shown.In, e.Shown.Out
	return shown
}

// context returns the call that a receipt ran in, or else the nearest span that may account for it.
func (e *Entry) context() trace.SpanID {
	switch call := e.claimAbove; {
	case e.IsCall || e.refused:
		return e.ID
	case call != nil && e.reach == direct && (call.IsCall || call.Role == dialect.Call) && call.kind() == e.kind() && e.Start < call.End:
		return call.ID
	case e.wrapper != nil:
		return e.wrapper.ID
	}
	return trace.SpanID{}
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
	ids := e.Account.ancestors[:0]
	for _, record := range tree.Last(e.Records(), maxRecords) {
		for p, n := record.Parent, 0; p != nil && n < maxAncestors; p, n = p.Parent, n+1 {
			ids = append(ids, p.ID)
		}
	}
	s.Ancestors, e.Account.ancestors = ids, ids[len(ids):]
}

// conclude sets what the records of a call count for, now that it has its receipts.
func (s *seeker) conclude(receipts *match.Receipts) {
	billed := slices.DeleteFunc(slices.Clone(s.Receipts), func(r *match.Receipt) bool { return !r.Outcome.IsCall() })
	switch e := s.entry; {
	case len(billed) > 0:
		s.takeReceipts(billed)
	case len(s.Receipts) > 0 && !s.Usage.Any() && e.Has(dialect.Failed):
		for _, record := range e.Records() {
			c := record.startCheck()
			c.Standing, c.sum = Refused, figure.Sum{}
		}
	case e.IsCall && s.Usage.Any():
		s.doubt(receipts)
	}
}

func (s *seeker) takeReceipts(billed []*match.Receipt) {
	found, all, owned := s.checkOf(billed)
	best, bySpans := s.entry, s.Sum
	var rest figure.Sum
	switch found.Standing {
	case Incomplete:
		rest.Total = s.Usage.Beyond(&all) // the larger figure is kept
	case Unrelated:
		rest.Unresolved = s.Usage.Pair()
	}
	if len(found.owned) == 0 {
		rest = figure.Sum{Unresolved: rest.Unresolved.Plus(rest.Total.Pair())} // another record may count for as much
		best.repeatOwnerOf(billed[0])
	}
	for _, e := range best.Records() {
		c := e.startCheck()
		found.Receipt, found.bySpans = c.Receipt, c.bySpans
		*c = found
		if !e.twin.weak || slices.ContainsFunc(billed, func(r *match.Receipt) bool { return e.Usage.MayAgree(&r.Span.Usage, false) }) {
			e.Doubt, e.twin.weak = figure.Pair{}, false
		}
		c.owned, c.ownedElsewhere, c.sum.Unresolved, e.Counted = nil, figure.Figure{}, e.Doubt, figure.Figure{}
	}
	c := best.check
	c.owned, c.ownedElsewhere, c.sum, best.Counted = found.owned, found.ownedElsewhere, rest, owned
	if slices.ContainsFunc(billed, s.HasPaidFor) {
		c.sum = bySpans
	}
	best.Counted.Add(&rest.Total)
	best.Doubt = rest.Unresolved
	if s.Rank >= match.InAgent {
		c.handsUp = receiptSum{owned.Pair(), owned.Pair()}
	}
	if found.Standing == Verified && best.Group != nil {
		best.Group.Full = all
	}
}

// checkOf returns what all the records of a call have from its receipts. It also returns
// what their requests come to: all of them, and those that no better placed call has.
func (s *seeker) checkOf(billed []*match.Receipt) (c Check, all, owned figure.Figure) {
	c = Check{Standing: Verified, Requests: len(billed), Stated: s.Stated()}
	last, idle := billed[0], s.Duration()
	for _, r := range billed {
		all.Add(r.Billed())
		if s.Owns(r) {
			owned.Add(r.Billed())
			c.own(r, s.Trace)
		}
		if !r.IsFinal() && !s.NamesAnswer() {
			c.Standing = Incomplete
		}
		if r.End > last.End {
			last = r
		}
		c.IsShownElsewhere, idle = c.IsShownElsewhere || r.IsShownBesides(&s.Seeker), idle-r.Duration()
	}
	if c.Standing == Verified && !s.SharesAnything() {
		c.Standing = Unrelated
	}
	c.WasRetried = slices.ContainsFunc(billed, func(r *match.Receipt) bool { return r != last && r.Span.Usage.SameInput(&last.Span.Usage) })
	c.Last, c.MayLackReceipts = entryOf(&last.Span), idle > max(2*period.Slack, s.Duration()/10)
	return c, all, owned
}

// repeatOwnerOf marks a call as a second record, if a receipt shows what the spans could not.
func (e *Entry) repeatOwnerOf(r *match.Receipt) {
	if owner := r.Owner(); owner != nil && e.IsCall && e.Usage.Any() {
		e.twin = twin{of: entryOf(owner)}
	}
}

// doubt keeps a call that has no receipt out of the total, if one that is counted may be its own.
func (s *seeker) doubt(receipts *match.Receipts) {
	var leftOver figure.Figure
	mayHaveOne := receipts.MayHaveMore(&s.Seeker)
	for _, r := range receipts.Near(&s.Seeker) {
		ranBefore := !r.Overlaps(s.Period)
		if ranBefore && !r.HasOwner() {
			leftOver.Add(r.Billed())
		}
		mayHaveOne = mayHaveOne || r.Outcome.IsCall() && (!ranBefore || !r.HasOwner())
	}
	if !mayHaveOne {
		return
	}
	e := s.entry
	c := e.startCheck()
	c.Standing, c.Stated = MayHaveReceipt, leftOver
	c.sum = figure.Sum{Unresolved: c.sum.Total.Pair().Plus(c.sum.Unresolved).Beyond(leftOver.Pair()), Unknown: c.sum.Unknown}
	e.Counted, e.Doubt = figure.Figure{}, c.sum.Unresolved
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
		e.Counted = sum.Total
	}
}

// entryOf returns enough of a span of any trace to name it, and to compare with it.
func entryOf(s *match.Span) *Entry {
	e := &Entry{Fact: &dialect.Fact{Labels: s.Labels}, ID: s.ID, Usage: s.Usage}
	e.Shown, e.Shows = s.Usage.Pair(), s.Usage.Pair()
	return e
}
