package bill_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/bill"
	"github.com/genaiusage/genaiusage/internal/testkit/sketch"
	"github.com/genaiusage/genaiusage/price"
)

const (
	tieredHeader  = "start_time,end_time,num_model_requests,api_key_id,model,batch,service_tier,input_tokens,output_tokens,input_cached_tokens,input_audio_tokens,input_cached_audio_tokens,output_audio_tokens\n"
	openAIDay     = "2027-01-15,2027-01-16,1,"
	consoleHeader = "usage_date_utc,model_version,api_key,usage_type,context_window,usage_input_tokens_no_cache,usage_input_tokens_cache_write_5m," +
		"usage_input_tokens_cache_write_1h,usage_input_tokens_cache_read,usage_output_tokens,web_search_count,speed\n"
)

func describe(result bill.Result) (lines []string) {
	for _, c := range result.Lines {
		line := fmt.Sprint(c.Provider, " ", c.Model, " ", c.Verdict)
		if c.BilledUSD != nil {
			line += fmt.Sprintf(" $%.6g", *c.BilledUSD)
		}
		lines = append(lines, line)
	}
	for _, u := range result.Untraced {
		lines = append(lines, fmt.Sprintf("%s: %v $%.6g", u.Owner, u.Usage, *u.USD))
	}
	return lines
}

func TestALineIsPricedAndNamedAsItWasServed(t *testing.T) {
	const gpt, standard = "chat 0-900 100000/10000 model=gpt-5 gen_ai.provider.name=openai", openAIDay + "a,gpt-5-2025-08-07,False,default,100000,10000,0,0,0,0\n"
	const matches = "openai gpt-5-2025-08-07 matches $0.225"
	for name, c := range map[string]struct {
		spans, export string
		want          []string
	}{
		"other hosts through OpenAI's client": {
			gpt + "\nchat 5000-5900 70000/900 model=gpt-5 gen_ai.provider.name=openai server.address=acme.openai.azure.com\nchat 0-900 500/5 model=gpt-oss-20b gen_ai.provider.name=openai server.address=localhost", tieredHeader + standard,
			[]string{"azure.ai.openai gpt-5 not_on_bill", matches, "openai gpt-oss-20b not_on_bill"},
		},
		"a batch is a line of its own": {
			gpt, tieredHeader + standard + openAIDay + "nightly,gpt-5-2025-08-07,True,default,4000000,400000,0,0,0,0\n",
			[]string{matches, "openai gpt-5-2025-08-07 never_traced $4.5", "nightly: 4000000 in / 400000 out $4.5"},
		},
		"the key of what is missing from a line": {
			gpt, tieredHeader + standard + openAIDay + "cron,gpt-5-2025-08-07,False,flex,800000,20000,0,0,0,0\n",
			[]string{"openai gpt-5-2025-08-07 partial_period $0.825", "cron: 800000 in / 20000 out $0.6"},
		},
		"audio, some of it cached": {
			gpt, tieredHeader + standard + openAIDay + "voice,gpt-realtime,False,default,100000,50000,40000,60000,40000,50000\n",
			[]string{matches, "openai gpt-realtime never_traced $5.136", "voice: 100000 in / 50000 out $5.136"},
		},
		"an alias, searches, a speed and long prompts": {
			"chat 0-900 100000/10000 model=claude-sonnet-4-0",
			consoleHeader + "2027-01-15,claude-sonnet-4-20250514,a,standard,≤ 200k,100000,0,0,0,10000,40,\n" +
				"2027-01-15,claude-opus-5,b,standard,≤ 200k,100000,0,0,0,10000,0,fast\n2027-01-15,claude-sonnet-4-5,b,standard,200k - 1M,300000,0,0,0,10000,0,\n",
			[]string{
				"anthropic claude-opus-5 never_traced $1.5", "anthropic claude-sonnet-4-20250514 matches $0.85", "anthropic claude-sonnet-4-5 never_traced $2.025",
				"b: 400000 in / 20000 out $3.525",
			},
		},
	} {
		report := genaiusage.Analyze(sketch.Spans(c.spans), genaiusage.WithPrices(price.Builtin()))
		got := describe(reconcile(t, read(t, c.export), report, bill.WithPrices(price.Builtin())))
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}
