package reply

import (
	"bufio"
	"compress/gzip"
	"compress/zlib"
	"io"
)

// inflater undoes a content encoding. The decompressors pull their input, and ours is
// pushed, so they need a goroutine. It runs only while write or stop waits for it.
type inflater struct {
	inflate decompressor
	output  func([]byte)
	input   chan []byte
	// idle tells that the input has been used up, and is closed when the goroutine ends.
	idle chan struct{}
	rest []byte
}

type decompressor func(from *bufio.Reader, to func([]byte))

// decompressorOf goes by the first byte, since a recording may keep the header of an encoding that it has undone.
// It returns nil for a body that is to be read as it is.
func decompressorOf(first byte) decompressor {
	const gzipStart, zlibStart = 0x1f, 0x78
	switch first {
	case gzipStart:
		return inflateGzip
	case zlibStart:
		return inflateZlib
	}
	return nil
}

func (f *inflater) write(p []byte) {
	if f.input == nil {
		f.input, f.idle = make(chan []byte), make(chan struct{})
		go f.run()
		<-f.idle
	}
	select {
	case f.input <- p:
		<-f.idle
	case <-f.idle:
	}
}

func (f *inflater) stop() {
	if f.input == nil {
		return
	}
	close(f.input)
	for range f.idle {
		continue // a decompressor may ask again after the end
	}
}

func (f *inflater) run() {
	defer close(f.idle)
	f.inflate(bufio.NewReader(f), f.output)
}

// Read gives the decompressor its input.
func (f *inflater) Read(p []byte) (int, error) {
	for len(f.rest) == 0 {
		f.idle <- struct{}{}
		next, ok := <-f.input
		if !ok {
			return 0, io.EOF
		}
		f.rest = next
	}
	n := copy(p, f.rest)
	f.rest = f.rest[n:]
	return n, nil
}

func inflateGzip(from *bufio.Reader, to func([]byte)) {
	var z gzip.Reader
	for z.Reset(from) == nil {
		// Otherwise it holds back the end of one member until the next has begun.
		z.Multistream(false)
		if _, err := io.Copy(sink(to), &z); err != nil {
			return
		}
	}
}

func inflateZlib(from *bufio.Reader, to func([]byte)) {
	if z, err := zlib.NewReader(from); err == nil {
		_, _ = io.Copy(sink(to), z) // a reply that is damaged just stops short
	}
}

type sink func([]byte)

func (s sink) Write(p []byte) (int, error) {
	s(p)
	return len(p), nil
}
