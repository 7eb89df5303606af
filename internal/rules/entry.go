package rules

import (
	"cmp"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// Entry is the line of a ledger for one span.
type Entry struct {
	*dialect.Fact
	tree.Place
	ancestry
	Explanation

	ID      trace.SpanID
	Account *Account
	// Node is the position of the span in the input.
	Node int32
	// Repeated is whether the span was exported more than once.
	Repeated bool
	// sentAgain is whether an earlier copy of the span has left already.
	sentAgain bool
	open      bool

	// IsCall is whether the span is a record of one model call.
	IsCall bool
	// Usage is that of the fact, corrected for the habits of its scope.
	Usage figure.Figure
	// cacheDoubt is whether a habit on other models suggests that Usage lacks its cache.
	cacheDoubt bool
	// Group holds the records of its call, or of its execution of a tool.
	Group *Group
	// inner is the record of the same call that this one is a layer around.
	inner *Entry
	twin  twin
	ids   *callIDs
	// unseen says that a model call must have been made near it, and left no span.
	unseen unseen

	nested          nested
	summary, folded *Summary
}

// isClaim reports whether e makes a claim about model calls.
func (e *Entry) isClaim() bool { return IsClaim(e.Fact) }

// IsBest reports whether e is the record that stands for its call or execution.
// Any other span stands for itself.
func (e *Entry) IsBest() bool { return e.Group == nil || e.Group.Best == e }

// Unresolved returns what e may count for on top of e.Counted.
func (e *Entry) Unresolved() figure.Pair {
	doubt := e.Doubt
	if e.doubtsCache() {
		doubt.In = doubt.In.Plus(figure.Of(e.Usage.Cache()))
	}
	// Nothing says which side a gap belongs to.
	gap := figure.Positive(e.gap())
	return doubt.Plus(figure.Pair{In: gap, Out: gap})
}

// stands reports whether e is a call, or has a figure that may count.
func (e *Entry) stands() bool { return e.IsCall || e.Counted.Any() || e.Doubt.Any() }

// doubtsCache reports whether the input of e may lack its cache, with no second
// record to tell.
func (e *Entry) doubtsCache() bool {
	return e.cacheDoubt && e.stands() && (!e.IsCall || len(e.Group.Records) == 1)
}

// gap returns what a stated total holds beyond the input and output that are counted.
func (e *Entry) gap() int64 {
	switch {
	case e.IsCall && e.IsBest():
		return e.Group.ceiling - e.Group.Full.Pair().Size()
	case !e.IsCall && e.stands():
		return e.Gap
	}
	return 0
}

// Unknown reports whether e tells of usage that is missing or suspect.
func (e *Entry) Unknown() bool {
	return e.lacksUsage() || e.lacksOneSide() || e.isSuspect() || e.unseen != noneUnseen
}

// lacksUsage reports whether e stands for a call whose usage is not all there.
func (e *Entry) lacksUsage() bool { return e.IsCall && e.IsBest() && !e.isComplete() }

// isComplete reports whether the call of e has all the usage that it should have.
func (e *Entry) isComplete() bool {
	full := &e.Group.Full
	return full.Whole() || full[figure.Input].OK() && e.Has(dialect.Embedding)
}

// lacksOneSide reports whether e is a total that tells of calls without spans,
// and either has no output, or has more output for no more input.
func (e *Entry) lacksOneSide() bool {
	if e.IsCall || e.Role == dialect.Tool || e.Has(dialect.Embedding) {
		return false
	}
	rest := e.Counted.Pair().Plus(e.Doubt)
	return rest.Any() && (!rest.In.OK() || !e.Usage[figure.Output].OK())
}

// isSuspect reports whether e counts for a figure that cannot be right.
func (e *Entry) isSuspect() bool { return e.Has(dialect.Suspect) && e.IsCall && e.Counted.Any() }

// Repeats reports whether some of the usage that e shows stands on another span too.
func (e *Entry) Repeats() bool {
	if !e.Usage.Any() || e.Has(dialect.Aggregated) {
		return false
	}
	switch e.Meaning {
	case OwnBill:
		return e.copied() != nil && e.Role != dialect.Tool
	case CoversUnmetered:
		return e.Witness != nil || e.copied() != nil
	}
	return true
}

// copied returns a span that is not beneath e, and has usage that e repeats.
func (e *Entry) copied() *Entry {
	if e.IsCall {
		return e.twin.of
	}
	return e.source
}

// under reports whether ancestor is above e.
func (e *Entry) under(ancestor *Entry) bool {
	return e.Account == ancestor.Account && e.Under(&ancestor.Place)
}

func areNested(a, b *Entry) bool { return a.under(b) || b.under(a) }

// byEnd is a total order of entries that does not depend on the order of the input.
func byEnd(a, b *Entry) int {
	if a.Period != b.Period {
		return tree.ByEnd(a.Period, b.Period)
	}
	return cmp.Or(cmp.Compare(a.Account.rank, b.Account.rank), tree.CompareIDs(a.ID, b.ID), cmp.Compare(a.Row, b.Row))
}
