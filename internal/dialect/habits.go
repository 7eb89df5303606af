package dialect

import (
	"slices"
	"strconv"
	"strings"
)

// route is the API through which a model was reached, as a set of bits.
type route uint8

const (
	anthropic route = 1 << iota
	bedrock
	relayedClaude // through a gateway, which may or may not add the cache in
	openAI
	gemini
	otherRoute

	// cacheApart are the routes whose own input count leaves out cache, or may.
	cacheApart = anthropic | bedrock | relayedClaude
	anyRoute   = cacheApart | openAI | gemini | otherRoute
)

// routeOf goes by the model's id too, since many frameworks give their own name as the provider.
func routeOf(model, provider string) route {
	model, provider = strings.ToLower(model), strings.ToLower(provider)
	switch claude := strings.Contains(model, "claude"); {
	case containsAny(provider, "bedrock", "aws"), containsAny(model, "anthropic.", "amazon.", "arn:aws"):
		return bedrock
	case strings.Contains(provider, "anthropic"):
		return anthropic
	case claude && (strings.Contains(model, "/") || containsAny(provider, "openai", "router", "gateway", "litellm")):
		return relayedClaude
	case claude:
		return anthropic
	case strings.Contains(model, "gemini"), containsAny(provider, "gemini", "google", "gcp", "vertex"):
		return gemini
	case strings.Contains(model, "gpt"), strings.Contains(provider, "openai"), len(model) > 1 && model[0] == 'o' && isDigit(model[1]):
		return openAI
	}
	return otherRoute
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// habit is a row of what a producer does.
type habit struct {
	kind     habitKind
	routes   route
	versions versions
	weight   weight
}

// habitKind is a thing that a producer does, or a set of them.
type habitKind uint32

const (
	leavesOutCache      habitKind = 1 << iota // of its input
	leavesOutReasoning                        // of its output
	holdsCache                                // in its input
	holdsStandardCache                        // likewise, on spans that have the conventions' own keys for cache
	hasRelative                               // that holds the cache, and differs only in its scope and its keys
	passesTotalOn                             // from the provider, so that its total holds the cache
	dropsCache                                // records it nowhere
	dropsReasoning                            // likewise
	overstatesStreams                         // adds the output at the start of a stream to that at the end
	keepsOpeningOutput                        // adds up the output that each stream had at its start
	runsTotals                                // adds the earlier rounds of a loop into each call
	keepsLifetimeTotals                       // gives an agent that is used again the total of all its runs
	writesFinishReasons                       // on each stream that was read to its end
)

// weight is how well a habit is known.
type weight uint8

const (
	hint     weight = iota // known from source, or from another route
	captured               // and so proof
	refuted                // by a capture, which outweighs the hints of other rows
	weights
)

// versions are those of a scope from since up to before. An empty bound is none.
type versions struct{ since, before string }

var anyVersion versions

// holdsAt gives a scope that states no version every habit, and no refutation that is bound to one.
func (h *habit) holdsAt(version string) bool {
	if h.versions == anyVersion {
		return true
	}
	own := numbersOf(version)
	if own == nil {
		return h.weight != refuted
	}
	isBefore := func(bound string) bool { return slices.Compare(own, numbersOf(bound)) < 0 }
	return !isBefore(h.versions.since) && (h.versions.before == "" || isBefore(h.versions.before))
}

// habits holds, for each weight, the kinds that hold for one span.
type habits [weights]habitKind

// add takes the rows that hold on a route and at a version.
func (h *habits) add(rows []habit, on route, version string) {
	for i := range rows {
		if row := &rows[i]; row.routes&on != 0 && row.holdsAt(version) {
			h[row.weight] |= row.kind
		}
	}
}

// does is for what changes a figure, and mayDo for what only raises doubt.
func (h *habits) does(k habitKind) bool  { return h[captured]&k != 0 }
func (h *habits) mayDo(k habitKind) bool { return (h[captured]|h[hint]&^h[refuted])&k != 0 }

// signs tell a producer from others. Any one is enough, since scopes are often
// the application's own. A scope or a span name that ends in * is a prefix.
type signs struct {
	scopes, keys, spanNames []string
	provider, agent         string
}

func (s *signs) match(n *Names) bool {
	equal := func(sign, name string) bool { return sign != "" && sign == name }
	return isAmong(s.scopes, n.Scope) || isAmong(s.spanNames, n.Name) || equal(s.provider, n.Provider) || equal(s.agent, n.Agent)
}

func isAmong(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		prefix, isPrefix := strings.CutSuffix(pattern, "*")
		return name == pattern || isPrefix && strings.HasPrefix(name, prefix)
	})
}

// habitsByNames returns the habits of the producers that the names on a span point to.
func habitsByNames(n *Names, on route) (all habits) {
	for i := range producers {
		if p := &producers[i]; p.signs.match(n) {
			all.add(p.habits, on, n.ScopeVersion)
		}
	}
	return all
}

func numbersOf(version string) (list []int) {
	for part := range strings.SplitSeq(strings.TrimPrefix(version, "v"), ".") {
		n, err := strconv.Atoi(part)
		if err != nil {
			break
		}
		list = append(list, n)
	}
	return list
}
