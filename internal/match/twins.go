package match

import (
	"cmp"
	"slices"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/period"
)

// pair is two calls of one kind, of which earlier ended first.
type pair struct {
	earlier, later *Call
	// recurs is whether an id that they share has been seen on calls that differ.
	recurs bool
}

type pairCase struct {
	holds   func(pair) bool
	verdict Verdict
}

// sameCall answers whether two model calls are one. The first case that holds decides.
var sameCall = []pairCase{
	{pair.areOneSpan, Same},
	{pair.shareNeitherTimeNorID, Unmatched},
	{pair.shareIDAtOneTime, Same},
	{pair.shareUniqueID, Repeated},
	{pair.wereJudgedTogether, Unmatched},
	{pair.shareIDInDoubt, MayBeSame},
	{pair.matchButForUsage, Alike},
	{pair.cannotBeTwins, Unmatched},
	{pair.areLinked, Same},
	{pair.haveOneRecorder, Unmatched},
	{pair.haveOtherIDsOfOneForm, Unmatched},
	{pair.areLinkedByTrace, Alike},
	{pair.matchInOneTrace, Alike},
	{pair.agreeInOneProcess, MayBeSame},
}

// sameExecution answers the same for two tool calls.
var sameExecution = []pairCase{
	{pair.cannotBeOneExecution, Unmatched},
	{pair.ranTogether, Same},
	{pair.isReplay, Repeated},
}

func pairOf(a, b *Call, recurs bool) pair {
	if a.End > b.End {
		a, b = b, a
	}
	return pair{a, b, recurs}
}

func (p pair) verdict() Verdict {
	cases := sameCall
	if p.later.Kind == Tool {
		cases = sameExecution
	}
	for _, c := range cases {
		if c.holds(p) {
			return c.verdict
		}
	}
	return Unmatched
}

// areOneSpan holds for a span that comes again after its trace has been forgotten.
func (p pair) areOneSpan() bool {
	return p.oneTrace() && p.anyRecords(func(a, b record) bool { return a.span == b.span && a.span.IsValid() })
}

// shareNeitherTimeNorID holds for most pairs of a busy service, so it is asked early.
func (p pair) shareNeitherTimeNorID() bool { return !p.overlap() && !p.shareID() }

// wereJudgedTogether holds where the rules have told the two apart.
func (p pair) wereJudgedTogether() bool {
	return p.oneTrace() && !p.earlier.isNewToItsTrace() && !p.later.isNewToItsTrace()
}

// shareIDAtOneTime holds for any id, if two instrumentations saw it at once.
func (p pair) shareIDAtOneTime() bool {
	isSame := p.idIsUnique() || !p.wereJudgedTogether() && (p.bothMetered() || p.earlier.IsTogetherWith(p.later.Period))
	return p.shareID() && p.overlap() && !p.haveOneRecorder() && p.mayAgree() && isSame
}

// shareUniqueID holds however far apart the two are: clocks differ, and a stored response comes back under its id.
func (p pair) shareUniqueID() bool {
	// With no counts to compare, a parallel call may as well be another.
	vague := !p.bothMetered() && p.overlap() && !p.isReadBack() && p.earlier.Labels.Recorder == p.later.Labels.Recorder
	return p.idIsUnique() && p.mayAgree() && !vague
}

// shareIDInDoubt holds for outputs that conflict, and for a fetch under an id that other calls may have too.
func (p pair) shareIDInDoubt() bool {
	x, y := p.figures()
	return p.idIsUnique() && x.SameInput(y) || p.shareID() && p.isReadBack() && x.Agrees(y)
}

func (p pair) cannotBeTwins() bool {
	x, y := p.figures()
	return !p.overlap() || !x.Agrees(y)
}

// areLinked asks for two places, since retries and judges link to other calls too.
func (p pair) areLinked() bool {
	elsewhere := p.earlier.Labels.MayBeRemoteFrom(&p.later.Labels.Names) || !p.haveOneRecorder()
	return elsewhere && (p.earlier.linksTo(p.later) || p.later.linksTo(p.earlier))
}

// areLinkedByTrace takes a link to any span of the other's trace, since a gateway links to whichever made the HTTP request.
func (p pair) areLinkedByTrace() bool {
	return !p.oneTrace() && (p.earlier.linksInto(p.later.Trace) || p.later.linksInto(p.earlier.Trace))
}

func (c *Call) linksTo(other *Call) bool {
	return slices.ContainsFunc(other.known(), func(r record) bool {
		return slices.Contains(c.links, dialect.Link{Trace: other.Trace, Span: r.span})
	})
}

func (c *Call) linksInto(id trace.TraceID) bool {
	return slices.ContainsFunc(c.links, func(to dialect.Link) bool { return to.Trace == id })
}

