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

// habits gives, for each thing that a producer does, the routes on which it does so.
type habits struct {
	// leavesOutCache and holdsCache have been captured. The former is proof from
	// the version since on, and a hint before it.
	leavesOutCache, holdsCache route
	since                      string
	// These two are known from source, or from another route. They are hints.
	mayLeaveOutCache, mayLeaveOutReasoning route
	// passesTotalOn is where its total is the provider's own, so that it holds the cache.
	passesTotalOn route
	// dropsCache and dropsReasoning are where it records that part nowhere.
	dropsCache, dropsReasoning route
	// overstatesStreams is where it adds the output at the start of a stream to that at the end.
	overstatesStreams route
	// runsTotals is where it may add the earlier rounds of a loop into each call.
	runsTotals route
}

func (h *habits) merge(other *habits) {
	h.leavesOutCache, h.holdsCache = h.leavesOutCache|other.leavesOutCache, h.holdsCache|other.holdsCache
	h.mayLeaveOutCache, h.mayLeaveOutReasoning = h.mayLeaveOutCache|other.mayLeaveOutCache, h.mayLeaveOutReasoning|other.mayLeaveOutReasoning
	h.dropsCache, h.dropsReasoning = h.dropsCache|other.dropsCache, h.dropsReasoning|other.dropsReasoning
	h.passesTotalOn, h.runsTotals = h.passesTotalOn|other.passesTotalOn, h.runsTotals|other.runsTotals
	h.overstatesStreams |= other.overstatesStreams
}

// signs tell a producer from others. Any one is enough, since scopes are often
// the application's own. A scope that ends in * is a prefix.
type signs struct {
	scopes, keys              []string
	provider, agent, spanName string
}

func (s *signs) match(n *Names) bool {
	matchesScope := func(scope string) bool {
		prefix, isPrefix := strings.CutSuffix(scope, "*")
		return n.Scope == scope || isPrefix && strings.HasPrefix(n.Scope, prefix)
	}
	equal := func(sign, name string) bool { return sign != "" && sign == name }
	return slices.ContainsFunc(s.scopes, matchesScope) || equal(s.provider, n.Provider) || equal(s.agent, n.Agent) || equal(s.spanName, n.Name)
}

// habitsByNames returns the habits of the producers that the names on a span point to.
func habitsByNames(n *Names) (all habits) {
	for i := range producers {
		if p := &producers[i]; p.signs.match(n) {
			h := p.habits
			if isOlder(n.ScopeVersion, h.since) {
				h.leavesOutCache, h.mayLeaveOutCache = 0, h.mayLeaveOutCache|h.leavesOutCache
			}
			all.merge(&h)
		}
	}
	return all
}

// isOlder compares the numbers of two versions. A version that has none is not older.
func isOlder(version, than string) bool {
	own := numbersOf(version)
	return own != nil && slices.Compare(own, numbersOf(than)) < 0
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
