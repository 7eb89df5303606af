package sim

import "github.com/genaiusage/genaiusage"

// share is the tokens of one billed call that stand in a span's figure.
type share struct {
	call *step
	tokens
}

// Visible returns the billed input and output that stand on some spans of the run, with
// each call counted once. omitted adds up the billed tokens that each span leaves out of its calls.
// hasUsage says which spans
// have kept their figures.
func (r *Run) Visible(spans []genaiusage.Span, hasUsage func(genaiusage.Span) bool) (shown, omitted [2]int64) {
	fullest := map[*step]tokens{}
	for _, s := range spans {
		if call := r.calls[s.SpanID]; !hasUsage(s) && call != nil && r.Habits.Receipts != (Receipts{}) {
			omitted = [2]int64{omitted[0] + call.used.in, omitted[1] + call.used.out} // its receipt tells what it lacks
		}
		if !hasUsage(s) {
			continue
		}
		for _, sh := range r.shares[s.SpanID] {
			seen := fullest[sh.call]
			fullest[sh.call] = tokens{in: max(seen.in, sh.in), out: max(seen.out, sh.out)}
			omitted = [2]int64{omitted[0] + sh.call.used.in - sh.in, omitted[1] + sh.call.used.out - sh.out}
		}
	}
	for _, t := range fullest {
		shown = [2]int64{shown[0] + t.in, shown[1] + t.out}
	}
	return shown, omitted
}

// sharesOf returns what the figure of r is made of.
func (r *record) sharesOf() []share {
	switch {
	case r.parts != nil || r.figure == tokens{}:
		return r.parts
	case r.copies != nil:
		return []share{{r.copies, r.figure}}
	case len(r.tells) == 1:
		return []share{{r.tells[0], r.figure}}
	}
	return []share{{&step{used: r.figure}, r.figure}} // a call that a twist added
}
