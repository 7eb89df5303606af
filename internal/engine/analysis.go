package engine

import (
	"bytes"
	"cmp"
	"slices"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
)

// Analysis counts spans that come in any order. Add them all, then call Run.
type Analysis struct {
	judge
	intake
	traces []*traceState
	habits habits
	result Result
	scratch
}

// placed is what an [Analysis] keeps about a span besides its record.
type placed struct {
	// root is the id of its parent until its trace is arranged, and from then on
	// that of the missing parent of its tree, if any.
	root   uint64
	labels *labels
	more   *details
}

// analyzed is what an [Analysis] keeps about a trace.
type analyzed struct {
	start     int64
	first     *node
	size      int
	flat      figure.Pair
	asked     []uint64 // the call ids that its models asked for
	findings  []raised
	shape     Shape
	genAI     bool
	unsettled bool // whether it must be judged again once the calls are found
}

type scratch struct {
	nodes       []*node
	ints        []int32
	byID        map[uint64]int32
	lists       slab[*node]
	raisedLists slab[raised]
	contexts    []context
	row         Row
}

// scratchInts returns n zeros.
func (s *scratch) scratchInts(n int) []int32 {
	s.ints = slices.Grow(s.ints[:0], n)[:n]
	clear(s.ints)
	return s.ints
}

// Run applies the rules to the spans that were added.
func (a *Analysis) Run() *Result {
	slices.SortFunc(a.traces, func(s, t *traceState) int {
		if s.start != t.start {
			return cmp.Compare(s.start, t.start)
		}
		return bytes.Compare(s.id[:], t.id[:])
	})
	a.byTrace = nil
	all := population{responses: make([]keyed, 0, a.responses)}
	for i, t := range a.traces {
		t.rank = i
		a.arrange(t)
		a.findCalls(t)
		a.pairWithin(t, &all)
		all.add(t)
	}
	a.pairAcross(&all)
	all.responses = nil
	a.settleAgain(&all)
	if only := a.opts.Only; only != nil {
		a.traces = slices.DeleteFunc(a.traces, func(t *traceState) bool { return !only(t.id) })
	}
	for _, t := range a.traces {
		a.checkTools(t)
		a.finish(t)
	}
	a.result.close(a)
	return &a.result
}

// arrange makes a tree of a trace, and lists its nodes children first.
func (a *Analysis) arrange(t *traceState) {
	nodes := slices.Grow(a.nodes[:0], t.size)
	for n := t.first; n != nil; n = n.next {
		nodes = append(nodes, n)
	}
	slices.Reverse(nodes) // exporters write in end order, which sorts fastest
	slices.SortFunc(nodes, func(m, n *node) int {
		if order := byEnd(m, n); order != 0 {
			return order
		}
		return byContent(m, n)
	})
	a.nodes = nodes
	nodes = a.dropRepeats(nodes)

	ints := a.scratchInts(3 * len(nodes))
	parents := ints[:len(nodes)]
	for i, n := range nodes {
		parents[i] = a.locate(nodes, n.root)
	}
	order, cut := childrenFirst(parents, ints[len(nodes):])
	for _, i := range cut {
		nodes[i].root = 0
		a.raise(nodes[i], nil, treeCycle)
	}

	t.nodes = a.lists.take(len(nodes))
	var calls, tools, wrappers int
	for at, i := range slices.Backward(order) {
		n := nodes[i]
		t.nodes[at], n.index, n.parent = n, int32(at), -1
		if p := parents[i]; p >= 0 {
			n.setParent(nodes[p])
			n.parent, n.root = nodes[p].index, nodes[p].root
		}
		if n.root != 0 {
			n.state |= orphaned
		} else if n.role == dialect.Call && (n.parent < 0 || n.up.is(adrift)) || n.parent < 0 && n.role == dialect.None && n.metered() {
			n.state |= adrift
		}
		if spanKey(n.id) == 0 || n.parent < 0 && !t.id.IsValid() {
			a.raise(n, nil, treeZeroID)
		}
		switch {
		case n.role == dialect.Tool:
			tools++
		case n.role == dialect.Call:
			calls++
		case n.metered():
			wrappers++
		}
	}
	t.calls, t.tools, t.wrappers = a.lists.take(calls)[:0], a.lists.take(tools)[:0], a.lists.take(wrappers)[:0]
	a.keepFindings(t)
}

