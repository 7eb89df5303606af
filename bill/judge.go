package bill

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/english"
	"github.com/genaiusage/genaiusage/internal/modelname"
	"github.com/genaiusage/genaiusage/internal/reconcile"
	"github.com/genaiusage/genaiusage/internal/sampling"
)

// row is what becomes one [Check].
type row struct {
	*cell
	name string
	// date is that in the name of its model, if the dates of its cell are kept apart.
	date   string
	billed []Line
	calls  *tally
	line   reconcile.Line
	usd    *float64
	// fromOutside and toOutside are the tokens of its calls that may be billed on the other side of the bill's start, or of its end.
	fromOutside, toOutside pair
}

// Result returns the result for the calls that have been added. More may be added afterwards.
func (r *Reconciler) Result() Result {
	result := Result{Incomplete: r.incomplete, Notes: slices.Clone(r.notes)}
	if r.statements != nil {
		r.judgeTokens(&result)
	}
	if r.invoicer == nil {
		return result
	}
	result.Invoice, result.Chargeback = r.invoicer.result(&r.coverage, r.isSampled)
	result.Invoice.Incomplete, result.Invoice.Matches = r.incomplete, result.Invoice.Matches && !r.incomplete
	if r.statements == nil {
		result.Matches, result.Invoice.Notes = result.Invoice.Matches, slices.Concat(r.notes, result.Invoice.Notes)
	}
	return result
}

func (r *Reconciler) judgeTokens(result *Result) {
	rows := r.rows()
	lines := make([]*reconcile.Line, len(rows))
	// Each side of each line, of each model and of the total is a test, and together they may fail by chance no more often than one.
	tests := len(rows) + 1
	for _, s := range r.statements {
		tests += len(s.models)
	}
	deviations := sampling.Quantile(sampling.Risk / float64(2*tests))
	for i, row := range rows {
		row.line, lines[i] = r.lineOf(row, r.models[row.modelKey], deviations), &row.line
	}
	r.allowForCrossings(rows)
	r.markUncovered(rows)
	shareUnnamed(rows)
	reconcile.FindCommonRate(lines)

	for _, row := range rows {
		row.usd = r.priceOf(row)
		result.Lines = append(result.Lines, r.checkOf(row))
	}
	result.Total, result.Untraced = r.sumOf(rows, &r.all, deviations), r.untracedOf(rows, result.Lines)
	if r.isSampled {
		result.Models = r.modelsOf(rows, deviations)
	}
	result.conclude()
	result.explainWhatIsLeftOut()
}

func (r *Reconciler) rows() (rows []*row) {
	for _, c := range r.cells {
		rows = append(rows, c.rows()...)
	}
	slices.SortFunc(rows, func(a, b *row) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.name, b.name), cmp.Compare(b.statement.provider, a.statement.provider),
			cmp.Compare(a.provider, b.provider), compareBatch(a.isBatch, b.isBatch), cmp.Compare(a.end, b.end))
	})
	// A copy may lie in another period than its calls, or have another model.
	return slices.DeleteFunc(rows, func(r *row) bool { return r.billed == nil && r.calls.calls == 0 })
}

// rows keeps the dates of a model apart only if every line and every call has one.
func (c *cell) rows() (rows []*row) {
	lines := map[string][]Line{}
	for _, l := range c.lines {
		_, date := modelname.Canonical(l.Model)
		lines[date] = append(lines[date], l)
	}
	dates := slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(lines)), maps.Keys(c.byDate)))))
	if undated := c.byDate[""]; len(dates) == 1 || lines[""] != nil || undated != nil && (undated.calls > 0 || len(dates) == 2) {
		return []*row{{cell: c, name: cmp.Or(namesOf(c.lines), c.spelling), billed: c.lines, calls: &c.tally}}
	}
	undated, _ := modelname.Split(c.spelling)
	for _, date := range dates {
		rows = append(rows, &row{cell: c, name: cmp.Or(namesOf(lines[date]), undated+"-"+date), date: date, billed: lines[date], calls: cmp.Or(c.byDate[date], new(tally))})
	}
	return rows
}

func namesOf(lines []Line) string {
	var names []string
	for _, l := range lines {
		names = append(names, l.Model)
	}
	slices.Sort(names)
	return english.List(slices.Compact(names)...)
}

func (r *row) billedUsage() (u genaiusage.Usage) {
	for _, l := range r.billed {
		u = u.Plus(l.Usage)
	}
	return u
}

