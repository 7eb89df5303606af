// Package sheet reads CSV as spreadsheets save it: with any usual separator, with titles
// above the header, and with numbers and dates in a local form.
package sheet

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"unicode"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"
)

// MaxSize bounds a file.
const MaxSize = 64 << 20

// ReadText returns the whole of a file as UTF-8, with each accent written in one way. It may be gzipped, as the clouds deliver their exports.
func ReadText(in io.Reader) (text []byte, err error) {
	buffered := bufio.NewReader(in)
	in = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		if in, err = gzip.NewReader(buffered); err != nil {
			return nil, fmt.Errorf("broken gzip: %w", err)
		}
	}
	text, err = io.ReadAll(io.LimitReader(transform.NewReader(in, encoding.BOMOverride(transform.Nop)), MaxSize+1))
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errors.New("the file is cut off")
	case err != nil:
		return nil, err
	case len(text) > MaxSize:
		return nil, fmt.Errorf("the file is larger than %d MiB", MaxSize>>20)
	case bytes.HasPrefix(text, []byte("PK\x03\x04")):
		return nil, errors.New("the file is a workbook or an archive: save it as CSV")
	case bytes.HasPrefix(text, []byte("PAR1")):
		return nil, errors.New("the file is Parquet: export it as CSV")
	case len(bytes.TrimSpace(text)) == 0:
		return nil, errors.New("the file is empty")
	}
	return norm.NFC.Bytes(text), nil
}

// IsJSON tells JSON from CSV.
func IsJSON(text []byte) bool { return bytes.IndexAny(bytes.TrimSpace(text), "[{") == 0 }

// Sheet is the rows beneath a header.
type Sheet struct {
	// header has the name of each column, and titles the same as they were written.
	header, titles []string
	// line is that of the header.
	line int
	// Rows leaves out those that are blank, are notes in words, or repeat the header.
	Rows []Row
	// commaIsDecimal is whether it was saved with semicolons, as is usual where that is so.
	commaIsDecimal bool
	// narrowest is the number of cells in the shortest row.
	narrowest int
}

// Column is the position of one, or [Absent].
type Column int

// Absent is a column that the sheet lacks. Its cells are blank.
const Absent Column = -1

// ErrNoHeader is the error of a file in which no row is the header.
var ErrNoHeader = errors.New("no header")

// maxTitles bounds the rows above the header.
const maxTitles = 30

// Parse finds the first row for which isHeader holds, and reads the rest.
func Parse(text []byte, isHeader func(*Sheet) bool) (*Sheet, error) {
	if !bytes.Contains(text, []byte("\n")) {
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	for _, separator := range ",;\t|" {
		s, r := &Sheet{commaIsDecimal: separator == ';', narrowest: math.MaxInt}, csv.NewReader(bytes.NewReader(text))
		r.Comma, r.FieldsPerRecord, r.LazyQuotes, r.TrimLeadingSpace = separator, -1, true, separator != '\t'
		var top []Row
		for range maxTitles {
			row, err := s.next(r)
			if err != nil {
				break
			}
			top = append(top, row)
			s.header, s.titles, s.line = namesOf(row.cells), row.cells, row.Line
			if isHeader(s) {
				return s, cmp.Or(checkTop(top), s.readRows(r))
			}
		}
	}
	return nil, ErrNoHeader
}

func (s *Sheet) next(r *csv.Reader) (Row, error) {
	cells, err := r.Read()
	if err != nil {
		return Row{}, err
	}
	line, _ := r.FieldPos(0)
	row := Row{sheet: s, Line: line, cells: cells, hasOpenQuote: slices.ContainsFunc(cells, holdsRows)}
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	return row, nil
}

var errOpenQuote = errors.New("a quote is not closed, so that one cell takes in what follows it")

// checkTop refuses a header or title that hides rows.
func checkTop(rows []Row) error {
	for i := range rows {
		switch row := &rows[i]; {
		case row.hasOpenQuote:
			return row.Wrap(errOpenQuote)
		case row.figures() > 1 && lengthOf(row.cells) > 2 && !row.HasSumLabel():
			return row.Wrap(errors.New("it has figures and stands above the header: move the header to the top"))
		}
	}
	return nil
}

// namesOf makes "Input Tokens" the same as "input_tokens".
func namesOf(cells []string) []string {
	names := make([]string, len(cells))
	for i, cell := range cells {
		names[i] = nameOf(cell)
	}
	return names
}

func nameOf(cell string) string {
	words := strings.FieldsFunc(strings.ToLower(cell), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return strings.Join(words, "_")
}

func (s *Sheet) readRows(r *csv.Reader) error {
	for part := 0; ; {
		row, err := s.next(r)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case row.hasOpenQuote:
			return row.Wrap(errOpenQuote)
		case lengthOf(row.cells) == 0, row.isNote():
		case nameOf(row.cells[0]) == s.header[0] && slices.Equal(namesOf(row.cells), s.header):
			part++
		case lengthOf(row.cells) > lengthOf(s.header):
			return row.Wrap(ErrTooWide)
		default:
			row.Part = part
			s.Rows, s.narrowest = append(s.Rows, row), min(s.narrowest, len(row.cells))
		}
	}
}

// ErrTooWide is the error of a row in which a value has most likely been split in two.
var ErrTooWide = errors.New("it has more cells than the header: put quotes around a value that has a separator in it")

// lengthOf leaves out the blank cells at the end.
func lengthOf(cells []string) int {
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return len(cells)
}

// Names returns the name of each column, as "input_tokens" for "Input Tokens".
func (s *Sheet) Names() []string { return s.header[:lengthOf(s.header)] }

// Title returns the header of a column as it was written, with the signs that its name lacks.
func (s *Sheet) Title(c Column) string { return s.titles[c] }

// Column returns the first of the names that the header has.
func (s *Sheet) Column(names ...string) Column {
	for _, name := range names {
		if i := slices.Index(s.header, name); i >= 0 {
			return Column(i)
		}
	}
	return Absent
}

// Wrap returns an error about the header.
func (s *Sheet) Wrap(err error) error { return atLine(s.line, err) }

func atLine(line int, err error) error { return fmt.Errorf("line %d: %w", line, err) }
