package engine

import (
	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
)

// habits records which scopes were seen to leave cache out of input, or
// reasoning out of output, and on which models.
type habits map[habitKey]dialect.Flags

type habitKey struct {
	scope string
	model uint64
	total bool // proved by a wrapper, whose figure may be of several models
}

// anyModel is no hash, because hashes are odd.
const anyModel = 2

func (n *node) isTotal() bool { return n.role != dialect.Call && n.role != dialect.None }

// learn notes what n proves about its producer.
func (h *habits) learn(n *node) {
	proved := n.flags & (dialect.CacheOutside | dialect.ReasoningOutside)
	if proved == 0 || n.role == dialect.Tool {
		return
	}
	if *h == nil {
		*h = habits{}
	}
	(*h)[habitKey{n.Scope, n.subject, n.isTotal()}] |= proved
	(*h)[habitKey{n.Scope, anyModel, false}] |= proved
}

// apply settles what the numbers of n left open.
func (h habits) apply(n *node) {
	if len(h) == 0 || !n.has(dialect.CacheOpen|dialect.ReasoningOpen) {
		return
	}
	proved, u := h[habitKey{n.Scope, n.subject, false}]|h[habitKey{n.Scope, n.subject, n.isTotal()}], &n.usage
	if n.has(dialect.ReasoningOpen) && proved&dialect.ReasoningOutside != 0 {
		u[figure.Output] = u[figure.Output].Plus(u[figure.Reasoning])
		n.flags &^= dialect.ReasoningOpen
	}
	switch {
	case !n.has(dialect.CacheOpen):
	case proved&dialect.CacheOutside != 0:
		u[figure.Input] = u[figure.Input].Plus(figure.Of(u.Cache()))
		n.flags &^= dialect.CacheOpen
	case h[habitKey{n.Scope, anyModel, false}]&dialect.CacheOutside != 0:
		n.state |= cacheDoubt
	}
}
