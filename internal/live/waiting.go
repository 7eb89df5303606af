package live

import (
	"slices"
	"sync"
	"time"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/genaiusage/genaiusage/internal/finding"
	"github.com/genaiusage/genaiusage/internal/repair"
)

// The bounds of waiting. A stream may well go on for half a minute after the
// agent that returned it has ended.
const (
	MaxWait = 30 * time.Second
	MaxHeld = 1024
)

// Held is a span that waits for the proof of its repair.
type Held struct {
	// span is nil once it has left, since its trace may go on remembering it.
	span     sdktrace.ReadOnlySpan
	findings []finding.Finding
	// rewrite is nil if it leaves unchanged.
	rewrite  *repair.Rewrite
	deadline time.Duration
	// leaving is nil while it waits, and then the group in which a flush waits for it.
	leaving *sync.WaitGroup
}

func (h *Held) isWaiting() bool { return h != nil && h.leaving == nil }

// carry has the span take f along, in place of an earlier finding of that rule on the same span.
func (h *Held) carry(f *finding.Finding) {
	superseded := func(g finding.Finding) bool { return g.Rule == f.Rule && g.Span.ID == f.Span.ID }
	h.findings = append(slices.DeleteFunc(h.findings, superseded), *f)
}

// hold makes the ending span wait. It leaves unchanged if there is no room, or the wait runs out.
func (t *Tracker) hold(e *ending, span sdktrace.ReadOnlySpan, out *Outcome) {
	if t.closed || len(t.held) >= MaxHeld {
		return
	}
	h := &Held{span: span, findings: out.Findings, rewrite: out.Rewrite, deadline: t.now() + MaxWait}
	out.Held, out.Findings = true, nil
	e.log.nodes[e.node].note().held = h
	e.log.waiting = append(e.log.waiting, e.log.index.IDs[e.node])
	t.held = append(t.held, h)
	t.expectExpiry()
}

// expectExpiry makes sure that a timer is set for the first deadline.
func (t *Tracker) expectExpiry() {
	first := slices.IndexFunc(t.held, (*Held).isWaiting)
	if t.expiryIsSet || first < 0 {
		return
	}
	t.expiryIsSet = true
	time.AfterFunc(t.held[first].deadline-t.now(), func() {
		t.releaseHeld(t.now())
		t.locked(func() {
			t.expiryIsSet = false
			t.expectExpiry()
		})
	})
}

// claim ends the wait of a span. Its caller must release it.
func (t *Tracker) claim(h *Held) {
	h.leaving = t.handing
	h.leaving.Add(1)
}

// releaseHeld releases the spans that cannot wait beyond a time, unchanged.
func (t *Tracker) releaseHeld(now time.Duration) {
	var due []*Held
	t.locked(func() {
		for _, h := range t.held {
			if h.isWaiting() && h.deadline <= now {
				t.claim(h)
				due = append(due, h)
			}
		}
	})
	t.Release(due)
}

// Release exports the spans of [Outcome.Released].
func (t *Tracker) Release(released []*Held) {
	for _, h := range released {
		t.mu.Lock()
		span, out := h.span, &Outcome{Findings: h.findings, Rewrite: h.rewrite}
		h.span, h.findings = nil, nil
		t.held = slices.DeleteFunc(t.held, func(other *Held) bool { return other == h })
		t.mu.Unlock()
		callHost(func() { t.opts.Release(span, out) })
		h.leaving.Done()
	}
}
