package main

import (
	"cmp"
	"maps"
	"slices"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/render"
)

// toolResults is the input that the results of one tool are estimated to have caused.
type toolResults struct {
	Name string `json:"name"`
	// Estimated counts those of its calls that have an estimate.
	Calls     int `json:"calls"`
	Estimated int `json:"estimated_calls"`
	genaiusage.ResultEstimate
}

type toolRanking map[string]*toolResults

func (ranking toolRanking) add(calls []genaiusage.ToolCall) {
	for i := range calls {
		c := &calls[i]
		t := ranking[c.Name]
		if t == nil {
			t = &toolResults{Name: c.Name}
			ranking[c.Name] = t
		}
		if t.Calls++; c.Estimate != (genaiusage.ResultEstimate{}) {
			t.Estimated, t.ResultEstimate = t.Estimated+1, t.Plus(c.Estimate)
		}
	}
}

// dearestFirst lists the tools that have an estimate.
func (ranking toolRanking) dearestFirst() []*toolResults {
	maps.DeleteFunc(ranking, func(_ string, t *toolResults) bool { return t.Estimated == 0 })
	return slices.SortedFunc(maps.Values(ranking), func(a, b *toolResults) int {
		x, _ := a.RestOfRun.Value()
		y, _ := b.RestOfRun.Value()
		return cmp.Or(cmp.Compare(y, x), cmp.Compare(a.Name, b.Name))
	})
}

func (p printer) toolResults(tools []*toolResults) {
	if len(tools) == 0 {
		return
	}
	p.printf("\n%15s %13s  %s\n", "rest of run", "next prompt", p.paint(bold, "input from each tool's results (an estimate)"))
	for _, t := range tools[:min(len(tools), maxLines)] {
		calls := plural(t.Calls, "call")
		if t.Estimated < t.Calls {
			calls = grouped(int64(t.Estimated)) + " of " + calls
		}
		p.printf("%15s %13s  %s, %s\n", tokens(t.RestOfRun), tokens(t.NextPrompt), render.Escape(cmp.Or(t.Name, "(none)")), calls)
	}
	if more := len(tools) - maxLines; more > 0 {
		p.printf("%29s  (%s more: see --json)\n", "", grouped(int64(more)))
	}
}
