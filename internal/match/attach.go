package match

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/period"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// This file finds the receipts of a call, and those that any other figure may stand for.

// proof is what ties a call to its receipts. Higher is better.
type proof uint8

const (
	byTime proof = iota + 1
	byCounts
	byItsID
	byContext
)

// Steps find the receipts of a call. Each is taken for all the calls of a trace before
// the next, so that weaker evidence never takes a receipt from a better match.
var Steps = []func(*Receipts, *Seeker){
	(*Receipts).attachByID,
	(*Receipts).attachByContext,
	(*Receipts).attachAsBefore,
	(*Receipts).attachByCounts,
	(*Receipts).attachBySum,
	(*Receipts).attachByTime,
	(*Receipts).attachLaterRequest,
	(*Receipts).attachEarlierRounds,
}

// attachByContext leaves out the request of a call that middleware made on the way, and that has a span of its own.
func (rs *Receipts) attachByContext(s *Seeker) {
	for _, own := range s.known() {
		for r := range rs.index.latest(spanKey(byCall, s.Trace, own.span), math.MaxInt) {
			if r.Trace == s.Trace && r.place.Above == own.span && r.Kind == s.Kind && (!s.isToldFrom(r) || !r.isNamedByOther(s)) {
				rs.attach(s, r, byContext)
			}
		}
	}
}

// attachByID also follows the ids and the links of the other spans that have taken a receipt.
func (rs *Receipts) attachByID(s *Seeker) {
	var best *Receipt
	for k := range s.aliases {
		for r := range rs.index.latest(k, maxOfOneID) {
			isOwn := s.sharesUniqueID(r) || !s.sharesID(r) && s.mayTake(r) && s.Usage.Agrees(&r.Span.Usage) && !r.isTakenBy(s)
			if isOwn && (best == nil || s.Distance(r.Period) < s.Distance(best.Period)) {
				best = r
			}
		}
	}
	if best != nil {
		rs.attach(s, best, byItsID)
	}
}

// attachAsBefore gives a call that is judged again what it had found, unless it has better by now. Its records
// may each have taken one of several equal receipts before they were known to be one call, so only the first keeps its own.
func (rs *Receipts) attachAsBefore(s *Seeker) {
	for _, own := range s.known() {
		hasEnough := s.proof == byContext || s.proof > 0 && own.span != s.ID
		for r := range rs.index.latest(spanKey(byTaker, s.Trace, own.span), math.MaxInt) {
			switch t := r.takerOf(own.span); {
			case t == nil || s.hasRequestOf(r):
			case t.proof == byContext || hasEnough || s.hasOutgrown(r, t.proof):
				r.release(t)
			default:
				rs.attach(s, r, t.proof)
			}
		}
	}
}

// hasOutgrown reports whether what tied s to r holds no more, now that its records are grouped anew or it has other receipts.
func (s *Seeker) hasOutgrown(r *Receipt, how proof) bool {
	return how == byItsID && s.isToldFrom(r) || how == byCounts && s.agreesWithReceipts()
}

// attachByCounts takes a receipt of the call's own time and counts, from anywhere in its trace.
func (rs *Receipts) attachByCounts(s *Seeker) {
	if s.hasCalls() || !s.Usage.Any() {
		return
	}
	fits := func(r *Receipt) bool { return r.IsFinal() && s.Usage.Agrees(&r.Span.Usage) && s.mayStandFor(r) }
	best := s.closest(rs.endedIn(period.Period{Start: s.Start - period.Slack, End: s.End}), fits)
	if best == nil {
		best = s.closest(rs.withCountsOf(&s.Span, s.Start-maxDelay, s.End), fits)
	}
	if best != nil {
		rs.attach(s, best, byCounts)
	}
}

// attachBySum takes the last receipts of the call's time, if it shows their sum.
func (rs *Receipts) attachBySum(s *Seeker) {
	if s.proof == byContext || !s.Usage.Any() || s.agreesWithReceipts() {
		return
	}
	sum := s.Stated()
	var more []*Receipt
	for _, r := range rs.Near(s) {
		if !r.IsFinal() || r.isTakenBy(s) {
			continue
		}
		more = append(more, r)
		sum.Add(&r.Span.Usage)
		if s.Usage.Agrees(&sum) {
			for _, r := range more {
				rs.attach(s, r, byCounts)
			}
			return
		}
	}
}

// attachByTime goes by the model, and not by the counts, since wrong counts are what a receipt is to show.
func (rs *Receipts) attachByTime(s *Seeker) {
	if s.hasCalls() {
		return
	}
	fits := func(r *Receipt) bool {
		sharesACount := !s.Usage.Any() || s.sharesCount(r)
		return s.ranWith(r) && s.isInReach(r) && s.mayShareModel(r) && (sharesACount || s.endsWith(r))
	}
	// Of several attempts, the span tells of the one that was answered.
	near := slices.Values(rs.Near(s))
	best := cmp.Or(
		s.closest(near, func(r *Receipt) bool { return r.IsFinal() && fits(r) }),
		s.closest(near, func(r *Receipt) bool { return r.Outcome.IsCall() && fits(r) }),
		s.closest(near, func(r *Receipt) bool { return !s.Usage.Any() && s.flags&dialect.Failed != 0 && fits(r) }),
	)
	if best != nil {
		rs.attach(s, best, byTime)
	}
}