// haveOneRecorder holds if some instrumentation has a record of each, since it makes one of a call.
// Where the scopes are lost, two of one style may be two instrumentations, unless they look like votes.
func (p pair) haveOneRecorder() bool {
	mayBeTwo := p.later.Labels.ScopeIsLost() && (p.later.Usage[figure.Output].N() > 1 || p.earlier.Rank != p.later.Rank)
	// A record without usage may have been given to the wrong call of a batch, and must not keep the right one out.
	countsDecide := p.oneTrace() && p.bothMetered()
	return !mayBeTwo && p.anyRecords(func(a, b record) bool {
		return a.recorder == b.recorder && (a.metered == b.metered || !countsDecide)
	})
}

// haveOtherIDsOfOneForm holds where one giver of ids has told the two calls apart.
func (p pair) haveOtherIDsOfOneForm() bool {
	return p.anyRecords(func(a, b record) bool { return a.isToldFrom(&b) })
}

// matchInOneTrace holds for a record that comes after its twin has been folded away in a long trace.
func (p pair) matchInOneTrace() bool {
	haveOtherIDs := p.anyRecords(func(a, b record) bool { return a.id.Conflicts(b.id) })
	return p.oneTrace() && p.oneSubject() && p.earlier.IsWithinOrAround(p.later.Period) && !haveOtherIDs
}

// matchButForUsage is like matchInOneTrace where a record has no usage. Only their times tie them, so those must be the same.
func (p pair) matchButForUsage() bool {
	return !p.bothMetered() && p.distance() <= 2*period.Slack && p.overlap() && p.matchInOneTrace() && !p.haveOneRecorder()
}

// agreeInOneProcess holds across traces where one record has lost its context.
func (p pair) agreeInOneProcess() bool {
	lostContext := min(p.earlier.Rank, p.later.Rank) == Standalone && p.earlier.Labels.Service == p.later.Labels.Service
	return p.oneSubject() && (p.oneTrace() || lostContext)
}

func (p pair) cannotBeOneExecution() bool { return p.oneTrace() || !p.shareID() || !p.oneSubject() }

// ranTogether needs more where ids such as call_0 recur: two agents that run side by side both have one.
func (p pair) ranTogether() bool {
	twoAgents := min(p.earlier.Rank, p.later.Rank) >= InAgent && !p.idIsUnique()
	return p.earlier.IsWithinOrAround(p.later.Period) && p.earlier.IsTogetherWith(p.later.Period) && !twoAgents
}

// isReplay holds for a tool span that a workflow wrote again from its history.
func (p pair) isReplay() bool {
	return p.idIsUnique() && !p.overlap() && p.later.Duration() <= max(p.earlier.Duration()/10, period.Slack)
}

func (p pair) distance() int64  { return p.earlier.Distance(p.later.Period) }
func (p pair) oneTrace() bool   { return p.earlier.Trace == p.later.Trace }
func (p pair) oneSubject() bool { return !p.earlier.Labels.Subject.Conflicts(p.later.Labels.Subject) }
func (p pair) overlap() bool    { return p.earlier.Overlaps(p.later.Period) }
func (p pair) isReadBack() bool { return (p.earlier.flags|p.later.flags)&dialect.ReadBack != 0 }

func (p pair) shareID() bool {
	return p.anyRecords(func(a, b record) bool { return a.id.Matches(b.id) })
}

func (p pair) idIsUnique() bool {
	return !p.recurs && p.anyRecords(func(a, b record) bool { return a.unique && a.id.Matches(b.id) })
}

func (p pair) figures() (earlier, later *figure.Figure) {
	return p.earlier.figure(), p.later.figure()
}

func (p pair) bothMetered() bool { return p.earlier.figure().Any() && p.later.figure().Any() }

func (p pair) mayAgree() bool {
	x, y := p.figures()
	return x.MayAgree(y, p.earlier.Labels.Recorder == p.later.Labels.Recorder)
}

func (p pair) anyRecords(test func(a, b record) bool) bool {
	for _, a := range p.earlier.known() {
		if slices.ContainsFunc(p.later.known(), func(b record) bool { return test(a, b) }) {
			return true
		}
	}
	return false
}

// byRank returns first the call through which the two are counted. Of a call and its replay,
// that is the call, and of two equals it is the caller, which began first.
func (p pair) byRank() (kept, copied *Call) {
	a, b := p.earlier, p.later
	order := cmp.Or(cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.Usage.Pair().Size(), b.Usage.Pair().Size()), cmp.Compare(b.Start, a.Start))
	isReplay := !p.overlap() && (a.Labels.Recorder == b.Labels.Recorder || b.flags&dialect.ReadBack != 0)
	if order < 0 && !isReplay {
		return b, a
	}
	return a, b
}
