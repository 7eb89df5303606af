package genaiusageprocessor

import (
	"errors"
	"time"

	"go.opentelemetry.io/collector/component"

	"github.com/genaiusage/genaiusage/collector/internal/feed"
	"github.com/genaiusage/genaiusage/internal/settings"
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

type (
	// Ignore hides the findings of its Rule: all, or those that name one of its Scopes.
	Ignore = settings.Ignore
	// Keys has the fields of genaiusage.Keys.
	Keys = settings.Keys
)

func defaultConfig() component.Config {
	return &Config{Mode: ModeAnnotate, MaxSpans: feed.DefaultMaxSpans, IdleTimeout: feed.DefaultIdleTimeout}
}

func (c *Config) settings() feed.Settings {
	return feed.Settings{Strict: c.Strict, Ignore: c.Ignore, Keys: c.Keys, MaxSpans: c.MaxSpans, IdleTimeout: c.IdleTimeout}
}

// Validate names every setting that is wrong.
func (c *Config) Validate() error {
	var err error
	if c.Mode != ModeAnnotate && c.Mode != ModeRepair {
		err = errors.New("mode must be annotate or repair")
	}
	return errors.Join(err, c.settings().Validate())
}
