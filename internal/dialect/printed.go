package dialect

import (
	"regexp"
	"strings"
)

// This file reads usage that a program has printed its own way: Python's
// {'input_tokens': 5}, or the Usage(inputTokens=5) of a class.

// mayBeObject is a quick test of a text that may be JSON, or a printed object.
func mayBeObject(text string) bool {
	return strings.HasPrefix(text, "{") || isClosed(text)
}

func isClosed(text string) bool { return strings.HasSuffix(text, "}") || strings.HasSuffix(text, ")") }

// maxPrinted is longer than any provider's usage.
const maxPrinted = 4096

var printedCount = regexp.MustCompile(`(\w+)'? ?[:=] ?(\d[\d.]*)`)

// asJSON returns the counts of a printed object as one flat JSON object, and any other text as it is.
func asJSON(text string) string {
	if len(text) > maxPrinted || strings.Contains(text, `"`) || !isClosed(text) {
		return text
	}
	var fields []string
	for _, found := range printedCount.FindAllStringSubmatch(text, -1) {
		fields = append(fields, `"`+found[1]+`":"`+found[2]+`"`)
	}
	return "{" + strings.Join(fields, ",") + "}"
}
