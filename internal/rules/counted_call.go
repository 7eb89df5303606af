package rules

import (
	"iter"
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/period"
)

// This file sets a call against those of other traces, for a driver that judges one trace at a time.

// CountedCall is a model call that has been counted. It outlives its ledger.
type CountedCall struct {
	dialect.Fact
	Trace trace.TraceID
	span  trace.SpanID
	cost  Cost
	// Standalone is whether it is the root of its trace, as a record is that has lost its context.
	Standalone bool
	// copiedBy is the recorder of the last copy that was found. A recorder has one record of a call.
	copiedBy dialect.ID
}

// CountedCall returns the call of e, by a record that has its response id if any does.
func (e *Entry) CountedCall(cost Cost) CountedCall {
	record := e
	if i := slices.IndexFunc(e.Group.Latest(), func(r *Entry) bool { return r.ResponseID != 0 }); e.ResponseID == 0 && i >= 0 {
		record = e.Group.Latest()[i]
	}
	s := CountedCall{Fact: *record.Fact, Trace: e.Account.ID, span: record.ID, cost: cost, Standalone: e.standalone}
	s.Usage = e.Counted
	return s
}

func (s *CountedCall) entry() *Entry {
	e := &Entry{Fact: &s.Fact, ID: s.span, Account: &Account{ID: s.Trace}, IsCall: true, Usage: s.Usage}
	e.standalone, e.Group = s.Standalone, &Group{Records: []*Entry{e}, Best: e, Full: s.Usage}
	return e
}

// Deduct takes off what is due for a call as much as one of the earlier calls has covered, and
// reports whether one has. If the two may be separate calls, that much becomes unresolved.
func (s *CountedCall) Deduct(due *Sum, earlier []*CountedCall) bool {
	var twin *CountedCall
	how := faint
	for _, other := range earlier {
		if l := s.likenessTo(other, earlier); l > how || l == how && twin != nil && s.Distance(other.Period) < s.Distance(twin.Period) {
			twin, how = other, l
		}
	}
	if twin == nil {
		return false
	}
	twin.copiedBy = s.Recorder
	if how == agreeing {
		due.Unresolved = due.Unresolved.Plus(due.Total.Pair().Min(twin.Usage.Pair()))
	}
	due.Total, due.Cost, due.Calls = due.Total.Beyond(&twin.Usage), due.Cost.beyond(twin.cost), 0
	return true
}

const quickestPoll = int64(500 * time.Millisecond)

// likenessTo asks for more than a ledger does, since what is not counted now is lost for good. Mocks and local
// servers give one id to many calls. So a recorder's second record must look like a fetch, a replay or a later poll.
func (s *CountedCall) likenessTo(other *CountedCall, all []*CountedCall) likeness {
	isOneRecorder := s.Recorder == other.Recorder
	isReplay := s.Has(dialect.ReadBack) || other.Has(dialect.ReadBack) || other.Duration() >= quickestCall && s.Duration() <= other.Duration()/10
	isPoll := s.Start-other.End >= quickestPoll && !s.Has(dialect.SmallID)
	if other.Trace == s.Trace || isOneRecorder && !isReplay && !isPoll || !isOneRecorder && other.copiedBy == s.Recorder {
		return distinct
	}
	p := pair{other.entry(), s.entry()}
	p.later.idRecurs = slices.ContainsFunc(all, func(third *CountedCall) bool {
		return third != other && third.Recorder == other.Recorder && third.ResponseID.Matches(other.ResponseID)
	})
	return p.likeness()
}

// IsLoneTotal reports whether e counts as a bill of its own for want of any call in its trace.
func (e *Entry) IsLoneTotal() bool {
	return !e.IsCall && e.Role != dialect.Tool && e.Descendant == nil && e.Counted == e.Usage
}

// DeductStrays makes a lone total unresolved, if it is that of calls which ran during it in traces of their own.
func (e *Entry) DeductStrays(due *Sum, latestFirst iter.Seq[*CountedCall]) {
	var all, alike figure.Pair
	for s := range latestFirst {
		if s.End < e.Start-period.Slack {
			break
		}
		if s.Standalone && s.Service == e.Service && s.Within(e.Period) {
			if all = all.Plus(s.Usage.Pair()); !s.Subject.Conflicts(e.Subject) {
				alike = alike.Plus(s.Usage.Pair())
			}
		}
	}
	if total := due.Total.Pair(); all.Any() && (total.Same(all) || total.Same(alike)) {
		*due = Sum{Unresolved: due.Unresolved.Plus(total), Unknown: due.Unknown}
	}
}
