package dialect

import (
	"cmp"
	"slices"

	"github.com/genaiusage/genaiusage/internal/figure"
)

// reading is the usage of one span, on its way to the convention.
type reading struct {
	*Attributes
	table           *Table
	fact            *Fact
	cache, thoughts part
	// onTop is billed beyond input and output, and sum is the span's total without that.
	onTop figure.Pair
	sum   int64
}

// readUsage takes the span's figure and brings it to the convention.
func (t *Table) readUsage(a *Attributes, f *Fact) {
	n := &a.numbers
	f.Standard = a.standard
	mayHaveUnread := a.strange || a.has(usageJSON) || f.Has(InEvent) || a.largest[EitherSide].Count > 0
	if !mayHaveUnread && *n == [numbers]figure.Count{} {
		return // as on most tools and agents
	}
	disjoint := a.readJSON(f.Role)
	f.Shown, f.Flags = a.shown(f), f.Flags|a.flags&Printed
	extras := a.extras()
	switch {
	case f.Has(Unbilled):
		return
	case !f.Shown.Any():
		a.readAggregated(f)
	case f.Shown.Size()+extras.Size()+n[cacheRead].N()+n[cacheWrite].N()+n[reasoning].N()+n[outsideReasoning].N() == 0:
		f.Flags, f.Gap = f.Flags|Zeros, n[total].N()
	default:
		f.Usage = figure.Figure{f.Shown.In, f.Shown.Out, n[cacheRead], n[cacheWrite], cmp.Or(n[reasoning], n[outsideReasoning])}
		r := reading{Attributes: a, table: t, fact: f, onTop: extras}
		r.bringPartsInside(disjoint)
		if f.Usage[input].N() == 0 {
			f.Usage[input] = 0 // no prompt is empty, so it has not been recorded
		}
	}
	if !f.Has(IsReceipt) {
		a.readTerms(f)
	}
	if mayHaveUnread {
		a.noteUnread(f)
	}
}

func (a *Attributes) shown(f *Fact) figure.Pair {
	n := &a.numbers
	shown := a.pair()
	if shown.Out.OK() {
		shown.In = cmp.Or(shown.In, n[uncachedInput])
	}
	if f.Has(Embedding) {
		shown.In = cmp.Or(shown.In, n[total])
	}
	if shown.In.OK() {
		shown.Out = cmp.Or(shown.Out, n[textOutput])
	}
	return shown
}

// extras returns what is billed on top of input and output.
func (a *Attributes) extras() figure.Pair {
	n := &a.numbers
	return figure.Pair{
		In:  n[extraInput].Plus(n[compactionInput]).Plus(n[advisorInput]),
		Out: n[extraOutput].Plus(n[compactionOutput]).Plus(n[advisorOutput]),
	}
}

func (a *Attributes) readAggregated(f *Fact) {
	n := &a.numbers
	f.Usage[input], f.Usage[output] = figure.Positive(n[aggregatedInput].N()), figure.Positive(n[aggregatedOutput].N())
	if f.Usage.Any() {
		f.Flags |= Aggregated
	} else if !a.isByWords(total) {
		f.Gap = n[total].N()
	}
}

// noteUnread keeps the largest count that cannot be a part of what was read.
func (a *Attributes) noteUnread(f *Fact) {
	read := figure.Pair{In: max(f.Usage[input], f.Shown.In), Out: max(f.Usage[output], f.Shown.Out)}
	stated := figure.Pair{In: figure.Of(read.Size() + f.Gap)}
	var unread Unread
	for _, u := range a.largest {
		if !u.FitsIn(read) && u.Count > unread.Count && (u.Side != EitherSide || !u.FitsIn(stated)) {
			unread = u
		}
	}
	if unread.Count > 0 {
		unread.Key = BoundedName(unread.Key)
		f.Flags, f.ownDetails().Unread = f.Flags|HasUnread, unread
	}
}

// bringPartsInside weighs the evidence on cache and reasoning, strongest first,
// and corrects the usage for what is proved.
func (r *reading) bringPartsInside(disjoint bool) {
	f, u, stated := r.fact, &r.fact.Usage, r.numbers[total].N()
	r.cache, r.thoughts = newPart(u[input], u.Cache()), newPart(u[output], u[reasoning].N())
	// A total may or may not hold what is billed on top.
	r.sum = max(stated-r.onTop.Size(), min(stated, r.cache.whole+r.thoughts.whole))
	r.weighOwnNumbers()
	r.weighLayout(disjoint)
	r.table.cache.settle(&r.cache, f.Scope)
	r.table.reasoning.settle(&r.thoughts, f.Scope)
	r.weighHabits()
	f.Flags |= r.cache.flags(CacheOutside, CacheUnsettled) | r.thoughts.flags(ReasoningOutside, ReasoningUnsettled)

	in, out := r.cache.with(r.cache.times), r.thoughts.with(r.thoughts.times)
	if gap := max(r.sum-in-out, 0); r.gapIsCache() {
		in += gap
	} else {
		f.Gap = gap
	}
	if r.exceedsTotal(in, out) || r.exceedsMaxTokens(out-r.thoughts.size) {
		f.Flags |= Suspect
	}
	if u[input].OK() {
		u[input] = figure.Of(in).Plus(r.onTop.In)
	}
	if u[output].OK() {
		u[output] = figure.Of(out).Plus(r.onTop.Out)
	}
	if disjoint {
		f.Shown = u.Pair() // a backend that has such buckets adds them all
	}
}

