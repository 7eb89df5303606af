package tracefile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/genaiusage/genaiusage"
)

// This file searches JSON for spans. Each object is read as if it were one, by the table of
// fields.go. If it is none, it lends its resource and scope to the spans inside it.

// object is what the fields of one JSON object say.
type object struct {
	genaiusage.Span
	// The ids are resolved last, since how they are written depends on the format.
	traceID, spanID, bareID, parentID writtenID
	timestamp                         time.Time
	duration                          time.Duration
	hasStart, hasDuration             bool
	isLogRecord                       bool
	hasAttributes                     bool
	bad                               error

	spanKind string
	// isChildOf is whether it is Jaeger's reference to a parent.
	isChildOf bool
	// process names the span's resource among the processes of a Jaeger trace.
	process     string
	processes   map[string][]attribute.KeyValue
	observation *observation
	// metadata is read only if it is an observation's.
	metadata []byte
	service  string
	// isAnswer is whether it wraps its spans as a backend does, and isPartial whether Tempo says that it lacks some.
	isAnswer, isPartial bool
	page                *page
	// failure is what a backend has sent in place of spans.
	failure error
	// hasRunType is whether it has the kind of one of LangSmith's runs.
	hasRunType bool
	// hasVerified is whether it has the key that every line of a ledger has.
	hasVerified bool
	depth       int
	inOTLP      bool
}

const (
	// maxDepth is how deep spans may lie. Jaeger's API has them at 8.
	maxDepth = 12
	// maxPartDepth allows for the events and links of those.
	maxPartDepth = maxDepth + 4
	spanCost     = 300
)

// search consumes a value, and adds the spans in it. An OTLP list has only spans.
func (p *parser) search(depth int, inOTLP bool) {
	switch kind := p.in.PeekKind(); {
	case depth > maxDepth:
		p.raw()
	case kind == '{':
		p.objects[depth] = object{depth: depth, inOTLP: inOTLP}
		p.readObject(&p.objects[depth])
	default:
		p.items(func() { p.search(depth+1, inOTLP) })
	}
}

// searchText searches a string that holds JSON, as log shippers wrap a line.
func (p *parser) searchText(o *object) {
	o.isLogRecord = true
	if p.in.PeekKind() != '"' {
		p.search(o.depth+1, false)
		return
	}
	text := bytes.TrimSpace(textIn(p.kept()))
	if !bytes.HasPrefix(text, []byte("{")) || !looksLikeTraces(text) {
		return
	}
	if err := p.within(text, func() { p.search(o.depth+1, false) }); err != nil {
		p.skipSpan(errors.New("a field holds broken JSON that looks like a span"))
	}
}

func (p *parser) readObject(o *object) {
	first, problems := len(p.spans), len(p.problems)
	p.readFields(o)
	o.addService()
	switch {
	case p.err != nil:
	case o.isRun():
		p.refuse(errRuns)
	case o.isCall():
		p.refuse(errLedger)
	case o.isSpan():
		p.spans, p.problems = p.spans[:first], p.problems[:problems] // those are its content, such as the result of a tool
		p.addSpan(o)
	case o.seemsASpan() && len(p.spans) == first:
		p.skipSpan(errStrange)
	default:
		o.lendTo(p.spans[first:])
		p.noteWrapper(o, first)
	}
}

var errPartial = errors.New("the export is marked PARTIAL, so it lacks spans: raise Tempo's max_bytes_per_trace")

// noteWrapper notes what an object says of the spans inside it, which are those from first on.
func (p *parser) noteWrapper(o *object, first int) {
	hasSpans := len(p.spans) > first
	if o.isPartial && hasSpans {
		p.problems = append(p.problems, problem{line: p.document.line, err: errPartial, ofTraces: true})
	}
	if o.failure != nil && o.depth <= 1 && !o.isLogRecord && o.observation == nil {
		p.skipSpan(o.failure)
	}
	if o.isAnswer && hasSpans {
		p.answers = append(p.answers, first)
	}
	if o.page == nil {
		return
	}
	// The last page of a list may be empty, and the pages of other lists say nothing about spans.
	if isLast := o.isAnswer && *o.page == (page{}); hasSpans || isLast {
		o.page.line = p.document.line
		p.pages = append(p.pages, *o.page)
	}
}

func (p *parser) readFields(o *object) {
	p.fields(func(name []byte) {
		if read := fieldReaders[string(name)]; read != nil {
			read(p, o)
			return
		}
		group, key, hasDot := bytes.Cut(name, []byte("."))
		if hasDot && columnReaders[string(group)] != nil && p.in.PeekKind() != 'n' { // null is where a span lacks the attribute
			columnReaders[string(group)](p, o, key)
			return
		}
		p.search(o.depth+1, false)
	})
}

