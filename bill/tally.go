package bill

import (
	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/reconcile"
	"github.com/genaiusage/genaiusage/internal/sampling"
)

// pair is input and output.
type pair [2]float64

func pairOf(u *genaiusage.Usage) pair {
	return pair{float64(number(u.Input)), float64(number(u.Output))}
}

func (p *pair) add(q pair, weight float64) { p[0], p[1] = p[0]+q[0]*weight, p[1]+q[1]*weight }

func (p pair) usage() genaiusage.Usage {
	return genaiusage.Usage{Input: genaiusage.Tokens(reconcile.Round(p[0])), Output: genaiusage.Tokens(reconcile.Round(p[1]))}
}

// sums estimates input and output from a sample.
type sums [2]sampling.Sum

func (s *sums) add(t sampling.Trace, p pair) {
	s[0].Add(t, p[0])
	s[1].Add(t, p[1])
}

// tally adds up some calls, both as the spans show them and scaled up to all traces.
type tally struct {
	shown  Traced
	calls  int
	sample sums
	scaled struct {
		flat, unresolved              pair
		cache                         reconcile.Cache
		unknownCalls, usd, usdForSize float64
	}
}

// call is a call of a report, or a copy of one.
type call struct {
	*genaiusage.Call
	trace      sampling.Trace
	isCopy     bool
	usdForSize float64
}

func (t *tally) add(c *call) {
	shown, scaled, weight := &t.shown, &t.scaled, c.trace.Weight
	shown.FlatSum, shown.FlatCost = shown.FlatSum.Plus(c.FlatSum), shown.FlatCost.Plus(c.FlatCost)
	scaled.flat.add(pairOf(&c.FlatSum), weight)
	if c.isCopy {
		return
	}
	t.calls++
	t.sample.add(c.trace, pairOf(&c.Usage))
	shown.Counted, shown.Cost, scaled.usd = shown.Counted.Plus(c.Usage), shown.Cost.Plus(c.Cost), scaled.usd+c.Cost.USD*weight
	scaled.usdForSize += c.usdForSize * weight
	scaled.cache.Read += float64(number(c.Usage.CacheRead)) * weight
	scaled.cache.Write += float64(number(c.Usage.CacheWrite)) * weight
	if c.Unresolved != (genaiusage.Usage{}) {
		shown.Unresolved = shown.Unresolved.Plus(c.Unresolved)
		scaled.unresolved.add(pairOf(&c.Unresolved), weight)
	}
	if c.Unknown {
		shown.UnknownCalls, scaled.unknownCalls = shown.UnknownCalls+1, scaled.unknownCalls+weight
	}
}

func (t *tally) estimate() pair {
	return pair{t.sample[0].Estimate().Total, t.sample[1].Estimate().Total}
}

// model is what is known of all the calls of one model. A single line may have too few to go by.
type model struct {
	sample  sums
	largest pair
	calls   int
	billed  pair
	// onBill has those that the bill should have.
	onBill tally
}

func (m *model) add(c *call) {
	used := pairOf(&c.Usage)
	m.sample.add(c.trace, used)
	m.largest, m.calls = pair{max(m.largest[0], used[0]), max(m.largest[1], used[1])}, m.calls+1
}
