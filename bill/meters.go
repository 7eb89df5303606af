package bill

import (
	"regexp"
	"slices"
	"strings"

	"github.com/genaiusage/genaiusage/internal/modelname"
)

// This file finds the model in the name of a cloud's meter, and in that of a call.

var (
	// afterModel matches the words that follow a model in a meter.
	afterModel = regexp.MustCompile(`^(inp(u?t)?|outp(u?t)?|opt|cd|cchd|cach.*|gl|glbl|global|dz|dzone|data|regnl|rgnl|regional|batch|pp|priority|flex|standard|` +
		`short(co)?|long(co)?|tokens?|1[km]|text|audio|image|video|thinking|ga|predictions|usage|discounts?|amazon|in|on|for|per|with)$`)
	// bareVersion matches how Azure writes a model of OpenAI's without "gpt".
	bareVersion = regexp.MustCompile(`^[3-9](\.\d+|o)?$`)
)

// modelOfMeter returns "claude-4.6-sonnet" for "USE1-Claude4.6Sonnet-input-tokens", and "gpt-5.4-mini" for "5.4 mini cd Inp Gl 1M Tokens".
// It is empty unless the model is of a well-known family.
func modelOfMeter(meter string) string {
	words := strings.Fields(wordsOf(meter))
	if len(words) > 1 && bareVersion.MatchString(words[0]) && strings.HasSuffix(words[len(words)-1], "tokens") {
		words = slices.Insert(words, 0, "gpt")
	}
	for i, word := range words {
		rest := words[i+1:]
		if word != "gpt" && !modelname.IsKnown(word) && !modelname.IsClosed(strings.Join(words[i:], "-")) {
			continue
		}
		// These families have a kind of token in their names, as "gpt-image-1" has.
		kept := 0
		if word == "gpt" || word == "titan" {
			kept = min(len(rest), 1)
		}
		if end := slices.IndexFunc(rest[kept:], afterModel.MatchString); end >= 0 {
			rest = rest[:kept+end]
		}
		return strings.Join(append([]string{word}, rest...), "-")
	}
	return ""
}

var (
	// fineTune matches "ft:gpt-4o-2024-08-06:acme::id", which a cost export lists as "ft-gpt-4o-2024-08-06".
	fineTune = regexp.MustCompile(`^ft:([^:]+).*`)
	// notInMeters matches what exports leave out of a model's name, or write in ways of their own.
	notInMeters = regexp.MustCompile(`-(instruct|preview|maas)\b.*|[^\pL\d]`)
)

// release is a model of one date. It is the same in any export and in a call.
type release struct {
	// name leaves out the date. That is empty if the model has none, and lacks the year, as in Azure's "gpt-4o-0806".
	name, date string
}

func releaseOf(model string) release {
	model = fineTune.ReplaceAllString(strings.ToLower(model), "ft-$1")
	_, date := modelname.Canonical(model)
	return release{notInMeters.ReplaceAllString(modelname.Plain(model), ""), date[max(len(date)-len("0806"), 0):]}
}

func (r release) undated() release { return release{name: r.name} }
