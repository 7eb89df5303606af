package sim

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/receiptspan"
)

// Habits is how a run is recorded.
type Habits struct {
	Totals    string // on agents: absent, own, subtree, last-call or running
	AgentOnly bool   // the framework has no chat spans
	Layers    []Layer
	Mirrored  bool   // tools copy the usage of the call that asked for them
	Lost      bool   // one span is lost
	Unmetered bool   // the framework has no usage on streams
	Uncached  string // the model on which the framework leaves cache out, or "all"
	IDs       bool   // the framework records response ids
	Twist     string // what else happens, if anything
	Steps     bool   // a plain span lies between an agent and its children
	Receipts  Receipts
}

// Layer is one more instrumentation that records every model call.
type Layer struct {
	Place string // nested, beside (under the request's span) or adrift
	ID    string // none, shared or invented
}

// TenantKey is on the root of each request, with a value that no other request has.
const TenantKey = "tenant.id"

// Run is spans with a known bill.
type Run struct {
	Seed      uint64
	Habits    Habits
	Spans     []genaiusage.Span
	Billed    genaiusage.Usage
	ToolCalls int
	// Tenants has the input and output that each request was billed, under the [TenantKey] of its root.
	Tenants map[string][2]int64
	// Clean is whether the instrumentation is correct.
	Clean bool
	// Decidable is whether every billed token stands on some span, in a figure
	// that is not known to be indistinguishable from a wrong one.
	Decidable bool
	// Blind is whether its twist leaves a sign of a bill that the spans cannot tell.
	Blind bool
	// HidesCache is whether a span leaves out cache, and its own numbers do not show it.
	HidesCache bool

	// Answered is the input and output of the requests that the provider answered with usage, and Answers their number.
	// The rest of the bill is of calls that were cancelled, or whose traces were not sampled.
	Answered [2]int64
	Answers  int

	shares map[trace.SpanID][]share
	calls  map[trace.SpanID]*step
}

// String names the run, and says how it was recorded.
func (r *Run) String() string {
	h := &r.Habits
	words := []string{"totals " + h.Totals}
	for _, l := range h.Layers {
		words = append(words, l.Place+" layer with id "+l.ID)
	}
	for word, holds := range map[string]bool{
		"agents only": h.AgentOnly, "mirrored": h.Mirrored, "a span lost": h.Lost, "streams unmetered": h.Unmetered,
		"cache left out": h.Uncached != "", "ids": h.IDs, h.Twist: h.Twist != "",
	} {
		if holds {
			words = append(words, word)
		}
	}
	slices.Sort(words[1+len(h.Layers):])
	if h.Receipts != (Receipts{}) {
		words = append(words, fmt.Sprintf("receipts %+v", h.Receipts))
	}
	return fmt.Sprintf("seed %d (%s)", r.Seed, strings.Join(words, ", "))
}

func (w world) habits() (h Habits) {
	h.IDs, h.Steps, h.Totals = w.chance(0.6), w.chance(0.3), "absent"
	if w.chance(0.1) {
		return h
	}
	h.Totals = pick(w, "absent", "own", "own", "subtree", "subtree", "last-call", "running")
	h.AgentOnly = h.Totals != "absent" && w.chance(0.15)
	for range pick(w, 0, 0, 0, 1, 1, 2) {
		h.Layers = append(h.Layers, Layer{pick(w, "nested", "nested", "beside", "adrift"), pick(w, "none", "shared", "shared", "invented")})
	}
	h.Mirrored, h.Lost, h.Unmetered = w.chance(0.12), w.chance(0.12), w.chance(0.12)
	if w.chance(0.2) {
		h.Uncached = pick(w, "model-a", "all")
	}
	return h
}

// New returns the run of a seed. Runs of different seeds are an hour apart.
func New(seed uint64) Run { return produce(seed).run(seed) }

func produce(seed uint64) *producer {
	w := world{rand.New(rand.NewPCG(seed, 0x51b))}
	requests := w.requests()
	p := &producer{
		world: w, Habits: w.habits(), epoch: time.Unix(1_800_000_000+int64(seed%100_000)*3600, 0),
		lifetime: map[string]*lifetime{}, requests: requests, billed: map[string]tokens{},
	}
	for i, r := range requests {
		tenant := fmt.Sprintf("%d.%d", seed, i)
		p.root = p.span(nil, "POST /run", "http", r.start-time.Millisecond, r.end+time.Millisecond, attribute.String(TenantKey, tenant))
		p.root.tenant, p.billed[tenant] = tenant, ledgerOf(requests[i:i+1]).billed
		p.write(r, p.root)
	}
	if p.Lost {
		i := w.IntN(len(p.records))
		p.lost = p.records[i]
		p.records = slices.Delete(p.records, i, i+1)
	}
	p.twisted = p.twist()
	return p
}

