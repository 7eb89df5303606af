package engine

import (
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"go.opentelemetry.io/otel/trace"
)

// defaultMaxSpans is the default cap on the spans that a [Tracker] remembers.
const defaultMaxSpans = 1 << 17

// MinSpans is the least cap.
const MinSpans = 8

// TrackerOptions say how a [Tracker] is driven.
type TrackerOptions struct {
	MaxSpans int
	// EndsOnly is for a driver that sees no starts. A span is then open from
	// when a child names it, and finished traces may use all the room.
	EndsOnly bool
	// WantsInfo is whether findings that raise no event are handed over too.
	WantsInfo bool
}

// Stats counts what a [Tracker] has done.
type Stats struct {
	Spans, Findings int64
	Evictions       int64 // open traces dropped for room
	Expired         int64 // open traces dropped as idle
	Trimmed         int64 // ended spans of open traces dropped for room
	Tracked         int64 // spans remembered now
}

// Tracker judges spans as they end. It is safe for concurrent use.
type Tracker struct {
	opts   TrackerOptions
	shards []shard
	salt   [2]uint64
	// pool is the room that is no shard's own, so that one trace can use most
	// of the cap.
	pool atomic.Int64
	// evicted is set by the first eviction.
	evicted atomic.Bool
}

type shard struct {
	mu sync.Mutex
	*Tracker
	judge judge

	traces         map[trace.TraceID]*traceState
	buckets        []*node
	open, finished traceList
	brief          traceList   // finished traces that are kept only for a moment
	largest        *traceState // the open trace with most to trim
	spareNodes     *node
	spareTraces    *traceState
	spares         int
	size, own      int // nodes held, and room that needs no loan
	borrowed       int
	now            int64
	stats          Stats

	_ [64]byte // keeps neighbours' locks off one cache line
}

// tracked is what a [Tracker] keeps about a trace.
type tracked struct {
	list         *traceList
	older, newer *traceState
	open, closed int // closed counts from the last trim
	touched      int64
	habits       habits
	host         trace.TracerProvider
	hasUsage     bool
	// expectsCalls is whether it has a total that no call explains yet, as when
	// a stream is returned before it is read.
	expectsCalls bool
}

const (
	shardCount = 16
	loan       = 64

	// minBuckets leaves the index so sparse that a search seldom takes a branch.
	minBuckets = 512
	// briefSpans is a shard's room for traces that a late span is unlikely to
	// change. It is small, to stay in the CPU's cache and out of the collector's way.
	briefSpans = 32
)

// NewTracker returns a Tracker that applies cfg.
func NewTracker(cfg *Config, opts TrackerOptions) *Tracker {
	if opts.MaxSpans <= 0 {
		opts.MaxSpans = defaultMaxSpans
	}
	count, own := 1, max(opts.MaxSpans, MinSpans)
	if !opts.EndsOnly && own >= 8*loan*shardCount {
		count, own = shardCount, own/8/shardCount
	}
	t := &Tracker{opts: opts, shards: make([]shard, count), salt: [2]uint64{rand.Uint64(), rand.Uint64()}}
	t.pool.Store(int64(max(opts.MaxSpans-count*own, 0)))
	for i := range t.shards {
		s := &t.shards[i]
		s.Tracker, s.own, s.judge = t, own, judge{cfg: cfg, streaming: true}
	}
	t.Clear()
	return t
}

// Evicted reports whether an open trace was ever dropped for room.
func (t *Tracker) Evicted() bool { return t.evicted.Load() }

// Stats returns the counts so far.
func (t *Tracker) Stats() (sum Stats) {
	t.each(func(s *shard) {
		sum.Spans += s.stats.Spans
		sum.Findings += s.stats.Findings
		sum.Evictions += s.stats.Evictions
		sum.Expired += s.stats.Expired
		sum.Trimmed += s.stats.Trimmed
		sum.Tracked += int64(s.size)
	})
	return sum
}

// Advance sets the clock, and forgets the traces last touched before idleSince.
func (t *Tracker) Advance(now, idleSince int64) {
	t.each(func(s *shard) {
		s.now = now
		for _, list := range [...]*traceList{&s.finished, &s.open} {
			for list.oldest != nil && list.oldest.touched < idleSince {
				if list == &s.open {
					s.stats.Expired++
				}
				s.drop(list.oldest)
			}
		}
	})
}

// Clear forgets every trace.
func (t *Tracker) Clear() {
	t.each(func(s *shard) {
		s.traces, s.buckets = map[trace.TraceID]*traceState{}, make([]*node, minBuckets)
		s.open, s.finished, s.brief, s.largest, s.size = traceList{}, traceList{}, traceList{}, nil, 0
		s.spareNodes, s.spareTraces, s.spares = nil, nil, 0
	})
}

func (t *Tracker) each(visit func(*shard)) {
	for i := range t.shards {
		s := &t.shards[i]
		s.mu.Lock()
		visit(s)
		s.mu.Unlock()
	}
}

func (t *Tracker) mix(id *trace.TraceID, span uint64) uint64 {
	hi, lo := bits.Mul64(binary.BigEndian.Uint64(id[:8])^span^t.salt[0], binary.BigEndian.Uint64(id[8:])^t.salt[1])
	return hi ^ lo
}

