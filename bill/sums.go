package bill

import (
	"math"
	"slices"

	"github.com/genaiusage/genaiusage/internal/sheet"
)

// isSum reports whether a row adds up others. A project that is named Total does not make it one.
func (t *table) isSum(row *sheet.Row) bool {
	return row.IsSumLabel(t.start) || row.IsSumLabel(t.model) || row.Text(t.start) == "" && row.HasSumLabel()
}

func (t *table) rowsWithoutSums() []sheet.Row {
	return slices.DeleteFunc(slices.Clone(t.Rows), func(r sheet.Row) bool { return t.isSum(&r) })
}

// summed is a set of rows that someone may add up.
type summed struct {
	by     string
	number int
	text   string
}

// setsOf returns those that a row is in. Its run is the number of sums above it.
func (t *table) setsOf(row *sheet.Row, run int) []summed {
	return []summed{{by: "file"}, {"part", row.Part, ""}, {"run", run, ""}, {"model", row.Part, row.Text(t.model)}, {"start", row.Part, row.Text(t.start)}}
}

// checkSums refuses a total that is not the sum of any rows. Then some rows are lost, or it is usage itself.
// Each row may be off by some rounding. A total that cannot be read, such as a formula, says nothing against the rows.
func (t *table) checkSums(c sheet.Column, rounding float64, read func(*sheet.Row) (float64, bool)) error {
	if !slices.ContainsFunc(t.Rows, func(r sheet.Row) bool { return t.isSum(&r) }) {
		return nil
	}
	sums, totals := t.sumsOf(read)
	for run, row := range totals {
		n, present := read(row)
		aboveOrBelow := append(t.setsOf(row, run), t.setsOf(row, run+1)...)
		isSumOf := func(s summed) bool { sum, ok := sums[s]; return ok && math.Abs(sum.figure-n) <= rounding*(sum.rows+1) }
		if present && !slices.ContainsFunc(aboveOrBelow, isSumOf) {
			return row.Fail(c, "is not the sum of the rows: add the rows that are missing, or remove this total")
		}
	}
	return nil
}

type rowSum struct{ figure, rows float64 }

// sumsOf adds up a column in each set of rows, and returns the rows that are totals.
func (t *table) sumsOf(read func(*sheet.Row) (float64, bool)) (sums map[summed]rowSum, totals []*sheet.Row) {
	sums = map[summed]rowSum{{by: "file"}: {}}
	for i := range t.Rows {
		row := &t.Rows[i]
		if t.isSum(row) {
			totals = append(totals, row)
			continue
		}
		n, _ := read(row)
		for _, set := range t.setsOf(row, len(totals)) {
			sums[set] = rowSum{sums[set].figure + n, sums[set].rows + 1}
		}
	}
	return sums, totals
}
