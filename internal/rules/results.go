package rules

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/genaiusage/genaiusage/internal/figure"
)

// This file estimates what the results of tools cost. A loop sends its whole history each
// time, so a prompt exceeds the one before by the model's reply and by the results.

// growth returns what a prompt holds beyond the call before it. It is absent if the history was trimmed.
func growth(before, after *Entry) figure.Count {
	x, y := &before.Group.Best.Counted, &after.Group.Best.Counted
	if !x.Whole() || !y[figure.Input].OK() || before.Subject.Conflicts(after.Subject) {
		return 0
	}
	reply := x[figure.Output].N() - x[figure.Reasoning].N() // reasoning is not sent back
	return figure.Of(y[figure.Input].N() - x[figure.Input].N() - reply)
}

// estimateResults fills in what each execution's result added, and what that came to.
func (n *neighbours) estimateResults(all []Execution) {
	consumed := make([]*Execution, 0, len(all))
	for i := range all {
		if x := &all[i]; x.RequestedBy != nil && x.ConsumedBy != nil && x.RequestedBy.IsCall && x.ConsumedBy.IsCall {
			consumed = append(consumed, x)
		}
	}
	if len(consumed) == 0 {
		return
	}
	slices.SortStableFunc(consumed, func(x, y *Execution) int { return byEnd(x.ConsumedBy.Group.Best, y.ConsumedBy.Group.Best) })
	for prompts := n.promptsFrom(); len(consumed) > 0; {
		next := consumed[0].ConsumedBy
		size := sort.Search(len(consumed), func(i int) bool { return consumed[i].ConsumedBy.Group != next.Group })
		shareGrowth(consumed[:size], n.promptsHolding(next, prompts))
		consumed = consumed[size:]
	}
}

// promptsFrom returns, for each turn, how many calls from it on go without a trim of the history.
func (n *neighbours) promptsFrom() []int64 {
	prompts := make([]int64, len(n.turns))
	for i, e := range slices.Backward(n.turns) {
		prompts[i] = 1
		if i+1 == len(n.turns) || n.turns[i+1].owner != e.owner {
			continue
		}
		if next := n.turns[i+1]; next.Group == e.Group {
			prompts[i] = prompts[i+1]
		} else if growth(e, next).OK() {
			prompts[i] += prompts[i+1]
		}
	}
	return prompts
}

// promptsHolding returns how many prompts hold what came into that of a call.
func (n *neighbours) promptsHolding(call *Entry, prompts []int64) int64 {
	i, _ := slices.BinarySearchFunc(n.turns, call, byOwnerAndStart)
	for ; i < len(n.turns) && byOwnerAndStart(n.turns[i], call) == 0; i++ {
		if n.turns[i].Group == call.Group {
			return prompts[i]
		}
	}
	return 1
}

func byOwnerAndStart(x, y *Entry) int {
	return cmp.Or(cmp.Compare(rowOf(x.owner), rowOf(y.owner)), byStart(x, y))
}

// shareGrowth divides it among the tools whose results one call got: by the sizes of
// those results if each span has its own, and otherwise equally.
func shareGrowth(tools []*Execution, prompts int64) {
	last := slices.MaxFunc(tools, func(x, y *Execution) int { return byStart(x.RequestedBy, y.RequestedBy) })
	added := growth(last.RequestedBy, last.ConsumedBy)
	if !added.OK() {
		return
	}
	weight := func(x *Execution) float64 { return float64(x.Span.resultSize()) }
	if slices.ContainsFunc(tools, func(x *Execution) bool { return weight(x) == 0 }) {
		weight = func(*Execution) float64 { return 1 }
	}
	var whole, part float64
	for _, x := range tools {
		whole += weight(x)
	}
	var given int64
	for _, x := range tools {
		part += weight(x)
		share := int64(math.Round(float64(added.N())*part/whole)) - given
		x.Added, x.Carried, given = figure.Of(share), figure.Of(share*prompts), given+share
	}
}

// resultSize returns the length of a tool's result, which any of its records may have.
func (e *Entry) resultSize() (size int32) {
	for _, record := range e.Group.Latest() {
		size = max(size, record.Content().ResultSize)
	}
	return size
}
