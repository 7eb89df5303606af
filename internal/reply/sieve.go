package reply

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// sieve keeps most events of a stream from being parsed, since they hold only a piece
// of the answer. It passes those that the tally asks for, and those with a clue of usage.
// It also passes the event before each of these and before the end, which tells how the answer ended.
type sieve struct {
	tally   *tally
	scanner scanner
	clue    []byte
	// held is the data of this event, unless it is being passed. Its last line begins at lineStart.
	held      []byte
	lineStart int
	isPassing bool
	// previous is the data of the event before, if that was not passed.
	previous []byte
}

var (
	// tokensClue is in some key of every usage block but Ollama's. It starts with a rare letter, which is quick to find.
	tokensClue = []byte("ken")
	ollamaClue = []byte("_count")
)

const (
	// maxHeld is the size from which an event is passed unseen.
	maxHeld = 32 << 10
	// endOfStream is the data of the last event of an OpenAI stream.
	endOfStream = "[DONE]"
)

// reset keeps only the buffers of s.
func (s *sieve) reset(t *tally) {
	decoder := s.scanner.decoder
	if decoder == nil {
		decoder = new(jsontext.Decoder)
	}
	*s = sieve{
		tally: t, clue: tokensClue, held: s.held[:0], previous: s.previous[:0],
		scanner: scanner{tally: t, decoder: decoder, path: s.scanner.path[:0]},
	}
}

// add takes more of a line of data.
func (s *sieve) add(p []byte) {
	if len(s.held)+len(p) > maxHeld {
		s.pass(p)
		return
	}
	s.held = append(s.held, p...)
}

// endLine does not wait for the end of the event, since some clients do not.
func (s *sieve) endLine() {
	switch line := s.held[s.lineStart:]; {
	case string(bytes.TrimSpace(line)) == endOfStream:
		s.held = s.held[:s.lineStart]
		s.flush()
		s.tally.endStream()
	case s.isPassing || s.tally.wantsEveryEvent() || bytes.Contains(line, s.clue):
		s.pass(nil)
	}
	s.lineStart = len(s.held)
}

func (s *sieve) endEvent() {
	if s.isPassing {
		s.scanner.endText()
	} else if !isBlank(s.held) {
		s.previous, s.held = s.held, s.previous
	}
	s.held, s.lineStart, s.isPassing = s.held[:0], 0, false
}

// pass gives the scanner all that was kept from it, and then p.
func (s *sieve) pass(p []byte) {
	if len(s.previous) > 0 {
		s.scanner.write(s.previous)
		s.scanner.endText()
	}
	s.scanner.write(s.held)
	s.scanner.write(p)
	s.previous, s.held, s.lineStart, s.isPassing = s.previous[:0], s.held[:0], 0, true
}

// flush passes all that is left, at the end of a stream.
func (s *sieve) flush() {
	s.pass(nil)
	s.endEvent()
}
