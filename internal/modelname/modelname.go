// Package modelname tells when two names are of one model.
package modelname

import (
	"cmp"
	"regexp"
	"strings"
)

var date = regexp.MustCompile(`(.)(?:[-@](20\d\d)-?(\d\d)-?(\d\d))$`)

// Split drops what tells "openai/gpt-4o-2024-08-06" from "gpt-4o", and returns the date as "20240806".
func Split(name string) (undated, day string) {
	name = name[strings.LastIndexByte(name, '/')+1:]
	if found := date.FindStringSubmatchIndex(name); found != nil {
		return name[:found[3]], name[found[4]:found[5]] + name[found[6]:found[7]] + name[found[8]:found[9]]
	}
	return name, ""
}

// bedrock matches what Bedrock puts around a maker's name for a model, as in "us.anthropic.claude-x-v1:0".
var bedrock = regexp.MustCompile(`^(?:[a-z][-a-z]*\.)+([a-z].*?)(?:-v\d+(?::\d+)?)?$`)

// Bare is like [Split], and also drops a region and a maker. Those change the price, but not the model.
func Bare(name string) string {
	if found := bedrock.FindStringSubmatch(name[strings.LastIndexByte(name, '/')+1:]); found != nil {
		name = found[1]
	}
	undated, _ := Split(name)
	return undated
}

var hyphens = strings.NewReplacer(".", "-", " ", "-")

var (
	// snapshot matches the short dates and the serial numbers of "gpt-4-0613" and "gemini-2.0-flash-001".
	snapshot = regexp.MustCompile(`^(.*[a-z].*)-([0-2]\d{3}|0\d\d)$`)
	// claudeVersion matches both "claude-4-5-sonnet" and "claude-sonnet-4-0".
	claudeVersion = regexp.MustCompile(`^claude-(?:(\d(?:-\d)?)-([a-z]+)|([a-z]+-\d)-0)$`)
)

// Canonical is like [Split], and also evens out how people and providers spell a name.
func Canonical(name string) (undated, day string) {
	undated, day = Split(strings.TrimSuffix(strings.ToLower(strings.TrimSpace(name)), "-latest"))
	undated = hyphens.Replace(undated)
	if found := snapshot.FindStringSubmatch(undated); found != nil && day == "" {
		undated, day = found[1], found[2]
	}
	if found := claudeVersion.FindStringSubmatch(undated); found != nil {
		undated = "claude-" + cmp.Or(found[3], found[2]+"-"+found[1])
	}
	return undated, day
}
