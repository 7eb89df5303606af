package genaiusageprocessor

import (
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/collector/component"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/finding"
	"github.com/genaiusage/genaiusage/internal/live"
)

// Mode says what the processor does to spans.
type Mode string

// The modes.
const (
	ModeAnnotate Mode = "annotate" // adds finding events
	ModeRepair   Mode = "repair"   // also rewrites usage, so that a flat sum is right
)

// Config configures the processor.
type Config struct {
	// Mode is annotate by default.
	Mode Mode `mapstructure:"mode"`
	// Strict makes any nesting, a missing call id and a space in a tool name errors.
	Strict bool `mapstructure:"strict"`
	// Ignore hides findings. It never changes a repair.
	Ignore []Ignore `mapstructure:"ignore"`
	// Keys adds a team's own spellings and habits.
	Keys Keys `mapstructure:"keys"`
	// MaxSpans caps the spans that are remembered. The default is 250,000.
	MaxSpans int `mapstructure:"max_spans"`
	// IdleTimeout is how long a trace is remembered after its last span. The
	// default is 15 minutes.
	IdleTimeout time.Duration `mapstructure:"idle_timeout"`
}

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
	CacheRead                []string `mapstructure:"cache_read"`
	CacheWrite               []string `mapstructure:"cache_write"`
	Reasoning                []string `mapstructure:"reasoning"`
	CacheExclusiveScopes     []string `mapstructure:"cache_exclusive_scopes"`
	CacheInclusiveScopes     []string `mapstructure:"cache_inclusive_scopes"`
	ReasoningExclusiveScopes []string `mapstructure:"reasoning_exclusive_scopes"`
	ReasoningInclusiveScopes []string `mapstructure:"reasoning_inclusive_scopes"`
}

func (k *Keys) custom() *dialect.Custom {
	return &dialect.Custom{
		Keys:      [...][]string{k.Input, k.Output, k.CacheRead, k.CacheWrite, k.Reasoning},
		Cache:     dialect.Declared{Outside: k.CacheExclusiveScopes, Inside: k.CacheInclusiveScopes},
		Reasoning: dialect.Declared{Outside: k.ReasoningExclusiveScopes, Inside: k.ReasoningInclusiveScopes},
	}
}

func defaultConfig() component.Config {
	return &Config{Mode: ModeAnnotate, MaxSpans: 250_000, IdleTimeout: 15 * time.Minute}
}

// Validate names every setting that is wrong.
func (c *Config) Validate() error {
	var errs []error
	if c.Mode != ModeAnnotate && c.Mode != ModeRepair {
		errs = append(errs, errors.New("mode must be annotate or repair"))
	}
	if c.MaxSpans < live.MinSpans {
		errs = append(errs, fmt.Errorf("max_spans must be at least %d", live.MinSpans))
	}
	if c.IdleTimeout < time.Millisecond {
		errs = append(errs, errors.New("idle_timeout must be a positive duration with a unit, such as 15m"))
	}
	for i, ignore := range c.Ignore {
		if err := finding.CheckRule(ignore.Rule); err != nil {
			errs = append(errs, fmt.Errorf("ignore[%d]: %w", i, err))
		}
	}
	return errors.Join(append(errs, c.Keys.custom().Validate())...)
}

func (c *Config) trackerOptions() live.Options {
	opts := live.Options{
		Table:  dialect.NewTable(*c.Keys.custom()),
		Policy: finding.Policy{Strict: c.Strict}, Repair: c.Mode == ModeRepair,
		MaxSpans: c.MaxSpans, IdleTimeout: c.IdleTimeout, EndsOnly: true, WantsInfo: true,
	}
	for _, ignore := range c.Ignore {
		opts.Policy.Ignored = append(opts.Policy.Ignored, finding.Ignore(ignore))
	}
	return opts
}
