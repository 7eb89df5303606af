package live

// queue numbers its values as they come, and reuses the memory of those that have gone.
type queue[T any] struct {
	ring        []T // its length is a power of two
	first, next int64
}

func (q *queue[T]) at(number int64) *T { return &q.ring[number&int64(len(q.ring)-1)] }

// push returns the place of a new value, which the caller must overwrite.
func (q *queue[T]) push() *T {
	if q.next-q.first == int64(len(q.ring)) {
		old := *q
		q.ring = make([]T, max(2*len(q.ring), 1))
		for number := q.first; number < q.next; number++ {
			*q.at(number) = *old.at(number)
		}
	}
	q.next++
	return q.at(q.next - 1)
}
