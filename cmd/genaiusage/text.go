package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/english"
	"github.com/genaiusage/genaiusage/internal/render"
)

const (
	width        = 79
	maxBillLines = 6 // of one verdict

	bold, red, yellow, cyan = "1", "1;31", "1;33", "36"
)

// printer writes the report for people. Its writer keeps the first error.
type printer struct {
	io.Writer
	colour bool
}

func (p printer) printf(format string, args ...any) { _, _ = fmt.Fprintf(p, format, args...) }

func (p printer) paint(style, text string) string {
	if !p.colour {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

// paragraph wraps text, which may hold names from the traces.
func (p printer) paragraph(indent, text string) {
	column := 0
	for word := range strings.FieldsSeq(render.Escape(text)) {
		size := utf8.RuneCountInString(word)
		switch {
		case column == 0:
			p.printf("%s%s", indent, word)
			column = len(indent) + size
		case column+1+size > width:
			p.printf("\n%s%s", indent, word)
			column = len(indent) + size
		default:
			p.printf(" %s", word)
			column += 1 + size
		}
	}
	p.printf("\n")
}

func (p printer) report(r *report, by []string) {
	p.answer(r.answer())
	p.printf("\n")
	for _, text := range r.sentences() {
		p.paragraph("", text)
	}
	for _, s := range append(r.money(maxLines), present(r.charges(maxLines))...) {
		p.section(s)
	}
	for _, g := range r.Bill.groups(maxBillLines) {
		p.printf("\n%s\n", p.paint(cmp.Or(cellIf(g.IsMismatch, red), bold), "Bill, "+render.Escape(g.Title)))
		p.paragraph("  ", g.Explanation)
		p.table(g.narrow())
	}
	for _, s := range r.sections() {
		p.section(s)
	}
	if len(r.Findings) == 0 && r.Spans > 0 {
		p.printf("\nNo findings on the spans.\n")
	}
	for _, g := range r.Findings {
		p.finding(g)
	}
	for _, t := range slices.Concat(r.breakdowns(by), r.runTable(), toolTable(r.ToolResults)) {
		p.printf("\n")
		p.table(t)
	}
}

// aligner returns a function that sets figures in the columns of t.
func aligner(t *table) func(figures []string) string {
	widths := make([]int, len(t.Columns))
	for _, row := range append(t.Rows, tableRow{Figures: t.Columns}) {
		for i, figure := range row.Figures {
			widths[i] = max(widths[i], len(figure))
		}
	}
	return func(figures []string) (text string) {
		for i, figure := range figures {
			text += fmt.Sprintf("  %*s", widths[i], figure)
		}
		return text
	}
}

func (p printer) row(style, text string) {
	text = strings.TrimRight(text, " ")
	if style != "" {
		text = p.paint(style, text)
	}
	p.printf("%s\n", text)
}

// answer has its names first, since they are its own.
func (p printer) answer(t *table) {
	align := aligner(t)
	p.row("", fmt.Sprintf("%-13s%s", "", align(t.Columns)))
	for i, row := range t.Rows {
		p.row(cmp.Or(cellIf(i == 0, bold), cellIf(row.IsWarning, yellow)), fmt.Sprintf("%-13s%s  %s", cellIf(row.IsDetail, "  ")+row.Name, align(row.Figures), row.Note))
	}
}

// table has its names last, so that none shifts a column.
func (p printer) table(t *table) {
	t = t.narrow()
	align := aligner(t)
	p.row(bold, align(t.Columns)+"  "+render.Escape(t.Title))
	for _, row := range t.Rows {
		p.row(cellIf(row.IsWarning, yellow), align(row.Figures)+"  "+cellIf(row.IsDetail, "  ")+render.Escape(row.Name))
	}
}

func (p printer) section(s *section) {
	p.printf("\n%s\n", p.paint(cmp.Or(cellIf(s.IsFailure, red), bold), s.Title))
	if s.Table != nil {
		p.table(s.Table)
	}
	for _, text := range s.Paragraphs {
		p.paragraph("  ", text)
	}
	for _, t := range s.More {
		p.printf("\n")
		p.table(t)
	}
	for _, snippet := range s.Snippets {
		p.printf("\n")
		p.paragraph("  ", snippet.Use)
		for line := range strings.SplitSeq(snippet.Code, "\n") {
			p.printf("    %s\n", line)
		}
	}
}

func (p printer) finding(g *findingGroup) {
	style := [...]string{cyan, yellow, red}[g.worst.Severity]
	p.printf("\n%s %s in %s\n", p.paint(style, g.Severity), p.paint(bold, g.Rule), render.Escape(scopeName(g.Scope)))
	stake := ""
	if g.AtStake != (genaiusage.Usage{}) {
		stake = ", and concerns " + whole(float64(size(g.AtStake))) + " tokens"
	}
	p.paragraph("  ", "This is on "+english.Plural(g.Count, "span")+stake+". The example is from trace "+g.Example.TraceID+".")
	p.paragraph("  ", g.Example.Message)
	p.paragraph("  ", "Fix: "+g.Fix)
}

func (p printer) tree(t genaiusage.Trace) {
	p.printf("\n")
	render.Tree(p, t)
}
