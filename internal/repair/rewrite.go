package repair

import (
	"slices"
	"strings"

	"go.opentelemetry.io/otel/attribute"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
)

// version is that of the format of repaired spans.
const version = 2

// Rewrite changes one span's attributes so that a backend takes the right figure from it.
type Rewrite struct {
	Target
	table *dialect.Table
	shown figure.Pair
	// whole is whether the span keeps all of its usage, maybe corrected.
	whole bool
	// hasGap is whether its total holds more than can be placed, and so must stay.
	hasGap bool
	// aggregated is the total of an agent that loses it.
	aggregated figure.Figure
	hasModel   bool
}

// Shows returns the input and output that the span of f has once it is at its target.
func (t *Target) Shows(f *dialect.Fact) figure.Pair {
	// An earlier repair may have known more, so usage is never put back.
	if t.AsItIs || f.Has(dialect.Repaired) && (t.Usage == f.Usage || t.Usage.Pair().Size() >= f.Standard.Size()) {
		return f.Flat()
	}
	return t.Usage.Pair()
}

// Plan returns the rewrite that brings the span of f to its target, or nil if it needs none.
func Plan(table *dialect.Table, f *dialect.Fact, t *Target) *Rewrite {
	keep := t.Shows(f)
	isRight := keep.Same(f.Standard) && (f.Has(dialect.Repaired) || keep.Same(f.Shown) && !f.Has(dialect.Invalid))
	hasWrongParts := t.IsVerified && !f.Has(dialect.Repaired) && keep.Same(f.Usage.Pair()) && f.Usage.Misstates(&t.Usage) != figure.Figure{}
	if t.AsItIs || isRight && !hasWrongParts {
		return Mark(f, t)
	}
	r := &Rewrite{Target: *t, table: table, shown: f.Shown, hasGap: f.Gap > 0, hasModel: f.Model != "" && f.Role != dialect.Tool}
	r.Lookalike = t.Lookalike && keep.Any()
	r.whole = keep.Any() && !f.Usage.Pair().Exceeds(keep) && !hasWrongParts || !f.Shown.Any()
	if !r.whole && (f.Role == dialect.Agent || f.Role == dialect.Workflow) {
		r.aggregated = f.Usage
	}
	return r
}

// Mark returns the rewrite that leaves the usage of f alone, and only warns a later repair. It is nil if none is due.
func Mark(f *dialect.Fact, t *Target) *Rewrite {
	if !t.Lookalike || f.Has(dialect.Lookalike) || !f.Flat().Any() {
		return nil
	}
	return &Rewrite{Target: Target{AsItIs: true, Lookalike: true}}
}

// Apply returns a repaired copy of list. Each original value stays, under its own
// key or under that key with [dialect.ReportedPrefix].
func (r *Rewrite) Apply(list []attribute.KeyValue) []attribute.KeyValue {
	if r.Lookalike && !has(list, dialect.LookalikeKey) {
		list = append(slices.Clip(list), dialect.LookalikeKey.Bool(true))
	}
	if r.AsItIs {
		return list
	}
	if has(list, dialect.RepairedKey) {
		list = dialect.Originals(list)
	}
	s := span{Rewrite: r, repaired: make([]attribute.KeyValue, 0, len(list)+8)}
	for i := range list {
		s.rewrite(&list[i])
	}
	s.addStandard()
	s.addForBackends(list)
	for i, key := range aggregatedKeys {
		s.addCount(key, r.aggregated[i])
	}
	return append(s.repaired, dialect.RepairedKey.Int(version))
}

var aggregatedKeys, reportedKeys = func() (aggregated, reported [figure.Counters]attribute.Key) {
	for i, key := range dialect.Standard {
		aggregated[i] = dialect.AggregatedPrefix + attribute.Key(strings.TrimPrefix(string(key), dialect.UsagePrefix))
		reported[i] = dialect.ReportedPrefix + key
	}
	return aggregated, reported
}()

