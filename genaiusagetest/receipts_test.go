package genaiusagetest_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/genaiusagetest"
	"github.com/genaiusage/genaiusage/internal/english"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
	"github.com/genaiusage/genaiusage/internal/testkit/mockprovider"
	"github.com/genaiusage/genaiusage/receipt"
)

const question = `{"model":"claude-sonnet-4-5","stream":true,"messages":[{"role":"user","content":"How is the weather?"}]}`

// askMock streams one answer of Claude's through the transport, and returns what the mock billed for it.
func askMock(ctx context.Context, t *testing.T, tp trace.TracerProvider) genaiusage.Usage {
	t.Helper()
	mock := mockprovider.Start()
	defer mock.Close()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, mock.URL+"/v1/messages", strings.NewReader(question))
	if err != nil {
		t.Fatal(err)
	}
	response, err := receipt.NewTransport(nil, receipt.WithTracerProvider(tp)).RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	_, err = io.Copy(io.Discard, response.Body)
	if err := errors.Join(err, response.Body.Close()); err != nil {
		t.Fatal(err)
	}
	return mock.Calls()[0].Usage
}

func TestSpansThatDifferFromTheRepliesFail(t *testing.T) {
	for name, c := range map[string]struct{ input, output int64 }{
		"right":                  {0, 0},
		"the cache is left out":  {-256, 0},
		"the chunks are added":   {0, 2},
		"the output is too low":  {0, -50},
		"the input is too large": {1000, 0},
	} {
		t.Run(name, func(t *testing.T) {
			var fake fakeT
			tp := genaiusagetest.NewTracerProvider(&fake)
			ctx, chat := tp.Tracer("runtime").Start(t.Context(), "chat", trace.WithAttributes(semconv.GenAIOperationNameChat))
			billed := corpus.Bill(askMock(ctx, t, tp))
			written := [2]int64{billed[0] + c.input, billed[1] + c.output}
			chat.SetAttributes(semconv.GenAIUsageInputTokens(int(written[0])), semconv.GenAIUsageOutputTokens(int(written[1])))
			chat.End()
			fake.cleanup()

			if written == billed {
				if fake.failures != nil {
					t.Errorf("failures %q", fake.failures)
				}
				return
			}
			_, message, _ := strings.Cut(strings.Join(fake.failures, ""), string(genaiusage.RuleUsageMismatch))
			for _, figure := range [][2]int64{written, billed} {
				if want := english.Number(figure[0]) + " input and " + english.Number(figure[1]) + " output"; !strings.Contains(message, want) {
					t.Errorf("the failure %q lacks %q", fake.failures, want)
				}
			}
		})
	}
}

func TestABodyThatIsLeftOpenIsNamedAsTheCause(t *testing.T) {
	var fake fakeT
	mock := mockprovider.Start()
	defer mock.Close()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, mock.URL+"/v1/messages", strings.NewReader(question))
	if err != nil {
		t.Fatal(err)
	}
	response, err := receipt.NewTransport(nil, receipt.WithTracerProvider(genaiusagetest.NewTracerProvider(&fake))).RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	fake.cleanup()
	if got, want := strings.Join(fake.failures, ""), "never ended: read the body of each response"; !strings.Contains(got, want) {
		t.Errorf("the failure is %q, want %q", got, want)
	}
}

func TestAReplyThatNoSpanRecords(t *testing.T) {
	for name, c := range map[string]struct {
		above   []attribute.KeyValue
		opt     genaiusage.Option
		failure string
	}{
		"under an agent":     {[]attribute.KeyValue{semconv.GenAIOperationNameInvokeAgent}, nil, "the spans have findings"},
		"under a plain span": {nil, nil, "no GenAI span"},
		"ignored":            {nil, genaiusage.Ignore(genaiusage.RuleUnrecordedCall), ""},
	} {
		var fake fakeT
		tp := genaiusagetest.NewTracerProvider(&fake, c.opt)
		ctx, span := tp.Tracer("runtime").Start(t.Context(), "run", trace.WithAttributes(c.above...))
		askMock(ctx, t, tp)
		span.End()
		fake.cleanup()
		if got := strings.Join(fake.failures, ""); (got == "") != (c.failure == "") || !strings.Contains(got, c.failure) {
			t.Errorf("%s: the failure is %q, want %q", name, got, c.failure)
		}
	}
}
