// Package sampling estimates a sum over all traces from those that a sampler kept.
//
// Each trace stands for 1/rate traces (the Horvitz-Thompson estimator). A sampler keeps or
// drops a trace whole, so the variance comes from the sums of traces, and not from calls.
package sampling

import (
	"cmp"
	"math"
)

// Risk is how often a margin may miss the truth.
const Risk = 0.05

// Enough is the number of sampled traces below which a margin cannot be trusted.
const Enough = 30

// Trace is one that was kept.
type Trace struct {
	// Number differs from that of the trace before it.
	Number int
	// Weight is how many traces it stands for.
	Weight float64
}

// RateOf returns the share of traces that the threshold of a trace state keeps. It is zero if there is no threshold.
func RateOf(threshold uint64) float64 {
	if threshold == 0 {
		return 0
	}
	return 1 - float64(threshold)/(1<<56)
}

// WeightOf goes by the rate in a trace's state, or else by the one that the user gave. Zero is no rate.
func WeightOf(stated, given float64) float64 { return 1 / cmp.Or(stated, given, 1) }

// Sum adds up one quantity, a trace at a time.
type Sum struct {
	open Trace
	size float64 // of the open trace

	total, squares            float64 // of weighted sizes
	variance, varianceSquares float64
}

// Add adds a part of a trace.
func (s *Sum) Add(t Trace, size float64) {
	if t.Number != s.open.Number {
		s.close()
	}
	s.open, s.size = t, s.size+size
}

func (s *Sum) close() {
	weighted := s.open.Weight * s.size
	variance := weighted * (weighted - s.size)
	s.total, s.squares, s.size = s.total+weighted, s.squares+weighted*weighted, 0
	s.variance, s.varianceSquares = s.variance+variance, s.varianceSquares+variance*variance
}

// Estimate is a sum over all traces.
type Estimate struct {
	Total, Variance float64
	// Margin is how far off Total may be, at [Risk].
	Margin float64
	// TraceSize is that of the trace in which a typical token lies, weighted.
	TraceSize float64
	// Spread is the variance that each token of the true sum brings.
	Spread float64
}

// Estimate returns the estimate from what has been added.
func (s Sum) Estimate() Estimate {
	s.close()
	if s.total == 0 {
		return Estimate{}
	}
	e := Estimate{Total: s.total, Variance: s.variance, TraceSize: s.squares / s.total, Spread: s.variance / s.total}
	if s.variance > 0 {
		// A few large traces make the variance itself uncertain (Satterthwaite's degrees of freedom).
		e.Margin = student(Quantile(Risk), 2*s.variance*s.variance/s.varianceSquares) * math.Sqrt(s.variance)
	}
	return e
}

// Quantile returns the number of standard deviations that a normal error exceeds at that risk.
func Quantile(risk float64) float64 { return math.Sqrt2 * math.Erfinv(1-risk) }

// student widens a normal quantile to that of Student's t, by the Cornish-Fisher expansion.
func student(z, freedom float64) float64 {
	return z + (z*z*z+z)/(4*freedom) + (5*math.Pow(z, 5)+16*z*z*z+3*z)/(96*freedom*freedom)
}
