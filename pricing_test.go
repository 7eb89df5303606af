package genaiusage_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel/attribute"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
	"github.com/genaiusage/genaiusage/internal/testkit/month"
	"github.com/genaiusage/genaiusage/internal/testkit/sketch"
	"github.com/genaiusage/genaiusage/price"
)

var listPrices = genaiusage.WithPrices(price.Builtin())

func TestReportedCasesCostWhatWasBilled(t *testing.T) {
	wants, _ := filepath.Glob("testdata/costs/*.want.json")
	for _, path := range wants {
		var want struct {
			USD float64 `json:"billed_usd"`
		}
		text, err := os.ReadFile(path)
		if err != nil || json.Unmarshal(text, &want) != nil {
			t.Fatal(path, err)
		}
		got := genaiusage.Analyze(corpus.ReadFile(t, strings.Replace(path, ".want.json", ".otlp.jsonl", 1)), listPrices).Cost
		if math.Abs(got.USD-want.USD) > 1e-6 || got.UnpricedCalls > 0 {
			t.Errorf("%s costs %v, and was billed at $%v", path, got, want.USD)
		}
	}
	if len(wants) == 0 {
		t.Error("there are no cases")
	}
}

// describeCost has a + if the cost is incomplete.
func describeCost(c genaiusage.Cost) string {
	text := fmt.Sprintf("%.6g", c.USD) + strings.Repeat("+", min(c.UnpricedCalls, 1))
	if c.StatedUSD > 0 {
		text += fmt.Sprintf(" stated %.6g", c.StatedUSD)
	}
	return text
}

// Each call has 100,000 tokens in and 10,000 out. At the standard tier, that is $0.225 for gpt-5 and $0.75 for claude-opus-5.
func TestWhatASpanSaysOfItsPrice(t *testing.T) {
	const gpt, opus, openAI = "model=gpt-5 ", "model=claude-opus-5 ", "gen_ai.provider.name=openai "
	for keys, want := range map[string]string{
		gpt + "openai.response.service_tier=flex":                                               "0.1125",
		gpt + "gen_ai.openai.response.service_tier=PRIORITY":                                    "0.45",
		gpt + "openai.request.service_tier=priority openai.response.service_tier=default":       "0.225",
		gpt + "openai.request.service_tier=priority":                                            "0+",
		gpt + "openai.request.service_tier=flex":                                                "0.1125",
		gpt + "openai.request.service_tier=auto":                                                "0.225",
		gpt + "openai.response.service_tier=turbo":                                              "0+",
		gpt + "customer.service_tier=gold":                                                      "0.225",
		gpt + `llm.invocation_parameters={"service_tier":"flex"}`:                               "0.1125",
		gpt + `ai.response.providerMetadata={"openai":{"serviceTier":"priority"}}`:              "0.45",
		gpt + "gen_ai.usage.web_search_requests=3 tool.file_search_calls=2":                     "0.26",
		gpt + "gen_ai.usage.image.input_tokens=5000":                                            "0.225",
		gpt + "gen_ai.usage.image.output_tokens=5000":                                           "0.175+",
		gpt + "llm.token_count.prompt_details.audio=20000":                                      "0.2+",
		gpt + "write=20000 gen_ai.usage.cache_write.ttl_12h_tokens=20000":                       "0.2+",
		gpt + openAI + "server.address=acme.openai.azure.com openai.response.service_tier=flex": "0+",
		gpt + openAI + "server.address=127.0.0.1":                                               "0.225",
		gpt + "gen_ai.response.model=fast":                                                      "0.225",
		gpt + "gen_ai.response.model=prod-2 litellm.model_group=prod-2":                         "0.225",
		gpt + "gen_ai.response.model=gpt-5-2027-01-01":                                          "0.225",
		gpt + "gen_ai.response.model=gpt-9":                                                     "0+",
		gpt + "gen_ai.response.model=ft:gpt-5:acme::x":                                          "0+",
		gpt + "gen_ai.usage.cost=0.2251":                                                        "0.225",
		gpt + "gen_ai.usage.cost=0.3":                                                           "0.225 stated 0.3",
		gpt + "gen_ai.usage.cost=0 gen_ai.usage.input_cost_usd=0.1":                             "0.225",
		"model=acme-1 operation.cost=0.3":                                                       "0.3",
		`model=acme-1 langfuse.observation.cost_details={"input":0.1,"total":0.3}`:              "0.3",
		"model=acme-1 gen_ai.usage.cost=0":                                                      "0+",
		opus + "speed=fast":                                                                     "1.5",
		opus + "speed=1.25":                                                                     "0.75",
		opus + "anthropic.usage.inference_geo=us":                                               "0.825",
		opus + "anthropic.usage.service_tier=priority":                                          "0+",
		opus + `llm.anthropic.usage={"input_tokens":100000,"output_tokens":10000,"speed":"fast","server_tool_use":{"web_search_requests":2}}`: "1.52",
		"model=llama-3.3-70b-versatile " + openAI + "url=https://api.groq.com/openai/v1/chat/completions":                                     "0.0669",
		"model=llama-3.3-70b-versatile gen_ai.provider.name=groq server.address=llm.internal":                                                 "0+",
		"model=deepseek-r1 " + openAI + "gen_ai.openai.api_base=http://localhost:11434/v1":                                                    "0+",
		"model=us.anthropic.claude-haiku-4-5-20251001-v1:0 gen_ai.response.model=claude-haiku-4-5-20251001 gen_ai.provider.name=anthropic":    "0.165",
	} {
		if got := describeCost(genaiusage.Analyze(sketch.Spans("chat 0-900 100000/10000 "+keys), listPrices).Cost); got != want {
			t.Errorf("%s costs %s, want %s", keys, got, want)
		}
	}
}

