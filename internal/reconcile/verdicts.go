package reconcile

import (
	"fmt"
	"math"
	"slices"

	"github.com/genaiusage/genaiusage/internal/english"
)

// Verdict has the values of genaiusage.BillVerdict.
type Verdict string

// The verdicts.
const (
	Matches        Verdict = "matches"
	Duplication    Verdict = "duplication_confirmed"
	SampleTooSmall Verdict = "sample_too_small"
	NotOnBill      Verdict = "not_on_bill"
	CacheGap       Verdict = "cache_gap"
	Unresolved     Verdict = "explained_by_unresolved"
	UnknownCalls   Verdict = "short_with_unknown_calls"
	PartialPeriod  Verdict = "partial_period"
	LooksSampled   Verdict = "looks_sampled"
	NeverTraced    Verdict = "never_traced"
	Unexplained    Verdict = "unexplained"
)

type reason struct {
	verdict Verdict
	holds   func(*Line) bool
	explain func(*Line) string
}

// reasons are in the order of docs/bills.md. The first that holds decides.
var reasons = []reason{
	{SampleTooSmall, isTooUncertain, say("The sample has too few traces to tell whether the count matches.")},
	{Duplication, isInflated, explainDuplication},
	{Matches, (*Line).Agrees, explainMatch},
	{NotOnBill, func(l *Line) bool { return !l.IsListed }, explainLackOfLine},
	{CacheGap, lacksCache, explainLackOfCache},
	{CacheGap, exceedsByCache, explainExcessOfCache},
	{Unresolved, isWithinUnresolved, explainUnresolved},
	{UnknownCalls, isWithinUnknown, explainUnknown},
	{Unresolved, isWithinUnnamed, say("The gap is within the usage of calls that name no model. Record gen_ai.request.model on them.")},
	{PartialPeriod, isPartlyCovered, explainCoverage},
	{LooksSampled, func(l *Line) bool { return l.CommonRate > 0 }, explainRate},
	{LooksSampled, isUnscaledSample, say("A sampler dropped some traces, so the count is only a part of the bill.")},
	{NeverTraced, func(l *Line) bool { return !l.HasCalls }, explainAbsence},
	{Unexplained, func(*Line) bool { return true }, explainGap},
}

// Judge returns the verdict on l, and says it in plain words.
func (l *Line) Judge() (Verdict, string) {
	r := reasons[slices.IndexFunc(reasons, func(r reason) bool { return r.holds(l) })]
	return r.verdict, r.explain(l) + explainLackOfSide(l)
}

func explainLackOfSide(l *Line) string {
	switch {
	case !l.Input.IsChecked:
		return " The bill gives no input, so only the output was compared."
	case !l.Output.IsChecked:
		return " The bill gives no output, so only the input was compared."
	}
	return ""
}

func say(text string) func(*Line) string { return func(*Line) string { return text } }

// isTooUncertain holds if the count would pass even if half of it were missing.
func isTooUncertain(l *Line) bool {
	return l.Agrees() && l.sum(func(s *Side) float64 { return s.Margin }) > l.sum(billed)/2
}

func isInflated(l *Line) bool {
	return l.Agrees() && l.either(func(s *Side) bool {
		if l.IsScaled {
			return s.Flat > s.Counted*(1+l.Tolerance) // chance moves both alike
		}
		return s.Flat > s.Counted && s.Flat-s.Leaving+s.Arriving.Least > s.Billed+l.leeway(s)
	})
}

func explainDuplication(l *Line) string {
	factor := l.Factor()
	if l.IsScaled {
		factor = l.sum(flat) / l.sum(counted)
	}
	return fmt.Sprintf("%s A dashboard that adds up spans shows %.2f times what was counted.", explainMatch(l), factor)
}

func explainMatch(l *Line) string {
	text := "The count matches the bill."
	if l.IsScaled {
		text = "The estimate matches the bill, within its margin."
	}
	if l.BilledCache.Read-l.CountedCache.Read > l.leeway(&l.Input) {
		text += " The spans show less cache than the bill does, so their cost is too high."
	}
	return text
}

func explainLackOfLine(l *Line) string {
	if l.UnknownCalls > 0 && l.sum(counted) == 0 {
		return "These calls have no usage on their spans, and are not on this bill. They failed before they were billed, or another account paid for them."
	}
	return "These calls were traced, and are not on this bill."
}

// isCache reports whether input is off by the reads of a cache, its writes or both, while output agrees.
func (l *Line) isCache(gap float64, c Cache) bool {
	isGap := func(cache float64) bool { return cache > 0 && math.Abs(gap-cache) <= l.leeway(&l.Input) }
	return l.HasCalls && l.Input.IsChecked && gap > 0 && (!l.Output.IsChecked || l.isClose(&l.Output)) && slices.ContainsFunc([]float64{c.Read + c.Write, c.Read, c.Write}, isGap)
}

// lacksCache also holds if only some of the spans leave it out.
func lacksCache(l *Line) bool {
	return l.isCache(l.Input.Gap(), l.BilledCache) || lacksOnlyInput(l) && l.Input.Gap() <= l.BilledCache.Read+l.BilledCache.Write
}

