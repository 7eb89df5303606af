package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/english"
)

// table is figures with a name in each row. The text and the page show the same tables.
type table struct {
	Title   string
	Columns []string
	Rows    []tableRow
}

type tableRow struct {
	Name    string
	Figures []string
	// Note says more of the row. IsDetail is for one that is a part of the row above it.
	Note                string
	IsDetail, IsWarning bool
}

func (t *table) add(name string, figures ...string) *tableRow {
	t.Rows = append(t.Rows, tableRow{Name: name, Figures: append(figures, make([]string, len(t.Columns)-len(figures))...)})
	return &t.Rows[len(t.Rows)-1]
}

// without drops the columns of those names.
func (t *table) without(names ...string) *table {
	for i := range slices.Backward(t.Columns) {
		if slices.Contains(names, t.Columns[i]) {
			t.Columns = slices.Delete(t.Columns, i, i+1)
			for j := range t.Rows {
				t.Rows[j].Figures = slices.Delete(t.Rows[j].Figures, i, i+1)
			}
		}
	}
	return t
}

// withoutEmptyCosts drops the column of costs if nothing has a price.
func (t *table) withoutEmptyCosts() *table {
	i := slices.Index(t.Columns, "cost")
	if slices.ContainsFunc(t.Rows, func(r tableRow) bool { return strings.Contains(r.Figures[i], "$") }) {
		return t
	}
	return t.without("cost")
}

func tokens(c genaiusage.Count) string {
	if n, ok := c.Value(); ok {
		return english.Number(n)
	}
	return "-"
}

// cost marks an amount that leaves out unpriced calls.
func cost(c genaiusage.Cost) string {
	switch {
	case c == genaiusage.Cost{}:
		return "-"
	case c.PricedCalls == 0:
		return "unpriced"
	}
	return english.Dollars(c.USD) + cellIf(c.UnpricedCalls > 0, "+")
}

func dollars(usd *float64) string {
	if usd == nil {
		return "-"
	}
	return english.Dollars(*usd)
}

// answer returns what was counted, what a dashboard shows and what was billed.
func (r *report) answer() *table {
	t := &table{Columns: []string{"input", "output", "cost"}}
	add := func(name string, u genaiusage.Usage, cost string) *tableRow {
		return t.add(name, tokens(u.Input), tokens(u.Output), cost)
	}
	add("Counted total", r.Total, cost(r.Cost)).Note = cellIf(r.Cost.StatedUSD > 0, "the spans say "+english.Dollars(r.Cost.StatedUSD))
	for i, part := range [...]genaiusage.Count{r.Total.CacheRead, r.Total.CacheWrite, r.Total.Reasoning} {
		if float(part) > 0 {
			t.add([...]string{"cache read", "cache write", "reasoning"}[i], cellIf(i < 2, tokens(part)), cellIf(i == 2, tokens(part))).IsDetail = true
		}
	}
	if v := r.Receipts; v != nil {
		add("Provider said", v.Usage, cost(v.Cost)).Note = "in " + english.Plural(r.VerifiedCalls, "verified call")
		if alone := v.SpansAlone; alone != nil && v.hasOwnSpans {
			add("Spans alone", alone.Total, cost(alone.Cost)).Note = strings.TrimPrefix(ratios(alone.Total, r.Total)+cellIf(alone.hasDoubt(), ", in doubt"), ", ")
		}
	}
	if r.Spans > 0 || r.FlatSum != (genaiusage.Usage{}) {
		add("Flat sum", r.FlatSum, cost(r.FlatCost)).Note = ratios(r.FlatSum, r.Total)
	}
	if r.Unresolved != (genaiusage.Usage{}) {
		row := add("Unresolved", r.Unresolved, "")
		row.Note, row.IsWarning = "may be billed on top", true
	}
	if s := r.Sampling; s != nil {
		add("Estimate", s.Estimate, dollars(s.USD)).Note = "for all traffic"
		add("margin", s.Margin, dollars(s.MarginUSD)).IsDetail = true
	}
	if b := r.Bill; b != nil {
		add("Billed", b.Total.Billed, b.billedCost())
	}
	return t.withoutEmptyCosts()
}

func ratios(flat, total genaiusage.Usage) string {
	var parts []string
	for i, pair := range [...][2]genaiusage.Count{{flat.Input, total.Input}, {flat.Output, total.Output}} {
		if counted := float(pair[1]); counted > 0 {
			parts = append(parts, fmt.Sprintf("%.2fx %s", float(pair[0])/counted, [...]string{"in", "out"}[i]))
		}
	}
	return strings.Join(parts, ", ")
}

// maxLines bounds a list that was not asked for.
const maxLines = 20

// breakdowns returns those that were asked for, with at most so many lines, after the usual ones.
func (r *report) breakdowns(by []string, most int) (tables []*table) {
	for i, lines := range [...][]*line{r.ByModel, r.ByAgent, r.ByTool} {
		key := [...]string{"model", "agent", "tool"}[i]
		if !slices.Contains(by, key) && slices.ContainsFunc(lines, func(l *line) bool { return l.Name != "" }) {
			tables = append(tables, breakdownTable(key, lines, maxLines))
		}
	}
	for _, key := range by {
		tables = append(tables, breakdownTable(key, r.ByAttribute[key], most))
	}
	for _, t := range tables {
		t.Title += cellIf(r.Sampling != nil, ", in the sample only")
	}
	return tables
}

func breakdownTable(by string, lines []*line, most int) *table {
	t := &table{Title: "by " + cmp.Or(cellIf(by == "tool", "enclosing tool"), strings.Join(keysOf(by), " / ")), Columns: []string{"input", "output", "cost", "flat input"}}
	add := func(name string, l *line) {
		t.add(name, tokens(l.Usage.Input), tokens(l.Usage.Output), cost(l.Cost), tokens(l.FlatSum.Input))
		if doubt := l.doubt(); doubt != "" {
			row := t.add(doubt, tokens(l.Unresolved.Input), tokens(l.Unresolved.Output))
			row.IsDetail, row.IsWarning = true, true
		}
	}
	lines = slices.DeleteFunc(slices.Clone(lines), func(l *line) bool { return l.calls == 0 && l.FlatSum == genaiusage.Usage{} })
	var rest line
	for i := range lines {
		if i < most {
			add(lines[i].label(), lines[i])
		} else {
			rest.add(lines[i])
		}
	}
	if len(lines) > most {
		add(more(len(lines)-most), &rest)
	}
	return t.withoutEmptyCosts()
}

func more(lines int) string { return "(" + english.Number(int64(lines)) + " more: see --json)" }

func (l *line) doubt() string {
	var parts []string
	if l.Unresolved != (genaiusage.Usage{}) {
		parts = append(parts, "unresolved")
	}
	if l.Unknown > 0 {
		parts = append(parts, english.Plural(l.Unknown, "unknown call"))
	}
	return strings.Join(parts, ", and ")
}
