package tracefile

import (
	"bytes"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// This file reads the cells of CSV that are not plain text. pandas writes a list or a dictionary
// as Python prints it, and ClickHouse writes its maps in the same way.

// literalOf returns the JSON of a cell that holds a list, a dictionary or a truth value.
func literalOf(cell string) (json []byte, ok bool) {
	switch {
	case strings.EqualFold(cell, "true") || strings.EqualFold(cell, "false"):
		return []byte(strings.ToLower(cell)), true
	case cell[0] != '{' && cell[0] != '[':
		return nil, false
	case gjson.Valid(cell):
		return []byte(cell), true
	}
	json = jsonOfPython(cell)
	return json, gjson.ValidBytes(json)
}

// pythonWords has the JSON for each word. NumPy's array(...) is left as the list inside it.
var pythonWords = map[string]string{"True": "true", "False": "false", "None": "null", "nan": "null", "inf": "null", "array": ""}

// jsonOfPython returns something that is not JSON if text is no literal.
func jsonOfPython(text string) []byte {
	json := make([]byte, 0, len(text)+len(text)/4)
	for text != "" {
		switch c := text[0]; {
		case c == '\'' || c == '"':
			json, text = appendPythonString(json, text)
		case c == '(' || c == ')':
			text = text[1:]
		case strings.HasPrefix(text, "dtype="):
			json = bytes.TrimRight(json, ", \r\n")
			_, text, _ = strings.Cut(text, ")")
		case c < utf8.RuneSelf && unicode.IsLetter(rune(c)):
			rest := strings.TrimLeftFunc(text, unicode.IsLetter)
			word := text[:len(text)-len(rest)]
			if translated, ok := pythonWords[word]; ok {
				word = translated
			}
			json, text = append(json, word...), rest
		default:
			json, text = append(json, c), text[1:]
		}
	}
	return json
}

// appendPythonString appends the string with which text begins, and returns what follows it.
func appendPythonString(json []byte, text string) (_ []byte, rest string) {
	quote, stops := text[0], text[:1]+`\`
	var unquoted strings.Builder
	for rest = text[1:]; ; {
		stop := strings.IndexAny(rest, stops)
		if stop < 0 {
			return append(json, '"'), "" // which is as open as the string was
		}
		unquoted.WriteString(rest[:stop])
		if rest[stop] == quote {
			return appendQuoted(json, unquoted.String()), rest[stop+1:]
		}
		// Go has every escape that Python prints.
		r, _, tail, err := strconv.UnquoteChar(rest[stop:], quote)
		if err != nil {
			r, tail = '\\', rest[stop+1:]
		}
		unquoted.WriteRune(r)
		rest = tail
	}
}
