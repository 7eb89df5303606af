package bill

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/genaiusage/genaiusage/internal/modelname"
	"github.com/genaiusage/genaiusage/internal/sampling"
	"github.com/genaiusage/genaiusage/internal/seller"
	"github.com/genaiusage/genaiusage/internal/usageblock"
)

// This file sorts the rows of an invoice into lines, and finds the line that a call belongs on.

// issuer is one provider's part of an invoice. The models of its statement are by the name of their [release].
type issuer struct {
	statement
	lines map[itemKey]*itemLine
	// others has the rows that no call belongs on.
	others []Cost
	// itemized holds the periods in which some row names its model.
	itemized map[period]bool
	// usage runs from the start of its usage export to the end, if it has one.
	usage period
	// isRounded is whether its rows are in whole cents.
	isRounded bool
	// searchesArePooled is whether its rows for searches have longer periods than those for tokens.
	listsSearches, searchesArePooled bool
}

// itemKey is what the rows of a line have in common. The name is empty for a line of any model.
type itemKey struct {
	period
	release
	isBatch, isSearches bool
}

// itemLine is the dollars for one model, or for searches, in one period, beside the calls that belong there.
type itemLine struct {
	itemKey
	label string
	rows  []Cost
	// models has more than one only on a line of any model.
	models map[string]*itemModel
	// shares has its calls by whose they are.
	shares map[string]*weight
	weight weight
	// called runs from the start of the first of them to that of the last.
	called period
	// byDate has its rows and calls again, by the date in their model's name. Only the last call shows whether those can be kept apart.
	byDate map[string]*itemLine
}

// itemModel is the calls of one model on a line, and the lines of a usage export for them.
type itemModel struct {
	tally
	origin
	weight  weight
	dollars sampling.Sum
	usage   []Line
}

func issuersOf(costs []Cost, usage []Line) (list []*issuer) {
	byProvider := map[string][]Cost{}
	for _, c := range costs {
		byProvider[c.Provider] = append(byProvider[c.Provider], c)
	}
	for _, costs := range byProvider {
		list = append(list, newIssuer(costs, usage))
	}
	// A named provider has the first claim on a call.
	slices.SortFunc(list, func(a, b *issuer) int { return strings.Compare(b.provider, a.provider) })
	return list
}

func newIssuer(costs []Cost, usage []Line) *issuer {
	s := &issuer{
		statement: statement{provider: costs[0].Provider, models: map[string]bool{}, makers: map[string]bool{}},
		lines:     map[itemKey]*itemLine{}, itemized: map[period]bool{}, usage: noTime,
		isRounded: !slices.ContainsFunc(costs, func(c Cost) bool { return math.Abs(c.USD*100-math.Round(c.USD*100)) > 1e-6 }),
	}
	s.setPeriods(costs, usage)
	for _, c := range costs {
		if at, _ := s.periodAt(c.Start); c.Kind == CostOfSearches {
			s.listsSearches, s.searchesArePooled = true, s.searchesArePooled || c.period().end > at.end
		}
	}
	releases := map[string]release{}
	for _, c := range costs {
		if _, ok := releases[c.Model]; !ok {
			releases[c.Model] = releaseOf(c.Model)
		}
		s.addRow(c, releases[c.Model])
	}
	return s
}

func (s *issuer) addRow(c Cost, of release) {
	at, _ := s.periodAt(c.Start)
	switch {
	case c.isIdle():
	case c.Kind == CostOfSearches:
		l := s.searchesAt(at)
		l.rows = append(l.rows, c)
	case !c.Kind.isForCalls():
		s.others = append(s.others, c)
	default:
		whole := s.line(itemKey{period: at, release: of.undated(), isBatch: c.Charge.Tier == usageblock.Batch}, c.Model)
		for _, l := range whole.withPart(of.date, c.Model) {
			l.rows = append(l.rows, c)
		}
		s.itemized[at] = s.itemized[at] || of.name != ""
		if !s.models[of.name] {
			s.models[of.name], s.makers[makerOf(modelname.Plain(c.Model))] = true, true
		}
	}
}

// setPeriods joins hours into days, and periods that overlap into one. A usage export that has longer periods sets them too.
func (s *issuer) setPeriods(costs []Cost, usage []Line) {
	var all []period
	whole := noTime
	for _, c := range costs {
		if c.Kind.isForCalls() {
			all, whole = append(all, c.period()), whole.with(c.period())
		}
	}
	for i := range usage {
		if p := periodOfLine(&usage[i]); whole.holds(p) && (usage[i].Provider == s.provider || usage[i].Provider == "" || s.provider == "") {
			all = append(all, p)
		}
	}
	for i, p := range all {
		if p != allTime && p.end-p.start < int64((day-clockChange).Seconds()) {
			start := time.Unix(p.start, 0).Truncate(day)
			all[i] = p.with(period{max(start.Unix(), whole.start), min(start.Add(day).Unix(), whole.end)})
		}
	}
	s.periods = joined(all)
}

