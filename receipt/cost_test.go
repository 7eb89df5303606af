package receipt_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/price"
	"github.com/genaiusage/genaiusage/receipt"
)

func TestAReplyIsPricedAsItWasServed(t *testing.T) {
	const (
		chat, messages = "/v1/chat/completions", "https://api.anthropic.com/v1/messages"
		counts         = `"prompt_tokens":100000,"completion_tokens":10000`
		responses      = "https://api.openai.com/v1/responses"
		response       = `{"object":"response","status":"completed","model":"gpt-5","usage":{"input_tokens":100000,"output_tokens":10000},"output":`
		claude         = `{"type":"message","model":"claude-haiku-4-5-20251001","usage":{"input_tokens":100000,"output_tokens":10000,`
	)
	for _, c := range []struct {
		target, body string
		want         []string
	}{
		{"https://api.openai.com" + chat, `{"model":"gpt-5","service_tier":"flex","usage":{` + counts + `}}`, []string{"gpt-5 0.1125 rates"}},
		{"https://openrouter.ai/api" + chat, `{"model":"openai/gpt-5","usage":{` + counts + `,"cost":0.3}}`, []string{"openai/gpt-5 0.3 provider"}},
		{"https://openrouter.ai/api" + chat, `{"model":"acme/x","usage":{` + counts + `,"cost":0}}`, []string{"acme/x 0 provider"}},
		{
			"https://openrouter.ai/api" + chat, `{"model":"acme/x","usage":{` + counts + `,"cost":0.01,"is_byok":true,"cost_details":{"upstream_inference_cost":0.2}}}`,
			[]string{"acme/x 0.21 provider"},
		},
		{"https://api.x.ai" + chat, `{"model":"grok-4-0709","usage":{` + counts + `,"cost_in_usd_ticks":1234000000}}`, []string{"grok-4-0709 0.1234 provider"}},
		{"http://localhost:8000" + chat, `{"model":"deepseek-r1","usage":{` + counts + `}}`, []string{"deepseek-r1 0+ "}},
		{
			"https://generativelanguage.googleapis.com/v1beta/models/gemini-2.0-flash:generateContent",
			`{"modelVersion":"gemini-2.0-flash","candidates":[{"finishReason":"STOP","groundingMetadata":{"webSearchQueries":["a","b"]}}],` +
				`"usageMetadata":{"promptTokenCount":100000,"candidatesTokenCount":10000}}`, []string{"gemini-2.0-flash 0.049 rates"},
		},
		{responses, response + `[{"type":"file_search_call"},{"type":"web_search_call"},{"type":"message"}]}`, []string{"gpt-5 0.2375 rates"}},
		{responses, response + `[{"type":"image_generation_call"},{"type":"web_search_call"}]}`, []string{"gpt-5 0.235+ rates"}},
		{messages, claude + `"server_tool_use":{"web_search_requests":5}}}`, []string{"claude-haiku-4-5-20251001 0.2 rates"}},
		{
			messages, claude + `"iterations":[{"type":"advisor_message","model":"claude-opus-5","input_tokens":10000,"output_tokens":1000}]}}`,
			[]string{"claude-opus-5 0.075 rates", "claude-haiku-4-5-20251001 0.15 rates"},
		},
	} {
		var live []genaiusage.Call
		prices, spans := genaiusage.WithPrices(price.Builtin()), tracetest.NewSpanRecorder()
		processor := genaiusage.NewProcessor(nil, prices, genaiusage.WithCallHandler(func(c genaiusage.Call) { live = append(live, c) }))
		tp := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans), sdktrace.WithSpanProcessor(processor))
		fetch(t.Context(), t, receipt.NewTransport(answering(canned{body: c.body}), receipt.WithTracerProvider(tp)), "POST "+c.target)
		equal(t, nil, tp.Shutdown(t.Context()))
		for _, calls := range [][]genaiusage.Call{live, genaiusage.Analyze(genaiusage.FromReadOnly(spans.Ended()), prices).Calls} {
			var got []string
			for _, call := range calls {
				got = append(got, fmt.Sprintf("%s %.6g%s %s", call.Model, call.Cost.USD, strings.Repeat("+", call.Cost.UnpricedCalls), call.PricedBy))
			}
			equal(t, slices.Sorted(slices.Values(c.want)), slices.Sorted(slices.Values(got)))
		}
	}
}
