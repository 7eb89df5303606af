package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/bill"
	"github.com/genaiusage/genaiusage/internal/english"
	"github.com/genaiusage/genaiusage/internal/reconcile"
)

// addBill takes a file whose account is not known.
func (o *options) addBill(path string) error {
	o.addBillTo("", path)
	return nil
}

func (o *options) addBillOf(text string) error {
	account, path, _ := strings.Cut(text, "=")
	if account == "" || path == "" {
		return errors.New("want a name for the account and its file, as in prod=usage.csv")
	}
	o.addBillTo(account, path)
	return nil
}

func (o *options) addBillTo(account, path string) {
	if o.accounts == nil {
		o.accounts = map[string][]string{}
	}
	o.bills, o.accounts[account] = append(o.bills, path), append(o.accounts[account], path)
}

// readBill reads it before any span, so that a long run does not end in a wrong file. There may be none.
func (o *options) readBill() (err error) {
	var b bill.Bill
	switch isTyped := o.billed != (genaiusage.Usage{}); {
	case isTyped && o.bills != nil:
		return errors.New("give either --bill, or --billed-input and --billed-output")
	case isTyped && size(o.billed) == 0:
		return errors.New("the bill has no positive figure")
	case isTyped:
		b.Lines = []bill.Line{{Usage: o.billed}}
	case o.bills != nil:
		b, err = o.readExports()
	case o.invoice == nil && o.tolerance != nil:
		return errors.New("--tolerance needs --billed-input, --billed-output, --bill or --invoice")
	case o.invoice == nil:
		return o.checkChargeback()
	}
	o.costs, o.hasCostsByModel = b.Costs, slices.ContainsFunc(b.Costs, func(c bill.Cost) bool { return c.Model != "" })
	if err := cmp.Or(err, o.checkChargeback()); err != nil {
		return err
	}
	opts := append(o.invoiceOptions(), bill.WithTolerance(o.toleranceOrDefault()), bill.WithSampleRate(o.sampleRate), bill.WithPrices(o.prices))
	o.bill, err = bill.NewReconciler(b, opts...)
	return err
}

// readExports leaves out what lies outside --since and --until.
func (o *options) readExports() (bill.Bill, error) {
	b, err := bill.ReadAccounts(o.accounts)
	if err != nil {
		return b, err
	}
	b.Lines = slices.DeleteFunc(b.Lines, func(l bill.Line) bool { return !o.overlaps(l.Start, l.End) })
	b.Costs = slices.DeleteFunc(b.Costs, func(c bill.Cost) bool { return !o.overlaps(c.Start, c.End) })
	if !slices.ContainsFunc(b.Costs, func(c bill.Cost) bool { return c.USD != 0 }) {
		b.Costs = nil
	}
	if b.Costs == nil && !slices.ContainsFunc(b.Lines, func(l bill.Line) bool { return size(l.Usage) > 0 }) {
		return b, errors.New("the bill has no tokens and no dollars between --since and --until")
	}
	if slices.ContainsFunc(b.Costs, func(c bill.Cost) bool {
		return c.USD != 0 && (c.Start.Before(o.since) || !o.until.IsZero() && c.End.After(o.until))
	}) {
		b.Notes = append(b.Notes, "Some rows of the cost export reach beyond --since or --until. They are on the invoice whole, and the calls of the rest of their period are not.")
	}
	return b, nil
}

func (o *options) toleranceOrDefault() float64 {
	if o.tolerance == nil {
		return reconcile.DefaultTolerance
	}
	return *o.tolerance
}

// billReport is the part of a report that is about the bill.
type billReport struct {
	genaiusage.BillCheck
	Matches    bool            `json:"matches"`
	Incomplete bool            `json:"incomplete,omitempty"`
	Notes      []string        `json:"notes,omitempty"`
	Total      bill.Check      `json:"total"`
	Lines      []bill.Check    `json:"lines"`
	Models     []bill.Check    `json:"models,omitempty"`
	Untraced   []bill.Untraced `json:"untraced,omitempty"`
}

// setBill gives the report what a bill has: tokens, dollars or both.
func (r *report) setBill(o *options, result bill.Result, counted *genaiusage.Report) {
	r.Invoice = result.Invoice
	if r.Invoice != nil && r.Incomplete {
		r.Invoice.Notes = append(r.Invoice.Notes, "Some of the input could not be read, so a part of what seems untraced or unexplained may be in that.")
	}
	if result.Lines != nil {
		r.Bill = newBillReport(&result, counted, o.toleranceOrDefault())
	}
	if result.Chargeback != nil {
		r.Chargeback = &chargeback{o.by[0], *result.Chargeback}
	}
}

