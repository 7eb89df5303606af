// Package change says why the cost of some runs differs from that of earlier ones.
//
// What was added or dropped is valued at its own cost, and what is on both sides is compared. That is done
// for the runs of each agent, then for the calls of a run to each model, and then for the tokens of a call.
package change

import (
	"cmp"

	"github.com/genaiusage/genaiusage"
)

// The kinds of token that have rates of their own.
const (
	plainInput = iota
	cacheRead
	cacheWrite
	longCacheWrite
	output
	kinds
)

// tokens has a number, or a rate, for each kind.
type tokens [kinds]float64

func (t tokens) input() float64 {
	return t[plainInput] + t[cacheRead] + t[cacheWrite] + t[longCacheWrite]
}

func (t tokens) at(rates tokens) (usd float64) {
	for kind, n := range t {
		usd += n * rates[kind]
	}
	return usd
}

func (t tokens) times(factors tokens) tokens {
	for kind := range t {
		t[kind] *= factors[kind]
	}
	return t
}

// prompt leaves out the output.
func (t tokens) prompt() tokens {
	t[output] = 0
	return t
}

// offer is what sets the rates of a call, and whose call it is.
type offer struct{ agent, model, provider, tier string }

func (o offer) compare(p offer) int {
	return cmp.Or(cmp.Compare(o.agent, p.agent), cmp.Compare(o.model, p.model), cmp.Compare(o.provider, p.provider), cmp.Compare(o.tier, p.tier))
}

// calls adds up those of one offer.
type calls struct {
	count, usd float64
	tokens     tokens
	// extrasUSD is the part of usd for searches, audio and images, beyond what text would cost.
	extrasUSD float64
	// These are the parts of usd that a long prompt has added to the rates of input and output.
	longInputUSD, longOutputUSD float64
	// rates are those for a short prompt. They are only right in proportion to each other.
	rates tokens
}

// add adds so many times some other calls.
func (c *calls) add(more *calls, times float64) {
	c.count, c.usd, c.extrasUSD, c.rates = c.count+more.count*times, c.usd+more.usd*times, c.extrasUSD+more.extrasUSD*times, more.rates
	c.longInputUSD, c.longOutputUSD = c.longInputUSD+more.longInputUSD*times, c.longOutputUSD+more.longOutputUSD*times
	for kind, n := range more.tokens {
		c.tokens[kind] += n * times
	}
}

// markups returns what the length of the prompts has multiplied each rate by.
func (c *calls) markups() tokens {
	markup := func(added, usd float64) float64 {
		if usd == 0 {
			return 1
		}
		return 1 + added/usd
	}
	in := markup(c.longInputUSD, c.tokens.prompt().at(c.rates))
	out := markup(c.longOutputUSD, c.tokens[output]*c.rates[output])
	return tokens{plainInput: in, cacheRead: in, cacheWrite: in, longCacheWrite: in, output: out}
}

// runs adds up those that one agent leads.
type runs struct {
	count float64
	calls map[offer]*calls
}

func newRuns() *runs { return &runs{calls: map[offer]*calls{}} }

// Spend adds up the calls of some runs. Make one with [NewSpend].
type Spend struct {
	prices genaiusage.Prices
	byLead map[string]*runs
}

// NewSpend takes the prices that the calls have their cost from.
func NewSpend(prices genaiusage.Prices) *Spend {
	return &Spend{prices: prices, byLead: map[string]*runs{}}
}

// AddRun counts a run whose first call is of the agent lead. On a sample it stands for weight runs.
func (s *Spend) AddRun(lead string, weight float64) {
	if s.byLead[lead] == nil {
		s.byLead[lead] = newRuns()
	}
	s.byLead[lead].count += weight
}

// ScaleRuns corrects the number of runs, if some were counted more than once.
func (s *Spend) ScaleRuns(factor float64) {
	for _, r := range s.byLead {
		r.count *= factor
	}
}

// AddCall adds a call of a run that has been counted. One that has no cost is left out, or refused requests would make the others seem small.
func (s *Spend) AddCall(lead string, c *genaiusage.Call, weight float64) {
	if c.Cost.USD <= 0 {
		return
	}
	charge := c.FullCharge()
	key := offer{c.Agent, c.Model, c.Provider, charge.Tier + charge.Speed + charge.Region}
	sum := s.byLead[lead].calls[key]
	if sum == nil {
		sum = &calls{rates: s.ratesOf(charge)}
		s.byLead[lead].calls[key] = sum
	}
	one := calls{count: 1, usd: c.Cost.USD, tokens: tokensOf(&charge), rates: sum.rates}
	if c.Charge != nil {
		one.extrasUSD = min(s.extrasOf(charge), one.usd)
	}
	if isAtShortRates := rounded(one.usd-one.extrasUSD-one.tokens.at(one.rates)) == 0; !isAtShortRates && !charge.IsTotal {
		one.longInputUSD = s.addedByLength(&charge, one.tokens.prompt())
		one.longOutputUSD = s.addedByLength(&charge, one.tokens) - one.longInputUSD
	}
	sum.add(&one, weight)
}

func tokensOf(c *genaiusage.Charge) tokens {
	long := min(c.LongCacheWrite, c.CacheWrite)
	return tokens{float64(max(c.Input-c.CacheRead-c.CacheWrite, 0)), float64(c.CacheRead), float64(c.CacheWrite - long), float64(long), float64(c.Output)}
}

// asText returns a charge for some tokens of text, served as those of c were.
func asText(c *genaiusage.Charge, t tokens) genaiusage.Charge {
	return genaiusage.Charge{
		Provider: c.Provider, Model: c.Model, Host: c.Host, At: c.At, Tier: c.Tier, Speed: c.Speed, Region: c.Region, IsTotal: true,
		Input: int64(t.input()), Output: int64(t[output]), CacheRead: int64(t[cacheRead]),
		CacheWrite: int64(t[cacheWrite] + t[longCacheWrite]), LongCacheWrite: int64(t[longCacheWrite]),
	}
}

// usualRates stand in for those of a model whose cost was stated by its provider or its span.
var usualRates = tokens{1e-6, 0.1e-6, 1.25e-6, 2e-6, 4e-6}

func (s *Spend) ratesOf(c genaiusage.Charge) (rates tokens) {
	const many = 1e6
	for kind := range rates {
		var t tokens
		t[kind] = many
		usd, ok := s.prices.Price(asText(&c, t))
		switch {
		case kind == plainInput && (!ok || usd == 0):
			return usualRates
		case !ok:
			usd = many * rates[plainInput] * usualRates[kind] / usualRates[plainInput]
		}
		rates[kind] = usd / many
	}
	return rates
}

func (s *Spend) extrasOf(c genaiusage.Charge) float64 {
	c.IsTotal, c.Reasoning, c.OtherToolUses = true, 0, 0
	text := asText(&c, tokensOf(&c))
	if c == text {
		return 0
	}
	whole, _ := s.prices.Price(c)
	plain, _ := s.prices.Price(text)
	return max(whole-plain, 0)
}

// addedByLength returns what some tokens cost in one call, beyond what they would in short ones.
func (s *Spend) addedByLength(c *genaiusage.Charge, t tokens) float64 {
	text := asText(c, t)
	short, hasShort := s.prices.Price(text)
	text.IsTotal = false
	long, hasLong := s.prices.Price(text)
	if !hasShort || !hasLong {
		return 0
	}
	return long - short
}
