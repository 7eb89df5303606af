package genaiusage_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
	"github.com/genaiusage/genaiusage/internal/testkit/month"
	"github.com/genaiusage/genaiusage/internal/testkit/sketch"
)

func TestACallReadsBackFromItsJSON(t *testing.T) {
	inputs := [][]genaiusage.Span{month.Spans(month.Sample(month.Priced(1, 100, 3), 1, 0.5, true)), corpus.ReadFile(t, "testdata/receipts-v1.otlp.jsonl")}
	for _, c := range corpus.All(t) {
		inputs = append(inputs, c.Spans)
	}
	for _, spans := range inputs {
		want := genaiusage.Analyze(spans, listPrices, genaiusage.WithGroupBy("tenant.id", "service.name")).Calls
		var got []genaiusage.Call
		text, err := json.Marshal(want)
		if err != nil || json.Unmarshal(text, &got) != nil {
			t.Fatalf("%v: %s", err, text)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatal(diff)
		}
	}
}

func TestJSONThatIsNoCallIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{"version":2,"id":"a"}`: "version 2", `{"id":"a"}`: "version 0", `[1]`: "version 0",
		`{"version":1,"input_tokens":-1}`: "input_tokens", `{"version":1,"output_tokens":1.5}`: "output_tokens", `{"version":1,"cost_usd":"1"}`: "cost_usd",
		`{"version":1,"start":"today"}`: "start", `{"version":1,"trace_id":"ab"}`: "trace_id", `{"version":1,"verified":"yes"}`: "verified",
	} {
		if err := json.Unmarshal([]byte(text), new(genaiusage.Call)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", text, err, want)
		}
	}
}

func idsOf(calls []genaiusage.Call) map[string]bool {
	ids := map[string]bool{}
	for _, c := range calls {
		ids[c.ID] = true
	}
	return ids
}

func TestEachCallOfTheCorpusHasAnIDOfItsOwnInAnyOrder(t *testing.T) {
	for _, c := range corpus.All(t) {
		calls := genaiusage.Analyze(c.Spans).Calls
		if diff := cmp.Diff(idsOf(calls), idsOf(genaiusage.Analyze(corpus.Shuffled(c.Spans, 1)).Calls)); diff != "" || len(idsOf(calls)) != len(calls) {
			t.Errorf("%s has %d ids for %d calls:\n%s", c.Name, len(idsOf(calls)), len(calls), diff)
		}
	}
}

func TestAnIDGoesByTheResponseUnlessThatRecurs(t *testing.T) {
	const id = " id=chatcmpl-8ade4e930002"
	client := genaiusage.Analyze(sketch.Spans("chat 0-900 100/10 model=gpt-4o" + id)).Calls[0]
	gateway := genaiusage.Analyze(sketch.Spans("plain 0-900\n  receipt 1-899 100/10 model=openai/gpt-4o-2024-08-06" + id)).Calls[0]
	// The first 16 bytes of SHA-256 over "r", the response id, a zero byte and the plain model. Stored ledgers rely on it.
	if want := "c73559010498fa60b329b29ce3145f4c"; client.ID != want || gateway.ID != want || client.ResponseID != "chatcmpl-8ade4e930002" {
		t.Errorf("the ids are %s and %s, want %s", client.ID, gateway.ID, want)
	}
	for _, text := range []string{"chat 0-9 100/10" + id + "\nchat 20-29 200/10" + id, "agent 0-90\n  chat 0-9 100/10" + id + "\n  chat 20-29 200/10" + id} {
		c := newCounting(t, ways[0], corpus.KeepIDs())
		corpus.ReplayInTime(c.TracerProvider, sketch.Spans(text))
		if live, offline := idsOf(c.calls.take()), idsOf(genaiusage.Analyze(sketch.Spans(text)).Calls); len(live) != 2 || len(offline) != 2 {
			t.Errorf("two calls under a constant id have the ids %v live, and %v offline", live, offline)
		}
	}
}

func TestAVerifiedCallDoesNotWaitForItsRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCounting(t, ways[0], ownIDs)
		ctx, run := c.start(context.Background(), "invoke_agent planner", op("invoke_agent", named("planner"), tenant("ada")))
		defer run.End()
		request := func(ctx context.Context, in int64) {
			_, span := c.start(ctx, "genaiusage.receipt", receiptOf(in, 10))
			span.End()
		}
		want := func(when string, in int64) {
			t.Helper()
			if calls := c.calls.take(); len(calls) != 1 || calls[0].Usage != usage(in, 10) || !calls[0].Verified || calls[0].Agent != "planner" || calls[0].Attributes[tenantKey] != "ada" {
				t.Errorf("%s, the handler has %+v", when, calls)
			}
		}
		request(ctx, 100)
		want("beneath an agent", 100)

		within, call := c.start(ctx, "chat", chat(200, 10))
		request(within, 200)
		call.End()
		want("as its span ends", 200)

		within, loop := c.start(ctx, "chat", op("chat"))
		defer loop.End()
		request(within, 300)
		time.Sleep(200 * time.Millisecond)
		want("beneath a span that goes on", 300)
	})
}
