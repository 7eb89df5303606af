package rules

import "github.com/genaiusage/genaiusage/internal/dialect"

// ancestry is what a span has from the spans above it.
type ancestry struct {
	Parent *Entry
	// InTool is the nearest tool span at or above it.
	InTool *Entry
	// agent is the span whose agent name it goes by.
	agent *Entry
	// owner is the nearest agent or tool above it.
	owner *Entry
	// enclosure is the nearest span above it that may account for the calls
	// beneath: an agent, a tool, a step with usage, or a span that is still open.
	enclosure *Entry
	// claimant is the nearest claim above it, and reach is what lies between them.
	// An open span hides its descendants, since it may turn out to be a tool.
	claimant *Entry
	reach    reach
	// aside is whether it is a call of its own within the call span above it.
	aside bool
	// standalone is whether it is a model call at the root of its trace, or a layer of one.
	standalone bool
	// mayRunTotals is whether it, or a span above it, is of a producer that does.
	mayRunTotals bool
}

// reach says what lies between a span and a descendant.
type reach uint8

const (
	direct reach = iota
	viaAgent
	viaTool
	reaches
)

// barrier returns the reach, from above a span, of the span and all beneath it.
func barrier(role dialect.Role) reach {
	switch role {
	case dialect.Tool:
		return viaTool
	case dialect.Agent, dialect.Workflow:
		return viaAgent
	}
	return direct
}

// inherit fills the ancestry of e from that of its parent.
func (e *Entry) inherit() {
	e.mayRunTotals = e.Has(dialect.MayRunTotals) || e.Parent != nil && e.Parent.mayRunTotals
	if p := e.Parent; p != nil {
		e.InTool, e.agent, e.owner, e.enclosure = p.InTool, p.agent, p.owner, p.enclosure
		e.standalone = p.standalone && e.Role == dialect.Call
		e.inheritFrom(p)
	} else {
		e.standalone = !e.Orphan.IsValid() && MayBeCall(e.Fact)
	}
	if e.Role == dialect.Tool {
		e.InTool = e
	}
	if e.namesItsAgent() {
		e.agent = e
	}
}

func (e *Entry) inheritFrom(p *Entry) {
	if p.Role == dialect.Agent || p.Role == dialect.Tool {
		e.owner = p
	}
	if p.open || barrier(p.Role) != direct || p.Role == dialect.Step && p.Usage.Any() {
		e.enclosure = p
	}
	switch {
	case p.open:
	case p.isClaim():
		e.claimant = p
	default:
		e.claimant, e.reach = p.claimant, max(p.reach, barrier(p.Role))
	}
	if e.reach == direct && e.claimant != nil && isCallOfItsOwn(e, e.claimant) {
		e.reach, e.aside = viaAgent, true
	}
}

// namesItsAgent reports whether e goes by the agent name on its own span. An
// agent with no name is its parent's inner loop, unless a tool runs it.
func (e *Entry) namesItsAgent() bool {
	runByTool := e.owner != nil && e.owner.Role == dialect.Tool
	return e.AgentName() == "" || e.Role == dialect.Agent && (e.Agent != "" || runByTool)
}

// AgentName returns the name of the agent that e is attributed to.
func (e *Entry) AgentName() string {
	if e.agent == nil {
		return ""
	}
	return e.agent.Agent
}

// MayBeCall reports whether a span is a record of a model call if nothing is beneath it.
func MayBeCall(f *dialect.Fact) bool {
	return f.Role == dialect.Call || f.Role == dialect.None && f.Usage.Any()
}
