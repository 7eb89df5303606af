package genaiusagetest

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/spelling"
)

// misspellings returns a reason to fail for each key that is nearly a convention's. It names the first span that has the key.
func misspellings(spans []genaiusage.Span, opts []genaiusage.Option) (reasons []string) {
	judged := map[attribute.Key]bool{}
	for i := range spans {
		span := &spans[i]
		for _, kv := range attributesOf(span) {
			if judged[kv.Key] {
				continue
			}
			meant, isMisspelt := meantBy(kv.Key)
			if isMisspelt && isExcused(span, kv.Key, opts) {
				continue
			}
			judged[kv.Key] = true
			if isMisspelt {
				reasons = append(reasons, fmt.Sprintf("span %q has the misspelt key %q: write %s", span.Name, kv.Key, describe(meant)))
			}
		}
	}
	return reasons
}

// attributesOf returns those of a span and of its events.
func attributesOf(span *genaiusage.Span) []attribute.KeyValue {
	all := slices.Clip(span.Attributes)
	for _, event := range span.Events {
		all = append(all, event.Attributes...)
	}
	return all
}

func describe(key attribute.Key) string {
	if slices.Contains(inSemconv, key) {
		return fmt.Sprintf("%q, which is semconv.%s", key, constantOf(key))
	}
	return fmt.Sprintf("%q", key)
}

// isExcused reports whether the options declare the key, or leave its span out. Options cannot be looked
// into, so it tries them on a stand-in for the span: only those two keep its standard keys from being counted.
func isExcused(span *genaiusage.Span, key attribute.Key, opts []genaiusage.Option) bool {
	whole, part := genaiusage.Tokens(100), genaiusage.Tokens(1)
	standard := genaiusage.Usage{Input: whole, Output: whole, CacheRead: part, CacheWrite: part, Reasoning: part}
	standIn := genaiusage.Span{
		TraceID: span.TraceID, Start: span.Start, End: span.End,
		Attributes: append(standard.Attributes(), semconv.GenAIOperationNameChat, key.Int(10)),
	}
	return genaiusage.Analyze([]genaiusage.Span{standIn}, opts...).Total != standard
}

// speedKey is one letter from a convention's key, but speed is a parameter of providers' own APIs.
const speedKey = "gen_ai.request.speed"

// maxSlips is the most wrong letters in a key that is still taken for a convention's.
const maxSlips = 2

// meantBy returns the key to write in place of a misspelt one. Case and separators cost no slip.
func meantBy(key attribute.Key) (meant attribute.Key, isMisspelt bool) {
	isConventional := slices.ContainsFunc(conventions, func(c convention) bool { return c.spelling == key })
	if isConventional || dialect.IsKnownKey(key) || key == speedKey {
		return "", false
	}
	letters, fewest := strings.Join(wordsOf(key), ""), maxSlips+1
	for _, c := range conventions {
		if n := slips(letters, wordsOf(c.spelling)); n < fewest {
			meant, fewest = c.current, n
		}
	}
	return meant, fewest <= maxSlips
}

// wordsOf returns the runs of letters and digits, in lower case.
func wordsOf(key attribute.Key) []string {
	return strings.FieldsFunc(strings.ToLower(string(key)), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// slips returns the fewest edits that turn the letters into the words, or more than [maxSlips] if a word cannot bear its share.
func slips(letters string, words []string) int {
	fewest := maxSlips + 1
	if len(words) == 0 {
		if letters == "" {
			return 0
		}
		return fewest
	}
	word, allowed := words[0], slipsAllowedIn(words[0])
	for n := len(word) - allowed; n <= min(len(word)+allowed, len(letters)); n++ {
		if edits := spelling.Edits(letters[:n], word); edits <= allowed {
			fewest = min(fewest, edits+slips(letters[n:], words[1:]))
		}
	}
	return fewest
}

// slipsAllowedIn keeps other words from passing for slips: top_n is not top_k, nor is min_tokens max_tokens.
func slipsAllowedIn(word string) int {
	const longWord = 10
	switch {
	case len(word) == 1:
		return 0
	case len(word) < longWord:
		return 1
	}
	return maxSlips
}
