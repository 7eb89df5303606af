package tracefile

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// This file reads spans as CSV. Each row becomes the JSON object that has its cells as fields.
// Package sheet is of no use here: it holds a whole file, and takes a prompt's lines for a quote that is not closed.

// maxTitles bounds the lines above the header, and maxHeader the bytes of it that are searched.
const maxTitles, maxHeader = 10, 64 << 10

var (
	idColumn     = regexp.MustCompile(`(?i)(?:^|([,;\t|]))[ "]*(?:context\.)?(?:span|trace)_?id[ "]*(?:([,;\t|])|$)`)
	startColumns = strings.Fields("start_time startTime StartTime start_time_ns start_time_unix_nano startTimeUnixNano timestamp Timestamp")
)

// separatorOf returns that of a line which is the header of spans as CSV, and otherwise zero.
func separatorOf(line []byte) rune {
	line = line[:min(len(line), maxHeader)]
	if end := bytes.IndexAny(line, "\r\n"); end >= 0 {
		line = line[:end]
	}
	if bytes.ContainsAny(line, "{[=") { // as JSON and the lines of a log do
		return 0
	}
	found := idColumn.FindSubmatch(line)
	if found == nil || len(found[1])+len(found[2]) == 0 {
		return 0
	}
	return rune(slices.Concat(found[1], found[2])[0])
}

// remainder reads the current line of a scanner, and those after it.
type remainder struct {
	lines *bufio.Scanner
	line  []byte
	// rowSize counts the bytes since it was last reset, since a quote that is not closed takes in all the rest.
	rowSize int
}

func (r *remainder) Read(b []byte) (int, error) {
	if r.rowSize > maxDocument {
		return 0, errTooLarge
	}
	if len(r.line) == 0 {
		if !r.lines.Scan() {
			return 0, io.EOF // the caller looks at the scanner's error
		}
		r.line = r.lines.Bytes()
	}
	n := copy(b, r.line)
	r.line, r.rowSize = r.line[n:], r.rowSize+n
	return n, nil
}

// table is the rows beneath a header.
type table struct {
	*reading
	// fields holds the name of the field for each column.
	fields []string
	object []byte
}

// readCSV begins with the header, which is the scanner's current line, and has so many lines above it.
func (r *reading) readCSV(lines *bufio.Scanner, separator rune, above int) error {
	in := &remainder{lines: lines, line: lines.Bytes()}
	rows := csv.NewReader(in)
	rows.Comma, rows.FieldsPerRecord, rows.ReuseRecord, rows.TrimLeadingSpace = separator, -1, true, separator != '\t'
	t := table{reading: r}
	for {
		in.rowSize = 0
		cells, err := rows.Read()
		var broken *csv.ParseError
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.As(err, &broken):
			err = r.skip(problem{line: above + broken.StartLine, err: fmt.Errorf("broken CSV: %w", broken.Err), ofTraces: true})
		case err == nil:
			line, _ := rows.FieldPos(0)
			err = t.take(cells, above+line)
		}
		if err != nil {
			return err
		}
	}
}

func (t *table) take(cells []string, line int) error {
	for i := range cells {
		cells[i] = strings.Trim(cells[i], " \u00a0\ufeff")
	}
	switch {
	case t.fields == nil || slices.ContainsFunc(cells, isStartColumn) && slices.ContainsFunc(cells, idColumn.MatchString):
		return t.takeHeader(cells, line) // files that were joined may have different columns
	case isBlank(cells):
		return nil
	case len(cells) < len(t.fields) || !isBlank(cells[len(t.fields):]):
		return t.skip(problem{line: line, err: fmt.Errorf("the row has %d cells, and the header has %d", len(cells), len(t.fields)), ofTraces: true})
	}
	return t.takeRow(cells, line)
}

func isBlank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" })
}

func isStartColumn(cell string) bool { return slices.Contains(startColumns, cell) }

func (t *table) takeHeader(names []string, line int) error {
	if !slices.ContainsFunc(names, isStartColumn) {
		return &Error{Name: t.name, Line: line, Err: errors.New("the CSV has ids of spans, but no column start_time: export every column, and keep their names")}
	}
	if slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name, "\r") }) {
		return errors.New("the lines of the CSV end in carriage returns alone: save it with newlines")
	}
	for names[len(names)-1] == "" {
		names = names[:len(names)-1]
	}
	t.fields = make([]string, len(names))
	for i, name := range names {
		t.fields[i] = fieldOf(name)
	}
	return nil
}

// fieldOf takes a column such as gen_ai.request.model for an attribute.
func fieldOf(column string) string {
	group, _, hasDot := strings.Cut(column, ".")
	if hasDot && fieldReaders[column] == nil && columnReaders[group] == nil {
		return "attributes." + column
	}
	return column
}

// dictionaryField matches the fields that hold several attributes, any of which may be the usage.
var dictionaryField = regexp.MustCompile(`^(?:SpanAttributes|(?:span_)?attributes(?:\.[^.]+)?)$`)

func (t *table) takeRow(cells []string, line int) error {
	var unread []string
	t.object = append(t.object[:0], '{')
	for i, field := range t.fields {
		if cells[i] == "" {
			continue
		}
		if len(t.object) > 1 {
			t.object = append(t.object, ',')
		}
		value, isLiteral := literalOf(cells[i])
		t.object = append(appendQuoted(t.object, field), ':')
		if isLiteral {
			t.object = append(t.object, value...)
			continue
		}
		t.object = appendQuoted(t.object, cells[i])
		if cells[i][0] == '{' && dictionaryField.MatchString(field) {
			unread = append(unread, field)
		}
	}
	t.object = append(t.object, '}')
	err := t.add(document{text: t.object, line: line})
	if err != nil || unread == nil {
		return err
	}
	return t.skip(problem{line: line, err: fmt.Errorf("the cell of %.80s is cut short, or is neither JSON nor a dictionary of Python", unread[0]), ofTraces: true})
}
