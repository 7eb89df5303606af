package main

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/genaiusage/genaiusage"
)

// findingGroup is the findings of one rule, scope and severity.
type findingGroup struct {
	Rule     string           `json:"rule"`
	Severity string           `json:"severity"`
	Scope    string           `json:"scope"`
	Count    int              `json:"count"`
	AtStake  genaiusage.Usage `json:"at_stake"`
	Example  example          `json:"example"`
	Fix      string           `json:"fix"`

	// worst is the first of those with the most at stake.
	worst genaiusage.Finding
	// excerpt is the part of its trace around it.
	excerpt excerpt
}

type example struct {
	TraceID string `json:"trace_id"`
	SpanID  string `json:"span_id"`
	Verdict string `json:"verdict,omitempty"`
	Message string `json:"message"`
}

type groupKey struct {
	rule     genaiusage.Rule
	severity genaiusage.Severity
	scope    string
}

type findingGroups map[groupKey]*findingGroup

func (groups findingGroups) add(d *genaiusage.Details) {
	var changed []*findingGroup
	for i := range d.Findings {
		f := &d.Findings[i]
		key := groupKey{f.Rule, f.Severity, f.Span.Scope}
		g := groups[key]
		if g == nil {
			g = &findingGroup{Rule: string(f.Rule), Severity: f.Severity.String(), Scope: key.scope, worst: *f}
			groups[key], changed = g, append(changed, g)
		} else if size(f.AtStake) > size(g.worst.AtStake) {
			g.worst = *f
			if !slices.Contains(changed, g) {
				changed = append(changed, g)
			}
		}
		g.Count, g.AtStake = g.Count+1, g.AtStake.Plus(f.AtStake)
	}
	for _, g := range changed {
		g.excerpt = excerptOf(d.Trace.Spans, &g.worst)
	}
}

// size returns input plus output, for ranking.
func size(u genaiusage.Usage) uint64 {
	in, _ := u.Input.Value()
	out, _ := u.Output.Value()
	return uint64(in) + uint64(out)
}

// worstFirst completes the groups, and lists them.
func (groups findingGroups) worstFirst() []*findingGroup {
	list := slices.AppendSeq([]*findingGroup{}, maps.Values(groups))
	for _, g := range list {
		f := &g.worst
		g.Fix, g.Example = f.Fix, example{f.TraceID.String(), f.Span.ID.String(), string(f.Verdict), strings.TrimSuffix(f.Message, " Fix: "+f.Fix)}
	}
	slices.SortFunc(list, func(a, b *findingGroup) int {
		return cmp.Or(cmp.Compare(b.worst.Severity, a.worst.Severity), cmp.Compare(size(b.AtStake), size(a.AtStake)),
			cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Scope, b.Scope))
	})
	return list
}
