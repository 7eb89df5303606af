package tracefile

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage"
)

// A fieldReader consumes the value of a field of an object.
type fieldReader func(*parser, *object)

// fieldReaders holds the reader for each name of a field.
var fieldReaders = map[string]fieldReader{}

// The formats differ mostly in what they call a field, so one row serves all that have it.
// The table is filled here because its readers refer to it.
func init() {
	for names, read := range map[string]fieldReader{
		"traceId trace_id traceID TraceId TraceID context.trace_id": func(p *parser, o *object) { o.traceID = p.written() },
		"spanId span_id spanID SpanId SpanID context.span_id":       func(p *parser, o *object) { o.spanID = p.written() },
		"id": func(p *parser, o *object) { o.bareID = p.written() },
		"parentSpanId parent_span_id parentSpanID ParentSpanId parentId parent_id parentObservationId parent_observation_id": func(p *parser, o *object) { o.parentID = p.written() },
		"context spanContext _spanContext SpanContext": (*parser).readContext,
		"parent Parent parentSpanContext":              func(p *parser, o *object) { o.parentID = p.inner(o).spanID },
		"references":                                   (*parser).readReferences,
		"refType":                                      func(p *parser, o *object) { o.isChildOf = string(p.raw()) == `"CHILD_OF"` },
		"traceState trace_state TraceState":            small(func(o *object, v gjson.Result) { o.TraceState = traceStateOf(v) }),
		"name Name operationName SpanName span_name":   small(func(o *object, v gjson.Result) { o.Name = v.String() }),
		"span_kind":                                    small(func(o *object, v gjson.Result) { o.spanKind = v.Str }),

		"startTimeUnixNano start_time_unix_nano":       func(p *parser, o *object) { o.Start, o.hasStart = o.timeOf(p.kept(), true), true },
		"endTimeUnixNano end_time_unix_nano":           func(p *parser, o *object) { o.End = o.timeOf(p.kept(), true) },
		"timeUnixNano time_unix_nano":                  func(p *parser, o *object) { o.timestamp = o.timeOf(p.kept(), true) },
		"startTime start_time StartTime start_time_ns": func(p *parser, o *object) { o.Start, o.hasStart = o.timeOf(p.kept(), false), true },
		"endTime end_time EndTime end_time_ns":         func(p *parser, o *object) { o.End = o.timeOf(p.kept(), false) },
		"timestamp Timestamp time Time":                func(p *parser, o *object) { o.timestamp, _ = timeOf(p.kept(), false) },
		"duration":                                     lasting(time.Microsecond),
		"Duration durationNano duration_ns":            lasting(time.Nanosecond),

		"status Status":                    (*parser).readStatus,
		"code Code status_code StatusCode": small(func(o *object, v gjson.Result) { o.Status = statusOf(v.String()) }),
		"status_message statusMessage StatusMessage description Description": small(func(o *object, v gjson.Result) { o.StatusDescription = v.Str }),

		"attributes Attributes SpanAttributes span_attributes spanAttributes fields _attributes _rawAttributes": (*parser).readAttributes,
		"tags": (*parser).addAttributes, // which in Langfuse are mere words
		"droppedAttributesCount dropped_attributes_count DroppedAttributes": small(func(o *object, v gjson.Result) { o.DroppedAttributes = int(v.Int()) }),
		"events Events span_events logs":                                    (*parser).readEvents,
		"annotations":                                                       (*parser).readAnnotations,
		"Events.Name EventsName":                                            small(func(o *object, v gjson.Result) { o.nameEvents(v) }),
		"Events.Attributes EventsAttributes":                                (*parser).readEventColumn,
		"links Links":                                                       (*parser).readLinks,

		"resource Resource ResourceAttributes resourceAttributes resource_attributes process localEndpoint": func(p *parser, o *object) { o.Resource = p.resource() },
		"serviceName ServiceName service_name service.name":                                                 small(func(o *object, v gjson.Result) { o.service = v.Str }),
		"processID": small(func(o *object, v gjson.Result) { o.process = v.Str }),
		"processes": answering((*parser).readProcesses),
		"scope instrumentationScope instrumentation_scope instrumentationLibrary InstrumentationScope InstrumentationLibrary": (*parser).readScope,
		"ScopeName scope_name scope.name":          small(func(o *object, v gjson.Result) { o.Scope = v.Str }),
		"ScopeVersion scope_version scope.version": small(func(o *object, v gjson.Result) { o.ScopeVersion = v.Str }),

		"type":  observed(func(o *observation, v gjson.Result) { o.kind = v.Str }),
		"level": observed(func(o *observation, v gjson.Result) { o.hasLevel, o.failed = true, v.Str == "ERROR" }),
		"model providedModelName provided_model_name": observed(func(o *observation, v gjson.Result) { o.model = v.Str }),
		"metadata":                   func(p *parser, o *object) { o.metadata = p.written() },
		"userId user_id":             observed(func(o *observation, v gjson.Result) { o.user = v.Raw }),
		"sessionId session_id":       observed(func(o *observation, v gjson.Result) { o.session = v.Raw }),
		"usageDetails usage_details": observed(func(o *observation, v gjson.Result) { o.usage = v.String() }),
		"providedUsageDetails provided_usage_details": observed(func(o *observation, v gjson.Result) { o.providedUsage = v.String() }),

		"batches":                                            answering(holding(traces)),
		"data result trace traces":                           answering(func(p *parser, o *object) { p.search(o.depth+1, false) }),
		"resourceSpans resource_spans":                       holding(traces),
		"resourceLogs resource_logs":                         (*parser).readLogs,
		"resourceMetrics resource_metrics ScopeMetrics":      holding(metrics),
		"scopeSpans scope_spans instrumentationLibrarySpans": (*parser).readScopeSpans,
		"message @message log raw_otel_json":                 (*parser).searchText,
		"input output":                                       func(p *parser, _ *object) { p.raw() },
		"msg severity levelname severity_text severityText":  func(p *parser, o *object) { p.raw(); o.isLogRecord = true },
		"run_type": small(func(o *object, v gjson.Result) { o.hasRunType = slices.Contains(runTypes, strings.ToLower(v.Str)) }),
		"meta":     small(readPaging),
		"next_cursor nextCursor next_page_token nextPageToken": small(readCursor),
		"genaiusage.lost": (*parser).readLoss,
		"error":           small(readFailure),
		"verified":        func(p *parser, o *object) { p.raw(); o.hasVerified = true },
	} {
		for name := range strings.FieldsSeq(names) {
			fieldReaders[name] = read
		}
	}
}

