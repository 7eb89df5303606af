// Package month simulates a month of traffic for tests: its spans, and what the providers export for it.
package month

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage"
)

// Start is the first moment of the month, which has [Days] days.
var Start = time.Date(2026, 11, 1, 0, 0, 0, 0, time.UTC)

// Days is the length of the month.
const Days = 30

// Model has the name that a bill gives, and the one that a request asks for.
type Model struct{ Provider, Billed, Requested string }

// The models.
var (
	GPT    = Model{"openai", "gpt-4o-2024-08-06", "gpt-4o"}
	Mini   = Model{"openai", "gpt-5-mini-2025-08-07", "gpt-5-mini-2025-08-07"}
	Sonnet = Model{"anthropic", "claude-sonnet-4-5-20250929", "claude-sonnet-4-5"}
	Haiku  = Model{"anthropic", "claude-haiku-4-5-20251001", "claude-haiku-4-5-20251001"}
)

// Run is one run of an agent, and one trace.
type Run struct {
	ID            uint64
	Model         Model
	Tenant, Agent string
	Calls         []Call
	// These say how it is traced. IsDoubled is whether the agent's span repeats the usage.
	IsDoubled, HidesCache bool
	TraceState            string
	// Offer is set by [Priced].
	Offer *Offer
}

// Call is as the provider bills it. Input holds the cache.
type Call struct {
	Start                                time.Time
	Input, Output, CacheRead, CacheWrite int64
	ImageOutput, Searches                int64
	// IsCancelled is whether its span has no usage.
	IsCancelled bool
}

// Day returns the day of the month on which r began, from 1.
func (r *Run) Day() int { return r.Calls[0].Start.Day() }

const callTime = 2 * time.Second

// Runs returns so many runs, in order of time. Their sizes have a long tail, and weekends are quiet.
func Runs(seed uint64, n int) []Run {
	random := rand.New(rand.NewPCG(seed, 0))
	runs := make([]Run, n)
	for i := range runs {
		start := Start.Add(time.Duration(random.Int64N(int64(Days*24*time.Hour - time.Minute))))
		if weekday := start.Weekday(); (weekday == time.Saturday || weekday == time.Sunday) && random.IntN(2) == 0 {
			start = start.AddDate(0, 0, map[bool]int{true: 3, false: -3}[start.Day() < Days/2])
		}
		agent := random.IntN(4)
		runs[i] = Run{
			ID: random.Uint64(), Model: []Model{GPT, Mini, Sonnet, Haiku}[agent], Agent: []string{"support", "triage", "research", "summary"}[agent],
			Tenant: []string{"north", "north", "north", "south", "south", "west"}[random.IntN(6)],
		}
		runs[i].addCalls(random, start)
	}
	slices.SortFunc(runs, func(a, b Run) int { return a.Calls[0].Start.Compare(b.Calls[0].Start) })
	return runs
}

func (r *Run) addCalls(random *rand.Rand, start time.Time) {
	prompt, cached := int64(1500*math.Exp(0.7*random.NormFloat64())), int64(0)
	for turn := range 1 + random.IntN(5) {
		c := Call{Start: start.Add(time.Duration(turn) * 2 * callTime), Input: prompt, Output: 40 + random.Int64N(400), CacheRead: cached}
		cached = prompt / 2
		if r.Model.Provider == "anthropic" {
			c.CacheWrite = cached - c.CacheRead
		}
		r.Calls, prompt = append(r.Calls, c), prompt+c.Output+random.Int64N(900)
	}
}

// Spans returns the spans of runs.
func Spans(runs []Run) (spans []genaiusage.Span) {
	for i := range runs {
		spans = runs[i].appendSpans(spans)
	}
	return spans
}

var resource = []attribute.KeyValue{attribute.String("service.name", "helpdesk")}

func (r *Run) span(number int, scope, operation, subject string, start, end time.Time) genaiusage.Span {
	s := genaiusage.Span{
		SpanID: trace.SpanID{7: byte(number)}, ParentID: trace.SpanID{7: byte(min(number-1, 1))}, Name: operation + " " + subject, Scope: scope,
		Start: start, End: end, Resource: resource, TraceState: r.TraceState, Attributes: []attribute.KeyValue{attribute.String("gen_ai.operation.name", operation)},
	}
	binary.BigEndian.PutUint64(s.TraceID[:], ^r.ID)
	binary.BigEndian.PutUint64(s.TraceID[8:], r.ID)
	return s
}

func (r *Run) appendSpans(spans []genaiusage.Span) []genaiusage.Span {
	var total genaiusage.Usage
	for i, c := range r.Calls {
		chat := r.span(2*i+2, "example.com/client", "chat", r.Model.Requested, c.Start, c.Start.Add(callTime))
		chat.Attributes = append(chat.Attributes, attribute.String("gen_ai.provider.name", r.Model.Provider), attribute.String("gen_ai.request.model", r.Model.Requested),
			attribute.String("gen_ai.response.id", fmt.Sprintf("resp_%x_%d", r.ID, i)))
		chat.Attributes = append(chat.Attributes, r.Offer.attributes(&c)...)
		if c.IsCancelled {
			chat.Status, chat.StatusDescription = codes.Error, "context canceled"
		} else {
			u := r.shown(&c)
			total, chat.Attributes = total.Plus(genaiusage.Usage{Input: u.Input, Output: u.Output}), append(chat.Attributes, u.Attributes()...)
		}
		spans = append(spans, chat)
		if i+1 < len(r.Calls) {
			tool := r.span(2*i+3, "example.com/agents", "execute_tool", "search", chat.End, chat.End.Add(callTime))
			tool.Attributes = append(tool.Attributes, attribute.String("gen_ai.tool.name", "search"), attribute.String("gen_ai.tool.call.id", fmt.Sprintf("call_%x_%d", r.ID, i)))
			spans = append(spans, tool)
		}
	}
	agent := r.span(1, "example.com/agents", "invoke_agent", r.Agent, r.Calls[0].Start, spans[len(spans)-1].End)
	agent.Attributes = append(agent.Attributes, attribute.String("gen_ai.agent.name", r.Agent), attribute.String("tenant.id", r.Tenant))
	if r.IsDoubled {
		agent.Attributes = append(agent.Attributes, total.Attributes()...)
	}
	return append(spans, agent)
}

func (r *Run) shown(c *Call) genaiusage.Usage {
	if r.HidesCache {
		return genaiusage.Usage{Input: genaiusage.Tokens(c.Input - c.CacheRead - c.CacheWrite), Output: genaiusage.Tokens(c.Output)}
	}
	return genaiusage.Usage{Input: genaiusage.Tokens(c.Input), Output: genaiusage.Tokens(c.Output), CacheRead: genaiusage.Tokens(c.CacheRead), CacheWrite: genaiusage.Tokens(c.CacheWrite)}
}

// Sample returns the runs that a sampler keeps. If isStated, their trace state has the rate.
func Sample(runs []Run, seed uint64, rate float64, isStated bool) (kept []Run) {
	random := rand.New(rand.NewPCG(seed, 1))
	for _, r := range runs {
		if random.Float64() >= rate {
			continue
		}
		if isStated {
			r.TraceState = fmt.Sprintf("ot=th:%014x", uint64((1-rate)*(1<<56)))
		}
		kept = append(kept, r)
	}
	return kept
}
