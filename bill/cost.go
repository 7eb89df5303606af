package bill

import (
	"cmp"
	"math"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/reconcile"
)

// priceOf prices what was billed. A line does not say which of its calls were large enough for a higher
// rate, so it takes over whatever the traced calls cost beyond the lowest.
func (r *Reconciler) priceOf(row *row) *float64 {
	if r.prices == nil || row.billed == nil || row.name == "" {
		return nil
	}
	scaled, counted := &row.calls.scaled, row.calls.estimate().usage()
	counted.CacheRead, counted.CacheWrite = genaiusage.Tokens(reconcile.Round(scaled.cache.Read)), genaiusage.Tokens(reconcile.Round(scaled.cache.Write))
	lowest, withLifetimes, ok := r.priceLines(row.billed, &counted)
	if !ok {
		return nil
	}
	lowestOfTraced, ok := r.price(&row.billed[0], counted, 0)
	if isPriced := ok && lowestOfTraced > 0 && row.calls.shown.Cost.UnpricedCalls == 0; !isPriced {
		return rounded(max(lowest, withLifetimes))
	}
	// If less was billed than was traced, only that share of the surcharge was.
	surcharge := (scaled.usd - lowestOfTraced) * min(lowest/lowestOfTraced, 1)
	if withLifetimes > lowest {
		return rounded(max(lowest+surcharge, withLifetimes))
	}
	return rounded(lowest + surcharge)
}

// priceLines returns what lines cost at the lowest rates, and again with each cache write at the rate of its lifetime.
func (r *Reconciler) priceLines(lines []Line, counted *genaiusage.Usage) (lowest, withLifetimes float64, ok bool) {
	for i := range lines {
		l := &lines[i]
		billed := withCacheOf(l.Usage, counted)
		usd, ok := r.price(l, billed, 0)
		if !ok {
			return 0, 0, false
		}
		long, _ := r.price(l, billed, l.LongCacheWrite)
		lowest, withLifetimes = lowest+usd, withLifetimes+long
	}
	return lowest, withLifetimes, true
}

// withCacheOf gives a bill that lists no cache the same share of it as the traced calls have.
func withCacheOf(billed genaiusage.Usage, counted *genaiusage.Usage) genaiusage.Usage {
	share := float64(number(billed.Input)) / float64(max(number(counted.Input), 1))
	scale := func(c genaiusage.Count) genaiusage.Count {
		return genaiusage.Tokens(reconcile.Round(share * float64(number(c))))
	}
	billed.CacheRead, billed.CacheWrite = cmp.Or(billed.CacheRead, scale(counted.CacheRead)), cmp.Or(billed.CacheWrite, scale(counted.CacheWrite))
	return billed
}

func (r *Reconciler) price(l *Line, u genaiusage.Usage, longCacheWrite int64) (usd float64, ok bool) {
	return r.prices.Price(genaiusage.Charge{
		Provider: l.Provider, Model: l.Model, At: l.Start, IsTotal: true,
		Input: number(u.Input), Output: number(u.Output), CacheRead: number(u.CacheRead), CacheWrite: number(u.CacheWrite), LongCacheWrite: longCacheWrite,
	})
}

// rounded drops the noise of a sum.
func rounded(usd float64) *float64 {
	usd = math.Round(max(usd, 0)*1e9) / 1e9
	return &usd
}
