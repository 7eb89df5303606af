package rules

import (
	"slices"
	"sort"
	"strings"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// CallIDs is what follows from a span sharing its tool call id with others.
type CallIDs struct {
	// LeakedFrom is the tool above it whose id it inherited.
	LeakedFrom *Entry
	// ReusedInTurn and ReusedAcrossTurns are an earlier, separate call with its id.
	ReusedInTurn, ReusedAcrossTurns *Entry
	// SupersededBy is another attempt of its tool call, which is kept in its place.
	SupersededBy *Entry
	// linked holds the model calls that have its id, if it is a tool. If the tool
	// has no span, the first of those calls holds them.
	linked []*Entry
	// Ambiguous is a linked call that cannot be told from a copy of another.
	Ambiguous *Entry
	// batch holds the ids that it answers for, if its messages show several.
	batch []string
}

var noCallIDs CallIDs

// CallIDs returns those of e, which are empty if it shares no id.
func (e *Entry) CallIDs() *CallIDs {
	if e.ids == nil {
		return &noCallIDs
	}
	return e.ids
}

// noteIDs returns the call ids of e, for changing.
func (e *Entry) noteIDs() *CallIDs {
	if e.ids == nil {
		e.ids = new(CallIDs)
	}
	return e.ids
}

func (e *Entry) isSuperseded() bool { return e.CallIDs().SupersededBy != nil }

// relateCallIDs explains each tool call id that stands on several spans of a trace.
func (a *Account) relateCallIDs() {
	var byID map[dialect.ID][]*Entry
	if len(a.tagged) > 0 {
		byID = toolsByID(a.tools)
	}
	a.buckets.each(a.tools, callIDOf, func(tools []*Entry) {
		for i, e := range tools {
			if e.IsBest() {
				explainReuse(e, tree.Last(tools[:i], MaxPeers))
			}
		}
	})
	firstCalls := map[dialect.ID]*Entry{}
	for _, e := range a.tagged {
		if tools := byID[e.CallID]; tools != nil {
			placeAmongTools(e, tools)
		} else if !a.running {
			linkWithoutTool(e, firstCalls)
		}
	}
	a.findBatches()
}

func toolsByID(tools []*Entry) map[dialect.ID][]*Entry {
	byID := map[dialect.ID][]*Entry{}
	for _, e := range tools {
		byID[e.CallID] = append(byID[e.CallID], e)
	}
	return byID
}

// explainReuse relates a tool span to the last of the earlier ones that have its id.
func explainReuse(e *Entry, earlier []*Entry) {
	for _, p := range slices.Backward(earlier) {
		switch {
		case !p.IsBest():
			continue
		case areNested(e, p):
			noteLeak(e, p)
			continue
		case p.wrapper != e.wrapper || isCallBetween(p, e):
			e.noteIDs().ReusedAcrossTurns = p
		case p.End > e.Start || p.Subject != e.Subject:
			e.noteIDs().ReusedInTurn = p
		case p.isSuperseded():
			continue
		case e.Has(dialect.Failed) && !p.Has(dialect.Failed):
			e.noteIDs().SupersededBy = p
		default:
			p.noteIDs().SupersededBy = e
		}
		return
	}
}

// noteLeak marks the inner of two nested tools, if it is another tool than the outer.
func noteLeak(inner, outer *Entry) {
	if outer.under(inner) {
		inner, outer = outer, inner
	}
	if inner.Subject.Conflicts(outer.Subject) && !inner.Has(dialect.MCP) && inner.CallIDs().LeakedFrom == nil {
		inner.noteIDs().LeakedFrom = outer
	}
}

// isCallBetween reports whether their agent called a model between two tools.
func isCallBetween(first, second *Entry) bool {
	if calls := first.Account.calls; first.IsTimeless() {
		later := calls[sort.Search(len(calls), func(i int) bool { return calls[i].Row > first.Row }):]
		return slices.ContainsFunc(tree.First(later, maxNeighbours), func(call *Entry) bool { return call.Row < second.Row && call.wrapper == second.wrapper })
	}
	_, later := tree.SplitAt(first.Account.calls, first.Start)
	return slices.ContainsFunc(tree.First(later, maxNeighbours), func(call *Entry) bool {
		return call.kind() == chats && first.Start <= call.Start && call.Start <= second.Start && call.wrapper == second.wrapper
	})
}

// placeAmongTools relates a span that is no tool to the tool call that has its
// id: one above it, else the first to end after it began, else the last.
func placeAmongTools(e *Entry, tools []*Entry) {
	before, after := tree.SplitAt(tools, e.Start)
	nearby := tools[len(before)-len(tree.Last(before, MaxPeers)) : len(before)+len(tree.First(after, MaxPeers))]
	var chosen *Entry
	for _, tool := range slices.Backward(nearby) {
		if e.under(tool) {
			if e.IsCall && e.inner == nil || e.Role == dialect.Agent {
				e.noteIDs().LeakedFrom = tool
			}
			return
		}
		if !tool.isSuperseded() && (chosen == nil || tool.End > e.Start) {
			chosen = tool.Group.Best
		}
	}
	if chosen != nil && e.IsCall && e.IsBest() {
		chosen.noteIDs().link(e)
	}
}

// linkWithoutTool links a model call to the first that has its id.
func linkWithoutTool(e *Entry, firstCalls map[dialect.ID]*Entry) {
	if !e.IsCall || !e.IsBest() {
		return
	}
	if firstCalls[e.CallID] == nil {
		firstCalls[e.CallID] = e
	}
	firstCalls[e.CallID].noteIDs().link(e)
}

// link adds a model call. Only distinct retry indices tell it from a copy of another.
func (ids *CallIDs) link(call *Entry) {
	retry := call.More().Retry
	mayBeCopy := func(other *Entry) bool { return !retry.OK() || !other.More().Retry.OK() || retry == other.More().Retry }
	if ids.Ambiguous == nil && slices.ContainsFunc(tree.Last(ids.linked, MaxPeers), mayBeCopy) {
		ids.Ambiguous = call
	}
	ids.linked = append(ids.linked, call)
}

// findBatches marks each tool span that answers for several ids that a model asked for.
func (a *Account) findBatches() {
	if !slices.ContainsFunc(a.tools, func(e *Entry) bool { return e.Content().Messages != nil }) {
		return
	}
	asked := a.indexMessages().asked
	for _, e := range a.tools {
		if ids := answeredIDs(e, asked); len(ids) > 1 && e.IsBest() {
			e.noteIDs().batch = ids
		}
	}
}

func answeredIDs(e *Entry, asked map[dialect.ID][]*Entry) (ids []string) {
	messages := e.Content().Messages
	if messages == nil {
		return nil
	}
	seen := map[string]bool{}
	for _, id := range slices.Concat([]string{e.CallText()}, messages.Answered) {
		if asked[dialect.IDOf(id)] != nil && !seen[id] {
			ids, seen[id] = append(ids, id), true
		}
	}
	return ids
}

// IsBatch reports whether e stands for several tool calls.
func (e *Entry) IsBatch() bool { return e.Has(dialect.Batch) || e.CallIDs().batch != nil }

// batch returns the names and ids of a span that stands for several calls.
func (e *Entry) batch() (names, ids []string) {
	if !e.IsBatch() {
		return nil, nil
	}
	ids = e.CallIDs().batch
	if ids == nil {
		ids = dialect.Split(e.CallText())
	}
	return dialect.Split(e.Tool), ids
}

// CallIDText returns the tool call id of e, or the ids of its batch.
func (e *Entry) CallIDText() string {
	if batch := e.CallIDs().batch; batch != nil {
		return strings.Join(batch, ",")
	}
	return e.CallText()
}
