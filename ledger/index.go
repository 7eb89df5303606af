package ledger

import (
	"hash/maphash"
	"iter"
	"slices"

	"github.com/genaiusage/genaiusage/internal/ahead"
)

var seed = maphash.MakeSeed()

func hashOf[T comparable](value T) uint64 { return maphash.Comparable(seed, value) }

// index holds millions of small entries. Its buckets keep it from being copied whole as it grows, and each sorts quickly.
type index[T any] struct{ buckets [256][]T }

func (x *index[T]) add(bucket uint8, entry T) { x.buckets[bucket] = append(x.buckets[bucket], entry) }

// drain visits the entries of each bucket in order, and frees them.
func (x *index[T]) drain(compare func(a, b T) int, visit func(sorted []T)) {
	var queue ahead.Queue[[]T]
	for i, entries := range x.buckets[:] {
		x.buckets[i] = nil
		if queue.IsFull() {
			visit(queue.Take())
		}
		queue.Start(func() []T {
			slices.SortFunc(entries, compare)
			return entries
		})
	}
	for !queue.IsEmpty() {
		visit(queue.Take())
	}
}

// runs yields each run of neighbours that belong together.
func runs[T any](sorted []T, together func(a, b T) bool) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		for len(sorted) > 0 {
			n := 1
			for n < len(sorted) && together(sorted[n-1], sorted[n]) {
				n++
			}
			if !yield(sorted[:n]) {
				return
			}
			sorted = sorted[n:]
		}
	}
}

// marks is a set of positions. The zero marks is empty.
type marks []uint64

func (m *marks) add(position uint32) {
	for int(position/64) >= len(*m) {
		*m = append(*m, 0)
	}
	(*m)[position/64] |= 1 << (position % 64)
}

func (m *marks) has(position uint32) bool {
	return int(position/64) < len(*m) && (*m)[position/64]&(1<<(position%64)) != 0
}
