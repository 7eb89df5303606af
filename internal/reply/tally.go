package reply

import (
	"cmp"
	"strings"

	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/usageblock"
)

// tally is what the events of one reply have said so far.
type tally struct {
	fileSearches, otherTools int64
	hints                    Hints
	facts
	usage   usageblock.Block
	choices choices
	// events counts those that were read, and blocks those that had usage.
	events, blocks int
	// isPlain is whether the body may be one object, and no stream.
	isPlain bool
	// isCurrent is whether usage covers all of the answer so far, and isFinal whether no more will be billed.
	isCurrent, isFinal bool
	// hasFailed is whether an event told of an error, and isCut whether the last could not be read.
	hasFailed, isCut bool
	isOver           bool
}

// openingEvents is how many events may pass before one names the response.
const openingEvents = 4

// wantsEveryEvent reports whether an event matters though it has no usage. That is so until
// the response has been named, where usage came early and an event may outdate it, and where
// one of several choices may finish before the others.
func (t *tally) wantsEveryEvent() bool {
	isNamed := t.model != "" && t.id != ""
	return !isNamed && t.events < openingEvents || t.isCurrent || t.choices.areSeveral()
}

func (t *tally) add(e *event) {
	// The steps and messages of an assistant's run have ids and usage of their own.
	if t.isOver || strings.HasPrefix(e.object, "thread") && e.object != assistantRun {
		return
	}
	continuesAnswer := e.choices.seen&^t.choices.finished != 0
	e.endsAnswer = t.choices.areOpen() && t.choices.with(e.choices).areFinished()
	t.takeFacts(e)
	if block := e.block(); !block.IsBlank() {
		t.takeUsage(e, &block)
	} else if continuesAnswer || t.hasFailed && !t.isFinal {
		t.isCurrent, t.isFinal = false, false
	}
	switch {
	case e.metrics != "":
		t.hints.Metrics, t.isOver = usageblock.Read(e.metrics), true
	case t.isPlain, t.isFinal && !t.mayHearMore(e):
		t.isOver = true
	case e.endsStream():
		t.endStream()
	}
}

const assistantRun = "thread.run"

func (t *tally) takeFacts(e *event) {
	t.events++
	t.isPlain, t.isCut = t.isPlain && !e.isOfStream(), false
	t.hasFailed = t.hasFailed || e.hasError || e.kind == "error"
	t.choices = t.choices.with(e.choices)
	t.update(&e.facts)
	t.searches = cmp.Or(e.searches, figure.Positive(e.searchItems), t.searches)
	t.fileSearches, t.otherTools = max(t.fileSearches, e.fileSearches), max(t.otherTools, e.otherTools)
	t.isBackground = t.isBackground || e.object == assistantRun
	if e.endsStream() {
		t.status = "" // some gateways leave the one that they began with
	}
}

func (t *tally) takeUsage(e *event, block *usageblock.Block) {
	t.usage.Update(block)
	t.isCurrent = e.kind != "message_start" && !t.isUnderWay()
	t.isFinal = t.isCurrent && t.isLastWord(e, block)
	t.blocks++
}

// isLastWord reports whether the usage of e cannot be a running total.
func (t *tally) isLastWord(e *event, block *usageblock.Block) bool {
	switch {
	case t.isPlain, e.endsStream(), e.object == assistantRun, block.Shape == usageblock.Bedrock:
		return true
	case e.kind == "message_delta":
		// Some gateways say that the model has stopped before they know its output.
		return e.hasStopped && block.HasOutput()
	case e.kind != "":
		return false
	case block.Shape == usageblock.Google:
		// Before Gemini gave its responses ids, it gave every chunk a reason for finishing.
		return e.hasStopped || e.endsAnswer || t.id != "" && t.choices.areFinished()
	case e.hasStopped:
		return true
	case !block.HasOutput() || e.goesOn:
		return false
	case e.choices.seen == 0:
		// An empty list of choices is how OpenAI marks its last chunk.
		return e.listsChoices && t.blocks == 0 || t.choices.areFinished()
	}
	// After running totals, one more chunk may follow the finish, and it alone has the cache.
	return t.blocks == 0 && t.choices.areFinished()
}

// mayHearMore reports whether a later event may add to a figure that is final if none comes. Bedrock's
// metrics follow the maker's usage. Some servers send usage with the finish, and then again with the cache.
func (t *tally) mayHearMore(e *event) bool {
	if t.hints.Metered && t.hints.Streams {
		return true
	}
	return e.choices.seen != 0 && t.usage.Shape == usageblock.OpenAI && !t.usage.HasCacheRead()
}

// isUnderWay reports whether the status of the resource is that of unfinished work.
func (t *tally) isUnderWay() bool {
	return t.status == "queued" || t.status == "in_progress" || t.status == "cancelling"
}

// isOfStream reports whether more objects will follow e, where the body seemed to be just one.
func (e *event) isOfStream() bool {
	return e.goesOn || strings.HasSuffix(e.object, ".chunk") ||
		e.kind == "message_start" || e.kind == "stream-start" || e.kind == "message-start" || e.kind == "response.created"
}

// endsStream reports whether e is of a kind that no other follows.
func (e *event) endsStream() bool {
	switch e.kind {
	case "message_stop", "message-end", "stream-end",
		"response.completed", "response.incomplete", "response.failed", "response.cancelled", "response.done",
		"image_generation.completed", "image_edit.completed", "transcript.text.done", "speech.audio.done",
		"interaction.completed", "interaction.complete", "interaction.cancelled":
		return true
	}
	return false
}

// endStream notes that the provider has said that its stream is over.
func (t *tally) endStream() {
	if !t.isOver {
		t.isFinal, t.isOver = t.isFinal || t.isCurrent, true
	}
}

// miss notes an event that could not be read to its end. What it said of the response holds.
func (t *tally) miss(e *event) {
	if !t.isOver {
		t.update(&e.facts)
		t.events++
		t.isCurrent, t.isCut = false, true
	}
}
