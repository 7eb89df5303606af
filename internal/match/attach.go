package match

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/period"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// This file finds the receipts of a call, and those that any other figure may stand for.

// Seeker is a call or a figure as its spans tell it, while it is set against the receipts.
type Seeker struct {
	Call
	// Ancestors holds the nearest spans above its records.
	Ancestors []trace.SpanID
	// MayLookBack is whether it may have been written after the calls that it tells of.
	MayLookBack bool
	// IsRound is whether later rounds of a loop ran within it.
	IsRound bool
	// IsLast is whether no more spans of its trace are expected.
	IsLast bool
	// Receipts are its own, one for each request.
	Receipts []*Receipt

	proof proof
	// requests is nil unless it has many.
	requests map[*Receipt]bool
}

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
			if r.Trace == s.Trace && r.above == own.span && r.Kind == s.Kind && (!s.isToldFrom(r) || !r.isNamedByOther(s)) {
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

// aliases yields the keys by which another record of the call could find its receipts.
func (s *Seeker) aliases(yield func(key) bool) {
	for _, own := range s.known() {
		if own.unique && !yield(keyOf(byID, own.id)) || !yield(spanKey(byTaker, s.Trace, own.span)) {
			return
		}
	}
	for _, to := range s.links {
		if !yield(spanKey(byTaker, to.Trace, to.Span)) {
			return
		}
	}
}

// attachAsBefore gives a call that is judged again what it had found, unless it has better by now.
func (rs *Receipts) attachAsBefore(s *Seeker) {
	for _, own := range s.known() {
		for r := range rs.index.latest(spanKey(byTaker, s.Trace, own.span), math.MaxInt) {
			switch t := r.takerIn(s); {
			case t == nil || s.hasRequestOf(r):
			case t.proof == byContext || s.proof == byContext:
				r.release(t)
			default:
				rs.attach(s, r, t.proof)
			}
		}
	}
}

// attachByCounts takes a receipt of the call's own time and counts, from anywhere in its trace.
func (rs *Receipts) attachByCounts(s *Seeker) {
	if s.hasCalls() || !s.Usage.Any() {
		return
	}
	fits := func(r *Receipt) bool { return r.IsFinal() && s.Usage.Agrees(&r.Span.Usage) && s.mayStandFor(r) }
	best := s.closest(rs.endedIn(period.Period{Start: s.Start - period.Slack, End: s.End}), fits)
	for k := range s.countKey().steps(s.Start-maxDelay, s.End) {
		if best == nil {
			best = s.closest(rs.index.under(k), fits)
		}
	}
	if best != nil {
		rs.attach(s, best, byCounts)
	}
}

// attachBySum takes the last receipts of the call's time, if it shows their sum.
func (rs *Receipts) attachBySum(s *Seeker) {
	sum := s.Stated()
	if s.proof == byContext || !s.Usage.Any() || s.Usage.Agrees(&sum) {
		return
	}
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

// attachLaterRequest is for a span that is dated to end as it handed over a stream, and has the counts of that stream.
func (rs *Receipts) attachLaterRequest(s *Seeker) {
	if s.hasCalls() || !s.Usage.Whole() {
		return
	}
	fits := func(r *Receipt) bool {
		isAlike := r.IsFinal() && s.Usage.Agrees(&r.Span.Usage) && s.mayShareModel(r) && s.isInReach(r) && s.mayTake(r)
		return isAlike && r.Start >= s.Start && (r.Start < s.End || rs.isLeftOver(r, s))
	}
	var best *Receipt
	for k := range s.countKey().steps(s.Start, s.End+maxDelay) {
		best = cmp.Or(s.closest(rs.index.under(k), fits), best)
	}
	if best != nil {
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
		if fits(r) && (best == nil || s.Distance(r.Period) < s.Distance(best.Period)) {
			best = r
		}
	}
	return best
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

func (s *Seeker) mayStandFor(r *Receipt) bool {
	if s.IsOneCall && !s.mayTake(r) {
		return false
	}
	// The span of a gateway lies within its caller's request, and the clocks may put a quick span just beside its own.
	isOwnByCounts := s.IsOneCall && !r.IsFetch && s.Within(r.Period) && s.Usage.Agrees(&r.Span.Usage)
	inTime := s.ranWith(r) || isOwnByCounts || s.MayLookBack && r.Start <= s.Start && r.End <= s.End+period.Slack
	if !s.IsOneCall {
		// Under the command, a second instrumentation may have the same run in a trace of its own.
		isFree := !r.IsPlaced() || r.isOfRun() && r.ownerTrace != s.Trace && r.owner.recorder != s.Labels.Recorder
		return inTime && r.Outcome.IsCall() && r.Kept() == r && (s.isInReach(r) && isFree || s.MayLookBack && r.Trace == s.Trace)
	}
	isAlike := s.mayShareModel(r) || s.Usage.Agrees(&r.Span.Usage)
	isPlausible := r.Trace == s.Trace && (isAlike || r.isLooseFor(s.Trace) || slices.Contains(s.Ancestors, r.above)) || s.isInReach(r) && (isAlike || s.endsWith(r))
	return inTime && isPlausible
}

// mayTake reports whether r could be of the call: an instrumentation records a request once.
func (s *Seeker) mayTake(r *Receipt) bool {
	return r.Kind == s.Kind && !r.isTakenFrom(s) && !s.isToldFrom(r)
}

func (s *Seeker) isToldFrom(r *Receipt) bool {
	return slices.ContainsFunc(s.known(), func(own record) bool { return r.isToldFrom(&own) }) && !s.sharesID(r)
}

// ranWith reports whether the request began while s was open. A span that took next to no time has made none.
func (s *Seeker) ranWith(r *Receipt) bool {
	outlasts := !s.Usage.Any() && (r.Trace == s.Trace || r.isOfRun()) // a span may end as it hands over a stream
	isWithin := r.Within(s.Period) && s.Duration() >= r.Duration()/2
	return !r.IsFetch && s.Overlaps(r.Period) && r.Start >= s.Start-period.Slack && (isWithin || outlasts)
}

// isInReach reports whether the request's context, or the lack of one, allows that s made it.
func (s *Seeker) isInReach(r *Receipt) bool {
	oneService := r.Labels.Service == s.Labels.Service || r.isOfRun()
	hasNoContext := r.isLooseFor(s.Trace) || s.IsOneCall && s.Rank == Standalone
	isLinked := s.linksInto(r.Trace) || r.HasOwner() && s.linksInto(r.Kept().ownerTrace)
	return hasNoContext && oneService || isLinked && s.Usage.Agrees(&r.Span.Usage) || r.Trace == s.Trace && slices.Contains(s.Ancestors, r.above)
}

// endsWith reports whether the reply came as s ended. A round of a loop goes on after that, and is known by its start.
func (s *Seeker) endsWith(r *Receipt) bool {
	if s.IsRound {
		return period.AreClose(s.Start, r.Start)
	}
	return max(s.End-r.End, r.End-s.End) <= 2*period.Slack+s.Duration()/10
}

func (s *Seeker) sharesID(r *Receipt) bool {
	return slices.ContainsFunc(s.known(), func(own record) bool { return own.id.Matches(r.id) })
}

func (s *Seeker) sharesUniqueID(r *Receipt) bool {
	return s.sharesID(r) && r.first != nil && !r.first.idRecurs
}

func (s *Seeker) sharesModel(r *Receipt) bool { return s.Labels.Subject.Matches(r.Labels.Subject) }

func (s *Seeker) mayShareModel(r *Receipt) bool { return !s.Labels.Subject.Conflicts(r.Labels.Subject) }

func (s *Seeker) sharesCount(r *Receipt) bool {
	own, stated := &s.Usage, &r.Span.Usage
	return own.SameInput(stated) || own[figure.Output].N() > 1 && own.SameOutput(stated)
}

func (s *Seeker) hasCalls() bool {
	return slices.ContainsFunc(s.Receipts, func(r *Receipt) bool { return r.Outcome.IsCall() })
}

// Stated returns what the receipts of s state.
func (s *Seeker) Stated() (sum figure.Figure) {
	for _, r := range s.Receipts {
		sum.Add(&r.Span.Usage)
	}
	return sum
}

// SharesAnything reports whether an id, a model or a count shows that s is about its receipts.
func (s *Seeker) SharesAnything() bool {
	stated := s.Stated()
	if !slices.ContainsFunc(s.Receipts, func(r *Receipt) bool { return !s.isToldFrom(r) }) {
		return s.Usage.Agrees(&stated)
	}
	return !s.Usage.Any() || s.proof == byItsID || s.Usage.SameInput(&stated) ||
		slices.ContainsFunc(s.Receipts, func(r *Receipt) bool { return s.sharesID(r) || s.sharesModel(r) || s.sharesCount(r) })
}

// NamesAnswer reports whether s has the id or a count of its last request, which was answered. It then tells nothing of the others.
func (s *Seeker) NamesAnswer() bool {
	last := s.Last()
	return last.IsFinal() && (s.sharesUniqueID(last) || s.sharesCount(last))
}

// Last returns the receipt of s that ended last.
func (s *Seeker) Last() *Receipt {
	return slices.MaxFunc(s.Receipts, func(a, b *Receipt) int { return tree.ByEnd(a.Period, b.Period) })
}

// IsSure reports whether no span that has yet to come can have a better claim to the receipts of s.
func (s *Seeker) IsSure() bool {
	stated, last := s.Stated(), s.Last()
	onOneModel := !slices.ContainsFunc(s.Receipts, func(r *Receipt) bool { return r.Labels.Subject.Conflicts(last.Labels.Subject) })
	return s.Usage.Agrees(&stated) || onOneModel && (s.proof == byContext && s.mayShareModel(last) || s.isFilledByReceipts())
}

// isFilledByReceipts reports whether s began with its first request, or names its last, and ended with that.
func (s *Seeker) isFilledByReceipts() bool {
	beginsWith := func(r *Receipt) bool { return period.AreClose(s.Start, r.Start) }
	last := s.Last()
	return (slices.ContainsFunc(s.Receipts, beginsWith) || s.sharesID(last)) && (s.IsRound || period.AreClose(s.End, last.End))
}
