package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/genaiusage/genaiusage"
)

type treeSpan struct {
	SpanID     string           `json:"span_id"`
	Name       string           `json:"name"`
	Depth      int              `json:"depth"`
	Verdict    string           `json:"verdict,omitempty"`
	Shown      genaiusage.Usage `json:"shown,omitzero"`
	Counted    genaiusage.Usage `json:"counted,omitzero"`
	Unresolved genaiusage.Usage `json:"unresolved,omitzero"`
	Unknown    bool             `json:"unknown,omitempty"`
}

type tree struct {
	TraceID string     `json:"trace_id"`
	Shape   string     `json:"shape"`
	Spans   []treeSpan `json:"spans"`
}

func treeOf(t genaiusage.Trace) tree {
	drawn := tree{t.ID.String(), string(t.Shape), make([]treeSpan, len(t.Spans))}
	for i, s := range t.Spans {
		drawn.Spans[i] = treeSpan{s.Span.ID.String(), s.Span.Name, s.Depth, string(s.Verdict), s.Shown, s.Counted, s.Unresolved, s.Unknown}
	}
	return drawn
}

// writeJSON writes the report, and the trees one at a time if there are any.
// Flushing w reports an error in writing.
func writeJSON(w *bufio.Writer, r *report, trees traces) error {
	text, err := json.MarshalIndent(r, "", "  ")
	text = escaped(text)
	if err != nil || trees == nil {
		_, _ = w.Write(append(text, '\n'))
		return err
	}
	_, _ = w.Write(text[:len(text)-len("\n}")])
	_, _ = w.WriteString(",\n  \"trees\": [")
	separator := "\n    "
	trees(func(t genaiusage.Trace) {
		text, failed := json.Marshal(treeOf(t))
		_, _ = w.WriteString(separator)
		_, _ = w.Write(escaped(text))
		separator, err = ",\n    ", cmp.Or(err, failed)
	})
	_, _ = w.WriteString("\n  ]\n}\n")
	return err
}

// escaped returns JSON with each character written out that could steer a terminal or turn
// its text around. encoding/json does that only below the space.
func escaped(text []byte) []byte {
	b := make([]byte, 0, len(text))
	for _, r := range string(text) {
		if r == '\n' || strconv.IsGraphic(r) {
			b = utf8.AppendRune(b, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			b = fmt.Appendf(b, `\u%04x`, unit)
		}
	}
	return b
}
