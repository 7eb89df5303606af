package main

import (
	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/bill"
)

// gatherer takes what a report needs from each trace in turn, since keeping them all would take more memory than the spans do.
type gatherer struct {
	findings findingGroups
	tools    toolRanking
	// breakdowns has the usual ones crossed, so that a call is looked up once for them, and then those of --by.
	breakdowns []*breakdown
	sample     estimator
	unverified unverifiedCalls
	pricing    pricing
	// receipts is nil if there are none.
	receipts *receiptGatherer
	// These are nil unless they were asked for.
	bill  *bill.Reconciler
	sheet *callSheet
	book  *callBook
	days  days
}

// addSpans takes what a ledger does not have.
func (g *gatherer) addSpans(d genaiusage.Details) {
	g.findings.add(&d)
	g.tools.add(d.ToolCalls)
	if g.receipts != nil {
		g.receipts.add(&d)
	}
}

func (g *gatherer) addCalls(d genaiusage.Details) {
	weight := g.sample.add(&d)
	if g.bill != nil {
		g.bill.Add(d)
	}
	if g.book != nil {
		g.book.add(&d)
	}
	for i := range d.Calls {
		c := &d.Calls[i]
		g.unverified.add(c)
		g.pricing.add(c)
		l := line{Usage: c.Usage, Unresolved: c.Unresolved, FlatSum: c.FlatSum, Cost: c.Cost, FlatCost: c.FlatCost, calls: 1}
		if c.Unknown {
			l.Unknown = 1
		}
		g.addLine(c, &l, weight)
		if g.sheet != nil {
			g.sheet.add(c, weight)
		}
	}
	for i := range d.Copies {
		c := &d.Copies[i]
		g.addLine(c, &line{FlatSum: c.FlatSum, FlatCost: c.FlatCost}, weight)
	}
}

func (g *gatherer) addLine(c *genaiusage.Call, l *line, weight float64) {
	for _, b := range g.breakdowns {
		b.add(c, l)
	}
	g.days.add(c, weight)
}

// newReport also writes the calls to the files that are for them.
func newReport(o *options, l *loader, f files) (*report, error) {
	usual := newBreakdown("model,provider,agent,tool")
	g := gatherer{
		findings: findingGroups{}, tools: toolRanking{}, breakdowns: []*breakdown{usual},
		sample: estimator{givenRate: o.sampleRate}, bill: o.bill, unverified: unverifiedCalls{}, receipts: newReceiptGatherer(&l.receipts),
	}
	for _, by := range o.by {
		g.breakdowns = append(g.breakdowns, newBreakdown(by))
	}
	if f.csv != nil {
		g.sheet = newCallSheet(f.csv, o.attributes())
	}
	if f.ledger != nil {
		g.book = newCallBook(f.ledger)
	}
	if o.html != "" {
		g.days = days{}
	}
	counted, err := l.count(o, g.addCalls, g.addSpans)
	if err == nil && g.book != nil {
		err = g.book.finish()
	}
	if err != nil {
		return nil, err
	}
	if g.sheet != nil {
		g.sheet.Flush() // the output keeps any error
	}
	r := &report{
		Version: 1, Total: counted.Total, Unresolved: counted.Unresolved, FlatSum: counted.FlatSum, UnknownCalls: counted.Unknown,
		Incomplete: l.gaps != nil, CutAt: l.cuts, Unread: l.gaps, UnreadCount: l.gapCount, Skipped: l.skipped,
		Files: l.files, Ledgers: len(l.ledgers.paths), Requests: l.requests, Spans: counted.Spans, Traces: counted.GenAITraces, ExactTraces: counted.ExactTraces, SampledTraces: counted.SampledTraces,
		ModelCalls: counted.ModelCalls, VerifiedCalls: counted.VerifiedCalls, ToolCalls: counted.ToolExecutions,
		Since: o.since, Until: o.until, Cost: counted.Cost, FlatCost: counted.FlatCost, Sampling: g.sample.sample(counted.Cost),
		Findings: g.findings.worstFirst(), ToolResults: g.tools.dearestFirst(), ByAttribute: map[string][]*line{},
		ByModel: usual.countedBy("model"), ByProvider: usual.countedBy("provider"), ByAgent: usual.countedBy("agent"), ByTool: usual.countedBy("tool"),
		days: g.days, missingKeys: l.keys.missing(o.attributes(), g.breakdowns, l.ledgers.paths != nil),
	}
	r.Exact, r.Prices = counted.Exact() && !r.Incomplete && r.Sampling == nil, g.pricing.source(o, r)
	r.NoReceipts, r.Unverified = l.noReceipts, g.unverified.largestFirst()
	r.UncapturedScopes = uncapturedScopes(r.Unverified)
	if g.receipts != nil {
		r.Receipts = g.receipts.finish(o, &l.again, r.Total)
	}
	for i, by := range o.by {
		r.ByAttribute[by] = g.breakdowns[i+1].sorted()
	}
	if g.bill != nil {
		result := g.bill.Result()
		r.Bill = newBillReport(&result, &counted, o.toleranceOrDefault())
	}
	return r, nil
}
