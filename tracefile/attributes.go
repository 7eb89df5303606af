package tracefile

import (
	"bytes"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
)

// filter says which attributes are kept.
type filter struct {
	keep           func(string) bool
	withoutPrompts bool
	// knownKeys holds what keep has said, in a map for each parser. Asking it takes longer than to read an attribute.
	knownKeys *sync.Pool
}

func newKeyPool() *sync.Pool { return &sync.Pool{New: func() any { return map[string]knownKey{} }} }

var unfilteredKeys = newKeyPool()

// passesOver reports whether key is that of a prompt, going by the attributes before it.
// On a tool span the same key may list the calls that it answers.
func (f filter) passesOver(key attribute.Key, before []attribute.KeyValue) bool {
	return f.withoutPrompts && key == "gen_ai.input.messages" && slices.ContainsFunc(before, func(kv attribute.KeyValue) bool {
		return kv.Key == "gen_ai.operation.name" && slices.Contains(prompted, kv.Value.AsString())
	})
}

var prompted = []string{"chat", "generate_content", "text_completion", "invoke_agent"}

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
		if len(p.keys) == maxKeys {
			clear(p.keys)
		}
		if len(written) <= maxCompact {
			p.keys[string(written)] = known
		}
	}
	return known
}

const maxKeys, attributeCost = 4096, 64

// attributes consumes a list of attributes, a map of them, or a string that holds either.
func (p *parser) attributes() []attribute.KeyValue {
	list := p.scratch[:0]
	switch p.in.PeekKind() {
	case '{':
		p.fields(func(name []byte) { list = p.appendPlain(list, p.keyOf(name), 0) })
	case '"':
		if text := textIn(p.kept()); len(text) > 0 && (text[0] == '{' || text[0] == '[') {
			_ = p.within(text, func() { list = p.attributes() }) // a string that is no JSON has none
		}
	default:
		p.items(func() { list = p.appendItem(list) })
	}
	p.scratch = list[:0]
	if len(list) == 0 {
		return nil
	}
	return append(p.lists.Take(len(list))[:0], list...)
}

// appendItem appends one of a list of attributes. OTLP, Jaeger and Go's stdouttrace before
// v1.48 write {"key", "value"}. Since then that is {key: value}, and JavaScript has [key, value].
func (p *parser) appendItem(list []attribute.KeyValue) []attribute.KeyValue {
	if name, text, isInteger, ok := compactItem(p.text[p.in.InputOffset():]); ok {
		p.raw()
		return p.appendText(list, p.keyOf(name), text, isInteger)
	}
	if p.in.PeekKind() == '[' {
		p.items(func() { list = p.appendPair(list) })
		return list
	}
	var (
		key   knownKey
		value attribute.Value
	)
	p.fields(func(name []byte) {
		switch string(name) {
		case "key", "Key":
			key = p.key()
			key.kept = key.kept && !p.passesOver(key.key, list)
		case "value", "Value":
			if key.kept || key.key == "" {
				value = p.typedValue()
			} else {
				p.raw()
			}
		case "type":
			p.raw()
		default:
			list = p.appendPlain(list, p.keyOf(name), 0)
		}
	})
	return p.appendValue(list, key, value)
}

// compactItem looks ahead for a short text or an integer, written as OTLP's exporters do. Those
// are most of the tokens of a file, and the decoder is much faster if it takes each attribute whole.
func compactItem(ahead []byte) (name, text []byte, isInteger, ok bool) {
	name, rest, hasKey := cutString(bytes.TrimPrefix(ahead, []byte(",")), `{"key":`)
	text, after, isText := cutString(rest, `,"value":{"stringValue":`)
	if !isText {
		text, after, isInteger = cutString(rest, `,"value":{"intValue":`)
	}
	return name, text, isInteger, hasKey && (isText || isInteger) && bytes.HasPrefix(after, []byte("}}"))
}

// maxCompact spares long texts a second scan.
const maxCompact = 256

// cutString takes a prefix off b, and then a short JSON string that is ASCII and has no escapes.
func cutString(b []byte, prefix string) (text, rest []byte, ok bool) {
	start := len(prefix) + 1
	if len(b) < start || string(b[:len(prefix)]) != prefix || b[len(prefix)] != '"' {
		return nil, nil, false
	}
	for i, c := range b[start:min(len(b), maxCompact)] {
		if c == '"' {
			return b[start : start+i], b[start+i+1:], true
		}
		if c == '\\' || c >= utf8.RuneSelf {
			break
		}
	}
	return nil, nil, false
}

func (p *parser) appendText(list []attribute.KeyValue, key knownKey, text []byte, isInteger bool) []attribute.KeyValue {
	switch {
	case !key.kept || p.passesOver(key.key, list):
		return list
	case isInteger:
		return p.appendValue(list, key, number(text))
	}
	return p.appendValue(list, key, attribute.StringValue(p.shortText(text)))
}

func (p *parser) appendPair(list []attribute.KeyValue) []attribute.KeyValue {
	key := p.key()
	if p.in.PeekKind() == ']' {
		return list
	}
	return p.appendPlain(list, key, 0)
}

// key consumes a string that is an attribute's key.
func (p *parser) key() (key knownKey) {
	if raw := p.raw(); len(raw) > 1 && raw[0] == '"' {
		return p.keyOf(raw[1 : len(raw)-1])
	}
	return key
}

func (p *parser) appendValue(list []attribute.KeyValue, key knownKey, value attribute.Value) []attribute.KeyValue {
	if !key.kept {
		return list
	}
	p.spend(attributeCost)
	if len(list) > maxFields {
		p.fail(errTooMany)
	}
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
	case depth > 0 && p.in.PeekKind() == 'n':
		p.raw() // a data frame gives each row the keys of all
	case key.kept && !p.passesOver(key.key, list):
		list = p.appendValue(list, key, p.plainValue())
	default:
		p.raw()
	}
	return list
}