func newBillReport(result *bill.Result, counted *genaiusage.Report, tolerance float64) *billReport {
	total := &result.Total
	onBill := genaiusage.Report{Total: total.Counted, FlatSum: total.FlatSum, Layers: counted.Layers, Turns: counted.Turns}
	check, _ := genaiusage.ReconcileBill(onBill, total.Billed, genaiusage.WithTolerance(tolerance)) // for its figures: the lines have the verdict
	check.Verdict = result.Verdict
	return &billReport{check, result.Matches, result.Incomplete, result.Notes, result.Total, result.Lines, result.Models, result.Untraced}
}

func (b *billReport) isTyped() bool { return b.Total.Start.IsZero() }

func (b *billReport) billedCost() string {
	isUnpriced := func(c bill.Check) bool { return size(c.Billed) > 0 && c.BilledUSD == nil }
	return dollars(b.Total.BilledUSD) + cellIf(b.Total.BilledUSD != nil && slices.ContainsFunc(b.Lines, isUnpriced), "+")
}

// String sums up the comparison.
func (b *billReport) String() string {
	var text string
	mismatches, elsewhere := 0, 0
	for i := range b.Lines {
		if c := &b.Lines[i]; c.Mismatch {
			mismatches++
		} else if c.Verdict == genaiusage.BillNotOnBill {
			elsewhere++
		}
	}
	if mismatches > 0 && !b.isTyped() {
		text = fmt.Sprintf("The count does not match the bill on %s of %s.", english.Number(int64(mismatches)), english.Plural(len(b.Lines)-elsewhere, "line"))
		text += cellIf(!b.Total.Mismatch && b.Total.Verdict != genaiusage.BillSampleTooSmall, " The sum of all lines is close enough to hide that.")
	}
	if mismatches == 0 && b.Verdict != genaiusage.BillSampled && slices.ContainsFunc(b.Models, func(c bill.Check) bool { return c.Mismatch }) {
		text = "Each line is within its margin, but the sum of a model's lines does not match the bill."
	}
	if text == "" {
		text = b.Total.Explanation
	} else {
		text = strings.Join(append([]string{text + cellIf(b.Incomplete, " The bill is incomplete.")}, b.Notes...), " ")
	}
	if elsewhere > 0 {
		text += fmt.Sprintf(" Of the counted total, %s input and %s output tokens belong on this bill.", tokens(b.Total.Counted.Input), tokens(b.Total.Counted.Output))
	}
	return text
}

var verdictTitles = map[genaiusage.BillVerdict]string{
	genaiusage.BillMatches: "matches", genaiusage.BillDuplication: "matches, and dashboards show more", genaiusage.BillCacheGap: "the gap is the cache",
	genaiusage.BillUnresolved: "the gap may be unresolved tokens", genaiusage.BillShort: "the gap may be calls without usage", genaiusage.BillSampled: "looks sampled",
	genaiusage.BillNeverTraced: "billed and never traced", genaiusage.BillNotOnBill: "not on this bill", genaiusage.BillPartialPeriod: "traced for a part of the period",
	genaiusage.BillSampleTooSmall: "sample too small to tell", genaiusage.BillUnexplained: "unexplained",
}

// billGroup is the lines of a bill that have one provider and one verdict.
type billGroup struct {
	Title, Explanation string
	IsMismatch         bool
	UnknownCalls       int
	Table              *table
	atStake            int64
}

// groups lists the mismatches first, with at most so many lines of each verdict.
func (b *billReport) groups(most int) (groups []billGroup) {
	if b == nil || b.isTyped() {
		return nil
	}
	type kind struct {
		noun, provider string
		verdict        genaiusage.BillVerdict
		isMismatch     bool
	}
	lines := map[kind][]*bill.Check{}
	for noun, checks := range map[string][]bill.Check{"line": b.Lines, "model": b.Models} {
		for i := range checks {
			k := kind{noun, checks[i].Provider, checks[i].Verdict, checks[i].Mismatch}
			lines[k] = append(lines[k], &checks[i])
		}
	}
	for k, checks := range lines {
		g := groupOf(checks, k.noun, most)
		if b.Incomplete && (k.verdict == genaiusage.BillMatches || k.verdict == genaiusage.BillDuplication) {
			g.Title, g.Explanation = english.Plural(len(checks), k.noun)+": in agreement", "The rest of the bill was not compared."
		}
		g.Title += cellIf(k.provider != "", " ("+k.provider+")")
		groups = append(groups, g)
	}
	slices.SortFunc(groups, func(a, b billGroup) int {
		return cmp.Or(cmp.Compare(b.atStake, a.atStake), cmp.Compare(a.Title, b.Title))
	})
	return groups
}

