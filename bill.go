package genaiusage

import (
	"fmt"
	"math"
	"strings"
)

// BillVerdict is the outcome of [ReconcileBill].
type BillVerdict string

// The verdicts. The last three come with [ErrBillMismatch].
const (
	BillMatches     BillVerdict = "matches"
	BillDuplication BillVerdict = "duplication_confirmed"   // the count matches, and the flat sum is above it
	BillUnresolved  BillVerdict = "explained_by_unresolved" // the bill lies within what is unresolved
	BillShort       BillVerdict = "short_with_unknown_calls"
	BillUnexplained BillVerdict = "unexplained"
)

// BillCheck sets a [Report] against a bill.
type BillCheck struct {
	Verdict BillVerdict `json:"verdict"`
	Input   BillLine    `json:"input,omitzero"`
	Output  BillLine    `json:"output,omitzero"`
	// Factor is the flat sum over the bill, input and output together.
	Factor float64 `json:"factor"`
	// FitsLayers and FitsTurns say whether a confirmed duplication is by the
	// number of layers that report usage, or by the number of turns.
	FitsLayers bool `json:"fits_layers"`
	FitsTurns  bool `json:"fits_turns"`
}

// BillLine is one side of a bill. It is zero if that side was not billed.
type BillLine struct {
	Billed  Count `json:"billed"`
	Counted Count `json:"counted,omitzero"`
	// Delta is Counted less Billed.
	Delta int64 `json:"delta"`
	// CountedRatio is counted/billed and FlatRatio is flat sum/billed. They are
	// zero unless Billed is positive.
	CountedRatio float64 `json:"counted_ratio"`
	FlatRatio    float64 `json:"flat_ratio"`
}

// String returns the verdict, the deltas and what the factor fits.
func (c BillCheck) String() string {
	var parts []string
	for i, l := range [...]BillLine{c.Input, c.Output} {
		if l.Billed != (Count{}) {
			parts = append(parts, fmt.Sprintf("%s counted %v, billed %v (%+d)", [...]string{"input", "output"}[i], l.Counted, l.Billed, l.Delta))
		}
	}
	if c.Verdict == BillDuplication {
		fits := "neither the number of reporting layers nor that of turns"
		switch {
		case c.FitsLayers && c.FitsTurns:
			fits = "both the number of reporting layers and that of turns"
		case c.FitsLayers:
			fits = "the number of reporting layers"
		case c.FitsTurns:
			fits = "the number of turns"
		}
		parts = append(parts, fmt.Sprintf("the flat sum is %.2f times the bill, which fits %s", c.Factor, fits))
	}
	return strings.ReplaceAll(string(c.Verdict), "_", " ") + ": " + strings.Join(parts, "; ")
}

// ReconcileBill sets the report against what the provider billed for the same
// calls: input with cache, and output with reasoning. A side that is absent
// from billed is not checked.
//
// A count that is off by more than the tolerance is [ErrBillMismatch], and the
// BillCheck says why. A bill with no positive figure is [ErrInvalidBill].
func ReconcileBill(report Report, billed Usage, opts ...BillOption) (BillCheck, error) {
	tolerance := configure(opts, BillOption.applyBill).tolerance
	if tolerance < 0 || math.IsNaN(tolerance) {
		return BillCheck{}, fmt.Errorf("%w: the tolerance must be zero or more", ErrInvalidBill)
	}
	if billed.Input.c.N() == 0 && billed.Output.c.N() == 0 {
		return BillCheck{}, fmt.Errorf("%w: it has no positive input or output", ErrInvalidBill)
	}
	var (
		check                       BillCheck
		over, short, open, inflated bool
		allFlat, allBilled          float64
	)
	side := func(billed, counted, unresolved, flat Count) (l BillLine) {
		if !billed.c.OK() {
			return l
		}
		b, c, f := float64(billed.c.N()), float64(counted.c.N()), float64(flat.c.N())
		allowed := b * tolerance
		over, short = over || c > b+allowed, short || c < b-allowed
		open = open || c+float64(unresolved.c.N()) < b-allowed
		inflated = inflated || f > b+allowed
		allFlat, allBilled = allFlat+f, allBilled+b
		if l = (BillLine{Billed: billed, Counted: counted, Delta: counted.c.N() - billed.c.N()}); b > 0 {
			l.CountedRatio, l.FlatRatio = c/b, f/b
		}
		return l
	}
	check.Input = side(billed.Input, report.Total.Input, report.Unresolved.Input, report.FlatSum.Input)
	check.Output = side(billed.Output, report.Total.Output, report.Unresolved.Output, report.FlatSum.Output)
	check.Factor = allFlat / allBilled

	switch {
	case !over && !short && inflated:
		fits := func(n int) bool { return n > 1 && math.Abs(check.Factor/float64(n)-1) <= tolerance }
		check.Verdict, check.FitsLayers, check.FitsTurns = BillDuplication, fits(report.Layers), fits(report.Turns)
		return check, nil
	case !over && !short:
		check.Verdict = BillMatches
		return check, nil
	case !over && !open:
		check.Verdict = BillUnresolved
	case !over && report.Unknown > 0:
		check.Verdict = BillShort
	default:
		check.Verdict = BillUnexplained
	}
	return check, fmt.Errorf("%w: %v", ErrBillMismatch, check)
}
