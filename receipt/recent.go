package receipt

import (
	"sync"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/recent"
)

// memo remembers a value for each of the latest texts, and keeps none of those. The zero memo is empty.
type memo[V any] struct {
	mu     sync.Mutex
	values recent.Map[dialect.ID, V]
}

const memoLimit = 4096

// put passes over an empty text, which stands for nothing.
func (m *memo[V]) put(text string, value V) {
	if text == "" {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.values.Limit = memoLimit
	m.values.Put(dialect.IDOf(text), value)
}

func (m *memo[V]) get(text string) V {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.values.Get(dialect.IDOf(text))
}
