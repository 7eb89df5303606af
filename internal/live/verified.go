package live

import (
	"time"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// This file hands over a verified call before its trace has settled, since no later span can change its figure.

// forItsSpan is how long a receipt waits for the span that it ran in, which may be the record of its call.
const forItsSpan = 100 * time.Millisecond

// Hurry counts the verified calls that the end of a span has made ready.
func (t *Tracker) Hurry(id ID, fact *dialect.Fact) {
	if fact.Role != dialect.Call && !fact.Has(dialect.IsReceipt) {
		return
	}
	if someWait := t.countVerified(id, false); someWait && fact.Has(dialect.IsReceipt) {
		time.AfterFunc(forItsSpan, func() { t.countVerified(id, true) })
	}
}

func (t *Tracker) countVerified(id ID, haveWaited bool) (someWait bool) {
	t.mu.Lock()
	defer t.unlock()
	log := t.lookup(&id.Trace)
	if log == nil || t.view.receipts.IsEmpty() {
		return false
	}
	firstReady := int32(noRecord)
	for p := log.unfolded; int(p) < len(log.records); p++ {
		switch r := &log.records[p]; {
		case r.stage == settled || !r.Has(dialect.IsReceipt) || !r.Details.Receipt.IsFinal() || log.lacksAName(r.node):
		case haveWaited || !log.mayBeInOpenCall(r.node):
			r.stage, firstReady = ripe, min(firstReady, p)
		default:
			someWait = true
		}
	}
	if firstReady != noRecord {
		t.settleLatest(log, firstReady, ripe)
	}
	return someWait
}

// lacksAName reports whether an agent or a tool above span i is still open, and has not given its name.
func (t *traceLog) lacksAName(i int32) bool {
	for a := range t.ancestors(i) {
		if o := t.origin(a); o.IsWork && o.Agent == "" && o.Tool == "" {
			return true
		}
	}
	return false
}

func (t *traceLog) mayBeInOpenCall(i int32) bool {
	parent := t.climb(i)
	return parent != tree.None && t.nodes[parent].state == open && !t.origin(parent).IsWork
}
