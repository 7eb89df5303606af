package main

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/month"
)

func TestTheTruthLiesWithinTheMarginAsOftenAsIsSaid(t *testing.T) {
	const samples = 1000
	var traces []genaiusage.Details
	var analyzer genaiusage.Analyzer
	analyzer.Add(month.Spans(month.Runs(7, 10_000))...)
	truth := analyzer.Summary(func(d genaiusage.Details) {
		traces = append(traces, genaiusage.Details{Calls: append([]genaiusage.Call{}, d.Calls...)})
	}).Total
	for _, rate := range []float64{0.01, 0.1} {
		random := rand.New(rand.NewPCG(1, 2))
		var within [2]int
		for range samples {
			e := estimator{givenRate: rate}
			for i := range traces {
				if random.Float64() < rate {
					e.add(&traces[i])
				}
			}
			s := e.sample(genaiusage.Cost{})
			for i, side := range [][3]genaiusage.Count{{truth.Input, s.Estimate.Input, s.Margin.Input}, {truth.Output, s.Estimate.Output, s.Margin.Output}} {
				if math.Abs(float(side[0])-float(side[1])) <= float(side[2]) {
					within[i]++
				}
			}
		}
		if t.Log(rate, within); min(within[0], within[1]) < 930 || max(within[0], within[1]) > 970 {
			t.Errorf("at %v the margins held input and output in %v samples of %d", rate, within, samples)
		}
	}
}

func TestCopiesInATraceOfTheirOwnAreInTheScaledFlatSum(t *testing.T) {
	usage, e := usageOf(100, 10, -1, -1), estimator{}
	e.add(&genaiusage.Details{Calls: []genaiusage.Call{{Usage: usage, FlatSum: usage, SampleRate: 0.1}}})
	e.add(&genaiusage.Details{Copies: []genaiusage.Call{{FlatSum: usage, SampleRate: 0.1}}})
	if s := e.sample(genaiusage.Cost{}); s.FlatSum != usageOf(2000, 200, -1, -1) || s.Estimate != usageOf(1000, 100, -1, -1) || s.Rate != 0.1 {
		t.Errorf("got %+v", s)
	}
}
