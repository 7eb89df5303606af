package receipt

import (
	"slices"
	"sync"

	"github.com/genaiusage/genaiusage/internal/dialect"
)

// recentIDs remembers the latest responses that were begun in the background and do not say so
// when they are fetched, as Gemini's interactions do not. The zero recentIDs is empty.
type recentIDs struct {
	mu  sync.Mutex
	ids []dialect.ID
}

const maxRecentIDs = 4096

func (r *recentIDs) add(id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.ids) == maxRecentIDs {
		r.ids = r.ids[1:]
	}
	r.ids = append(r.ids, dialect.IDOf(id))
}

func (r *recentIDs) has(id string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.ids, dialect.IDOf(id).Matches)
}
