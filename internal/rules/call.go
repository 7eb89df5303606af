package rules

import (
	"cmp"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/group"
	"github.com/genaiusage/genaiusage/internal/period"
)

// Sum is usage with its doubt.
type Sum struct {
	Total      figure.Figure
	Unresolved figure.Pair
	// Calls counts the model calls that have a span, and Unknown the figures that are missing or suspect.
	Calls, Unknown int
	Cost           Cost
}

// Add adds t to s.
func (s *Sum) Add(t *Sum) {
	s.Total.Add(&t.Total)
	s.Unresolved, s.Calls, s.Unknown = s.Unresolved.Plus(t.Unresolved), s.Calls+t.Calls, s.Unknown+t.Unknown
	s.Cost = s.Cost.Plus(t.Cost)
}

// Beyond returns what s holds beyond t, part by part.
func (s *Sum) Beyond(t *Sum) Sum {
	return Sum{s.Total.Beyond(&t.Total), s.Unresolved.Beyond(t.Unresolved), max(s.Calls-t.Calls, 0), max(s.Unknown-t.Unknown, 0), s.Cost.beyond(t.Cost)}
}

// IsNothing reports whether s adds to no counter.
func (s *Sum) IsNothing() bool {
	return s.Total.Pair().Size() == 0 && s.Total.Cache() == 0 && s.Total[figure.Reasoning].N() == 0 && s.Unresolved.Size() == 0 && s.Calls+s.Unknown+s.Cost.Unpriced == 0 && s.Cost.Nanodollars.N() == 0
}

// MayAdd is a quick test, which is false only if [Entry.Sum] is zero.
func (e *Entry) MayAdd() bool { return e.isClaim() || e.unseen != 0 }

// Sum returns what e adds to the total and to the doubt.
func (e *Entry) Sum(tariff Tariff) (s Sum) {
	if !e.MayAdd() {
		return s
	}
	if s.Total, s.Unresolved, s.Cost = e.Counted, e.Unresolved(), tariff.costOf(e); e.Unknown() {
		s.Unknown = 1
	}
	if e.IsCall && e.IsBest() {
		s.Calls = 1
	}
	return s
}

// Call is a model call, or a figure that no call span explains. It outlives its ledger.
type Call struct {
	Trace trace.TraceID
	Span  trace.SpanID
	// Record and Period are of the span that it is counted on.
	Record *dialect.Names
	period.Period
	Attribution
	Groups group.Values
	Sum    Sum
	// Flat is what a flat sum takes from its span, and Threshold that of its trace's sampler. Only a batch sets these.
	Flat      figure.Pair
	FlatCost  Cost
	Threshold uint64
}

// IsCopy reports whether c adds only to a flat sum.
func (c *Call) IsCopy() bool { return c.Sum == Sum{} }

// Attribution is what a call is counted under. Model is the response's model, or else the request's.
type Attribution struct {
	Provider, Model, RequestModel, ResponseModel, Agent, Tool string
}

// AsCall returns e as a call that adds sum.
func (e *Entry) AsCall(sum Sum) Call {
	return Call{Trace: e.Account.ID, Span: e.ID, Record: &e.Names, Period: e.Period, Attribution: e.attribution(), Sum: sum}
}

// Repeating returns the attribution of e with the model of what it repeats, if it names none itself.
func (e *Entry) Repeating(own Attribution) Attribution {
	for range maxRecords {
		if e = cmp.Or(e.Descendant, e.copied()); own.Model != "" || e == nil {
			break
		}
		own.fill(e.Labels)
	}
	return own
}

// attribution takes from the other records of a call what e lacks.
func (e *Entry) attribution() Attribution {
	a := Attribution{Agent: e.AgentName(), Tool: e.ToolName()}
	if !e.IsCall {
		a.fill(e.Labels)
		return a
	}
	// A record with a response id is the closest to the provider.
	for _, record := range e.Group.Latest() {
		if e.ResponseID == 0 && record.ResponseID != 0 {
			a.fill(record.Labels)
		}
	}
	a.fill(e.Labels)
	for _, record := range e.Group.Latest() {
		a.fill(record.Labels)
	}
	return a
}

func (a *Attribution) fill(l *dialect.Labels) {
	request, response := l.Models()
	a.Provider, a.Model = cmp.Or(a.Provider, l.Provider), cmp.Or(a.Model, l.Model)
	a.RequestModel, a.ResponseModel = cmp.Or(a.RequestModel, request), cmp.Or(a.ResponseModel, response)
}
