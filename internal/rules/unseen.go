package rules

import (
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// unseen holds the signs that a model call was made and left no figure.
type unseen uint8

const (
	// lostWithParent is on a tool span whose parent is missing, with no call beside it.
	lostWithParent unseen = 1 << iota
	// neverRecorded is on the last agent or tool of a trace that has no call and no usage.
	neverRecorded
	// unmeteredAgent is on an agent that worked, and has no usage on it or beneath it.
	unmeteredAgent
	// overwritten is on a round of a loop that shows the figure of a later round.
	overwritten
	// innerLoop is on a call that went on after its own tools, with no record of the requests that it made.
	innerLoop
	// sampledOut is on the root of a trace that a sampler kept in place of others.
	sampledOut
)

func shows(sign unseen) func(*Entry) bool {
	return func(e *Entry) bool { return e.unseen&sign != 0 }
}

// IsSampled reports whether a stands for other traces that were not kept.
func (a *Account) IsSampled() bool { return shows(sampledOut)(&a.Entries[len(a.Entries)-1]) }

// Threshold returns the sampling threshold that the claims of a have, or zero.
func (a *Account) Threshold() (highest uint64) {
	for i := 0; a.IsSampled() && i < len(a.Entries); i++ {
		highest = max(highest, a.Entries[i].Threshold)
	}
	return highest
}

// findUnseenCalls marks the signs of missing calls, once no more spans can come.
func (a *Account) findUnseenCalls() {
	if a.progress != Complete {
		return
	}
	var metered, called, sampled bool
	var runner *Entry
	for i := range a.Entries {
		e := &a.Entries[i]
		metered, called = metered || e.Usage.Any(), called || e.isClaim()
		sampled = sampled || e.Threshold != 0 && e.isClaim()
		if barrier(e.Role) != direct && !e.Has(dialect.Flow|dialect.Inferred) {
			runner = e
		}
	}
	switch {
	case metered:
		a.markOrphanedTools()
		a.markUnmeteredAgents()
		a.markInnerLoops()
	case !called && runner != nil:
		runner.unseen |= neverRecorded
	}
	if sampled {
		a.Entries[len(a.Entries)-1].unseen |= sampledOut
	}
}

// markOrphanedTools marks one tool for each lost span that left tools behind and no call.
func (a *Account) markOrphanedTools() {
	if !slices.ContainsFunc(a.tools, isOrphanedTool) {
		return
	}
	accounted := map[trace.SpanID]bool{}
	for _, e := range slices.Concat(a.calls, a.totals) {
		if e.kind() == chats && e.enclosure == nil {
			accounted[e.Orphan] = true
		}
	}
	for _, e := range a.tools {
		if isOrphanedTool(e) && !accounted[e.Orphan] && !followsAtOnce(e, a.calls) && !followsAtOnce(e, a.tools) {
			accounted[e.Orphan], e.unseen = true, e.unseen|lostWithParent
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
			e.unseen |= innerLoop
		}
	}
}

// markUnmeteredAgents marks the agents that must have called a model, and show no sign of it.
func (a *Account) markUnmeteredAgents() {
	for i := range a.Entries {
		e := &a.Entries[i]
		e.accounted = e.accounted || e.isClaim() || e.Has(dialect.Unbilled) && e.Shown.Any()
		if !e.accounted && hasWorked(e) && !isCoveredByTotal(e) && !hasCallsBeside(e) {
			e.unseen, e.accounted = e.unseen|unmeteredAgent, true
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
	total := e.claimant
	if total == nil || !total.Usage.Any() {
		return false
	}
	return total.Role == dialect.Workflow || e.reach == direct && total.AgentName() == e.AgentName()
}

// hasCallsBeside reports whether calls that no other agent accounts for ran during an agent.
func hasCallsBeside(agent *Entry) (found bool) {
	during(agent.Account.calls, agent, func(e *Entry) {
		found = found || e.enclosure == nil || agent.under(e.enclosure) || e.AgentName() == agent.AgentName()
	})
	return found
}

// isOrphanedTool leaves out an MCP server, whose caller is in another service.
func isOrphanedTool(e *Entry) bool {
	return e.Orphan.IsValid() && e.enclosure == nil && !e.Has(dialect.MCP|dialect.Inferred)
}

// A restart takes at least so long, and the spans that queued up behind it are at most so old.
const quickestRestart, longestOutage = int64(2 * time.Second), int64(5 * time.Minute)

// mayTotalForgottenCalls reports whether e counts as a bill of its own, and ran while a Collector restarted.
func (e *Entry) mayTotalForgottenCalls() bool {
	since := e.Account.since
	return e.Start < since-quickestRestart && e.End > since-longestOutage && !e.IsCall && e.Counted.Any() && e.Descendant == nil && e.copied() == nil &&
		e.Role != dialect.Tool && !e.Has(dialect.Aggregated)
}
