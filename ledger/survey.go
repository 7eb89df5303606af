package ledger

import (
	"hash/crc32"

	"github.com/genaiusage/genaiusage"
)

// survey finds the lines that cannot be taken as they stand. It reads the head of every line, and then the
// whole of those whose trace or time is in several ledgers.
type survey struct {
	files   files
	books   books
	repeats repeats
	traces  traces
	// stretches has one for each group of so many lines.
	stretches []stretch
	// totals has the lines of that kind, and unverified has those too.
	totals, unverified marks

	// crossing has the lines of the traces that are in several ledgers.
	crossing  marks
	cuts      cuts
	strays    strays
	observers observers
	// alike has the lines for the matcher, and cut those that may hold calls of another ledger.
	alike, cut marks
}

const linesInStretch = 64

// surveyed is what the first scan takes from a line.
type surveyed struct {
	head
	id       idEntry
	bucket   uint8
	trace    uint64
	traceSum uint8
}

func parseHead(text string, s *surveyed) {
	s.parse(text)
	s.bucket, s.id = idOf(&s.head)
	s.trace, s.traceSum = hashOf(s.head.trace), uint8(crc32.ChecksumIEEE([]byte(s.head.trace)))
}

func (s *survey) findRepeats() error {
	err := scan(&s.files, nil, parseHead, s.noteHead)
	s.repeats.find(&s.books)
	return err
}

func (s *survey) noteHead(at place, line *surveyed) (goOn bool) {
	if at.position%linesInStretch == 0 {
		s.stretches = append(s.stretches, stretch{})
	}
	s.stretches[at.position/linesInStretch].join(line.ran)
	isTurn := s.books.note(at, line.ledger, line.ran)
	s.traces.note(line.trace, at.position, isTurn)
	s.repeats.traces = append(s.repeats.traces, line.traceSum)
	if line.head.id != "" {
		line.id.position = at.position
		s.repeats.add(line.bucket, line.id)
	}
	if !line.isVerified {
		s.unverified.add(at.position)
	}
	if line.kind == genaiusage.KindTotal {
		s.totals.add(at.position)
	}
	return true
}

// mayGiveWay reports whether a line is kept, and lines with other ids may yet outrank it.
func (s *survey) mayGiveWay(position uint32) bool {
	isSure := s.repeats.confirmed.has(position) && !s.totals.has(position)
	return s.unverified.has(position) && !s.repeats.passedOver.has(position) && !isSure
}

func (s *survey) compareLedgers() error {
	s.books.findShared()
	s.crossing = s.traces.crossing(&s.books, s.mayGiveWay)
	if s.crossing == nil && s.books.shared == nil {
		return nil
	}
	err := scan(&s.files, s.isAnyInSeveral, parseWhole, s.noteWhole)
	s.strays.sort()
	s.cut = s.cuts.find(&s.repeats, s.mayGiveWay)
	s.observers.drainPairs(s.compare)
	return err
}

// isAnyInSeveral reports whether the trace or the time of one of some lines may be in several ledgers.
func (s *survey) isAnyInSeveral(from, to uint32) bool {
	for position := from; position < to; position++ {
		if s.crossing.has(position) || s.books.isShared(s.stretches[position/linesInStretch]) {
			return true
		}
	}
	return false
}

func (s *survey) noteWhole(at place, w *whole) (goOn bool) {
	if w.err != nil {
		return true // the last scan reports it
	}
	c, from, end := &w.call, s.books.at(at.position), w.call.End.Unix()
	if s.crossing.has(at.position) {
		s.cuts.note(c, at.position, from)
	}
	isRepeat := s.repeats.passedOver.has(at.position) && !s.repeats.parted.has(at.position)
	if isRepeat || !s.books.isShared(stretch{end, end, true}) {
		return true
	}
	s.strays.note(c, from, s.repeats.confirmed.has(at.position))
	s.observers.note(c, at.position, from)
	return true
}

// compare takes two lines of different ledgers that have equal counts at one time.
func (s *survey) compare(a, b alikeEntry) {
	r := &s.repeats
	if r.isSettled(a.position) {
		a, b = b, a
	}
	switch {
	case r.isSettled(a.position):
	case r.passedOver.has(b.position):
		if r.parted.has(b.position) && !r.parted.has(a.position) && a.observer != b.observer && s.mayGiveWay(a.position) {
			s.cut.add(a.position) // the matcher cannot have the other line, whose call is counted elsewhere
		}
	case a.observer != b.observer:
		s.alike.add(a.position)
		s.alike.add(b.position)
	case a.reply == b.reply:
		r.confirmed.add(min(a.position, b.position))
		r.passedOver.add(max(a.position, b.position))
	}
}

// mayHoldOthers reports whether a line that is kept may hold calls that only another ledger has.
func (s *survey) mayHoldOthers(c *genaiusage.Call, position uint32) bool {
	return s.cut.has(position) || s.strays.byService != nil && s.mayGiveWay(position) && s.strays.mayBeIn(c, s.books.at(position), &s.books)
}
