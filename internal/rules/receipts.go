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
	Free                           // a call that the provider refused, or never got
	MayHaveReceipt                 // a call that has none, though one may be its own
	Holds                          // another figure, which equals the receipts that it stands for
	MayHold                        // another figure, which does not
)

// Replies is what the receipts that a span stands for have said.
type Replies struct {
	// Stated is what they come to, Last the last of them, and Requests their number.
	Stated   figure.Figure
	Last     *Entry
	Requests int
	// WasRetried is whether two of them had one prompt.
	WasRetried bool
	// AreShownElsewhere is whether a span that is no record of its call has usage for them.
	AreShownElsewhere bool
	// AreSurelyOwn is whether they are all it stands for, and cannot be of a span that has yet to come. A repair needs that.
	AreSurelyOwn bool
	// MayBeFew is whether the span lasted long enough for another request.
	MayBeFew bool
}

// Check is what the receipts say of one span.
type Check struct {
	Standing Standing
	Replies

	// Receipt is set if the span is one. IsUnrecorded is whether no call has it, and IsHeld whether a total does.
	Receipt              *match.Receipt
	IsUnrecorded, IsHeld bool

	// sum is what the span adds, and bySpans what it would count for if there were no receipts.
	sum     figure.Sum
	bySpans figure.Figure
	handsUp receiptSum
	// due is what a sum of spans must have for it, wherever its tokens are counted.
	due figure.Pair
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
		sum, most := e.Sum(), e.MayCountFor()
		e.check = e.Account.checks.New()
		e.check.sum, e.check.bySpans, e.check.due = sum, e.Counted, most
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
		var above trace.SpanID
		in := e.context()
		if in != nil {
			above = in.ID
		}
		receipts.Place(e.check.Receipt, above, in != nil && in.standalone)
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

// AsShown returns the figure of e with its input and output as they were written. A provider's
// own block that a program has printed is in no sum, and is right in the provider's terms.
func (e *Entry) AsShown() figure.Figure {
	shown := e.Usage
	if !e.Has(dialect.Printed) {
		shown[figure.Input], shown[figure.Output] = e.Shown.In, e.Shown.Out
	}
	return shown
}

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
	wasRefused := len(s.Receipts) > 0
	s.Receipts = slices.DeleteFunc(s.Receipts, func(r *match.Receipt) bool { return !r.Outcome.IsCall() })
	switch e := s.entry; {
	case len(s.Receipts) > 0:
		s.takeReceipts()
	case !s.Usage.Any() && s.isFree(receipts, wasRefused):
		for _, record := range e.Records() {
			c := record.startCheck()
			c.Standing, c.sum = Free, figure.Sum{}
		}
	case e.IsCall && s.Usage.Any():
		s.doubt(receipts)
	}
}

// isFree reports whether a call with no usage and no billed receipt was refused, or else made no request,
// as when a framework answers at once from its own cache while the requests to that model have receipts.
func (s *seeker) isFree(receipts *match.Receipts, wasRefused bool) bool {
	if s.entry.Has(dialect.Failed) {
		return wasRefused
	}
	return s.MayLookBack && receipts.IsWhole && receipts.MayHaveMore(&s.Seeker) && len(receipts.Near(&s.Seeker)) == 0
}

// takeReceipts makes the best record of a call stand for the requests that no better placed call has.
func (s *seeker) takeReceipts() {
	best, standing := s.entry, s.standing()
	replies := s.replies(standing)
	for _, e := range best.Records() {
		s.giveWay(e, standing, replies)
	}
	c := best.check
	var all figure.Figure
	for _, r := range s.Receipts {
		all.Add(r.Billed())
		if s.Owns(r) {
			best.Counted.Add(r.Billed())
			c.own(r, s.Trace)
		}
	}
	if s.Rank >= match.InAgent {
		c.handsUp = receiptSum{all: best.Counted.Pair(), owned: best.Counted.Pair()}
	}
	if c.owned == nil {
		best.repeatOwnerOf(s.Receipts[0])
	}
	switch beyond := s.Usage.Beyond(&all); {
	case slices.ContainsFunc(s.Receipts, s.HasPaidFor):
		c.sum = s.Sum
	case standing == Unrelated:
		c.sum.Unresolved = s.Usage.Pair()
	case standing == Incomplete && c.owned == nil:
		c.sum.Unresolved = beyond.Pair() // the owner may count for as much
	case standing == Incomplete:
		c.sum.Total = beyond // the larger figure is kept
		best.Counted.Add(&beyond)
	case best.IsCall:
		best.Group.Full = all
	}
	c.due = c.due.Max(all.Pair())
	if c.AreSurelyOwn {
		c.due = all.Pair()
	}
	best.Doubt = c.sum.Unresolved
}

