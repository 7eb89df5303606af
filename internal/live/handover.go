package live

import (
	"context"
	"reflect"
	"runtime"
	"sync"

	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/match"
)

// Sink is told what has been counted. No lock is held, and it must not keep the slice.
type Sink interface {
	Count(calls []match.Call)
	// Evict is told of open traces that were forgotten: for room, or else as idle.
	Evict(forRoom bool, traces int64)
}

// outbox holds what the sink is to be told once the tracker is unlocked.
type outbox struct {
	calls     []match.Call
	evictions int64
}

var outboxes = sync.Pool{New: func() any { return new(outbox) }}

func (t *Tracker) openOutbox() *outbox {
	if t.outbox == nil {
		t.outbox, _ = outboxes.Get().(*outbox)
	}
	return t.outbox
}

// post has the sink told that c adds so much.
func (t *Tracker) post(c *match.Call, due *figure.Sum) {
	if due.IsNothing() || t.opts.Sink == nil {
		return
	}
	c.KeepForFetches()
	box := t.openOutbox()
	box.calls = append(box.calls, *c)
	posted := &box.calls[len(box.calls)-1]
	posted.Sum = *due
	box.calls = append(box.calls, t.opts.Tariff.Divide(posted)...)
}

// unlock releases the tracker, and then tells the sink what has been counted.
func (t *Tracker) unlock() {
	box, handing := t.outbox, t.handing
	if box == nil {
		t.mu.Unlock()
		return
	}
	t.outbox = nil
	handing.Add(1)
	defer handing.Done()
	t.mu.Unlock()
	callHost(func() { t.opts.Sink.Count(box.calls) })
	if box.evictions > 0 {
		t.opts.Sink.Evict(true, box.evictions)
	}
	clear(box.calls)
	*box = outbox{calls: box.calls[:0]}
	outboxes.Put(box)
}

// callHost runs code of the host that a flush waits for.
func callHost(f func()) { f() }

// isCalledByHost reports whether [callHost] is on the stack. A handler that flushes
// must not wait for itself, and nothing but the stack tells it from other callers.
func isCalledByHost() bool {
	name := runtime.FuncForPC(reflect.ValueOf(callHost).Pointer()).Name()
	callers := make([]uintptr, 512)
	frames := runtime.CallersFrames(callers[:runtime.Callers(1, callers)])
	for frame, more := frames.Next(); more; frame, more = frames.Next() {
		if frame.Function == name {
			return true
		}
	}
	return false
}

// Flush counts every span that has ended, and releases those that wait, unchanged. It returns when
// the sink has had every call and those spans have left, or ctx is done. A handler's own flush does not wait.
func (t *Tracker) Flush(ctx context.Context) error {
	t.releaseHeld(never)
	if isCalledByHost() {
		return nil // the calls will be counted when they are due
	}
	// Taking turns leaves one goroutine at most in a handler that blocks.
	select {
	case t.turn <- struct{}{}:
		return inBackground(ctx, t.drain)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close is like [Tracker.Flush]. It also lets no more spans wait, and forgets every trace.
func (t *Tracker) Close(ctx context.Context) error {
	t.locked(func() { t.closed = true })
	t.releaseHeld(never)
	finish := func() {
		t.turn <- struct{}{}
		t.drain()
		t.Clear()
	}
	if isCalledByHost() {
		go finish()
		return nil
	}
	return inBackground(ctx, finish)
}

// inBackground waits for work until ctx is done. The work then goes on.
func inBackground(ctx context.Context, work func()) error {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// drain counts every span that has ended, and waits for what other goroutines are
// handing over. It then gives back the turn, which its caller has taken.
func (t *Tracker) drain() {
	defer func() { <-t.turn }()
	if t.opts.Sink != nil {
		t.eachDueTrace(func(log *traceLog) { t.settleTrace(log, fresh) })
		// No call stops waiting before all have been counted, since one of those may be its twin.
		t.eachDueTrace(func(log *traceLog) { t.releaseFromTrace(log, never) })
		t.locked(func() { t.releaseWithoutTwin(never) })
	}
	var handing *sync.WaitGroup
	t.locked(func() { handing, t.handing = t.handing, new(sync.WaitGroup) })
	handing.Wait()
}