func (t *Tracker) lock(id *ID) *shard {
	s := &t.shards[t.mix(&id.Trace, 0)&uint64(len(t.shards)-1)]
	s.mu.Lock()
	return s
}

func (s *shard) bucket(id *trace.TraceID, span trace.SpanID) **node {
	return &s.buckets[s.mix(id, spanKey(span))&uint64(len(s.buckets)-1)]
}

func (s *shard) find(id *trace.TraceID, span trace.SpanID) *node {
	n := *s.bucket(id, span)
	for n != nil && (n.id != span || n.trace.id != *id) {
		n = n.next
	}
	return n
}

// enter returns the node of a span, linked to its parent. n is that node, if
// there is one.
func (s *shard) enter(id *ID, parentID trace.SpanID, n *node) *node {
	if n != nil && n.is(read) {
		return n
	}
	if s.size+2 > s.own+s.borrowed {
		s.makeRoom()
		n = s.find(&id.Trace, id.Span)
	}
	var t *traceState
	parent := s.find(&id.Trace, parentID)
	switch {
	case parent != nil:
		t = parent.trace
	case n != nil:
		t = n.trace
	default:
		t = s.traceOf(id.Trace)
	}
	if parent == nil && spanKey(parentID) != 0 && parentID != id.Span {
		if parent = s.add(t, parentID); s.opts.EndsOnly {
			parent.state = open
			t.open++
		}
	}
	if n == nil {
		n = s.add(t, id.Span)
	}
	if parent != nil && parent != n {
		parent.state |= parental
		n.setParent(parent)
	}
	return n
}

func (s *shard) traceOf(id trace.TraceID) *traceState {
	t := s.traces[id]
	if t != nil {
		return t
	}
	if t = s.spareTraces; t != nil {
		s.spareTraces, t.newer = t.newer, nil
	} else {
		t = new(traceState)
	}
	t.id, s.traces[id] = id, t
	return t
}

func (s *shard) add(t *traceState, id trace.SpanID) *node {
	n := s.spareNodes
	if n != nil {
		s.spareNodes, n.next = n.next, nil
		s.spares--
	} else {
		n = new(node)
	}
	n.id, n.trace = id, t
	t.nodes = append(t.nodes, n)
	if t.list != nil {
		t.list.size++
	}
	if s.size++; s.size > len(s.buckets)/2 {
		old := s.buckets
		s.buckets = make([]*node, 2*len(old))
		for _, m := range old {
			for m != nil {
				next := m.next
				s.index(m)
				m = next
			}
		}
	}
	s.index(n)
	return n
}

// index makes n findable, unless its id is zero and so is nobody's own.
func (s *shard) index(n *node) {
	if spanKey(n.id) != 0 {
		b := s.bucket(&n.trace.id, n.id)
		n.next, *b = *b, n
	}
}

func (s *shard) remove(n *node) {
	if spanKey(n.id) != 0 {
		b := s.bucket(&n.trace.id, n.id)
		for *b != n {
			b = &(*b).next
		}
		*b = n.next
	}
	s.size--
	s.judge.release(n)
	if n.is(genAI) {
		n.record = record{}
	}
	n.trace, n.next, n.up, n.homeAt = nil, nil, nil, nil
	n.state, n.via, n.role, n.flags, n.why, n.raised = 0, 0, 0, 0, 0, 0
	if s.spares < s.own {
		n.next, s.spareNodes = s.spareNodes, n
		s.spares++
	}
}

// close notes that n has ended, which may finish its trace.
func (s *shard) close(n *node) {
	t := n.trace
	if n.is(open) {
		n.state &^= open
		t.open--
	}
	if t.open == 0 && !t.hasUsage {
		s.drop(t)
		return
	}
	s.touch(t)
	if t.open > 0 && (s.largest == nil || t.closed > s.largest.closed) {
		s.largest = t
	}
}

// touch makes t the newest of the open traces, or of the finished ones.
func (s *shard) touch(t *traceState) {
	list := &s.open
	if t.open == 0 {
		if list = &s.brief; t.expectsCalls || s.opts.EndsOnly {
			list = &s.finished
		}
		if s.largest == t {
			s.largest = nil
		}
	}
	if t.touched = s.now; list.newest != t {
		t.unlist()
		list.push(t)
	}
	for s.brief.size > briefSpans && s.brief.oldest != s.brief.newest {
		s.drop(s.brief.oldest)
	}
}

// maxReused bounds the lists that a spare trace holds on to.
const maxReused = 128

func (s *shard) drop(t *traceState) {
	t.unlist()
	delete(s.traces, t.id)
	if s.largest == t {
		s.largest = nil
	}
	for _, n := range t.nodes {
		s.remove(n)
	}
	s.repay()
	if cap(t.nodes) > maxReused || s.spares >= s.own {
		return
	}
	for _, list := range t.lists() {
		*list = (*list)[:0]
	}
	clear(t.habits)
	t.tracked = tracked{newer: s.spareTraces, habits: t.habits}
	s.spareTraces = t
}

func (t *traceState) lists() [5]*[]*node {
	return [...]*[]*node{&t.nodes, &t.calls, &t.tools, &t.tagged, &t.wrappers}
}
