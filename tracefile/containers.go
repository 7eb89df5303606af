package tracefile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// This file takes off compression and framing, and tells text from protobuf.

const (
	gzipMagic = "\x1f\x8b"
	zstdMagic = "\x28\xb5\x2f\xfd"
	// maxWrappings allows for frames of zstd in a file that was then gzipped.
	maxWrappings = 4
	// A file may expand without bound only as long as it gives a span now and then.
	maxExpansion, expansionOnTrust, expansionPerSpan = 200, 32 << 20, 1 << 20
)

// unreadable names the binary files that may hold traces, by how they begin.
var unreadable = map[string]string{
	"PK\x03\x04":          "a zip archive: unpack it",
	"\xfd7zXZ":            "compressed with xz: pipe it through xz -dc",
	"BZh91AY":             "compressed with bzip2: pipe it through bzip2 -dc",
	"PAR1":                "Parquet: export its rows as JSON",
	"SQLite format 3\x00": "a SQLite database: export the spans through the program that wrote it",
}

// counter counts what is read through it.
type counter struct {
	in    io.Reader
	bytes int64
}

func (c *counter) Read(b []byte) (int, error) {
	n, err := c.in.Read(b)
	c.bytes += int64(n)
	return n, err
}

// expansion is a decompressor that gives up on a bomb.
type expansion struct {
	in io.Reader
	*reading
}

func (e expansion) Read(b []byte) (int, error) {
	if e.expanded > max(expansionOnTrust+expansionPerSpan*int64(e.spans), maxExpansion*e.source.bytes) {
		return 0, errBomb
	}
	n, err := e.in.Read(b)
	e.expanded += int64(n)
	return n, err
}

// buffers are pooled for folders with a file for each trace, and for files with a frame for each batch.
type buffers struct {
	in   *bufio.Reader
	line [bufferSize]byte
}

const bufferSize = 64 << 10

var spareBuffers = sync.Pool{New: func() any { return &buffers{in: bufio.NewReaderSize(nil, bufferSize)} }}

func (b *buffers) release() {
	b.in.Reset(nil)
	spareBuffers.Put(b)
}

// readAny reads an input that has been taken out of so many wrappings.
func (r *reading) readAny(in io.Reader, wrappings int) error {
	b, _ := spareBuffers.Get().(*buffers)
	defer b.release()
	buffered := b.in
	buffered.Reset(in)
	peeked, err := buffered.Peek(512)
	if len(peeked) == 0 && !errors.Is(err, io.EOF) {
		return err // otherwise it comes again with the next read
	}
	switch head := string(peeked); {
	case wrappings > maxWrappings:
		return errors.New("the file is compressed again and again: decompress it first")
	case strings.HasPrefix(head, gzipMagic):
		z, err := gzip.NewReader(buffered)
		if err != nil {
			return fmt.Errorf("broken gzip: %w", err)
		}
		return r.readAny(expansion{z, r}, wrappings+1)
	case strings.HasPrefix(head, zstdMagic):
		return r.readZstd(buffered, wrappings)
	case isFramed(head):
		return r.readFrames(buffered, wrappings)
	case isProtobuf(head):
		return r.readProtobuf(buffered)
	case isBinary(head):
		return r.refuseBinary(head)
	}
	return r.readText(transform.NewReader(buffered, unicode.BOMOverride(transform.Nop)), b.line[:])
}

func (r *reading) readZstd(in io.Reader, wrappings int) error {
	z, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
	if err != nil {
		return err
	}
	defer z.Close()
	return r.readAny(expansion{z, r}, wrappings+1)
}

// isFramed reports whether a length comes first, as the Collector's file exporter
// writes it before protobuf and before anything that it compresses.
func isFramed(head string) bool {
	return len(head) > 4 && head[0] < '\t' && (head[4] == '\n' || head[4] == '{' || strings.HasPrefix(head[4:], zstdMagic))
}

// isProtobuf holds for the tag of the first field, which is a newline, with the tags of later ones.
func isProtobuf(head string) bool {
	return strings.HasPrefix(head, "\n") && strings.ContainsAny(head, "\x12\x1a")
}

// isBinary leaves out UTF-16, which has a byte-order mark.
func isBinary(head string) bool {
	isUTF16 := strings.HasPrefix(head, "\xff\xfe") || strings.HasPrefix(head, "\xfe\xff")
	return !isUTF16 && strings.ContainsAny(head, "\x00\x01\x02\x03\x04\x05")
}

func (r *reading) refuseBinary(head string) error {
	for magic, what := range unreadable {
		if strings.HasPrefix(head, magic) {
			return errors.New("the file is " + what)
		}
	}
	if strings.Contains(head, "ustar") {
		return errors.New("the file is a tar archive: unpack it")
	}
	return r.skip(problem{err: errors.New("not a trace file: it is binary, and no OTLP protobuf")})
}

func (r *reading) readFrames(in io.Reader, wrappings int) error {
	for {
		var size uint32
		if err := binary.Read(in, binary.BigEndian, &size); err != nil {
			return r.endBinary(err)
		}
		frame, err := readExactly(in, uint64(size))
		if err != nil {
			return r.endBinary(err)
		}
		if size == 0 {
			err = r.skip(problem{err: errors.New("a frame is empty"), ofTraces: true})
		} else {
			err = r.readAny(bytes.NewReader(frame), wrappings+1)
		}
		if err != nil {
			return err
		}
	}
}

// readExactly trusts the size no further than the input goes.
func readExactly(in io.Reader, size uint64) ([]byte, error) {
	if size > maxDocument {
		return nil, errTooLarge
	}
	b := bytes.NewBuffer(make([]byte, 0, min(size, 1<<20)+bytes.MinRead))
	_, err := io.CopyN(b, in, int64(size))
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return b.Bytes(), err
}

// endBinary returns the result of a binary input whose reading stopped with err.
func (r *reading) endBinary(err error) error {
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return r.skip(problem{err: errors.New("the file ends inside a message"), ofTraces: true, cutOff: true})
	case errors.Is(err, io.EOF):
		return nil
	}
	return err
}
