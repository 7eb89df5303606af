package engine

import (
	"cmp"
	"iter"
	"slices"
	"sort"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
)

// ToolCall is one execution of a tool.
type ToolCall struct {
	ID, Name, Agent         string
	TraceID                 trace.TraceID
	Span                    Ref
	Attempts                int
	Failed                  bool
	Linked, Inner           figure.Figure
	RequestedBy, ConsumedBy ModelCall
	// Echoed is whether a later prompt has its result, and Dropped whether the
	// next prompt is known not to.
	Echoed, Dropped bool
}

// ModelCall is a call and its usage.
type ModelCall struct {
	Span  Ref
	Usage figure.Figure
}

// checkTools applies the tool rules to a trace, and counts its executions.
func (a *Analysis) checkTools(t *traceState) {
	if len(t.tools) == 0 {
		return
	}
	if len(t.tools) <= maxPeers {
		a.checkSharedIDs(t.tools, t.tagged)
	} else {
		bucketsBy(slices.Concat(t.tools, t.tagged), callIDOf, func(set []*node) {
			isTool := func(n *node) bool { return n.role == dialect.Tool }
			tagged := slices.DeleteFunc(slices.Clone(set), isTool)
			a.checkSharedIDs(slices.DeleteFunc(set, func(n *node) bool { return !isTool(n) }), tagged)
		})
	}
	slices.Sort(t.asked)
	for _, n := range t.tools {
		if n.best() != n {
			continue
		}
		if n.messages() != nil {
			markBatch(n)
		}
		a.checkTool(n)
		if !n.is(superseded) {
			names, ids := n.batch()
			a.result.Executions += max(len(names), len(ids), 1)
		}
	}
	a.keepFindings(t)
}

func (a *Analysis) checkSharedIDs(tools, tagged []*node) {
	for i, n := range tools {
		if n.callID != 0 && n.best() == n {
			a.checkReuse(n, tools[:i])
		}
	}
	for _, n := range tagged {
		at := endIndex(tools, n.Start)
		a.placeID(n, tools[max(0, at-maxPeers):min(len(tools), at+maxPeers)])
	}
}

// batch returns the names and ids of a span that stands for several calls.
func (n *node) batch() (names, ids []string) {
	if !n.has(dialect.Batch) {
		return nil, nil
	}
	return dialect.Split(n.labels.tool), dialect.Split(n.more.callID)
}

// messageIndex holds, for each call id, the model calls that asked for it and
// those that got its result, in start order.
type messageIndex struct{ asked, echoed map[string][]*node }

func indexMessages(t *traceState) *messageIndex {
	var calls []*node
	for _, n := range t.calls {
		if n.messages() != nil {
			calls = append(calls, n)
		}
	}
	if calls == nil {
		return &noMessages
	}
	slices.SortStableFunc(calls, func(x, y *node) int { return cmp.Compare(x.Start, y.Start) })
	index := &messageIndex{map[string][]*node{}, map[string][]*node{}}
	for _, n := range calls {
		for _, id := range n.messages().Asked {
			index.asked[id] = append(index.asked[id], n)
		}
		for _, id := range n.messages().Echoed {
			index.echoed[id] = append(index.echoed[id], n)
		}
	}
	return index
}

var noMessages messageIndex

// markBatch makes a batch of a tool span that answers for several asked ids.
func markBatch(n *node) {
	var ids []byte
	seen := map[string]bool{}
	for _, id := range slices.Concat([]string{n.more.callID}, n.messages().Asked, n.messages().Echoed) {
		if _, asked := slices.BinarySearch(n.trace.asked, hash(id)); asked && !seen[id] {
			ids, seen[id] = append(append(ids, ','), id...), true
		}
	}
	if len(seen) > 1 {
		n.flags, n.more.callID = n.flags|dialect.Batch, string(ids[1:])
	}
}

// startedBy returns how many of the calls, in start order, began by a time.
func startedBy(calls []*node, time int64) int {
	return sort.Search(len(calls), func(i int) bool { return calls[i].Start > time })
}

// describe keeps what [Result.ToolCalls] needs of the context of n. It must see
// children first.
func describe(n *node, contexts []context) {
	c := &contexts[n.index]
	if n.owner = c.owner; c.tool == nil {
		return
	}
	c.tool.more.addInner(&n.counted)
	if c.tool != n {
		return
	}
	if n.more.agent = c.agent; n.parent >= 0 && contexts[n.parent].tool != nil {
		contexts[n.parent].tool.more.addInner(n.more.inner)
	}
}

