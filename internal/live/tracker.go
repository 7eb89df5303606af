// Package live checks spans as they end, in bounded memory.
//
// It records first and judges seldom. The end of a span appends a fact to the log
// of its trace (record.go). Only if the rules' cheap test says that the fact could
// matter do the rules run, on the part of the trace that it touches (view.go), and
// what they find is set against what has been said before (report.go). A span that
// comes late is handled in the same way, so nothing is ever undone.
//
// The older facts of a long trace fold into summaries (fold.go), a finished trace leaves
// a stub (stub.go), and room.go frees memory. waiting.go holds the spans that a repair
// cannot yet decide on. Calls settle (settle.go), meet the matcher (counter.go), wait for
// their group values (pending.go), and go to the sink (handover.go).
package live

import (
	"cmp"
	"sync"
	"sync/atomic"
	"time"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/finding"
	"github.com/genaiusage/genaiusage/internal/match"
	"github.com/genaiusage/genaiusage/internal/repair"
	"github.com/genaiusage/genaiusage/internal/tariff"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// The bounds of [Options.MaxSpans].
const (
	DefaultMaxSpans = 1 << 17
	MinSpans        = 8
)

// DefaultSettleWithin is the default of [Options.SettleWithin].
const DefaultSettleWithin = time.Minute

// Options say how a [Tracker] is driven.
type Options struct {
	Table  *dialect.Table
	Policy finding.Policy
	// MaxSpans caps the spans that are remembered.
	MaxSpans int
	// IdleTimeout is how long [Tracker.Expire] lets a trace go untouched.
	IdleTimeout time.Duration
	// EndsOnly is for a driver that sees no starts. A span is then open from when a
	// child names it, and a span that comes again gets its findings again.
	EndsOnly bool
	// WantsInfo is whether findings that raise no event are handed over too.
	WantsInfo bool
	// Repair is whether spans leave showing what they count for.
	Repair bool
	// Release exports a span that has waited. If it is nil, no span waits.
	Release func(sdktrace.ReadOnlySpan, *Outcome)
	// Sink takes each call once, at the latest SettleWithin after its end. It may be nil.
	Sink         Sink
	SettleWithin time.Duration
	Tariff       tariff.Tariff
	// Grouped is whether calls have group values, for which they may wait longer.
	Grouped bool

	// alwaysJudge forces the cheap test to say yes.
	alwaysJudge bool
}

// Stats counts what a [Tracker] has done.
type Stats struct {
	Spans, Findings int64
	Evictions       int64 // open traces dropped for room
	Expired         int64 // open traces dropped as idle
	Trimmed         int64 // ended spans of open traces dropped for room
	Forgotten       int64 // finished traces dropped for room within a minute
	Tracked         int64 // spans remembered now
}

// ID identifies a span.
type ID struct {
	Trace trace.TraceID
	Span  trace.SpanID
}

// Outcome is what the end of one span brought to light.
type Outcome struct {
	// Findings may be about any span of the trace.
	Findings []finding.Finding
	// Rewrite is the span's repair, if it needs one.
	Rewrite *repair.Rewrite
	// Host is what [Tracker.Start] was given for this trace. It is set with Findings.
	Host trace.TracerProvider
	// Repeated is how many of the first findings were handed over when the span came before.
	Repeated int
	// Held is whether the span waits, and is not to be exported now. It takes its findings along.
	Held bool
	// Released holds the spans whose wait is over. Pass them to [Tracker.Release].
	Released []*Held
}

// Tracker is safe for concurrent use. It has one lock, which is never held while code of the host runs.
type Tracker struct {
	opts    Options
	started time.Time
	turn    chan struct{} // holds a token during a flush
	evicted atomic.Bool

	mu     sync.Mutex
	closed bool
	stats  Stats
	memory
	view    view
	ending  ending
	counter counter
	held    []*Held // oldest first

	// Each of these is true from when its timer is set until it has done its work,
	// so a handler that blocks holds up one goroutine and no more.
	sweepIsSet, expiryIsSet bool
	// outbox is nil unless calls have been counted since the lock was taken.
	outbox *outbox
	// handing counts the calls and spans that are on their way to the host, since the last flush.
	handing *sync.WaitGroup
}

// New returns a Tracker.
func New(opts Options) *Tracker {
	if opts.MaxSpans <= 0 {
		opts.MaxSpans = DefaultMaxSpans
	}
	opts.MaxSpans = max(opts.MaxSpans, MinSpans)
	opts.SettleWithin = cmp.Or(opts.SettleWithin, DefaultSettleWithin)
	t := &Tracker{opts: opts, started: time.Now(), turn: make(chan struct{}, 1), handing: new(sync.WaitGroup)}
	t.Clear()
	return t
}

// Start records that a span has begun. host and origin may be nil. It reports whether the
// parent is worth describing again: this is its first child, or it has been forgotten.
func (t *Tracker) Start(id *ID, parent trace.SpanID, host trace.TracerProvider, origin *Origin) (describeParent bool) {
	t.mu.Lock()
	defer t.unlock()
	log := t.reopen(&id.Trace)
	if log.host == nil {
		log.host = host
	}
	if origin != nil && parent.IsValid() {
		p := log.index.Find(parent)
		describeParent = p == tree.None || log.nodes[p].state == open && !log.nodes[p].hasChild
	}
	i := t.enter(log, id.Span, parent)
	log.markOpen(i)
	log.setOrigin(i, origin)
	t.file(log)
	return describeParent
}

// maxMarks bounds the events of earlier checks that a trace remembers.
const maxMarks = 256

// Carries records the finding events on a span that is about to be checked, so
// that none of them is raised again.
func (t *Tracker) Carries(id *ID, marks []finding.Mark) {
	t.mu.Lock()
	defer t.unlock()
	log := t.reopen(&id.Trace)
	log.raised = tree.Last(append(log.raised, marks...), maxMarks)
}

// Export is what only a repair or a sink needs of a span that has ended.
type Export struct {
	// Span is kept if it must wait.
	Span     sdktrace.ReadOnlySpan
	Delivery *Delivery
	Origin   *Origin
}

// End checks a span that has ended. fact is nil unless it is a GenAI span. parent
// is called only if its start was not seen.
func (t *Tracker) End(id *ID, parent func() trace.SpanID, fact *dialect.Fact, export Export, out *Outcome) {
	t.mu.Lock()
	defer t.unlock()
	log := t.reopen(&id.Trace)
	i := log.index.Find(id.Span)
	if i == tree.None || log.nodes[i].state != open || t.opts.EndsOnly {
		i = t.enter(log, id.Span, parent())
	}
	t.end(log, i, fact, &export, out)
	t.file(log)
}

// EndEarly is like [Tracker.End] for a span that is just about to end, and must
// be followed by [Tracker.Ended]. It does nothing unless the span is open.
func (t *Tracker) EndEarly(id *ID, fact *dialect.Fact, origin *Origin, out *Outcome) {
	t.mu.Lock()
	defer t.unlock()
	if log, i := t.find(id); i != tree.None && log.nodes[i].state == open {
		log.nodes[i].early = true
		log.early++
		t.end(log, i, fact, &Export{Origin: origin}, out)
	}
}

// Ended reports whether the span, which has now ended, was checked early.
func (t *Tracker) Ended(id *ID) bool {
	t.mu.Lock()
	defer t.unlock()
	log, i := t.find(id)
	if i == tree.None || !log.nodes[i].early {
		return false
	}
	log.nodes[i].early = false
	log.early--
	t.file(log)
	return true
}

// Evicted reports whether an open trace was ever dropped for room.
func (t *Tracker) Evicted() bool { return t.evicted.Load() }

// Stats returns the counts so far.
func (t *Tracker) Stats() Stats {
	t.mu.Lock()
	defer t.unlock()
	stats := t.stats
	stats.Tracked = int64(t.openSpans() + t.stubs.tracked)
	return stats
}

// Clear forgets every trace.
func (t *Tracker) Clear() {
	t.mu.Lock()
	defer t.unlock()
	t.memory, t.view, t.ending = memory{traces: map[trace.TraceID]*traceLog{}}, view{}, ending{}
	t.counter = counter{matcher: match.Matcher{Limit: max(t.opts.MaxSpans/spansInRemembered, MinSpans)}}
	t.view.receipts.Limit = t.counter.matcher.Limit
	if t.opts.EndsOnly {
		t.view.since = t.started.UnixNano()
	}
}

func (t *Tracker) locked(do func()) {
	t.mu.Lock()
	defer t.unlock()
	do()
}

func (t *Tracker) now() time.Duration { return time.Since(t.started) }
