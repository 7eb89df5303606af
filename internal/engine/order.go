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
// its children. parents holds the parent of each.
func Order(spans []ID, parents []trace.SpanID) []int32 {
	index := make(map[ID]int32, len(spans))
	for i, id := range slices.Backward(spans) {
		if id.Span.IsValid() {
			index[id] = int32(i) + 1
		}
	}
	scratch := make([]int32, 3*len(spans))
	order, above, waiting := scratch[:0], scratch[len(spans):2*len(spans)], scratch[2*len(spans):]
	for i, id := range spans {
		above[i] = index[ID{id.Trace, parents[i]}] - 1
	}
	order, _ = childrenFirst(order, above, waiting)
	return order
}
