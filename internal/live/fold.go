package live

import (
	"slices"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/rules"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// The latest records of a trace stay unfolded, since a late copy may be of one
// of them. That bounds the work for each span.
const (
	keptUnfolded = rules.MaxPeers
	maxUnfolded  = keptUnfolded + 64
)

func (t *traceLog) mustFold() bool { return len(t.records)-int(t.unfolded) >= maxUnfolded }

// fold adds the records before a position to the summaries of their parents, so
// that the rules need not see them again.
func (t *Tracker) fold(log *traceLog, cut int32) {
	log.crowded = log.crowded || log.open > maxClimb
	v := &t.view
	entries := t.judgeUnfolded(log)
	chosen := v.chooseToFold(log, entries, cut)
	// This is the last time that these can be judged with all that bears on them.
	var stale []*record
	for i := range entries {
		n := &log.nodes[v.nodeOf(&entries[i])]
		if n.state != logged {
			continue
		}
		if r := &log.records[n.record]; chosen[entries[i].Node] || log.firstWith(r) < cut {
			r.stage = max(r.stage, ripe)
			stale = append(stale, r)
		}
	}
	t.settle(log, ripe)
	log.markStale(stale, cut)
	var changed []*rules.Summary
	for i := range entries {
		if e := &entries[i]; chosen[e.Node] {
			t.foldExport(log, e)
			log.total.Add(e.OwnedElsewhere())
			log.foldedUntil = max(log.foldedUntil, e.End)
			changed = append(changed, log.foldSpan(v.nodeOf(e), e))
		}
	}
	for _, summary := range changed {
		if summary != nil {
			summary.Detach()
		}
	}
	log.unfolded, log.resumes = cut, true
}

// markStale notes the records that a fold has counted. A later record of one of their calls is for the matcher.
func (t *traceLog) markStale(counted []*record, cut int32) {
	t.rounds++
	for _, r := range counted {
		r.stale = r.stale || r.from < cut
		if n := &t.nodes[r.node]; n.round == 0 && r.Role == dialect.Call {
			n.round, t.foldedUntil = t.rounds, max(t.foldedUntil, r.End)
		}
	}
}

// foldedCalls yields the latest records of calls that have been folded, and not yet trimmed.
func (t *traceLog) foldedCalls(yield func(trace.SpanID, *dialect.Fact) bool) {
	for p := len(t.records) - 1; p >= max(len(t.records)-maxScanned, 0); p-- {
		r := &t.records[p]
		if t.nodes[r.node].state == folded && r.Role == dialect.Call && !yield(t.index.IDs[r.node], &r.Fact) {
			return
		}
	}
}

// foldExport keeps what a repair must know of a span that is about to be folded.
func (t *Tracker) foldExport(log *traceLog, e *rules.Entry) {
	if !t.opts.Repair {
		return
	}
	if log.folded == nil {
		log.folded = new(foldedExports)
	}
	i := t.view.nodeOf(e)
	d := log.records[log.nodes[i].record].delivery
	e.Shows = log.shows(i) // a summary may keep e as its descendant
	shows := (&ending{log: log, node: tree.None, delivery: d}).exported(i)
	if log.nodes[i].read().held.isWaiting() {
		shows = e.Counted.Pair().Min(e.Standard) // it will leave with that, unless other spans have
	}
	log.folded.add(e.Due(), shows.Min(t.dueFrom(log, e)), d)
}

// dueFrom returns the most that e can leave with and be no copy. More than that makes up for no other span.
func (t *Tracker) dueFrom(log *traceLog, e *rules.Entry) figure.Pair {
	if !e.IsCall {
		return e.Due()
	}
	due := e.Group.Best.Due()
	for _, earlier := range e.Group.Records[:slices.Index(e.Group.Records, e)] {
		due = due.Beyond(log.shows(t.view.nodeOf(earlier)))
	}
	return due
}

// chooseToFold returns, by node of the view, the records before the cut and those
// that cannot be judged without them: the other records of their calls, and their descendants.
func (v *view) chooseToFold(log *traceLog, entries []rules.Entry, cut int32) []bool {
	chosen := make([]bool, len(entries))
	isLogged := func(e *rules.Entry) bool { return log.nodes[v.nodeOf(e)].state == logged }
	for i := range entries {
		e := &entries[i]
		if chosen[e.Node] || !isLogged(e) || log.nodes[v.nodeOf(e)].record >= cut {
			continue
		}
		for _, record := range e.Records() {
			chosen[record.Node] = isLogged(record)
		}
	}
	for i := range slices.Backward(entries) {
		if e := &entries[i]; e.Parent != nil && chosen[e.Parent.Node] {
			chosen[e.Node] = isLogged(e)
		}
	}
	return chosen
}

// foldSpan returns the summary that span i was added to, if any.
func (t *traceLog) foldSpan(i int32, e *rules.Entry) *rules.Summary {
	n := &t.nodes[i]
	summary := rules.Fold(e, n.read().summary)
	n.state = folded
	if n.notes != nil && !t.isFoldedClaim(i) {
		n.notes.summary = nil
	}
	if summary == (rules.Summary{}) {
		return nil
	}
	return t.addToSummary(i, summary)
}

// addToSummary adds what lies at or beneath span i to the summary of the nearest
// ancestor that will be judged again, and returns that.
func (t *traceLog) addToSummary(i int32, summary rules.Summary) *rules.Summary {
	for a := range t.ancestors(i) {
		n := &t.nodes[a]
		if n.state == folded && !t.isFoldedClaim(a) {
			summary = summary.Through(t.fact(a).Role)
			continue
		}
		if n.note().summary == nil {
			n.notes.summary = new(rules.Summary)
		}
		n.notes.summary.Add(&summary)
		return n.notes.summary
	}
	return nil
}

// maxKeptByTrim is the most records that stay unfolded when room is short.
const maxKeptByTrim = 16

// trim forgets the spans of an open trace that are not needed, once all but the latest have been
// folded. Their usage is in summaries, so a root that is open for days is still judged right.
func (t *Tracker) trim(log *traceLog, isNeeded func(*traceLog, int32) bool) {
	if cut := int32(len(log.records) - min(log.ended/4, maxKeptByTrim)); cut > log.unfolded {
		t.fold(log, cut)
	}
	t.releaseFromTrace(log, t.now()) // so that each call which still waits names an open span
	before := len(log.nodes)
	log.unlist()
	log.retain(log.neededNodes(isNeeded))
	log.ended = 0
	t.open[log.worth].push(log)
	t.stats.Trimmed += int64(before - len(log.nodes))
}

func (t *traceLog) mayBeJudged(i int32) bool {
	n := &t.nodes[i]
	return n.state == open || n.state == logged || n.early
}

// tellsOfOthers is false also for an open span that has had no child. If it ends after all, it names its parent again.
func (t *traceLog) tellsOfOthers(i int32) bool {
	n := &t.nodes[i]
	return t.mayBeJudged(i) && (n.state != open || n.hasChild)
}

// neededNodes marks the spans that are needed, and their ancestors.
func (t *traceLog) neededNodes(isNeeded func(*traceLog, int32) bool) []bool {
	needed := make([]bool, len(t.nodes))
	for i := range t.nodes {
		if !isNeeded(t, int32(i)) {
			continue
		}
		needed[i] = true
		for a := range t.ancestors(int32(i)) {
			if needed[a] {
				break
			}
			needed[a] = true
		}
	}
	return needed
}

// retain drops the other nodes and their records, and renumbers what is left.
func (t *traceLog) retain(needed []bool) {
	var kept spans
	// A dropped record's position goes to the next that is kept.
	positions := make([]int32, len(t.records)+1)
	for p, r := range t.records {
		if needed[r.node] {
			kept.records = append(kept.records, r)
		}
		positions[p+1] = int32(len(kept.records))
	}
	position := func(p int32) int32 {
		if p == noRecord {
			return noRecord
		}
		return positions[p]
	}
	numbers := slices.Repeat([]int32{tree.None}, len(t.nodes))
	for i, n := range t.nodes {
		if needed[i] {
			n.parent, n.record, n.firstBeneath = t.climb(int32(i)), position(n.record), position(n.firstBeneath)
			numbers[i], kept.nodes = kept.index.Add(t.index.IDs[i]), append(kept.nodes, n)
		} else if n.state == open {
			t.open--
		}
	}
	for i := range kept.nodes {
		if n := &kept.nodes[i]; n.parent != tree.None {
			n.parent = numbers[n.parent]
		}
	}
	for p := range kept.records {
		r := &kept.records[p]
		r.node, r.from = numbers[r.node], position(r.from)
	}
	t.spans, t.unfolded = kept, position(t.unfolded)
}
