package live

import (
	"slices"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/finding"
	"github.com/genaiusage/genaiusage/internal/repair"
	"github.com/genaiusage/genaiusage/internal/rules"
)

// judge runs the rules on the span that is ending, those that have waited, and the
// records from a position on. It lets the spans leave that can, and reports what is new.
func (t *Tracker) judge(e *ending, from int32, waited []int32, out *Outcome) {
	v, log := &t.view, e.log
	v.clear()
	for _, i := range waited {
		v.addSpan(log, i)
	}
	v.addRecords(log, min(from, v.addSpan(log, e.node)))
	entries := v.judge(log).Entries
	for i := range entries {
		if entry := &entries[i]; v.nodeOf(entry) == e.node && log.mayRepeatFolded(entry.Fact) && entry.IsCall && len(entry.Records()) == 1 {
			t.joinFolded(log, entry, e.node)
		}
	}
	if t.opts.Repair {
		t.decide(e, entries, out)
	}
	isQuiet := true
	for i := range entries {
		isQuiet = !t.report(e, &entries[i], out) && isQuiet
	}
	if isQuiet {
		t.clearVerified(log, e.node)
	}
	if log.open == 0 && !t.opts.EndsOnly && t.opts.Sink != nil {
		t.settle(log, fresh) // the view has the whole trace, which spares judging it again
	}
	if t.opts.EndsOnly && out.Findings != nil {
		log.nodes[e.node].note().carried = out.Findings
	}
}

// report says what is new about one span of the view, and reports whether it breaks any rule.
func (t *Tracker) report(e *ending, entry *rules.Entry, out *Outcome) (breaks bool) {
	node := t.view.nodeOf(entry)
	n := &e.log.nodes[node]
	if matters := n.state == logged && (e.log.records[n.record].matters || t.opts.alwaysJudge); !matters && !e.log.isFoldedClaim(node) {
		return false
	}
	for f := range finding.Breaches(entry) {
		breaks = true
		if t.opts.Policy.Shows(f) && t.isTrusted(e, f) && !e.log.canWait(f) {
			t.sayOnce(e, f, out)
		}
	}
	return breaks
}

// canWait reports whether f is better said when more is known. It cannot wait once
// its span is about to be folded.
func (t *traceLog) canWait(f finding.Breach) bool {
	return f.IsProvisional() && !t.mustFold()
}

// isTrusted reports whether the view had what f depends on. Once that has been
// folded, a span is judged anew only for what the ending span does to it.
func (t *Tracker) isTrusted(e *ending, f finding.Breach) bool {
	i := t.view.nodeOf(f.Span)
	if n := &e.log.nodes[i]; n.state == logged && !e.log.records[n.record].stale {
		return true
	}
	if f.Rule == finding.NestedUsage {
		return e.log.isUnder(e.node, i)
	}
	return f.Related != nil && f.Related.Account != nil && t.view.nodeOf(f.Related) == e.node
}

// said is a finding that has been reported.
type said struct {
	rule       *finding.Rule
	verdict    string
	severity   finding.Severity
	unrepaired bool
}

// sayOnce reports f, unless the same has been said of its span.
func (t *Tracker) sayOnce(e *ending, f finding.Breach, out *Outcome) {
	log, exports := e.log, t.exports(e)
	now := said{rule: f.Rule, verdict: f.Verdict, severity: t.opts.Policy.Severity(f)}
	now.unrepaired = t.opts.Repair && f.Rule.Repairable && exports.IsOvertaken(f.Span)
	if before, ok := t.takeSaid(log, f); !ok || before != now {
		t.say(log, f, now.unrepaired, t.notesOf(log, f.Span).held, out)
	}
	notes := log.nodes[t.view.nodeOf(f.Span)].note()
	notes.said = append(notes.said, now)
}

// takeSaid removes and returns what has been said of f. That may have been said of
// another record of its call, before a better placed one came.
func (t *Tracker) takeSaid(log *traceLog, f finding.Breach) (said, bool) {
	if before, ok := t.notesOf(log, f.Span).take(f.Rule); ok || f.Span.Group == nil {
		return before, ok
	}
	for _, record := range f.Span.Group.Latest() {
		if _, holds := f.Rule.Check(record); holds {
			continue
		}
		if before, ok := t.notesOf(log, record).take(f.Rule); ok {
			return before, true
		}
	}
	return said{}, false
}

func (n *notes) take(rule *finding.Rule) (said, bool) {
	for i, before := range n.said {
		if before.rule == rule {
			n.said = slices.Delete(n.said, i, i+1)
			return before, true
		}
	}
	return said{}, false
}

func (t *Tracker) notesOf(log *traceLog, e *rules.Entry) *notes {
	return log.nodes[t.view.nodeOf(e)].read()
}

// say hands f to its own span if that is held, and otherwise to the one that is ending.
func (t *Tracker) say(log *traceLog, f finding.Breach, unrepaired bool, held *Held, out *Outcome) {
	t.stats.Findings++
	if !t.opts.WantsInfo && !t.opts.Policy.IsEvent(f) {
		return
	}
	detached := t.opts.Policy.Detach(f)
	detached.Unrepaired = unrepaired
	detached.Raised = log.hasRaised(&detached)
	if held != nil && held.span != nil {
		held.carry(&detached)
	} else {
		out.Findings, out.Host = append(out.Findings, detached), log.host
	}
}

func (t *traceLog) hasRaised(f *finding.Finding) bool {
	return slices.ContainsFunc(t.raised, func(m finding.Mark) bool { return m.States(f) })
}

// handAgain hands over the findings that span i left with when it came before.
func (t *traceLog) handAgain(i int32, out *Outcome) {
	for _, f := range t.nodes[i].read().carried {
		f.Raised = t.hasRaised(&f)
		out.Findings, out.Repeated = append(out.Findings, f), out.Repeated+1
	}
}

// repeat gives a span that comes again what it left with the first time.
func (t *Tracker) repeat(e *ending, fact *dialect.Fact, out *Outcome) {
	log, n := e.log, &e.log.nodes[e.node]
	log.handAgain(e.node, out)
	if fact == nil {
		return
	}
	again := *fact
	if t.opts.Repair && n.record != noRecord && log.fact(e.node).Shown == again.Shown && !log.wasRefused(e) {
		if rewrite := n.read().rewrite; rewrite != nil {
			out.Rewrite = repair.Plan(t.opts.Table, &again, &rewrite.Target)
		}
	}
	if f, ok := finding.SentAgain(log.id, log.index.IDs[e.node], &again); ok && t.opts.Policy.Shows(f) {
		t.say(log, f, t.opts.Repair, nil, out)
	}
}
