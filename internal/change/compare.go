package change

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// Causes add up to a change in cost.
type Causes struct {
	// RunsUSD is for more runs, CallsUSD for more calls in a run, and TokensUSD for larger calls, with their searches.
	RunsUSD   float64 `json:"runs_usd"`
	CallsUSD  float64 `json:"calls_usd"`
	TokensUSD float64 `json:"tokens_usd"`
	// CacheUSD is for less cache, and RatesUSD for dearer models or tiers.
	CacheUSD float64 `json:"cache_usd"`
	RatesUSD float64 `json:"rates_usd"`
}

// Fields returns them in the order above.
func (c *Causes) Fields() []*float64 {
	return []*float64{&c.RunsUSD, &c.CallsUSD, &c.TokensUSD, &c.CacheUSD, &c.RatesUSD}
}

// Move is how a cost has changed.
type Move struct {
	BeforeUSD float64 `json:"before_usd"`
	AfterUSD  float64 `json:"after_usd"`
	Causes    Causes  `json:"causes"`
}

func (m *Move) add(n *Move) {
	m.BeforeUSD, m.AfterUSD = m.BeforeUSD+n.BeforeUSD, m.AfterUSD+n.AfterUSD
	for i, usd := range m.Causes.Fields() {
		*usd += *n.Causes.Fields()[i]
	}
}

// Mover is an agent or a model. Name is empty for the calls that have none.
type Mover struct {
	Name string `json:"name"`
	Move
}

// Change sets some runs against earlier ones.
type Change struct {
	Move
	BeforeRuns float64 `json:"before_runs"`
	AfterRuns  float64 `json:"after_runs"`
	// These are the cost of a run, among as many runs of each agent as both sides have.
	BeforeRunUSD float64 `json:"before_run_usd"`
	AfterRunUSD  float64 `json:"after_run_usd"`
	// These have the largest change first.
	ByAgent []*Mover `json:"by_agent"`
	ByModel []*Mover `json:"by_model"`
}

// comparison gathers the change of each offer.
type comparison struct {
	moves map[offer]*Move
	// compared counts the runs that are on both sides, and the others are their cost.
	compared, comparedBefore, comparedAfter float64
}

func (c *comparison) of(o offer) *Move {
	if c.moves[o] == nil {
		c.moves[o] = new(Move)
	}
	return c.moves[o]
}

// Between returns the change from one spend to another.
func Between(before, after *Spend) Change {
	c := &comparison{moves: map[offer]*Move{}}
	var change Change
	lost, gained := newRuns(), newRuns()
	for _, lead := range keysOf(before.byLead, after.byLead, cmp.Compare) {
		a, b := cmp.Or(before.byLead[lead], newRuns()), cmp.Or(after.byLead[lead], newRuns())
		change.BeforeRuns, change.AfterRuns = change.BeforeRuns+a.count, change.AfterRuns+b.count
		kept := c.compareRuns(a, b)
		lost.add(a, a.count-kept)
		gained.add(b, b.count-kept)
	}
	// Runs that one agent has lost and another has gained may be the same work under a new name, or have nothing in common.
	// So a rise among them counts, and a fall does not make up for a rise in the agents that both sides have.
	var kept float64
	if c.compared == 0 || !gained.areCheaperThan(lost) {
		kept = c.compareRuns(lost, gained)
	}
	for o, sum := range lost.part(lost.count - kept) {
		c.of(o).add(&Move{BeforeUSD: sum.usd, Causes: Causes{RunsUSD: -sum.usd}})
	}
	for o, sum := range gained.part(gained.count - kept) {
		c.of(o).add(&Move{AfterUSD: sum.usd, Causes: Causes{RunsUSD: sum.usd}})
	}
	if c.compared > 0 {
		change.BeforeRunUSD, change.AfterRunUSD = rounded(c.comparedBefore/c.compared), rounded(c.comparedAfter/c.compared)
	}
	change.BeforeRuns, change.AfterRuns = math.Round(change.BeforeRuns), math.Round(change.AfterRuns)
	change.ByAgent, change.ByModel = c.by(func(o offer) string { return o.agent }), c.by(func(o offer) string { return o.model })
	for _, all := range c.by(func(offer) string { return "" }) {
		change.Move = all.Move
	}
	return change
}

func keysOf[K comparable, V any](a, b map[K]V, compare func(K, K) int) []K {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.SortFunc(keys, compare)
	return slices.Compact(keys)
}

// part returns the calls of so many of the runs.
func (r *runs) part(count float64) map[offer]*calls {
	if count <= 0 {
		return nil
	}
	part := map[offer]*calls{}
	for o, sum := range r.calls {
		part[o] = new(calls)
		part[o].add(sum, count/r.count)
	}
	return part
}

// add adds so many of some other runs.
func (r *runs) add(more *runs, count float64) {
	r.count += count
	for o, sum := range more.part(count) {
		r.calls[o] = cmp.Or(r.calls[o], new(calls))
		r.calls[o].add(sum, 1)
	}
}

// areCheaperThan compares the cost of a run.
func (r *runs) areCheaperThan(other *runs) bool { return rounded(r.usdEach()-other.usdEach()) < 0 }

func (r *runs) usdEach() (usd float64) {
	for _, sum := range r.calls {
		usd += sum.usd / r.count
	}
	return usd
}

// compareRuns compares as many runs as both sides have, and returns their number.
func (c *comparison) compareRuns(before, after *runs) (kept float64) {
	kept = min(before.count, after.count)
	c.compared += kept
	from, to := before.part(kept), after.part(kept)
	var lost, gained []surplus
	for _, o := range keysOf(from, to, offer.compare) {
		a, b := cmp.Or(from[o], new(calls)), cmp.Or(to[o], new(calls))
		c.of(o).add(&Move{BeforeUSD: a.usd, AfterUSD: b.usd})
		c.comparedBefore, c.comparedAfter = c.comparedBefore+a.usd, c.comparedAfter+b.usd
		both := min(a.count, b.count)
		if both > 0 {
			c.of(o).add(&Move{Causes: compareCalls(a, b, both, b.markups())})
		}
		if a.count > both {
			lost = append(lost, surplus{o, a, a.count - both})
		}
		if b.count > both {
			gained = append(gained, surplus{o, b, b.count - both})
		}
	}
	c.exchange(lost, gained)
	return kept
}

func (c *comparison) by(nameOf func(offer) string) []*Mover {
	movers := map[string]*Mover{}
	for _, o := range keysOf(c.moves, nil, offer.compare) {
		name := nameOf(o)
		movers[name] = cmp.Or(movers[name], &Mover{Name: name})
		movers[name].add(c.moves[o])
	}
	for _, m := range movers {
		for _, usd := range append(m.Causes.Fields(), &m.BeforeUSD, &m.AfterUSD) {
			*usd = rounded(*usd)
		}
	}
	list := slices.AppendSeq([]*Mover{}, maps.Values(movers))
	slices.SortFunc(list, func(a, b *Mover) int {
		return cmp.Or(cmp.Compare(math.Abs(b.AfterUSD-b.BeforeUSD), math.Abs(a.AfterUSD-a.BeforeUSD)), cmp.Compare(a.Name, b.Name))
	})
	return list
}

// rounded drops the noise of a sum. Adding zero drops the sign of one.
func rounded(usd float64) float64 { return math.Round(usd*1e9)/1e9 + 0 }
