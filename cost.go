package genaiusage

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/genaiusage/genaiusage/internal/english"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/match"
	"github.com/genaiusage/genaiusage/internal/need"
	"github.com/genaiusage/genaiusage/internal/tariff"
)

// Prices says what calls cost. Package price has a table of list prices, and reads a team's own.
type Prices interface {
	// Price returns false if any part of the call has no rate. It may then be asked for the rest.
	// It must be quick, and safe for concurrent use.
	// A panic goes to otel.Handle, and leaves the call unpriced.
	Price(Charge) (usd float64, ok bool)
}

// Charge is what the price of one call depends on.
type Charge struct {
	// Provider is that of Host if the host is a known one, and otherwise as the span names it.
	// Model is the one that answered.
	Provider, Model string
	At              time.Time
	// Input holds the cache, and Output the reasoning. Each holds its audio, images and video.
	Input, Output                    int64
	CacheRead, CacheWrite, Reasoning int64
	// LongCacheWrite is the part of CacheWrite that is kept for an hour.
	LongCacheWrite          int64
	AudioInput, AudioOutput int64
	// IsTotal is whether these are several calls, so that the size says nothing of their rate.
	IsTotal bool

	// Host is where the request went, if that is known.
	Host string
	// Tier is the one that was served, such as "batch", "flex" or "priority". It is "unconfirmed" if a faster one was
	// asked for, and nothing says which was served. Speed is "fast" in Anthropic's fast mode, and Region is its
	// inference_geo. Each is in lower case, and is empty for what is usual.
	Tier, Speed, Region string
	// HalfDayCacheWrite is the part of CacheWrite that is kept for twelve hours.
	HalfDayCacheWrite       int64
	ImageInput, ImageOutput int64
	VideoInput, VideoOutput int64
	// These are parts both of CacheRead, and of AudioInput or ImageInput.
	AudioCacheRead, ImageCacheRead int64
	// These count the uses of a hosted tool, each of which has a fee.
	WebSearches, FileSearches int64
	// OtherToolUses counts those of hosted tools that make images or run code. The reply does not show what they cost.
	OtherToolUses int64
}

// PriceSource says where the cost of a call is from.
type PriceSource string

// The sources, from the weakest to the strongest. A call that has no cost has no source.
const (
	PricedBySpan     PriceSource = "span"     // a gateway or a framework worked it out, and there is no rate
	PricedByRates    PriceSource = "rates"    // [Prices] gave it
	PricedByProvider PriceSource = "provider" // the provider stated it in its response
)

// WithPrices puts a [Cost] beside the tokens: in a report and its breakdowns, in each
// [Call], in the counters and in a [Budget]. It is an error where there can be none of those.
// The default, and nil, is no prices.
func WithPrices(prices Prices) RuleOption {
	return limited("WithPrices", need.Costs.If(prices != nil), func(c *config) {
		c.tariff = nil
		if prices != nil {
			c.tariff = func(charge tariff.Charge) (usd float64, ok bool) {
				defer contain("Price")
				return prices.Price(Charge(charge))
			}
		}
	})
}

// Cost is what some calls cost. It is zero without [WithPrices].
type Cost struct {
	// USD is the cost of the priced calls, in US dollars. It means nothing if there is none.
	USD float64
	// UnpricedCalls counts those that have tokens or fees with no rate. They are not free, so the cost is incomplete.
	// A call of which only a part has a rate is among both.
	PricedCalls, UnpricedCalls int
	// StatedUSD is what USD would be with the costs that gateways and frameworks wrote on the spans.
	// It is zero unless that differs.
	StatedUSD float64
}

// Plus returns c and d added up.
func (c Cost) Plus(d Cost) Cost {
	sum := Cost{USD: c.USD + d.USD, PricedCalls: c.PricedCalls + d.PricedCalls, UnpricedCalls: c.UnpricedCalls + d.UnpricedCalls}
	if c.StatedUSD+d.StatedUSD > 0 {
		sum.StatedUSD = cmp.Or(c.StatedUSD, c.USD) + cmp.Or(d.StatedUSD, d.USD)
	}
	return sum
}

// String returns c as "$0.0123, and 2 unpriced", leaving out what it lacks.
func (c Cost) String() string {
	if c.PricedCalls == 0 {
		return "unpriced"
	}
	text := english.Dollars(c.USD)
	if c.StatedUSD > 0 {
		text += " (the spans say " + english.Dollars(c.StatedUSD) + ")"
	}
	if c.UnpricedCalls > 0 {
		text += fmt.Sprintf(", and %d unpriced", c.UnpricedCalls)
	}
	return text
}

type costJSON struct {
	USD           *float64 `json:"usd,omitempty"`
	PricedCalls   int      `json:"priced_calls"`
	UnpricedCalls int      `json:"unpriced_calls"`
	StatedUSD     float64  `json:"stated_usd,omitempty"`
}

// MarshalJSON leaves out "usd" if no call is priced.
func (c Cost) MarshalJSON() ([]byte, error) {
	return json.Marshal(costJSON{c.dollars(), c.PricedCalls, c.UnpricedCalls, figure.Nanodollars(c.StatedUSD).Dollars()})
}

// dollars is nil if no call is priced. Rounding drops the noise of a sum.
func (c Cost) dollars() *float64 {
	if c.PricedCalls == 0 {
		return nil
	}
	usd := figure.Nanodollars(c.USD).Dollars()
	return &usd
}

// UnmarshalJSON reads what [Cost.MarshalJSON] writes.
func (c *Cost) UnmarshalJSON(data []byte) error {
	var usd float64
	read := costJSON{USD: &usd}
	err := json.Unmarshal(data, &read)
	*c = Cost{usd, read.PricedCalls, read.UnpricedCalls, read.StatedUSD}
	return err
}

func costOf(c *figure.Cost) Cost {
	cost := Cost{USD: c.Nanodollars.Dollars(), PricedCalls: c.Priced, UnpricedCalls: c.Unpriced}
	if c.Nanodollars.OK() {
		cost.PricedCalls = max(c.Priced, 1) // the rest of a call that has been counted before
	}
	if c.Stated != c.Nanodollars {
		cost.StatedUSD = c.Stated.Dollars()
	}
	return cost
}

// FullCharge returns all that the price of c depends on, also where its field Charge is nil.
func (c *Call) FullCharge() Charge {
	if c.Charge != nil {
		return *c.Charge
	}
	u := &c.Usage
	return Charge{
		Provider: c.Provider, Model: c.Model, Host: c.Host, At: c.Start, IsTotal: c.Kind == KindTotal,
		Input: u.Input.c.N(), Output: u.Output.c.N(), CacheRead: u.CacheRead.c.N(), CacheWrite: u.CacheWrite.c.N(), Reasoning: u.Reasoning.c.N(),
	}
}

// setPrice says what set the price of a call.
func (c *Call) setPrice(from *match.Call) {
	c.Cost = costOf(&from.Sum.Cost)
	switch {
	case from.Sum.Cost.FromSpans > 0:
		c.PricedBy = PricedBySpan
	case c.Cost.PricedCalls > 0:
		c.PricedBy = PricedByRates
	}
	if !from.HasTerms() && !from.IsSum || !from.Sum.Total.Any() {
		return
	}
	terms, _ := from.Terms(from.Sum.Total.Pair())
	charge := Charge(tariff.ChargeOf(from, &from.Sum.Total, &terms))
	c.Charge = &charge
	if terms.Charged.OK() && c.PricedBy != "" {
		c.PricedBy = PricedByProvider
	}
}
