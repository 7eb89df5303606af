package receipt_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/receiptspan"
	"github.com/genaiusage/genaiusage/receipt"
)

// conventional returns all that span has beside the receipt.
func conventional(span sdktrace.ReadOnlySpan) map[string]string {
	got := map[string]string{"span": span.Name() + ", " + span.SpanKind().String() + ", " + span.Status().Code.String()}
	for _, kv := range span.Attributes() {
		if !strings.HasPrefix(string(kv.Key), receiptspan.Prefix) {
			got[strings.TrimPrefix(string(kv.Key), "gen_ai.")] = kv.Value.String()
		}
	}
	return got
}

func TestGenAISpans(t *testing.T) {
	const advised = `{"id":"msg_1","model":"claude-2026","usage":{"input_tokens":20,"cache_read_input_tokens":700,"cache_creation_input_tokens":80,"output_tokens":9,` +
		`"output_tokens_details":{"thinking_tokens":4},"iterations":[{"type":"advisor_message","model":"opus","input_tokens":100,"output_tokens":1}]}}`
	for _, test := range []struct {
		name, target, request string
		reply                 canned
		want                  map[string]string
	}{
		{"answered", "POST " + anthropicMessages, `{"messages":[],"model":"claude"}`, canned{body: advised}, map[string]string{
			"span": "chat claude, client, Unset", "operation.name": "chat", "provider.name": "anthropic", "server.address": "api.anthropic.com",
			"request.model": "claude", "response.model": "claude-2026", "response.id": "msg_1", "usage.input_tokens": "900", "usage.output_tokens": "10",
			"usage.cache_read.input_tokens": "700", "usage.cache_creation.input_tokens": "80", "usage.reasoning.output_tokens": "4",
		}},
		{"refused", "POST http://gw/v1/embeddings", `{"model":"e"}`, canned{status: 429}, map[string]string{
			"span": "embeddings e, client, Error", "operation.name": "embeddings", "provider.name": "openai", "server.address": "gw",
			"request.model": "e", "error.type": "429",
		}},
		{"broken off, with no model in the request", "POST http://gw/chat/completions", "", canned{body: textChunk}, map[string]string{
			"span": "chat gpt-4o, client, Error", "operation.name": "chat", "provider.name": "openai", "server.address": "gw",
			"response.model": "gpt-4o", "response.id": "chatcmpl-1", "error.type": "broken_off",
		}},
		{"fetched", "GET http://gw/responses/r", "", canned{body: `{"background":true,` + chatBody[1:]}, map[string]string{
			"span": "genaiusage.receipt, internal, Unset",
		}},
	} {
		t.Run(test.name, func(t *testing.T) {
			spans := newRecorder(t)
			send(t, spans.transport(answering(test.reply), receipt.WithGenAISpans()), newRequest(t.Context(), t, test.target, test.request))
			equal(t, test.want, conventional(spans.Ended()[0]))
			equal(t, 1, len(spans.receipts()))
		})
	}
}

func TestGenAISpansLeaveACallToItsRecord(t *testing.T) {
	const plain, full = receiptspan.Name, "chat gpt-4o"
	operation, post := attribute.Key("gen_ai.operation.name"), attribute.String("http.request.method", "POST")
	agent, chat, tool := operation.String("invoke_agent"), operation.String("chat"), operation.String("execute_tool")
	providers := map[string]func(*sdktrace.TracerProvider) trace.TracerProvider{
		"SDK":  func(tp *sdktrace.TracerProvider) trace.TracerProvider { return tp },
		"Wrap": func(tp *sdktrace.TracerProvider) trace.TracerProvider { return genaiusage.Wrap(tp) },
		"Wrap that counts": func(tp *sdktrace.TracerProvider) trace.TracerProvider {
			return genaiusage.Wrap(tp, genaiusage.WithCallHandler(func(genaiusage.Call) {}))
		},
	}
	for name, wrap := range providers {
		for _, test := range []struct {
			// above has an attribute for each span, from the root down.
			above    []attribute.KeyValue
			hasEnded bool
			want     string
		}{
			{[]attribute.KeyValue{chat}, false, plain},
			{[]attribute.KeyValue{attribute.String("openinference.span.kind", "LLM")}, false, plain},
			{[]attribute.KeyValue{agent, chat, post}, false, plain},
			{[]attribute.KeyValue{chat}, true, full},
			{[]attribute.KeyValue{agent}, false, full},
			{[]attribute.KeyValue{post}, false, full},
			{[]attribute.KeyValue{chat, tool, post}, false, full},
		} {
			spans := newRecorder(t)
			provider, ctx := wrap(spans.provider), t.Context()
			for _, kv := range test.above {
				var span trace.Span
				var cancel context.CancelFunc
				ctx, span = provider.Tracer("app").Start(ctx, "span", trace.WithAttributes(kv))
				ctx, cancel = context.WithTimeout(ctx, time.Hour)
				t.Cleanup(func() { span.End(); cancel() })
				if test.hasEnded {
					span.End()
				}
			}
			transport := receipt.NewTransport(answering(canned{body: chatBody}), receipt.WithGenAISpans(), receipt.WithTracerProvider(provider))
			fetch(ctx, t, transport, "POST "+openAIChat)
			if got := spans.Started()[len(test.above)]; got.Name() != test.want || (len(conventional(got)) == 1) != (test.want == plain) {
				t.Errorf("%s, beneath %v: got %v", name, test.above, conventional(got))
			}
		}
	}
}

