package rules

import (
	"slices"
	"strings"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/period"
)

// likeness is how sure it is that two records are of one call.
type likeness uint8

const (
	distinct likeness = iota
	// These two make weak twins: the second record goes to Unresolved.
	halfAgreeing
	agreeing
	// The rest are proof.
	matching
	simultaneous
	identified
)

// pair is two records, of which earlier ended first.
type pair struct{ earlier, later *Entry }

type pairCase struct {
	holds    func(pair) bool
	likeness likeness
}

// sameCall answers whether two records are one call. The first case that holds decides.
var sameCall = []pairCase{
	{pair.shareUniqueID, identified},
	{pair.shareIDButNotInput, identified},
	{pair.shareIDAtOneTime, matching},
	{pair.shareIDInDoubt, halfAgreeing},
	{pair.areLinked, identified},
	{pair.cannotBeTwins, distinct},
	{pair.haveOtherIDsOfOneForm, distinct},
	{pair.matchButForScopes, agreeing},
	{pair.mayBeOneScope, distinct},
	{pair.matchButForIDs, agreeing},
	{pair.match, matching},
	{pair.shareOutputAtOneTime, halfAgreeing},
	{pair.cannotBeCompared, distinct},
	{pair.countsAgree, agreeing},
	{pair.shareOneCount, halfAgreeing},
}

// sameExecution answers the same for two tool spans.
var sameExecution = []pairCase{
	{pair.cannotBeOneExecution, distinct},
	{pair.shareCallID, identified},
	{pair.shareToolName, matching},
}

func (p pair) likeness() likeness {
	cases := sameCall
	if p.later.Role == dialect.Tool {
		cases = sameExecution
	}
	for _, c := range cases {
		if !c.holds(p) {
			continue
		}
		if c.likeness == matching && p.distance() <= 2*period.Slack {
			return simultaneous
		}
		return c.likeness
	}
	return distinct
}

// shareUniqueID holds however far apart the records are: a stored response comes back under its id.
func (p pair) shareUniqueID() bool {
	// With no counts to compare, a parallel call may as well be another.
	vague := !p.bothMetered() && p.overlap() && p.oneScope() && !p.isReadBack()
	return p.shareID() && p.later.idIsUnique && p.mayAgree() && !vague
}

// shareIDButNotInput holds for a client and a server, which may add to the prompt.
func (p pair) shareIDButNotInput() bool {
	x, y := p.figures()
	return p.shareID() && p.later.idIsUnique && p.seenByTwo() && x.SameOutput(y)
}

// shareIDAtOneTime holds for any id. Parallel calls may all have it, so it is no better than equal counts.
func (p pair) shareIDAtOneTime() bool {
	return p.shareID() && p.seenByTwo() && p.mayAgree() && (p.bothMetered() || p.oneWithinOther())
}

// shareIDInDoubt holds for outputs that conflict, and for a fetch under an id that other calls may have too.
func (p pair) shareIDInDoubt() bool {
	x, y := p.figures()
	switch {
	case !p.shareID():
		return false
	case p.later.idIsUnique:
		return x.SameInput(y) || p.seenByTwo()
	}
	return p.isReadBack() && x.Agrees(y) || p.later.Has(dialect.UniqueID) && p.overlap() && x.SameInput(y)
}

// areLinked asks for more than the link, since retries and judges link to other calls too.
func (p pair) areLinked() bool {
	elsewhere := p.earlier.MayBeRemoteFrom(&p.later.Names) || !p.oneScope()
	return (linksTo(p.earlier, p.later) || linksTo(p.later, p.earlier)) && elsewhere && p.overlap() && p.countsAgree()
}

func linksTo(from, to *Entry) bool {
	return from.Details != nil && slices.Contains(from.Details.Links, dialect.Link{Trace: to.Account.ID, Span: to.ID})
}

// haveOtherIDsOfOneForm holds where one giver of ids has told the two calls apart.
func (p pair) haveOtherIDsOfOneForm() bool {
	return p.anyRecords(func(q pair) bool { return haveOtherIDsOfOneForm(q.earlier.Fact, q.later.Fact) }) && !p.anyRecords(pair.shareID)
}

func haveOtherIDsOfOneForm(a, b *dialect.Fact) bool {
	return a.IDForm != 0 && a.IDForm == b.IDForm && a.ResponseID.Conflicts(b.ResponseID)
}

// cannotBeTwins holds within one scope, since a scope makes one record of a call.
func (p pair) cannotBeTwins() bool {
	return p.oneScope() || p.earlier.kind() != p.later.kind() || !p.overlap()
}

// match holds for two instrumentations that saw the same thing at the same time.
func (p pair) match() bool {
	if !p.oneWithinOther() || p.earlier.ResponseID.Conflicts(p.later.ResponseID) {
		return false
	}
	if !p.bothMetered() {
		return p.oneSubject() && p.distance() <= p.longest()/2
	}
	return p.countsAgree() && (p.oneSubject() || p.outputTells())
}

// matchButForScopes holds where nothing but the lost scopes could tell twins from parallel calls.
func (p pair) matchButForScopes() bool {
	return p.mayBeOneScope() && p.oneWithinOther() && p.oneSubject() && p.countsAgree()
}

