package dialect

import "strings"

// This file reads keys that no row has, by their words. One vocabulary serves
// attributes, events and JSON.

// The senses of the words in the key of a count.
const (
	saysToken  sense = 1 << iota // which may be a credential
	saysTokens                   // which are counted
	saysUsage
	saysAI
	saysNotUsage
	saysCost
	saysLimit
	saysCounting // it is the answer to "how many tokens would this be?"

	saysInput
	saysOutput
	saysText // the output less the reasoning
	saysTotal
	saysTotalTokens
	saysCache
	saysRead
	saysWrite
	saysUncached
	saysReasoning
	saysRawCache // it is spelt as the providers do whose input leaves out cache

	saysPart
	saysHour
	saysHalfOfDay
	saysAudio
	saysImage
	saysVideo
	saysPriority
	saysFlex
	saysToolUse
	saysCompaction
	saysAdvisor
	saysAggregated
	saysCumulative
)

var countWords = newLexicon(saysInput|saysOutput, map[sense]string{
	saysToken:  "token tokens tok toks",
	saysTokens: "tokens toks token_count token_counts token_usage token_total",
	saysUsage:  "usage",
	saysAI:     "ai genai llm model usage used billed billable",
	saysCost:   "cost costs",
	saysLimit:  "max maximum min minimum limit limits budget threshold quota cap remaining left available reserved",
	saysNotUsage: `reset window context current estimate estimated estimates approx approximate expected projected established saved result chunk
		rate ratelimit per ratio percent pct avg average time ms seconds duration latency first ttl expires expiry timestamp
		price usd dollars credits id ids index auth access refresh csrf jwt bucket iterations requests
		bytes chars characters words cpu memory disk network bandwidth storage settings`,
	saysCounting: "count_tokens",

	saysInput:       "input inputs in prompt request_tokens sent",
	saysOutput:      "output outputs out completion completions generated response_tokens received candidates",
	saysText:        "candidates",
	saysTotal:       "total token_usage",
	saysTotalTokens: "total_tokens total_token",
	saysCache:       "cache cached",
	saysRead:        "read reads cached",
	saysWrite:       "write writes written creation create created",
	saysUncached:    "uncached no_cache non_cached cache_miss fresh",
	saysReasoning:   "reasoning thoughts thought thinking",
	saysRawCache:    "read_input creation_input write_input",

	saysPart:       "audio text image images video document ephemeral 5m 30m 1h 12h accepted rejected system tool tools",
	saysHour:       "1h",
	saysHalfOfDay:  "12h",
	saysAudio:      "audio",
	saysImage:      "image",
	saysVideo:      "video",
	saysPriority:   "priority",
	saysFlex:       "flex",
	saysToolUse:    "tool_use",
	saysCompaction: "compaction",
	saysAdvisor:    "advisor",
	saysAggregated: "aggregated",
	saysCumulative: "cumulative lifetime session conversation running",
})

// mentionsUsage is a quick test that most keys fail: it looks for "token" and "usage".
func mentionsUsage(key string) bool {
	for i, c := range []byte(key) {
		switch lower(c) {
		case 'k':
			if i >= 2 && i+1 < len(key) && strings.EqualFold(key[i-2:i], "to") {
				return true
			}
		case 'g':
			if i >= 3 && i+1 < len(key) && strings.EqualFold(key[i-3:i+2], "usage") {
				return true
			}
		}
	}
	return false
}

// mentionsAny is like mentionsUsage, for the details and costs that may stand beside a count.
func mentionsAny(key string) bool {
	return mentionsUsage(key) || namesMetrics(key) || containsAny(key, "ache", "easoning", "hought", "hinking", "cost", "Cost")
}

func namesMetrics(key string) bool { return endsWith(key, "metrics") }

// namesUsage reports whether JSON under a key with these senses is read.
func (s sense) namesUsage() bool { return s.has(saysUsage|saysTokens) && !s.has(saysOther) }

const saysOther = saysNotUsage | saysCost | saysLimit

// saysTerms are the senses that may change the price of a count.
const saysTerms = saysHour | saysHalfOfDay | saysAudio | saysImage | saysVideo | saysPriority | saysFlex

