package live

import (
	"time"

	"go.opentelemetry.io/otel/trace"
)

// reopen returns the log of a trace, which it creates or takes off its shelf, and lists as open.
func (s *shard) reopen(id *trace.TraceID) *traceLog {
	log := s.lookup(id)
	switch {
	case log == nil:
		log = s.newLog(*id)
		s.traces[*id], s.last = log, log
	case log.list == &s.open:
		return log
	default:
		log.unlist()
		s.unshelve(log)
	}
	s.open.push(log)
	return log
}

// file makes an open trace the newest of its list, which may now be the finished ones.
func (s *shard) file(log *traceLog) {
	finished := log.isFinished()
	if log.unsettled > 0 && s.opts.Sink != nil {
		if finished && !s.opts.EndsOnly {
			s.settleTrace(log, fresh)
		} else {
			s.expectSweep()
		}
	}
	if finished && !log.hasUsage {
		s.drop(log) // nothing that comes late can be a copy of anything in it
		return
	}
	if finished || s.opts.IdleTimeout > 0 {
		log.touched = s.now()
	}
	if finished {
		s.unlist(log)
		s.shelve(log)
		s.finished.push(log)
		return
	}
	if s.open.newest != log {
		log.unlist()
		s.open.push(log)
	}
	if s.largest == nil || log.ended > s.largest.ended {
		s.largest = log
	}
}

func (s *shard) unlist(log *traceLog) {
	if log.unlist(); s.largest == log {
		s.largest = nil
	}
}

func (s *shard) drop(log *traceLog) {
	s.settleTrace(log, fresh)
	s.unlist(log)
	delete(s.traces, log.id)
	s.last = nil
	s.size.Add(int64(-len(log.nodes)))
	s.recycle(log)
}

// makeRoom frees a little more than is needed, so that it seldom runs.
func (t *Tracker) makeRoom() {
	evictions := t.freeRoom()
	if t.opts.Sink == nil {
		return
	}
	t.each(func(*shard) {}) // which empties each outbox
	if evictions > 0 {
		t.opts.Sink.Evict(true, evictions)
	}
}

// freeRoom takes the cheapest loss first: finished traces, then the ended spans of
// open traces, then open traces. It returns the number of those.
func (t *Tracker) freeRoom() (evictions int64) {
	t.roomMu.Lock()
	defer t.roomMu.Unlock()
	limit := int64(t.opts.MaxSpans) - 2
	if t.size.Load() <= limit {
		return 0
	}
	for goal := limit - limit/128; t.size.Load() > goal; {
		var fullest *shard
		freed, most := false, -1
		for i := range t.shards {
			t.shards[i].quietly(func(s *shard) {
				freed = s.forgetFinished() || freed
				if s.open.spans > most {
					fullest, most = s, s.open.spans
				}
			})
		}
		if !freed {
			fullest.quietly(func(s *shard) { evictions += s.shrinkOpen(goal) })
		}
	}
	return evictions
}

// quietly leaves the outbox alone, since a sink that starts a span would need the lock on making room.
func (s *shard) quietly(do func(*shard)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do(s)
}

// lateWithin is how long after its trace a span may well start.
const lateWithin = time.Minute

// forgetFinished drops a small share of the finished traces, oldest first, and
// reports whether there were any.
func (s *shard) forgetFinished() bool {
	before, now := s.finished.spans, s.now()
	for s.finished.oldest != nil && s.finished.spans >= before-before/128 {
		if now-s.finished.oldest.touched < lateWithin {
			s.stats.Forgotten++
		}
		s.drop(s.finished.oldest)
	}
	return before > 0
}

// shrinkOpen trims or evicts open traces, until the tracker is down to goal or
// this shard has given up its share.
func (s *shard) shrinkOpen(goal int64) (evictions int64) {
	before := s.open.spans
	for s.open.oldest != nil && s.open.spans >= before-before/8 && s.size.Load() > goal {
		log := s.largest
		if log == nil || log.ended < s.open.spans/8 || !log.isWorthTrimming() {
			log = s.open.oldest
		}
		if log.isWorthTrimming() {
			s.trim(log)
			continue
		}
		evictions++
		s.evicted.Store(true)
		s.drop(log)
	}
	s.stats.Evictions += evictions
	return evictions
}

// isWorthTrimming reports whether a trim would free enough to pay for its walk.
func (t *traceLog) isWorthTrimming() bool { return t.ended > 0 && t.ended >= len(t.nodes)/4 }

// Expire forgets the traces that have been idle for [Options.IdleTimeout].
func (t *Tracker) Expire() {
	idleSince, expired := t.now()-t.opts.IdleTimeout, int64(0)
	t.each(func(s *shard) {
		for s.finished.oldest != nil && s.finished.oldest.touched < idleSince {
			s.drop(s.finished.oldest)
		}
		for s.open.oldest != nil && s.open.oldest.touched < idleSince {
			s.stats.Expired++
			expired++
			s.drop(s.open.oldest)
		}
	})
	if expired > 0 && t.opts.Sink != nil {
		t.opts.Sink.Evict(false, expired)
	}
}
