package price

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
)

// rate is dollars a million tokens, or a thousand uses.
type rate struct {
	Base  float64
	Tiers []step
}

// step is the rate of all of a call's tokens, once its input is above Start.
type step struct {
	Start int64
	Price float64
}

func (r *rate) UnmarshalJSON(text []byte) error {
	type tiered rate
	var err error
	if text[0] == '{' {
		err = json.Unmarshal(text, (*tiered)(r))
	} else {
		var base json.Number
		if err = json.Unmarshal(text, &base); err == nil {
			r.Base, err = base.Float64()
		}
	}
	slices.SortFunc(r.Tiers, func(a, b step) int { return cmp.Compare(a.Start, b.Start) })
	if err != nil || r.Base < 0 || slices.ContainsFunc(r.Tiers, func(t step) bool { return t.Price < 0 }) {
		return fmt.Errorf("%.40s is no price", text)
	}
	return nil
}

func (r *rate) at(input int64) float64 {
	for _, t := range slices.Backward(r.Tiers) {
		if input > t.Start {
			return t.Price
		}
	}
	return r.Base
}

// kind is what a rate is for.
type kind int

const (
	input kind = iota
	output
	cacheRead
	cacheWrite
	longCacheWrite
	halfDayCacheWrite
	audioInput
	audioOutput
	audioCacheRead
	imageInput
	imageOutput
	imageCacheRead
	videoInput
	videoOutput
	reasoning
	// These are by the thousand.
	requests
	webSearches
	fileSearches
	// unmetered is a rate for what no span or receipt counts, such as hours of audio or pages.
	unmetered
	kinds
)

// kindsByKey has the keys of genai-prices.
var kindsByKey = map[string]kind{
	"input_mtok": input, "output_mtok": output, "output_reasoning_mtok": reasoning,
	"cache_read_mtok": cacheRead, "cache_write_mtok": cacheWrite, "cache_write_1h_mtok": longCacheWrite, "cache_write_12h_mtok": halfDayCacheWrite,
	"input_audio_mtok": audioInput, "output_audio_mtok": audioOutput, "cache_audio_read_mtok": audioCacheRead,
	"input_image_mtok": imageInput, "output_image_mtok": imageOutput, "cache_image_read_mtok": imageCacheRead,
	"input_video_mtok": videoInput, "output_video_mtok": videoOutput,
	"requests_kcount": requests, "web_searches_kcount": webSearches, "storage_searches_kcount": fileSearches,
}

// rates are those of a model at one time and tier. Each is nil if there is none.
type rates [kinds]*rate

func (r *rates) UnmarshalJSON(text []byte) error {
	var byKey map[string]*rate
	err := json.Unmarshal(text, &byKey)
	for key, rate := range byKey {
		k, ok := kindsByKey[key]
		if !ok {
			k = unmetered
		}
		r[k] = cmp.Or(rate, r[k])
	}
	return err
}

// fill takes from other the rates that r lacks.
func (r *rates) fill(other *rates) {
	for k := range r {
		r[k] = cmp.Or(r[k], other[k])
	}
}
