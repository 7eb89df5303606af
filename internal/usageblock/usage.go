// Package usageblock reads the usage blocks of providers. It knows nothing of spans or HTTP.
package usageblock

import (
	"slices"

	"github.com/genaiusage/genaiusage/internal/figure"
)

// Usage is what one model was billed for.
type Usage struct {
	// Model is the model that answered, as the provider named it.
	Model string
	// Tokens follows the conventions: input holds the cache, and output the reasoning.
	Tokens figure.Figure
	Parts  [Parts]figure.Count
}

// Part is something that has a rate of its own. Tokens of a part are also in [Usage.Tokens].
type Part uint8

// The parts.
const (
	CacheWrite1h Part = iota
	CacheWrite12h
	AudioInput
	AudioOutput
	AudioCacheRead
	ImageInput
	ImageOutput
	ImageCacheRead
	VideoInput
	VideoOutput
	// These count the uses of a hosted tool, and not tokens.
	WebSearches
	FileSearches
	// OtherTools are those whose fees the reply does not show enough to work out, such as making an image or running code.
	OtherTools
	Parts
)

// addByModel adds u to the element of its model, or appends it.
func addByModel(list []Usage, u *Usage) []Usage {
	i := slices.IndexFunc(list, func(other Usage) bool { return other.Model == u.Model })
	if i < 0 {
		return append(list, *u)
	}
	list[i].Add(u)
	return list
}

// Add adds the counts of other to u.
func (u *Usage) Add(other *Usage) {
	u.Tokens.Add(&other.Tokens)
	for i := range u.Parts {
		u.Parts[i] = u.Parts[i].Plus(other.Parts[i])
	}
}
