// Package recent has a map that forgets its older entries.
package recent

// Map holds the latest entries: at least Limit of them, and at most twice that. The zero Map is empty.
type Map[K comparable, V any] struct {
	Limit        int
	newer, older map[K]V
}

// Put adds an entry, or makes it the latest.
func (m *Map[K, V]) Put(key K, value V) {
	if m.newer == nil || len(m.newer) >= m.Limit {
		m.newer, m.older = map[K]V{}, m.newer
	}
	m.newer[key] = value
}

// Get returns the zero value for a key that m does not have.
func (m *Map[K, V]) Get(key K) V {
	if value, ok := m.newer[key]; ok {
		return value
	}
	return m.older[key]
}

// Delete forgets a key.
func (m *Map[K, V]) Delete(key K) {
	delete(m.newer, key)
	delete(m.older, key)
}
