package rules

import (
	"slices"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/match"
	"github.com/genaiusage/genaiusage/internal/slab"
)

// This file keeps a total, or the figure on a tool, from being added to the receipts that it may stand for.

// receiptSum is what some receipts come to, and the part of that which calls or totals stand for.
type receiptSum struct {
	all, owned figure.Pair
	// isScattered is whether some of those spans are not beneath the span of the sum.
	isScattered bool
}

func (s receiptSum) plus(t receiptSum) receiptSum {
	return receiptSum{s.all.Plus(t.all), s.owned.Plus(t.owned), s.isScattered || t.isScattered}
}

// receiptSums holds those beneath a span, for each reach.
type receiptSums [reaches][kinds]receiptSum

func (s *receiptSums) addAt(t *receiptSums, via reach) {
	if *t == (receiptSums{}) {
		return
	}
	for r := via; r < reaches; r++ {
		for k := range kinds {
			s[r][k] = s[r][k].plus(t[r][k])
		}
	}
}

// with returns s and t added up, and changes neither. Nil is nothing.
func (s *receiptSums) with(t *receiptSums, via reach) *receiptSums {
	if t == nil {
		return s
	}
	sum := new(receiptSums)
	if s != nil {
		*sum = *s
	}
	sum.addAt(t, via)
	return sum
}

// take adds e, which is just beneath the span of s.
func (s *receiptSums) take(e *Entry) {
	for r := barrier(e.Role); r < reaches; r++ {
		s[r][e.kind()] = s[r][e.kind()].plus(e.Check().handsUp)
	}
}

// coverFigures goes through the spans deepest first, so that the innermost total holds a receipt.
func (a *Account) coverFigures(receipts *match.Receipts) {
	a.receiptSums = slab.Zeros(a.receiptSums, len(a.Entries))
	for i := range a.Entries {
		e := &a.Entries[i]
		beneath := &a.receiptSums[e.Node]
		if e.folded != nil && e.folded.receipts != nil {
			beneath.addAt(e.folded.receipts, direct)
		}
		if !e.IsCall && !e.refused && e.stands() {
			e.cover(beneath, receipts)
		}
		if e.isTotalWithReceipts(beneath) {
			receipts.AddTotal(e.asSpan(e.Usage))
		}
		if e.Unseen&(NeverRecorded|UnmeteredAgent) != 0 && receipts.HasRun() {
			e.excuseMissingCalls(receipts)
		}
		e.handUpReceipt()
		if e.Parent != nil {
			a.receiptSums[e.Parent.Node].addAt(beneath, barrier(e.Role))
			a.receiptSums[e.Parent.Node].take(e)
		}
	}
}

func (e *Entry) isTotalWithReceipts(beneath *receiptSums) bool {
	return e.isTotal() && (beneath[viaTool] != [kinds]receiptSum{} || e.Check().Stated.Pair().Any())
}

// excuseMissingCalls takes the doubt off an agent or a tool that shows no calls, if the command's proxy has seen those.
func (e *Entry) excuseMissingCalls(receipts *match.Receipts) {
	var s seeker
	s.begin(e)
	if len(receipts.Near(&s.Seeker)) > 0 || e.Role == dialect.Tool && receipts.MayHaveMore(&s.Seeker) {
		e.Unseen &^= NeverRecorded | UnmeteredAgent
	}
}

// handUpReceipt puts a receipt where its request ran, unless its call has a better place for it.
func (e *Entry) handUpReceipt() {
	r := e.Check().Receipt
	if r == nil || r.Kept() != r || r.IsPlaced() {
		return
	}
	sum := receiptSum{all: r.Billed().Pair()}
	if r.HasRecord() {
		sum.owned, sum.isScattered = sum.all, true
	}
	e.check.handsUp = e.check.handsUp.plus(sum)
}

// cover makes a figure count for nothing beside the receipts that it may stand for. What it holds beyond them is unresolved.
func (e *Entry) cover(beneath *receiptSums, receipts *match.Receipts) {
	var s seeker
	s.begin(e)
	c, near := newClaim(e), receipts.Near(&s.Seeker)
	hasSome := beneath[c.all] != [kinds]receiptSum{} || len(near) > 0 || receipts.MayHaveMore(&s.Seeker)
	// With no call beneath it, nothing would show a total to be a running one.
	isBareTotal := e.isTotal() && e.Descendant == nil
	if !hasSome && (!isBareTotal || !receipts.MayHoldEarlierRun(&s.Span)) {
		return
	}
	check := e.startCheck()
	doubt := check.sum.Total.Pair().Plus(check.sum.Unresolved)
	check.sum = figure.Sum{}
	if sum, held, ok := c.equalReceipts(beneath, near); ok {
		s.hold(sum, held)
		return
	}
	if inner := e.ownKind().last; e.Role == dialect.Call && e.ownKind().calls == 1 && inner != nil && inner.IsVerified() && e.isLayerOf(inner) {
		check.Standing, check.Replies, check.due = Verified, inner.check.Replies, figure.Pair{}
		e.Meaning, e.Counted, e.Doubt, e.optional = Restated, figure.Figure{}, figure.Pair{}, tally{}
		return
	}
	covered := c.widestReceipts(beneath)
	for _, r := range near {
		// A tool that equals none of the calls before it may as well have made one of its own.
		mayBeHeld := r.Overlaps(e.Period) || !r.IsPlaced() && isWrittenAfterwards(e.Fact)
		if mayBeHeld && r.IsOfRunOf(&s.Seeker) {
			covered = covered.Plus(r.Billed().Pair())
		}
	}
	check.Standing, check.Stated = MayHold, covered.Figure()
	check.sum.Unresolved = e.Usage.Pair().Beyond(covered).Min(doubt)
	e.Counted, e.Doubt = figure.Figure{}, check.sum.Unresolved
}

