package live

import (
	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/finding"
	"github.com/genaiusage/genaiusage/internal/match"
	"github.com/genaiusage/genaiusage/internal/rules"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// noteForReceipts has the rules see each claim once there are receipts, since its own may be in any trace. It also files a
// receipt that has its usage and an open parent, and reports whether it has. Nothing can be said of that until its call ends.
func (t *Tracker) noteForReceipts(log *traceLog, i int32) (isFiled bool) {
	fact, receipts := log.fact(i), &t.view.receipts
	if !rules.IsClaim(fact) || receipts.IsEmpty() && !fact.Has(dialect.IsReceipt) {
		return false
	}
	receipts.MakeRoom()
	log.records[log.nodes[i].record].matters = true
	isPlainAnswer := fact.Has(dialect.IsReceipt) && fact.Role == dialect.None && fact.Details.Receipt.IsFinal()
	parent := log.climb(i)
	if !isPlainAnswer || parent == tree.None || log.nodes[parent].state != open || log.mustFold() {
		return false
	}
	receipts.Place(receipts.File(log.id, log.index.IDs[i], fact), match.Place{Above: log.index.IDs[parent], HasContext: true})
	return true
}

// clearVerified spares a call and its receipt the rules at the end of their trace, if nothing is left to say of them.
// A span that is tied to either makes them matter again.
func (t *Tracker) clearVerified(log *traceLog, i int32) {
	if n := &log.nodes[i]; n.state != logged || finding.IsTriggered(log.fact(i)) {
		return
	}
	if call, receipt := t.view.account.SoleVerifiedCall(); call != nil && t.view.nodeOf(call) == i {
		log.records[log.nodes[i].record].matters = false
		log.records[log.nodes[t.view.nodeOf(receipt)].record].matters = false
	}
}

// lendToReceipts has each request counted under the span that records it.
func (t *Tracker) lendToReceipts(log *traceLog) {
	for i := range t.view.account.Entries {
		if e := &t.view.account.Entries[i]; e.OwnsReceipts() {
			var owner match.Call
			e.Describe(&owner)
			log.attribute(&owner, t.view.nodeOf(e))
			e.Lend(&owner)
		}
	}
}
