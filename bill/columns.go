package bill

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/genaiusage/genaiusage/internal/english"
)

// This file accounts for the columns, and the fields of JSON, that a line's usage is not read from.

// meaning is what the name of such a column says of its figures.
type meaning int

const (
	unknownCount meaning = iota
	unknownTokens
	// noUsage is a time, an id, a price, a number of requests or the like.
	noUsage
	// splitsUsage is a dimension, such as the project. Rows that differ in one are different usage.
	splitsUsage
	partOfInput
	partOfOutput
	// reasoning is inside the output at some providers, and on top of it at others.
	reasoning
	inputAndOutput
)

var ownerColumn = regexp.MustCompile(`^(account|org|organi[sz]ation|subscription|project|workspace|team|tenant|(api_)?key|user|service_account)(_id|_name)?$`)

// meanings are in order. The first that matches decides.
var meanings = []struct {
	name *regexp.Regexp
	meaning
}{
	{ownerColumn, splitsUsage},
	{regexp.MustCompile(`^(provider|product|region|batch|(service_)?tier|usage_type|context_window|inference_geo|speed|api_source)$`), splitsUsage},
	{regexp.MustCompile(`^input_(uncached|(cached_)?(text|audio|image))_tokens$`), partOfInput},
	{regexp.MustCompile(`^output_(text|audio|image)_tokens$`), partOfOutput},
	{regexp.MustCompile(`^(output_)?reasoning(_tokens)?$`), reasoning},
	{regexp.MustCompile(`^(total_tokens|tokens_total|tokens)$`), inputAndOutput},
	{regexp.MustCompile(`^(num_model_|num_|total_|api_)?(requests|calls)$|^request_count$`), noUsage},
	{regexp.MustCompile(`(^|_)(id|name|version|cost|amount|spend|usd|eur|price|rate|ratio|percent|per|avg|average|max|limit|latency|ms|time|year)(_|$)`), noUsage},
	{regexp.MustCompile(`(requests|calls)$`), unknownCount},
	{regexp.MustCompile(`token|cache|input|output|prompt|completion|reasoning|thinking|thought|generated`), unknownTokens},
}

func meaningOf(name string) meaning {
	for _, m := range meanings {
		if m.name.MatchString(name) {
			return m.meaning
		}
	}
	return unknownCount
}

// exceeds reports whether a figure has tokens that the line may lack.
func (m meaning) exceeds(figure float64, l *Line) bool {
	switch m {
	case unknownTokens:
		return figure > 0
	case partOfInput:
		return figure > float64(number(l.Usage.Input))
	case partOfOutput, reasoning:
		return figure > float64(number(l.Usage.Output))
	case inputAndOutput:
		return figure > float64(l.size())
	}
	return false
}

// unread holds the columns that were left out and are not understood, and whether each has tokens that the bill may lack.
type unread map[string]bool

// add takes note of a figure that stands beside a line's usage.
func (u unread) add(column string, m meaning, figure float64, l *Line) {
	if exceeds := m.exceeds(figure, l); exceeds || figure > 0 && (m == unknownCount || m == reasoning) {
		u[column] = u[column] || exceeds
	}
}

// mostNamed bounds the columns in one sentence.
const mostNamed = 20

// list quotes the columns that have such tokens, or those that have not.
func (u unread) list(haveTokens bool) string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(u)) {
		if u[name] == haveTokens {
			names = append(names, fmt.Sprintf("%.60q", name))
		}
	}
	if len(names) > mostNamed {
		names = append(names[:mostNamed], fmt.Sprint(len(names)-mostNamed, " more"))
	}
	return english.List(names...)
}

func unreadOf(pages []*page) unread {
	all := unread{}
	for _, p := range pages {
		for column, hasTokens := range p.unread {
			all[column] = all[column] || hasTokens
		}
	}
	return all
}
