package main

import (
	"cmp"
	"fmt"
	"math"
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
	// wide names the columns that only the page has room for.
	wide []string
}

type tableRow struct {
	Name    string
	Figures []string
	// Note says more of the row. IsDetail is for one that is a part of the row above it.
	Note                         string
	IsDetail, IsWarning, IsTotal bool
}

func (t *table) add(name string, figures ...string) *tableRow {
	t.Rows = append(t.Rows, tableRow{Name: name, Figures: append(figures, make([]string, len(t.Columns)-len(figures))...)})
	return &t.Rows[len(t.Rows)-1]
}

// addDoubt adds a row that says what the one above it may lack.
func (t *table) addDoubt(name string, figures ...string) {
	row := t.add(name, figures...)
	row.IsDetail, row.IsWarning = true, true
}

// withoutBlank drops those of some columns that have no figure.
func (t *table) withoutBlank(names ...string) *table {
	for _, name := range names {
		if i := slices.Index(t.Columns, name); !slices.ContainsFunc(t.Rows, func(r tableRow) bool { return strings.Trim(r.Figures[i], "-") != "" }) {
			t.without(name)
		}
	}
	return t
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

func count(n int) string { return english.Number(int64(n)) }

func cacheCell(share float64) string {
	return cmp.Or(cellIf(share > 0, fmt.Sprintf("%.0f%%", 100*share)), "-")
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
		_, _, usd, _ := r.figures()
		add("Estimate", s.Estimate, cost(usd)).Note = "for all traffic"
		add("margin", s.Margin, dollars(s.MarginUSD)).IsDetail = true
	}
	if b := r.Bill; b != nil {
		add("Billed", b.Total.Billed, "")
		if b.Total.BilledUSD != nil {
			row := t.add("estimate", "", "", b.billedCost())
			row.Note, row.IsDetail = "those tokens at our rates", true
		}
	}
	if r.Invoice != nil {
		t.add(invoiced, "", "", english.Cents(r.Invoice.USD))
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

// breakdowns returns the usual ones, and then every line of those that were asked for.
func (r *report) breakdowns(by []string) []*table {
	tables := r.usualBreakdowns(by, maxLines)
	for _, key := range by {
		tables = append(tables, breakdownTable(key, r.ByAttribute[key], math.MaxInt))
	}
	return r.markedAsSample(tables)
}

// usualBreakdowns leaves out those that were asked for.
func (r *report) usualBreakdowns(by []string, most int) (tables []*table) {
	for i, lines := range [...][]*line{r.ByModel, r.ByAgent, r.ByTool} {
		key := [...]string{"model", "agent", "tool"}[i]
		if !slices.Contains(by, key) && slices.ContainsFunc(lines, func(l *line) bool { return l.Name != "" }) {
			tables = append(tables, breakdownTable(key, lines, most))
		}
	}
	return tables
}

func (r *report) markedAsSample(tables []*table) []*table {
	for _, t := range tables {
		t.Title += cellIf(r.Sampling != nil, ", in the sample only")
	}
	return tables
}

const flatInput = "flat input"

func breakdownTable(by string, lines []*line, most int) *table {
	t := newBreakdownTable(by)
	lines = slices.DeleteFunc(slices.Clone(lines), func(l *line) bool { return l.records == 0 && l.FlatSum == genaiusage.Usage{} })
	var rest line
	for i := range lines {
		if i < most {
			t.addLine(lines[i].label(), lines[i])
		} else {
			rest.add(lines[i])
		}
	}
	if len(lines) > most {
		t.addLine(more(len(lines)-most), &rest)
	}
	return t.withoutBlank("cached").withoutEmptyCosts()
}

// addLine adds a line of a breakdown, and its doubt.
func (t *table) addLine(name string, l *line) {
	t.add(name, cost(l.Cost), cmp.Or(cellIf(l.Calls > 0, count(l.Calls)), "-"), tokens(l.Usage.Input), cacheCell(l.cacheShare()), tokens(l.Usage.Output), tokens(l.FlatSum.Input))
	hasUnresolved := l.Unresolved != genaiusage.Usage{}
	if doubt := doubtWords(hasUnresolved, l.Unknown); doubt != "" {
		t.addDoubt(doubt, "", "", cellIf(hasUnresolved, tokens(l.Unresolved.Input)), "", cellIf(hasUnresolved, tokens(l.Unresolved.Output)))
	}
}

func more(lines int) string { return "(" + count(lines) + " more: see --json)" }

func doubtWords(hasUnresolved bool, unknownCalls int) string {
	var parts []string
	if hasUnresolved {
		parts = append(parts, "unresolved")
	}
	if unknownCalls > 0 {
		parts = append(parts, english.Plural(unknownCalls, "unknown call"))
	}
	return strings.Join(parts, ", and ")
}

// narrow drops what a terminal has no room for. The flat input then gets a row of its own, where it differs.
func (t *table) narrow() *table {
	flat, input := slices.Index(t.Columns, flatInput), slices.Index(t.Columns, "input")
	if flat < 0 || t.fits() {
		return t.without(t.wide...)
	}
	narrow := &table{Title: t.Title, Columns: t.Columns}
	for _, row := range t.Rows {
		narrow.Rows = append(narrow.Rows, row)
		if figure := row.Figures[flat]; !row.IsDetail && figure != "-" && figure != row.Figures[input] {
			detail := narrow.add(flatInput)
			detail.Figures[input], detail.IsDetail = figure, true
		}
	}
	return narrow.without(flatInput)
}

func (t *table) fits() bool {
	room := width - len(aligner(t)(t.Columns)) - len("  ")
	return len(t.Title) <= room && !slices.ContainsFunc(t.Rows, func(r tableRow) bool { return len(r.Name)+2*oneIf(r.IsDetail) > room })
}
