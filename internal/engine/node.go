// Package engine counts each model call once.
//
// A span becomes a [node], and is judged once its descendants have been. The
// rules stand in the order of docs/counting.md:
//
//  1. Read each span: package dialect, then habits.go.
//  2. Find the calls: calls.go, with twins.go.
//  3. Explain every other figure: explain.go, with strays.go.
//  4. Attribute: tools.go and attribute.go.
//
// Two drivers feed them. A [Tracker] judges spans as they end, within a cap on
// state. An [Analysis] has every span, and so can look across traces.
package engine

import (
	"cmp"
	"encoding/binary"
	"hash/maphash"
	"strings"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
)

// Header is what the engine needs of a GenAI span besides its attributes.
type Header struct {
	Name, Scope string
	Start, End  int64 // Unix nanoseconds
}

// node is one span's place in its tree.
type node struct {
	id    trace.SpanID
	trace *traceState
	// next chains a bucket of a Tracker's index, or a trace of an Analysis.
	next *node
	// up and homeAt start as the parent, and skip ahead as ancestors turn out
	// not to matter. via is the reach of what up has skipped.
	up, homeAt *node
	sums       *sums
	state      state
	flags      dialect.Flags
	via        reach
	role       dialect.Role
	why        note   // the explanation of its figure
	raised     uint16 // a bit for each rule reported on this span

	record
}

// record is what is kept of a GenAI span: no attribute, and ids as hashes.
type record struct {
	Header
	subject uint64 // the model, or a tool's name
	key     uint64 // the response id, or which agent this is
	callID  uint64
	shown   figure.Pair
	usage   figure.Figure
	gap     int64

	counted figure.Figure
	doubt   figure.Pair
	beneath figure.Pair // what its figure was compared with
	witness *node       // the span that its explanation names
	twin    *node       // another record of the same call
	group   *group
	// link chains a tool call and the model calls that have its id.
	link *node

	index, parent int32  // in the nodes of its trace, in an Analysis
	owner         int32  // as in its context
	retry         uint32 // the index plus one

	placed
}

type state uint32

const (
	open       state = 1 << iota // started, or named as a parent, and not ended
	read                         // ended: its role and usage are known
	settled                      // judged
	genAI                        // has a record
	isCall                       // is a record of a model call
	isLayer                      // and wraps the one other record of it
	incomplete                   // and was judged to lack usage
	weakTwin                     // may be a call of its own, in spite of its twin
	cacheDoubt                   // its input may leave out its cache
	superseded                   // is an attempt of a tool call, but not the one kept
	linked                       // its call id has been placed
	ambiguous                    // its linked calls cannot be told from copies
	parental                     // has a child
	early                        // was judged just before its end
	frozen                       // lost its sums to a trim
	heldAbove                    // an ancestor left with its usage
	standsIn                     // carries the usage that an ancestor gave up
	wide                         // its figure covers calls beyond a tool
	gaveUp                       // left its figure to calls of its own that were still open
	overtaken                    // had left when a late span changed what it counts for
	kept                         // survives the trim that is under way
	adrift                       // is a call at the root of its trace
	orphaned                     // is in a tree whose root has a missing parent
)

func (n *node) is(s state) bool          { return n.state&s != 0 }
func (n *node) has(f dialect.Flags) bool { return n.flags&f != 0 }

// metered reports whether n carries usage.
func (n *node) metered() bool { return n.is(genAI) && n.usage.Any() }

// maxName keeps a prompt that was used as a span name from being retained.
const maxName = 256

var seed = maphash.MakeSeed()

func hash(s string) uint64 {
	if s == "" {
		return 0
	}
	return maphash.String(seed, s) | 1
}

func spanKey(id trace.SpanID) uint64 { return binary.BigEndian.Uint64(id[:]) }

func shortName(name string) string {
	if len(name) <= maxName {
		return name
	}
	return strings.ToValidUTF8(name[:maxName], "") + "…"
}

// fill records what the span of n says.
func (n *node) fill(h *Header, r *dialect.Reading) {
	n.state |= genAI
	n.role, n.flags = r.Role, r.Flags
	n.Name, n.Scope, n.Start, n.End = shortName(h.Name), h.Scope, h.Start, h.End
	n.shown, n.usage, n.gap = r.Shown, r.Usage, r.Gap
	n.callID, n.retry = hash(r.CallID), uint32(r.Retry)
	switch r.Role {
	case dialect.Tool:
		n.subject = hash(r.Tool)
		return
	case dialect.Call, dialect.None:
		n.key = hash(r.ResponseID)
	default:
		if !r.Usage.Any() {
			return
		}
		n.key = hash(cmp.Or(r.Agent, h.Name))
	}
	n.subject = hash(undated(r.Model))
}

