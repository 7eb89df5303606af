// Package reply reads what the body of a provider's response says about usage, as
// its bytes pass. Its memory is bounded whatever their number, and its result does
// not depend on how they are split.
//
// The bytes go through these steps: inflate.go undoes any compression; lines.go and
// frames.go find the events of a stream; sieve.go leaves out those that cannot matter;
// scanner.go takes the members that event.go lists from the JSON of the others; and
// tally.go decides when the provider has said its last word.
package reply

import (
	"bytes"
	"fmt"
	"strings"
	"sync"

	"go.opentelemetry.io/otel"

	"github.com/genaiusage/genaiusage/internal/usageblock"
)

// Hints are what the request and the headers tell about a body.
type Hints struct {
	ContentType string
	// Model stands in if the body names none.
	Model string
	// Embeds is whether the reply is whole with no count of output.
	Embeds bool
	// Streams is whether the endpoint always answers with a stream that ends with its usage.
	Streams bool
	// Metered is whether Bedrock states counts of its own beside those of the model's maker.
	// Metrics has them if they came in the headers.
	Metered bool
	Metrics usageblock.Block
}

// Reader reads one body. It is not safe for concurrent use.
type Reader struct {
	tally    tally
	sieve    sieve
	isBegun  bool
	inflater *inflater
	// framing is nil until the first byte that tells it.
	framing framing
}

// framing finds the JSON in the bytes of a body.
type framing interface {
	write(p []byte)
	// flush passes on what the end of the body has left unfinished.
	flush()
}

// readers keeps their buffers. A new decoder starts small, and reads a value again each time that it grows.
var readers = sync.Pool{New: func() any { return new(Reader) }}

// NewReader returns a Reader, on which [Reader.End] must be called.
func NewReader(hints *Hints) *Reader {
	r, _ := readers.Get().(*Reader)
	r.tally.hints = *hints
	r.sieve.reset(&r.tally)
	return r
}

// Add reads the next bytes of the body. It neither keeps nor changes p.
func (r *Reader) Add(p []byte) {
	if !r.isBegun && len(p) > 0 {
		r.isBegun = true
		if inflate := decompressorOf(p[0]); inflate != nil {
			r.inflater = &inflater{inflate: inflate, output: r.frame}
		}
	}
	if r.inflater != nil {
		r.inflater.write(p)
		return
	}
	r.frame(p)
}

// IsOver reports whether the rest of the body can change nothing.
func (r *Reader) IsOver() bool { return r.tally.isOver }

// End returns what the body said, and r must not be used again. If the body came to its proper end, isWhole is true.
func (r *Reader) End(isWhole bool) Reply {
	r.flush()
	reply := r.tally.reply(isWhole)
	*r = Reader{sieve: r.sieve}
	readers.Put(r)
	return reply
}

func (r *Reader) flush() {
	defer r.contain()
	if r.inflater != nil {
		r.inflater.stop()
	}
	if r.framing != nil {
		r.framing.flush()
	}
	r.sieve.flush()
}

// contain, when deferred, keeps a fault from reaching the program whose reply is read.
// It reports only the type of the panic, whose value could quote the reply.
func (r *Reader) contain() {
	if recovered := recover(); recovered != nil {
		r.tally.isOver = true
		otel.Handle(fmt.Errorf("genaiusage: reading a reply: panic of type %T", recovered))
	}
}

// leading is what may come before the first byte that tells: white space and a byte order mark.
var leading = [256]bool{' ': true, '\t': true, '\r': true, '\n': true, 0xEF: true, 0xBB: true, 0xBF: true}

func (r *Reader) frame(p []byte) {
	defer r.contain()
	for r.framing == nil && len(p) > 0 {
		if leading[p[0]] {
			p = p[1:]
		} else {
			r.framing = r.framingOf(p[0])
		}
	}
	if len(p) > 0 && !r.IsOver() {
		r.framing.write(p)
	}
}

// framingOf goes by the first byte, since gateways and mocks are careless with content types.
func (r *Reader) framingOf(first byte) framing {
	switch contentType := r.tally.hints.ContentType; {
	case first == 0:
		return &frames{sieve: &r.sieve}
	case first == '{' && (strings.Contains(contentType, "ndjson") || strings.Contains(contentType, "jsonl")):
		r.sieve.clue = ollamaClue
		return &lines{sieve: &r.sieve, isBare: true}
	// An array from any other endpoint is a list of things, and no reply of a model.
	case first == '{' || first == '[' && r.tally.hints.Streams:
		r.tally.isPlain = !r.tally.hints.Streams
		return bare{&r.sieve}
	}
	return &lines{sieve: &r.sieve}
}

// bare is JSON with nothing around it: one object, several, or an array of them.
type bare struct{ sieve *sieve }

func (b bare) write(p []byte) { b.sieve.pass(p) }
func (b bare) flush()         {}

func isBlank(p []byte) bool { return len(bytes.TrimSpace(p)) == 0 }
