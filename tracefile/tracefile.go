// Package tracefile reads spans from trace files as people have them.
//
// It tells formats apart by their content: OTLP as JSON or protobuf, Jaeger and
// Zipkin JSON, Langfuse's export, and the many forms that write one JSON object or one
// row of CSV a span. Any of them may be compressed, and JSON may stand between log lines.
// docs/formats.md lists the formats and the limits.
package tracefile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/genaiusage/genaiusage"
)

var (
	// ErrSkipped is matched by an error about a part of the input. The rest is still
	// read, but a count of it may be short.
	ErrSkipped = errors.New("a part of the input was skipped")
	// ErrCutOff is matched too if that part is the end of the input, which breaks off.
	ErrCutOff = errors.New("the input breaks off")
	// ErrNoTraces is matched by the error for an input that is about something else.
	ErrNoTraces = errors.New("not a trace file")
)

// Error says what is wrong with an input, and where.
type Error struct {
	// Name is that of the input. Line counts from 1, and is zero if there is none to name.
	Name string
	Line int
	Err  error

	kinds []error
}

// Place returns the name and the line, as "traces.jsonl:7".
func (e *Error) Place() string {
	if e.Line == 0 {
		return e.Name
	}
	return fmt.Sprint(e.Name, ":", e.Line)
}

func (e *Error) Error() string { return e.Place() + ": " + e.Err.Error() }

// Unwrap returns the cause, and those of this package's errors that e matches.
func (e *Error) Unwrap() []error { return append([]error{e.Err}, e.kinds...) }

// Option configures [Read].
type Option func(*reading)

// WithAttributeFilter keeps only the attributes for whose key keep returns true, and
// only the events that are left with some. That spares the memory of prompts: pass
// [genaiusage.Analyzer.Reads]. keep must be safe for concurrent use, and its answers are remembered. The default, and
// nil, keeps everything.
func WithAttributeFilter(keep func(key string) bool) Option {
	known := newKeyPool()
	return func(r *reading) { r.keep, r.knownKeys = keep, known }
}

// WithoutPrompts lets the reader pass over gen_ai.input.messages on model calls and agents,
// which is most of a file. No total or finding depends on it, but [genaiusage.ToolCall.ConsumedBy] may.
func WithoutPrompts() Option { return func(r *reading) { r.withoutPrompts = true } }

// WithoutOverlap leaves out a span that an input of another name has already had, as when two
// services' exports share a trace. Give the same Option to each [Read], one after the other.
// It remembers each span, in up to 40 bytes. An input that is read again gives the same spans.
func WithoutOverlap() Option {
	shared := newOverlap()
	return func(r *reading) {
		r.overlap = shared
		shared.begin(export{input: r.name})
	}
}

// Read yields the spans of an input, whose name is used in errors. The spans may be kept.
// If the input has several answers of a backend, a span that they share is yielded once.
//
// Each error is an [*Error], and comes with a zero span. After one that matches
// [ErrSkipped], reading goes on. Any other is the last thing that is yielded.
func Read(name string, in io.Reader, opts ...Option) iter.Seq2[genaiusage.Span, error] {
	return func(yield func(genaiusage.Span, error) bool) {
		r := &reading{name: name, filter: filter{knownKeys: unfilteredKeys}, yield: yield, source: counter{in: in}}
		for _, o := range opts {
			if o != nil {
				o(r)
			}
		}
		err := r.readAny(&r.source, 0)
		// What was parsed before an error still counts.
		err = cmp.Or(r.drain(), err)
		if err == nil {
			err = r.noteMissingPages()
		}
		if err == nil {
			err = r.refusal()
		}
		if err != nil && !errors.Is(err, errStopped) {
			var placed *Error
			if !errors.As(err, &placed) {
				placed = &Error{Name: name, Err: err}
			}
			yield(genaiusage.Span{}, placed)
		}
	}
}
