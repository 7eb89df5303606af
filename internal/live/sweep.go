package live

import (
	"cmp"
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"
)

// expectSweep makes sure that one is coming.
func (t *Tracker) expectSweep() {
	if !t.sweepIsSet && !t.closed {
		t.sweepIsSet = true
		time.AfterFunc(t.opts.SettleWithin/(steps*sweepsInStep), t.sweepAll)
	}
}

// sweepAll counts what has waited long enough.
func (t *Tracker) sweepAll() {
	t.eachDueTrace(t.sweep)
	t.locked(func() { t.releaseWithoutTwin(t.now()) })
	t.locked(func() {
		t.sweepIsSet = false
		if len(t.counter.forTwins) > 0 || len(t.dueTraces()) > 0 {
			t.expectSweep()
		}
	})
}

// dueTrace has what orders the traces that are counted at one time.
type dueTrace struct {
	id    trace.TraceID
	spans int // up to two
	end   int64
}

// dueTraces returns the open traces that have something to count or to close.
func (t *Tracker) dueTraces() (due []dueTrace) {
	for i := range t.open {
		for log := t.open[i].oldest; log != nil; log = log.newer {
			if log.unsettled > 0 || len(log.pending) > 0 || log.isFinished() {
				due = append(due, dueTrace{log.id, min(len(log.nodes), 2), log.lastEnd()})
			}
		}
	}
	return due
}

// eachDueTrace takes the lock for each visit, so that spans can end meanwhile. A total may hold
// the calls of traces of a single span, and the runs that ended before it, so those come first.
func (t *Tracker) eachDueTrace(visit func(*traceLog)) {
	var due []dueTrace
	t.locked(func() { due = t.dueTraces() })
	slices.SortFunc(due, func(a, b dueTrace) int { return cmp.Or(a.spans-b.spans, cmp.Compare(a.end, b.end)) })
	for i := range due {
		t.locked(func() {
			if log := t.lookup(&due[i].id); log != nil {
				visit(log)
			}
		})
	}
}

func (t *traceLog) lastEnd() (end int64) {
	for p := int(t.unfolded); p < len(t.records); p++ {
		end = max(end, t.records[p].End)
	}
	return end
}

func (t *Tracker) sweep(log *traceLog) {
	now, step := t.now(), t.opts.SettleWithin/steps
	switch {
	case log.isFinished() && now-log.touched >= step:
		t.finish(log)
	case !log.isFinished() && now >= log.nextStep:
		t.takeStep(log)
		t.releaseFromTrace(log, now)
		log.nextStep = now + step*9/10 // so that a sweep which is a little early takes it too
	}
}

func (t *Tracker) takeStep(log *traceLog) {
	anyRipe := false
	for p := int(log.unfolded); p < len(log.records); p++ {
		if r := &log.records[p]; r.stage != settled {
			r.stage++
			anyRipe = anyRipe || r.stage >= ripe
		}
	}
	if anyRipe {
		t.settleTrace(log, ripe)
	}
}
