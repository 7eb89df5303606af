package batch

import (
	"slices"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/group"
	"github.com/genaiusage/genaiusage/internal/match"
	"github.com/genaiusage/genaiusage/internal/rules"
)

// grouping reads the attributes that calls are grouped by.
type grouping struct {
	keys group.Keys
	last *groupValues // spans that are alike, and come together, share theirs
}

// groupValues holds those on a span and those on its resource.
type groupValues struct{ own, resource group.Values }

func (g *grouping) valuesOf(s *dialect.Span) *groupValues {
	if len(g.keys) == 0 {
		return nil
	}
	if g.last == nil || !g.keys.Has(s.Attributes, g.last.own) || !g.keys.Has(s.Resource, g.last.resource) {
		g.last = &groupValues{g.keys.Read(s.Attributes), g.keys.Read(s.Resource)}
	}
	return g.last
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
			own.Fill(t.groupsAt(values, e.Parent.Node))
		}
	}
	for i, r := range t.records {
		t.groupsAt(values, int32(i)).Fill(r.groups.resource)
	}
	return values
}

func (t *Trace) groupsAt(values []string, node int32) group.Values {
	return values[int(node)*t.groupKeys:][:t.groupKeys]
}

// payerOf returns the span whose values a call has. That is e, unless e is a gateway's record of a client's call.
func (t *Trace) payerOf(c *match.Call, e *rules.Entry) int32 {
	if c.Caller != nil {
		return t.index.Find(c.Caller.Span)
	}
	return e.Node
}
