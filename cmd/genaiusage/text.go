package main

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/render"
)

const (
	width    = 79
	maxLines = 20 // of a breakdown that was not asked for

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

// grouped writes 1234567 as 1,234,567.
func grouped(n int64) string {
	text := strconv.FormatInt(n, 10)
	for i := len(text) - 3; i > 0; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return grouped(int64(n)) + " " + noun
}

func tokens(c genaiusage.Count) string {
	if n, ok := c.Value(); ok {
		return grouped(n)
	}
	return "-"
}

func columns(u genaiusage.Usage) string {
	return fmt.Sprintf("%15s %13s", tokens(u.Input), tokens(u.Output))
}

func (p printer) report(r *report, by []string) {
	p.answer(r)
	if len(r.Findings) == 0 {
		p.printf("\nNo findings.\n")
	}
	for _, g := range r.Findings {
		p.finding(g)
	}
	p.breakdown("model", r.ByModel, maxLines)
	p.breakdown("agent", r.ByAgent, maxLines)
	p.breakdown("enclosing tool", r.ByTool, maxLines)
	p.toolResults(r.ToolResults)
	for _, key := range by {
		p.breakdown(key, r.ByAttribute[key], len(r.ByAttribute[key]))
	}
}

func (p printer) answer(r *report) {
	p.printf("%-13s %15s %13s\n", "", "input", "output")
	p.printf("%s\n", p.paint(bold, "Counted total "+columns(r.Total)))
	p.printf("Flat sum      %s%s\n", columns(r.FlatSum), ratios(r.FlatSum, r.Total))
	if r.Unresolved != (genaiusage.Usage{}) {
		p.printf("%s  may be billed on top\n", p.paint(yellow, "Unresolved    "+columns(r.Unresolved)))
	}
	if b := r.Bill; b != nil {
		p.printf("Billed        %s\n", columns(genaiusage.Usage{Input: b.Input.Billed, Output: b.Output.Billed}))
	}
	p.printf("\n")
	p.paragraph("", r.certainty())
	for _, gap := range r.Unread[:min(len(r.Unread), maxLines)] {
		p.paragraph("", "Incomplete: "+gap+".")
	}
	if more := r.UnreadCount - maxLines; more > 0 {
		p.paragraph("", "Incomplete: "+plural(more, "more part")+" could not be read.")
	}
	if r.Bill != nil {
		p.paragraph("", "Against the bill, "+r.Bill.String()+".")
	}
	source := plural(r.Files, "file")
	if r.Requests > 0 {
		source = plural(r.Requests, "request")
	}
	p.paragraph("", fmt.Sprintf("Read %s from %s: %s, %s, %s.", plural(r.Spans, "span"), source,
		plural(r.Traces, "GenAI trace"), plural(r.ModelCalls, "model call"), plural(r.ToolCalls, "tool call")))
	if len(r.Skipped) > 0 {
		p.paragraph("", "Skipped "+plural(len(r.Skipped), "file")+" with no traces, such as "+r.Skipped[0]+".")
	}
}

// certainty says what the count covers, and how much of it is in doubt.
func (r *report) certainty() string {
	if r.Exact {
		return "The count is exact for these spans. It cannot cover calls that left no span."
	}
	text := "Not exact."
	if unknown := r.UnknownCalls - r.SampledTraces; unknown > 0 {
		text += " Usage is missing or suspect on " + plural(unknown, "call") + ", so the bill may lie outside these figures."
	} else if r.Unresolved != (genaiusage.Usage{}) {
		text += " The spans cannot settle what is unresolved."
	}
	if r.Incomplete {
		text += " Some of the input could not be read, so the total may be short."
	}
	if r.SampledTraces > 0 {
		text += " A sampler kept " + plural(r.SampledTraces, "trace") + " in place of others, so this is a part of the bill."
	}
	// Rounding down keeps 100% for when all are.
	return fmt.Sprintf("%s Exact traces: %s of %s (%d%%).", text, grouped(int64(r.ExactTraces)), grouped(int64(r.Traces)), 100*r.ExactTraces/r.Traces)
}

func ratios(flat, total genaiusage.Usage) string {
	var parts []string
	for i, pair := range [...][2]genaiusage.Count{{flat.Input, total.Input}, {flat.Output, total.Output}} {
		f, _ := pair[0].Value()
		if t, _ := pair[1].Value(); t > 0 {
			parts = append(parts, fmt.Sprintf("%.2fx %s", float64(f)/float64(t), [...]string{"in", "out"}[i]))
		}
	}
	if parts == nil {
		return ""
	}
	return "  " + strings.Join(parts, ", ")
}

func (p printer) finding(g *findingGroup) {
	style := [...]string{cyan, yellow, red}[g.worst.Severity]
	p.printf("\n%s %s in %s\n", p.paint(style, g.Severity), p.paint(bold, g.Rule), render.Escape(cmp.Or(g.Scope, "(no scope)")))
	stake := ""
	if g.AtStake != (genaiusage.Usage{}) {
		stake = ", with " + g.AtStake.String() + " at stake"
	}
	p.paragraph("  ", plural(g.Count, "span")+stake+".")
	p.paragraph("  ", "Example, in trace "+g.Example.TraceID+": "+g.Example.Message)
	p.paragraph("  ", "Fix: "+g.Fix)
}

func (p printer) breakdown(name string, lines []line, most int) {
	if len(lines) == 0 {
		return
	}
	p.printf("\n%15s %13s  %s\n", "input", "output", p.paint(bold, "by "+render.Escape(name)))
	for _, l := range lines[:min(len(lines), most)] {
		p.printf("%s  %s\n", columns(l.Usage), render.Escape(cmp.Or(l.Name, "(none)")))
		if doubt := l.doubt(); doubt != "" {
			p.printf("%s\n", p.paint(yellow, columns(l.Unresolved)+"    "+doubt))
		}
	}
	if len(lines) > most {
		var rest genaiusage.Usage
		for _, l := range lines[most:] {
			rest = rest.Plus(l.Usage)
		}
		p.printf("%s  (%s more: see --json)\n", columns(rest), grouped(int64(len(lines)-most)))
	}
}

func (l *line) doubt() string {
	var parts []string
	if l.Unresolved != (genaiusage.Usage{}) {
		parts = append(parts, "unresolved")
	}
	if l.Unknown > 0 {
		parts = append(parts, plural(l.Unknown, "unknown call"))
	}
	return strings.Join(parts, ", and ")
}

func (p printer) tree(t genaiusage.Trace) {
	p.printf("\n")
	render.Tree(p, t)
}
