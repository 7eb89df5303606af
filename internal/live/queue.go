package live

// queue numbers its values as they come. It holds them in pages, so that
// growing copies none, and the pages of those that have gone serve again.
type queue[T any] struct {
	pages, spare []*[pageSize]T
	first, next  int64
}

const pageSize, maxSparePages = 128, 16

func (q *queue[T]) at(number int64) *T {
	return &q.pages[number/pageSize-q.first/pageSize][number%pageSize]
}

// push returns the place of a new value, which is zero.
func (q *queue[T]) push() *T {
	switch last := len(q.spare) - 1; {
	case q.next%pageSize > 0:
	case last >= 0:
		q.pages, q.spare = append(q.pages, q.spare[last]), q.spare[:last]
	default:
		q.pages = append(q.pages, new([pageSize]T))
	}
	q.next++
	return q.at(q.next - 1)
}

// dropBefore forgets the values that have lower numbers.
func (q *queue[T]) dropBefore(number int64) {
	for range number/pageSize - q.first/pageSize {
		if len(q.spare) < maxSparePages {
			clear(q.pages[0][:])
			q.spare = append(q.spare, q.pages[0])
		}
		q.pages[0], q.pages = nil, q.pages[1:]
	}
	q.first = number
}
