package match

import (
	"iter"
	"math"
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
)

// This file files calls, and finds those that may be the twins of another.

// isLoose reports whether c may have a twin with which it shares no id.
func (c *Call) isLoose() bool { return c.Rank == Standalone || c.links != nil || c.isNewToItsTrace() }

// isNewToItsTrace reports whether the rules have not compared c, with the usage that it has now, to all the calls of its trace.
func (c *Call) isNewToItsTrace() bool { return c.Resumes || !c.Usage.Any() && c.Sum.Total.Any() }

// mayHaveTwinOfItsRecorder also holds where a record without usage may have been given to the wrong call of a batch.
func (c *Call) mayHaveTwinOfItsRecorder() bool {
	mayBeMisplaced := (c.IsEarly || c.Resumes) && !c.records[0].metered
	return c.links != nil || c.flags&dialect.ReadBack != 0 || mayBeMisplaced
}

// countKeys returns keys of which two figures that agree have one in common.
func countKeys(t topic, f *figure.Figure) [2]key {
	whole, part := f[figure.Output].N(), f[figure.Reasoning].N()
	if whole <= 1 { // votes all answer in one token
		whole, part = f[figure.Input].N(), f.Cache()
	}
	return [2]key{keyOf(t, uint64(whole)), keyOf(t, uint64(whole-part))}
}

// maxRecorders is how many instrumentations are filed apart.
const maxRecorders = 8

func (m *Matcher) file(c *Call) {
	m.count()
	recorder := c.Labels.Recorder
	switch {
	case c.mayHaveTwinOfItsRecorder():
		recorder = 0
	case slices.Contains(m.recorders, recorder):
	case len(m.recorders) < maxRecorders:
		m.recorders = append(m.recorders, recorder)
	default:
		recorder = 0
	}
	for _, r := range c.known() {
		if r.unique {
			m.calls.add(keyOf(byID, r.id), c)
		} else if r.id != 0 {
			m.calls.add(keyOf(byIDAndTime, r.id).by(recorder).at(c.Start), c)
		}
		if c.IsEarly || c.Resumes {
			m.calls.add(spanKey(bySpan, c.Trace, r.span), c) // its trace may forget it, and get it again
		}
	}
	if c.IsEarly {
		m.calls.add(traceKey(earlyByTrace, c.Trace), c)
	}
	if !c.Usage.Any() {
		if c.IsEarly {
			m.calls.add(traceKey(unmeteredByTrace, c.Trace), c)
		}
		return
	}
	m.fileByCount(byCount, recorder, c)
	if c.isLoose() {
		m.hasLoose = true
		m.fileByCount(looseByCount, recorder, c)
	}
	if c.Rank == Standalone {
		m.calls.add(serviceKey(standaloneByService, c).at(c.Start), c)
	}
}

func serviceKey(t topic, c *Call) key { return keyOf(t, dialect.IDOf(c.Labels.Service)) }

func (m *Matcher) fileByCount(t topic, recorder dialect.ID, c *Call) {
	keys := countKeys(t, &c.Usage)
	for _, k := range slices.Compact(keys[:]) {
		m.calls.add(k.by(recorder).at(c.Start), c)
		if t == looseByCount {
			m.calls.add(k.at(c.Start), c) // which lets most searches end before they try each instrumentation
		}
	}
}

// twinSearch is the search for the call that is most surely the twin of one, and of those the closest in time.
type twinSearch struct {
	held   *Matcher
	sought *Call
	// pair is the best so far, of sought and other.
	pair
	other   *Call
	verdict Verdict
	// last is the call that was considered last. The records of one call often follow each other.
	last *Call
	// gaveUp is whether there were too many calls like it to look at them all.
	gaveUp bool
	// sawAlike is whether one of those ran at its time, with counts that agree, and may lack such a record.
	sawAlike bool
}

// If no unique id joins them, a record's twin may begin so long before it, and a call so long before its fetch.
const maxLead, maxFetchDelay = int64(time.Minute), int64(time.Hour)

// maxOfOneID is how many of the latest calls of a unique id are looked at.
const maxOfOneID = 32

func (m *Matcher) search(c *Call, recurs bool) twinSearch {
	s := twinSearch{held: m, sought: c, pair: pair{recurs: recurs}}
	for _, r := range c.known() {
		if r.unique {
			for other := range m.calls.latest(keyOf(byID, r.id), maxOfOneID) {
				s.consider(other)
			}
		} else if r.id != 0 {
			s.around(keyOf(byIDAndTime, r.id))
		}
	}
	if c.Resumes {
		s.inOwnTrace()
	}
	s.byCount()
	return s
}

