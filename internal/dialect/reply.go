package dialect

import (
	"cmp"

	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/usageblock"
)

// This file reads the terms of a call from the provider's reply, which some producers record whole.

// reply has the members of one that bear on the price. Usage and items are JSON.
type reply struct{ tier, usage, items string }

// take reads the top of a reply only, since all that a model writes lies deeper.
func (r *reply) take(object string, isWrapped bool) {
	for name, value, rest := cutMember(inside(object, "{")); value != ""; name, value, rest = cutMember(rest) {
		switch name {
		case "service_tier", "serviceTier":
			r.tier = tierOf(value)
		case "usage", "usageMetadata", "usage_metadata", "token_usage":
			r.usage = value
		case "output":
			r.items = inside(value, "[")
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
	var r reply
	r.take(a.text(rawReply), false)
	if r.usage == "" {
		return
	}
	b := usageblock.Read(r.usage)
	if !b.States(shown) {
		return
	}
	b.Tier = cmp.Or(b.Tier, r.tier)
	a.takeTermsOf(&b)
	a.keepTerms(Terms{Parts: hostedToolUses(r.items)})
}

// hostedToolUses counts the items of a reply of OpenAI's Responses API that have a fee.
func hostedToolUses(items string) (parts [usageblock.Parts]figure.Count) {
	for item, rest := cutValue(items); item != ""; item, rest = cutValue(rest) {
		var part usageblock.Part
		switch wordOf(memberOf(item, "type")) {
		case "web_search_call":
			if action := wordOf(memberOf(memberOf(item, "action"), "type")); action != "" && action != "search" {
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