func (r *reading) weighOwnNumbers() {
	r.cache.proveByRest(r.numbers[uncachedInput])
	r.cache.proved = false // a breakdown tells of this span, not of its scope's habit
	r.thoughts.proveByRest(r.numbers[textOutput])
	if r.sum > 0 {
		proveByTotal(r.sum, &r.cache, &r.thoughts)
	}
	r.cache.proveBySize()
	r.thoughts.proveBySize()
}

func (r *reading) weighLayout(disjoint bool) {
	switch {
	case disjoint:
		r.cache.assume(0)
		r.thoughts.assume(0)
	case r.nestsParts:
		r.cache.assume(1)
		r.thoughts.assume(1)
	case r.numbers[outsideReasoning].OK():
		r.thoughts.assume(0)
	}
}

func (r *reading) isOn(routes route) bool { return routes&r.fact.route != 0 }

// weighHabits flags what is known of the span's producer. The rules apply that,
// since other spans may refute it.
func (r *reading) weighHabits() {
	f, h := r.fact, &r.habits
	if h.does(holdsCache) || r.standardCache && h.does(holdsStandardCache) || h.does(passesTotalOn) && r.sum == r.cache.whole+r.thoughts.whole {
		r.cache.assume(1)
	}
	if h.does(leavesOutReasoning) {
		r.thoughts.assume(0)
	}
	f.Flags |= r.cacheFlags()
	// The conventions say nothing of keys that are not theirs.
	if !r.thoughts.settled && (h.mayDo(leavesOutReasoning) || r.isOn(gemini) && (r.isByWords(output) || r.mayHideHabit())) {
		f.Flags |= ReasoningMayBeOutside
	}
	if r.dropsAPart() {
		f.Flags |= MayLackAPart
	}
	if h.mayDo(overstatesStreams) && r.text(streamed) == "true" {
		f.Flags |= MayOverstate
	}
}

func (r *reading) cacheFlags() Flags {
	h := &r.habits
	switch inside := r.cache.settled && r.cache.times == 1; {
	case r.cache.size == 0:
	case inside && h.does(leavesOutCache):
		return CacheInside | RefutesHabit
	case inside:
		return CacheInside
	case r.cache.settled:
	case h.does(leavesOutCache) && (!h.mayDo(hasRelative) || !r.fact.ScopeIsLost() && !r.isByWords(input)):
		return CacheOutsideByHabit
	case h.mayDo(leavesOutCache), r.isOn(cacheApart) && (r.isByWords(input) || r.mayHideHabit()):
		return CacheMayBeOutside
	}
	return 0
}

// mayHideHabit reports whether the span may be of a producer that only its scope would have given away.
func (r *reading) mayHideHabit() bool { return r.fact.ScopeIsLost() && r.conventional }

func (r *reading) dropsAPart() bool {
	if r.fact.Role != Call || r.fact.Has(Embedding) {
		return r.fact.Role == Agent && r.habits.mayDo(keepsOpeningOutput)
	}
	u, scope := &r.fact.Usage, r.fact.Scope
	cache := r.habits.mayDo(dropsCache) && !u[cacheRead].OK() && !u[cacheWrite].OK() && !slices.Contains(r.table.cache.Inside, scope)
	thoughts := r.habits.mayDo(dropsReasoning) && !u[reasoning].OK() && !slices.Contains(r.table.reasoning.Inside, scope)
	return cache || thoughts
}

// gapIsCache reports whether what a total holds beyond input and output must be cache with no
// count of its own. Where a provider bills cache apart, it has reasoning inside output.
func (r *reading) gapIsCache() bool {
	billsApart := r.isOn(anthropic|bedrock) || r.habits.does(leavesOutCache)
	return billsApart && r.fact.Shown.In.OK() && r.fact.Shown.Out.OK() && !r.numbers[cacheRead].OK()
}

// exceedsTotal trusts only a total that a row names. Any other may be that of a part.
func (r *reading) exceedsTotal(in, out int64) bool {
	return r.sum > 0 && !r.isByWords(total) && r.sum < min(in, r.cache.whole-r.cache.size)+min(out, r.thoughts.whole)
}

func (a *Attributes) exceedsMaxTokens(text int64) bool {
	limit := a.numbers[maxTokens].N()
	return limit > 0 && a.numbers[choices].N() <= 1 && text > limit
}
