package engine

import (
	"cmp"
	"math/bits"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
)

// tally is a signed sum of usage, so that a late span can correct it.
type tally struct {
	in, out int64
	cache   int64
	open    int64 // the part of cache that in may leave out
}

func tallyOf(f *figure.Figure, flags dialect.Flags) tally {
	t := tally{in: f[figure.Input].N(), out: f[figure.Output].N(), cache: f.Cache()}
	if flags&dialect.CacheOpen != 0 {
		t.open = t.cache
	}
	return t
}

// limit leaves room to add two sums.
const limit = 1<<62 - 1

func clamp(n int64) int64 { return max(-limit, min(n, limit)) }

func (t tally) plus(u tally) tally {
	return tally{clamp(t.in + u.in), clamp(t.out + u.out), clamp(t.cache + u.cache), clamp(t.open + u.open)}
}

func (t tally) times(sign int64) tally {
	return tally{t.in * sign, t.out * sign, t.cache * sign, t.open * sign}
}

func (t tally) minus(u tally) tally { return t.plus(u.times(-1)) }

// beyond is like minus, but never below zero.
func (t tally) beyond(u tally) tally {
	d := t.minus(u)
	return tally{max(d.in, 0), max(d.out, 0), max(d.cache, 0), max(d.open, 0)}
}

func (t tally) empty() bool         { return t.in == 0 && t.out == 0 }
func (t tally) fitsIn(u tally) bool { return t.in <= u.in && t.out <= u.out }
func (t tally) pair() figure.Pair {
	return figure.Pair{In: figure.Positive(t.in), Out: figure.Positive(t.out)}
}

// reach says what lies between a span and a descendant.
type reach uint8

const (
	direct reach = iota
	viaAgent
	viaTool
	reaches
)

// ledger says what kind of usage a tally holds.
type ledger uint8

const (
	chats      ledger = iota // counted
	embeddings               // counted
	chatCopies               // calls that are counted on a span elsewhere
	embeddingCopies
	surplus   // claims that are not counted, which an ancestor may repeat
	toolCalls // the part of chats that only tool spans tell of
	ledgers
)

// other returns embeddings for chats, and chats for embeddings.
func (l ledger) other() ledger { return embeddings - l }

func (l ledger) copies() ledger { return chatCopies + l }

// sums is what lies beneath a span.
type sums struct {
	used uint32 // a bit for each tally that is not stale
	census
	tallies [int(reaches) * int(ledgers)]tally
}

type census struct {
	calls     [2][reaches]int32 // call spans, by chats or embeddings
	unmetered [reaches]int32
	only      [2]*node // a direct call, which matters if there is no other
	witness   *node    // the nearest span with usage, and of those the last
	distance  reach
	elsewhere *node // a record with usage of a call that has none here

	// What the span itself hands up, besides what it counts for.
	copied, surplus tally
}

var noSums sums

func (n *node) below() *sums {
	if n.sums == nil {
		return &noSums
	}
	return n.sums
}

func (s *sums) reset() { s.used, s.census = 0, census{} }

func (s *sums) add(r reach, l ledger, t tally) {
	i := int(r)*int(ledgers) + int(l)
	if s.used&(1<<i) != 0 {
		t = t.plus(s.tallies[i])
	}
	s.used |= 1 << i
	s.tallies[i] = t
}

// upTo returns the sum of a ledger within a reach.
func (s *sums) upTo(r reach, l ledger) (t tally) {
	for i := int(l); i <= int(r)*int(ledgers)+int(l); i += int(ledgers) {
		if s.used&(1<<i) != 0 {
			t = t.plus(s.tallies[i])
		}
	}
	return t
}

func countUpTo(counts *[reaches]int32, r reach) (n int32) {
	for _, c := range counts[:r+1] {
		n += c
	}
	return n
}

// merge adds from, which lies at reach via, to s.
func (s *sums) merge(from *sums, via reach, sign int64) {
	for used := from.used; used != 0; used &= used - 1 {
		i := bits.TrailingZeros32(used)
		s.add(max(via, reach(i/int(ledgers))), ledger(i%int(ledgers)), from.tallies[i].times(sign))
	}
	for r := range reaches {
		to := max(via, r)
		s.calls[chats][to] += int32(sign) * from.calls[chats][r]
		s.calls[embeddings][to] += int32(sign) * from.calls[embeddings][r]
		s.unmetered[to] += int32(sign) * from.unmetered[r]
	}
	if sign < 0 {
		return
	}
	for kind, call := range from.only {
		if call != nil && via == direct {
			s.only[kind] = call
		}
	}
	if from.elsewhere != nil {
		s.elsewhere = from.elsewhere
	}
	if from.witness != nil {
		s.see(from.witness, max(via, from.distance))
	}
}

func (s *sums) see(n *node, r reach) {
	if s.witness == nil || r <= s.distance {
		s.witness, s.distance = n, r
	}
}

// neutral reports whether merging s would change no sum.
func (s *sums) neutral() bool {
	for used := s.used; used != 0; used &= used - 1 {
		if !s.tallies[bits.TrailingZeros32(used)].empty() {
			return false
		}
	}
	return s.calls == noSums.calls && s.unmetered == noSums.unmetered
}

func (n *node) kind() ledger {
	if n.has(dialect.Embedding) {
		return embeddings
	}
	return chats
}

// contributes reports whether n has anything to hand up.
func (n *node) contributes() bool { return n.sums != nil || n.is(isCall) || n.metered() }

// lift adds n and all beneath it to the sums of an ancestor, or takes them out.
func (n *node) lift(to *sums, via reach, sign int64) {
	via = max(via, n.barrier())
	if s := n.sums; s != nil {
		to.merge(s, via, sign)
		if !s.copied.empty() {
			to.add(via, n.kind().copies(), s.copied.times(sign))
		}
		if !s.surplus.empty() {
			to.add(via, surplus, s.surplus.times(sign))
		}
	}
	if !n.is(genAI) {
		return
	}
	if n.counted.Any() {
		t := tallyOf(&n.counted, n.flags).times(sign)
		to.add(via, n.kind(), t)
		if n.role == dialect.Tool {
			to.add(via, toolCalls, t)
		}
	}
	if n.is(isCall) {
		if n.is(isLayer) {
			to.unmetered[via] -= int32(sign) * n.sums.unmetered[direct]
		} else {
			to.calls[n.kind()][via] += int32(sign)
			if via == direct && sign > 0 {
				to.only[n.kind()] = n
			}
		}
		if n.group != nil && !n.usage.Any() {
			to.elsewhere = cmp.Or(n.group.metered, to.elsewhere)
		}
		if n.is(incomplete) {
			to.unmetered[via] += int32(sign)
		}
	}
	if sign > 0 && n.usage.Any() && !n.has(dialect.Aggregated) {
		to.see(n, via)
	}
}
