// Package sim makes agent runs with known bills, and writes them as spans
// through the habits of real producers. It knows nothing of the counting rules.
package sim

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/receiptspan"
)

// TenantKey is on the root of each request, with a value that no other request has.
const TenantKey = "tenant.id"

// Run is spans with a known bill.
type Run struct {
	Seed      uint64
	Habits    Habits
	Spans     []genaiusage.Span
	Billed    genaiusage.Usage
	ToolCalls int
	// Tenants has the input and output that each request was billed, under the [TenantKey] of its root.
	Tenants map[string][2]int64
	// Clean is whether the instrumentation is correct.
	Clean bool
	// Decidable is whether every billed token stands on some span, in a figure
	// that is not known to be indistinguishable from a wrong one.
	Decidable bool
	// Blind is whether its twist leaves a sign of a bill that the spans cannot tell.
	Blind bool
	// HidesCache is whether a span leaves out cache, and its own numbers do not show it.
	HidesCache bool

	// Answered is the input and output of the requests that the provider answered with usage, and Answers their number.
	// The rest of the bill is of calls that were cancelled, or whose traces were not sampled.
	Answered [2]int64
	Answers  int

	shares map[trace.SpanID][]share
	calls  map[trace.SpanID]*step
}

// String names the run, and says how it was recorded.
func (r *Run) String() string {
	h := &r.Habits
	words := []string{"totals " + h.Totals}
	for _, l := range h.Layers {
		words = append(words, l.Place+" layer with id "+l.ID)
	}
	for word, holds := range map[string]bool{
		"agents only": h.AgentOnly, "mirrored": h.Mirrored, "a span lost": h.Lost, "streams unmetered": h.Unmetered,
		"cache left out": h.Uncached != "", "ids": h.IDs, h.Twist: h.Twist != "",
	} {
		if holds {
			words = append(words, word)
		}
	}
	slices.Sort(words[1+len(h.Layers):])
	if h.Receipts != (Receipts{}) {
		words = append(words, fmt.Sprintf("receipts %+v", h.Receipts))
	}
	return fmt.Sprintf("seed %d (%s)", r.Seed, strings.Join(words, ", "))
}

// New returns the run of a seed. Runs of different seeds are an hour apart.
func New(seed uint64) Run { return produce(seed).run(seed) }

func produce(seed uint64) *producer {
	w := world{rand.New(rand.NewPCG(seed, 0x51b))}
	requests := w.requests()
	p := &producer{
		world: w, Habits: w.habits(), epoch: time.Unix(1_800_000_000+int64(seed%100_000)*3600, 0),
		lifetime: map[string]*lifetime{}, requests: requests, billed: map[string]tokens{},
	}
	for i, r := range requests {
		tenant := fmt.Sprintf("%d.%d", seed, i)
		p.root = p.span(nil, "POST /run", "http", r.start-time.Millisecond, r.end+time.Millisecond, attribute.String(TenantKey, tenant))
		p.root.tenant, p.billed[tenant] = tenant, ledgerOf(requests[i:i+1]).billed
		p.write(r, p.root)
	}
	if p.Lost {
		i := w.IntN(len(p.records))
		p.lost = p.records[i]
		p.records = slices.Delete(p.records, i, i+1)
	}
	p.twisted = p.twist()
	return p
}

func (p *producer) run(seed uint64) Run {
	truth := ledgerOf(p.requests)
	run := Run{
		Seed: seed, Habits: p.Habits, ToolCalls: len(truth.tools), Blind: p.twisted.blind, shares: map[trace.SpanID][]share{},
		Decidable: p.tellsOfAll(truth.calls) && !p.twisted.blind, Clean: p.isCorrect() && p.twisted.correct,
		Tenants: map[string][2]int64{}, calls: map[trace.SpanID]*step{},
	}
	for tenant, t := range p.billed {
		run.Tenants[tenant] = [2]int64{t.in, t.out}
		run.Billed = run.Billed.Plus(genaiusage.Usage{Input: genaiusage.Tokens(t.in), Output: genaiusage.Tokens(t.out)})
	}
	for _, r := range p.sent {
		if r.outcome == receiptspan.Answered {
			run.Answered, run.Answers = [2]int64{run.Answered[0] + r.used.in, run.Answered[1] + r.used.out}, run.Answers+1
		}
	}
	for _, r := range p.records {
		run.HidesCache = run.HidesCache || r.uncached && !r.provesUncached
		run.Spans, run.shares[r.SpanID], run.calls[r.SpanID] = append(run.Spans, r.Span), r.sharesOf(), r.recorded()
	}
	slices.SortStableFunc(run.Spans, func(a, b genaiusage.Span) int { return a.End.Compare(b.End) })
	return run
}

// twist gives one run in two a twist, if it can take the one that is drawn.
func (p *producer) twist() twist {
	if t := pick(p.world, twists...); p.chance(0.5) && t.apply(p) {
		p.Twist = t.name
		return t
	}
	return twist{correct: true}
}

type producer struct {
	world
	Habits
	epoch    time.Time
	requests []*step
	root     *record           // of the last request
	billed   map[string]tokens // by tenant
	records  []*record
	lost     *record
	lifetime map[string]*lifetime
	repeats  bool // whether a running total holds an earlier run
	twisted  twist
	sent     []request
	// nextID makes the provider's ids, if a twist has changed them, and ids holds those that it has made.
	nextID func() string
	ids    map[*step]string
}
