package main

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage"
)

// callBook writes calls as a ledger. A ledger has no lines for copies, so what a flat sum takes from those is added to a call.
type callBook struct {
	out *bufio.Writer
	err error
	// name is taken from the first call and the size of the input. The same input then gives the same file, and an export that goes on further another name.
	name, size string
	// sampleRate is that of the calls whose trace state has none.
	sampleRate float64
	// carried has the copies whose call has yet to come.
	carried map[heir]*genaiusage.Call
	calls   []genaiusage.Call
	// start and end bound the calls that have been written.
	start, end time.Time
}

// heir stands for the next call of a span, of a trace, or of a model on a day.
type heir struct {
	trace      trace.TraceID
	span       trace.SpanID
	model, day string
}

func newCallBook(w io.Writer, o *options, l *loader) *callBook {
	return &callBook{out: bufio.NewWriterSize(w, 64<<10), size: fmt.Sprint(l.spans, l.ledgers.bytes), sampleRate: o.sampleRate, carried: map[heir]*genaiusage.Call{}}
}

func (b *callBook) add(d *genaiusage.Details) {
	b.calls = append(b.calls[:0], d.Calls...)
	b.addCopies(d)
	for i := range b.calls {
		c := &b.calls[i]
		if len(b.carried) > 0 {
			b.takeCarried(c)
		}
		if b.name == "" {
			b.name = idOf(c.ID + b.size)[:12]
		}
		c.Ledger = b.name
		if c.SampleRate == 0 && b.sampleRate < 1 {
			c.SampleRate = b.sampleRate
		}
		if b.start.IsZero() || c.Start.Before(b.start) {
			b.start = c.Start
		}
		if c.End.After(b.end) {
			b.end = c.End
		}
		b.write(c)
	}
}

func (b *callBook) write(c *genaiusage.Call) {
	line, err := c.MarshalJSON()
	b.err = cmp.Or(b.err, err)
	_, _ = b.out.Write(append(line, '\n')) // the writer keeps any error
}

// lossScope marks the line that stands for input which could not be read.
const lossScope = "genaiusage.lost"

// addLoss writes that line, for the period that was audited. It is an unknown call to any other reader, so no sum of the ledger passes for exact.
func (b *callBook) addLoss(reason string, since, until time.Time) {
	b.write(&genaiusage.Call{
		ID: idOf(b.name + reason), Ledger: b.name, Kind: genaiusage.KindTotal, Unknown: true,
		Span: genaiusage.SpanRef{Scope: lossScope, Name: reason}, Start: cmp.Or(since, b.start), End: cmp.Or(until, b.end),
	})
}

func idOf(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

func (b *callBook) addCopies(d *genaiusage.Details) {
	if len(b.calls) > 0 {
		for i := range d.Copies {
			ofModel := slices.IndexFunc(b.calls, func(c genaiusage.Call) bool { return c.Model == d.Copies[i].Model })
			addFlat(&b.calls[max(ofModel, 0)], &d.Copies[i])
		}
		return
	}
	// A span that counts for something has receipts in other traces, whose calls will name it.
	counts := map[trace.SpanID]bool{}
	for i := range d.Trace.Spans {
		if s := &d.Trace.Spans[i]; size(s.Counted) > 0 {
			counts[s.Span.ID] = true
		}
	}
	for i := range d.Copies {
		copied := &d.Copies[i]
		to := heir{trace: copied.TraceID}
		switch {
		case counts[copied.Span.ID]:
			to.span = copied.Span.ID
		case len(counts) == 0:
			to = heir{model: copied.Model, day: dayOf(copied)}
		}
		b.carried[to] = cmp.Or(b.carried[to], new(genaiusage.Call))
		addFlat(b.carried[to], copied)
	}
}

func (b *callBook) takeCarried(c *genaiusage.Call) {
	day := dayOf(c)
	for _, to := range [...]heir{{trace: c.TraceID, span: c.Span.ID}, {trace: c.TraceID}, {model: c.Model, day: day}, {day: day}} {
		if copies := b.carried[to]; copies != nil {
			addFlat(c, copies)
			delete(b.carried, to)
		}
	}
}

func addFlat(to, from *genaiusage.Call) {
	to.FlatSum, to.FlatCost = to.FlatSum.Plus(from.FlatSum), to.FlatCost.Plus(from.FlatCost)
}

func (b *callBook) finish() error { return cmp.Or(b.err, b.out.Flush()) }
