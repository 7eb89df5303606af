package ledger

import (
	"errors"
	"fmt"
	"iter"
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
// calls. A line is unresolved if it may hold calls that only another ledger has, as an agent's figure may. Lines that two observers
// wrote of one call under different ids are matched as spans are. Most calls come in the order of their lines, and those last.
//
// Each file is read more than once, so it cannot be a pipe. The reading takes about 25 bytes of memory for each line, and up to
// 100 for one whose trace or time is in several ledgers.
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
	survey
	// held has the lines that only the end can settle, and naming what the lines of some ids say of whose call it is.
	held   []heldLine
	naming map[string]*genaiusage.Call
}

type heldLine struct {
	genaiusage.Call
	position      uint32
	mayHoldOthers bool
}

func (r *reading) readAll(paths []string) error {
	for _, path := range paths {
		if err := r.files.add(path); err != nil {
			return err
		}
	}
	if err := r.findRepeats(); err != nil {
		return err
	}
	if err := r.compareLedgers(); err != nil {
		return err
	}
	if err := scan(&r.files, nil, parseWhole, r.take); err != nil || r.isStopped {
		return err
	}
	r.yieldHeld()
	return nil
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
	if w.err != nil {
		return r.give(&genaiusage.Call{}, &lineError{r.files.sources[at.source].path, at.line, w.err})
	}
	if r.repeats.unsampled.has(at.position) {
		w.call.SampleRate = 0
	}
	switch {
	case r.repeats.naming.has(at.position):
		named := w.call
		r.naming[named.ID] = &named
	case r.repeats.passedOver.has(at.position):
	case r.alike.has(at.position) || r.repeats.nameless.has(at.position):
		r.held = append(r.held, heldLine{w.call, at.position, r.mayHoldOthers(&w.call, at.position)})
	default:
		return r.giveCall(&w.call, r.mayHoldOthers(&w.call, at.position))
	}
	return true
}

func (r *reading) giveCall(c *genaiusage.Call, mayHoldOthers bool) (goOn bool) {
	if mayHoldOthers {
		doubt(c)
	}
	return r.give(c, nil)
}

// doubt takes the usage of a call out of the total.
func doubt(c *genaiusage.Call) {
	c.Unresolved = c.Unresolved.Plus(genaiusage.Usage{Input: c.Usage.Input, Output: c.Usage.Output})
	c.Usage, c.Cost, c.PricedBy, c.Charge, c.Verified = genaiusage.Usage{}, genaiusage.Cost{}, "", nil, false
}

func (r *reading) give(c *genaiusage.Call, err error) (goOn bool) {
	r.isStopped = r.isStopped || !r.yield(*c, err)
	return !r.isStopped
}

func (r *reading) yieldHeld() {
	var records []heldLine
	for _, line := range r.held {
		if other := r.naming[line.ID]; other != nil {
			join(&line.Call, other)
		}
		if r.alike.has(line.position) {
			records = append(records, line)
		} else {
			r.giveCall(&line.Call, line.mayHoldOthers)
		}
	}
	for _, line := range matched(records) {
		r.giveCall(&line.Call, line.mayHoldOthers)
	}
}
