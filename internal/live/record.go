package live

import (
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/finding"
	"github.com/genaiusage/genaiusage/internal/repair"
	"github.com/genaiusage/genaiusage/internal/rules"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// find returns the trace of a span and its node, or [tree.None].
func (t *Tracker) find(id *ID) (*traceLog, int32) {
	log := t.lookup(&id.Trace)
	if log == nil {
		return nil, tree.None
	}
	return log, log.index.Find(id.Span)
}

// enter returns the node of a span, which it links to its parent unless it has ended.
func (t *Tracker) enter(log *traceLog, id, parentID trace.SpanID) int32 {
	i := log.index.Find(id)
	if i != tree.None && log.nodes[i].state > open {
		return i
	}
	before := len(log.nodes)
	parent := log.nodeNamed(parentID)
	if parent != tree.None && t.opts.EndsOnly && parentID != id {
		log.markOpen(parent)
	}
	switch {
	case parentID == id && parent != tree.None:
		i = parent
	case i == tree.None:
		i = log.addNode(id)
	}
	log.link(i, parent)
	log.list.spans += len(log.nodes) - before
	return i
}

// ending is the span that is ending, or was last.
type ending struct {
	log      *traceLog
	node     int32
	delivery *Delivery
	// undecided is whether a repair has yet to say what it leaves with.
	undecided bool
}

// end records the fact of span i, which may be nil, and runs the rules if it could matter.
func (t *Tracker) end(log *traceLog, i int32, fact *dialect.Fact, export *Export, out *Outcome) {
	e := &t.ending
	e.log, e.node, e.delivery, e.undecided = log, i, export.Delivery, false
	t.stats.Spans++
	if !t.admit(e, fact, out) {
		return
	}
	log.ended++
	if export.Origin != nil {
		log.setLastOrigin(i, export.Origin)
	}
	if fact == nil && log.origin(e.node).Own != nil {
		fact = &dialect.Blank // calls beneath it take their groups from it
	}
	from, matters := log.record(e.node, fact, e.delivery)
	isFiled := t.noteForReceipts(log, i)
	e.undecided = t.opts.Repair && fact != nil && e.delivery != Never
	waited := log.endWaits(e.node)
	if log.open == 0 || len(waited) > 0 || log.mustFold() || t.opts.alwaysJudge {
		from = log.unfolded // some rules wait for the trace to finish
	}
	if matters || len(waited) > 0 || !isFiled && log.mattersFrom(from) || t.opts.alwaysJudge {
		t.judge(e, from, waited, out)
	} else if e.undecided {
		t.leave(e, e.node, &repair.Target{Usage: fact.Usage}, out)
	}
	if e.undecided {
		t.hold(e, export.Span, out)
	}
	if log.mustFold() {
		t.fold(log, int32(len(log.records)-keptUnfolded))
	}
}

// admit reports whether the span is to be recorded, and clears its place if so.
func (t *Tracker) admit(e *ending, fact *dialect.Fact, out *Outcome) bool {
	log, n := e.log, &e.log.nodes[e.node]
	switch {
	case fact != nil && fact.Has(dialect.Unended):
		log.markOpen(e.node) // some exporters write a span as it starts, too
		return false
	case n.state == open:
		log.open--
	case n.state == named:
	case log.isBettered(e.node, fact) || fact != nil && n.state == logged && log.wasRefused(e):
		log.handAgain(e.node, out)
		log.retract(e.node)
	default:
		t.repeat(e, fact, out)
		return false
	}
	return true
}

// wasRefused reports whether the ending span has come before, in a batch that has not left.
func (t *traceLog) wasRefused(e *ending) bool {
	d := t.records[t.nodes[e.node].record].delivery
	return d != Never && !d.precedes(e.delivery)
}

// isBettered reports whether span i, which came with no usage, now comes with some.
func (t *traceLog) isBettered(i int32, fact *dialect.Fact) bool {
	return fact != nil && fact.Usage.Any() && !t.fact(i).Usage.Any() && t.nodes[i].state != folded
}

// retract blanks the record of span i, if it has one, since it is about to get another.
func (t *traceLog) retract(i int32) {
	if n := &t.nodes[i]; n.record != noRecord {
		counted, r := t.counted(i), &t.records[n.record]
		t.markSettled(i)
		n.note().counted, n.countedAsItIs = &counted, false
		r.Fact, r.matters, n.notes.rewrite = dialect.Blank, false, nil
	}
}

// record notes the end of a span. It returns the first record that this bears on,
// and whether it has put a claim beneath one that had ended.
func (t *traceLog) record(i int32, fact *dialect.Fact, delivery *Delivery) (from int32, matters bool) {
	n := &t.nodes[i]
	if fact == nil {
		t.recordPlain(i)
		// It may be the link between other spans.
		return t.tellAncestors(i, n.firstBeneath, n.claimsBeneath)
	}
	r := t.recordFact(i, fact)
	r.delivery = delivery
	if fact.Role == dialect.Call {
		t.shortenChain(i)
	}
	from, matters = t.tellAncestors(i, min(n.record, n.firstBeneath), n.claimsBeneath || rules.IsClaim(fact))
	r.matters = r.matters || matters
	return min(from, r.from), matters
}

func (t *traceLog) recordPlain(i int32) {
	n := &t.nodes[i]
	if t.climb(i) == i {
		n.parent = tree.None // a cycle of plain spans would have no end to climb to
	}
	n.state = plain
	if summary := n.read().summary; summary != nil {
		t.addToSummary(i, *summary)
		n.notes.summary = nil
	}
}

func (t *traceLog) recordFact(i int32, fact *dialect.Fact) *record {
	n, position := &t.nodes[i], int32(len(t.records))
	t.habits.Learn(fact)
	// A call without usage is counted too, so its trace must be there if it comes again.
	if fact.Usage.Any() || fact.Role == dialect.Call || fact.Has(dialect.IsReceipt) {
		t.worth = hasUsage
	}
	t.records, t.unsettled = append(t.records, record{}), t.unsettled+1
	n.state, n.record = logged, position

	r := &t.records[position]
	r.Fact, r.node, r.from = *fact, i, position
	zeroID := t.id == trace.TraceID{} || t.index.IDs[i] == trace.SpanID{}
	r.matters = zeroID || n.claimsBeneath && rules.IsClaim(fact) || finding.IsTriggered(&r.Fact) || t.habits.MayShare(fact) || t.mayRepeatFolded(fact)
	t.tie(r, position)
	return r
}

func (t *traceLog) mayRepeatFolded(f *dialect.Fact) bool {
	return f.Start < t.foldedUntil && rules.MayBeCall(f)
}

// shortenChain keeps calls that each follow the one above from growing into a deep tree. Once
// span i has followed its parent, that parent moves up beside the call which it has followed itself.
func (t *traceLog) shortenChain(i int32) {
	above := t.climb(i)
	if above == tree.None || !rules.Follows(t.fact(i), t.fact(above)) {
		return
	}
	if before := t.climb(above); before != tree.None && rules.Follows(t.fact(above), t.fact(before)) {
		t.keepGroups(above, t.origin(before).Own)
		t.nodes[above].parent = t.climb(before)
	}
}

// tie notes which of the records before r it must be judged with.
func (t *traceLog) tie(r *record, position int32) {
	for p := position - 1; p >= t.unfolded; p-- {
		before := &t.records[p]
		if rules.AreApart(&before.Fact, &r.Fact) {
			continue
		}
		switch t.tieOf(before, r) {
		case rules.Untied, rules.FirstMayTotal, rules.SecondMayTotal:
		case rules.Context:
			r.from = min(r.from, p)
		case rules.Tied:
			r.from, r.matters, before.matters = min(r.from, p), true, true
		case rules.TiedThroughAll:
			r.from, r.matters, before.matters = t.unfolded, true, true
		}
	}
}

// tieOf settles what the facts alone cannot tell.
func (t *traceLog) tieOf(before, r *record) rules.Tie {
	tie := rules.TieOf(&before.Fact, &r.Fact)
	if tie == rules.FirstMayTotal && !t.nodes[before.node].claimsBeneath || tie == rules.SecondMayTotal && !t.nodes[r.node].claimsBeneath {
		return rules.Tied
	}
	return tie
}

// tellAncestors notes on the ancestors of span i the first record at or beneath it,
// and whether one is a claim. Its results are those of [traceLog.record].
func (t *traceLog) tellAncestors(i, first int32, claims bool) (from int32, matters bool) {
	if first == noRecord {
		return first, false
	}
	from = first
	for a := range t.ancestors(i) {
		n := &t.nodes[a]
		n.firstBeneath, n.claimsBeneath = min(n.firstBeneath, first), n.claimsBeneath || claims
		if n.record == noRecord {
			continue
		}
		r := &t.records[n.record]
		if n.state == logged {
			from = min(from, n.record)
		}
		if a == i || claims && rules.IsClaim(&r.Fact) {
			r.matters, matters = true, true
		}
	}
	return from, matters
}

// mattersFrom reports whether a record from that position on needs the rules, or
// one that those must be judged with.
func (t *traceLog) mattersFrom(from int32) bool {
	for p := int32(len(t.records)) - 1; p >= max(from, t.unfolded); p-- {
		r := &t.records[p]
		if r.matters {
			return true
		}
		from = min(from, t.firstWith(r))
	}
	return false
}

// firstWith returns the position of the first record that r must be judged with.
func (t *traceLog) firstWith(r *record) int32 { return min(r.from, t.nodes[r.node].firstBeneath) }
