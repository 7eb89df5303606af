package match

import (
	"cmp"
	"slices"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/period"
)

// Span is the span that stands for a call or a run, with the usage that its own trace gives it.
type Span struct {
	Trace  trace.TraceID
	ID     trace.SpanID
	Labels *dialect.Labels
	period.Period
	Usage figure.Figure
}

// Call is a model call, an execution of a tool, or a figure that no call span explains.
// It outlives the trace that it came from.
type Call struct {
	Span
	Attribution
	// Sum is what it counts for. The matcher changes that, and leaves its cost to the caller.
	Sum figure.Sum
	// Lent is the caller's note of the tokens that it was counted for, and that have since paid for calls of other traces.
	Lent figure.Pair

	Kind Kind
	// IsOneCall is false for a figure that may be of several.
	IsOneCall bool
	// IsSum is whether a span that passes for one call seems to add up several. IsPart is set by [Call.PartFor].
	IsSum, IsPart bool
	Rank          Rank
	// IsAddition is whether a part of it has been handed over before.
	IsAddition bool
	// Resumes is whether other calls of its trace were counted before it was judged.
	Resumes bool
	// IsEarly is whether its trace may have more to come.
	IsEarly bool
	// MayHaveReceipt is whether a receipt that is counted may be of it. All its usage is then unresolved.
	MayHaveReceipt bool
	// Verdict says why it counts for other usage than its trace gives it. Source is a span
	// of another trace that has that usage too, or has it in its place.
	Verdict Verdict
	Source  *Span
	// Cover is the span above a call whose figure may hold what the call lacks.
	Cover trace.SpanID
	// Excess is set if the kind is [Total].
	Excess *Excess
	// Receipt is set if it is a request that has one.
	Receipt *Receipt

	// These are of all its records.
	flags    dialect.Flags
	records  [maxRecords]record
	links    []dialect.Link
	terms    *dialect.Terms
	response response
	// termsSize is that of the figure which the terms are of.
	termsSize int64
	// twin is the call that it gives way to.
	twin     *Call
	hasTwins bool
}

// Kind tells apart what can never be the same.
type Kind uint8

// The kinds.
const (
	Other Kind = iota // is matched with nothing
	Chat
	Embedding
	Tool
	Total
)

// Rank is higher for a call that says more about whose work it is.
type Rank int8

// The ranks. A call that has lost its context is standalone: the root of a trace of its own.
const (
	Standalone Rank = iota
	InRequest
	InAgent
	InSubAgent
)

// Verdict is what the matcher has found a call to be.
type Verdict uint8

// The verdicts.
const (
	Unmatched    Verdict = iota
	Same                 // a call that is counted elsewhere
	Repeated             // likewise, though only its id shows that
	Alike                // likewise, though only its times and counts show that
	MayBeSame            // likewise, or else a call of its own
	Restated             // a total of calls that are counted elsewhere
	MayRestate           // a total that may hold some such calls
	RunningTotal         // a total that holds the agent's earlier runs
)

// record is what tells one span of a call from those of other calls.
type record struct {
	span     trace.SpanID
	recorder dialect.ID
	id       dialect.ID
	form     dialect.Form
	unique   bool
	metered  bool
	used     bool
}

// maxRecords is how many records of a call the matcher knows of.
const maxRecords = 4

func recordOf(span trace.SpanID, f *dialect.Fact) record {
	return record{span, f.Recorder, f.ResponseID, f.IDForm, f.Has(dialect.UniqueID), f.Usage.Any(), true}
}

// isToldFrom reports whether one giver of ids has told the calls of two records apart.
func (r *record) isToldFrom(other *record) bool {
	return r.form != 0 && r.form == other.form && r.id.Conflicts(other.id)
}

// AddRecord notes a span of c.
func (c *Call) AddRecord(span trace.SpanID, f *dialect.Fact) {
	r := recordOf(span, f)
	if c.Kind == Tool {
		r.id = f.CallID
	}
	c.keep(r)
	c.flags |= f.Flags
	c.links = append(c.links, f.More().Links...)
	c.addTerms(f)
	c.response.take(responseOf(f))
}

