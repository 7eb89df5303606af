package match

import (
	"encoding/binary"
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/period"
)

// Excess is the part of a total that no call of its own trace explains.
type Excess struct {
	// Sum is what the total counts for, as far as its trace tells.
	Sum figure.Sum
	// Readings has the excess over each set of calls that the total may hold.
	Readings [3]figure.Pair
	// Models are those that it may be for.
	Models []dialect.ID
	// HasCalls is whether it has calls in its trace. Only then can it be seen to hold earlier runs.
	HasCalls bool
}

// Run is what a run of an agent came to.
type Run struct {
	Span
	Kind RunKind
}

// RunKind says where the usage of a run comes from.
type RunKind uint8

// The kinds of run.
const (
	Reported   RunKind = iota // the figure on the agent's span, whatever it holds
	FromTotals                // what is counted at and beneath that span, where no call has a span
	FromCalls                 // likewise, where some have
)

func traceKey(t topic, id trace.TraceID) key {
	return keyOf(t, binary.BigEndian.Uint64(id[:8])).and(binary.BigEndian.Uint64(id[8:]))
}

func spanKey(t topic, traceID trace.TraceID, spanID trace.SpanID) key {
	return traceKey(t, traceID).and(binary.BigEndian.Uint64(spanID[:]))
}

func runKey(t topic, s *Span) key {
	return keyOf(t, s.Usage[figure.Input])
}

// AddRun is like [Matcher.Add]. A run counts for nothing, and may explain a total.
func (m *Matcher) AddRun(r *Run) []Change {
	m.changes = m.changes[:0]
	m.count()
	if r.Kind == Reported {
		m.runs.add(keyOf(byReporter, r.Labels.Reporter), *r)
		return nil
	}
	m.runs.add(runKey(byRun, &r.Span).at(r.End), *r)
	m.explainAgain(runKey(totalsByAgent, &r.Span), r.Period)
	return m.changes
}

// watch keeps a total, which calls that come later may yet explain.
func (m *Matcher) watch(t *Call) {
	if !t.Excess.Sum.Total.Any() {
		return
	}
	m.count()
	m.hasTotals = true
	m.calls.add(serviceKey(totalsByService, t), t)
	m.calls.add(traceKey(totalsByTrace, t.Trace), t)
	m.calls.add(runKey(totalsByAgent, &t.Span), t)
}

// explainAgain explains the totals under a key that may hold something of that period.
func (m *Matcher) explainAgain(k key, p period.Period) {
	if !m.hasTotals {
		return
	}
	for t := range m.calls.under(k) {
		if p.Within(period.Period{Start: min(t.Start, p.Start), End: t.End}) && p.End >= t.Start-maxDelay {
			m.willChange(t)
			m.Explain(t)
		}
	}
}

// evidence is usage in other traces that a total may hold.
type evidence struct {
	usage   figure.Figure
	example *Span
}

func (e *evidence) add(usage figure.Figure, from *Span) {
	if usage.Pair().Size() > 0 {
		e.usage.Add(&usage)
		e.example = from
	}
}

// Explain sets what a total counts for, given the calls and runs that m holds. It does not keep t.
func (m *Matcher) Explain(t *Call) {
	t.Sum, t.Verdict, t.Source = t.Excess.Sum, Unmatched, nil
	gained, strays := m.gainedUnder(t), m.straysDuring(t)
	for _, e := range [...]evidence{{}, strays.ofKind, strays.alike, strays.all} {
		doubt := e.usage.Pair()
		e.add(gained.usage, gained.example)
		if t.excessIs(&e.usage) {
			t.Sum, t.Verdict, t.Source = figure.Sum{Unresolved: doubt}, Restated, e.example
			return
		}
	}
	if run := m.remoteRun(t); run != nil {
		t.Sum, t.Verdict, t.Source = figure.Sum{Unresolved: t.Usage.Pair()}, Restated, run
		return
	}
	held := strays.alike
	held.add(gained.usage, gained.example)
	if t.Excess.HasCalls || held.example != nil || t.flags&dialect.MayHoldEarlierRuns != 0 {
		earlier, isRunning := m.earlierTotal(t, &gained.usage)
		if isRunning {
			t.Sum, t.Verdict = figure.Sum{}, RunningTotal
			return
		}
		held.add(earlier, held.example)
	}
	// One side of a figure is no bill, if the other side is all in doubt.
	if strays.tooMany || strays.alike.usage.Pair().Exceeds(t.Sum.Total.Pair()) {
		held.usage = t.Sum.Total
	}
	t.doubt(&held)
}

// doubt makes as much of a total unresolved as it may share with other traces.
func (t *Call) doubt(held *evidence) {
	counted := t.Sum.Total.Pair()
	sure := counted.Beyond(held.usage.Pair())
	if sure != counted {
		t.Sum.Total, t.Sum.Unresolved = sure.Figure(), t.Sum.Unresolved.Plus(counted.Beyond(sure))
		t.Verdict, t.Source = MayRestate, held.example
	}
}

// excessIs reports whether some reading of the excess of t is f, give or take the cache.
func (t *Call) excessIs(f *figure.Figure) bool {
	return f.Any() && slices.ContainsFunc(t.Excess.Readings[:], func(excess figure.Pair) bool {
		if t.Usage[figure.Output].OK() && excess.Out.N() != f[figure.Output].N() {
			return false
		}
		less := f[figure.Input].N() - excess.In.N()
		return less == 0 || excess.Out.N() > 0 && less > 0 && less <= max(t.Usage.Cache(), f.Cache())
	})
}

