package rules

import (
	"slices"

	"github.com/genaiusage/genaiusage/internal/dialect"
)

const fixIDs = "Set gen_ai.tool.call.id to the id that the model gave this call."

var toolRules = []*Rule{{
	ID: "batched_tool", Family: Tools, concerns: isBestTool,
	Cases: []Case{{
		holds: (*Entry).isBatch, Severity: Error,
		Problem: "One span stands for several tool calls, so a count of spans is short.",
		Fix:     "Start one span for each tool call.",
	}, {
		holds: has(dialect.Spaced), Severity: Error, StrictOnly: true,
		Problem: "Its tool name has a space, so it may name several tools.",
		Fix:     "Name one tool, with no spaces, on each span.",
	}},
}, {
	ID: "missing_tool_name", Family: Tools, concerns: isBestTool,
	Cases: []Case{{
		holds: func(e *Entry) bool { return e.ToolName() == "" }, Severity: Warning,
		Problem: "A tool span has no tool name, so counts by tool miss it.",
		Fix:     "Set gen_ai.tool.name.",
	}},
}, {
	ID: "missing_call_id", Family: Tools, StrictError: true, concerns: isBestTool,
	Cases: []Case{{
		holds: lacksCallID, Severity: Info, Fix: fixIDs,
		Problem: "A tool span has no call id, so a retry looks like a new call.",
	}},
}, {
	ID: "reused_call_id", Family: Tools, concerns: sharesCallID,
	Cases: []Case{withCallIDOf(func(e *Entry) *Entry { return e.ids.reusedInTurn }, Case{
		Severity: Warning, Fix: fixIDs,
		Problem: "Separate calls of one turn share an id, so a count of ids is short.",
	}), withCallIDOf(func(e *Entry) *Entry { return e.ids.reusedAcrossTurns }, Case{
		Severity: Info,
		Problem:  "The id recurs in another turn, where it is a separate call.",
		Fix:      "Count tool spans, not distinct call ids.",
	})},
}, {
	ID: "leaked_call_id", Family: Tools, concerns: sharesCallID,
	Cases: []Case{withCallIDOf(func(e *Entry) *Entry { return e.ids.leakedFrom }, Case{
		Severity: Warning,
		Problem:  "It inherited the id of the tool call that it runs in, so a sum by call id takes it too.",
		Fix:      "Keep gen_ai.tool.call.id out of baggage.",
	})},
}, {
	ID: "ambiguous_call_id", Family: Tools, concerns: sharesCallID,
	Cases: []Case{withCallIDOf(func(e *Entry) *Entry { return e.ids.ambiguous }, Case{
		Severity: Warning,
		Problem:  "Several model calls have this tool call's id, and nothing tells a retry from a copy.",
		Fix:      "Give each a distinct genaiusage.retry_index, or tag one call only.",
	})},
}, {
	ID: "unconsumed_retry", Family: Tools, concerns: sharesCallID,
	Cases: []Case{withCallIDOf(func(e *Entry) *Entry { return e.ids.supersededBy }, Case{
		Severity: Info,
		Problem:  "It is an attempt whose result the model did not get, so a count of spans is one of attempts.",
		Fix:      "Count one execution for each call id and turn.",
	})},
}}

func isBestTool(e *Entry) bool { return e.Role == dialect.Tool && e.IsBest() }

func sharesCallID(e *Entry) bool { return e.ids != nil }

// lacksCallID exempts MCP, which has no call ids, and spans that may be no GenAI tools.
func lacksCallID(e *Entry) bool {
	return !e.Has(dialect.MCP|dialect.Inferred) && !slices.ContainsFunc(e.Group.Latest(), func(record *Entry) bool { return record.CallID != 0 })
}

// withCallIDOf makes c hold wherever other finds a span.
func withCallIDOf(other func(*Entry) *Entry, c Case) Case {
	c.holds = func(e *Entry) bool { return other(e) != nil }
	c.related, c.Lead = other, "with the call id of"
	return c
}
