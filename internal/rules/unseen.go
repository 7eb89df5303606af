package rules

import (
	"slices"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
)

// unseen is a sign that a model call was made and left no span.
type unseen uint8

const (
	noneUnseen unseen = iota
	// lostWithParent is on a tool span whose parent is missing, with no call beside it.
	lostWithParent
	// neverRecorded is on the last agent or tool of a trace that has no call and no usage.
	neverRecorded
)

// findUnseenCalls marks the signs of missing calls, once no more spans can come.
func (a *Account) findUnseenCalls() {
	if a.progress != Complete {
		return
	}
	var metered, called bool
	var runner *Entry
	for i := range a.Entries {
		e := &a.Entries[i]
		metered, called = metered || e.Usage.Any(), called || e.Role == dialect.Call
		if barrier(e.Role) != direct && !e.Has(dialect.Flow) {
			runner = e
		}
	}
	switch {
	case metered:
		a.markOrphanedTools()
	case !called && runner != nil:
		runner.unseen = neverRecorded
	}
}

// markOrphanedTools marks one tool for each lost span that left tools behind and no call.
func (a *Account) markOrphanedTools() {
	if !slices.ContainsFunc(a.tools, isOrphanedTool) {
		return
	}
	accounted := map[trace.SpanID]bool{}
	for _, e := range slices.Concat(a.calls, a.totals) {
		if e.kind() == chats && e.enclosure == nil {
			accounted[e.Orphan] = true
		}
	}
	for _, e := range a.tools {
		if isOrphanedTool(e) && !accounted[e.Orphan] {
			accounted[e.Orphan], e.unseen = true, lostWithParent
		}
	}
}

// isOrphanedTool leaves out an MCP server, whose caller is in another service.
func isOrphanedTool(e *Entry) bool {
	return e.Orphan.IsValid() && e.enclosure == nil && !e.Has(dialect.MCP)
}
