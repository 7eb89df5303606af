package tariff

import (
	"time"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/match"
	"github.com/genaiusage/genaiusage/internal/usageblock"
)

// Charge has the fields of genaiusage.Charge, so that one converts to the other.
type Charge struct {
	Provider, Model                  string
	At                               time.Time
	Input, Output                    int64
	CacheRead, CacheWrite, Reasoning int64
	LongCacheWrite                   int64
	AudioInput, AudioOutput          int64
	IsTotal                          bool

	Host                           string
	Tier, Speed, Region            string
	HalfDayCacheWrite              int64
	ImageInput, ImageOutput        int64
	VideoInput, VideoOutput        int64
	AudioCacheRead, ImageCacheRead int64
	WebSearches, FileSearches      int64
	OtherToolUses                  int64
}

// ChargeOf returns the charge for some usage of c.
func ChargeOf(c *match.Call, u *figure.Figure, terms *dialect.Terms) Charge {
	charge := Charge{
		Provider: c.Provider, Model: c.Model, Host: c.Host, IsTotal: !c.IsOneCall || c.IsSum,
		Input: u[figure.Input].N(), Output: u[figure.Output].N(),
		CacheRead: u[figure.CacheRead].N(), CacheWrite: u[figure.CacheWrite].N(), Reasoning: u[figure.Reasoning].N(),
		Tier: terms.Tier, Speed: terms.Speed, Region: terms.Region,
	}
	charge.At, _ = c.Times()
	for part, count := range charge.Parts() {
		*count = terms.Parts[part].N()
	}
	return charge
}

// Parts returns the field of each part that has a rate of its own.
func (c *Charge) Parts() [usageblock.Parts]*int64 {
	return [...]*int64{
		usageblock.CacheWrite1h: &c.LongCacheWrite, usageblock.CacheWrite12h: &c.HalfDayCacheWrite,
		usageblock.AudioInput: &c.AudioInput, usageblock.AudioOutput: &c.AudioOutput, usageblock.AudioCacheRead: &c.AudioCacheRead,
		usageblock.ImageInput: &c.ImageInput, usageblock.ImageOutput: &c.ImageOutput, usageblock.ImageCacheRead: &c.ImageCacheRead,
		usageblock.VideoInput: &c.VideoInput, usageblock.VideoOutput: &c.VideoOutput,
		usageblock.WebSearches: &c.WebSearches, usageblock.FileSearches: &c.FileSearches, usageblock.OtherTools: &c.OtherToolUses,
	}
}

func (c Charge) withoutOtherTools() Charge {
	c.OtherToolUses = 0
	return c
}

func (c Charge) withoutFees() Charge {
	c.WebSearches, c.FileSearches, c.OtherToolUses = 0, 0, 0
	return c
}

// withoutParts leaves only the text, and the cache of the usual lifetime.
func (c Charge) withoutParts() Charge {
	long := min(c.LongCacheWrite+c.HalfDayCacheWrite, c.CacheWrite)
	c.Input = max(c.Input-long-c.AudioInput-c.ImageInput-c.VideoInput, 0)
	c.Output = max(c.Output-c.AudioOutput-c.ImageOutput-c.VideoOutput, 0)
	c.CacheRead, c.CacheWrite = max(c.CacheRead-c.AudioCacheRead-c.ImageCacheRead, 0), c.CacheWrite-long
	for _, count := range c.Parts() {
		*count = 0
	}
	return c
}
