package tracefile_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel/attribute"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
)

const sampleDir = "../testdata/formats"

func sample(name string) string { return string(must(os.ReadFile(filepath.Join(sampleDir, name)))) }

type sampleCase struct {
	corpus.Case
	File string `json:"file"`
}

// samples returns those that are single files.
func samples(tb testing.TB) (cases []sampleCase) {
	tb.Helper()
	for _, path := range must(filepath.Glob(filepath.Join(sampleDir, "*.want.json"))) {
		var c sampleCase
		if must(0, json.Unmarshal(must(os.ReadFile(path)), &c)); filepath.Ext(c.File) != "" {
			cases = append(cases, c)
		}
	}
	if len(cases) < 13 {
		tb.Fatalf("only %d samples", len(cases))
	}
	return cases
}

func TestSamples(t *testing.T) {
	for _, c := range samples(t) {
		text := sample(c.File)
		for form, text := range map[string]string{"as it is": text, "gzipped": gzipped(text), "in a frame of zstd": framed(zstded(text))} {
			spans, skipped, err := read(strings.NewReader(text))
			r := genaiusage.Analyze(spans)
			if corpus.Bill(r.Total) != corpus.Bill(c.Billed) || r.ToolExecutions != c.ToolCalls || !r.Exact() || len(r.Traces) != 1 || skipped != nil || err != nil {
				t.Errorf("%s, %s: total %v, %d tool calls, skipped %v, %v", c.File, form, r.Total, r.ToolExecutions, skipped, err)
			}
		}
	}
}

// describe writes all that the library takes from a span.
func describe(s genaiusage.Span) string {
	encoded := func(list []attribute.KeyValue) string {
		set := attribute.NewSet(list...)
		return set.Encoded(attribute.DefaultEncoder())
	}
	text := fmt.Sprint(s.TraceID, " ", s.SpanID, " ", s.ParentID, " ", s.Name, " ", s.Start.UnixMilli(), " ", s.End.UnixMilli(), " ", s.Status, " ", s.StatusDescription,
		" ", s.Scope, " ", encoded(s.Resource), " ", encoded(s.Attributes))
	for _, e := range s.Events {
		text += " " + e.Name + ":" + encoded(e.Attributes[len(e.Attributes)-1:])
	}
	return text
}

