package main

import (
	"fmt"
	"math"
	"strconv"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/english"
	"github.com/genaiusage/genaiusage/internal/reconcile"
	"github.com/genaiusage/genaiusage/internal/sampling"
)

// sample is the estimate for all traffic, from the traces that a sampler kept.
type sample struct {
	// Rate is the share of the traces that were kept.
	Rate     float64          `json:"rate"`
	Estimate genaiusage.Usage `json:"estimate"`
	Margin   genaiusage.Usage `json:"margin"`
	FlatSum  genaiusage.Usage `json:"flat_sum"`
	// These are absent if no call has a price.
	USD       *float64 `json:"usd,omitempty"`
	MarginUSD *float64 `json:"margin_usd,omitempty"`
	FlatUSD   *float64 `json:"flat_usd,omitempty"`
	TooSmall  bool     `json:"too_small"`
}

// estimator adds up a sample, a trace at a time.
type estimator struct {
	givenRate float64
	// seen counts all traces, traces those that have a call, and sampled those of them that stand for others.
	seen, traces, sampled int
	weights               float64
	input, output, usd    sampling.Sum
	flat                  [3]float64
}

// add returns the trace, with how many it stands for. One that has only copies is no run, but a dashboard shows it.
func (e *estimator) add(d *genaiusage.Details) sampling.Trace {
	e.seen++
	t := sampling.Trace{Number: e.seen, Weight: sampling.WeightOf(0, e.givenRate)}
	switch {
	case len(d.Calls) > 0:
		t.Weight = sampling.WeightOf(d.Calls[0].SampleRate, e.givenRate)
		e.traces, e.sampled, e.weights = e.traces+1, e.sampled+oneIf(t.Weight > 1), e.weights+t.Weight
	case len(d.Copies) > 0:
		t.Weight = sampling.WeightOf(d.Copies[0].SampleRate, e.givenRate)
	}
	for _, calls := range [][]genaiusage.Call{d.Calls, d.Copies} {
		for i := range calls {
			c := &calls[i]
			e.input.Add(t, float(c.Usage.Input))
			e.output.Add(t, float(c.Usage.Output))
			e.usd.Add(t, c.Cost.USD)
			for i, flat := range [...]float64{float(c.FlatSum.Input), float(c.FlatSum.Output), c.FlatCost.USD} {
				e.flat[i] += t.Weight * flat
			}
		}
	}
	return t
}

func float(c genaiusage.Count) float64 { return float64(number(c)) }

func rounded(input, output float64) genaiusage.Usage {
	return genaiusage.Usage{Input: genaiusage.Tokens(reconcile.Round(input)), Output: genaiusage.Tokens(reconcile.Round(output))}
}

// sample returns nil if no trace was sampled.
func (e *estimator) sample(cost genaiusage.Cost) *sample {
	if e.sampled == 0 {
		return nil
	}
	input, output, usd := e.input.Estimate(), e.output.Estimate(), e.usd.Estimate()
	s := &sample{
		Estimate: rounded(input.Total, output.Total), Margin: rounded(input.Margin, output.Margin), FlatSum: rounded(e.flat[0], e.flat[1]),
		TooSmall: e.sampled < sampling.Enough && e.sampled == e.traces || input.Margin > input.Total/2,
	}
	s.Rate, _ = strconv.ParseFloat(strconv.FormatFloat(float64(e.traces)/e.weights, 'g', 9, 64), 64) // which drops the noise of the sum
	if cost.PricedCalls > 0 {
		microdollars := func(usd float64) *float64 { usd = math.Round(usd*1e6) / 1e6; return &usd }
		s.USD, s.MarginUSD, s.FlatUSD = microdollars(usd.Total), microdollars(usd.Margin), microdollars(e.flat[2])
	}
	return s
}

func (s *sample) String() string {
	text := fmt.Sprintf("A sampler kept %s of the traces, so the counted figures are only a part of the bill.", english.Percent(s.Rate))
	if s.TooSmall {
		return text + " The sample is too small for its estimate to be trusted."
	}
	return text + " The estimate is for all traffic. In 19 samples out of 20, the true figure lies within its margin."
}
