package match

import (
	"slices"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/period"
	"github.com/genaiusage/genaiusage/internal/receiptspan"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// Receipts holds the receipts of all traces, and counts each request once. They outrank every
// span, so they are kept from when they end, and each call is set against them before it is counted.
// attach.go says which receipts are a call's own. The zero Receipts forgets none.
type Receipts struct {
	// Limit is how many of the latest are remembered at least, if it is not zero. Twice as many are at most.
	Limit int
	// IsWhole is whether every call has had its turn to find its receipts.
	IsWhole bool

	index    index[*Receipt]
	timeline []*Receipt // in end order
	// totals holds the figures of agents whose runs had receipts.
	totals index[Span]
	// added counts the receipts, and newerFrom is that count as the newer generation began.
	added, newerFrom int
	// forgottenUntil is when the last one ended that had no context, and has been forgotten.
	forgottenUntil int64
	// These spare the search for what there has never been.
	hasRun, hasSeveralTransports bool

	near []*Receipt
}

// Receipt is one request. It counts on its own span, under the attribution of the call that records it.
type Receipt struct {
	// Span has the usage that the response stated.
	Span
	*dialect.Receipt
	Kind Kind

	record
	serial int
	place  Place
	// first is the first receipt of its unique id. That one notes whether the id recurs on calls that differ.
	first    *Receipt
	idRecurs bool

	// twin is another receipt of its request, which it gives way to. copied is the last that has given way to it.
	twin, copied *Receipt
	verdict      Verdict
	// counterpart is another receipt that is surely of its request, whichever of the two gives way.
	counterpart *Receipt
	// sum is what it adds, and billed what its request comes to. best is the receipt that the latter is from.
	sum, billed figure.Sum
	best        *Receipt
	isCounted   bool
	// paidBy is a call that had been counted before it came, and has been taken back.
	paidBy trace.SpanID

	// takers are the spans that have it for their own, and owner is the best placed of those.
	takers     [maxRecords]taker
	owner      taker
	ownerTrace trace.TraceID
	lender     *lender
}

// IsEmpty reports whether rs has never had a receipt.
func (rs *Receipts) IsEmpty() bool { return rs.added == 0 }

// HasRun reports whether it has one that the command's proxy made.
func (rs *Receipts) HasRun() bool { return rs.hasRun }

// File returns the receipt of a span, and keeps it if it is new.
func (rs *Receipts) File(traceID trace.TraceID, spanID trace.SpanID, f *dialect.Fact) *Receipt {
	for r := range rs.index.under(spanKey(bySpan, traceID, spanID)) {
		if r.Trace == traceID && r.ID == spanID && r.Period == f.Period {
			return r
		}
	}
	stated := f.Details.Receipt
	r := &Receipt{Span: Span{traceID, spanID, f.Labels, f.Period, stated.Usage}, Receipt: stated, Kind: Chat, record: recordOf(spanID, f)}
	if f.Has(dialect.Embedding) {
		r.Kind = Embedding
	}
	r.sum, r.billed, r.best = r.stated(), r.stated(), r
	rs.hasSeveralTransports = rs.hasSeveralTransports || len(rs.timeline) > 0 && rs.timeline[0].Transport != r.Transport
	if r.Outcome.IsCall() {
		rs.findTwin(r)
	}
	rs.keep(r)
	return r
}

// stated returns what r counts for by itself.
func (r *Receipt) stated() figure.Sum {
	switch {
	case r.IsFinal():
		return figure.Sum{Total: r.Receipt.Usage, Calls: 1, Verified: 1}
	case r.Outcome.IsCall():
		return figure.Sum{Total: r.Receipt.Usage, Calls: 1, Unknown: 1}
	}
	return figure.Sum{}
}

func (rs *Receipts) keep(r *Receipt) {
	r.serial = rs.added
	rs.added++
	before, _ := tree.SplitAt(rs.timeline, r.End)
	rs.timeline = slices.Insert(rs.timeline, len(before), r)
	rs.index.add(spanKey(bySpan, r.Trace, r.ID), r)
	if !r.Outcome.IsCall() {
		return
	}
	rs.fileUnderTrace(r, &r.Span)
	rs.index.add(r.countKey().at(r.Start), r)
	if r.unique {
		rs.index.add(keyOf(byID, r.id), r)
	}
}

// fileUnderTrace notes that the trace of a span, and the run that r is of, have a receipt, and have one for that span's model.
func (rs *Receipts) fileUnderTrace(r *Receipt, s *Span) {
	for _, what := range [...]uint64{uint64(r.Kind), uint64(s.Labels.Subject)} {
		rs.index.addOnce(traceKey(byTrace, s.Trace).and(what), r)
		if r.isOfRun() {
			rs.hasRun = true
			rs.index.addOnce(keyOf(byCommand, what).at(r.Start), r)
		}
	}
}

func (s *Span) countKey() key { return countKeys(byCount, &s.Usage)[0] }

// keysInReceipt is room for the keys of one receipt, and of the spans that record it.
const keysInReceipt = 16

// MakeRoom forgets the older generation if the newer is full. Any number of spans may name one receipt, so their keys count too.
// It is for between traces, since a trace's calls must find the receipts that it has just filed.
func (rs *Receipts) MakeRoom() {
	hasRoom := max(rs.added-rs.newerFrom, len(rs.totals.newer.links)) < rs.Limit && len(rs.index.newer.links) < keysInReceipt*rs.Limit
	if rs.Limit == 0 || hasRoom {
		return
	}
	rs.index.age()
	rs.totals.age()
	for _, r := range rs.timeline {
		if r.serial < rs.newerFrom && r.isAdrift() {
			rs.forgottenUntil = max(rs.forgottenUntil, r.End)
		}
	}
	rs.timeline = slices.DeleteFunc(rs.timeline, func(r *Receipt) bool { return r.serial < rs.newerFrom })
	rs.newerFrom = rs.added
}

// Place is where a request ran.
type Place struct {
	// Above is its call, or else the nearest span that may account for it. It is zero if there is none.
	Above trace.SpanID
	// IsStandalone is whether that is a standalone call.
	IsStandalone bool
	// HasContext is whether it ran within some work, such as a handler's, and so belongs to its trace.
	HasContext bool
}

// Place notes where r ran. That may change while spans above it are open.
func (rs *Receipts) Place(r *Receipt, at Place) {
	if r.place.Above != at.Above && at.Above.IsValid() {
		rs.index.add(spanKey(byCall, r.Trace, at.Above), r)
	}
	r.place = at
}

// AddTotal notes the figure of an agent whose run had receipts.
func (rs *Receipts) AddTotal(s Span) { rs.totals.add(keyOf(byReporter, s.Labels.Reporter), s) }

// MayHoldEarlierRun reports whether s may be a running total, and so stand for the receipts of an earlier run of its agent.
func (rs *Receipts) MayHoldEarlierRun(s *Span) bool {
	for run := range rs.totals.under(keyOf(byReporter, s.Labels.Reporter)) {
		isEarlierRun := run.Labels.Scope == s.Labels.Scope && run.Labels.Subject == s.Labels.Subject && run.End <= s.Start+period.Slack
		earlier, later := run.Usage.Pair(), s.Usage.Pair()
		if isEarlierRun && earlier.In < later.In && earlier.Out < later.Out {
			return true
		}
	}
	return false
}

func (r *Receipt) isOfRun() bool { return r.Labels.Service == receiptspan.ProxyService }

// isAdrift reports whether r may be of any trace. A program under the command may trace one run several times over.
func (r *Receipt) isAdrift() bool {
	return !r.place.Above.IsValid() && (!r.place.HasContext || r.isOfRun())
}

// isLooseFor reports whether nothing that r ran in rules out a span of that trace.
func (r *Receipt) isLooseFor(id trace.TraceID) bool {
	if r.Trace == id {
		return !r.place.Above.IsValid()
	}
	return r.isAdrift() || r.place.IsStandalone
}

// IsOfRunOf reports whether r is in the trace of s, or passed the command's proxy. Any other may be of another user's work.
func (r *Receipt) IsOfRunOf(s *Seeker) bool { return r.Trace == s.Trace || r.isOfRun() }

// Kept returns the receipt on which the request of r is counted.
func (r *Receipt) Kept() *Receipt {
	for r.twin != nil && !r.isParted() {
		r = r.twin
	}
	return r
}

// isParted reports whether r gave way for no reason but an id, which has since proved to recur.
func (r *Receipt) isParted() bool { return r.verdict == Repeated && r.first.idRecurs }

// Sum returns what r adds to the total and to the doubt.
func (r *Receipt) Sum() figure.Sum {
	if r.isParted() {
		return r.stated()
	}
	return r.sum
}

// Billed returns what the request of r comes to, on whichever receipts it is counted.
func (r *Receipt) Billed() *figure.Figure { return &r.Kept().billed.Total }
