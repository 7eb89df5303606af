package genaiusage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"go.opentelemetry.io/otel"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/budget"
	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/finding"
	"github.com/genaiusage/genaiusage/internal/live"
)

// Processor checks spans as they end, and raises a "genaiusage.finding" event
// for nested usage and for any other finding above info. It judges within one
// trace and process, and reads no messages; [Analyze] sees more.
//
// It does no I/O, and keeps no span or attribute unless a repair makes one wait.
// It is safe for concurrent use. The zero Processor does nothing.
type Processor struct {
	next    sdktrace.SpanProcessor
	config  *config
	table   *dialect.Table
	tracker *live.Tracker
	handler func(Finding)
	counter *counter  // nil unless calls are counted
	log     *quietLog // nil unless findings are logged
	tracers tracers
	wrapped bool // whether a Provider may have judged a span before its end

	teller          atomic.Pointer[budget.Teller] // nil until there is a budget
	running, warned atomic.Bool
	dropped         atomic.Int64
	raisedSpans     atomic.Int64 // its own child spans, which are not counted as checked
}

var _ sdktrace.SpanProcessor = (*Processor)(nil)

// NewProcessor returns a Processor that hands every span to next, with its
// findings as events. Register it in place of next: if both are registered, each
// span is exported twice.
//
// With a nil next, register it last, beside the others. It cannot add to a span
// that has ended, so the events go on a zero-length child span named "genaiusage.finding".
func NewProcessor(next sdktrace.SpanProcessor, opts ...ProcessorOption) *Processor {
	return newProcessor(next, false, opts)
}

// NewRepairProcessor is like [NewProcessor], and also rewrites usage so that a
// backend's flat sum is right. A span that shows something other than it counts
// for has its usage moved under "genaiusage.reported.", and what it counts for
// written under the standard keys. Only next sees the repair, so with a nil
// next it only detects, and says so to otel.Handle.
//
// Usage leaves a span only once it is proved to be a copy. So a span that ends
// with usage over spans that are still open waits for them, and so does a tool
// span with usage for its parent. At most 1,024 spans wait, for at most 30 seconds.
// At either bound, and on ForceFlush or Shutdown, a span leaves unchanged.
func NewRepairProcessor(next sdktrace.SpanProcessor, opts ...ProcessorOption) *Processor {
	if next == nil {
		otel.Handle(errors.New("genaiusage: NewRepairProcessor has no next processor, so it repairs nothing"))
	}
	return newProcessor(next, next != nil, opts)
}

func newProcessor(next sdktrace.SpanProcessor, repair bool, opts []ProcessorOption) *Processor {
	c := configureProcessor(opts)
	c.handleError()
	p := &Processor{next: next, config: c, table: dialect.NewTable(c.custom), handler: c.handler, counter: newCounter(c)}
	if c.callHandler != nil {
		p.table = p.table.WithResponseIDs()
	}
	tracking := live.Options{
		Table: p.table, Policy: c.policy, MaxSpans: c.maxSpans, Repair: repair, Release: p.release,
		WantsInfo: c.handler != nil || c.meterProvider != nil || c.logger != nil,
	}
	if p.counter != nil {
		tracking.Sink, tracking.Tariff, tracking.Grouped = p.counter, c.tariff, len(c.groupBy) > 0
	}
	if c.logger != nil {
		p.log = &quietLog{logger: c.logger, kinds: map[kindOfFinding]*timesSeen{}}
	}
	p.tracker = live.New(tracking)
	p.running.Store(true)
	return p
}

// OnStart notes the span's parent, and calls the next processor.
func (p *Processor) OnStart(ctx context.Context, s sdktrace.ReadWriteSpan) {
	if p.running.Load() {
		p.start(ctx, s)
	}
	if p.next != nil {
		p.next.OnStart(ctx, s)
	}
}

func (p *Processor) start(ctx context.Context, s sdktrace.ReadWriteSpan) {
	defer contain("checking a span")
	var id live.ID
	readID(s, &id)
	host := s.TracerProvider()
	if p.next == nil {
		p.tracers.prepare(host)
	}
	parentID := s.Parent().SpanID()
	if teller := p.teller.Load(); teller != nil {
		teller.Start(ctx, &id, parentID)
	}
	if !p.tracker.Start(&id, parentID, host, p.counter.originAtStart(s)) || sharesAttributes() {
		return
	}
	// A handler often learns its tenant after middleware has started the span.
	if parent, ok := trace.SpanFromContext(ctx).(sdktrace.ReadOnlySpan); ok && parent.SpanContext().SpanID() == parentID {
		p.tracker.Describe(&live.ID{Trace: id.Trace, Span: parentID}, p.counter.originAtStart(parent))
	}
}

// OnEnd checks the span, and hands it to the next processor.
func (p *Processor) OnEnd(s sdktrace.ReadOnlySpan) {
	var out live.Outcome
	if p.running.Load() {
		p.end(&s, &out)
	}
	if p.next != nil && !out.Held {
		p.next.OnEnd(s)
	}
	if out.Released != nil {
		p.tracker.Release(out.Released)
	}
	p.notify(out.Findings)
}

