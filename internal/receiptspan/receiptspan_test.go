package receiptspan

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
	"go.opentelemetry.io/otel/attribute"

	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/usageblock"
)

// sample is what testdata/v1.json holds. Every later release must read that file, so it never changes.
var sample = Receipt{
	Request: Request{Transport: "K5QW4Z3JNZSXI2LO", Host: "api.anthropic.com", API: "anthropic.messages", Provider: "anthropic", Kind: Generation},
	Outcome: Answered, Status: 200, ResponseID: "msg_01", RequestID: "req_01", Tier: "priority", Speed: "fast", Region: "us",
	Cost: figure.Of(14_547_600), UpstreamCost: figure.Of(325_300), Created: time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC),
	Billed: []usageblock.Usage{
		{
			Model: "claude-sonnet-5",
			Tokens: figure.Figure{
				figure.Input: figure.Of(9000), figure.Output: figure.Of(800),
				figure.CacheRead: figure.Of(7000), figure.CacheWrite: figure.Of(600), figure.Reasoning: figure.Of(0),
			},
			Parts: [usageblock.Parts]figure.Count{
				usageblock.CacheWrite1h: figure.Of(11), usageblock.CacheWrite12h: figure.Of(12),
				usageblock.AudioInput: figure.Of(13), usageblock.AudioOutput: figure.Of(14), usageblock.AudioCacheRead: figure.Of(15),
				usageblock.ImageInput: figure.Of(16), usageblock.ImageOutput: figure.Of(17), usageblock.ImageCacheRead: figure.Of(18),
				usageblock.VideoInput: figure.Of(19), usageblock.WebSearches: figure.Of(2),
			},
		},
		{Model: "claude-opus-5", Tokens: figure.Figure{figure.Input: figure.Of(2500), figure.Output: figure.Of(20)}},
	},
}

// stored returns the attributes of the file, with each number as convert gives it.
func stored(t *testing.T, convert func(gjson.Result) attribute.Value) (list []attribute.KeyValue) {
	t.Helper()
	text, err := os.ReadFile("testdata/v1.json")
	if err != nil {
		t.Fatal(err)
	}
	for key, value := range gjson.ParseBytes(text).ForEach {
		kv := attribute.String(key.Str, value.Str)
		if value.Type == gjson.Number {
			kv.Value = convert(value)
		}
		list = append(list, kv)
	}
	return list
}

func asWritten(n gjson.Result) attribute.Value {
	if strings.Contains(n.Raw, ".") {
		return attribute.Float64Value(n.Num)
	}
	return attribute.Int64Value(n.Int())
}

func written(r *Receipt) []attribute.KeyValue {
	return AppendResponse(AppendRequest(nil, &r.Request), r)
}

func TestVersion1IsRead(t *testing.T) {
	for name, convert := range map[string]func(gjson.Result) attribute.Value{
		"as written": asWritten,
		"as doubles": func(n gjson.Result) attribute.Value { return attribute.Float64Value(n.Num) },
		"as text":    func(n gjson.Result) attribute.Value { return attribute.StringValue(n.Raw) },
	} {
		list := stored(t, convert)
		slices.Reverse(list) // backends keep no order
		if diff := cmp.Diff(sample, Read(list)); diff != "" || !Is(list) {
			t.Errorf("%s: Is gives %t (-want +got):\n%s", name, Is(list), diff)
		}
	}
}

func TestVersion1IsWritten(t *testing.T) {
	if diff := cmp.Diff(stored(t, asWritten), written(&sample), cmp.AllowUnexported(attribute.Value{})); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestReceiptThatIsNotWholeHasNoOutcome(t *testing.T) {
	whole := written(&sample)
	for name, list := range map[string][]attribute.KeyValue{
		"cut short by a limit": whole[:len(whole)-1],
		"of a later version":   slices.Concat([]attribute.KeyValue{VersionKey.Int(2)}, whole[1:]),
		"with a negative":      append(slices.Clone(whole), attribute.Int(Prefix+"input_tokens", -1)),
		"with a fraction":      append(slices.Clone(whole), attribute.Float64(Prefix+"web_searches", 0.5)),
		"with a word":          append(slices.Clone(whole), attribute.String(Prefix+"also_1.output_tokens", "NaN")),
	} {
		if got := Read(list).Outcome; got != "" || !got.IsCall() {
			t.Errorf("%s: got the outcome %q", name, got)
		}
	}
}

func TestOtherSpanIsNoReceipt(t *testing.T) {
	if Is([]attribute.KeyValue{attribute.Int("gen_ai.usage.input_tokens", 1)}) {
		t.Error("got true")
	}
}

func TestModelsBeyondTheLimitLoseNoToken(t *testing.T) {
	one := usageblock.Usage{Model: "m", Tokens: figure.Figure{figure.Input: figure.Of(10)}}
	r := Receipt{Billed: slices.Repeat([]usageblock.Usage{one}, MaxModels+2)}
	want := append(slices.Clone(r.Billed[:MaxModels-1]), usageblock.Usage{Tokens: figure.Figure{figure.Input: figure.Of(30)}})
	if diff := cmp.Diff(want, Read(written(&r)).Billed); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// An exporter refuses a whole batch for one string that is not UTF-8.
func TestTextIsBoundedAndValid(t *testing.T) {
	r := Receipt{ResponseID: "a" + strings.Repeat("é", maxText), RequestID: "req\xff1"}
	got := Read(written(&r))
	if want := "a" + strings.Repeat("é", maxText/2-1); got.ResponseID != want || got.RequestID != "req1" {
		t.Errorf("got %q and %q", got.ResponseID, got.RequestID)
	}
}
