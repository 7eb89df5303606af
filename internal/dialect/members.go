package dialect

import "strings"

// This file steps through JSON that may hold a long prompt or answer. Unlike gjson it
// decodes no string, so it never allocates, and it leaps from one quote to the next.

// inside returns what follows the opening bracket of an object or a list, and nothing for any other text.
func inside(text, bracket string) string {
	rest, ok := strings.CutPrefix(strings.TrimSpace(text), bracket)
	if !ok {
		return ""
	}
	return rest
}

// cutMember returns the next member of an object. The value is empty at the end, and where the JSON breaks off.
func cutMember(text string) (name, value, rest string) {
	name, rest = cutValue(text)
	value, rest = cutValue(rest)
	return unquoted(name), value, rest
}

// memberOf returns the JSON of one member of an object.
func memberOf(object, wanted string) string {
	for name, value, rest := cutMember(inside(object, "{")); value != ""; name, value, rest = cutMember(rest) {
		if name == wanted {
			return value
		}
	}
	return ""
}

// cutValue returns the next name or value, as it is written. It is empty at the end, and where the JSON breaks off.
func cutValue(text string) (value, rest string) {
	for text != "" && isBetweenValues(text[0]) {
		text = text[1:]
	}
	depth := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			i = closingQuote(text, i)
		case c == '{', c == '[':
			depth++
		case depth == 0 && (c == '}' || c == ']' || isBetweenValues(c)):
			return text[:i], text[i:]
		case c == '}', c == ']':
			depth--
		}
	}
	return "", ""
}

func isBetweenValues(c byte) bool { return c == ',' || c == ':' || c <= ' ' }

// closingQuote returns where the string that opens at i closes, or else the length of the text.
func closingQuote(text string, i int) int {
	for {
		n := strings.IndexByte(text[i+1:], '"')
		if n < 0 {
			return len(text)
		}
		i += 1 + n
		backslashes := 0
		for text[i-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return i
		}
	}
}

// wordOf returns a JSON string without its quotes, and nothing for any other value.
func wordOf(value string) string {
	if !strings.HasPrefix(value, `"`) {
		return ""
	}
	return unquoted(value)
}