// giveWay makes a record count for nothing beside the receipts of its call. Records that may be
// separate calls keep that doubt, unless each agrees with a receipt.
func (s *seeker) giveWay(e *Entry, standing Standing, replies Replies) {
	c := e.startCheck()
	c.Standing, c.Replies, e.Counted = standing, replies, figure.Figure{}
	switch {
	case !e.IsCall || !slices.ContainsFunc(e.Group.Latest(), (*Entry).IsWeakTwin) || s.areLayersOfOneRequest():
		e.Doubt = figure.Pair{}
	case slices.ContainsFunc(e.Group.Latest(), func(record *Entry) bool { return s.receiptLike(record) == nil }):
		c.AreSurelyOwn = false
	case len(s.Receipts) > 1: // they were separate calls
		c.Stated, c.Requests, c.AreSurelyOwn, e.Doubt = s.receiptLike(e).Span.Usage, 1, false, figure.Pair{}
	default:
		e.Doubt = figure.Pair{}
	}
	c.sum = figure.Sum{Unresolved: e.Doubt}
}

// areLayersOfOneRequest reports whether each record is another instrumentation's, and began and ended with the one receipt.
func (s *seeker) areLayersOfOneRequest() bool {
	records, r := s.entry.Group.Latest(), s.Receipts[0]
	for i, e := range records {
		hasPeer := slices.ContainsFunc(records[:i], func(other *Entry) bool { return other.Recorder == e.Recorder })
		if hasPeer || !period.AreClose(e.Start, r.Start) || !period.AreClose(e.End, r.End) {
			return false
		}
	}
	return len(s.Receipts) == 1
}

func (s *seeker) receiptLike(e *Entry) *match.Receipt {
	for _, r := range tree.Last(s.Receipts, MaxPeers) {
		if !e.Usage.InputConflicts(&r.Span.Usage) && !e.Usage.OutputConflicts(&r.Span.Usage) {
			return r
		}
	}
	return nil
}

func (s *seeker) standing() Standing {
	switch {
	case slices.ContainsFunc(s.Receipts, func(r *match.Receipt) bool { return !r.IsFinal() }) && !s.NamesAnswer():
		return Incomplete
	case !s.SharesAnything():
		return Unrelated
	}
	return Verified
}

func (s *seeker) replies(standing Standing) Replies {
	last, idle := s.Last(), s.Duration()
	replies := Replies{Stated: s.Stated(), Last: entryOf(&last.Span), Requests: len(s.Receipts), AreSurelyOwn: standing == Verified && s.IsSure()}
	for _, r := range s.Receipts {
		replies.WasRetried = replies.WasRetried || r != last && r.Span.Usage.SameInput(&last.Span.Usage)
		replies.AreShownElsewhere = replies.AreShownElsewhere || r.IsShownBesides(&s.Seeker)
		idle -= r.Duration()
	}
	replies.MayBeFew = idle > max(2*period.Slack, s.Duration()/10)
	return replies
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
		ranBefore := s.MayLookBack && r.Start < s.Start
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
		e.Counted, c.due = sum.Total, sum.Total.Pair()
	}
}

// entryOf returns enough of a span of any trace to name it, and to compare with it.
func entryOf(s *match.Span) *Entry {
	e := &Entry{Fact: &dialect.Fact{Labels: s.Labels}, ID: s.ID, Usage: s.Usage}
	e.Shown, e.Shows = s.Usage.Pair(), s.Usage.Pair()
	return e
}