const atOurRates = "at our rates"

func groupOf(checks []*bill.Check, noun string, most int) billGroup {
	first := checks[0]
	g := billGroup{Title: english.Plural(len(checks), noun) + cellIf(noun == "model", " over the whole period") + ": " + verdictTitles[first.Verdict], IsMismatch: first.Mismatch}
	if first.Verdict == genaiusage.BillNotOnBill && !g.IsMismatch {
		g.Title += ", and not expected there"
	}
	if g.IsMismatch {
		slices.SortStableFunc(checks, func(a, b *bill.Check) int { return cmp.Compare(b.AtStake(), a.AtStake()) })
		first = checks[0]
		g.atStake = first.AtStake() + 1
	}
	g.Explanation = first.Explanation
	if slices.ContainsFunc(checks, func(c *bill.Check) bool { return c.Explanation != first.Explanation }) {
		g.Explanation = "For example, " + nameOf(first) + ": " + first.Explanation
	}
	counted := cmp.Or(cellIf(first.Estimate != genaiusage.Usage{}, "estimate"), "counted")
	g.Table = &table{Columns: []string{"billed in", counted, "off by", "billed out", counted, "off by", atOurRates}}
	for _, c := range checks[:min(len(checks), most)] {
		u := cmp.Or(c.Estimate, c.Counted)
		g.Table.add(nameOf(c), tokens(c.Billed.Input), tokens(u.Input), offBy(u.Input, c.Billed.Input),
			tokens(c.Billed.Output), tokens(u.Output), offBy(u.Output, c.Billed.Output), dollars(c.BilledUSD))
		if doubt := doubtWords(c.Unresolved != genaiusage.Usage{}, c.UnknownCalls); doubt != "" {
			g.Table.addDoubt(doubt)
			g.UnknownCalls += c.UnknownCalls
		}
	}
	if len(checks) > most {
		g.Table.add(more(len(checks) - most))
	}
	g.Table.withoutBlank(atOurRates)
	return g
}

func offBy(counted, billed genaiusage.Count) string {
	switch share := float(counted)/float(billed) - 1; {
	case float(billed) == 0:
		return "-"
	case share > 0:
		return "+" + english.Percent(share)
	case share < 0:
		return "-" + english.Percent(-share)
	}
	return "0%"
}

// narrow returns the table with only as many columns as a terminal has room for.
func (g *billGroup) narrow() *table {
	if g.Table.Rows[0].Figures[0] == "-" {
		g.Table.Columns[1], g.Table.Columns[4] = "input", "output"
		return g.Table.without("billed in", "billed out", "off by", atOurRates)
	}
	return g.Table.without("counted", "estimate", atOurRates)
}

func nameOf(c *bill.Check) string {
	period := c.Start.Format(time.DateOnly)
	switch length := c.End.Sub(c.Start); {
	case length < 24*time.Hour || !c.Start.Equal(c.Start.Truncate(24*time.Hour)):
		period = c.Start.Format("2006-01-02 15:04")
	case length > 24*time.Hour:
		period += " to " + strings.TrimPrefix(c.End.Add(-time.Second).Format(time.DateOnly), c.Start.Format("2006-01-"))
	}
	return period + " " + cmp.Or(c.Model, cellIf(size(c.Billed) > 0, "(all models)"), "(no model)") + cellIf(c.Batch, " (batch)")
}

// untraced returns nil unless the bill names the owners of such tokens.
func (b *billReport) untraced() *section {
	if b == nil || b.Untraced == nil {
		return nil
	}
	t := &table{Title: "workspace, project or key", Columns: []string{"input", "output", "cost"}}
	for _, u := range b.Untraced[:min(len(b.Untraced), maxLines)] {
		t.add(cmp.Or(u.Owner, "(none)"), tokens(u.Usage.Input), tokens(u.Usage.Output), dollars(u.USD))
	}
	if rest := len(b.Untraced) - maxLines; rest > 0 {
		t.add(more(rest))
	}
	return &section{Title: "Whose tokens were never traced", Table: t.withoutEmptyCosts()}
}
