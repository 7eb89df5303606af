package main

import (
	"strings"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/bill"
	"github.com/genaiusage/genaiusage/internal/change"
	"github.com/genaiusage/genaiusage/internal/sampling"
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
	runs       runLog
	loops      repeatedTools
	days       dayLog
	doubt      doubtLog
	// receipts is nil if there are none.
	receipts *receiptGatherer
	// These are nil unless they were asked for.
	bill  *bill.Reconciler
	sheet *callSheet
	book  *callBook
}

// addSpans takes what a ledger does not have.
func (g *gatherer) addSpans(d genaiusage.Details) {
	g.findings.add(&d)
	g.tools.add(d.ToolCalls)
	g.loops.add(d.ToolCalls)
	if g.receipts != nil {
		g.receipts.add(&d)
	}
}

func (g *gatherer) addCalls(d genaiusage.Details) {
	t := g.sample.add(&d)
	g.runs.add(d.Calls, t.Weight)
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
		g.doubt.add(c)
		g.addLine(c, &line{
			Usage: c.Usage, Unresolved: c.Unresolved, Unknown: oneIf(c.Unknown), FlatSum: c.FlatSum, Cost: c.Cost, FlatCost: c.FlatCost,
			Calls: oneIf(c.Kind == genaiusage.KindRequest), records: 1,
		}, t)
		if g.sheet != nil {
			g.sheet.add(c, t.Weight)
		}
	}
	for i := range d.Copies {
		c := &d.Copies[i]
		g.addLine(c, &line{FlatSum: c.FlatSum, FlatCost: c.FlatCost}, t)
	}
}

func (g *gatherer) addLine(c *genaiusage.Call, l *line, t sampling.Trace) {
	for _, b := range g.breakdowns {
		b.add(c, l)
	}
	g.days.add(c, t, l.records == 0)
}

func newGatherer(o *options, l *loader, f files) *gatherer {
	g := &gatherer{
		findings: findingGroups{}, tools: toolRanking{}, breakdowns: []*breakdown{newBreakdown("model,provider,agent,tool")},
		sample: estimator{givenRate: o.sampleRate}, bill: o.bill, unverified: unverifiedCalls{}, receipts: newReceiptGatherer(&l.receipts),
		runs: runLog{areMixed: l.ledgers.paths != nil || l.receipts.hasAny()}, loops: repeatedTools{}, days: dayLog{}, doubt: doubtLog{prices: o.prices},
	}
	for _, by := range o.by {
		g.breakdowns = append(g.breakdowns, newBreakdown(by))
	}
	if f.csv != nil {
		g.sheet = newCallSheet(f.csv, o.attributes())
	}
	if f.ledger != nil {
		g.book = newCallBook(f.ledger, o, l)
	}
	if o.baselines != nil {
		g.runs.spend = change.NewSpend(o.prices)
	}
	return g
}

// newReport also writes the calls to the files that are for them.
func newReport(o *options, l *loader, f files) (*report, error) {
	g := newGatherer(o, l, f)
	r, err := g.report(o, l)
	if err != nil {
		return nil, err
	}
	cost := g.doubt.rangeOf(r)
	if o.baseline != nil {
		r.Change = &changeReport{change.Between(o.baseline.spend, g.runs.spend), o.baseline.doubt, o.baseline.cost.isThin || cost.isThin}
	}
	if o.maxIncrease != nil {
		increase := judgeIncrease(*o.maxIncrease, r.Change, o.baseline.cost, cost)
		if r.Receipts != nil && !r.Receipts.hasOwnSpans && r.Change.AfterRuns > r.Change.BeforeRuns {
			increase.Explanation += " With no tracing, each request is a run, so only --max-cost can tell that there were more."
		}
		r.Limits = append(r.Limits, increase)
	}
	if o.maxCost != nil {
		r.Limits = append(r.Limits, judgeCost(*o.maxCost, cost))
	}
	return r, nil
}

// report counts what has been loaded.
func (g *gatherer) report(o *options, l *loader) (*report, error) {
	usual := g.breakdowns[0]
	counted, err := l.count(o, g.addCalls, g.addSpans)
	if err == nil && g.book != nil {
		if l.gaps != nil {
			g.book.addLoss(strings.TrimPrefix(l.gaps[0], lostBefore), o.since, o.until)
		}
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
		CostliestRuns: g.runs.finish(counted.GenAITraces), RepeatedTools: g.loops.mostFirst(),
		missingKeys: l.keys.missing(o.attributes(), g.breakdowns, l.ledgers.paths != nil),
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
		r.setBill(o, g.bill.Result(), &counted)
	}
	g.days.addBill(r.Bill)
	g.days.addCosts(o.costs)
	r.Days = g.days.inOrder()
	return r, nil
}
