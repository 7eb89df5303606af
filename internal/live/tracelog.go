package live

import (
	"iter"
	"math"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/finding"
	"github.com/genaiusage/genaiusage/internal/match"
	"github.com/genaiusage/genaiusage/internal/repair"
	"github.com/genaiusage/genaiusage/internal/rules"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// traceLog is what is remembered of one trace.
type traceLog struct {
	id trace.TraceID
	spans
	// unfolded is the position of the first record that is not known to be folded.
	unfolded int32

	open    int // spans that have not ended
	early   int // spans that were checked just before their end, and have not reached it
	ended   int // spans that have ended since the last trim
	worth   worth
	waiting []trace.SpanID // spans that are held for a repair
	raised  []finding.Mark // the latest events of earlier checks
	folded  *foldedExports // nil until a repair has folded a span
	habits  rules.Habits
	host    trace.TracerProvider

	// resumes is whether calls have been folded away, and forgotten whether the whole trace has been.
	resumes, forgotten bool
	// crowded is whether many spans were open at a fold.
	crowded bool
	// foldedUntil is when the last of those ended, or of those that were counted with them. A call that began before may be a second record of one.
	foldedUntil      int64
	revivals, rounds int32

	// total is what its spans have been counted for. overcounted is the part of that which none counts for any more.
	total, overcounted figure.Figure
	credit             credit
	pending            []*pendingCall
	unsettled          int           // records that have not been counted
	nextStep           time.Duration // when those will have waited another step

	list         *traceList
	older, newer *traceLog
	touched      time.Duration
}

// worth says what would be lost with a trace.
type worth uint8

const (
	hasNothing worth = iota
	hasGroups
	hasUsage
	worths
)

// spans is the part of a traceLog that grows with its trace.
type spans struct {
	// index has the id of each node.
	index tree.Index
	nodes []node
	// records holds the facts of the GenAI spans, in the order that they ended.
	records []record
}

// node is the place of a span in its trace.
type node struct {
	parent int32
	// record is its position among the records, if it is a GenAI span that has ended.
	record int32
	// firstBeneath is the position of the first record of a descendant.
	firstBeneath int32
	// inView is its position in the view plus one, while it is being judged.
	inView int32
	// round is not zero for a call that the matcher has had since a fold. Those that it got together share one.
	round int32

	state         state
	early         bool
	hasParent     bool
	hasChild      bool
	claimsBeneath bool
	countedAsItIs bool
	// isMisplaced is whether it has been counted under group values that a span has since overruled, and nothing has said so yet.
	isMisplaced bool
	notes       *notes
	// origin is nil unless calls are counted.
	origin *Origin
}

// noRecord stands for a position among the records where there is none.
const noRecord = math.MaxInt32

type state uint8

const (
	named  state = iota // known only as the parent of a span, and not expected to end here
	open                // started, and not ended
	plain               // ended, and says nothing of GenAI
	logged              // ended, and has a record
	folded              // likewise, and is counted in the summary of an ancestor
)

// record is the fact of a span, and what the cheap test made of it.
type record struct {
	dialect.Fact
	delivery *Delivery
	node     int32
	// from is the position of the first record that it must be judged with.
	from int32
	// matters is whether it needs the rules.
	matters bool
	// stale is whether a record that it must be judged with has been folded.
	stale bool
	stage stage
}

// notes is what only some spans need.
type notes struct {
	// summary stands for its folded descendants.
	summary *rules.Summary
	said    []said
	// carried holds the findings that it left with, in case it comes again.
	carried []finding.Finding
	held    *Held
	// rewrite is the repair that it left with.
	rewrite *repair.Rewrite
	// counted is what has been counted for it, unless that is nothing or just what it shows.
	counted *figure.Sum
	// copy is its call, if that gives way to one that has been folded.
	copy *match.Call

	firstSaid [1]said // spares said an allocation
}

var noNotes notes

func (n *node) read() *notes {
	if n.notes == nil {
		return &noNotes
	}
	return n.notes
}

func (n *node) note() *notes {
	if n.notes == nil {
		n.notes = new(notes)
		n.notes.said = n.notes.firstSaid[:0]
	}
	return n.notes
}

func (t *traceLog) addNode(id trace.SpanID) int32 {
	t.nodes = append(t.nodes, node{parent: tree.None, record: noRecord, firstBeneath: noRecord})
	return t.index.Add(id)
}

// nodeNamed returns the node of an id, which it adds if that is valid and new.
func (t *traceLog) nodeNamed(id trace.SpanID) int32 {
	if i := t.index.Find(id); i != tree.None || id == (trace.SpanID{}) {
		return i
	}
	return t.addNode(id)
}

func (t *traceLog) link(i, parent int32) {
	t.nodes[i].parent = parent
	if parent != tree.None {
		t.nodes[i].hasParent, t.nodes[parent].hasChild = true, true
	}
}

func (t *traceLog) markOpen(i int32) {
	if n := &t.nodes[i]; n.state == named {
		n.state = open
		t.open++
	}
}

func (t *traceLog) isFinished() bool { return t.open+t.early == 0 }

// fact returns what span i says, which is nothing unless it has a record.
func (t *traceLog) fact(i int32) *dialect.Fact {
	if n := &t.nodes[i]; n.record != noRecord {
		return &t.records[n.record].Fact
	}
	return &dialect.Blank
}

// isFoldedClaim reports whether span i has usage, or is a call, and has been folded.
// What comes late beneath such a span is judged against it, and goes no further
// up, since the ancestors have its figure already.
func (t *traceLog) isFoldedClaim(i int32) bool {
	return t.nodes[i].state == folded && rules.IsClaim(t.fact(i))
}

// maxClimb bounds a walk over the ancestors of a span.
const maxClimb = 32

// climb returns the nearest ancestor of span i that has not ended as a plain span,
// which the rules have no use for. It shortens the path for the next time.
func (t *traceLog) climb(i int32) int32 {
	n := &t.nodes[i]
	for n.parent != tree.None && t.nodes[n.parent].state == plain {
		p := &t.nodes[n.parent]
		if p.parent != tree.None && t.nodes[p.parent].state == plain {
			p.parent = t.nodes[p.parent].parent
		}
		n.parent = p.parent
	}
	return n.parent
}

// ancestors yields those of span i that [traceLog.climb] finds, up to a folded claim.
func (t *traceLog) ancestors(i int32) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for range maxClimb {
			i = t.climb(i)
			if i == tree.None || !yield(i) || t.isFoldedClaim(i) {
				return
			}
		}
	}
}

func (t *traceLog) isUnder(i, ancestor int32) bool {
	for a := range t.ancestors(i) {
		if a == ancestor {
			return true
		}
	}
	return false
}
