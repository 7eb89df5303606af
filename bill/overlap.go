package bill

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// This file finds the usage that two pages both have. The entries of one page always add up.

// findRepeats returns the entries whose usage another page has too. It fails if that cannot be told.
func findRepeats(pages []*page) (map[*entry]bool, error) {
	if len(pages) <= 1 {
		return nil, nil
	}
	repeats, err := outdated(pages)
	if err != nil {
		return nil, err
	}
	all, kept := partsOf(pages, repeats), newIndex(pages)
	var twins []clash
	for _, p := range all.inOrder() {
		first, other := kept.firstClash(p)
		if other == nil {
			kept.add(p)
			continue
		}
		if !p.equals(all[other.page][p.period]) || !kept.holdsAll(p) {
			return nil, overlapOf(other, first)
		}
		for _, e := range p.entries {
			repeats[e] = true
		}
		twins = append(twins, clash{other, first})
	}
	return repeats, all.checkTwins(twins)
}

// clash is two entries that may be the same usage.
type clash struct{ earlier, later *entry }

// checkTwins refuses pages that are equal in one period and differ in another, since two accounts may run the same small job.
func (all parts) checkTwins(twins []clash) error {
	checked := map[[2]*page]bool{}
	for _, t := range twins {
		a, b := t.earlier.page, t.later.page
		if !checked[[2]*page{a, b}] && !isOneAccount(a, b) && !all.agree(a, b) {
			return overlapOf(t.earlier, t.later)
		}
		checked[[2]*page{a, b}] = true
	}
	return nil
}

func isOneAccount(a, b *page) bool { return a.account != "" && a.account == b.account }

func overlapOf(a, b *entry) error {
	both := fmt.Sprintf("%s and %s both bill %.60q at %s", a.place(), b.place(), cmp.Or(a.Model, b.Model, "all models"), b.Start.Format(time.RFC3339))
	if isOneAccount(a.page, b.page) {
		return fmt.Errorf("%s for the account %.60q, and neither is a later export of the other: group both in the same way, or leave one out", both, a.page.account)
	}
	settle := "leave one out, or name the account of each file with --bill-of ACCOUNT=FILE, or in Go with bill.ReadAccounts"
	if a.page.path == b.page.path {
		settle = "keep them in separate files, and then " + settle
	}
	return fmt.Errorf("%s: %w: %s", both, ErrOverlap, settle)
}

// outdated returns the entries of a given account for which another of its pages has as much, or more.
func outdated(pages []*page) (map[*entry]bool, error) {
	old, latest := map[*entry]bool{}, map[lineKey]*version{}
	for _, p := range pages {
		for _, v := range versionsOf(p) {
			earlier := latest[v.lineKey]
			switch {
			case earlier == nil:
				latest[v.lineKey] = v
				continue
			case earlier.holds(v):
				earlier = v
			case v.holds(earlier):
				latest[v.lineKey] = v
			default:
				return nil, overlapOf(earlier.entries[0], v.entries[0])
			}
			for _, e := range earlier.entries {
				old[e] = true
			}
		}
	}
	return old, nil
}

// lineKey is the same for a line in each export of an account.
type lineKey struct {
	period
	model, scope string
}

// version is a line as one page has it.
type version struct {
	lineKey
	entries []*entry
	tokens  pair
}

func (v *version) holds(w *version) bool {
	return v.tokens[0] >= w.tokens[0] && v.tokens[1] >= w.tokens[1]
}

// versionsOf returns none for a page whose account is not given.
func versionsOf(p *page) (list []*version) {
	if p.account == "" {
		return nil
	}
	byKey := map[lineKey]*version{}
	for _, e := range p.entries {
		key := lineKey{periodOfLine(&e.Line), e.Model, fmt.Sprintf("%q", e.scope)}
		if byKey[key] == nil {
			byKey[key] = &version{lineKey: key}
			list = append(list, byKey[key])
		}
		byKey[key].entries = append(byKey[key].entries, e)
		byKey[key].tokens.add(e.figures(), 1)
	}
	return list
}

// part is the usage that one page has for one period.
type part struct {
	page *page
	period
	entries []*entry
	// number is its place among all parts, as they were given.
	number int
}

// totals returns its tokens by the undated name of each model.
func (p *part) totals() map[string]pair {
	totals := map[string]pair{}
	for _, e := range p.entries {
		name := e.undatedModel()
		total := totals[name]
		total.add(e.figures(), 1)
		totals[name] = total
	}
	return totals
}

func (p *part) equals(q *part) bool { return q != nil && maps.Equal(p.totals(), q.totals()) }

type parts map[*page]map[period]*part

func partsOf(pages []*page, leftOut map[*entry]bool) parts {
	all, number := parts{}, 0
	for _, p := range pages {
		all[p] = map[period]*part{}
		for _, e := range p.entries {
			if e.figures() == (pair{}) || leftOut[e] {
				continue
			}
			at := periodOfLine(&e.Line)
			if all[p][at] == nil {
				number++
				all[p][at] = &part{page: p, period: at, number: number}
			}
			all[p][at].entries = append(all[p][at].entries, e)
		}
	}
	return all
}

// inOrder returns them by time. A provider's export comes before a plain CSV, so that it is the one that is kept.
func (all parts) inOrder() (list []*part) {
	for _, ofPage := range all {
		list = slices.AppendSeq(list, maps.Values(ofPage))
	}
	slices.SortFunc(list, func(a, b *part) int {
		return cmp.Or(cmp.Compare(a.start, b.start), strings.Compare(b.entries[0].Provider, a.entries[0].Provider), cmp.Compare(a.number, b.number))
	})
	return list
}

// agree reports whether two pages are equal in each period in which both have usage.
func (all parts) agree(a, b *page) bool {
	if len(all[a]) > len(all[b]) {
		a, b = b, a
	}
	for at, p := range all[a] {
		if q := all[b][at]; q != nil && !p.equals(q) {
			return false
		}
	}
	return true
}
