package batch

import (
	"bytes"
	"cmp"
	"iter"
	"slices"

	"github.com/genaiusage/genaiusage/internal/match"
	"github.com/genaiusage/genaiusage/internal/rules"
)

// A trace's calls may have records in traces that begin later. So the few traces for which that may
// be so are judged first, for the matcher. The others are judged once, and leave it nothing to hold.

// Traces judges the spans that have been added, and yields each trace in start
// order. A Trace is valid until the next is asked for.
func (b *Batch) Traces() iter.Seq[*Trace] {
	return func(yield func(*Trace) bool) {
		slices.SortFunc(b.traces, byStart)
		receipts := b.gatherReceipts()
		if len(b.traces) < 2 {
			b.verified(b.traces, receipts)(yield)
			return
		}
		m := b.matchAhead(receipts)
		for t := range b.verified(b.traces, receipts) {
			m.apply(t)
			if !yield(t) {
				return
			}
		}
	}
}

func byStart(s, t *traceFacts) int {
	if s.Start != t.Start {
		return cmp.Compare(s.Start, t.Start)
	}
	return bytes.Compare(s.id[:], t.id[:])
}

// matching is a matcher, with the calls that it has of each trace by their entries.
type matching struct {
	match.Matcher
	calls map[*traceFacts][]matchedEntry
}

type matchedEntry struct {
	position int
	call     *match.Call
}

func (b *Batch) matchAhead(receipts *match.Receipts) *matching {
	m, s := &matching{calls: map[*traceFacts][]matchedEntry{}}, &b.survey
	s.findShared(b.traces)
	s.findBareTotals(b.traces)
	for t := range b.verified(where(b.traces, s.leadsElsewhere), receipts) {
		m.add(t, s)
	}
	isLikeLoose := func(r *record) bool { return rules.MayBeCall(&r.Fact) && m.HasLooseLike(&r.Fact) }
	for t := range b.verified(where(b.traces, func(t *traceFacts) bool { return m.calls[t] == nil && t.has(isLikeLoose) }), receipts) {
		m.add(t, s)
	}
	return m
}

// where returns the traces that pass a test.
func where(traces []*traceFacts, test func(*traceFacts) bool) []*traceFacts {
	return slices.DeleteFunc(slices.Clone(traces), func(t *traceFacts) bool { return !test(t) })
}

func (m *matching) add(t *Trace, s *survey) {
	calls, groups := []matchedEntry{}, t.inheritedGroups()
	for i := range t.Entries {
		e := &t.Entries[i]
		if kind := e.Kind(); kind == match.Chat || kind == match.Embedding || kind == match.Tool && s.sharedTools[e.CallID] {
			c := new(match.Call)
			e.Describe(c)
			c.Groups = t.groupsAt(groups, t.payerOf(c, e))
			m.Add(c)
			calls = append(calls, matchedEntry{i, c})
		}
	}
	m.calls[t.facts] = calls
	for run := range t.Runs {
		if s.mayBeTotalledElsewhere(run.Labels) {
			m.AddRun(&run)
		}
	}
}

// describeTotals is the part of [matching.apply] that any core can do.
func (t *Trace) describeTotals() {
	t.totals, t.recurring = t.totals[:0], t.recurring[:0]
	t.totalSlab.Reuse()
	for i := range t.Entries {
		if e := &t.Entries[i]; e.Kind() == match.Total {
			c := t.totalSlab.New()
			e.Describe(c)
			t.totals = append(t.totals, matchedEntry{i, c})
		}
	}
}

// apply makes t count for what the matcher has left of it.
func (m *matching) apply(t *Trace) {
	for _, total := range t.totals {
		m.Explain(total.call)
		t.Entries[total.position].TakeMatch(total.call)
	}
	for _, matched := range m.calls[t.facts] {
		t.Entries[matched.position].TakeMatch(matched.call)
		if m.IDRecurs(matched.call) {
			matched.call.DistrustID()
			t.recurring = append(t.recurring, matched.position)
		}
	}
	for total := range t.Totals {
		m.AddRun(&total)
	}
}
