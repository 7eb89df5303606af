package live

import (
	"math"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/match"
	"github.com/genaiusage/genaiusage/internal/rules"
)

// This file counts each call once it has settled: when its trace finishes, when it
// has waited long enough, or when it is about to be folded or forgotten.
//
// A counter cannot take anything back. So each span remembers what has been counted
// for it. If a late span shows that to be too much, the trace has a credit, which pays
// for the calls that are counted next.

// stage counts the steps that a record has waited, until it is counted.
type stage uint8

// [Options.SettleWithin] is so many steps, and each step so many sweeps.
const steps, sweepsInStep = 12, 5

// A record is counted a little early, since a sweep may come late.
const (
	fresh   stage = 0
	ripe    stage = steps - 2
	settled stage = math.MaxUint8
)

// counted returns what has been counted for span i, without its cost.
func (t *traceLog) counted(i int32) figure.Sum {
	n := &t.nodes[i]
	switch {
	case n.countedAsItIs:
		return t.asItIs(i)
	case n.read().counted != nil:
		return *n.notes.counted
	}
	return figure.Sum{}
}

// asItIs is what nearly every call counts for, which therefore takes no memory.
func (t *traceLog) asItIs(i int32) figure.Sum { return figure.Sum{Total: t.fact(i).Usage, Calls: 1} }

func (t *traceLog) setCounted(i int32, sum figure.Sum) {
	n := &t.nodes[i]
	n.countedAsItIs = sum.Total.Any() && sum == t.asItIs(i)
	if !n.countedAsItIs && sum != t.counted(i) {
		kept := sum
		n.note().counted = &kept
	}
}

// isCurrent reports whether the view has all that span i was last judged with.
func (t *traceLog) isCurrent(i int32) bool {
	return t.nodes[i].state == logged && !t.isStale(i) || t.isFoldedClaim(i)
}

// isStale is false for a plain call, since only a second record of it can change what it counts for.
func (t *traceLog) isStale(i int32) bool {
	r := &t.records[t.nodes[i].record]
	return r.stale && r.stage == settled && !t.nodes[i].countedAsItIs
}

// judgeUnfolded runs the rules on every record of a trace that has not been folded. For
// counting, it takes a span that is known only by its children's word to be lost, as a batch does.
func (t *Tracker) judgeUnfolded(log *traceLog) []rules.Entry {
	t.view.clear()
	t.view.openIsLost = t.opts.EndsOnly && t.opts.Sink != nil
	t.view.addRecords(log, log.unfolded)
	return t.view.judge(log).Entries
}

// settleTrace counts the records of a trace that have reached a stage.
func (t *Tracker) settleTrace(log *traceLog, from stage) {
	if log.unsettled > 0 && t.opts.Sink != nil {
		t.judgeUnfolded(log)
		t.settle(log, from)
	}
}

// settleLatest is like settleTrace for the records from a position on, and those that they must be judged with.
func (t *Tracker) settleLatest(log *traceLog, first int32, from stage) {
	t.view.clear()
	t.view.addRecords(log, first)
	t.view.judge(log)
	t.settle(log, from)
}

// settle counts the entries of the view whose records have reached a stage.
func (t *Tracker) settle(log *traceLog, from stage) {
	account := &t.view.account
	if log.open == 0 {
		account.FindUnseenCalls()
	}
	t.counter.exchangeHints(account)
	t.moveToBestRecords(log)
	t.takeCredit(log)
	addRun := func(run match.Run) bool {
		if i := log.index.Find(run.ID); log.isDue(i, from) && !log.isDue(i, settled) {
			t.takeChanges(log, t.counter.matcher.AddRun(&run))
		}
		return true
	}
	if t.opts.Sink != nil {
		t.addLateIDs(log, from)
		account.Totals(addRun)
		account.Runs(addRun)
		t.lendToReceipts(log)
	}
	for i := range account.Entries {
		e := &account.Entries[i]
		if node := t.view.nodeOf(e); log.isDue(node, from) {
			log.markSettled(node)
			t.count(log, e, node)
		}
	}
}

func (t *traceLog) isDue(i int32, from stage) bool {
	return i >= 0 && t.nodes[i].state == logged && !t.isStale(i) && t.records[t.nodes[i].record].stage >= from
}

func (t *traceLog) markSettled(i int32) {
	if r := &t.records[t.nodes[i].record]; r.stage != settled {
		r.stage, t.unsettled = settled, t.unsettled-1
	}
}