func (p *producer) run(seed uint64) Run {
	truth := ledgerOf(p.requests)
	run := Run{
		Seed: seed, Habits: p.Habits, ToolCalls: len(truth.tools), Blind: p.twisted.blind, shares: map[trace.SpanID][]share{},
		Decidable: p.tellsOfAll(truth.calls) && !p.twisted.blind, Clean: p.isCorrect() && p.twisted.correct,
		Tenants: map[string][2]int64{}, calls: map[trace.SpanID]*step{},
	}
	for tenant, t := range p.billed {
		run.Tenants[tenant] = [2]int64{t.in, t.out}
		run.Billed = run.Billed.Plus(genaiusage.Usage{Input: genaiusage.Tokens(t.in), Output: genaiusage.Tokens(t.out)})
	}
	for _, r := range p.sent {
		if r.outcome == receiptspan.Answered {
			run.Answered, run.Answers = [2]int64{run.Answered[0] + r.used.in, run.Answered[1] + r.used.out}, run.Answers+1
		}
	}
	for _, r := range p.records {
		run.HidesCache = run.HidesCache || r.uncached && !r.provesUncached
		run.Spans, run.shares[r.SpanID], run.calls[r.SpanID] = append(run.Spans, r.Span), r.sharesOf(), r.recorded()
	}
	slices.SortStableFunc(run.Spans, func(a, b genaiusage.Span) int { return a.End.Compare(b.End) })
	return run
}

// twist gives one run in two a twist, if it can take the one that is drawn.
func (p *producer) twist() twist {
	if t := pick(p.world, twists...); p.chance(0.5) && t.apply(p) {
		p.Twist = t.name
		return t
	}
	return twist{correct: true}
}

func (h *Habits) isCorrect() bool {
	return h.Totals == "absent" && len(h.Layers) == 0 && !h.Mirrored && !h.Lost && !h.Unmetered && h.Uncached == ""
}

// ledger is what the provider billed, and which tools ran.
type ledger struct {
	billed tokens
	calls  []*step
	tools  map[string]bool
}

func ledgerOf(requests []*step) ledger {
	l := ledger{tools: map[string]bool{}}
	for _, r := range requests {
		r.walk(func(s *step) {
			if s.isCall() && s.used.in > 0 {
				l.billed, l.calls = l.billed.plus(s.used), append(l.calls, s)
			}
			if s.kind == tool {
				l.tools[s.id] = true
			}
		})
	}
	return l
}

// looksLikeAnotherRun reports whether a run with another bill would leave the same spans.
func (p *producer) looksLikeAnotherRun() bool {
	// A running total looks like a larger run, unless a call span shows.
	running := p.repeats && len(p.Layers) == 0 && (p.AgentOnly || p.lost != nil && p.lost.isOnlyCallOfItsAgent())
	// Votes all cost the same, so the last call's figure does not show that it was lost.
	vote := p.Totals == "last-call" && p.lost != nil && p.lost.call != nil && p.lost.call.used.out == 1
	return running || vote
}

func (r *record) isOnlyCallOfItsAgent() bool { return r.call != nil && r.parent.calls == 1 }

// tellsOfAll reports whether a reader of the spans could know the tokens of each call.
func (p *producer) tellsOfAll(calls []*step) bool {
	if p.looksLikeAnotherRun() {
		return false
	}
	told, proved := map[*step]bool{}, map[string]bool{}
	for _, r := range p.records {
		proved[r.model] = proved[r.model] || r.provesUncached
	}
	for _, r := range p.records {
		for _, c := range r.tells {
			told[c] = told[c] || !r.uncached || proved[r.model]
		}
	}
	return !slices.ContainsFunc(calls, func(c *step) bool { return !told[c] })
}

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

type producer struct {
	world
	Habits
	epoch    time.Time
	requests []*step
	root     *record           // of the last request
	billed   map[string]tokens // by tenant
	records  []*record
	lost     *record
	lifetime map[string]*lifetime
	repeats  bool // whether a running total holds an earlier run
	twisted  twist
	sent     []request
	// nextID makes the provider's ids, if a twist has changed them, and ids holds those that it has made.
	nextID func() string
	ids    map[*step]string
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

// charge bills the request of r for a call that a twist added.
func (p *producer) charge(r *record, used tokens) { p.billed[r.tenant] = p.billed[r.tenant].plus(used) }

// send charges for such a call, and notes its request. own may be nil.
func (p *producer) send(call *step, own, above *record, outcome receiptspan.Outcome) {
	p.charge(above, call.used)
	p.sent = append(p.sent, request{call, own, above, outcome})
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
