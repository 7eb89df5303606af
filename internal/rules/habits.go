package rules

import (
	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
)

// Habits records which scopes were seen to leave cache out of input, or
// reasoning out of output, and on which models. The nil Habits is empty.
type Habits map[habitKey]dialect.Flags

type habitKey struct {
	scope string
	model dialect.ID
	seen  seenOn
}

// seenOn says what kind of span showed a habit.
type seenOn uint8

const (
	onCall seenOn = iota
	// onTotal says nothing of single calls, since a total may mix models.
	onTotal
	onAnyModel
)

func habitKeyOf(f *dialect.Fact) habitKey {
	if f.Role == dialect.Call || f.Role == dialect.None {
		return habitKey{f.Scope, f.Subject, onCall}
	}
	return habitKey{f.Scope, f.Subject, onTotal}
}

const provenHabit = dialect.CacheOutside | dialect.ReasoningOutside

// provenHabits returns what the numbers of f prove about its producer.
func provenHabits(f *dialect.Fact) dialect.Flags {
	if f.Role == dialect.Tool {
		return 0
	}
	return f.Flags & provenHabit
}

// Learn notes what f proves about its producer.
func (h *Habits) Learn(f *dialect.Fact) {
	proved := provenHabits(f)
	if proved == 0 {
		return
	}
	if *h == nil {
		*h = Habits{}
	}
	(*h)[habitKeyOf(f)] |= proved
	(*h)[habitKey{scope: f.Scope, seen: onAnyModel}] |= proved
}

const unsettled = dialect.CacheUnsettled | dialect.ReasoningUnsettled

// correct returns the usage of f with what its scope is known to leave out, and
// whether its input may still lack its cache.
func (h Habits) correct(f *dialect.Fact) (usage figure.Figure, cacheDoubt bool) {
	usage = f.Usage
	if len(h) == 0 || !f.Has(unsettled) {
		return usage, false
	}
	proved := h[habitKey{f.Scope, f.Subject, onCall}] | h[habitKeyOf(f)]
	if f.Has(dialect.ReasoningUnsettled) && proved&dialect.ReasoningOutside != 0 {
		usage[figure.Output] = usage[figure.Output].Plus(usage[figure.Reasoning])
	}
	if !f.Has(dialect.CacheUnsettled) {
		return usage, false
	}
	if proved&dialect.CacheOutside != 0 {
		usage[figure.Input] = usage[figure.Input].Plus(figure.Of(usage.Cache()))
		return usage, false
	}
	return usage, h[habitKey{scope: f.Scope, seen: onAnyModel}]&dialect.CacheOutside != 0
}

// mayLackCache reports whether nothing has settled that the input of e holds its cache.
func (e *Entry) mayLackCache() bool {
	return e.Has(dialect.CacheUnsettled) && e.Usage[figure.Input] == e.Fact.Usage[figure.Input]
}
