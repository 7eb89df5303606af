package ledger

import (
	"cmp"
	"hash/maphash"
	"strings"
)

// repeats finds the lines that another line with their id stands for. It keeps 16 bytes of each.
type repeats struct {
	index[idEntry]
	// passedOver has those lines, and confirmed the ones that are kept in their place.
	passedOver, confirmed marks
}

type idEntry struct {
	// id is a hash. With that of its bucket, two of 30 million ids share one less than once in 10 million readings.
	id       uint64
	position uint32
	worth    worth
}

// worth is higher for the line that is kept. From the highest bit it has whether the line is verified, its size, and how much
// else it knows. A verified line has a hash of its counts in place of its size, since other counts make another call.
type worth uint32

const (
	verified      worth = 1 << 31
	knowledgeBits       = 3
	maxSize             = int64(verified>>knowledgeBits) - 1
)

func worthOf(h *head) (w worth) {
	if h.isVerified {
		w = verified | worth(h.counts())<<knowledgeBits
	} else {
		w = worth(min(max(h.input+h.output, 0), maxSize)) << knowledgeBits
	}
	// An export that ends within a run lacks the spans above its calls.
	for _, key := range [...]string{`attributes":`, `agent":`, `cost_usd":`, `flat_input_tokens":`} {
		if strings.Contains(h.text, key) {
			w++
		}
	}
	return w
}

// idOf is the part of the work that any core can do.
func idOf(h *head) (bucket uint8, e idEntry) {
	return uint8(maphash.String(bucketSeed, h.id)), idEntry{id: maphash.String(seed, h.id), worth: worthOf(h)}
}

var bucketSeed = maphash.MakeSeed()

func (r *repeats) find() {
	byWorth := func(a, b idEntry) int {
		if a.id != b.id {
			return cmp.Compare(a.id, b.id)
		}
		return cmp.Or(cmp.Compare(b.worth, a.worth), cmp.Compare(a.position, b.position))
	}
	r.drain(byWorth, func(sorted []idEntry) {
		for lines := range runs(sorted, idEntry.standsFor) {
			for _, e := range lines[1:] {
				r.passedOver.add(e.position)
				r.confirmed.add(lines[0].position)
			}
		}
	})
}

func (e idEntry) standsFor(next idEntry) bool {
	return e.id == next.id && (next.worth < verified || e.worth>>knowledgeBits == next.worth>>knowledgeBits)
}
