package reply

import "bytes"

// lines finds the data of server-sent events, or of JSON that has one value a line.
type lines struct {
	sieve *sieve
	// isBare is whether each line is an event, with no field name before it.
	isBare bool
	// matched is how much of dataField the line has begun with, or otherField.
	matched int
	// endedInCR is whether the last write did, so that a line feed may follow which ends no line.
	endedInCR bool
}

const (
	dataField  = "data:"
	otherField = -1
)

func (l *lines) write(p []byte) {
	if l.endedInCR {
		p = bytes.TrimPrefix(p, []byte("\n"))
	}
	l.endedInCR = bytes.HasSuffix(p, []byte("\r"))
	// Most streams have no carriage return, and this spares them a search in each line.
	hasCR := bytes.IndexByte(p, '\r') >= 0
	for len(p) > 0 {
		line, rest, isEnded := cutByte(p, '\n')
		if hasCR {
			line = l.takeLinesEndedByCR(line, isEnded)
		}
		l.take(line)
		if isEnded {
			l.endLine()
		}
		p = rest
	}
}

// takeLinesEndedByCR returns what follows them, up to any line feed.
func (l *lines) takeLinesEndedByCR(text []byte, beforeLF bool) []byte {
	if beforeLF {
		text = bytes.TrimSuffix(text, []byte("\r"))
	}
	for {
		line, rest, isEnded := cutByte(text, '\r')
		if !isEnded {
			return line
		}
		l.take(line)
		l.endLine()
		text = rest
	}
}

func cutByte(p []byte, separator byte) (before, after []byte, found bool) {
	if i := bytes.IndexByte(p, separator); i >= 0 {
		return p[:i], p[i+1:], true
	}
	return p, nil, false
}

// take takes a line, or a part of one.
func (l *lines) take(part []byte) {
	if !l.isInData() && l.matched != otherField {
		n := min(len(part), len(dataField)-l.matched)
		if string(part[:n]) != dataField[l.matched:l.matched+n] {
			l.matched = otherField
			return
		}
		l.matched, part = l.matched+n, part[n:]
	}
	if l.isInData() {
		l.sieve.add(part)
	}
}

func (l *lines) isInData() bool { return l.isBare || l.matched == len(dataField) }

func (l *lines) endLine() {
	if l.isInData() {
		l.sieve.endLine()
	}
	if l.isBare || l.matched == 0 {
		l.sieve.endEvent()
	}
	l.matched = 0
}

func (l *lines) flush() {
	if l.isInData() {
		l.sieve.endLine()
	}
}
