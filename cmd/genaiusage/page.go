package main

import (
	"bufio"
	"cmp"
	_ "embed" // for the page's template
	"html/template"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/english"
	"github.com/genaiusage/genaiusage/internal/render"
)

//go:embed page.html
var pageTemplate string

// These keep the page small, however many spans there are. A table has room for 300 tenants on each day of a month.
const maxPageLines, maxPageBillLines, maxPageFindings = 12_000, 1000, 30

// page is the report as a web page that needs no other file, and runs no script.
type page struct {
	Headline, Verdict string
	Tone              tone
	Cards             []card
	Money, Sections   []*section
	Chargeback        *section
	Chart             *chart
	Days              *table
	Tables            []*table
	Bill              []billGroup
	Sentences         []string
	Findings          []*findingGroup
	MoreFindings      int
	// HasSpans is false for ledgers alone, which cannot show what there is to fix.
	HasSpans bool
}

func writePage(w io.Writer, r *report, by []string) error {
	t, err := template.New("").Funcs(template.FuncMap{
		"text": pageText, "rows": pageRows, "fold": fold, "pair": render.Pair, "plural": english.Plural[int], "example": exampleOf,
		"indent": func(depth int) int { return min(depth, 12) },
		"stake":  func(u genaiusage.Usage) string { return cellIf(size(u) > 0, whole(float64(size(u)))) },
	}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	p := page{
		Headline: r.headline(), Cards: r.cards(), Money: r.money(maxPageLines), Sections: r.sections(),
		Chargeback: r.charges(maxPageLines), Chart: r.chart(), Days: r.dayTable(),
		Tables: slices.Concat(r.pageBreakdowns(by), r.runTable(), toolTable(r.ToolResults)), Bill: r.Bill.groups(maxPageBillLines), Sentences: r.sentences(),
		Findings: r.Findings[:min(len(r.Findings), maxPageFindings)], MoreFindings: max(len(r.Findings)-maxPageFindings, 0), HasSpans: r.Spans > 0,
	}
	p.Verdict, p.Tone = r.verdict()
	buffered := bufio.NewWriter(w)
	return cmp.Or(t.Execute(buffered, p), buffered.Flush())
}

// pageBreakdowns gives crossed keys a table of subtotals for each, before the table of all their lines.
func (r *report) pageBreakdowns(by []string) (tables []*table) {
	shown := slices.Concat(by, []string{"model", "agent", "day"})
	for _, asked := range by {
		lines, keys := r.ByAttribute[asked], keysOf(asked)
		if len(keys) == 1 {
			tables = append(tables, r.withTotal(breakdownTable(asked, lines, maxPageLines)))
			continue
		}
		for i, key := range keys {
			if !slices.Contains(shown, key) {
				shown, tables = append(shown, key), append(tables, r.withTotal(breakdownTable(key, subtotalsOf(lines, i, key), maxPageLines)))
			}
		}
		tables = append(tables, groupedTable(asked, lines, maxPageLines))
	}
	return r.markedAsSample(append(tables, r.usualBreakdowns(by, maxPageLines)...))
}

// rightToLeft matches some words of such a script. Digits that follow would be laid out as a part of them.
var rightToLeft = regexp.MustCompile(strings.ReplaceAll(`[R](?:[R\pM\x{200c}\x{200d} \d._-]*[R])?\pM*`, "R", `\x{590}-\x{8ff}\x{fb1d}-\x{fdff}\x{fe70}-\x{fefc}\x{10800}-\x{10fff}\x{1e800}-\x{1efff}`))

// pageText keeps text from the traces as text, and keeps it from turning around what stands beside it.
func pageText(text string) template.HTML {
	text = template.HTMLEscapeString(render.Escape(text))
	if strings.ContainsFunc(text, func(r rune) bool { return r >= 0x590 }) {
		text = rightToLeft.ReplaceAllString(text, "<bdi>$0</bdi>")
	}
	return template.HTML(text)
}

// pageRows is not in the template, which would take ten times as long over thousands of rows.
func pageRows(rows []tableRow) template.HTML {
	var b strings.Builder
	// HTML needs no end tags here, and they would be a quarter of a large page.
	endCell, endRow := cellIf(len(rows) < 1000, "</td>"), cellIf(len(rows) < 1000, "</td></tr>")
	for _, row := range rows {
		class := strings.TrimSpace(cellIf(row.IsDetail, "detail") + cellIf(row.IsWarning, " doubt") + cellIf(row.IsTotal, " total"))
		b.WriteString("\n<tr" + cellIf(class != "", ` class="`+class+`"`) + "><td>" + string(pageText(row.Name)))
		for _, figure := range row.Figures {
			b.WriteString(endCell)
			b.WriteString("<td>")
			b.WriteString(template.HTMLEscapeString(figure))
		}
		b.WriteString(endRow)
	}
	return template.HTML(b.String())
}

// foldedTable is a table whose middle the reader opens.
type foldedTable struct {
	Shown, Folded *table
	Label         string
}

// fold leaves the first rows and the totals of a long table in view. One that has subtotals is folded whole.
func fold(t *table) foldedTable {
	const longest, kept = 40, 15
	end := len(t.Rows)
	for end > 0 && t.Rows[end-1].IsTotal {
		end--
	}
	if end <= longest {
		return foldedTable{Shown: t}
	}
	if t.Rows[0].IsTotal {
		return foldedTable{Folded: t, Label: "Every line " + t.Title + ", with subtotals"}
	}
	cut := kept + max(slices.IndexFunc(t.Rows[kept:end], func(r tableRow) bool { return !r.IsDetail }), 0)
	shown := &table{Title: t.Title, Columns: t.Columns, Rows: slices.Clone(t.Rows[:cut])}
	shown.add("(the others are below)").IsDetail = true
	shown.Rows = append(shown.Rows, t.Rows[end:]...)
	return foldedTable{shown, &table{Title: t.Title, Columns: t.Columns, Rows: t.Rows[cut:end]}, "All the other lines"}
}

// pageExample is a finding's tree.
type pageExample struct {
	excerpt
	Offender genaiusage.SpanRef
}

func exampleOf(g *findingGroup) pageExample { return pageExample{g.excerpt, g.worst.Span} }
