package live

import (
	"time"

	"github.com/genaiusage/genaiusage/internal/match"
	"github.com/genaiusage/genaiusage/internal/rules"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// view is a part of a trace, in the form that the rules take. It keeps its memory
// from one use to the next.
type view struct {
	// nodes holds the position in the trace of each node of the view.
	nodes   []int32
	input   rules.Trace
	account rules.Account
	// openIsLost is whether the spans that have not ended are left out, as if they never would.
	openIsLost bool
	// since is when a tracker that may have had a forerunner began, or zero.
	since int64
	// receipts holds those of all traces.
	receipts match.Receipts
}

// addRecords adds the records from a position on, and the earlier ones that they must be judged with.
func (v *view) addRecords(log *traceLog, from int32) {
	for p := int32(len(log.records)) - 1; p >= max(from, log.unfolded); p-- {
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
		if v.leavesOut(n) || !v.addNode(log, a) {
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
	in := &v.input
	in.ID, in.Habits, in.Running, in.Tree.Nodes, in.Spans = log.id, log.habits, log.open > 0, in.Tree.Nodes[:0], in.Spans[:0]
	in.Crowded = log.crowded
	for _, i := range v.nodes {
		n, inTree := &log.nodes[i], v.treeNode(log, i)
		in.Tree.Nodes = append(in.Tree.Nodes, inTree)
		in.Spans = append(in.Spans, rules.Span{
			Fact: log.fact(i), Folded: n.read().summary,
			ParentLeftOut: n.hasParent && inTree.Parent == tree.None, Round: n.round,
		})
	}
	for _, i := range v.nodes {
		log.nodes[i].inView = 0
	}
	in.Tree.Arrange()
	v.account.Judge(in)
	for i := range v.account.Entries {
		e := &v.account.Entries[i]
		if log.forgotten || v.ranThroughRestart(e) {
			e.DoubtTotal()
		}
		if e.Meaning == rules.MaybeMirrored {
			e.FindMirrored(log.foldedCalls)
		}
		if c := log.nodes[v.nodeOf(e)].read().copy; c != nil && e.IsCall && e.IsBest() {
			e.TakeMatch(c)
		}
	}
	v.account.Verify(&v.receipts)
	return &v.account
}

// A restart takes at least so long, and the spans that queued up behind it are at most so old.
const quickestRestart, longestOutage = int64(2 * time.Second), int64(5 * time.Minute)

// ranThroughRestart reports whether a forerunner may have seen the calls of e.
func (v *view) ranThroughRestart(e *rules.Entry) bool {
	return e.Start < v.since-quickestRestart && e.End > v.since-longestOutage && e.Descendant == nil && e.Copied() == nil
}

func (v *view) leavesOut(n *node) bool { return n.state == named || n.state == open && v.openIsLost }

func (v *view) treeNode(log *traceLog, i int32) tree.Node {
	n := tree.Node{ID: log.index.IDs[i], Parent: tree.None, Open: log.nodes[i].state == open, Period: log.fact(i).Period}
	switch parent := log.climb(i); {
	case parent == tree.None || log.isFoldedClaim(i):
	case v.leavesOut(&log.nodes[parent]):
		n.Lost = log.index.IDs[parent]
	default:
		n.Parent = log.nodes[parent].inView - 1
	}
	return n
}

// clear empties the view.
func (v *view) clear() { v.nodes, v.openIsLost = v.nodes[:0], false }

// nodeOf returns the position in the trace of an entry's span.
func (v *view) nodeOf(e *rules.Entry) int32 { return v.nodes[e.Node] }
