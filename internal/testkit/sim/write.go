package sim

import (
	"encoding/binary"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage"
)

// This file writes the steps of a run as spans, through its habits.

// record is a span, and the truth about it.
type record struct {
	genaiusage.Span
	parent                   *record
	tenant                   string
	calls                    int   // that are its children
	call                     *step // that it records, if it is a call span
	model                    string
	tells                    []*step // the calls whose tokens are in its figure
	uncached, provesUncached bool
	figure                   tokens
	parts                    []share // of a total
	copies                   *step   // the call whose figure it has, though it is no record of that call
}

// lifetime is the counter of an agent object, which serves one run at a time.
type lifetime struct {
	tokens
	parts     []share
	busyUntil time.Duration
}

var resource = []attribute.KeyValue{attribute.String("service.name", "sim")}

func (p *producer) span(parent *record, name, scope string, start, end time.Duration, attrs ...attribute.KeyValue) *record {
	r := &record{parent: parent, Span: genaiusage.Span{
		Name: name, Scope: scope, Resource: resource, Start: p.epoch.Add(start), End: p.epoch.Add(end), Attributes: attrs,
	}}
	binary.BigEndian.PutUint64(r.SpanID[:], p.Uint64()|1)
	if parent != nil {
		r.TraceID, r.ParentID, r.tenant = parent.TraceID, parent.SpanID, parent.tenant
	} else {
		r.TraceID = trace.TraceID(binary.BigEndian.AppendUint64(r.SpanID[:8:8], p.Uint64()))
	}
	p.records = append(p.records, r)
	return r
}

func operation(name string) attribute.KeyValue {
	return attribute.String("gen_ai.operation.name", name)
}

func (r *record) set(kv ...attribute.KeyValue) { r.Attributes = append(r.Attributes, kv...) }

// shown returns the figure that the framework has of a call.
func (p *producer) shown(s *step, model string) tokens {
	t := s.used
	if p.Uncached == "all" || p.Uncached == model {
		t.in -= t.cache
	}
	return t
}

func (r *record) setUsage(t tokens, uncached bool) {
	if t.in == 0 {
		return
	}
	r.set(attribute.Int64("gen_ai.usage.input_tokens", t.in))
	if t.out > 0 {
		r.set(attribute.Int64("gen_ai.usage.output_tokens", t.out))
	}
	if t.cache > 0 {
		r.set(attribute.Int64("gen_ai.usage.cache_read.input_tokens", t.cache))
	}
	r.figure = t
	r.uncached, r.provesUncached = uncached, uncached && t.cache > t.in
}

func (p *producer) write(s *step, parent *record) {
	if s.isCall() {
		p.writeCall(s, parent)
		return
	}
	op := map[kind]string{tool: "execute_tool", agent: "invoke_agent", workflow: "invoke_workflow"}[s.kind]
	r := p.span(parent, op+" "+s.name, "framework", s.start, s.end, operation(op))
	inner := r
	switch s.kind {
	case tool:
		r.set(attribute.String("gen_ai.tool.name", s.name), attribute.String("gen_ai.tool.call.id", s.id))
		if s.failed {
			r.Status = codes.Error
		}
		if p.Mirrored {
			t := p.shown(s, parent.model)
			r.setUsage(t, t != s.used)
			r.provesUncached, r.copies = false, s.askedBy
		}
	case agent:
		r.model = s.model
		r.set(attribute.String("gen_ai.agent.name", s.name), attribute.String("gen_ai.request.model", s.model))
		if p.Steps {
			inner = p.span(r, "cycle", "framework", s.start, s.end)
			inner.model = s.model
		}
	}
	for _, c := range s.children {
		p.write(c, inner)
	}
	if s.kind != tool {
		p.writeTotal(s, r)
	}
}

func (p *producer) writeTotal(s *step, r *record) {
	var calls []*step
	add := func(c *step) {
		if c.kind == chat {
			calls = append(calls, c)
		}
	}
	switch {
	case p.Totals == "subtree":
		s.walk(add)
	case p.Totals == "absent" || s.kind == workflow:
		return
	default:
		for _, c := range s.children {
			add(c)
		}
	}
	if p.Totals == "last-call" {
		calls = calls[len(calls)-1:]
	}
	var total, truth tokens
	for _, c := range calls {
		total, truth = total.plus(p.shown(c, c.model)), truth.plus(c.used)
		r.parts = append(r.parts, share{c, p.shown(c, c.model)})
	}
	uncached := total != truth
	if l := p.lifetime[s.name]; p.Totals == "running" && s.name != "voter" {
		if l != nil && l.busyUntil < s.start {
			total, r.parts, p.repeats = total.plus(l.tokens), append(r.parts, l.parts...), true
		}
		p.lifetime[s.name] = &lifetime{total, r.parts, s.end}
	}
	r.setUsage(total, uncached)
	r.tells = calls
}

func (p *producer) writeCall(s *step, parent *record) {
	op := map[kind]string{chat: "chat", embedding: "embeddings"}[s.kind]
	write := func(parent *record, scope string, inset time.Duration, id string) *record {
		r := p.span(parent, op+" "+s.model, scope, s.start+inset, s.end-inset,
			operation(op), attribute.String("gen_ai.request.model", s.model))
		if id != "" {
			r.set(attribute.String("gen_ai.response.id", id))
		}
		if r.model, r.call = s.model, s; s.failed {
			r.Status = codes.Error
		}
		if s.failed && s.used.in > 0 {
			r.set(attribute.String("error.type", "ValidationError"))
		}
		return r
	}
	above := parent
	if !p.AgentOnly || s.kind == embedding {
		parent.calls++
		parent = write(parent, "framework", 0, map[bool]string{true: s.id}[p.IDs])
		if t := p.shown(s, s.model); !p.Unmetered || !s.streamed {
			parent.setUsage(t, t != s.used)
			parent.tells = []*step{s}
		}
	}
	var inset time.Duration
	for i, l := range p.Layers {
		inset += p.ms(0, 3)
		under := map[string]*record{"nested": parent, "beside": p.root}[l.Place]
		r := write(under, [...]string{"sdk1", "sdk2"}[i], inset, map[string]string{"shared": s.id, "invented": p.id("run-")}[l.ID])
		r.setUsage(s.used, false)
		if r.tells = []*step{s}; l.Place == "nested" {
			parent = r
		}
	}
	p.sent = append(p.sent, request{s, parent, above, s.outcome()})
}
