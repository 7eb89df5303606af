package tracefile

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/maphash"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/jsonscan"
)

// parser turns one document into spans. OTLP's names are in camel or snake
// case, and stdouttrace's are capitalised.
type parser struct {
	*jsonscan.Scanner
	keep func(string) bool

	spans      []genaiusage.Span
	attributes []attribute.KeyValue // of all the spans
	traces     bool                 // whether a document was about traces
	other      string               // what else one was about

	resources map[string][]attribute.KeyValue // by their JSON
	recent    [1024]string
}

var seed = maphash.MakeSeed()

// own returns a copy of text, shared with an earlier one where that is cheap.
func (p *parser) own(text string) string {
	if len(text) > 128 {
		return strings.Clone(text)
	}
	slot := &p.recent[maphash.String(seed, text)%uint64(len(p.recent))]
	if *slot != text {
		*slot = strings.Clone(text)
	}
	return *slot
}

func (p *parser) parse(s *jsonscan.Scanner) {
	p.Scanner, p.spans, p.attributes = s, p.spans[:0], p.attributes[:0]
	if p.Peek() != '[' {
		p.document()
		return
	}
	for ok := p.Array(); ok; ok = p.NextItem() {
		p.document()
	}
}

func (p *parser) document() {
	var span genaiusage.Span
	start := *p.Scanner
	fields, known, isSpan, jaeger := 0, false, false, false
	for ok := p.Object(); ok; ok = p.NextField() {
		switch fields++; p.field(&span, true) {
		case "resourceSpans", "resource_spans", "batches":
			known, p.traces = true, true
			for ok := p.Array(); ok; ok = p.NextItem() {
				p.resourceSpans()
			}
		case "trace", "result": // as Tempo and Jaeger wrap OTLP
			if p.Peek() != '{' {
				p.Skip()
				break
			}
			known = true
			p.document()
		case "resourceLogs", "resource_logs":
			known, p.other = true, "logs"
			p.Skip()
		case "resourceMetrics", "resource_metrics", "ScopeMetrics":
			known, p.other = true, "metrics"
			p.Skip()
		case "data", "spans":
			jaeger = jaeger || strings.Contains(p.Raw(), `"operationName"`)
		case "SpanContext":
			isSpan, p.traces = true, true
			p.spanContext(&span, false)
		case "":
		default:
			p.Skip()
		}
	}
	switch {
	case isSpan:
		p.spans = append(p.spans, span)
	case known || fields == 0 || p.Err() != nil:
	case jaeger:
		*p.Scanner = start
		p.Fail(errJaeger)
	default:
		*p.Scanner = start
		p.Fail(errUnknown)
	}
}

func (p *parser) resourceSpans() {
	var resource []attribute.KeyValue
	first := len(p.spans)
	for ok := p.Object(); ok; ok = p.NextField() {
		switch p.Key() {
		case "resource":
			resource = p.resource(true)
		case "scopeSpans", "scope_spans", "instrumentationLibrarySpans":
			for ok := p.Array(); ok; ok = p.NextItem() {
				p.scopeSpans()
			}
		default:
			p.Skip()
		}
	}
	for i := first; i < len(p.spans); i++ {
		p.spans[i].Resource = resource
	}
}

// resource returns one slice for each distinct resource.
func (p *parser) resource(otlp bool) []attribute.KeyValue {
	outer, raw := p.Scanner, p.Raw()
	list, ok := p.resources[raw]
	if ok || p.Err() != nil {
		return list
	}
	inner := jsonscan.New(raw)
	p.Scanner = &inner
	if otlp {
		p.within("attributes", func() { list = p.attributeList(nil) })
	} else {
		list = p.attributeList(nil)
	}
	if p.Scanner = outer; inner.Err() != nil {
		p.Fail(inner.Err())
		return nil
	}
	if p.resources == nil || len(p.resources) >= 1024 {
		p.resources = map[string][]attribute.KeyValue{}
	}
	if len(raw) <= 16<<10 {
		p.resources[strings.Clone(raw)] = list
	}
	return list
}

// within calls read on the named field of an object, in either case.
func (p *parser) within(name string, read func()) {
	for ok := p.Object(); ok; ok = p.NextField() {
		if strings.EqualFold(p.Key(), name) {
			read()
		} else {
			p.Skip()
		}
	}
}

func (p *parser) scope() (name, version string) {
	for ok := p.Object(); ok; ok = p.NextField() {
		switch p.Key() {
		case "name", "Name":
			name = p.own(p.Text())
		case "version", "Version":
			version = p.own(p.Text())
		default:
			p.Skip()
		}
	}
	return name, version
}

func (p *parser) scopeSpans() {
	scope, version, first := "", "", len(p.spans)
	for ok := p.Object(); ok; ok = p.NextField() {
		switch p.Key() {
		case "scope", "instrumentationLibrary":
			scope, version = p.scope()
		case "spans":
			for ok := p.Array(); ok; ok = p.NextItem() {
				p.spans = append(p.spans, genaiusage.Span{})
				p.span(&p.spans[len(p.spans)-1])
			}
		default:
			p.Skip()
		}
	}
	for i := first; i < len(p.spans); i++ {
		p.spans[i].Scope, p.spans[i].ScopeVersion = scope, version
	}
}

