package sim

import (
	"slices"

	"github.com/genaiusage/genaiusage/internal/receiptspan"
)

// This file has what the provider billed, and whether the spans could tell that.

// ledger is what the provider billed, and which tools ran.
type ledger struct {
	billed tokens
	calls  []*step
	tools  map[string]bool
}

func ledgerOf(requests []*step) ledger {
	l := ledger{tools: map[string]bool{}}
	for _, r := range requests {
		r.walk(func(s *step) {
			if s.isCall() && s.used.in > 0 {
				l.billed, l.calls = l.billed.plus(s.used), append(l.calls, s)
			}
			if s.kind == tool {
				l.tools[s.id] = true
			}
		})
	}
	return l
}

// looksLikeAnotherRun reports whether a run with another bill would leave the same spans.
func (p *producer) looksLikeAnotherRun() bool {
	// A running total looks like a larger run, unless a call span shows.
	running := p.repeats && len(p.Layers) == 0 && (p.AgentOnly || p.lost != nil && p.lost.isOnlyCallOfItsAgent())
	// Votes all cost the same, so the last call's figure does not show that it was lost.
	vote := p.Totals == "last-call" && p.lost != nil && p.lost.call != nil && p.lost.call.used.out == 1
	return running || vote
}

func (r *record) isOnlyCallOfItsAgent() bool { return r.call != nil && r.parent.calls == 1 }

// tellsOfAll reports whether a reader of the spans could know the tokens of each call.
func (p *producer) tellsOfAll(calls []*step) bool {
	if p.looksLikeAnotherRun() {
		return false
	}
	told, proved := map[*step]bool{}, map[string]bool{}
	for _, r := range p.records {
		proved[r.model] = proved[r.model] || r.provesUncached
	}
	for _, r := range p.records {
		for _, c := range r.tells {
			told[c] = told[c] || !r.uncached || proved[r.model]
		}
	}
	return !slices.ContainsFunc(calls, func(c *step) bool { return !told[c] })
}

// charge bills the request of r for a call that a twist added.
func (p *producer) charge(r *record, used tokens) { p.billed[r.tenant] = p.billed[r.tenant].plus(used) }

// send charges for such a call, and notes its request. own may be nil.
func (p *producer) send(call *step, own, above *record, outcome receiptspan.Outcome) {
	p.charge(above, call.used)
	p.sent = append(p.sent, request{call, own, above, outcome})
}
