package batch

import (
	"bytes"
	"cmp"
	"iter"
	"slices"
	"sync"

	"github.com/genaiusage/genaiusage/internal/ahead"
)

// Traces judges the spans that have been added, and yields each trace in start
// order. A Trace is valid until the next is asked for.
func (b *Batch) Traces() iter.Seq[*Trace] {
	return func(yield func(*Trace) bool) {
		b.sort()
		b.completeEvidence()
		early := map[*traceFacts]*Trace{} // judged before their turn, with their clusters
		for d := range b.dockets(clustersOf(b.traces)) {
			for _, t := range d.clustered {
				early[t.facts] = t
			}
			for i, facts := range d.traces {
				t := cmp.Or(early[facts], d.judged[i])
				if delete(early, facts); !yield(t) {
					return
				}
			}
		}
	}
}

func (b *Batch) sort() {
	slices.SortFunc(b.traces, func(s, t *traceFacts) int {
		if s.Start != t.Start {
			return cmp.Compare(s.Start, t.Start)
		}
		return bytes.Compare(s.id[:], t.id[:])
	})
}

// docket is consecutive traces that one goroutine judges. It keeps its memory from one use to the next.
type docket struct {
	traces []*traceFacts
	spans  int
	// judged is by position in traces, and nil for a member of a cluster.
	judged []*Trace
	// clustered holds the members of the clusters that begin here.
	clustered []*Trace
	sittings  [docketTraces]sitting
}

// A docket is full at either bound.
const docketTraces, docketSpans = 16, 512

// spareDockets spares a caller who checks one small trace after another most of the allocation.
var spareDockets = sync.Pool{New: func() any { return new(docket) }}

// dockets yields every trace, judged. Each docket is valid until the next is asked for.
func (b *Batch) dockets(clusters map[*traceFacts][]*traceFacts) iter.Seq[*docket] {
	return func(yield func(*docket) bool) {
		d, _ := spareDockets.Get().(*docket)
		rest := d.fill(b.traces)
		if len(rest) == 0 {
			if yield(d.judge(b, clusters)); d.spans <= 2*docketSpans {
				spareDockets.Put(d)
			}
			return
		}
		b.judgeAhead(clusters, []*docket{d}, yield)
	}
}

func (b *Batch) judgeAhead(clusters map[*traceFacts][]*traceFacts, spare []*docket, yield func(*docket) bool) {
	var queue ahead.Queue[*docket]
	defer queue.Discard()
	for rest := b.traces; len(rest) > 0 || !queue.IsEmpty(); {
		for len(rest) > 0 && !queue.IsFull() {
			if len(spare) == 0 {
				spare = append(spare, new(docket))
			}
			d := spare[len(spare)-1]
			spare, rest = spare[:len(spare)-1], d.fill(rest)
			queue.Start(func() *docket { return d.judge(b, clusters) })
		}
		d := queue.Take()
		if !yield(d) {
			return
		}
		if d.spans <= 2*docketSpans { // or each docket would come to hold the memory of the largest trace
			spare = append(spare, d)
		}
	}
}

// fill takes the first traces, and returns the rest.
func (d *docket) fill(traces []*traceFacts) []*traceFacts {
	n := 0
	for d.spans = 0; n < min(len(traces), docketTraces) && d.spans < docketSpans; n++ {
		d.spans += traces[n].spans
	}
	d.traces = traces[:n]
	return traces[n:]
}

func (d *docket) judge(b *Batch, clusters map[*traceFacts][]*traceFacts) *docket {
	d.judged, d.clustered = d.judged[:0], d.clustered[:0]
	for i, t := range d.traces {
		var alone *Trace
		switch cluster := clusters[t]; {
		case cluster == nil:
			alone = &d.sittings[i].judge(d.traces[i:i+1], b)[0]
		case cluster[0] == t:
			members := new(sitting).judge(cluster, b)
			for i := range members {
				d.clustered = append(d.clustered, &members[i])
			}
		}
		d.judged = append(d.judged, alone)
	}
	return d
}
