package match

import (
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/period"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// This file has the tests by which a span is set against a receipt.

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

func (s *Seeker) mayStandFor(r *Receipt) bool {
	if s.IsOneCall {
		return s.mayTake(r) && s.mayRecord(r)
	}
	return r.Outcome.IsCall() && r.Kept() == r && (s.mayTotal(r) || r.copied != nil && s.mayTotal(r.copied))
}

func (s *Seeker) mayRecord(r *Receipt) bool {
	agrees := s.Usage.Agrees(&r.Span.Usage)
	// The span of a gateway lies within its caller's request, and the clocks may put a quick span just beside its own.
	liesWithin := agrees && !r.IsFetch && s.Within(r.Period)
	isAlike := agrees || s.mayShareModel(r)
	switch {
	case !s.ranWith(r) && !s.mayBeNoteOn(r) && !liesWithin:
		return false
	case r.Trace == s.Trace:
		return isAlike || r.isLooseFor(s.Trace) || slices.Contains(s.Ancestors, r.place.Above)
	}
	return s.isInReach(r) && (isAlike || s.endsWith(r))
}

func (s *Seeker) mayTotal(r *Receipt) bool {
	// Under the command, a second instrumentation may have the same run in a trace of its own.
	isFree := !r.IsPlaced() || r.isOfRun() && r.ownerTrace != s.Trace && r.owner.recorder != s.Labels.Recorder
	isInItsTrace := s.MayLookBack && r.Trace == s.Trace
	return (s.ranWith(r) || s.mayBeNoteOn(r)) && (isFree && s.isInReach(r) || isInItsTrace)
}

func (s *Seeker) mayBeNoteOn(r *Receipt) bool {
	return s.MayLookBack && r.Start <= s.Start && r.End <= s.End+period.Slack
}

// mayHaveHandedOver reports whether r began after s did, and has its counts. If neither
// has any, r must follow at once. One call is then not unknown twice.
func (s *Seeker) mayHaveHandedOver(r *Receipt) bool {
	if s.Usage.Any() {
		return s.Usage.Whole() && r.IsFinal() && s.Usage.Agrees(&r.Span.Usage) && s.mayShareModel(r) && r.Start >= s.Start
	}
	follows := r.Start >= s.End && r.Start-s.End < int64(time.Second)
	return follows && !r.Span.Usage.Any() && s.sharesModel(r) && s.flags&dialect.Failed == 0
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
	outlasts := !s.Usage.Any() && r.IsOfRunOf(s) // a span may end as it hands over a stream
	isWithin := r.Within(s.Period) && s.Duration() >= r.Duration()/2
	return !r.IsFetch && s.Overlaps(r.Period) && r.Start >= s.Start-period.Slack && (isWithin || outlasts)
}

// isInReach reports whether the request's context, or the lack of one, allows that s made it.
func (s *Seeker) isInReach(r *Receipt) bool {
	oneService := r.Labels.Service == s.Labels.Service || r.isOfRun()
	// A worker may make the request under a span of its own.
	isHandedOff := !r.place.Above.IsValid() && !s.hasCalls() && s.Usage.Whole() && s.Usage.Agrees(&r.Span.Usage)
	hasNoContext := r.isLooseFor(s.Trace) || isHandedOff || s.IsOneCall && s.Rank == Standalone
	isLinked := s.linksInto(r.Trace) || r.HasOwner() && s.linksInto(r.Kept().ownerTrace)
	return hasNoContext && oneService || isLinked && s.Usage.Agrees(&r.Span.Usage) || r.Trace == s.Trace && slices.Contains(s.Ancestors, r.place.Above)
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

func (s *Seeker) agreesWithReceipts() bool {
	stated := s.Stated()
	return s.Usage.Agrees(&stated)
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
	switch {
	case s.hasRecordOfAnother():
		return false
	case s.agreesWithReceipts():
		return true
	case s.hasUnlikeReceipts():
		return false
	case s.proof == byContext && s.mayShareModel(s.Last()):
		return true
	}
	return s.isFilledByReceipts()
}

// hasUnlikeReceipts reports whether they are of several models or transports, as when one is of a guardrail or a gateway.
func (s *Seeker) hasUnlikeReceipts() bool {
	last := s.Last()
	return slices.ContainsFunc(s.Receipts, func(r *Receipt) bool {
		return r.Labels.Subject.Conflicts(last.Labels.Subject) || r.Transport != last.Transport
	})
}

// hasRecordOfAnother reports whether one record of s names a receipt, and another has the id of some other reply.
func (s *Seeker) hasRecordOfAnother() bool {
	namesNone := func(own record) bool {
		return !slices.ContainsFunc(s.Receipts, func(r *Receipt) bool { return !r.isToldFrom(&own) })
	}
	return s.sharesID(s.Last()) && slices.ContainsFunc(s.known(), namesNone)
}

// isFilledByReceipts reports whether s began with its first request, or names its last, and ended with that.
// A reply that came after s had ended may be that of a parallel call with the same id.
func (s *Seeker) isFilledByReceipts() bool {
	beginsWith := func(r *Receipt) bool { return period.AreClose(s.Start, r.Start) }
	last := s.Last()
	endsWithLast := s.IsRound || last.End <= s.End && period.AreClose(s.End, last.End)
	return (slices.ContainsFunc(s.Receipts, beginsWith) || s.sharesID(last)) && endsWithLast
}
