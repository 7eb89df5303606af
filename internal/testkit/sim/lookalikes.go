package sim

import (
	"fmt"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/receiptspan"
)

// These twists make separate calls look like one, or one call like several.

// reuseContext puts each of an agent's calls beneath the one before it, as Go code does that
// writes ctx, span = tracer.Start(ctx, …) in a loop.
func (p *producer) reuseContext() bool {
	last, chained := map[trace.SpanID]*record{}, false
	for _, r := range p.records {
		if r.call == nil || r.Scope != "framework" {
			continue
		}
		parent := r.ParentID
		if before := last[parent]; before != nil && before.End.Before(r.Start) {
			r.ParentID, chained = before.SpanID, true
		}
		last[parent] = r
	}
	return chained
}

// replaceIDs gives the provider's id of each call another value, wherever it is recorded.
func (p *producer) replaceIDs(next func() string) bool {
	p.ids, p.nextID = map[*step]string{}, next
	for _, r := range p.records {
		for i, kv := range r.Attributes {
			if kv.Key != idKey || kv.Value.AsString() != r.call.id {
				continue
			}
			r.Attributes[i] = idKey.String(p.providersID(r.call))
		}
	}
	return len(p.ids) > 0
}

// giveOneID is what mocks and some proxies do.
func (p *producer) giveOneID() bool { return p.replaceIDs(func() string { return "chatcmpl-mock" }) }

// giveSmallIDs is what Ollama does. There are fewer of them here, so that a short run repeats some.
func (p *producer) giveSmallIDs() bool {
	return p.replaceIDs(func() string { return fmt.Sprint("chatcmpl-", p.between(100, 109)) })
}

// sideBySide records a call that a twist adds in two scopes. The framework's span ends at end.
func (p *producer) sideBySide(call *step, end time.Duration, more ...attribute.KeyValue) {
	records := []*record{
		p.chatSpan(p.root, "framework", call.model, call.start, end, slices.Clone(more)...),
		p.chatSpan(p.root, "sdk1", call.model, call.start+p.ms(0, 3), call.end-p.ms(0, 3), slices.Clone(more)...),
	}
	for _, r := range records {
		r.tells = []*step{call}
		r.setUsage(call.used, false)
	}
	p.send(call, records[1], p.root, receiptspan.Answered)
}

// addEqualTwins sends one prompt twice at once, for answers of one length. No record has an id.
func (p *producer) addEqualTwins() bool {
	used := tokens{in: p.between(300, 4000), out: p.between(20, 900)}
	for range 2 {
		call := p.call(chat, "model-b", p.afterwards(), used)
		p.sideBySide(call, call.end)
	}
	return true
}

// addWideBatch has the framework end its spans when the whole batch is back, long after the SDK's.
func (p *producer) addWideBatch() bool {
	end := p.afterwards() + 20*time.Second
	for range p.between(100, 220) {
		call := p.call(chat, "model-b", p.afterwards(), tokens{in: p.between(300, 4000), out: p.between(20, 900)})
		p.sideBySide(call, end, idKey.String(call.id))
	}
	return true
}

// addSecondID has the framework make up an id over the SDK's record. Only the provider's id reaches the gateway.
func (p *producer) addSecondID() bool {
	return !p.IDs && len(p.Layers) == 0 && p.eachChat(func(r *record) {
		r.set(idKey.String(p.id("run-")))
		sdk := p.chatSpan(r, "sdk1", r.model, r.call.start+time.Millisecond, r.call.end-time.Millisecond, idKey.String(r.call.id))
		sdk.tells = r.tells
		sdk.setUsage(r.call.used, false)
		p.gateway(r, 20*time.Second).set(idKey.String(r.call.id))
	})
}

// handlers returns the roots of the requests.
func (p *producer) handlers() []*record {
	return slices.DeleteFunc(slices.Clone(p.records), func(r *record) bool { return r.Scope != "http" })
}

// endHandlersEarly answers each request before its work begins.
func (p *producer) endHandlersEarly() bool {
	for _, r := range p.handlers() {
		r.End = r.Start.Add(time.Millisecond / 2)
	}
	return true
}

func (p *producer) nameHandlersChat() bool {
	for _, r := range p.handlers() {
		r.Name = "chat session"
	}
	return true
}
