package price_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/price"
)

func load(t *testing.T, text string) *price.Table {
	t.Helper()
	table, err := price.Load(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func priced(table *price.Table, c genaiusage.Charge) string {
	if usd, ok := table.Price(c); ok {
		return fmt.Sprintf("%.6g", usd)
	}
	return "unpriced"
}

const million = 1_000_000

const acme = `[{"id": "acme", "model_match": {"starts_with": "acme-"}, "models": [
	{"id": "tiered", "match": {"and": [{"starts_with": "ACME-tiered"}, {"regex": "^(?!.*-(tts|stt)$)"}]}, "prices": {
		"input_mtok": {"base": 1, "tiers": [{"start": 1000000, "price": 2}]}, "output_mtok": "10",
		"cache_read_mtok": 0.1, "cache_write_mtok": 3, "cache_write_1h_mtok": 5, "input_audio_mtok": 40}},
	{"id": "dated", "match": {"or": [{"equals": "acme-dated"}, {"ends_with": "-2026-01-02"}]}, "prices": [
		{"prices": {"input_mtok": 1}},
		{"constraint": {"start_time": "23:00:00Z", "end_time": "03:00:00+01:00"}, "prices": {"input_mtok": 0.5}},
		{"constraint": {"start_date": "2026-06-01"}, "prices": {"input_mtok": 4}}]}]}]`

func TestEachCallHasItsOwnRate(t *testing.T) {
	table := load(t, acme)
	at := func(month time.Month, hour int) time.Time { return time.Date(2026, month, 1, hour, 0, 0, 0, time.UTC) }
	type charge = genaiusage.Charge
	for _, c := range []struct {
		charge charge
		want   string
	}{
		{charge{Model: "acme-tiered", Input: million, Output: million}, "11"},
		{charge{Model: "acme-tiered", Input: 2 * million}, "4"},
		{charge{Model: "acme-tiered", Input: 2 * million, IsTotal: true}, "2"},
		{charge{Model: "acme-tiered", Input: million, CacheRead: million / 2, CacheWrite: million / 2, LongCacheWrite: million / 10}, "1.75"},
		{charge{Model: "acme-tiered", Input: million, AudioInput: million / 2}, "20.5"},
		{charge{Model: "acme-tiered", Input: million, CacheRead: 5 * million}, "0.1"},
		{charge{Model: "acme-tiered-tts", Input: million}, "unpriced"},
		{charge{Model: "acme-dated", Input: million, CacheRead: million, At: at(5, 12)}, "1"},
		{charge{Model: "acme-dated", Input: million, At: at(5, 1)}, "0.5"},
		{charge{Model: "acme-dated", Input: million, At: at(5, 2)}, "1"},
		{charge{Model: "acme-x-20260102", Input: million, At: at(6, 0)}, "4"},
		{charge{Model: "acme-dated", Input: million, Output: 1}, "unpriced"},
	} {
		if got := priced(table, c.charge); got != c.want {
			t.Errorf("%+v costs %s, want %s", c.charge, got, c.want)
		}
	}
}

func TestTheModelIsFoundAsSpansNameIt(t *testing.T) {
	for name, want := range map[[2]string]string{
		{"anthropic", "claude-haiku-4-5-20251001"}:                     "0.1",
		{"strands-agents", "claude-haiku-4-5"}:                         "0.1",
		{"", "anthropic/claude-haiku-4-5"}:                             "0.1",
		{"openai", "claude-haiku-4-5"}:                                 "0.1",
		{"aws.bedrock", "us.anthropic.claude-haiku-4-5-20251001-v1:0"}: "0.11",
		{"anthropic", "us.anthropic.claude-haiku-4-5-20251001-v1:0"}:   "0.11",
		{"azure.ai.openai", "gpt-4o-2024-08-06"}:                       "0.25",
		{"gcp.gemini", "models/gemini-2.5-flash"}:                      "0.03",
		{"openrouter", "anthropic/claude-haiku-4.5"}:                   "0.1",
		{"xai.chat", "grok-3"}:                                         "0.3",
		{"litellm", "groq/llama-3.3-70b-versatile"}:                    "0.059",
		{"ollama", "deepseek-chat"}:                                    "unpriced",
		{"openai", "gpt-nobody-knows"}:                                 "unpriced",
		{"", ""}:                                                       "unpriced",
	} {
		charge := genaiusage.Charge{Provider: name[0], Model: name[1], Input: 100_000, At: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)}
		if got := priced(price.Builtin(), charge); got != want {
			t.Errorf("%q costs %s, want %s", name, got, want)
		}
	}
}

func TestOwnRatesWinAndTheBuiltInOnesFillTheRest(t *testing.T) {
	for _, text := range []string{
		"model,input,output,cache_read,cache_write\nclaude-haiku-4-5,0.5,2,0.05,\n# agreed in May\n#openai/other,1,1\nfree,0,0,,\n",
		"\ufeffOur rates\r\n\r\nModel;Input;Output;Cache read\r\nClaude-Haiku-4.5;$0,50;2;0,05\r\n;;;\r\nfree;0;0;\r\n",
	} {
		table := load(t, text)
		for model, want := range map[string]string{"claude-haiku-4-5-20251001": "0.0365", "free": "0", "claude-opus-4-5": "0.365", "other": "unpriced"} {
			if got := priced(table, genaiusage.Charge{Model: model, Input: 100_000, CacheRead: 30_000}); got != want {
				t.Errorf("%s costs %s, want %s, by %q", model, got, want, text)
			}
		}
	}
}

func TestRatesUnderATeamsOwnNameApplyOnAnyHost(t *testing.T) {
	for id, want := range map[string]string{"our-contract": "1", "openai": "2.5"} {
		table := load(t, `[{"id": "`+id+`", "models": [{"id": "x", "match": {"equals": "gpt-4o"}, "prices": {"input_mtok": 1}}]}]`)
		if got := priced(table, genaiusage.Charge{Provider: "azure.ai.openai", Model: "gpt-4o", Input: million}); got != want {
			t.Errorf("under %s it costs %s, want %s", id, got, want)
		}
	}
}

func TestBadRatesAreRefusedWithTheCause(t *testing.T) {
	const header = "model,input,output\n"
	for text, want := range map[string]string{
		"":                                            "empty",
		"name,cost\na,1\n":                            "model,input,output",
		header:                                        "no rates",
		header + "a,cheap,1\n":                        `line 2: input is "cheap"`,
		header + "a,1,1\n#REF!,1,1\n":                 `line 3: model is "#REF!"`,
		header + "\"a,1,1\nb,1,1\n":                   "line 2: a quote is not closed",
		header + "a,0.0000025,0.00001\n":              "for one token",
		header + "a,-1,1\n":                           "no amount",
		header + "a,NaN,1\n":                          "no amount",
		header + "a,,1\n":                             "write 0",
		header + "a,1,5,2\n":                          "more cells",
		header + "a,\"1,250\",2\n":                    "decimal point",
		"model,input,output,discount\na,1,1,5\n":      `"discount" is not understood`,
		"model,input_per_1k,output\na,1,1\n":          `"input_per_1k" is not understood`,
		"model,input_cost_per_token,output\na,1,1\n":  `"input_cost_per_token" is not understood`,
		"model,Input (¢/1M tokens),output\na,250,1\n": `"Input (¢/1M tokens)" is not understood`,
		"model,input,Output (€/1M tokens)\na,1,1\n":   `"Output (€/1M tokens)" is not understood`,
		"model,Input ￥,output\na,1,1\n":               `"Input ￥" is not understood`,
		"model,Input (C$),output\na,1,1\n":            `"Input (C$)" is not understood`,
		"model,Input ($/token),output\na,0.00015,1\n": `"Input ($/token)" is not understood`,
		"model,Input (tokens/$),output\na,400000,1\n": `"Input (tokens/$)" is not understood`,
		"model,input,Cached (%),output\na,1,10,1\n":   `"Cached (%)" is not understood`,
		"model,input,prompt,output\na,1,1,1\n":        "the same rate",
		"model,tier,input,output\na,gold,1,1\n":       "is no tier",
		header + "a,1,2\nA,3,4\n":                     "earlier line",
		`{"gpt-4o": {"input": 1}}`:                    "not a list of providers",
		`[{"id": "a", "models": [{}]}]`:               "lacks its match",
		`[{"model_match":{"regex":"(?="}`:             "broken JSON",
		`[{"model_match":{"regex":"a(?=b)"}}]`:        "cannot be used",
		`[{"models":[{"match":{"equals":"a"},"prices":{"input_mtok":-1}}]}]`: "no price",
	} {
		if _, err := price.Load(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", text, err, want)
		}
	}
}

func ExampleLoad() {
	table, err := price.Load(strings.NewReader("model,input,output,cache_read,cache_write\nacme-large,2.50,10,0.25,\n"))
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(table.Price(genaiusage.Charge{Model: "acme-large", Input: 1_000_000, CacheRead: 400_000, Output: 100_000}))
	// Output: 2.6 true
}

func BenchmarkPrice(b *testing.B) {
	charge := genaiusage.Charge{Provider: "anthropic", Model: "claude-haiku-4-5-20251001", Input: 5000, CacheRead: 4000, Output: 300}
	for b.Loop() {
		price.Builtin().Price(charge)
	}
}

func BenchmarkLoad(b *testing.B) {
	for _, models := range []int{10, 100_000} {
		var text strings.Builder
		text.WriteString("model,input,output\n")
		for i := range models {
			fmt.Fprintf(&text, "model-%d,1.5,6\n", i)
		}
		b.Run(fmt.Sprint(models), func(b *testing.B) {
			for b.Loop() {
				if _, err := price.Load(strings.NewReader(text.String())); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestAModelDoesNotTakeANeighboursRate(t *testing.T) {
	for _, c := range []genaiusage.Charge{
		{Provider: "openai", Model: "deepseek-r1:8b"}, {Provider: "hosted_vllm", Model: "deepseek-r1"}, {Provider: "ollama.chat", Model: "deepseek-r1"},
		{Provider: "openai", Model: "gpt-oss-120b"}, {Provider: "langchain", Model: "deepseek-r1"}, {Provider: "deepseek", Host: "10.0.0.7", Model: "deepseek-r1"},
		{Provider: "openai", Model: "ft:gpt-4-0613:acme::x"}, {Provider: "anthropic", Model: "claude-opus-4-10"}, {Provider: "anthropic", Model: "claude-sonnet-4-5-turbo"},
		{Provider: "openai", Host: "api.groq.com", Model: "gpt-4o"},
	} {
		c.Output = million
		if got := priced(price.Builtin(), c); got != "unpriced" {
			t.Errorf("%s %s at %q costs %s", c.Provider, c.Model, c.Host, got)
		}
	}
}

func TestARowIsForItsProviderAndTier(t *testing.T) {
	table := load(t, `Provider,Model,Tier,Input ($/1M tokens),Cached input,Output per MTok,Web search per 1k,Notes
azure,gpt-4o,,1,0.1,4,,contract
,gpt-4o,batch,0.5,,2,,
,gpt-4o-mini,standard,0.1,,0.4,20,
,aws/claude-haiku-4-5,,0.7,,3,,
`)
	type charge = genaiusage.Charge
	for _, c := range []struct {
		charge charge
		want   string
	}{
		{charge{Provider: "azure.ai.openai", Model: "gpt-4o", CacheRead: million / 2}, "0.55"},
		{charge{Provider: "openai", Host: "acme.openai.azure.com", Model: "gpt-4o"}, "1"},
		{charge{Provider: "openai", Model: "gpt-4o"}, "2.5"},
		{charge{Provider: "openai", Model: "gpt-4o", Tier: "batch"}, "0.5"},
		{charge{Provider: "openai", Model: "gpt-4o", Tier: "priority"}, "4.25"},
		{charge{Provider: "azure", Model: "gpt-4o", Tier: "priority"}, "unpriced"},
		{charge{Model: "gpt-4o-mini", WebSearches: 10}, "0.3"},
		{charge{Model: "gpt-4o-mini", Tier: "batch"}, "unpriced"},
		{charge{Provider: "aws.bedrock", Model: "us.anthropic.claude-haiku-4-5-20251001-v1:0"}, "0.7"},
		{charge{Provider: "anthropic", Model: "claude-haiku-4-5"}, "1"},
	} {
		c.charge.Input, c.charge.At = million, time.Date(2026, 12, 1, 0, 0, 0, 0, time.UTC)
		if got := priced(table, c.charge); got != c.want {
			t.Errorf("%+v costs %s, want %s", c.charge, got, c.want)
		}
	}
}

func TestEveryProvidersFileIsRead(t *testing.T) {
	files, _ := filepath.Glob("builtin/*.json")
	for _, path := range files {
		if usd, ok := price.Builtin().Price(genaiusage.Charge{Provider: strings.TrimSuffix(filepath.Base(path), ".json"), Model: "none", Input: 1}); ok {
			t.Errorf("%s has $%v for a model that does not exist", path, usd)
		}
	}
}

func TestARowMatchesHoweverItsLettersWereTyped(t *testing.T) {
	for _, row := range []string{
		"ｏｐｅｎａｉ,gpt-4o,batch", "openai,ｇｐｔ－４ｏ,batch", "openai,gpt-4o,ｂａｔｃｈ", ",ｏｐｅｎａｉ／ｇｐｔ－４ｏ,batch", "openai\x00,gpt-\u200b4o,batch",
	} {
		table := load(t, "provider,model,tier,Input （＄／１Ｍ）,output\n"+row+",7,9\n")
		if got := priced(table, genaiusage.Charge{Provider: "openai", Model: "gpt-4o", Tier: "batch", Input: million}); got != "7" {
			t.Errorf("by %q a million tokens cost %s, want 7", row, got)
		}
	}
	table := load(t, "model,input,output\n社内ＬＬＭ,7,9\n")
	if got := priced(table, genaiusage.Charge{Model: "社内ＬＬＭ", Input: million}); got != "7" {
		t.Errorf("a model that has such a name itself costs %s, want 7", got)
	}
}
