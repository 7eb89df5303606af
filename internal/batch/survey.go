package batch

import (
	"cmp"
	"slices"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/rules"
)

// survey is what tells the traces that may have to do with another. It grows as spans are added.
type survey struct {
	agents                  map[string]variety
	toolScopes, claimScopes variety
	// bareTotals holds the scopes that have a total in a trace with no call span.
	bareTotals  scopeSet
	readsBack   bool
	responseIDs int
	// sharedTools holds the tool call ids that are in several traces.
	sharedTools map[dialect.ID]bool
}

// variety says whether some spans are of several scopes or services, and whether one may be a total.
type variety struct {
	first             *dialect.Labels
	several, hasTotal bool
}

func (v variety) with(f *dialect.Fact) variety {
	first := cmp.Or(v.first, f.Labels)
	several := v.several || f.ScopeIsLost() || f.Labels != first && (f.Recorder != first.Recorder || f.MayBeRemoteFrom(&first.Names))
	return variety{first, several, v.hasTotal || rules.MayBeTotal(f)}
}

func (v variety) mayBeRemote() bool { return v.several && v.hasTotal }

func (s *survey) add(f *dialect.Fact) {
	s.readsBack = s.readsBack || f.Has(dialect.ReadBack)
	if f.ResponseID != 0 {
		s.responseIDs++
	}
	if f.Role == dialect.Agent && f.Agent != "" {
		if s.agents == nil {
			s.agents = map[string]variety{}
		}
		s.agents[f.Agent] = s.agents[f.Agent].with(f)
	}
	if f.Role == dialect.Tool {
		s.toolScopes = s.toolScopes.with(f)
	} else if rules.IsClaim(f) && !f.Has(dialect.IsReceipt) {
		s.claimScopes = s.claimScopes.with(f)
	}
}

// findShared marks the traces that share a response id or a tool call id.
func (s *survey) findShared(traces []*traceFacts) {
	markShared(traces, s.responseIDs, func(r *record) (dialect.ID, bool) {
		return r.ResponseID, r.Has(dialect.UniqueID) || s.claimScopes.several || s.readsBack
	})
	// One instrumentation records a tool twice only in a replay, which repeats the calls too.
	if !s.toolScopes.several {
		traces = where(traces, func(t *traceFacts) bool { return t.sharesID })
	}
	s.sharedTools = markShared(traces, 0, func(r *record) (dialect.ID, bool) {
		return r.CallID, r.Role == dialect.Tool && (s.toolScopes.several || r.Has(dialect.UniqueID))
	})
}

// markShared marks the traces that share a telling id, and returns those ids. About so many spans have one.
func markShared(traces []*traceFacts, expected int, idOf func(*record) (id dialect.ID, isTelling bool)) map[dialect.ID]bool {
	shared, seenIn := map[dialect.ID]bool{}, make(map[dialect.ID]*traceFacts, expected)
	for _, t := range traces {
		for r := range t.records {
			id, isTelling := idOf(r)
			if id == 0 || !isTelling {
				continue
			}
			if first := seenIn[id]; first == nil {
				seenIn[id] = t
			} else if first != t {
				shared[id], first.sharesID, t.sharesID = true, true, true
			}
		}
	}
	return shared
}

func (s *survey) leadsElsewhere(t *traceFacts) bool {
	return t.sharesID || t.has(func(r *record) bool {
		isStandalone := rules.MayBeCall(&r.Fact) && !r.parent.IsValid() && (s.claimScopes.several || s.claimScopes.hasTotal)
		return isStandalone || r.Role == dialect.Agent && s.mayBeTotalledElsewhere(r.Labels) || r.More().Links != nil
	})
}

// mayBeTotalledElsewhere reports whether another scope or service may have a total of an agent's run.
func (s *survey) mayBeTotalledElsewhere(agent *dialect.Labels) bool {
	isOther := func(scope dialect.ID) bool { return scope != agent.Recorder }
	return s.agents[agent.Agent].mayBeRemote() || slices.ContainsFunc(s.bareTotals, isOther)
}

func (s *survey) findBareTotals(traces []*traceFacts) {
	for _, t := range traces {
		if t.hasCall {
			continue
		}
		for r := range t.records {
			if rules.MayBeTotal(&r.Fact) {
				s.bareTotals.add(r.Recorder)
			}
		}
	}
}
