package live

import (
	"time"

	"go.opentelemetry.io/otel/trace"
)

// size returns the room that is taken, in spans.
func (m *memory) size() int { return m.openSpans() + m.stubs.room }

// makeRoom frees room for a span and its parent, and a little more, so that it seldom has work.
func (t *Tracker) makeRoom() {
	if limit := t.opts.MaxSpans - 2; t.size() > limit {
		t.shrinkTo(limit - limit/128)
	}
}

// lateWithin is how long after its trace a span may well start.
const lateWithin = time.Minute

// shrinkTo takes the cheapest loss first: finished traces, then the ended spans of open traces,
// then open traces. Spans that never end do not get to push out the finished traces.
func (t *Tracker) shrinkTo(goal int) {
	for now := t.now(); t.size() > goal; {
		fullest, st := t.fullest(), t.stubs.oldest()
		hasLeaks := fullest != &t.open[hasUsage] && fullest.spans >= t.opts.MaxSpans/2
		if st == nil || hasLeaks {
			t.shrink(fullest)
			continue
		}
		if !st.isGone && now-st.finished < lateWithin {
			t.stats.Forgotten++
		}
		t.stubs.dropOldest()
	}
}

// fullest returns the list of open traces that takes the most room.
func (m *memory) fullest() *traceList {
	fullest := &m.open[0]
	for i := range m.open {
		if m.open[i].spans > fullest.spans {
			fullest = &m.open[i]
		}
	}
	return fullest
}

// shrink trims the largest open trace if that is worth it, and otherwise trims or evicts the oldest of a list.
func (t *Tracker) shrink(list *traceList) {
	log := t.largest
	if log == nil || log.ended < list.spans/128 || !log.isWorthTrimming() {
		log = list.oldest
	}
	switch {
	case log.isFinished():
		t.finish(log)
	case log.isWorthTrimming():
		t.trim(log, (*traceLog).mayBeJudged)
	case log.isMostlyLeaked():
		t.countEviction()
		t.trim(log, (*traceLog).tellsOfOthers)
	default:
		t.countEviction()
		t.evict(log)
	}
}

// isWorthTrimming reports whether a trim would free enough to pay for its walk.
func (t *traceLog) isWorthTrimming() bool { return t.ended > 0 && t.ended >= len(t.nodes)/4 }

// isMostlyLeaked reports whether the trace could give up half its spans, and keep what its calls need.
func (t *traceLog) isMostlyLeaked() bool {
	leaked := 0
	for i := range t.nodes {
		if t.nodes[i].state == open && !t.tellsOfOthers(int32(i)) {
			leaked++
		}
	}
	return leaked > maxClimb && leaked >= len(t.nodes)/2
}

func (t *Tracker) countEviction() {
	t.stats.Evictions++
	t.evicted.Store(true)
	if t.opts.Sink != nil {
		t.openOutbox().evictions++
	}
}

// So many spans of the cap give room for one eviction to be remembered, and a small cap for so many.
const spansInLost, minLost = 8, 1024

// evict forgets an open trace. A total that comes later may hold the calls that it had.
func (t *Tracker) evict(log *traceLog) {
	t.close(log)
	if log.worth == hasUsage {
		if t.lost == nil || len(t.lost) >= max(t.opts.MaxSpans/spansInLost, minLost) {
			t.lost, t.lostBefore = map[trace.TraceID]bool{}, t.lost
		}
		t.lost[log.id] = true
	}
	t.recycle(log)
}

// Expire forgets the traces that have been idle for [Options.IdleTimeout].
func (t *Tracker) Expire() {
	idleSince, expired := t.now()-t.opts.IdleTimeout, int64(0)
	t.locked(func() {
		for st := t.stubs.oldest(); st != nil && st.finished < idleSince; st = t.stubs.oldest() {
			t.stubs.dropOldest()
		}
		for i := range t.open {
			for list := &t.open[i]; list.oldest != nil && list.oldest.touched < idleSince; {
				if !list.oldest.isFinished() {
					expired++
				}
				t.evict(list.oldest)
			}
		}
		t.stats.Expired += expired
	})
	if expired > 0 && t.opts.Sink != nil {
		t.opts.Sink.Evict(false, expired)
	}
}