// undated drops what tells "openai/gpt-4o-2024-08-06" from "gpt-4o".
func undated(model string) string {
	if strings.IndexByte(model, '/') >= 0 {
		model = model[strings.LastIndexByte(model, '/')+1:]
	}
	switch n := len(model); {
	case n > 11 && model[n-11:n-8] == "-20" && model[n-6] == '-' && model[n-3] == '-':
		return model[:n-11]
	case n > 9 && model[n-9:n-6] == "-20" && model[n-6]-'0' <= 9 && model[n-1]-'0' <= 9:
		return model[:n-9]
	}
	return model
}

func (n *node) setParent(p *node) { n.up, n.homeAt = p, p }

// barrier is the reach, from above n, of n and all beneath it.
func (n *node) barrier() reach {
	switch n.role {
	case dialect.Tool:
		return viaTool
	case dialect.Agent, dialect.Workflow:
		return viaAgent
	}
	return direct
}

// passive reports whether n has no use for the sums of its descendants.
func (n *node) passive() bool {
	return n.is(read) && (n.role != dialect.Call && !n.metered() || n.is(frozen))
}

// above returns the nearest ancestor that is not passive, and the reach of n
// from it. Halving the path keeps deep trees linear, and shrinks a cycle until
// it shows.
func (n *node) above() (*node, reach) {
	for p := n.up; p != nil && (p == n || p.passive()); p = n.up {
		if p.up == p {
			p.up = nil
		} else if q := p.up; q != nil && q.passive() {
			p.up, p.via = q.up, max(p.via, q.barrier(), q.via)
		}
		n.up, n.via = p.up, max(n.via, p.barrier(), p.via)
	}
	return n.up, n.via
}

// isHome reports whether n may be an agent, a tool or a wrapper with usage.
func (n *node) isHome() bool {
	return !n.is(read) || n.barrier() != direct || n.role == dialect.Step && n.metered()
}

// home returns the nearest ancestor that is a home.
func (n *node) home() *node {
	for p := n.homeAt; p != nil && (p == n || !p.isHome()); p = n.homeAt {
		if p.homeAt == p {
			p.homeAt = nil
		} else if q := p.homeAt; q != nil && !q.isHome() {
			p.homeAt = q.homeAt
		}
		n.homeAt = p.homeAt
	}
	return n.homeAt
}

// maxClimb bounds a walk over the ancestors that matter to a rule.
const maxClimb = 32

// under reports whether a, which is a home or a call, is an ancestor of n.
func (n *node) under(a *node) bool {
	if n.trace != a.trace {
		return false
	}
	for range maxClimb {
		if a.isHome() {
			n = n.home()
		} else {
			n, _ = n.above()
		}
		if n == nil || n == a {
			break
		}
	}
	return n == a
}

func related(a, b *node) bool { return a.under(b) || b.under(a) }

// slack allows for clocks, and for layers that end just out of order.
const slack = 10e6

func (n *node) duration() int64 { return n.End - n.Start }

// within reports whether n lies inside a in time.
func (n *node) within(a *node) bool { return n.Start >= a.Start-slack && n.End <= a.End+slack }

func overlap(a, b *node) bool { return a.Start < b.End && b.Start < a.End || a.Start == b.Start }

// distance is how far apart the starts and the ends of a and b are.
func distance(a, b *node) int64 { return abs(a.Start-b.Start) + abs(a.End-b.End) }

func abs(n int64) int64 { return max(n, -n) }

// byEnd is a total order of GenAI nodes that does not depend on input order.
func byEnd(a, b *node) int {
	if a.End != b.End {
		return cmp.Compare(a.End, b.End)
	}
	return cmp.Or(cmp.Compare(b.Start, a.Start), cmp.Compare(a.trace.rank, b.trace.rank), cmp.Compare(spanKey(a.id), spanKey(b.id)))
}

// traceState is what the rules know of one trace. Lists are in end order.
type traceState struct {
	id       trace.TraceID
	rank     int // its place among the traces of an Analysis
	nodes    []*node
	calls    []*node
	tools    []*node
	tagged   []*node // spans that have a call id and are no tool
	wrappers []*node // those with usage

	tracked
	analyzed
}
