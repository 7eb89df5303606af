package match

import "github.com/genaiusage/genaiusage/internal/figure"

// This file counts a request once that has several receipts: those of a client and
// its gateway, or of work in the background and the fetches of its result.

// receiptPair is a receipt that is held, and one that is new.
type receiptPair struct{ held, added *Receipt }

// sameRequest answers whether two receipts are of one request. The first case that holds decides, and if none does they may be.
var sameRequest = []struct {
	holds   func(receiptPair) bool
	verdict Verdict
}{
	{receiptPair.shareIDOfNestedRequests, Same},
	{receiptPair.shareIDOfOneResult, Same},
	{receiptPair.shareIDAndCounts, Repeated},
	{receiptPair.cannotBeTwins, Unmatched},
	{receiptPair.shareID, Alike},
	{receiptPair.matchInOneTrace, Alike},
}

func (p receiptPair) verdict() Verdict {
	for _, c := range sameRequest {
		if c.holds(p) {
			return c.verdict
		}
	}
	return MayBeSame
}

func (p receiptPair) shareUniqueID() bool {
	return p.added.first != nil && p.added.first == p.held.first && !p.added.first.idRecurs
}

// shareIDOfNestedRequests holds whatever the counts, since a gateway may add to a prompt or drop a count.
func (p receiptPair) shareIDOfNestedRequests() bool {
	return p.shareUniqueID() && p.areOfClientAndGateway()
}

// areOfClientAndGateway goes by the output where the times do not tell, since clocks differ between services.
func (p receiptPair) areOfClientAndGateway() bool {
	a, b := p.held, p.added
	mayBeSkewed := a.Labels.Service != b.Labels.Service && (a.Span.Usage.SameOutput(&b.Span.Usage) || p.mayAgree())
	return a.Transport != b.Transport && (p.areNested() || mayBeSkewed)
}

// shareIDOfOneResult holds for a request whose usage only a later fetch gives.
func (p receiptPair) shareIDOfOneResult() bool {
	return p.added.first != nil && p.added.first == p.held.first && (p.held.IsFetch || p.added.IsFetch)
}

// shareIDAndCounts holds for a reply that a proxy has given again from its cache.
func (p receiptPair) shareIDAndCounts() bool {
	return p.shareUniqueID() && p.held.IsFinal() && p.added.IsFinal() && p.mayAgree()
}

func (p receiptPair) cannotBeTwins() bool {
	a, b := p.held, p.added
	// Each transport has one receipt of a request.
	isTaken := a.Kept().Transport == b.Transport || a.Kept().best.Transport == b.Transport
	return a.Transport == b.Transport || isTaken || a.Kind != b.Kind || !p.areNested() || !p.mayAgree() || a.isToldFrom(&b.record)
}

// shareID holds for an id that is too short to be unique, which still joins requests that ran together.
func (p receiptPair) shareID() bool { return p.held.id.Matches(p.added.id) }

// matchInOneTrace asks for more of votes, which all answer in one token.
func (p receiptPair) matchInOneTrace() bool {
	a, b := p.held, p.added
	isDistinctive := b.Span.Usage[figure.Output].N() != 1 || a.Labels.Service != b.Labels.Service
	return a.Trace == b.Trace && isDistinctive
}

func (p receiptPair) areNested() bool {
	return p.held.Overlaps(p.added.Period) && p.held.IsWithinOrAround(p.added.Period)
}

// mayAgree allows for an output that a request which broke off had yet to reach.
func (p receiptPair) mayAgree() bool {
	x, y := &p.held.Span.Usage, &p.added.Span.Usage
	return x.SameInput(y) && (x.SameOutput(y) || !p.held.IsFinal() || !p.added.IsFinal())
}

// findTwin joins r with the receipt that is most surely of its request, and of those the closest in time.
func (rs *Receipts) findTwin(r *Receipt) {
	var twin *Receipt
	var best Verdict
	consider := func(held *Receipt) {
		v := receiptPair{held, r}.verdict()
		if v != Unmatched && (twin == nil || v < best || v == best && r.Distance(held.Period) < r.Distance(twin.Period)) {
			twin, best = held, v
		}
	}
	if r.unique {
		rs.noteID(r)
		for held := range rs.index.latest(keyOf(byID, r.id), maxOfOneID) {
			consider(held)
		}
	}
	if rs.hasSeveralTransports {
		for held := range rs.withCountsOf(&r.Span, r.Start-maxLead, r.End) {
			consider(held)
		}
	}
	if twin != nil {
		twin.Kept().join(r, best)
	}
}

// noteID ties r to the other receipts of its id, and notes if that has come with replies that differ.
func (rs *Receipts) noteID(r *Receipt) {
	r.first = r
	for held := range rs.index.latest(keyOf(byID, r.id), maxOfOneID) {
		if held.id != r.id {
			continue
		}
		r.first = held.first
		differ := held.IsFinal() && r.IsFinal() && !held.Span.Usage.Agrees(&r.Span.Usage)
		r.first.idRecurs = r.first.idRecurs || differ && !receiptPair{held, r}.areOfClientAndGateway()
	}
}

// join makes one request of two. It is counted on the caller's receipt, with the figure of the one that is nearest to the provider.
func (r *Receipt) join(added *Receipt, verdict Verdict) {
	if verdict == Repeated {
		added.twin, added.verdict, added.sum = r, verdict, figure.Sum{}
		return
	}
	best, before := r.best, r.billed
	if added.isNearerThan(best) {
		best = added
	}
	kept, copied := r, added
	if !r.isCounted && !added.IsFetch && (r.IsFetch || added.Start < r.Start) {
		kept, copied = added, r
	}
	kept.best, kept.billed, kept.copied = best, best.stated(), copied
	copied.twin, copied.verdict, copied.sum = kept, verdict, figure.Sum{}
	if kept.isCounted {
		copied.sum = kept.billed.Beyond(&before) // a counter cannot take anything back
	} else {
		kept.sum = kept.billed
	}
	if verdict == MayBeSame {
		copied.sum.Unresolved = added.Span.Usage.Pair().Min(before.Total.Pair())
	} else {
		r.counterpart, added.counterpart = added, r
	}
}

func (r *Receipt) isNearerThan(other *Receipt) bool {
	if r.IsFinal() != other.IsFinal() {
		return r.IsFinal()
	}
	return r.Duration() < other.Duration()
}
