package rules

import (
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// Unseen holds the signs that a model call was made and left no figure.
type Unseen uint8

// The signs.
const (
	// LostWithParent is on a tool span whose parent is missing, with no call beside it.
	LostWithParent Unseen = 1 << iota
	// NeverRecorded is on the last agent or tool of a trace that has no call and no usage.
	NeverRecorded
	// UnmeteredAgent is on an agent that worked, and has no usage on it or beneath it.
	UnmeteredAgent
	// Overwritten is on a round of a loop that shows the figure of a later round.
	Overwritten
	// InnerLoop is on a call that went on after its own tools, with no record of the requests that it made.
	InnerLoop
	// UnrecordedRequest is on the HTTP span of a request to a model that succeeded, and that no call or total tells of.
	UnrecordedRequest
	// LostAttempt is on that of one which timed out, where the call has only the usage of its retry.
	LostAttempt
	// SampledOut is on the root of a trace that a sampler kept in place of others.
	SampledOut
)

// IsSampled reports whether a stands for other traces that were not kept.
func (a *Account) IsSampled() bool { return a.Entries[len(a.Entries)-1].Unseen&SampledOut != 0 }

// Threshold returns the sampling threshold that the claims of a have, or zero.
func (a *Account) Threshold() (highest uint64) {
	for i := 0; a.IsSampled() && i < len(a.Entries); i++ {
		highest = max(highest, a.Entries[i].Threshold)
	}
	return highest
}

// FindUnseenCalls marks the signs of missing calls. It is for a trace of which no more spans are expected.
func (a *Account) FindUnseenCalls() {
	var metered, called, sampled bool
	var runner *Entry
	for i := range a.Entries {
		e := &a.Entries[i]
		metered, called = metered || e.Usage.Any() || e.Has(dialect.IsReceipt) || e.folded != nil, called || e.isClaim()
		sampled = sampled || e.Threshold != 0 && e.isClaim()
		called = called || e.Has(dialect.AnsweredRequest)
		if barrier(e.Role) != direct && !e.Has(dialect.Flow|dialect.Inferred|dialect.MCP) {
			runner = e
		}
	}
	switch {
	case metered:
		a.markOrphanedTools()
		a.markUnmeteredAgents()
		a.markInnerLoops()
	case !called && runner != nil:
		runner.Unseen |= NeverRecorded
	}
	a.markRequests()
	if sampled {
		a.Entries[len(a.Entries)-1].Unseen |= SampledOut
	}
}

// markRequests marks the HTTP spans that are the only sign of a call. One at the root
// of a trace has lost its context, and so may well have its record in another.
func (a *Account) markRequests() {
	const isRequest = dialect.AnsweredRequest | dialect.LostRequest
	var claims []*Entry
	for i := range a.Entries {
		e := &a.Entries[i]
		if !e.Has(isRequest) || !e.hasParent || e.Parent != nil && e.Parent.Has(isRequest) {
			continue
		}
		if claims == nil {
			claims = a.listWhere((*Entry).isClaim)
		}
		e.Unseen |= e.signOfRequest(claims)
	}
}

func (e *Entry) signOfRequest(claims []*Entry) Unseen {
	_, later := tree.SplitAt(claims, e.Start)
	sign := UnrecordedRequest
	for _, other := range append(slices.Clip(tree.First(later, maxNeighbours)), e.claimAbove) {
		switch {
		case other == nil || !other.Overlaps(e.Period) && !other.isNoteOn(e) && !e.under(other):
		case other.Has(dialect.IsReceipt), other.LacksUsage(), other.isTotal() && other.stands():
			return 0 // it is counted, or known to be unknown
		case other.Role != dialect.Call && !other.IsCall:
		case e.Has(dialect.AnsweredRequest):
			return 0
		default:
			sign = LostAttempt
		}
	}
	return sign
}

// isNoteOn reports whether e may have been written for a request, as soon as that had ended.
func (e *Entry) isNoteOn(request *Entry) bool {
	return isWrittenAfterwards(e.Fact) && e.Start >= request.Start && e.Start-request.End < maxBackoff && e.Usage.Any()
}

// markOrphanedTools marks one tool for each lost span that left tools behind and no call.
func (a *Account) markOrphanedTools() {
	if !slices.ContainsFunc(a.tools, isOrphanedTool) {
		return
	}
	accounted := map[trace.SpanID]bool{}
	for _, e := range slices.Concat(a.calls, a.totals) {
		if e.kind() == chats && e.wrapper == nil {
			accounted[e.Orphan] = true
		}
	}
	for _, e := range a.tools {
		if isOrphanedTool(e) && !accounted[e.Orphan] && !followsAtOnce(e, a.calls) && !followsAtOnce(e, a.tools) {
			accounted[e.Orphan], e.Unseen = true, e.Unseen|LostWithParent
		}
	}
}

// quickestCall is less than any model takes to answer.
const quickestCall = int64(50 * time.Millisecond)

// followsAtOnce reports whether a span of a timeline ended so shortly before a tool
// began that no call can have been lost between them.
func followsAtOnce(tool *Entry, timeline []*Entry) bool {
	last := tree.Last(endedBy(timeline, tool.Start), 1)
	return len(last) > 0 && last[0] != tool && last[0].End >= tool.Start-quickestCall
}

// markInnerLoops finds the calls that an SDK ran a whole tool loop in. Such a
// span has the id of one response, and its tools have none of the ids that a framework would pass on.
func (a *Account) markInnerLoops() {
	for _, e := range a.calls {
		n := &e.nested
		wentOn := n.ownToolEnd != 0 && !n.any && e.End-n.ownToolEnd >= quickestCall
		if wentOn && e.ResponseID != 0 && e.Usage.Any() && len(e.Group.Records) == 1 {
			e.Unseen |= InnerLoop
		}
	}
}

// markUnmeteredAgents marks the agents that must have called a model, and show no sign of it.
func (a *Account) markUnmeteredAgents() {
	for i := range a.Entries {
		e := &a.Entries[i]
		e.accounted = e.accounted || e.isClaim() || e.folded != nil || e.Has(dialect.Unbilled) && e.Shown.Any()
		if !e.accounted && hasWorked(e) && !isCoveredByTotal(e) && !hasCallsBeside(e) {
			e.Unseen, e.accounted = e.Unseen|UnmeteredAgent, true
		}
		if p := e.Parent; p != nil {
			p.accounted, p.ranTool = p.accounted || e.accounted, p.ranTool || e.ranTool || e.Role == dialect.Tool
		}
	}
}

func hasWorked(e *Entry) bool {
	if e.Role != dialect.Agent || e.Has(dialect.Flow) {
		return false
	}
	runByTool := e.owner != nil && e.owner.Role == dialect.Tool
	return e.ranTool || (e.Model != "" || runByTool) && !e.Has(dialect.Failed) && e.Duration() >= quickestCall
}

// isCoveredByTotal reports whether a figure above an agent is known to hold its calls:
// that of a workflow, or of the same agent as another layer sees it.
func isCoveredByTotal(e *Entry) bool {
	total := e.claimAbove
	if total == nil || !total.Usage.Any() {
		return false
	}
	return total.Role == dialect.Workflow || e.reach == direct && total.AgentName() == e.AgentName()
}

// hasCallsBeside reports whether calls that no other agent accounts for ran during an agent.
func hasCallsBeside(agent *Entry) (found bool) {
	during(agent.Account.calls, agent, func(e *Entry) {
		found = found || e.wrapper == nil || agent.under(e.wrapper) || e.AgentName() == agent.AgentName()
	})
	return found
}

// isOrphanedTool leaves out an MCP server, whose caller is in another service.
func isOrphanedTool(e *Entry) bool {
	return e.Orphan.IsValid() && e.wrapper == nil && !e.Has(dialect.MCP|dialect.Inferred)
}

// DoubtTotal makes a figure unresolved that counts for more than the calls beneath it. It is for a
// caller that has lost spans of the trace, which may have been the rest of those calls.
func (e *Entry) DoubtTotal() {
	if e.isTotal() && e.Counted.Any() && !e.Has(dialect.Aggregated) {
		e.Doubt, e.Counted, e.MayTotalLostCalls = e.Doubt.Plus(e.Counted.Pair()), figure.Figure{}, true
	}
}
