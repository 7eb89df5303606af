package bill

import (
	"cmp"
	"maps"
	"slices"

	"github.com/genaiusage/genaiusage/internal/modelname"
)

// afterDiscounts returns the share of each line's dollars that is left after the discounts which have rows of their own.
func (s *issuer) afterDiscounts(lines []*evidence) map[*evidence]float64 {
	left := map[*evidence]float64{}
	for _, e := range lines {
		left[e] = 1
	}
	discounts := s.discounts()
	// A discount on all models is on what the narrower ones have left. It has no name, so it comes last.
	narrowestFirst := func(a, b release) int { return cmp.Or(cmp.Compare(b.name, a.name), cmp.Compare(b.date, a.date)) }
	for _, on := range slices.SortedFunc(maps.Keys(discounts), narrowestFirst) {
		covered := slices.DeleteFunc(slices.Clone(lines), func(e *evidence) bool { return !e.key().isDiscountedWith(on) })
		var usd float64
		for _, e := range covered {
			usd += e.usd * left[e]
		}
		for _, e := range covered {
			left[e] *= max(1+quotient(discounts[on], usd), 0)
		}
	}
	return left
}

// discounts adds up the rows of discount by their model. A name such as "enterprise", which is of no model that is billed or known, stands for all.
func (s *issuer) discounts() map[release]float64 {
	byModel := map[release]float64{}
	for _, c := range s.others {
		if c.Kind != CostOfDiscount {
			continue
		}
		on := releaseOf(c.Model)
		if !s.models[on.name] && !modelname.IsKnown(c.Model) {
			on = release{}
		}
		byModel[on] += c.USD
	}
	return byModel
}

func (k itemKey) isDiscountedWith(on release) bool {
	isOfDate := k.date == on.date || k.date == "" || on.date == ""
	return !k.isSearches && (on.name == "" || k.name == on.name && isOfDate)
}
