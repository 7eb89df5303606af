package tracefile

import (
	"hash/maphash"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage"
)

// This file finds the spans that several exports share. A backend answers a search with whole
// traces, so its answers for two services or two days overlap, although it holds each span once.
// A span that is repeated within one export was really sent twice, and is left for the rules.

// export is an input, or one of a backend's answers in it, which count from 1.
type export struct {
	input  string
	answer int
}

// overlap remembers which export was the first to have each span.
type overlap struct {
	seed  maphash.Seed
	owner map[spanHash]exportHash
	// The spans of the current export join owner only when another begins, which spares a single large file the map.
	current exportHash
	spans   []spanHash
}

type (
	spanHash   uint64
	exportHash uint64
)

func newOverlap() *overlap {
	return &overlap{seed: maphash.MakeSeed(), owner: map[spanHash]exportHash{}}
}

func (o *overlap) begin(e export) {
	for _, span := range o.spans {
		o.owner[span] = o.current
	}
	o.current, o.spans = exportHash(maphash.Comparable(o.seed, e)), o.spans[:0]
}

// claim gives a span to the current export, unless another has it, and reports whether it did.
func (o *overlap) claim(s *genaiusage.Span) bool {
	if !s.SpanID.IsValid() {
		return true
	}
	// A span that was exported before it had ended, or before a repair, is another record.
	type record struct {
		trace           trace.TraceID
		span            trace.SpanID
		end, attributes int64
	}
	span := spanHash(maphash.Comparable(o.seed, record{s.TraceID, s.SpanID, s.End.UnixNano(), int64(len(s.Attributes))}))
	if owner, isOwned := o.owner[span]; isOwned {
		return owner == o.current
	}
	o.spans = append(o.spans, span)
	return true
}

func (r *reading) beginAnswer() {
	if r.overlap == nil {
		r.overlap = newOverlap()
	}
	r.answers++
	r.overlap.begin(export{r.name, r.answers})
}