// columnReaders holds the readers of flat fields such as attributes.tool.name, by their first word.
// Data frames and Langfuse's metadata have those.
var columnReaders = map[string]func(p *parser, o *object, key []byte){
	"attributes": (*parser).readAttributeColumn, "span_attributes": (*parser).readAttributeColumn,
	"resource": (*parser).readResourceColumn, "resourceAttributes": (*parser).readResourceColumn, "resource_attributes": (*parser).readResourceColumn,
}

func (p *parser) readAttributeColumn(o *object, key []byte) {
	o.Attributes, o.hasAttributes = p.appendPlain(o.Attributes, p.keyOf(key), 0), true
}

func (p *parser) readResourceColumn(o *object, key []byte) {
	key = bytes.TrimPrefix(key, []byte("attributes."))
	o.Resource = p.appendPlain(o.Resource, p.keyOf(key), 0)
}

// answering is for a field that only a backend's answer has.
func answering(read fieldReader) fieldReader {
	return func(p *parser, o *object) {
		o.isAnswer = true
		read(p, o)
	}
}

func small(set func(*object, gjson.Result)) fieldReader {
	return func(p *parser, o *object) { set(o, p.value()) }
}

func lasting(unit time.Duration) fieldReader {
	return small(func(o *object, v gjson.Result) { o.duration, o.hasDuration = time.Duration(v.Int())*unit, true })
}

func holding(t topic) fieldReader {
	return func(p *parser, o *object) {
		p.about = max(p.about, t)
		if t == traces {
			p.search(o.depth+1, false)
		} else {
			p.raw()
		}
	}
}

// callEvent names the log records that the Collector's connector sends, which are a ledger.
const callEvent = "genaiusage.call"

