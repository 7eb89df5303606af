package batch

import (
	"iter"
	"slices"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/match"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// gatherReceipts returns the receipts of all traces, or nil if there are none. A call may
// have its receipts in any trace, so each has looked for them before the first is reported on.
func (b *Batch) gatherReceipts() *match.Receipts {
	if b.size.Receipts == 0 {
		return nil
	}
	type filed struct {
		trace *traceFacts
		*record
	}
	all := make([]filed, 0, b.size.Receipts)
	for _, t := range b.traces {
		for r := range t.records {
			if isReceipt(r) {
				all = append(all, filed{t, r})
			}
		}
	}
	slices.SortFunc(all, func(x, y filed) int {
		if x.Period != y.Period {
			return tree.ByEnd(x.Period, y.Period)
		}
		return tree.CompareIDs(x.id, y.id)
	})
	receipts := new(match.Receipts)
	for _, r := range all {
		receipts.File(r.trace.id, r.id, &r.Fact)
	}
	if len(b.traces) > 1 {
		b.lookAhead(receipts)
	}
	receipts.IsWhole = true
	return receipts
}

func isReceipt(r *record) bool { return r.Has(dialect.IsReceipt) }

// lookAhead takes the traces that have receipts first, since only a trace tells which of its own lack a context.
func (b *Batch) lookAhead(receipts *match.Receipts) {
	withReceipts := where(b.traces, func(t *traceFacts) bool { return t.has(isReceipt) })
	for t := range b.judged(withReceipts) {
		t.PlaceReceipts(receipts)
	}
	for t := range b.judged(b.traces) {
		t.verify(receipts)
	}
}

// verified is like [Batch.judged], and lets the receipts outrank the spans, if there are any.
func (b *Batch) verified(traces []*traceFacts, receipts *match.Receipts) iter.Seq[*Trace] {
	if receipts == nil {
		return b.judged(traces)
	}
	return func(yield func(*Trace) bool) {
		for t := range b.judged(traces) {
			t.verify(receipts)
			t.describeTotals()
			if !yield(t) {
				return
			}
		}
	}
}

func (t *Trace) verify(receipts *match.Receipts) {
	t.Verify(receipts)
	groups := t.inheritedGroups()
	for i := range t.Entries {
		if e := &t.Entries[i]; e.OwnsReceipts() {
			var owner match.Call
			e.Describe(&owner)
			owner.Groups = t.groupsAt(groups, e.Node)
			e.Lend(&owner)
		}
	}
}