// end replaces *s with what is to be exported. A panic leaves it as it is.
func (p *Processor) end(s *sdktrace.ReadOnlySpan, out *live.Outcome) {
	defer contain("checking a span")
	var id live.ID
	span := *s
	state, export := readID(span, &id)
	export.Span = span
	p.charge(span, &id)
	if p.wrapped && p.tracker.Ended(&id) {
		return
	}
	content := dialect.Span{Attributes: span.Attributes(), Events: span.Events()}
	p.noteEvents(&id, content.Events)
	export.Origin = p.counter.originAtEnd(span, &content)
	parent := func() trace.SpanID { return span.Parent().SpanID() }
	var a dialect.Attributes
	if p.table.Scan(content.Attributes, content.Events, &a) {
		var fact dialect.Fact
		content.End = span.EndTime()
		p.read(span, &a, state, &content, &fact)
		p.tracker.End(&id, parent, &fact, export, out)
		p.hurry(id, &fact)
	} else {
		p.tracker.End(&id, parent, nil, export, out)
	}
	if !out.Held && (out.Rewrite != nil || out.Findings != nil) {
		*s = p.deliver(span, out)
	}
}

// release exports a span that has waited. It may run on a timer's goroutine, where
// nobody else could recover from a panic of the next processor.
func (p *Processor) release(s sdktrace.ReadOnlySpan, out *live.Outcome) {
	defer contain("exporting a span that had waited")
	p.next.OnEnd(p.deliver(s, out))
	p.notify(out.Findings)
}

func readID(s sdktrace.ReadOnlySpan, id *live.ID) (state trace.TraceState, export live.Export) {
	sc := s.SpanContext()
	id.Trace, id.Span = sc.TraceID(), sc.SpanID()
	if !sc.IsSampled() {
		export.Delivery = live.Never
	}
	return sc.TraceState(), export
}

// read completes span, which has the attributes, the events and the end of s. It asks
// for no more than the rules need: each getter of an ended span copies the whole span.
func (p *Processor) read(s sdktrace.ReadOnlySpan, a *dialect.Attributes, state trace.TraceState, span *dialect.Span, fact *dialect.Fact) {
	scope := s.InstrumentationScope()
	span.Name, span.Scope, span.ScopeVersion, span.Start = s.Name(), scope.Name, scope.Version, s.StartTime()
	if state.Len() > 0 {
		span.TraceState = "ot=" + state.Get("ot")
	}
	switch role := a.Role(); {
	case role == dialect.Tool:
		span.Status = s.Status().Code
	case role == dialect.Call && a.HasCounts() && !a.IsUnfinishedStream():
		span.Links = s.Links()
	case role == dialect.Call || role == dialect.None:
		status := s.Status()
		span.Status, span.StatusDescription, span.DroppedAttributes = status.Code, status.Description, s.DroppedAttributes()
		span.Links = s.Links()
	}
	p.table.Read(a, span, fact)
}

// notify hands findings to whoever wants them, and reports the first eviction.
func (p *Processor) notify(findings []finding.Finding) {
	for i := range findings {
		p.handle(&findings[i])
	}
	if p.tracker != nil && p.tracker.Evicted() && !p.warned.Load() && !p.warned.Swap(true) {
		otel.Handle(errors.New("genaiusage: an open trace was evicted and may go unchecked: end every span, or raise WithMaxSpans"))
	}
}

func (p *Processor) handle(f *finding.Finding) {
	defer contain("the finding handler")
	if m := p.counter.metrics(); m != nil {
		m.Find(f)
	}
	if p.log != nil {
		p.log.log(f)
	}
	if p.handler != nil {
		p.handler(findingOf(f))
	}
}

// contain keeps a panic from reaching the host. It must be deferred.
func contain(what string) {
	if r := recover(); r != nil {
		otel.Handle(fmt.Errorf("genaiusage: panic in %s: %v", what, r))
	}
}

// Shutdown stops the checks, does what ForceFlush does, frees the state and
// shuts down the next processor. Later calls do nothing.
func (p *Processor) Shutdown(ctx context.Context) error {
	if !p.running.Swap(false) {
		return nil
	}
	if teller := p.teller.Load(); teller != nil {
		teller.Clear()
	}
	return p.then(ctx, p.tracker.Close(ctx), sdktrace.SpanProcessor.Shutdown)
}

// ForceFlush counts every span that has ended, hands over those that wait, unchanged,
// and flushes the next processor.
func (p *Processor) ForceFlush(ctx context.Context) error {
	if !p.running.Load() {
		return nil
	}
	return p.then(ctx, p.tracker.Flush(ctx), sdktrace.SpanProcessor.ForceFlush)
}

// then has the next processor take a step that this one has taken, whatever err came of that.
func (p *Processor) then(ctx context.Context, err error, step func(sdktrace.SpanProcessor, context.Context) error) error {
	if p.next == nil {
		return err
	}
	return cmp.Or(step(p.next, ctx), err)
}

// Stats counts what a [Processor] has done.
type Stats struct {
	// Spans counts the spans checked, and Findings what was found in them.
	Spans, Findings int64
	// DroppedEvents counts findings that reached no span: one carries at most 8,
	// and a sampler or a shutdown can drop a child span. A handler gets them all.
	DroppedEvents int64
	// Evictions counts open traces that were forgotten for room. It is zero in a
	// healthy process.
	Evictions int64
	// Trimmed counts ended spans of open traces that were forgotten for room.
	// Their ancestors are still judged right; a late twin of one is missed.
	Trimmed int64
	// Tracked is the number of spans remembered now.
	Tracked int64
	// Forgotten counts finished traces that were forgotten for room within a minute
	// of their end. A descendant that starts after that raises no event.
	Forgotten int64
}

// Stats returns the counts so far.
func (p *Processor) Stats() Stats {
	if p.tracker == nil {
		return Stats{}
	}
	s := p.tracker.Stats()
	return Stats{s.Spans - p.raisedSpans.Load(), s.Findings, p.dropped.Load(), s.Evictions, s.Trimmed, s.Tracked, s.Forgotten}
}