// joined returns periods in order, with those that overlap as one.
func joined(all []period) (apart []period) {
	slices.SortFunc(all, func(a, b period) int { return cmp.Compare(a.start, b.start) })
	for _, p := range all {
		if last := len(apart) - 1; last >= 0 && p.start < apart[last].end {
			apart[last] = apart[last].with(p)
		} else {
			apart = append(apart, p)
		}
	}
	return apart
}

func (s *issuer) line(key itemKey, label string) *itemLine {
	if s.lines[key] == nil {
		s.lines[key] = newItemLine(key, label)
	}
	return s.lines[key]
}

func newItemLine(key itemKey, label string) *itemLine {
	return &itemLine{itemKey: key, label: label, called: noTime, models: map[string]*itemModel{}, shares: map[string]*weight{}, byDate: map[string]*itemLine{}}
}

// withPart returns a line, and its part for one date if it is a model's line.
func (l *itemLine) withPart(date, label string) []*itemLine {
	if l.name == "" {
		return []*itemLine{l}
	}
	if l.byDate[date] == nil {
		key := l.itemKey
		key.date = date
		l.byDate[date] = newItemLine(key, label)
	}
	return []*itemLine{l, l.byDate[date]}
}

// linesByDate keeps the dates of a model apart in each period in which all its dollars and tokens have one.
func (s *issuer) linesByDate() (lines []*itemLine) {
	seen, dates := map[release]bool{}, map[string]int{}
	for _, l := range s.lines {
		for _, part := range l.byDate {
			if part.date != "" && !seen[part.release] {
				seen[part.release] = true
				dates[l.name]++
			}
		}
	}
	for _, l := range s.lines {
		switch undated := l.byDate[""]; {
		case dates[l.name] < 2:
			lines = append(lines, l)
		case undated == nil || undated.isEmpty():
			lines = slices.AppendSeq(lines, maps.Values(l.byDate))
		default:
			whole := *l
			whole.label = undated.label
			lines = append(lines, &whole)
		}
	}
	return lines
}

// isEmpty also holds for a line of failed calls, which name no date since no model answered them.
func (l *itemLine) isEmpty() bool {
	return l.rows == nil && l.weight == weight{} && !l.hasUsage()
}

func (l *itemLine) hasUsage() bool {
	return slices.ContainsFunc(l.sortedModels(), func(m *itemModel) bool { return m.usage != nil })
}

func (s *issuer) searchesAt(p period) *itemLine {
	if s.searchesArePooled {
		p = allTime
	}
	return s.line(itemKey{period: p, isSearches: true}, "searches")
}

// place is where the calls of one model are added up.
type place struct {
	line  *itemLine
	model *itemModel
}

// placesAt returns those of a model's calls in a period. They are on a line without dollars if the invoice has none for them.
func (s *issuer) placesAt(p period, of release, o origin) (places []place) {
	model := of.undated()
	keys := []itemKey{{period: p, release: model, isBatch: o.isBatch}, {period: p, release: model}, {period: p, isBatch: o.isBatch}, {period: p}}
	charged := slices.IndexFunc(keys, func(key itemKey) bool { return s.lines[key] != nil && s.lines[key].rows != nil })
	for _, l := range s.line(keys[max(charged, 0)], o.model).withPart(of.date, o.model) {
		if l.models[of.name] == nil {
			l.models[of.name] = &itemModel{origin: o}
		}
		places = append(places, place{l, l.models[of.name]})
	}
	return places
}

// seller returns who charges for a call, as [seller.ID] names it.
func (o *origin) seller() string {
	prefix, _, hasPrefix := strings.Cut(o.model, "/")
	switch maker := makerOf(modelname.Plain(o.model)); {
	case seller.OfHost(o.host) != "":
		return seller.ID(seller.OfHost(o.host))
	case seller.Resells(o.provider):
		return seller.ID(o.provider)
	case hasPrefix && seller.Resells(prefix):
		return seller.ID(prefix)
	case modelname.IsBedrockID(o.model):
		return "aws"
	case o.isResold():
		return seller.Local
	case maker == openAI || maker == anthropic || maker == "gemini":
		return seller.ID(maker)
	}
	return seller.ID(o.provider)
}

// issuerOf returns nil for a call that is on none of these invoices.
func issuerOf(issuers []*issuer, o origin) *issuer {
	name, from := releaseOf(o.model).name, o.seller()
	isMakers := func(s *issuer) bool { return seller.IsCommonClient(s.provider) && !o.isResold() }
	for _, takes := range []func(*issuer) bool{
		func(s *issuer) bool { return s.provider == from && from != "" && s.periods != nil },
		func(s *issuer) bool {
			return name != "" && s.models[name] && (s.provider == "" || o.provider+o.host == "" || isMakers(s))
		},
		func(s *issuer) bool {
			isForAll := len(s.models) == 1 && s.models[""]
			return s.provider == "" && from != seller.Local && (isForAll || s.makers[makerOf(modelname.Plain(o.model))])
		},
	} {
		if i := slices.IndexFunc(issuers, takes); i >= 0 {
			return issuers[i]
		}
	}
	return nil
}
