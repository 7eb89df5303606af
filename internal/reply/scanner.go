package reply

import (
	"errors"

	"github.com/go-json-experiment/json/jsontext"
)

// field says what is wanted of a JSON value. A nil field wants nothing.
type field struct {
	// take is given the whole value, which it must not keep.
	take func(*event, jsontext.Value)
	// members is for an object, and each for the elements of an array.
	members members
	each    *field
	// end is called after the last member or element.
	end func(*event)
}

type members map[string]*field

// scanner finds the fields of events in JSON that comes piece by piece, and gives each
// event to the tally. It goes by structure, so nothing that a model wrote is taken for usage.
type scanner struct {
	tally   *tally
	source  clipper
	decoder *jsontext.Decoder
	event   event
	// path has the field of each open object or array, down to the first that is not wanted.
	path []*field
	// next is the field of the member whose name has just been read.
	next              *field
	isBegun, isBroken bool
}

const (
	// maxValue bounds a value that is taken whole, and a run of digits or white space.
	maxValue = 64 << 10
	// maxDepth bounds the names that the decoder keeps.
	maxDepth = 1000
)

var errTooLarge = errors.New("a value is too large")

func (s *scanner) write(p []byte) {
	if len(p) == 0 || s.isBroken {
		return
	}
	if !s.isBegun {
		s.decoder.Reset(s, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
		s.isBegun = true
	}
	s.source.rest = p
	var err error
	for err == nil && !s.tally.isOver && !s.isAtRest() {
		err = s.step()
	}
	s.isBroken = err != nil && !errors.Is(err, errStarved)
	s.source.rest = nil
}

// isAtRest reports whether all that was written has been read, and ended with a whole value.
func (s *scanner) isAtRest() bool {
	return s.decoder.StackDepth() == 0 && len(s.source.rest) == 0 && isBlank(s.decoder.UnreadBuffer())
}

// Read gives the decoder its input.
func (s *scanner) Read(p []byte) (int, error) {
	unread := len(s.decoder.UnreadBuffer())
	if unread >= maxValue {
		return 0, errTooLarge
	}
	return s.source.Read(p[:min(len(p), maxValue-unread)])
}

// endText makes ready for another text.
func (s *scanner) endText() {
	if !s.isBegun {
		return
	}
	if s.isBroken || !s.isAtRest() {
		s.tally.miss(&s.event)
	}
	*s = scanner{tally: s.tally, decoder: s.decoder, path: s.path[:0]}
}

// step reads one token, or one value that is wanted whole.
func (s *scanner) step() error {
	depth := s.decoder.StackDepth()
	if depth > maxDepth {
		return errTooLarge
	}
	if depth > len(s.path) {
		_, err := s.decoder.ReadToken()
		return err
	}
	switch within, count := s.decoder.StackIndex(depth); {
	case depth == 0:
		return s.readValue(document)
	case within == '[':
		return s.readValue(s.path[depth-1].each)
	case count%2 == 1:
		return s.readValue(s.next)
	case s.decoder.PeekKind() == '}':
		return s.readValue(nil)
	}
	return s.readName()
}

func (s *scanner) readName() error {
	quoted, err := s.decoder.ReadValue()
	if err != nil {
		return err
	}
	s.next = s.path[len(s.path)-1].members[string(quoted[1:len(quoted)-1])]
	return nil
}

// readValue reads a value or its first token, or else the end of what it would have been in.
func (s *scanner) readValue(f *field) error {
	if f != nil && f.take != nil && s.decoder.PeekKind() != ']' {
		value, err := s.decoder.ReadValue()
		if err == nil && value.Kind() != 'n' {
			f.take(&s.event, value)
		}
		return err
	}
	token, err := s.decoder.ReadToken()
	if err != nil {
		return err
	}
	switch kind := token.Kind(); {
	case kind == '}' || kind == ']':
		s.leave(kind)
	case f != nil && (kind == '{' && f.members != nil || kind == '[' && f.each != nil):
		s.path = append(s.path, f)
	}
	return nil
}

func (s *scanner) leave(closer jsontext.Kind) {
	left := s.path[len(s.path)-1]
	s.path = s.path[:len(s.path)-1]
	switch {
	case left.end != nil:
		left.end(&s.event)
	case left == document && closer == ']':
		s.tally.endStream()
	case left == document || left == element:
		s.tally.add(&s.event)
		s.event = event{}
	}
}
