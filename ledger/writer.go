package ledger

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"go.opentelemetry.io/otel"

	"github.com/genaiusage/genaiusage"
)

// Writer adds calls to a ledger from a goroutine of its own. It is safe for concurrent use.
//
// A write that fails is tried again until it succeeds, and 100,000 calls can wait meanwhile. The tokens of any more are
// kept as one unresolved line. Each of these troubles, and a write that takes more than a second, is reported once for each spell of it.
type Writer struct {
	out    io.Writer
	closer io.Closer // nil unless Open made it
	report func(error)

	mu      sync.Mutex
	waiting []genaiusage.Call
	surplus surplus
	// added counts the calls that have been taken, and stored those of them that are on disk.
	added, stored int64
	isShutDown    bool
	err           error
	// changed is closed and replaced after each attempt to write.
	changed chan struct{}

	wake, stop, stopped chan struct{}
}

const (
	maxWaiting = 100_000
	// pause lets calls gather between two writes, and is the time before another attempt.
	pause = 100 * time.Millisecond
	// slow is how long a write may take before it is reported.
	slow = time.Second
)

// Option configures a [Writer].
type Option interface{ apply(*Writer) }

type option func(*Writer)

func (o option) apply(w *Writer) { o(w) }

// WithErrorHandler has troubles reported to handle, which must be quick. The default, and nil, is otel.Handle.
func WithErrorHandler(handle func(error)) Option {
	return option(func(w *Writer) {
		if handle != nil {
			w.report = handle
		}
	})
}

// NewWriter returns a Writer that gives whole lines to out. If out has a method Sync, as a file does, that is called after each write.
// End it with [Writer.Shutdown], which does not close out.
func NewWriter(out io.Writer, opts ...Option) *Writer {
	w := &Writer{
		out: out, report: otel.Handle,
		changed: make(chan struct{}), wake: make(chan struct{}, 1), stop: make(chan struct{}), stopped: make(chan struct{}),
	}
	for _, o := range opts {
		if o != nil {
			o.apply(w)
		}
	}
	go w.run()
	return w
}

var errShutDown = errors.New("ledger: a call came after Shutdown, and is not in the ledger: shut the tracer provider down first")

// Add takes a call, and returns at once. Pass it to [genaiusage.WithCallHandler]. The call's line is on disk within a second.
func (w *Writer) Add(c genaiusage.Call) {
	if err := w.take(&c); err != nil {
		w.report(err)
	}
	w.nudge()
}

func (w *Writer) take(c *genaiusage.Call) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.isShutDown {
		return errShutDown
	}
	w.added++
	if len(w.waiting) < maxWaiting {
		w.waiting = append(w.waiting, *c)
		return nil
	}
	w.surplus.add(c)
	if w.surplus.calls == 1 {
		return fmt.Errorf("ledger: %d calls are waiting to be written, so the next ones are kept only as a sum", maxWaiting)
	}
	return nil
}

func (w *Writer) nudge() {
	select {
	case w.wake <- struct{}{}:
	default: // it has been woken already
	}
}

// Flush returns when every call that has been added is on disk, when an attempt to write them has failed, or when ctx is done.
func (w *Writer) Flush(ctx context.Context) error {
	w.mu.Lock()
	target := w.added
	w.mu.Unlock()
	for hasTried := false; ; hasTried = true {
		w.mu.Lock()
		missing, changed, err := target-w.stored, w.changed, w.err
		w.mu.Unlock()
		if missing <= 0 {
			return nil
		}
		if err != nil && hasTried {
			return fmt.Errorf("ledger: %d calls are not written: %w", missing, err)
		}
		select {
		case <-changed:
		case <-w.stopped:
			return fmt.Errorf("ledger: %d calls were not written before Shutdown", missing)
		case <-ctx.Done():
			return fmt.Errorf("ledger: %d calls are not written yet: %w", missing, ctx.Err())
		}
	}
}

// Shutdown takes no more calls, does what Flush does, and closes the file of [Open]. Later calls do nothing.
// Shut the tracer provider down first, since that hands over the last calls.
func (w *Writer) Shutdown(ctx context.Context) error {
	w.mu.Lock()
	wasShutDown := w.isShutDown
	w.isShutDown = true
	w.mu.Unlock()
	if wasShutDown {
		return nil
	}
	err := w.Flush(ctx)
	close(w.stop)
	if err == nil {
		<-w.stopped
	}
	if w.closer != nil {
		err = errors.Join(err, w.closer.Close())
	}
	return err
}

// run writes until Shutdown.
func (w *Writer) run() {
	defer close(w.stopped)
	b := newBatch()
	for {
		if b.isDone() {
			select {
			case <-w.wake:
			case <-w.stop:
				return
			}
			w.fill(b)
		}
		w.attempt(b)
		select {
		case <-time.After(pause):
		case <-w.stop:
			return
		}
	}
}

func (w *Writer) fill(b *batch) {
	w.mu.Lock()
	calls, rest := w.waiting, w.surplus
	w.waiting, w.surplus, b.upTo = nil, surplus{}, w.added
	w.mu.Unlock()
	if rest.calls > 0 {
		calls = append(calls, rest.line())
	}
	if err := b.encode(calls); err != nil {
		w.report(err)
	}
}

func (w *Writer) attempt(b *batch) {
	watchdog := time.AfterFunc(slow, func() {
		if wasSlow := b.wasSlow.Swap(true); !wasSlow {
			w.report(errors.New("ledger: a write has taken more than a second, so a crash would lose the calls that are waiting"))
		}
	})
	err := b.writeTo(w.out)
	if wasQuick := watchdog.Stop(); wasQuick {
		b.wasSlow.Store(false)
	}
	w.mu.Lock()
	isNew := err != nil && w.err == nil
	if err == nil {
		w.stored = b.upTo
	}
	changed := w.changed
	w.err, w.changed = err, make(chan struct{})
	w.mu.Unlock()
	if isNew {
		w.report(fmt.Errorf("ledger: calls are waiting, since a write failed: %w", err))
	}
	close(changed)
}
