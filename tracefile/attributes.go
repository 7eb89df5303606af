package tracefile

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
)

// knownKey is an attribute's key, and whether it is kept.
type knownKey struct {
	key  attribute.Key
	kept bool
}

const jaegerEventKey attribute.Key = "event"

// liftedTags are the fields of a span that Jaeger and Zipkin write as tags.
var liftedTags = map[attribute.Key]func(*object, string){
	"otel.scope.name":         func(o *object, v string) { o.Scope = v },
	"otel.library.name":       func(o *object, v string) { o.Scope = v },
	"otel.scope.version":      func(o *object, v string) { o.ScopeVersion = v },
	"otel.library.version":    func(o *object, v string) { o.ScopeVersion = v },
	"otel.status_code":        func(o *object, v string) { o.Status = statusOf(v) },
	"otel.status_description": func(o *object, v string) { o.StatusDescription = v },
	"w3c.tracestate":          func(o *object, v string) { o.TraceState = v },
	"error": func(o *object, v string) {
		if v != "false" {
			o.Status = codes.Error
		}
		if v != "false" && v != "true" {
			o.StatusDescription = v
		}
	},
}

// liftTags leaves OTLP alone, where such a key is an attribute like any other.
func (o *object) liftTags() {
	if o.inOTLP {
		return
	}
	o.Attributes = slices.DeleteFunc(o.Attributes, func(kv attribute.KeyValue) bool {
		lift := liftedTags[kv.Key]
		if lift != nil {
			lift(o, kv.Value.String())
		}
		return lift != nil
	})
}

// keyOf takes a key as it is written between its quotes.
func (p *parser) keyOf(written []byte) knownKey {
	known, ok := p.keys[string(written)]
	if !ok {
		known.key = attribute.Key(gjson.Parse(`"` + string(written) + `"`).Str)
		known.kept = p.keep == nil || p.keep(string(known.key)) || liftedTags[known.key] != nil || known.key == jaegerEventKey
		if len(p.keys) < maxKeys {
			p.keys[string(written)] = known
		}
	}
	return known
}

const maxKeys, attributeCost = 4096, 80

// attributes consumes a list of attributes, a map of them, or a string that holds either.
func (p *parser) attributes() []attribute.KeyValue {
	list := p.scratch[:0]
	switch p.in.PeekKind() {
	case '{':
		p.fields(func(name []byte) { list = p.appendPlain(list, p.keyOf(name), 0) })
	case '"':
		if text := p.value().Str; strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") {
			_ = p.within([]byte(text), func() { list = p.attributes() }) // a string that is no JSON has none
		}
	default:
		p.items(func() { list = p.appendItem(list) })
	}
	if p.scratch = list[:0]; len(list) == 0 {
		return nil
	}
	return slices.Clone(list)
}

// appendItem appends one of a list of attributes. OTLP, Jaeger and Go's stdouttrace before
// v1.48 write {"key", "value"}. Since then that is {key: value}, and JavaScript has [key, value].
func (p *parser) appendItem(list []attribute.KeyValue) []attribute.KeyValue {
	if p.in.PeekKind() == '[' {
		pair := p.value()
		return p.appendValue(list, p.keyOf([]byte(pair.Get("0").Str)), plainValue(pair.Get("1")))
	}
	var (
		key   knownKey
		value attribute.Value
	)
	p.fields(func(name []byte) {
		switch string(name) {
		case "key", "Key":
			if raw := p.raw(); len(raw) > 1 && raw[0] == '"' {
				key = p.keyOf(raw[1 : len(raw)-1])
			}
		case "value", "Value":
			if raw := p.raw(); key.kept || key.key == "" {
				value = typedValue(gjson.ParseBytes(raw))
			}
		case "type":
			p.raw()
		default:
			list = p.appendPlain(list, p.keyOf(name), 0)
		}
	})
	return p.appendValue(list, key, value)
}

