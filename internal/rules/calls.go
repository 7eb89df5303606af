package rules

import (
	"cmp"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/match"
)

// kind tells chats from embeddings, which are never records of one call.
type kind uint8

const (
	chats kind = iota
	embeddings
	kinds
)

func (k kind) other() kind { return embeddings - k }

func (k kind) ofCall() match.Kind {
	if k == embeddings {
		return match.Embedding
	}
	return match.Chat
}

func (e *Entry) kind() kind {
	if e.Has(dialect.Embedding) {
		return embeddings
	}
	return chats
}

// nested is what lies beneath a claim, as far as finding the calls goes.
type nested struct {
	// any is whether there is a call or a figure at any reach.
	any bool
	// The rest has no tool or agent between.
	direct [kinds]nestedOfKind
	// These are the earliest times, or zero if there is none.
	toolEnd, chatStart int64
	// ownToolEnd is when the last tool that has no call id ended.
	ownToolEnd int64
	receipts   int32
	// endsWithTool is whether no chat has ended since the last tool.
	endsWithTool bool
}

type nestedOfKind struct {
	last    *Entry // the last of the calls
	calls   int32
	figures bool // whether there is usage that is no call
}

// ownKind returns the calls and figures that e may be a layer or a total of.
func (e *Entry) ownKind() *nestedOfKind { return &e.nested.direct[e.kind()] }

// findCalls decides which spans are records of model calls, and joins the
// layers of each call.
func (a *Account) findCalls() {
	a.findRefusals()
	for i := range a.Entries {
		e := &a.Entries[i]
		if e.folded != nil {
			e.nested.addFolded(e.folded)
		}
		e.inner = innerLayer(e)
		e.IsCall = e.inner != nil || e.isRound() || isInnermostCall(e)
		if e.IsCall || e.Role == dialect.Tool {
			e.Group = a.newGroup(e)
		}
		if e.inner != nil {
			joinLayers(e, e.inner)
		}
		if e.claimAbove != nil {
			e.claimAbove.nested.add(e)
		}
	}
}

// list fills the timelines of a, once its calls are known.
func (a *Account) list() {
	a.calls = a.listWhere(func(e *Entry) bool { return e.IsCall })
	a.tools = a.listWhere(func(e *Entry) bool { return e.Role == dialect.Tool })
	a.totals = a.listWhere((*Entry).isTotal)
	a.loose = a.calls
	if len(a.calls) > maxNeighbours && len(a.totals) > 0 {
		// The search for strays is bounded, so it must not spend itself on calls that have an agent.
		a.loose = a.listWhere(func(e *Entry) bool { return e.IsCall && (e.wrapper == nil || e.Orphan.IsValid()) })
	}
	a.tagged = a.listWhere(func(e *Entry) bool { return e.CallID != 0 && e.Role != dialect.Tool })
}

// MayBeTotal reports whether a span has usage that may be a total of several calls.
func MayBeTotal(f *dialect.Fact) bool {
	return f.Usage.Any() && f.Role != dialect.Call && f.Role != dialect.Tool
}

// isInnermostCall reports whether e is a call with no other record beneath it.
func isInnermostCall(e *Entry) bool {
	if e.Role == dialect.Call {
		return e.ownKind().calls == 0 && !e.ownKind().figures && !e.refused
	}
	return MayBeCall(e.Fact) && !e.nested.any
}

// isRound reports whether e is a round of a recursive loop: its own tool had ended
// before the first call beneath it began, so that call came of the tool's result.
func (e *Entry) isRound() bool {
	n := &e.nested
	return e.Role == dialect.Call && e.kind() == chats && n.toolEnd != 0 && n.toolEnd <= n.chatStart
}

// innerLayer returns the record that e is a layer around, if it is one. A call span
// over several calls, or over one that is unlike it, is a figure to explain.
func innerLayer(e *Entry) *Entry {
	inner := e.ownKind().last
	if e.Role != dialect.Call || !e.Usage.Any() && e.ResponseID == 0 || e.ownKind().calls != 1 || inner == nil || e.isRound() {
		return nil
	}
	full := &inner.Group.Full
	otherModel := e.Subject.Conflicts(inner.Subject) && !shareUniqueID(e.Fact, inner.Fact)
	if e.Usage.InputConflicts(full) || otherModel && e.Usage.OutputConflicts(full) {
		return nil
	}
	return inner
}

// joinLayers makes one call of two nested records. If the outer has more output,
// the inner is believed, since it is nearer to the provider.
func joinLayers(outer, inner *Entry) {
	own, believed := &outer.Group.Full, &inner.Group.Full
	more := own[figure.Output].Beyond(believed[figure.Output])
	if more.OK() && own.OutputConflicts(believed) && !believed.IsSnapshotOf(own) {
		own[figure.Output], outer.overstates = believed[figure.Output], true
		// Some producers add the count at the start of a stream to that at its end.
		if more.N() > figure.MaxSnapshot || !outer.ResponseID.Matches(inner.ResponseID) {
			outer.Doubt.Out = more
		}
	}
	join(inner, outer)
}

// isCallOfItsOwn reports whether a call is not a layer of the call span above it,
// but one that middleware made on the way: a compaction, or a guardrail. Routers
// and gateways rename things, so both counts agreeing outweighs the names.
func isCallOfItsOwn(inner, outer *Entry) bool {
	return inner.Role == dialect.Call && outer.Role == dialect.Call &&
		inner.Subject.Conflicts(outer.Subject) && inner.ResponseID.Conflicts(outer.ResponseID) && !inner.Usage.Agrees(&outer.Usage)
}

// add notes e, and what is beneath it, for its claimAbove.
func (n *nested) add(e *Entry) {
	n.any = n.any || e.nested.any || e.IsCall || e.Usage.Any() && !e.Has(dialect.Aggregated)
	if e.reach == direct && e.Role == dialect.Tool {
		n.toolEnd, n.endsWithTool = earliest(n.toolEnd, e.End), true
		if e.CallID == 0 {
			n.ownToolEnd = max(n.ownToolEnd, e.End)
		}
	}
	if max(e.reach, barrier(e.Role)) != direct {
		return
	}
	if e.Has(dialect.IsReceipt) {
		n.receipts++
	}
	if e.Role == dialect.Call && e.kind() == chats {
		n.chatStart, n.endsWithTool = earliest(n.chatStart, e.Start), false
	}
	n.addDirect(e)
}

func (n *nested) addDirect(e *Entry) {
	seen := e.nested.direct
	switch own := &seen[e.kind()]; {
	case e.isRound():
		own.last, own.calls = e, own.calls+1
	case e.IsCall:
		*own = nestedOfKind{last: e, calls: 1} // it stands for its inner layers
	case e.Usage.Any():
		own.figures = true
	}
	for k, more := range seen {
		had := &n.direct[k]
		had.last, had.calls, had.figures = cmp.Or(more.last, had.last), had.calls+more.calls, had.figures || more.figures
	}
}

func earliest(soFar, time int64) int64 { return min(cmp.Or(soFar, time), time) }

func (n *nested) addFolded(s *Summary) {
	n.any = n.any || s.descendant != nil || s.within[viaTool].calls != [kinds]int64{}
	for k := range kinds {
		had, more := &n.direct[k], &s.within[direct]
		// Whether there is no call, one or several is all that matters.
		had.calls, had.figures = had.calls+int32(min(more.calls[k], 2)), had.figures || !more.counted[k].empty()
	}
	if s.within[direct].calls[chats] > 0 {
		n.chatStart = 1 // before anything that is still in the tree
	}
}
