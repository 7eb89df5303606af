package repair

import (
	"slices"
	"strings"

	"go.opentelemetry.io/otel/attribute"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
)

// version is that of the format of repaired spans.
const version = 1

var aggregatedKeys = func() (keys [figure.Counters]attribute.Key) {
	for i, key := range dialect.Standard {
		keys[i] = dialect.AggregatedPrefix + attribute.Key(strings.TrimPrefix(string(key), "gen_ai.usage."))
	}
	return keys
}()

// Rewrite changes one span's attributes so that a flat sum of the standard keys
// takes the right figure from it.
type Rewrite struct {
	table      *dialect.Table
	keep       figure.Figure
	aggregated figure.Figure
	moveAll    bool
	again      bool
}

// Plan returns the rewrite that makes the span of f show keep, or nil if it needs none.
func Plan(table *dialect.Table, f *dialect.Fact, keep *figure.Figure) *Rewrite {
	again, target := f.Has(dialect.Repaired), keep.Pair()
	changes := !target.Same(f.Shown) || f.Has(dialect.Invalid)
	switch {
	case isSettled(f, target):
		return nil
	case !again && !changes && target.Same(f.Standard) && (target.Any() || *keep == figure.Figure{}):
		return nil
	}
	r := &Rewrite{table: table, keep: *keep, again: again, moveAll: changes}
	wrapper := f.Role == dialect.Agent || f.Role == dialect.Workflow
	if wrapper && changes && !f.Has(dialect.Repaired|dialect.Aggregated) {
		r.aggregated = f.Usage
	}
	return r
}

// Rename returns the key that an attribute has after the repair, or nothing if
// the attribute is an earlier repair's and goes.
func (r *Rewrite) Rename(key attribute.Key) attribute.Key {
	standard := slices.Contains(dialect.Standard[:], key)
	if standard && r.again {
		return ""
	}
	if moved, isUsage := r.table.MovedKey(key); isUsage && (standard || r.moveAll) {
		return moved
	}
	return key
}

// Added appends the attributes that the repair writes. One that the span
// already has, after renaming, must be left as it is.
func (r *Rewrite) Added(list []attribute.KeyValue) []attribute.KeyValue {
	list = dialect.Append(list, &dialect.Standard, &r.keep)
	list = dialect.Append(list, &aggregatedKeys, &r.aggregated)
	return append(list, dialect.RepairedKey.Int(version))
}

// Apply returns a repaired copy of list.
func (r *Rewrite) Apply(list []attribute.KeyValue) []attribute.KeyValue {
	var buffer [2*figure.Counters + 1]attribute.KeyValue
	added := r.Added(buffer[:0])
	repaired := make([]attribute.KeyValue, 0, len(list)+len(added))
	for _, kv := range list {
		if kv.Key = r.Rename(kv.Key); kv.Key != "" {
			repaired = append(repaired, kv)
		}
	}
	for _, kv := range added {
		if !slices.ContainsFunc(repaired, func(has attribute.KeyValue) bool { return has.Key == kv.Key }) {
			repaired = append(repaired, kv)
		}
	}
	return repaired
}

// Leaves returns the usage that the span of f has after the plan for keep.
func Leaves(f *dialect.Fact, keep figure.Figure) figure.Figure {
	if isSettled(f, keep.Pair()) && !keep.Pair().Same(f.Standard) {
		return f.Standard.Figure()
	}
	return keep
}

// isSettled reports whether an earlier repair has left the span no more than
// target. That repair may have known more, so usage is never put back.
func isSettled(f *dialect.Fact, target figure.Pair) bool {
	return f.Has(dialect.Repaired) && target.Size() >= f.Standard.Size()
}
