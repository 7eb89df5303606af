package genaiusage

import (
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

// Span is an ended span as a plain value. Nothing in this package changes one.
type Span struct {
	TraceID trace.TraceID
	SpanID  trace.SpanID
	// ParentID is zero for a root.
	ParentID trace.SpanID
	Name     string
	// Scope is the name of the instrumentation scope.
	Scope             string
	Resource          []attribute.KeyValue
	Start, End        time.Time
	Status            codes.Code
	Attributes        []attribute.KeyValue
	Events            []sdktrace.Event
	DroppedAttributes int
	// ScopeVersion is the version of the instrumentation scope.
	ScopeVersion string
	// TraceState is in the form of the W3C header, such as "ot=th:8".
	TraceState string
	Links      []sdktrace.Link
	// StatusDescription helps to tell a call that was refused from one that was cancelled.
	StatusDescription string
	// ScopeLost says that the span came through an export which drops the scope.
	// Instrumentations are then told apart by how they name and write their spans.
	ScopeLost bool
}

// FromReadOnly converts the SDK's spans, and passes over nil ones. The result
// shares their attributes, events and links.
func FromReadOnly(spans []sdktrace.ReadOnlySpan) []Span {
	converted := make([]Span, 0, len(spans))
	var last *resource.Resource
	var attrs []attribute.KeyValue
	for _, s := range spans {
		if s == nil {
			continue
		}
		if r := s.Resource(); r != last {
			last, attrs = r, r.Attributes()
		}
		span := spanOf(s)
		span.Resource = attrs
		converted = append(converted, span)
	}
	return converted
}

// spanOf leaves out the resource.
func spanOf(s sdktrace.ReadOnlySpan) Span {
	sc, scope, status := s.SpanContext(), s.InstrumentationScope(), s.Status()
	return Span{
		TraceID: sc.TraceID(), SpanID: sc.SpanID(), ParentID: s.Parent().SpanID(),
		Name: s.Name(), Scope: scope.Name, ScopeVersion: scope.Version, TraceState: sc.TraceState().String(),
		Start: s.StartTime(), End: s.EndTime(), Status: status.Code, StatusDescription: status.Description,
		Attributes: s.Attributes(), Events: s.Events(), Links: s.Links(), DroppedAttributes: s.DroppedAttributes(),
	}
}

// SpanRef names a span. It is zero where there is none.
type SpanRef struct {
	ID          trace.SpanID
	Name, Scope string
}
