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
	// leavesOutReasoning has been captured too.
	leavesOutReasoning route
	// since is the first version that was captured, and before the first with none of these habits.
	since, before string
	// holdsStandardCache is like holdsCache, for its spans that have the conventions' own keys for cache.
	holdsStandardCache route
	// hasRelative is whether only its scope and its keys tell it from a relative that holds the cache.
	hasRelative bool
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
	// callsStandAlone is where a capture has refuted that.
	callsStandAlone route
	// cutsStreams is where it keeps the running figure of a stream that was not read to
	// its end, and shows that only by the lack of a finish reason.
	cutsStreams route
}

func (h *habits) merge(other *habits) {
	h.leavesOutCache, h.holdsCache = h.leavesOutCache|other.leavesOutCache, h.holdsCache|other.holdsCache
	h.mayLeaveOutCache, h.mayLeaveOutReasoning = h.mayLeaveOutCache|other.mayLeaveOutCache, h.mayLeaveOutReasoning|other.mayLeaveOutReasoning
	h.dropsCache, h.dropsReasoning = h.dropsCache|other.dropsCache, h.dropsReasoning|other.dropsReasoning
	h.passesTotalOn, h.runsTotals = h.passesTotalOn|other.passesTotalOn, h.runsTotals|other.runsTotals
	h.overstatesStreams, h.cutsStreams = h.overstatesStreams|other.overstatesStreams, h.cutsStreams|other.cutsStreams
	h.holdsStandardCache, h.hasRelative = h.holdsStandardCache|other.holdsStandardCache, h.hasRelative || other.hasRelative
	h.leavesOutReasoning, h.callsStandAlone = h.leavesOutReasoning|other.leavesOutReasoning, h.callsStandAlone|other.callsStandAlone
}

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
func habitsByNames(n *Names) (all habits) {
	for i := range producers {
		if p := &producers[i]; p.signs.match(n) {
			h := p.habits.of(n)
			all.merge(&h)
		}
	}
	return all
}

// of returns the habits that hold for the version of a span's scope.
func (h habits) of(n *Names) habits {
	stated, older := numbersOf(n.ScopeVersion) != nil, isOlder(n.ScopeVersion, h.since)
	if stated && h.before != "" && !isOlder(n.ScopeVersion, h.before) {
		return habits{}
	}
	if older {
		h.leavesOutCache, h.mayLeaveOutCache = 0, h.mayLeaveOutCache|h.leavesOutCache
	}
	if older || !stated {
		h.callsStandAlone = 0
	}
	return h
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
