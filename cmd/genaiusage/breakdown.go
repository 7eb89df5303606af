package main

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/genaiusage/genaiusage"
)

// dimensions are the keys of --by that are no attribute.
var dimensions = map[string]func(*genaiusage.Call) string{
	"day":      dayOf,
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

	// calls leaves out copies. sampledTraces is the part of Unknown that stands for no call.
	calls, sampledTraces int
}

func (l *line) add(m *line) {
	if l.FlatSum, l.FlatCost = l.FlatSum.Plus(m.FlatSum), l.FlatCost.Plus(m.FlatCost); m.calls+m.Unknown > 0 {
		l.Usage, l.Unresolved, l.Cost = l.Usage.Plus(m.Usage), l.Unresolved.Plus(m.Unresolved), l.Cost.Plus(m.Cost)
		l.Unknown, l.calls, l.sampledTraces = l.Unknown+m.Unknown, l.calls+m.calls, l.sampledTraces+m.sampledTraces
	}
}

// label returns the name for people.
func (l *line) label() string {
	if l.Values == nil {
		return cmp.Or(l.Name, "(none)")
	}
	labels := make([]string, len(l.Values))
	for i, value := range l.Values {
		labels[i] = cmp.Or(value, "(none)")
	}
	return strings.Join(labels, " / ")
}

// cube sums calls by every key that is wanted at once, so that a call is looked up only once.
type cube struct {
	keys   []string
	cells  map[string]*line
	values []string
	name   []byte
}

func newCube(by ...string) *cube {
	keys := slices.Compact(slices.Sorted(slices.Values(keysOf(strings.Join(by, ",")))))
	return &cube{keys: keys, cells: map[string]*line{}, values: make([]string, len(keys))}
}

func (c *cube) add(call *genaiusage.Call, l *line) {
	c.name = c.name[:0]
	for i, key := range c.keys {
		if read := dimensions[key]; read != nil {
			c.values[i] = read(call)
		} else {
			c.values[i] = call.Attributes[key]
		}
		c.name = appendValue(c.name, c.values[i])
	}
	cell := c.cells[string(c.name)]
	if cell == nil {
		cell = &line{Values: slices.Clone(c.values)}
		c.cells[string(c.name)] = cell
	}
	cell.add(l)
}

// appendValue puts the length first, so that no two lists of values give the same name.
func appendValue(name []byte, value string) []byte {
	return append(binary.AppendUvarint(name, uint64(len(value))), value...)
}

// breakdown returns the lines of one --by, largest first. Days are in order.
func (c *cube) breakdown(by string) []line {
	keys, sums := keysOf(by), map[string]*line{}
	for _, name := range slices.Sorted(maps.Keys(c.cells)) { // in order, since a sum of dollars depends on that
		values, key := make([]string, len(keys)), []byte{}
		for i := range keys {
			values[i] = c.cells[name].Values[slices.Index(c.keys, keys[i])]
			key = appendValue(key, values[i])
		}
		if sums[string(key)] == nil {
			sums[string(key)] = &line{Name: strings.Join(values, " / "), Values: values}
		}
		sums[string(key)].add(c.cells[name])
	}
	lines := make([]line, 0, len(sums))
	for _, l := range sums {
		lines = append(lines, *l)
	}
	day := slices.Index(keys, "day")
	slices.SortFunc(lines, func(a, b line) int {
		if day >= 0 && a.Values[day] != b.Values[day] {
			return strings.Compare(a.Values[day], b.Values[day])
		}
		return cmp.Or(cmp.Compare(size(b.Usage), size(a.Usage)), slices.Compare(a.Values, b.Values))
	})
	for i := 0; len(keys) == 1 && i < len(lines); i++ {
		lines[i].Values = nil
	}
	return lines
}

// counted returns a breakdown without the lines that have only copies.
func (c *cube) counted(by string) []line {
	return slices.DeleteFunc(c.breakdown(by), func(l line) bool { return l.calls+l.Unknown == 0 })
}
