package ledger_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/trace"
	"golang.org/x/text/encoding/unicode"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/receiptspan"
	"github.com/genaiusage/genaiusage/ledger"
)

// call returns the one with that number, in a trace of its own.
func call(n int, input int64, changes ...func(*genaiusage.Call)) genaiusage.Call {
	start := time.Date(2026, 12, 1, 0, 0, 10*n, 0, time.UTC)
	c := genaiusage.Call{
		ID: fmt.Sprintf("%032x", n), TraceID: trace.TraceID{1, byte(n), byte(n >> 8), byte(n >> 16)}, Span: genaiusage.SpanRef{ID: trace.SpanID{1}, Scope: "client"},
		Start: start, End: start.Add(3 * time.Second), Model: "gpt-4o", Usage: genaiusage.Usage{Input: genaiusage.Tokens(input), Output: genaiusage.Tokens(37)},
	}
	for _, change := range changes {
		change(&c)
	}
	return c
}

func lines(calls ...genaiusage.Call) string {
	var text strings.Builder
	for _, c := range calls {
		_ = json.NewEncoder(&text).Encode(c) // these are all valid
	}
	return text.String()
}

func write(tb testing.TB, text string) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), "calls.jsonl")
	must(tb, os.WriteFile(path, []byte(text), 0o600))
	return path
}

type total struct {
	calls, input, unresolved int64
	tenants                  string
}

func (a total) Equal(b total) bool { return a == b }

func sum(t *testing.T, texts ...string) (sum total) {
	t.Helper()
	var paths []string
	for _, text := range texts {
		paths = append(paths, write(t, text))
	}
	for c, err := range ledger.ReadFiles(paths...) {
		must(t, err)
		input, _ := c.Usage.Input.Value()
		unresolved, _ := c.Unresolved.Input.Value()
		sum = total{sum.calls + 1, sum.input + input, sum.unresolved + unresolved, sum.tenants + c.Attributes["tenant"]}
	}
	return sum
}

func verified(c *genaiusage.Call) { c.Verified = true }
func ofAda(c *genaiusage.Call)    { c.Attributes = map[string]string{"tenant": "ada"} }
func figure(c *genaiusage.Call)   { c.Kind, c.ID, c.Span.ID[1] = genaiusage.KindTotal, "f"+c.ID[1:], 1 }
func replied(c *genaiusage.Call)  { c.ResponseID = "chatcmpl-0123456789abcdef" }
func bySpan(c *genaiusage.Call)   { c.ID = "7" + c.ID[1:] }
func later(c *genaiusage.Call)    { c.Ledger = "after a restart" }

func tokenless(c *genaiusage.Call) { c.Usage = genaiusage.Usage{} }

func named(name string) func(*genaiusage.Call) {
	return func(c *genaiusage.Call) { c.Span.Name = name }
}

func doneBy(tenant string) func(*genaiusage.Call) {
	return func(c *genaiusage.Call) { c.Attributes = map[string]string{"tenant": tenant} }
}

func afterwards(c *genaiusage.Call) {
	c.End = c.End.Add(time.Minute)
	c.Start = c.End
}

func inThirdTrace(c *genaiusage.Call) { c.TraceID[0] = 3 }

func standalone(c *genaiusage.Call) { c.Standalone = true }

func doubted(c *genaiusage.Call) {
	c.Kind, c.Usage, c.Unresolved = genaiusage.KindRest, genaiusage.Usage{}, c.Usage
}

func inFirstTrace(c *genaiusage.Call) { c.TraceID, c.Span.ID[1] = call(1, 0).TraceID, 2 }

func receiptOf(service string) func(*genaiusage.Call) {
	return func(c *genaiusage.Call) { c.Verified, c.Service, c.Span.Scope = true, service, "client" }
}

// byGateway makes another record of the same call, in the same trace.
func byGateway(c *genaiusage.Call) {
	c.ID, c.Span = "9"+c.ID[1:], genaiusage.SpanRef{ID: trace.SpanID{2}, Scope: "gateway"}
	c.Start, c.End = c.Start.Add(time.Millisecond), c.End.Add(-time.Millisecond)
}

