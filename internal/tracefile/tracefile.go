// Package tracefile reads spans from OTLP/JSON and from Go's stdouttrace output.
package tracefile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"
	"unsafe"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/jsonscan"
)

// MaxDocument is the size in bytes of the largest JSON document that is read.
// A file may hold any number of them.
const MaxDocument = 256 << 20

// ErrNoTraces is matched by the error for JSON that is about something else.
var ErrNoTraces = errors.New("not a trace file")

const useJSON = "export with the Collector's file exporter, with format: json"

var (
	errTooLarge = fmt.Errorf("a JSON document is larger than %d MiB: write one export request a line, as the Collector's file exporter does", MaxDocument>>20)
	errZstd     = errors.New("the file is compressed with zstd: pipe it through zstd -dc, or " + useJSON + " and no compression")
	errBinary   = errors.New("the file is binary, probably OTLP protobuf: " + useJSON)
	errJaeger   = errors.New("this is a Jaeger export: fetch the trace as OTLP from Jaeger's /api/v3/traces/ID, or " + useJSON)
	errCut      = errors.New("broken JSON: the file ends inside its first document")
	errUnknown  = fmt.Errorf("%w: expected OTLP/JSON or Go's stdouttrace output; %s", ErrNoTraces, useJSON)
)

// Reader reads files one after the other.
type Reader struct {
	// Keep chooses attributes by key. Nil keeps all.
	Keep func(key string) bool

	buffer []byte
	parser
}

// Read calls emit with each span of the named input, which may be gzipped. Its
// slices are reused; its strings and resource may be kept.
//
// If the last document breaks off, the others are read and cut is its line.
func (r *Reader) Read(name string, in io.Reader, emit func(genaiusage.Span)) (cut int, err error) {
	text, err := decode(in)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", name, err)
	}
	if r.buffer == nil {
		r.buffer = make([]byte, 256<<10)
	}
	r.keep, r.traces, r.other = r.Keep, false, ""
	w := window{in: text, buffer: r.buffer, line: 1}
	cut, err = r.documents(&w, emit)
	switch {
	case w.err != nil:
		return 0, fmt.Errorf("%s: %w", name, w.err)
	case err != nil:
		return 0, fmt.Errorf("%s:%d: %w", name, w.line, err)
	case !r.traces && r.other != "":
		return 0, fmt.Errorf("%s: %w: it holds OTLP %s; export from a traces pipeline", name, ErrNoTraces, r.other)
	}
	return cut, nil
}

// decode returns the input as UTF-8 text.
func decode(in io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(in, 64<<10)
	head, _ := buffered.Peek(8) // an error comes again with the next read
	in = buffered
	switch {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		z, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, fmt.Errorf("broken gzip: %w", err)
		}
		in = z
	case bytes.Contains(head, []byte("\x28\xb5\x2f\xfd")): // the Collector puts a length before it
		return nil, errZstd
	}
	return transform.NewReader(in, unicode.BOMOverride(transform.Nop)), nil
}

func (r *Reader) documents(w *window, emit func(genaiusage.Span)) (cut int, err error) {
	for first := true; w.skipSpace(); first = false {
		s := r.parseWhole(w, first)
		if s.Err() != nil {
			return w.explain(s, first)
		}
		for i := range r.spans {
			emit(r.spans[i])
		}
		w.advance(s.Offset())
	}
	if w.broken {
		return w.line, nil
	}
	return 0, nil
}

// parseWhole parses the next document, and reads on for as long as it breaks off.
func (r *Reader) parseWhole(w *window, first bool) *jsonscan.Scanner {
	for {
		s := jsonscan.New(w.text)
		if r.parse(&s); !errors.Is(s.Err(), io.ErrUnexpectedEOF) || first && w.looksBinary() || !w.more() {
			return &s
		}
	}
}

// explain words the error of a scan. A last document that breaks off is a cut, and no error.
func (w *window) explain(s *jsonscan.Scanner, first bool) (cut int, err error) {
	switch {
	case first && w.looksBinary():
		return 0, errBinary
	case !errors.Is(s.Err(), io.ErrUnexpectedEOF):
		if !w.onOneLine() {
			w.advance(s.Offset())
		}
		return 0, s.Err()
	case !w.done:
		return 0, errTooLarge
	case first:
		return 0, errCut
	case w.onOneLine() && strings.Contains(strings.TrimSpace(w.text), "\n"):
		return 0, errors.New("broken JSON: the line ends inside its document")
	}
	return w.line, nil
}

// window is the part of the input that is in memory and not yet consumed.
type window struct {
	in     io.Reader
	buffer []byte
	// text is a view of buffer, and so is void after more. The parser copies
	// what it keeps, which spares a copy of every prompt.
	text         string
	line         int
	done, broken bool // whether the input has ended, and whether a gzip stream broke off
	err          error
}

func (w *window) advance(n int) {
	w.line += strings.Count(w.text[:n], "\n")
	w.text = w.text[n:]
}

// skipSpace moves to the next document, with its first line in memory if that
// fits, and reports whether there is one.
func (w *window) skipSpace() bool {
	for {
		w.advance(len(w.text) - len(strings.TrimLeft(w.text, " \t\r\n\ufeff")))
		if strings.Contains(w.text, "\n") || !w.more() {
			return w.text != ""
		}
	}
}

func (w *window) looksBinary() bool {
	return strings.ContainsAny(w.text[:min(len(w.text), 64)], "\x00\x01\x02\x03\x04\x05\x06\x07\x08\x12\x1a")
}

// onOneLine reports whether the document at hand is not pretty-printed.
func (w *window) onOneLine() bool {
	line, _, _ := strings.Cut(w.text, "\n")
	return len(strings.TrimSpace(line)) > 1
}

// more extends text, and reports false at the end of input or at the limit.
func (w *window) more() bool {
	if w.done || len(w.text) > MaxDocument {
		return false
	}
	if len(w.text) > len(w.buffer)/2 && len(w.buffer) <= MaxDocument {
		w.buffer = make([]byte, min(4*len(w.buffer), MaxDocument)+1)
	}
	n := copy(w.buffer, w.text)
	for n < len(w.buffer) && !w.done {
		read, err := w.in.Read(w.buffer[n:])
		n, w.done, w.broken = n+read, err != nil, errors.Is(err, io.ErrUnexpectedEOF)
		if w.done && !w.broken && !errors.Is(err, io.EOF) {
			w.err = err
		}
	}
	w.text = unsafe.String(&w.buffer[0], n)
	return true
}