// moveToBestRecords hands what a call has been counted for to a better placed record of it that has come since.
func (t *Tracker) moveToBestRecords(log *traceLog) {
	for i := range t.view.account.Entries {
		e := &t.view.account.Entries[i]
		if !e.IsCall || e.Group.Best == e {
			continue
		}
		from, to := t.view.nodeOf(e), t.view.nodeOf(e.Group.Best)
		if counted := log.counted(from); counted.Calls > 0 && log.counted(to).Calls == 0 {
			log.setCounted(from, log.counted(to))
			log.setCounted(to, counted)
		}
	}
}

// addLateIDs tells the matcher of each id that a call has gained since it was counted, which may lead to a record in another trace.
func (t *Tracker) addLateIDs(log *traceLog, from stage) {
	for i := range t.view.account.Entries {
		e := &t.view.account.Entries[i]
		if !e.IsCall || e.ResponseID == 0 || len(e.Group.Records) == 1 || log.counted(t.view.nodeOf(e.Group.Best)).Calls == 0 {
			continue
		}
		isTime := log.isDue(t.view.nodeOf(e), from) && !log.isDue(t.view.nodeOf(e), settled)
		if e.MayBeMismatched() {
			isTime = log.open == 0 // the matcher could not take back the id of an equal call
		}
		if isTime {
			c := t.counter.calls.New()
			log.describe(e.Group.Best, c)
			t.takeChanges(log, t.counter.matcher.AddRecords(c))
		}
	}
}

// takeCredit takes off each span what it has been counted for, and no longer counts for.
func (t *Tracker) takeCredit(log *traceLog) {
	for i := range t.view.account.Entries {
		e := &t.view.account.Entries[i]
		node := t.view.nodeOf(e)
		counted := log.counted(node)
		// What has been folded could only make a total count for less still.
		hasLateCalls := !e.IsCall && e.Descendant != nil && log.nodes[node].state == logged
		if counted == (figure.Sum{}) || !log.isCurrent(node) && !hasLateCalls {
			continue
		}
		sum := e.Sum()
		if excess := counted.Beyond(&sum); excess != (figure.Sum{}) {
			rest := counted.Beyond(&excess)
			log.setCounted(node, rest)
			log.overcounted.Add(&excess.Total)
			var c match.Call
			e.Describe(&c)
			credit := t.difference(&c, counted, rest)
			log.credit.sum.Add(&credit)
		}
	}
}

// count passes on what an entry counts for, beyond what has been counted for it.
func (t *Tracker) count(log *traceLog, e *rules.Entry, node int32) {
	if !e.MayAdd() {
		return
	}
	counted := log.counted(node)
	if log.mustFold() && !e.IsCall && counted.IsNothing() && log.hasOpenBeneath(node) {
		e.DoubtTotal() // it cannot wait for the spans that may show it to be a copy
	}
	sum := e.Sum()
	owed := sum.Beyond(&counted)
	log.setCounted(node, sum)
	if owed.IsNothing() && !log.nodes[node].isMisplaced {
		return
	}
	log.total.Add(&owed.Total)
	// With nobody to tell, the matcher is only for the second records of a wide batch.
	if t.opts.Sink != nil || len(log.records) >= keptUnfolded {
		c := t.counter.calls.New()
		log.describe(e, c)
		t.addCall(log, c, counted, node)
	}
}

func (t *traceLog) describe(e *rules.Entry, c *match.Call) {
	e.Describe(c)
	c.Resumes, c.IsEarly = e.Start < t.foldedUntil || t.forgotten, t.open > 0 || t.mustFold()
}

// SoFar returns what the ended spans of a trace count for, whether or not they have settled.
func (t *Tracker) SoFar(id trace.TraceID) figure.Figure {
	t.mu.Lock()
	defer t.unlock()
	log := t.peek(&id)
	if log == nil {
		return figure.Figure{}
	}
	total, replaced := log.total, log.overcounted
	take := func(node int32, counts figure.Figure) {
		counted := log.counted(node)
		total.Add(&counts)
		replaced.Add(&counted.Total)
	}
	if log.mattersFrom(log.unfolded) || !t.view.receipts.IsEmpty() {
		entries := t.judgeUnfolded(log)
		for i := range entries {
			if node := t.view.nodeOf(&entries[i]); log.isCurrent(node) {
				take(node, entries[i].Sum().Total)
				total.Add(entries[i].OwnedElsewhere())
			}
		}
		return total.Beyond(&replaced)
	}
	// The cheap test has cleared each of them, so they count for what they show.
	for p := int(log.unfolded); p < len(log.records); p++ {
		if r := &log.records[p]; log.nodes[r.node].record == int32(p) && log.isCurrent(r.node) {
			take(r.node, r.Usage)
		}
	}
	return total.Beyond(&replaced)
}