// byCount considers the calls whose counts may agree, if they or the one that is sought are loose.
func (s *twinSearch) byCount() {
	c, t := s.sought, looseByCount
	if c.isLoose() {
		t = byCount
	}
	if !c.figure().Any() || t == looseByCount && !s.held.hasLoose {
		return
	}
	keys := countKeys(t, c.figure())
	for _, k := range slices.Compact(keys[:]) {
		if t == byCount || s.held.calls.hasAny(s.steps(k)) {
			s.around(k)
		}
	}
}

// inOwnTrace considers the calls of its trace that have one of its spans, and those that no count leads to, since one of the two has none.
func (s *twinSearch) inOwnTrace() {
	for _, r := range s.sought.known() {
		for other := range s.held.calls.under(spanKey(bySpan, s.sought.Trace, r.span)) {
			s.consider(other)
		}
	}
	t := earlyByTrace
	if s.sought.figure().Any() {
		t = unmeteredByTrace
	}
	for other := range s.held.calls.under(traceKey(t, s.sought.Trace)) {
		s.consider(other)
	}
}

// around considers the calls under a key that may overlap the one that is sought.
func (s *twinSearch) around(k key) {
	c := s.sought
	ownToo := c.mayHaveTwinOfItsRecorder() || c.Labels.ScopeIsLost()
	s.during(k.by(0))
	for _, recorder := range s.held.recorders {
		if recorder != 0 && (ownToo || recorder != c.Labels.Recorder) {
			s.during(k.by(recorder))
		}
	}
}

// steps yields the keys that k has at the times when a twin may have begun.
func (s *twinSearch) steps(k key) iter.Seq[key] {
	lead := maxLead
	if s.sought.flags&dialect.ReadBack != 0 {
		lead = maxFetchDelay
	}
	return k.steps(s.sought.Start-lead, s.sought.End)
}

func (s *twinSearch) during(k key) {
	for k := range s.steps(k) {
		found, taken := 0, false
		for other := range s.held.calls.under(k) {
			found++
			s.consider(other)
			if other.Overlaps(s.sought.Period) && other.Usage.Agrees(&s.sought.Usage) {
				p := pairOf(other.Kept(), s.sought, s.recurs)
				s.sawAlike = s.sawAlike || other.links != nil || !p.haveOneRecorder()
				taken = taken || other.Kept().HasTwins() && !p.haveOtherIDsOfOneForm()
			}
		}
		s.gaveUp = s.gaveUp || found == maxFound && taken
	}
}

func (s *twinSearch) consider(other *Call) {
	other = other.Kept()
	if other == s.sought || other == s.last || other.Kind != s.sought.Kind {
		return
	}
	s.last = other
	p := pairOf(other, s.sought, s.recurs)
	v := p.verdict()
	if v != Unmatched && (s.other == nil || v < s.verdict || v == s.verdict && p.distance() < s.distance()) {
		s.pair, s.other, s.verdict = p, other, v
	}
}

// recurs reports whether an id of c that looks unique is on calls that differ.
func (m *Matcher) recurs(c *Call) bool {
	var replies dialect.Replies
	replies.Add(&c.Usage)
	for _, r := range c.known() {
		for other := range m.calls.latest(keyOf(byID, r.id), maxOfOneID) {
			// A server may add to the prompt that its client counted.
			if other.Labels.Recorder == c.Labels.Recorder || !other.Overlaps(c.Period) {
				replies.Add(&other.Usage)
			}
		}
	}
	return replies.Differ()
}

// separate counts the calls that gave way for no reason but an id of c, which has now proved to recur.
func (m *Matcher) separate(c *Call) {
	for _, r := range c.known() {
		passed := 0
		for other := range m.calls.latest(keyOf(byID, r.id), math.MaxInt) {
			if other.twin != nil && other.Verdict != Same && !other.Overlaps(other.twin.Period) && other.flags&dialect.ReadBack == 0 {
				m.changes = append(m.changes, Change{other, other.Sum, other.Groups})
				other.twin, other.Verdict, other.Source, other.Sum = nil, Unmatched, nil, figure.Sum{Total: other.Usage, Calls: 1}
				continue
			}
			passed++
			if passed > maxOfOneID {
				break
			}
		}
	}
}

// HasLooseLike reports whether a call that m holds may be a twin of a span, though they share no id.
func (m *Matcher) HasLooseLike(f *dialect.Fact) bool {
	if !m.hasLoose || !f.Usage.Any() {
		return false
	}
	m.probe = Call{Span: Span{Labels: f.Labels, Period: f.Period, Usage: f.Usage}, Sum: figure.Sum{Total: f.Usage}, Rank: InRequest}
	m.probe.AddRecord(trace.SpanID{}, f)
	s := twinSearch{held: m, sought: &m.probe}
	s.byCount()
	return s.sawAlike
}