// attachLaterRequest is for a span that is dated to end as it handed over a stream.
func (rs *Receipts) attachLaterRequest(s *Seeker) {
	if s.hasCalls() {
		return
	}
	fits := func(r *Receipt) bool {
		return s.mayHaveHandedOver(r) && s.isInReach(r) && s.mayTake(r) && (r.Start < s.End || rs.isLeftOver(r, s))
	}
	if best := s.closest(rs.withCountsOf(&s.Span, s.Start, s.End+maxDelay), fits); best != nil {
		rs.attach(s, best, byCounts)
	}
}

// isLeftOver reports whether no span but s can still come for r.
func (rs *Receipts) isLeftOver(r *Receipt, s *Seeker) bool {
	return s.IsLast && r.Outcome.IsCall() && !r.HasRecord() && (r.Trace == s.Trace || rs.IsWhole)
}

// attachEarlierRounds takes the requests that came one after the other before the call's own.
func (rs *Receipts) attachEarlierRounds(s *Seeker) {
	if s.proof == byContext || !s.hasCalls() || !s.IsLast {
		return
	}
	first := slices.MinFunc(s.Receipts, func(a, b *Receipt) int { return cmp.Compare(a.Start, b.Start) })
	for r := range rs.endedIn(period.Period{Start: s.Start, End: first.Start}) {
		isEarlierRound := r.End <= first.Start && r.Transport == first.Transport && r.Kind == s.Kind && s.mayShareModel(r)
		if isEarlierRound && rs.isLeftOver(r, s) && s.ranWith(r) && s.isInReach(r) {
			rs.attach(s, r, byTime)
			first = r
		}
	}
}

func (s *Seeker) closest(receipts iter.Seq[*Receipt], fits func(*Receipt) bool) (best *Receipt) {
	for r := range receipts {
		if fits(r) && (best == nil || s.isCloserTo(r, best)) {
			best = r
		}
	}
	return best
}

// isCloserTo goes by context before time, since the equal requests of parallel agents differ by a few milliseconds.
func (s *Seeker) isCloserTo(r, other *Receipt) bool {
	if isInReach := s.isInReach(r); isInReach != s.isInReach(other) {
		return isInReach
	}
	return s.Distance(r.Period) < s.Distance(other.Period)
}

// withCountsOf yields the receipts that may have the counts of s, and began about between two times.
func (rs *Receipts) withCountsOf(s *Span, from, to int64) iter.Seq[*Receipt] {
	return func(yield func(*Receipt) bool) {
		for k := range s.countKey().steps(from, to) {
			for r := range rs.index.under(k) {
				if !yield(r) {
					return
				}
			}
		}
	}
}

// maxRunning bounds the receipts that are looked at among those that outlast a span.
const maxRunning = 16

// endedIn yields the last receipts that ended in a period, the latest first.
func (rs *Receipts) endedIn(p period.Period) iter.Seq[*Receipt] {
	return func(yield func(*Receipt) bool) {
		before, after := tree.SplitAt(rs.timeline, p.End+period.Slack)
		for _, r := range slices.Backward(tree.Last(rs.timeline[:len(before)+min(len(after), maxRunning)], maxSteps)) {
			if r.End < p.Start || !yield(r) {
				return
			}
		}
	}
}

// maxLookBack bounds the requests before it that a call span may be a note on.
const maxLookBack = 128

// Near returns the receipts that s may stand for, the latest first, in a slice that is valid until it is next called.
func (rs *Receipts) Near(s *Seeker) []*Receipt {
	rs.near = rs.near[:0]
	p := s.Period
	switch {
	case s.MayLookBack && rs.hasRun:
		p.Start -= maxPause
	case s.MayLookBack:
		p.Start -= maxDelay
	}
	earlier := 0
	for r := range rs.endedIn(p) {
		if r.End < s.Start {
			earlier++
		}
		if s.IsOneCall && earlier > maxLookBack {
			break
		}
		if s.mayStandFor(r) {
			rs.near = append(rs.near, r)
		}
	}
	return rs.near
}

// maxPause is the longest that one run of the command is taken to go without a request.
const maxPause = int64(10 * time.Minute)

// MayHaveMore reports whether s may stand for a receipt that is not near it: one of its model in
// its trace or in its run of the command, or one that had no context and has been forgotten.
func (rs *Receipts) MayHaveMore(s *Seeker) bool {
	what := uint64(s.Kind)
	if s.Labels.Model != "" {
		what = uint64(s.Labels.Subject)
	}
	inTrace := rs.index.has(traceKey(byTrace, s.Trace).and(what))
	return inTrace || s.Start < rs.forgottenUntil || rs.hasRun && rs.index.hasAny(keyOf(byCommand, what).steps(s.Start-maxPause, s.End+maxPause))
}
