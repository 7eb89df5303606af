package sim

import (
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/receiptspan"
)

// twist is something more that happens to a run, once its spans are written.
type twist struct {
	name string
	// correct is whether the instrumentation is no worse for it, and blind whether the
	// spans then cannot tell the bill.
	correct, blind bool
	// apply reports whether the run had anything to twist.
	apply func(*producer) bool
}

var twists = []twist{
	{name: "bare keys", correct: true, apply: (*producer).useBareKeys},
	{name: "usage in events", correct: true, apply: (*producer).moveUsageToEvents},
	{name: "guardrail", correct: true, apply: (*producer).addGuardrail},
	{name: "recursive loop", correct: true, apply: (*producer).nestRounds},
	{name: "tokenless spans", correct: true, apply: (*producer).addTokenlessSpans},
	{name: "reused context", correct: true, apply: (*producer).reuseContext},
	{name: "constant id", correct: true, apply: (*producer).giveOneID},
	{name: "three-digit ids", correct: true, apply: (*producer).giveSmallIDs},
	{name: "work after the handler", correct: true, apply: (*producer).endHandlersEarly},
	{name: "handler named chat", correct: true, apply: (*producer).nameHandlersChat},
	{name: "equal calls, each twice", apply: (*producer).addEqualTwins},
	{name: "wide batch, each twice", apply: (*producer).addWideBatch},
	{name: "second id at a gateway", apply: (*producer).addSecondID},
	{name: "read-back", apply: (*producer).addReadBacks},
	{name: "skewed gateway", apply: (*producer).addSkewedGateway},
	{name: "linked gateway", apply: (*producer).addLinkedGateway},
	{name: "total beside its calls", apply: (*producer).addTotalBeside},
	{name: "snapshots", apply: (*producer).showSnapshots},
	{name: "one id for parallel calls", blind: true, apply: (*producer).addBestOfTwo},
	{name: "cancelled stream", blind: true, apply: (*producer).addCancelledStream},
	{name: "unmetered sub-agent", blind: true, apply: (*producer).addUnmeteredAgent},
	{name: "sampled", blind: true, apply: (*producer).sample},
}

const (
	idKey, modelKey attribute.Key = "gen_ai.response.id", "gen_ai.request.model"
)

func isUsage(kv attribute.KeyValue) bool { return strings.HasPrefix(string(kv.Key), "gen_ai.usage.") }

// chats returns the framework's records of the chats that succeeded, and have usage.
func (p *producer) chats() []*record {
	return slices.DeleteFunc(slices.Clone(p.records), func(r *record) bool {
		return r.call == nil || r.call.kind != chat || r.call.failed || r.Scope != "framework" || r.tells == nil
	})
}

// eachChat reports whether there is any.
func (p *producer) eachChat(visit func(*record)) bool {
	chats := p.chats()
	for _, r := range chats {
		visit(r)
	}
	return len(chats) > 0
}

// chatSpan adds a span that says it is a chat.
func (p *producer) chatSpan(parent *record, scope, model string, start, end time.Duration, more ...attribute.KeyValue) *record {
	return p.span(parent, "chat "+model, scope, start, end, append(more, operation("chat"), modelKey.String(model))...)
}

func (p *producer) useBareKeys() bool {
	for _, r := range p.records {
		for i, kv := range r.Attributes {
			if isUsage(kv) {
				r.Attributes[i].Key = attribute.Key(strings.NewReplacer("gen_ai.usage.", "", ".input", "").Replace(string(kv.Key)))
			}
		}
	}
	return true
}

func (p *producer) moveUsageToEvents() bool {
	return p.eachChat(func(r *record) {
		usage := slices.DeleteFunc(slices.Clone(r.Attributes), func(kv attribute.KeyValue) bool { return !isUsage(kv) })
		r.Events, r.Attributes = []sdktrace.Event{{Name: "metadata", Attributes: usage, Time: r.End}}, slices.DeleteFunc(r.Attributes, isUsage)
	})
}

// addGuardrail has middleware send each prompt to a small model first.
func (p *producer) addGuardrail() bool {
	return p.IDs && p.eachChat(func(r *record) {
		used := tokens{in: r.call.used.in, out: p.between(1, 5) + r.call.used.out%7 + 1}
		p.addCall(r, "guard", &step{model: "model-g", used: used, start: r.call.start, end: r.call.start + p.ms(60, 120), id: p.id("resp_")})
	})
}

// addCall records a call that a twist adds, with its id.
func (p *producer) addCall(parent *record, scope string, call *step) {
	own := p.chatSpan(parent, scope, call.model, call.start, call.end, idKey.String(call.id))
	own.tells = []*step{call}
	own.setUsage(call.used, false)
	p.send(call, own, parent, receiptspan.Answered)
}

// nestRounds puts what follows each chat of an agent inside that chat's span.
func (p *producer) nestRounds() bool {
	if len(p.Layers) > 0 || p.Unmetered || p.Lost {
		return false
	}
	rounds := map[trace.SpanID][]*record{}
	for _, r := range p.records {
		parent := r.ParentID
		if open := rounds[parent]; open != nil && r.Start.After(open[0].Start) && !r.isAgent() {
			r.ParentID = open[len(open)-1].SpanID
			for _, outer := range open {
				outer.End = slices.MaxFunc([]time.Time{outer.End, r.End}, time.Time.Compare)
			}
		}
		if r.call != nil && r.call.kind == chat && !r.call.failed && r.call.used.out > 1 {
			rounds[parent] = append(rounds[parent], r)
		}
	}
	return true
}