const saysKind = saysInput | saysOutput | saysTotal | saysCache | saysUncached | saysReasoning

// isCount reports whether a key with these senses may hold a count of billed tokens.
func (s sense) isCount() bool {
	if s.has(saysOther) {
		return false
	}
	detail := s.has(saysCache) && s.has(saysRead|saysWrite) || s.has(saysReasoning)
	return s.has(saysTokens) || s.has(saysToken|saysUsage) && s.has(saysKind) || detail && !s.has(saysToken)
}

// isSurelyGenAI reports whether such a count alone makes a GenAI span of a plain one.
func (s sense) isSurelyGenAI() bool { return s.has(saysToken) && s.has(saysKind|saysAI) }

// noField is the field of a count that is a part of another, or cannot be placed.
const noField = fields

// field returns what a count with these senses is.
func (s sense) field() field {
	switch {
	case s.has(saysCumulative | saysCounting):
		return noField
	case s.has(saysAggregated):
		return s.bySide(aggregatedInput, aggregatedOutput)
	case s.has(saysCompaction):
		return s.bySide(compactionInput, compactionOutput)
	case s.has(saysAdvisor):
		return s.bySide(advisorInput, advisorOutput)
	case s.has(saysPart):
		return noField
	case s.has(saysUncached):
		return uncachedInput
	case s.has(saysCache) && s.has(saysWrite):
		return cacheWrite
	case s.has(saysCache):
		return cacheRead
	case s.has(saysReasoning):
		return reasoning
	case s.has(saysTotalTokens), s.has(saysTotal) && !s.has(saysInput|saysOutput):
		return total
	case s.has(saysText):
		return textOutput
	}
	return s.bySide(input, output)
}

func (s sense) bySide(in, out field) field {
	switch {
	case s.has(saysCache | saysReasoning | saysPart):
		return noField
	case s.has(saysInput):
		return in
	case s.has(saysOutput):
		return out
	}
	return noField
}

// side returns the side of a bill that a count with these senses is a part of.
func (s sense) side() Side {
	switch {
	case s.has(saysAdvisor|saysCompaction) && s.has(saysCache):
		return OnTop
	case s.has(saysCumulative):
		return Elsewhere
	case s.has(saysTotalTokens):
		return EitherSide
	case s.has(saysReasoning | saysOutput):
		return OutputSide
	case s.has(saysInput | saysCache | saysUncached):
		return InputSide
	}
	return EitherSide
}

// endings gives the fields that an attribute is known for by the last words of its key.
// They are listed under their last letter, which rules out most keys at once.
var endings = func() (byLetter [256][]ending) {
	for f, list := range map[field]string{
		looseKind:    "spantype spankind observationtype runtype operationtype operationname",
		model:        "model modelname modelid",
		provider:     "provider providername",
		tool:         "toolname",
		looseID:      "toolcallid tooluseid",
		responseID:   "responseid",
		finishReason: "finishreason finishreasons stopreason",
		modelContent: "llminput llmoutput",
		baseURL:      "apibase baseurl",
		tier:         "servicetier traffictype",
		speed:        "speed",
		region:       "inferencegeo",
		parameters:   "invocationparameters modelparameters",
		halfDayWrite: "ttl12htokens",
		webSearches:  "websearchrequests websearches websearchcount websearchcalls websearchqueries numsearchqueries usagesearchqueries",
		fileSearches: "filesearchrequests filesearches filesearchcount filesearchcalls",
		statedCost:   "usagecost totalcost costtotal costusd operationcost responsecost llmcost genaicost costamount costdetails",
	} {
		for words := range strings.FieldsSeq(list) {
			last := words[len(words)-1]
			byLetter[last] = append(byLetter[last], ending{words, f})
		}
	}
	return byLetter
}()

type ending struct {
	words string
	field field
}

// fieldByEnding returns the field of an attribute by the last words of its key, or noField.
func fieldByEnding(key string) field {
	if key == "" {
		return noField
	}
	for _, e := range endings[lower(key[len(key)-1])] {
		if len(key) >= len(e.words) && endsWith(key, e.words) {
			return e.field
		}
	}
	return noField
}