func (r *Reconciler) lineOf(row *row, of *model, deviations float64) reconcile.Line {
	billed, scaled := row.billedUsage(), &row.calls.scaled
	l := reconcile.Line{
		Tolerance: r.tolerance, IsListed: row.billed != nil, HasCalls: row.calls.calls > 0, IsModelTraced: of.calls > 0,
		UnknownCalls: row.calls.shown.UnknownCalls, IsSampled: r.isSampled, IsScaled: r.isSampled,
		BilledCache: reconcile.Cache{Read: float64(number(billed.CacheRead)), Write: float64(number(billed.CacheWrite))}, CountedCache: scaled.cache,
	}
	for i, s := range []*reconcile.Side{&l.Input, &l.Output} {
		own, typical := row.calls.sample[i].Estimate(), of.sample[i].Estimate()
		*s = reconcile.Side{
			IsChecked: !l.IsListed || [...]genaiusage.Count{billed.Input, billed.Output}[i] != absent,
			Billed:    pairOf(&billed)[i], Counted: own.Total, Flat: scaled.flat[i], Unresolved: scaled.unresolved[i], TraceSize: typical.TraceSize,
		}
		switch {
		case !l.IsListed:
		case of.calls == 0:
			// Its lines stand or fall together: could a sample have missed the whole model?
			s.Margin = deviations * math.Sqrt(r.all.sample[i].Estimate().Spread/max(of.billed[i], 1)) * s.Billed
		default:
			// A sample that has missed the large traces does not know it, so ask how far off it could be if the bill were right.
			s.Margin = deviations * math.Sqrt(max(own.Variance, s.Billed*typical.Spread))
		}
	}
	l.Input.Unknown, l.Output.Unknown = reconcile.MostOf(scaled.unknownCalls, of.largest[0], of.largest[1])
	return l
}

// markUncovered sets how much of each period the traces miss. If a line of it matches, they miss none.
func (r *Reconciler) markUncovered(rows []*row) {
	matched := map[period]bool{}
	for _, row := range rows {
		if l := &row.line; l.HasCalls && l.Agrees() && !l.IsScaled {
			matched[row.period] = true
		}
	}
	for _, row := range rows {
		if !matched[row.period] && row.line.IsListed && !row.line.Agrees() {
			row.line.Uncovered, row.line.IsInSilence = r.coverage.missed(row.period)
		}
	}
}

// shareUnnamed lets the calls that name no model fill the gaps of their period, as far as they go.
func shareUnnamed(rows []*row) {
	pools := map[period]*pair{}
	for _, row := range rows {
		if row.isUnnamed && row.isExpected {
			pools[row.period] = cmp.Or(pools[row.period], new(pair))
			pools[row.period].add(row.calls.estimate(), 1)
			pools[row.period].add(row.calls.scaled.unresolved, 1)
		}
	}
	for _, row := range rows {
		if pool, l := pools[row.period], &row.line; pool != nil && l.IsListed {
			l.Input.Unnamed, l.Output.Unnamed = pool[0], pool[1]
			in, out := l.Unnamed()
			pool.add(pair{in, out}, -1)
		}
	}
}

// isMismatch is false for calls that are known to have used nothing, such as those that were refused. No bill lists them.
func (r *row) isMismatch() bool {
	traced := &r.calls.shown
	mayBeBilled := pairOf(&traced.Counted) != pair{} || pairOf(&traced.Unresolved) != pair{} || traced.UnknownCalls > 0
	return r.isExpected && !r.isUnnamed && !r.line.Agrees() && (r.line.IsListed || mayBeBilled)
}

// providerName is empty for a line that is of several providers.
func (r *row) providerName() string {
	var names []string
	for i := range r.billed {
		for _, row := range r.billed[i].rows() {
			names = append(names, row.Charge.Provider)
		}
	}
	switch names = slices.Compact(names); {
	case len(names) > 1:
		return ""
	case len(names) == 1:
		return names[0]
	case r.statement != nil:
		return cmp.Or(r.statement.provider, r.provider)
	}
	return ""
}