// byContent orders spans that ids and times do not tell apart, fullest last.
func byContent(m, n *node) int {
	return cmp.Or(
		cmp.Compare(m.usage.Pair().Size(), n.usage.Pair().Size()), cmp.Compare(m.End, n.End),
		slices.Compare(m.usage[:], n.usage[:]), cmp.Compare(m.role, n.role), cmp.Compare(m.flags, n.flags),
		cmp.Compare(m.root, n.root), cmp.Compare(m.Name, n.Name), cmp.Compare(m.Scope, n.Scope),
		cmp.Compare(m.labels.model, n.labels.model),
	)
}

// smallTrace is the size up to which a scan is faster than a map.
const smallTrace = 32

// locate returns the index of the last of nodes that has the id, or -1.
func (a *Analysis) locate(nodes []*node, id uint64) int32 {
	if id == 0 {
		return -1
	}
	if a.byID != nil {
		return a.byID[id] - 1
	}
	i := len(nodes) - 1
	for i >= 0 && spanKey(nodes[i].id) != id {
		i--
	}
	return int32(i)
}

// dropRepeats keeps the fullest of the spans that share an id, and readies locate.
func (a *Analysis) dropRepeats(nodes []*node) []*node {
	if a.byID = nil; len(nodes) > smallTrace {
		a.byID = make(map[uint64]int32, len(nodes))
	}
	var repeated []int32
	for i, n := range nodes {
		at := a.locate(nodes[:i], spanKey(n.id))
		if at >= 0 {
			if byContent(n, nodes[at]) > 0 {
				nodes[at], nodes[i] = n, nodes[at]
			}
			nodes[i].id = trace.SpanID{}
			nodes[i].state &^= read
			repeated = append(repeated, at)
		} else if a.byID != nil {
			a.byID[spanKey(n.id)] = int32(i) + 1
		}
	}
	if repeated == nil {
		return nodes
	}
	slices.Sort(repeated)
	for _, at := range slices.Compact(repeated) {
		if n := nodes[at]; n.metered() || n.role == dialect.Tool {
			a.raise(n, nil, spanTwice)
		} else {
			a.raise(n, nil, plainSpanTwice)
		}
	}
	return a.dropRepeats(slices.DeleteFunc(nodes, func(n *node) bool { return !n.is(read) }))
}

// keepFindings moves what was raised to the findings of t.
func (a *Analysis) keepFindings(t *traceState) {
	if len(a.raised) == 0 {
		return
	}
	if t.findings == nil {
		t.findings = a.raisedLists.take(len(a.raised))[:0]
	}
	t.findings = append(t.findings, a.raised...)
	a.raised = a.raised[:0]
}

// findCalls judges t as far as its tree allows.
func (a *Analysis) findCalls(t *traceState) {
	for _, n := range t.nodes {
		if n.is(genAI) {
			a.habits.apply(n)
			a.enlist(n)
			a.settle(n)
			t.genAI = t.genAI || n.role != dialect.None || n.usage.Any()
		}
		a.handUp(n)
	}
	for _, list := range [...][]*node{t.calls, t.tools, t.tagged} {
		slices.SortFunc(list, byEnd)
	}
}

// settleAgain judges, with all calls known, the traces that waited for that.
func (a *Analysis) settleAgain(all *population) {
	if !slices.ContainsFunc(a.traces, func(t *traceState) bool { return t.unsettled }) {
		return
	}
	a.across = &across{adrift: map[string][]*node{}, reports: map[uint64][]*node{}}
	for _, n := range all.adrift {
		a.across.adrift[n.labels.service] = append(a.across.adrift[n.labels.service], n)
	}
	for _, t := range a.traces {
		for _, n := range t.wrappers {
			a.across.reports[n.key] = append(a.across.reports[n.key], n)
		}
		if t.unsettled {
			a.unsettle(t)
		}
	}
	for _, list := range a.across.reports {
		slices.SortFunc(list, byEnd)
	}
	for _, list := range a.across.adrift {
		slices.SortFunc(list, byEnd)
	}
	for _, t := range a.traces {
		if !t.unsettled {
			continue
		}
		strays := append(append(a.across.strays[:0], t.calls...), t.wrappers...)
		if len(strays) > maxWindow {
			strays = slices.DeleteFunc(strays, func(n *node) bool { return n.home() != nil && !n.is(orphaned) })
		}
		slices.SortFunc(strays, byEnd)
		a.across.strays = strays
		for _, n := range t.nodes {
			if n.is(genAI) {
				a.place(n)
				a.settle(n)
			}
			a.handUp(n)
		}
	}
}

func (a *Analysis) unsettle(t *traceState) {
	for _, n := range t.nodes {
		n.state &^= settled
		clear(n.counted[:])
		if g := n.group; g != nil {
			clear(g.paid[:])
			g.elected = true
		}
	}
}
