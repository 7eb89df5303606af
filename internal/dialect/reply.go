package dialect

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/usageblock"
)

// This file reads the terms of a call from the provider's reply, which some producers record whole.

// reply has the members of one that bear on the price.
type reply struct{ tier, usage, items gjson.Result }

// take reads the top of a reply only, since all that a model writes lies deeper.
func (r *reply) take(object gjson.Result, isWrapped bool) {
	for name, value := range object.ForEach {
		switch name.Str {
		case "service_tier", "serviceTier":
			r.tier = value
		case "usage", "usageMetadata", "usage_metadata", "token_usage":
			r.usage = value
		case "output":
			r.items = value
		case "llm_output", "llmOutput": // where LangChain keeps the top of the reply
			if !isWrapped {
				r.take(value, true)
			}
		}
	}
}

// readReply takes the terms in what a call put out. That may be the model's bare answer,
// so it passes for the provider's reply only if it states the usage that the span shows.
func (a *Attributes) readReply(shown figure.Pair) {
	text := a.text(rawReply)
	if !mayBeObject(text) {
		return
	}
	var r reply
	r.take(gjson.Parse(text), false)
	b := usageblock.Read(r.usage.Raw)
	if !b.States(shown) {
		return
	}
	b.Tier = cmp.Or(b.Tier, tierOf(r.tier))
	a.takeTermsOf(&b)
	a.keepTerms(Terms{Parts: hostedToolUses(r.items)})
}

// hostedToolUses counts the items of a reply of OpenAI's Responses API that have a fee.
func hostedToolUses(items gjson.Result) (parts [usageblock.Parts]figure.Count) {
	if !items.IsArray() {
		return parts
	}
	for _, item := range items.ForEach {
		var part usageblock.Part
		switch item.Get("type").Str {
		case "web_search_call":
			if action := item.Get("action.type").Str; action != "" && action != "search" {
				continue // it is free to open a page that a search has found
			}
			part = usageblock.WebSearches
		case "file_search_call":
			part = usageblock.FileSearches
		case "image_generation_call", "code_interpreter_call":
			part = usageblock.OtherTools
		default:
			continue
		}
		parts[part] = parts[part].Plus(figure.Of(1))
	}
	return parts
}
