// Package rules counts each model call of one trace once. It turns a tree of facts into an
// [Account]: the calls, and a meaning for every other figure.
//
// The result depends on nothing but the input. The steps are those of
// docs/counting.md:
//
//  1. Read each span: package dialect, then habits.go.
//  2. Find the calls: calls.go and failures.go, with the cases of samecall.go.
//  3. Explain every other figure: the cases of meaning.go. unseen.go adds the
//     signs of calls that left none.
//  4. Attribute: ancestry.go, toolids.go and executions.go.
//  5. Let receipts outrank the spans: receipts.go.
//
// call.go gives the result to package match, and package finding reads its findings off it.
package rules

import (
	"slices"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/match"
	"github.com/genaiusage/genaiusage/internal/slab"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// Trace is the spans of one trace, or of a part of it.
type Trace struct {
	ID trace.TraceID
	// Tree has been arranged.
	Tree tree.Tree
	// Spans holds what each node of Tree says.
	Spans []Span
	// Habits is what the whole trace proves.
	Habits Habits
	// Running is whether some of its spans are open, and Crowded whether so many ran at once
	// that the twin of a record may well not be in the tree.
	Running, Crowded bool
}

// Span is what is known of one node of a tree.
type Span struct {
	Fact *dialect.Fact
	// Folded stands for descendants that are no longer in the tree, if there are any.
	Folded   *Summary
	Repeated Repetition
	// ParentLeftOut is whether it is a root of the tree only because its ancestors say nothing.
	ParentLeftOut bool
	// Round keeps apart the records that the matcher sets against each other. Short of a unique id,
	// two are paired here only if they are of one round.
	Round int32
}

// Repetition says whether a span was exported more than once.
type Repetition uint8

// The repetitions.
const (
	Once      Repetition = iota
	Again                // but only one of its copies adds to a sum or a count
	Doubled              // and several do
	SentAgain            // and this copy comes after the other has left
)

// Account is the result of the rules. The zero Account is ready to use.
type Account struct {
	ID trace.TraceID
	// Entries holds one for each span, in end order, but each after its children.
	Entries []Entry

	habits           Habits
	running, crowded bool
	// instrumented is whether it has a GenAI span that is no receipt.
	instrumented, hasReceipts bool
	// sawAlike is whether the latest sweep for twins has met any that may be.
	sawAlike bool
	// These lists are in end order.
	calls  []*Entry // the records of model calls
	loose  []*Entry // those of them that may be strays of a total
	tools  []*Entry
	totals []*Entry // the other spans with usage, short of call spans
	tagged []*Entry // the spans that have a call id, and are no tool

	receipts []*Entry

	// The rest is memory that the next judgment can use again.
	lists     slab.Slab[*Entry]
	groups    slab.Slab[Group]
	summaries slab.Slab[Summary]
	byNode    []*Entry
	gathered  []*Entry
	runs      []runSums
	buckets   buckets

	checks       slab.Slab[Check]
	receiptLists slab.Slab[*match.Receipt]
	seekers      []seeker
	ancestors    []trace.SpanID
	receiptSums  []receiptSums
}

// Judge replaces the contents of a with the result for t. It changes none of
// its input, and the entries point to the facts.
func (a *Account) Judge(t *Trace) {
	a.enter(t)
	a.findCalls()
	a.list()
	a.pairCalls()
	a.pairTools()
	a.refuteHabits()
	a.findTotalsAmongCalls()
	a.explain()
	a.relateCallIDs()
}

// enter gives each span of t an entry.
func (a *Account) enter(t *Trace) {
	a.ID, a.habits, a.running, a.crowded = t.ID, t.Habits, t.Running, t.Crowded
	a.instrumented, a.hasReceipts = false, false
	a.lists.Reuse()
	a.groups.Reuse()
	a.summaries.Reuse()
	a.Entries, a.byNode = slab.Zeros(a.Entries, len(t.Spans)), slab.Zeros(a.byNode, len(t.Spans))
	for at, i := range slices.Backward(t.Tree.Order) {
		e, node, span := &a.Entries[at], &t.Tree.Nodes[i], &t.Spans[i]
		a.byNode[i] = e
		e.Fact, e.Place, e.ID, e.Node, e.Account = span.Fact, t.Tree.Places[i], node.ID, i, a
		e.open, e.Repeated, e.folded, e.Shows = node.Open, span.Repeated, span.Folded, span.Fact.Flat()
		e.Usage, e.mayLeaveOut = correct(e.Fact, t.Habits, nil)
		if node.Parent != tree.None {
			e.Parent = a.byNode[node.Parent]
		}
		a.instrumented = a.instrumented || e.Flags&(dialect.GenAI|dialect.Inferred|dialect.IsReceipt) == dialect.GenAI
		a.hasReceipts = a.hasReceipts || e.Has(dialect.IsReceipt)
		e.hasParent = e.Parent != nil || e.Orphan.IsValid() || span.ParentLeftOut
		e.inherit()
		e.standalone, e.round = e.standalone && !span.ParentLeftOut, span.Round
	}
}

// explain settles what each span counts for, deepest first.
func (a *Account) explain() {
	for i := range a.Entries {
		e := &a.Entries[i]
		if e.folded != nil {
			a.beneath(e).Add(e.folded)
		}
		switch {
		case e.IsCall:
			explainCall(e)
		case e.Usage.Any():
			explainFigure(e)
		}
		if e.claimAbove != nil && (e.summary != nil || e.isClaim()) {
			a.beneath(e.claimAbove).take(e, e.summary, e.reach)
		}
		if e.followed != nil {
			e.followed.follower = e.nearestUsage()
		}
	}
}

// beneath returns the summary of e, for adding to.
func (a *Account) beneath(e *Entry) *Summary {
	if e.summary == nil {
		e.summary = a.summaries.New()
	}
	return e.summary
}

// listWhere returns the entries that pass a test, in end order.
func (a *Account) listWhere(test func(*Entry) bool) []*Entry {
	a.gathered = a.gathered[:0]
	for i := range a.Entries {
		if e := &a.Entries[i]; test(e) {
			a.gathered = append(a.gathered, e)
		}
	}
	list := a.lists.Take(len(a.gathered))
	copy(list, a.gathered)
	slices.SortFunc(list, byEnd)
	return list
}
