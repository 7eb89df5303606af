package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/english"
	"github.com/genaiusage/genaiusage/internal/match"
	"github.com/genaiusage/genaiusage/price"
)

// priceSource says where the rates are from.
type priceSource struct {
	Date           string   `json:"list_date"`
	File           string   `json:"file,omitempty"`
	UnpricedModels []string `json:"unpriced_models,omitempty"`
	// UnpricedTerms says in words what else their calls had that may lack a rate.
	UnpricedTerms []string `json:"unpriced_terms,omitempty"`
	// AtListPrice names the models that File lacks.
	AtListPrice []string `json:"models_at_list_price,omitempty"`
	// lacking has the same with their providers, since the file may have a model for another.
	lacking []string
	// FromLedgers is whether calls keep the costs that their ledgers were written with.
	FromLedgers bool `json:"from_ledgers,omitempty"`
	// These count the calls whose cost is not from the rates.
	ByProvider int `json:"calls_priced_by_provider,omitempty"`
	BySpan     int `json:"calls_priced_by_span,omitempty"`
}

// pricing gathers where the costs of the calls are from.
type pricing struct {
	byProvider, bySpan int
	// byRates has the provider and the model of the others, and unpriced describes those that lack a rate.
	byRates  map[[2]string]bool
	unpriced map[string]bool
}

func (p *pricing) add(c *genaiusage.Call) {
	if p.byRates == nil {
		p.byRates, p.unpriced = map[[2]string]bool{}, map[string]bool{}
	}
	switch c.PricedBy {
	case genaiusage.PricedByProvider:
		p.byProvider++
	case genaiusage.PricedBySpan:
		p.bySpan++
	case genaiusage.PricedByRates:
		p.byRates[[2]string{c.Provider, c.Model}] = true
	}
	if c.Cost.UnpricedCalls > 0 && c.Charge != nil {
		p.unpriced[termsOf(c.Charge)] = true
	}
}

// termsOf names what a charge has that may lack a rate.
func termsOf(c *genaiusage.Charge) string {
	switch {
	case c.Tier == match.UnconfirmedTier:
		return "a tier or a speed that was asked for and not confirmed"
	case c.Tier+c.Speed != "":
		return "the " + strings.TrimSpace(c.Tier+" "+c.Speed) + " tier"
	case c.WebSearches+c.FileSearches > 0:
		return "searches"
	case c.AudioInput+c.AudioOutput+c.ImageOutput+c.VideoOutput > 0:
		return "audio, images or video"
	case c.LongCacheWrite+c.HalfDayCacheWrite > 0:
		return "a long-lived cache"
	}
	return ""
}

// source returns nil if there was nothing to price, or no prices.
func (p *pricing) source(o *options, r *report) *priceSource {
	if r.Cost == (genaiusage.Cost{}) {
		return nil
	}
	delete(p.unpriced, "")
	source := &priceSource{
		Date: price.Builtin().Date().Format(time.DateOnly), File: o.pricesFile, FromLedgers: r.Ledgers > 0 && o.keepsCosts(),
		ByProvider: p.byProvider, BySpan: p.bySpan, UnpricedTerms: slices.Sorted(maps.Keys(p.unpriced)),
	}
	for _, l := range r.ByModel {
		if l.Cost.UnpricedCalls > 0 {
			source.UnpricedModels = append(source.UnpricedModels, l.Name)
		}
	}
	own, _ := o.prices.(*price.Table)
	for names := range p.byRates {
		if provider, model := names[0], names[1]; o.pricesFile != "" && !own.HasOwnRate(provider, model) {
			source.AtListPrice = append(source.AtListPrice, model)
			source.lacking = append(source.lacking, model+cellIf(provider != "", " from "+provider))
		}
	}
	slices.Sort(source.lacking)
	slices.Sort(source.AtListPrice)
	source.AtListPrice = slices.Compact(source.AtListPrice)
	return source
}

func (r *report) pricing() string {
	p, listPrices := r.Prices, "the list prices of "+r.Prices.Date
	unpriced := listModels(p.UnpricedModels) + cellIf(p.UnpricedTerms != nil, ", with "+english.List(p.UnpricedTerms...))
	text := "Costs are at " + listPrices + "."
	switch {
	case r.Cost.PricedCalls == 0:
		return "There is no cost, because " + listPrices + cellIf(p.File != "", " and "+p.File) + " have nothing for " + unpriced + ". Give your rates with --prices."
	case p.ByProvider == r.Cost.PricedCalls:
		text = "Costs are those that the provider stated."
	case p.FromLedgers:
		text = "Costs are those that the ledgers were written with, and otherwise at " + listPrices + "."
	case p.AtListPrice != nil:
		text = "Costs are at the rates in " + p.File + ". It has none for " + listModels(p.lacking) + ", so " + listPrices + " fill in."
	case p.File != "":
		text = "Costs are at the rates in " + p.File + "."
	}
	text += cellIf(0 < p.ByProvider && p.ByProvider < r.Cost.PricedCalls, " The provider stated the cost of "+english.Plural(p.ByProvider, "call")+".")
	text += cellIf(p.BySpan > 0, " For "+english.Plural(p.BySpan, "call")+" with no rate, the cost is the one that a gateway or a framework wrote on the span.")
	if r.Cost.UnpricedCalls > 0 {
		return text + fmt.Sprintf(" A cost with a + is incomplete: it leaves out what has no rate in %s of %s. Give your rates with --prices.",
			english.Plural(r.Cost.UnpricedCalls, "call"), unpriced)
	}
	return text + cellIf(r.Bill != nil && strings.HasSuffix(r.Bill.billedCost(), "+"), " The estimate for the billed tokens has a + because some lines of the bill have no rate.")
}
