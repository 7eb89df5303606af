package bill

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/reconcile"
	"github.com/genaiusage/genaiusage/internal/seller"
)

// evidence is all that is known of a line of an invoice. On a sample, it is that of a model over the whole invoice, since one day has too few traces.
type evidence struct {
	lines []*itemLine
	// usd is what was charged. It may be off by rounding, if the export has whole cents.
	usd, rounding float64
	// listUSD is the same before discounts. It is zero unless every row has it, and our rates are list prices too.
	listUSD float64
	// traced is what the calls cost, tokens counts theirs, and variance is that of their cost on a sample.
	traced           weight
	tokens, variance float64
	count            tokenCount
	// holdsFees is whether the fees of the calls may be among its dollars.
	holdsFees bool
	// isLeftover is whether it names nothing, while other rows of its period name their models.
	isLeftover bool
}

// tokenCount is what a usage export, or the quantities of a cost export, say was billed on a line.
type tokenCount struct {
	tokens float64
	// These are at our rates. overUSD is what the calls of some models cost beyond what was billed for them.
	usd, feesUSD, overUSD float64
	// isPriced is whether usd is known.
	isPriced bool
}

func (e *evidence) key() itemKey { return e.lines[0].itemKey }

// evidenceOf returns that of each line, in order of name and time.
func (v *invoicer) evidenceOf(s *issuer, isSampled bool) (list []*evidence) {
	lines := s.linesByDate()
	slices.SortFunc(lines, func(a, b *itemLine) int {
		return cmp.Or(compareBatch(a.isSearches, b.isSearches), cmp.Compare(a.name, b.name), cmp.Compare(a.date, b.date),
			compareBatch(a.isBatch, b.isBatch), cmp.Compare(a.start, b.start))
	})
	for i, l := range lines {
		e := v.evidenceOfLine(s, l)
		if before := lines[max(i-1, 0)]; isSampled && i > 0 && l.itemKey == (itemKey{l.period, before.release, before.isBatch, before.isSearches}) {
			list[len(list)-1].add(e)
		} else {
			list = append(list, e)
		}
	}
	return list
}

func (e *evidence) add(f *evidence) {
	c, d := &e.count, &f.count
	c.isPriced = (c.isPriced || e.usd == 0) && (d.isPriced || f.usd == 0) && (c.isPriced || d.isPriced)
	c.tokens, c.usd, c.feesUSD, c.overUSD = c.tokens+d.tokens, c.usd+d.usd, c.feesUSD+d.feesUSD, 0
	hasList := (e.listUSD > 0 || e.usd == 0) && (f.listUSD > 0 || f.usd == 0)
	e.listUSD += f.listUSD
	if !hasList {
		e.listUSD = 0
	}
	e.lines, e.usd, e.rounding = append(e.lines, f.lines...), e.usd+f.usd, e.rounding+f.rounding
	e.traced, e.tokens, e.variance = e.traced.plus(f.traced), e.tokens+f.tokens, e.variance+f.variance
	e.holdsFees, e.isLeftover = e.holdsFees || f.holdsFees, e.isLeftover || f.isLeftover
}

func (v *invoicer) evidenceOfLine(s *issuer, l *itemLine) *evidence {
	e := &evidence{lines: []*itemLine{l}, traced: l.weight, rounding: s.roundingOf(len(l.rows))}
	isOfUsage := slices.ContainsFunc(l.rows, func(c Cost) bool { return c.Kind == CostOfUsage })
	e.holdsFees, e.isLeftover = isOfUsage && !s.listsSearches, isOfUsage && l.name == "" && s.itemized[l.period]
	for _, c := range l.rows {
		e.usd, e.listUSD = e.usd+c.USD, e.listUSD+c.ListUSD
	}
	if slices.ContainsFunc(l.rows, func(c Cost) bool { return c.ListUSD <= 0 && c.USD > 0 }) || v.hasOwnRates(l) {
		e.listUSD = 0
	}
	for _, m := range l.sortedModels() {
		e.tokens, e.variance = e.tokens+m.estimate().size(), e.variance+m.dollars.Estimate().Variance
	}
	if l.rows != nil {
		e.count = cmp.Or(v.countByQuantities(s, l, e.usd), v.countByUsage(s, l))
	}
	return e
}

// roundingOf returns how far a sum of so many rows may be off. Many errors mostly cancel.
func (s *issuer) roundingOf(rows int) float64 {
	if !s.isRounded {
		return 0
	}
	return min(0.005*float64(rows), 0.01*math.Sqrt(float64(rows)))
}

func (l *itemLine) sortedModels() (models []*itemModel) {
	for _, name := range slices.Sorted(maps.Keys(l.models)) {
		models = append(models, l.models[name])
	}
	return models
}

func (v *invoicer) hasOwnRates(l *itemLine) bool {
	table, ok := v.prices.(interface {
		HasOwnRate(provider, model string) bool
	})
	isOwn := func(m *itemModel) bool { return table.HasOwnRate(m.provider, m.model) }
	return !ok || slices.ContainsFunc(l.sortedModels(), isOwn) || len(l.rows) > 0 && table.HasOwnRate(l.rows[0].Provider, l.rows[0].Model)
}

