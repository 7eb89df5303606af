// Package repair decides what a span should show, so that a flat sum is right,
// and rewrites its attributes to show that.
package repair

import (
	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/rules"
)

// Exported returns the usage that a span has left with, which is none if it has not left.
type Exported func(*rules.Entry) figure.Figure

// Keep returns what the span of e should show as it leaves. Only what is proved
// to be a copy goes. Under strict checking, so does any usage on a tool span that
// is no call.
func Keep(e *rules.Entry, exported Exported, strict bool) figure.Figure {
	switch {
	case !e.Usage.Any():
		return figure.Figure{}
	case e.IsCall && len(e.Group.Records) > 1:
		return shareOfCall(e, exported)
	case e.Has(dialect.Aggregated) && e.Meaning != rules.CoversUnmetered:
		return figure.Figure{} // its calls have spans, which may yet come
	case e.Role == dialect.Tool && strict:
		return e.Counted
	}
	return withDoubt(e.Counted, e.Doubt, e)
}

// shareOfCall returns what the other records of a call have not left with.
func shareOfCall(e *rules.Entry, exported Exported) figure.Figure {
	most, gone := callAsExported(e, exported)
	rest := most.Beyond(&gone)
	if most == e.Group.Full {
		return rest
	}
	// If a weak twin is a call of its own, its tokens must still be there.
	return withDoubt(figure.Figure{}, rest.Pair().Min(e.Usage.Pair()), e)
}

// callAsExported returns the most that the call of e may come to, and what its
// other records have left with.
func callAsExported(e *rules.Entry, exported Exported) (most, gone figure.Figure) {
	most = e.Group.Full
	for _, record := range e.Group.Records {
		doubt := record.Doubt.Figure()
		most.Add(&doubt)
		if record != e {
			usage := exported(record)
			gone.Add(&usage)
		}
	}
	return most, gone
}

// withDoubt returns counted plus doubt, with the detail of e if that is all of its usage.
func withDoubt(counted figure.Figure, doubt figure.Pair, e *rules.Entry) figure.Figure {
	if !doubt.Any() {
		return counted
	}
	if counted.Pair().Plus(doubt).Same(e.Usage.Pair()) {
		return e.Usage
	}
	more := doubt.Figure()
	counted.Add(&more)
	return counted
}

// IsOvertaken reports whether the spans that e stands for have left showing
// other figures than they should, now that more is known.
func IsOvertaken(e *rules.Entry, exported Exported, strict bool) bool {
	left, keep := exported(e), Keep(e, exported, strict)
	if e.IsCall && len(e.Group.Records) > 1 {
		most, gone := callAsExported(e, exported)
		return gone.Pair().Plus(left.Pair()).Exceeds(most.Pair())
	}
	return left.Any() && !left.Pair().Same(keep.Pair())
}
