package genaiusage

import (
	"fmt"
	"math"
	"slices"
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
	sides := [...]billSide{
		{billed.Input, report.Total.Input, report.Unresolved.Input, report.FlatSum.Input, tolerance},
		{billed.Output, report.Total.Output, report.Unresolved.Output, report.FlatSum.Output, tolerance},
	}
	either := func(test func(billSide) bool) bool {
		return slices.ContainsFunc(sides[:], func(s billSide) bool { return s.billed.c.OK() && test(s) })
	}
	over, short, open, inflated := either(billSide.isOver), either(billSide.isShort), either(billSide.isShortWithDoubt), either(billSide.isInflated)
	check := BillCheck{Input: sides[0].line(), Output: sides[1].line()}
	check.Factor = (sides[0].flatIfBilled() + sides[1].flatIfBilled()) / (billed.Input.float() + billed.Output.float())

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

// billSide is the input or the output of a bill, beside that of a report.
type billSide struct {
	billed, counted, unresolved, flat Count
	tolerance                         float64
}

func (c Count) float() float64 { return float64(c.c.N()) }

func (s billSide) least() float64 { return s.billed.float() - s.billed.float()*s.tolerance }
func (s billSide) most() float64  { return s.billed.float() + s.billed.float()*s.tolerance }

func (s billSide) isOver() bool           { return s.counted.float() > s.most() }
func (s billSide) isShort() bool          { return s.counted.float() < s.least() }
func (s billSide) isShortWithDoubt() bool { return s.counted.float()+s.unresolved.float() < s.least() }
func (s billSide) isInflated() bool       { return s.flat.float() > s.most() }

func (s billSide) flatIfBilled() float64 {
	if !s.billed.c.OK() {
		return 0
	}
	return s.flat.float()
}

func (s billSide) line() (l BillLine) {
	if s.billed.c.OK() {
		l = BillLine{Billed: s.billed, Counted: s.counted, Delta: s.counted.c.N() - s.billed.c.N()}
	}
	if billed := s.billed.float(); billed > 0 {
		l.CountedRatio, l.FlatRatio = s.counted.float()/billed, s.flat.float()/billed
	}
	return l
}
