package ledger

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/genaiusage/genaiusage/internal/ahead"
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

// source is a ledger, as long as it was when the reading began. It is read several times.
type source struct {
	path string
	size int64
}

// place says where a call stands: in which source, on which line, and as which of all the calls that are read.
type place struct {
	source, line int
	position     uint32
}

// parsed is what a function has made of the JSON of a call.
type parsed[T any] struct {
	line  int
	value T
}

type parsedBlock[T any] struct {
	calls []parsed[T]
	lines int
}

const blockSize, maxLine = 256 << 10, 256 << 20

// scan has every core parse the calls of the sources, and visits them in order until visit returns false.
func scan[T any](sources []source, parse func(text string, into *T), visit func(place, *T) bool) error {
	s := scanner[T]{parse: parse, visit: visit}
	defer s.queue.Discard()
	for i := 0; i < len(sources) && !s.isStopped; i++ {
		s.source, s.line = i, 0
		if err := s.scanFile(sources[i]); err != nil {
			return fmt.Errorf("%s: %w", sources[i].path, err)
		}
	}
	return nil
}

type scanner[T any] struct {
	parse func(string, *T)
	visit func(place, *T) bool
	queue ahead.Queue[parsedBlock[T]]
	spare [][]parsed[T]
	place
	isStopped bool
}

func (s *scanner[T]) scanFile(from source) (err error) {
	f, err := os.Open(from.path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	text, err := textOf(io.LimitReader(f, from.size))
	if err != nil {
		return err
	}
	blocks := bufio.NewScanner(text)
	blocks.Buffer(make([]byte, blockSize), maxLine)
	blocks.Split(wholeLines)
	for !s.isStopped && blocks.Scan() {
		s.start(blocks.Text())
	}
	for !s.isStopped && !s.queue.IsEmpty() {
		s.finishOldest()
	}
	return blocks.Err()
}

// wholeLines is a [bufio.SplitFunc] for blocks of about blockSize.
func wholeLines(data []byte, atEnd bool) (int, []byte, error) {
	end := bytes.LastIndexByte(data, '\n') + 1
	switch {
	case atEnd && len(data) > 0:
		return len(data), data, nil
	case len(data) < blockSize/2 || end == 0:
		return 0, nil, nil
	}
	return end, data[:end], nil
}

func (s *scanner[T]) start(block string) {
	if s.queue.IsFull() {
		s.finishOldest()
	}
	var result parsedBlock[T]
	if last := len(s.spare) - 1; last >= 0 {
		result.calls, s.spare = s.spare[last], s.spare[:last]
	}
	s.queue.Start(func() parsedBlock[T] {
		for line := range strings.Lines(block) {
			result.lines++
			eachCall(line, func(text string) {
				result.calls = append(result.calls, parsed[T]{line: result.lines})
				s.parse(text, &result.calls[len(result.calls)-1].value)
			})
		}
		return result
	})
}

func (s *scanner[T]) finishOldest() {
	block := s.queue.Take()
	for i := 0; i < len(block.calls) && !s.isStopped; i++ {
		s.isStopped = !s.visit(place{s.source, s.line + block.calls[i].line, s.position}, &block.calls[i].value)
		s.position++
	}
	s.line, s.spare = s.line+block.lines, append(s.spare, block.calls[:0])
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
