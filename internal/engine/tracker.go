package engine

import (
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
)

// ID identifies a span.
type ID struct {
	Trace trace.TraceID
	Span  trace.SpanID
}

// Outcome is what the end of one span brought to light.
type Outcome struct {
	// Findings may be about any span of the trace.
	Findings []Finding
	// Keep is what the span shows after a repair.
	Keep figure.Figure
	// Host is what [Tracker.Start] was given for this trace.
	Host trace.TracerProvider
	// Again is whether the span had ended before. Its findings are repeated.
	Again bool
}

// Start records that a span has begun. op is what it says so far, if that was read.
func (t *Tracker) Start(id *ID, parent trace.SpanID, op dialect.Operation, host trace.TracerProvider) {
	s := t.lock(id)
	defer s.mu.Unlock()
	n := s.enter(id, parent, s.find(&id.Trace, id.Span))
	if n.trace.host == nil {
		n.trace.host = host
	}
	if !n.is(read | open) {
		n.state |= open
		n.role, n.flags = op.Role, op.Flags
		n.trace.open++
	}
	s.touch(n.trace)
}

// End judges a span that has ended. h and r are nil unless it is a GenAI span.
// parent is called only if the span's start was not seen.
func (t *Tracker) End(id *ID, parent func() trace.SpanID, h *Header, r *dialect.Reading, out *Outcome) {
	s := t.lock(id)
	defer s.mu.Unlock()
	n := s.find(&id.Trace, id.Span)
	if n == nil || !n.is(open) || t.opts.EndsOnly {
		n = s.enter(id, parent(), n)
	}
	s.end(n, h, r, out)
	s.close(n)
}

// EndEarly is like [Tracker.End] for a span that is just about to end, and must
// be followed by [Tracker.Ended]. It does nothing unless the span is open.
func (t *Tracker) EndEarly(id *ID, h *Header, r *dialect.Reading, out *Outcome) {
	s := t.lock(id)
	defer s.mu.Unlock()
	if n := s.find(&id.Trace, id.Span); n != nil && n.is(open) && !n.is(read) {
		n.state |= early
		s.end(n, h, r, out)
	}
}

// Ended reports whether the span, which has now ended, was judged early.
func (t *Tracker) Ended(id *ID) bool {
	s := t.lock(id)
	defer s.mu.Unlock()
	n := s.find(&id.Trace, id.Span)
	if n == nil || !n.is(early) {
		return false
	}
	n.state &^= early
	s.close(n)
	return true
}

func (s *shard) end(n *node, h *Header, r *dialect.Reading, out *Outcome) {
	j, t := &s.judge, n.trace
	s.stats.Spans++
	switch {
	case n.is(read):
		out.Again = true
		s.repeat(n, r)
	case r == nil:
		n.state |= read
		n.role, n.flags = dialect.None, 0
		j.handUp(n)
		t.closed++
	default:
		n.state |= read
		n.fill(h, r)
		s.judgeEnded(n)
		t.closed++
	}
	if len(t.wrappers) > 0 && len(t.calls) > 0 && (n.is(isCall|parental) || n.metered()) && !out.Again {
		j.revisit(n)
	}
	if j.cfg.Repair && n.is(genAI) {
		out.Keep = n.keeps()
	} else if j.cfg.Repair && r != nil {
		out.Keep = r.Usage
	}
	if len(j.raised) > 0 {
		out.Host = t.host
		s.collect(out)
	}
}

func (s *shard) judgeEnded(n *node) {
	j, t := &s.judge, n.trace
	t.habits.learn(n)
	t.habits.apply(n)
	j.enlist(n)
	if j.cfg.Repair && n.is(parental) && n.usage.Any() && t.open > 1 && !s.opts.EndsOnly && overOpenCalls(n) {
		n.state |= gaveUp
	}
	var twin *node
	if calls := t.calls; n.is(isCall) && !n.is(gaveUp) && len(calls) > 1 {
		if calls[len(calls)-1] != n {
			calls = calls[:min(len(calls), endIndex(calls, n.End)+maxPeers/2)]
		}
		if twin = j.pair(n, calls, weak); twin != nil && j.pair(n, calls, strong) != nil {
			n.state |= overtaken // it shows that two which have left are one
		}
	}
	j.settle(n)
	j.report(n)
	if !n.id.IsValid() || !t.id.IsValid() {
		j.raise(n, nil, treeZeroID)
	}
	j.checkIDs(n)
	j.handUp(n)
	if n.group != nil && n.is(isCall) {
		j.confirm(n)
	}
	if twin != nil && !twin.is(frozen) && twin.usage.Pair() != twin.full().Pair() {
		j.revise(twin, &sums{}, n) // its ancestors may total the fuller figure
	}
	t.hasUsage = t.hasUsage || n.usage.Any()
	t.expectsCalls = t.expectsCalls || !n.is(isCall) && (n.counted.Any() || n.doubt.Any()) || n.role == dialect.None && n.usage.Any()
}

// repeat gives a span that came again the findings that it had.
func (s *shard) repeat(n *node, r *dialect.Reading) {
	if r == nil || !n.is(genAI) {
		return
	}
	raised := n.raised
	n.raised = 0
	s.judge.report(n)
	if n.role == dialect.Tool {
		s.judge.checkTool(n)
	}
	if n.usage.Any() || n.role == dialect.Tool {
		s.judge.raise(n, nil, spanSentAgain)
	}
	n.raised |= raised
}

// overOpenCalls reports whether n has calls of its own that have not reached it yet.
func overOpenCalls(n *node) bool {
	own, kind := viaAgent, n.kind()
	if n.role == dialect.Call {
		own = direct
	}
	nodes := lastOf(n.trace.nodes, maxWindow)
	for i := len(nodes) - 1; i >= 0 && nodes[i] != n; i-- {
		p := nodes[i]
		if p.is(read) || (p.role != dialect.Call || p.kind() != kind) && countUpTo(&p.below().calls[kind], own) == 0 {
			continue
		}
		for range maxClimb {
			a, via := p.above()
			if a == nil || max(via, p.barrier()) > own {
				break
			}
			if p = a; a == n {
				return true
			}
		}
	}
	return false
}

// collect hands over the findings that were raised.
func (s *shard) collect(out *Outcome) {
	j := &s.judge
	for _, r := range j.raised {
		severity, shown := j.cfg.severity(r)
		if !shown {
			continue
		}
		s.stats.Findings++
		if s.opts.WantsInfo || raises(notes[r.why].rule, severity) {
			out.Findings = append(out.Findings, Finding{})
			f := &out.Findings[len(out.Findings)-1]
			r.expand(severity, f)
			f.left = j.cfg.Repair && (r.why == spanSentAgain || r.span.is(overtaken) && (f.Rule == NestedUsage || f.Rule == DuplicateCall))
		}
	}
	clear(j.raised)
	j.raised = j.raised[:0]
}