// gainedUnder returns what the calls beneath a total have been given by their records in other traces.
func (m *Matcher) gainedUnder(t *Call) (gained evidence) {
	var seen []*Call
	for c := range m.calls.under(traceKey(joinedByTrace, t.Trace)) {
		// A call that was counted while t was open cannot have known of its figure.
		isCovered := c.Cover == t.ID || (t.Resumes || c.IsEarly) && !c.Cover.IsValid() && c.Within(t.Period)
		if c.Trace == t.Trace && isCovered && !slices.Contains(seen, c) {
			seen = append(seen, c)
			gained.add(c.Kept().Sum.Total.Beyond(&c.Usage), &c.Kept().Span)
		}
	}
	return gained
}

// strays is the standalone calls of a service that ran during a total, and are nobody's twins.
type strays struct {
	// ofKind leaves out embeddings. alike has those of them that may be on a model of the total, and fit in it.
	all, ofKind, alike evidence
	// tooMany is whether there are more that are alike than have been looked at.
	tooMany bool
}

func (m *Matcher) straysDuring(t *Call) (s strays) {
	if !m.hasLoose {
		return s
	}
	for k := range serviceKey(standaloneByService, t).steps(t.Start-period.Slack, t.End) {
		found := 0
		for c := range m.calls.under(k) {
			found++
			// The slack must not let in a short call that is wholly outside.
			if c.twin == nil && c.Trace != t.Trace && c.Within(t.Period) && c.Overlaps(t.Period) {
				s.add(c, t)
			}
		}
		s.tooMany = s.tooMany || found == maxFound && s.alike.example != nil
	}
	return s
}

func (s *strays) add(c, t *Call) {
	usage := c.Sum.Total
	s.all.add(usage, &c.Span)
	if (c.Kind == Embedding) != (t.flags&dialect.Embedding != 0) {
		return
	}
	s.ofKind.add(usage, &c.Span)
	room := t.Usage.Pair().Plus(figure.Pair{In: figure.Of(t.Usage.Cache())})
	mayBeOfAny := len(t.Excess.Models) == 0 && !t.Excess.HasCalls
	if (mayBeOfAny || slices.Contains(t.Excess.Models, c.Labels.Subject)) && !usage.Pair().Exceeds(room) {
		s.alike.add(usage, &c.Span)
	}
}

// maxDelay is how long after a remote run its caller may write its total.
const maxDelay = int64(time.Minute)

// remoteRun finds the run of a remote agent whose total t is. Two runs may cost the same, so it is a hint.
func (m *Matcher) remoteRun(t *Call) *Span {
	if t.Excess.HasCalls {
		return nil
	}
	for k := range runKey(byRun, &t.Span).steps(t.Start-maxDelay, t.End+period.Slack) {
		for r := range m.runs.under(k) {
			// Of two totals, the later is the copy.
			endedInTime := r.End >= t.Start-maxDelay && (r.End < t.End || r.Kind == FromCalls && r.End <= t.End+period.Slack)
			if endedInTime && t.mayTotal(&r) && r.Labels.MayBeRemoteFrom(&t.Labels.Names) {
				return &r.Span
			}
		}
	}
	return nil
}

// mayTotal reports whether a run with the input of t has its name and its output too, or else ran with it.
func (t *Call) mayTotal(r *Run) bool {
	name, output := t.Labels.Agent, t.Usage[figure.Output].N()
	isNamesake := name != "" && name == r.Labels.Agent && output == r.Usage[figure.Output].N()
	mayBeOneAgent := (name == "" || r.Labels.Agent == "" || name == r.Labels.Agent) && r.Labels.Recorder != t.Labels.Recorder
	ranWith := r.Trace != t.Trace && r.Kind == FromCalls && r.Overlaps(t.Period) && output <= r.Usage[figure.Output].N()
	return t.Usage[figure.Input] == r.Usage[figure.Input] && (isNamesake || mayBeOneAgent && ranWith)
}

// earlierTotal looks among the figures that the agent of t has reported before. It reports whether
// one of them is all the excess of t, and otherwise returns the most of it that one could be.
func (m *Matcher) earlierTotal(t *Call, gained *figure.Figure) (largest figure.Figure, isRunning bool) {
	excess := t.Excess.Readings[0]
	for r := range m.runs.under(keyOf(byReporter, t.Labels.Reporter)) {
		if t.mayBeWithinLater(&r) {
			return t.Usage, false
		}
		if r.Trace == t.Trace || r.Labels.Scope != t.Labels.Scope || r.Start >= t.Start || r.End > t.Start+period.Slack {
			continue
		}
		withGained := r.Usage
		withGained.Add(gained)
		if (t.Excess.HasCalls || gained.Any()) && t.excessIs(&withGained) {
			return r.Usage, true
		}
		total := r.Usage.Pair()
		if total.In < excess.In && total.Out < excess.Out {
			largest.Fill(&r.Usage)
		}
	}
	return largest, false
}

// mayBeWithinLater reports whether a lifetime total that was counted first may hold t.
func (t *Call) mayBeWithinLater(r *Run) bool {
	isLater := r.Trace != t.Trace && r.Labels.Scope == t.Labels.Scope && r.Start >= t.End-period.Slack
	return t.flags&dialect.MayHoldEarlierRuns != 0 && isLater && !t.Usage.Pair().Exceeds(r.Usage.Pair())
}
