package rules

import (
	"cmp"
	"slices"
	"sort"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/period"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// Execution is one tool call, however many spans record it.
type Execution struct {
	ID, Name, Agent string
	// Span is the attempt that is kept. It is nil if the tool ran elsewhere, and
	// only model calls have its id.
	Span     *Entry
	Attempts int
	// Linked is the usage of the model calls that have its id, and Inner of those beneath it.
	Linked, Inner figure.Figure
	// RequestedBy and ConsumedBy are records of the calls before and after it, if there are any.
	RequestedBy, ConsumedBy *Entry
	// Echoed is whether a later prompt has its result, and Dropped whether the
	// next prompt is known not to.
	Echoed, Dropped bool
	// Added estimates the input that its result added to the next prompt, and Carried to all that hold it.
	Added, Carried figure.Count
}

// isExecution reports whether e is the span that stands for a tool call.
func (e *Entry) isExecution() bool {
	return e.Role == dialect.Tool && e.IsBest() && !e.isSuperseded()
}

// AppendExecutions appends the tool calls that have a span, in end order.
func (a *Account) AppendExecutions(list []Execution) []Execution {
	if len(a.tools) == 0 {
		return list
	}
	n := neighbours{turns: a.turns(), messages: a.indexMessages(), inner: a.innerUsage(), attempts: a.attempts()}
	first := len(list)
	list = slices.Grow(list, len(a.tools))
	for _, e := range a.tools {
		if e.isExecution() {
			list = n.appendSpan(list, e)
		}
	}
	n.estimateResults(list[first:])
	return list
}

// AppendElsewhere appends the tool calls that only model calls have the id of, in end order.
func (a *Account) AppendElsewhere(list []Execution) []Execution {
	if len(a.tagged) == 0 {
		return list
	}
	n := neighbours{messages: a.indexMessages()}
	for _, e := range a.tagged {
		if e.CallIDs().linked != nil {
			list = append(list, n.withoutSpan(e))
		}
	}
	return list
}

// neighbours is what lies around the tool spans of a trace.
type neighbours struct {
	turns    []*Entry
	messages messageIndex
	inner    map[*Entry]figure.Figure
	attempts map[*Entry][]*Entry
}

func (n *neighbours) appendSpan(list []Execution, e *Entry) []Execution {
	names, ids := e.batch()
	if ids == nil {
		ids = []string{e.CallText()}
	}
	for i := range max(len(names), len(ids)) {
		x := Execution{Name: e.ToolName(), Agent: e.AgentName(), Span: e, Attempts: 1 + len(n.attempts[e])}
		if len(names) > 0 {
			x.Name = names[min(i, len(names)-1)]
		}
		if i < len(ids) {
			x.ID = ids[i]
		}
		if i == 0 {
			x.Linked, x.Inner = e.CallIDs().linkedUsage(), n.usageBeneath(e)
		}
		if e.IsTimeless() {
			n.findTurnsByOrder(&x)
		} else {
			n.findTurns(&x)
		}
		list = append(list, x)
	}
	return list
}

// withoutSpan describes a tool call by the first model call that has its id.
func (n *neighbours) withoutSpan(call *Entry) Execution {
	x := Execution{ID: call.CallText(), Name: call.Tool, Agent: call.AgentName(), Linked: call.CallIDs().linkedUsage()}
	if asked := n.messages.asked[call.CallID]; asked != nil {
		x.RequestedBy = asked[0]
	}
	if echoed := n.messages.echoed[call.CallID]; echoed != nil {
		x.ConsumedBy, x.Echoed = echoed[0], true
	}
	return x
}

func (ids *CallIDs) linkedUsage() (sum figure.Figure) {
	if ids.Ambiguous != nil {
		return sum
	}
	for _, call := range ids.linked {
		sum.Add(&call.Group.Full)
	}
	return sum
}

func (n *neighbours) usageBeneath(kept *Entry) (sum figure.Figure) {
	for _, spans := range [...][]*Entry{n.attempts[kept], kept.Group.Records} {
		for _, e := range spans {
			// An outer layer has the usage of the inner ones.
			if inner, ok := n.inner[e]; ok && (e.wrapper == nil || e.wrapper.Group != e.Group) {
				sum.Add(&inner)
			}
		}
	}
	return sum
}

// findTurns names the calls around a tool span: by id if messages tell, or else its own agent's.
func (n *neighbours) findTurns(x *Execution) {
	tool, id := x.Span, dialect.IDOf(x.ID)
	own, asked := n.turnsOf(tool.owner), n.messages.asked[id]
	if startedBefore(asked, tool.Start+1) == 0 {
		asked = own
	}
	// A call that starts on the same tick as the tool is the one after it.
	if i := startedBefore(asked, tool.Start); i > 0 {
		x.RequestedBy = asked[i-1]
	}
	echoed := n.messages.echoed[id]
	if i := startedBefore(echoed, tool.Start); i < len(echoed) {
		x.ConsumedBy, x.Echoed = echoed[i], true
		return
	}
	if i := startedBefore(own, max(tool.Start, tool.End-period.Slack+1)); i < len(own) {
		next := own[i].Content().Messages
		x.Dropped = x.ID != "" && next != nil && next.HasPrompt
		if !x.Dropped {
			x.ConsumedBy = own[i]
		}
	}
}

// findTurnsByOrder is for spans without times. It names the calls around a tool span only if the
// order of their ids and that in which they were given agree, or if messages tell.
func (n *neighbours) findTurnsByOrder(x *Execution) {
	tool, id := x.Span, dialect.IDOf(x.ID)
	own := n.turnsOf(tool.owner)
	i := sort.Search(len(own), func(i int) bool { return own[i].Row > tool.Row })
	if before, after := tree.Last(own[:i], 1), tree.First(own[i:], 1); (i == 0 || before[0].Node < tool.Node) && (i == len(own) || after[0].Node > tool.Node) {
		x.RequestedBy, x.ConsumedBy = cmp.Or(before...), cmp.Or(after...)
	}
	if asked := n.messages.asked[id]; len(asked) == 1 {
		x.RequestedBy = asked[0]
	}
	if echoed := n.messages.echoed[id]; echoed != nil {
		x.ConsumedBy, x.Echoed = echoed[0], true
	}
}

// startedBefore returns how many of the calls, which are in start order, began before a time.
func startedBefore(calls []*Entry, time int64) int {
	return sort.Search(len(calls), func(i int) bool { return calls[i].Start >= time })
}

func byStart(a, b *Entry) int { return cmp.Compare(a.Start, b.Start) }

// rowOf orders owners. No owner comes first.
func rowOf(owner *Entry) int32 {
	if owner == nil {
		return -1
	}
	return owner.Row
}

// turns returns the chats by their owners, and then in start order.
func (a *Account) turns() []*Entry {
	turns := slices.DeleteFunc(slices.Clone(a.calls), func(e *Entry) bool { return e.kind() != chats })
	slices.SortStableFunc(turns, byOwnerAndStart)
	return turns
}

func (n *neighbours) turnsOf(owner *Entry) []*Entry {
	row := rowOf(owner)
	own := n.turns[sort.Search(len(n.turns), func(i int) bool { return rowOf(n.turns[i].owner) >= row }):]
	return own[:sort.Search(len(own), func(i int) bool { return own[i].owner != owner })]
}

// messageIndex holds, for each call id, the model calls that asked for it and
// those that got its result, in start order.
type messageIndex struct{ asked, echoed map[dialect.ID][]*Entry }

func (a *Account) indexMessages() (index messageIndex) {
	var calls []*Entry
	for i := range a.Entries {
		if e := &a.Entries[i]; e.Role == dialect.Call && e.Content().Messages != nil {
			calls = append(calls, e)
		}
	}
	if calls == nil {
		return index
	}
	slices.SortStableFunc(calls, byStart)
	index = messageIndex{map[dialect.ID][]*Entry{}, map[dialect.ID][]*Entry{}}
	for _, e := range calls {
		for _, id := range e.Content().Messages.Asked {
			index.asked[id] = append(index.asked[id], e)
		}
		for _, id := range e.Content().Messages.Echoed {
			index.echoed[id] = append(index.echoed[id], e)
		}
	}
	return index
}

// innerUsage returns what is counted at or beneath each tool span.
func (a *Account) innerUsage() (inner map[*Entry]figure.Figure) {
	add := func(tool *Entry, usage figure.Figure) {
		if tool == nil || usage == (figure.Figure{}) {
			return
		}
		if inner == nil {
			inner = map[*Entry]figure.Figure{}
		}
		sum := inner[tool]
		sum.Add(&usage)
		inner[tool] = sum
	}
	for i := range a.Entries {
		e := &a.Entries[i]
		add(e.InTool, e.Counted)
		if e.InTool == e && e.Parent != nil {
			add(e.Parent.InTool, inner[e])
		}
	}
	return inner
}

// attempts returns the superseded attempts of each tool span that is kept.
func (a *Account) attempts() (attempts map[*Entry][]*Entry) {
	var kept map[*Entry]*Entry
	for _, e := range slices.Backward(a.tools) {
		if !e.isSuperseded() {
			continue
		}
		if kept == nil {
			kept, attempts = map[*Entry]*Entry{}, map[*Entry][]*Entry{}
		}
		// Going backward, a later attempt has been resolved already.
		by := e.ids.SupersededBy
		for by.isSuperseded() {
			by = cmp.Or(kept[by], by.ids.SupersededBy)
		}
		kept[e], attempts[by] = by, append(attempts[by], e)
	}
	return attempts
}

// Call returns the record that stands for the call of e, and its usage.
func (e *Entry) Call() (*Entry, *figure.Figure) {
	if !e.IsCall {
		return e, &e.Usage
	}
	return e.Group.Best, &e.Group.Full
}
