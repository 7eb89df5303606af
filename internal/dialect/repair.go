package dialect

import (
	"slices"
	"strings"

	"go.opentelemetry.io/otel/attribute"

	"github.com/genaiusage/genaiusage/internal/figure"
)

const (
	reportedPrefix   = "genaiusage.reported."
	aggregatedPrefix = "gen_ai.aggregated_usage."
)

// repairedKey marks a span whose standard keys a repair wrote. Its value is the
// version of the format.
const repairedKey attribute.Key = "genaiusage.repaired"

const repairVersion = 1

var aggregatedKeys = func() (keys [figure.Counters]attribute.Key) {
	for i, key := range Standard {
		keys[i] = aggregatedPrefix + key[len("gen_ai.usage."):]
	}
	return keys
}()

// Repair rewrites one span's attributes so that a flat sum of the standard
// keys takes the right figure from it.
type Repair struct {
	table      *Table
	keep       figure.Figure
	aggregated figure.Figure
	moveAll    bool
	again      bool
}

// Plan returns the repair that makes the span of r show keep, or nil if it
// needs none.
func (t *Table) Plan(r *Reading, keep *figure.Figure) *Repair {
	again := r.Flags&Repaired != 0
	target := keep.Pair()
	switch {
	case again && target.Size() >= r.standard.Size():
		// An earlier repair may have known more: never put usage back.
		return nil
	case !again && target.Same(r.Shown) && target.Same(r.standard) && r.Flags&Invalid == 0 &&
		(target.Any() || *keep == figure.Figure{}):
		return nil
	}
	p := &Repair{table: t, keep: *keep, again: again, moveAll: !target.Same(r.Shown) || r.Flags&Invalid != 0}
	wrapper := r.Role == Agent || r.Role == Workflow
	if wrapper && p.moveAll && !again && r.Flags&Aggregated == 0 {
		p.aggregated = r.Usage
	}
	return p
}

// Rename returns the key that an attribute has after the repair, or nothing if
// the attribute is an earlier repair's and goes.
func (p *Repair) Rename(key attribute.Key) attribute.Key {
	e := p.table.lookup(key)
	switch {
	case e != nil && e.standard && p.again:
		return ""
	case e != nil && e.field.isUsage() && !e.reported && (e.standard || p.moveAll):
		return e.moved
	case e == nil && p.moveAll && isUsageDetail(string(key)):
		return reportedPrefix + key
	}
	return key
}

func isUsageDetail(key string) bool {
	for _, prefix := range usagePrefixes {
		if strings.HasPrefix(key, prefix) {
			return strings.Contains(key, "oken")
		}
	}
	return false
}

// Added appends the attributes that the repair writes. One that the span
// already has, after renaming, must be left as it is.
func (p *Repair) Added(list []attribute.KeyValue) []attribute.KeyValue {
	list = Append(list, &Standard, &p.keep)
	list = Append(list, &aggregatedKeys, &p.aggregated)
	return append(list, repairedKey.Int(repairVersion))
}

// Apply returns a repaired copy of list.
func (p *Repair) Apply(list []attribute.KeyValue) []attribute.KeyValue {
	var buffer [2*figure.Counters + 1]attribute.KeyValue
	added := p.Added(buffer[:0])
	repaired := make([]attribute.KeyValue, 0, len(list)+len(added))
	for _, kv := range list {
		if kv.Key = p.Rename(kv.Key); kv.Key != "" {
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

// Append appends the counters of f that are present, under the given keys.
func Append(list []attribute.KeyValue, keys *[figure.Counters]attribute.Key, f *figure.Figure) []attribute.KeyValue {
	for i, c := range f {
		if c.OK() {
			list = append(list, keys[i].Int64(c.N()))
		}
	}
	return list
}
