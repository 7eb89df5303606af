package price

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/genaiusage/genaiusage/internal/modelname"
	"github.com/genaiusage/genaiusage/internal/seller"
)

// This file reads the format of genai-prices, and finds a model in it.

type providers []provider

type provider struct {
	ID            string
	ModelMatch    *clause  `json:"model_match"`
	ProviderMatch *clause  `json:"provider_match"`
	Fallbacks     []string `json:"fallback_model_providers"`
	Models        []model
	// isAnyHost is whether its rates are for its models wherever they are called.
	isAnyHost bool
	// builtinModels is set in place of Models in the built-in table.
	builtinModels func() []model
}

type model struct {
	ID       string
	Match    *clause
	Prices   schedule
	Variants []variant `json:"price_variants"`
}

func parseProviders(text []byte) (providers, error) {
	var list providers
	var wrongType *json.UnmarshalTypeError
	switch err := json.Unmarshal(text, &list); {
	case errors.As(err, &wrongType):
		return nil, fmt.Errorf("the JSON is not a list of providers in the format of genai-prices: it has %s at %q", wrongType.Value, wrongType.Field)
	case err != nil:
		return nil, fmt.Errorf("broken JSON: %w", err)
	}
	for i := range list {
		// A team may file its rates under a name that no span has.
		p := &list[i]
		p.isAnyHost = p.ProviderMatch == nil && p.ModelMatch == nil && builtinList().Providers.first(func(q *provider) bool { return q.ID == p.ID }) == nil
	}
	return list, list.check()
}

func (list providers) check() error {
	models := 0
	for _, p := range list {
		for _, m := range p.Models {
			models++
			if m.Match == nil || len(m.Prices) == 0 {
				return fmt.Errorf("the model %.80q lacks its match or its prices", m.ID)
			}
		}
	}
	if models == 0 {
		return errors.New("the JSON has no model: want a list of providers in the format of genai-prices")
	}
	return nil
}

func (list providers) find(n name) *model {
	ref := strings.ToLower(n.model)
	id := seller.ID(cmp.Or(seller.OfHost(n.host), n.provider))
	p := cmp.Or(list.withID(strings.TrimSpace(n.provider)), list.named(id))
	if seller.OfHost(n.host) != "" {
		p = list.named(id)
	}
	anyHost := list.first(func(q *provider) bool { return q.isAnyHost && q.model(ref) != nil })
	if list[0].builtinModels != nil && !hasListPrice(id, n.host, ref) {
		return nil
	}
	if m := cmp.Or(list.modelOf(p, ref), list.modelOf(anyHost, ref)); m != nil {
		return m
	}
	return list.findByName(p, id, n)
}

// hasListPrice is false for a model with open weights, unless its provider is known. It may run on the user's own server.
func hasListPrice(id, host, ref string) bool {
	prefix, _, hasPrefix := strings.Cut(ref, "/")
	switch {
	case id == seller.Local:
		return false
	case host != "":
		return seller.OfHost(host) != "" || modelname.IsClosed(ref)
	case seller.IsCommonClient(id):
		return modelname.IsOnlyInAPI(ref) || !modelname.IsKnown(ref)
	}
	return builtinList().Providers.named(id) != nil || modelname.IsOnlyInAPI(ref) || !modelname.IsKnown(ref) ||
		hasPrefix && builtinList().Providers.named(seller.ID(prefix)) != nil || modelname.IsBedrockID(ref)
}

// findByName is for a provider that is a framework, a gateway or a common client. The model's name then says who serves it.
func (list providers) findByName(p *provider, id string, n name) *model {
	ref := strings.ToLower(n.model)
	hasOwnPrices := p != nil && !seller.IsCommonClient(p.ID) || seller.OfHost(n.host) != "" || seller.Resells(id)
	prefix, rest, hasPrefix := strings.Cut(ref, "/")
	switch {
	case hasPrefix && (seller.ID(prefix) == id || prefix == "models"):
		return list.find(name{n.provider, n.host, rest})
	case hasOwnPrices:
		return nil // the maker's price is not this provider's
	case hasPrefix:
		return list.find(name{prefix, n.host, rest})
	case modelname.IsBedrockID(ref):
		return list.modelOf(list.named("aws"), ref)
	}
	return list.modelOf(cmp.Or(list.first(func(q *provider) bool { return q.ModelMatch.matches(ref) || id == "" && list.isOnly(q) }), list.makerOf(ref)), ref)
}

// makerOf knows those of OpenAI's models that its own match leaves out.
func (list providers) makerOf(ref string) *provider {
	if modelname.IsClosed(ref) {
		return list.named(seller.OpenAI)
	}
	return nil
}

// isOnly holds for a team's file that has one provider, and so need not say how to know its models.
func (list providers) isOnly(p *provider) bool { return len(list) == 1 && p.ModelMatch == nil }

func (list providers) first(test func(*provider) bool) *provider {
	for i := range list {
		if test(&list[i]) {
			return &list[i]
		}
	}
	return nil
}

func (list providers) withID(id string) *provider {
	return list.first(func(p *provider) bool { return strings.EqualFold(p.ID, id) })
}

func (list providers) named(id string) *provider {
	return cmp.Or(list.withID(id), list.first(func(p *provider) bool { return p.ProviderMatch.matches(id) }))
}

var compactDate = regexp.MustCompile(`-(20\d\d)([01]\d)([0-3]\d)($|[-:])`)

func (list providers) modelOf(p *provider, ref string) *model {
	if p == nil {
		return nil
	}
	for _, spelling := range slices.Compact([]string{ref, compactDate.ReplaceAllString(ref, "-$1-$2-$3$4")}) {
		if m := p.model(spelling); m != nil {
			return m
		}
		for _, id := range p.Fallbacks {
			if m := list.withID(id).model(spelling); m != nil {
				return &model{ID: m.ID, Prices: m.Prices} // the maker's tiers are not this provider's
			}
		}
	}
	return nil
}

// model takes a team's own matches as they are written. The built-in ones often take in names that came after them.
func (p *provider) model(ref string) *model {
	if p == nil {
		return nil
	}
	models, fits := p.Models, func(m *model) bool { return m.Match.matches(ref) }
	if p.builtinModels != nil {
		models, fits = p.builtinModels(), func(m *model) bool {
			return (m.Match.names(ref) || strings.EqualFold(m.ID, ref) && m.Match.matches(ref)) && modelname.IsFineTune(ref) == modelname.IsFineTune(m.ID)
		}
	}
	for i := range models {
		if fits(&models[i]) {
			return &models[i]
		}
	}
	return nil
}
