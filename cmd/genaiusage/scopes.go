package main

import (
	"cmp"
	"slices"

	"github.com/genaiusage/genaiusage"
)

// record is a span of a verified call.
type record struct {
	spanKey
	scope         string
	shown, billed genaiusage.Usage
	differs       bool
}

// records gathers the span that each verified call is counted on, and its other spans that differ from its receipts.
type records struct {
	bySpan map[spanKey]*record
	// details has the cache and reasoning of each billed input and output, which a finding lacks.
	details map[genaiusage.Usage]genaiusage.Usage
}

func newRecords() records {
	return records{map[spanKey]*record{}, map[genaiusage.Usage]genaiusage.Usage{}}
}

func (rs records) add(d *genaiusage.Details) {
	for i := range d.Trace.Spans {
		s := &d.Trace.Spans[i]
		isChecked := s.Verdict == genaiusage.VerdictVerified || s.Verdict == genaiusage.VerdictMismatch
		// What a call's other spans were set against is only in their findings.
		if isChecked && size(s.Counted) > 0 {
			key := spanKey{d.Trace.ID, s.Span.ID}
			rs.bySpan[key] = &record{key, s.Span.Scope, s.Shown, s.Counted, s.Verdict == genaiusage.VerdictMismatch}
			rs.details[sides(s.Counted)] = s.Counted
		}
	}
	for i := range d.Findings {
		f := &d.Findings[i]
		key := spanKey{f.TraceID, f.Span.ID}
		// One that leaves something unresolved is about a span that may be of another request.
		if f.Rule == genaiusage.RuleUsageMismatch && size(f.Unresolved) == 0 && rs.bySpan[key] == nil {
			rs.bySpan[key] = &record{key, f.Span.Scope, f.Shown, f.Compared, true}
		}
	}
}

func sides(u genaiusage.Usage) genaiusage.Usage {
	return genaiusage.Usage{Input: u.Input, Output: u.Output}
}

func (rs records) byScope() map[string][]record {
	scopes := map[string][]record{}
	for _, r := range rs.bySpan {
		whole := *r
		if r.billed == sides(r.billed) {
			whole.billed = cmp.Or(rs.details[r.billed], r.billed)
		}
		scopes[r.scope] = append(scopes[r.scope], whole)
	}
	return scopes
}

// scopeDiff is the spans of one scope that say other than their receipts.
type scopeDiff struct {
	Scope  string           `json:"scope"`
	Spans  int              `json:"spans"`
	Shown  genaiusage.Usage `json:"shown"`
	Billed genaiusage.Usage `json:"billed"`
	// LeavesOut names the parts that all its verified spans leave out.
	LeavesOut []string `json:"leaves_out,omitempty"`
	// Unmended names those of them for which a setting was tried in vain.
	Unmended []string `json:"unmended,omitempty"`
}

// differingScopes returns them with the most tokens first.
func differingScopes(byScope map[string][]record) []*scopeDiff {
	list := []*scopeDiff{}
	for scope, records := range byScope {
		diff := &scopeDiff{Scope: scope}
		for _, r := range records {
			if r.differs {
				diff.Spans, diff.Shown, diff.Billed = diff.Spans+1, diff.Shown.Plus(r.shown), diff.Billed.Plus(r.billed)
			}
		}
		for _, p := range parts {
			if p.habitOf(records) == leavesOut {
				diff.LeavesOut = append(diff.LeavesOut, p.name)
			}
		}
		if diff.Spans > 0 {
			list = append(list, diff)
		}
	}
	slices.SortFunc(list, func(a, b *scopeDiff) int {
		return cmp.Or(cmp.Compare(size(b.Billed), size(a.Billed)), cmp.Compare(a.Scope, b.Scope))
	})
	return list
}

func (r *receiptReport) noteUnmended(scope string, p *part) {
	for _, diff := range r.Scopes {
		if diff.Scope == scope && slices.Contains(diff.LeavesOut, p.name) {
			diff.Unmended = append(diff.Unmended, p.name)
		}
	}
}
