package batch

import (
	"cmp"
	"slices"

	"go.opentelemetry.io/otel/attribute"

	"github.com/genaiusage/genaiusage/internal/dialect"
)

// grouping reads the attributes that calls are grouped by.
type grouping struct {
	keys []string
	last *groupValues // spans that are alike, and come together, share theirs
}

// groupValues holds the value of each key on a span and on its resource. An
// absent one is empty.
type groupValues struct{ own, resource []string }

// maxValue keeps a prompt that is grouped by from being retained.
const maxValue = 256

func (g *grouping) valuesOf(s *dialect.Span) *groupValues {
	if len(g.keys) == 0 {
		return nil
	}
	if g.last == nil || !g.same(g.last.own, s.Attributes) || !g.same(g.last.resource, s.Resource) {
		g.last = &groupValues{g.read(s.Attributes), g.read(s.Resource)}
	}
	return g.last
}

func (g *grouping) same(values []string, list []attribute.KeyValue) bool {
	return slices.EqualFunc(g.keys, values, func(key, value string) bool { return dialect.ValueOf(list, attribute.Key(key)) == value })
}

func (g *grouping) read(list []attribute.KeyValue) []string {
	values := make([]string, len(g.keys))
	for i, key := range g.keys {
		values[i] = dialect.Bounded(dialect.ValueOf(list, attribute.Key(key)), maxValue)
	}
	return values
}

// inheritedGroups returns the values of each span, one span after the other: its
// own, else those of its nearest ancestor that has one, else its resource's.
func (t *Trace) inheritedGroups() []string {
	values := make([]string, t.groupKeys*len(t.records))
	if t.groupKeys == 0 {
		return values
	}
	for i := range slices.Backward(t.Entries) {
		e := &t.Entries[i]
		own := t.groupsAt(values, e.Node)
		copy(own, t.records[e.Node].groups.own)
		if e.Parent != nil {
			fillAbsent(own, t.groupsAt(values, e.Parent.Node))
		}
	}
	for i, r := range t.records {
		fillAbsent(t.groupsAt(values, int32(i)), r.groups.resource)
	}
	return values
}

func (t *Trace) groupsAt(values []string, node int32) []string {
	return values[int(node)*t.groupKeys:][:t.groupKeys]
}

func fillAbsent(values, from []string) {
	for i := range values {
		values[i] = cmp.Or(values[i], from[i])
	}
}
