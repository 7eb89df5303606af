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
		for d := range b.chunks(clustersOf(b.traces)) {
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

// chunk is consecutive traces that one goroutine judges. It keeps its memory from one use to the next.
type chunk struct {
	traces []*traceFacts
	spans  int
	// judged is by position in traces, and nil for a member of a cluster.
	judged []*Trace
	// clustered holds the members of the clusters that begin here.
	clustered  []*Trace
	workspaces [chunkTraces]workspace
}

// A chunk is full at either bound.
const chunkTraces, chunkSpans = 16, 512

// spareChunks spares a caller who checks one small trace after another most of the allocation.
var spareChunks = sync.Pool{New: func() any { return new(chunk) }}

// chunks yields every trace, judged. Each chunk is valid until the next is asked for.
func (b *Batch) chunks(clusters map[*traceFacts][]*traceFacts) iter.Seq[*chunk] {
	return func(yield func(*chunk) bool) {
		d, _ := spareChunks.Get().(*chunk)
		rest := d.fill(b.traces)
		if len(rest) == 0 {
			if yield(d.judge(b, clusters)); d.spans <= 2*chunkSpans {
				spareChunks.Put(d)
			}
			return
		}
		b.judgeAhead(clusters, []*chunk{d}, yield)
	}
}

func (b *Batch) judgeAhead(clusters map[*traceFacts][]*traceFacts, spare []*chunk, yield func(*chunk) bool) {
	var queue ahead.Queue[*chunk]
	defer queue.Discard()
	for rest := b.traces; len(rest) > 0 || !queue.IsEmpty(); {
		for len(rest) > 0 && !queue.IsFull() {
			if len(spare) == 0 {
				spare = append(spare, new(chunk))
			}
			d := spare[len(spare)-1]
			spare, rest = spare[:len(spare)-1], d.fill(rest)
			queue.Start(func() *chunk { return d.judge(b, clusters) })
		}
		d := queue.Take()
		if !yield(d) {
			return
		}
		if d.spans <= 2*chunkSpans { // or each chunk would come to hold the memory of the largest trace
			spare = append(spare, d)
		}
	}
}

// fill takes the first traces, and returns the rest.
func (d *chunk) fill(traces []*traceFacts) []*traceFacts {
	n := 0
	for d.spans = 0; n < min(len(traces), chunkTraces) && d.spans < chunkSpans; n++ {
		d.spans += traces[n].spans
	}
	d.traces = traces[:n]
	return traces[n:]
}

func (d *chunk) judge(b *Batch, clusters map[*traceFacts][]*traceFacts) *chunk {
	d.judged, d.clustered = d.judged[:0], d.clustered[:0]
	for i, t := range d.traces {
		var alone *Trace
		switch cluster := clusters[t]; {
		case cluster == nil:
			alone = &d.workspaces[i].judge(d.traces[i:i+1], b)[0]
		case cluster[0] == t:
			members := d.workspaceFor(i, cluster).judge(cluster, b)
			for i := range members {
				d.clustered = append(d.clustered, &members[i])
			}
		}
		d.judged = append(d.judged, alone)
	}
	return d
}

// workspaceFor returns one that lasts until the cluster which begins at position i has had its last turn.
func (d *chunk) workspaceFor(i int, cluster []*traceFacts) *workspace {
	if slices.Contains(d.traces[i:], cluster[len(cluster)-1]) {
		return &d.workspaces[i]
	}
	return new(workspace)
}
