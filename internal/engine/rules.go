package engine

import (
	"fmt"
	"slices"
	"strings"
)

// Rule identifies a kind of finding. Findings on one span come in this order.
type Rule uint8

// The rules.
const (
	NestedUsage Rule = iota
	MirroredUsage
	DuplicateCall
	DuplicateSpan
	UsageMissing
	InvalidUsage
	ExclusiveUsage
	BrokenTree
	BatchedTool
	MissingToolName
	MissingCallID
	ReusedCallID
	LeakedCallID
	AmbiguousCallID
	UnconsumedRetry
)

// RuleNames holds the id of each rule.
var RuleNames = [...]string{
	"nested_usage", "mirrored_usage", "duplicate_call", "duplicate_span", "usage_missing", "invalid_usage",
	"exclusive_usage", "broken_tree", "batched_tool", "missing_tool_name", "missing_call_id", "reused_call_id",
	"leaked_call_id", "ambiguous_call_id", "unconsumed_retry",
}

func (r Rule) String() string { return RuleNames[r] }

// CheckRule returns an error unless name is the id of a rule.
func CheckRule(name string) error {
	if !slices.Contains(RuleNames[:], name) {
		return fmt.Errorf("unknown rule %q: want one of %s", name, strings.Join(RuleNames[:], ", "))
	}
	return nil
}

// AboutUsage reports whether r concerns usage, not tool calls.
func (r Rule) AboutUsage() bool { return r < BatchedTool }

// Severities returns the names of those that r has by default, worst first.
func (r Rule) Severities() (names []string) {
	for s := range slices.Backward(SeverityNames[:]) {
		for _, n := range notes {
			if n.problem != "" && n.rule == r && n.severity == Severity(s) {
				names = append(names, n.severity.String())
				break
			}
		}
	}
	return names
}

// Severity says whether a flat sum is wrong.
type Severity uint8

// The severities.
const (
	Info Severity = iota
	Warning
	Error
)

// SeverityNames holds the name of each severity.
var SeverityNames = [...]string{"info", "warning", "error"}

func (s Severity) String() string { return SeverityNames[s] }

// note is one case of a rule.
type note uint8

const (
	none note = iota
	toolIsCall
	nestedRestated
	nestedPartial
	nestedRunning
	nestedFuller
	nestedCovers
	nestedExcess
	nestedMayContain
	nestedSeparate
	nestedMirrored
	nestedMayMirror
	nestedOnTool
	mirrored
	mirroredUnproven
	callTwice
	callMaybeTwice
	totalBeside
	totalMaybeBeside
	spanTwice
	spanSentAgain
	plainSpanTwice
	callUnmetered
	callZeros
	callTruncated
	callPartlyMetered
	totalPartlyMetered
	totalAggregatedOnly
	toolOrphaned
	traceUnmetered
	counterInvalid
	counterSuspect
	totalUnexplained
	usageUnbilled
	partAddedTwice
	partOutside
	cacheMaybeOutside
	treeCycle
	treeZeroID
	toolBatched
	toolSpaced
	toolUnnamed
	toolNoID
	idReusedInTurn
	idReusedAcrossTurns
	idLeaked
	idAmbiguous
	toolRetried
)

const (
	fixNested = "Keep usage on model-call spans only; put a total under gen_ai.aggregated_usage.*."
	fixLayers = "Let one instrumentation record usage for each model call."
	fixMirror = "Record no usage on a tool span; give a model call inside a tool its own span."
	fixUsage  = "Set input and output tokens from the provider's last usage block; on a stream, ask for that block."
	fixParts  = "Count cache reads and writes once inside input_tokens, and reasoning once inside output_tokens."
	fixIDs    = "Set gen_ai.tool.call.id to the id that the model gave this call."
)

