package dialect

import (
	"math"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/attribute"

	"github.com/genaiusage/genaiusage/internal/figure"
)

// Attributes holds the best spelling of each field among a span's attributes.
type Attributes struct {
	numbers [numbers]figure.Count
	texts   [fields - numbers]string
	ranks   [fields]uint32

	operation     operation
	operationRank uint32
	conventional  bool // whether it has the conventions' own operation name
	flags         Flags
	standard      figure.Pair
	blocks        []block
}

// Scan fills a, which must be zero, and reports whether the span is a GenAI
// span. It is apart from [Table.Read] so that other spans cost nothing more.
func (t *Table) Scan(list []attribute.KeyValue, a *Attributes) bool {
	t.scan(list, a)
	if a.flags&Repaired != 0 {
		// Start again, now knowing that the standard keys are not the producer's.
		*a = Attributes{flags: Repaired}
		t.scan(list, a)
	}
	return a.flags&GenAI != 0
}

func (t *Table) scan(list []attribute.KeyValue, a *Attributes) {
	for i := range list {
		kv := &list[i]
		if !t.mayHave(kv.Key) {
			continue
		}
		switch m := *t.slot(kv.Key); {
		case m == nil:
		case m.field < numbers:
			a.setNumber(m, &kv.Value)
		default:
			a.setText(m, textOf(&kv.Value))
		}
	}
}

func (a *Attributes) setNumber(m *meaning, v *attribute.Value) {
	c := countOf(v)
	a.flags |= GenAI
	if m.reported {
		a.flags |= Repaired
	}
	if m.standard && v.Type() == attribute.INT64 {
		a.noteStandard(m.field, c)
	}
	switch {
	case m.standard && a.flags&Repaired != 0:
	case !c.OK() && m.field.isUsage():
		a.flags |= Invalid
	case c.OK() && m.rank >= a.ranks[m.field]:
		a.ranks[m.field], a.numbers[m.field] = m.rank, c
	}
}

func (a *Attributes) noteStandard(f field, c figure.Count) {
	switch f {
	case input:
		a.standard.In = c
	case output:
		a.standard.Out = c
	}
}

func (a *Attributes) setText(m *meaning, text string) {
	if m.field != errorType {
		a.flags |= GenAI
	}
	if text == "" {
		return
	}
	if m.field == kind {
		a.setOperation(m, text)
	}
	if m.rank < a.ranks[m.field] {
		return
	}
	a.ranks[m.field], a.texts[m.field-numbers] = m.rank, text
	switch m.field {
	case usageJSON:
		a.blocks = m.blocks
	case repaired:
		a.flags |= Repaired
	}
}

func (a *Attributes) setOperation(m *meaning, name string) {
	a.conventional = a.conventional || m.key == operationKey
	if op, known := m.operations[name]; known && m.rank >= a.operationRank {
		a.operation, a.operationRank = op, m.rank
	}
}

// HasCounts reports whether the span has input and output counts, as attributes and not both zero.
func (a *Attributes) HasCounts() bool {
	in, out := a.numbers[input], a.numbers[output]
	return in.OK() && out.OK() && in.N()+out.N() > 0
}

func (a *Attributes) has(f field) bool { return a.ranks[f] != 0 }

func (a *Attributes) text(f field) string { return a.texts[f-numbers] }

// textOf returns a string as it is, and a structured value as JSON.
func textOf(v *attribute.Value) string {
	if v.Type() == attribute.STRING {
		return v.AsString()
	}
	return v.String()
}

// maxCount is the largest believable number of tokens on one span.
const maxCount = 1e12

// countOf reads an integer, a whole double or a decimal string. Anything else is absent.
func countOf(v *attribute.Value) figure.Count {
	switch v.Type() {
	case attribute.INT64:
		if n := v.AsInt64(); n <= maxCount {
			return figure.Of(n)
		}
	case attribute.FLOAT64:
		return wholeCount(v.AsFloat64())
	case attribute.STRING:
		return parseCount(v.AsString())
	}
	return 0
}

func parseCount(text string) figure.Count {
	f, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil {
		return 0
	}
	return wholeCount(f)
}

func wholeCount(f float64) figure.Count {
	if f < 0 || f > maxCount || f != math.Trunc(f) {
		return 0
	}
	return figure.Of(int64(f))
}

// usagePrefixes start the keys of token details that no table reads.
var usagePrefixes = []string{"gen_ai.usage.", "ai.usage.", "llm.usage.", "llm.token_count."}

func isUsageDetail(key string) bool {
	for _, prefix := range usagePrefixes {
		if strings.HasPrefix(key, prefix) {
			return strings.Contains(key, "oken")
		}
	}
	return false
}
