package ledger

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"

	"github.com/genaiusage/genaiusage/internal/ahead"
)

// files are the ledgers of one reading, which scans them several times.
type files struct {
	sources []source
	// ends has the position that follows each block, once they have been scanned.
	ends []uint32
}

// source is a file, as long as it was when the reading began.
type source struct {
	path string
	size int64
}

func (f *files) add(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is no regular file", path)
	}
	f.sources = append(f.sources, source{path, info.Size()})
	return nil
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
	calls     []parsed[T]
	lines     int
	isSkipped bool
}

const blockSize, maxLine = 256 << 10, 256 << 20

var (
	errReplaced = errors.New("a file was replaced while it was being read")
	errTooMany  = errors.New("there are more than four billion lines: read fewer at a time")
	errStopped  = errors.New("the visitor has stopped")
)

// scan has every core parse the calls of the files, and visits them in order until visit returns false.
// A later scan may say which blocks it wants, by their positions. It then knows no line numbers.
func scan[T any](f *files, wants func(from, to uint32) bool, parse func(text string, into *T), visit func(place, *T) bool) error {
	s := scanner[T]{files: f, wants: wants, parse: parse, visit: visit, isFirst: f.ends == nil}
	defer s.queue.Discard()
	for i, from := range f.sources {
		s.source, s.line = i, 0
		switch err := s.scanFile(from); {
		case errors.Is(err, errStopped):
			return nil
		case err != nil:
			return fmt.Errorf("%s: %w", from.path, err)
		}
	}
	if s.finished != len(f.ends) {
		return errReplaced
	}
	return nil
}

type scanner[T any] struct {
	*files
	isFirst bool
	wants   func(from, to uint32) bool
	parse   func(string, *T)
	visit   func(place, *T) bool

	queue             ahead.Queue[parsedBlock[T]]
	spare             [][]parsed[T]
	started, finished int
	place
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
	blocks.Buffer(make([]byte, 2*blockSize), maxLine)
	blocks.Split(wholeLines)
	for err == nil && blocks.Scan() {
		if err = s.start(blocks.Bytes()); err == nil && s.queue.IsFull() {
			err = s.finishOldest()
		}
	}
	for err == nil && !s.queue.IsEmpty() {
		err = s.finishOldest()
	}
	return errors.Join(err, blocks.Err())
}

// wholeLines is a [bufio.SplitFunc] whose blocks end with the line that passes blockSize, however the text arrives.
func wholeLines(data []byte, atEnd bool) (int, []byte, error) {
	if rest := bytes.IndexByte(data[min(blockSize, len(data)):], '\n'); rest >= 0 {
		return blockSize + rest + 1, data[:blockSize+rest+1], nil
	}
	if atEnd && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}

func (s *scanner[T]) start(data []byte) error {
	if !s.isFirst && s.started == len(s.ends) {
		return errReplaced
	}
	isWanted := s.wants == nil || s.wants(s.startOf(s.started), s.ends[s.started])
	s.started++
	if !isWanted {
		s.queue.Start(func() parsedBlock[T] { return parsedBlock[T]{isSkipped: true} })
		return nil
	}
	block, result := string(data), parsedBlock[T]{}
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
	return nil
}

func (f *files) startOf(block int) uint32 {
	if block == 0 {
		return 0
	}
	return f.ends[block-1]
}

func (s *scanner[T]) finishOldest() error {
	block := s.queue.Take()
	s.position = s.startOf(s.finished)
	s.finished++
	end := int64(s.position) + int64(len(block.calls))
	switch {
	case block.isSkipped:
		return nil
	case end >= math.MaxUint32:
		return errTooMany
	case s.isFirst:
		s.ends = append(s.ends, uint32(end))
	case uint32(end) != s.startOf(s.finished):
		return errReplaced
	}
	for i := range block.calls {
		if !s.visit(place{s.source, s.line + block.calls[i].line, s.position + uint32(i)}, &block.calls[i].value) {
			return errStopped
		}
	}
	s.line, s.spare = s.line+block.lines, append(s.spare, block.calls[:0])
	return nil
}