// checkCosts takes the keys of a call of 100,000 tokens in and 10,000 out, and what it should cost.
func checkCosts(t *testing.T, cases [][2]string) {
	t.Helper()
	for _, c := range cases {
		if got := describeCost(genaiusage.Analyze(sketch.Spans("chat 0-900 100000/10000 "+c[0]), listPrices).Cost); got != c[1] {
			t.Errorf("%s costs %s, want %s", c[0], got, c[1])
		}
	}
}

// Fast mode doubles the $0.75 of claude-opus-5, and the priority tier the $0.225 of gpt-5.
func TestOnlyWhatTheModelWasServedAtSetsItsPrice(t *testing.T) {
	const gpt, opus = "model=gpt-5 ", "model=claude-opus-5 "
	checkCosts(t, [][2]string{
		{opus + "anthropic.request.speed=fast anthropic.usage.speed=standard", "0.75"},
		{opus + "anthropic.usage.speed=standard speed=fast", "0.75"},
		{opus + "anthropic.request.speed=fast anthropic.usage.speed=fast", "1.5"},
		{opus + "gen_ai.request.speed=fast", "0+"},
		{opus + "gen_ai.request.speed=fast anthropic.usage.service_tier=standard", "0+"},
		{opus + "gen_ai.request.speed=standard", "0.75"},
		{opus + `llm.invocation_parameters={"speed":"fast"}`, "0+"},
		{opus + `llm.invocation_parameters={"extra_body":{"speed":"fast"}}`, "0+"},
		{opus + `llm.invocation_parameters={"metadata":{"speed":"fast"},"messages":[{"speed":"fast"}]}`, "0.75"},
		{opus + `llm.invocation_parameters={"inference_geo":"us"}`, "0.825"},
		{opus + "acme.llm.speed=fast", "1.5"},
		{opus + "app.ui.speed=fast", "0.75"},
		{opus + "app.settings.speed=fast", "0.75"},
		{opus + "http.response.speed=fast", "0.75"},
		{opus + "db.search_queries=4", "0.75"},
		{opus + "gen_ai.usage.num_search_queries=4", "0.79"},
		{gpt + "customer.service_tier=priority", "0.225"},
		{gpt + "langsmith.metadata.customer.service_tier=priority", "0.225"},
		{gpt + "network.traffic_type=batch", "0.225"},
		{gpt + "langsmith.metadata.service_tier=priority", "0.45"},
		{gpt + "acme.response.service_tier=priority", "0.45"},
		{gpt + "openai.response.service_tier=default service_tier=priority", "0.225"},
		{gpt + `llm.invocation_parameters={"tools":[{"service_tier":"flex"}],"service_tier":"priority"}`, "0+"},
		{gpt + `gcp.vertex.agent.llm_response={"content":{"parts":[{"function_call":{"args":{"service_tier":"priority"}}}]}}`, "0.225"},
	})
}

