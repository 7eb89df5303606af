package price

import (
	"cmp"
	"regexp"

	"github.com/genaiusage/genaiusage"
)

// sum adds up the parts of one charge.
type sum struct {
	// size is the input that sets the step of each rate.
	size int64
	usd  float64
	// lacksRate is whether a part has none.
	lacksRate bool
}

// take prices as much of a part as its whole still has, and returns that.
func (s *sum) take(whole *int64, part int64, r *rate) int64 {
	part = min(max(part, 0), *whole)
	*whole -= part
	s.add(part, r, 1e6)
	return part
}

func (s *sum) add(count int64, r *rate, per float64) {
	switch {
	case count <= 0:
	case r == nil:
		s.lacksRate = true
	default:
		s.usd += float64(count) * r.at(s.size) / per
	}
}

// regionFactors has what Anthropic multiplies its rates for tokens by, to keep inference in a region.
var regionFactors = map[string]float64{"": 1, "us": 1.1}

func (r *rates) price(c *genaiusage.Charge, m *model) (usd float64, ok bool) {
	s := sum{size: c.Input}
	if c.IsTotal {
		s.size = 0
	}
	r.addInput(&s, c, m)
	r.addOutput(&s, c, m)
	factor, hasRegion := regionFactors[c.Region]
	s.usd *= factor
	s.add(c.WebSearches, r[webSearches], 1e3)
	s.add(c.FileSearches, r[fileSearches], 1e3)
	if r[requests] != nil {
		s.add(1, r[requests], 1e3)
	}
	if s.lacksRate || c.OtherToolUses > 0 || !hasRegion || r[unmetered] != nil {
		return 0, false
	}
	return s.usd, true
}

// These match the models whose plain rate is for that kind of token too. Every model takes an image or a video
// at the rate of text unless it has another, but only Gemini takes audio so.
var (
	takesAudio  = regexp.MustCompile(`gemini|transcribe`)
	givesAudio  = regexp.MustCompile(`tts`)
	givesImages = regexp.MustCompile(`^(chat)?gpt-image`)
)

// orPlain returns the rate of a part, or the plain one if the model is known to bill the part so.
func orPlain(count int64, own, plain *rate, m *model, billsSo *regexp.Regexp) *rate {
	if own == nil && count > 0 && billsSo.MatchString(m.ID) {
		return plain
	}
	return own
}

func (r *rates) addInput(s *sum, c *genaiusage.Charge, m *model) {
	rest := max(c.Input, 0)
	// A cache that has no rate costs as much as other input of its kind.
	audio, image := orPlain(c.AudioInput, r[audioInput], r[input], m, takesAudio), cmp.Or(r[imageInput], r[input])
	cachedAudio := s.take(&rest, min(c.AudioCacheRead, c.CacheRead), cachedRate(r[audioCacheRead], r[audioInput], r[cacheRead], audio))
	cachedImages := s.take(&rest, min(c.ImageCacheRead, c.CacheRead-cachedAudio), cachedRate(r[imageCacheRead], r[imageInput], r[cacheRead], image))
	if r[cacheRead] != nil {
		s.take(&rest, c.CacheRead-cachedAudio-cachedImages, r[cacheRead])
	}
	r.addCacheWrites(s, c, &rest)
	s.take(&rest, c.AudioInput-cachedAudio, audio)
	s.take(&rest, c.ImageInput-cachedImages, image)
	s.take(&rest, c.VideoInput, cmp.Or(r[videoInput], r[input]))
	s.take(&rest, rest, r[input])
}

// cachedRate returns the rate of audio or images that were read from a cache. That of cached
// text serves only if the model has no rate of its own for them when they are not cached.
func cachedRate(cached, uncached, cachedText, plain *rate) *rate {
	if uncached != nil && cachedText != nil || plain == nil {
		return cached
	}
	return cmp.Or(cached, cachedText, plain)
}

func (r *rates) addCacheWrites(s *sum, c *genaiusage.Charge, rest *int64) {
	hour := r[longCacheWrite]
	if r[cacheWrite] == nil {
		hour = cmp.Or(hour, r[input])
	}
	long := s.take(rest, min(c.LongCacheWrite, c.CacheWrite), hour)
	long += s.take(rest, min(c.HalfDayCacheWrite, c.CacheWrite-long), r[halfDayCacheWrite])
	if r[cacheWrite] != nil {
		s.take(rest, c.CacheWrite-long, r[cacheWrite])
	}
}

func (r *rates) addOutput(s *sum, c *genaiusage.Charge, m *model) {
	rest := max(c.Output, 0)
	s.take(&rest, c.AudioOutput, orPlain(c.AudioOutput, r[audioOutput], r[output], m, givesAudio))
	s.take(&rest, c.ImageOutput, orPlain(c.ImageOutput, r[imageOutput], r[output], m, givesImages))
	s.take(&rest, c.VideoOutput, r[videoOutput])
	s.take(&rest, c.Reasoning, cmp.Or(r[reasoning], r[output]))
	s.take(&rest, rest, r[output])
}
