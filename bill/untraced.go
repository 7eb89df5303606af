package bill

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/genaiusage/genaiusage"
)

// Untraced is usage that was billed and never traced.
type Untraced struct {
	// Owner is as in [Row]. A span does not name its key, so where the figures do not tell
	// whose tokens are missing, it lists the owners that they may be of, with "or".
	Owner string           `json:"owner"`
	Usage genaiusage.Usage `json:"usage"`
	// USD is what the tokens cost at the rates of [WithPrices], as far as they have any.
	USD *float64 `json:"usd,omitempty"`
}

// share is some tokens of a line, and their cost.
type share struct {
	owner  string
	tokens pair
	usd    float64
}

func (r *Reconciler) untracedOf(rows []*row, checks []Check) (list []Untraced) {
	byOwner := map[string]share{}
	for i, row := range rows {
		for _, s := range r.missingShares(row, &checks[i]) {
			byOwner[s.owner] = s.plus(byOwner[s.owner])
		}
	}
	for _, s := range byOwner {
		u := Untraced{Owner: s.owner, Usage: s.tokens.usage()}
		if s.usd > 0 {
			u.USD = rounded(s.usd)
		}
		list = append(list, u)
	}
	if !slices.ContainsFunc(list, func(u Untraced) bool { return u.Owner != "" }) {
		return nil
	}
	slices.SortFunc(list, func(a, b Untraced) int {
		x, y := byOwner[a.Owner], byOwner[b.Owner]
		return cmp.Or(cmp.Compare(y.usd, x.usd), cmp.Compare(y.tokens.size(), x.tokens.size()), cmp.Compare(a.Owner, b.Owner))
	})
	return list
}

func (s share) plus(t share) share {
	s.tokens.add(t.tokens, 1)
	s.usd += t.usd
	return s
}

func (p pair) size() float64 { return p[0] + p[1] }

// missingShares returns the owners whose tokens come to the gap of a line, or else the gap itself if nothing explains it.
func (r *Reconciler) missingShares(row *row, c *Check) []share {
	gap := pair{max(row.line.Input.Gap(), 0), max(row.line.Output.Gap(), 0)}
	if !c.Mismatch || gap.size() == 0 {
		return nil
	}
	owners := r.sharesOf(row)
	if c.Verdict == genaiusage.BillNeverTraced {
		return owners
	}
	if some := addingUpTo(owners, gap); some != nil && len(some) < len(owners) {
		return some
	}
	if c.Verdict != genaiusage.BillUnexplained {
		return nil
	}
	all := sumOf(owners)
	var names []string
	for _, s := range owners {
		names = append(names, s.owner)
	}
	if len(names) > mostOwners {
		names = append(names[:mostOwners], "others")
	}
	return []share{{strings.Join(names, " or "), gap, all.usd * gap.size() / all.tokens.size()}}
}

// mostOwners bounds the owners in one name.
const mostOwners = 3

// sharesOf returns the usage of each owner on a line, by name.
func (r *Reconciler) sharesOf(of *row) []share {
	byOwner := map[string]share{}
	for _, row := range of.billedRows() {
		s := share{owner: row.Owner, tokens: pair{float64(row.Charge.Input), float64(row.Charge.Output)}}
		if of.usd != nil {
			s.usd, _ = r.prices.Price(row.Charge)
		}
		byOwner[s.owner] = s.plus(byOwner[s.owner])
	}
	return slices.SortedFunc(maps.Values(byOwner), func(a, b share) int { return cmp.Compare(a.owner, b.owner) })
}

// closeness is the share of a gap by which owners may miss it. Among many, some would come near it by chance.
const closeness = 0.002

// mostToCombine bounds the owners of which every pair and triple is tried.
const mostToCombine = 40

func (p pair) isCloseTo(gap pair) bool {
	return math.Abs(p[0]-gap[0]) <= closeness*gap[0] && math.Abs(p[1]-gap[1]) <= closeness*gap[1]
}

// addingUpTo returns the fewest owners whose input and output both come to a gap: up to three, or all but one.
func addingUpTo(owners []share, gap pair) []share {
	for n := 1; n == 1 || n <= 3 && len(owners) <= mostToCombine; n++ {
		if some := choose(n, owners, share{}, gap); some != nil {
			return some
		}
	}
	all := sumOf(owners).tokens
	for i, s := range owners {
		if rest := (pair{all[0] - s.tokens[0], all[1] - s.tokens[1]}); rest.isCloseTo(gap) {
			return slices.Delete(slices.Clone(owners), i, i+1)
		}
	}
	return nil
}

// choose returns n owners that come to a gap together with those which have been chosen.
func choose(n int, owners []share, chosen share, gap pair) []share {
	for i, s := range owners {
		with := chosen.plus(s)
		if n == 1 && with.tokens.isCloseTo(gap) {
			return []share{s}
		}
		if n == 1 {
			continue
		}
		if rest := choose(n-1, owners[i+1:], with, gap); rest != nil {
			return append(rest, s)
		}
	}
	return nil
}

func sumOf(shares []share) (sum share) {
	for _, s := range shares {
		sum = sum.plus(s)
	}
	return sum
}
