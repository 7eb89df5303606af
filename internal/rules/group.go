package rules

import (
	"cmp"
	"slices"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/match"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// Group is the records of one model call, or of one execution of a tool.
type Group struct {
	Records []*Entry
	// Best is the record through which the group is counted and attributed.
	Best *Entry
	// Full is the fullest figure among the records.
	Full figure.Figure

	ceiling int64  // the greatest total that a record states beyond its parts
	metered *Entry // a record that has usage
	// byLikeness is whether some of its records were joined on their times and counts alone.
	byLikeness bool
	// endsApart is whether two of those ended at different times, as equal calls that began together do.
	endsApart bool
}

func (a *Account) newGroup(e *Entry) *Group {
	g := a.groups.New()
	g.Records = a.lists.Take(2)[:1] // with room for a second record
	g.Records[0], g.Best, g.Full = e, e, e.Usage
	if e.Gap > 0 {
		g.ceiling = e.Fact.Usage.Pair().Size() + e.Gap
	}
	if e.Usage.Any() {
		g.metered = e
	}
	return g
}

// maxRecords is how many records of a group a rule looks at.
const maxRecords = 8

// Latest returns the last few records, so that a loop over them is bounded.
func (g *Group) Latest() []*Entry { return tree.Last(g.Records, maxRecords) }

// isCutShort reports whether the output of g is that of a stream which was not read to its end.
func (g *Group) isCutShort() bool {
	isCut := func(e *Entry) bool { return e.Usage[figure.Output] == g.Full[figure.Output] && e.isCutShort() }
	return slices.ContainsFunc(g.Latest(), isCut) && !slices.ContainsFunc(g.Latest(), isFinished)
}

// isCutShort also goes by the other calls of the trace, which may show that its producer writes finish reasons.
func (e *Entry) isCutShort() bool {
	if !e.Has(dialect.Unfinished) || e.Has(dialect.CutShort) {
		return e.Has(dialect.CutShort)
	}
	return slices.ContainsFunc(endedBy(e.Account.calls, e.End), func(other *Entry) bool { return other.Recorder == e.Recorder && isFinished(other) })
}

func isFinished(e *Entry) bool { return e.Has(dialect.Finished) }

// join makes one group of those of a and b.
func join(a, b *Entry) {
	g, h := a.Group, b.Group
	if g == h {
		return
	}
	best := g.Best
	if isBetterPlaced(h.Best, best) {
		best = h.Best
	}
	if len(g.Records) < len(h.Records) {
		g, h = h, g
	}
	for _, e := range h.Records {
		e.Group = g
	}
	g.Records = append(g.Records, h.Records...)
	g.Full.Fill(&h.Full)
	g.byLikeness = g.byLikeness || h.byLikeness
	g.endsApart = g.endsApart || h.endsApart
	g.Best, g.ceiling, g.metered = best, max(g.ceiling, h.ceiling), cmp.Or(g.metered, h.metered)
}

// isBetterPlaced reports whether a group is better attributed through a than b.
// Of a call and its replay, that is the call.
func isBetterPlaced(a, b *Entry) bool {
	if !a.Overlaps(b.Period) && !areNested(a, b) {
		return a.Start < b.Start
	}
	return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.Usage.Pair().Size(), b.Usage.Pair().Size())) > 0
}

// rank is higher for a record that says more about whose work it is.
func (e *Entry) rank() match.Rank {
	switch {
	case e.Has(dialect.MCP) || e.Role == dialect.Tool && e.CallID == 0 || e.standalone:
		return match.Standalone
	case e.wrapper == nil:
		return match.InRequest
	case e.wrapper.wrapper == nil || e.Role == dialect.Tool:
		return match.InAgent
	}
	return match.InSubAgent
}

// ToolName returns the name of the nearest tool call at or above e.
func (e *Entry) ToolName() string {
	if e.InTool == nil {
		return ""
	}
	g := e.InTool.Group
	name := g.Best.Tool
	for _, record := range g.Latest() {
		name = cmp.Or(name, record.Tool)
	}
	return name
}

// Records returns every record of the call or execution of e. Any other span is its own.
func (e *Entry) Records() []*Entry {
	if e.Group == nil {
		return []*Entry{e}
	}
	return e.Group.Records
}
