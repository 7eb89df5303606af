package main

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/change"
	"github.com/genaiusage/genaiusage/internal/english"
	"github.com/genaiusage/genaiusage/internal/receiptspan"
)

// run is the calls of one trace.
type run struct {
	TraceID string    `json:"trace_id"`
	Start   time.Time `json:"start,omitzero"`
	// Agent is that of its first call.
	Agent string           `json:"agent,omitempty"`
	Calls int              `json:"calls"`
	Usage genaiusage.Usage `json:"usage"`
	Cost  genaiusage.Cost  `json:"cost,omitzero"`
}

type openRun struct {
	run
	id trace.TraceID
}

const (
	mostRuns = 10
	// mostOpen is how many traces may lie between two calls of one trace.
	mostOpen = 1 << 14
)

// runLog puts calls together into runs, and keeps the costliest.
type runLog struct {
	// areMixed is whether the calls of a trace may come apart, as in a ledger, or where receipts lacked the context of their calls.
	areMixed bool
	// open has the latest runs, and older those before them.
	open, older map[trace.TraceID]*openRun
	count       int
	costliest   []openRun
	// spend is nil unless there is a baseline.
	spend *change.Spend
}

func (l *runLog) add(calls []genaiusage.Call, weight float64) {
	for len(calls) > 0 {
		n := 1
		for n < len(calls) && calls[n].TraceID == calls[0].TraceID {
			n++
		}
		l.addToRun(calls[:n], weight)
		calls = calls[n:]
	}
}

// addToRun takes calls of one trace. One that has only requests that got no usage and have no span, or second records of other calls, is no run.
func (l *runLog) addToRun(calls []genaiusage.Call, weight float64) {
	if !hasUsage(calls) {
		return
	}
	id := calls[0].TraceID
	r := openRun{run{Agent: calls[0].Agent, Start: calls[0].Start}, id}
	if earlier := cmp.Or(l.open[id], l.older[id]); earlier != nil {
		r = *earlier
	} else {
		l.begin(r.Agent, weight)
	}
	for i := range calls {
		r.add(&calls[i])
		if l.spend != nil {
			l.spend.AddCall(r.Agent, &calls[i], weight)
		}
	}
	if l.areMixed {
		l.keepOpen(r)
	} else {
		l.rank(&r)
	}
}

func hasUsage(calls []genaiusage.Call) bool {
	for i := range calls {
		if size(calls[i].Usage) > 0 || calls[i].Unknown && calls[i].Span.Scope != receiptspan.Scope {
			return true
		}
	}
	return false
}

func (l *runLog) begin(agent string, weight float64) {
	l.count++
	if l.spend != nil {
		l.spend.AddRun(agent, weight)
	}
}

func (r *run) add(c *genaiusage.Call) {
	r.Calls += oneIf(c.Kind == genaiusage.KindRequest)
	r.Usage, r.Cost = r.Usage.Plus(c.Usage), r.Cost.Plus(c.Cost)
	if c.Start.Before(r.Start) {
		r.Start = c.Start
	}
}

func (l *runLog) keepOpen(r openRun) {
	if kept := l.open[r.id]; kept != nil {
		*kept = r
		return
	}
	delete(l.older, r.id)
	if l.open == nil || len(l.open) == mostOpen {
		l.closeOlder()
	}
	l.open[r.id] = &r
}

func (l *runLog) closeOlder() {
	for _, r := range l.older {
		l.rank(r)
	}
	l.older, l.open = l.open, map[trace.TraceID]*openRun{}
}

func costlierFirst(a, b openRun) int {
	return cmp.Or(cmp.Compare(b.Cost.USD, a.Cost.USD), cmp.Compare(size(b.Usage), size(a.Usage)), slices.Compare(a.id[:], b.id[:]))
}

func (l *runLog) rank(r *openRun) {
	if len(l.costliest) == mostRuns && r.Cost.USD < l.costliest[mostRuns-1].Cost.USD {
		return
	}
	at, _ := slices.BinarySearchFunc(l.costliest, *r, costlierFirst)
	l.costliest = slices.Insert(l.costliest, at, *r)[:min(len(l.costliest)+1, mostRuns)]
}

// finish returns the costliest runs. A trace whose lines lie far apart was counted twice, so it takes the number of traces.
func (l *runLog) finish(traces int) (list []run) {
	l.closeOlder()
	l.closeOlder()
	if l.spend != nil && l.areMixed && traces < l.count {
		l.spend.ScaleRuns(float64(traces) / float64(l.count))
	}
	for _, r := range l.costliest {
		r.TraceID = r.id.String()
		list = append(list, r.run)
	}
	return list
}

// runTable returns no table unless there are runs to choose among.
func (r *report) runTable() []*table {
	if len(r.CostliestRuns) < 2 {
		return nil
	}
	t := &table{Title: "costliest runs", Columns: []string{"cost", "calls", "input", "output"}}
	for _, run := range r.CostliestRuns {
		t.add(shortID(run.TraceID)+cellIf(run.Agent != "", " "+run.Agent), cost(run.Cost), count(run.Calls), tokens(run.Usage.Input), tokens(run.Usage.Output))
	}
	if r.Cost.PricedCalls == 0 {
		t.Title = "largest runs"
	}
	return []*table{t.withoutEmptyCosts()}
}

// shortID is as much of a trace's id as --trace needs.
func shortID(id string) string { return id[:len(id)/2] }

// repeatedTool is a tool that some run called very many times.
type repeatedTool struct {
	Name string `json:"name"`
	// Calls is the most in one run, which is TraceID. Runs counts all that called it so often.
	Calls   int    `json:"calls"`
	TraceID string `json:"trace_id"`
	Runs    int    `json:"runs"`
}

// veryMany calls of one tool in one run are most likely a loop.
const veryMany = 20

type repeatedTools map[string]*repeatedTool

// add takes the tool calls of one trace.
func (tools repeatedTools) add(calls []genaiusage.ToolCall) {
	if len(calls) < veryMany {
		return
	}
	counts := map[string]int{}
	for i := range calls {
		counts[calls[i].Name]++
	}
	maps.DeleteFunc(counts, func(_ string, n int) bool { return n < veryMany })
	for name, n := range counts {
		t := cmp.Or(tools[name], &repeatedTool{Name: name})
		if n > t.Calls {
			t.Calls, t.TraceID = n, calls[0].TraceID.String()
		}
		tools[name], t.Runs = t, t.Runs+1
	}
}

func (tools repeatedTools) mostFirst() []*repeatedTool {
	return slices.SortedFunc(maps.Values(tools), func(a, b *repeatedTool) int {
		return cmp.Or(cmp.Compare(b.Calls, a.Calls), cmp.Compare(a.Name, b.Name))
	})
}

func (r *report) loops() *section {
	if r.RepeatedTools == nil {
		return nil
	}
	t := &table{Title: "tool, and the run with the most calls", Columns: []string{"most calls", "runs"}}
	for _, tool := range r.RepeatedTools[:min(len(r.RepeatedTools), maxLines)] {
		t.add(cmp.Or(tool.Name, "(none)")+", in "+shortID(tool.TraceID), count(tool.Calls), count(tool.Runs))
	}
	if rest := len(r.RepeatedTools) - maxLines; rest > 0 {
		t.add(more(rest))
	}
	return &section{
		Title: "Tools that one run called very many times", Table: t,
		Paragraphs: []string{"These runs called one tool " + english.Plural(veryMany, "time") + " or more, which may be a loop. --trace ID draws a run."},
	}
}
