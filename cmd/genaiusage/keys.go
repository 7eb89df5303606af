package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/genaiusage/genaiusage/internal/spelling"
)

// seenKeys remembers the keys of the attributes that were read. It is safe for concurrent use.
type seenKeys struct {
	mu   sync.Mutex
	keys map[string]bool
	// hasResource is whether any span has had one. Only the loader sets it.
	hasResource bool
}

const maxKeys, maxKeyLength = 10_000, 200

// noting returns a filter that also notes each key.
func (s *seenKeys) noting(keep func(string) bool) func(string) bool {
	s.keys = map[string]bool{}
	return func(key string) bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		kept := keep(key)
		if !s.keys[key] && len(s.keys) < maxKeys && len(key) < maxKeyLength {
			s.keys[strings.Clone(key)] = true
		}
		return kept
	}
}

// missing returns a message for each of the wanted keys that no call has.
func (s *seenKeys) missing(wanted []string, breakdowns []*breakdown, hasLedgers bool) (messages []string) {
	for _, key := range wanted {
		switch {
		case slices.ContainsFunc(breakdowns, func(b *breakdown) bool { return b.hasValue(key) }):
		case hasLedgers:
			messages = append(messages, fmt.Sprintf("No call has the attribute %q. A ledger has only those that its writer grouped by.", key))
		case s.keys[key]:
			messages = append(messages, fmt.Sprintf("The attribute %q is on no model call, nor on an ancestor or the resource of one.", key))
		default:
			known := slices.AppendSeq(slices.Collect(maps.Keys(s.keys)), maps.Keys(dimensions))
			messages = append(messages, fmt.Sprintf("No span has the attribute %q. The nearest key is %q.", key, nearest(key, known)))
		}
	}
	lacksService := slices.ContainsFunc(breakdowns, func(b *breakdown) bool { return slices.Contains(b.keys, "service") })
	if !s.hasResource && !hasLedgers && (messages != nil || lacksService) {
		messages = append(messages, "These spans have no resource, so they lack the service and its attributes. Phoenix's exports leave it out.")
	}
	return messages
}

// nearest prefers a key that holds the whole of the wanted one, as app.tenant.id holds tenant.
func nearest(wanted string, keys []string) string {
	dotted := strings.NewReplacer("_", ".", "-", ".")
	wanted = dotted.Replace(strings.ToLower(wanted[:min(len(wanted), maxKeyLength)]))
	remoteness := func(key string) int {
		key = dotted.Replace(strings.ToLower(key))
		if strings.Contains(key, wanted) {
			return len(key) - maxKeyLength
		}
		return spelling.Edits(wanted, key)
	}
	return slices.MinFunc(keys, func(a, b string) int { return cmp.Or(cmp.Compare(remoteness(a), remoteness(b)), cmp.Compare(a, b)) })
}
