package match

import (
	"cmp"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/group"
)

// Attribution is what a call is counted under.
type Attribution struct {
	dialect.Served
	Agent, Tool string
	Groups      group.Values
	// Caller is set if a gateway's record stands for the call, and a client in another service has one too.
	Caller *Caller
	stated statedCost
}

// Caller is the record of the service that pays for a call.
type Caller struct {
	Span    trace.SpanID
	Service string
}

// Fill takes from other what a lacks, but for its agent, tool and groups.
func (a *Attribution) Fill(other *Attribution) {
	a.Served.Fill(&other.Served)
	a.Caller, a.stated = cmp.Or(a.Caller, other.Caller), cmp.Or(a.stated, other.stated)
}

// FillFrom is like Fill, with the names on a span.
func (a *Attribution) FillFrom(l *dialect.Labels) { a.Served.Fill(&l.Served) }

// Service returns that of the caller.
func (c *Call) Service() string {
	if c.Caller != nil {
		return c.Caller.Service
	}
	return c.Labels.Service
}

// takeAttribution gives c what a record in another trace knows. A client's call lasts longer than its gateway's.
func (c *Call) takeAttribution(twin *Call) {
	isCaller := twin.Service() != c.Service() && twin.Service() != "" && twin.Duration() > c.Duration() && c.Rank < InAgent
	c.Served.Fill(&twin.Served)
	if isCaller {
		c.Caller, c.Groups = &Caller{Service: twin.Service()}, twin.Groups.Or(c.Groups)
	} else {
		c.Groups = c.Groups.Or(twin.Groups)
	}
}
