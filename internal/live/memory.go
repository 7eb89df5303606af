package live

import (
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/tree"
)

// memory holds the logs of the open traces, and the stubs of the finished ones.
type memory struct {
	traces  map[trace.TraceID]*traceLog // those that are open
	last    *traceLog
	open    [worths]traceList
	largest *traceLog // the open trace with most to trim
	spare   []*traceLog
	stubs   shelf
	// These have the latest traces that were evicted with usage, and so many before those.
	lost, lostBefore map[trace.TraceID]bool
}

func (m *memory) openSpans() int {
	return m.open[hasNothing].spans + m.open[hasGroups].spans + m.open[hasUsage].spans
}

// lookup returns the log of an open trace, or nil.
func (m *memory) lookup(id *trace.TraceID) *traceLog {
	if m.last == nil || m.last.id != *id {
		m.last = m.traces[*id]
	}
	return m.last
}

// reopen returns the log of a trace, with room for a span and its parent. It creates
// that or restores it from its stub, and lists it as open.
func (t *Tracker) reopen(id *trace.TraceID) *traceLog {
	t.makeRoom()
	if log := t.lookup(id); log != nil {
		return log
	}
	st := t.stubs.find(id)
	log := t.logOf(id, st)
	if st != nil {
		log.revivals = st.revivals + 1
		t.stubs.remove(st)
	}
	log.forgotten = log.forgotten || t.lost[*id] || t.lostBefore[*id]
	t.traces[*id], t.last = log, log
	t.open[log.worth].push(log)
	return log
}

// peek returns the log of a trace for reading, or nil if it is not remembered.
func (t *Tracker) peek(id *trace.TraceID) *traceLog {
	if st := t.stubs.find(id); st != nil {
		return t.logOf(id, st)
	}
	return t.lookup(id)
}

// logOf returns a log with the spans of a stub, which may be nil.
func (t *Tracker) logOf(id *trace.TraceID, st *stub) (log *traceLog) {
	switch last := len(t.spare) - 1; {
	case st != nil && st.whole != nil:
		return st.whole
	case last >= 0:
		log, t.spare = t.spare[last], t.spare[:last]
	default:
		log = new(traceLog)
	}
	log.id = *id
	if st != nil {
		t.stubs.restore(st, log, t.opts.Sink != nil)
	}
	return log
}

// These bound the logs that are kept for reuse, beyond the cap.
const maxSpare, maxSpareSpans = 32, 64

func (m *memory) recycle(log *traceLog) {
	if len(m.spare) < maxSpare && cap(log.nodes) <= maxSpareSpans {
		*log = traceLog{spans: spans{tree.Index{IDs: log.index.IDs[:0]}, log.nodes[:0], log.records[:0]}}
		m.spare = append(m.spare, log)
	}
}

// file makes an open trace the newest of its list, or finishes it.
func (t *Tracker) file(log *traceLog) {
	// Without starts, a trace only seems to be finished, and a sweep must find it quiet.
	isUnsettled := log.unsettled > 0 && t.opts.Sink != nil
	if log.isFinished() && (!isUnsettled || !t.opts.EndsOnly) {
		t.finish(log)
		return
	}
	if isUnsettled {
		t.expectSweep()
	}
	if t.opts.IdleTimeout > 0 {
		log.touched = t.now()
	}
	if list := &t.open[log.worth]; list.newest != log {
		log.unlist()
		list.push(log)
	}
	if t.largest == nil || log.ended > t.largest.ended {
		t.largest = log
	}
}

// finish counts a trace, and leaves a stub of it if a late span could have a use for one.
func (t *Tracker) finish(log *traceLog) {
	t.close(log)
	if log.worth > hasNothing {
		keepsAll := t.opts.Sink != nil || t.opts.EndsOnly
		t.stubs.add(log, keepsAll, t.now())
	}
	if log.worth == hasNothing || log.fitsInStub() {
		t.recycle(log)
	}
}

// close counts what is left of an open trace, and takes it off the lists.
func (t *Tracker) close(log *traceLog) {
	t.settleTrace(log, fresh)
	t.releaseFromTrace(log, never)
	log.unlist()
	delete(t.traces, log.id)
	t.last = nil
	if t.largest == log {
		t.largest = nil
	}
	if len(t.traces) == 0 && !t.opts.EndsOnly {
		t.releaseWithoutTwin(never)
	}
}
