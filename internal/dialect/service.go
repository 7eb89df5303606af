package dialect

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/genaiusage/genaiusage/internal/usageblock"
)

// This file reads the tier, the speed and the region of a call, and tells what was served from what was asked for.

// The senses of the words in the key of a tier or a speed.
const (
	saysServed sense = 1 << iota
	saysRequest
	saysSetting
	saysModel
	saysNoOwner
)

// serviceWords lets the last owner in a key win, so that acme.llm.speed is a model's, and llm.customer.speed is not.
var serviceWords = newLexicon(saysModel|strangeWord, map[sense]string{
	saysServed:  "response usage served",
	saysRequest: "request requested",
	saysSetting: "param params parameters settings options config kwargs",
	saysModel: `ai genai llm model chat completion inference provider openai anthropic claude gemini google vertex bedrock groq cerebras xai openrouter
		litellm langchain langsmith ls langfuse`,
	saysNoOwner: "service tier speed traffic type metadata meta invocation extra body observation code",
})

// The ranks of what a span says of how it was served.
const (
	inPlainKey = iota + 1
	inKeyOfReply
	inReply = byWords
)

// setService takes a tier or a speed, as the one that was served or the one that was asked for.
func (a *Attributes) setService(f field, key, text string) {
	s := serviceWords.read(0, key)
	asked, isKnownValue := askedTier, usageblock.IsTier(text)
	// An application may name a call's request and response in its own way, but nearly anything has a speed.
	isOfCall := !s.has(strangeWord) || f == tier && s.has(saysServed|saysRequest)
	if f == speed {
		asked, isKnownValue = askedSpeed, usageblock.IsSpeed(text)
	}
	switch {
	case !isOfCall:
	case s.has(saysServed) && (isKnownValue || f == tier): // a new tier makes a call unpriced
		a.keepText(f, text, inKeyOfReply)
	case !isKnownValue:
	case s.has(saysRequest | saysSetting):
		a.keepText(asked, text, inPlainKey)
	default:
		a.keepText(f, text, inPlainKey)
	}
}

// fieldsOfService may say how a call was served. Most spans have none of them.
var fieldsOfService = []field{tier, speed, region, askedTier, askedSpeed, usageJSON, parameters}

// service returns how the call was served, and the flags that say what of that is known.
func (a *Attributes) service() (served usageblock.Service, flags Flags) {
	if a.terms == nil && !slices.ContainsFunc(fieldsOfService, a.has) {
		return served, 0
	}
	spelt := usageblock.Service{Tier: a.text(tier), Speed: a.text(speed), Region: a.text(region)}
	if spelt.Tier == "" {
		spelt.Tier = serviceIn(a.text(usageJSON)).Tier
	}
	asked := usageblock.Service{Tier: a.text(askedTier), Speed: a.text(askedSpeed)}.Or(serviceIn(a.text(parameters)))
	asked = usageblock.ServiceOf(asked.Tier, asked.Speed, asked.Region)

	// A request for a region or for a slower tier is served so, or not at all.
	spelt.Region = cmp.Or(spelt.Region, asked.Region)
	switch {
	case spelt.Tier != "", a.terms != nil && a.terms.Tier != "":
		flags |= NamesTier
	case asked.Tier == usageblock.Flex, asked.Tier == usageblock.Batch:
		spelt.Tier = asked.Tier
	case asked.Tier != "":
		flags |= AsksForTier
	}
	switch {
	case spelt.Speed != "":
		flags |= NamesSpeed
	case asked.Speed == usageblock.Fast:
		flags |= AsksForSpeed
	}
	return usageblock.ServiceOf(spelt.Tier, spelt.Speed, spelt.Region), flags
}

// serviceIn returns what a JSON object names. Most name nothing, and are not parsed, since they may hold a long prompt.
func serviceIn(text string) usageblock.Service {
	mentions := func(name string) bool { return strings.Contains(text, name) }
	if !slices.ContainsFunc([]string{"service_tier", "serviceTier", "speed", "inference_geo", "inferenceGeo"}, mentions) {
		return usageblock.Service{}
	}
	return serviceOfObject(gjson.Parse(text), 0)
}

// serviceOfObject falls back on the objects within. It enters no list, since that is where messages and the arguments of tools are.
func serviceOfObject(object gjson.Result, depth int) usageblock.Service {
	var own, within usageblock.Service
	if !object.IsObject() || depth > maxDepth {
		return own
	}
	for name, value := range object.ForEach {
		switch name.Str {
		case "service_tier", "serviceTier":
			if said := tierOf(value); usageblock.IsTier(said) {
				own.Tier = said
			}
		case "speed":
			own.Speed = value.Str
		case "inference_geo", "inferenceGeo":
			own.Region = value.Str
		case "metadata", "request": // the caller's labels, and a reply's copy of what was asked for
		default:
			within = within.Or(serviceOfObject(value, depth+1))
		}
	}
	return own.Or(within)
}

// tierOf reads a word, or the object that Bedrock puts it in.
func tierOf(value gjson.Result) string {
	if value.IsObject() {
		return value.Get("type").Str
	}
	return value.Str
}
