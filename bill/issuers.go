package bill

import (
	"cmp"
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

// issuer is one provider's part of an invoice. The models of its statement are by [itemName].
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
	name                string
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
	names := map[string]string{}
	for _, c := range costs {
		if _, ok := names[c.Model]; !ok {
			names[c.Model] = itemName(c.Model)
		}
		s.addRow(c, names[c.Model])
	}
	return s
}

func (s *issuer) addRow(c Cost, name string) {
	at, _ := s.periodAt(c.Start)
	switch {
	case c.isIdle():
	case c.Kind == CostOfSearches:
		l := s.searchesAt(at)
		l.rows = append(l.rows, c)
	case !c.Kind.isForCalls():
		s.others = append(s.others, c)
	default:
		l := s.line(itemKey{period: at, name: name, isBatch: c.Charge.Tier == usageblock.Batch}, c.Model)
		l.rows, s.itemized[at] = append(l.rows, c), s.itemized[at] || name != ""
		if !s.models[name] {
			s.models[name], s.makers[makerOf(modelname.Plain(c.Model))] = true, true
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
		s.lines[key] = &itemLine{itemKey: key, label: label, called: noTime, models: map[string]*itemModel{}, shares: map[string]*weight{}}
	}
	return s.lines[key]
}

func (s *issuer) searchesAt(p period) *itemLine {
	if s.searchesArePooled {
		p = allTime
	}
	return s.line(itemKey{period: p, isSearches: true}, "searches")
}

// modelAt returns the place of a model's calls in a period. That is on a line without dollars if the invoice has none for them.
func (s *issuer) modelAt(p period, name string, o origin) (*itemLine, *itemModel) {
	keys := []itemKey{{period: p, name: name, isBatch: o.isBatch}, {period: p, name: name}, {period: p, isBatch: o.isBatch}, {period: p}}
	charged := slices.IndexFunc(keys, func(key itemKey) bool { return s.lines[key] != nil && s.lines[key].rows != nil })
	l := s.line(keys[max(charged, 0)], o.model)
	if l.models[name] == nil {
		l.models[name] = &itemModel{origin: o}
	}
	return l, l.models[name]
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
	name, from := itemName(o.model), o.seller()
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
