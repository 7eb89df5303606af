package live

import (
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/slab"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// storage lets a shard remember traces without allocating for each.
//
// An open trace grows in a buffer, and the few buffers that are in use stay in the
// CPU's cache. When the trace finishes, its spans are copied to a shelf beside those
// of other traces, and its buffer goes to the next. Finished traces are forgotten
// oldest first, so shelves come free one after the other.
type storage struct {
	logs         slab.Slab[traceLog]
	spareLogs    []*traceLog
	spareBuffers []spans
	filling      *shelf
	spareShelves []*shelf
}

type shelf struct {
	spans
	traces int
}

const (
	// maxShelved is the size of the largest trace that goes on a shelf. A larger
	// one stays in its buffer, and so does not leave it to a small one.
	maxShelved = 64
	shelfSize  = 2 * maxShelved
	// These bound what is kept for reuse, beyond the cap.
	maxSpareBuffers, maxSpareShelves = 16, 4
)

func (s *storage) newLog(id trace.TraceID) *traceLog {
	log, ok := pop(&s.spareLogs)
	if !ok {
		log = s.logs.New()
	}
	log.id = id
	log.spans, _ = pop(&s.spareBuffers)
	return log
}

func pop[T any](list *[]T) (last T, ok bool) {
	n := len(*list) - 1
	if n < 0 {
		return last, false
	}
	last, (*list)[n], *list = (*list)[n], last, (*list)[:n]
	return last, true
}

// recycle takes back all that a forgotten trace had.
func (s *storage) recycle(log *traceLog) {
	s.vacate(log)
	*log = traceLog{}
	s.spareLogs = append(s.spareLogs, log)
}

// vacate takes back the shelf space or the buffer of a trace.
func (s *storage) vacate(log *traceLog) {
	switch sh := log.shelf; {
	case sh == nil && len(log.nodes) <= maxShelved && len(s.spareBuffers) < maxSpareBuffers:
		s.spareBuffers = append(s.spareBuffers, log.emptied())
	case sh != nil:
		sh.traces--
		s.reclaim(sh)
	}
	log.shelf = nil
}

func (s *storage) reclaim(sh *shelf) {
	if sh.traces == 0 && sh != s.filling && len(s.spareShelves) < maxSpareShelves {
		sh.spans = sh.emptied()
		s.spareShelves = append(s.spareShelves, sh)
	}
}

// emptied returns the memory of s with nothing in it.
func (s *spans) emptied() spans {
	return spans{tree.Index{IDs: s.index.IDs[:0]}, s.nodes[:0], s.records[:0]}
}

// copyTo appends the spans of s to those of to, and returns the copy.
func (s *spans) copyTo(to *spans) spans {
	nodes, records := len(to.nodes), len(to.records)
	to.index.IDs, to.nodes, to.records = append(to.index.IDs, s.index.IDs...), append(to.nodes, s.nodes...), append(to.records, s.records...)
	return spans{tree.Index{IDs: to.index.IDs[nodes:]}, to.nodes[nodes:], to.records[records:]}
}

func (s *storage) shelve(log *traceLog) {
	if len(log.nodes) > maxShelved {
		return
	}
	if s.filling == nil || len(s.filling.nodes)+len(log.nodes) > shelfSize {
		s.startShelf()
	}
	shelved := log.copyTo(&s.filling.spans)
	s.vacate(log)
	log.spans, log.shelf = shelved, s.filling
	s.filling.traces++
}

func (s *storage) startShelf() {
	full := s.filling
	next, ok := pop(&s.spareShelves)
	if !ok {
		next = &shelf{spans: spans{
			tree.Index{IDs: make([]trace.SpanID, 0, shelfSize)}, make([]node, 0, shelfSize), make([]record, 0, shelfSize),
		}}
	}
	if s.filling = next; full != nil {
		s.reclaim(full)
	}
}

// unshelve gives a finished trace a buffer again, for a span that comes late.
func (s *storage) unshelve(log *traceLog) {
	if log.shelf == nil {
		return
	}
	buffer, _ := pop(&s.spareBuffers)
	reopened := log.copyTo(&buffer)
	s.vacate(log)
	log.spans = reopened
}
