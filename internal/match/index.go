package match

import (
	"iter"
	"time"

	"github.com/genaiusage/genaiusage/internal/dialect"
)

// key is what something is filed under. It is a hash, so whatever is found must be checked.
type key uint64

// topic keeps keys of different kinds apart.
type topic uint64

const (
	byID topic = iota + 1
	byIDAndTime
	byCount
	looseByCount
	standaloneByService
	joinedByTrace
	earlyByTrace
	unmeteredByTrace
	byReporter
	byRun
	totalsByService
	totalsByTrace
	totalsByAgent
	bySpan
	byTrace
	byCall
	byTaker
	byCommand
)

func keyOf[T ~uint64](t topic, part T) key { return key(t).and(uint64(part)) }

func (k key) and(part uint64) key {
	mixed := (uint64(k)*0x9e3779b97f4a7c15 ^ part) * 0xbf58476d1ce4e5b9
	return key(mixed ^ mixed>>29)
}

// step is how finely keys tell times apart.
const step = int64(32 * time.Second)

// by keeps the calls of each instrumentation apart, so that a search can pass over its own.
func (k key) by(recorder dialect.ID) key { return k.and(uint64(recorder)) }

func (k key) at(time int64) key { return k.and(uint64(time / step)) }

// index files values in two generations, so that the older can be forgotten at once.
type index[T comparable] struct{ newer, older generation[T] }

type generation[T comparable] struct {
	// last holds the position plus one of the last link of each key.
	last  map[key]int32
	links []link[T]
}

type link[T comparable] struct {
	value  T
	before int32
}

func (x *index[T]) add(k key, value T) {
	g := &x.newer
	if g.last == nil {
		g.last = map[key]int32{}
	}
	g.links = append(g.links, link[T]{value, g.last[k]})
	g.last[k] = int32(len(g.links))
}

// addOnce is for a key of which it only matters whether anything is filed under it.
func (x *index[T]) addOnce(k key, value T) {
	if x.newer.last[k] == 0 {
		x.add(k, value)
	}
}

func (x *index[T]) has(k key) bool { return x.newer.last[k] > 0 || x.older.last[k] > 0 }

// age forgets the older generation, and begins a new one in its memory.
func (x *index[T]) age() {
	clear(x.older.last)
	clear(x.older.links)
	x.newer, x.older = generation[T]{x.older.last, x.older.links[:0]}, x.newer
}

// maxFound and maxSteps bound what is looked at in one search.
const maxFound, maxSteps = 512, 4096

// under yields the last [maxFound] values of a key, the latest first.
func (x *index[T]) under(k key) iter.Seq[T] { return x.latest(k, maxFound) }

func (x *index[T]) latest(k key, most int) iter.Seq[T] {
	return func(yield func(T) bool) {
		found := 0
		for _, g := range [...]*generation[T]{&x.newer, &x.older} {
			for i := g.last[k]; i > 0 && found < most; i = g.links[i-1].before {
				found++
				if !yield(g.links[i-1].value) {
					return
				}
			}
		}
	}
}

// hasAny reports whether something is filed under one of the keys.
func (x *index[T]) hasAny(keys iter.Seq[key]) bool {
	for k := range keys {
		if x.has(k) {
			return true
		}
	}
	return false
}

// steps yields the keys that k has between two times, the latest first.
func (k key) steps(from, to int64) iter.Seq[key] {
	return func(yield func(key) bool) {
		for n := to / step; n >= max(from/step, to/step-maxSteps); n-- {
			if !yield(k.at(n * step)) {
				return
			}
		}
	}
}
