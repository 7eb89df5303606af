package dialect

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/period"
	"github.com/genaiusage/genaiusage/internal/seller"
)

// ReadWhole reads all that s says into f, which must be zero. Unlike [Table.Read]
// it allocates: it names any span, keeps call ids as text, and reads messages.
func (t *Table) ReadWhole(s *Span, f *Fact) {
	var a Attributes
	t.Scan(s.Attributes, s.Events, &a)
	t.Read(&a, s, f)
	if f.Role != Call && f.Role != Tool && f.ResponseID == 0 {
		return
	}
	var content Content
	if f.Role == Call || f.Role == Tool {
		content.Messages = readMessages(s, f.Role)
	}
	if f.CallID != 0 && f.Role != None {
		content.callText = Bounded(a.callID(f.Role), maxToolName)
	}
	if f.Role == Tool {
		content.ResultSize = resultSize(s.Attributes)
	}
	if f.Role == Tool && content.callText != "" && !isCounter(content.callText) {
		f.Flags |= UniqueID
	}
	if f.ResponseID == 0 {
		f.idText, content.callText = content.callText, ""
	} else {
		f.idText = a.responseText()
	}
	if content != noContent {
		f.content = new(Content)
		*f.content = content
	}
}

func resultSize(list []attribute.KeyValue) int32 {
	i := slices.IndexFunc(list, func(kv attribute.KeyValue) bool { return holdsResult(kv.Key) })
	if i < 0 {
		return 0
	}
	return int32(min(len(textOf(&list[i].Value)), math.MaxInt32))
}

// Read interprets s, whose attributes were scanned into a, into f, which must be zero.
func (t *Table) Read(a *Attributes, s *Span, f *Fact) {
	names := Names{
		Name: s.Name, Scope: s.Scope, ScopeVersion: s.ScopeVersion,
		Service: ValueOf(s.Resource, semconv.ServiceNameKey), Threshold: thresholdOf(s.TraceState),
	}
	f.Period = period.Of(s.Start, s.End)
	if f.Start > 0 && s.End.Unix() <= 0 {
		f.Flags |= Unended
	}
	if a.flags&GenAI == 0 {
		f.Labels = labels.labelsOf(&names)
		return
	}
	a.readRole(f, &names)
	if a.has(receipt) {
		a.readReceipt(s, f, &names)
	}
	if s.ScopeLost && s.Scope == "" {
		names.style = a.style()
	}
	f.Labels = labels.labelsOf(&names)
	f.Flags |= f.toolFlags
	a.habits = f.habits
	a.habits.add(a.marked, f.route, "") // the scope, and so its version, may be the application's
	t.readUsage(a, f)
	a.readRest(s, f)
	if t.keepsResponseIDs && f.ResponseID != 0 {
		f.idText = a.responseText()
	}
}

func (a *Attributes) responseText() string { return BoundedName(a.text(responseID)) }

// style goes by the keys that are written as a span starts, since a call that fails lacks the others.
func (a *Attributes) style() uint32 {
	return (31*a.textRanks[kind-numbers]+a.textRanks[provider-numbers])<<1 | 1
}

func (a *Attributes) readRole(f *Fact, n *Names) {
	op := a.operationWith(n.Name)
	if op == isReadBack && !a.hasUsage() {
		op = isStep
	}
	f.Role, f.Flags = op.role, f.Flags|op.flags|a.flags&^Unbilled
	f.CallID = IDOf(a.callID(f.Role))
	n.Model, n.Provider, n.Agent = a.text(model), a.text(provider), a.text(agent)
	if a.has(answeredModel) && a.text(answeredModel) == n.Model {
		n.asked, n.responded, n.isAlias = a.text(askedModel), true, a.text(modelAlias) == n.Model
	}
	if n.Model != "" {
		n.host = seller.HostOf(cmp.Or(a.text(serverAddress), a.text(baseURL), a.text(requestURL)))
	}
	switch f.Role {
	case Tool:
		a.readTool(f, n)
	case Agent:
		n.Agent = cmp.Or(n.Agent, a.text(entity), a.text(bareTool), a.text(className), a.text(action))
	case Call:
		a.readCall(f, n)
	case None:
		f.setResponseID(a.text(responseID))
	}
}

func (a *Attributes) callID(role Role) string {
	if role == Tool && !a.has(callID) {
		return a.text(looseID)
	}
	return a.text(callID)
}

func (a *Attributes) readCall(f *Fact, n *Names) {
	f.setResponseID(a.text(responseID))
	if n.Model == "" && a.has(action) {
		n.Provider, n.Model, _ = strings.Cut(a.text(action), "/")
	}
	if f.CallID != 0 {
		n.Tool = a.text(tool)
	}
}

