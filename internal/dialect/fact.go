// Package dialect reads one span into a [Fact]: its role, its names, and its
// usage brought to the convention. It knows nothing of other spans.
//
// What a producer writes is data, in the files named from_*.go.
package dialect

import (
	"cmp"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/period"
)

// Span has the fields of genaiusage.Span, so that one converts to the other.
type Span struct {
	TraceID           trace.TraceID
	SpanID            trace.SpanID
	ParentID          trace.SpanID
	Name              string
	Scope             string
	Resource          []attribute.KeyValue
	Start, End        time.Time
	Status            codes.Code
	Attributes        []attribute.KeyValue
	Events            []sdktrace.Event
	DroppedAttributes int
	ScopeVersion      string
	TraceState        string
	Links             []sdktrace.Link
	StatusDescription string
	ScopeLost         bool
}

// Fact is what one span says. It shares no memory with the span, and nothing
// changes it once it has been read.
type Fact struct {
	*Labels
	Scalars
	// Details is nil on most spans.
	Details *Details
	content *Content
	// idText is the text of the response id, or else of the tool call id. Most spans have one, and nothing else of a [Content].
	idText string
}

// Scalars is the part of a [Fact] that has no pointer, and so costs the garbage collector nothing.
type Scalars struct {
	period.Period
	Role Role
	// IDForm is the form of ResponseID.
	IDForm Form
	Flags  Flags
	// Shown is the input and output as the producer wrote them.
	Shown figure.Pair
	// Standard is what the conventions' own keys hold as integers. It differs from
	// Shown in another dialect, and after a repair.
	Standard figure.Pair
	// Usage is Shown brought to the convention.
	Usage figure.Figure
	// Gap is what the span's total holds beyond its input and output.
	Gap int64
	// StatedCost is what a gateway or a framework has worked out, in nanodollars.
	StatedCost figure.Count

	ResponseID, CallID ID
}

// Details is what few spans say.
type Details struct {
	// Retry is the value of genaiusage.retry_index.
	Retry figure.Count
	// Links holds the spans that a model call links to.
	Links []Link
	// Unread is set with the flag HasUnread.
	Unread Unread
	// Terms is nil for a call that is priced as most are.
	Terms *Terms
	// Receipt is set with the flag IsReceipt.
	Receipt *Receipt
}

// Content is what only [Table.ReadWhole] reads.
type Content struct {
	// callText is the text of the tool call id, on a span that has a response id too.
	callText string
	// Messages is nil unless the span has a prompt, or names tool calls.
	Messages *Messages
	// ResultSize is the length of a tool's result, if its span has that.
	ResultSize int32
}

// Link names a span of any trace.
type Link struct {
	Trace trace.TraceID
	Span  trace.SpanID
}

var (
	noDetails Details
	noContent Content
)

// ResponseText returns the text of the response id. It needs [Table.ReadWhole] or [Table.WithResponseIDs].
func (f *Fact) ResponseText() string {
	if f.ResponseID == 0 {
		return ""
	}
	return f.idText
}

// CallText returns the text of the tool call id. It needs [Table.ReadWhole].
func (f *Fact) CallText() string {
	if f.ResponseID == 0 {
		return f.idText
	}
	return f.Content().callText
}

// Content returns that of f, which is empty if it has none.
func (f *Fact) Content() *Content { return cmp.Or(f.content, &noContent) }

// More returns the details of f, which are empty if it has none.
func (f *Fact) More() *Details { return cmp.Or(f.Details, &noDetails) }

// Has reports whether f has any of the flags.
func (f *Fact) Has(flags Flags) bool { return f.Flags&flags != 0 }

// Flat returns what a backend that sums spans takes from this one.
func (f *Fact) Flat() figure.Pair {
	if f.Has(Repaired | Printed) {
		return f.Standard
	}
	return f.Shown
}

// Blank is the fact of a span that has not been read, or says nothing of GenAI.
var Blank = Fact{Labels: new(Labels)}

// Role is what a span says it is.
type Role uint8

// The roles.
const (
	None     Role = iota
	Step          // part of an agent's run that is no call: a turn, a chain
	Workflow      // totals the agents beneath it, and calls no model itself
	Agent
	Tool
	Call
)

// Flags are the yes-or-no parts of a [Fact].
type Flags uint64

// The flags.
const (
	GenAI      Flags = 1 << iota // has an attribute of a known dialect, or words that say so
	Inferred                     // is taken for a GenAI span on words that other software uses too
	Embedding                    // embeds text, or totals calls that do
	Flow                         // is an agent that need not call a model
	Unbilled                     // is an operation that is never billed
	ReadBack                     // fetches a response that an earlier request was billed for
	Unofficial                   // is a call under an operation name that the conventions lack
	Unended                      // was exported at its start
	Truncated                    // lost attributes to the SDK's limit
	IsReceipt                    // records what a provider's response said
	Repaired                     // was rewritten by a repair
	Lookalike                    // was seen by an earlier repair to have a figure that equal calls share
	UniqueID                     // has a response id, or on a tool a call id, that is too long to be given twice by chance

	Failed      // has an error status or error.type
	Refused     // failed before the provider had billed anything
	Interrupted // failed by a cancellation or a timeout, or after output had begun

	AnsweredRequest // is the span of an HTTP client, whose request to a model succeeded
	LostRequest     // likewise, whose request timed out or broke off, and may have been billed

	Finished     // has a finish reason
	Unfinished   // is a stream that has begun, and has none
	CutShort     // has the figure that a stream had reached when its reader left
	Invalid      // has a counter that is no token count
	Zeros        // shows only zeros, which are read as absent
	Suspect      // output exceeds max_tokens, or the parts exceed the total
	AddedTwice   // held cache or reasoning twice
	Aggregated   // its usage is under gen_ai.aggregated_usage
	InEvent      // its usage is in an event
	Printed      // its usage is in a text that no backend parses
	HasGap       // states a total that is larger than its input and output
	HasUnread    // has a token count that is no part of its figure
	UsageOffCall // has usage, and does not say that it is a model call

	CacheOutside          // its own numbers prove that input leaves out cache
	ReasoningOutside      // likewise for output and reasoning
	CacheInside           // its input is known to hold its cache
	RefutesHabit          // and its producer is known for the opposite
	CacheUnsettled        // has cache, and its own numbers do not say whether input holds it
	ReasoningUnsettled    // likewise for reasoning
	CacheOutsideByHabit   // is unsettled, and its producer was captured leaving cache out
	CacheMayBeOutside     // is unsettled, and there is a hint of that
	ReasoningMayBeOutside // likewise for reasoning
	MayLackAPart          // its producer records cache, or reasoning, or the most of an agent's output, nowhere
	MayOverstate          // its producer counts the first output of a stream twice
	MayHoldEarlierRuns    // its producer may give an agent's lifetime total for one run's
	MayRunTotals          // its producer may add earlier calls into each call

	NamesTier   // says at which tier it was served
	AsksForTier // asked for a tier that the provider may not have served it at
	NamesSpeed  // this and the next say the same of its speed
	AsksForSpeed

	MCP         // is an MCP client or server span
	Batch       // names several tools or call ids
	Spaced      // has a space in its tool name
	NamedBySpan // has no attribute for its tool's name
	Phase       // is one event of an execution, such as its start
)