func TestEachWayToWriteOneSpan(t *testing.T) {
	const want = "0000000000000000000000000000000a 000000000000000b 000000000000000c chat 1800000000000 1800000001500 Error timeout lib service.name=app a.b=7 e:n=1"
	const a, b, c = `"0000000000000000000000000000000a"`, `"000000000000000b"`, `"000000000000000c"`
	for format, text := range map[string]string{
		"Zipkin": `[{"traceId":"000000000000000a","id":` + b + `,"parentId":` + c + `,"name":"chat","timestamp":1800000000000000,"duration":1500000,
			"localEndpoint":{"serviceName":"app"},"annotations":[{"timestamp":1,"value":"\"e\": {\"n\": 1}"}],"tags":{"a.b":"7","otel.scope.name":"lib","error":"timeout"}}]`,
		"Jaeger": `{"data":[{"spans":[{"traceID":"00000000000000a","spanID":` + b + `,"operationName":"chat","references":[{"refType":"CHILD_OF","spanID":` + c + `}],
			"startTime":1800000000000000,"duration":1500000,"processID":"p1","logs":[{"timestamp":1,"fields":[{"key":"event","type":"string","value":"e"},{"key":"n","type":"int64","value":1}]}],
			"tags":[{"key":"a.b","type":"int64","value":7},{"key":"error","type":"bool","value":true},{"key":"otel.status_description","value":"timeout"},{"key":"otel.library.name","value":"lib"}]}],
			"processes":{"p1":{"serviceName":"app","tags":[]}}}]}`,
		"ClickHouse": `{"Timestamp":"2027-01-15 09:00:00.000000000+0100","TraceId":` + a + `,"SpanId":` + b + `,"ParentSpanId":` + c + `,"SpanName":"chat","ServiceName":"app","ScopeName":"lib",
			"SpanAttributes":{"a.b":"7"},"Duration":"1500000000","StatusCode":"STATUS_CODE_ERROR","StatusMessage":"timeout","Events.Name":["e"],"Events.Attributes":[{"n":"1"}]}`,
		"JavaScript": `{"_spanContext":{"traceId":` + a + `,"spanId":` + b + `},"parentSpanContext":{"spanId":` + c + `},"name":"chat","startTime":[1800000000,0],"endTime":[1800000001,500000000],
			"attributes":{"a.b":7},"status":{"code":2,"message":"timeout"},"events":[{"name":"e","attributes":{"n":1},"time":[1,2]}],
			"resource":{"_rawAttributes":[["service.name","app"]]},"instrumentationScope":{"name":"lib"}}`,
		"integers, and nested attributes": `{"context":{"trace_id":10,"span_id":11},"parent":{"span_id":12},"name":"chat","start_time":1800000000,"end_time":1800000001.5,
			"status":{"status_code":"error","description":"timeout"},"attributes":{"a":{"b":7}},"events":[{"name":"e","attributes":{"n":1}}],
			"resource":{"attributes":{"service.name":"app"}},"scope":{"name":"lib"}}`,
		"ClickHouse in snake case": `{"timestamp":"2027-01-15 08:00:00","trace_id":` + a + `,"span_id":` + b + `,"parent_span_id":` + c + `,"span_name":"chat","duration_ns":1500000000,"status_code":"Error",
			"status_message":"timeout","span_attributes":{"a.b":"7"},"resource_attributes":{},"service_name":"app","scope_name":"lib","events":[{"name":"e","attributes":{"n":1}}]}`,
		"ClickHouse as CSV": "Timestamp,TraceId,SpanId,ParentSpanId,SpanName,ResourceAttributes,ScopeName,SpanAttributes,Duration,StatusCode,StatusMessage,Events.Name,Events.Attributes\n" +
			`2027-01-15 08:00:00,` + a + `,` + b + `,` + c + `,chat,{'service.name':'app'},lib,{'a.b':'7'},1500000000,Error,timeout,['e'],[{'n':'1'}]`,
		"CSV with a column for each key": "trace_id,span_id,parent_id,name,start_time,end_time,status_code,status_message,a.b,resource.service.name,scope.name,events\n" +
			a + `,` + b + `,` + c + `,chat,1800000000000,1800000001500,ERROR,timeout,7,app,lib,"[{""name"":""e"",""attributes"":{""n"":1}}]"`,
		"a data frame": `{"context.trace_id":` + a + `,"context.span_id":` + b + `,"parent_id":` + c + `,"name":"chat","start_time":1800000000000,"end_time":1800000001500,
			"status_code":"ERROR","status_message":"timeout","attributes.a.b":7,"attributes.other":null,"events":[{"name":"e","attributes":{"n":1}}],"ServiceName":"app","ScopeName":"lib"}`,
	} {
		spans, skipped, err := read(strings.NewReader(text))
		if len(spans) != 1 || skipped != nil || err != nil {
			t.Errorf("%s: %d spans, skipped %v, %v", format, len(spans), skipped, err)
		} else if diff := cmp.Diff(want, describe(spans[0])); diff != "" {
			t.Errorf("%s:\n%s", format, diff)
		}
	}
}

