package sim

import (
	"fmt"
	"math/rand/v2"
	"time"
)

// This file makes up what agents did, before anyone recorded it.

type tokens struct{ in, out, cache int64 }

func (t tokens) plus(u tokens) tokens { return tokens{t.in + u.in, t.out + u.out, t.cache + u.cache} }

type kind int

const (
	chat kind = iota
	embedding
	tool
	agent
	workflow
)

// step is something that happened, before anyone recorded it.
type step struct {
	kind        kind
	name, model string
	id          string // of the response, or of the tool call
	start, end  time.Duration
	used        tokens // what a call was billed, or what the call that asked for a tool was
	askedBy     *step  // the call that asked for a tool
	streamed    bool
	failed      bool
	children    []*step
}

func (s *step) isCall() bool { return s.kind == chat || s.kind == embedding }

func (s *step) walk(visit func(*step)) {
	visit(s)
	for _, c := range s.children {
		c.walk(visit)
	}
}

// world makes steps.
type world struct{ *rand.Rand }

func (w world) chance(p float64) bool      { return w.Float64() < p }
func (w world) between(lo, hi int64) int64 { return lo + w.Int64N(hi-lo+1) }
func (w world) ms(lo, hi int64) time.Duration {
	return time.Duration(w.between(lo*1000, hi*1000)) * time.Microsecond
}
func (w world) id(prefix string) string { return fmt.Sprintf("%s%016x", prefix, w.Uint64()) }

func pick[T any](w world, options ...T) T { return options[w.IntN(len(options))] }

func (w world) model() string { return pick(w, "model-a", "model-o") }

func (w world) call(k kind, model string, at time.Duration, used tokens) *step {
	start := at + w.ms(1, 6)
	return &step{
		kind: k, model: model, id: w.id("resp_"), used: used, streamed: k == chat && w.chance(0.4),
		start: start, end: start + w.ms(150, 900) + time.Duration(used.out)*w.ms(4, 20),
	}
}

func (s *step) add(c *step) {
	s.children, s.end = append(s.children, c), max(s.end, c.end)
}

func (w world) open(k kind, name string, at time.Duration) *step {
	start := at + w.ms(1, 5)
	return &step{kind: k, name: name, start: start, end: start}
}

// loop is an agent that calls a model, runs the tools it asks for, and repeats.
func (w world) loop(name, model string, at time.Duration, depth int) *step {
	a := w.open(agent, name, at)
	a.model = model
	caching := w.chance(0.5)
	used := tokens{in: w.between(300, 4000)}
	for turns := w.between(1, 4); turns > 0; turns-- {
		used.out = w.between(20, 900)
		if w.chance(0.08) {
			// An attempt that was refused for free, or billed and then rejected.
			attempt := w.call(chat, model, a.end, pick(w, tokens{}, tokens{used.in, w.between(20, 900), used.cache}))
			attempt.failed, attempt.streamed = true, false
			a.add(attempt)
		}
		call := w.call(chat, model, a.end, used)
		a.add(call)
		if turns == 1 {
			break
		}
		at := a.end
		for i := range pick(w, 1, 1, 2, 3) {
			w.runTool(a, call, at, fmt.Sprintf("%s.helper-%d-%d", name, turns, i), depth)
		}
		if caching {
			used.cache = used.in
		}
		used.in += used.out + w.between(30, 1500)
	}
	if depth < 2 && w.chance(0.1) {
		a.add(w.loop(name+".specialist", w.model(), a.end, depth+1))
	}
	a.end += w.ms(0, 3)
	return a
}

func (w world) runTool(a, asked *step, at time.Duration, helper string, depth int) {
	name, id := pick(w, "search", "fetch", "run_code"), w.id("call_")
	if w.chance(0.06) {
		attempt := w.open(tool, name, at)
		attempt.askedBy = asked
		attempt.id, attempt.used, attempt.failed, attempt.end = id, asked.used, true, attempt.start+w.ms(20, 300)
		a.add(attempt)
		at = attempt.end
	}
	t := w.open(tool, name, at)
	t.id, t.used, t.askedBy = id, asked.used, asked
	switch {
	case depth < 2 && w.chance(0.15):
		t.add(w.loop(helper, w.model(), t.end, depth+1))
	case w.chance(0.12):
		t.add(w.call(embedding, "embed-o", t.end, tokens{in: w.between(8, 90)}))
	}
	t.end += w.ms(5, 1500)
	a.add(t)
}

// votes is one prompt sent several times for one-token answers: by one agent at
// once, or by one agent each.
func (w world) votes(at time.Duration) *step {
	used, model := tokens{in: w.between(200, 900), out: 1}, w.model()
	voter := func(at time.Duration, calls int64) *step {
		a := w.open(agent, "voter", at)
		for a.model = model; calls > 0; calls-- {
			a.add(w.call(chat, model, a.start, used))
		}
		return a
	}
	if w.chance(0.5) {
		return voter(at, w.between(3, 5))
	}
	f, parallel := w.open(workflow, "votes", at), w.chance(0.5)
	for range w.between(3, 5) {
		if at = f.end; parallel {
			at = f.start
		}
		f.add(voter(at, 1))
	}
	return f
}

// request is what one trace does.
func (w world) request(name, model string, at time.Duration) *step {
	switch p := w.Float64(); {
	case p < 0.1:
		return w.votes(at)
	case p < 0.3:
		f, parallel := w.open(workflow, "workflow", at), w.chance(0.3)
		for i := range w.between(2, 3) {
			if at = f.end; parallel {
				at = f.start
			}
			f.add(w.loop(fmt.Sprintf("%s.step-%d", name, i), w.model(), at, 1))
		}
		return f
	}
	return w.loop(name, model, at, 0)
}

// requests is one request, the turns of a session, or several users at once.
func (w world) requests() (all []*step) {
	count, together := pick(w, 1, 1, 1, 2, 3), w.chance(0.5)
	model, at := w.model(), time.Duration(0)
	for range count {
		r := w.request("assistant", model, at+w.ms(0, 800))
		if all = append(all, r); !together {
			at = r.end + w.ms(500, 5000)
		}
	}
	return all
}
