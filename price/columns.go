package price

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/genaiusage/genaiusage/internal/english"
	"github.com/genaiusage/genaiusage/internal/sheet"
)

// This file reads the header of a team's rates.

// spellings has the names of each rate without their units. The first is the one that the docs give.
var spellings = map[kind]string{
	input:             "input prompt in uncached_input input_uncached base_input text_input input_text",
	output:            "output completion out text_output output_text",
	cacheRead:         "cache_read cached_input input_cached cached cached_prompt cache_reads cache_read_input input_cache_read cache_hit cache_hits cache_hits_refreshes",
	cacheWrite:        "cache_write cache_writes cache_creation cache_write_input cache_creation_input input_cache_write cache_write_5m 5m_cache_write 5m_cache_writes cache_write_30m",
	longCacheWrite:    "cache_write_1h 1h_cache_write 1h_cache_writes cache_creation_1h",
	halfDayCacheWrite: "cache_write_12h",
	audioInput:        "audio_input input_audio",
	audioOutput:       "audio_output output_audio",
	audioCacheRead:    "audio_cache_read cache_audio_read cached_audio cached_audio_input",
	imageInput:        "image_input input_image",
	imageOutput:       "image_output output_image",
	imageCacheRead:    "image_cache_read cache_image_read cached_image cached_image_input",
	videoInput:        "video_input input_video",
	videoOutput:       "video_output output_video",
	reasoning:         "reasoning output_reasoning reasoning_output thinking",
	webSearches:       "web_search web_searches",
	fileSearches:      "file_search file_searches storage_searches",
}

var (
	modelNames    = []string{"model", "model_name", "model_id"}
	providerNames = []string{"provider", "vendor", "provider_name"}
	tierNames     = []string{"tier", "service_tier"}
	remarkNames   = []string{"note", "notes", "comment", "comments", "remark", "remarks", "description", "source", "url"}
)

var (
	// titleWord also matches the signs that may be a part of a unit.
	titleWord   = regexp.MustCompile(`[\pL\pN]+|[\p{Sc}%/]`)
	unitsBySign = strings.NewReplacer("$", "usd", "/", "per")
	// perOne matches the words of a rate that is for one token, or is upside down.
	perOne = regexp.MustCompile(`\bper (tokens?|usd)\b`)
)

// kindOfColumn takes a title with the unit that the rate has, such as "Input ($/1M tokens)". Any other unit is not understood.
func kindOfColumn(title string) (kind, bool) {
	words := titleWord.FindAllString(strings.ToLower(plain(title)), -1)
	for i := range words {
		words[i] = unitsBySign.Replace(words[i])
	}
	if perOne.MatchString(strings.Join(words, " ")) {
		return 0, false
	}
	for k, names := range spellings {
		units := []string{"usd", "price", "rate", "cost", "per", "tokens", "token", "mtok", "1m", "m", "million"}
		if k >= requests {
			units = []string{"usd", "price", "rate", "cost", "per", "kcount", "1k", "1000", "thousand"}
		}
		rest := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return slices.Contains(units, word) })
		if slices.Contains(strings.Fields(names), strings.Join(rest, "_")) {
			return k, true
		}
	}
	return 0, false
}

// columns says what each column of a sheet is for.
type columns struct {
	model, provider, tier sheet.Column
	rates                 map[kind]sheet.Column
}

func columnsOf(s *sheet.Sheet) (*columns, error) {
	c := &columns{s.Column(modelNames...), s.Column(providerNames...), s.Column(tierNames...), map[kind]sheet.Column{}}
	for i, name := range s.Names() {
		column := sheet.Column(i)
		k, isRate := kindOfColumn(s.Title(column))
		earlier, isTaken := c.rates[k]
		isBlank := !slices.ContainsFunc(s.Rows, func(r sheet.Row) bool { return r.Text(column) != "" })
		switch {
		case isRate && isTaken:
			return nil, fmt.Errorf("the columns %.40q and %.40q are the same rate: remove one", s.Title(earlier), s.Title(column))
		case isRate:
			c.rates[k] = column
		case isBlank, column == c.model, column == c.provider, column == c.tier, slices.Contains(remarkNames, name):
		default:
			return nil, fmt.Errorf("the column %.40q is not understood: remove it, or name it %s. Rates are in US dollars a million tokens, or a thousand searches",
				cmp.Or(s.Title(column), fmt.Sprint(i+1)), knownColumns())
		}
	}
	for _, k := range []kind{input, output} {
		if _, ok := c.rates[k]; !ok {
			return nil, errNoRates
		}
	}
	return c, nil
}

func knownColumns() string {
	names := []string{"provider", "tier", "notes"}
	for _, k := range slices.Sorted(maps.Keys(spellings)) {
		names = append(names, strings.Fields(spellings[k])[0])
	}
	return "one of " + english.List(names...)
}
