package bill

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/genaiusage/genaiusage/internal/usageblock"
)

// This file reads what a row of an export says of its price, and of whose it is.

// searchNames are those of the number of web searches.
var searchNames = []string{"web_search_count", "web_search_requests", "web_searches", "server_tool_use.web_search_requests", "server_tool_use_web_search_requests"}

// ownerNames has the columns for each level of an account, from the widest. Of each level, the first that has a value is shown.
var ownerNames = [][]string{
	{"workspace", "workspace_name", "workspace_id"},
	{"project", "project_name", "project_id"},
	{"api_key", "api_key_name", "key", "key_name", "api_key_id", "key_id"},
}

// longWindow matches a context window for prompts that have a higher rate, such as "200k-1M".
var longWindow = regexp.MustCompile(`(?i)^(>|&gt;|\d{3}k)`)

// readDetails fills in the rest of a line that has its usage. text returns the row's value in a column.
func (l *Line) readDetails(count counter, text func(column string) string) (err error) {
	read := func(names ...string) int64 {
		c, failed := count(names)
		err = cmp.Or(err, failed)
		return number(c)
	}
	service := serviceOf(text)
	l.Batch = service.Tier == usageblock.Batch
	c := l.plainCharge()
	c.Provider, c.IsTotal = cmp.Or(l.Provider, text("provider")), !longWindow.MatchString(text("context_window"))
	c.Tier, c.Speed, c.Region = service.Tier, service.Speed, service.Region
	c.HalfDayCacheWrite, c.WebSearches = read(halfOfDayNames...), read(searchNames...)
	// OpenAI lists the audio and the images that were not cached apart from those that were.
	c.AudioCacheRead, c.ImageCacheRead = read("input_cached_audio_tokens"), read("input_cached_image_tokens")
	c.AudioInput, c.ImageInput = read("input_audio_tokens")+c.AudioCacheRead, read("input_image_tokens")+c.ImageCacheRead
	c.AudioOutput, c.ImageOutput = read("output_audio_tokens"), read("output_image_tokens")
	if row := (Row{ownerOf(text), c}); l.size() > 0 && row != l.rows()[0] {
		l.Details = &Details{[]Row{row}}
	}
	return err
}

func serviceOf(text func(column string) string) usageblock.Service {
	tier := cmp.Or(text("service_tier"), text("tier"))
	// The Console's usage_type is the tier, but a cloud's is the name of a meter.
	if kind := text("usage_type"); usageblock.IsTier(kind) {
		tier = cmp.Or(tier, kind)
	}
	if slices.Contains([]string{"true", "1", "yes", "wahr", "vrai", "verdadero"}, strings.ToLower(text("batch"))) {
		tier = usageblock.Batch
	}
	// Anthropic's report has "priority_on_demand" and "flex_discount".
	tier, _, _ = strings.Cut(tier, "_on_demand")
	return usageblock.ServiceOf(strings.TrimSuffix(tier, "_discount"), text("speed"), text("inference_geo"))
}

func ownerOf(text func(column string) string) string {
	var levels []string
	for _, names := range ownerNames {
		if i := slices.IndexFunc(names, func(name string) bool { return strings.Trim(text(name), "-") != "" }); i >= 0 {
			levels = append(levels, text(names[i]))
		}
	}
	return strings.Join(levels, " / ")
}

// add adds a line of the same period and model to l.
func (l *Line) add(more *Line) {
	switch {
	case more.size() == 0:
	case l.size() == 0:
		l.Details = more.Details
	case l.Details != nil:
		l.Details.Rows = append(l.Details.Rows, more.rows()...)
	case more.Details != nil:
		l.Details = &Details{append(l.rows(), more.rows()...)}
	}
	l.Usage, l.LongCacheWrite = l.Usage.Plus(more.Usage), l.LongCacheWrite+more.LongCacheWrite
}
