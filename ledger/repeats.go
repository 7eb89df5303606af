package ledger

import (
	"cmp"
	"hash/maphash"
)

// repeats finds the lines that another line with their id stands for. It keeps 17 bytes of each.
type repeats struct {
	index[idEntry]
	// traces has a checksum of the trace of each line. It has no random seed, so the same files give the same figures.
	traces []uint8
	// passedOver has the lines that another stands for.
	passedOver marks
	// confirmed has the kept lines whose call a second ledger has from the same record.
	confirmed marks
	// parted has the lines of a call that two ledgers have from different records, such as a client's span and a gateway's.
	// Each ledger may then hold a copy of the other's record under another id.
	parted marks
	// unsampled has the lines whose call is in a ledger of all traffic too.
	unsampled marks
	// nameless has the lines that are kept although they lack attributes, and naming those of their ids that have some.
	nameless, naming marks
}

type idEntry struct {
	// id is a hash. With that of its bucket, two of 30 million ids share one less than once in 10 million readings.
	id       uint64
	position uint32
	worth    worth
}

// worth is higher for the line that is kept. From the highest bit it has whether the line is verified, its tokens, whether it has attributes,
// and its length. A verified line has a hash of its counts in place of its tokens, since other counts make another call. A longer line knows more,
// as when an export that ends within a run lacks the spans above its calls, but a standalone one knows least. The lowest bit says that it has no sample rate.
type worth uint32

const (
	verified      worth = 1 << 31
	hasAttributes worth = 1 << (detailBits - 1)
	isWhole       worth = 1
	// detailBits are those beneath the tokens.
	detailBits = 8
	maxTokens  = int64(verified>>detailBits) - 1
	maxLength  = int(hasAttributes>>1) - 1
	// bytesInStep is less than a key takes, and no line has fewer than leastBytes.
	bytesInStep, leastBytes = 10, 200
)

func (w worth) hasTokens() bool { return w>>detailBits > 0 }

func worthOf(h *head) worth {
	var w worth
	if !h.isStandalone {
		w = worth(1+min(max(len(h.text)-leastBytes, 0)/bytesInStep, maxLength-1)) << 1
	}
	if !h.isSampled() {
		w |= isWhole
	}
	if h.hasAttributes() {
		w |= hasAttributes
	}
	tokens := min(max(h.input+h.output, 0), maxTokens)
	if h.isVerified && tokens > 0 {
		return w | verified | worth(hashOf([2]int64{h.input, h.output}))<<detailBits
	}
	return w | worth(tokens)<<detailBits
}

// idOf is the part of the work that any core can do.
func idOf(h *head) (bucket uint8, e idEntry) {
	return uint8(maphash.String(bucketSeed, h.id)), idEntry{id: maphash.String(seed, h.id), worth: worthOf(h)}
}

var bucketSeed = maphash.MakeSeed()

func (r *repeats) find(in *books) {
	byWorth := func(a, b idEntry) int {
		if a.id != b.id {
			return cmp.Compare(a.id, b.id)
		}
		return cmp.Or(cmp.Compare(b.worth, a.worth), cmp.Compare(a.position, b.position))
	}
	r.drain(byWorth, func(sorted []idEntry) {
		for lines := range runs(sorted, idEntry.standsFor) {
			r.keepFirst(lines[0], lines[1:], in)
		}
	})
}

func (r *repeats) keepFirst(kept idEntry, others []idEntry, in *books) {
	for _, e := range others {
		r.passedOver.add(e.position)
		if e.worth&isWhole != 0 {
			r.unsampled.add(kept.position)
		}
		if e.worth&hasAttributes > kept.worth&hasAttributes {
			r.nameless.add(kept.position)
			r.naming.add(e.position)
		}
		switch {
		case in.at(e.position) == in.at(kept.position):
		case e.worth.hasTokens() != kept.worth.hasTokens(): // that writer may have counted the call on another record
		case r.traces[e.position] == r.traces[kept.position] && e.worth&verified == kept.worth&verified:
			r.confirmed.add(kept.position)
		default:
			r.parted.add(kept.position)
			r.parted.add(e.position)
		}
	}
}

func (e idEntry) standsFor(next idEntry) bool {
	return e.id == next.id && (next.worth < verified || e.worth>>detailBits == next.worth>>detailBits)
}

func (r *repeats) isSettled(position uint32) bool {
	return r.passedOver.has(position) || r.confirmed.has(position)
}
