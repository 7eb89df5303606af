package main

import (
	"cmp"
	_ "embed" // for the captured scopes
	"maps"
	"slices"
	"strings"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/receiptspan"
)

// capturedScopes has a line for each scope that records usage in a captured case of the corpus. A test writes it.
//
//go:embed captured.txt
var capturedScopes string

// unverified is the calls of one scope and provider that rest on no response.
type unverified struct {
	Scope    string           `json:"scope"`
	Provider string           `json:"provider"`
	Calls    int              `json:"calls"`
	Usage    genaiusage.Usage `json:"usage"`
	Unknown  int              `json:"unknown_calls,omitempty"`
	// IsCaptured is whether the rules have been held to a bill for this scope.
	IsCaptured bool `json:"captured"`
}

type unverifiedCalls map[[2]string]*unverified

func (all unverifiedCalls) add(c *genaiusage.Call) {
	// What only may be a call, such as an agent's excess, is in the report as unresolved.
	if c.Verified || c.Usage == (genaiusage.Usage{}) && !c.Unknown && c.Model == "" {
		return
	}
	key := [2]string{c.Span.Scope, c.Provider}
	u := all[key]
	if u == nil {
		u = &unverified{Scope: c.Span.Scope, Provider: c.Provider, IsCaptured: isCaptured(c.Span.Scope)}
		all[key] = u
	}
	u.Calls, u.Usage = u.Calls+1, u.Usage.Plus(sides(c.Usage))
	if c.Unknown {
		u.Unknown++
	}
}

func isCaptured(scope string) bool {
	return scope == receiptspan.Scope || slices.Contains(strings.Split(strings.TrimSpace(capturedScopes), "\n"), scope)
}

func (all unverifiedCalls) largestFirst() []*unverified {
	return slices.SortedFunc(maps.Values(all), func(a, b *unverified) int {
		return cmp.Or(cmp.Compare(size(b.Usage), size(a.Usage)), cmp.Compare(a.Scope, b.Scope), cmp.Compare(a.Provider, b.Provider))
	})
}

// uncapturedScopes returns each scope once, in the order of the list.
func uncapturedScopes(list []*unverified) (scopes []string) {
	seen := map[string]bool{}
	for _, u := range list {
		if !u.IsCaptured && !seen[u.Scope] {
			scopes, seen[u.Scope] = append(scopes, u.Scope), true
		}
	}
	return scopes
}
