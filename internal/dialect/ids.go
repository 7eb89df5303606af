package dialect

import (
	"hash/maphash"
	"strings"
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

// maxCounter is the most digits of an id that a server may well give twice.
const maxCounter = 6

// IsCounter reports whether an id ends in a small number, as call_0 does.
func IsCounter(id string) bool {
	_, small := formOf(id)
	return small
}

// formOf returns the form of an id, which is its prefix or else its length, and
// whether the rest of it is a small number.
func formOf(id string) (form Form, small bool) {
	n := 0
	for form = 1; n < len(id) && isLower(id[n]); n++ {
		form = form*31 + Form(id[n])
	}
	if n == 0 || n == len(id) || id[n] != '-' && id[n] != '_' {
		small = len(id) <= maxCounter && isNumber(id[n:])
		if small {
			return form, true
		}
		return Form(len(id)), false
	}
	switch id[:n] {
	case "run", "lc", "aitxt", "aiobj":
		form = 0
	}
	rest := id[strings.LastIndexAny(id, "-_")+1:]
	return form, len(rest) <= maxCounter && isNumber(rest)
}
