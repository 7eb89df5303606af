package ledger

import (
	"cmp"
	"hash/maphash"
)

// repeats finds the lines that another line with their id stands for. It keeps 16 bytes of each.
type repeats struct {
	index[idEntry]
	// passedOver has those lines, and confirmed the ones that are kept in their place.
	passedOver, confirmed marks
	// unsampled has the lines whose call is in a ledger of all traffic too.
	unsampled marks
}

type idEntry struct {
	// id is a hash. With that of its bucket, two of 30 million ids share one less than once in 10 million readings.
	id       uint64
	position uint32
	worth    worth
}

// worth is higher for the line that is kept. From the highest bit it has whether the line is verified, its tokens, and its length.
// A verified line has a hash of its counts in place of its tokens, since other counts make another call. A longer line knows more,
// as when an export that ends within a run lacks the spans above its calls. The lowest bit says that it has no sample rate.
type worth uint32

const (
	verified worth = 1 << 31
	isWhole  worth = 1
	// lengthBits includes that of isWhole.
	lengthBits = 8
	maxTokens  = int64(verified>>lengthBits) - 1
	// bytesInStep is less than a key takes.
	bytesInStep = 8
)

func worthOf(h *head) worth {
	length := worth(min(len(h.text)/bytesInStep, 1<<(lengthBits-1)-1)) << 1
	if !h.isSampled() {
		length |= isWhole
	}
	if h.isVerified {
		return verified | worth(h.counts())<<lengthBits | length
	}
	return worth(min(max(h.input+h.output, 0), maxTokens))<<lengthBits | length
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
				if e.worth&isWhole != 0 {
					r.unsampled.add(lines[0].position)
				}
			}
		}
	})
}

func (e idEntry) standsFor(next idEntry) bool {
	return e.id == next.id && (next.worth < verified || e.worth>>lengthBits == next.worth>>lengthBits)
}