// span is the attributes of one span, as far as they have been rewritten.
type span struct {
	*Rewrite
	repaired []attribute.KeyValue
	// spelt tells, for each counter, whether the span keeps it under gen_ai.usage.*.
	spelt [figure.Counters]bool
	// keepsOnTop is whether it keeps a count there that its input or output now holds.
	keepsOnTop bool
	// keepsResponse is whether it keeps usage inside the JSON of a response.
	keepsResponse bool
}

func (s *span) rewrite(kv *attribute.KeyValue) {
	use := s.table.UseOf(kv)
	if use == dialect.Unrelated {
		s.add(kv.Key, kv.Value)
		return
	}
	// A reader takes the standard keys of a repaired span to be the repair's.
	if i := slices.Index(dialect.Standard[:], kv.Key); i >= 0 {
		s.add(reportedKeys[i], kv.Value)
		return
	}
	value, stays := s.newValue(kv, use)
	if !stays || value != kv.Value {
		s.add(dialect.ReportedPrefix+kv.Key, kv.Value)
	}
	if !stays {
		return
	}
	s.add(kv.Key, value)
	s.keepsResponse = s.keepsResponse || use == dialect.ResponseJSON
	if strings.HasPrefix(string(kv.Key), dialect.UsagePrefix) {
		s.keepsOnTop = s.keepsOnTop || use == dialect.OnTopCount
		if use < figure.Counters {
			s.spelt[use] = true
		}
	}
}

// newValue returns what an attribute holds after the repair, and whether it stays at all.
func (s *span) newValue(kv *attribute.KeyValue, use dialect.Use) (attribute.Value, bool) {
	switch use {
	case dialect.Cost:
		return kv.Value, s.whole
	case dialect.UsageObject:
		return replaced(kv, s.table.Corrected(kv, s.correct)), s.whole
	case dialect.ResponseJSON:
		if s.whole {
			return kv.Value, true
		}
		return replaced(kv, s.table.WithoutUsage(kv)), true
	}
	count := dialect.CountIn(kv)
	if corrected := s.correct(use, count); corrected != count {
		return attribute.Int64Value(corrected.N()), corrected.OK()
	}
	isNaN := !count.OK() && use != dialect.PartCount
	return kv.Value, s.whole && !isNaN || count.OK() && s.isAWhole(use, count)
}

// replaced leaves a structured value as it is, unless its text has changed.
func replaced(kv *attribute.KeyValue, text string) attribute.Value {
	if text == kv.Value.String() {
		return kv.Value
	}
	return attribute.StringValue(text)
}

// isAWhole reports whether a count is the span's input, its output or their total.
// Another count that is spelt like those may be a part.
func (r *Rewrite) isAWhole(use dialect.Use, count figure.Count) bool {
	return use == figure.Input && count == r.shown.In || use == figure.Output && count == r.shown.Out ||
		use == dialect.TotalCount && count.N() >= r.shown.Size() && (!r.hasGap || !r.whole)
}

// correct returns what a count becomes.
func (r *Rewrite) correct(use dialect.Use, count figure.Count) figure.Count {
	switch {
	case !count.OK() || !r.isAWhole(use, count):
		return count
	case use == dialect.TotalCount:
		return r.Usage[figure.Input].Plus(r.Usage[figure.Output])
	}
	return r.Usage[use]
}

// addStandard writes what the span keeps under the conventions' keys. A detail that
// has another spelling there already would be added twice by some backends.
func (s *span) addStandard() {
	for i, key := range dialect.Standard {
		if i <= figure.Output || !s.spelt[i] || s.has(reportedKeys[i]) {
			s.addCount(key, s.Usage[i])
		}
	}
}

func (s *span) addCount(key attribute.Key, c figure.Count) {
	if c.OK() && !s.has(key) {
		s.add(key, attribute.Int64Value(c.N()))
	}
}

func (s *span) add(key attribute.Key, value attribute.Value) {
	s.repaired = append(s.repaired, attribute.KeyValue{Key: key, Value: value})
}

func (s *span) has(key attribute.Key) bool { return has(s.repaired, key) }

func has(list []attribute.KeyValue, key attribute.Key) bool {
	return slices.ContainsFunc(list, func(kv attribute.KeyValue) bool { return kv.Key == key })
}
