package main

import (
	"hash/maphash"
	"slices"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage"
)

// callSum makes the figures of a report from calls alone, and passes on those of a trace together where they follow each other.
type callSum struct {
	visit  func(genaiusage.Details)
	report genaiusage.Report
	latest []genaiusage.Call
	// The lines of traces that ran at one time are mixed, so the traces must be told apart at the end.
	all, inexact, sampled traceSet
}

// maxTogether bounds the calls that are passed on at once.
const maxTogether = 4096

func (s *callSum) add(c *genaiusage.Call) {
	if len(s.latest) > 0 && (s.latest[0].TraceID != c.TraceID || len(s.latest) == maxTogether) {
		s.passOn()
	}
	s.latest = append(s.latest, *c)
	r := &s.report
	r.Total, r.FlatSum, r.Cost, r.FlatCost = r.Total.Plus(c.Usage), r.FlatSum.Plus(c.FlatSum), r.Cost.Plus(c.Cost), r.FlatCost.Plus(c.FlatCost)
	r.Unresolved, r.Unknown = r.Unresolved.Plus(c.Unresolved), r.Unknown+oneIf(c.Unknown)
	r.ModelCalls += oneIf(c.Kind == genaiusage.KindRequest)
	r.VerifiedCalls += oneIf(c.Verified && c.Kind != genaiusage.KindOtherModel)
	s.all.add(c.TraceID)
	if c.Unknown || size(c.Unresolved) > 0 || c.SampleRate > 0 {
		s.inexact.add(c.TraceID)
	}
	if c.SampleRate > 0 {
		s.sampled.add(c.TraceID)
	}
}

func oneIf(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

func (s *callSum) passOn() {
	s.visit(genaiusage.Details{Calls: s.latest})
	s.latest = s.latest[:0]
}

func (s *callSum) finish() genaiusage.Report {
	s.passOn()
	r := s.report
	r.GenAITraces, r.SampledTraces = s.all.drain(), s.sampled.drain()
	r.ExactTraces, r.Unknown = r.GenAITraces-s.inexact.drain(), r.Unknown+r.SampledTraces
	return r
}

// traceSet takes a fifth of the memory of a map.
type traceSet struct {
	hashes []uint64
	last   trace.TraceID
}

var traceSeed = maphash.MakeSeed()

func (s *traceSet) add(id trace.TraceID) {
	if id != s.last || s.hashes == nil {
		s.hashes, s.last = append(s.hashes, maphash.Bytes(traceSeed, id[:])), id
	}
}

// drain returns the number of traces, and forgets them.
func (s *traceSet) drain() int {
	hashes := s.hashes
	s.hashes = nil
	slices.Sort(hashes)
	return len(slices.Compact(hashes))
}
