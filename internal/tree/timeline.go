package tree

import (
	"sort"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/period"
)

// SplitAt divides a timeline, which is a list in end order, into what had ended
// by a time and what had not.
func SplitAt[T interface{ Ended() int64 }](timeline []T, time int64) (before, after []T) {
	if len(timeline) == 0 || timeline[len(timeline)-1].Ended() <= time {
		return timeline, nil // as for a span that has just ended
	}
	i := sort.Search(len(timeline), func(i int) bool { return timeline[i].Ended() > time })
	return timeline[:i], timeline[i:]
}

// First returns the first n items of list, or all of them.
func First[T any](list []T, n int) []T { return list[:min(len(list), n)] }

// Last returns the last n items of list, or all of them.
func Last[T any](list []T, n int) []T { return list[max(0, len(list)-n):] }

// Link is a span of any trace, with its parent's id.
type Link struct {
	Trace        trace.TraceID
	Span, Parent trace.SpanID
	period.Period
}

// ChildrenFirst returns the positions of spans in end order, but with each span
// after its children. The spans may be of many traces.
func ChildrenFirst(spans []Link) []int32 {
	type key struct {
		trace trace.TraceID
		span  trace.SpanID
	}
	positions := make(map[key]int32, len(spans))
	for i, s := range spans {
		if s.Span.IsValid() {
			positions[key{s.Trace, s.Span}] = int32(i)
		}
	}
	t := Tree{Nodes: make([]Node, len(spans))}
	for i, s := range spans {
		parent, ok := positions[key{s.Trace, s.Parent}]
		if !ok {
			parent = None
		}
		t.Nodes[i] = Node{Parent: parent, Period: s.Period}
	}
	t.Arrange()
	return t.Order
}
