package usageblock

import (
	"cmp"
	"slices"
	"strings"
)

// Service is how a call was served. Each field is in lower case, and is empty for what is usual.
type Service struct{ Tier, Speed, Region string }

// The tiers that several providers have, and the speed of Anthropic's fast mode.
const (
	Batch    = "batch"
	Flex     = "flex"
	Priority = "priority"
	Fast     = "fast"
)

// ServiceOf evens out how providers spell these.
func ServiceOf(tier, speed, region string) Service {
	return Service{unlessUsual(tier), unlessUsual(speed), unlessUsual(region)}
}

// maxService keeps a prompt that was used as a tier from being retained.
const maxService = 40

// usual has the words for what costs the list price.
var usual = []string{"", "default", "standard", "normal", "auto", "on_demand", "global", "not_available", "unspecified", "traffic_type_unspecified", "none", "null", "--"}

// unlessUsual allocates nothing for what is usual, in whichever case it is written.
func unlessUsual(spelling string) string {
	if spelling == "" {
		return ""
	}
	word := strings.TrimSpace(spelling[:min(len(spelling), maxService)])
	word = withoutPrefix(withoutPrefix(word, "service_tier_"), "on_demand_")
	if slices.ContainsFunc(usual, func(u string) bool { return len(u) == len(word) && strings.EqualFold(u, word) }) {
		return ""
	}
	return strings.Clone(strings.ToLower(word))
}

func withoutPrefix(word, prefix string) string {
	if len(word) >= len(prefix) && strings.EqualFold(word[:len(prefix)], prefix) {
		return word[len(prefix):]
	}
	return word
}

// Or returns s, with what it lacks from other.
func (s Service) Or(other Service) Service {
	return Service{cmp.Or(s.Tier, other.Tier), cmp.Or(s.Speed, other.Speed), cmp.Or(s.Region, other.Region)}
}

// IsTier reports whether a word is a tier that some provider has. A key that seems to hold one may be about a customer's plan.
func IsTier(spelling string) bool {
	switch unlessUsual(spelling) {
	case "", Batch, Flex, Priority, Fast, "ultrafast", "scale", "reserved", "provisioned_throughput":
		return true
	}
	return false
}

// IsSpeed reports whether a word is a speed that a model is served at. A key that seems to hold one may be about a voice.
func IsSpeed(spelling string) bool {
	word := unlessUsual(spelling)
	return word == "" || word == Fast
}
