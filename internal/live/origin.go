package live

import (
	"cmp"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/group"
	"github.com/genaiusage/genaiusage/internal/match"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// Origin is what a span tells about whose work it is, besides its fact.
type Origin struct {
	// Own and Resource hold the values of the keys to group by.
	Own, Resource group.Values
	// Agent and Tool are the names on a span that has not ended.
	Agent, Tool string
	// IsWork is whether it is named as an agent's or a tool's span is.
	IsWork bool
}

// With returns o with what the attributes of an ended span add. It is o itself if that is nothing.
func (o *Origin) With(keys group.Keys, list []attribute.KeyValue) *Origin {
	if own := keys.Read(list); own != nil {
		return &Origin{Own: own, Resource: o.Resource}
	}
	return o
}

// WithOpen is like [Origin.With] for a span that has not ended, and so has no fact to name it.
func (o *Origin) WithOpen(keys group.Keys, list []attribute.KeyValue, isWork bool) *Origin {
	agent, tool := dialect.ValueOf(list, semconv.GenAIAgentNameKey), dialect.ValueOf(list, semconv.GenAIToolNameKey)
	o = o.With(keys, list)
	if agent == "" && tool == "" && !isWork {
		return o
	}
	return &Origin{o.Own, o.Resource, dialect.BoundedName(agent), dialect.BoundedName(tool), isWork}
}

// Describe replaces the origin of a span that is still open, or that has been forgotten.
func (t *Tracker) Describe(id *ID, origin *Origin) {
	t.mu.Lock()
	defer t.unlock()
	if log, i := t.find(id); i != tree.None && log.nodes[i].state <= open {
		log.setOrigin(i, origin)
	}
}

var noOrigin Origin

func (t *traceLog) origin(i int32) *Origin { return cmp.Or(t.nodes[i].origin, &noOrigin) }

func (t *traceLog) setOrigin(i int32, origin *Origin) {
	t.nodes[i].origin = origin
	if origin != nil && origin.Own != nil {
		t.worth = max(t.worth, hasGroups)
	}
}

// setLastOrigin is like setOrigin for a span that ends. It marks the calls beneath it that were counted under values which it overrules.
func (t *traceLog) setLastOrigin(i int32, origin *Origin) {
	if !t.nodes[i].claimsBeneath || !origin.Own.Overrules(t.groupsOf(i)) {
		t.setOrigin(i, origin)
		return
	}
	before := map[int32]group.Values{}
	for p := range t.records {
		if r := &t.records[p]; r.stage == settled && !r.stale {
			before[r.node] = t.groupsOf(r.node)
		}
	}
	t.setOrigin(i, origin)
	for node, values := range before {
		if n := &t.nodes[node]; n.state == logged && t.groupsOf(node).Overrules(values) {
			n.isMisplaced, t.records[n.record].stage, t.unsettled = true, ripe, t.unsettled+1
		}
	}
}

func (t *traceLog) groupsOf(i int32) group.Values {
	values, _ := t.inherited(i)
	return values.Or(t.origin(i).Resource)
}

// keepGroups gives span i these values besides its own, so that its descendants need not look further up.
func (t *traceLog) keepGroups(i int32, values group.Values) {
	if o := *t.origin(i); values != nil && !o.Own.IsWhole() {
		o.Own = o.Own.Or(values)
		t.nodes[i].origin = &o
	}
}

// maxInherited bounds the ancestors that a span takes its groups from.
const maxInherited = 1024

// inherited returns the values on span i, or else on its nearest ancestor that has one. If some
// are lacking, it also returns the nearest of those spans that is open, and so may yet get them.
func (t *traceLog) inherited(i int32) (values group.Values, openAbove int32) {
	openAbove = tree.None
	for steps := 0; i != tree.None && steps < maxInherited; i, steps = t.climb(i), steps+1 {
		values = values.Or(t.origin(i).Own)
		if values.IsWhole() {
			return values, tree.None
		}
		if openAbove == tree.None && t.nodes[i].state == open {
			openAbove = i
		}
	}
	return values, openAbove
}

// nameByAncestors takes the agent and the tool of a call from span i and those above it, the nearest first.
// The rules know only the names of spans that had ended.
func (t *traceLog) nameByAncestors(i int32, to *match.Attribution) {
	var agent, tool string
	for steps := 0; i != tree.None && steps < maxClimb; i, steps = t.climb(i), steps+1 {
		fact, origin := t.fact(i), t.origin(i)
		if fact.Role == dialect.Agent {
			agent = cmp.Or(agent, fact.Agent)
		}
		if fact.Role == dialect.Tool {
			tool = cmp.Or(tool, fact.Tool)
		}
		agent, tool = cmp.Or(agent, origin.Agent), cmp.Or(tool, origin.Tool)
	}
	to.Agent, to.Tool = cmp.Or(agent, to.Agent), cmp.Or(tool, to.Tool)
}
