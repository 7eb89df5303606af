// Package usageblock reads the usage blocks of providers. It knows nothing of spans or HTTP.
package usageblock

import "github.com/genaiusage/genaiusage/internal/figure"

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
	// WebSearches counts requests, and not tokens.
	WebSearches
	Parts
)
