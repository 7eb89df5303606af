package ledger

import (
	"cmp"
	"hash/maphash"
	"slices"

	"github.com/genaiusage/genaiusage"
)

// This file finds the runs that two exports, or a restart, have cut in two. An agent's figure then holds calls that are in another ledger.

// cuts finds the traces that have such a figure, and lines in more than one ledger.
type cuts struct {
	index[traceEntry]
	last traceEntry
	// suspects has the ids of the lines of each of those traces, by ledger.
	suspects map[traceEntry]map[book]map[string]bool
}

// book is one ledger. A file has several if writers have added to it in turn.
type book struct {
	source int
	name   string
}

// traceEntry has a hash of a trace in its high bits. Beneath that are a hash of the ledger of a line, and whether the line is a figure.
type traceEntry uint64

const (
	isFigure traceEntry = 1
	bookBits traceEntry = 1<<20 - 2
)

func traceOf(id string) traceEntry { return traceEntry(maphash.String(seed, id)).trace() }

func (e traceEntry) trace() traceEntry { return e &^ (bookBits | isFigure) }

// traceEntryOf is the part of the work that any core can do.
func traceEntryOf(h *head) traceEntry {
	e := traceOf(h.trace) | traceEntry(maphash.String(seed, h.ledger))&bookBits
	if h.kind == genaiusage.KindTotal {
		e |= isFigure
	}
	return e
}

func (c *cuts) note(e traceEntry, source int) {
	e ^= traceEntry(source<<1) & bookBits
	if e != c.last {
		c.add(uint8(e>>56), e)
		c.last = e
	}
}

func (c *cuts) find() {
	c.suspects = map[traceEntry]map[book]map[string]bool{}
	c.drain(cmp.Compare, func(sorted []traceEntry) {
		for lines := range runs(sorted, func(a, b traceEntry) bool { return a.trace() == b.trace() }) {
			first, last := lines[0], lines[len(lines)-1]
			if first&bookBits != last&bookBits && slices.ContainsFunc(lines, func(e traceEntry) bool { return e&isFigure != 0 }) {
				c.suspects[first.trace()] = map[book]map[string]bool{}
			}
		}
	})
}

// see takes each line, and reports whether it is a figure that must wait for [cuts.judge].
func (c *cuts) see(call *genaiusage.Call, source int) (mustWait bool) {
	if len(c.suspects) == 0 || !call.TraceID.IsValid() {
		return false
	}
	books, own := c.suspects[traceOf(call.TraceID.String())], book{source, call.Ledger}
	if books == nil {
		return false
	}
	if books[own] == nil {
		books[own] = map[string]bool{}
	}
	books[own][call.ID] = true
	return call.Kind == genaiusage.KindTotal
}

// judge makes a figure unresolved if another ledger has a line of its trace that its own lacks.
func (c *cuts) judge(figure *genaiusage.Call, source int) {
	books := c.suspects[traceOf(figure.TraceID.String())]
	own := books[book{source, figure.Ledger}]
	for _, ids := range books {
		for id := range ids {
			if !own[id] {
				doubt(figure)
				return
			}
		}
	}
}

// doubt takes the usage of a call out of the total.
func doubt(c *genaiusage.Call) {
	c.Unresolved = c.Unresolved.Plus(genaiusage.Usage{Input: c.Usage.Input, Output: c.Usage.Output})
	c.Usage, c.Cost, c.PricedBy, c.Charge, c.Verified = genaiusage.Usage{}, genaiusage.Cost{}, "", nil, false
}
