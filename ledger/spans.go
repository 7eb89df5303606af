package ledger

import (
	"cmp"
	"hash/maphash"

	"github.com/tidwall/gjson"
)

// This file is for a span that two ledgers count under different ids, as when only one of them had its receipts.

type spanEntry struct {
	// span is a hash of its trace and its id.
	span     uint64
	position uint32
	worth    worth
	source   int
}

// addSpan leaves out a line that has no span id, as that of a call which was built by hand.
func addSpan(x *index[spanEntry], h *head, at place) {
	id := gjson.Get(h.text, "span_id").Str
	if id != "" && id != "0000000000000000" {
		span := maphash.Comparable(seed, [2]string{h.trace, id})
		x.add(uint8(span>>56), spanEntry{span, at.position, worthOf(h), at.source})
	}
}

// keepOneSourceOfEachSpan passes over the unverified lines of a span, if another source has a better one.
func (r *repeats) keepOneSourceOfEachSpan(x *index[spanEntry]) {
	byWorth := func(a, b spanEntry) int {
		return cmp.Or(cmp.Compare(a.span, b.span), cmp.Compare(b.worth, a.worth), cmp.Compare(a.position, b.position))
	}
	x.drain(byWorth, func(sorted []spanEntry) {
		for lines := range runs(sorted, func(a, b spanEntry) bool { return a.span == b.span }) {
			for _, e := range lines[1:] {
				if e.source != lines[0].source && e.worth < verified {
					r.passedOver.add(e.position)
				}
			}
		}
	})
}
