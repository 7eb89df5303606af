package main

import (
	"slices"

	"github.com/genaiusage/genaiusage"
)

// habit is what a scope does with a part of its usage.
type habit uint8

const (
	unproven habit = iota
	leavesOut
	holds
)

// part is a count that a scope may leave out of the input or the output.
type part struct {
	name string
	// of returns the part, and whole what it belongs in.
	of, whole func(genaiusage.Usage) genaiusage.Count
	// scopes returns the lists that declare that the part is left out, and that it is held.
	scopes func(*declarations) (exclusive, inclusive *[]string)
}

var parts = []*part{{
	name: "cache",
	of: func(u genaiusage.Usage) genaiusage.Count {
		return genaiusage.Tokens(number(u.CacheRead) + number(u.CacheWrite))
	},
	whole:  func(u genaiusage.Usage) genaiusage.Count { return u.Input },
	scopes: func(d *declarations) (_, _ *[]string) { return &d.CacheExclusive, &d.CacheInclusive },
}, {
	name:   "reasoning",
	of:     func(u genaiusage.Usage) genaiusage.Count { return u.Reasoning },
	whole:  func(u genaiusage.Usage) genaiusage.Count { return u.Output },
	scopes: func(d *declarations) (_, _ *[]string) { return &d.ReasoningExclusive, &d.ReasoningInclusive },
}}

// number takes what is absent for zero.
func number(c genaiusage.Count) int64 {
	n, _ := c.Value()
	return n
}

// witnesses returns the records that can show a habit: the part was billed, and they state its whole.
func (p *part) witnesses(records []record) []record {
	return slices.DeleteFunc(slices.Clone(records), func(r record) bool {
		_, isStated := p.whole(r.shown).Value()
		// A span can be right with other figures than the bill's, if they are the provider's own block. Its scope's other spans may not be like that.
		isRawBlock := !r.differs && p.whole(r.shown) != p.whole(r.billed)
		return !isStated || isRawBlock || number(p.of(r.billed)) == 0
	})
}

// habitOf returns the habit that every witness shows. A scope may treat each provider differently, and then has none.
func (p *part) habitOf(records []record) habit {
	var shown []habit
	for _, r := range p.witnesses(records) {
		shown = append(shown, p.habitIn(&r))
	}
	if shown = slices.Compact(shown); len(shown) == 1 {
		return shown[0]
	}
	return unproven
}

func (p *part) habitIn(r *record) habit {
	switch number(p.whole(r.billed)) - number(p.whole(r.shown)) {
	case 0:
		return holds
	case number(p.of(r.billed)):
		return leavesOut
	}
	return unproven
}

// declarations is the habits among the keys of the settings.
type declarations struct {
	CacheExclusive     []string `json:"cache_exclusive_scopes,omitempty"`
	CacheInclusive     []string `json:"cache_inclusive_scopes,omitempty"`
	ReasoningExclusive []string `json:"reasoning_exclusive_scopes,omitempty"`
	ReasoningInclusive []string `json:"reasoning_inclusive_scopes,omitempty"`
}

func declarationsOf(k *genaiusage.Keys) declarations {
	return declarations{k.CacheExclusiveScopes, k.CacheInclusiveScopes, k.ReasoningExclusiveScopes, k.ReasoningInclusiveScopes}
}

func (d declarations) keys() genaiusage.Keys {
	return genaiusage.Keys{
		CacheExclusiveScopes: d.CacheExclusive, CacheInclusiveScopes: d.CacheInclusive,
		ReasoningExclusiveScopes: d.ReasoningExclusive, ReasoningInclusiveScopes: d.ReasoningInclusive,
	}
}

// has reports whether the scope is declared either way.
func (d declarations) has(scope string, p *part) bool {
	exclusive, inclusive := p.scopes(&d)
	return slices.Contains(*exclusive, scope) || slices.Contains(*inclusive, scope)
}

// with returns a copy that also declares this.
func (d declarations) with(scope string, p *part, h habit) declarations {
	list, inclusive := p.scopes(&d)
	if h == holds {
		list = inclusive
	}
	*list = append(slices.Clip(*list), scope)
	return d
}
