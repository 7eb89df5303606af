package engine

import (
	"slices"

	"go.opentelemetry.io/otel/trace"
)

// childrenFirst appends to order the indices of parents, rearranged as little as
// puts each after its children. A root has the parent -1. One span of each cycle
// is made a root, and returned in cut. waiting is scratch, as long as parents.
func childrenFirst(order, parents, waiting []int32) (_, cut []int32) {
	clear(waiting)
	for _, p := range parents {
		if p >= 0 {
			waiting[p]++
		}
	}
	// emit takes i, and then each ancestor that was passed over and is now ready.
	emit := func(i, reached int32) {
		for i >= 0 && i <= reached && waiting[i] == 0 {
			order, waiting[i] = append(order, i), -1
			if i = parents[i]; i >= 0 {
				waiting[i]--
			}
		}
	}
	last := int32(len(parents) - 1)
	for i := range last + 1 {
		emit(i, i)
	}
	for i := last; i >= 0; i-- {
		if waiting[i] > 0 {
			p := parents[i]
			parents[i], cut = -1, append(cut, i)
			waiting[p]--
			emit(p, last)
		}
	}
	return order, cut
}

// Order returns the indices of spans, rearranged as little as puts each after
// its children.
func Order(spans []IDs) []int32 {
	type key struct {
		trace trace.TraceID
		span  trace.SpanID
	}
	index := make(map[key]int32, len(spans))
	for i, s := range slices.Backward(spans) {
		if s.Span.IsValid() {
			index[key{s.Trace, s.Span}] = int32(i) + 1
		}
	}
	scratch := make([]int32, 3*len(spans))
	order, parents, waiting := scratch[:0], scratch[len(spans):2*len(spans)], scratch[2*len(spans):]
	for i, s := range spans {
		parents[i] = index[key{s.Trace, s.Parent}] - 1
	}
	order, _ = childrenFirst(order, parents, waiting)
	return order
}