func TestACallIsPricedAtTheSpeedThatAnyRecordConfirms(t *testing.T) {
	for served, want := range map[string]string{"standard": "0.75", "fast": "1.5"} {
		r := genaiusage.Analyze(sketch.Spans(`
			chat 0-900 100000/10000 scope=client model=claude-opus-5 gen_ai.request.speed=fast
			  chat 1-899 100000/10000 scope=sdk model=claude-opus-5 anthropic.usage.speed=`+served), listPrices)
		if got := describeCost(r.Cost); got != want {
			t.Errorf("served as %s, it costs %s, want %s", served, got, want)
		}
	}
}

// The rates are a team's, so that each tier has one: $1, $2 or $0.50 a million tokens in, and ten times that out.
func TestGeminisTrafficTypeSetsThePriceInEitherCase(t *testing.T) {
	rates, err := price.Load(strings.NewReader("model,tier,input,output\ngemini-x,,1,10\ngemini-x,priority,2,20\ngemini-x,flex,0.5,5\n"))
	if err != nil {
		t.Fatal(err)
	}
	for _, reply := range []string{
		`{"usageMetadata":{"promptTokenCount":100000,"candidatesTokenCount":10000,"trafficType":%q}}`,
		`{"usage_metadata":{"prompt_token_count":100000,"candidates_token_count":10000,"traffic_type":%q}}`,
	} {
		for traffic, want := range map[string]string{"ON_DEMAND": "0.2", "ON_DEMAND_PRIORITY": "0.4", "ON_DEMAND_FLEX": "0.1", "PROVISIONED_THROUGHPUT": "0+"} {
			span := "chat 0-900 100000/10000 model=gemini-x gcp.vertex.agent.llm_response=" + fmt.Sprintf(reply, traffic)
			if got := describeCost(genaiusage.Analyze(sketch.Spans(span), genaiusage.WithPrices(rates)).Cost); got != want {
				t.Errorf("%s costs %s, want %s", span, got, want)
			}
		}
	}
}

// A search costs a cent, and a search of files a quarter of that.
func TestTheProvidersReplyOnASpanSetsThePrice(t *testing.T) {
	const (
		gpt, opus  = "model=gpt-5 output.value=", "model=claude-opus-5 output.value="
		chat       = `"usage":{"prompt_tokens":100000,"completion_tokens":10000}`
		responses  = `"usage":{"input_tokens":100000,"input_tokens_details":{},"output_tokens":10000}`
		anthropic  = `"usage":{"input_tokens":100000,"output_tokens":10000,`
		asksFast   = `llm.invocation_parameters={"speed":"fast"} `
		asksSooner = `llm.invocation_parameters={"service_tier":"priority"} `
	)
	checkCosts(t, [][2]string{
		{gpt + `{"choices":[],"service_tier":"priority",` + chat + `}`, "0.45"},
		{gpt + `{` + chat + `,"service_tier":"flex"}`, "0.1125"},
		{asksSooner + gpt + `{"service_tier":"default",` + chat + `}`, "0.225"},
		{asksSooner + gpt + `{"service_tier":null,` + chat + `}`, "0+"},
		{asksSooner + gpt + `{"choices":[{"message":{"content":"cut-off`, "0+"},
		{gpt + `{"generations":[],"llm_output":{"service_tier":"flex","token_usage":{"prompt_tokens":100000,"completion_tokens":10000}}}`, "0.1125"},
		{`model=gpt-5 mlflow.spanOutputs={"service_tier":"flex",` + chat + `}`, "0.1125"},
		{gpt + `{"output":[{"type":"web_search_call"},{"action":{"type":"open_page"},"type":"web_search_call"},{"type":"file_search_call"}],` + responses + `}`, "0.2375"},
		{gpt + `{"output":[{"type":"code_interpreter_call"}],` + responses + `}`, "0.225+"},
		{asksFast + opus + `{` + anthropic + `"speed":"fast"}}`, "1.5"},
		{asksFast + opus + `{` + anthropic + `"speed":"standard"}}`, "0.75"},
		{asksFast + opus + `__REDACTED__`, "0+"},
		{opus + `{` + anthropic + `"inference_geo":"us"}}`, "0.825"},
		{opus + `{` + anthropic + `"server_tool_use":{"web_search_requests":10}}}`, "0.85"},
		{"gen_ai.usage.web_search_requests=10 " + opus + `{` + anthropic + `"server_tool_use":{"web_search_requests":10}}}`, "0.85"},
		// 60,000 in at $5 a million, 40,000 kept for an hour at $10, and 10,000 out at $25.
		{"write=40000 " + opus + `{"usage":{"input_tokens":60000,"cache_creation_input_tokens":40000,"cache_creation":{"ephemeral_1h_input_tokens":40000},"output_tokens":10000}}`, "0.95"},

		// What the model or the caller wrote sets no price.
		{gpt + `{"choices":[{"message":{"content":"\\\"}}],\"service_tier\":\"priority\""}}],` + chat + `}`, "0.225"},
		{gpt + `{"choices":[{"message":{"parsed":{"service_tier":"priority"}}}],"metadata":{"service_tier":"flex"},` + chat + `}`, "0.225"},
		{gpt + `{"output":[{"type":"message","content":[{"type":"web_search_call"}]}],"tools":[{"type":"web_search"}],` + responses + `}`, "0.225"},
		{gpt + `{"service_tier":"priority"}`, "0.225"},
		{gpt + `{"service_tier":"priority","usage":{"prompt_tokens":100000,"completion_tokens":5}}`, "0.225"},
		{opus + `{"content":[{"type":"tool_use","input":{` + anthropic + `"speed":"fast"}}}],` + anthropic + `"speed":null}}`, "0.75"},
	})
}

