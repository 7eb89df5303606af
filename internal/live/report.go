package live

import (
	"slices"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/finding"
	"github.com/genaiusage/genaiusage/internal/repair"
	"github.com/genaiusage/genaiusage/internal/rules"
)

// judge runs the rules on the span that is ending and on the records from a
// position on, lets the spans leave that can, and reports what is new.
func (s *shard) judge(e ending, from int32, out *Outcome) {
	v, log := &s.view, e.log
	v.clear()
	v.addRecords(log, min(from, v.addSpan(log, e.node)), int32(len(log.records)))
	entries := v.judge(log).Entries
	if s.opts.Repair {
		s.decide(e, entries, out)
	}
	for i := range entries {
		s.report(e, &entries[i], out)
	}
	if s.opts.EndsOnly && out.Findings != nil {
		log.nodes[e.node].note().carried = out.Findings
	}
}

// report says what is new about one span of the view.
func (s *shard) report(e ending, entry *rules.Entry, out *Outcome) {
	if node := s.view.nodeOf(entry); e.log.nodes[node].state != logged && !e.log.isFoldedClaim(node) {
		return
	}
	for f := range entry.Findings() {
		if s.opts.Policy.Shows(f) && s.isTrusted(e, f) {
			s.sayOnce(e.log, f, out)
		}
	}
}

// isTrusted reports whether the view had what f depends on. Once that has been
// folded, a span is judged anew only for what the ending span does to it.
func (s *shard) isTrusted(e ending, f rules.Finding) bool {
	i := s.view.nodeOf(f.Span)
	if n := &e.log.nodes[i]; n.state == logged && !e.log.records[n.record].stale {
		return true
	}
	if f.Rule == rules.NestedUsage {
		return e.log.isUnder(e.node, i)
	}
	return f.Related != nil && f.Related.Account != nil && s.view.nodeOf(f.Related) == e.node
}

// said is a finding that has been reported.
type said struct {
	rule       *rules.Rule
	verdict    string
	severity   rules.Severity
	unrepaired bool
}

// sayOnce reports f, unless the same has been said of its span.
func (s *shard) sayOnce(log *traceLog, f rules.Finding, out *Outcome) {
	now := said{rule: f.Rule, verdict: f.Verdict, severity: s.opts.Policy.Severity(f)}
	now.unrepaired = s.opts.Repair && f.Rule.Repairable && repair.IsOvertaken(f.Span, s.exported(log), s.opts.Policy.Strict)
	notes := log.nodes[s.view.nodeOf(f.Span)].note()
	switch i := slices.IndexFunc(notes.said, func(before said) bool { return before.rule == f.Rule }); {
	case i < 0:
		notes.said = append(notes.said, now)
	case notes.said[i] == now:
		return
	default:
		notes.said[i] = now
	}
	s.say(log, f, now.unrepaired, notes.held, out)
}

// say hands f to its own span if that is held, and otherwise to the one that is ending.
func (s *shard) say(log *traceLog, f rules.Finding, unrepaired bool, held *Held, out *Outcome) {
	s.stats.Findings++
	if !s.opts.WantsInfo && !finding.IsEvent(f.Rule, s.opts.Policy.Severity(f)) {
		return
	}
	detached := s.opts.Policy.Detach(f)
	if detached.Unrepaired = unrepaired; held == nil || !held.carry(&detached) {
		out.Findings, out.Host = append(out.Findings, detached), log.host
	}
}

// repeat gives a span that comes again what it left with the first time.
func (s *shard) repeat(e ending, fact *dialect.Fact, out *Outcome) {
	out.Again = true
	if fact == nil {
		return
	}
	again, notes := *fact, e.log.nodes[e.node].read()
	if s.opts.Repair {
		keep := again.Usage
		if notes.kept != nil && e.log.fact(e.node).Shown == again.Shown {
			keep = *notes.kept
		}
		out.Rewrite = repair.Plan(s.opts.Table, &again, &keep)
	}
	out.Findings = slices.Clone(notes.carried)
	if f, ok := rules.SentAgain(e.log.id, e.log.index.IDs[e.node], &again); ok && s.opts.Policy.Shows(f) {
		s.say(e.log, f, s.opts.Repair, nil, out)
	}
}
