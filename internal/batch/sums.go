package batch

import (
	"github.com/genaiusage/genaiusage/internal/figure"
)

// Sums adds up traces and their calls. genaiusage.Report documents the fields.
type Sums struct {
	figure.Sum
	Flat                  figure.Pair
	FlatCost              figure.Cost
	Traces, SampledTraces int
	Spans                 int
	Layers, Turns         int
	LargestCall           figure.Pair

	// crossed is by model, provider, agent and tool at once, and groups by each key to group by.
	crossed Breakdown[figure.Sum]
	groups  []Breakdown[figure.Sum]
}

// Breakdowns returns the lines of those that every report has.
func (s *Sums) Breakdowns() (models, providers, agents, tools []*Line[figure.Sum]) {
	by := func(i int) []*Line[figure.Sum] { return s.crossed.By(i, (*figure.Sum).Add).Sorted(sizeOf) }
	return by(0), by(1), by(2), by(3)
}

// ByGroup returns the lines of the breakdown by the key to group by that has position i.
func (s *Sums) ByGroup(i int) []*Line[figure.Sum] {
	if s.groups == nil {
		return nil
	}
	return s.groups[i].Sorted(sizeOf)
}

func sizeOf(s *figure.Sum) uint64 { return uint64(s.Total.Pair().Size()) }

// AddTrace adds all of t but its calls, and returns how many of those have a span.
func (s *Sums) AddTrace(t *Trace) (calls int) {
	s.Spans += t.facts.spans
	if !t.IsGenAI() {
		return 0
	}
	s.Traces++
	if t.IsSampled() {
		s.SampledTraces++
	}
	calls = t.countCalls()
	s.Turns, s.Layers = max(s.Turns, calls), max(s.Layers, t.countLayers())
	return calls
}

// AddCall adds a call to the total and to each breakdown, so that they agree.
func (s *Sums) AddCall(c *Call) {
	s.Flat, s.FlatCost = s.Flat.Plus(c.Flat), s.FlatCost.Plus(c.FlatCost)
	if c.IsCopy() {
		return
	}
	s.Add(&c.Sum)
	size := c.Sum.Total.Pair()
	s.LargestCall = figure.Pair{In: max(s.LargestCall.In, size.In), Out: max(s.LargestCall.Out, size.Out)}
	s.crossed.At(c.Model, c.Provider, c.Agent, c.Tool).Add(&c.Sum)
	if s.groups == nil {
		s.groups = make([]Breakdown[figure.Sum], len(c.Groups))
	}
	for i, value := range c.Groups {
		s.groups[i].At(value).Add(&c.Sum)
	}
}
