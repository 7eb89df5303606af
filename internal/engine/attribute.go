package engine

import (
	"cmp"
	"slices"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
)

// Line is one line of a breakdown. Its Name is empty for what has no value.
type Line struct {
	Name  string
	Usage figure.Figure
}

// breakdown sums usage by name.
type breakdown struct {
	lines []Line
	index map[string]int // once there are many lines
	last  int
}

func (b *breakdown) add(name string, f *figure.Figure) {
	if len(b.lines) == 0 || b.lines[b.last].Name != name {
		b.last = b.find(name)
	}
	b.lines[b.last].Usage.Add(f)
}

func (b *breakdown) find(name string) int {
	const few = 8
	if i := slices.IndexFunc(b.lines[:min(len(b.lines), few)], func(l Line) bool { return l.Name == name }); i >= 0 {
		return i
	}
	i, ok := b.index[name]
	if !ok {
		if i = len(b.lines); i == few {
			b.index = map[string]int{}
		}
		if b.lines = append(b.lines, Line{Name: name}); i >= few {
			b.index[name] = i
		}
	}
	return i
}

// sorted returns the lines, largest first.
func (b *breakdown) sorted() []Line {
	slices.SortFunc(b.lines, func(x, y Line) int {
		return cmp.Or(cmp.Compare(y.Usage.Pair().Size(), x.Usage.Pair().Size()), cmp.Compare(x.Name, y.Name))
	})
	return b.lines
}

// context is what a span has from its ancestors.
type context struct {
	agent  string
	tool   *node
	owner  int32 // the nearest agent or tool above, plus one
	layers int32 // spans at or above it that repeat usage from beneath them
	wide   int32 // those of them that reach beyond a tool
	groups []string
}

// inherit returns the context of each node of t.
func (a *Analysis) inherit(t *traceState) []context {
	contexts := slices.Grow(a.contexts[:0], len(t.nodes))[:len(t.nodes)]
	for i, n := range slices.Backward(t.nodes) {
		c := &contexts[i]
		if *c = (context{}); n.parent >= 0 {
			*c = contexts[n.parent]
			if role := t.nodes[n.parent].role; role == dialect.Agent || role == dialect.Tool {
				c.owner = n.parent + 1
			}
		}
		switch name := n.labels.agent; {
		case n.role == dialect.Agent && (name != "" || c.owner > 0 && t.nodes[c.owner-1].role == dialect.Tool):
			c.agent = name // an unnamed agent is its parent's inner loop, unless a tool runs it
		case c.agent == "":
			c.agent = name
		}
		if n.role == dialect.Tool {
			c.tool, c.layers = n, c.wide
		}
		if n.repeats() && n.witness != nil {
			if c.layers++; n.is(wide) {
				c.wide++
			}
		}
		if n.more != nil && n.more.groups != nil {
			own := *n.more.groups
			for k, inherited := range c.groups {
				own[k] = cmp.Or(own[k], inherited)
			}
			c.groups = own
		}
	}
	a.contexts = contexts
	return contexts
}

// repeats reports whether some of the usage that n shows stands on another span too.
func (n *node) repeats() bool {
	if !n.metered() || n.has(dialect.Aggregated) {
		return false
	}
	switch n.why {
	case none, toolIsCall, nestedSeparate, nestedMirrored, nestedMayMirror:
		return n.twin != nil && n.role != dialect.Tool
	case nestedCovers:
		return n.witness != nil || n.twin != nil
	}
	return true
}

// attribute adds what n counts for to the total and to each breakdown.
func (a *Analysis) attribute(n *node, c *context) {
	r := &a.result
	r.Total.Add(&n.counted)
	model, provider := n.labels.model, n.labels.provider
	if n.group != nil && n.role != dialect.Tool {
		for _, m := range n.records() {
			// A record with a response id is the closest to the provider.
			if m.key != 0 && n.key == 0 {
				model, provider = cmp.Or(m.labels.model, model), cmp.Or(m.labels.provider, provider)
			}
			model, provider = cmp.Or(model, m.labels.model), cmp.Or(provider, m.labels.provider)
		}
	}
	r.models.add(model, &n.counted)
	r.providers.add(provider, &n.counted)
	r.agents.add(c.agent, &n.counted)
	tool := ""
	if c.tool != nil {
		tool = c.tool.toolName()
	}
	r.tools.add(tool, &n.counted)
	for k := range r.groups {
		value := ""
		for _, values := range [...][]string{n.labels.groups, c.groups} {
			if values != nil {
				value = cmp.Or(values[k], value)
			}
		}
		r.groups[k].add(value, &n.counted)
	}
}

