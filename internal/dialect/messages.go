package dialect

import (
	"strings"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/genaiusage/genaiusage/internal/jsonscan"
)

// Messages holds the tool call ids in a span's messages and events.
type Messages struct {
	// Asked are the ids in the output, and Echoed those with a result in the prompt.
	Asked, Echoed []string
	// HasPrompt is whether a prompt was read whole, so that Echoed is complete.
	HasPrompt bool
}

// indexed describes the keys of messages that were flattened into attributes.
type indexed struct{ prefix, suffix string }

var (
	askedKeys  = []indexed{{"llm.output_messages.", ".tool_call.id"}, {"gen_ai.completion.", ".id"}}
	echoedKeys = []indexed{{"llm.input_messages.", ".tool_call_id"}, {"gen_ai.prompt.", ".tool_call_id"}}
)

func matches(patterns []indexed, key string) bool {
	for _, p := range patterns {
		if strings.HasSuffix(key, p.suffix) && strings.HasPrefix(key, p.prefix) {
			return true
		}
	}
	return false
}

// HoldsAsked reports whether key may hold ids that a model asked for.
func HoldsAsked(key string) bool {
	return key == string(semconv.GenAIOutputMessagesKey) || matches(askedKeys, key)
}

// ReadMessages returns the ids of s. Broken or truncated messages give none.
func ReadMessages(s *Span) (m Messages) {
	for i := range s.Attributes {
		kv := &s.Attributes[i]
		switch key := string(kv.Key); {
		case kv.Key == semconv.GenAIOutputMessagesKey:
			ids, _ := partIDs(&kv.Value, "tool_call")
			m.Asked = append(m.Asked, ids...)
		case kv.Key == semconv.GenAIInputMessagesKey:
			ids, ok := partIDs(&kv.Value, "tool_call_response")
			m.Echoed, m.HasPrompt = append(m.Echoed, ids...), ok
		case len(key) < 20 || !strings.HasSuffix(key, "id"):
		case matches(askedKeys, key):
			m.Asked = append(m.Asked, kv.Value.AsString())
		case matches(echoedKeys, key):
			m.Echoed = append(m.Echoed, kv.Value.AsString())
		}
	}
	for _, e := range s.Events {
		for _, kv := range e.Attributes {
			if kv.Key != semconv.GenAIToolCallIDKey {
				continue
			}
			if e.Name == "gen_ai.tool.message" || strings.Contains(e.Name, "result") || strings.Contains(e.Name, "response") {
				m.Echoed = append(m.Echoed, kv.Value.AsString())
			} else {
				m.Asked = append(m.Asked, kv.Value.AsString())
			}
		}
	}
	return m
}

// partIDs returns the ids of the message parts of one type.
func partIDs(v *attribute.Value, partType string) (ids []string, ok bool) {
	text := textOf(v)
	if v.Type() == attribute.STRINGSLICE {
		text = "[" + strings.Join(v.AsStringSlice(), ",") + "]"
	}
	s := jsonscan.New(text)
	for ok := s.Array(); ok; ok = s.NextItem() {
		for ok := s.Object(); ok; ok = s.NextField() {
			if s.Key() != "parts" {
				s.Skip()
				continue
			}
			for ok := s.Array(); ok; ok = s.NextItem() {
				if typ, id := readPart(&s); typ == partType && id != "" {
					ids = append(ids, strings.Clone(id)) // or it would keep the prompt alive
				}
			}
		}
	}
	if s.Err() != nil {
		return nil, false
	}
	return ids, true
}

func readPart(s *jsonscan.Scanner) (typ, id string) {
	for ok := s.Object(); ok; ok = s.NextField() {
		switch s.Key() {
		case "type":
			typ = s.Text()
		case "id":
			id = s.Text()
		default:
			s.Skip()
		}
	}
	return typ, id
}
