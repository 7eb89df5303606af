package price

import (
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/usageblock"
)

// schedule lists a model's standard rates. The last that applies at a time wins, or else the first.
type schedule []period

type period struct {
	Constraint struct {
		StartDate day   `json:"start_date"`
		StartTime clock `json:"start_time"`
		EndTime   clock `json:"end_time"`
	}
	Prices rates
}

func (s *schedule) UnmarshalJSON(text []byte) error {
	if text[0] == '[' {
		return json.Unmarshal(text, (*[]period)(s))
	}
	*s = make(schedule, 1)
	return json.Unmarshal(text, &(*s)[0].Prices)
}

func (s schedule) at(t time.Time) *rates {
	for i := range slices.Backward(s) {
		if s[i].appliesAt(t) {
			return &s[i].Prices
		}
	}
	if len(s) == 0 {
		return new(rates)
	}
	return &s[0].Prices
}

// variant has the rates that differ at a tier or a speed. The first that applies at a time wins.
type variant struct {
	When map[string]string
	period
	// isWhole is set for a row of a team's CSV, where a blank is not the standard rate.
	isWhole bool
}

// condition is an entry of [variant.When].
type condition struct{ key, value string }

func conditionOfTier(tier string) condition {
	if tier == usageblock.Batch {
		return condition{"processing", tier}
	}
	return condition{"service_tier", tier}
}

// ratesFor returns the rates at the time, the tier and the speed of a charge, if the model has them.
func (m *model) ratesFor(c *genaiusage.Charge) (*rates, bool) {
	standard := m.Prices.at(c.At)
	switch {
	case c.Tier == "" && c.Speed == "":
		return standard, len(m.Prices) > 0
	case c.Speed == "":
		return m.ratesIf(conditionOfTier(c.Tier), c.At)
	case c.Tier == "":
		return m.ratesIf(condition{"speed", c.Speed}, c.At)
	}
	return nil, false
}

func (m *model) ratesIf(when condition, t time.Time) (*rates, bool) {
	var found rates
	var earliest *variant
	for i := range m.Variants {
		if v := &m.Variants[i]; len(v.When) == 1 && v.When[when.key] == when.value {
			if v.isWhole {
				return &v.Prices, true
			}
			earliest = v
			if v.appliesAt(t) {
				found.fill(&v.Prices)
			}
		}
	}
	standard := m.Prices.at(t)
	// genai-prices dates a tier from the day on which it was first checked. It holds before that, as long as the standard rates did.
	if found == (rates{}) && earliest != nil && earliest.Constraint.StartTime == earliest.Constraint.EndTime && standard == m.Prices.at(time.Time(earliest.Constraint.StartDate)) {
		found = earliest.Prices
	}
	ok := found != rates{}
	found.fill(standard)
	return &found, ok
}

func (p *period) appliesAt(t time.Time) bool {
	c := &p.Constraint
	if c.StartTime == c.EndTime {
		return !t.Before(time.Time(c.StartDate))
	}
	now := clockOf(t)
	if c.StartTime < c.EndTime {
		return c.StartTime <= now && now < c.EndTime
	}
	return c.StartTime <= now || now < c.EndTime
}

type day time.Time

func (d *day) UnmarshalText(text []byte) error {
	t, err := time.Parse(time.DateOnly, string(text))
	*d = day(t)
	return err
}

// clock is a time of day in UTC.
type clock time.Duration

func clockOf(t time.Time) clock { return clock(t.Sub(t.Truncate(24 * time.Hour))) }

func (c *clock) UnmarshalText(text []byte) error {
	for _, layout := range []string{"15:04:05Z07:00", time.TimeOnly} {
		if t, err := time.Parse(layout, string(text)); err == nil {
			*c = clockOf(t.AddDate(2000, 0, 0))
			return nil
		}
	}
	return errors.New(string(text) + " is no time of day")
}
