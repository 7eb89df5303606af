package batch

import (
	"slices"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/rules"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// learn notes what a span of t tells about other spans.
func (b *Batch) learn(t *traceFacts, f *dialect.Fact) {
	t.habits.Learn(f)
	b.evidence.Habits.Learn(f)
	b.agents.add(f)
	if f.Role == dialect.None || !rules.MayBeTotal(f) {
		return
	}
	if b.evidence.Totals == nil {
		b.evidence.Totals = map[dialect.ID][]rules.Total{}
	}
	b.evidence.Totals[f.Reporter] = append(b.evidence.Totals[f.Reporter], rules.Total{Fact: f, Habits: &t.habits})
}

// completeEvidence readies it for the rules, once the traces are in order.
func (b *Batch) completeEvidence() {
	for _, totals := range b.evidence.Totals {
		slices.SortFunc(totals, func(f, g rules.Total) int {
			if f.Period != g.Period {
				return tree.ByEnd(f.Period, g.Period)
			}
			return slices.Compare(f.Usage[:], g.Usage[:])
		})
	}
	if b.evidence.Runs = nil; b.agents.anyRemote && len(b.traces) > 1 {
		b.evidence.Runs = b.remoteRuns()
	}
}

// remoteRuns judges ahead the traces of the agents that a caller may report on too.
func (b *Batch) remoteRuns() rules.Runs {
	var s workspace
	runs := rules.Runs{}
	for i, t := range b.traces {
		if slices.ContainsFunc(slices.Collect(t.records), func(r *record) bool { return b.agents.isRemote(&r.Fact) }) {
			runs.Learn(s.judge(b.traces[i:i+1], b)[0].Account)
		}
	}
	runs.Sort()
	return runs
}

// agents tells which agents have spans in several scopes or services, some with a total.
type agents struct {
	byName    map[string]*agent
	anyRemote bool
}

type agent struct {
	first             *dialect.Fact
	several, hasTotal bool
}

func (all *agents) add(f *dialect.Fact) {
	if f.Role != dialect.Agent || f.Agent == "" {
		return
	}
	a := all.byName[f.Agent]
	if a == nil {
		if a = (&agent{first: f}); all.byName == nil {
			all.byName = map[string]*agent{}
		}
		all.byName[f.Agent] = a
	}
	a.several, a.hasTotal = a.several || f.MayBeRemoteFrom(&a.first.Names), a.hasTotal || f.Usage.Any()
	all.anyRemote = all.anyRemote || a.several && a.hasTotal
}

func (all *agents) isRemote(f *dialect.Fact) bool {
	a := all.byName[f.Agent]
	return f.Role == dialect.Agent && a != nil && a.several && a.hasTotal
}
