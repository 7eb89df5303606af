package ledger

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"os"
	"strings"

	"github.com/genaiusage/genaiusage"
)

// ErrSkipped is matched by the error for a line that cannot be read. The others still are, but their sum may be short.
var ErrSkipped = errors.New("a line of a ledger was skipped")

type lineError struct {
	path string
	line int
	err  error
}

func (e *lineError) Error() string   { return fmt.Sprintf("%s:%d: %v", e.path, e.line, e.err) }
func (e *lineError) Unwrap() []error { return []error{e.err, ErrSkipped} }

// ReadFiles yields each call of some ledgers once. A file may be gzipped, or hold the connector's log records as the Collector's
// file exporter writes them in JSON. A last line that a crash has torn is passed over.
//
// Of the lines that share an id it keeps a verified one, and otherwise the largest. Verified lines whose counts differ are separate
// calls. A line is unresolved if it may hold lines of its trace that only another ledger has, as an agent's figure may. Lines that two observers
// wrote of one call under different ids are matched as spans are. Most calls come in the order of their lines, and those last.
//
// Each file is read more than once, so it cannot be a pipe. The reading takes about 25 bytes of memory for each line.
// After an error that matches [ErrSkipped], it goes on. Any other is the last thing that is yielded.
func ReadFiles(paths ...string) iter.Seq2[genaiusage.Call, error] {
	return func(yield func(genaiusage.Call, error) bool) {
		r := reading{yield: yield, naming: map[string]*genaiusage.Call{}}
		if err := r.readAll(paths); err != nil && !r.isStopped {
			yield(genaiusage.Call{}, fmt.Errorf("ledger: %w", err))
		}
	}
}

type reading struct {
	yield     func(genaiusage.Call, error) bool
	isStopped bool
	sources   []source
	lines     int64

	repeats repeats
	cuts    cuts
	alike   marks
	proxied proxied
	// held has the lines that only the end can settle, and naming what the lines of some ids say of whose call it is.
	held   []heldLine
	naming map[string]*genaiusage.Call
}

type heldLine struct {
	genaiusage.Call
	place
	mayBeCut bool
}

func (r *reading) readAll(paths []string) error {
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		if !info.Mode().IsRegular() {
			return fmt.Errorf("%s is no regular file", path)
		}
		r.sources = append(r.sources, source{path, info.Size()})
	}
	if err := r.survey(); err != nil {
		return err
	}
	if err := scan(r.sources, parseWhole, r.take); err != nil || r.isStopped {
		return err
	}
	if r.lines != 0 {
		return errors.New("a file was replaced while it was being read")
	}
	r.yieldHeld()
	return nil
}

// surveyed is what the first reading takes from a line.
type surveyed struct {
	id     idEntry
	bucket uint8
	hasID  bool
	trace  traceEntry
	end    int64
}

func parseHead(text string, s *surveyed) {
	var h head
	h.parse(text)
	s.bucket, s.id = idOf(&h)
	s.hasID, s.trace, s.end = h.id != "", traceEntryOf(&h), h.end
}

// survey finds the lines that cannot be taken as they stand.
func (r *reading) survey() (err error) {
	stretches := make([]stretch, len(r.sources))
	err = scan(r.sources, parseHead, func(at place, s *surveyed) bool {
		r.lines++
		for len(r.repeats.starts) <= at.source {
			r.repeats.starts = append(r.repeats.starts, at.position)
		}
		if s.hasID {
			s.id.position = at.position
			r.repeats.add(s.bucket, s.id)
			stretches[at.source].add(s.end)
		}
		r.cuts.note(s.trace, at.source)
		return r.lines < math.MaxUint32
	})
	switch {
	case err != nil:
		return err
	case r.lines == math.MaxUint32:
		return errors.New("there are more than four billion lines: read fewer at a time")
	}
	r.repeats.find()
	r.cuts.find()
	r.proxied = make(proxied, len(r.sources))
	r.alike, err = findAlike(r.sources, stretches, &r.repeats, r.proxied)
	return err
}

type whole struct {
	call genaiusage.Call
	err  error
}

func parseWhole(text string, w *whole) {
	w.err = w.call.UnmarshalJSON([]byte(text))
	switch {
	case text == "{" || strings.HasPrefix(text, "["):
		w.err = errors.New("a ledger has each call on one line: put it through jq -c")
	case w.err != nil:
	case w.call.ID == "":
		w.err = errors.New("the call has no id")
	case w.call.IsAddition:
		w.err = errors.New("this is an addition to a call, and no whole call: write ledgers with ledger.Writer")
	}
}

func (r *reading) take(at place, w *whole) (goOn bool) {
	r.lines--
	if w.err != nil {
		return r.give(&genaiusage.Call{}, &lineError{r.sources[at.source].path, at.line, w.err})
	}
	if r.repeats.unsampled.has(at.position) {
		w.call.SampleRate = 0
	}
	if r.proxied.mayHold(&w.call, at.source) && !r.repeats.confirmed.has(at.position) {
		doubt(&w.call)
	}
	mayBeCut := r.cuts.see(&w.call, at.source) && (w.call.Kind == genaiusage.KindTotal || !r.repeats.confirmed.has(at.position))
	switch {
	case r.repeats.naming.has(at.position):
		named := w.call
		r.naming[named.ID] = &named
	case r.repeats.passedOver.has(at.position):
	case mayBeCut || r.alike.has(at.position) || r.repeats.nameless.has(at.position):
		r.held = append(r.held, heldLine{w.call, at, mayBeCut})
	default:
		return r.give(&w.call, nil)
	}
	return true
}

func (r *reading) give(c *genaiusage.Call, err error) (goOn bool) {
	r.isStopped = r.isStopped || !r.yield(*c, err)
	return !r.isStopped
}

func (r *reading) yieldHeld() {
	var records []genaiusage.Call
	for i := range r.held {
		line := &r.held[i]
		if other := r.naming[line.ID]; other != nil {
			join(&line.Call, other)
		}
		if r.alike.has(line.position) {
			records = append(records, line.Call)
			continue
		}
		if line.mayBeCut && r.cuts.mayHoldOthers(&line.Call, line.source) {
			doubt(&line.Call)
		}
		r.give(&line.Call, nil)
	}
	for _, call := range matched(records) {
		r.give(&call, nil)
	}
}
