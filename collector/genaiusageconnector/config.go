package genaiusageconnector

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"go.opentelemetry.io/collector/component"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/collector/internal/feed"
	"github.com/genaiusage/genaiusage/internal/live"
	"github.com/genaiusage/genaiusage/internal/meter"
	"github.com/genaiusage/genaiusage/internal/settings"
	"github.com/genaiusage/genaiusage/internal/tariff"
	"github.com/genaiusage/genaiusage/price"
)

// Config configures the connector.
type Config struct {
	// GroupBy names the attributes that the counters have besides the provider, the model and
	// the agent. Each is taken from a call, its ancestors or its resource. The default is service.name.
	GroupBy []string `mapstructure:"group_by"`
	// Prices is builtin, which is the default, none, or the path of a file with a team's own rates.
	Prices string `mapstructure:"prices"`
	// MaxSeries bounds the series of each counter. When they run short, those that have been
	// idle for IdleTimeout are freed. The default is 2,000.
	MaxSeries int `mapstructure:"max_series"`
	// SettleWithin is how long a call may wait for the rest of its trace. The default is a minute.
	SettleWithin time.Duration `mapstructure:"settle_within"`
	// MetricsFlushInterval is how often the counters are sent on. The default is 15 seconds.
	MetricsFlushInterval time.Duration `mapstructure:"metrics_flush_interval"`

	// The rest are as in the processor.
	Strict      bool          `mapstructure:"strict"`
	Ignore      []Ignore      `mapstructure:"ignore"`
	Keys        Keys          `mapstructure:"keys"`
	MaxSpans    int           `mapstructure:"max_spans"`
	IdleTimeout time.Duration `mapstructure:"idle_timeout"`
}

type (
	// Ignore is as in the processor.
	Ignore = settings.Ignore
	// Keys is as in the processor.
	Keys = settings.Keys
)

func defaultConfig() component.Config {
	return &Config{
		GroupBy: []string{"service.name"}, Prices: builtinPrices, MaxSeries: meter.DefaultMaxSeries,
		SettleWithin: live.DefaultSettleWithin, MetricsFlushInterval: 15 * time.Second,
		MaxSpans: feed.DefaultMaxSpans, IdleTimeout: feed.DefaultIdleTimeout,
	}
}

func (c *Config) settings() feed.Settings {
	return feed.Settings{Strict: c.Strict, Ignore: c.Ignore, Keys: c.Keys, MaxSpans: c.MaxSpans, IdleTimeout: c.IdleTimeout}
}

// counting returns the options of a tracker that hands its calls to sink.
func (c *Config) counting(sink live.Sink) (opts live.Options, err error) {
	opts = c.settings().Options()
	opts.Sink, opts.SettleWithin, opts.Grouped = sink, c.SettleWithin, len(c.GroupBy) > 0
	opts.Tariff, err = c.tariff()
	if err != nil {
		return opts, fmt.Errorf("genai_usage: %w", err)
	}
	return opts, nil
}

const builtinPrices, noPrices = "builtin", "none"

func (c *Config) tariff() (tariff.Tariff, error) {
	table := price.Builtin()
	switch c.Prices {
	case noPrices, "":
		return nil, nil
	case builtinPrices:
	default:
		var err error
		if table, err = price.LoadFile(c.Prices); err != nil {
			return nil, err
		}
	}
	return func(charge tariff.Charge) (float64, bool) { return table.Price(genaiusage.Charge(charge)) }, nil
}

// Validate names every setting that is wrong.
func (c *Config) Validate() error {
	var errs []error
	if slices.Contains(c.GroupBy, "") {
		errs = append(errs, errors.New("group_by has an empty key"))
	}
	if c.MaxSeries < 2 {
		errs = append(errs, errors.New("max_series must be at least 2"))
	}
	if c.SettleWithin < time.Second {
		errs = append(errs, errors.New("settle_within must be at least 1s"))
	}
	if c.MetricsFlushInterval < time.Millisecond {
		errs = append(errs, errors.New("metrics_flush_interval must be a positive duration with a unit, such as 15s"))
	}
	_, err := c.tariff()
	return errors.Join(append(errs, err, c.settings().Validate())...)
}
