// Package rules counts each model call once. It turns trees of facts into a
// [Ledger]: the calls, a meaning for every other figure, and the findings.
//
// The result depends on nothing but the input. The steps are those of
// docs/counting.md:
//
//  1. Read each span: package dialect, then habits.go.
//  2. Find the calls: calls.go and failures.go, with the cases of samecall.go.
//  3. Explain every other figure: the cases of meaning.go. unseen.go adds the
//     signs of calls that left none.
//  4. Attribute: ancestry.go, toolids.go and executions.go.
//
// The findings are read off the result by copy_rules.go, count_rules.go and tool_rules.go.
package rules

import (
	"slices"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/slab"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// Trace is the spans of one trace, or of a part of it.
type Trace struct {
	ID trace.TraceID
	// Tree has been arranged.
	Tree *tree.Tree
	// Spans holds what each node of Tree says.
	Spans []Span
	// Habits is what the whole trace proves.
	Habits   Habits
	Progress Progress
	// Since is a time before which spans may have passed unseen, or zero.
	Since int64
}

// Span is what is known of one node of a tree.
type Span struct {
	Fact *dialect.Fact
	// Folded stands for descendants that are no longer in the tree, if there are any.
	Folded   *Summary
	Repeated Repetition
	// ParentLeftOut is whether it is a root of the tree only because its ancestors say nothing.
	ParentLeftOut bool
}

// Repetition says whether a span was exported more than once.
type Repetition uint8

// The repetitions.
const (
	Once    Repetition = iota
	Again              // but only one of its copies adds to a sum or a count
	Doubled            // and several do
)

// Progress says whether a span that a trace lacks may yet come.
type Progress uint8

// The stages of a trace.
const (
	Running  Progress = iota // some of its spans are open
	Finished                 // none is open, but other services may have more
	Complete                 // these are all the spans that there will be
)

// Evidence is what is known from spans outside the traces that are judged.
type Evidence struct {
	Habits Habits
	// Totals holds the figures that each reporter has shown, in end order.
	Totals map[dialect.ID][]Total
	Runs   Runs
}

// Total is a figure that may be a total, with the habits of its trace.
type Total struct {
	*dialect.Fact
	Habits *Habits
}

// Ledger is the result of the rules. The zero Ledger is ready to use.
type Ledger struct {
	// Accounts holds one for each trace, in the order given.
	Accounts []Account

	evidence Evidence
	// standalone holds the calls that are roots of their traces, in end order.
	standalone map[standaloneKey][]*Entry
	// recurring holds the records of each response id that names several calls.
	recurring [][]*Entry

	// The rest is memory that the next judgment can use again.
	entries   slab.Slab[Entry]
	lists     slab.Slab[*Entry]
	groups    slab.Slab[Group]
	summaries slab.Slab[Summary]
	byNode    []*Entry
	gathered  []*Entry
	buckets   buckets
}

// Account is the part of a ledger that is about one trace.
type Account struct {
	ID trace.TraceID
	// Entries holds one for each span, in end order, but each after its children.
	Entries []Entry

	progress Progress
	since    int64
	rank     int // its place in the ledger
	// These lists are in end order.
	calls  []*Entry // the records of model calls
	loose  []*Entry // those of them that may be strays of a total
	tools  []*Entry
	totals []*Entry // the other spans with usage, short of call spans
	tagged []*Entry // the spans that have a call id, and are no tool
}

// Judge replaces the contents of l with the result for traces. Records in
// different traces may be found to be one call. It changes none of its input,
// and the entries point to the facts.
func (l *Ledger) Judge(traces []Trace, evidence Evidence) {
	l.reset(traces, evidence)
	for i := range traces {
		a := &l.Accounts[i]
		l.enter(a, &traces[i], i)
		l.findCalls(a)
		l.list(a)
	}
	l.pair()
	for i := range l.Accounts {
		l.Accounts[i].refuteHabits()
		l.findTotalsAmongCalls(&l.Accounts[i])
	}
	for i := range l.Accounts {
		a := &l.Accounts[i]
		l.explain(a)
		l.relateCallIDs(a)
		a.findUnseenCalls()
	}
}

func (l *Ledger) reset(traces []Trace, evidence Evidence) {
	l.Accounts = slices.Grow(l.Accounts[:0], len(traces))[:len(traces)]
	l.evidence = evidence
	clear(l.standalone)
	l.recurring = nil
	l.entries.Reuse()
	l.lists.Reuse()
	l.groups.Reuse()
	l.summaries.Reuse()
	spans := 0
	for i := range traces {
		spans += len(traces[i].Spans)
	}
	l.entries.Reserve(spans)
}

// enter opens the account of t, with an entry for each span.
func (l *Ledger) enter(a *Account, t *Trace, rank int) {
	*a = Account{ID: t.ID, Entries: l.entries.Take(len(t.Spans)), progress: t.Progress, since: t.Since, rank: rank}
	l.byNode = slices.Grow(l.byNode[:0], len(t.Spans))[:len(t.Spans)]
	for at, i := range slices.Backward(t.Tree.Order) {
		e, node, span := &a.Entries[at], &t.Tree.Nodes[i], &t.Spans[i]
		l.byNode[i] = e
		e.Fact, e.Place, e.ID, e.Node, e.Account = span.Fact, t.Tree.Places[i], node.ID, i, a
		e.open, e.Repeated, e.folded, e.Shows = node.Open, span.Repeated, span.Folded, span.Fact.Flat()
		e.Usage, e.mayLeaveOut = correct(e.Fact, t.Habits, l.evidence.Habits)
		if node.Parent != tree.None {
			e.Parent = l.byNode[node.Parent]
		}
		e.inherit()
		e.standalone = e.standalone && !span.ParentLeftOut
	}
}

// explain settles what each span counts for, deepest first.
func (l *Ledger) explain(a *Account) {
	for i := range a.Entries {
		e := &a.Entries[i]
		if e.folded != nil {
			l.beneath(e).Add(e.folded)
		}
		switch {
		case e.IsCall:
			explainCall(e)
		case e.Usage.Any():
			l.explainFigure(e)
		}
		if e.claimant != nil && (e.summary != nil || e.isClaim()) {
			l.beneath(e.claimant).take(e, e.summary, e.reach)
		}
	}
}

// beneath returns the summary of e, for adding to.
func (l *Ledger) beneath(e *Entry) *Summary {
	if e.summary == nil {
		e.summary = l.summaries.New()
	}
	return e.summary
}

// listWhere returns the entries of a that pass a test, in end order.
func (l *Ledger) listWhere(a *Account, test func(*Entry) bool) []*Entry {
	l.gathered = l.gathered[:0]
	for i := range a.Entries {
		if e := &a.Entries[i]; test(e) {
			l.gathered = append(l.gathered, e)
		}
	}
	list := l.lists.Take(len(l.gathered))
	copy(list, l.gathered)
	slices.SortFunc(list, byEnd)
	return list
}
