package dialect

import "strings"

// sense is what words mean, as a set of bits. Each lexicon has bits of its own.
type sense uint64

// strangeWord is the sense of any word that a lexicon lacks.
const strangeWord sense = 1 << 63

func (s sense) has(anyOf sense) bool { return s&anyOf != 0 }

// lexicon gives the sense of words in lower case. A phrase of two words is
// written as one, so that it is found however its words are joined.
type lexicon struct {
	senses map[string]sense
	// rivals are senses of which the last in a text wins.
	rivals sense
}

func newLexicon(rivals sense, entries map[sense]string) *lexicon {
	l := &lexicon{map[string]sense{}, rivals}
	for s, list := range entries {
		for word := range strings.FieldsSeq(list) {
			l.senses[strings.ReplaceAll(word, "_", "")] |= s
		}
	}
	return l
}

// maxWord is longer than any word of a lexicon.
const maxWord = 24

// read returns what is known so far, with the senses of the words in text.
func (l *lexicon) read(known sense, text string) sense {
	var buffer [2 * maxWord]byte
	previous := 0 // the length of the word before, which starts the buffer
	for word, rest := cutWord(text); word != ""; word, rest = cutWord(rest) {
		phrase := appendLower(buffer[:previous], word[:min(len(word), maxWord)])
		s, ok := l.senses[string(phrase[previous:])]
		if previous > 0 {
			s |= l.senses[string(phrase)]
		}
		if !ok {
			s |= strangeWord
		}
		if s.has(l.rivals) {
			known &^= l.rivals
		}
		known, previous = known|s, copy(buffer[:], phrase[previous:])
	}
	return known
}

// cutWord returns the first word of a text in snake case, camel case or any mix.
func cutWord(text string) (word, rest string) {
	start := 0
	for start < len(text) && !isInWord(text[start]) {
		start++
	}
	end := min(start+1, len(text))
	for end < len(text) && isInWord(text[end]) && !startsWord(text, end) {
		end++
	}
	return text[start:end], text[end:]
}

// startsWord holds for the T of "inputTokens", and the C of "APIConnection".
func startsWord(text string, i int) bool {
	return isUpper(text[i]) && (!isUpper(text[i-1]) || i+1 < len(text) && isLower(text[i+1]))
}

func isUpper(c byte) bool  { return 'A' <= c && c <= 'Z' }
func isLower(c byte) bool  { return 'a' <= c && c <= 'z' }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isInWord(c byte) bool { return isLower(c) || isUpper(c) || isDigit(c) }

// lower is right for letters and digits.
func lower(c byte) byte { return c | 0x20 }

func appendLower(b []byte, word string) []byte {
	for i := range len(word) {
		b = append(b, lower(word[i]))
	}
	return b
}

// endsWith reports whether the last words of key, in any case and however they
// are joined, spell the letters of ending. It gives up at the first letter that differs.
func endsWith(key, ending string) bool {
	i := len(key)
	for ending != "" {
		i--
		switch {
		case i >= 0 && lower(key[i]) == ending[len(ending)-1]:
			ending = ending[:len(ending)-1]
		case i < 0 || isInWord(key[i]):
			return false
		}
	}
	return i == 0 || !isInWord(key[i-1]) || startsWord(key, i)
}
