package bill

import (
	"slices"
	"time"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/sampling"
)

// invoicer puts each call on its line of an invoice.
type invoicer struct {
	*config
	issuers []*issuer
	// statements is set for a typed total beside a usage export, which then says whose calls belong.
	statements []*statement
	routes     map[origin]*itemRoute
	// elsewhere is the cost of the calls that are on no line.
	elsewhere float64
	// strangers counts those of the invoice's period that may belong on it, since nothing shows who sold them.
	strangers int
	// sample has those that are on a line.
	sample sample
}

// sample estimates what some calls cost in all traces.
type sample struct {
	dollars sampling.Sum
	// traces counts theirs, and sampled those of them that stand for others.
	traces, sampled int
	latest          sampling.Trace
}

func (s *sample) add(c *call) {
	s.dollars.Add(c.trace, c.Cost.USD)
	if c.trace.Number == s.latest.Number {
		return
	}
	s.latest = c.trace
	s.traces++
	if c.trace.Weight > 1 {
		s.sampled++
	}
}

func (s *sample) isTooSmall() bool {
	cost := s.dollars.Estimate()
	hasFew := s.sampled > 0 && s.sampled == s.traces && s.sampled < sampling.Enough
	return hasFew || cost.Margin > cost.Total/2
}

type itemRoute struct {
	// issuer is nil for calls that are on no invoice.
	issuer *issuer
	// isStranger is whether they do not show who sold them.
	isStranger bool
	origin     origin
	release    release
	// period and places are those of the latest call.
	period period
	places []place
}

// weight is what some calls cost at our rates, scaled up to all traces.
type weight struct {
	tokensUSD, feesUSD float64
	// unpriced counts the tokens of those that lack a rate.
	unpriced float64
}

// newInvoicer returns nil if there are no dollars.
func newInvoicer(c *config, costs []Cost, usage []Line, statements []*statement) *invoicer {
	v := &invoicer{config: c, routes: map[origin]*itemRoute{}}
	switch {
	case hasDollars(costs):
	case c.invoiceUSD == nil:
		return nil
	default:
		costs, v.statements = []Cost{totalOf(*c.invoiceUSD, usage)}, statements
	}
	v.issuers = issuersOf(costs, usage)
	for _, l := range usage {
		v.addUsage(l)
	}
	return v
}

// totalOf makes a typed total one row, for the period of the usage.
func totalOf(usd float64, usage []Line) Cost {
	total := Cost{USD: usd}
	if len(usage) > 0 {
		total.Start, total.End = usage[0].Start, slices.MaxFunc(usage, func(a, b Line) int { return a.End.Compare(b.End) }).End
	}
	return total
}

// addUsage puts a line of a usage export beside the calls that it has billed.
func (v *invoicer) addUsage(l Line) {
	to, p := v.routeOf(origin{provider: l.rows()[0].Charge.Provider, model: l.Model, isBatch: l.Batch}), periodOfLine(&l)
	if to.issuer == nil {
		return
	}
	to.issuer.usage = to.issuer.usage.with(p)
	if l.size() == 0 {
		return
	}
	isOnInvoice := to.moveTo(l.Start)
	if !isOnInvoice || !to.period.holds(p) {
		return
	}
	for _, at := range to.places {
		at.model.usage = append(at.model.usage, l)
	}
}

func (v *invoicer) routeOf(o origin) *itemRoute {
	to := v.routes[o]
	if to == nil {
		to = &itemRoute{origin: o, release: releaseOf(o.model), isStranger: o.seller() == ""}
		if v.statements == nil || routeOf(v.statements, o).isExpected {
			to.issuer = issuerOf(v.issuers, o)
		}
		v.routes[o] = to
	}
	return to
}

// moveTo finds the line for a time, and reports whether there is one.
func (to *itemRoute) moveTo(t time.Time) bool {
	if now := t.Unix(); to.period.start <= now && now < to.period.end {
		return true
	}
	if to.issuer == nil {
		return false
	}
	p, isCovered := to.issuer.periodAt(t)
	if isCovered {
		to.period, to.places = p, to.issuer.placesAt(p, to.release, to.origin)
	}
	return isCovered
}

func (v *invoicer) add(c *call) {
	to, scale := v.routeOf(originOf(c.Call)), c.trace.Weight
	isOnInvoice := to.moveTo(c.Start)
	if !isOnInvoice {
		v.elsewhere += c.Cost.USD * scale
		if to.isStranger && slices.ContainsFunc(v.issuers, func(s *issuer) bool { _, covers := s.periodAt(c.Start); return covers }) {
			v.strangers++
		}
		return
	}
	v.sample.add(c)
	fees, areTokensPriced := v.feesOf(c.Call)
	w := weight{tokensUSD: (c.Cost.USD - fees) * scale, feesUSD: fees * scale}
	if !areTokensPriced {
		w.unpriced = pairOf(&c.Usage).size() * scale
	}
	var owner string
	if v.ownerOf != nil {
		owner = v.ownerOf(c.Call)
	}
	for _, at := range to.places {
		at.model.add(c)
		at.model.origin, at.model.weight = to.origin, at.model.weight.plus(w)
		at.model.dollars.Add(c.trace, c.Cost.USD)
		at.line.called = at.line.called.with(period{c.Start.Unix(), c.Start.Unix() + 1})
		at.line.charge(owner, w)
	}
	if fees > 0 && to.issuer.listsSearches {
		to.issuer.searchesAt(to.period).charge(owner, weight{feesUSD: w.feesUSD})
	}
}

// feesOf returns the part of a call's cost that is for searches.
func (v *invoicer) feesOf(c *genaiusage.Call) (usd float64, areTokensPriced bool) {
	areTokensPriced = c.Cost.PricedCalls > 0 && c.Cost.UnpricedCalls == 0
	if c.Charge == nil || *c.Charge == withoutFees(*c.Charge) || v.prices == nil {
		return 0, areTokensPriced
	}
	withSearches := *c.Charge
	withSearches.OtherToolUses = 0 // which have no rate
	whole, _ := v.prices.Price(withSearches)
	tokens, ok := v.prices.Price(withoutFees(*c.Charge))
	return min(max(whole-tokens, 0), c.Cost.USD), areTokensPriced || ok && c.Cost.PricedCalls > 0
}

func withoutFees(c genaiusage.Charge) genaiusage.Charge {
	c.WebSearches, c.FileSearches, c.OtherToolUses = 0, 0, 0
	return c
}

func (l *itemLine) charge(owner string, w weight) {
	share := l.shares[owner]
	if share == nil {
		share = new(weight)
		l.shares[owner] = share
	}
	*share, l.weight = share.plus(w), l.weight.plus(w)
}

func (w weight) plus(x weight) weight {
	return weight{w.tokensUSD + x.tokensUSD, w.feesUSD + x.feesUSD, w.unpriced + x.unpriced}
}

// times returns the dollars of a share, at so many for each unit of a weight.
func (w weight) times(rate weight) float64 {
	return w.tokensUSD*rate.tokensUSD + w.feesUSD*rate.feesUSD + w.unpriced*rate.unpriced
}