// toolName returns the name of the execution that n is a record of.
func (n *node) toolName() string {
	name := n.best().labels.tool
	for _, m := range n.records() {
		name = cmp.Or(name, m.labels.tool)
	}
	return name
}

// finish reports on a trace whose spans are all settled, and attributes them.
func (a *Analysis) finish(t *traceState) {
	a.result.Spans, a.result.Flat = a.result.Spans+t.size, a.result.Flat.Plus(t.flat)
	if t.genAI {
		a.account(t)
	}
	a.keepFindings(t)
	slices.SortFunc(t.findings, func(x, y raised) int {
		return cmp.Or(cmp.Compare(x.span.index, y.span.index), cmp.Compare(notes[x.why].rule, notes[y.why].rule))
	})
	t.findings = slices.CompactFunc(t.findings, func(x, y raised) bool {
		return x.span == y.span && notes[x.why].rule == notes[y.why].rule
	})
	a.result.findings += len(t.findings)
}

func (a *Analysis) account(t *traceState) {
	r, contexts := &a.result, a.inherit(t)
	var (
		metered, perCall, repeats, called bool
		calls                             int
		layers                            int32
		beside                            []string // the scopes that repeat usage without nesting
		runner                            *node
	)
	addLayer := func(scope string) {
		if len(beside) < maxClimb && !slices.Contains(beside, scope) {
			beside = append(beside, scope)
		}
	}
	for i, n := range t.nodes {
		if !n.is(genAI) {
			continue
		}
		a.report(n)
		if n.counted != (figure.Figure{}) {
			a.attribute(n, &contexts[i])
		}
		if a.opts.ToolCalls {
			describe(n, contexts)
		}
		r.Unresolved = r.Unresolved.Plus(n.unresolved())
		if n.unknown() {
			r.Unknown++
		}
		if n.is(isCall) && n.best() == n {
			calls++
			for _, m := range n.records() {
				if m.trace != t && m.metered() {
					addLayer(m.Scope)
				}
			}
		}
		if n.repeats() {
			if repeats = true; n.witness == nil {
				addLayer(n.Scope)
			}
		}
		metered, perCall = metered || n.usage.Any(), perCall || n.is(isCall) && n.full().Any()
		called, layers = called || n.role == dialect.Call, max(layers, contexts[i].layers)
		if n.barrier() != direct && !n.has(dialect.Flow) {
			runner = n
		}
	}
	if slices.ContainsFunc(t.findings, func(f raised) bool { return f.why == spanTwice && f.span.metered() }) {
		repeats, layers = true, layers+1
	}
	r.Traces, r.TracedSpans, r.Calls = r.Traces+1, r.TracedSpans+len(t.nodes), r.Calls+calls
	r.Turns, r.Layers = max(r.Turns, calls), max(r.Layers, 1+int(layers)+len(beside))

	switch {
	case repeats:
		t.shape = DuplicationSuspected
	case perCall:
		t.shape = NestedPerTurn
	case metered:
		t.shape = FlatAggregate
	}
	if metered {
		r.Unknown += a.checkOrphans(t)
	} else if !called && runner != nil {
		a.raise(runner, nil, traceUnmetered)
		r.Unknown++
	}
}

// checkOrphans reports each lost span that left tools behind and no call.
func (a *Analysis) checkOrphans(t *traceState) (lost int) {
	var accounted map[uint64]bool
	for _, n := range t.tools {
		if !n.is(orphaned) || n.home() != nil || n.has(dialect.MCP) {
			continue
		}
		if accounted == nil {
			accounted = map[uint64]bool{}
			for _, c := range slices.Concat(t.calls, t.wrappers) {
				accounted[c.root] = accounted[c.root] || c.kind() == chats && c.home() == nil
			}
		}
		if !accounted[n.root] {
			accounted[n.root] = true
			a.raise(n, nil, toolOrphaned)
			lost++
		}
	}
	return lost
}
