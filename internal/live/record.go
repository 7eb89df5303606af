package live

import (
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/repair"
	"github.com/genaiusage/genaiusage/internal/rules"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// find returns the trace of a span and its node, or [tree.None].
func (s *shard) find(id *ID) (*traceLog, int32) {
	log := s.lookup(&id.Trace)
	if log == nil {
		return nil, tree.None
	}
	return log, log.index.Find(id.Span)
}

func (s *shard) lookup(id *trace.TraceID) *traceLog {
	if s.last == nil || s.last.id != *id {
		s.last = s.traces[*id]
	}
	return s.last
}

// enter returns the node of a span, which it links to its parent unless it has ended.
func (s *shard) enter(log *traceLog, id, parentID trace.SpanID) int32 {
	i := log.index.Find(id)
	if i != tree.None && log.nodes[i].state > open {
		return i
	}
	parent := log.index.Find(parentID)
	if parent == tree.None && parentID != (trace.SpanID{}) && parentID != id {
		if parent = s.addNode(log, parentID); s.opts.EndsOnly {
			log.markOpen(parent)
		}
	}
	if i == tree.None {
		i = s.addNode(log, id)
	}
	if parentID == id && id != (trace.SpanID{}) {
		parent = i
	}
	if log.nodes[i].parent = parent; parent != tree.None {
		log.nodes[i].hasParent, log.nodes[parent].hasChild = true, true
	}
	return i
}

func (s *shard) addNode(log *traceLog, id trace.SpanID) int32 {
	log.nodes = append(log.nodes, node{parent: tree.None, record: noRecord, firstBeneath: noRecord})
	log.list.spans++
	s.size.Add(1)
	return log.index.Add(id)
}

// ending is a span that is ending.
type ending struct {
	log      *traceLog
	node     int32
	span     sdktrace.ReadOnlySpan
	delivery *Delivery
	origin   *Origin
	// undecided is whether a repair has yet to say what it leaves with.
	undecided bool
}

// end records the fact of a span, which may be nil, and runs the rules if it could matter.
func (s *shard) end(span ending, fact *dialect.Fact, out *Outcome) {
	s.ending = span
	defer func() { s.ending = ending{} }()
	e, log := &s.ending, span.log
	s.stats.Spans++
	if !s.admit(e, fact, out) {
		return
	}
	log.ended++
	if e.origin != nil {
		fact = e.noteOrigin(fact)
	}
	from, matters := log.record(e, fact)
	e.undecided = s.opts.Repair && fact != nil && e.delivery != Never
	waited := log.endWaits(e.node)
	if log.open == 0 || len(waited) > 0 || log.mustFold() || s.opts.alwaysJudge {
		from = log.unfolded // some rules wait for the trace to finish
	}
	if matters || len(waited) > 0 || log.mattersFrom(from) || s.opts.alwaysJudge {
		s.judge(e, from, waited, out)
	} else if e.undecided {
		s.leave(e, e.node, &repair.Target{Usage: fact.Usage}, out)
	}
	if e.undecided {
		s.hold(e, out)
	}
	if log.mustFold() {
		s.fold(log, int32(len(log.records)-keptUnfolded))
	}
}

// noteOrigin returns the fact to record. A plain span needs one if calls beneath it take their groups from it.
func (e *ending) noteOrigin(fact *dialect.Fact) *dialect.Fact {
	if e.log.nodes[e.node].origin = e.origin; fact == nil && e.origin.Own != nil {
		return &dialect.Blank
	}
	// A call without usage has been counted too, so its trace must be there if it comes again.
	e.log.hasUsage = e.log.hasUsage || fact != nil && fact.Role == dialect.Call
	return fact
}

// admit reports whether the span is to be recorded, and clears its place if so.
func (s *shard) admit(e *ending, fact *dialect.Fact, out *Outcome) bool {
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
		s.repeat(e, fact, out)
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
		r := &t.records[n.record]
		if r.stage != settled {
			t.unsettled--
		}
		n.note().counted, n.countedAsItIs = t.counted(i), false
		r.Fact, r.matters, r.stage, n.notes.rewrite = dialect.Blank, false, settled, nil
	}
}

// record notes the end of a span. It returns the first record that this bears on,
// and whether it has put a claim beneath one that had ended.
func (t *traceLog) record(e *ending, fact *dialect.Fact) (from int32, matters bool) {
	i, n := e.node, &t.nodes[e.node]
	if fact == nil {
		t.recordPlain(i)
		// It may be the link between other spans.
		return t.tellAncestors(i, n.firstBeneath, n.claimsBeneath)
	}
	r := t.recordFact(i, fact)
	r.delivery = e.delivery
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
	t.hasUsage = t.hasUsage || fact.Usage.Any()
	t.records, t.unsettled = append(t.records, record{}), t.unsettled+1
	n.state, n.record = logged, position

	r := &t.records[position]
	r.Fact, r.node, r.from = *fact, i, position
	zeroID := t.id == trace.TraceID{} || t.index.IDs[i] == trace.SpanID{}
	r.matters = zeroID || n.claimsBeneath && rules.IsClaim(fact) || rules.NeedsRules(fact, t.habits)
	t.tie(r, position)
	return r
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
	if from = first; first == noRecord {
		return from, false
	}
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