func (r *record) isAgent() bool { return strings.HasPrefix(r.Name, "invoke_") }

func (p *producer) addTokenlessSpans() bool {
	return p.eachChat(func(r *record) {
		name := pick(p.world, "messages.count_tokens", "tts_node", "PromptTemplate", "sessions.create")
		p.span(r.parent, name, "sdk", r.call.start-time.Millisecond, r.call.start, modelKey.String(r.model))
	})
}

func (p *producer) addReadBacks() bool {
	return p.IDs && p.Uncached == "" && p.eachChat(func(r *record) {
		at := r.call.end + p.ms(1000, 90_000)
		read := p.chatSpan(nil, r.Scope, r.model, at, at+p.ms(20, 400), idKey.String(r.call.id))
		read.copies = r.call
		read.setUsage(r.call.used, false)
	})
}

func (p *producer) gateway(r *record, skew time.Duration) *record {
	g := p.chatSpan(nil, "gateway", r.model, r.call.start+skew+time.Millisecond, r.call.end+skew)
	g.Resource, g.tells = []attribute.KeyValue{attribute.String("service.name", "gateway")}, r.tells
	g.setUsage(r.call.used, false)
	return g
}

func (p *producer) addSkewedGateway() bool {
	skew := p.ms(0, 60_000) - 30*time.Second
	return p.IDs && p.eachChat(func(r *record) { p.gateway(r, skew).set(idKey.String(r.call.id)) })
}

func (p *producer) addLinkedGateway() bool {
	return !p.Lost && p.eachChat(func(r *record) {
		to := trace.NewSpanContext(trace.SpanContextConfig{TraceID: r.TraceID, SpanID: r.SpanID})
		p.gateway(r, 0).Links = []sdktrace.Link{{SpanContext: to}}
	})
}

// addTotalBeside writes the total of the last request as a chat span beside its agent.
func (p *producer) addTotalBeside() bool {
	var total tokens
	var parts []share
	request := p.requests[len(p.requests)-1]
	request.walk(func(s *step) {
		if s.kind == chat {
			total, parts = total.plus(s.used), append(parts, share{s, s.used})
		}
	})
	if p.AgentOnly || p.Unmetered || p.Lost || p.Uncached != "" || total.out < 10 {
		return false
	}
	r := p.chatSpan(p.root, "framework", p.chats()[len(p.chats())-1].model, pick(p.world, request.start, request.end), request.end)
	r.Name, r.parts = "run usage", parts
	r.setUsage(total, false)
	return true
}

// showSnapshots leaves the true output on the agents only.
func (p *producer) showSnapshots() bool {
	if p.Totals != "own" || p.AgentOnly || p.Unmetered || p.Lost || p.Mirrored || p.Uncached != "" || len(p.Layers) > 0 {
		return false
	}
	for _, r := range p.records {
		if r.call != nil && r.call.kind == chat {
			r.Attributes = slices.DeleteFunc(r.Attributes, isUsage)
			r.setUsage(tokens{r.call.used.in, min(r.call.used.out, p.between(1, 4)), r.call.used.cache}, false)
		}
	}
	return true
}

// afterwards returns a time at which the last request has nothing else running.
func (p *producer) afterwards() time.Duration {
	return p.requests[len(p.requests)-1].end + 20*time.Millisecond
}

func (p *producer) addBestOfTwo() bool {
	at, id, in := p.afterwards(), p.id("resp_"), p.between(300, 4000)
	for _, out := range [...]int64{p.between(20, 400), p.between(401, 900)} {
		p.addCall(p.root, "sdk", &step{model: "model-b", used: tokens{in: in, out: out}, start: at, end: at + p.ms(500, 3000), id: id})
	}
	return true
}

func (p *producer) addCancelledStream() bool {
	at := p.afterwards()
	r := p.chatSpan(p.root, "sdk", "model-b", at, at+p.ms(500, 9000))
	r.Status, r.StatusDescription = codes.Error, pick(p.world, "context canceled", "AbortError", "stream timed out", "")
	p.send(p.unseenCall(r), r, p.root, receiptspan.Cancelled)
	return true
}

// unseenCall returns a call that took as long as a span, which does not have its usage.
func (p *producer) unseenCall(during *record) *step {
	used := tokens{in: p.between(300, 4000), out: p.between(1, 500)}
	return &step{model: "model-b", used: used, start: during.Start.Sub(p.epoch), end: during.End.Sub(p.epoch), id: "resp_" + during.SpanID.String() + "a"}
}

func (p *producer) addUnmeteredAgent() bool {
	at := p.afterwards()
	agent := p.span(p.root, "invoke_agent remote", "framework", at, at+p.ms(500, 9000), operation("invoke_agent"), attribute.String("gen_ai.agent.name", "remote"))
	agent.set(modelKey.String("model-b"))
	p.send(p.unseenCall(agent), nil, agent, receiptspan.Answered)
	return true
}

// sample keeps the run in place of one other.
func (p *producer) sample() bool {
	for _, r := range p.records {
		r.TraceState = "ot=th:8"
	}
	p.charge(p.root, tokens{in: p.between(300, 4000), out: p.between(1, 500)})
	return true
}
