package match

import (
	"cmp"
	"math"
	"slices"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/receiptspan"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// This file keeps track of the spans that record a receipt, and counts it under the best placed of them.

// taker is a span that has a receipt for its own. The zero taker is nobody.
type taker struct {
	span     trace.SpanID
	recorder dialect.ID
	service  string
	proof    proof
	rank     Rank
	metered  bool
}

// figureRank is that of a total which holds a receipt. Any call outranks it.
const figureRank = Standalone - 1

// lender is whose work a request was.
type lender struct {
	Span
	Attribution
}

func (s *Seeker) is(t taker) bool {
	return t.proof != 0 && slices.ContainsFunc(s.known(), func(own record) bool { return own.span == t.span })
}

func (r *Receipt) takerOf(span trace.SpanID) *taker {
	if i := slices.IndexFunc(r.takers[:], func(t taker) bool { return t.proof != 0 && t.span == span }); i >= 0 {
		return &r.takers[i]
	}
	return nil
}

func (r *Receipt) isTakenBy(s *Seeker) bool { return slices.ContainsFunc(r.takers[:], s.is) }

func (r *Receipt) isNamedByOther(s *Seeker) bool {
	names := func(t taker) bool { return t.proof == byItsID && !s.is(t) }
	return slices.ContainsFunc(r.takers[:], names) || names(r.Kept().owner)
}

// isTakenFrom reports whether another call of an instrumentation of s has the request of r. One that went by time alone
// yields to the counts. A gateway may run the same instrumentation as its client, and each then has a receipt of its own.
func (r *Receipt) isTakenFrom(s *Seeker) bool {
	keeps := func(t taker) bool {
		return s.isRivalOf(t) && (t.proof > byTime || !s.Usage.Whole() || !s.Usage.Agrees(&r.Span.Usage))
	}
	keepsInOneService := func(t taker) bool { return t.service == s.Labels.Service && keeps(t) }
	return slices.ContainsFunc(r.takers[:], keeps) || r.counterpart != nil && slices.ContainsFunc(r.counterpart.takers[:], keepsInOneService)
}

func (s *Seeker) isRivalOf(t taker) bool {
	return t.proof != 0 && !s.is(t) && slices.ContainsFunc(s.known(), func(own record) bool { return own.recorder == t.recorder })
}

// attach makes r a receipt of s, unless s has another of that request.
func (rs *Receipts) attach(s *Seeker, r *Receipt, how proof) {
	if !r.isTakenBy(s) {
		rs.fileUnderCall(r, s)
	}
	for _, own := range s.known() {
		r.note(s, taker{own.span, own.recorder, s.Labels.Service, how, s.Rank, own.metered})
	}
	kept := r.Kept()
	if kept.owner.proof == 0 || s.is(kept.owner) || s.Rank > kept.owner.rank {
		kept.owner, kept.ownerTrace = taker{s.ID, s.Labels.Recorder, s.Labels.Service, how, s.Rank, s.Usage.Any()}, s.Trace
	}
	if !s.hasRequestOf(r) {
		s.addRequest(r)
	}
	if r.Outcome.IsCall() {
		s.proof = max(s.proof, how)
	}
}

// fileUnderCall lets the other records of a call find its receipt, and the other calls of its trace know of it.
func (rs *Receipts) fileUnderCall(r *Receipt, s *Seeker) {
	for k := range s.aliases {
		if !r.unique || k != keyOf(byID, r.id) {
			rs.index.add(k, r)
		}
	}
	if r.Outcome.IsCall() {
		rs.fileUnderTrace(r, &s.Span)
	}
}

// maxScanned is how many receipts of a call are searched one by one.
const maxScanned = 8

func (s *Seeker) hasRequestOf(r *Receipt) bool {
	return s.requests[r.Kept()] || slices.ContainsFunc(tree.First(s.Receipts, maxScanned), func(own *Receipt) bool { return own.Kept() == r.Kept() })
}

func (s *Seeker) addRequest(r *Receipt) {
	if len(s.Receipts) == maxScanned {
		s.requests = map[*Receipt]bool{}
	}
	if s.requests != nil {
		s.requests[r.Kept()] = true
	}
	s.Receipts = append(s.Receipts, r)
}

// note adds a taker. One of the same instrumentation that went by time or counts has been wrong.
func (r *Receipt) note(s *Seeker, t taker) {
	for i := range r.takers {
		if old := &r.takers[i]; old.span == t.span || old.recorder == t.recorder && old.proof < byItsID && s.isRivalOf(*old) {
			r.release(old)
		}
	}
	if i := slices.Index(r.takers[:], taker{}); i >= 0 {
		r.takers[i] = t
	}
}

func (r *Receipt) release(t *taker) {
	if kept := r.Kept(); kept.owner.span == t.span {
		kept.owner = taker{}
	}
	*t = taker{}
}

// GiveBack frees the receipts of a span that was taken for a call, and is not one now, as happens to a round of a loop.
func (rs *Receipts) GiveBack(traceID trace.TraceID, span trace.SpanID) {
	for r := range rs.index.latest(spanKey(byTaker, traceID, span), math.MaxInt) {
		if t := r.takerOf(span); t != nil {
			r.release(t)
		}
	}
}

// Hold counts r under a total, unless a call or another total has it.
func (r *Receipt) Hold(total *Seeker) {
	if r.owner.proof == 0 {
		r.owner = taker{span: total.ID, proof: byCounts, rank: figureRank}
	}
}

// Owns reports whether the request of r is counted under s.
func (s *Seeker) Owns(r *Receipt) bool { return s.is(r.Kept().owner) }

// HasPaidFor reports whether s was counted before r came. What it was counted for has then gone to r.
func (s *Seeker) HasPaidFor(r *Receipt) bool { return r.paidBy == s.ID && r.paidBy.IsValid() }

// HasOwner reports whether a call records the request of r, or a total holds it.
func (r *Receipt) HasOwner() bool { return r.Kept().owner.proof != 0 }

// HasRecord reports whether a call records it.
func (r *Receipt) HasRecord() bool { return r.HasOwner() && r.Kept().owner.rank != figureRank }

// IsPlaced reports whether that call is beneath an agent or a tool, so that no other can have made it.
func (r *Receipt) IsPlaced() bool { return r.HasOwner() && r.Kept().owner.rank >= InAgent }

// IsShownBesides reports whether a span that is no record of s shows usage for r.
func (r *Receipt) IsShownBesides(s *Seeker) bool {
	shows := func(t taker) bool { return t.metered && !s.is(t) }
	return slices.ContainsFunc(r.takers[:], shows) || shows(r.Kept().owner)
}

// Owner returns the span that the request of r is counted under, if that has been lent and shows usage.
func (r *Receipt) Owner() *Span {
	if kept := r.Kept(); kept.lender != nil && kept.owner.metered && kept.lender.ID == kept.owner.span {
		return &kept.lender.Span
	}
	return nil
}

// Lend has the request of r counted under the span and the attribution of its owner.
func (r *Receipt) Lend(owner *Call) {
	kept := r.Kept()
	if kept.lender == nil {
		kept.lender = new(lender)
	}
	*kept.lender = lender{owner.Span, owner.Attribution}
}

// TakeOwner gives the call of a receipt what its owner has lent, as it is about to be handed over.
// The model that answered is the one that the provider named.
func (c *Call) TakeOwner() {
	if c.Receipt == nil {
		return
	}
	kept := c.Receipt.Kept()
	named := Attribution{Agent: c.Agent, Tool: c.Tool, Groups: c.Groups}
	named.FillFrom(kept.best.Labels)
	named.Fill(&c.Attribution)
	if l := kept.lender; l != nil {
		c.Trace, c.ID, c.Labels = l.Trace, l.ID, l.Labels
		named.Agent, named.Tool, named.Groups = cmp.Or(l.Agent, c.Agent), cmp.Or(l.Tool, c.Tool), l.Groups.Or(c.Groups)
		named.Fill(&l.Attribution)
	}
	named.RequestModel = cmp.Or(named.RequestModel, named.Model)
	c.Attribution, c.Rank = named, kept.rank()
}

// rank is that of the record of r, if it has one.
func (r *Receipt) rank() Rank {
	switch {
	case r.HasRecord():
		return r.owner.rank
	case r.isAdrift() || r.place.IsStandalone:
		return Standalone
	}
	return InRequest
}

// KeepForFetches has the result of work in the background counted under c, which began it, whoever fetches that.
func (c *Call) KeepForFetches() {
	if c.Receipt != nil && c.Receipt.Outcome == receiptspan.Background {
		c.Receipt.Lend(c)
	}
}

// MarkCounted notes that r has been counted, so that a later receipt of its request adds only what it lacks.
func (r *Receipt) MarkCounted() { r.isCounted = true }
