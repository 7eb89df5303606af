package reconcile

import (
	"cmp"
	"math"
	"slices"
)

// Cents rounds dollars to the cent.
func Cents(usd float64) float64 { return fromCents(math.Round(usd * 100)) }

// fromCents adds zero, since JSON would show a negative one.
func fromCents(cents float64) float64 { return cents/100 + 0 }

// Apportion rounds the parts of a total to the cent, so that they still add up to it. Those that were rounded the furthest take up the difference.
func Apportion(total float64, parts ...*float64) {
	missing := math.Round(total * 100)
	for _, usd := range parts {
		missing -= math.Round(*usd * 100)
	}
	step := math.Copysign(1, missing)
	loss := func(usd *float64) float64 { return step * (*usd*100 - math.Round(*usd*100)) }
	for i, usd := range slices.SortedStableFunc(slices.Values(parts), func(a, b *float64) int { return cmp.Compare(loss(b), loss(a)) }) {
		cents := math.Round(*usd * 100)
		if float64(i) < math.Abs(missing) {
			cents += step
		}
		*usd = fromCents(cents)
	}
}
