package dialect

import (
	"math"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"

	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/jsonscan"
)

// maxCount is the largest believable number of tokens on one span.
const maxCount = 1e12

// Attributes holds the best spelling of each field among a span's attributes.
type Attributes struct {
	number   [numbers]figure.Count
	texts    [fields - numbers]string
	rank     [fields]uint8
	op       Operation
	opRank   uint8
	flags    Flags
	standard figure.Pair
	// The keys whose meaning goes beyond their field.
	kind, entity, json *entry
}

// Scan fills a, which must be zero, and reports whether the span is a GenAI
// span. It is apart from [Table.Read] so that other spans cost nothing more.
func (t *Table) Scan(list []attribute.KeyValue, a *Attributes) bool {
	found := t.scan(list, a)
	if a.flags&Repaired != 0 {
		// Start again, now knowing that the standard keys are not the producer's.
		*a = Attributes{flags: Repaired}
		t.scan(list, a)
	}
	return found
}

func (t *Table) scan(list []attribute.KeyValue, a *Attributes) (found bool) {
	for i := range list {
		kv := &list[i]
		if !t.mayHave(kv.Key) {
			continue
		}
		e := t.probe(kv.Key)
		if e == nil {
			continue
		}
		found = found || e.field != errorType
		if e.field < numbers {
			a.setNumber(e, &kv.Value)
			continue
		}
		text := kv.Value.AsString()
		if text == "" {
			if text = textOf(&kv.Value); text == "" {
				continue
			}
		}
		if e.field == kind {
			a.setOperation(e, text)
		}
		if e.rank < a.rank[e.field] {
			continue
		}
		a.rank[e.field], a.texts[e.field-numbers] = e.rank, text
		switch e.field {
		case kind:
			a.kind = e
		case entity:
			a.entity = e
		case usageJSON:
			a.json = e
		case repaired:
			a.flags |= Repaired
		}
	}
	return found
}

func (a *Attributes) setNumber(e *entry, v *attribute.Value) {
	c, integer := countOf(v)
	switch {
	case e.reported:
		a.flags |= Repaired
	case e.standard:
		if integer && e.field == input {
			a.standard.In = c
		} else if integer && e.field == output {
			a.standard.Out = c
		}
		if a.flags&Repaired != 0 {
			return
		}
	}
	if !c.OK() {
		if e.field.isUsage() {
			a.flags |= Invalid
		}
	} else if e.rank >= a.rank[e.field] {
		a.rank[e.field], a.number[e.field] = e.rank, c
	}
}

func (a *Attributes) setOperation(e *entry, name string) {
	for i := range e.kinds {
		if k := &e.kinds[i]; k.name == name && e.rank >= a.opRank {
			a.op, a.opRank = k.Operation, e.rank
			return
		}
	}
}

func (a *Attributes) has(f field) bool { return a.rank[f] != 0 }

func (a *Attributes) text(f field) string { return a.texts[f-numbers] }

// textOf returns a string as it is, and a structured value as JSON.
func textOf(v *attribute.Value) string {
	if v.Type() == attribute.STRING {
		return v.AsString()
	}
	return v.String()
}

