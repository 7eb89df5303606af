package ledger

import (
	"cmp"
	"hash/maphash"
	"iter"
	"maps"
	"slices"

	"github.com/tidwall/gjson"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/match"
)

// This file is for two observers of the same traffic, such as a process and its Collector. Most of their lines share an id.
// The others are of different records of a call, so those with equal counts at one time go through the matcher.

// stretch is when the calls of a ledger ended, in Unix seconds.
type stretch struct {
	from, to int64
	isSet    bool
}

// nearby is by how many seconds the ends of two records of a call may differ.
const nearby = 2

func (s *stretch) add(end int64) {
	if !s.isSet {
		*s = stretch{end, end, true}
	}
	s.from, s.to = min(s.from, end), max(s.to, end)
}

func (s stretch) meets(t stretch) bool {
	return s.isSet && t.isSet && s.from <= t.to+nearby && t.from <= s.to+nearby
}

// shared returns the part of a source's stretch that others cover too.
func shared(stretches []stretch, source int) (part stretch) {
	own := stretches[source]
	for i, other := range stretches {
		if i != source && own.meets(other) {
			part.add(max(own.from, other.from-nearby))
			part.add(min(own.to, other.to+nearby))
		}
	}
	return part
}

type alikeEntry struct {
	counts, end, position uint32
	// reply is a hash of its trace and its response id. Two writers give a call different ids if only one has seen that id recur.
	reply uint32
	// observer is a hash of what differs between two records of a call.
	source, observer uint16
}

// findAlike returns the lines that may be of the same call as one in another ledger, under another id.
func findAlike(sources []source, stretches []stretch, r *repeats, requests proxied) (alike marks, err error) {
	windows := make([]stretch, len(sources))
	for i := range windows {
		windows[i] = shared(stretches, i)
	}
	if !slices.ContainsFunc(windows, func(s stretch) bool { return s.isSet }) {
		return nil, nil
	}
	var (
		entries index[alikeEntry]
		spans   index[spanEntry]
	)
	err = scan(sources, func(text string, h *head) { h.parse(text) }, func(at place, h *head) bool {
		if r.passedOver.has(at.position) || !windows[at.source].meets(stretch{h.end, h.end, true}) {
			return true
		}
		requests.note(h, at.source)
		if h.isVerified || !r.confirmed.has(at.position) {
			addSpan(&spans, h, at)
		}
		if h.kind == genaiusage.KindRequest && h.input+h.output > 0 && !r.confirmed.has(at.position) {
			counts := h.counts()
			entries.add(uint8(counts>>32), alikeEntry{uint32(counts), uint32(h.end), at.position, replyOf(h), uint16(at.source), observerOf(h)})
		}
		return true
	})
	r.keepOneSourceOfEachSpan(&spans)
	byTime := func(a, b alikeEntry) int { return cmp.Or(cmp.Compare(a.counts, b.counts), cmp.Compare(a.end, b.end)) }
	entries.drain(byTime, func(sorted []alikeEntry) {
		for e, other := range neighbours(sorted) {
			r.compare(e, other, &alike)
		}
	})
	return alike, err
}

// compare passes over one of two neighbours if they are of one reply, and otherwise marks those of two observers for the matcher.
func (r *repeats) compare(a, b alikeEntry, alike *marks) {
	switch {
	case r.isSettled(a.position) || r.isSettled(b.position):
	case a.observer != b.observer:
		alike.add(a.position)
		alike.add(b.position)
	case a.reply == b.reply:
		r.confirmed.add(min(a.position, b.position))
		r.passedOver.add(max(a.position, b.position))
	}
}

func (r *repeats) isSettled(position uint32) bool {
	return r.passedOver.has(position) || r.confirmed.has(position)
}

// neighbours yields the pairs of entries from two sources that have equal counts at one time.
func neighbours(sorted []alikeEntry) iter.Seq2[alikeEntry, alikeEntry] {
	return func(yield func(a, b alikeEntry) bool) {
		for i, e := range sorted {
			for _, other := range sorted[i+1 : min(i+1+maxNeighbours, len(sorted))] {
				if other.counts != e.counts || other.end > e.end+nearby {
					break
				}
				if other.source != e.source && !yield(e, other) {
					return
				}
			}
		}
	}
}

// maxNeighbours bounds the equal calls at one time that each is set against.
const maxNeighbours = 64

func replyOf(h *head) uint32 {
	id := cmp.Or(gjson.Get(h.text, "response_id").Str, gjson.Get(h.text, "span_id").Str)
	return uint32(maphash.Comparable(seed, [2]string{h.trace, id}))
}

func observerOf(h *head) uint16 {
	recorder := recorderOf(gjson.Get(h.text, "scope").Str, gjson.Get(h.text, "service").Str, h.isVerified)
	return uint16(maphash.Comparable(seed, [2]string{recorder, gjson.Get(h.text, "model").Str}))
}

// recorderOf names what makes only one record of a call. A client and its gateway may each verify it.
func recorderOf(scope, service string, isVerified bool) string {
	if isVerified {
		return "the transport of " + service
	}
	return scope
}

// matched returns one line for the records of each call, and leaves in doubt those that the matcher does.
func matched(lines []genaiusage.Call) (calls []genaiusage.Call) {
	slices.SortStableFunc(lines, func(a, b genaiusage.Call) int { return a.End.Compare(b.End) })
	var matcher match.Matcher
	table, records := dialect.NewTable(dialect.Custom{}), make([]match.Call, len(lines))
	for i := range lines {
		describe(&lines[i], table, &records[i])
		matcher.Add(&records[i])
	}
	positions := map[*match.Call]int{}
	for i, line := range lines {
		kept := records[i].Kept()
		at, isTwin := positions[kept]
		switch {
		case records[i].Verdict == match.MayBeSame:
			line.Kind = genaiusage.KindRest
			doubt(&line)
			calls = append(calls, line)
		case !isTwin:
			positions[kept], calls = len(calls), append(calls, line)
		case line.Verified && !calls[at].Verified:
			join(&line, &calls[at])
			calls[at] = line
		default:
			join(&calls[at], &line)
		}
	}
	return calls
}

func describe(line *genaiusage.Call, table *dialect.Table, c *match.Call) {
	span := dialect.Span{
		Name: line.Span.Name, Scope: recorderOf(line.Span.Scope, line.Service, line.Verified), Start: line.Start, End: line.End,
		Attributes: append(line.Usage.Attributes(), semconv.GenAIOperationNameChat, semconv.GenAIRequestModel(line.Model), semconv.GenAIResponseID(line.ResponseID)),
	}
	var fact dialect.Fact
	table.ReadWhole(&span, &fact)
	*c = match.Call{
		Span: match.Span{Trace: line.TraceID, ID: line.Span.ID, Labels: fact.Labels, Period: fact.Period, Usage: fact.Usage},
		Sum:  figure.Sum{Total: fact.Usage, Calls: 1}, Kind: match.Chat, IsOneCall: true, Resumes: true,
	}
	c.AddRecord(line.Span.ID, &fact)
}

// join gives a call what another line of it knows of whose it is.
func join(call, twin *genaiusage.Call) {
	call.Agent, call.Tool = cmp.Or(call.Agent, twin.Agent), cmp.Or(call.Tool, twin.Tool)
	if twin.Attributes != nil {
		both := maps.Clone(twin.Attributes)
		maps.Copy(both, call.Attributes)
		call.Attributes = both
	}
}