// notes holds what each case means. The lead introduces the related span.
var notes = [...]struct {
	rule                        Rule
	severity                    Severity
	verdict, lead, problem, fix string
}{
	nestedRestated: {NestedUsage, Error, "restated", "over",
		"It restates what is beneath it. The conventions allow a total, but a flat sum counts these tokens twice.", fixNested},
	nestedPartial: {NestedUsage, Error, "partial", "over",
		"It repeats a part of what is beneath it, such as the last call, so a flat sum counts that part twice.", fixNested},
	nestedRunning: {NestedUsage, Error, "running_total", "over",
		"It is a running total of this run and earlier ones, so a flat sum counts each run again and again.", fixNested},
	nestedFuller: {NestedUsage, Error, "excess", "over",
		"It is a fuller record of what is beneath it, so a flat sum counts the shared part twice.", fixLayers},
	nestedCovers: {NestedUsage, Error, "excess", "over",
		"It covers calls that have usage and calls that have none, so a flat sum counts the former twice.",
		"Record usage on every model call, then put the total under gen_ai.aggregated_usage.*."},
	nestedExcess: {NestedUsage, Error, "excess", "over",
		"It exceeds what is beneath it, which a flat sum counts twice. The rest may be a lost span or a running total.", fixNested},
	nestedMayContain: {NestedUsage, Warning, "excess", "over",
		"It may or may not contain what is beneath it, so a flat sum may count that twice.",
		"Give each model call its own span, and keep usage there only."},
	nestedSeparate: {NestedUsage, Info, "separate", "over",
		"These are separate bills: a flat sum is right, and a sum of leaves or of roots is short.", "None is needed if you sum every span."},
	nestedMirrored: {NestedUsage, Error, "mirrored", "over",
		"The tool span beneath it copies a model call's usage, so a flat sum counts that twice.", fixMirror},
	nestedMayMirror: {NestedUsage, Warning, "mirrored", "over",
		"The usage on the tool span beneath it may be a part of its own, which a flat sum would count twice.", fixMirror},
	nestedOnTool: {NestedUsage, Warning, "mirrored", "over",
		"A tool span has usage besides that of the calls beneath it, so a flat sum may be too high.", fixMirror},
	mirrored: {MirroredUsage, Error, "mirrored", "as does",
		"A tool span copies a model call's usage, so a flat sum counts it twice.", fixMirror},
	mirroredUnproven: {MirroredUsage, Warning, "mirrored", "",
		"A tool span has usage that matches no model call. It may be a copy, which a flat sum would count twice.", fixMirror},
	callTwice: {DuplicateCall, Error, "", "beside",
		"Both record one model call, so a flat sum counts it twice.", fixLayers},
	callMaybeTwice: {DuplicateCall, Warning, "", "beside",
		"Both may record one model call, or one replays the other, so a flat sum may count it twice.", fixLayers},
	totalBeside: {DuplicateCall, Error, "restated", "beside",
		"It totals calls that are not beneath it, so a flat sum counts them twice.", fixNested},
	totalMaybeBeside: {DuplicateCall, Warning, "", "beside",
		"It may total calls that are not beneath it, so a flat sum may count them twice.",
		"Pass the agent's context to its model calls, and keep usage on those only."},
	spanTwice: {DuplicateSpan, Error, "", "",
		"The span was exported more than once, so a flat sum or count takes it more than once.", "Register one exporter for each destination."},
	spanSentAgain: {DuplicateSpan, Warning, "", "",
		"A span with these ids had already left, so a backend that keeps both counts it twice.", "Register one exporter for each destination."},
	plainSpanTwice: {DuplicateSpan, Info, "", "",
		"The span was exported more than once. It has no usage.", "Register one exporter for each destination."},
	callUnmetered: {UsageMissing, Warning, "", "",
		"A successful model call has no usage, so a flat sum may be short.", fixUsage},
	callZeros: {UsageMissing, Warning, "", "",
		"A successful model call shows only zeros, which is a placeholder, so a flat sum may be short.", fixUsage},
	callTruncated: {UsageMissing, Warning, "", "",
		"A model call lacks usage and lost attributes to the SDK's limit, so a flat sum may be short.",
		"Raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT, or record messages in fewer attributes."},
	callPartlyMetered: {UsageMissing, Warning, "", "",
		"A model call lacks its input or output count, as when a stream breaks off, so a flat sum may be short.", fixUsage},
	totalPartlyMetered: {UsageMissing, Warning, "", "",
		"Its total tells of calls that have no span, but lacks their input or output, so a flat sum may be short.", fixUsage},
	totalAggregatedOnly: {UsageMissing, Warning, "", "",
		"Its usage is only under gen_ai.aggregated_usage.*, and no model call was seen for it, so a flat sum may be short.", "Instrument the model calls."},
	toolOrphaned: {UsageMissing, Warning, "", "",
		"A tool span's parent is missing and no model call is beside it, so usage may have been lost with that parent.",
		"Check for dropped spans, and include every service's spans."},
	traceUnmetered: {UsageMissing, Warning, "", "",
		"No span of this GenAI trace has usage: its cost is unknown, not zero.", "Instrument the model calls."},
	counterInvalid: {InvalidUsage, Warning, "", "",
		"A counter is null, negative, fractional, absurd or no number, and is read as absent.", "Write whole numbers, and leave out what is unknown."},
	counterSuspect: {InvalidUsage, Warning, "", "",
		"Output exceeds max_tokens, or the parts exceed the total, as when running totals of a stream are added up.", fixUsage},
	totalUnexplained: {InvalidUsage, Warning, "", "",
		"Its total holds more than its input and output, so a flat sum may be short.", "Count every billed token in input_tokens or output_tokens."},
	usageUnbilled: {InvalidUsage, Error, "", "",
		"This operation is not billed, so a flat sum is too high.", "Record no usage on it."},
	partAddedTwice: {InvalidUsage, Error, "", "",
		"Cache or reasoning was added to a count that already held it, so a flat sum is too high.", fixParts},
	partOutside: {ExclusiveUsage, Error, "", "",
		"Its counts leave out billed tokens (cache, reasoning or compaction), so a flat sum is short.", fixParts},
	cacheMaybeOutside: {ExclusiveUsage, Warning, "", "",
		"Its scope leaves cache out of input on another model, so a flat sum may be short here too.", fixParts},
	treeCycle: {BrokenTree, Warning, "", "",
		"The span is its own ancestor, and is read as a root.", "Check how parent ids are generated and propagated."},
	treeZeroID: {BrokenTree, Warning, "", "",
		"Its trace id or span id is zero, so it may be misplaced.", "Check the id generator and the exporter."},
	toolBatched: {BatchedTool, Error, "", "",
		"One span stands for several tool calls, so a count of spans is short.", "Start one span for each tool call."},
	toolSpaced: {BatchedTool, Error, "", "",
		"Its tool name has a space, so it may name several tools.", "Name one tool, with no spaces, on each span."},
	toolUnnamed: {MissingToolName, Warning, "", "",
		"A tool span has no tool name, so counts by tool miss it.", "Set gen_ai.tool.name."},
	toolNoID: {MissingCallID, Info, "", "",
		"A tool span has no call id, so a retry looks like a new call.", fixIDs},
	idReusedInTurn: {ReusedCallID, Warning, "", "with the call id of",
		"Separate calls of one turn share an id, so a count of ids is short.", fixIDs},
	idReusedAcrossTurns: {ReusedCallID, Info, "", "with the call id of",
		"The id recurs in another turn, where it is a separate call.", "Count tool spans, not distinct call ids."},
	idLeaked: {LeakedCallID, Warning, "", "with the call id of",
		"It inherited the id of the tool call that it runs in, so a sum by call id takes it too.",
		"Keep gen_ai.tool.call.id out of baggage."},
	idAmbiguous: {AmbiguousCallID, Warning, "", "with the call id of",
		"Several model calls have this tool call's id, and nothing tells a retry from a copy.",
		"Give each a distinct genaiusage.retry_index, or tag one call only."},
	toolRetried: {UnconsumedRetry, Warning, "", "with the call id of",
		"It is an attempt whose result the model did not get, so a count of spans is too high.", "Count one execution for each call id and turn."},
}
