package match

import (
	"cmp"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/modelname"
	"github.com/genaiusage/genaiusage/internal/usageblock"
)

// statedCost is what a gateway or a framework has worked out for a figure of some size.
type statedCost struct {
	nanodollars figure.Count
	size        int64
}

func (c *Call) addTerms(f *dialect.Fact) {
	if terms := f.More().Terms; terms != nil {
		c.terms, c.termsSize = c.terms.Or(terms), f.Usage.Pair().Size()
	}
	if f.StatedCost.OK() {
		c.stated = cmp.Or(c.stated, statedCost{f.StatedCost, f.Usage.Pair().Size()})
	}
}

// UnconfirmedTier is the tier of a call that asked for a faster tier or speed, and does not say which it got.
const UnconfirmedTier = "unconfirmed"

// Terms returns what sets the price of some usage of c, and the cost that a gateway or a framework gave it.
// A fee or a cost is of a span's whole figure, so what is left of a total once its calls are taken off has neither.
func (c *Call) Terms(usage figure.Pair) (terms dialect.Terms, stated figure.Count) {
	if own := c.ownTerms(); own != nil {
		terms = *own
	}
	if c.Receipt == nil && c.lacksConfirmation(terms.Service) {
		terms.Tier = UnconfirmedTier
	}
	if !c.IsOneCall && usage.Size() < c.termsSize {
		terms.Parts[usageblock.WebSearches], terms.Parts[usageblock.FileSearches] = 0, 0
	}
	if c.IsOneCall && c.Receipt == nil || usage.Size() == c.stated.size {
		stated = c.stated.nanodollars
	}
	return terms, stated
}

// lacksConfirmation reports whether a record of c asked for a tier or a speed, and none says which was served.
func (c *Call) lacksConfirmation(served usageblock.Service) bool {
	lacksTier := served.Tier == "" && c.flags&(dialect.AsksForTier|dialect.NamesTier) == dialect.AsksForTier
	lacksSpeed := c.flags&(dialect.AsksForSpeed|dialect.NamesSpeed) == dialect.AsksForSpeed
	return lacksTier || lacksSpeed
}

func (c *Call) ownTerms() *dialect.Terms {
	if c.Receipt != nil && !c.IsPart {
		return c.Receipt.Kept().best.Terms
	}
	return c.terms
}

// HasTerms is a quick test, which most calls fail.
func (c *Call) HasTerms() bool {
	return c.ownTerms() != nil || c.flags&(dialect.AsksForTier|dialect.AsksForSpeed) != 0
}

// PartFor returns a call for what another model was billed for within c. It has no sum.
func (c *Call) PartFor(other *usageblock.Usage) Call {
	terms, _ := c.Terms(c.Sum.Total.Pair())
	own := dialect.Terms{Service: terms.Service, Parts: other.Parts}
	if terms.Charged.OK() {
		own.Charged = figure.Of(0) // the provider's cost is for the whole request
	}
	part := Call{Span: c.Span, Attribution: c.Attribution, IsOneCall: c.IsOneCall, IsPart: true, Receipt: c.Receipt, records: c.records, response: c.response, terms: &own}
	part.Model, part.RequestModel, part.ResponseModel, part.stated = other.Model, other.Model, other.Model, statedCost{}
	part.PlainModel = modelname.Plain(other.Model)
	return part
}
