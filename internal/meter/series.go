package meter

import (
	"strings"
	"sync"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/genaiusage/genaiusage/internal/group"
)

// DefaultMaxSeries is the metrics SDK's own default.
const DefaultMaxSeries = 2000

// series remembers sets of attributes, since making one costs more than adding to a counter.
type series struct {
	// limit counts the overflow series too.
	limit int

	mu       sync.RWMutex
	byValues map[string][]metric.AddOption
}

// overflow takes what has no room, under the attribute that the metrics SDK gives to that.
var overflow = []metric.AddOption{metric.WithAttributes(attribute.Bool("otel.metric.overflow", true))}

// of returns the series that has these values, and leaves out the empty ones.
func (s *series) of(keys []attribute.Key, values [4]string, groupKeys group.Keys, groups group.Values) []metric.AddOption {
	id := make([]byte, 0, 256)
	for _, list := range [...][]string{values[:], groups} {
		for _, value := range list {
			id = append(append(id, value...), 0xff) // which is in no UTF-8
		}
	}
	s.mu.RLock()
	found, isFull := s.byValues[string(id)], len(s.byValues)+1 >= s.limit
	s.mu.RUnlock()
	switch {
	case found != nil:
		return found
	case isFull:
		return overflow
	}
	var list []attribute.KeyValue
	for i, key := range keys {
		list = appendPresent(list, key, values[i])
	}
	for i, value := range groups {
		list = appendPresent(list, attribute.Key(groupKeys[i]), value)
	}
	return s.add(string(id), []metric.AddOption{metric.WithAttributes(list...)})
}

// appendPresent mends text that is not UTF-8, for which an exporter would refuse all the metrics.
func appendPresent(list []attribute.KeyValue, key attribute.Key, value string) []attribute.KeyValue {
	if value == "" {
		return list
	}
	return append(list, key.String(strings.ToValidUTF8(value, "\uFFFD")))
}

func (s *series) add(id string, set []metric.AddOption) []metric.AddOption {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byValues == nil {
		s.byValues = map[string][]metric.AddOption{}
	}
	if s.byValues[id] == nil && len(s.byValues)+1 >= s.limit {
		return overflow
	}
	s.byValues[id] = set
	return set
}