// matchButForIDs holds where other records of the two calls have ids, and none in common.
func (p pair) matchButForIDs() bool {
	conflict := func(q pair) bool { return q.earlier.ResponseID.Conflicts(q.later.ResponseID) }
	return p.anyRecords(conflict) && !p.anyRecords(pair.shareID) && p.match()
}

// shareOutputAtOneTime holds whatever the two call their model, since few outputs are equal by chance.
func (p pair) shareOutputAtOneTime() bool {
	x, y := p.figures()
	isLong := x[figure.Output].N() > figure.MaxSnapshot
	return !p.oneSubject() && isLong && x[figure.Output] == y[figure.Output] && p.earlier.IsTogetherWith(p.later.Period) && !p.later.Account.crowded
}

func (p pair) cannotBeCompared() bool { return !p.bothMetered() || !p.oneSubject() }

// shareOneCount makes no allowance for the cache, since the total of a run may exceed its last call by just that.
// In a crowd it is chance, unless the other count was taken too early.
func (p pair) shareOneCount() bool {
	x, y := p.figures()
	if p.later.Account.crowded && !p.mayAgree() {
		return false
	}
	return x[figure.Input].OK() && x[figure.Input] == y[figure.Input] || p.outputTells() && x[figure.Output] == y[figure.Output]
}

func (p pair) cannotBeOneExecution() bool {
	return !p.oneSubject() || p.earlier.CallID.Conflicts(p.later.CallID) || !p.oneWithinOther()
}

func (p pair) shareCallID() bool {
	return p.earlier.CallID.Matches(p.later.CallID) && (p.overlap() || p.earlier.IsTogetherWith(p.later.Period))
}

func (p pair) shareToolName() bool {
	return p.earlier.Subject.Matches(p.later.Subject) && p.overlap() && !p.mayBeOneScope()
}

// isToolLayer reports whether inner is outer seen by another layer, as with an
// MCP client and server. A framework may put a prefix on an MCP tool's name.
func isToolLayer(outer, inner *Entry) bool {
	if outer.Role != dialect.Tool || outer.CallID.Conflicts(inner.CallID) {
		return false
	}
	stage := outer.CallID.Matches(inner.CallID) && (inner.Has(dialect.NamedBySpan) || strings.HasSuffix(inner.Tool, "_"+outer.Tool))
	return !outer.Subject.Conflicts(inner.Subject) || stage || inner.Has(dialect.MCP) && strings.Contains(outer.Tool, inner.Tool)
}

func (p pair) shareID() bool { return p.earlier.ResponseID.Matches(p.later.ResponseID) }
func (p pair) isReadBack() bool {
	return p.earlier.Has(dialect.ReadBack) || p.later.Has(dialect.ReadBack)
}
func (p pair) oneWithinOther() bool { return p.earlier.IsWithinOrAround(p.later.Period) }
func (p pair) oneSubject() bool     { return !p.earlier.Subject.Conflicts(p.later.Subject) }
func (p pair) overlap() bool        { return p.earlier.Overlaps(p.later.Period) }
func (p pair) distance() int64      { return p.earlier.Distance(p.later.Period) }
func (p pair) longest() int64       { return max(p.earlier.Duration(), p.later.Duration()) }

func (p pair) oneScope() bool { return p.earlier.Recorder == p.later.Recorder && !p.mayBeOneScope() }

// mayBeOneScope holds for records of one style that have lost their scopes. Parallel tools and
// votes lie equally deep and all look alike, so those are taken to be of one.
func (p pair) mayBeOneScope() bool {
	return p.later.ScopeIsLost() && p.earlier.Recorder == p.later.Recorder && (p.earlier.Depth != p.later.Depth || p.later.Role != dialect.Tool && p.outputTells())
}

// seenByTwo reports whether two instrumentations made the records at one time.
func (p pair) seenByTwo() bool { return p.overlap() && !p.oneScope() }

func (p pair) figures() (earlier, later *figure.Figure) {
	return &p.earlier.Group.Full, &p.later.Group.Full
}

func (p pair) bothMetered() bool {
	x, y := p.figures()
	return x.Any() && y.Any()
}

// countsAgree also goes by what was written, since only one of the two may show that it leaves something out.
func (p pair) countsAgree() bool {
	return p.earlier.Group.Full.Agrees(&p.later.Group.Full) || p.earlier.Shown == p.later.Shown && p.later.Usage.Whole() && p.earlier.Usage.Whole()
}

func (p pair) mayAgree() bool {
	return p.earlier.Group.Full.MayAgree(&p.later.Group.Full, p.oneScope())
}

// outputTells reports whether an equal output means anything. Classifiers and
// votes all answer in one token.
func (p pair) outputTells() bool { return p.later.Group.Full[figure.Output].N() > 1 }

// anyRecords reports whether a test holds for some record of each of the two groups.
func (p pair) anyRecords(test func(pair) bool) bool {
	for _, earlier := range p.earlier.Group.Latest() {
		for _, later := range p.later.Group.Latest() {
			if test(pair{earlier, later}) {
				return true
			}
		}
	}
	return false
}
