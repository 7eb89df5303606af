// Package settings holds what the Collector's components and the command read from YAML,
// so that a team writes it once.
package settings

import (
	"errors"
	"fmt"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/finding"
)

// Ignore hides the findings of a rule: all, or those that name one of the scopes.
type Ignore struct {
	Rule   string   `mapstructure:"rule"`
	Scopes []string `mapstructure:"scopes"`
}

// Keys holds attribute keys for each counter, and the instrumentation scopes whose
// input leaves out cache or holds it, and whose output leaves out reasoning or holds it.
type Keys struct {
	Input                    []string `mapstructure:"input"`
	Output                   []string `mapstructure:"output"`
	CacheRead                []string `mapstructure:"cache_read" yaml:"cache_read"`
	CacheWrite               []string `mapstructure:"cache_write" yaml:"cache_write"`
	Reasoning                []string `mapstructure:"reasoning"`
	CacheExclusiveScopes     []string `mapstructure:"cache_exclusive_scopes" yaml:"cache_exclusive_scopes"`
	CacheInclusiveScopes     []string `mapstructure:"cache_inclusive_scopes" yaml:"cache_inclusive_scopes"`
	ReasoningExclusiveScopes []string `mapstructure:"reasoning_exclusive_scopes" yaml:"reasoning_exclusive_scopes"`
	ReasoningInclusiveScopes []string `mapstructure:"reasoning_inclusive_scopes" yaml:"reasoning_inclusive_scopes"`
}

// Custom returns k as the dialects take it.
func Custom(k *Keys) *dialect.Custom {
	return &dialect.Custom{
		Keys:      [...][]string{k.Input, k.Output, k.CacheRead, k.CacheWrite, k.Reasoning},
		Cache:     dialect.Declared{Outside: k.CacheExclusiveScopes, Inside: k.CacheInclusiveScopes},
		Reasoning: dialect.Declared{Outside: k.ReasoningExclusiveScopes, Inside: k.ReasoningInclusiveScopes},
	}
}

// Validate names every rule that is unknown, and all that is wrong with the keys.
func Validate(ignored []Ignore, keys *Keys) error {
	var errs []error
	for i, ignore := range ignored {
		if err := finding.CheckRule(ignore.Rule); err != nil {
			errs = append(errs, fmt.Errorf("ignore[%d]: %w", i, err))
		}
	}
	return errors.Join(append(errs, Custom(keys).Validate())...)
}
