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

// suite has ten runs of each agent, with so many calls of $0.035 in a run.
func suite(callsByAgent map[string]int) *change.Spend {
	s := change.NewSpend(price.Builtin())
	for agent, calls := range callsByAgent {
		s.AddRun(agent, 10)
		s.AddCall(agent, callOf(agent, genaiusage.Charge{Model: "gpt-4o", Input: 10_000, Output: 1000}), float64(10*calls))
	}
	return s
}

func callOf(agent string, c genaiusage.Charge) *genaiusage.Call {
	usd, _ := price.Builtin().Price(c)
	return &genaiusage.Call{Agent: agent, Model: c.Model, Charge: &c, Cost: genaiusage.Cost{USD: usd}}
}

func TestAnAgentThatIsGoneHidesNoRise(t *testing.T) {
	type calls = map[string]int
	for name, c := range map[string]struct {
		before, after calls
		// These are the cost of a run on each side, and what is put down to runs and to calls in a run.
		want [4]float64
	}{
		"a dear agent gives way to a cheap one": {calls{"a": 1, "dear": 19}, calls{"a": 10, "cheap": 1}, [4]float64{0.035, 0.35, -6.3, 3.15}},
		"a new name":                            {calls{"a": 1, "b": 3}, calls{"a": 1, "b2": 3}, [4]float64{0.07, 0.07, 0, 0}},
		"a new name and more calls":             {calls{"a": 1, "b": 1}, calls{"a": 1, "b2": 19}, [4]float64{0.035, 0.35, 0, 6.3}},
		"the only agent has a new name":         {calls{"b": 3}, calls{"b2": 1}, [4]float64{0.105, 0.035, 0, -0.7}},
		"a new agent":                           {calls{"a": 1}, calls{"a": 1, "b": 3}, [4]float64{0.035, 0.035, 1.05, 0}},
	} {
		got := change.Between(suite(c.before), suite(c.after))
		if figures := [4]float64{got.BeforeRunUSD, got.AfterRunUSD, got.Causes.RunsUSD, got.Causes.CallsUSD}; figures != c.want {
			t.Errorf("%s: got %v, want %v", name, figures, c.want)
		}
		checkAddsUp(t, &got)
	}
}

// Above 200,000 tokens, claude-sonnet-4-5 goes from $3 a million in, $0.30 cached and $15 out to $6, $0.60 and $22.50.
// claude-opus-5 costs $5 and $25 at any length.
func TestTheRateOfALongPromptIsAPartOfItsSize(t *testing.T) {
	sonnet := func(input, cached int64) genaiusage.Charge {
		return genaiusage.Charge{Model: "claude-sonnet-4-5", Input: input, CacheRead: cached, Output: 10_000}
	}
	spend := func(c genaiusage.Charge) *change.Spend {
		s := change.NewSpend(price.Builtin())
		s.AddRun("a", 1)
		s.AddCall("a", callOf("a", c), 1)
		return s
	}
	for name, c := range map[string]struct {
		before, after genaiusage.Charge
		want          change.Causes
	}{
		"a prompt that becomes long":  {sonnet(190_000, 0), sonnet(210_000, 0), change.Causes{TokensUSD: 1.485 - 0.72}},
		"a prompt that becomes short": {sonnet(210_000, 100_000), sonnet(190_000, 100_000), change.Causes{TokensUSD: 0.45 - 0.945}},
		"a long one loses its cache":  {sonnet(210_000, 200_000), sonnet(210_000, 0), change.Causes{CacheUSD: 1.485 - 0.405}},
		"a long one changes model":    {sonnet(210_000, 0), genaiusage.Charge{Model: "claude-opus-5", Input: 210_000, Output: 10_000}, change.Causes{RatesUSD: 1.3 - 1.485}},
	} {
		if got := change.Between(spend(c.before), spend(c.after)).Causes; got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