func TestGenAISpansLeaveADroppedCallToItsRecord(t *testing.T) {
	var countedOn []string
	provider := genaiusage.Wrap(sdktrace.NewTracerProvider(sdktrace.WithSampler(sdktrace.NeverSample())),
		genaiusage.WithCallHandler(func(call genaiusage.Call) { countedOn = append(countedOn, call.Span.Name) }))
	tracer := provider.Tracer("app")
	ctx, chat := tracer.Start(t.Context(), "own record", trace.WithAttributes(attribute.String("gen_ai.operation.name", "chat")))
	ctx, post := tracer.Start(ctx, "POST", trace.WithAttributes(attribute.String("http.request.method", "POST")))
	transport := receipt.NewTransport(answering(canned{body: chatBody}), receipt.WithGenAISpans(), receipt.WithTracerProvider(provider))
	fetch(ctx, t, transport, "POST "+openAIChat)
	post.End()
	chat.End()
	equal(t, nil, provider.Shutdown(t.Context()))
	equal(t, []string{"own record"}, countedOn)
}

func TestRequestsBeneathOneSpanAreConcurrentSafe(t *testing.T) {
	spans := newRecorder(t)
	ctx, agent := spans.provider.Tracer("app").Start(t.Context(), "agent", trace.WithAttributes(attribute.String("gen_ai.operation.name", "invoke_agent")))
	transport := spans.transport(answering(canned{body: chatBody}), receipt.WithGenAISpans())
	const requests = 20
	var group sync.WaitGroup
	for range requests {
		group.Go(func() { fetch(ctx, t, transport, "POST "+openAIChat) })
	}
	group.Wait()
	agent.End()
	equal(t, requests, strings.Count(spans.summary(), chatAnswered))
}

// echoing answers with the body of the request, and with the error of reading that.
var echoing = roundTripper(func(req *http.Request) (*http.Response, error) {
	content, err := io.ReadAll(req.Body)
	_ = req.Body.Close()
	return withBody(&pieces{rest: []string{string(content)}, err: err})(req)
})

func TestGenAISpansSendTheSameRequest(t *testing.T) {
	const content = `{"model":"m"}`
	broken := errors.New("broken")
	for name, test := range map[string]struct {
		length int64
		err    error
	}{
		"whole": {int64(len(content)), nil}, "of unknown length": {-1, nil},
		"longer than it says": {3, nil}, "shorter than it says": {99, nil}, "failing": {99, broken},
	} {
		req := newRequest(t.Context(), t, "POST "+openAIChat, "")
		req.ContentLength, req.Body = test.length, &pieces{rest: []string{content}, err: test.err}
		req.GetBody = func() (io.ReadCloser, error) {
			t.Error("GetBody was called, which may rewind the body that is being sent")
			return http.NoBody, nil
		}
		got, err := io.ReadAll(open(t, newRecorder(t).transport(echoing, receipt.WithGenAISpans()), req))
		if !bytes.Equal(got, []byte(content)) || !errors.Is(err, test.err) {
			t.Errorf("%s: sent %q and %v", name, got, err)
		}
	}
}
