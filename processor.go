package genaiusage

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"go.opentelemetry.io/otel"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/engine"
)

// Processor checks spans as they end, and raises a "genaiusage.finding" event
// for nested usage and for any other finding above info. It judges within one
// trace and process, and reads no messages; [Analyze] sees more.
//
// It starts no goroutine, does no I/O, and keeps no span or attribute. It is
// safe for concurrent use. The zero Processor does nothing.
type Processor struct {
	next    sdktrace.SpanProcessor
	table   *dialect.Table
	tracker *engine.Tracker
	handler func(Finding)
	repair  bool
	wrapped bool // whether a Provider may have judged a span before its end

	running, warned, shutDown atomic.Bool
	dropped                   atomic.Int64
	raisedSpans               atomic.Int64 // its own child spans, which are not counted as checked
}

var _ sdktrace.SpanProcessor = (*Processor)(nil)

// NewProcessor returns a Processor that hands every span to next, with its
// findings as events. Register it in place of next.
//
// With a nil next, register it last, beside the others. It cannot add to a span
// that has ended, so the events go on a zero-length child span of the same name.
func NewProcessor(next sdktrace.SpanProcessor, opts ...ProcessorOption) *Processor {
	return newProcessor(next, false, opts)
}

// NewRepairProcessor is like [NewProcessor], and also rewrites usage so that a
// backend's flat sum is right. A span that shows something other than it counts
// for has its usage moved under "genaiusage.reported.", and what it counts for
// written under the standard keys. Only next sees the repair, so with a nil
// next it only detects, and says so to otel.Handle.
func NewRepairProcessor(next sdktrace.SpanProcessor, opts ...ProcessorOption) *Processor {
	if next == nil {
		otel.Handle(errors.New("genaiusage: NewRepairProcessor has no next processor, so it repairs nothing"))
	}
	return newProcessor(next, next != nil, opts)
}

func newProcessor(next sdktrace.SpanProcessor, repair bool, opts []ProcessorOption) *Processor {
	c := configure(opts, ProcessorOption.applyProcessor)
	c.Repair = repair
	p := &Processor{
		next: next, table: dialect.NewTable(c.Custom), handler: c.handler, repair: repair,
		tracker: engine.NewTracker(&c.Config, engine.TrackerOptions{MaxSpans: c.maxSpans, WantsInfo: c.handler != nil}),
	}
	p.running.Store(true)
	return p
}

// OnStart notes the span's parent, and calls the next processor.
func (p *Processor) OnStart(ctx context.Context, s sdktrace.ReadWriteSpan) {
	if p.running.Load() {
		p.start(s)
	}
	if p.next != nil {
		p.next.OnStart(ctx, s)
	}
}

func (p *Processor) start(s sdktrace.ReadWriteSpan) {
	defer contain("checking a span")
	var role dialect.Operation
	parent := s.Parent().SpanID()
	if p.repair && parent.IsValid() {
		// An ancestor that ends first must know whether this is a model call.
		role = p.table.Operation(s.Attributes())
	}
	var id engine.ID
	readID(s, &id)
	p.tracker.Start(&id, parent, role, s.TracerProvider())
}

// OnEnd checks the span, and hands it to the next processor.
func (p *Processor) OnEnd(s sdktrace.ReadOnlySpan) {
	var findings []engine.Finding
	if p.running.Load() {
		p.end(&s, &findings)
	}
	if p.next != nil {
		p.next.OnEnd(s)
	}
	p.notify(findings)
}

// end replaces *s with what is to be exported. A panic leaves it as it is.
func (p *Processor) end(s *sdktrace.ReadOnlySpan, findings *[]engine.Finding) {
	defer contain("checking a span")
	var id engine.ID
	if readID(*s, &id); p.wrapped && p.tracker.Ended(&id) {
		return
	}
	parent := func() trace.SpanID { return (*s).Parent().SpanID() }
	var a dialect.Attributes
	var out engine.Outcome
	var repair *dialect.Repair
	if p.table.Scan((*s).Attributes(), &a) {
		var r dialect.Reading
		h := engine.Header{End: engine.Nanos((*s).EndTime())}
		p.read(*s, &a, &h, &r)
		if p.tracker.End(&id, parent, &h, &r, &out); p.repair {
			repair = p.table.Plan(&r, &out.Keep)
		}
	} else {
		p.tracker.End(&id, parent, nil, nil, &out)
	}
	if *findings = out.Findings; repair != nil || out.Findings != nil {
		*s = p.deliver(*s, &out, repair)
	}
}

func readID(s sdktrace.ReadOnlySpan, id *engine.ID) {
	sc := s.SpanContext()
	id.Trace, id.Span = sc.TraceID(), sc.SpanID()
}

// read asks s for no more than the rules need: each getter of an ended span
// copies the whole span.
func (p *Processor) read(s sdktrace.ReadOnlySpan, a *dialect.Attributes, h *engine.Header, r *dialect.Reading) {
	h.Name, h.Scope, h.Start = s.Name(), s.InstrumentationScope().Name, engine.Nanos(s.StartTime())
	p.table.Read(a, h.Scope, r)
	if r.Role == dialect.Tool {
		r.SetOutcome(s.Status().Code, 0)
	} else if r.Role == dialect.Call && !r.Usage.Whole() {
		r.SetOutcome(s.Status().Code, s.DroppedAttributes())
	}
}

// notify calls the handler, and reports the first eviction.
func (p *Processor) notify(findings []engine.Finding) {
	if p.handler != nil {
		for i := range findings {
			p.handle(&findings[i])
		}
	}
	if p.tracker != nil && p.tracker.Evicted() && !p.warned.Load() && !p.warned.Swap(true) {
		otel.Handle(errors.New("genaiusage: an open trace was evicted and may go unchecked: end every span, or raise WithMaxSpans"))
	}
}

func (p *Processor) handle(f *engine.Finding) {
	defer contain("the finding handler")
	p.handler(findingOf(f))
}

// contain keeps a panic from reaching the host. It must be deferred.
func contain(what string) {
	if r := recover(); r != nil {
		otel.Handle(fmt.Errorf("genaiusage: panic in %s: %v", what, r))
	}
}

// Shutdown stops the checks, frees the state and shuts down the next processor.
// Later calls do nothing.
func (p *Processor) Shutdown(ctx context.Context) error {
	if p.running.Swap(false) {
		p.tracker.Clear()
	}
	if p.shutDown.Swap(true) || p.next == nil {
		return nil
	}
	return p.next.Shutdown(ctx)
}

// ForceFlush flushes the next processor. The Processor itself holds no span.
func (p *Processor) ForceFlush(ctx context.Context) error {
	if p.shutDown.Load() || p.next == nil {
		return nil
	}
	return p.next.ForceFlush(ctx)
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
}

// Stats returns the counts so far.
func (p *Processor) Stats() Stats {
	if p.tracker == nil {
		return Stats{}
	}
	s := p.tracker.Stats()
	return Stats{s.Spans - p.raisedSpans.Load(), s.Findings, p.dropped.Load(), s.Evictions, s.Trimmed, s.Tracked}
}
