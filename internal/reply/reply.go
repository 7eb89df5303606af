package reply

import (
	"cmp"
	"strings"
	"time"

	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/usageblock"
)

// Reply is what a body said. Its strings are bounded, and may be anything that the server chose.
type Reply struct {
	State State
	// ID is that of the response. Tier, Speed and Region are as the provider spelt them.
	ID, Tier, Speed, Region string
	// RoutedTo is the model that one of Bedrock's routers chose.
	RoutedTo string
	// Cost and UpstreamCost are as in [usageblock.Block].
	Cost, UpstreamCost figure.Count
	// IsBackground is whether the work goes on without its request, and Created is when it began.
	IsBackground bool
	Created      time.Time
	// IsOfModel is whether the body is evidently a model's answer, even if it has no whole figure.
	IsOfModel bool
	// Billed has at least the model that answered. Unless the state is [Final], its counts are those that were certain.
	Billed []usageblock.Usage
}

// State is how far a reply got.
type State uint8

// The states.
const (
	// Unfinished is a reply of which only a part was seen.
	Unfinished State = iota
	// Final has the provider's last word on usage.
	Final
	// WithoutUsage came to its end, and lacks a whole figure.
	WithoutUsage
	// Failed told of an error, or was ended by the server half way.
	Failed
	// UnderWay is about work that goes on in the background.
	UnderWay
)

func (t *tally) reply(isWhole bool) Reply {
	usage, isMetered := t.usage, !t.hints.Metrics.IsBlank()
	// Bedrock bills by its own counts, but nothing says that they hold what a maker bills on top.
	if isMetered && !usage.HasExtras() {
		usage.Update(&t.hints.Metrics)
	}
	r := Reply{
		ID: t.id, RoutedTo: t.routedTo, Tier: cmp.Or(usage.Tier, t.tier), Speed: cmp.Or(usage.Speed, t.speed), Region: usage.Region,
		Cost: usage.Cost, UpstreamCost: usage.UpstreamCost, IsBackground: t.isBackground, Created: t.created,
		Billed: usage.Billed(cmp.Or(t.model, t.hints.Model)),
	}
	own := &r.Billed[0]
	r.IsOfModel = t.isOfModel(own)
	own.Parts[usageblock.WebSearches] = cmp.Or(own.Parts[usageblock.WebSearches], billedSearches(own.Model, t.searches.N()))
	own.Parts[usageblock.FileSearches], own.Parts[usageblock.OtherTools] = figure.Positive(t.fileSearches), figure.Positive(t.otherTools)
	if t.hints.Embeds {
		own.Tokens[figure.Output] = figure.Positive(own.Tokens[figure.Output].N())
	}
	isFinal := t.isFinal || isMetered || isWhole && t.isCurrent && t.choices.areFinished()
	if isFinal && t.isWholeFigure(&own.Tokens, isMetered) {
		r.State, r.Billed = Final, usageblock.Split(r.Billed, t.breakdown)
		return r
	}
	if usage.Shape == usageblock.Google {
		// Until the last chunk, any of Gemini's counts may yet fall.
		*own = usageblock.Usage{Model: own.Model}
	}
	r.State = t.stateWithoutFigure(isWhole)
	return r
}

// isOfModel wants two signs, since any service may have models or choices.
func (t *tally) isOfModel(own *usageblock.Usage) bool {
	isNamed, isCounted, hasChoices := own.Model != "", own.Tokens.Any(), t.choices.seen != 0
	return t.choices.finished != 0 || isCounted && (isNamed || hasChoices) || isNamed && hasChoices && !t.isPlain
}

// billedSearches allows for Gemini before version 3, which has one fee for a prompt however often it searches.
func billedSearches(model string, searches int64) figure.Count {
	if strings.Contains(model, "gemini-1") || strings.Contains(model, "gemini-2") {
		searches = min(searches, 1)
	}
	return figure.Positive(searches)
}

// isWholeFigure needs no output from a model that writes none, which Bedrock's metrics tell by leaving it out.
func (t *tally) isWholeFigure(tokens *figure.Figure, isMetered bool) bool {
	return tokens.Whole() || (t.hints.Embeds || isMetered) && tokens[figure.Input].OK()
}

func (t *tally) stateWithoutFigure(isWhole bool) State {
	awaitsClient := t.status == "requires_action"
	switch {
	case (t.isUnderWay() || awaitsClient) && (t.isBackground || t.isPlain && t.isOver):
		return UnderWay
	case t.hasFailed:
		return Failed
	case t.isOver:
		return WithoutUsage
	case !isWhole:
		return Unfinished
	case t.isCut || t.blocks > 0 || t.choices.areOpen() || t.isUnderWay() || t.hints.Streams:
		return Failed
	}
	return WithoutUsage
}