func (p *parser) readLogs(*object) {
	p.about = max(p.about, logs)
	if bytes.Contains(p.raw(), []byte(`"`+callEvent+`"`)) {
		p.refuse(errLedger)
	}
}

// inner reads an object that is a part of o, and has some of the fields that a span has.
// The result is void once the next field of o has been read.
func (p *parser) inner(o *object) *object {
	if o.depth == maxPartDepth {
		p.raw()
		return new(object)
	}
	part := &p.objects[o.depth+1]
	*part = object{depth: o.depth + 1}
	p.readFields(part)
	return part
}

func (p *parser) readScopeSpans(o *object) {
	p.about = traces
	p.items(func() {
		first, scope := len(p.spans), object{depth: o.depth + 1}
		p.fields(func(name []byte) {
			switch string(name) {
			case "spans":
				p.search(o.depth+1, true)
			case "scope", "instrumentationLibrary", "instrumentation_library":
				p.readScope(&scope)
			default:
				p.raw()
			}
		})
		scope.lendTo(p.spans[first:])
	})
}

// origin is what the spans of one ScopeSpans have in common.
type origin struct {
	resource       []attribute.KeyValue
	scope, version string
}

func (p *parser) readScope(o *object) {
	if from := remembered(p, p.scopes, (*parser).scope); from.scope != "" {
		o.Scope, o.ScopeVersion = from.scope, from.version
	}
}

func (p *parser) scope() (from origin) {
	p.fields(func(field []byte) {
		switch string(field) {
		case "name", "Name":
			from.scope = p.value().Str
		case "version", "Version":
			from.version = p.value().Str
		default:
			p.raw()
		}
	})
	return from
}

func (p *parser) readContext(o *object) {
	if c := p.inner(o); c.spanID != nil {
		o.traceID, o.spanID, o.TraceState = c.traceID, c.spanID, cmp.Or(c.TraceState, o.TraceState)
	}
}

func (p *parser) readStatus(o *object) {
	if p.in.PeekKind() == '{' {
		status := remembered(p, p.statuses, (*parser).status)
		o.Status, o.StatusDescription = cmp.Or(status.Code, o.Status), cmp.Or(status.Description, o.StatusDescription)
		return
	}
	v := p.value()
	o.Status = statusOf(v.String())
	o.isPartial = v.Str == "PARTIAL"
}

func (p *parser) status() (status sdktrace.Status) {
	p.fields(func(name []byte) {
		switch string(name) {
		case "code", "Code", "status_code":
			status.Code = statusOf(p.value().String())
		case "message", "description", "Description":
			status.Description = p.value().Str
		default:
			p.raw()
		}
	})
	return status
}

// readFailure reads the error with which Jaeger ends an answer. A search that finds nothing is one too.
func readFailure(o *object, v gjson.Result) {
	if code := v.Get("httpCode").Int(); code != 0 && code != http.StatusNotFound {
		o.failure = fmt.Errorf("the backend answered with an error, so the export lacks spans: %.300s", v.Get("message").Str)
	}
}

// readLoss reads the note that the command leaves among saved spans, where some are missing.
func (p *parser) readLoss(*object) {
	lost := fmt.Errorf("spans were lost during this capture: %.300s", p.value().Str)
	p.problems = append(p.problems, problem{line: p.document.line, err: lost, ofTraces: true})
}

func (p *parser) readAttributes(o *object) {
	o.hasAttributes = true
	p.addAttributes(o)
}

func (p *parser) addAttributes(o *object) {
	list := p.attributes()
	if o.Attributes != nil {
		list = append(o.Attributes, list...)
	}
	o.Attributes = list
}

const eventCost, linkCost = 200, 200

func (p *parser) readEvents(o *object) {
	p.items(func() {
		first := len(p.spans)
		e := p.inner(o)
		if len(p.spans) > first {
			return // CloudWatch's events are log lines that hold spans
		}
		for _, kv := range e.Attributes {
			if kv.Key == jaegerEventKey {
				e.Name = cmp.Or(e.Name, kv.Value.AsString())
			}
		}
		if p.keep == nil || len(e.Attributes) > 0 {
			p.spend(eventCost)
			o.Events = append(o.Events, sdktrace.Event{Name: e.Name, Time: e.timestamp, Attributes: e.Attributes})
		}
	})
}

