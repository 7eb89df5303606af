package main

import (
	"maps"
	"slices"

	"github.com/genaiusage/genaiusage"
)

// advice is the settings with which the spans alone come nearer to their receipts.
type advice struct {
	Keys declarations `json:"keys"`
	// SpansAlone is the count with them.
	SpansAlone *spansAlone `json:"spans_alone"`
}

// adviser finds the habits that the receipts prove. It tries each declaration on the spans before it offers it,
// since a span that does not record its cache cannot be mended by one, and a declaration covers a scope's totals too.
type adviser struct {
	options *options
	again   *recounter
	bill    genaiusage.Usage
}

// trial is a count of the spans alone.
type trial struct {
	declared declarations
	*spansAlone
	// counted has what each witness counts for, if anything.
	counted map[spanKey]genaiusage.Usage
}

// advise sets the count of the spans alone, and the settings if there are any.
func (a *adviser) advise(r *receiptReport, byScope map[string][]record) error {
	best, err := a.try(declarations{}, nil)
	if err != nil {
		return err
	}
	r.SpansAlone = best.spansAlone
	for _, scope := range slices.Sorted(maps.Keys(byScope)) {
		for _, p := range parts {
			h := p.habitOf(byScope[scope])
			if !a.isWorthTrying(best, scope, p, h) {
				continue
			}
			witnesses := p.witnesses(byScope[scope])
			next, err := a.try(best.declared.with(scope, p, h), witnesses)
			if err != nil {
				return err
			}
			switch {
			case next.misses(witnesses, p):
				r.noteUnmended(scope, p)
			case len(next.counted) > 0 && a.isWorthOffering(next, best, h):
				best, r.Settings = next, &advice{next.declared, next.spansAlone}
			}
		}
	}
	return nil
}

func (a *adviser) isWorthTrying(best *trial, scope string, p *part, h habit) bool {
	if h == unproven || a.options.declares(scope, p) {
		return false
	}
	return h == leavesOut || best.hasDoubt() || distance(best.Total, a.bill) > 0
}

func (a *adviser) try(declared declarations, witnesses []record) (*trial, error) {
	t := &trial{declared: declared, counted: map[spanKey]genaiusage.Usage{}}
	isWitness := map[spanKey]bool{}
	for _, w := range witnesses {
		isWitness[w.spanKey] = true
	}
	r, err := a.again.count(append(a.options.analysis(), genaiusage.WithKeys(declared.keys())), func(d genaiusage.Details) {
		for _, s := range d.Trace.Spans {
			if key := (spanKey{d.Trace.ID, s.Span.ID}); isWitness[key] && size(s.Counted) > 0 {
				t.counted[key] = s.Counted
			}
		}
	})
	t.spansAlone = spansAloneOf(&r)
	return t, err
}

// misses reports whether a witness that counts still lacks the whole that was billed.
func (t *trial) misses(witnesses []record, p *part) bool {
	return slices.ContainsFunc(witnesses, func(w record) bool {
		counted, counts := t.counted[w.spanKey]
		return counts && p.whole(counted) != p.whole(w.billed)
	})
}

// isWorthOffering holds for what a scope leaves out even if this run's numbers proved that, since the next run's may not.
func (a *adviser) isWorthOffering(next, best *trial, h habit) bool {
	return a.isNoWorse(next, best) && (h == leavesOut || !a.isNoWorse(best, next))
}

func (a *adviser) isNoWorse(t, than *trial) bool {
	return distance(t.Total, a.bill) <= distance(than.Total, a.bill) &&
		size(t.Unresolved) <= size(than.Unresolved) && t.UnknownCalls <= than.UnknownCalls
}

// distance returns by how many tokens the inputs and the outputs differ.
func distance(u, v genaiusage.Usage) uint64 {
	in, out := number(u.Input)-number(v.Input), number(u.Output)-number(v.Output)
	return uint64(max(in, -in)) + uint64(max(out, -out))
}
