package live

import (
	"github.com/genaiusage/genaiusage/internal/rules"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// view is a part of a trace, in the form that the rules take. It keeps its memory
// from one use to the next.
type view struct {
	// nodes holds the position in the trace of each node of the view.
	nodes  []int32
	spans  []rules.Span
	tree   tree.Tree
	input  [1]rules.Trace
	ledger rules.Ledger
	// since is when a tracker that may have had a forerunner began, or zero.
	since int64
}

// addRecords adds the records between two positions, and the earlier ones that
// they must be judged with.
func (v *view) addRecords(log *traceLog, from, to int32) {
	for p := to - 1; p >= max(from, log.unfolded); p-- {
		if r := &log.records[p]; log.nodes[r.node].state == logged {
			from = min(from, log.firstWith(r), v.addSpan(log, r.node))
		}
	}
}

// addSpan adds span i and its ancestors, and returns the first record among them.
func (v *view) addSpan(log *traceLog, i int32) (first int32) {
	first = noRecord
	if log.nodes[i].state != plain && !v.addNode(log, i) {
		return first
	}
	for a := range log.ancestors(i) {
		n := &log.nodes[a]
		if n.state == named || !v.addNode(log, a) {
			break
		}
		if n.state == logged {
			first = min(first, n.record)
		}
	}
	return first
}

// addNode reports whether node i is new to the view.
func (v *view) addNode(log *traceLog, i int32) bool {
	n := &log.nodes[i]
	if n.inView > 0 {
		return false
	}
	v.nodes = append(v.nodes, i)
	n.inView = int32(len(v.nodes))
	return true
}

// judge runs the rules on what has been added.
func (v *view) judge(log *traceLog) *rules.Account {
	v.tree.Nodes, v.spans = v.tree.Nodes[:0], v.spans[:0]
	for _, i := range v.nodes {
		n, inTree := &log.nodes[i], treeNode(log, i)
		v.tree.Nodes = append(v.tree.Nodes, inTree)
		v.spans = append(v.spans, rules.Span{Fact: log.fact(i), Folded: n.read().summary, ParentLeftOut: n.hasParent && inTree.Parent == tree.None})
	}
	for _, i := range v.nodes {
		log.nodes[i].inView = 0
	}
	v.tree.Arrange()
	v.input[0] = rules.Trace{ID: log.id, Tree: &v.tree, Spans: v.spans, Habits: log.habits, Progress: rules.Running, Since: v.since}
	if log.open == 0 {
		v.input[0].Progress = rules.Finished
	}
	v.ledger.Judge(v.input[:], rules.Evidence{})
	return &v.ledger.Accounts[0]
}

func treeNode(log *traceLog, i int32) tree.Node {
	n := tree.Node{ID: log.index.IDs[i], Parent: tree.None, Open: log.nodes[i].state == open, Period: log.fact(i).Period}
	switch parent := log.climb(i); {
	case parent == tree.None || log.isFoldedClaim(i):
	case log.nodes[parent].state == named:
		n.Lost = log.index.IDs[parent]
	default:
		n.Parent = log.nodes[parent].inView - 1
	}
	return n
}

// clear empties the view.
func (v *view) clear() { v.nodes = v.nodes[:0] }

// nodeOf returns the position in the trace of an entry's span.
func (v *view) nodeOf(e *rules.Entry) int32 { return v.nodes[e.Node] }
