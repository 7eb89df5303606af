package tracefile

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	resourcepb "go.opentelemetry.io/proto/otlp/resource/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/mend"
)

// An empty message takes two bytes on the wire and hundreds in memory. So a request is not
// unmarshalled whole, but one span at a time, and a span's size is bounded.
const maxMessage, maxFields = 8 << 20, 100_000

// In ResourceSpans and in ScopeSpans alike, field 1 describes the items of field 2.
const describing, listing protowire.Number = 1, 2

var errBrokenProtobuf = errors.New("broken protobuf: is it an OTLP request for traces?")

// readProtobuf reads export requests, which protobuf lets follow each other without a mark.
func (r *reading) readProtobuf(in *bufio.Reader) error {
	for {
		tag, err := in.ReadByte()
		if err != nil {
			return r.endBinary(err)
		}
		size, err := binary.ReadUvarint(in)
		if err != nil || uint64(tag) != protowire.EncodeTag(1, protowire.BytesType) {
			return r.skip(problem{err: errBrokenProtobuf, ofTraces: true})
		}
		message, err := readExactly(in, size)
		if err != nil {
			return r.endBinary(err)
		}
		if err := r.readResourceSpans(message); err != nil {
			return err
		}
	}
}

// readResourceSpans queues each span as a document of its own.
func (r *reading) readResourceSpans(message []byte) error {
	var resource resourcepb.Resource
	var scope commonpb.InstrumentationScope
	var attributes []attribute.KeyValue
	err := eachListed(message, &resource, func(scopeSpans []byte) error {
		if attributes == nil {
			attributes = r.attributesOf(resource.GetAttributes())
		}
		scope.Reset()
		return eachListed(scopeSpans, &scope, func(span []byte) error {
			return r.add(document{text: span, protobuf: &origin{attributes, scope.GetName(), scope.GetVersion()}})
		})
	})
	r.about = traces
	if errors.Is(err, errBrokenProtobuf) && r.ended == nil {
		return r.skip(problem{err: err, ofTraces: true})
	}
	return err
}

func (p *parser) parseProtobuf(d *document) {
	s, err := p.spanOf(d.text)
	p.document = d
	switch {
	case err == nil:
		s.Resource, s.Scope, s.ScopeVersion = d.protobuf.resource, d.protobuf.scope, d.protobuf.version
		p.spans = append(p.spans, s)
	case bytes.Contains(d.text, []byte(callEvent)): // a request for logs is laid out as one for traces is
		p.refuse(errLedger)
	default:
		p.problems = append(p.problems, problem{err: skippedSpan(&s, err), ofTraces: true})
	}
}

// eachListed unmarshals the description of a list, wherever it stands, and then calls read on each item.
func eachListed(message []byte, description proto.Message, read func([]byte) error) error {
	if err := eachField(message, describing, func(field []byte) error { return unmarshal(field, description) }); err != nil {
		return err
	}
	return eachField(message, listing, read)
}

func eachField(message []byte, wanted protowire.Number, read func([]byte) error) error {
	for len(message) > 0 {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return errBrokenProtobuf
		}
		if number == wanted && kind == protowire.BytesType {
			_, _, tagSize := protowire.ConsumeTag(message)
			field, _ := protowire.ConsumeBytes(message[tagSize:])
			if err := read(field); err != nil {
				return err
			}
		}
		message = message[size:]
	}
	return nil
}

func hasTooManyFields(message []byte) bool {
	if len(message) <= 2*maxFields {
		return false
	}
	for range maxFields {
		_, _, size := protowire.ConsumeField(message)
		if size < 0 {
			return false
		}
		message = message[size:]
	}
	return true
}

func unmarshal(message []byte, into proto.Message) error {
	if len(message) > maxMessage || hasTooManyFields(message) {
		return fmt.Errorf("it is larger than %d MiB, or has more than %d attributes and events", maxMessage>>20, maxFields)
	}
	options := proto.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: 8 * maxNesting}
	if options.Unmarshal(message, into) == nil {
		return nil
	}
	// Mending copies the message, so it is kept for the few that need it.
	mended, isWhole := mend.Protobuf(message, into.ProtoReflect().Descriptor())
	if !isWhole || options.Unmarshal(mended, into) != nil {
		return errBrokenProtobuf
	}
	return nil
}

