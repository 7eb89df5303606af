package rules

import (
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

// pairCalls joins the records that are one call. It takes the best evidence
// first, so that the weaker never takes a record from a better match.
func (a *Account) pairCalls() {
	a.buckets.each(a.calls, responseIDOf, pairByID)
	a.pairLinked()
	// Once a sweep has met no two records that are at all alike, the next would meet none either.
	a.sawAlike = hasSeveralScopes(a.calls)
	for _, least := range [...]likeness{simultaneous, matching, agreeing, halfAgreeing} {
		if a.sawAlike {
			a.sawAlike = false
			a.sweepAll(a.calls, least, countsOf, tellingCountOf)
		}
	}
	a.buckets.each(a.calls, responseIDOf, func(records []*Entry) { sweep(records, halfAgreeing) })
}

// pairByID joins the records of one response id, as far as that is proof.
func pairByID(records []*Entry) {
	var replies dialect.Replies
	for i, e := range records {
		// A server may add to the prompt that its client counted.
		if i == 0 || !(pair{records[i-1], e}).seenByTwo() {
			replies.Add(&e.Usage)
		}
	}
	for _, e := range records {
		e.idIsUnique, e.idRecurs = e.Has(dialect.UniqueID) && !replies.Differ(), replies.Differ()
	}
	if records[0].idIsUnique {
		sweep(records, identified)
	}
}

// pairLinked joins the calls that a link proves to be one.
func (a *Account) pairLinked() {
	var linking map[dialect.Link][]*Entry
	for _, e := range a.calls {
		for _, to := range e.More().Links {
			if linking == nil {
				linking = map[dialect.Link][]*Entry{}
			}
			linking[to] = append(linking[to], e)
		}
	}
	if linking == nil {
		return
	}
	for _, e := range a.calls {
		if from := linking[dialect.Link{Trace: e.Account.ID, Span: e.ID}]; from != nil {
			sweep(slices.SortedFunc(slices.Values(append(from, e)), byEnd), identified)
		}
	}
}

func responseIDOf(e *Entry) uint64 { return uint64(e.ResponseID) }
func callIDOf(e *Entry) uint64     { return uint64(e.CallID) }

func countsOf(e *Entry) uint64 {
	return uint64(e.Group.Full[figure.Input])<<24 ^ uint64(e.Group.Full[figure.Output])
}

// tellingCountOf returns the output, unless that is too short to tell calls apart.
func tellingCountOf(e *Entry) uint64 {
	if out := e.Group.Full[figure.Output]; out.N() > 1 {
		return uint64(out)
	}
	return uint64(e.Group.Full[figure.Input])
}

func hasSeveralScopes(records []*Entry) bool {
	return slices.ContainsFunc(records, func(e *Entry) bool { return e.Recorder != records[0].Recorder || e.ScopeIsLost() })
}

// sweepAll pairs the records of different scopes. In a wide fan, it first takes
// those that have a key in common, which may lie too far apart for a sweep.
func (a *Account) sweepAll(records []*Entry, least likeness, keys ...func(*Entry) uint64) {
	for i := 0; i < len(keys) && len(records) > MaxPeers; i++ {
		a.buckets.each(records, keys[i], func(alike []*Entry) { sweepWide(alike, least) })
	}
	sweep(records, least)
}

// maxScopes bounds the scopes that are set against each other in a wide fan.
const maxScopes = 8

// sweepWide is like sweep, but leaves no record unexamined because others that
// have found their twins lie between.
func sweepWide(records []*Entry, least likeness) {
	if len(records) <= MaxPeers {
		sweep(records, least)
		return
	}
	var scopes []dialect.ID
	for _, e := range records {
		if len(scopes) < maxScopes && !slices.Contains(scopes, e.Recorder) {
			scopes = append(scopes, e.Recorder)
		}
	}
	for i, one := range scopes {
		for _, other := range scopes[:i] {
			sweepUnmatched(records, [2]dialect.ID{one, other}, least)
		}
	}
}

func sweepUnmatched(records []*Entry, scopes [2]dialect.ID, least likeness) {
	var unmatched [2][]*Entry
	for _, e := range records {
		side := slices.Index(scopes[:], e.Recorder)
		if side < 0 || slices.ContainsFunc(e.Group.Latest(), func(record *Entry) bool { return record.Recorder == scopes[1-side] }) {
			continue
		}
		others := unmatched[1-side]
		nearest := tree.Last(others, MaxPeers)
		if found, how := closestTwin(e, nearest, least); found != nil {
			unite(pair{found, e}, how)
			at := len(others) - len(nearest) + slices.Index(nearest, found)
			unmatched[1-side] = slices.Delete(others, at, at+1)
		} else {
			unmatched[side] = append(unmatched[side], e)
		}
	}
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
		l := p.likeness()
		e.Account.sawAlike = e.Account.sawAlike || l > distinct
		if l > how || l == how && (found == nil || p.distance() < e.Distance(found.Period)) {
			found, how = candidate, l
		}
	}
	return found, how
}

// cannotBeBettered reports whether nothing from next back can be more alike than p, or closer.
func cannotBeBettered(p pair, how likeness, next *Entry) bool {
	surest := how == identified || how == simultaneous
	return surest && p.later.End-next.End >= p.distance()
}

// mayJoin reports whether the groups of two records could be one. Short of a unique id
// they are two if one scope has such a record in both, or if the tree has settled it.
func (p pair) mayJoin() bool {
	if p.earlier.Group == p.later.Group {
		return false
	}
	if p.shareID() && (p.later.Has(dialect.UniqueID) || p.isReadBack()) {
		return true
	}
	if p.earlier.round != p.later.round {
		return false
	}
	if p.oneScope() {
		return p.earlier.Details != p.later.Details && p.areLinked()
	}
	return !p.anyRecords(pair.areTwoOfOneKind) && !areNested(p.earlier, p.later)
}

// areTwoOfOneKind holds for two such spans of one scope, unless one is an attempt without usage that the other followed.
func (p pair) areTwoOfOneKind() bool {
	return p.oneScope() && p.earlier.Stem == p.later.Stem && (p.overlap() || p.earlier.Usage.Any() && p.later.Usage.Any())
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
	endsApart := (how == matching || !p.bothMetered()) && !endTogether(p.earlier.Period, p.later.Period)
	join(p.earlier, p.later)
	g := p.later.Group
	g.byLikeness = g.byLikeness || how != identified
	g.endsApart = g.endsApart || endsApart
}
