// Package genaiusage makes token accounting in OpenTelemetry GenAI traces
// trustworthy.
//
// Frameworks put gen_ai.usage.* on agent, chat and tool spans alike, so a sum
// over spans shows several times the bill, or too little. To learn of it as it
// happens, put a [Processor] in front of the processor that exports:
//
//	sdktrace.WithSpanProcessor(genaiusage.NewProcessor(sdktrace.NewBatchSpanProcessor(exporter)))
//
// When an ancestor and a descendant both carry usage, the exported span has a
// "genaiusage.finding" event that names both, with the figures and the fix.
// [Wrap] does that for a provider that is already built, and
// [NewRepairProcessor] also makes the sum right. Package genaiusagetest checks
// spans in unit tests.
//
// # Count calls, not spans
//
// A span's usage is a claim about model calls. [Analyze] takes four steps:
//
//  1. Read each span, by the words of its keys, and bring its figure to the
//     convention: cache inside input, reasoning inside output.
//  2. Find the calls. Records of one call, nested or not, count once, with the
//     fullest figure among them.
//  3. Explain every other figure, deepest first: it restates the calls beneath
//     it, mirrors one, repeats a part, is a running total, exceeds them, or is
//     a separate bill.
//  4. Attribute each call to its model, provider, agent and tool call.
//
// # Doubt is never hidden
//
// [Report].Total is the lowest reading that the spans support. Unresolved is
// what may have been billed on top of it, and Unknown counts calls whose usage
// is missing or suspect. [Report.Exact] means that the spans show no doubt of
// either kind. A call that left no trace at all cannot be seen, which is what
// [ReconcileBill] is for.
//
// # Absent is not zero
//
// A [Count] that nobody reported is absent, in every type and message. A call
// that shows only zeros is read as having reported nothing.
//
// # Findings
//
// Bad telemetry gives a [Finding], never a panic. No prompt, tool argument or
// result is kept, or appears in one. Rule ids, verdicts and fields are stable;
// the wording of messages is not.
//
// # Emitting usage
//
// [Stream] folds the usage chunks of a response, and [ReconcileParentUsage]
// says what the span of that response should carry.
package genaiusage
