package dialect

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/otel/attribute"

	"github.com/genaiusage/genaiusage/internal/figure"
)

// This file tells a repair what each attribute is, and reads repaired spans back.

// Originals returns the attributes of a repaired span as its producer wrote them.
// An empty original stands for an attribute that the span did not have.
func Originals(list []attribute.KeyValue) []attribute.KeyValue {
	moved := map[attribute.Key]bool{RepairedKey: true}
	for _, kv := range list {
		if key, ok := strings.CutPrefix(string(kv.Key), ReportedPrefix); ok {
			moved[attribute.Key(key)] = true
		}
	}
	originals := make([]attribute.KeyValue, 0, len(list))
	for _, kv := range list {
		key, wasMoved := strings.CutPrefix(string(kv.Key), ReportedPrefix)
		wasAbsent := kv.Value == attribute.StringValue("")
		isFromRepair := moved[kv.Key] || slices.Contains(Standard[:], kv.Key)
		if wasMoved && !wasAbsent || !wasMoved && !isFromRepair {
			originals = append(originals, attribute.KeyValue{Key: attribute.Key(key), Value: kv.Value})
		}
	}
	return originals
}

// Use is what an attribute is to a backend that adds up usage.
type Use uint8

// The uses. The first five are the counters of a figure.
const (
	TotalCount Use = figure.Counters + iota
	PartCount      // a further part of input or output
	OnTopCount     // billed on top of them
	Cost
	UsageObject  // JSON that is nothing but usage
	ResponseJSON // JSON that has usage somewhere in it
	Unrelated
)

// UseOf returns the use of an attribute.
func (t *Table) UseOf(kv *attribute.KeyValue) Use {
	m := t.lookup(kv.Key)
	switch {
	case strings.HasPrefix(string(kv.Key), ownPrefix):
		return Unrelated
	case m == nil:
		return useByWords(string(kv.Key), &kv.Value)
	case m.field == usageJSON && m.blocks[0].path != "":
		return ResponseJSON
	case m.field == usageJSON:
		return UsageObject
	}
	return useOfField(m.field)
}

func useOfField(f field) Use {
	switch {
	case f <= total:
		return Use(f)
	case f <= textOutput:
		return PartCount
	case f.isUsage():
		return OnTopCount
	}
	return Unrelated
}

func useByWords(key string, v *attribute.Value) Use {
	if !mentionsAny(key) {
		return Unrelated
	}
	switch s := countWords.read(0, key); {
	case s.has(saysCost) && !s.has(saysLimit):
		return Cost
	case s.has(saysAggregated):
		return Unrelated
	case strings.HasPrefix(v.AsString(), "{") && (s.namesUsage() || namesMetrics(key) && mentionsUsage(v.AsString())):
		return UsageObject
	case s.isCount() && s.field() != noField && countOf(v).OK():
		return useOfField(s.field())
	case s.isCount() && countOf(v).OK(), strings.HasPrefix(key, UsagePrefix):
		return PartCount
	}
	return Unrelated
}

// CountIn returns the token count in an attribute, which is absent if it holds none.
func CountIn(kv *attribute.KeyValue) figure.Count { return countOf(&kv.Value) }

// WithoutUsage returns the JSON of a response with its usage emptied.
func (t *Table) WithoutUsage(kv *attribute.KeyValue) string {
	text := textOf(&kv.Value)
	for _, b := range t.lookup(kv.Key).blocks {
		if usage := gjson.Get(text, b.path); usage.IsObject() && usage.Index > 0 {
			text = text[:usage.Index] + "{}" + text[usage.Index+len(usage.Raw):]
		}
	}
	return text
}

// Corrected returns a usage object with each count at its top passed through
// correct. Buckets that do not overlap are right as they are.
func (t *Table) Corrected(kv *attribute.KeyValue, correct func(Use, figure.Count) figure.Count) string {
	text := textOf(&kv.Value)
	if m := t.lookup(kv.Key); m != nil && m.blocks[0].layout == buckets || !isJSON(text) {
		return text
	}
	var corrected []byte
	from := 0
	for name, value := range gjson.Parse(text).ForEach {
		s, count := countWords.read(saysUsage, name.Str), figure.Parse(value.Raw)
		if s.isCount() && count.OK() && value.Index > from {
			corrected = correct(useOfField(s.field()), count).Append(append(corrected, text[from:value.Index]...))
			from = value.Index + len(value.Raw)
		}
	}
	return string(corrected) + text[from:]
}

// HoldsText reports whether the attribute of that key may hold a prompt or a reply.
func HoldsText(key attribute.Key) bool {
	return containsAny(string(key), "messages", "gen_ai.prompt", "gen_ai.completion", "ai.prompt", "ai.response.text") ||
		endsWith(string(key), "inputvalue") || endsWith(string(key), "outputvalue") ||
		(endsWith(string(key), "input") || endsWith(string(key), "output")) && !mentionsUsage(string(key))
}
