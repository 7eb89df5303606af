package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/mockprovider"
)

// These are in every request of the programs that call a model.
const plantedKey, plantedPrompt = "PLANTED-KEY", "a PLANTED prompt"

// A model is a request to the mock, and where its reply has each count. Input and output leave out the parts.
type model struct {
	provider, name, variable, path, body string
	input, output, cache, reasoning      string
}

const (
	// The mock reads from its cache in a second turn.
	secondTurn = `"messages":[{"role":"user","content":"` + plantedPrompt + `"},{"role":"assistant","content":"Yes"},{"role":"user","content":"Go on"}]`
	stalling   = `"messages":[{"role":"user","content":"` + mockprovider.Stall + `"}]`
)

var models = map[string]model{
	"claude": {
		"anthropic", "claude-sonnet-4-6", "ANTHROPIC_BASE_URL", "/v1/messages", `{"model":"claude-sonnet-4-6",` + secondTurn + `}`,
		"usage.input_tokens", "usage.output_tokens", "usage.cache_read_input_tokens", "",
	},
	"gemini": {
		"gcp.gemini", "gemini-2.5-flash", "GOOGLE_GEMINI_BASE_URL", "/v1beta/models/gemini-2.5-flash:generateContent",
		`{"contents":[{"role":"user","parts":[{"text":"` + plantedPrompt + `"}]}]}`,
		"usageMetadata.promptTokenCount", "usageMetadata.candidatesTokenCount", "", "usageMetadata.thoughtsTokenCount",
	},
	"bedrock": {
		"aws.bedrock", "amazon.nova-pro-v1:0", "AWS_ENDPOINT_URL", "/model/amazon.nova-pro-v1:0/converse",
		`{"messages":[{"role":"user","content":[{"text":"` + plantedPrompt + `"}]}]}`,
		"usage.inputTokens", "usage.outputTokens", "usage.cacheWriteInputTokens", "",
	},
	"silent-stream":  {variable: "OPENAI_BASE_URL", path: "/chat/completions", body: `{"model":"gpt-4o","stream":true,` + secondTurn + `}`},
	"stalled-stream": {variable: "OPENAI_BASE_URL", path: "/chat/completions", body: `{"model":"gpt-4o","stream":true,` + stalling + `}`},
	"no-model":       {variable: "OPENAI_BASE_URL", path: "/files"},
}

// styles are the ways to write a reply's counts on a span.
var styles = map[string]func(input, output, cache, reasoning int64) genaiusage.Usage{
	"right": func(input, output, cache, reasoning int64) genaiusage.Usage {
		return usageOf(input+cache, output+reasoning, cache, reasoning)
	},
	"apart":   usageOf,
	"without": func(input, output, _, _ int64) genaiusage.Usage { return usageOf(input, output, -1, -1) },
}

func usageOf(input, output, cache, reasoning int64) genaiusage.Usage {
	n := genaiusage.Tokens
	return genaiusage.Usage{Input: n(input), Output: n(output), CacheRead: n(cache), Reasoning: n(reasoning)}
}

// callerProgram is what the test executable does when it is started as "caller". Each argument is a step:
// MODEL calls one, MODEL,STYLE,SCOPE does so in a span, a further STYLE,SCOPE adds a span within that, and the others are named below.
func callerProgram(steps []string) (status int) {
	ctx := context.Background()
	// Spans are exported only when a step says so.
	const never = 1 << 60
	tp := sdktrace.NewTracerProvider(sdktrace.WithBatcher(must(otlptracehttp.New(ctx)), sdktrace.WithBatchTimeout(never)))
	var propagator propagation.TextMapPropagator = propagation.Baggage{}
	for _, step := range steps {
		switch words := strings.Split(step, ","); {
		case step == "flush":
			must(0, tp.ForceFlush(ctx))
		case step == "propagate":
			propagator = propagation.TraceContext{}
		case step == "stalled-stream":
			must(models[step].ask(ctx, propagator).Read(make([]byte, 1)))
		case len(words) == 1:
			must(io.Copy(io.Discard, models[step].ask(ctx, propagator)))
		default:
			models[words[0]].askInSpans(ctx, tp, propagator, words[1:])
		}
	}
	return 0
}

func (m model) ask(ctx context.Context, propagator propagation.TextMapPropagator) io.Reader {
	url := os.Getenv(m.variable) + m.path + "?key=" + plantedKey
	request := must(http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(m.body)))
	request.Header.Set("X-Api-Key", plantedKey)
	propagator.Inject(ctx, propagation.HeaderCarrier(request.Header))
	return must(http.DefaultClient.Do(request)).Body //nolint:bodyclose // the program reads it, or exits
}

// askInSpans takes a style and a scope for each span, and returns the reply.
func (m model) askInSpans(ctx context.Context, tp trace.TracerProvider, propagator propagation.TextMapPropagator, layers []string) []byte {
	if len(layers) == 0 {
		return must(io.ReadAll(m.ask(ctx, propagator)))
	}
	style, scope := layers[0], layers[1]
	ctx, span := tp.Tracer(scope).Start(ctx, fmt.Sprint("chat ", m.name), trace.WithAttributes(
		attribute.String("gen_ai.operation.name", "chat"), attribute.String("gen_ai.provider.name", m.provider), attribute.String("gen_ai.request.model", m.name)))
	defer span.End()
	reply := m.askInSpans(ctx, tp, propagator, layers[2:])
	if style == "block" {
		printed := strings.NewReplacer(`"`, "'", ":", ": ", ",", ", ").Replace(gjson.GetBytes(reply, "usage").Raw) // as Python does
		span.SetAttributes(attribute.String("llm.anthropic.usage", printed))
		return reply
	}
	counts := gjson.GetManyBytes(reply, m.input, m.output, m.cache, m.reasoning)
	span.SetAttributes(styles[style](counts[0].Int(), counts[1].Int(), counts[2].Int(), counts[3].Int()).Attributes()...)
	return reply
}
