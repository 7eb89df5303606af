package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/english"
	"github.com/genaiusage/genaiusage/internal/reconcile"
)

// This file judges --max-cost and --max-increase.

// limit is one of those flags, and its verdict.
type limit struct {
	Flag string `json:"flag"`
	// These are dollars for --max-cost, and shares for --max-increase.
	Limit       float64      `json:"limit"`
	Value       float64      `json:"value"`
	Verdict     limitVerdict `json:"verdict"`
	Explanation string       `json:"explanation"`
}

type limitVerdict string

const within, exceeded, tooDoubtful limitVerdict = "within", "exceeded", "too_doubtful"

func (o *options) checkLimits() error {
	switch {
	case o.maxIncrease != nil && o.baselines == nil:
		return errors.New("--max-increase needs --baseline")
	case o.prices == nil && (o.baselines != nil || o.maxCost != nil):
		return errors.New("--baseline and --max-cost need costs, so they do not go with --prices none")
	}
	return nil
}

// doubtLog gathers what the calls may have cost beyond their count.
type doubtLog struct {
	prices                 genaiusage.Prices
	calls, unknown         int
	dearest, unresolvedUSD float64
	// hasUnpriced is whether some unresolved tokens have no rate.
	hasUnpriced bool
}

func (d *doubtLog) add(c *genaiusage.Call) {
	d.calls, d.unknown, d.dearest = d.calls+1, d.unknown+oneIf(c.Unknown), max(d.dearest, c.Cost.USD)
	if size(c.Unresolved) == 0 || d.prices == nil {
		return
	}
	served := c.FullCharge()
	usd, ok := d.prices.Price(genaiusage.Charge{
		Provider: c.Provider, Model: c.Model, Host: c.Host, At: c.Start, Tier: served.Tier, Speed: served.Speed, IsTotal: true,
		Input: number(c.Unresolved.Input), Output: number(c.Unresolved.Output),
	})
	d.unresolvedUSD, d.hasUnpriced = d.unresolvedUSD+usd, d.hasUnpriced || !ok
}

// costRange is a cost for all traffic, and how far off it may be.
type costRange struct {
	usd float64
	// above is what may have been billed on top, and margin how far chance may put a sample off.
	above, margin float64
	// unbounded says why nothing bounds the cost, if nothing does.
	unbounded string
	// isThin is whether so many calls have no cost that the others say too little of them.
	isThin bool
}

// mostUnknown is the share of calls without usage beyond which the others say too little of them.
const mostUnknown = 0.1

// rangeOf takes each call without usage to be twice as dear as the dearest, since a prompt grows from one call to the next.
func (d *doubtLog) rangeOf(r *report) costRange {
	c := costRange{usd: r.Cost.USD, above: d.unresolvedUSD + 2*d.dearest*float64(d.unknown)}
	c.isThin = float64(d.unknown+r.Cost.UnpricedCalls) > mostUnknown*float64(d.calls)
	if s := r.Sampling; s != nil && s.USD != nil {
		c.usd, c.margin, c.above = *s.USD, *s.MarginUSD, c.above/s.Rate
	}
	switch {
	case r.Incomplete:
		c.unbounded = "some of the input could not be read"
	case r.Cost.UnpricedCalls > 0:
		c.unbounded = "there is no rate for " + english.Plural(r.Cost.UnpricedCalls, "call")
	case float64(d.unknown) > mostUnknown*float64(d.calls):
		c.unbounded = "usage is missing or suspect on " + count(d.unknown) + " of " + english.Plural(d.calls, "call")
	case d.hasUnpriced:
		c.unbounded = "some unresolved tokens have no rate"
	case r.Cost.PricedCalls == 0:
		c.unbounded = "no call has a cost"
	case r.Sampling != nil && r.Sampling.TooSmall:
		c.unbounded = "the sample is too small"
	}
	return c
}

// noise is less than any cost, and more than the error of a sum.
const noise = 1e-9

func judgeCost(most float64, c costRange) limit {
	l := limit{Flag: "max-cost", Limit: most, Value: c.usd, Verdict: tooDoubtful}
	figure, bound := "The cost is "+english.Dollars(c.usd), "the limit of "+english.Dollars(most)
	switch highest := c.usd + c.above + c.margin; {
	case c.usd-c.margin > most+noise:
		l.Verdict, l.Explanation = exceeded, figure+", which is above "+bound+"."
	case c.unbounded != "":
		l.Explanation = "The cost is too doubtful to set against " + bound + ", since " + c.unbounded + "."
	case highest > most+noise:
		l.Explanation = figure + ", and may be as much as " + english.Dollars(highest) + ". That is too doubtful to pass " + bound + "."
	default:
		l.Verdict, l.Explanation = within, figure+", which is within "+bound+"."
	}
	return l
}

// judgeIncrease counts only the doubt that the baseline does not have too, or a suite that cancels one stream could never pass.
func judgeIncrease(most float64, c *changeReport, before, after costRange) limit {
	l := limit{Flag: "max-increase", Limit: most, Verdict: tooDoubtful}
	bound := "the limit of " + percent(most)
	cannot := "The cost of a run is too doubtful to set against " + bound + ", since "
	if before.unbounded != "" || c.BeforeRunUSD == 0 {
		l.Explanation = cannot + "in the baseline " + cmp.Or(before.unbounded, "it is zero") + "."
		return l
	}
	l.Value = c.AfterRunUSD/c.BeforeRunUSD - 1
	chance := (1 + l.Value) * math.Hypot(before.margin/before.usd, after.margin/max(after.usd, noise))
	doubt := max(after.above/max(c.AfterRuns, 1)-before.above/c.BeforeRuns, 0) / c.BeforeRunUSD
	figure := c.runSentence()
	switch highest := l.Value + chance + doubt; {
	case l.Value-chance > most+1e-6:
		l.Verdict, l.Explanation = exceeded, strings.TrimSpace(figure+" That is above "+bound+". "+c.mainCause(1))
	case after.unbounded != "":
		l.Explanation = cannot + after.unbounded + "."
	case highest > most+1e-6:
		l.Explanation = figure + " It may be as much as " + percent(highest) + " more, which is too doubtful to pass " + bound + "."
	default:
		l.Verdict, l.Explanation = within, figure+" That is within "+bound+"."
	}
	if l.Verdict != tooDoubtful && c.AfterRuns != c.BeforeRuns {
		l.Explanation += " The number of runs has changed, so this also moves if those that came or went differ in size from the rest of their agent's."
	}
	return l
}

// percent writes a share to a tenth of a percent.
func percent(share float64) string {
	tenths := reconcile.Round(1000 * share)
	return english.Number(tenths/10) + cellIf(tenths%10 != 0, fmt.Sprint(".", tenths%10)) + "%"
}

func (r *report) limits() *section {
	if r.Limits == nil {
		return nil
	}
	s := &section{Title: "Limits on the cost", Anchor: "limits"}
	for _, l := range r.Limits {
		s.Paragraphs = append(s.Paragraphs, "--"+l.Flag+cellIf(l.Verdict == within, " passes. ")+cellIf(l.Verdict != within, " fails. ")+l.Explanation)
		s.IsFailure = s.IsFailure || l.Verdict != within
	}
	return s
}
