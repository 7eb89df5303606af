package dialect

import (
	"cmp"

	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/period"
	"github.com/genaiusage/genaiusage/internal/receiptspan"
	"github.com/genaiusage/genaiusage/internal/usageblock"
)

// Receipt is what a provider's response said about one request. It is no part of the
// usage of its span, so the rules judge the other spans as they would without it.
type Receipt struct {
	// Usage is that of all the models that were billed.
	Usage     figure.Figure
	Outcome   receiptspan.Outcome
	Transport ID
	// IsFetch is whether it fetched the result of work in the background. Its span is then dated at that work.
	IsFetch bool
}

// IsFinal reports whether the provider has answered with usage.
func (r *Receipt) IsFinal() bool { return r.Outcome == receiptspan.Answered && r.Usage.Any() }

// readReceipt reads a span that has the keys of a receipt, and may have those of a call too.
func readReceipt(s *Span, f *Fact, n *Names) {
	stored := receiptspan.Read(s.Attributes)
	receipt := &Receipt{Outcome: stored.Outcome, Transport: IDOf(stored.Transport), IsFetch: !stored.Created.IsZero()}
	for i := range stored.Billed {
		receipt.Usage.Add(&stored.Billed[i].Tokens)
	}
	f.Flags |= IsReceipt
	f.ownDetails().Receipt = receipt
	f.setResponseID(stored.ResponseID)
	if stored.Kind == receiptspan.Embedding {
		f.Flags |= Embedding
	}
	if receipt.IsFetch {
		f.Start = min(f.Start, period.Of(stored.Created, stored.Created).Start)
	}
	n.Provider = cmp.Or(stored.Provider, n.Provider)
	if len(stored.Billed) > 0 && stored.Billed[0].Model != "" {
		n.asked, _ = n.Models()
		n.Model, n.responded = stored.Billed[0].Model, true
	}
	if parts := pricedPartsOf(stored.Billed); parts != (PricedParts{}) {
		f.Details.PricedParts = &parts
	}
}

func pricedPartsOf(billed []usageblock.Usage) (p PricedParts) {
	if len(billed) == 0 {
		return p
	}
	parts := &billed[0].Parts
	p.LongCacheWrite = figure.Positive(parts[usageblock.CacheWrite1h].N())
	p.Audio = figure.Pair{In: figure.Positive(parts[usageblock.AudioInput].N()), Out: figure.Positive(parts[usageblock.AudioOutput].N())}
	for i := range billed[1:] {
		p.Advisor = p.Advisor.Plus(billed[1+i].Tokens.Pair())
	}
	return p
}