func (r *Reconciler) checkOf(row *row) Check {
	verdict, explanation := row.line.Judge()
	c := Check{
		Provider: row.providerName(), Model: row.name, Batch: row.isBatch, Verdict: genaiusage.BillVerdict(verdict), Explanation: explanation, Mismatch: row.isMismatch(),
		Billed: row.billedUsage(), BilledUSD: row.usd, Traced: row.calls.shown,
	}
	if row.period != allTime {
		c.Start, c.End = time.Unix(row.start, 0).UTC(), time.Unix(row.end, 0).UTC()
	}
	if r.isSampled {
		c.Estimate = row.calls.estimate().usage()
	}
	if r.isSampled && row.line.IsListed {
		c.Margin = pair{row.line.Input.Margin, row.line.Output.Margin}.usage()
	}
	switch {
	case row.isBatch && c.Verdict == genaiusage.BillNeverTraced:
		c.Explanation = "This batch was billed and never traced. A batch runs at the provider, so its requests seldom have spans."
	case row.line.IsListed:
	case row.name == "":
		c.Verdict, c.Explanation = genaiusage.BillNotOnBill, "These calls name no model, so they are on no line of this bill."
	case !row.isExpected:
		c.Verdict, c.Explanation = genaiusage.BillNotOnBill, "These calls are not on this bill, which is for another provider or another period."
	}
	return c
}

// sumOf sets the sum of some lines against the calls that should be on them.
func (r *Reconciler) sumOf(rows []*row, of *model, deviations float64) Check {
	sum := &row{cell: &cell{cellKey: cellKey{period: noTime}, isExpected: true}, calls: &of.onBill}
	var usd float64
	for _, row := range rows {
		if row.billed != nil {
			sum.billed, sum.period = append(sum.billed, row.billed...), sum.with(row.period)
		}
		sum.fromOutside.add(row.fromOutside, 1)
		sum.toOutside.add(row.toOutside, 1)
		if row.usd != nil {
			usd += *row.usd
			sum.usd = rounded(usd)
		}
	}
	sum.line = r.lineOf(sum, of, deviations)
	for i, s := range sum.sides() {
		s.Arriving.Most, s.Leaving = sum.fromOutside[i], sum.toOutside[i]
	}
	sum.line.Uncovered = r.coverage.outside(sum.period)
	if of == &r.all {
		reconcile.FindCommonRate([]*reconcile.Line{&sum.line})
	}
	return r.checkOf(sum)
}

// modelsOf leaves out a model that has one line.
func (r *Reconciler) modelsOf(rows []*row, deviations float64) (checks []Check) {
	byModel := map[modelKey][]*row{}
	for _, row := range rows {
		if row.billed != nil && row.name != "" {
			byModel[row.modelKey] = append(byModel[row.modelKey], row)
		}
	}
	for key, rows := range byModel {
		if len(rows) > 1 {
			c := r.sumOf(rows, r.models[key], deviations)
			c.Model, _ = modelname.Split(rows[0].billed[0].Model)
			c.Batch = key.isBatch
			checks = append(checks, c)
		}
	}
	slices.SortFunc(checks, func(a, b Check) int {
		return cmp.Or(cmp.Compare(a.Model, b.Model), cmp.Compare(a.AtStake(), b.AtStake()))
	})
	return checks
}

func (r *Result) conclude() {
	worst := &r.Total
	models := r.Models
	if r.Total.Verdict == genaiusage.BillSampled {
		models = nil // a wrong rate explains them all
	}
	for _, checks := range [][]Check{r.Lines, models} {
		if mismatches := slices.DeleteFunc(slices.Clone(checks), func(c Check) bool { return !c.Mismatch }); len(mismatches) > 0 {
			largest := slices.MaxFunc(mismatches, func(a, b Check) int { return cmp.Compare(a.AtStake(), b.AtStake()) })
			worst = &largest
			break
		}
	}
	if worst != &r.Total && r.Total.Mismatch {
		// The lines know more than their sum does.
		r.Total.Verdict, r.Total.Explanation = worst.Verdict, worst.Explanation
		if len(r.Lines) > 1 {
			r.Total.Explanation = "The total does not match. The lines say why."
		}
	}
	r.Verdict = worst.Verdict
	r.Matches = !r.Incomplete && !worst.Mismatch && r.Verdict != genaiusage.BillSampleTooSmall
}

// explainWhatIsLeftOut keeps the total from saying that it matches a bill of which a part was not compared.
func (r *Result) explainWhatIsLeftOut() {
	if r.Incomplete && !r.Total.Mismatch && r.Total.Verdict != genaiusage.BillSampleTooSmall {
		if r.Verdict == genaiusage.BillMatches || r.Verdict == genaiusage.BillDuplication {
			r.Verdict = genaiusage.BillIncomplete
		}
		r.Total.Verdict, r.Total.Explanation = genaiusage.BillIncomplete, "The count agrees with a part of the bill."
	}
	sentences := []string{r.Total.Explanation}
	if r.Incomplete {
		sentences = append(sentences, "The bill is incomplete.")
	}
	r.Total.Explanation = strings.Join(append(sentences, r.Notes...), " ")
}
