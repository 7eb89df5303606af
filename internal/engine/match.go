package engine

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
)

// keyed is a node with the key that it is sorted into buckets by.
type keyed struct {
	key uint64
	*node
}

// population is what may have a twin in another trace.
type population struct {
	responses []keyed
	adrift    []*node
	layered   []*traceState // those whose calls come from several scopes
}

func (p *population) add(t *traceState) {
	for _, n := range t.calls {
		if n.key != 0 {
			p.responses = append(p.responses, keyed{n.key, n})
		}
		if n.is(adrift) {
			p.adrift = append(p.adrift, n)
		}
	}
}

// buckets calls visit on each set of two or more items with one key, in end
// order. It reorders items.
func buckets(items []keyed, visit func([]*node)) {
	if len(items) < 2 {
		return
	}
	// Most keys are unique, and a bitmap finds that out faster than a sort.
	size := bits.Len(uint(len(items))) + 4
	seen := make([]uint64, 2<<max(size-6, 0))
	slot := func(key uint64) (word int, bit uint64) {
		h := key * 0x9e3779b97f4a7c15 >> (64 - size)
		return 2 * int(h/64), 1 << (h % 64)
	}
	for _, item := range items {
		word, bit := slot(item.key)
		seen[word+1] |= seen[word] & bit
		seen[word] |= bit
	}
	items = slices.DeleteFunc(items, func(item keyed) bool {
		word, bit := slot(item.key)
		return seen[word+1]&bit == 0
	})
	slices.SortFunc(items, func(a, b keyed) int { return cmp.Compare(a.key, b.key) })
	var sets [][]*node
	for len(items) > 0 {
		size := 1
		for size < len(items) && items[size].key == items[0].key {
			size++
		}
		if size > 1 {
			set := make([]*node, size)
			for i := range set {
				set[i] = items[i].node
			}
			slices.SortFunc(set, byEnd)
			sets = append(sets, set)
		}
		items = items[size:]
	}
	// Hashes differ from run to run, so their order must not show.
	slices.SortFunc(sets, func(a, b []*node) int { return byEnd(a[0], b[0]) })
	for _, set := range sets {
		visit(set)
	}
}

// bucketsBy is like buckets, and passes over a node whose key is zero.
func bucketsBy(list []*node, key func(*node) uint64, visit func([]*node)) {
	items := make([]keyed, 0, len(list))
	for _, n := range list {
		if k := key(n); k != 0 {
			items = append(items, keyed{k, n})
		}
	}
	buckets(items, visit)
}

func outputOf(n *node) uint64 {
	f := n.full()
	return uint64(cmp.Or(f[figure.Output], f[figure.Input]))
}

func callIDOf(n *node) uint64 { return n.callID }

// maxLayers is how many groups one record may join in a sweep.
const maxLayers = 4

// sweep pairs each record of list with those before it.
func (j *judge) sweep(list []*node, least evidence) {
	for i := 1; i < len(list); i++ {
		for range maxLayers {
			if j.pair(list[i], list[:i], least) == nil {
				break
			}
		}
	}
}

func severalScopes(list []*node) bool {
	return slices.ContainsFunc(list, func(n *node) bool { return n.Scope != list[0].Scope })
}

// pairWithin joins the records of one trace that are one call or one execution,
// on the best evidence first.
func (a *Analysis) pairWithin(t *traceState, all *population) {
	for _, n := range t.tools {
		if h := n.home(); h != nil && isToolLayer(h, n) {
			join(h, n)
		}
	}
	calls, tools := severalScopes(t.calls), a.toolScopes && severalScopes(t.tools)
	if calls {
		all.layered = append(all.layered, t)
	}
	for _, least := range [...]evidence{sameID, simultaneous, strong} {
		if calls {
			a.sweepTrace(t.calls, least, outputOf)
		}
		if tools {
			a.sweepTrace(t.tools, least, callIDOf)
		}
	}
}

func (a *Analysis) sweepTrace(list []*node, least evidence, key func(*node) uint64) {
	if len(list) > maxPeers {
		bucketsBy(list, key, func(set []*node) { a.sweep(set, least) })
	}
	a.sweep(list, least)
}

// isToolLayer reports whether inner is outer seen by another layer, as with an
// MCP client and server. A framework may put a prefix on an MCP tool's name.
func isToolLayer(outer, inner *node) bool {
	if outer.role != dialect.Tool || conflict(outer.callID, inner.callID) {
		return false
	}
	if !conflict(outer.subject, inner.subject) {
		return true
	}
	return inner.has(dialect.MCP) && strings.Contains(outer.labels.tool, inner.labels.tool)
}

// pairAcross joins records by id, whatever their traces, and then on the weaker
// evidence, which must not take a record from a better match.
func (a *Analysis) pairAcross(all *population) {
	buckets(all.responses, func(set []*node) {
		a.sweep(set, sameID)
		a.sweep(set, weak)
	})
	var calls, tools []*node
	for _, t := range a.traces {
		if len(all.adrift) > 0 {
			calls = append(calls, t.calls...)
		}
		if a.toolScopes {
			tools = append(tools, t.tools...)
		}
	}
	bucketsBy(tools, callIDOf, func(set []*node) { a.sweep(set, sameID) })
	for _, t := range all.layered {
		a.sweepTrace(t.calls, agreeing, outputOf)
	}
	if severalScopes(calls) {
		bucketsBy(calls, outputOf, func(set []*node) { a.sweep(set, agreeing) })
	}
	for _, t := range all.layered {
		a.sweepTrace(t.calls, weak, outputOf)
	}
}