func (f filter) spanOf(message []byte) (s genaiusage.Span, err error) {
	var pb tracepb.Span
	if err := unmarshal(message, &pb); err != nil {
		return s, err
	}
	s = genaiusage.Span{
		Name: pb.GetName(), TraceState: pb.GetTraceState(), Start: unixTime(pb.GetStartTimeUnixNano()), End: unixTime(pb.GetEndTimeUnixNano()),
		Status: statusOf(pb.GetStatus().GetCode().String()), StatusDescription: pb.GetStatus().GetMessage(),
		Attributes: f.attributesOf(pb.GetAttributes()), DroppedAttributes: int(pb.GetDroppedAttributesCount()),
	}
	for _, e := range pb.GetEvents()[:min(len(pb.GetEvents()), maxEvents)] {
		if list := f.attributesOf(e.GetAttributes()); f.keep == nil || list != nil {
			s.Events = append(s.Events, sdktrace.Event{Name: e.GetName(), Time: unixTime(e.GetTimeUnixNano()), Attributes: list})
		}
	}
	for _, l := range pb.GetLinks() {
		var to trace.SpanContextConfig
		if copyID(to.TraceID[:], l.GetTraceId()) && copyID(to.SpanID[:], l.GetSpanId()) && to.SpanID.IsValid() {
			s.Links = append(s.Links, sdktrace.Link{SpanContext: trace.NewSpanContext(to)})
		}
	}
	switch {
	case !copyID(s.TraceID[:], pb.GetTraceId()) || !copyID(s.SpanID[:], pb.GetSpanId()) || !copyID(s.ParentID[:], pb.GetParentSpanId()):
		return s, errors.New("an id has the wrong length")
	case !s.SpanID.IsValid() && s.Attributes == nil:
		return s, errBlank
	}
	return s, nil
}

func copyID(into, id []byte) bool {
	return len(id) == 0 || copy(into, id) == len(into) && len(id) == len(into)
}

func unixTime(nanoseconds uint64) time.Time {
	return time.Unix(0, int64(min(nanoseconds, math.MaxInt64)))
}

func (f filter) attributesOf(list []*commonpb.KeyValue) (kept []attribute.KeyValue) {
	for _, kv := range list {
		if kv.GetKey() != "" && (f.keep == nil || f.keep(kv.GetKey())) && !f.passesOver(attribute.Key(kv.GetKey()), kept) {
			kept = append(kept, attribute.KeyValue{Key: attribute.Key(kv.GetKey()), Value: valueOf(kv.GetValue())})
		}
	}
	return kept
}

func valueOf(v *commonpb.AnyValue) attribute.Value {
	switch held := v.GetValue().(type) {
	case *commonpb.AnyValue_StringValue:
		return attribute.StringValue(held.StringValue)
	case *commonpb.AnyValue_IntValue:
		return attribute.Int64Value(held.IntValue)
	case *commonpb.AnyValue_DoubleValue:
		return attribute.Float64Value(held.DoubleValue)
	case *commonpb.AnyValue_BoolValue:
		return attribute.BoolValue(held.BoolValue)
	case *commonpb.AnyValue_BytesValue:
		return attribute.StringValue(base64.StdEncoding.EncodeToString(held.BytesValue))
	case *commonpb.AnyValue_ArrayValue, *commonpb.AnyValue_KvlistValue:
		return attribute.StringValue(string(appendJSON(nil, v)))
	}
	return attribute.Value{}
}

// appendJSON appends a structured value as plain JSON.
func appendJSON(b []byte, v *commonpb.AnyValue) []byte {
	switch held := v.GetValue().(type) {
	case *commonpb.AnyValue_ArrayValue:
		b = append(b, '[')
		for i, item := range held.ArrayValue.GetValues() {
			b = appendJSON(append(b, ","[:min(i, 1)]...), item)
		}
		return append(b, ']')
	case *commonpb.AnyValue_KvlistValue:
		b = append(b, '{')
		for i, kv := range held.KvlistValue.GetValues() {
			b = appendJSON(append(appendQuoted(append(b, ","[:min(i, 1)]...), kv.GetKey()), ':'), kv.GetValue())
		}
		return append(b, '}')
	case *commonpb.AnyValue_IntValue, *commonpb.AnyValue_BoolValue:
		return append(b, valueOf(v).String()...)
	case *commonpb.AnyValue_DoubleValue:
		if !math.IsNaN(held.DoubleValue) && !math.IsInf(held.DoubleValue, 0) {
			return strconv.AppendFloat(b, held.DoubleValue, 'g', -1, 64)
		}
	case *commonpb.AnyValue_StringValue, *commonpb.AnyValue_BytesValue:
		return appendQuoted(b, valueOf(v).AsString())
	}
	return append(b, "null"...)
}

func appendQuoted(b []byte, text string) []byte {
	b, _ = jsontext.AppendQuote(b, text) // it mends what is not UTF-8
	return b
}