func TestTheRecordsOfACallEachTellOfItsPrice(t *testing.T) {
	r := genaiusage.Analyze(sketch.Spans(`
		chat 0-900 100000/10000 scope=client model=cheap gen_ai.response.model=cheap openai.request.service_tier=priority server.address=gateway
		  chat 1-899 100000/10000 scope=gateway model=gpt-5 gen_ai.provider.name=openai openai.response.service_tier=default
		    chat 2-898 100000/10000 scope=sdk server.address=acme.openai.azure.com model=deployment`), listPrices)
	c := r.Calls[0]
	if diff := cmp.Diff([]string{"azure.ai.openai", "gpt-5", "0.225"}, []string{c.Provider, c.Model, describeCost(r.Cost)}); diff != "" {
		t.Error(diff)
	}
}

func TestACallThroughAGatewayBelongsToItsCaller(t *testing.T) {
	for name, text := range map[string]string{
		"in one trace": `
			chat 0-900 100/10 service=shop scope=client
			  POST 1-899 service=gateway team=platform
			    chat 2-898 100/10 service=gateway scope=litellm cache=50 id=chatcmpl-8ade4e930002`,
		"a client that shows no usage": `
			chat 0-900 service=shop scope=client
			  chat 2-898 100/10 service=gateway scope=litellm team=platform`,
		"in two traces": `
			chat 2-898 100/10 service=gateway scope=litellm team=platform id=chatcmpl-8ade4e930002
			chat 0-900 100/10 service=shop scope=client id=chatcmpl-8ade4e930002`,
	} {
		spans := sketch.Spans(text)
		for i := range spans {
			if s := &spans[i]; s.Scope == "client" {
				s.Resource = append(s.Resource, attribute.String("team", "sales"))
			}
		}
		calls := genaiusage.Analyze(spans, genaiusage.WithGroupBy("team")).Calls
		if len(calls) != 1 || calls[0].Service != "shop" || calls[0].Attributes["team"] != "sales" {
			t.Errorf("%s: %+v", name, calls)
		}
	}
}

func TestTheCountersOfAMonthComeToItsDollars(t *testing.T) {
	runs := month.Priced(1, 1500, 3)
	c := newCounting(t, ways[0], corpus.KeepIDs(), listPrices)
	for i := range runs {
		corpus.Replay(c.TracerProvider, month.Spans(runs[i:i+1]))
	}
	var handled genaiusage.Cost
	for _, call := range c.calls.take() {
		handled = handled.Plus(call.Cost)
	}
	if want, counted := month.USD(runs...), c.Dollars(t); math.Abs(handled.USD-want) > 1e-4 || math.Abs(counted-want) > 1e-4 || handled.UnpricedCalls > 0 {
		t.Errorf("the handler has %v and the counter $%v, for a ledger of $%v", handled, counted, want)
	}
}
