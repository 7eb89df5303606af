package engine

import (
	"slices"

	"go.opentelemetry.io/otel/trace"
)

// childrenFirst returns the indices of parents, rearranged as little as
// puts each after its children. A root has the parent -1. One span of each cycle
// is made a root, and returned in cut. scratch is twice as many zeros as parents.
func childrenFirst(parents, scratch []int32) (order, cut []int32) {
	waiting, order := scratch[:len(parents)], scratch[len(parents):len(parents)]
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
	above := scratch[:len(spans)]
	for i, id := range spans {
		above[i] = index[ID{id.Trace, parents[i]}] - 1
	}
	order, _ := childrenFirst(above, scratch[len(spans):])
	return order
}
