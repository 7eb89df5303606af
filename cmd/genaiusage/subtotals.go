package main

import (
	"cmp"
	"slices"
	"strings"
)

// subtotalsOf adds up crossed lines by their value of one key, which stands at a position.
func subtotalsOf(lines []*line, at int, key string) []*line {
	one := breakdown{keys: []string{key}}
	for _, l := range lines {
		one.sums.At(l.Values[at]).add(l)
	}
	return one.sorted()
}

// groupedTable has crossed lines beneath the subtotal of their first key. The groups that come after so many lines have only their subtotal.
func groupedTable(by string, lines []*line, most int) *table {
	t, groups := newBreakdownTable(by), map[string][]*line{}
	for _, l := range lines {
		groups[l.Values[0]] = append(groups[l.Values[0]], l)
	}
	subtotals := subtotalsOf(lines, 0, keysOf(by)[0])
	for i, subtotal := range subtotals {
		if most < len(groups[subtotal.Name]) {
			t.add("(" + count(len(subtotals)-i) + " more have only their subtotals on this page: --csv FILE has every call)")
			break
		}
		most -= len(groups[subtotal.Name])
		first := len(t.Rows)
		t.addLine(subtotal.label(), subtotal)
		t.Rows[first].IsTotal = true
		for _, l := range groups[subtotal.Name] {
			first = len(t.Rows)
			t.addLine(l.label(), l)
			t.Rows[first].IsDetail = true
		}
	}
	return t.withoutBlank("cached").withoutEmptyCosts()
}

// withTotal ends a breakdown in the sum of all its lines.
func (r *report) withTotal(t *table) *table {
	all := line{Usage: r.Total, Cost: r.Cost, FlatSum: r.FlatSum, Calls: r.ModelCalls}
	total := newBreakdownTable("")
	total.addLine("total", &all)
	total.without(slices.DeleteFunc(slices.Clone(total.Columns), func(name string) bool { return slices.Contains(t.Columns, name) })...)
	t.add("total", total.Rows[0].Figures...).IsTotal = true
	return t
}

func newBreakdownTable(by string) *table {
	title := "by " + cmp.Or(cellIf(by == "tool", "enclosing tool"), strings.Join(keysOf(by), " / "))
	return &table{Title: title, Columns: []string{"cost", "calls", "input", "cached", "output", flatInput}}
}