func TestEachCallIsReadOnce(t *testing.T) {
	type files = []string
	parallel := func(c *genaiusage.Call) { c.ID, c.TraceID[0] = "8"+c.ID[1:], 2 }
	for name, c := range map[string]struct {
		files files
		want  total
	}{
		"a repeat changes nothing":                   {files{lines(call(1, 100), call(2, 5), call(1, 100)), lines(call(2, 5))}, total{calls: 2, input: 105}},
		"the largest line is kept":                   {files{lines(call(1, 100), call(1, 120), call(1, 110))}, total{calls: 1, input: 120}},
		"a verified line comes first":                {files{lines(call(1, 120)), lines(call(1, 100, verified), call(1, 100, verified))}, total{calls: 1, input: 100}},
		"verified counts that differ are two":        {files{lines(call(1, 100, verified), call(1, 120, verified), call(1, 500))}, total{calls: 2, input: 220}},
		"of equal lines, the one that says more":     {files{lines(call(1, 100)), lines(call(1, 100, ofAda))}, total{calls: 1, input: 100, tenants: "ada"}},
		"a figure beside its own calls counts":       {files{lines(call(1, 100), call(1, 50, figure)), lines(call(1, 100), call(1, 50, figure))}, total{calls: 2, input: 150}},
		"a run that is cut in two":                   {files{lines(call(1, 100)), lines(call(1, 150, figure))}, total{calls: 2, input: 100, unresolved: 150}},
		"or by a restart":                            {files{lines(call(1, 100), call(1, 150, figure, later))}, total{calls: 2, input: 100, unresolved: 150}},
		"two observers of one call":                  {files{lines(call(1, 100, ofAda)), lines(call(1, 100, byGateway, verified))}, total{calls: 1, input: 100, tenants: "ada"}},
		"one reply under two ids":                    {files{lines(call(1, 100, replied)), lines(call(1, 100, replied, bySpan))}, total{calls: 1, input: 100}},
		"receipts of a client and its gateway":       {files{lines(call(1, 100, receiptOf("app"))), lines(call(1, 100, byGateway, receiptOf("gateway")))}, total{calls: 1, input: 100}},
		"and with no trace in common":                {files{lines(call(1, 100, receiptOf("app"))), lines(call(1, 100, byGateway, parallel, receiptOf("gateway")))}, total{calls: 2, input: 100, unresolved: 100}},
		"equal receipts of two workers":              {files{lines(call(1, 100, receiptOf("app"))), lines(call(1, 100, parallel, receiptOf("app")))}, total{calls: 2, input: 200}},
		"a span and its receipt":                     {files{lines(call(1, 100, verified)), lines(call(1, 20, bySpan))}, total{calls: 1, input: 100}},
		"two requests of one span":                   {files{lines(call(1, 100, verified), call(1, 100, verified, byGateway, func(c *genaiusage.Call) { c.Span = call(1, 0).Span })), lines(call(1, 20, bySpan))}, total{calls: 2, input: 200}},
		"a total beside the requests of a run":       {files{lines(call(1, 100, receiptOf(receiptspan.ProxyService), standalone)), lines(call(1, 100, figure, parallel))}, total{calls: 2, input: 100, unresolved: 100}},
		"each observer doubts the other's record":    {files{lines(call(1, 100), call(1, 100, byGateway, parallel, doubted)), lines(call(1, 100, doubted), call(1, 100, byGateway, parallel))}, total{calls: 2, input: 100, unresolved: 100}},
		"a total that came before its call":          {files{lines(call(1, 100, figure), call(1, 0, verified, tokenless)), lines(call(1, 100, verified))}, total{calls: 2, input: 100, unresolved: 100}},
		"a span that is cut from its receipts":       {files{lines(call(1, 100, verified, byGateway), call(1, 200, verified, byGateway, bySpan)), lines(call(1, 300))}, total{calls: 3, input: 300, unresolved: 300}},
		"a later call in the trace of a receipt":     {files{lines(call(1, 100, verified)), lines(call(2, 300, inFirstTrace))}, total{calls: 2, input: 400}},
		"a fetch keeps the tenant of its job":        {files{lines(call(1, 0, tokenless, ofAda), call(1, 100, verified, later))}, total{calls: 1, input: 100, tenants: "ada"}},
		"a longer line that lacks the tenant":        {files{lines(call(1, 100, verified, ofAda)), lines(call(1, 100, receiptOf(strings.Repeat("gateway", 9))))}, total{calls: 1, input: 100, tenants: "ada"}},
		"a total that passes for a call":             {files{lines(call(1, 100)), lines(call(1, 150, bySpan, inFirstTrace, named("run usage")))}, total{calls: 2, input: 100, unresolved: 150}},
		"parallel calls of one trace":                {files{lines(call(1, 100, named("chat"))), lines(call(1, 150, bySpan, inFirstTrace, named("chat")))}, total{calls: 2, input: 250}},
		"a total whose call lost its context":        {files{lines(call(1, 100, standalone)), lines(call(1, 150, figure, parallel))}, total{calls: 2, input: 100, unresolved: 150}},
		"or whose ledger had that call too":          {files{lines(call(1, 100, standalone)), lines(call(1, 100, standalone), call(1, 50, figure, parallel))}, total{calls: 2, input: 150}},
		"a total during another request":             {files{lines(call(1, 100)), lines(call(1, 150, figure, parallel))}, total{calls: 2, input: 250}},
		"a total during another service's call":      {files{lines(call(1, 100, standalone, receiptOf("other"))), lines(call(1, 150, figure, parallel))}, total{calls: 2, input: 250}},
		"a span whose receipt had no context":        {files{lines(call(1, 100, standalone, verified)), lines(call(1, 150, parallel))}, total{calls: 2, input: 100, unresolved: 150}},
		"two ledgers in one file":                    {files{lines(call(1, 100, ofAda), call(1, 100, byGateway, verified, later))}, total{calls: 1, input: 100, tenants: "ada"}},
		"a total that took no time, of one call":     {files{lines(call(1, 100)), lines(call(1, 100, bySpan, inFirstTrace, named("run usage"), afterwards))}, total{calls: 2, input: 100, unresolved: 100}},
		"a record that leaves out the cache":         {files{lines(call(1, 60)), lines(call(1, 100, byGateway))}, total{calls: 2, input: 100, unresolved: 60}},
		"a copy of a call that a late clock has too": {files{lines(call(1, 100, standalone)), lines(call(1, 100, byGateway, parallel, standalone), call(1, 100, ofAda, afterwards, inThirdTrace))}, total{calls: 2, input: 100, unresolved: 100, tenants: "ada"}},
		"a standalone record gives way":              {files{lines(call(1, 100, standalone, named(strings.Repeat("long", 20)), doneBy("bob"))), lines(call(1, 100, ofAda))}, total{calls: 1, input: 100, tenants: "ada"}},
		"a third ledger with one of two records":     {files{lines(call(1, 100)), lines(call(1, 100, byGateway)), lines(call(1, 100, byGateway))}, total{calls: 1, input: 100}},
		"a record that has only begun its output":    {files{lines(call(1, 100, func(c *genaiusage.Call) { c.Usage.Output = genaiusage.Tokens(1) })), lines(call(1, 100, byGateway))}, total{calls: 2, input: 100, unresolved: 100}},
		"the totals of an agent and its sub-agent":   {files{lines(call(1, 300, figure)), lines(call(1, 200, figure, byGateway))}, total{calls: 2, input: 200, unresolved: 300}},
		"a total after a call of its caller":         {files{lines(call(1, 100)), lines(call(2, 200, figure, inFirstTrace, func(c *genaiusage.Call) { c.Service = "search" }))}, total{calls: 2, input: 300}},
		"two workers with equal calls":               {files{lines(call(1, 100)), lines(call(1, 100, parallel))}, total{calls: 2, input: 200}},
		"two observers that may have one call":       {files{lines(call(1, 100)), lines(call(1, 100, byGateway, parallel))}, total{calls: 2, input: 100, unresolved: 100}},
	} {
		t.Run(name, func(t *testing.T) {
			equal(t, c.want, sum(t, c.files...))
			slices.Reverse(c.files)
			equal(t, c.want, sum(t, c.files...))
		})
	}
}

