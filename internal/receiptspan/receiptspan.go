// Package receiptspan is the stored format of a receipt: the attributes of the span that records it.
// The transport writes them, and the engine reads them.
package receiptspan

import (
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/usageblock"
)

// Name is that of a receipt's span, unless it also has the conventions' keys. Scope is that of its tracer.
const (
	Name  = "genaiusage.receipt"
	Scope = "github.com/genaiusage/genaiusage/receipt"
)

// ProxyService is the service.name of the receipts that the command's proxy makes. Such a receipt may be of any service of its run.
const ProxyService = "genaiusage-run"

// Receipt is what a provider's response said about one request.
type Receipt struct {
	Request
	Outcome Outcome
	// Status is the HTTP status, or zero if no response came.
	Status                int
	ResponseID, RequestID string
	// Tier, Speed and Region are as the provider spelt them.
	Tier, Speed, Region string
	// Cost is what the provider said that it charged. UpstreamCost comes on top of
	// it, where the user brought their own key. Both are in nanodollars.
	Cost, UpstreamCost figure.Count
	// Created is set if the request fetched the result of work in the background, and is when that began.
	Created time.Time
	// Billed has an element for each model. The first is the model that answered,
	// and may have a name and no counts.
	Billed []usageblock.Usage
}

// Request is what is known of a receipt before its request is sent.
type Request struct {
	// Transport tells the transports of one program, and of all programs, apart.
	Transport string
	// Host has no port. API names the endpoint, as "openai.chat" does.
	Host, API string
	// Provider is a value of gen_ai.provider.name, or empty if neither host nor API tells.
	Provider string
	Kind     Kind
}

// Kind is what a request asks a model for.
type Kind string

// The kinds.
const (
	Generation Kind = "generation"
	Embedding  Kind = "embedding"
)

// Outcome is how a request ended.
type Outcome string

// The outcomes.
const (
	// Answered is a call, whose figure is final.
	Answered Outcome = "answered"

	// These are no call.
	Unsent     Outcome = "unsent"
	Refused    Outcome = "refused"
	OverBudget Outcome = "over_budget"

	// The others are unknown calls, with the counts that were certain by then.
	TimedOut  Outcome = "timed_out"
	Cancelled Outcome = "cancelled"
	BrokenOff Outcome = "broken_off"
	NoUsage   Outcome = "no_usage"
	// Background is unknown until another receipt with its response id is answered.
	Background Outcome = "background"
)

// IsCall reports whether the provider may have billed the request.
func (o Outcome) IsCall() bool { return o != Unsent && o != Refused && o != OverBudget }

// Is reports whether a span with these attributes is a receipt.
func Is(list []attribute.KeyValue) bool {
	for i := range list {
		if list[i].Key == VersionKey {
			return true
		}
	}
	return false
}
