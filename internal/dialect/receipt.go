package dialect

import (
	"cmp"
	"math"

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
	// Terms is nil for a call that is priced as most are.
	Terms *Terms
}

// IsFinal reports whether the provider has answered with usage.
func (r *Receipt) IsFinal() bool { return r.Outcome == receiptspan.Answered && r.Usage.Any() }

// readReceipt reads a span that has the keys of a receipt, and may have those of a call too.
func (a *Attributes) readReceipt(s *Span, f *Fact, n *Names) {
	stored := receiptspan.Read(s.Attributes)
	receipt := &Receipt{Outcome: stored.Outcome, Transport: IDOf(stored.Transport), IsFetch: !stored.Created.IsZero()}
	for i := range stored.Billed {
		receipt.Usage.Add(&stored.Billed[i].Tokens)
	}
	f.Flags |= IsReceipt
	f.ownDetails().Receipt = receipt
	f.setResponseID(stored.ResponseID)
	a.keepText(responseID, stored.ResponseID, math.MaxUint32)
	if stored.Kind == receiptspan.Embedding {
		f.Flags |= Embedding
	}
	if receipt.IsFetch {
		f.Start = min(f.Start, period.Of(stored.Created, stored.Created).Start)
	}
	n.Provider, n.host, n.isReceipt = cmp.Or(stored.Provider, n.Provider), stored.Host, true
	if len(stored.Billed) > 0 && stored.Billed[0].Model != "" {
		if !n.responded {
			n.asked = n.Model
		}
		n.Model, n.responded = stored.Billed[0].Model, true
	}
	receipt.Terms = termsOf(&stored)
}

func termsOf(r *receiptspan.Receipt) *Terms {
	t := Terms{Service: usageblock.ServiceOf(r.Tier, r.Speed, r.Region), Charged: r.Cost.Plus(r.UpstreamCost)}
	if len(r.Billed) > 0 {
		t.Parts = r.Billed[0].Parts
	}
	for i := 1; i < len(r.Billed); i++ {
		other := r.Billed[i]
		other.Model = BoundedName(other.Model)
		t.Others = append(t.Others, other)
	}
	if t.isUsual() {
		return nil
	}
	kept := t
	return &kept
}