func (p *parser) appendValue(list []attribute.KeyValue, key knownKey, value attribute.Value) []attribute.KeyValue {
	if !key.kept {
		return list
	}
	p.spend(attributeCost)
	return append(list, attribute.KeyValue{Key: key.key, Value: value})
}

const maxNamespaces = 4

// appendPlain consumes a value that is plain JSON. Phoenix writes the dots of a key as nested
// objects, so an object under a single word is a namespace. Any other stays JSON.
func (p *parser) appendPlain(list []attribute.KeyValue, key knownKey, depth int) []attribute.KeyValue {
	isNamespace := depth > 0 && depth < maxNamespaces || !strings.ContainsAny(string(key.key), ".:")
	switch {
	case isNamespace && p.in.PeekKind() == '{':
		p.fields(func(name []byte) {
			list = p.appendPlain(list, p.keyOf(slices.Concat([]byte(key.key), []byte("."), name)), depth+1)
		})
	case key.kept:
		list = p.appendValue(list, key, plainValue(p.value()))
	default:
		p.raw()
	}
	return list
}

// plainValue gives a structured value as its JSON, which is how the library reads those.
func plainValue(v gjson.Result) attribute.Value {
	switch v.Type {
	case gjson.String, gjson.JSON:
		return attribute.StringValue(v.String())
	case gjson.True, gjson.False:
		return attribute.BoolValue(v.Bool())
	default:
		return number(v.Raw)
	}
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

// unwrap returns what a value that names its type holds, and that name.
func unwrap(v gjson.Result) (kind string, held gjson.Result) {
	v.ForEach(func(name, value gjson.Result) bool {
		if name.Str == "Type" {
			kind = value.Str
		} else if held = value; name.Str != "Value" {
			kind = name.Str
		}
		return true
	})
	return kind, held
}

// typedValue reads a value that names its type, or else is plain.
func typedValue(v gjson.Result) attribute.Value {
	if !v.IsObject() {
		return plainValue(v)
	}
	switch kind, held := unwrap(v); {
	case !held.Exists():
		return attribute.Value{}
	case kind == "intValue" || kind == "int_value":
		return number(strings.Trim(held.Raw, `"`))
	case kind == "doubleValue" || kind == "double_value":
		n := number(strings.Trim(held.Raw, `"`))
		if n.Type() == attribute.INT64 {
			return attribute.Float64Value(float64(n.AsInt64()))
		}
		return n
	case held.Type == gjson.JSON:
		return attribute.StringValue(string(appendUntyped(nil, v, 0)))
	default:
		return plainValue(held)
	}
}

// maxNesting bounds the levels of a structured value. Deeper ones are null.
const maxNesting = 16

// appendUntyped appends a value that names its types as plain JSON.
func appendUntyped(b []byte, v gjson.Result, depth int) []byte {
	if v.Exists() && !v.IsObject() {
		return append(b, v.Raw...)
	}
	kind, held := unwrap(v)
	switch {
	case !held.Exists() || depth > maxNesting:
		return append(b, "null"...)
	case held.Type != gjson.JSON:
		return append(b, held.Raw...)
	case held.IsObject():
		held = held.Get("values")
	}
	brackets, isMap := "[]", kind == "MAP" || strings.HasPrefix(kind, "kvlist")
	if isMap {
		brackets = "{}"
	}
	b = append(b, brackets[0])
	start := len(b)
	held.ForEach(func(_, item gjson.Result) bool {
		if len(b) > start {
			b = append(b, ',')
		}
		if isMap {
			b = append(append(b, either(item, "key", "Key").Raw...), ':')
			item = either(item, "value", "Value")
		}
		b = appendUntyped(b, item, depth+1)
		return true
	})
	return append(b, brackets[1])
}

func either(v gjson.Result, name, other string) gjson.Result {
	if found := v.Get(name); found.Exists() {
		return found
	}
	return v.Get(other)
}
