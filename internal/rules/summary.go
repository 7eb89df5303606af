package rules

import (
	"cmp"

	"github.com/genaiusage/genaiusage/internal/dialect"
)

// Summary is what lies beneath a span. It lets the spans themselves be forgotten.
// The zero Summary is empty.
type Summary struct {
	// within holds the sums for each reach, each of which includes the nearer ones.
	within [reaches]sums
	// descendant is the nearest span with usage, and of those the last.
	descendant      *Entry
	descendantReach reach
	// elsewhere is a record with usage of a call that has none here.
	elsewhere *Entry
	// receipts is nil unless some have been folded. What it points to never changes.
	receipts *receiptSums
}

type sums struct {
	counted [kinds]tally
	// copied is the calls that have a record here, and are counted on a span elsewhere.
	copied [kinds]tally
	// optional is figures that an ancestor may or may not hold.
	optional tally
	// byTools is the part of counted that only tool spans tell of.
	byTools tally
	calls   [kinds]int64
	// unmetered counts the calls whose usage is not all there.
	unmetered int64
}

var nothingBeneath Summary

// below returns what lies beneath e.
func (e *Entry) below() *Summary { return cmp.Or(e.summary, &nothingBeneath) }

func (s *sums) add(t *sums) {
	for k := range kinds {
		s.counted[k], s.copied[k] = s.counted[k].plus(t.counted[k]), s.copied[k].plus(t.copied[k])
		s.calls[k] += t.calls[k]
	}
	s.optional, s.byTools = s.optional.plus(t.optional), s.byTools.plus(t.byTools)
	s.unmetered += t.unmetered
}

// addOwn adds what e itself hands up to its ancestors.
func (s *sums) addOwn(e *Entry) {
	k, counted := e.kind(), e.tallyOf(&e.Counted)
	if e.check != nil {
		counted = e.tallyOf(&e.check.bySpans) // a total is made of what the spans show
	}
	if e.byMiddleware {
		s.optional = s.optional.plus(counted) // a framework may not know of a call that middleware made
		return
	}
	s.counted[k], s.copied[k] = s.counted[k].plus(counted), s.copied[k].plus(e.copiedUsage)
	s.optional = s.optional.plus(e.optional)
	if e.Role == dialect.Tool {
		s.byTools = s.byTools.plus(counted)
	}
	if e.IsCall && e.inner == nil {
		s.calls[k]++
		if !e.isComplete() {
			s.unmetered++
		}
	}
}

// take adds e and what is beneath it, which may be nil. They lie at a reach.
func (s *Summary) take(e *Entry, beneath *Summary, via reach) {
	via = max(via, barrier(e.Role))
	if beneath != nil {
		s.addAt(beneath, via)
	}
	if !e.isClaim() {
		return
	}
	for r := via; r < reaches; r++ {
		s.within[r].addOwn(e)
	}
	switch {
	case e.Usage.Any() && !e.Has(dialect.Aggregated):
		s.see(e, via)
	case e.IsCall:
		s.elsewhere = cmp.Or(e.Group.metered, s.elsewhere)
	}
}

func (s *Summary) addAt(t *Summary, via reach) {
	for r := via; r < reaches; r++ {
		s.within[r].add(&t.within[r])
	}
	s.elsewhere = cmp.Or(t.elsewhere, s.elsewhere)
	if t.descendant != nil {
		s.see(t.descendant, max(via, t.descendantReach))
	}
}

func (s *Summary) see(e *Entry, r reach) {
	if s.descendant == nil || r <= s.descendantReach {
		s.descendant, s.descendantReach = e, r
	}
}

// Add adds t to s.
func (s *Summary) Add(t *Summary) {
	s.addAt(t, direct)
	s.receipts = s.receipts.with(t.receipts, direct)
}

// Fold returns e, with the summary of its folded descendants, as seen from its
// parent. folded may be nil.
func Fold(e *Entry, folded *Summary) (s Summary) {
	s.take(e, folded, direct)
	if e.check != nil {
		s.receipts = new(receiptSums)
		s.receipts.take(e)
	}
	if folded != nil {
		s.receipts = s.receipts.with(folded.receipts, barrier(e.Role))
	}
	return s
}

// Through returns s as seen from above a span of that role, which makes no claim.
func (s *Summary) Through(role dialect.Role) (above Summary) {
	above.addAt(s, barrier(role))
	above.receipts = above.receipts.with(s.receipts, barrier(role))
	return above
}

// Detach makes s independent of the account that it was folded from.
func (s *Summary) Detach() { s.descendant, s.elsewhere = detached(s.descendant), detached(s.elsewhere) }

// detached returns a copy of what is needed of e to name it, and to compare with it.
func detached(e *Entry) *Entry {
	if e == nil || e.Account == nil {
		return e
	}
	fact := *e.Fact
	return &Entry{Fact: &fact, ID: e.ID, Usage: e.Usage, Shows: e.Shows, Explanation: Explanation{Meaning: e.Meaning}}
}
