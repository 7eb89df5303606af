// Package sheet reads CSV as spreadsheets save it: with any usual separator, with titles
// above the header, and with numbers and dates in a local form.
package sheet

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize bounds a file.
const MaxSize = 64 << 20

// ReadText returns the whole of a file as UTF-8.
func ReadText(in io.Reader) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(in, encoding.BOMOverride(transform.Nop)), MaxSize+1))
	switch {
	case err != nil:
		return nil, err
	case len(text) > MaxSize:
		return nil, fmt.Errorf("the file is larger than %d MiB", MaxSize>>20)
	case bytes.HasPrefix(text, []byte("PK\x03\x04")):
		return nil, errors.New("the file is a workbook or an archive: save it as CSV")
	case len(bytes.TrimSpace(text)) == 0:
		return nil, errors.New("the file is empty")
	}
	return text, nil
}

// IsJSON tells JSON from CSV.
func IsJSON(text []byte) bool { return bytes.IndexAny(bytes.TrimSpace(text), "[{") == 0 }

// Sheet is the rows beneath a header.
type Sheet struct {
	header []string
	Rows   []Row
	// commaIsDecimal is whether it was saved with semicolons, as is usual where that is so.
	commaIsDecimal bool
}

// Row is one that is not blank.
type Row struct {
	sheet *Sheet
	line  int
	cells []string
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
		s, r := &Sheet{commaIsDecimal: separator == ';'}, csv.NewReader(bytes.NewReader(text))
		r.Comma, r.FieldsPerRecord, r.LazyQuotes, r.TrimLeadingSpace = separator, -1, true, separator != '\t'
		for range maxTitles {
			cells, err := r.Read()
			if err != nil {
				break
			}
			if s.header = namesOf(cells); isHeader(s) {
				return s, s.readRows(r)
			}
		}
	}
	return nil, ErrNoHeader
}

// namesOf makes "Input Tokens" the same as "input_tokens".
func namesOf(cells []string) []string {
	names := make([]string, len(cells))
	for i, cell := range cells {
		words := strings.FieldsFunc(strings.ToLower(cell), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		names[i] = strings.Join(words, "_")
	}
	return names
}

func (s *Sheet) readRows(r *csv.Reader) error {
	for {
		cells, err := r.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		line, _ := r.FieldPos(0)
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		named, filled := lengthOf(s.header), lengthOf(cells)
		switch {
		case filled == 0, strings.HasPrefix(cells[0], "#"), slices.Equal(namesOf(cells[:1]), s.header[:1]) && slices.Equal(namesOf(cells), s.header):
		case filled > named:
			return fmt.Errorf("line %d has more cells than the header: put quotes around a value that has a %q", line, r.Comma)
		default:
			s.Rows = append(s.Rows, Row{s, line, cells})
		}
	}
}

// lengthOf leaves out the blank cells at the end.
func lengthOf(cells []string) int {
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return len(cells)
}

// Column returns the first of the names that the header has.
func (s *Sheet) Column(names ...string) Column {
	for _, name := range names {
		if i := slices.Index(s.header, name); i >= 0 {
			return Column(i)
		}
	}
	return Absent
}

// Text returns a cell.
func (r *Row) Text(c Column) string {
	if c == Absent || int(c) >= len(r.cells) {
		return ""
	}
	return r.cells[c]
}

// IsShort reports whether the row ends before a column, as when a file was cut off.
func (r *Row) IsShort(c Column) bool { return int(c) >= len(r.cells) }

// IsRemark reports whether the row is a note or a sum that someone has added.
func (r *Row) IsRemark() bool {
	first := slices.IndexFunc(r.cells, func(cell string) bool { return cell != "" })
	label := namesOf(r.cells[first : first+1])[0]
	isProse := len(r.cells) == 1 || lengthOf(r.cells) == 1
	return slices.Contains([]string{"total", "totals", "grand_total", "subtotal", "sum"}, label) ||
		isProse && strings.Contains(r.cells[0], " ") && !unicode.IsDigit(rune(r.cells[0][0]))
}

// Fail returns an error that names a cell, and says what is wrong with it.
func (r *Row) Fail(c Column, problem string) error {
	return fmt.Errorf("line %d: %s is %.40q, which %s", r.line, r.sheet.header[c], r.Text(c), problem)
}

// Wrap returns an error about the whole row.
func (r *Row) Wrap(err error) error { return fmt.Errorf("line %d: %w", r.line, err) }
