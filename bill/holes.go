package bill

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"
)

// paging is what an answer of an API says of its place among the pages of an export.
type paging struct {
	provider string
	hasMore  bool
	// periods has those of its buckets, in order. The usage APIs list idle ones too, so each starts where the last one ends.
	// It is nil for Anthropic's analytics, whose rows have no order.
	periods []period
	// digest tells a page that was given twice.
	digest [sha256.Size]byte
}

// seam is where one page of an export ends, and the next begins.
type seam struct {
	account, provider string
	at                int64
}

// findHole says which part of an API's export is missing, if any is.
func findHole(pages []*page) string {
	pages = slices.DeleteFunc(slices.Clone(pages), func(p *page) bool { return p.paging == nil })
	for _, p := range pages {
		periods := p.paging.periods
		for i := 1; i < len(periods); i++ {
			if periods[i].start > periods[i-1].end {
				return missingFrom(p, periods[i-1].end)
			}
		}
	}
	if p := withoutNextPage(pages); p != nil {
		return missingFrom(p, p.paging.end())
	}
	if lacksLastPage(pages) {
		return "A page of the export says that there is more. Fetch the next page, and give it too."
	}
	return ""
}

func (p *paging) end() int64 { return p.periods[len(p.periods)-1].end }

func missingFrom(p *page, at int64) string {
	export := "The export"
	if p.path != "" {
		export += fmt.Sprintf(" in %q", p.path)
	}
	return export + " lacks the page that starts at " + time.Unix(at, 0).UTC().Format(time.RFC3339) + ". Fetch it, and give it too."
}

// withoutNextPage returns a page that says that there is more, where no page goes on from its end.
// One page can follow only one other, so the pages of a second account do not fill the hole.
func withoutNextPage(pages []*page) *page {
	starts, emptyEnds := map[seam]int{}, 0
	var open []*page
	for _, p := range pages {
		switch paging := p.paging; {
		case paging.periods != nil:
			starts[seam{p.account, paging.provider, paging.periods[0].start}]++
			if paging.hasMore {
				open = append(open, p)
			}
		case len(p.entries) == 0 && !paging.hasMore:
			emptyEnds++
		}
	}
	var stranded []*page
	seen := map[[sha256.Size]byte]bool{}
	for _, p := range open {
		next := seam{p.account, p.paging.provider, p.paging.end()}
		switch {
		case seen[p.paging.digest]:
		case starts[next] > 0:
			starts[next]--
		default:
			stranded = append(stranded, p)
		}
		seen[p.paging.digest] = true
	}
	// An export may end in an empty page, which has no time.
	if len(stranded) <= emptyEnds {
		return nil
	}
	return slices.MinFunc(stranded, func(a, b *page) int { return cmp.Compare(a.paging.end(), b.paging.end()) })
}

// lacksLastPage is for pages without buckets, of which only the last can be told from the others.
func lacksLastPage(pages []*page) bool {
	type export struct {
		account  string
		hasCosts bool
	}
	ended, endedUnordered := map[string]bool{}, map[export]bool{}
	for _, p := range pages {
		if !p.paging.hasMore {
			ended[p.account] = true
		}
		for _, hasCosts := range []bool{p.hasCosts, p.hasCosts || len(p.entries) == 0} {
			if !p.paging.hasMore && p.paging.periods == nil {
				endedUnordered[export{p.account, hasCosts}] = true
			}
		}
	}
	return slices.ContainsFunc(pages, func(p *page) bool {
		isEnded := endedUnordered[export{p.account, p.hasCosts}] || len(p.entries) == 0 && ended[p.account]
		return p.paging.hasMore && p.paging.periods == nil && !isEnded
	})
}
