package bill

import (
	"fmt"
	"slices"
	"time"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/modelname"
	"github.com/genaiusage/genaiusage/internal/reconcile"
	"github.com/genaiusage/genaiusage/internal/sampling"
)

// Option configures [Reconcile].
type Option interface{ apply(*config) }

type config struct {
	tolerance, sampleRate float64
	prices                genaiusage.Prices
	invoiceUSD            *float64
	ownerOf               func(*genaiusage.Call) string
}

type option func(*config)

func (o option) apply(c *config) { o(c) }

// WithTolerance sets by what fraction of a line the count may be off. The default is 0.02.
// Zero asks for equality, and a negative value is an error.
func WithTolerance(fraction float64) Option {
	return option(func(c *config) { c.tolerance = fraction })
}

// WithSampleRate gives the share of traces that a sampler kept, for those whose trace state does not say.
// The default, and zero, is all of them. A value below zero or above one is an error.
func WithSampleRate(rate float64) Option { return option(func(c *config) { c.sampleRate = rate }) }

// WithPrices prices the lines of the bill. Give it the prices that the report was made with.
// The default, and nil, is no prices.
func WithPrices(prices genaiusage.Prices) Option {
	return option(func(c *config) { c.prices = prices })
}

// WithInvoice gives the total of the invoice in US dollars, for a bill that has no costs or may lack some.
// The default is the sum of the bill's costs. An amount that is not above zero is an error.
func WithInvoice(usd float64) Option { return option(func(c *config) { c.invoiceUSD = &usd }) }

// WithChargeback shares the invoice among the owners that a function names for the calls, such as their tenants.
// The default, and nil, is no chargeback.
func WithChargeback(owner func(*genaiusage.Call) string) Option {
	return option(func(c *config) { c.ownerOf = owner })
}

// Reconcile sets each line of a bill against the calls of its period and model. A count that
// does not match is a result, and no error. An error matches [genaiusage.ErrInvalidBill].
//
// It is an error if the report is a summary, which lists no calls. Use a [Reconciler] for that.
func Reconcile(b Bill, report genaiusage.Report, opts ...Option) (Result, error) {
	if isSummary(&report) {
		return Result{}, fmt.Errorf("%w: the report lists none of its calls: pass Reconciler.Add to Analyzer.Summary", genaiusage.ErrInvalidBill)
	}
	r, err := NewReconciler(b, opts...)
	if err != nil {
		return Result{}, err
	}
	r.Add(genaiusage.Details{Calls: report.Calls, Copies: report.Copies})
	return r.Result(), nil
}

// isSummary reports whether r has figures, and lacks the calls that they come from.
func isSummary(r *genaiusage.Report) bool {
	hasFigures := r.ModelCalls > 0 || r.Total.Plus(r.Unresolved).Plus(r.FlatSum) != genaiusage.Usage{}
	return hasFigures && len(r.Calls)+len(r.Copies) == 0
}

// Reconciler is [Reconcile] for calls that come a trace at a time, as from [genaiusage.Analyzer.Summary].
// Make one with [NewReconciler]. It is not safe for concurrent use.
type Reconciler struct {
	config
	incomplete bool
	notes      []string
	statements []*statement
	routes     map[origin]*modelRoute
	cells      map[cellKey]*cell
	models     map[modelKey]*model
	// crossings has the tokens of the calls that ran from one period into another.
	crossings map[crossing]pair

	// invoicer is nil if there are no dollars.
	invoicer *invoicer

	// all has the calls of every model.
	all       model
	coverage  coverage
	traces    int
	isSampled bool
}

type modelKey struct {
	statement *statement
	name      string
	isBatch   bool
	// provider is that of calls which are on no statement.
	provider string
}

type modelRoute struct {
	route
	model *model
	// spelling is the name as the spans have it.
	spelling string
	last     *cell
}

type cellKey struct {
	modelKey
	period
}

// cell is one model in one period, whatever the date in its name.
type cell struct {
	cellKey
	lines                 []Line
	spelling              string
	isExpected, isUnnamed bool
	tally
	// byDate has the calls again, by the date in their model's name.
	byDate map[string]*tally
}

// NewReconciler returns a Reconciler that has no calls yet. An error matches [genaiusage.ErrInvalidBill].
func NewReconciler(b Bill, opts ...Option) (*Reconciler, error) {
	r := &Reconciler{
		config: config{tolerance: reconcile.DefaultTolerance}, incomplete: b.Incomplete, notes: slices.Clone(b.Notes),
		routes: map[origin]*modelRoute{}, cells: map[cellKey]*cell{}, models: map[modelKey]*model{}, crossings: map[crossing]pair{},
	}
	for _, o := range opts {
		if o != nil {
			o.apply(&r.config)
		}
	}
	lines := slices.SortedFunc(slices.Values(b.Lines), compareLines)
	if err := r.check(lines, b.Costs); err != nil {
		return nil, err
	}
	if !hasTokens(lines) {
		lines = nil
	}
	r.statements = statementsOf(lines)
	r.invoicer = newInvoicer(&r.config, b.Costs, lines, r.statements)
	for _, l := range lines {
		if l.size() > 0 {
			r.addLine(l)
		}
	}
	return r, nil
}

