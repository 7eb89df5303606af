package price

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// clause is a test of a name. One of its fields is set.
type clause struct {
	Equals     folded
	StartsWith folded `json:"starts_with"`
	EndsWith   folded `json:"ends_with"`
	Contains   folded
	Regex      *pattern
	Or, And    []*clause
}

// folded is text in lower case.
type folded string

func (f *folded) UnmarshalText(text []byte) error {
	*f = folded(strings.ToLower(string(text)))
	return nil
}

// matches takes a name in lower case. A nil clause matches none.
func (c *clause) matches(name string) bool {
	switch {
	case c == nil:
		return false
	case c.Equals != "":
		return name == string(c.Equals)
	case c.StartsWith != "":
		return strings.HasPrefix(name, string(c.StartsWith))
	case c.EndsWith != "":
		return strings.HasSuffix(name, string(c.EndsWith))
	case c.Contains != "":
		return strings.Contains(name, string(c.Contains))
	case c.Regex != nil:
		return c.Regex.matches(name)
	case len(c.And) > 0:
		return !slices.ContainsFunc(c.And, func(part *clause) bool { return !part.matches(name) })
	}
	return slices.ContainsFunc(c.Or, func(part *clause) bool { return part.matches(name) })
}

// names is like matches, but what a name has beyond the text of a clause must not make another model of it.
func (c *clause) names(name string) bool {
	switch part := string(c.StartsWith + c.Contains); {
	case !c.matches(name):
		return false
	case part != "":
		_, rest, _ := strings.Cut(name, part)
		return openEnd.MatchString(part) || sameModel.MatchString(rest)
	case len(c.Or) > 0:
		return slices.ContainsFunc(c.Or, func(part *clause) bool { return part.names(name) })
	}
	return true
}

var (
	// openEnd matches the end of a clause that is written to have more after it: a separator, or the start of a date.
	openEnd = regexp.MustCompile(`([^a-z0-9]|-20\d{0,4}|-0)$`)
	// sameModel matches dates, serial numbers, and the words that providers put after a model's name.
	sameModel = regexp.MustCompile(`^([-@:_](\d{3,}(-\d\d)*|(preview|exp)(-\d\d)*|\d\d-\d{4}|v\d+(:\d+)*(:\d+k)?|latest|default|beta|instruct|it|chat|maas|thinking|customtools)|\[1m\]|:\d+)*$`)
)

// pattern is a regular expression of Python's. Go's have no lookahead, so one that begins
// with ^(?!...) is taken apart. genai-prices has no other kind.
type pattern struct{ wanted, unwanted *regexp.Regexp }

func (p *pattern) matches(name string) bool {
	return p.wanted.MatchString(name) && (p.unwanted == nil || !p.unwanted.MatchString(name))
}

func (p *pattern) UnmarshalText(text []byte) (err error) {
	source := string(text)
	if rest, ok := strings.CutPrefix(source, "^(?!"); ok {
		// The lookahead ends at the first bracket that makes a whole group of it.
		for i := 0; i < min(len(rest), maxLookahead) && p.unwanted == nil; i++ {
			if rest[i] == ')' {
				p.unwanted, _ = regexp.Compile("^(?:" + rest[:i+1])
				source = "^(?:" + rest[i+1:] + ")"
			}
		}
	}
	p.wanted, err = regexp.Compile(source)
	if err != nil || p.unwanted == nil && source != string(text) {
		return fmt.Errorf("the regular expression %.80q cannot be used in Go", text)
	}
	return nil
}

const maxLookahead = 1000
