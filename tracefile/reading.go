package tracefile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/ahead"
)

// The limits of an input.
const (
	maxDocument = 256 << 20
	maxSkipped  = 10_000
	// Each span has an id of its own, so even compressed it takes more than a byte.
	spansOnTrust = 100_000
)

var (
	errStopped  = errors.New("the caller has stopped")
	errTooLarge = fmt.Errorf("a document is larger than %d MiB: write one export request a line, as the Collector's file exporter does", maxDocument>>20)
	errBomb     = errors.New("the file expands far more than any trace does: if it is one, decompress it first")
	errUnknown  = errors.New("not a trace file: it holds no span in any known format; export OTLP, as the Collector's file exporter does")
)

// reading is one input on its way to the caller.
type reading struct {
	name string
	filter
	yield  func(genaiusage.Span, error) bool
	source counter
	// expanded counts the bytes that have been decompressed from the source.
	expanded int64

	batch   batch
	parsing ahead.Queue[*harvest]

	// overlap is nil as long as there is only one export.
	overlap *overlap
	answers int
	pages   pages

	spans, skipped int
	// early holds the problems that came before any span. If none comes, the first is the refusal.
	early []problem
	// about is what the input holds, if that is no span.
	about topic
	ended error
}

// harvest is what a part of the input holds.
type harvest struct {
	spans    []genaiusage.Span
	problems []problem
	about    topic
	// answers holds the index of the first span in each answer of a backend.
	answers []int
	pages   []page
	// fatal ends the reading.
	fatal *problem
}

var harvests = sync.Pool{New: func() any { return new(harvest) }}

type problem struct {
	line int
	err  error
	// ofTraces is whether the part looks like traces, and cutOff whether the input ends inside it.
	ofTraces, cutOff bool
}

// topic is what a document says that it holds.
type topic uint8

const (
	unknownTopic topic = iota
	logs
	metrics
	traces
)

// largeDocument is too large to have several in memory at once.
const largeDocument = 8 << 20

// add queues a document, whose text it does not keep. Batches of them are parsed on every core.
func (r *reading) add(d document) error {
	if len(d.text) > largeDocument {
		return cmp.Or(r.drain(), r.take(batch{documents: []document{d}}.parse(r.filter)))
	}
	r.batch.add(d)
	if !r.batch.isFull() {
		return nil
	}
	b := r.batch
	r.batch = batch{}
	r.parsing.Start(func() *harvest { return b.parse(r.filter) })
	if !r.parsing.IsFull() {
		return nil
	}
	return r.take(r.parsing.Take())
}

// drain waits for every document that has been queued, so that no goroutine is left.
func (r *reading) drain() error {
	last := r.batch.parse(r.filter)
	r.batch = batch{}
	for !r.parsing.IsEmpty() {
		_ = r.take(r.parsing.Take()) // it stays in r.ended
	}
	return r.take(last)
}

// take hands a harvest to the caller, unless the reading has ended, and then reuses its memory.
func (r *reading) take(h *harvest) error {
	if r.ended == nil {
		r.ended = r.handOver(h)
	}
	if cap(h.spans) <= batchDocuments {
		clear(h.spans)
		*h = harvest{spans: h.spans[:0]}
		harvests.Put(h)
	}
	return r.ended
}

func (r *reading) handOver(h *harvest) error {
	r.about = max(r.about, h.about)
	for _, p := range h.pages {
		r.pages.add(p)
	}
	r.spans, r.skipped, r.early = r.spans+len(h.spans), r.skipped+len(h.problems), append(r.early, h.problems...)
	switch {
	case h.fatal != nil:
		return r.errorOf(*h.fatal)
	case r.skipped > maxSkipped:
		last := r.early[len(r.early)-1]
		last.err = fmt.Errorf("more than %d parts cannot be read, so the rest is refused; the last: %w", maxSkipped, last.err)
		return r.errorOf(last)
	case r.spans > max(spansOnTrust, int(r.source.bytes)):
		return errBomb
	case r.spans == 0:
		return nil
	}
	if err := r.yieldSpans(h); err != nil {
		return err
	}
	for _, p := range r.early {
		if !r.yield(genaiusage.Span{}, r.skippedError(p)) {
			return errStopped
		}
	}
	r.early = nil
	return nil
}

func (r *reading) yieldSpans(h *harvest) error {
	slices.Sort(h.answers) // one may hold others, which end first
	answers := slices.Compact(h.answers)
	for i := range h.spans {
		if len(answers) > 0 && answers[0] == i {
			r.beginAnswer()
			answers = answers[1:]
		}
		if r.overlap != nil && !r.overlap.claim(&h.spans[i]) {
			continue
		}
		if !r.yield(h.spans[i], nil) {
			return errStopped
		}
	}
	return nil
}

// skip notes a problem that no parser has seen.
func (r *reading) skip(p problem) error {
	return cmp.Or(r.drain(), r.take(&harvest{problems: []problem{p}}))
}

func (r *reading) errorOf(p problem) *Error { return &Error{Name: r.name, Line: p.line, Err: p.err} }

func (r *reading) skippedError(p problem) error {
	e := r.errorOf(p)
	e.kinds = []error{ErrSkipped}
	if p.cutOff {
		e.kinds = append(e.kinds, ErrCutOff)
	}
	return e
}

// refusal says why an input gave no span, unless it is merely empty.
func (r *reading) refusal() error {
	for _, p := range r.early {
		if p.ofTraces || r.about == traces {
			return r.errorOf(p)
		}
	}
	p := problem{err: errUnknown}
	switch {
	case r.spans > 0 || r.about == traces || r.source.bytes == 0:
		return nil
	case r.about != unknownTopic:
		p.err = fmt.Errorf("not a trace file: it holds OTLP %s; export from a traces pipeline", map[topic]string{logs: "logs", metrics: "metrics"}[r.about])
	case r.early != nil:
		p = r.early[0]
	}
	e := r.errorOf(p)
	e.kinds = []error{ErrNoTraces}
	return e
}
