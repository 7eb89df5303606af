package match

import (
	"testing"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
)

var total = spec{trace: 5, span: 5, scope: "framework", service: "shop", model: "m", agent: "planner", start: 500, end: 3000, in: 300, out: 60, kind: Total}

// asTotal returns a total that no call of its trace explains.
func (s spec) asTotal(hasCalls bool) *Call {
	c := s.asCall()
	c.Excess = &Excess{Sum: c.Sum, Readings: [3]figure.Pair{c.Usage.Pair()}, Models: []dialect.ID{c.Labels.Subject}, HasCalls: hasCalls}
	return c
}

func calling(specs ...spec) func(*Matcher) {
	return func(m *Matcher) { addAll(m, specs...) }
}

func running(kind RunKind, s spec) func(*Matcher) {
	return func(m *Matcher) { m.AddRun(&Run{s.asSpan(), kind}) }
}

func TestATotalAndWhatOtherTracesHold(t *testing.T) {
	stands, whole := outcome{Unmatched, 300, 0}, using(300, 60)
	stray := second.with(ranked(Standalone))
	unmetered := first.with(inTrace(total.trace), using(0, 0), longID("a"), func(s *spec) { s.cover = total.span })
	run := total.with(inTrace(6), remote, during(600, 2900))
	for name, c := range map[string]struct {
		others func(*Matcher)
		want   outcome
	}{
		"nothing":                      {calling(), stands},
		"strays that add up to it":     {calling(stray, stray.with(inTrace(3), using(200, 40))), outcome{Restated, 0, 300}},
		"a stray that fits in it":      {calling(stray), outcome{MayRestate, 200, 100}},
		"strays that exceed it":        {calling(stray.with(using(200, 10)), stray.with(inTrace(3), using(200, 11))), outcome{MayRestate, 0, 300}},
		"a stray on another model":     {calling(stray.with(otherSubject)), stands},
		"a stray of another service":   {calling(stray.with(whole, remote)), stands},
		"a stray at another time":      {calling(stray.with(whole, during(4000, 5000))), stands},
		"a stray that is a twin":       {calling(stray.with(longID("a")), first.with(longID("a"))), stands},
		"a call of a request":          {calling(second.with(whole)), stands},
		"its call, metered elsewhere":  {calling(unmetered, second.with(whole, longID("a"))), outcome{Restated, 0, 0}},
		"a part, metered elsewhere":    {calling(unmetered, second.with(longID("a"))), outcome{MayRestate, 200, 100}},
		"a remote run":                 {running(FromCalls, run), outcome{Restated, 0, 300}},
		"a remote run of other usage":  {running(FromCalls, run.with(using(301, 60))), stands},
		"a remote total that is later": {running(FromTotals, run.with(during(600, 3005))), stands},
		"a run in its own process":     {running(FromCalls, total.with(inTrace(6))), stands},
	} {
		t.Run(name, func(t *testing.T) {
			m, last := new(Matcher), total.asTotal(false)
			c.others(m)
			m.Add(last)
			wantOutcome(t, c.want, last)

			m, early := new(Matcher), total.asTotal(false)
			m.Add(early)
			c.others(m)
			wantOutcome(t, c.want, early)
		})
	}
}

func TestATotalThatNamesNoModelMayHoldStraysOfAny(t *testing.T) {
	m, bare, stray := new(Matcher), total.asTotal(false), second.with(ranked(Standalone))
	bare.Excess.Models = nil
	addAll(m, stray, stray.with(inTrace(3), using(200, 40)), stray.with(inTrace(4), using(50, 5)))
	m.Add(bare)
	wantOutcome(t, outcome{MayRestate, 0, 300}, bare)
}

func TestATotalAndTheEarlierRunsOfItsAgent(t *testing.T) {
	stands, earlier := outcome{Unmatched, 300, 0}, total.with(inTrace(6), during(0, 400))
	for name, c := range map[string]struct {
		run      spec
		hasCalls bool
		want     outcome
	}{
		"all its excess":           {earlier, true, outcome{RunningTotal, 0, 0}},
		"a part of it":             {earlier.with(using(100, 20)), true, outcome{MayRestate, 200, 100}},
		"more than it":             {earlier.with(using(400, 20)), true, stands},
		"no calls to compare with": {earlier, false, stands},
		"a run alongside":          {earlier.with(during(0, 900)), true, stands},
		"another scope":            {earlier.with(by("other")), true, stands},
	} {
		t.Run(name, func(t *testing.T) {
			m, later := new(Matcher), total.asTotal(c.hasCalls)
			running(Reported, c.run)(m)
			m.Add(later)
			wantOutcome(t, c.want, later)
		})
	}
}