func TestLangfuse(t *testing.T) {
	observation := func(id, fields string) string {
		return `{"id":"` + id + `","traceId":"my-trace","type":"GENERATION","name":"chat","model":"m","startTime":"2027-01-15T08:00:00Z","endTime":"2027-01-15T08:00:01Z",` + fields + `}`
	}
	const estimate = `"usageDetails":{"input":100,"output":10},"metadata":{"attributes":{"gen_ai.operation.name":"chat"},"scope":{"name":"lib"}}`
	native := observation("one", `"usageDetails":{"input":100,"input_cached_tokens":40,"output":10},"metadata":null`)
	// This instrumentation leaves the cache out of its input, which only the scope shows.
	flat := func(more string) string {
		return observation("three", `"tags":["prod"],"usageDetails":{"input":200,"input_cached_tokens":800,"output":100},"metadata":{"scope.name":"@traceloop/instrumentation-anthropic",
			"scope.version":"0.27.0","resourceAttributes.service.name":"app","attributes.gen_ai.operation.name":"chat","attributes.gen_ai.provider.name":"aws.bedrock",
			"attributes.gen_ai.usage.input_tokens":"1000","attributes.gen_ai.usage.output_tokens":100,"attributes.gen_ai.usage.cache_read.input_tokens":800`+more+`}`)
	}
	cutUsage := observation("four", `"usageDetails":{"input":100,"output":120},"metadata":{"scope.name":"lib","attributes.langfuse.observation.type":"generation",
		"attributes.langfuse.observation.usage_details":"{\"input\":100,`+strings.Repeat(" ", 176)+`\"output\":12"}`)
	for reason, c := range map[string]struct {
		text  string
		total [2]int64
		exact bool
	}{
		"the v2 API has flat metadata":              {`{"data":[` + flat("") + `],"meta":{}}`, [2]int64{1800, 100}, true},
		"a zero is kept with its type":              {flat(`,"attributes.gen_ai.usage.cache_creation.input_tokens":{"intValue":0}`), [2]int64{1800, 100}, true},
		"a long value is cut short":                 {cutUsage, [2]int64{100, 120}, true},
		"its own SDK's usage is in buckets":         {`{"observations":[` + native + `]}`, [2]int64{140, 10}, true},
		"its metadata is no usage":                  {strings.Replace(native, "null", `{"input_tokens":7}`, 1), [2]int64{140, 10}, true},
		"an observation is listed twice":            {`{"trace":{"observations":[` + native + `]},"observations":[` + native + `]}`, [2]int64{140, 10}, true},
		"usage that the span lacked is an estimate": {`{"observations":[` + observation("two", estimate) + `]}`, [2]int64{}, false},
	} {
		spans, _, err := read(strings.NewReader(c.text))
		if r := genaiusage.Analyze(spans); len(spans) != 1 || corpus.Bill(r.Total) != c.total || r.Exact() != c.exact || err != nil {
			t.Errorf("%s: %d spans, total %v, exact %v, %v", reason, len(spans), r.Total, r.Exact(), err)
		}
	}
}

func TestAnObservationOfLangfusesOwnSDKSaysWhoseItIs(t *testing.T) {
	const head = `{"id":"one","traceId":"my-trace","type":"GENERATION","startTime":"2027-01-15T08:00:00Z","usageDetails":{"input":100,"output":10},`
	const tenant, plan = "langfuse.observation.metadata.tenant", "langfuse.observation.metadata.plan"
	for fields, want := range map[string]map[string]string{
		`"userId":"ann","sessionId":"s1","metadata":{"tenant":"acme","plan":2,"scope.name":"langfuse-sdk"}`: {"user.id": "ann", "session.id": "s1", tenant: "acme", plan: "2"},
		`"user_id":"ann","session_id":null,"metadata":"{\"tenant\":\"acme\"}"`:                              {"user.id": "ann", tenant: "acme"},
		`"userId":"ann","metadata":"{\"tenant"`:                                                             {"user.id": "ann"},
	} {
		spans, _, err := read(strings.NewReader(head + fields + "}"))
		calls := genaiusage.Analyze(spans, genaiusage.WithGroupBy("user.id", "session.id", tenant, plan)).Calls
		if err != nil || len(calls) != 1 {
			t.Fatalf("%s: %d calls, %v", fields, len(calls), err)
		}
		if diff := cmp.Diff(want, calls[0].Attributes); diff != "" {
			t.Errorf("%s:\n%s", fields, diff)
		}
	}
}

func TestSpansInTheContentOfASpanAreNotRead(t *testing.T) {
	inner := `{"span_id":"000000000000000b","start_time":1},` + langSmithRun
	if spans, skipped, err := read(strings.NewReader(`{"span_id":"000000000000000c","start_time":1,"result":[` + inner + `]}`)); len(spans) != 1 || skipped != nil || err != nil {
		t.Errorf("%d spans, skipped %v, %v", len(spans), skipped, err)
	}
}
