package genaiusage

import (
	"cmp"
	"fmt"

	"github.com/genaiusage/genaiusage/internal/figure"
)

// UsageScope says what a provider's usage block covers. Its zero value is unknown.
type UsageScope string

// The scopes.
const (
	TurnScope     UsageScope = "turn"     // this one response
	ExchangeScope UsageScope = "exchange" // every turn of an exchange, tool turns too
)

// Terminal is the usage that a provider reports at the end of a response. The docs call it the terminal block.
type Terminal struct {
	Usage Usage
	Scope UsageScope
}

// Stream folds the usage chunks of one response. The zero Stream is ready to
// use. It is not safe for concurrent use.
type Stream struct {
	// Scope is what the provider's figures cover. The default is [TurnScope].
	Scope UsageScope

	chunks, block figure.Figure
	finished      bool
}

// Update takes a chunk's running totals, or its one final figure, which is what real providers send.
// It overwrites the counts that are present, and keeps the rest. A running total cannot fall to zero, so
// a zero after a count is taken for a field that the chunk lacked.
func (s *Stream) Update(totals Usage) { s.chunks = overlay(s.chunks, totals.figure()) }

// Add takes a chunk's increments. Adding up running totals multiplies the bill,
// so use it only for a provider that is known to send increments.
func (s *Stream) Add(increments Usage) {
	f := increments.figure()
	s.chunks.Add(&f)
}

// Finish records that the stream ended as it should. Pass the terminal block if
// the provider sends one apart from its chunks, and else the zero Usage.
func (s *Stream) Finish(block Usage) { s.block, s.finished = block.figure(), true }

// Terminal returns the response's usage. The terminal block wins over the chunks.
//
// The usage is the best known even with an error. [ErrStreamMismatch] gives both
// figures where they disagree. [ErrStreamIncomplete] is for a stream that sent
// no usage, or that broke off. The latter has no Output, since a running count
// would pass for the final one; the error gives the count that it had reached.
func (s *Stream) Terminal() (Terminal, error) {
	merged := overlay(s.chunks, s.block)
	t := Terminal{usageOf(&merged), cmp.Or(s.Scope, TurnScope)}
	if !s.finished {
		err := fmt.Errorf("%w: it broke off after it had reported %v", ErrStreamIncomplete, t.Usage)
		t.Usage.Output, t.Usage.Reasoning = Count{}, Count{}
		return t, err
	}
	if !merged.Any() {
		return t, fmt.Errorf("%w: it sent none", ErrStreamIncomplete)
	}
	if merged != overlay(s.block, s.chunks) {
		return t, fmt.Errorf("%w: the block has %v, the chunks %v", ErrStreamMismatch, usageOf(&s.block), usageOf(&s.chunks))
	}
	return t, nil
}

// overlay returns base with each count that top has, but for a zero in place of a count.
func overlay(base, top figure.Figure) figure.Figure {
	for i, c := range top {
		if c.N() > 0 || !base[i].OK() {
			base[i] = c
		}
	}
	return base
}
