package tracefile

import (
	"math"
	"slices"
	"strconv"

	"go.opentelemetry.io/otel/attribute"
)

func (p *parser) sharedAttributes() []attribute.KeyValue {
	first := len(p.attributes)
	p.attributes = p.attributeList(p.attributes)
	return slices.Clip(p.attributes[first:])
}

// attributeList appends attributes in any of three forms: {"key", "value"} as
// in OTLP, {"Key", "Value"} as in stdouttrace before v1.48, or plain JSON since.
func (p *parser) attributeList(list []attribute.KeyValue) []attribute.KeyValue {
	if p.Peek() == '{' {
		return p.attribute(list)
	}
	for ok := p.Array(); ok; ok = p.NextItem() {
		list = p.attribute(list)
	}
	return list
}

func (p *parser) attribute(list []attribute.KeyValue) []attribute.KeyValue {
	var (
		key           string
		value         attribute.Value
		named, valued bool
	)
	for ok := p.Object(); ok; ok = p.NextField() {
		switch field := p.Key(); {
		case (field == "key" || field == "Key") && p.Peek() == '"':
			key, named = p.Text(), true
		case (field == "value" || field == "Value") && (p.Peek() == '{' || p.Peek() == 'n'):
			if valued = true; named && !p.wants(key) {
				p.Skip()
			} else {
				value = p.typedValue()
			}
		case p.wants(field):
			list = append(list, attribute.KeyValue{Key: attribute.Key(p.own(field)), Value: p.plainValue()})
		default:
			p.Skip()
		}
	}
	if named && valued && p.wants(key) {
		list = append(list, attribute.KeyValue{Key: attribute.Key(p.own(key)), Value: value})
	}
	return list
}

func (p *parser) wants(key string) bool { return p.keep == nil || p.keep(key) }

// typedValue reads a value that names its type. A structured one becomes its
// plain JSON, which is how package dialect reads those.
func (p *parser) typedValue() (v attribute.Value) {
	for ok := p.Object(); ok; ok = p.NextField() {
		switch field := p.Key(); field {
		case "stringValue", "string_value", "bytesValue", "bytes_value":
			v = attribute.StringValue(p.own(p.Text()))
		case "intValue", "int_value":
			v = number(p.Text())
		case "doubleValue", "double_value":
			if v = number(p.Text()); v.Type() == attribute.INT64 {
				v = attribute.Float64Value(float64(v.AsInt64()))
			}
		case "boolValue", "bool_value":
			v = attribute.BoolValue(p.Text() == "true")
		case "arrayValue", "array_value", "kvlistValue", "kvlist_value":
			v = attribute.StringValue(string(p.appendValues(nil, field[0] == 'k')))
		case "Value":
			if c := p.Peek(); c == '[' || c == '{' {
				v = attribute.StringValue(string(p.appendPlain(nil)))
			} else {
				v = p.plainValue()
			}
		default:
			p.Skip()
		}
	}
	return v
}

func (p *parser) plainValue() attribute.Value {
	switch c := p.Peek(); c {
	case '"', '[', '{':
		return attribute.StringValue(p.own(p.Text()))
	case 't', 'f':
		return attribute.BoolValue(p.Text() == "true")
	}
	return number(p.Text())
}

// number returns NaN for what is no number, null too.
func number(text string) attribute.Value {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return attribute.Int64Value(n)
	}
	f, err := strconv.ParseFloat(text, 64)
	if err != nil {
		f = math.NaN()
	}
	return attribute.Float64Value(f)
}

// appendValues appends an OTLP array or map as plain JSON.
func (p *parser) appendValues(b []byte, isMap bool) []byte {
	brackets := "[]"
	if isMap {
		brackets = "{}"
	}
	b = append(b, brackets[0])
	p.within("values", func() { b = p.appendItems(b) })
	return append(b, brackets[1])
}

func (p *parser) appendItems(b []byte) []byte {
	for ok, first := p.Array(), true; ok; ok, first = p.NextItem(), false {
		if !first {
			b = append(b, ',')
		}
		b = p.appendPlain(b)
	}
	return b
}

// appendPlain appends, as plain JSON, a typed value or an entry of a map.
func (p *parser) appendPlain(b []byte) []byte {
	switch p.Peek() {
	case '[':
		return append(p.appendItems(append(b, '[')), ']')
	case '{':
	default:
		return append(b, p.Raw()...)
	}
	start, isMap, key := len(b), false, ""
	for ok := p.Object(); ok; ok = p.NextField() {
		switch field := p.Key(); field {
		case "key", "Key":
			key = p.Raw()
		case "Type":
			isMap = p.Text() == "MAP"
		case "arrayValue", "array_value", "kvlistValue", "kvlist_value":
			b = p.appendValues(b, field[0] == 'k')
		default:
			if isMap {
				b = append(p.appendItems(append(b, '{')), '}')
			} else {
				b = p.appendPlain(b)
			}
		}
	}
	if len(b) == start {
		b = append(b, "null"...)
	}
	if key != "" {
		b = slices.Insert(b, start, []byte(key+":")...)
	}
	return b
}
