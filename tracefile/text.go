package tracefile

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// This file finds the JSON documents in text, which may be a log.

// document is one or more JSON values, of which the first begins on a line, or else one span in protobuf.
type document struct {
	text []byte
	// protobuf is nil for JSON.
	protobuf *origin
	line     int
	// inLog is whether it stands inside a line of other text, and last whether the input ends in it.
	inLog, last bool
}

// openDocument is a document that goes on over several lines.
type openDocument struct {
	document
	depth int
	// tail is its last character so far.
	tail byte
}

// splitter gathers lines into documents.
type splitter struct {
	*reading
	line int
	// open holds the unfinished document of each container, since their lines may alternate.
	open map[string]*openDocument
	held int
	// spare is the memory of the last one that was closed.
	spare []byte
	// named holds the unreadable forms that have been reported.
	named      map[string]bool
	lastPrefix string
}

func (r *reading) readText(in io.Reader, buffer []byte) error {
	s := splitter{reading: r, open: map[string]*openDocument{}, named: map[string]bool{}}
	lines := bufio.NewScanner(in)
	lines.Buffer(buffer, maxDocument)
	lines.Split(linesWithEnds())
	for lines.Scan() {
		s.line++
		if err := s.takeFrom(lines); err != nil {
			return err
		}
	}
	for _, d := range slices.SortedFunc(maps.Values(s.open), func(a, b *openDocument) int { return a.line - b.line }) {
		d.last = true
		if err := r.add(d.document); err != nil {
			return err
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return errTooLarge
	case errors.Is(err, io.ErrUnexpectedEOF):
		return r.skip(problem{line: s.line, err: errors.New("the compressed file ends too soon"), ofTraces: true, cutOff: true})
	default:
		return err
	}
}

// takeFrom takes the current line, or all the rest if that is the header of CSV.
func (s *splitter) takeFrom(lines *bufio.Scanner) error {
	if s.line <= maxTitles && len(s.open) == 0 {
		if separator := separatorOf(lines.Bytes()); separator != 0 {
			return s.readCSV(lines, separator, s.line-1)
		}
	}
	return s.take(lines.Bytes())
}

// linesWithEnds is like bufio.ScanLines, but keeps the newline, and searches a long line only once.
func linesWithEnds() bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEOF bool) (int, []byte, error) {
		end := searched + bytes.IndexByte(data[searched:], '\n') + 1
		if end == searched {
			searched = len(data)
			if !atEOF || len(data) == 0 {
				return 0, nil, nil
			}
			end = len(data)
		}
		searched = 0
		return end, data[:end], nil
	}
}

// prefix matches what kubectl logs and Compose put before a line: the container, and then the time.
var prefix = regexp.MustCompile(`^(\[[\w.-]+/[\w./-]+\] |(?:\x1b\[[\d;]*m)?[\w.-]+ +\|(?: \x1b\[0m|\x1b\[0m | |\x1b\[0m)?)?(?:\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d) (?:std(?:out|err) F )?)?`)

const maxPrefix = 400

func (s *splitter) cutPrefix(line []byte) (container string, rest []byte) {
	if beginsWithJSON(line) {
		return "", line
	}
	// Most lines are of the same container as the one before.
	if rest, ok := bytes.CutPrefix(line, []byte(s.lastPrefix)); ok && strings.HasSuffix(s.lastPrefix, "| ") && beginsWithJSON(rest) {
		return strings.TrimSpace(s.lastPrefix), rest
	}
	at := prefix.FindSubmatchIndex(line[:min(len(line), maxPrefix)])
	s.lastPrefix = string(line[:max(at[3], 0)])
	return strings.TrimSpace(s.lastPrefix), line[at[1]:]
}

func beginsWithJSON(line []byte) bool {
	return len(line) > 0 && strings.IndexByte("{} \t\r\n\"", line[0]) >= 0
}

func (s *splitter) take(line []byte) error {
	last := line[len(line)-1] != '\n'
	container, line := s.cutPrefix(line)
	text := bytes.Trim(line, " \t\r\n\ufeff\x1e")
	d := s.open[container]
	switch {
	case len(text) == 0 && d == nil:
		return nil
	case d != nil && isLogLine(line):
		line, text = []byte("\n"), nil // which keeps the count of lines right
	case d != nil && len(text) > 0 && line[0] == '{' && strings.IndexByte(",[:", d.tail) < 0:
		// No document goes on like this, so the one before has broken off.
		return cmp.Or(s.close(container), s.begin(container, text, last))
	case d == nil:
		return s.begin(container, text, last)
	}
	return s.extend(container, d, line, text)
}

