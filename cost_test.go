package genaiusage_test

import (
	"context"
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.opentelemetry.io/otel/attribute"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
)

// dollarAToken prices every model but one, and remembers what it was asked.
type dollarAToken struct{ collected[genaiusage.Charge] }

func (p *dollarAToken) Price(c genaiusage.Charge) (float64, bool) {
	p.add(c)
	return float64(c.Input + c.Output), c.Model != "secret"
}

func TestCostStandsBesideTheTokensOfEveryCase(t *testing.T) {
	for _, c := range corpus.All(t) {
		r := genaiusage.Analyze(c.Spans, genaiusage.WithPrices(new(dollarAToken)))
		var byModel, byCall genaiusage.Cost
		for _, l := range r.ByModel {
			byModel = byModel.Plus(l.Cost)
		}
		for _, call := range r.Calls {
			byCall = byCall.Plus(call.Cost)
		}
		total, flat := corpus.Bill(r.Total), corpus.Bill(r.FlatSum)
		if isWhole := r.Cost.UnpricedCalls == 0; !cmp.Equal([]genaiusage.Cost{byModel, byCall}, []genaiusage.Cost{r.Cost, r.Cost}, cmpopts.EquateApprox(0, 1e-6)) || isWhole != (r.Cost.USD == float64(total[0]+total[1])) || r.FlatCost.USD != float64(flat[0]+flat[1]) {
			t.Errorf("%s: %v costs %v, by model %v and by call %v; a flat sum of %v costs %v", c.Name, r.Total, r.Cost, byModel, byCall, r.FlatSum, r.FlatCost)
		}
	}
}

func TestAnAdvisorsTokensAreNotPricedAsTheModels(t *testing.T) {
	r := genaiusage.Analyze(corpus.Load(t, "report-advisor-tokens-in-details").Spans, genaiusage.WithPrices(new(dollarAToken)))
	total, flat := corpus.Bill(r.Total), corpus.Bill(r.FlatSum)
	if r.Cost.UnpricedCalls != 1 || r.Cost.USD != float64(flat[0]+flat[1]) || total == flat {
		t.Errorf("%v, of which the spans show %v, costs %v", r.Total, r.FlatSum, r.Cost)
	}
}

func TestTheCountersAndTheHandlerHaveTheCost(t *testing.T) {
	prices := new(dollarAToken)
	c := newCounting(t, ways[0], ownIDs, genaiusage.WithPrices(prices))
	ctx, planner := c.start(context.Background(), "agent", agent(300, 30))
	c.chat(ctx, 100, 10, model("known"), cached(60), attribute.Int("gen_ai.usage.cache_write.input_tokens", 30), attribute.Int("anthropic.usage.cache_creation.ephemeral_1h_input_tokens", 20))
	c.chat(ctx, 200, 20, model("secret"))
	planner.End()
	c.want(t, "cost", sums{"known": 110}, "gen_ai.request.model")
	c.want(t, "unpriced_calls", sums{"secret": 1}, "gen_ai.request.model")
	calls, first := c.calls.take(), prices.take()[0]
	want := genaiusage.Charge{Model: "known", At: calls[0].Start, Input: 100, Output: 10, CacheRead: 60, CacheWrite: 30, LongCacheWrite: 20}
	if diff := cmp.Diff(want, first) + cmp.Diff([]string{"$110.00", "unpriced"}, []string{calls[0].Cost.String(), calls[1].Cost.String()}); diff != "" {
		t.Error(diff)
	}
}

type brokenPrices struct{}

func (brokenPrices) Price(c genaiusage.Charge) (float64, bool) {
	if c.Model == "" {
		panic("no model")
	}
	return math.NaN(), true
}

func TestBrokenPricesLoseNoToken(t *testing.T) {
	c := newCounting(t, ways[0], ownIDs, genaiusage.WithPrices(brokenPrices{}))
	wantHandled(t, "no model")
	c.chat(context.Background(), 100, 10, model("m"))
	c.chat(context.Background(), 200, 20)
	c.want(t, "usage.input_tokens", sums{"": 300})
	c.want(t, "unpriced_calls", sums{"": 2})
}
