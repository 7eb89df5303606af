package bill

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/modelname"
)

// page is one answer of an API, or one CSV file.
type page struct {
	lines   []Line
	hasMore bool
	// isUnordered is whether its rows need not be in order of time.
	isUnordered bool
}

// join makes one bill of pages.
func join(pages []page) (Bill, error) {
	var accounts accounts
	for i := range pages {
		pages[i].lines = merged(pages[i].lines)
		accounts.add(pages[i].lines)
	}
	b := Bill{Lines: withoutRetyped(merged(accounts.lines)), Incomplete: lacksAPage(pages)}
	if !slices.ContainsFunc(b.Lines, func(l Line) bool { return l.size() > 0 }) {
		return Bill{}, errors.New("bill: the export has no tokens in any period")
	}
	return b, checkPeriods(b.Lines)
}

func compareLines(a, b Line) int {
	return cmp.Or(a.Start.Compare(b.Start), a.End.Compare(b.End), cmp.Compare(a.Provider, b.Provider), cmp.Compare(b.Model, a.Model))
}

// merged adds up the rows of each period and model, and keeps one without usage only for an idle period.
func merged(rows []Line) (lines []Line) {
	slices.SortStableFunc(rows, compareLines)
	for _, row := range rows {
		if len(lines) > 0 {
			last := &lines[len(lines)-1]
			if compareLines(*last, row) == 0 {
				last.Usage, last.LongCacheWrite = last.Usage.Plus(row.Usage), last.LongCacheWrite+row.LongCacheWrite
				continue
			}
		}
		lines = append(lines, row)
	}
	var before Line
	return slices.DeleteFunc(lines, func(l Line) bool {
		isNeedless := l.size() == 0 && l.Model == "" && l.Provider == before.Provider && l.Start.Equal(before.Start) && l.End.Equal(before.End)
		before = l
		return isNeedless
	})
}

// accounts holds the lines of pages, without those that are exported twice.
type accounts struct {
	lines []Line
	// first has the position of the first line of each period and model.
	first map[lineKey]int
}

type lineKey struct {
	start, end      int64
	provider, model string
}

func keyOf(l *Line) lineKey { return lineKey{l.Start.Unix(), l.End.Unix(), l.Provider, l.Model} }

// add takes a page to be of an account that it has, if half of the lines that they share are the same.
// The others then differ because the later export was made when more had been billed.
func (a *accounts) add(lines []Line) {
	if a.first == nil {
		a.first = map[lineKey]int{}
	}
	isRepeat := a.repeats(lines)
	for _, l := range lines {
		i, isShared := a.first[keyOf(&l)]
		switch {
		case l.size() == 0 || isShared && !isRepeat:
			a.lines = append(a.lines, l)
		case !isShared:
			a.first[keyOf(&l)], a.lines = len(a.lines), append(a.lines, l)
		case l.size() > a.lines[i].size():
			a.lines[i] = l
		}
	}
}

func (a *accounts) repeats(lines []Line) bool {
	shared, same := 0, 0
	for _, l := range lines {
		if i, ok := a.first[keyOf(&l)]; ok {
			if shared++; a.lines[i].Usage.Input == l.Usage.Input && a.lines[i].Usage.Output == l.Usage.Output {
				same++
			}
		}
	}
	return 2*same >= shared
}

// withoutRetyped drops the lines of a plain CSV that a provider's own export has too.
func withoutRetyped(lines []Line) []Line {
	type figures struct {
		lineKey
		input, output genaiusage.Count
	}
	figuresOf := func(l *Line) figures {
		name, _ := modelname.Canonical(l.Model)
		return figures{lineKey{l.Start.Unix(), l.End.Unix(), "", name}, l.Usage.Input, l.Usage.Output}
	}
	isPlain := func(l Line) bool { return l.Provider == "" }
	if !slices.ContainsFunc(lines, isPlain) {
		return lines
	}
	exported := map[figures]bool{}
	for _, l := range lines {
		if !isPlain(l) {
			exported[figuresOf(&l)] = true
		}
	}
	return slices.DeleteFunc(lines, func(l Line) bool { return len(exported) > 0 && isPlain(l) && exported[figuresOf(&l)] })
}

// lacksAPage reports whether a page says that there is more, and the page that ends its export is not there.
func lacksAPage(pages []page) bool {
	finals := slices.DeleteFunc(slices.Clone(pages), func(p page) bool { return p.hasMore })
	return slices.ContainsFunc(pages, func(p page) bool {
		return p.hasMore && !slices.ContainsFunc(finals, func(final page) bool { return final.mayEnd(&p) })
	})
}

// mayEnd reports whether p may be the last page of the export that has another.
func (p *page) mayEnd(other *page) bool {
	if len(p.lines) == 0 || len(other.lines) == 0 {
		return true
	}
	last, before := &p.lines[len(p.lines)-1], &other.lines[len(other.lines)-1]
	return last.Provider == before.Provider && (p.isUnordered && other.isUnordered || !last.End.Before(before.End))
}

// checkPeriods refuses lines that could bill the same call twice. They must be in order.
func checkPeriods(lines []Line) error {
	latest := map[string]Line{}
	for _, l := range lines {
		before, ok := latest[l.Provider]
		if isSame := l.Start.Equal(before.Start) && l.End.Equal(before.End); ok && !isSame && (before.End.IsZero() || l.Start.Before(before.End)) {
			return fmt.Errorf("bill: the period from %s to %s overlaps that from %s to %s: export them by the same length of period",
				before.Start.Format(time.RFC3339), before.End.Format(time.RFC3339), l.Start.Format(time.RFC3339), l.End.Format(time.RFC3339))
		}
		latest[l.Provider] = l
	}
	return nil
}
