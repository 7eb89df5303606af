// Package render draws span trees as text, for the command and the test helper.
package render

import (
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/genaiusage/genaiusage"
)

// Escape returns text with whatever could steer a terminal written out, as \x1b.
// A joiner that follows a letter or an emoji stays, since Persian and other scripts are spelt with them.
func Escape(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsGraphic(r) || r == '\uFFFD' }) {
		quoted := strconv.QuoteToGraphic(text)
		text = quoted[1 : len(quoted)-1]
	}
	if !strings.Contains(text, `\u200`) {
		return text
	}
	// The messages of findings come with their names quoted, so joiners are put back and not passed over.
	return quotedJoiner.ReplaceAllStringFunc(text, joiners.Replace)
}

var (
	quotedJoiner = regexp.MustCompile(`[^\x00-\x7f]\\u200[cd]`)
	joiners      = strings.NewReplacer(`\u200c`, "\u200c", `\u200d`, "\u200d")
)

// maxIndent keeps the drawing of a deep chain from growing with its square.
const maxIndent = 24

// Tree draws a trace. Names come last, so that none shifts a column. The caller
// checks w for errors.
func Tree(w io.Writer, t genaiusage.Trace) {
	line := func(shown, counted, verdict, name string) {
		_, _ = io.WriteString(w, strings.TrimRight(fmt.Sprintf("%13s %13s  %-13s %s", shown, counted, verdict, name), " ")+"\n")
	}
	_, _ = fmt.Fprintf(w, "trace %s (%s)\n", t.ID, t.Shape)
	line("shows in/out", "counts for", "verdict", "span")
	for i := range t.Spans {
		r := &t.Spans[i]
		indent := strings.Repeat("  ", min(r.Depth, maxIndent))
		if r.Depth > maxIndent {
			indent += fmt.Sprintf("[depth %d] ", r.Depth)
		}
		line(Pair(r.Shown), Pair(r.Counted), string(r.Verdict), indent+Escape(r.Span.Name))
		if r.Unresolved != (genaiusage.Usage{}) {
			line("", "+"+Pair(r.Unresolved), "unresolved", "")
		}
		if r.Unknown {
			line("", "+?", "unknown", "")
		}
	}
}

// Pair writes input and output as 1200/80, with a dash for what is absent.
func Pair(u genaiusage.Usage) string {
	text := func(c genaiusage.Count) string {
		if c == (genaiusage.Count{}) {
			return "-"
		}
		return c.String()
	}
	if both := text(u.Input) + "/" + text(u.Output); both != "-/-" {
		return both
	}
	return "-"
}
