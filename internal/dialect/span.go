// Package dialect reads one span: its role, its names, and its usage brought
// to the convention. What each producer writes is in the tables of dialects.go.
package dialect

import (
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/figure"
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
}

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

// Flags are facts about a [Reading].
type Flags uint32

// The flags.
const (
	Embedding        Flags = 1 << iota
	Failed                 // has an error status or error.type
	Invalid                // has a counter that is no token count
	Zeros                  // shows only zeros, which are read as absent
	Suspect                // output exceeds max_tokens, or the parts exceed the total
	Unbilled               // shows usage for an operation that is never billed
	AddedTwice             // held cache or reasoning twice
	CacheOutside           // its own numbers prove that input leaves out cache
	ReasoningOutside       // likewise for output and reasoning
	CacheOpen              // has cache, and nothing says whether input holds it
	ReasoningOpen          // likewise for reasoning
	Aggregated             // its usage is under gen_ai.aggregated_usage
	Repaired               // was rewritten by a repair
	MCP                    // is an MCP client or server span
	Batch                  // names several tools or call ids
	Spaced                 // has a space in its tool name
	Truncated              // lost attributes to the SDK's limit
	Flow                   // is an agent that need not call a model
	NamesModel
)

// Reading is what one span says. Its strings share memory with the span.
type Reading struct {
	Role  Role
	Flags Flags
	// Shown is what the producer wrote, and Flat what a backend sums. They
	// differ after a repair.
	Shown, Flat figure.Pair
	// Usage is Shown brought to the convention.
	Usage figure.Figure
	// Gap is what a total holds beyond input and output.
	Gap int64
	// Retry is genaiusage.retry_index.
	Retry figure.Count

	Model, Provider, Agent, Tool, CallID, ResponseID string

	// standard is what the standard keys hold as integers.
	standard figure.Pair
}
