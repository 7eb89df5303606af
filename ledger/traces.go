package ledger

import (
	"cmp"
	"iter"
	"slices"
)

// traces finds the traces that have lines in more than one ledger. It keeps 8 bytes for each series of lines with one trace.
type traces struct {
	index[series]
	latest uint64
	// starts has the first line of each series, and end follows the last one.
	starts marks
	end    uint32
}

// series has a hash of its trace above the position of its first line. Two traces that share a hash only cost a closer look.
type series uint64

func (s series) hasTraceOf(t series) bool { return s>>32 == t>>32 }
func (s series) start() uint32            { return uint32(s) }

// note takes each line in turn, with the hash of its trace.
func (t *traces) note(trace uint64, position uint32, isOtherLedger bool) {
	if trace != t.latest || isOtherLedger {
		t.add(uint8(trace), series(trace>>32<<32)|series(position))
		t.starts.add(position)
	}
	t.latest, t.end = trace, position+1
}

// crossing returns the lines of those traces, if any of them matters.
func (t *traces) crossing(in *books, matters func(position uint32) bool) (lines marks) {
	t.drain(cmp.Compare, func(sorted []series) {
		for all := range runs(sorted, series.hasTraceOf) {
			isElsewhere := func(s series) bool { return in.at(s.start()) != in.at(all[0].start()) }
			if slices.ContainsFunc(all[1:], isElsewhere) && slices.ContainsFunc(slices.Collect(t.linesOf(all)), matters) {
				for position := range t.linesOf(all) {
					lines.add(position)
				}
			}
		}
	})
	return lines
}

func (t *traces) linesOf(all []series) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for _, s := range all {
			for position := s.start(); position == s.start() || position < t.end && !t.starts.has(position); position++ {
				if !yield(position) {
					return
				}
			}
		}
	}
}
