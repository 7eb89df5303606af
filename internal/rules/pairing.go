package rules

import (
	"cmp"
	"slices"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/period"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// twin says that a record repeats another, which is not nested with it.
type twin struct {
	of *Entry
	// weak is whether it may be a call of its own after all, and doubt is what it would then add.
	weak  bool
	doubt figure.Pair
}

// The bounds that keep the search for twins linear.
const (
	// MaxPeers is how many earlier records one record is compared with.
	MaxPeers = 128
	// maxPast is how many of those may have ended before it began.
	maxPast = 16
	// maxTwins is how many groups it may join in one sweep.
	maxTwins = 4
)

// pairWithin joins the records of one trace that are proved to be one call or
// one execution, on the best evidence first.
func (l *Ledger) pairWithin(a *Account) {
	for _, e := range a.tools {
		if e.enclosure != nil && isToolLayer(e.enclosure, e) {
			join(e.enclosure, e)
		}
	}
	for _, least := range [...]likeness{identified, simultaneous, matching} {
		l.sweepTrace(a.calls, least, outputOf)
		l.sweepTrace(a.tools, least, callIDOf)
	}
}

// pairAcross joins records by id, whatever their traces, and then on the weaker
// evidence, which must not take a record from a better match.
func (l *Ledger) pairAcross() {
	calls := l.gather(func(a *Account) []*Entry { return a.calls })
	l.buckets.each(calls, responseIDOf, func(records []*Entry) {
		sweep(records, identified)
		sweep(records, faint)
	})
	if len(l.Accounts) > 1 {
		tools := l.gather(func(a *Account) []*Entry { return a.tools })
		l.buckets.each(tools, callIDOf, func(records []*Entry) { sweep(records, identified) })
	}
	for i := range l.Accounts {
		l.sweepTrace(l.Accounts[i].calls, agreeing, outputOf)
	}
	if len(l.Accounts) > 1 {
		l.indexAdrift(calls)
		l.buckets.each(calls, outputOf, func(records []*Entry) { sweep(records, agreeing) })
	}
	for i := range l.Accounts {
		l.sweepTrace(l.Accounts[i].calls, faint, outputOf)
	}
}

// gather returns one list of each account, joined.
func (l *Ledger) gather(list func(*Account) []*Entry) []*Entry {
	if len(l.Accounts) == 1 {
		return list(&l.Accounts[0])
	}
	var all []*Entry
	for i := range l.Accounts {
		all = append(all, list(&l.Accounts[i])...)
	}
	return all
}

func (l *Ledger) indexAdrift(calls []*Entry) {
	if l.adrift == nil {
		l.adrift = map[string][]*Entry{}
	}
	for _, e := range calls {
		if e.adrift {
			l.adrift[e.Service] = append(l.adrift[e.Service], e)
		}
	}
	for _, list := range l.adrift {
		slices.SortFunc(list, byEnd)
	}
}

func responseIDOf(e *Entry) uint64 { return uint64(e.ResponseID) }
func callIDOf(e *Entry) uint64     { return uint64(e.CallID) }

func outputOf(e *Entry) uint64 {
	return uint64(cmp.Or(e.Group.Full[figure.Output], e.Group.Full[figure.Input]))
}

// sweepTrace pairs the records of different scopes. In a wide trace it first
// looks among those with one key, which may lie too far apart for a sweep.
func (l *Ledger) sweepTrace(records []*Entry, least likeness, key func(*Entry) uint64) {
	if !slices.ContainsFunc(records, func(e *Entry) bool { return e.Scope != records[0].Scope }) {
		return
	}
	if len(records) > MaxPeers {
		l.buckets.each(records, key, func(alike []*Entry) { sweep(alike, least) })
	}
	sweep(records, least)
}

// sweep joins each record with those before it that are at least so like it.
func sweep(records []*Entry, least likeness) {
	for i, e := range records {
		for range maxTwins {
			found, how := closestTwin(e, tree.Last(records[:i], MaxPeers), least)
			if found == nil {
				break
			}
			unite(pair{found, e}, how)
		}
	}
}

// closestTwin returns the earlier record that is most like e, and of those the closest in time.
func closestTwin(e *Entry, earlier []*Entry, least likeness) (found *Entry, how likeness) {
	how = least
	past := 0
	for _, candidate := range slices.Backward(earlier) {
		if candidate.End < e.Start-period.Slack {
			past++
		}
		if past > maxPast || found != nil && cannotBeBettered(pair{found, e}, how, candidate) {
			break
		}
		p := pair{candidate, e}
		if !p.mayJoin() {
			continue
		}
		if l := p.likeness(); l > how || l == how && (found == nil || p.distance() < e.Distance(found.Period)) {
			found, how = candidate, l
		}
	}
	return found, how
}

// cannotBeBettered reports whether nothing from next back can be more alike than p, or closer.
func cannotBeBettered(p pair, how likeness, next *Entry) bool {
	surest := how == identified || how == simultaneous && p.later.ResponseID == 0
	return surest && p.later.End-next.End >= p.distance()
}

// mayJoin reports whether the groups of two records could be one. Short of an id
// they are two if one scope has a record in both, or if the tree has settled it.
func (p pair) mayJoin() bool {
	if p.earlier.Group == p.later.Group {
		return false
	}
	return p.shareID() || !p.oneScope() && !p.anyRecords(pair.oneScope) && !areNested(p.earlier, p.later)
}

// unite joins the groups of two twins, and marks the record that gives way.
func unite(p pair, how likeness) {
	kept, copied := p.earlier.Group.Best, p.later.Group.Best
	if isBetterPlaced(copied, kept) {
		kept, copied = copied, kept
	}
	if p.bothMetered() || p.later.Role == dialect.Tool {
		copied.twin.of = kept
	}
	if how <= agreeing {
		x, y := p.figures()
		copied.twin.weak, copied.twin.doubt = true, x.Pair().Min(y.Pair())
	}
	join(p.earlier, p.later)
}
