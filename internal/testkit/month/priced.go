package month

import (
	"fmt"
	"math/rand/v2"

	"go.opentelemetry.io/otel/attribute"
)

// Offer is one way in which calls are served, with its rates as the providers' price pages gave them for the month.
type Offer struct {
	Model Model
	// Tier is as the provider spells it, and Host is where the requests go.
	Tier, Host string
	Rates
	// keys are on each call's span, beside its usage.
	keys []attribute.KeyValue
}

// Rates are in dollars a million tokens. A search costs a cent.
type Rates struct{ Input, CacheRead, CacheWrite, Output, ImageOutput float64 }

// SearchFee is what OpenAI and Anthropic charge for one search.
const SearchFee = 0.01

// These are beyond the usual models.
var (
	Opus  = Model{"anthropic", "claude-opus-5", "claude-opus-5"}
	image = Model{"gcp.gemini", "gemini-2.5-flash-image", "gemini-2.5-flash-image"}
	oss   = Model{"openai", "openai/gpt-oss-120b", "openai/gpt-oss-120b"}
	alias = Model{"openai", "gpt-5-mini-2025-08-07", "gpt-5-mini"}
)

func served(tier string) []attribute.KeyValue {
	return []attribute.KeyValue{attribute.String("openai.request.service_tier", "priority"), attribute.String("openai.response.service_tier", tier)}
}

// Offers has each that [Priced] uses.
var Offers = []Offer{
	{GPT, "default", "api.openai.com", Rates{Input: 2.5, CacheRead: 1.25, Output: 10}, served("default")},
	{GPT, "priority", "api.openai.com", Rates{Input: 4.25, CacheRead: 2.125, Output: 17}, served("priority")},
	{Mini, "flex", "api.openai.com", Rates{Input: 0.125, CacheRead: 0.0125, Output: 1}, []attribute.KeyValue{attribute.String("langsmith.metadata.service_tier", "flex")}},
	{alias, "default", "gateway.internal", Rates{Input: 0.25, CacheRead: 0.025, Output: 2}, []attribute.KeyValue{attribute.String("gen_ai.response.model", "cheap")}},
	{Sonnet, "standard", "api.anthropic.com", Rates{Input: 3, CacheRead: 0.3, CacheWrite: 3.75, Output: 15}, nil},
	{Haiku, "batch", "api.anthropic.com", Rates{Input: 0.5, CacheRead: 0.05, CacheWrite: 0.625, Output: 2.5}, []attribute.KeyValue{attribute.String("anthropic.usage.service_tier", "batch")}},
	{Opus, "fast", "api.anthropic.com", Rates{Input: 10, CacheRead: 1, CacheWrite: 12.5, Output: 50}, []attribute.KeyValue{attribute.String("speed", "fast")}},
	{image, "", "generativelanguage.googleapis.com", Rates{Input: 0.3, CacheRead: 0.3, Output: 2.5, ImageOutput: 30}, nil},
	{oss, "", "api.groq.com", Rates{Input: 0.15, CacheRead: 0.075, Output: 0.6}, nil},
}

// Priced is like [Runs], with every offer, with searches and images, and with so many tenants.
func Priced(seed uint64, n, tenants int) []Run {
	runs, random := Runs(seed, n), rand.New(rand.NewPCG(seed, 2))
	for i := range runs {
		r := &runs[i]
		r.Offer, r.IsDoubled = &Offers[random.IntN(len(Offers))], random.IntN(3) == 0
		r.Model, r.Tenant = r.Offer.Model, fmt.Sprintf("tenant-%03d", random.IntN(tenants))
		for j := range r.Calls {
			r.Calls[j].fitTo(r.Offer, random)
		}
	}
	return runs
}

func (c *Call) fitTo(o *Offer, random *rand.Rand) {
	if o.CacheWrite == 0 {
		c.CacheWrite = 0
	}
	if o.ImageOutput > 0 {
		c.ImageOutput, c.Output = 1290, c.Output+1290
	}
	if o.Model == Sonnet || o.Model == GPT {
		c.Searches = max(random.Int64N(8)-4, 0)
	}
}

// TokensUSD returns what the tokens of a call cost.
func (r *Rates) TokensUSD(c *Call) float64 {
	input := float64(c.Input-c.CacheRead-c.CacheWrite)*r.Input + float64(c.CacheRead)*r.CacheRead + float64(c.CacheWrite)*r.CacheWrite
	return (input + float64(c.Output-c.ImageOutput)*r.Output + float64(c.ImageOutput)*r.ImageOutput) / 1e6
}

// USD returns what runs from [Priced] cost, with their fees.
func USD(runs ...Run) float64 {
	c := ChargesOf(runs...)
	return c.TokensUSD + c.FeesUSD
}

func (o *Offer) attributes(c *Call) []attribute.KeyValue {
	if o == nil {
		return nil
	}
	list := append([]attribute.KeyValue{attribute.String("server.address", o.Host)}, o.keys...)
	if c.Searches > 0 {
		list = append(list, attribute.Int64("gen_ai.usage.server_tool_use.web_search_requests", c.Searches))
	}
	if c.ImageOutput > 0 {
		list = append(list, attribute.Int64("gen_ai.usage.image.output_tokens", c.ImageOutput))
	}
	return list
}
