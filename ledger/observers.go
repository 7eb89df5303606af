package ledger

import (
	"cmp"
	"hash/maphash"
	"maps"
	"slices"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/otel/attribute"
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
	// observer is a hash of what differs between two records of a call.
	source, observer uint16
}

// findAlike returns the lines that may be of the same call as one in another ledger, under another id.
func findAlike(sources []source, stretches []stretch, r *repeats) (alike marks, err error) {
	windows := make([]stretch, len(sources))
	for i := range windows {
		windows[i] = shared(stretches, i)
	}
	if !slices.ContainsFunc(windows, func(s stretch) bool { return s.isSet }) {
		return nil, nil
	}
	var entries index[alikeEntry]
	err = scan(sources, func(text string, h *head) { h.parse(text) }, func(at place, h *head) bool {
		isOpen := h.kind == genaiusage.KindRequest && h.input+h.output > 0 && !r.passedOver.has(at.position) && !r.confirmed.has(at.position)
		if isOpen && windows[at.source].meets(stretch{h.end, h.end, true}) {
			counts := h.counts()
			entries.add(uint8(counts>>32), alikeEntry{uint32(counts), uint32(h.end), at.position, uint16(at.source), observerOf(h)})
		}
		return true
	})
	byTime := func(a, b alikeEntry) int { return cmp.Or(cmp.Compare(a.counts, b.counts), cmp.Compare(a.end, b.end)) }
	entries.drain(byTime, alike.addNeighbours)
	return alike, err
}

// addNeighbours marks the entries that another observer has one like.
func (m *marks) addNeighbours(sorted []alikeEntry) {
	for i, e := range sorted {
		for _, other := range sorted[i+1 : min(i+1+maxNeighbours, len(sorted))] {
			if other.counts != e.counts || other.end > e.end+nearby {
				break
			}
			if other.source != e.source && other.observer != e.observer {
				m.add(e.position)
				m.add(other.position)
			}
		}
	}
}

// maxNeighbours bounds the equal calls at one time that each is set against.
const maxNeighbours = 64

func observerOf(h *head) uint16 {
	type observer struct {
		scope, model string
		isVerified   bool
	}
	return uint16(maphash.Comparable(seed, observer{gjson.Get(h.text, "scope").Str, gjson.Get(h.text, "model").Str, h.isVerified}))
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
		Name: line.Span.Name, Scope: line.Span.Scope, Start: line.Start, End: line.End, Resource: []attribute.KeyValue{semconv.ServiceName(line.Service)},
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
