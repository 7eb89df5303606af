package main

import (
	"cmp"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/bill"
	"github.com/genaiusage/genaiusage/internal/english"
)

// chargeback is the part of a report that shares the invoice by the first --by.
type chargeback struct {
	By string `json:"by"`
	bill.Chargeback
}

// invoiceOptions returns those for the dollars of a bill.
func (o *options) invoiceOptions() (opts []bill.Option) {
	if o.invoice != nil {
		opts = append(opts, bill.WithInvoice(*o.invoice))
	}
	if o.by == nil {
		return opts
	}
	owners := newBreakdown(o.by[0])
	return append(opts, bill.WithChargeback(func(c *genaiusage.Call) string {
		values := owners.valuesOf(c)
		if len(values) == 1 {
			return values[0]
		}
		return crossedLabel(values)
	}))
}

func (o *options) checkChargeback() error {
	switch {
	case o.chargeback == "":
	case o.by == nil:
		return errors.New("--chargeback needs --by, as in --by tenant.id")
	case o.invoice == nil && o.costs == nil:
		return errors.New("--chargeback needs dollars from the provider: give a cost export to --bill, or the total to --invoice")
	}
	return nil
}

const unallocated = "(unallocated)"

// write writes it as CSV. Its rows add up to the invoice.
func (c *chargeback) write(w io.Writer) error {
	amount := func(usd float64) string { return strconv.FormatFloat(usd, 'f', 2, 64) }
	rows := [][]string{{textCell(strings.Join(keysOf(c.By), " / ")), "usd"}}
	for _, l := range c.Lines {
		rows = append(rows, []string{textCell(cmp.Or(l.Name, "(none)")), amount(l.USD)})
	}
	return csv.NewWriter(w).WriteAll(append(rows, []string{unallocated, amount(c.UnallocatedUSD)}))
}

// invoiceParts shows at most so many of the invoice's items.
func (r *report) invoiceParts(most int) *section {
	in := r.Invoice
	if in == nil {
		return nil
	}
	p, t := &in.Parts, &table{Columns: []string{"dollars"}}
	t.add("traced calls, at our rates"+cellIf(r.Sampling != nil, ", as an estimate"), english.Cents(p.TracedUSD))
	if in.MarginUSD > 0 {
		t.addDoubt("its margin", english.Cents(in.MarginUSD))
	}
	t.add("tokens that were never traced, at our rates", english.Cents(p.UntracedUSD))
	t.add("fees for searches and other tools", english.Cents(p.FeesUSD))
	t.add("the difference in rates", english.Cents(p.RatesUSD))
	t.add("unexplained", english.Cents(p.UnexplainedUSD))
	t.add("invoiced"+cellIf(in.Incomplete, ", as far as the export goes"), english.Cents(in.USD)).IsTotal = true
	s := &section{Title: "From the count to the invoice", Anchor: "invoice", Table: t, Paragraphs: slices.Clone(in.Notes), IsFailure: !in.Matches}
	switch {
	case in.SampleTooSmall:
		s.Paragraphs = slices.Insert(s.Paragraphs, 0, "The sample is too small to check the invoice.")
	case !in.Matches && !in.Incomplete:
		s.Paragraphs = slices.Insert(s.Paragraphs, 0, "More is untraced or unexplained than the tolerance"+cellIf(in.MarginUSD > 0, ", with the margin,")+" allows.")
	}
	if in.ElsewhereUSD > 0 {
		s.Paragraphs = append(s.Paragraphs, "Another "+english.Cents(in.ElsewhereUSD)+" of traced calls belongs to another provider or period, and is not on this invoice.")
	}
	if len(in.Items) > 1 {
		s.More = []*table{itemTable(in.Items, most)}
	}
	return s
}

func itemTable(items []bill.Item, most int) *table {
	t := &table{Title: "item", Columns: []string{"invoiced", "traced", "untraced", "fees", "rates", "unexplained"}, wide: []string{"traced", "fees", "rates"}}
	hasSeveral := slices.ContainsFunc(items, func(it bill.Item) bool { return it.Provider != items[0].Provider })
	for _, it := range items[:min(len(items), most)] {
		p := &it.Parts
		t.add(cmp.Or(it.Name, "(no model named)")+cellIf(hasSeveral && it.Provider != "", ", "+it.Provider), english.Cents(it.USD), english.Cents(p.TracedUSD), english.Cents(p.UntracedUSD),
			english.Cents(p.FeesUSD), english.Cents(p.RatesUSD), english.Cents(p.UnexplainedUSD))
	}
	if len(items) > most {
		t.add(more(len(items) - most))
	}
	return t
}

// charges shows at most so many owners, and the sum of the others.
func (r *report) charges(most int) *section {
	c := r.Chargeback
	if c == nil {
		return nil
	}
	t := &table{Title: "by " + strings.Join(keysOf(c.By), " / "), Columns: []string{"charged"}}
	var rest float64
	for i, l := range c.Lines {
		if i < most {
			t.add(cmp.Or(l.Name, "(none)"), english.Cents(l.USD))
		} else {
			rest += l.USD
		}
	}
	if len(c.Lines) > most {
		t.add("("+count(len(c.Lines)-most)+" more: --chargeback FILE has them all)", english.Cents(rest))
	}
	t.add(unallocated, english.Cents(c.UnallocatedUSD)).IsTotal = true
	t.add("invoiced", english.Cents(r.Invoice.USD)).IsTotal = true
	text := "Each line of the invoice is shared among its calls, as far as those were traced. No traced call has caused what is unallocated."
	text += cellIf(r.Sampling != nil, " The shares are estimates from the sample, and a small one may be far off.")
	return &section{Title: "Chargeback", Anchor: "chargeback", Table: t, Paragraphs: []string{text}}
}
