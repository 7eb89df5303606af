package engine

import (
	"cmp"
	"math/bits"
	"time"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
)

// AnalysisOptions say what an [Analysis] gives besides totals and findings.
type AnalysisOptions struct {
	GroupBy []string
	// ToolCalls is whether to describe each tool call, which reads prompts.
	ToolCalls bool
	// Only chooses the traces to report on. The others are still evidence.
	Only func(trace.TraceID) bool
	// Spans is how many spans to expect, if that is known.
	Spans int
}

// intake turns spans into nodes.
type intake struct {
	opts      AnalysisOptions
	table     *dialect.Table
	byTrace   map[trace.TraceID]*traceState
	last      *traceState
	resource  *origin
	recent    []*labels
	responses int // spans that have a response id
	// toolScope is that of the first tool span, and toolScopes whether there are others.
	toolScope  *string
	toolScopes bool

	nodeSlab   slab[node]
	traceSlab  slab[traceState]
	detailSlab slab[details]
	labelSlab  slab[labels]
}

// origin is what is read from a resource.
type origin struct {
	attributes []attribute.KeyValue
	service    string
	groups     []string
}

// labels are the names on a span. Spans that are alike share them.
type labels struct {
	model, provider, agent, tool string
	*origin
}

// details is what only some spans have.
type details struct {
	callID   string
	agent    string         // of a tool: whose it is
	inner    *figure.Figure // of a tool: what is counted beneath it
	messages *dialect.Messages
	groups   *[]string // its own value for each key to group by
}

func (n *node) messages() *dialect.Messages {
	if n.more == nil {
		return nil
	}
	return n.more.messages
}

func (d *details) addInner(f *figure.Figure) {
	if f == nil || *f == (figure.Figure{}) {
		return
	}
	if d.inner == nil {
		d.inner = new(figure.Figure)
	}
	d.inner.Add(f)
}

// slab hands out values from few allocations.
type slab[T any] struct {
	free []T
	grow int
}

func (s *slab[T]) take(n int) []T {
	if len(s.free) < n {
		s.grow = min(max(2*s.grow, 1), 1024)
		s.free = make([]T, max(n, s.grow))
	}
	taken := s.free[:n:n]
	s.free = s.free[n:]
	return taken
}

// NewAnalysis returns an empty Analysis.
func NewAnalysis(cfg *Config, opts AnalysisOptions) *Analysis {
	a := &Analysis{judge: judge{cfg: cfg}}
	a.opts, a.table, a.byTrace = opts, dialect.NewTable(cfg.Custom), make(map[trace.TraceID]*traceState, opts.Spans/16)
	a.nodeSlab.free, a.lists.free = make([]node, opts.Spans), make([]*node, 2*opts.Spans)
	a.recent = make([]*labels, 1<<min(bits.Len(uint(opts.Spans-1)), 12))
	a.labelSlab.grow, a.detailSlab.grow = 2, 2
	a.result.groups = make([]breakdown, len(opts.GroupBy))
	return a
}

// Reads reports whether Add has a use for an attribute, of a span or an event.
// Prompts, which only ToolCalls needs, are left out.
func (a *Analysis) Reads(key string) bool {
	for _, by := range a.opts.GroupBy {
		if by == key {
			return true
		}
	}
	return a.table.Reads(key) || dialect.HoldsAsked(key)
}

// Nanos returns t in Unix nanoseconds, within a range whose differences cannot
// overflow. The zero time is zero.
func Nanos(t time.Time) int64 {
	const latest = 1 << 32
	if seconds := t.Unix(); seconds < 0 || seconds > latest {
		return max(0, min(seconds, latest)) * 1e9
	}
	return t.UnixNano()
}

