package engine

import (
	"slices"
)

// makeRoom frees room for a span and its parent, by the cheapest loss first:
// finished traces, the ended spans of open traces, then open traces.
func (s *shard) makeRoom() {
	for s.size+2 > s.own+s.borrowed {
		t := s.largest
		if t == nil || t.closed < s.size/8 || !t.trimmable() {
			t = s.open.oldest
		}
		switch {
		case s.finished.size <= s.own/2 && s.borrow():
		case s.finished.oldest != nil:
			s.drop(s.finished.oldest)
		case s.brief.oldest != nil:
			s.drop(s.brief.oldest)
		case t.trimmable():
			s.trim(t)
		default:
			s.stats.Evictions++
			s.evicted.Store(true)
			s.drop(t)
		}
	}
}

func (s *shard) borrow() bool {
	if s.pool.Load() < loan {
		return false
	}
	if s.pool.Add(-loan) < 0 {
		s.pool.Add(loan)
		return false
	}
	s.borrowed += loan
	return true
}

func (s *shard) repay() {
	if spare := min(s.borrowed, s.own+s.borrowed-s.size-loan) / loan * loan; spare > 0 {
		s.borrowed -= spare
		s.pool.Add(int64(spare))
	}
}

// trimmable reports whether a trim would free enough to be worth its walk.
func (t *traceState) trimmable() bool { return t.closed > 0 && t.closed >= len(t.nodes)/4 }

// trim forgets the ended spans of an open trace. Their usage is already in the
// sums of their ancestors, so a root that is open for days is still judged right.
func (s *shard) trim(t *traceState) {
	// Open spans and what they will report to keep their sums.
	for _, n := range t.nodes {
		if !n.is(read) || n.is(open) {
			n.state |= kept
			if a, _ := n.above(); a != nil {
				a.state |= kept
			}
		}
	}
	for _, n := range t.nodes {
		if !n.is(kept) {
			n.state |= frozen
			s.judge.release(n)
		}
	}
	// The spans that those sums name stay, and the latest, which may have twins.
	for _, n := range t.nodes {
		below := n.below()
		for _, named := range [...]*node{below.witness, below.elsewhere, below.only[chats], below.only[embeddings]} {
			if named != nil {
				named.state |= kept
			}
		}
	}
	for _, n := range lastOf(t.nodes, min(t.closed/4, maxReplay)) {
		n.state |= kept
	}
	for _, n := range t.nodes {
		if n.is(kept) {
			a, _ := n.above()
			n.setParent(a)
		}
	}
	gone := func(n *node) bool { return !n.is(kept) }
	lists := t.lists()
	for _, list := range lists[1:] {
		*list = slices.DeleteFunc(*list, gone)
	}
	t.unlist()
	t.nodes = slices.DeleteFunc(t.nodes, func(n *node) bool {
		if gone(n) {
			s.stats.Trimmed++
			s.remove(n)
			return true
		}
		n.witness, n.twin, n.link, n.group = nil, nil, nil, nil
		n.state &^= kept | isLayer
		return false
	})
	for _, list := range t.lists() {
		if cap(*list) > maxReused {
			*list = slices.Clone(*list)
		}
	}
	t.closed = 0
	s.open.push(t)
	s.repay()
}