func (f *Fact) setResponseID(id string) {
	form, unique := formOf(id)
	f.ResponseID, f.IDForm = IDOf(id), form
	if unique {
		f.Flags |= UniqueID
	}
}

func (a *Attributes) readTool(f *Fact, n *Names) {
	name := cmp.Or(a.text(tool), a.text(bareTool), a.text(entity), a.text(action))
	if name == "" && !a.conventional {
		name = a.text(className)
	}
	if name == mergedTools {
		f.Role, f.CallID = None, 0
		return
	}
	if stem, serial, ok := cutPhase(n.Name); ok {
		name, f.Flags, f.CallID = cmp.Or(name, stem), f.Flags|Phase, cmp.Or(f.CallID, IDOf(stem)+2*IDOf(serial))
	}
	if name != "" {
		f.Flags &^= NamedBySpan
	} else if f.Has(NamedBySpan) {
		name = n.Name
	}
	n.Tool, n.isTool = name, true
	if a.has(mcpMethod) {
		f.Flags |= MCP
	}
	if strings.IndexByte(a.text(callID), ',') >= 0 {
		f.Flags |= Batch
	}
}

const separators = ",;"

func flagsOfToolName(name string) (flags Flags) {
	if strings.ContainsAny(name, separators) {
		flags |= Batch
	}
	if strings.Contains(name, " ") {
		flags |= Spaced
	}
	return flags
}

// Split returns the names or ids of a batch, written as text or as an array.
func Split(list string) (parts []string) {
	for part := range strings.FieldsFuncSeq(list, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		if part := strings.Trim(part, ` []"`); part != "" {
			parts = append(parts, part)
		}
	}
	return parts
}

// maxLinks bounds the links that are kept of one span.
const maxLinks = 8

func (a *Attributes) readRest(s *Span, f *Fact) {
	if s.Status == codes.Error || a.has(errorType) {
		f.Flags |= Failed
	}
	if f.Role != Call && f.Usage.Any() {
		f.Flags |= UsageOffCall
	}
	if f.Gap > 0 {
		f.Flags |= HasGap
	}
	if s.DroppedAttributes > 0 {
		f.Flags |= Truncated
	}
	if a.habits.mayDo(runsTotals) {
		f.Flags |= MayRunTotals
	}
	if a.habits.mayDo(keepsLifetimeTotals) {
		f.Flags |= MayHoldEarlierRuns
	}
	if f.Role == None && a.has(requestURL) && !f.Usage.Any() && isModelURL(a.text(requestURL)) {
		f.Flags |= outcomeOfRequest(s)
	}
	f.Flags |= a.streamFlags(f)
	if a.numbers[retryIndex].OK() {
		f.ownDetails().Retry = a.numbers[retryIndex]
	}
	if f.Role != Call {
		return
	}
	if f.Has(Failed) && !f.Usage.Any() {
		f.Flags |= causeOfFailure(s, f)
	}
	for i := range min(len(s.Links), maxLinks) {
		to, d := &s.Links[i].SpanContext, f.ownDetails()
		d.Links = append(d.Links, Link{to.TraceID(), to.SpanID()})
	}
}

func (a *Attributes) streamFlags(f *Fact) Flags {
	switch {
	case a.has(finishReason):
		return Finished
	case !a.IsUnfinishedStream():
		return 0
	case f.Has(Failed), a.habits.mayDo(writesFinishReasons), f.ScopeIsLost() && a.has(firstChunk):
		return Unfinished | CutShort
	case f.route&cacheApart != 0 && f.Usage[output].N() <= figure.MaxSnapshot:
		return Unfinished | CutShort // Claude's streams open with such an output
	}
	return Unfinished
}

func (f *Fact) ownDetails() *Details {
	if f.Details == nil {
		f.Details = new(Details)
	}
	return f.Details
}

// ValueOf returns the value of an attribute as text, or nothing if list lacks it.
func ValueOf(list []attribute.KeyValue, key attribute.Key) string {
	for i := range list {
		if list[i].Key == key {
			return textOf(&list[i].Value)
		}
	}
	return ""
}

// thresholdOf returns the sampling threshold in a trace state such as
// "ot=th:c;rv:…,vendor=…". Its hex digits are the first of fourteen.
func thresholdOf(state string) uint64 {
	if state == "" {
		return 0
	}
	const digits = 14
	text := member(member(state, ",", "ot="), ";", "th:")
	threshold, err := strconv.ParseUint(text, 16, 64)
	if err != nil || len(text) > digits {
		return 0
	}
	return threshold << (4 * (digits - len(text)))
}

// member returns the rest of the item of a list that starts with prefix.
func member(list, separator, prefix string) string {
	for item := range strings.SplitSeq(list, separator) {
		if value, ok := strings.CutPrefix(strings.TrimSpace(item), prefix); ok {
			return value
		}
	}
	return ""
}