// Add takes in a span. It keeps the span's names and resource, and no other
// part of it.
func (a *Analysis) Add(s *dialect.Span) {
	h := Header{Name: s.Name, Scope: s.Scope, Start: Nanos(s.Start), End: Nanos(s.End)}
	h.End = max(h.End, h.Start)
	n := &a.nodeSlab.take(1)[0]
	n.id, n.trace, n.state = s.SpanID, a.traceOf(s.TraceID, h.Start), read
	n.next, n.trace.first = n.trace.first, n
	n.trace.size++

	var r dialect.Reading
	if a.table.ReadSpan(s, &r) {
		n.fill(&h, &r)
		a.habits.learn(n)
		n.trace.flat = n.trace.flat.Plus(r.Flat)
		a.readDetails(n, s, &r)
		if r.ResponseID != "" {
			a.responses++
		}
		if r.Role == dialect.Tool {
			a.toolScope = cmp.Or(a.toolScope, &n.Scope)
			a.toolScopes = a.toolScopes || *a.toolScope != n.Scope
		}
	} else {
		n.Header = h
		n.Name = shortName(h.Name)
	}
	n.root = spanKey(s.ParentID)
	n.labels = a.labelsOf(n, &r, s.Resource)
	if groups := a.groupsOf(s.Attributes); groups != nil {
		own := groups
		a.detailsOf(n).groups = &own
	}
}

func (a *Analysis) traceOf(id trace.TraceID, start int64) *traceState {
	t := a.last
	if t == nil || t.id != id {
		t = a.byTrace[id]
	}
	if t == nil {
		t = &a.traceSlab.take(1)[0]
		t.id, t.start, a.byTrace[id] = id, start, t
		a.traces = append(a.traces, t)
	}
	a.last, t.start = t, min(t.start, start)
	return t
}

func (a *Analysis) readDetails(n *node, s *dialect.Span, r *dialect.Reading) {
	if r.Role != dialect.Call && r.Role != dialect.Tool {
		return
	}
	m := dialect.ReadMessages(s)
	if r.Role == dialect.Call {
		for _, id := range m.Asked {
			n.trace.asked = append(n.trace.asked, hash(id))
		}
	}
	if (m.HasPrompt || len(m.Asked)+len(m.Echoed) > 0) && (a.opts.ToolCalls || r.Role == dialect.Tool) {
		kept := m
		a.detailsOf(n).messages = &kept
	}
	if r.Role == dialect.Tool && (a.opts.ToolCalls || n.more != nil || n.has(dialect.Batch)) || r.Role == dialect.Call && r.CallID != "" {
		a.detailsOf(n).callID = r.CallID
	}
}

func (in *intake) detailsOf(n *node) *details {
	if n.more == nil {
		n.more = &in.detailSlab.take(1)[0]
	}
	return n.more
}

func (in *intake) labelsOf(n *node, r *dialect.Reading, resource []attribute.KeyValue) *labels {
	o := in.resource
	if o == nil || len(resource) != len(o.attributes) || len(resource) > 0 && &resource[0] != &o.attributes[0] {
		o = &origin{attributes: resource, service: valueOf(resource, semconv.ServiceNameKey), groups: in.groupsOf(resource)}
		in.resource = o
	}
	want := labels{r.Model, r.Provider, r.Agent, r.Tool, o}
	slot := &in.recent[(n.subject>>1^hash(r.Agent)>>1+uint64(len(r.Model)+len(r.Provider)))&uint64(len(in.recent)-1)]
	if *slot == nil || **slot != want {
		*slot = &in.labelSlab.take(1)[0]
		**slot = want
	}
	return *slot
}

func (in *intake) groupsOf(list []attribute.KeyValue) (values []string) {
	for i, key := range in.opts.GroupBy {
		if v := valueOf(list, attribute.Key(key)); v != "" {
			if values == nil {
				values = make([]string, len(in.opts.GroupBy))
			}
			values[i] = v
		}
	}
	return values
}

func valueOf(list []attribute.KeyValue, key attribute.Key) string {
	for i := range list {
		if list[i].Key == key {
			return list[i].Value.String()
		}
	}
	return ""
}
