package genaiusage

import (
	"context"
	"hash/maphash"
	"slices"
	"sync/atomic"
	"time"
	"weak"

	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/finding"
	"github.com/genaiusage/genaiusage/internal/live"
	"github.com/genaiusage/genaiusage/internal/meter"
)

const scopeName = meter.Scope

// amended is an ended span with other events or attributes. The original is
// shared with other processors, so nothing of it is changed in place.
type amended struct {
	sdktrace.ReadOnlySpan
	attributes []attribute.KeyValue
	events     []sdktrace.Event
}

func (s *amended) Attributes() []attribute.KeyValue { return s.attributes }
func (s *amended) Events() []sdktrace.Event         { return s.events }

// deliver gets the findings to the exporter, and returns the span to export.
func (p *Processor) deliver(s sdktrace.ReadOnlySpan, out *live.Outcome) sdktrace.ReadOnlySpan {
	events := s.Events()
	raised := p.toRaise(out, events)
	if p.next == nil {
		p.raiseOnChild(s, s.EndTime(), out.Host, raised)
		return s
	}
	if raised == nil && out.Rewrite == nil {
		return s
	}
	a := &amended{s, s.Attributes(), slices.Clip(events)}
	for _, f := range raised {
		firstToRaise(s, out.Host, f)
		a.events = append(a.events, sdktrace.Event{Name: finding.EventName, Attributes: f.Attributes(), Time: s.EndTime()})
	}
	if out.Rewrite != nil {
		a.attributes = out.Rewrite.Apply(a.attributes)
	}
	return a
}

// noteEvents tells the tracker what an earlier check has raised on a span.
func (p *Processor) noteEvents(id *live.ID, events []sdktrace.Event) {
	if marks := marksOf(events); marks != nil {
		p.tracker.Carries(id, marks)
	}
}

func marksOf(events []sdktrace.Event) (marks []finding.Mark) {
	for i := range events {
		if e := &events[i]; e.Name == finding.EventName {
			marks = append(marks, finding.MarkOf(e.Attributes))
		}
	}
	return marks
}

// toRaise returns the findings that are to join the given events of a span.
func (p *Processor) toRaise(out *live.Outcome, events []sdktrace.Event) []*finding.Finding {
	raised, dropped := finding.Events(out.Findings, len(marksOf(events)))
	if dropped > 0 {
		p.drop(meter.SpanIsFull, dropped)
	}
	return raised
}

func (p *Processor) drop(why meter.Reason, events int) {
	p.dropped.Add(int64(events))
	if m := p.counter.metrics(); m != nil {
		m.Drop(why, events)
	}
}

// raiseOnChild puts findings on a child of s, started through its own provider.
func (p *Processor) raiseOnChild(s sdktrace.ReadOnlySpan, end time.Time, host trace.TracerProvider, raised []*finding.Finding) {
	raised = slices.DeleteFunc(raised, func(f *finding.Finding) bool { return !firstToRaise(s, host, f) })
	if len(raised) == 0 {
		return
	}
	tracer := p.tracers.of(host)
	if tracer == nil {
		p.drop(meter.NotExported, len(raised))
		return
	}
	at := trace.WithTimestamp(end)
	parent := trace.ContextWithSpanContext(context.Background(), s.SpanContext())
	_, child := tracer.Start(parent, finding.EventName, at)
	if child.IsRecording() {
		defer p.raisedSpans.Add(1)
	}
	if !child.IsRecording() || !child.SpanContext().IsSampled() {
		p.drop(meter.NotExported, len(raised))
	}
	for _, f := range raised {
		child.AddEvent(finding.EventName, at, trace.WithAttributes(f.Attributes()...))
	}
	child.End(at)
}

// lately holds hashes of the latest events. Attachments on one provider see a
// span one after the other, and know of each other in no other way.
var (
	lately     [1024]atomic.Uint64
	latelySeed = maphash.MakeSeed()
)

// firstToRaise notes that f is raised at the end of s, and reports whether no
// other attachment has done so.
func firstToRaise(s sdktrace.ReadOnlySpan, host trace.TracerProvider, f *finding.Finding) bool {
	provider, _ := host.(*sdktrace.TracerProvider)
	h := maphash.Comparable(latelySeed, struct {
		provider       weak.Pointer[sdktrace.TracerProvider]
		trace          trace.TraceID
		span, offender trace.SpanID
		rule           string
	}{weak.Make(provider), f.TraceID, s.SpanContext().SpanID(), f.Span.ID, f.Rule.ID})
	return lately[h%uint64(len(lately))].Swap(h) != h
}
