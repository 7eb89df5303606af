package live

import (
	"slices"
	"sync/atomic"

	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// Delivery is a batch of spans that leave together, or not at all. Spans that have
// no Delivery leave as they end.
type Delivery struct{ accepted atomic.Bool }

// Never is the delivery of spans that are recorded and not exported.
var Never = new(Delivery)

// Accept records that the spans of d have left.
func (d *Delivery) Accept() { d.accepted.Store(true) }

// precedes reports whether the spans of d will have left by the time that those of other do.
func (d *Delivery) precedes(other *Delivery) bool {
	return d == nil || d.accepted.Load() || d == other && d != Never
}

// foldedExports remembers whether the folded spans of a trace left with what they count for.
type foldedExports struct {
	owed figure.Pair
	// pending holds what they show, by the deliveries that were not known to be accepted.
	pending []pendingExport
	gone    figure.Pair
}

type pendingExport struct {
	delivery *Delivery
	shows    figure.Pair
}

// maxPending bounds the deliveries that are remembered. What is forgotten counts as not exported.
const maxPending = 16

func (f *foldedExports) add(counted, shows figure.Pair, d *Delivery) {
	f.owed = f.owed.Plus(counted)
	if last := len(f.pending) - 1; last >= 0 && f.pending[last].delivery == d {
		f.pending[last].shows = f.pending[last].shows.Plus(shows)
		return
	}
	if d == Never {
		return
	}
	f.pending = slices.DeleteFunc(f.pending, func(p pendingExport) bool {
		left := p.delivery.precedes(nil)
		if left {
			f.gone = f.gone.Plus(p.shows)
		}
		return left
	})
	f.pending = append(tree.Last(f.pending, maxPending), pendingExport{d, shows})
}

// short returns what the folded spans count for, and will not have left with by delivery d.
func (f *foldedExports) short(d *Delivery) figure.Pair {
	if f == nil {
		return figure.Pair{}
	}
	gone := f.gone
	for _, p := range f.pending {
		if p.delivery.precedes(d) {
			gone = gone.Plus(p.shows)
		}
	}
	return f.owed.Beyond(gone)
}