// readAnnotations takes Zipkin's annotations for events. OpenTelemetry writes each as
// its name and then its attributes in JSON.
func (p *parser) readAnnotations(o *object) {
	p.items(func() {
		text := p.value().Get("value").Str
		if whole := gjson.Parse(text); whole.IsObject() {
			text = whole.Raw[1:] // Python puts braces around the two
		}
		name, attributes, found := strings.Cut(text, "{")
		e := sdktrace.Event{Name: strings.Trim(name, `": `)}
		if found && p.within([]byte("{"+attributes), func() { e.Attributes = p.attributes() }) == nil && e.Attributes != nil {
			p.spend(eventCost)
			o.Events = append(o.Events, e)
		}
	})
}

// event returns one of the events of a ClickHouse row, which has a column for each of their fields.
func (o *object) event(i int) *sdktrace.Event {
	if i == len(o.Events) {
		o.Events = append(o.Events, sdktrace.Event{})
	}
	return &o.Events[i]
}

const maxEvents = 10_000

func (o *object) nameEvents(names gjson.Result) {
	i := 0
	names.ForEach(func(_, name gjson.Result) bool {
		o.event(i).Name = name.Str
		i++
		return i < maxEvents
	})
}

func (p *parser) readEventColumn(o *object) {
	i := 0
	p.items(func() {
		p.spend(eventCost)
		o.event(i).Attributes = p.attributes()
		i++
	})
}

func (p *parser) readLinks(o *object) {
	p.items(func() { p.addLink(o, p.inner(o)) })
}

// addLink passes over a link with a bad id, which could only have been evidence.
func (p *parser) addLink(o, link *object) {
	var to genaiusage.Span
	if readID(to.TraceID[:], link.traceID, "", false) == nil && readID(to.SpanID[:], link.spanID, "", false) == nil {
		p.spend(linkCost)
		o.Links = append(o.Links, sdktrace.Link{SpanContext: trace.NewSpanContext(trace.SpanContextConfig{TraceID: to.TraceID, SpanID: to.SpanID})})
	}
}

// readReferences takes Jaeger's first CHILD_OF for the parent, and the rest for links.
func (p *parser) readReferences(o *object) {
	p.items(func() {
		if reference := p.inner(o); reference.isChildOf && o.parentID == nil {
			o.parentID = reference.spanID
		} else {
			p.addLink(o, reference)
		}
	})
}

func (p *parser) readProcesses(o *object) {
	o.processes = map[string][]attribute.KeyValue{}
	p.fields(func(name []byte) {
		id := string(name)
		p.spend(spanCost)
		o.processes[id] = p.resource()
	})
}

const serviceKey attribute.Key = "service.name"

// addService puts a service that has a field of its own into the resource.
func (o *object) addService() {
	if o.service != "" && !hasKey(o.Resource, serviceKey) {
		o.Resource = append(o.Resource, serviceKey.String(o.service))
	}
}

func hasKey(list []attribute.KeyValue, key attribute.Key) bool {
	return slices.ContainsFunc(list, func(kv attribute.KeyValue) bool { return kv.Key == key })
}

// resource returns one slice for each distinct resource.
func (p *parser) resource() []attribute.KeyValue {
	return remembered(p, p.resources, (*parser).newResource)
}

// newResource reads one whose attributes may have a field of their own, with the service beside them.
func (p *parser) newResource() (list []attribute.KeyValue) {
	whole := p.value()
	attributes := cmp.Or(whole.Get("attributes").Raw, whole.Get("_attributes").Raw, whole.Get("_rawAttributes").Raw, whole.Get("tags").Raw, whole.Raw)
	p.fail(p.within([]byte(attributes), func() { list = p.attributes() }))
	if service := whole.Get("serviceName").Str; service != "" {
		list = append(slices.DeleteFunc(list, func(kv attribute.KeyValue) bool { return kv.Key == "serviceName" }), serviceKey.String(service))
	}
	return slices.Clip(list) // so that no span's append reaches another
}