func TestACallThatALedgerOfAllTrafficHasIsNoSample(t *testing.T) {
	sampled := func(c *genaiusage.Call) { c.SampleRate = 0.1000000000000001 }
	var rates []float64
	for c, err := range ledger.ReadFiles(write(t, lines(call(1, 100, sampled), call(2, 100, sampled))), write(t, lines(call(1, 100)))) {
		must(t, err)
		rates = append(rates, math.Round(100*c.SampleRate))
	}
	equal(t, []float64{0, 10}, rates)
}

func TestALedgerReadsTheSameHoweverItIsSaved(t *testing.T) {
	plain := lines(call(1, 100, ofAda), call(2, 200), call(1, 100, ofAda))
	var zipped bytes.Buffer
	z := gzip.NewWriter(&zipped)
	_, _ = z.Write([]byte(plain))
	must(t, z.Close())
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	must(t, err)
	var sorted, logged string
	for line := range strings.Lines(plain) {
		var object map[string]json.RawMessage
		must(t, json.Unmarshal([]byte(line), &object))
		object["added_later"] = []byte(`[1, 2]`)
		text, _ := json.Marshal(object)
		sorted += strings.ReplaceAll(string(text), `":`, `": `) + "\n"
		logged += fmt.Sprintf(`{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":{"stringValue":"other"}},{"body":{"stringValue":%q},"eventName":"genaiusage.call"}]}]}]}`+"\n", line)
	}
	array := "[\n" + strings.ReplaceAll(strings.TrimSpace(plain), "\n", ",\n") + "\n]"
	for _, text := range []string{array, strings.ReplaceAll(plain, `tokens":37`, `tokens":37.0`), "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n\r\n"), strings.ReplaceAll(plain, "\n", ""), zipped.String(), wide, sorted, logged, logged + logged[:90]} {
		equal(t, total{calls: 2, input: 300, tenants: "ada"}, sum(t, text))
		equal(t, true, ledger.Is(strings.NewReader(text)))
	}
}

