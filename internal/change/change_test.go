package change_test

import (
	"math"
	"slices"
	"testing"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/change"
	"github.com/genaiusage/genaiusage/internal/testkit/month"
	"github.com/genaiusage/genaiusage/price"
)

func spendOf(runs []month.Run) *change.Spend {
	s, analyzer := change.NewSpend(price.Builtin()), genaiusage.NewAnalyzer(genaiusage.WithPrices(price.Builtin()))
	analyzer.Add(month.Spans(runs)...)
	analyzer.Summary(func(d genaiusage.Details) {
		s.AddRun(d.Calls[0].Agent, 1)
		for i := range d.Calls {
			s.AddCall(d.Calls[0].Agent, &d.Calls[i], 1)
		}
	})
	return s
}

// plant changes a run, and may add others.
type plant func(month.Run) []month.Run

func eachCall(change func(*month.Call)) plant {
	return func(r month.Run) []month.Run {
		r.Calls = slices.Clone(r.Calls)
		for i := range r.Calls {
			change(&r.Calls[i])
		}
		return []month.Run{r}
	}
}

func moreTraffic(r month.Run) []month.Run {
	twin := r
	twin.ID++
	return []month.Run{r, twin}
}

func retryStorm(r month.Run) []month.Run {
	r.Calls = slices.Clone(r.Calls)
	for _, c := range slices.Repeat(r.Calls, 2) {
		c.Start = r.Calls[len(r.Calls)-1].Start.Add(4e9)
		r.Calls = append(r.Calls, c)
	}
	return []month.Run{r}
}

func dearerModel(r month.Run) []month.Run {
	r.Model = map[string]month.Model{"openai": {Provider: "openai", Requested: "gpt-5.5"}, "anthropic": month.Opus}[r.Model.Provider]
	if r.Offer != nil {
		r.Model, r.Offer = month.Opus, &month.Offers[6]
	}
	return []month.Run{r}
}

func TestEachCauseGetsWhatWasPlanted(t *testing.T) {
	const runs, calls, tokens, cache, rates = 0, 1, 2, 3, 4
	for name, c := range map[string]struct {
		cause int
		plant plant
	}{
		"more traffic":                  {runs, moreTraffic},
		"a retry storm":                 {calls, retryStorm},
		"longer prompts":                {tokens, eachCall(func(c *month.Call) { c.Input += 6000 })},
		"longer prompts, cached alike":  {tokens, eachCall(func(c *month.Call) { c.Input, c.CacheRead, c.CacheWrite = 3*c.Input, 3*c.CacheRead, 3*c.CacheWrite })},
		"a cache that is gone":          {cache, eachCall(func(c *month.Call) { c.CacheRead, c.CacheWrite = 0, 0 })},
		"a cache that is never read":    {cache, eachCall(func(c *month.Call) { c.CacheRead, c.CacheWrite = 0, c.CacheWrite+c.CacheRead })},
		"a dearer model":                {rates, dearerModel},
		"a dearer model and a new name": {rates, func(r month.Run) []month.Run { r.Agent += "-2"; return dearerModel(r) }},
	} {
		for _, before := range [][]month.Run{month.Runs(1, 1000), month.Priced(1, 1000, 1)} {
			for _, agent := range []string{"", "research"} {
				var after []month.Run
				for _, r := range before {
					if agent == "" || r.Agent == agent {
						after = append(after, c.plant(r)...)
					} else {
						after = append(after, r)
					}
				}
				got := change.Between(spendOf(before), spendOf(after))
				share := *got.Causes.Fields()[c.cause] / (got.AfterUSD - got.BeforeUSD)
				if t.Logf("%s, of %q: %.3f", name, agent, share); math.Abs(share-1) > 0.1 || got.AfterUSD <= got.BeforeUSD {
					t.Errorf("%s, of %q: %+v", name, agent, got.Move)
				}
				if agent != "" && got.ByAgent[0].Name != agent && got.ByAgent[0].Name != agent+"-2" {
					t.Errorf("%s: %s has moved most", name, got.ByAgent[0].Name)
				}
				checkAddsUp(t, &got)
			}
		}
	}
}

func checkAddsUp(t *testing.T, c *change.Change) {
	t.Helper()
	for _, m := range slices.Concat(c.ByAgent, c.ByModel, []*change.Mover{{Move: c.Move}}) {
		rest := m.AfterUSD - m.BeforeUSD
		for _, usd := range m.Causes.Fields() {
			rest -= *usd
		}
		if math.Abs(rest) > 1e-8 {
			t.Errorf("the causes of %+v leave %v", m, rest)
		}
	}
}

func TestTheCausesOfUnrelatedMonthsAddUp(t *testing.T) {
	before, after := month.Priced(2, 300, 1), month.Priced(3, 500, 1)
	got := change.Between(spendOf(before), spendOf(after))
	checkAddsUp(t, &got)
	if math.Abs(got.BeforeUSD-month.USD(before...))+math.Abs(got.AfterUSD-month.USD(after...)) > 1e-5 || got.BeforeRuns != 300 || got.AfterRuns != 500 {
		t.Errorf("got %+v", got)
	}
}

func TestMoreRunsOfADearAgentLeaveTheCostOfARun(t *testing.T) {
	before := month.Runs(4, 200)
	after := slices.Clone(before)
	for _, r := range before {
		if r.Model == month.Sonnet {
			after = append(after, moreTraffic(r)[1])
		}
	}
	if got := change.Between(spendOf(before), spendOf(after)); math.Abs(got.AfterRunUSD/got.BeforeRunUSD-1) > 1e-6 {
		t.Errorf("a run went from $%v to $%v", got.BeforeRunUSD, got.AfterRunUSD)
	}
}