// countByUsage goes by the usage export, unless that covers only a part of the line's calls, or has the tokens of a batch among theirs.
func (v *invoicer) countByUsage(s *issuer, l *itemLine) tokenCount {
	batch := s.lines[itemKey{period: l.period, release: l.undated(), isBatch: true}]
	hidesBatch := batch != nil && batch.rows != nil && !batch.hasUsage()
	if hidesBatch || l.called != noTime && !s.usage.holds(l.called) {
		return tokenCount{}
	}
	sum := tokenCount{isPriced: true}
	for _, m := range l.sortedModels() {
		c := v.countOf(m, m.usage)
		sum = tokenCount{sum.tokens + c.tokens, sum.usd + c.usd, sum.feesUSD + c.feesUSD, sum.overUSD + c.overUSD, sum.isPriced && c.isPriced}
	}
	if sum.tokens == 0 {
		return tokenCount{}
	}
	return sum
}

// widestRates is more than any two rates for one model differ by. A quantity that is further off is in another unit than it says.
const widestRates = 20

// countByQuantities goes by the line's own rows, if each has its number of tokens.
func (v *invoicer) countByQuantities(s *issuer, l *itemLine, usd float64) tokenCount {
	m := cmp.Or(l.models[l.name], new(itemModel))
	if l.name == "" || slices.ContainsFunc(l.rows, func(c Cost) bool { return c.Charge.Input+c.Charge.Output == 0 }) {
		return tokenCount{}
	}
	var lines []Line
	for _, c := range l.rows {
		charge := c.Charge
		charge.Provider, charge.Model, charge.At, charge.IsTotal = c.Provider, c.Model, c.Start, true
		if seller.Resells(s.provider) && m.calls > 0 {
			charge.Model = m.model // a cloud's meter is no name that has a rate
		}
		n := genaiusage.Tokens
		lines = append(lines, Line{
			Start: c.Start, Model: charge.Model, Batch: l.isBatch, Details: &Details{[]Row{{Charge: charge}}},
			Usage: genaiusage.Usage{Input: n(charge.Input), Output: n(charge.Output), CacheRead: n(charge.CacheRead), CacheWrite: n(charge.CacheWrite)},
		})
	}
	count := v.countOf(m, lines)
	if count.isPriced && usd > 0 && (count.usd > widestRates*usd || usd > widestRates*count.usd) {
		return tokenCount{}
	}
	return count
}

// countOf prices what was billed for a model. Calls that the export lacks are taken to be billed as they were traced.
func (v *invoicer) countOf(m *itemModel, billed []Line) tokenCount {
	r := &row{billed: billed, calls: &m.tally}
	usage, traced := r.billedUsage(), m.weight.tokensUSD
	tokens, shown := pairOf(&usage), m.estimate()
	c := tokenCount{tokens: tokens.size(), usd: traced, isPriced: true}
	if billed == nil || v.prices == nil {
		c.isPriced = v.prices != nil
		return c
	}
	rows := r.billedRows()
	withFees, _ := v.priceRows(rows)
	for i := range rows {
		rows[i].Charge = withoutFees(rows[i].Charge)
	}
	tokensAlone, _ := v.priceRows(rows)
	c.feesUSD = max(withFees-tokensAlone, 0)
	switch usd := v.priceBeside(r, rows, traced); {
	case tokens == shown:
		// The same tokens leave none untraced, whatever the export says of their rates.
	case usd == nil:
		c.isPriced = false
	case *usd < traced && tokens[0] >= shown[0] && tokens[1] >= shown[1] && m.dollars.Estimate().Variance == 0:
		// The spans lack a cache or a tier that made their calls cheaper. On a sample, that may be chance.
		c.usd += *usd * (1 - shown.size()/tokens.size())
	default:
		c.usd, c.overUSD = *usd, max(traced-*usd, 0)
	}
	return c
}

// sidesOf returns the input and the output of a line as two witnesses, if its rows tell them apart.
func (v *invoicer) sidesOf(s *issuer, e *evidence) []reconcile.Witness {
	l := e.lines[0]
	m := l.models[l.name]
	if m == nil || l.name == "" || v.prices == nil {
		return nil
	}
	charged := map[CostKind]float64{}
	for _, c := range l.rows {
		charged[c.Kind] += c.USD
	}
	charge := m.plainCharge(&Line{Start: l.rows[0].Start, Provider: m.provider, Model: m.model})
	whole, _ := v.prices.Price(charge)
	charge.Output = 0
	input, _ := v.prices.Price(charge)
	if len(charged) != 2 || charged[CostOfInput]*charged[CostOfOutput] == 0 || input <= 0 || input >= whole {
		return nil
	}
	ours, rounding := e.traced.tokensUSD, s.roundingOf(len(l.rows)-1)
	return []reconcile.Witness{
		{Charged: charged[CostOfInput], Ours: ours * input / whole, Rounding: rounding},
		{Charged: charged[CostOfOutput], Ours: ours * (1 - input/whole), Rounding: rounding},
	}
}
