package main

import (
	"bufio"
	"cmp"
	"io"
	"slices"

	"github.com/genaiusage/genaiusage"
)

// callBook writes calls as a ledger. A ledger has no lines for copies, so what a flat sum takes
// from those is added to a call of their model: of their trace, or else the next one of their day.
type callBook struct {
	out *bufio.Writer
	err error
	// name is taken from the first call, so that the same input gives the same file.
	name string
	// carried has the copies that have had no such call.
	carried map[[2]string]*genaiusage.Call
	calls   []genaiusage.Call
}

func newCallBook(w io.Writer) *callBook {
	return &callBook{out: bufio.NewWriterSize(w, 64<<10), carried: map[[2]string]*genaiusage.Call{}}
}

func (b *callBook) add(d *genaiusage.Details) {
	b.calls = append(b.calls[:0], d.Calls...)
	for i := range d.Copies {
		addFlat(b.callFor(&d.Copies[i]), &d.Copies[i])
	}
	for i := range b.calls {
		c := &b.calls[i]
		if len(b.carried) > 0 {
			b.takeCarried(c)
		}
		b.name = cmp.Or(b.name, c.ID[:min(len(c.ID), 12)])
		c.Ledger = b.name
		line, err := c.MarshalJSON()
		b.err = cmp.Or(b.err, err)
		_, _ = b.out.Write(append(line, '\n')) // the writer keeps any error
	}
}

// callFor returns the call that is to have the flat sum of a copy.
func (b *callBook) callFor(copied *genaiusage.Call) *genaiusage.Call {
	if len(b.calls) > 0 {
		return &b.calls[max(slices.IndexFunc(b.calls, func(c genaiusage.Call) bool { return c.Model == copied.Model }), 0)]
	}
	key := [2]string{copied.Model, dayOf(copied)}
	if b.carried[key] == nil {
		b.carried[key] = new(genaiusage.Call)
	}
	return b.carried[key]
}

func (b *callBook) takeCarried(c *genaiusage.Call) {
	key := [2]string{c.Model, dayOf(c)}
	if copies := b.carried[key]; copies != nil {
		addFlat(c, copies)
		delete(b.carried, key)
	}
}

func addFlat(to, from *genaiusage.Call) {
	to.FlatSum, to.FlatCost = to.FlatSum.Plus(from.FlatSum), to.FlatCost.Plus(from.FlatCost)
}

func (b *callBook) finish() error { return cmp.Or(b.err, b.out.Flush()) }
