package live

import (
	"hash/maphash"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/rules"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// shelf holds the stubs, oldest first. Nearly every stub is written once, and never looked at again.
type shelf struct {
	stubs queue[stub]
	// These hold the spans of the stubs, under the same numbers. The garbage collector need not read spans.
	spans    queue[stubSpan]
	pointers queue[stubPointers]
	// latest has the number, plus one, of the last stub of each bucket of trace ids, which leads
	// to the one before. A map would have to be told of each stub that is forgotten.
	latest []int64
	// tracked counts the spans of the stubs that are not gone.
	room, tracked int
}

// stub is what a finished trace leaves, in case a span comes late.
type stub struct {
	id       trace.TraceID
	before   int64 // as in latest
	finished time.Duration
	// whole stands in for the spans, if the trace has more to remember than those.
	whole *traceLog
	// from and to are the numbers of its spans, which are in the order of the records.
	from, to int64
	room     int32
	// revivals is how often the trace has gone on, and isGone whether it has done so since.
	revivals int32
	isGone   bool
}

type stubSpan struct {
	id, parent trace.SpanID
	dialect.Scalars
	state                    state
	hasParent, countedAsItIs bool
}

type stubPointers struct {
	labels   *dialect.Labels
	details  *dialect.Details
	notes    *notes
	origin   *Origin
	delivery *Delivery
}

// The room that these take, in spans.
const roomOfStub, roomOfNotes, roomOfWholeSpan = 1, 2, 2

// maxRevivals keeps a trace that finishes after each of its spans from being copied each time.
const maxRevivals = 2

func (t *traceLog) fitsInStub() bool {
	return !t.resumes && !t.forgotten && t.raised == nil && t.credit.sum == figure.Sum{} && t.revivals <= maxRevivals
}

// hasClaimOverChild reports whether a late span may be under usage, though its parent has none.
func (t *traceLog) hasClaimOverChild() bool {
	for p := range t.records {
		if r := &t.records[p]; t.nodes[r.node].hasChild && rules.IsClaim(&r.Fact) {
			return true
		}
	}
	return false
}

// add leaves a stub of a trace, with its claims or with all its spans.
func (sh *shelf) add(log *traceLog, keepsAll bool, now time.Duration) {
	st := sh.stubs.push()
	*st = stub{id: log.id, finished: now, from: sh.spans.next, room: roomOfStub, revivals: log.revivals}
	if log.fitsInStub() {
		sh.addSpans(st, log, keepsAll || log.hasClaimOverChild())
	} else {
		st.whole, st.room = log, roomOfStub+roomOfWholeSpan*int32(len(log.nodes))
	}
	st.to = sh.spans.next
	sh.room, sh.tracked = sh.room+int(st.room), sh.tracked+st.spans()
	sh.index(sh.stubs.next - 1)
}

// bucketsForStub leaves most buckets empty, so that a new trace is seldom compared with a stub.
const bucketsForStub = 4

var bucketSeed = maphash.MakeSeed()

func (sh *shelf) bucket(id *trace.TraceID) *int64 {
	return &sh.latest[maphash.Bytes(bucketSeed, id[:])&uint64(len(sh.latest)-1)]
}

// index files the stubs from a number on, or all of them if they need more buckets.
func (sh *shelf) index(from int64) {
	if bucketsForStub*(sh.stubs.next-sh.stubs.first) > int64(len(sh.latest)) {
		sh.latest, from = make([]int64, max(2*len(sh.latest), pageSize)), sh.stubs.first
	}
	for number := from; number < sh.stubs.next; number++ {
		st := sh.stubs.at(number)
		latest := sh.bucket(&st.id)
		st.before, *latest = *latest, number+1
	}
}

// find returns the stub of a trace, or nil.
func (sh *shelf) find(id *trace.TraceID) *stub {
	if sh.latest == nil {
		return nil
	}
	for after := *sh.bucket(id); after > sh.stubs.first; {
		st := sh.stubs.at(after - 1)
		if st.id == *id && !st.isGone {
			return st
		}
		after = st.before
	}
	return nil
}

func (sh *shelf) addSpans(st *stub, log *traceLog, keepsAll bool) {
	for p := range log.records {
		if r := &log.records[p]; log.nodes[r.node].record == int32(p) && (keepsAll || rules.IsClaim(&r.Fact)) {
			sh.addSpan(st, log, r.node, r.delivery)
		}
	}
	for i := 0; i < len(log.nodes) && keepsAll; i++ {
		if log.nodes[i].state == plain {
			sh.addSpan(st, log, int32(i), nil)
		}
	}
}

func (sh *shelf) addSpan(st *stub, log *traceLog, i int32, delivery *Delivery) {
	n, fact, span := &log.nodes[i], log.fact(i), sh.spans.push()
	span.id, span.Scalars = log.index.IDs[i], fact.Scalars
	span.state, span.hasParent, span.countedAsItIs = n.state, n.hasParent, n.countedAsItIs
	if parent := log.climb(i); parent != tree.None {
		span.parent = log.index.IDs[parent]
	}
	*sh.pointers.push() = stubPointers{fact.Labels, fact.Details, n.notes, n.origin, delivery}
	st.room++
	if n.notes != nil {
		st.room += roomOfNotes
	}
}

func (st *stub) spans() int {
	if st.whole != nil {
		return len(st.whole.nodes)
	}
	return int(st.to - st.from)
}

// restore fills an empty log with the spans of a stub. Its records count as settled if there is a sink.
func (sh *shelf) restore(st *stub, log *traceLog, isSettled bool) {
	for number := st.from; number < st.to; number++ {
		log.addNode(sh.spans.at(number).id)
	}
	for number := st.from; number < st.to; number++ {
		i, span := int32(number-st.from), sh.spans.at(number)
		log.link(i, log.nodeNamed(span.parent))
		log.nodes[i].hasParent, log.nodes[i].countedAsItIs = span.hasParent, span.countedAsItIs
	}
	for number := st.from; number < st.to; number++ {
		i, span, more := int32(number-st.from), sh.spans.at(number), sh.pointers.at(number)
		log.setOrigin(i, more.origin)
		log.nodes[i].notes = more.notes
		if span.state != logged {
			log.nodes[i].state = plain
			continue
		}
		log.record(i, &dialect.Fact{Labels: more.labels, Scalars: span.Scalars, Details: more.details}, more.delivery)
		counted := log.counted(i)
		log.total.Add(&counted.Total)
		if isSettled {
			log.markSettled(i)
		}
	}
}

// remove empties the stub of a trace that goes on. Its spans keep their room until they are the oldest.
func (sh *shelf) remove(st *stub) {
	sh.tracked -= st.spans()
	if st.whole != nil {
		sh.room -= int(st.room - roomOfStub)
		st.whole, st.room = nil, roomOfStub
	}
	st.isGone = true
}

// oldest returns nil if there are no stubs.
func (sh *shelf) oldest() *stub {
	if sh.stubs.first == sh.stubs.next {
		return nil
	}
	return sh.stubs.at(sh.stubs.first)
}

func (sh *shelf) dropOldest() {
	st := sh.oldest()
	if !st.isGone {
		sh.remove(st)
	}
	sh.room -= int(st.room)
	sh.spans.dropBefore(st.to)
	sh.pointers.dropBefore(st.to)
	sh.stubs.dropBefore(sh.stubs.first + 1)
}
