package live

import (
	"cmp"
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/group"
	"github.com/genaiusage/genaiusage/internal/match"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// pendingCall is a call that waits for its group values.
type pendingCall struct {
	*match.Call
	due      figure.Sum
	deadline time.Duration
	// own holds the values that it has from spans, and above is the open span that may bring the rest.
	own   group.Values
	above trace.SpanID
}

// A call waits so many times [Options.SettleWithin]: for the spans above it, or for a record in another trace.
const waitsForAncestors, waitsForTwin = 15, 2

// keepBack makes a call wait if its group values may still come, and reports whether it does.
// They may come from a span above it that is open, or from a better placed record in another open trace.
func (t *Tracker) keepBack(log *traceLog, call pendingCall, above int32) bool {
	c := &t.counter
	othersMayBeOpen := t.opts.EndsOnly || len(t.traces) > 1 // without starts, a trace is unseen until a span ends
	mayBeCopy := call.IsOneCall && call.Rank < match.InAgent && othersMayBeOpen
	hasRoom := len(c.pending) < t.opts.MaxSpans/spansInPending
	if !t.opts.Grouped || call.Groups.IsWhole() || above == tree.None && !mayBeCopy || !hasRoom {
		return false
	}
	p := new(pendingCall)
	*p = call
	if c.pending == nil {
		c.pending = map[*match.Call]*pendingCall{}
	}
	c.pending[p.Call] = p
	if above != tree.None {
		p.above, p.deadline = log.index.IDs[above], t.now()+waitsForAncestors*t.opts.SettleWithin
		log.pending = append(log.pending, p)
	} else {
		p.deadline = t.now() + waitsForTwin*t.opts.SettleWithin
		c.forTwins = append(c.forTwins, p)
	}
	t.expectSweep()
	return true
}

// never is a time after every deadline.
const never = time.Duration(1<<63 - 1)

// releaseFromTrace hands over the calls of a trace that have their values now, or cannot wait beyond a time.
func (t *Tracker) releaseFromTrace(log *traceLog, now time.Duration) {
	if len(log.pending) == 0 {
		return
	}
	for _, p := range log.pending {
		if !log.update(p) || p.deadline <= now {
			t.release(p)
		}
	}
	log.pending = slices.DeleteFunc(log.pending, func(p *pendingCall) bool { return t.counter.pending[p.Call] == nil })
}

// update gives a pending call what the spans above it have brought, and reports whether more may come.
func (t *traceLog) update(p *pendingCall) bool {
	from := t.index.Find(p.above)
	values, above := t.inherited(from)
	p.own = p.own.Or(values)
	p.Groups = p.own.Or(p.Groups)
	named := p.Attribution
	t.nameByAncestors(from, &named)
	p.Agent, p.Tool = cmp.Or(p.Agent, named.Agent), cmp.Or(p.Tool, named.Tool)
	if above == tree.None || p.Groups.IsWhole() {
		return false
	}
	p.above = t.index.IDs[above]
	return true
}

// releaseWithoutTwin hands over the calls that cannot wait for one beyond a time.
func (t *Tracker) releaseWithoutTwin(now time.Duration) {
	c := &t.counter
	for ; len(c.forTwins) > 0 && c.forTwins[0].deadline <= now; c.forTwins = c.forTwins[1:] {
		t.release(c.forTwins[0])
		c.forTwins[0] = nil
	}
}

func (t *Tracker) release(p *pendingCall) {
	delete(t.counter.pending, p.Call)
	p.TakeOwner()
	t.post(p.Call, &p.due)
}
