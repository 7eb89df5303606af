package ledger

import (
	"cmp"
	"hash/maphash"
	"strings"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/modelname"
	"github.com/genaiusage/genaiusage/internal/period"
)

// This file finds the runs that two exports, or a restart, have cut in two. An agent's figure then holds calls that are
// in another ledger, and a span may be the record of receipts that are.

// cuts finds the traces that may have such a line, and lines in more than one ledger.
type cuts struct {
	index[traceEntry]
	last traceEntry
	// suspects has the lines of each of those traces, by ledger and by id.
	suspects map[traceEntry]map[book]map[string]outline
}

// outline is what a line of another ledger is set against.
type outline struct {
	period.Period
	model      string
	tokens     int64
	isVerified bool
}

// book is one ledger. A file has several if writers have added to it in turn.
type book struct {
	source int
	name   string
}

// traceEntry has a hash of a trace in its high bits. Beneath that are a hash of the ledger of a line, and what the line is.
type traceEntry uint64

const (
	isFigure traceEntry = 1 << iota
	isReceipt
	isInferred
	kindBits            = iota
	bookBits traceEntry = 1<<20 - 1<<kindBits
)

func traceOf(id string) traceEntry { return traceEntry(maphash.String(seed, id)).trace() }

func (e traceEntry) trace() traceEntry { return e &^ (1<<20 - 1) }

// traceEntryOf is the part of the work that any core can do.
func traceEntryOf(h *head) traceEntry {
	e := traceOf(h.trace) | traceEntry(maphash.String(seed, h.ledger))&bookBits
	switch {
	case h.kind == genaiusage.KindTotal:
		return e | isFigure
	case h.isVerified:
		return e | isReceipt
	}
	return e | isInferred
}

func (c *cuts) note(e traceEntry, source int) {
	e ^= traceEntry(source<<kindBits) & bookBits
	if e != c.last {
		c.add(uint8(e>>56), e)
		c.last = e
	}
}

func (c *cuts) find() {
	c.suspects = map[traceEntry]map[book]map[string]outline{}
	c.drain(cmp.Compare, func(sorted []traceEntry) {
		for lines := range runs(sorted, func(a, b traceEntry) bool { return a.trace() == b.trace() }) {
			if areSuspect(lines) {
				c.suspects[lines[0].trace()] = map[book]map[string]outline{}
			}
		}
	})
}

// areSuspect takes the sorted lines of one trace.
func areSuspect(lines []traceEntry) bool {
	var kinds traceEntry
	for _, e := range lines {
		kinds |= e
	}
	areApart := lines[0]&bookBits != lines[len(lines)-1]&bookBits
	return areApart && (kinds&isFigure != 0 || kinds&isReceipt != 0 && kinds&isInferred != 0)
}

// see takes each line, and reports whether it must wait for [cuts.mayHoldOthers].
func (c *cuts) see(call *genaiusage.Call, source int) (mustWait bool) {
	if len(c.suspects) == 0 || !call.TraceID.IsValid() {
		return false
	}
	books, own := c.suspects[traceOf(call.TraceID.String())], book{source, call.Ledger}
	if books == nil {
		return false
	}
	if books[own] == nil {
		books[own] = map[string]outline{}
	}
	if line := outlineOf(call); line.tokens >= books[own][call.ID].tokens {
		books[own][strings.Clone(call.ID)] = line
	}
	return call.Kind == genaiusage.KindTotal || !call.Verified
}

func outlineOf(c *genaiusage.Call) outline {
	input, _ := c.Usage.Input.Value()
	output, _ := c.Usage.Output.Value()
	return outline{period.Of(c.Start, c.End), strings.Clone(c.Model), input + output, c.Verified}
}

// mayHoldOthers reports whether a line may hold one of its trace that only another ledger has, or has with more tokens.
func (c *cuts) mayHoldOthers(call *genaiusage.Call, source int) bool {
	books, line := c.suspects[traceOf(call.TraceID.String())], outlineOf(call)
	own := books[book{source, call.Ledger}]
	for _, lines := range books {
		for id, other := range lines {
			known, isKnown := own[id]
			isNews := id != call.ID && (!isKnown || known.tokens < other.tokens || other.isVerified && !known.isVerified)
			if isNews && (call.Kind == genaiusage.KindTotal || line.mayRecord(other)) {
				return true
			}
		}
	}
	return false
}

func (o outline) mayRecord(receipt outline) bool {
	mayShareModel := o.model == "" || receipt.model == "" || modelname.Same(o.model, receipt.model)
	return receipt.isVerified && mayShareModel && o.Overlaps(receipt.Period)
}

// doubt takes the usage of a call out of the total.
func doubt(c *genaiusage.Call) {
	c.Unresolved = c.Unresolved.Plus(genaiusage.Usage{Input: c.Usage.Input, Output: c.Usage.Output})
	c.Usage, c.Cost, c.PricedBy, c.Charge, c.Verified = genaiusage.Usage{}, genaiusage.Cost{}, "", nil, false
}
