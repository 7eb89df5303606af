// Package jsonscan walks JSON text without building values.
//
// Traces are mostly prompts that nobody here reads. encoding/json visits each
// of their bytes twice; this scanner jumps from quote to quote.
package jsonscan

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf16"
)

// MaxDepth is the deepest nesting of objects and arrays that is accepted.
const MaxDepth = 1000

// ErrDepth reports nesting past [MaxDepth].
var ErrDepth = errors.New("JSON nested more than " + strconv.Itoa(MaxDepth) + " levels deep")

// Scanner is a position in JSON text. Its first error sticks, and ends every
// loop. The body of a loop must consume exactly one value:
//
//	for ok := s.Object(); ok; ok = s.NextField() {
//		if s.Key() == "id" { id = s.Text() } else { s.Skip() }
//	}
type Scanner struct {
	src        string
	pos, depth int
	err        error
	errPos     int
}

// New returns a Scanner at the start of src.
func New(src string) Scanner { return Scanner{src: src} }

// Err returns the first error, [io.ErrUnexpectedEOF] if the text broke off.
func (s *Scanner) Err() error { return s.err }

// Offset returns the position reached, or that of the error.
func (s *Scanner) Offset() int {
	if s.err != nil {
		return s.errPos
	}
	return s.pos
}

// Fail stops the scan with err.
func (s *Scanner) Fail(err error) {
	if s.err == nil {
		s.err, s.errPos, s.pos = err, s.pos, len(s.src)
	}
}

func (s *Scanner) expected(what string) {
	if s.pos >= len(s.src) {
		s.Fail(io.ErrUnexpectedEOF)
		return
	}
	s.Fail(fmt.Errorf("broken JSON: expected %s, found %q", what, s.src[s.pos:s.pos+1]))
}

// Peek returns the first byte of the next token, or zero at the end.
func (s *Scanner) Peek() byte {
	for ; s.pos < len(s.src); s.pos++ {
		if c := s.src[s.pos]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

// Object enters an object and reports whether it has a field. Null has none.
func (s *Scanner) Object() bool { return s.open('{', '}', "an object") }

// Array enters an array and reports whether it has an item. Null has none.
func (s *Scanner) Array() bool { return s.open('[', ']', "an array") }

// NextField reports whether the object has another field.
func (s *Scanner) NextField() bool { return s.next('}', "',' or '}'") }

// NextItem reports whether the array has another item.
func (s *Scanner) NextItem() bool { return s.next(']', "',' or ']'") }

func (s *Scanner) open(opening, closing byte, what string) bool {
	switch s.Peek() {
	case opening:
	case 'n':
		s.literal()
		return false
	default:
		s.expected(what)
		return false
	}
	s.pos++
	if s.Peek() == closing {
		s.pos++
		return false
	}
	if s.depth++; s.depth > MaxDepth {
		s.Fail(ErrDepth)
	}
	return s.err == nil
}

func (s *Scanner) next(closing byte, what string) bool {
	switch s.Peek() {
	case ',':
		s.pos++
		return true
	case closing:
		s.pos++
		s.depth--
	default:
		s.expected(what)
	}
	return false
}

// Key consumes a field's name and its colon. Escapes are left as written.
func (s *Scanner) Key() string {
	key := s.quoted()
	if s.Peek() != ':' {
		s.expected("':'")
		return ""
	}
	s.pos++
	return key
}

func (s *Scanner) quoted() string {
	if s.Peek() != '"' {
		s.expected("a string")
		return ""
	}
	start := s.pos + 1
	for end := start; ; end++ {
		i := strings.IndexByte(s.src[end:], '"')
		if i < 0 {
			s.Fail(io.ErrUnexpectedEOF)
			return ""
		}
		end += i
		slashes := 0
		for s.src[end-1-slashes] == '\\' {
			slashes++
		}
		if slashes%2 == 0 {
			s.pos = end + 1
			return s.src[start:end]
		}
	}
}

// literal consumes a number or a word. NaN and Infinity pass, because Python
// writes them.
func (s *Scanner) literal() {
	start, digits := s.pos, true
	for ; s.pos < len(s.src); s.pos++ {
		c := s.src[s.pos]
		if c-'0' <= 9 {
			continue
		}
		if (c|0x20)-'a' >= 26 && c != '-' && c != '+' && c != '.' {
			break
		}
		digits = false
	}
	word := s.src[start:s.pos]
	if digits && word != "" || word == "null" || word == "true" || word == "false" {
		return
	}
	if _, err := strconv.ParseFloat(word, 64); errors.Is(err, strconv.ErrSyntax) {
		s.expected("a value")
	}
}

// Skip consumes a value.
func (s *Scanner) Skip() {
	switch s.Peek() {
	case '"':
		s.quoted()
	case '{':
		for ok := s.Object(); ok; ok = s.NextField() {
			s.Key()
			s.Skip()
		}
	case '[':
		for ok := s.Array(); ok; ok = s.NextItem() {
			s.Skip()
		}
	default:
		s.literal()
	}
}

// Raw consumes a value and returns it as written.
func (s *Scanner) Raw() string {
	s.Peek()
	start := s.pos
	s.Skip()
	return s.src[start:s.pos]
}

// Text consumes a value. It returns a string's content, nothing for null, and
// any other value as written. The result may share memory with the source.
func (s *Scanner) Text() string {
	if s.Peek() == '"' {
		return unescape(s.quoted())
	}
	if raw := s.Raw(); raw != "null" {
		return raw
	}
	return ""
}

func unescape(text string) string {
	i := strings.IndexByte(text, '\\')
	if i < 0 {
		return text
	}
	var b strings.Builder
	b.Grow(len(text))
	for ; i >= 0; i = strings.IndexByte(text, '\\') {
		b.WriteString(text[:i])
		text = text[i:]
		if r, ok := codeUnit(text); ok {
			text = text[6:]
			if low, ok := codeUnit(text); ok && utf16.IsSurrogate(r) {
				r, text = utf16.DecodeRune(r, low), text[6:]
			}
			b.WriteRune(r)
			continue
		}
		c := text[1]
		if j := strings.IndexByte("bfnrt", c); j >= 0 {
			c = "\b\f\n\r\t"[j]
		}
		b.WriteByte(c)
		text = text[2:]
	}
	b.WriteString(text)
	return b.String()
}

// codeUnit reads a leading \uXXXX.
func codeUnit(text string) (rune, bool) {
	if len(text) < 6 || text[:2] != `\u` {
		return 0, false
	}
	n, err := strconv.ParseUint(text[2:6], 16, 16)
	return rune(n), err == nil
}