func TestALineThatCannotBeReadIsNamed(t *testing.T) {
	addition := func(c *genaiusage.Call) { c.IsAddition = true }
	path := write(t, lines(call(1, 100))+`{"version":1,"id":"ab`+"\n"+`{"version":2,"id":"ab"}`+"\n{\n"+lines(call(2, 1, addition), call(3, 1)))
	var got []string
	for c, err := range ledger.ReadFiles(path) {
		if err != nil && !errors.Is(err, ledger.ErrSkipped) {
			t.Fatal(err)
		}
		got = append(got, fmt.Sprint(c.Usage.Input, " ", err))
	}
	if want := []string{"100", ":2: genaiusage: the JSON of a call is broken", ":3: genaiusage: the JSON of a call has version 2", "jq -c", "an addition", "1 "}; !slices.EqualFunc(got, want, strings.Contains) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestACutIsFoundAmongManyOtherLines(t *testing.T) {
	var before, after []genaiusage.Call
	for n := range 3000 {
		before, after = append(before, call(n, 1)), append(after, call(3000+n, 1))
	}
	after[1500] = call(4500, 150, figure, func(c *genaiusage.Call) { c.TraceID = before[2000].TraceID })
	equal(t, total{calls: 6000, input: 5999, unresolved: 150}, sum(t, lines(before...), lines(after...)))
}

func TestATraceInManyLedgersIsSummed(t *testing.T) {
	var workers []genaiusage.Call
	for n := range 100 {
		workers = append(workers, call(2+n, 1, inFirstTrace, func(c *genaiusage.Call) { c.Ledger, c.Span.ID[2] = fmt.Sprint("worker ", n), byte(n) }))
	}
	equal(t, total{calls: 101, input: 100, unresolved: 100}, sum(t, lines(workers...), lines(call(1, 100, figure))))
}

func TestAReadingCanBeLeftEarly(t *testing.T) {
	for c, err := range ledger.ReadFiles(write(t, lines(call(1, 100), call(2, 200))), write(t, lines(call(3, 300)))) {
		must(t, err)
		equal(t, call(1, 100).ID, c.ID)
		break
	}
}

func TestAFileThatIsReplacedMeanwhileIsAnError(t *testing.T) {
	first, second := write(t, lines(call(1, 100))), write(t, lines(call(2, 100), call(3, 100)))
	var last error
	for _, last = range ledger.ReadFiles(first, second) {
		must(t, os.WriteFile(second, []byte(lines(call(2, 100))), 0o600))
	}
	if last == nil || !strings.Contains(last.Error(), "replaced") {
		t.Errorf("the last error is %v", last)
	}
}

func TestVersion1IsRead(t *testing.T) {
	var (
		usage genaiusage.Usage
		cost  genaiusage.Cost
		kinds []genaiusage.CallKind
	)
	for c, err := range ledger.ReadFiles("../testdata/ledger-v1.jsonl") {
		must(t, err)
		usage, cost, kinds = usage.Plus(c.Usage).Plus(c.Unresolved), cost.Plus(c.Cost), append(kinds, c.Kind)
		if c.Charge != nil {
			equal(t, []string{"priority", "3"}, []string{c.Charge.Tier, fmt.Sprint(c.Charge.WebSearches)})
		}
	}
	equal(t, "15700 in / 1450 out (cache read 4000, reasoning 200)", usage.String())
	equal(t, "$0.16 (the spans say $0.17), and 1 unpriced", cost.String())
	equal(t, []genaiusage.CallKind{"", "other_model", "", "rest", "total"}, kinds)
}
