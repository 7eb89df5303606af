package rules

import (
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/match"
)

// This file has what the receipts say of a span.

// Standing says how receipts bear on a span.
type Standing uint8

// The standings.
const (
	Unchecked      Standing = iota // none does
	Verified                       // a call whose receipts all have usage
	Incomplete                     // a call of which a receipt lacks usage
	Unrelated                      // a call that has nothing in common with its receipts
	Free                           // a call that the provider refused, or never got
	MayHaveReceipt                 // a call that has none, though one may be its own
	Holds                          // another figure, which equals the receipts that it stands for
	MayHold                        // another figure, which does not
)

// Replies is what the receipts that a span stands for have said.
type Replies struct {
	// Stated is what they come to, Last the last of them, and Requests their number.
	Stated   figure.Figure
	Last     *match.Span
	Requests int
	// WasRetried is whether two of them had one prompt.
	WasRetried bool
	// AreShownElsewhere is whether a span that is no record of its call has usage for them.
	AreShownElsewhere bool
	// AreSurelyOwn is whether they are all it stands for, and cannot be of a span that has yet to come. A repair needs that.
	AreSurelyOwn bool
	// MayBeFew is whether the span lasted long enough for another request.
	MayBeFew bool
}

// Check is what the receipts say of one span.
type Check struct {
	Standing Standing
	Replies

	// Receipt is set if the span is one. IsUnrecorded is whether no call has it, and IsHeld whether a total does.
	Receipt              *match.Receipt
	IsUnrecorded, IsHeld bool

	// sum is what the span adds, and bySpans what it would count for if there were no receipts.
	sum     figure.Sum
	bySpans figure.Figure
	handsUp receiptSum
	// due is what a sum of spans must have for it, wherever its tokens are counted.
	due figure.Pair
	// owned holds the receipts that are counted under it.
	owned          []*match.Receipt
	ownedElsewhere figure.Figure
}

func (c *Check) own(r *match.Receipt, in trace.TraceID) {
	c.owned = append(c.owned, r)
	if r.Kept().Trace != in {
		c.ownedElsewhere.Add(r.Billed())
	}
}

var unchecked Check

// Check returns what the receipts say of e.
func (e *Entry) Check() *Check {
	if e.check == nil {
		return &unchecked
	}
	return e.check
}

// startCheck returns that for changing. It begins as what the spans alone make of e.
func (e *Entry) startCheck() *Check {
	if e.check == nil {
		sum, most := e.Sum(), e.MayCountFor()
		e.check = e.Account.checks.New()
		e.check.sum, e.check.bySpans, e.check.due = sum, e.Counted, most
		e.check.owned = e.Account.roomForOneReceipt()
	}
	return e.check
}

// LastReceipt returns the last receipt that e stands for, or nil.
func (e *Entry) LastReceipt() *Entry {
	if last := e.Check().Last; last != nil {
		return entryOf(last)
	}
	return nil
}

// IsVerified reports whether e is a record of a call whose figure the provider has stated.
func (e *Entry) IsVerified() bool { return e.Check().Standing == Verified }

// OwnsReceipts reports whether some requests are counted under e.
func (e *Entry) OwnsReceipts() bool { return len(e.Check().owned) > 0 }

// OwnedElsewhere returns what those of them come to whose receipts are in other traces.
func (e *Entry) OwnedElsewhere() *figure.Figure { return &e.Check().ownedElsewhere }

// Lend has them counted under the span and the attribution of c, which describes e.
func (e *Entry) Lend(c *match.Call) {
	for _, r := range e.check.owned {
		r.Lend(c)
	}
}

// AsShown returns the figure of e with its input and output as they were written. A provider's
// own block that a program has printed is in no sum, and is right in the provider's terms.
func (e *Entry) AsShown() figure.Figure {
	shown := e.Usage
	if !e.Has(dialect.Printed) {
		shown[figure.Input], shown[figure.Output] = e.Shown.In, e.Shown.Out
	}
	return shown
}