// isLogLine reports whether a line cannot be a part of a JSON document.
func isLogLine(line []byte) bool {
	if len(line) == 0 || strings.IndexByte(" \t\r\n\"{}],", line[0]) >= 0 {
		return false
	}
	return !beginsDocument(bytes.TrimSpace(line)) && bytes.Contains(bytes.TrimSpace(line), []byte(" "))
}

// beginsDocument tells an array of objects from the [INFO] of a log.
func beginsDocument(text []byte) bool {
	inner := bytes.TrimLeft(text, "[ \t\r")
	return len(inner) == 0 || inner[0] == '{' || inner[0] == ']' && len(inner) < len(text)
}

// isClosed spares the count of brackets for the usual line, which is a whole document.
func isClosed(text []byte) bool {
	first, last := text[0], text[len(text)-1]
	return first == '{' && last == '}' || first == '[' && last == ']'
}

func (s *splitter) begin(container string, text []byte, last bool) error {
	switch {
	case beginsDocument(text) && (last || isClosed(text)):
		return s.add(document{text: text, line: s.line, last: last})
	case beginsDocument(text):
		s.open[container] = &openDocument{document: document{text: s.spare[:0], line: s.line}}
		s.spare = nil
		return s.extend(container, s.open[container], slices.Concat(text, []byte("\n")), text)
	}
	if at := bytes.Index(text, []byte(`{"`)); at >= 0 && looksLikeTraces(text[at:]) {
		return s.add(document{text: text[at:], line: s.line, inLog: true})
	}
	return s.nameUnreadable(text)
}

func (s *splitter) extend(container string, d *openDocument, line, text []byte) error {
	s.held += len(line)
	if s.held > maxDocument {
		return &Error{Name: s.name, Line: d.line, Err: errTooLarge}
	}
	if len(d.text)+len(line) > cap(d.text) {
		d.text = slices.Grow(d.text, min(3*len(d.text), maxDocument-len(d.text))) // append would copy a large one too often
	}
	d.text = append(d.text, line...)
	if len(text) == 0 {
		return nil
	}
	change, inString := nesting(text)
	d.depth, d.tail = d.depth+change, text[len(text)-1]
	if d.depth > 0 && !inString {
		return nil
	}
	d.last = line[len(line)-1] != '\n'
	return s.close(container)
}

func (s *splitter) close(container string) error {
	d := s.open[container]
	delete(s.open, container)
	s.held -= len(d.text)
	if cap(d.text) <= largeDocument {
		s.spare = d.text
	}
	return s.add(d.document)
}

// nesting returns how many more brackets a line opens than it closes. A JSON string
// cannot go on to the next line, so a line that ends inside one has broken off.
func nesting(line []byte) (change int, inString bool) {
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++
		case inString:
		case c == '{' || c == '[':
			change++
		case c == '}' || c == ']':
			change--
		}
	}
	return change, inString
}

func looksLikeTraces(text []byte) bool {
	return slices.ContainsFunc([]string{`Spans"`, `spans"`, `span_id"`, `panId"`, `panID"`, `traceId"`, `"SpanContext"`}, func(sign string) bool {
		return bytes.Contains(text, []byte(sign))
	})
}

const useRun = "run the program under genaiusage run, or export OTLP"

// unreadableForm says what text is, if it is traces in a form that is not read.
func unreadableForm(text []byte) string {
	switch {
	case bytes.Contains(text, []byte("traceId: '")):
		return "this is the output of Node's ConsoleSpanExporter, which is not JSON: " + useRun
	case bytes.Contains(text, []byte("ResourceSpans #")):
		return "this is the output of the Collector's debug exporter: use its file exporter"
	}
	return ""
}

// nameUnreadable reports each form once.
func (s *splitter) nameUnreadable(text []byte) error {
	form := unreadableForm(text)
	if form == "" || s.named[form] {
		return nil
	}
	s.named[form] = true
	return s.skip(problem{line: s.line, err: errors.New(form), ofTraces: true})
}
