package rules

import (
	"slices"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/match"
	"github.com/genaiusage/genaiusage/internal/period"
	"github.com/genaiusage/genaiusage/internal/receiptspan"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// This file says what a call counts for, once it has looked for its receipts.

// conclude sets what the records of a call count for, now that it has its receipts.
func (s *seeker) conclude(receipts *match.Receipts) {
	wasRefused := len(s.Receipts) > 0
	wasStopped := slices.ContainsFunc(s.Receipts, func(r *match.Receipt) bool { return r.Outcome == receiptspan.OverBudget })
	s.Receipts = slices.DeleteFunc(s.Receipts, func(r *match.Receipt) bool { return !r.Outcome.IsCall() })
	switch e := s.entry; {
	case len(s.Receipts) > 0:
		s.takeReceipts()
	case !s.Usage.Any() && (wasStopped || s.isFree(receipts, wasRefused)):
		for _, record := range e.Records() {
			c := record.startCheck()
			c.Standing, c.sum = Free, figure.Sum{}
		}
	case e.IsCall && s.Usage.Any():
		s.doubt(receipts)
	}
}

// isFree reports whether a call with no usage and no billed receipt was refused, or else made no request,
// as when a framework answers at once from its own cache while the command's proxy sees the requests to that model.
func (s *seeker) isFree(receipts *match.Receipts, wasRefused bool) bool {
	if s.entry.Has(dialect.Failed) {
		return wasRefused
	}
	return s.MayLookBack && receipts.HasRun() && receipts.MayHaveMore(&s.Seeker) && len(receipts.Near(&s.Seeker)) == 0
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
	if len(c.owned) == 0 {
		best.repeatOwnerOf(s.Receipts[0])
	}
	switch beyond := s.Usage.Beyond(&all); {
	case slices.ContainsFunc(s.Receipts, s.HasPaidFor):
		c.sum = s.Sum
	case standing == Unrelated:
		c.sum.Unresolved = s.Usage.Pair()
	case standing == Incomplete && len(c.owned) == 0:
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
	c.AreSurelyOwn = c.AreSurelyOwn && !s.mayBeOfAnotherRequest(e)
	c.sum = figure.Sum{Unresolved: e.Doubt}
}

// mayBeOfAnotherRequest reports whether only likeness ties a record to its call, and it has neither the counts nor the time of a receipt.
func (s *seeker) mayBeOfAnotherRequest(e *Entry) bool {
	last := s.Last()
	hasItsTime := period.AreClose(e.End, last.End) || period.AreClose(e.Start, last.Start)
	return e.IsCall && e.Group.byLikeness && !hasItsTime && s.receiptLike(e) == nil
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
	replies := Replies{Stated: s.Stated(), Last: &last.Span, Requests: len(s.Receipts), AreSurelyOwn: standing == Verified && s.IsSure()}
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
		if ranBefore && !r.HasOwner() && r.IsOfRunOf(&s.Seeker) {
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
