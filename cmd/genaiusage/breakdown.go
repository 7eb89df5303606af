package main

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/batch"
)

// dimensions are the keys of --by that are no attribute.
var dimensions = map[string]func(*genaiusage.Call) string{
	"day":      dayOf,
	"hour":     hourOf,
	"trace":    func(c *genaiusage.Call) string { return c.TraceID.String() },
	"model":    func(c *genaiusage.Call) string { return c.Model },
	"provider": func(c *genaiusage.Call) string { return c.Provider },
	"agent":    func(c *genaiusage.Call) string { return c.Agent },
	"tool":     func(c *genaiusage.Call) string { return c.Tool },
	"service":  func(c *genaiusage.Call) string { return c.Service },
	"scope":    func(c *genaiusage.Call) string { return c.Span.Scope },
}

func dayOf(c *genaiusage.Call) string {
	if c.Start.IsZero() {
		return ""
	}
	return c.Start.Format(time.DateOnly)
}

func hourOf(c *genaiusage.Call) string {
	return cellIf(!c.Start.IsZero(), c.Start.Format("2006-01-02T15")+":00")
}

// keysOf returns the keys that one --by crosses.
func keysOf(by string) []string {
	keys := strings.Split(by, ",")
	for i := range keys {
		keys[i] = strings.TrimSpace(keys[i])
	}
	return keys
}

// attributes returns the keys of --by that the spans must supply.
func (o *options) attributes() (keys []string) {
	for _, key := range keysOf(strings.Join(o.by, ",")) {
		if key != "" && dimensions[key] == nil && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// line is one line of a breakdown.
type line struct {
	Name string `json:"name"`
	// Values has one for each key, if several are crossed.
	Values     []string         `json:"values,omitempty"`
	Usage      genaiusage.Usage `json:"usage"`
	Unresolved genaiusage.Usage `json:"unresolved,omitzero"`
	Unknown    int              `json:"unknown_calls,omitempty"`
	FlatSum    genaiusage.Usage `json:"flat_sum,omitzero"`
	Cost       genaiusage.Cost  `json:"cost,omitzero"`
	FlatCost   genaiusage.Cost  `json:"flat_cost,omitzero"`
	// Calls counts the model calls. CacheShare is the part of the input that was read from a cache.
	Calls      int     `json:"calls"`
	CacheShare float64 `json:"cache_share,omitempty"`

	// records also counts the figures that stand for calls, such as an agent's total. It leaves out copies.
	records int
}

func (l *line) add(m *line) {
	l.FlatSum, l.FlatCost = l.FlatSum.Plus(m.FlatSum), l.FlatCost.Plus(m.FlatCost)
	if m.records+m.Unknown > 0 {
		l.Usage, l.Unresolved, l.Cost = l.Usage.Plus(m.Usage), l.Unresolved.Plus(m.Unresolved), l.Cost.Plus(m.Cost)
		l.Unknown, l.Calls, l.records = l.Unknown+m.Unknown, l.Calls+m.Calls, l.records+m.records
	}
}

func (l *line) cacheShare() float64 { return shareOf(float(l.Usage.CacheRead), float(l.Usage.Input)) }

// label returns the name for people.
func (l *line) label() string {
	if l.Values == nil {
		return cmp.Or(l.Name, "(none)")
	}
	return crossedLabel(l.Values)
}

func crossedLabel(values []string) string {
	labels := make([]string, len(values))
	for i, value := range values {
		labels[i] = cmp.Or(value, "(none)")
	}
	return strings.Join(labels, " / ")
}

// breakdown sums calls by their values of some keys.
type breakdown struct {
	keys   []string
	reads  []func(*genaiusage.Call) string
	sums   batch.Breakdown[line]
	values []string // of the latest call
}

func newBreakdown(by string) *breakdown {
	b := &breakdown{keys: keysOf(by)}
	for _, key := range b.keys {
		read := dimensions[key]
		if read == nil {
			read = func(c *genaiusage.Call) string { return c.Attributes[key] }
		}
		b.reads = append(b.reads, read)
	}
	return b
}

// valuesOf returns one for each key, in a slice that is valid until it is next called.
func (b *breakdown) valuesOf(c *genaiusage.Call) []string {
	b.values = b.values[:0]
	for _, read := range b.reads {
		b.values = append(b.values, read(c))
	}
	return b.values
}

// add adds l to the line of a call.
func (b *breakdown) add(c *genaiusage.Call, l *line) { b.sums.At(b.valuesOf(c)...).add(l) }

// sorted returns the lines, costliest first, and then largest. Days and hours are in order.
func (b *breakdown) sorted() (lines []*line) {
	sorted := b.sums.Sorted(func(l *line) uint64 { return size(l.Usage) })
	when := max(slices.Index(b.keys, "day"), slices.Index(b.keys, "hour"))
	slices.SortStableFunc(sorted, func(x, y *batch.Line[line]) int {
		if when >= 0 && x.Values[when] != y.Values[when] {
			return strings.Compare(x.Values[when], y.Values[when])
		}
		return cmp.Compare(math.Round(y.Sum.Cost.USD/noise), math.Round(x.Sum.Cost.USD/noise))
	})
	for _, l := range sorted {
		named := l.Sum
		named.Name, named.CacheShare = l.Name, named.cacheShare()
		if len(b.keys) > 1 {
			named.Values = l.Values
		}
		lines = append(lines, &named)
	}
	return lines
}

// countedBy returns the lines for one of the keys, without those that have only copies.
func (b *breakdown) countedBy(key string) []*line {
	one := breakdown{sums: *b.sums.By(slices.Index(b.keys, key), (*line).add)}
	return slices.DeleteFunc(append([]*line{}, one.sorted()...), func(l *line) bool { return l.records+l.Unknown == 0 })
}

// hasValue reports whether b is by a key, and some call has a value for it.
func (b *breakdown) hasValue(key string) bool {
	i := slices.Index(b.keys, key)
	return i >= 0 && slices.ContainsFunc(b.sums.Lines, func(l *batch.Line[line]) bool { return l.Values[i] != "" })
}
