// Package ahead does pieces of work on every core, and hands back their results in order.
package ahead

import "runtime"

// Queue holds the work that has been started. The zero Queue is empty.
type Queue[T any] struct{ results []chan T }

// Start does work on a goroutine of its own.
func (q *Queue[T]) Start(work func() T) {
	done := make(chan T, 1)
	q.results = append(q.results, done)
	go func() { done <- work() }()
}

// IsEmpty reports whether every result has been taken.
func (q *Queue[T]) IsEmpty() bool { return len(q.results) == 0 }

// IsFull reports whether there is enough work to keep every core busy.
func (q *Queue[T]) IsFull() bool { return len(q.results) > 2*runtime.GOMAXPROCS(0) }

// Take waits for the oldest result. q must not be empty.
func (q *Queue[T]) Take() T {
	done := q.results[0]
	q.results = q.results[1:]
	return <-done
}

// Discard waits for all the work, so that no goroutine is left.
func (q *Queue[T]) Discard() {
	for !q.IsEmpty() {
		q.Take()
	}
}