func (p *parser) span(s *genaiusage.Span) {
	for ok := p.Object(); ok; ok = p.NextField() {
		switch p.field(s, false) {
		case "":
		case "SpanContext":
			p.spanContext(s, false)
		default:
			p.Skip()
		}
	}
}

// links reads where each link leads, which is written as a span's own ids are.
func (p *parser) links() (links []sdktrace.Link) {
	for ok := p.Array(); ok; ok = p.NextItem() {
		var to genaiusage.Span
		p.span(&to)
		links = append(links, sdktrace.Link{SpanContext: trace.NewSpanContext(trace.SpanContextConfig{TraceID: to.TraceID, SpanID: to.SpanID})})
	}
	return links
}

// field reads a field into s. If it is no field of a span, it returns its key
// and leaves the value. At the top of a document only stdouttrace has spans.
func (p *parser) field(s *genaiusage.Span, top bool) (other string) {
	key := p.Key()
	if key == "" {
		return "?"
	}
	if top && key[0] > 'Z' {
		return key
	}
	switch key {
	case "traceId", "trace_id":
		p.id(s.TraceID[:], key)
	case "spanId", "span_id":
		p.id(s.SpanID[:], key)
	case "parentSpanId", "parent_span_id":
		p.id(s.ParentID[:], key)
	case "Parent":
		p.spanContext(s, true)
	case "name", "Name":
		s.Name = p.own(p.Text())
	case "startTimeUnixNano", "start_time_unix_nano", "StartTime":
		s.Start = p.time(key)
	case "endTimeUnixNano", "end_time_unix_nano", "EndTime":
		s.End = p.time(key)
	case "attributes", "Attributes":
		s.Attributes = p.sharedAttributes()
	case "droppedAttributesCount", "dropped_attributes_count", "DroppedAttributes":
		s.DroppedAttributes, _ = strconv.Atoi(p.Text()) // it only words a message
	case "events", "Events":
		s.Events = p.events()
	case "links", "Links":
		s.Links = p.links()
	case "traceState", "trace_state":
		s.TraceState = p.own(p.Text())
	case "status", "Status":
		p.status(s)
	case "Resource":
		s.Resource = p.resource(false)
	case "InstrumentationScope", "InstrumentationLibrary":
		s.Scope, s.ScopeVersion = p.scope()
	default:
		return key
	}
	return ""
}

var statuses = map[string]codes.Code{
	"1": codes.Ok, "STATUS_CODE_OK": codes.Ok, "Ok": codes.Ok,
	"2": codes.Error, "STATUS_CODE_ERROR": codes.Error, "Error": codes.Error,
}

func (p *parser) status(s *genaiusage.Span) {
	for ok := p.Object(); ok; ok = p.NextField() {
		switch p.Key() {
		case "code", "Code":
			s.Status = statuses[p.Text()]
		case "message", "Description":
			s.StatusDescription = p.own(p.Text())
		default:
			p.Skip()
		}
	}
}

func (p *parser) spanContext(s *genaiusage.Span, parent bool) {
	for ok := p.Object(); ok; ok = p.NextField() {
		switch key := p.Key(); {
		case key == "SpanID" && parent:
			p.id(s.ParentID[:], key)
		case key == "SpanID":
			p.id(s.SpanID[:], key)
		case key == "TraceID" && !parent:
			p.id(s.TraceID[:], key)
		case key == "TraceState" && !parent:
			s.TraceState = p.own(p.Text())
		default:
			p.Skip()
		}
	}
}

// id reads hex, as OTLP/JSON has it, or base64, as protobuf's JSON does.
func (p *parser) id(into []byte, key string) {
	text := p.Text()
	if text == "" {
		return
	}
	var buffer [32]byte
	var decoded []byte
	err := errors.ErrUnsupported
	switch len(text) {
	case 2 * len(into):
		decoded, err = hex.AppendDecode(buffer[:0], []byte(text))
	case base64.StdEncoding.EncodedLen(len(into)):
		decoded, err = base64.StdEncoding.AppendDecode(buffer[:0], []byte(text))
	}
	if err != nil || len(decoded) != len(into) {
		p.Fail(fmt.Errorf("%s is not %d bytes in hex or base64", key, len(into)))
	}
	copy(into, decoded)
}

func (p *parser) time(key string) time.Time {
	text := p.Text()
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return time.Unix(0, n)
	}
	if t, err := time.Parse(time.RFC3339Nano, text); err == nil || text == "" {
		return t
	}
	// Tools that hold numbers as doubles write an exponent.
	f, err := strconv.ParseFloat(text, 64)
	if err != nil || !(f >= 0 && f < 1<<63) {
		p.Fail(fmt.Errorf("%s is not a time", key))
	}
	return time.Unix(0, int64(f))
}

func (p *parser) events() (events []sdktrace.Event) {
	for ok := p.Array(); ok; ok = p.NextItem() {
		var e sdktrace.Event
		for ok := p.Object(); ok; ok = p.NextField() {
			switch key := p.Key(); key {
			case "name", "Name":
				e.Name = p.own(p.Text())
			case "attributes", "Attributes":
				e.Attributes = p.sharedAttributes()
			case "timeUnixNano", "time_unix_nano", "Time":
				e.Time = p.time(key)
			default:
				p.Skip()
			}
		}
		if p.keep == nil || len(e.Attributes) > 0 {
			events = append(events, e)
		}
	}
	return events
}
