package tracefile

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tidwall/gjson"
)

// This file finds out whether an input has every page of a backend's list.

// page is what an answer says of its place in a list.
type page struct {
	// number counts from 1 to total. Both are zero where pages are linked by cursors.
	number, total int
	hasCursor     bool
	line          int
}

func readCursor(o *object, v gjson.Result) { o.page = &page{hasCursor: v.Str != ""} }

// readPaging reads Langfuse's meta, which on the last page of its v2 API is empty.
func readPaging(o *object, meta gjson.Result) {
	if o.page == nil && meta.IsObject() {
		o.page = &page{number: int(meta.Get("page").Int()), total: int(meta.Get("totalPages").Int()), hasCursor: meta.Get("cursor").Str != ""}
	}
}

// pages is those that an input has had so far.
type pages struct {
	// numbers holds the pages of each numbered list, by their total.
	numbers map[int]map[int]bool
	last    page
}

func (ps *pages) add(p page) {
	ps.last = p
	if p.number < 1 || p.total < 2 {
		return
	}
	if ps.numbers == nil {
		ps.numbers = map[int]map[int]bool{}
	}
	if ps.numbers[p.total] == nil {
		ps.numbers[p.total] = map[int]bool{}
	}
	ps.numbers[p.total][p.number] = true
}

const joinPages = "fetch them all, and join them in one file, in their order"

// missing returns an error about the first page that is known to be missing.
func (ps *pages) missing() error {
	if ps.last.hasCursor {
		return errors.New("the export says that it has more pages: " + joinPages)
	}
	for _, total := range slices.Sorted(maps.Keys(ps.numbers)) {
		for number := 1; number <= total; number++ {
			if !ps.numbers[total][number] {
				return fmt.Errorf("the export has more pages, %d in all, and this file lacks page %d: %s", total, number, joinPages)
			}
		}
	}
	return nil
}

func (r *reading) noteMissingPages() error {
	err := r.pages.missing()
	if err == nil {
		return nil
	}
	return r.skip(problem{line: r.pages.last.line, err: err, ofTraces: true})
}
