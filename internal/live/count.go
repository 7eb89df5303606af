package live

import (
	"cmp"
	"context"
	"math"
	"sync"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/group"
	"github.com/genaiusage/genaiusage/internal/rules"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// This file counts each call once it has settled: when its trace finishes, when it
// has waited long enough, or when it is about to be folded or forgotten.
//
// A counter cannot take anything back. So each span remembers what has been counted
// for it. If a late span shows that to be too much, the surplus pays for the calls
// that are counted next.

// Sink is told what has been counted. No lock is held, and it must not keep the slice.
type Sink interface {
	Count(calls []rules.Call)
	// Evict is told of open traces that were forgotten: for room, or else as idle.
	Evict(forRoom bool, traces int64)
}

// Origin is what a span tells about whose work it is, besides its fact.
type Origin struct {
	// Own and Resource hold the values of the keys to group by.
	Own, Resource group.Values
	// Agent and Tool are the names on a span that has not ended.
	Agent, Tool string
}

// With returns o with what the attributes of an ended span add. It is o itself if that is nothing.
func (o *Origin) With(keys group.Keys, list []attribute.KeyValue) *Origin {
	if own := keys.Read(list); own != nil {
		return &Origin{Own: own, Resource: o.Resource}
	}
	return o
}

// WithOpen is like [Origin.With] for a span that has not ended, and so has no fact to name it.
func (o *Origin) WithOpen(keys group.Keys, list []attribute.KeyValue) *Origin {
	agent, tool := dialect.ValueOf(list, semconv.GenAIAgentNameKey), dialect.ValueOf(list, semconv.GenAIToolNameKey)
	if o = o.With(keys, list); agent == "" && tool == "" {
		return o
	}
	return &Origin{o.Own, o.Resource, dialect.BoundedName(agent), dialect.BoundedName(tool)}
}

// Describe replaces the origin of a span that is still open.
func (t *Tracker) Describe(id *ID, origin *Origin) {
	s := t.lock(&id.Trace)
	defer s.unlock()
	if log, i := s.find(id); i != tree.None && log.nodes[i].state == open {
		log.nodes[i].origin = origin
	}
}

// stage counts the steps that a record has waited, until it is counted.
type stage uint8

// [Options.SettleWithin] is so many steps, and each step so many sweeps.
const steps, sweepsInStep = 12, 5

// A record is counted a little early, since a sweep may come late.
const (
	fresh   stage = 0
	ripe    stage = steps - 2
	settled stage = math.MaxUint8
)

// counted returns what has been counted for span i.
func (t *traceLog) counted(i int32) rules.Sum {
	if t.nodes[i].countedAsItIs {
		return t.asItIs(i)
	}
	return t.nodes[i].read().counted
}

// asItIs is what nearly every call counts for, which therefore takes no memory.
func (t *traceLog) asItIs(i int32) rules.Sum { return rules.Sum{Total: t.fact(i).Usage, Calls: 1} }

func (t *traceLog) setCounted(i int32, sum *rules.Sum) {
	n := &t.nodes[i]
	if n.countedAsItIs = sum.Total.Any() && *sum == t.asItIs(i); !n.countedAsItIs && *sum != n.read().counted {
		n.note().counted = *sum
	}
}

// isCurrent reports whether the view has all that span i was last judged with.
func (t *traceLog) isCurrent(i int32) bool {
	n := &t.nodes[i]
	return n.state == logged && !t.isStale(i) || t.isFoldedClaim(i)
}

func (t *traceLog) isStale(i int32) bool {
	r := &t.records[t.nodes[i].record]
	return r.stale && r.stage == settled
}

// judgeUnfolded runs the rules on every record of a trace that has not been folded.
func (s *shard) judgeUnfolded(log *traceLog) []rules.Entry {
	s.view.clear()
	if s.view.addRecords(log, log.unfolded, int32(len(log.records))); len(s.view.nodes) == 0 {
		return nil
	}
	return s.view.judge(log).Entries
}

// settleTrace counts the records of a trace that have reached a stage.
func (s *shard) settleTrace(log *traceLog, from stage) {
	if log.unsettled > 0 && s.opts.Sink != nil {
		s.settle(log, s.judgeUnfolded(log), from)
	}
}

// settle counts the entries of the view whose records have reached a stage.
func (s *shard) settle(log *traceLog, entries []rules.Entry, from stage) {
	s.takeSurplus(log, entries)
	for i := range entries {
		e, node := &entries[i], s.view.nodeOf(&entries[i])
		if log.nodes[node].state != logged || log.isStale(node) {
			continue
		}
		r := &log.records[log.nodes[node].record]
		if r.stage < from {
			continue
		}
		if r.stage != settled {
			r.stage, log.unsettled = settled, log.unsettled-1
		}
		if e.MayAdd() {
			s.count(log, e, node)
		}
	}
}

// takeSurplus takes off each span what it has been counted for, and no longer counts for.
func (s *shard) takeSurplus(log *traceLog, entries []rules.Entry) {
	for i := range entries {
		node := s.view.nodeOf(&entries[i])
		if n := &log.nodes[node]; !n.countedAsItIs && n.notes == nil || !log.isCurrent(node) {
			continue
		}
		counted, sum := log.counted(node), entries[i].Sum(s.opts.Tariff)
		if surplus := counted.Beyond(&sum); surplus != (rules.Sum{}) {
			rest := counted.Beyond(&surplus)
			log.setCounted(node, &rest)
			log.surplus.Add(&surplus)
		}
	}
}

// books is what has been counted for a trace.
type books struct {
	// total has been handed over. surplus is the part of that which no span counts for any more.
	total   figure.Figure
	surplus rules.Sum
}

// count hands over what an entry counts for, beyond what has been counted.
func (s *shard) count(log *traceLog, e *rules.Entry, node int32) {
	sum, counted := e.Sum(s.opts.Tariff), log.counted(node)
	owed := sum.Beyond(&counted)
	if log.setCounted(node, &sum); owed.IsNothing() {
		return
	}
	due := owed.Beyond(&log.surplus)
	log.surplus = log.surplus.Beyond(&owed)
	if log.total.Add(&due.Total); due.IsNothing() || s.opts.Sink == nil {
		return
	}
	if due == sum && sum.Total.Any() {
		if s.recent.deduct(e, &due); due.IsNothing() {
			return
		}
	}
	call := e.AsCall(due)
	call.Groups = log.groupsOf(node)
	s.nameByOpenSpans(log, e, &call.Attribution)
	if s.outbox == nil {
		s.outbox, _ = outboxes.Get().(*[]rules.Call)
	}
	*s.outbox = append(*s.outbox, call)
}

var outboxes = sync.Pool{New: func() any { return new([]rules.Call) }}

// maxInherited bounds the ancestors that a span takes its groups from.
const maxInherited = 1024

// groupsOf returns the values on span i, else those of its nearest ancestor that has one, else its resource's.
func (t *traceLog) groupsOf(i int32) (values group.Values) {
	resource := cmp.Or(t.nodes[i].origin, &noOrigin).Resource
	for range maxInherited {
		if values = values.Or(cmp.Or(t.nodes[i].origin, &noOrigin).Own); values.IsWhole() {
			break
		}
		if i = t.climb(i); i == tree.None {
			break
		}
	}
	return values.Or(resource)
}

var noOrigin Origin

// nameByOpenSpans takes the agent and the tool from ancestors that have not ended, if those are the nearest.
func (s *shard) nameByOpenSpans(log *traceLog, e *rules.Entry, to *rules.Attribution) {
	agentFound, toolFound := log.open == 0, log.open == 0
	for ; e != nil && (!agentFound || !toolFound); e = e.Parent {
		origin := &noOrigin
		if n := &log.nodes[s.view.nodeOf(e)]; n.state == open {
			origin = cmp.Or(n.origin, origin)
		}
		if !agentFound && origin.Agent != "" {
			to.Agent, agentFound = origin.Agent, true
		}
		if !toolFound && origin.Tool != "" {
			to.Tool, toolFound = origin.Tool, true
		}
		agentFound, toolFound = agentFound || e.Role == dialect.Agent && e.Agent != "", toolFound || e.Role == dialect.Tool
	}
}

// unlock releases the shard, and then tells the sink what has been counted.
func (s *shard) unlock() {
	calls := s.outbox
	s.outbox = nil
	if s.mu.Unlock(); calls == nil {
		return
	}
	s.opts.Sink.Count(*calls)
	clear(*calls)
	*calls = (*calls)[:0]
	outboxes.Put(calls)
}

// sweep counts what has waited long enough, and reports whether anything is left.
func (s *shard) sweep() (left bool) {
	now, step := s.now(), s.opts.SettleWithin/steps
	for log := s.open.oldest; log != nil; log = log.newer {
		if log.unsettled > 0 && now >= log.nextStep {
			s.takeStep(log)
			log.nextStep = now + step*9/10 // so that a sweep which is a little early takes it too
		}
		left = left || log.unsettled > 0
	}
	// Without starts, a trace only seems to be finished: other services may have more.
	for log := s.finished.newest; log != nil && log.touched >= s.sweptTo; log = log.older {
		if now-log.touched >= step {
			s.settleTrace(log, fresh)
		}
		left = left || log.unsettled > 0
	}
	s.sweptTo = now - step
	return left
}

func (s *shard) takeStep(log *traceLog) {
	anyRipe := false
	for p := int(log.unfolded); p < len(log.records); p++ {
		if r := &log.records[p]; r.stage != settled {
			r.stage++
			anyRipe = anyRipe || r.stage >= ripe
		}
	}
	if anyRipe {
		s.settleTrace(log, ripe)
	}
}

// expectSweep makes sure that one is coming.
func (t *Tracker) expectSweep() {
	if !t.sweepIsDue.Load() && !t.sweepIsDue.Swap(true) {
		t.alarm.ringIn(t.opts.SettleWithin / (steps * sweepsInStep))
	}
}

func (t *Tracker) sweepAll() {
	t.sweeping <- struct{}{}
	defer func() { <-t.sweeping }()
	t.sweepIsDue.Store(false)
	t.each(func(s *shard) {
		if s.sweep() {
			t.expectSweep()
		}
	})
}

// settleAll counts every span that has ended. It waits for a sweep that is handing over its calls.
func (t *Tracker) settleAll(ctx context.Context) error {
	if t.opts.Sink == nil {
		return nil
	}
	t.each(func(s *shard) {
		for log := s.open.oldest; log != nil; log = log.newer {
			s.settleTrace(log, fresh)
		}
		for log := s.finished.newest; log != nil && t.opts.EndsOnly && log.touched >= s.sweptTo; log = log.older {
			s.settleTrace(log, fresh)
		}
	})
	select {
	case t.sweeping <- struct{}{}:
		<-t.sweeping
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// SoFar returns what the ended spans of a trace count for, whether or not they have settled.
func (t *Tracker) SoFar(id trace.TraceID) figure.Figure {
	s := t.shardOf(&id)
	s.mu.Lock()
	defer s.unlock()
	log := s.lookup(&id)
	if log == nil {
		return figure.Figure{}
	}
	total, replaced := log.total, log.surplus.Total
	take := func(node int32, counts *figure.Figure) {
		counted := log.counted(node)
		total.Add(counts)
		replaced.Add(&counted.Total)
	}
	if log.mattersFrom(log.unfolded) {
		entries := s.judgeUnfolded(log)
		for i := range entries {
			if node := s.view.nodeOf(&entries[i]); log.isCurrent(node) {
				take(node, &entries[i].Counted)
			}
		}
		return total.Beyond(&replaced)
	}
	// The cheap test has cleared each of them, so they count for what they show.
	for p := int(log.unfolded); p < len(log.records); p++ {
		if r := &log.records[p]; log.nodes[r.node].record == int32(p) && log.isCurrent(r.node) {
			take(r.node, &r.Usage)
		}
	}
	return total.Beyond(&replaced)
}