// isSpan tells a span from a log record or a score, which have ids and a single time.
func (o *object) isSpan() bool {
	timed := o.hasStart || !o.timestamp.IsZero() && o.hasDuration
	switch {
	case o.inOTLP:
		return true
	case o.spanID != nil:
		return timed || o.Name != "" && (o.hasAttributes || o.Attributes != nil) && o.timestamp.IsZero()
	}
	return o.bareID != nil && o.traceID != nil && timed
}

var runTypes = []string{"llm", "chain", "tool", "retriever", "embedding", "prompt", "parser"}

// isRun reports whether it is one of LangSmith's runs, which have neither the ids nor the attributes of spans.
func (o *object) isRun() bool { return o.hasRunType && o.bareID != nil && o.spanID == nil }

var errRuns = errors.New("these are LangSmith's runs, which are not spans and are not read: " + useRun)

// isCall reports whether it is a line of a ledger, which has the ids of a span and none of its times.
func (o *object) isCall() bool {
	return o.hasVerified && o.bareID != nil && o.spanID != nil && !o.hasStart
}

var errLedger = errors.New("these are the calls of a ledger, which is read only from a file of its own, as plain or gzipped JSON")

// refuse names a series of objects in one form once.
func (p *parser) refuse(form error) {
	if len(p.problems) == 0 || !errors.Is(p.problems[len(p.problems)-1].err, form) {
		p.skipSpan(form)
	}
}

var errStrange = errors.New("an object has the ids of a span, in a format that is not read: export OTLP")

// seemsASpan reports whether an object that is no span may be one of another format.
func (o *object) seemsASpan() bool {
	return (o.spanID != nil || o.bareID != nil && o.traceID != nil) && o.parentID != nil && !o.isLogRecord && (o.observation == nil || !o.observation.hasLevel)
}

// processKey stands in for the resource of a Jaeger span until its trace has been read.
const processKey attribute.Key = "jaeger.process_id"

func (o *object) lendTo(spans []genaiusage.Span) {
	for i := range spans {
		s := &spans[i]
		switch {
		case s.Resource == nil:
			s.Resource = o.Resource
		case o.processes != nil && len(s.Resource) == 1 && s.Resource[0].Key == processKey:
			s.Resource = o.processes[s.Resource[0].Value.AsString()]
		}
		if s.Scope == "" {
			s.Scope, s.ScopeVersion, s.ScopeLost = o.Scope, o.ScopeVersion, s.ScopeLost && o.Scope == ""
		}
	}
}

func (p *parser) addSpan(o *object) {
	isObservation := o.isObservation()
	if isObservation && !p.completeObservation(o) {
		return
	}
	if err := o.complete(isObservation); err != nil {
		p.skipSpan(skippedSpan(&o.Span, err))
		return
	}
	p.spend(spanCost)
	p.spans = append(p.spans, o.Span)
}

func skippedSpan(s *genaiusage.Span, cause error) error {
	if s.Name == "" {
		return fmt.Errorf("a span was skipped: %w", cause)
	}
	return fmt.Errorf("the span %.80q was skipped: %w", s.Name, cause)
}

func (p *parser) skipSpan(err error) {
	if len(p.problems) > maxSkipped {
		p.fail(errTooMany)
	}
	p.problems = append(p.problems, problem{line: p.document.line, err: err, ofTraces: true})
}

var errBlank = errors.New("it has no id and no attribute")

// complete fills in the span from what has been read. With anyText, every string is an id.
func (o *object) complete(anyText bool) error {
	if o.spanID == nil {
		o.spanID = o.bareID
	}
	err := cmp.Or(o.bad, readID(o.TraceID[:], o.traceID, "trace id", anyText),
		readID(o.SpanID[:], o.spanID, "span id", anyText), readID(o.ParentID[:], o.parentID, "parent id", anyText))
	if !o.hasStart {
		o.Start = o.timestamp
	}
	if o.End.IsZero() && o.hasDuration {
		o.End = o.Start.Add(o.duration)
	}
	if o.process != "" {
		o.Resource = []attribute.KeyValue{processKey.String(o.process)}
	}
	o.liftTags()
	o.addSpanKind()
	o.ScopeLost = !o.inOTLP && o.Scope == ""
	if err == nil && !o.SpanID.IsValid() && len(o.Attributes) == 0 {
		return errBlank
	}
	return err
}

var openInferenceKinds = []string{"LLM", "EMBEDDING", "TOOL", "AGENT", "CHAIN", "RETRIEVER", "RERANKER", "GUARDRAIL", "EVALUATOR", "PROMPT"}

// addSpanKind puts back the attribute that Phoenix takes off a span.
func (o *object) addSpanKind() {
	const key attribute.Key = "openinference.span.kind"
	if slices.Contains(openInferenceKinds, o.spanKind) && !hasKey(o.Attributes, key) {
		o.Attributes = append(o.Attributes, key.String(o.spanKind))
	}
}
