package price_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"math"
	"os"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/price"
)

var calls = flag.String("calls", "", "calls that the calculator of genai-prices has priced, as scripts/prices writes them")

// calculated is a line of that file.
type calculated struct {
	Provider, Model, Kind string
	At                    time.Time
	USD                   float64
	ByToken               bool `json:"by_token"`
	HasTier               bool `json:"has_tier"`
	Processing, Speed     string
	Tier                  string `json:"service_tier"`
}

func (c *calculated) charge(line []byte) genaiusage.Charge {
	n := func(key string) int64 { return gjson.GetBytes(line, key).Int() }
	return genaiusage.Charge{
		Provider: c.Provider, Model: c.Model, At: c.At, Tier: c.Processing + c.Tier, Speed: c.Speed,
		Input: n("input_tokens"), Output: n("output_tokens"), Reasoning: n("output_reasoning_tokens"),
		CacheRead: n("cache_read_tokens"), CacheWrite: n("cache_write_tokens"), LongCacheWrite: n("cache_write_1h_tokens"),
		AudioInput: n("input_audio_tokens"), AudioOutput: n("output_audio_tokens"), AudioCacheRead: n("cache_audio_read_tokens"),
		ImageInput: n("input_image_tokens"), ImageOutput: n("output_image_tokens"), ImageCacheRead: n("cache_image_read_tokens"),
		VideoInput: n("input_video_tokens"), VideoOutput: n("output_video_tokens"),
		WebSearches: n("web_searches"), FileSearches: n("storage_searches"),
	}
}

// share counts the calls of some kind, and those of them that are priced.
type share struct{ all, priced int }

func (s *share) add(isPriced bool) {
	s.all++
	if isPriced {
		s.priced++
	}
}

// The calculator takes a part that has no rate for text, and a tier that has none for the standard one. We call those unpriced.
func TestCostAgreesWithTheCalculatorOfGenAIPrices(t *testing.T) {
	if *calls == "" {
		t.Skip("needs -calls")
	}
	text, err := os.ReadFile(*calls)
	if err != nil {
		t.Fatal(err)
	}
	var all, entries, tiers share
	for line := range bytes.Lines(text) {
		var c calculated
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		charge := c.charge(line)
		usd, ok := price.Builtin().Price(charge)
		if ok && (!c.HasTier || math.Abs(usd-c.USD) > 1e-6) {
			t.Errorf("$%v for %s", usd, line)
		}
		all.add(ok)
		switch isStandard := charge.Tier+charge.Speed == ""; {
		case c.Kind != "text" || !c.ByToken:
		case isStandard:
			entries.add(ok)
		case c.HasTier:
			tiers.add(ok)
		}
	}
	t.Logf("priced: %+v of the calls, %+v of the entries that are billed by the token, %+v of their tiers", all, entries, tiers)
	if entries.all < 2000 || entries.priced*100 < entries.all*95 || tiers.priced*100 < tiers.all*95 {
		t.Error("that is too few")
	}
}
