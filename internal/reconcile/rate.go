package reconcile

import (
	"math"
	"slices"

	"github.com/genaiusage/genaiusage/internal/sampling"
)

const (
	// A count above highestRate is no sample. If there are only a few lines, it must be below highestRateOfFew.
	highestRate, highestRateOfFew, few = 0.95, 0.8, 5
	// Input and output are sampled alike, so their rates are within this factor.
	widestRatio = 1.5
	// luckiest is the share of a sample that may lie on small lines whose every trace was kept.
	luckiest = 0.25
	// agreeing is the share of lines that must have the common rate. The others may have faults of their own.
	agreeing = 0.9
)

// FindCommonRate sets the CommonRate of the lines, if they are all short by one factor as a sample would be.
func FindCommonRate(lines []*Line) {
	lines = slices.DeleteFunc(slices.Clone(lines), func(l *Line) bool { return !l.IsListed || !l.IsModelTraced || isPartlyCovered(l) })
	var sum Line
	var matched float64
	for _, l := range lines {
		if !l.IsScaled && l.Agrees() {
			matched += l.sum(counted)
		}
		sum.Input.add(&l.Input)
		sum.Output.add(&l.Output)
	}
	in, out := sum.Input.Counted/sum.Input.Billed, sum.Output.Counted/sum.Output.Billed
	highest := highestRate
	if len(lines) <= few {
		highest = highestRateOfFew
	}
	if alike := max(in, out) < highest && max(in, out) < widestRatio*min(in, out); !alike || matched > luckiest*sum.sum(counted) {
		return
	}
	all, deviations := len(lines), sampling.Quantile(sampling.Risk/float64(2*len(lines)))
	lines = slices.DeleteFunc(lines, func(l *Line) bool { return !l.Input.hasRate(in, deviations) || !l.Output.hasRate(out, deviations) })
	if float64(len(lines)) < agreeing*float64(all) {
		return
	}
	for _, l := range lines {
		l.CommonRate = sum.sum(counted) / sum.sum(billed)
	}
}

func (s *Side) add(t *Side) {
	if t.IsChecked {
		s.IsChecked, s.Billed, s.Counted = true, s.Billed+t.Billed, s.Counted+t.Counted
	}
}

// hasRate reports whether a sample at that rate could have given the count.
func (s *Side) hasRate(rate, deviations float64) bool {
	expected := rate * s.Billed
	chance := deviations * math.Sqrt(max(expected, s.Counted)*(1-rate)*s.TraceSize)
	return !s.IsChecked || math.Abs(s.Counted-expected) <= chance+DefaultTolerance*expected
}
