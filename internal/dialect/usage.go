package dialect

import (
	"cmp"
	"strings"

	"go.opentelemetry.io/otel/attribute"

	"github.com/genaiusage/genaiusage/internal/figure"
)

// readUsage takes the span's figure and brings it to the convention.
func (t *Table) readUsage(a *Attributes, f *Fact, names *Names) {
	disjoint := a.readBlocks(f.Role)
	n := &a.numbers
	f.Shown, f.Standard = a.shown(f), a.standard
	switch {
	case !f.Shown.Any():
		a.readAggregated(f)
	case f.Has(Unbilled):
	case f.Shown.Size()+n[cacheRead].N()+n[cacheWrite].N()+n[reasoning].N()+n[outsideReasoning].N() == 0:
		f.Flags, f.Gap = f.Flags|Zeros, n[total].N()
	default:
		f.Usage = figure.Figure{f.Shown.In, f.Shown.Out, n[cacheRead], n[cacheWrite], cmp.Or(n[reasoning], n[outsideReasoning])}
		cacheOutside := f.Usage.Cache() > 0 && (disjoint || t.leavesOutCache(names))
		a.bringPartsInside(f, cacheOutside, disjoint || n[outsideReasoning].OK())
	}
}

func (a *Attributes) shown(f *Fact) figure.Pair {
	n := &a.numbers
	shown := figure.Pair{In: n[input], Out: n[output]}
	if f.Has(Embedding) {
		shown.In = cmp.Or(shown.In, n[total])
	}
	if shown.In.OK() {
		shown.Out = cmp.Or(shown.Out, n[textOutput])
	}
	return shown
}

func (a *Attributes) readAggregated(f *Fact) {
	n := &a.numbers
	f.Usage[input], f.Usage[output] = figure.Positive(n[aggregatedInput].N()), figure.Positive(n[aggregatedOutput].N())
	if f.Usage.Any() {
		f.Flags |= Aggregated
	} else {
		f.Gap = n[total].N()
	}
}

func (t *Table) leavesOutCache(n *Names) bool {
	for i := range t.habits {
		if h := &t.habits[i]; h.scope == n.Scope && strings.Contains(n.Model, h.model) && strings.Contains(n.Provider, h.provider) {
			return true
		}
	}
	return false
}

// bringPartsInside weighs the evidence on cache and reasoning, strongest first,
// and corrects the usage of f.
func (a *Attributes) bringPartsInside(f *Fact, cacheOutside, reasoningOutside bool) {
	n, u := &a.numbers, &f.Usage
	cache, thoughts := newPart(u[input], u.Cache()), newPart(u[output], u[reasoning].N())
	cache.proveByRest(n[uncachedInput])
	cache.proved = false // a breakdown tells of this span, not of its scope's habit
	thoughts.proveByRest(n[textOutput])
	if cacheOutside {
		cache.assumeOutside()
	}
	sum := a.totalLessExtras(cache.whole + thoughts.whole)
	if sum > 0 {
		proveByTotal(sum, &cache, &thoughts)
	}
	if reasoningOutside {
		thoughts.assumeOutside()
	}
	cache.proveBySize()
	thoughts.proveBySize()
	f.Flags |= cache.flags(CacheOutside, CacheUnsettled) | thoughts.flags(ReasoningOutside, ReasoningUnsettled)

	in, out := cache.with(cache.times), thoughts.with(thoughts.times)
	f.Gap = max(sum-in-out, 0)
	overTotal := sum > 0 && sum < min(in, cache.whole-cache.size)+min(out, thoughts.whole)
	if overTotal || a.exceedsMaxTokens(out-thoughts.size) {
		f.Flags |= Suspect
	}
	if u[input].OK() {
		u[input] = figure.Of(in).Plus(n[extraInput])
	}
	if u[output].OK() {
		u[output] = figure.Of(out).Plus(n[extraOutput])
	}
}

// totalLessExtras returns the span's total without what is billed on top, which
// the total may or may not hold.
func (a *Attributes) totalLessExtras(shown int64) int64 {
	n := &a.numbers
	sum := n[total].N()
	return max(sum-n[extraInput].N()-n[extraOutput].N(), min(sum, shown))
}

func (a *Attributes) exceedsMaxTokens(text int64) bool {
	limit := a.numbers[maxTokens].N()
	return limit > 0 && a.numbers[choices].N() <= 1 && text > limit
}

// Append appends the counters of f that are present, under the given keys.
func Append(list []attribute.KeyValue, keys *[figure.Counters]attribute.Key, f *figure.Figure) []attribute.KeyValue {
	for i, c := range f {
		if c.OK() {
			list = append(list, keys[i].Int64(c.N()))
		}
	}
	return list
}
