package main

import (
	"maps"
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/receiptspan"
)

// receiptReport sets what the providers said beside what the spans say.
type receiptReport struct {
	// Usage and Cost are those of the verified calls.
	Usage genaiusage.Usage `json:"usage"`
	Cost  genaiusage.Cost  `json:"cost,omitzero"`
	Hosts []string         `json:"hosts"`
	// Unanswered counts the other requests, by how they ended.
	Unanswered map[receiptspan.Outcome]int `json:"unanswered,omitempty"`
	// SpansAlone is nil if NoSpansAlone says why.
	SpansAlone   *spansAlone  `json:"spans_alone,omitempty"`
	NoSpansAlone string       `json:"no_spans_alone,omitempty"`
	Unrecorded   unrecorded   `json:"unrecorded,omitzero"`
	Scopes       []*scopeDiff `json:"differing_scopes"`
	Settings     *advice      `json:"settings,omitempty"`

	hasOwnSpans bool
}

// spansAlone is the count that the spans give without their receipts.
type spansAlone struct {
	Total        genaiusage.Usage `json:"total"`
	Unresolved   genaiusage.Usage `json:"unresolved"`
	UnknownCalls int              `json:"unknown_calls"`
	Cost         genaiusage.Cost  `json:"cost,omitzero"`
}

func spansAloneOf(r *genaiusage.Report) *spansAlone {
	return &spansAlone{r.Total, r.Unresolved, r.Unknown, r.Cost}
}

func (s *spansAlone) hasDoubt() bool { return s.UnknownCalls > 0 || size(s.Unresolved) > 0 }

// unrecorded is the requests that no span of a model call records.
type unrecorded struct {
	Calls int              `json:"calls"`
	Usage genaiusage.Usage `json:"usage"`
	// AfterLastSpan counts those that began after every span that came had ended, as they do when the last spans are not flushed.
	AfterLastSpan int `json:"after_last_span"`
}

type spanKey struct {
	trace trace.TraceID
	span  trace.SpanID
}

// receiptLog notes, as spans are read, what the report on calls does not tell.
type receiptLog struct {
	isWanted func(id trace.TraceID, start time.Time) bool
	// hosts is nil until a receipt has come.
	hosts map[string]bool
	// unanswered is by span, since a receipt may be read twice.
	unanswered map[spanKey]receiptspan.Outcome
	// ownSpans counts the spans that are not plain receipts. lastEnd is when the last of them ended.
	ownSpans int
	lastEnd  time.Time
}

func (l *receiptLog) hasAny() bool { return l.hosts != nil }

func (l *receiptLog) note(span *genaiusage.Span) {
	if !isPlainReceipt(span) {
		l.ownSpans++
		if span.End.After(l.lastEnd) {
			l.lastEnd = span.End
		}
	}
	if !receiptspan.Is(span.Attributes) {
		return
	}
	if !l.hasAny() {
		l.hosts, l.unanswered = map[string]bool{}, map[spanKey]receiptspan.Outcome{}
	}
	if !l.isWanted(span.TraceID, span.Start) {
		return
	}
	r := receiptspan.Read(span.Attributes)
	l.hosts[r.Host] = true
	if r.Outcome != receiptspan.Answered {
		l.unanswered[spanKey{span.TraceID, span.SpanID}] = r.Outcome
	}
}

// receiptGatherer takes what a [receiptReport] needs from each trace.
type receiptGatherer struct {
	log     *receiptLog
	report  receiptReport
	records records
}

// newReceiptGatherer returns nil if there are no receipts.
func newReceiptGatherer(log *receiptLog) *receiptGatherer {
	if !log.hasAny() {
		return nil
	}
	return &receiptGatherer{log: log, records: newRecords()}
}

func (g *receiptGatherer) add(d *genaiusage.Details) {
	g.records.add(d)
	for i := range d.Calls {
		c := &d.Calls[i]
		if c.Verified {
			g.report.Usage, g.report.Cost = g.report.Usage.Plus(c.Usage), g.report.Cost.Plus(c.Cost)
		}
		if c.Span.Name == receiptspan.Name {
			g.report.Unrecorded.add(c, g.log.lastEnd)
		}
	}
}

func (u *unrecorded) add(c *genaiusage.Call, lastEnd time.Time) {
	u.Calls++
	u.Usage = u.Usage.Plus(c.Usage)
	if c.Start.After(lastEnd) {
		u.AfterLastSpan++
	}
}

// finish takes the total that the receipts give.
func (g *receiptGatherer) finish(o *options, again *recounter, total genaiusage.Usage) *receiptReport {
	r := &g.report
	r.hasOwnSpans = g.log.ownSpans > 0
	r.Hosts = slices.AppendSeq([]string{}, maps.Keys(g.log.hosts))
	slices.Sort(r.Hosts)
	r.Unanswered = map[receiptspan.Outcome]int{}
	for _, outcome := range g.log.unanswered {
		if slices.ContainsFunc(endings, func(e ending) bool { return e.outcome == outcome }) {
			r.Unanswered[outcome]++
		}
	}
	byScope := g.records.byScope()
	r.Scopes = differingScopes(byScope)
	a := adviser{options: o, again: again, bill: total}
	err := a.advise(r, byScope)
	if err != nil {
		r.NoSpansAlone = err.Error()
	}
	return r
}