// ToolCalls yields the executions by trace, in end order. It needs
// [AnalysisOptions.ToolCalls]. The ToolCall is reused.
func (r *Result) ToolCalls() iter.Seq[*ToolCall] {
	return func(yield func(*ToolCall) bool) {
		var c ToolCall
		for _, t := range r.analysis.traces {
			if len(t.tools) > 0 && !r.analysis.toolCalls(t, &c, yield) {
				return
			}
		}
	}
}

func (a *Analysis) toolCalls(t *traceState, c *ToolCall, yield func(*ToolCall) bool) bool {
	turns := a.nodes[:0]
	for _, n := range t.calls {
		if n.kind() == chats && n.is(isCall) {
			turns = append(turns, n)
		}
	}
	slices.SortStableFunc(turns, func(x, y *node) int {
		return cmp.Or(cmp.Compare(x.owner, y.owner), cmp.Compare(x.Start, y.Start))
	})
	a.nodes = turns

	messages := indexMessages(t)
	var attempts map[*node][]*node
	for _, n := range t.tools {
		if n.is(superseded) {
			if attempts == nil {
				attempts = map[*node][]*node{}
			}
			kept := n.keptAttempt()
			attempts[kept] = append(attempts[kept], n)
		}
	}
	for _, n := range t.tools {
		if n.best() != n || n.is(superseded) {
			continue
		}
		own := turns[sort.Search(len(turns), func(i int) bool { return turns[i].owner >= n.owner }):]
		own = own[:sort.Search(len(own), func(i int) bool { return own[i].owner > n.owner })]
		names, ids := n.batch()
		for i := range max(len(names), len(ids), 1) {
			*c = ToolCall{}
			c.ID, c.Name, c.Agent = n.more.callID, n.toolName(), n.more.agent
			c.TraceID, c.Span, c.Failed, c.Attempts = t.id, n.ref(), n.has(dialect.Failed), 1+len(attempts[n])
			if len(names) > 0 {
				c.Name = names[min(i, len(names)-1)]
			}
			if i < len(ids) {
				c.ID = ids[i]
			} else if i > 0 {
				c.ID = ""
			}
			if i == 0 {
				c.addUsage(n, attempts[n])
			}
			if c.findTurns(n, own, messages); !yield(c) {
				return false
			}
		}
	}
	return true
}

func (n *node) keptAttempt() *node {
	kept := n
	for kept.is(superseded) {
		kept = kept.twin
	}
	for n != kept {
		n, n.twin = n.twin, kept
	}
	return kept
}

func (c *ToolCall) addUsage(n *node, attempts []*node) {
	for _, spans := range [...][]*node{attempts, n.members()} {
		for _, m := range spans {
			// An outer layer has the usage of the inner ones.
			if m.more.inner != nil && (m.home() == nil || !m.home().sameGroup(m)) {
				c.Inner.Add(m.more.inner)
			}
		}
	}
	for call := n.link; call != nil && !n.is(ambiguous); call = call.link {
		c.Linked.Add(call.full())
	}
}

// findTurns names the calls around the tool span n: by id if messages tell, or
// else its own agent's.
func (c *ToolCall) findTurns(n *node, own []*node, messages *messageIndex) {
	asked := messages.asked[c.ID]
	if startedBy(asked, n.Start) == 0 {
		asked = own
	}
	// A call that starts on the same tick as the tool is the one after it.
	if i := startedBy(asked, n.Start-1); i > 0 {
		c.RequestedBy = asked[i-1].modelCall()
	}
	echoed := messages.echoed[c.ID]
	if i := startedBy(echoed, n.Start-1); i < len(echoed) {
		c.ConsumedBy, c.Echoed = echoed[i].modelCall(), true
	} else if i := startedBy(own, max(n.Start-1, n.End-slack)); i < len(own) {
		if c.Dropped = c.ID != "" && own[i].messages() != nil && own[i].messages().HasPrompt; !c.Dropped {
			c.ConsumedBy = own[i].modelCall()
		}
	}
}

func (n *node) modelCall() ModelCall { return ModelCall{n.best().ref(), *n.full()} }
