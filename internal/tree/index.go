package tree

import (
	"slices"

	"go.opentelemetry.io/otel/trace"
)

// Index finds the spans of a trace by id. The zero Index is empty.
type Index struct {
	// IDs holds the ids in the order that they were added.
	IDs []trace.SpanID

	positions map[trace.SpanID]int32 // nil while a scan is faster
}

const maxScanned = 64

// Add appends an id, and returns its position.
func (x *Index) Add(id trace.SpanID) int32 {
	position := int32(len(x.IDs))
	x.IDs = append(x.IDs, id)
	switch {
	case x.positions != nil:
		x.positions[id] = position
	case len(x.IDs) > maxScanned:
		x.positions = make(map[trace.SpanID]int32, cap(x.IDs))
		for i, id := range x.IDs {
			x.positions[id] = int32(i)
		}
	}
	return position
}

// Find returns the last position of an id, or [None]. The zero id is nobody's own.
func (x *Index) Find(id trace.SpanID) int32 {
	if id == (trace.SpanID{}) {
		return None
	}
	if x.positions != nil {
		if position, ok := x.positions[id]; ok {
			return position
		}
		return None
	}
	i := len(x.IDs) - 1
	for i > None && x.IDs[i] != id {
		i--
	}
	return int32(i)
}

// Reset empties x, and makes room for n ids.
func (x *Index) Reset(n int) { x.IDs, x.positions = slices.Grow(x.IDs[:0], n), nil }