func countOf(v *attribute.Value) (c figure.Count, integer bool) {
	switch v.Type() {
	case attribute.INT64:
		if n := v.AsInt64(); n <= maxCount {
			return figure.Of(n), true
		}
	case attribute.FLOAT64:
		c = wholeCount(v.AsFloat64())
	case attribute.STRING:
		c = parseCount(v.AsString())
	}
	return c, false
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

// ReadSpan scans and reads s into r, which must be zero. It reports whether s
// is a GenAI span.
func (t *Table) ReadSpan(s *Span, r *Reading) bool {
	var a Attributes
	if !t.Scan(s.Attributes, &a) {
		return false
	}
	t.Read(&a, s.Scope, r)
	r.SetOutcome(s.Status, s.DroppedAttributes)
	return true
}

// SetOutcome notes the span's status and how many attributes it lost, which
// matter for a tool, and for a call that lacks usage.
func (r *Reading) SetOutcome(status codes.Code, dropped int) {
	if status == codes.Error {
		r.Flags |= Failed
	}
	if dropped > 0 {
		r.Flags |= Truncated
	}
}

// Operation returns what a span does, going by the attributes it has so far.
func (t *Table) Operation(list []attribute.KeyValue) Operation {
	var a Attributes
	t.scan(list, &a)
	return a.operation()
}

// Read interprets scanned attributes into r, which must be zero.
func (t *Table) Read(a *Attributes, scope string, r *Reading) {
	r.Model, r.Provider, r.Agent = a.text(model), a.text(provider), a.text(agent)
	r.CallID, r.ResponseID = a.text(callID), a.text(responseID)
	r.Retry = a.number[retryIndex]
	a.readRole(r)
	if r.Model != "" {
		r.Flags |= NamesModel
	}
	if a.has(errorType) {
		r.Flags |= Failed
	}
	disjoint := a.json != nil && a.readBlocks(r.Role)
	r.Flags |= a.flags
	a.readUsage(r, disjoint, disjoint || t.leavesOutCache(a, scope, r))
	r.standard, r.Flat = a.standard, r.Shown
	if r.Flags&Repaired != 0 {
		r.Flat = a.standard
	}
}

func (a *Attributes) operation() Operation {
	op := a.op
	switch {
	case a.has(usageScope) && op.Role != Agent && op.Role != Tool && a.text(usageScope) == "cumulative":
		op.Role = Workflow
	case a.has(kind):
	case a.has(model):
		op.Role = Call
	case a.has(tool):
		op.Role = Tool
	}
	return op
}

func (a *Attributes) readRole(r *Reading) {
	op := a.operation()
	r.Role, r.Flags = op.Role, op.Flags
	switch r.Role {
	case Tool:
		a.readTool(r)
	case Agent:
		if r.Agent == "" {
			r.Agent = a.text(entity)
		}
	case Call:
		if r.Model == "" && a.entity != nil && a.entity.key == "genkit:name" {
			r.Provider, r.Model, _ = strings.Cut(a.text(entity), "/")
		}
	}
}

func (a *Attributes) readTool(r *Reading) {
	r.Tool = a.text(tool)
	// OpenLLMetry's LangChain tasks have the name of a class as their entity.
	if r.Tool == "" && a.entity != nil && (a.kind.key != operationKey || a.entity.key != "traceloop.entity.name") {
		r.Tool = a.text(entity)
	}
	if r.Tool == mergedTools {
		r.Role, r.Tool, r.CallID = None, "", ""
		return
	}
	if a.has(mcpMethod) {
		r.Flags |= MCP
	}
	for i := range len(r.Tool) {
		if c := r.Tool[i]; c == ' ' {
			r.Flags |= Spaced
		} else if isSeparator(rune(c)) {
			r.Flags |= Batch
		}
	}
	if strings.IndexByte(r.CallID, ',') >= 0 {
		r.Flags |= Batch
	}
}

func isSeparator(r rune) bool { return r == ',' || r == ';' }

// Split returns the names or ids of a batch, written as text or as an array.
func Split(list string) (parts []string) {
	for part := range strings.FieldsFuncSeq(list, isSeparator) {
		if part = strings.Trim(part, ` []"`); part != "" {
			parts = append(parts, part)
		}
	}
	return parts
}

func (t *Table) leavesOutCache(a *Attributes, scope string, r *Reading) bool {
	if a.number[cacheRead].N()+a.number[cacheWrite].N() == 0 {
		return false
	}
	for _, h := range t.habits {
		if h.scope == scope && strings.Contains(r.Model, h.model) && strings.Contains(r.Provider, h.provider) {
			return true
		}
	}
	return false
}

// readBlocks fills absent counters from JSON, and reports whether that JSON
// keeps cache and reasoning apart. Broken JSON gives nothing.
func (a *Attributes) readBlocks(role Role) (disjoint bool) {
	for i := range a.json.blocks {
		b := &a.json.blocks[i]
		if role != Call && !b.wrappers {
			continue
		}
		var found [numbers]figure.Count
		s := jsonscan.New(a.text(usageJSON))
		if !b.read(&s, b.path, &found) || s.Err() != nil {
			continue
		}
		disjoint = b.disjoint && !a.number[input].OK()
		for f, c := range found {
			if !a.number[f].OK() {
				a.number[f] = c
			}
		}
		break
	}
	return disjoint
}

func (b *block) read(s *jsonscan.Scanner, path []string, into *[numbers]figure.Count) (found bool) {
	for ok := s.Object(); ok; ok = s.NextField() {
		key := s.Key()
		if len(path) > 0 {
			if key == path[0] {
				return b.read(s, path[1:], into)
			}
		} else if f, ok := b.fields[key]; ok {
			into[f], found = parseCount(s.Text()), true
			continue
		}
		s.Skip()
	}
	return found
}
