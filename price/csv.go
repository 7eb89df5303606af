package price

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/genaiusage/genaiusage/internal/modelname"
	"github.com/genaiusage/genaiusage/internal/seller"
	"github.com/genaiusage/genaiusage/internal/sheet"
	"github.com/genaiusage/genaiusage/internal/usageblock"
)

// ownRates holds the rows of a team's CSV.
type ownRates map[ownKey]*model

// ownKey has a model's canonical name. Its date and its provider are empty in a row that is for all.
type ownKey struct{ provider, undated, date string }

// find takes the closest row for each tier. The provider of a row must be that of the call.
func (own ownRates) find(n name) *model {
	n.provider, n.model = plain(n.provider), plain(n.model)
	undated, date := modelname.Canonical(n.model)
	bare, provider := modelname.Plain(n.model), sellerOf(n)
	var found *model
	// Only a row that names its provider takes in Bedrock's names for a model, whose prices are not the maker's.
	for _, key := range [...]ownKey{{provider, undated, date}, {provider, undated, ""}, {provider, bare, ""}, {"", undated, date}, {"", undated, ""}} {
		if m := own[key]; m != nil {
			found = cmp.Or(found, &model{ID: undated})
			found.Prices, found.Variants = append(slices.Clip(m.Prices), found.Prices...), append(found.Variants, m.Variants...)
		}
	}
	return found
}

// plain returns a name as it reads: fullwidth letters become the usual ones, and what cannot be seen is dropped.
func plain(name string) string {
	visible := func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Cf) && !unicode.IsSpace(r) {
			return -1
		}
		return r
	}
	return strings.Map(visible, norm.NFKC.String(name))
}

// sellerOf goes by the host, then by the provider's name, and then by the model's, as a framework's spans need.
func sellerOf(n name) string {
	id, known := seller.ID(cmp.Or(seller.OfHost(n.host), n.provider)), builtinList().Providers
	prefix, _, hasPrefix := strings.Cut(n.model, "/")
	switch {
	case seller.OfHost(n.host) != "" || seller.Resells(id):
		return id
	case modelname.IsBedrockID(n.model):
		return seller.ID(seller.Bedrock)
	case hasPrefix && isSeller(prefix):
		return seller.ID(prefix)
	}
	maker := known.first(func(p *provider) bool { return p.ModelMatch.matches(strings.ToLower(n.model)) })
	if maker != nil && modelname.IsClosed(n.model) {
		return maker.ID
	}
	return id
}

func isSeller(name string) bool {
	id := seller.ID(name)
	return seller.Resells(id) || seller.IsCommonClient(id)
}

var errNoRates = errors.New("want the JSON of genai-prices, or CSV with the columns model,input,output,cache_read,cache_write")

func parseCSV(text []byte) (ownRates, error) {
	s, err := sheet.Parse(text, func(s *sheet.Sheet) bool { return s.Column(modelNames...) != sheet.Absent && len(s.Names()) > 2 })
	if errors.Is(err, sheet.ErrNoHeader) {
		return nil, errNoRates
	} else if err != nil {
		return nil, err
	}
	c, err := columnsOf(s)
	if err != nil {
		return nil, s.Wrap(err)
	}
	own := ownRates{}
	for i := range s.Rows {
		row := &s.Rows[i]
		name, err := row.Name(c.model)
		if err != nil {
			return nil, err
		}
		if isCommentedOut := strings.HasPrefix(name, "#") || strings.HasPrefix(row.Text(0), "#"); isCommentedOut || row.IsSumLabel(c.model) {
			continue
		}
		if err := own.add(c, row); err != nil {
			return nil, err
		}
	}
	if len(own) == 0 {
		return nil, errors.New("the file has a header and no rates")
	}
	return own, nil
}

func (own ownRates) add(c *columns, row *sheet.Row) error {
	r, err := c.ratesOf(row)
	if err != nil {
		return err
	}
	key, err := c.keyOf(row)
	if err != nil {
		return err
	}
	tier := usageblock.ServiceOf(plain(row.Text(c.tier)), "", "").Tier
	m, when := cmp.Or(own[key], new(model)), conditionOfTier(tier)
	own[key] = m
	switch {
	case !usageblock.IsTier(tier):
		return row.Fail(c.tier, "is no tier: write standard, batch, flex, priority or fast")
	case tier == "" && m.Prices != nil, slices.ContainsFunc(m.Variants, func(v variant) bool { return v.When[when.key] == tier && tier != "" }):
		return row.Fail(c.model, "has rates on an earlier line too")
	case tier == "":
		m.Prices = schedule{{Prices: r}}
	default:
		m.Variants = append(m.Variants, variant{map[string]string{when.key: tier}, period{Prices: r}, true})
	}
	if tier == usageblock.Fast { // which is a tier at OpenAI, and a speed at Anthropic
		m.Variants = append(m.Variants, variant{map[string]string{"speed": tier}, period{Prices: r}, true})
	}
	return nil
}

// leastRate is far below any price of a million tokens, and above that of one token of most models.
const leastRate = 0.0001

func (c *columns) ratesOf(row *sheet.Row) (r rates, err error) {
	for k := range kinds {
		column, ok := c.rates[k]
		if !ok {
			continue
		}
		amount, present, err := row.Amount(column)
		if err != nil {
			return r, err
		}
		if amount > 0 && amount < leastRate {
			return r, row.Fail(column, "seems to be for one token: write dollars for a million")
		}
		if present {
			r[k] = &rate{Base: amount}
		}
	}
	if r[input] == nil {
		return r, row.Fail(c.rates[input], "is no rate: write 0 for a model that is free")
	}
	return r, nil
}

// keyOf takes the provider from its column, or from before the model's name, as in "azure/gpt-4o".
func (c *columns) keyOf(row *sheet.Row) (key ownKey, err error) {
	provider, err := row.Name(c.provider)
	provider, model := plain(provider), plain(row.Text(c.model))
	if prefix, _, hasPrefix := strings.Cut(model, "/"); hasPrefix && provider == "" && isSeller(prefix) && !isMakerOf(prefix, model) {
		provider = prefix
	}
	key.provider = seller.ID(provider)
	key.undated, key.date = modelname.Canonical(model)
	if key.undated == "" {
		return key, row.Fail(c.model, "names no model")
	}
	return key, err
}

// isMakerOf reports whether a prefix is a part of an open model's name wherever it is served, as in "openai/gpt-oss-120b".
func isMakerOf(prefix, model string) bool {
	maker := builtinList().Providers.named(seller.ID(prefix))
	return maker != nil && !modelname.IsClosed(model) && maker.ModelMatch.matches(strings.ToLower(modelname.Bare(model)))
}
