package dialect

import (
	"cmp"

	"github.com/genaiusage/genaiusage/internal/figure"
)

// part is a count that the convention wants inside a whole: cache inside
// input, or reasoning inside output.
type part struct {
	whole, size int64
	times       int64 // how often the whole holds it: 0, 1 or 2
	settled     bool
	proved      bool // settled by the span's own numbers
}

func (p *part) prove(times int64) {
	if !p.settled {
		p.times, p.settled, p.proved = times, true, true
	}
}

func (p *part) assumeOutside() {
	if !p.settled {
		p.times, p.settled = 0, true
	}
}

// proveByRest uses the producer's own figure for the whole less the part.
func (p *part) proveByRest(rest figure.Count) {
	if !rest.OK() {
		return
	}
	for times := range int64(3) {
		if p.whole == rest.N()+times*p.size {
			p.prove(times)
		}
	}
}

// with returns the whole as the convention has it, if it holds p so often.
func (p *part) with(times int64) int64 { return p.whole + (1-times)*p.size }

func (p *part) allows(times int64) bool {
	if p.settled {
		return times == p.times
	}
	return p.with(times) >= p.size
}

func (p *part) flags(outside, open Flags) Flags {
	switch {
	case !p.settled:
		return open
	case p.times == 2:
		return AddedTwice
	case p.times == 0 && p.proved:
		return outside
	}
	return 0
}

// proveByTotal settles the parts that a total can only be explained by. A total
// of input plus output proves nothing: many producers compute it so.
func proveByTotal(total int64, cache, thoughts *part) {
	for _, times := range [...][2]int64{{1, 1}, {0, 1}, {1, 0}, {0, 0}, {2, 1}, {1, 2}, {2, 2}} {
		c, r := times[0], times[1]
		if cache.allows(c) && thoughts.allows(r) && cache.with(c)+thoughts.with(r) == total {
			if c != 1 {
				cache.prove(c)
			}
			if r != 1 {
				thoughts.prove(r)
			}
			return
		}
	}
}

// readUsage takes the span's figure and brings it to the convention.
func (a *Attributes) readUsage(r *Reading, reasoningOutside, cacheOutside bool) {
	n := &a.number
	if r.Flags&Embedding != 0 {
		n[input] = cmp.Or(n[input], n[total])
	}
	if n[input].OK() && !n[output].OK() && n[textOutput].OK() {
		n[output] = n[textOutput]
	}
	r.Shown = figure.Pair{In: n[input], Out: n[output]}
	if !r.Shown.Any() {
		r.Usage[input], r.Usage[output] = figure.Positive(n[aggregatedInput].N()), figure.Positive(n[aggregatedOutput].N())
		if r.Usage.Any() {
			r.Flags |= Aggregated
		} else {
			r.Gap = n[total].N()
		}
		return
	}
	if r.Flags&Unbilled != 0 {
		return
	}
	u := &r.Usage
	*u = figure.Figure{n[input], n[output], n[cacheRead], n[cacheWrite], cmp.Or(n[reasoning], n[outsideReasoning])}
	cache := part{whole: u[input].N(), size: u.Cache(), times: 1}
	thoughts := part{whole: u[output].N(), size: u[reasoning].N(), times: 1}
	if cache.whole|cache.size|thoughts.whole|thoughts.size == 0 {
		r.Usage, r.Gap = figure.Figure{}, n[total].N()
		r.Flags |= Zeros
		return
	}
	cache.settled = cache.size == 0 || !u[input].OK()
	thoughts.settled = thoughts.size == 0 || !u[output].OK()

	cache.proveByRest(n[uncachedInput])
	cache.proved = false // a breakdown tells of this span, not of its scope's habit
	thoughts.proveByRest(n[textOutput])
	if cacheOutside {
		cache.assumeOutside()
	}
	// A total may hold the extras, which are added below.
	sum := n[total].N()
	if sum > cache.whole+thoughts.whole {
		sum = max(sum-n[extraInput].N()-n[extraOutput].N(), cache.whole+thoughts.whole)
	}
	if sum > 0 {
		proveByTotal(sum, &cache, &thoughts)
	}
	if reasoningOutside || n[outsideReasoning].OK() {
		thoughts.assumeOutside()
	}
	for _, p := range [...]*part{&cache, &thoughts} {
		if p.size > p.whole {
			p.prove(0)
		}
	}
	r.Flags |= cache.flags(CacheOutside, CacheOpen) | thoughts.flags(ReasoningOutside, ReasoningOpen)

	in, out := cache.with(cache.times), thoughts.with(thoughts.times)
	r.Gap = max(sum-in-out, 0)
	overTotal := sum > 0 && sum < min(in, cache.whole-cache.size)+min(out, thoughts.whole)
	overLimit := n[maxTokens].N() > 0 && n[choices].N() <= 1 && out-thoughts.size > n[maxTokens].N()
	if overTotal || overLimit {
		r.Flags |= Suspect
	}
	if u[input].OK() {
		u[input] = figure.Of(in).Plus(n[extraInput])
	}
	if u[output].OK() {
		u[output] = figure.Of(out).Plus(n[extraOutput])
	}
}
