package ledger

import (
	"cmp"
	"maps"
	"slices"

	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/match"
)

// This file is for two observers of the same traffic, such as a process and its Collector. Most of their lines share an id.
// The others are of different records of a call, so those with equal counts at one time go through the matcher.

type alikeEntry struct {
	counts, end, position uint32
	// reply is a hash of its trace and its response id. Two writers give a call different ids if only one has seen that id recur.
	reply uint32
	// observer is a hash of what differs between two records of a call.
	book, observer uint16
}

// observers finds the lines that may be of the same call as one in another ledger, under another id.
type observers struct{ index[alikeEntry] }

func (o *observers) note(c *genaiusage.Call, position uint32, from book) {
	input, output := sidesOf(c)
	if c.Kind != genaiusage.KindRequest || input+output == 0 {
		return
	}
	counts := hashOf([2]int64{input, output})
	reply := hashOf(struct {
		trace trace.TraceID
		id    string
	}{c.TraceID, cmp.Or(c.ResponseID, string(c.Span.ID[:]))})
	observer := hashOf([2]string{recorderOf(c), c.Model})
	o.add(uint8(counts>>32), alikeEntry{uint32(counts), uint32(c.End.Unix()), position, uint32(reply), uint16(from), uint16(observer)})
}

// drainPairs visits the entries of two ledgers that have equal counts at one time, and frees them.
func (o *observers) drainPairs(visit func(a, b alikeEntry)) {
	byTime := func(a, b alikeEntry) int { return cmp.Or(cmp.Compare(a.counts, b.counts), cmp.Compare(a.end, b.end)) }
	o.drain(byTime, func(sorted []alikeEntry) {
		for i, e := range sorted {
			for _, other := range sorted[i+1 : min(i+1+maxNeighbours, len(sorted))] {
				if other.counts != e.counts || other.end > e.end+nearby {
					break
				}
				if other.book != e.book {
					visit(e, other)
				}
			}
		}
	})
}

// maxNeighbours bounds the equal calls at one time that each is set against.
const maxNeighbours = 64

// recorderOf names what makes only one record of a call. A client and its gateway may each verify it.
func recorderOf(c *genaiusage.Call) string {
	if c.Verified {
		return "the transport of " + c.Service
	}
	return c.Span.Scope
}

// matched returns one line for the records of each call, and leaves in doubt those that the matcher does.
// A line that has found its twin is no longer one that may hold others.
func matched(lines []heldLine) (calls []heldLine) {
	slices.SortStableFunc(lines, func(a, b heldLine) int { return a.End.Compare(b.End) })
	var matcher match.Matcher
	table, records := dialect.NewTable(dialect.Custom{}), make([]match.Call, len(lines))
	for i := range lines {
		describe(&lines[i].Call, table, &records[i])
		matcher.Add(&records[i])
	}
	positions := map[*match.Call]int{}
	for i, line := range lines {
		kept := records[i].Kept()
		at, isTwin := positions[kept]
		line.mayHoldOthers = line.mayHoldOthers && !kept.HasTwins()
		// Votes all look alike, and a line does not show that its own ledger has had a second record of it.
		isVote := line.Usage.Output == genaiusage.Tokens(1)
		switch verdict := records[i].Verdict; {
		case verdict == match.MayBeSame || verdict == match.Alike && isVote:
			line.Kind = genaiusage.KindRest
			doubt(&line.Call)
			calls = append(calls, line)
		case !isTwin:
			positions[kept], calls = len(calls), append(calls, line)
		case line.Verified && !calls[at].Verified:
			join(&line.Call, &calls[at].Call)
			calls[at] = line
		default:
			join(&calls[at].Call, &line.Call)
		}
	}
	return calls
}

func describe(line *genaiusage.Call, table *dialect.Table, c *match.Call) {
	span := dialect.Span{
		Name: line.Span.Name, Scope: recorderOf(line), Start: line.Start, End: line.End,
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
