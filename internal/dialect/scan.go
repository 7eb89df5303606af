package dialect

import (
	"slices"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/receiptspan"
)

// Attributes holds the best spelling of each field among a span's attributes and events.
type Attributes struct {
	counts
	texts     [fields - numbers]string
	textRanks [fields - numbers]uint32

	operation     operation
	operationRank uint32
	conventional  bool // whether it has the conventions' own operation name
	strange       bool // whether a key that no row has may hold usage
	flags         Flags
	standard      figure.Pair
	standardCache bool    // whether it has cache under the conventions' own keys
	nestsParts    bool    // whether its usage is a block that has cache or reasoning as details of a side
	json          source  // of the field usageJSON
	marked        []habit // of the producer that one of its keys points to
	habits        habits  // all that hold for it, once its names have been read
}

// Scan fills a, which must be zero, and reports whether the span is a GenAI
// span. It is apart from [Table.Read] so that other spans cost nothing more.
func (t *Table) Scan(list []attribute.KeyValue, events []sdktrace.Event, a *Attributes) bool {
	t.scan(list, a)
	if a.flags&Repaired != 0 {
		standard := a.standard
		*a = Attributes{flags: Repaired | GenAI}
		t.scan(Originals(list), a)
		a.standard = standard
	}
	for i := range slices.Backward(events) {
		t.scanEvent(&events[i], a)
	}
	if a.flags&GenAI == 0 && a.seemsGenAI() {
		a.flags |= GenAI | Inferred
	}
	return a.flags&GenAI != 0
}

func (t *Table) scan(list []attribute.KeyValue, a *Attributes) {
	for i := range list {
		kv := &list[i]
		switch m := t.lookup(kv.Key); {
		case m == nil:
			a.noteStrange(kv)
		case m.field < numbers:
			a.setNumber(m, &kv.Value)
		case m.field == firstChunk, m.field == finishReason:
			a.setText(m, "present") // writing out a list or a number would allocate
		case m.field == rawReply:
			a.setText(m, kv.Value.AsString())
		default:
			a.setText(m, textOf(&kv.Value))
		}
	}
	if !a.strange {
		return
	}
	for i := range list {
		if kv := &list[i]; t.lookup(kv.Key) == nil {
			a.readByWords(kv)
		}
	}
}

// noteStrange takes a quick look at an attribute that no row has.
func (a *Attributes) noteStrange(kv *attribute.KeyValue) {
	key, of := string(kv.Key), kv.Value.Type()
	isNumber := of == attribute.INT64 || of == attribute.FLOAT64
	if !isNumber && of != attribute.STRING || strings.HasPrefix(key, receiptspan.Prefix) {
		return
	}
	text := unquoted(kv.Value.AsString())
	switch f := fieldByEnding(key); {
	case f < numbers:
		a.setAmount(f, kv)
	case isNumber:
		a.strange = a.strange || mentionsUsage(key)
	case f == tier, f == speed:
		a.setService(f, key, text)
	case f != noField:
		a.keepText(f, text, uint32(max(byWords-len(key), 1)))
	case text != "" && (isDigit(text[0]) || mayBeObject(text)):
		a.strange = a.strange || mentionsUsage(key) || namesMetrics(key)
	}
}

// readByWords reads an attribute that no row has, if its key names a count or usage.
func (a *Attributes) readByWords(kv *attribute.KeyValue) {
	key := string(kv.Key)
	if strings.HasPrefix(key, ReportedPrefix) {
		a.flags |= Repaired // even if an attribute limit has cut off its mark
	}
	text := unquoted(kv.Value.AsString())
	count, isObject := countOf(&kv.Value), mayBeObject(text)
	if !count.OK() && !isObject || strings.HasPrefix(key, ownPrefix) {
		return
	}
	switch s := countWords.read(0, key); {
	case isObject && s.namesUsage():
		a.setUsageJSON(key, text, wholeValue)
	case isObject && namesMetrics(key):
		a.setUsageJSON(key, text, amongMetrics)
	case isObject || !s.isCount():
	case s.has(saysCounting):
		a.flags |= Unbilled
	default:
		a.add(key, s, count, len(key))
		if s.isSurelyGenAI() {
			a.flags |= GenAI
		}
	}
}

