// Package batch counts spans of many traces, which come in any order. It has the
// rules judge each trace and the matcher set them against each other, and adds them up.
package batch

import (
	"slices"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/period"
	"github.com/genaiusage/genaiusage/internal/rules"
	"github.com/genaiusage/genaiusage/internal/slab"
)

// Batch holds the facts of the spans that were added, and no other part of them.
type Batch struct {
	table  *dialect.Table
	groups grouping

	traces []*traceFacts
	byID   map[trace.TraceID]*traceFacts
	last   *traceFacts
	habits rules.Habits // of all traces
	size   Size
	survey survey

	recordSlab slab.Slab[record]
	traceSlab  slab.Slab[traceFacts]
}

// record is one span as it was added.
type record struct {
	dialect.Fact
	id, parent trace.SpanID
	groups     *groupValues
	previous   *record // in its trace
}

type traceFacts struct {
	id trace.TraceID
	period.Period
	last           *record
	spans          int
	habits         rules.Habits
	genAI, hasCall bool
	// sharesID is whether a survey has found one of its ids in another trace.
	sharesID bool
}

// records yields the spans of t, last added first.
func (t *traceFacts) records(yield func(*record) bool) {
	for r := t.last; r != nil; r = r.previous {
		if !yield(r) {
			return
		}
	}
}

func (t *traceFacts) has(test func(*record) bool) bool {
	for r := range t.records {
		if test(r) {
			return true
		}
	}
	return false
}

// New returns an empty Batch, which attributes each call to its values of the groupBy keys.
func New(table *dialect.Table, groupBy []string) *Batch {
	return &Batch{table: table, groups: grouping{keys: groupBy}, byID: map[trace.TraceID]*traceFacts{}}
}

// Reads reports whether [Batch.Add] has a use for an attribute, of a span, an event or a resource.
func (b *Batch) Reads(key string) bool {
	return b.table.Reads(key) || dialect.OnlyReadWhole(attribute.Key(key)) || slices.Contains(b.groups.keys, key) ||
		key == string(semconv.ServiceNameKey)
}

// Size counts what has been added.
type Size struct{ Traces, Spans, Calls, Tools, Receipts int }

func (s *Size) add(f *dialect.Fact) {
	s.Spans++
	if f.Has(dialect.IsReceipt) {
		s.Receipts++
	}
	switch f.Role {
	case dialect.Call:
		s.Calls++
	case dialect.Tool:
		s.Tools++
	}
}

// Size returns about how much there will be to report on. Only the traces that
// have a GenAI span count.
func (b *Batch) Size() Size { return b.size }

// Expect makes room for so many more spans.
func (b *Batch) Expect(spans int) { b.recordSlab.Reserve(spans) }

// Read returns what a span says, and does not add it.
func (b *Batch) Read(s *dialect.Span) (f dialect.Fact) {
	b.table.ReadWhole(s, &f)
	return f
}

// Add takes in a span.
func (b *Batch) Add(s *dialect.Span) {
	r := b.recordSlab.New()
	b.table.ReadWhole(s, &r.Fact)
	r.id, r.parent, r.groups = s.SpanID, s.ParentID, b.groups.valuesOf(s)

	t := b.traceOf(s.TraceID, r.Period)
	r.previous, t.last = t.last, r
	t.Start, t.End = min(t.Start, r.Start), max(t.End, r.End)
	t.spans++
	t.hasCall = t.hasCall || r.Role == dialect.Call

	if !t.genAI && r.Has(dialect.GenAI) {
		t.genAI, b.size.Traces, b.size.Spans = true, b.size.Traces+1, b.size.Spans+t.spans-1
	}
	if t.genAI {
		b.size.add(&r.Fact)
	}
	t.habits.Learn(&r.Fact)
	b.habits.Learn(&r.Fact)
	b.survey.add(&r.Fact)
}

func (b *Batch) traceOf(id trace.TraceID, first period.Period) *traceFacts {
	if b.last != nil && b.last.id == id {
		return b.last
	}
	b.last = b.byID[id]
	if b.last == nil {
		b.last = b.traceSlab.New()
		b.last.id, b.last.Period = id, first
		b.byID[id], b.traces = b.last, append(b.traces, b.last)
	}
	return b.last
}
