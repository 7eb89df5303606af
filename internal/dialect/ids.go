package dialect

import (
	"hash/maphash"
	"strings"
	"unicode"

	"github.com/genaiusage/genaiusage/internal/figure"
)

// ID stands for a text that is only ever compared, such as a response id. The
// zero ID is absent.
type ID uint64

var seed = maphash.MakeSeed()

// IDOf returns the ID of text, which is absent if text is empty.
func IDOf(text string) ID {
	if text == "" {
		return 0
	}
	return ID(maphash.String(seed, text) | 1)
}

// Conflicts reports whether both ids are present, and differ.
func (id ID) Conflicts(other ID) bool { return id != 0 && other != 0 && id != other }

// Matches reports whether both ids are present, and equal.
func (id ID) Matches(other ID) bool { return id != 0 && id == other }

// Form stands for the way that a response id is written, which tells who gave it.
// It is zero for no id, and for one that a framework made up.
type Form uint32

// formOf returns the form of an id, which is its prefix or else its length, and whether
// the id is long enough to be unique. Ollama's have three digits, and mocks give constants.
func formOf(id string) (form Form, unique bool) {
	n := 0
	for form = 1; n < len(id) && isLower(id[n]); n++ {
		form = form*31 + Form(id[n])
	}
	rest := id
	switch hasPrefix := n > 0 && n < len(id) && (id[n] == '-' || id[n] == '_'); {
	case hasPrefix:
		rest = id[n+1:]
	case !isNumber(id[n:]):
		form = Form(len(id))
	}
	switch id[:n] {
	case "run", "lc", "aitxt", "aiobj":
		form = 0
	}
	// Sixteen hex digits have no letter once in 1,800 ids.
	mayBeRandom := strings.ContainsFunc(rest, unicode.IsDigit) && (len(rest) >= 16 || len(rest) >= 7 && strings.ContainsFunc(rest, unicode.IsLetter))
	return form, len(rest) >= 20 || mayBeRandom
}

// isCounter reports whether a tool call id ends in a small number, as call_0 does.
func isCounter(id string) bool {
	last := id[strings.LastIndexAny(id, "-_")+1:]
	return len(last) <= 6 && (isNumber(last) || last == id)
}

// Replies tells whether the figures that share a response id are of different calls. The zero Replies has none.
type Replies struct {
	first, second figure.Figure
	differ        bool
}

// Add notes a figure. Two outputs for one prompt may still be a call and a miscount of it, but three are not.
func (r *Replies) Add(f *figure.Figure) {
	switch {
	case !r.first.Whole() && !r.first.InputConflicts(f):
		r.first.Fill(f)
	case r.first.InputConflicts(f):
		r.differ = true
	case r.first.MayAgree(f, false):
	case !r.second.Whole():
		r.second = *f
	case !r.second.MayAgree(f, false):
		r.differ = true
	}
}

// Differ reports whether the id has been given to more than one call.
func (r *Replies) Differ() bool { return r.differ }