// scanEvent takes the usage in an event, if the span has none yet. It is given the last event first,
// since that holds where a stream restates its usage. The figure of another prompt is left unread.
func (t *Table) scanEvent(e *sdktrace.Event, a *Attributes) {
	if len(e.Attributes) == 0 || strings.HasPrefix(e.Name, ownPrefix) {
		return
	}
	var event Attributes
	t.scan(e.Attributes, &event)
	event.readJSON(None)
	shown := event.pair()
	if !shown.Any() && event.largest == [sides]Unread{} || event.flags&GenAI == 0 && !event.seemsGenAI() {
		return
	}
	a.flags |= GenAI
	switch {
	case !a.pair().Any():
		a.flags |= InEvent
		a.fill(&event.counts)
	case a.flags&InEvent != 0 && isEarlierState(shown, a.pair()):
		a.fill(&event.counts)
	case a.flags&InEvent != 0 && shown.Any():
		a.note(Unread{e.Name, shown.Size(), OnTop})
	default:
		a.note(Unread{e.Name, shown.Size(), EitherSide})
	}
}

func isEarlierState(earlier, last figure.Pair) bool {
	onePrompt := earlier.In == last.In || !earlier.In.OK() || !last.In.OK()
	return onePrompt && (earlier.Out <= last.Out || !last.Out.OK())
}

// seemsGenAI reports whether words that each say little add up to a GenAI span.
func (a *Attributes) seemsGenAI() bool {
	if a.has(modelContent) || a.has(requestURL) && isModelURL(a.text(requestURL)) {
		return true
	}
	if !a.strange && !a.has(looseKind) && !a.has(tool) && !a.has(bareTool) {
		return false
	}
	in, out, role := a.numbers[input].OK(), a.numbers[output].OK(), a.Role()
	return in && out || (in || out) && a.has(model) || role == Tool || role == Call && a.has(looseKind)
}

func (a *Attributes) setNumber(m *meaning, v *attribute.Value) {
	c := countOf(v)
	a.flags |= GenAI
	if m.standard && v.Type() == attribute.INT64 {
		a.noteStandard(m.field, c)
	}
	switch {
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
	case cacheRead, cacheWrite:
		a.standardCache = true
	}
}

func (a *Attributes) setText(m *meaning, text string) {
	if m.marks != nil {
		a.marked = m.marks
	}
	if !m.common {
		a.flags |= GenAI
	}
	switch m.field {
	case kind:
		a.setOperation(m, unquoted(text))
	case answeredModel, askedModel:
		a.keepText(model, text, m.rank)
	case usageJSON:
		if a.isBest(usageJSON, text, m.rank) {
			a.json = source{string(m.key), m.blocks, false}
		}
	case repaired:
		if text != "" {
			a.flags |= Repaired
		}
	case lookalike:
		a.flags |= Lookalike
	}
	a.keepText(m.field, text, m.rank)
}

// isBest reports whether text is the best for its field so far.
func (a *Attributes) isBest(f field, text string, rank uint32) bool {
	return text != "" && rank >= a.textRanks[f-numbers]
}

// keepText keeps text if it is the best.
func (a *Attributes) keepText(f field, text string, rank uint32) {
	if a.isBest(f, text, rank) {
		a.textRanks[f-numbers], a.texts[f-numbers] = rank, unquoted(text)
	}
}

// unquoted undoes the JSON encoding that some producers give even to names.
func unquoted(text string) string {
	if last := len(text) - 1; last > 0 && text[0] == '"' && text[last] == '"' {
		return text[1:last]
	}
	return text
}

func (a *Attributes) setOperation(m *meaning, name string) {
	a.conventional = a.conventional || m.key == operationKey
	if op, known := m.operations[name]; known && m.rank >= a.operationRank {
		a.operation, a.operationRank = op, m.rank
	}
}

// HasCounts reports whether the span has input and output counts, outside JSON and not both zero.
func (a *Attributes) HasCounts() bool {
	in, out := a.numbers[input], a.numbers[output]
	return in.OK() && out.OK() && in.N()+out.N() > 0
}

// IsUnfinishedStream reports whether the span is of a stream that has begun, and has no finish reason.
func (a *Attributes) IsUnfinishedStream() bool {
	return (a.has(firstChunk) || a.text(streamRequested) == "true" && a.hasUsage()) && !a.has(finishReason)
}

// has reports whether a has a text.
func (a *Attributes) has(f field) bool { return a.textRanks[f-numbers] != 0 }

// hasFromRow reports whether a has a text under a key that a row lists.
func (a *Attributes) hasFromRow(f field) bool { return a.textRanks[f-numbers] > byWords }

func (a *Attributes) text(f field) string { return a.texts[f-numbers] }

// textOf returns a string as it is, and a structured value as JSON.
func textOf(v *attribute.Value) string {
	if v.Type() == attribute.STRING {
		return v.AsString()
	}
	return v.String()
}
