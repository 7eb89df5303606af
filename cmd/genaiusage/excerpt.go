package main

import (
	"slices"

	"github.com/genaiusage/genaiusage"
)

// excerpt is a part of a trace's tree.
type excerpt struct {
	Spans []genaiusage.SpanUsage
	// Omitted counts the rest.
	Omitted int
}

const maxAncestors, maxExcerpt = 4, 24

// excerptOf returns a small trace whole. Of a large one it returns the span of f, its nearest
// ancestors, the spans that follow it, and the span that it is related to.
func excerptOf(spans []genaiusage.SpanUsage, f *genaiusage.Finding) excerpt {
	if len(spans) <= maxExcerpt {
		return excerpt{Spans: slices.Clone(spans)}
	}
	position := func(ref genaiusage.SpanRef) int {
		return slices.IndexFunc(spans, func(s genaiusage.SpanUsage) bool { return s.Span == ref })
	}
	offender := max(position(f.Span), 0)
	kept := []int{offender}
	for i := offender - 1; i >= 0 && len(kept) <= maxAncestors; i-- {
		if spans[i].Depth < spans[kept[len(kept)-1]].Depth {
			kept = append(kept, i)
		}
	}
	if related := position(f.Related); related >= 0 {
		kept = append(kept, related)
	}
	for i := offender + 1; i < len(spans) && len(kept) < maxExcerpt; i++ {
		kept = append(kept, i)
	}
	slices.Sort(kept)
	var e excerpt
	for _, i := range slices.Compact(kept) {
		e.Spans = append(e.Spans, spans[i])
	}
	e.Omitted = len(spans) - len(e.Spans)
	return e
}