func (c *config) check(lines []Line, costs []Cost) error {
	switch hasTolerance, hasRate := c.tolerance >= 0, c.sampleRate >= 0 && c.sampleRate <= 1; {
	case !hasTolerance:
		return fmt.Errorf("%w: the tolerance must be zero or more", genaiusage.ErrInvalidBill)
	case !hasRate:
		return fmt.Errorf("%w: the sample rate must be between zero and one", genaiusage.ErrInvalidBill)
	case c.invoiceUSD != nil && (!isAmount(*c.invoiceUSD) || *c.invoiceUSD <= 0):
		return fmt.Errorf("%w: the invoice must be an amount above zero", genaiusage.ErrInvalidBill)
	case slices.ContainsFunc(costs, func(c Cost) bool {
		return !isAmount(c.USD) || !isAmount(c.ListUSD) || c.period().end <= c.period().start
	}):
		return fmt.Errorf("%w: a cost is no amount, or does not end after it starts", genaiusage.ErrInvalidBill)
	case !hasTokens(lines) && !hasDollars(costs) && c.invoiceUSD == nil:
		return fmt.Errorf("%w: it has no positive input or output", genaiusage.ErrInvalidBill)
	case slices.ContainsFunc(lines, func(l Line) bool { p := periodOfLine(&l); return p.end <= p.start }):
		return fmt.Errorf("%w: a line does not end after it starts", genaiusage.ErrInvalidBill)
	}
	if err := checkPeriods(lines, func(i int) string { return fmt.Sprintf("model %.60q", lines[i].Model) }); err != nil {
		return fmt.Errorf("%w: %w", genaiusage.ErrInvalidBill, err)
	}
	return nil
}

func (r *Reconciler) addLine(l Line) {
	name, _ := modelname.Canonical(l.Model)
	at := slices.IndexFunc(r.statements, func(s *statement) bool { return s.provider == l.Provider })
	key := modelKey{statement: r.statements[at], name: name, isBatch: l.Batch}
	c := r.cell(cellKey{key, periodOfLine(&l)})
	c.lines, c.isExpected = append(c.lines, l), true
	r.model(key).billed.add(pairOf(&l.Usage), 1)
}

func (r *Reconciler) cell(key cellKey) *cell {
	if r.cells[key] == nil {
		r.cells[key] = &cell{cellKey: key, byDate: map[string]*tally{}}
	}
	return r.cells[key]
}

func (r *Reconciler) model(key modelKey) *model {
	if r.models[key] == nil {
		r.models[key] = new(model)
	}
	return r.models[key]
}

// Add takes in the calls and copies of whole traces.
func (r *Reconciler) Add(d genaiusage.Details) {
	for i := range d.Calls {
		if i == 0 || d.Calls[i].TraceID != d.Calls[i-1].TraceID {
			r.traces++
		}
		r.addCall(&call{Call: &d.Calls[i], usdForSize: r.usdForSize(&d.Calls[i])})
	}
	for i := range d.Copies {
		r.addCall(&call{Call: &d.Copies[i], isCopy: true})
	}
}

func (r *Reconciler) addCall(c *call) {
	c.trace = sampling.Trace{Number: r.traces, Weight: sampling.WeightOf(c.SampleRate, r.sampleRate)}
	if r.statements != nil {
		r.addTokens(c)
	}
	if c.isCopy {
		return
	}
	r.coverage.add(c.Start.Unix(), c.End.Unix())
	r.isSampled = r.isSampled || c.trace.Weight > 1
	if r.invoicer != nil {
		r.invoicer.add(c)
	}
}

func (r *Reconciler) addTokens(c *call) {
	to := r.routeOf(c.Call)
	in, last := r.cellsOf(to, c)
	in.add(c)
	in.dated(to.date).add(c)
	if in.isExpected {
		r.all.onBill.add(c)
		to.model.onBill.add(c)
	}
	if c.isCopy {
		return
	}
	to.model.add(c)
	r.all.add(c)
	if last != in {
		key := crossing{in, last, to.date}
		tokens := r.crossings[key]
		tokens.add(pairOf(&c.Usage), c.trace.Weight)
		r.crossings[key] = tokens
	}
}

// cellsOf returns the cell that a call is counted in, and the last one in which it may be billed.
// A provider may bill a call when it begins, or when it ends.
func (r *Reconciler) cellsOf(to *modelRoute, c *call) (in, last *cell) {
	in = r.cellAt(to, c.Start)
	if c.End.Unix() < in.end {
		return in, in
	}
	last = r.cellAt(to, c.End)
	if in.isExpected && in.lines == nil && last.lines != nil {
		return last, last
	}
	return in, last
}

func (r *Reconciler) routeOf(c *genaiusage.Call) *modelRoute {
	key := originOf(c)
	to := r.routes[key]
	if to == nil {
		to = &modelRoute{route: routeOf(r.statements, key)}
		to.model = r.model(to.modelKey)
		if to.name != "" {
			to.spelling = c.Model
		}
		r.routes[key] = to
	}
	return to
}

func (r *Reconciler) cellAt(to *modelRoute, t time.Time) *cell {
	if now := t.Unix(); to.last == nil || now < to.last.start || now >= to.last.end {
		p, isCovered := to.statement.periodAt(t)
		to.last = r.cell(cellKey{to.modelKey, p})
		to.last.isExpected, to.last.isUnnamed = to.isExpected && isCovered, to.isUnnamed
		to.last.spelling = max(to.last.spelling, to.spelling)
	}
	return to.last
}

func (c *cell) dated(date string) *tally {
	t := c.byDate[date]
	if t == nil {
		t = new(tally)
		c.byDate[date] = t
	}
	return t
}