// lacksOnlyInput holds if output is so much closer than input that no calls can be missing.
func lacksOnlyInput(l *Line) bool {
	return l.Output.IsChecked && l.isShort(&l.Input) && l.UnknownCalls == 0 && math.Abs(l.Output.Gap())*l.Input.Billed < l.Input.Gap()*l.Output.Billed/10
}

func exceedsByCache(l *Line) bool {
	return l.isCache(-l.Input.Gap(), l.BilledCache) || l.isCache(-l.Input.Gap(), l.CountedCache)
}

func explainLackOfCache(l *Line) string {
	return "The gap is the cache: the spans' input leaves out " + tokens(l.Input.Gap(), "cached token") + ". Record cache reads and writes, and count them inside input."
}

func explainExcessOfCache(l *Line) string {
	if l.BilledCache == (Cache{}) {
		return "The gap is the cache: the bill's input seems to leave out " + tokens(-l.Input.Gap(), "cached token") + ". Give the billed input with its cache."
	}
	return "The gap is the cache: the spans count " + tokens(-l.Input.Gap(), "cached token") + " twice. Count cache once inside input."
}

func isWithinUnresolved(l *Line) bool {
	return l.isCoveredBy(func(s *Side) float64 { return s.Unresolved })
}

func isWithinUnknown(l *Line) bool {
	return l.UnknownCalls > 0 && l.isCoveredBy(func(s *Side) float64 { return s.Unresolved + s.Unknown })
}

func isWithinUnnamed(l *Line) bool {
	return l.isCoveredBy(func(s *Side) float64 { return s.Unresolved + s.Unknown + s.Unnamed })
}

// Unnamed returns how much of each side's gap is put down to calls that name no model.
func (l *Line) Unnamed() (input, output float64) {
	if l.Agrees() || !isWithinUnnamed(l) {
		return 0, 0
	}
	rest := func(s *Side) float64 { return min(max(s.Gap()-s.Unresolved-s.Unknown, 0), s.Unnamed) }
	return rest(&l.Input), rest(&l.Output)
}

func explainUnresolved(l *Line) string {
	return describeGap(l) + " The spans have that many unresolved tokens, which may or may not have been billed."
}

func explainUnknown(l *Line) string {
	return describeGap(l) + " That may be the usage of " + english.Plural(l.UnknownCalls, "call") + " whose spans lack it."
}

// busiest is how much more traffic the hours that the traces miss may have had than the others.
const busiest = 1.5

func isPartlyCovered(l *Line) bool {
	return l.Uncovered > 0 && l.isCoveredBy(func(s *Side) float64 { return s.Billed * l.Uncovered * busiest })
}

func explainCoverage(l *Line) string {
	if l.Uncovered == 1 && !l.HasCalls {
		return "The traces do not reach into this period. Add its traces, or compare only the periods that they cover."
	}
	return "The traces cover only a part of this period. Add the rest of its traces, or compare only the periods that they cover in full."
}

func isUnscaledSample(l *Line) bool { return l.IsSampled && !l.IsScaled && !l.either(l.isOver) }

func explainRate(l *Line) string {
	if l.IsScaled {
		return "The estimate is about " + english.Percent(l.CommonRate) + " of the whole bill, so the sampler seems to keep fewer traces than its rate says."
	}
	return "The traces hold about " + english.Percent(l.CommonRate) + " of the bill throughout, so they look sampled. If your sampler keeps that share, give its rate. " +
		"If it does not, a part of the traffic is not traced."
}

func explainAbsence(l *Line) string {
	if l.IsInSilence {
		return "This was billed, and there is no trace at all in its period. Look for a hole in the export of the traces."
	}
	return "This was billed and never traced. Look for a service that has no instrumentation, or another user of the account."
}

func explainGap(l *Line) string {
	if l.either(l.isOver) {
		return describeGap(l) + " Look for calls that another account paid for, or that the spans hold twice."
	}
	if lacksOnlyInput(l) {
		return describeGap(l) + " The output matches, so no calls are missing. The spans most likely leave out cached tokens."
	}
	return describeGap(l) + " Nothing in the spans explains that. Look for calls that left no span."
}

func describeGap(l *Line) string {
	var parts []string
	crossesMuch := l.either(func(s *Side) bool { return math.Abs(s.Billed-s.Counted-s.Gap()) > l.leeway(s) })
	for i, s := range [...]*Side{&l.Input, &l.Output} {
		noun, gap := [...]string{"input token", "output token"}[i], s.Billed-s.Counted
		if crossesMuch {
			gap = s.Gap()
		}
		if s.IsChecked && l.isShort(s) {
			parts = append(parts, tokens(gap, noun)+" more")
		} else if s.IsChecked && l.isOver(s) {
			parts = append(parts, tokens(-gap, noun)+" fewer")
		}
	}
	text := "The bill has " + english.List(parts...) + " than the count."
	if l.IsScaled {
		text = "The bill has " + english.List(parts...) + " than the estimate, which is beyond its margin."
	}
	if crossesMuch {
		text += " That allows for calls that ran from one period into the next."
	}
	return text
}

// Round returns a figure as a whole number of tokens.
func Round(n float64) int64 { return int64(math.Round(min(n, 1<<62))) }

func tokens(n float64, noun string) string { return english.Plural(Round(n), noun) }