// keep adds a record. If there is no room, a new id takes the place of a record that has none.
func (c *Call) keep(r record) {
	i := slices.IndexFunc(c.records[:], func(old record) bool { return !old.used })
	isNew := r.id != 0 && !slices.ContainsFunc(c.records[:], func(old record) bool { return old.id == r.id })
	if i < 0 && isNew {
		i = slices.IndexFunc(c.records[:], func(old record) bool { return old.id == 0 })
	}
	if i >= 0 {
		c.records[i] = r
	}
}

func (c *Call) known() []record {
	if i := slices.IndexFunc(c.records[:], func(r record) bool { return !r.used }); i >= 0 {
		return c.records[:i]
	}
	return c.records[:]
}

// Recorders yields the instrumentations that have a record of c.
func (c *Call) Recorders(yield func(dialect.ID) bool) {
	for _, r := range c.known() {
		if !yield(r.recorder) {
			return
		}
	}
}

// figure returns the fullest usage that the records of c show.
func (c *Call) figure() *figure.Figure {
	if c.MayHaveReceipt {
		return &c.Usage
	}
	return &c.Sum.Total
}

// GivesWay reports whether another call is counted in place of c.
func (c *Call) GivesWay() bool { return c.twin != nil }

// HasTwins reports whether other calls give way to c.
func (c *Call) HasTwins() bool { return c.hasTwins }

// Kept returns the call that is counted for c and its twins.
func (c *Call) Kept() *Call {
	for c.twin != nil {
		c = c.twin
	}
	return c
}

// absorb makes c stand for its twin too, which then counts for nothing but its doubt.
func (c *Call) absorb(twin *Call, verdict Verdict) {
	own, other := &c.Sum, twin.Sum
	twin.twin, twin.Verdict = c, verdict
	switch {
	case !c.figure().Any():
		c.Source = cmp.Or(twin.Source, &twin.Span)
		twin.Source = nil
	case twin.figure().Any():
		twin.Source = cmp.Or(c.Source, &c.Span)
	}
	twin.Sum = figure.Sum{}
	if verdict == MayBeSame {
		twin.Sum.Unresolved = own.Total.Pair().Min(other.Total.Pair())
	}
	c.takeUsage(twin, &other)
	if c.MayHaveReceipt || twin.MayHaveReceipt {
		c.Usage.Fill(&twin.Usage)
		c.MayHaveReceipt, c.Sum = true, figure.Sum{Unresolved: own.Total.Pair().Plus(own.Unresolved)}
	}
	for _, r := range twin.known() {
		c.keep(r)
	}
	c.flags, c.hasTwins = c.flags|twin.flags, true
	c.links = append(slices.Clip(c.links), twin.links...)
	c.terms, c.stated = c.terms.Or(twin.terms), cmp.Or(c.stated, twin.stated)
	c.takeAttribution(twin)
	c.response.take(twin.response)
}

// takeUsage gives c the fuller figure, and what doubt the other record leaves.
func (c *Call) takeUsage(twin *Call, other *figure.Sum) {
	own := &c.Sum
	most := own.Total.Pair().Plus(own.Unresolved).Max(other.Total.Pair().Plus(other.Unresolved))
	inputs := [...]figure.Count{own.Total[figure.Input], other.Total[figure.Input]}
	own.Total.Fill(&other.Total)
	for i, record := range [...]*Call{c, twin} {
		// A record that is known to hold its cache refutes a habit, and settles a doubt.
		if record.flags&dialect.CacheInside != 0 && most.In.N() == inputs[i].N()+own.Total.Cache() {
			own.Total[figure.Input], most.In = inputs[i], inputs[i]
		}
	}
	own.Unresolved, own.Unknown = most.Beyond(own.Total.Pair()), min(own.Unknown, other.Unknown)
}
