package batch

import (
	"slices"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/period"
	"github.com/genaiusage/genaiusage/internal/rules"
)

// clustersOf finds the traces that may hold records of one call, and so must be
// judged together. Most traces are in no cluster, and are judged one at a time in
// little memory. traces are in start order, and each cluster is returned under
// each of its members.
func clustersOf(traces []*traceFacts) map[*traceFacts][]*traceFacts {
	if len(traces) < 2 {
		return nil
	}
	sets := newDisjointSets(len(traces))
	s := surveyOf(traces)
	joinByID(sets, traces, s.responses, func(r *record) dialect.ID { return r.ResponseID })
	if s.toolScopes.several {
		joinByID(sets, traces, 0, toolCallID)
	}
	if s.linked {
		joinByLink(sets, traces)
	}
	if (s.claimScopes.several || s.totals) && s.standalone != nil {
		joinAroundStandalone(sets, traces, s.standalone)
	}
	return sets.clusters(traces)
}

// survey is what decides which ways of joining traces are worth trying.
type survey struct {
	responses               int
	toolScopes, claimScopes scopes
	linked, totals          bool
	// standalone holds the traces that have a model call for a root.
	standalone map[*traceFacts]bool
}

type scopes struct {
	first   *dialect.Labels
	several bool
}

func (s *scopes) add(l *dialect.Labels) {
	if s.first == nil {
		s.first = l
	}
	s.several = s.several || l.Recorder != s.first.Recorder || l.ScopeIsLost()
}

func surveyOf(traces []*traceFacts) (s survey) {
	for _, t := range traces {
		for r := range t.records {
			s.add(t, r)
		}
	}
	return s
}

func (s *survey) add(t *traceFacts, r *record) {
	if r.ResponseID != 0 {
		s.responses++
	}
	s.linked, s.totals = s.linked || r.More().Links != nil, s.totals || rules.MayBeTotal(&r.Fact)
	if r.Role == dialect.Tool {
		s.toolScopes.add(r.Labels)
	} else if rules.IsClaim(&r.Fact) {
		s.claimScopes.add(r.Labels)
	}
	if rules.MayBeCall(&r.Fact) && !r.parent.IsValid() {
		if s.standalone == nil {
			s.standalone = map[*traceFacts]bool{}
		}
		s.standalone[t] = true
	}
}

func toolCallID(r *record) dialect.ID {
	if r.Role != dialect.Tool {
		return 0
	}
	return r.CallID
}

// joinByID joins the traces that have an id in common. About expected spans have one.
func joinByID(sets disjointSets, traces []*traceFacts, expected int, idOf func(*record) dialect.ID) {
	seenIn := make(map[dialect.ID]int32, expected)
	for i, t := range traces {
		for r := range t.records {
			id := idOf(r)
			if id == 0 {
				continue
			}
			if other, seen := seenIn[id]; seen {
				sets.join(i, int(other))
			} else {
				seenIn[id] = int32(i)
			}
		}
	}
}

// joinByLink joins each trace with those that its calls link to.
func joinByLink(sets disjointSets, traces []*traceFacts) {
	positions := make(map[trace.TraceID]int, len(traces))
	for i, t := range traces {
		positions[t.id] = i
	}
	for i, t := range traces {
		for r := range t.records {
			for _, link := range r.More().Links {
				if other, ok := positions[link.Trace]; ok {
					sets.join(i, other)
				}
			}
		}
	}
}

// joinAroundStandalone joins each trace that is standalone with those that ran at the same time.
func joinAroundStandalone(sets disjointSets, traces []*traceFacts, standalone map[*traceFacts]bool) {
	var running []int    // the traces since the last that was standalone, and the last to end of those before
	lastStandalone := -1 // the last to end of those that are standalone
	overlaps := func(earlier, later int) bool { return traces[later].Start <= traces[earlier].End+period.Slack }
	for i, t := range traces {
		if lastStandalone >= 0 && overlaps(lastStandalone, i) {
			sets.join(lastStandalone, i)
		}
		if running = append(running, i); !standalone[t] {
			continue
		}
		running = append(running[:0], joinRunning(sets, traces, running, func(earlier int) bool { return overlaps(earlier, i) }))
		if lastStandalone < 0 || t.End > traces[lastStandalone].End {
			lastStandalone = i
		}
	}
}

// joinRunning joins the last of the candidates with those that are still running,
// and returns the one that ends last, which then stands for them all.
func joinRunning(sets disjointSets, traces []*traceFacts, candidates []int, isRunning func(int) bool) int {
	longest := candidates[len(candidates)-1]
	for _, i := range candidates {
		if !isRunning(i) {
			continue
		}
		if sets.join(i, longest); traces[i].End > traces[longest].End {
			longest = i
		}
	}
	return longest
}

// disjointSets is a union-find forest, in which the first member stands for a set.
type disjointSets []int32

func newDisjointSets(n int) disjointSets {
	sets := make(disjointSets, n)
	for i := range sets {
		sets[i] = int32(i)
	}
	return sets
}

// first returns the first member of the set of i. It shortens the path to it.
func (s disjointSets) first(i int) int {
	for int(s[i]) != i {
		s[i] = s[s[i]]
		i = int(s[i])
	}
	return i
}

func (s disjointSets) join(i, j int) {
	i, j = s.first(i), s.first(j)
	s[max(i, j)] = int32(min(i, j))
}

// clusters returns each set of several traces under each of its members.
func (s disjointSets) clusters(traces []*traceFacts) map[*traceFacts][]*traceFacts {
	later := map[int][]*traceFacts{}
	for i, t := range traces {
		if first := s.first(i); first != i {
			later[first] = append(later[first], t)
		}
	}
	clusters := map[*traceFacts][]*traceFacts{}
	for first, members := range later {
		members = slices.Insert(members, 0, traces[first])
		for _, t := range members {
			clusters[t] = members
		}
	}
	return clusters
}
