// Package genaiusage makes token accounting in OpenTelemetry GenAI traces
// trustworthy.
//
// Frameworks put gen_ai.usage.* on agent, chat and tool spans alike, so a sum
// over spans shows several times the bill, or too little. To learn of it as it
// happens, [Wrap] the tracer provider that you have:
//
//	otel.SetTracerProvider(genaiusage.Wrap(provider))
//
// When an ancestor and a descendant both carry usage, the exported span has a
// "genaiusage.finding" event that names both, with the counts and the fix.
// [NewProcessor] does the same as a span processor, and [NewRepairProcessor] also
// makes the sum right. With [WithMeterProvider], each of them counts every token once.
//
// Package receipt has an HTTP transport that records what each provider's response said.
// A call that has such a receipt is verified, and counts for that whatever its spans show.
//
// A [Budget] stops a run at a limit, and package ledger keeps a record of each [Call] to bill by.
// Package genaiusagetest checks spans in unit tests. Package tracefile reads exported
// traces, package price gives costs, and package bill compares with a provider's export.
//
// # Count calls, not spans
//
// The flat sum of some spans is their usage added up, as a dashboard does it. The
// total has each model call once. [Analyze] finds the total in five steps:
//
//  1. It reads each span. Cached tokens belong inside input, and reasoning inside output.
//  2. It finds the model calls. A call that several spans record counts once.
//  3. It explains all other usage, such as an agent's total of its calls, with a [Verdict].
//  4. It attributes each call to its model, provider, agent and tool call.
//  5. It lets receipts outrank the spans that they bear on.
//
// # Doubt is never hidden
//
// [Report].Total is what was certainly billed. Unresolved is
// what may have been billed on top of it, and Unknown counts calls whose usage
// is missing or suspect. [Report.Exact] means that the spans show no doubt of
// either kind, and not that the provider has borne them out: that is [Report].VerifiedCalls.
// A call that left no trace at all cannot be seen, which is what [ReconcileBill] is for.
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
