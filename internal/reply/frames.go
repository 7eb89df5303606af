package reply

import (
	"encoding/base64"
	"encoding/binary"

	"github.com/tidwall/gjson"
)

// frames finds the events in the binary streams of AWS. A frame has its length, the length of its
// headers and a checksum; then the headers and the payload; and then another checksum.
type frames struct {
	sieve *sieve
	frame []byte
	// toSkip is what is left of a frame that is too large to hold.
	toSkip  int64
	decoded []byte
	isLost  bool
}

const (
	preludeSize  = 12
	checksumSize = 4
	maxFrame     = 4 << 20
)

func (f *frames) write(p []byte) {
	for len(p) > 0 && !f.isLost {
		if f.toSkip > 0 {
			n := min(f.toSkip, int64(len(p)))
			f.toSkip, p = f.toSkip-n, p[n:]
			continue
		}
		n := min(f.wanted()-len(f.frame), len(p))
		f.frame, p = append(f.frame, p[:n]...), p[n:]
		switch len(f.frame) {
		case preludeSize:
			f.checkPrelude()
		case f.wanted():
			f.takeFrame()
		}
	}
}

// wanted returns the length that the frame must reach before more is known.
func (f *frames) wanted() int {
	if len(f.frame) < preludeSize {
		return preludeSize
	}
	return int(f.size())
}

func (f *frames) size() int64 { return int64(binary.BigEndian.Uint32(f.frame)) }
func (f *frames) payloadStart() int64 {
	return preludeSize + int64(binary.BigEndian.Uint32(f.frame[4:]))
}

func (f *frames) checkPrelude() {
	switch {
	case f.size() < f.payloadStart()+checksumSize:
		f.isLost = true
	case f.size() > maxFrame:
		f.toSkip = f.size() - preludeSize
		f.frame = f.frame[:0]
	}
}

func (f *frames) takeFrame() {
	payload := f.frame[f.payloadStart() : len(f.frame)-checksumSize]
	f.sieve.add(f.unwrap(payload))
	f.sieve.endLine()
	f.sieve.endEvent()
	f.frame = f.frame[:0]
}

// unwrap returns the maker's own event, which InvokeModel sends in base64.
func (f *frames) unwrap(payload []byte) []byte {
	wrapped := gjson.GetBytes(payload, "bytes")
	if wrapped.Type != gjson.String {
		return payload
	}
	// What is left of a damaged event is no whole JSON, and the scanner will say so.
	f.decoded, _ = base64.StdEncoding.AppendDecode(f.decoded[:0], []byte(wrapped.Str))
	return f.decoded
}

func (f *frames) flush() {}