// isLayerOf reports whether a call span is about the one call beneath it, whatever it shows.
func (e *Entry) isLayerOf(inner *Entry) bool {
	return e.ResponseID.Matches(inner.ResponseID) || e.Subject.Matches(inner.Subject) && e.IsTogetherWith(inner.Period)
}

// equalReceipts returns the receipts that the figure is the sum of: those within some
// reach, with or without the last of those that are near it, or else just one of those.
func (c claim) equalReceipts(beneath *receiptSums, near []*match.Receipt) (sum receiptSum, more []*match.Receipt, ok bool) {
	near = slices.DeleteFunc(slices.Clone(near), func(r *match.Receipt) bool { return r.Kind != c.kind().ofCall() })
	for r := direct; r <= c.all; r++ {
		own := beneath[r][c.kind()]
		for _, sum := range [...]receiptSum{own, own.plus(beneath[r][c.kind().other()])} {
			if c.equalsPair(sum.all) {
				return sum, nil, true
			}
		}
		if more := c.addingUp(own.all, near); more != nil {
			return own, more, true
		}
	}
	if i := slices.IndexFunc(near, func(r *match.Receipt) bool { return c.equalsPair(r.Billed().Pair()) }); i >= 0 {
		return receiptSum{}, near[i : i+1], true
	}
	return receiptSum{}, nil, false
}

func (c claim) equalsPair(p figure.Pair) bool {
	return c.fit(tally{in: p.In.N(), out: p.Out.N()}) >= withoutCache
}

// addingUp returns the first of the receipts, if they bring a sum up to the figure.
func (c claim) addingUp(sum figure.Pair, receipts []*match.Receipt) []*match.Receipt {
	for i, r := range receipts {
		sum = sum.Plus(r.Billed().Pair())
		if c.equalsPair(sum) {
			return receipts[:i+1]
		}
	}
	return nil
}

// widestReceipts returns the most of the receipts beneath the span that fit in its figure, and at least its own.
func (c claim) widestReceipts(beneath *receiptSums) (covered figure.Pair) {
	for r := direct; r <= c.all; r++ {
		if all := beneath[r][c.kind()].all; !covered.Any() || !all.Exceeds(c.Usage.Pair()) {
			covered = all
		}
	}
	return covered
}

// hold makes a figure stand for those of its receipts that nothing else does, and a copy of the rest.
func (s *seeker) hold(sum receiptSum, more []*match.Receipt) {
	e := s.entry
	held := sum.all.Beyond(sum.owned)
	for _, r := range more {
		sum.all = sum.all.Plus(r.Billed().Pair())
		if r.Overlaps(e.Period) || isWrittenAfterwards(e.Fact) {
			r.Hold(&s.Seeker)
		}
		if s.Owns(r) {
			held, e.check.handsUp.all = held.Plus(r.Billed().Pair()), e.check.handsUp.all.Plus(r.Billed().Pair())
			e.check.own(r, s.Trace)
		} else {
			sum.isScattered = true
		}
	}
	e.check.Standing, e.check.Stated, e.check.handsUp.owned = Holds, sum.all.Figure(), held
	e.Doubt, e.Counted, e.optional = figure.Pair{}, held.Figure(), tally{}
	if !sum.isScattered {
		e.check.AreSurelyOwn, e.check.due = true, held
	}
	switch {
	case held.Same(sum.all):
		e.Meaning, e.Counted = OwnBill, e.Usage
		e.Counted[figure.Input] = held.In
	case e.Meaning == MaybeMirrored:
		e.check.Standing = MayHold // no span is known to have these tokens
	default:
		e.Meaning = Restated
	}
}

// isHeldAbove reports whether a total above a receipt stands for it.
func (e *Entry) isHeldAbove() bool {
	above := e.claimAbove
	for steps := 0; above != nil && steps < maxRecords; steps++ {
		if above.Check().Standing == Holds && above.Counted.Any() {
			return true
		}
		above = above.claimAbove
	}
	return false
}
