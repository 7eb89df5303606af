package change

import (
	"cmp"
	"slices"
)

// surplus is the calls to one offer that only one side has.
type surplus struct {
	offer
	// like has calls of that side, which these are taken to be like.
	like  *calls
	count float64
}

// exchange takes the calls that one model has lost and another has gained for the same calls. The rest are more calls, or fewer.
func (c *comparison) exchange(lost, gained []surplus) {
	moved := min(countOf(lost), countOf(gained))
	c.keepOnly(moved, lost, -1)
	c.keepOnly(moved, gained, 1)
	for len(lost) > 0 && len(gained) > 0 {
		from, to := &lost[0], &gained[0]
		count := min(from.count, to.count)
		c.move(from, to, count)
		from.count, to.count = from.count-count, to.count-count
		if from.count <= 0 {
			lost = lost[1:]
		}
		if to.count <= 0 {
			gained = gained[1:]
		}
	}
}

func countOf(list []surplus) (count float64) {
	for _, s := range list {
		count += s.count
	}
	return count
}

// keepOnly leaves so many calls in a list, and puts the others down to their number.
// It orders the list so that a call meets one of its own agent and size.
func (c *comparison) keepOnly(count float64, list []surplus, sign float64) {
	all := countOf(list)
	for i := range list {
		s := &list[i]
		kept := s.count * count / all
		c.of(s.offer).Causes.CallsUSD += sign * (s.count - kept) * s.like.usd / s.like.count
		s.count = kept
	}
	slices.SortStableFunc(list, func(a, b surplus) int {
		return cmp.Or(cmp.Compare(a.agent, b.agent), cmp.Compare(a.like.tokens.input()/a.like.count, b.like.tokens.input()/b.like.count))
	})
}

// move hands the old cost of some calls from one offer to the other, so that the causes of each add up to its own change.
func (c *comparison) move(from, to *surplus, count float64) {
	handed, later := count*from.like.usd/from.like.count, *to.like
	left, came := &c.of(from.offer).Causes, &c.of(to.offer).Causes
	markups := later.markups()
	if from.model == to.model && from.tier == to.tier {
		left.CallsUSD, came.CallsUSD = left.CallsUSD-handed, came.CallsUSD+handed
	} else {
		left.RatesUSD, came.RatesUSD = left.RatesUSD-handed, came.RatesUSD+handed
		// What another model charges for the same searches, images and long prompts is a part of its rates.
		later.extrasUSD = from.like.extrasUSD * later.count / from.like.count
		markups = from.like.markups()
	}
	c.of(to.offer).add(&Move{Causes: compareCalls(from.like, &later, count, markups)})
}

// compareCalls turns so many earlier calls into later ones: first their size, then their cache, and then their rates.
// The markups are those that the later size brings, and so are a part of it.
func compareCalls(before, after *calls, count float64, markups tokens) Causes {
	var a, b calls
	a.add(before, count/before.count)
	b.add(after, count/after.count)
	atOldRates := func(t tokens) float64 {
		if listed := a.tokens.at(a.rates.times(a.markups())); listed > 0 {
			return t.at(a.rates.times(markups)) / listed * (a.usd - a.extrasUSD)
		}
		return 0
	}
	resized := atOldRates(withCacheOf(a.tokens, b.tokens)) + b.extrasUSD
	recached := atOldRates(b.tokens) + b.extrasUSD
	return Causes{TokensUSD: resized - a.usd, CacheUSD: recached - resized, RatesUSD: b.usd - recached}
}

// withCacheOf returns the later tokens, with the cache that they would have if only their number had changed.
// What a prompt has gained or lost may be cached or not, so the cache has changed only by what that cannot explain.
func withCacheOf(before, after tokens) tokens {
	growth, rest := after.input()-before.input(), after.input()
	for _, kind := range []int{cacheRead, cacheWrite, longCacheWrite} {
		least, most := before[kind]+min(growth, 0), before[kind]+max(growth, 0)
		after[kind] = min(max(after[kind], least), most, rest)
		rest -= after[kind]
	}
	after[plainInput] = rest
	return after
}
