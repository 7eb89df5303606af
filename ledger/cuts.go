package ledger

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/period"
)

// This file is for a trace that has lines in several ledgers, as when two exports or a restart have cut it in two.
// The rules have then not seen its spans together, so a line of one ledger may hold calls that only another has.

// cuts has an outline of each line of such traces.
type cuts struct {
	index[outline]
	labels labelSet
}

type outline struct {
	// These are hashes. A call that was built by hand may have no span.
	trace, span uint64
	id          uint32
	position    uint32
	period.Period
	input, output uint32
	labels        int32
	book          book
	isVerified    bool
	// detail is higher for a line that knows more of whose call it is.
	detail uint16
}

func (c *cuts) note(call *genaiusage.Call, position uint32, from book) {
	if !call.TraceID.IsValid() {
		return
	}
	input, output := sidesOf(call)
	o := outline{
		trace: hashOf(call.TraceID), id: uint32(hashOf(call.ID)), position: position, Period: period.Of(call.Start, call.End),
		input: uint32(min(input, math.MaxUint32)), output: uint32(min(output, math.MaxUint32)), labels: c.labels.add(call), book: from,
		isVerified: call.Verified, detail: uint16(2*len(call.Attributes) + min(len(call.Agent), 1)),
	}
	if call.Span.ID.IsValid() {
		o.span = hashOf(call.Span.ID)
	}
	c.add(uint8(o.trace), o)
}

// find returns the lines that may hold calls of another ledger. It also passes over those whose span another ledger counts better.
func (c *cuts) find(r *repeats, mayGiveWay func(position uint32) bool) (cut marks) {
	bySpan := func(a, b outline) int {
		if a.trace != b.trace || a.span != b.span {
			return cmp.Or(cmp.Compare(a.trace, b.trace), cmp.Compare(a.span, b.span))
		}
		return cmp.Or(b.compareWorth(&a), cmp.Compare(b.detail, a.detail), cmp.Compare(a.position, b.position))
	}
	c.drain(bySpan, func(sorted []outline) {
		for lines := range runs(sorted, func(a, b outline) bool { return a.trace == b.trace }) {
			r.keepOneLedgerOfEachSpan(lines)
			news := newsByBook{lines: lines}
			for i := range lines {
				if line := &lines[i]; mayGiveWay(line.position) && c.mayHoldAny(line, news.to(line.book)) {
					cut.add(line.position)
				}
			}
		}
	})
	return cut
}

// compareWorth puts a verified line above any other, and then the one with more tokens.
func (o *outline) compareWorth(p *outline) int {
	worth := func(o *outline) int64 {
		if o.isVerified {
			return 1<<40 + int64(o.input) + int64(o.output)
		}
		return int64(o.input) + int64(o.output)
	}
	return cmp.Compare(worth(o), worth(p))
}

// keepOneLedgerOfEachSpan is for a span that two ledgers count under different ids, as when only one had its receipts.
// It takes the lines of a trace by span, each with its best first.
func (r *repeats) keepOneLedgerOfEachSpan(sorted []outline) {
	for lines := range runs(sorted, func(a, b outline) bool { return a.span == b.span && a.span != 0 }) {
		var best *outline
		for i := range lines {
			switch line := &lines[i]; {
			case r.passedOver.has(line.position), r.confirmed.has(line.position) && !line.isVerified:
			case best == nil:
				best = line
			case line.book != best.book && !line.isVerified:
				r.passedOver.add(line.position)
			}
		}
	}
}

// newsByBook finds, for each ledger, the lines of a trace that it lacks, or has with less worth.
type newsByBook struct {
	lines []outline
	found map[book][]*outline
}

// maxBooks bounds the ledgers of one trace that are told apart. Any other line is set against all lines of other ledgers.
const maxBooks = 64

// to returns them in the order of their ends.
func (n *newsByBook) to(own book) []*outline {
	if len(n.found) >= maxBooks && n.found[own] == nil {
		own = -1
	}
	if news, isFound := n.found[own]; isFound {
		return news
	}
	known := map[uint32]*outline{}
	for i := range n.lines {
		if line := &n.lines[i]; line.book == own && (known[line.id] == nil || line.compareWorth(known[line.id]) > 0) {
			known[line.id] = line
		}
	}
	news := []*outline{}
	for i := range n.lines {
		if line := &n.lines[i]; known[line.id] == nil || line.compareWorth(known[line.id]) > 0 {
			news = append(news, line)
		}
	}
	slices.SortFunc(news, func(a, b *outline) int { return cmp.Compare(a.End, b.End) })
	if n.found == nil {
		n.found = map[book][]*outline{}
	}
	n.found[own] = news
	return news
}

func (c *cuts) mayHoldAny(o *outline, news []*outline) bool {
	isOther := func(other *outline) bool { return other.id != o.id && other.book != o.book }
	if c.labels.all[o.labels].isTotal {
		return slices.ContainsFunc(news, func(other *outline) bool { return isOther(other) && !c.isOfCaller(o, other) })
	}
	for _, other := range slices.Backward(endedBy(news, o.End+nearby*int64(time.Second))) {
		if other.End < o.Start && !o.isNote() {
			break
		}
		if isOther(other) && (c.mayRecord(o, other) || c.mayAddUp(o, other)) {
			return true
		}
	}
	return false
}

// isOfCaller reports whether the other line is of the work that asked for a total, which cannot hold it.
func (c *cuts) isOfCaller(total, other *outline) bool {
	own, its := &c.labels.all[total.labels], &c.labels.all[other.labels]
	isAround := its.isTotal && other.Start < total.Start && total.End < other.End
	return !total.isNote() && (isAround || own.service != its.service && !total.Overlaps(other.Period))
}

// mayRecord reports whether o may be a worse record of the other's call. The matcher has the pairs whose counts are equal.
func (c *cuts) mayRecord(o, other *outline) bool {
	own, its := &c.labels.all[o.labels], &c.labels.all[other.labels]
	lacksOneSide := o.input < other.input && o.output == other.output || o.input == other.input && o.output < other.output
	mayBeLayer := lacksOneSide && own.scope != its.scope && o.IsTogetherWith(other.Period)
	return (other.isVerified || mayBeLayer) && own.mayShareModel(its) && o.Overlaps(other.Period)
}

// mayAddUp reports whether o may be a total that passes for a call, and the other one of its calls.
func (c *cuts) mayAddUp(o, other *outline) bool {
	isInTime := other.Within(o.Period) || o.isNote() && other.Start < o.Start
	return isInTime && other.output > 0 && o.isLargerThan(other) && c.labels.all[o.labels].maySum(&c.labels.all[other.labels])
}

// isNote reports whether o was too short to have made any call.
func (o *outline) isNote() bool { return o.Duration() <= period.Slack }

// isLargerThan holds for just one of two lines, so that they do not put each other in doubt. A total may leave out the cache.
func (o *outline) isLargerThan(p *outline) bool {
	if o.output == p.output && o.isNote() != p.isNote() {
		return o.isNote()
	}
	return cmp.Or(cmp.Compare(o.output, p.output), cmp.Compare(o.Duration(), p.Duration()), cmp.Compare(o.input, p.input), cmp.Compare(o.id, p.id)) > 0
}
