package genaiusageprocessor

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel/attribute"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/engine"
)

// appendAttributes converts the wanted attributes. Structured values become JSON.
func appendAttributes(list []attribute.KeyValue, from pcommon.Map, wanted func(string) bool) []attribute.KeyValue {
	for key, v := range from.All() {
		if !wanted(key) {
			continue
		}
		switch v.Type() {
		case pcommon.ValueTypeInt:
			list = append(list, attribute.Int64(key, v.Int()))
		case pcommon.ValueTypeDouble:
			list = append(list, attribute.Float64(key, v.Double()))
		default:
			list = append(list, attribute.String(key, v.AsString()))
		}
	}
	return list
}

// putAbsent adds those of list that are not there yet.
func putAbsent(to pcommon.Map, list []attribute.KeyValue) {
	to.EnsureCapacity(to.Len() + len(list))
	for _, kv := range list {
		v, exists := to.GetOrPutEmpty(string(kv.Key))
		switch {
		case exists:
		case kv.Value.Type() == attribute.INT64:
			v.SetInt(kv.Value.AsInt64())
		case kv.Value.Type() == attribute.BOOL:
			v.SetBool(kv.Value.AsBool())
		default:
			v.SetStr(kv.Value.AsString())
		}
	}
}

// rewrite applies a repair, if there is one.
func rewrite(attributes pcommon.Map, repair *dialect.Repair) {
	if repair == nil {
		return
	}
	moved := pcommon.NewMap()
	attributes.RemoveIf(func(key string, v pcommon.Value) bool {
		to := string(repair.Rename(attribute.Key(key)))
		if to != key && to != "" {
			v.CopyTo(moved.PutEmpty(to))
		}
		return to != key
	})
	for key, v := range moved.All() {
		v.CopyTo(attributes.PutEmpty(key))
	}
	putAbsent(attributes, repair.Added(nil))
}

// annotate adds findings to a span as events, and returns how many did not fit.
func annotate(s ptrace.Span, findings []engine.Finding) (dropped int) {
	var carried [][]attribute.KeyValue
	for _, e := range s.Events().All() {
		if e.Name() == engine.EventName {
			carried = append(carried, appendAttributes(nil, e.Attributes(), func(string) bool { return true }))
		}
	}
	raised, dropped := engine.Events(findings, carried)
	for _, f := range raised {
		e := s.Events().AppendEmpty()
		e.SetName(engine.EventName)
		e.SetTimestamp(s.EndTimestamp())
		putAbsent(e.Attributes(), f.Attributes())
	}
	return dropped
}
