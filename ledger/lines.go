package ledger

import (
	"bufio"
	"cmp"
	"io"
	"regexp"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// This file finds the JSON of each call in a file: on a line of its own, or in the body of a log record.

// lineStart begins each line that a [Writer] writes. Within a string, its quotes would be escaped.
const (
	lineStart = `{"version":`
	callStart = lineStart + `1,"id"`
)

// logsStart begins each line that the Collector's file exporter writes of logs.
const logsStart = `{"resourceLogs"`

// EventName is that of the log records which the Collector's connector sends.
const EventName = "genaiusage.call"

// sniffed is how much of a file tells whether it is a ledger.
const sniffed = 64 << 10

var (
	// callHead matches a call's id beside a key that no span has, also once a formatter has sorted or spaced them.
	callHead = regexp.MustCompile(`(?ms)^[\s\[\x{feff}]*\{[^{}]*(\{[^{}]*\}[^{}]*)*"id":\s*"[0-9a-f]{32}".*"verified":`)
	logsHead = regexp.MustCompile(`(?s)^\s*\{\s*"resourceLogs".*` + regexp.QuoteMeta(EventName))
)

// Is reports whether an input begins as a ledger does. It reads some of it.
func Is(in io.Reader) bool {
	text, err := textOf(in)
	if err != nil {
		return false
	}
	head, _ := io.ReadAll(io.LimitReader(text, sniffed)) // what it has read is enough
	return callHead.Match(head[:min(len(head), 4096)]) || logsHead.Match(head)
}

func textOf(in io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(in, sniffed)
	in = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		var err error
		if in, err = gzip.NewReader(buffered); err != nil {
			return nil, err
		}
	}
	return transform.NewReader(in, unicode.BOMOverride(transform.Nop)), nil
}

// beginsLine reports whether a text is the start of a line, however short. A crash may leave zeros in place of it.
func beginsLine(text string) bool {
	text = strings.TrimRight(text, "\x00")
	n := min(len(text), len(callStart))
	return text[:n] == callStart[:n]
}

func isTorn(last string) bool {
	return (beginsLine(last) || strings.HasPrefix(last, logsStart)) && !gjson.Valid(last)
}

// eachCall passes over what a crash has torn: the end of a file, or the start of a line where another file was joined on.
func eachCall(line string, visit func(text string)) {
	isLast := !strings.HasSuffix(line, "\n")
	line = strings.TrimPrefix(strings.TrimSpace(line), "\ufeff")
	line = strings.TrimSuffix(line, ",")
	switch {
	case line == "", line == "[", line == "]": // an array with a call on each line
	case strings.HasPrefix(line, logsStart):
		eachPart(line, logsStart, isLast, func(part string) { eachLogged(part, visit) })
	default:
		eachPart(line, callStart, isLast, visit)
	}
}

// eachPart splits a line wherever another one starts.
func eachPart(line, start string, isLast bool, visit func(text string)) {
	for line != "" {
		end := 1 + strings.Index(line[1:], start)
		mayBeTorn := end > 0 || isLast
		end = cmp.Or(end, len(line))
		if !mayBeTorn || !isTorn(line[:end]) {
			visit(line[:end])
		}
		line = line[end:]
	}
}

func eachLogged(line string, visit func(text string)) {
	if !gjson.Valid(line) {
		visit(line) // which makes an error of it
		return
	}
	for _, resource := range gjson.Get(line, "resourceLogs").ForEach {
		for _, scope := range resource.Get("scopeLogs").ForEach {
			for _, record := range scope.Get("logRecords").ForEach {
				if body := record.Get("body.stringValue").Str; strings.HasPrefix(body, lineStart) && record.Get("eventName").Str == EventName {
					visit(body)
				}
			}
		}
	}
}
