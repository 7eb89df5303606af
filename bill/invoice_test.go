package bill_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/bill"
	"github.com/genaiusage/genaiusage/internal/testkit/month"
	"github.com/genaiusage/genaiusage/price"
)

func pricedReport(runs []month.Run) genaiusage.Report {
	return genaiusage.Analyze(month.Spans(runs), genaiusage.WithPrices(price.Builtin()), genaiusage.WithGroupBy("tenant.id"))
}

// explain also holds that the parts, the items and the chargeback add up to the cent.
func explain(t *testing.T, report genaiusage.Report, files []string, opts ...bill.Option) bill.Result {
	t.Helper()
	var b bill.Bill
	if files != nil {
		var err error
		if b, err = readFiles(t, files...); err != nil {
			t.Fatal(err)
		}
	}
	result := reconcile(t, b, report, append(opts, bill.WithPrices(price.Builtin()), bill.WithChargeback(func(c *genaiusage.Call) string { return c.Attributes["tenant.id"] }))...)
	cents := func(usd float64) int64 { return int64(math.Round(100 * usd)) }
	in := result.Invoice
	sums := [3]int64{0, 0, cents(result.Chargeback.UnallocatedUSD)}
	for _, usd := range []float64{in.Parts.TracedUSD, in.Parts.UntracedUSD, in.Parts.FeesUSD, in.Parts.RatesUSD, in.Parts.UnexplainedUSD} {
		sums[0] += cents(usd)
	}
	for _, it := range in.Items {
		sums[1] += cents(it.USD)
	}
	for _, l := range result.Chargeback.Lines {
		sums[2] += cents(l.USD)
	}
	if want := cents(in.USD); sums != [3]int64{want, want, want} {
		t.Errorf("the parts, the items and the chargeback add up to %v cents, and the invoice has %d", sums, want)
	}
	return result
}

func soldBy(runs []month.Run, sellers ...string) []month.Run {
	return slices.DeleteFunc(slices.Clone(runs), func(r month.Run) bool { return !slices.Contains(sellers, r.Seller()) })
}

func TestAMonthsInvoiceHasThePartsThatWerePlanted(t *testing.T) {
	const discount = 0.15
	all := month.Priced(1, 30_000, 300)
	report, traced := pricedReport(all), soldBy(all, "openai", "anthropic")
	// One job runs on a third of the days, and the other on all of them. Both use models that are traced too.
	job := slices.Concat(month.Job(2, 3000, &month.Offers[0], func(day int) bool { return day%3 == 0 }), month.Job(3, 1000, &month.Offers[4], func(int) bool { return true }))
	for i := range job {
		for j := range job[i].Calls {
			job[i].Calls[j].Searches = 0
		}
	}
	billed := slices.Concat(traced, job)
	costs := func(format, seller string) string {
		return month.CostFormats[format](month.Costs(billed, seller, discount))
	}
	usage := slices.Concat(month.Formats[0].Write(month.Rows(billed, "openai", time.Hour)), month.Formats[2].Write(month.Rows(billed, "anthropic", 24*time.Hour)))
	on, off := month.ChargesOf(traced...), month.ChargesOf(job...)
	want := bill.Parts{TracedUSD: on.TokensUSD, UntracedUSD: off.TokensUSD, FeesUSD: on.FeesUSD, RatesUSD: -discount * (on.TokensUSD + off.TokensUSD)}
	shares := map[string]float64{}
	for _, r := range traced {
		c := month.ChargesOf(r)
		shares[r.Tenant] += (1-discount)*c.TokensUSD + c.FeesUSD
	}
	for name, files := range map[string][]string{
		"dollars alone":               {costs("openai.json", "openai"), costs("anthropic.json", "anthropic")},
		"quantities and list amounts": {costs("openai.csv", "openai"), costs("anthropic-analytics.json", "anthropic")},
		"whole cents":                 {costs("openai.csv", "openai"), costs("anthropic.csv", "anthropic")},
		"beside the usage":            append([]string{costs("openai.json", "openai"), costs("anthropic.json", "anthropic")}, usage...),
		"a plain CSV":                 {costs("plain.csv", "")},
		"fees that have no name":      {strings.ReplaceAll(costs("plain.csv", ""), "web search", "")},
	} {
		result := explain(t, report, files)
		if diff := cmp.Diff(want, result.Invoice.Parts, cmpopts.EquateApprox(0.01, 0.01)); diff != "" || result.Invoice.Matches {
			t.Errorf("%s: matches is %v:\n%s", name, result.Invoice.Matches, diff)
		}
		var worst float64
		for _, l := range result.Chargeback.Lines {
			worst = max(worst, math.Abs(l.USD/shares[l.Name]-1))
		}
		t.Logf("%s: %+v, want %+v; the worst tenant is off by %.2f%%", name, result.Invoice.Parts, want, 100*worst)
		if worst > 0.01 || len(result.Chargeback.Lines) != 300 {
			t.Errorf("%s: of %d tenants, one is off by %.2f%%", name, len(result.Chargeback.Lines), 100*worst)
		}
	}
}

func TestTotalsThatHoldTheFees(t *testing.T) {
	traced := soldBy(month.Priced(4, 3000, 3), "openai")
	job := month.Job(5, 1000, &month.Offers[2], func(day int) bool { return day > 25 })
	on, off, report := month.ChargesOf(traced...), month.ChargesOf(job...), pricedReport(traced)
	rows := month.Costs(slices.Concat(traced, job), "", 0.1)
	want := bill.Parts{TracedUSD: on.TokensUSD, UntracedUSD: off.TokensUSD, FeesUSD: on.FeesUSD, RatesUSD: -0.1 * (on.TokensUSD + off.TokensUSD)}
	if diff := cmp.Diff(want, explain(t, report, []string{month.CostFormats["daily.csv"](rows)}).Invoice.Parts, cmpopts.EquateApprox(0, 0.011)); diff != "" {
		t.Errorf("with a discount on the tokens:\n%s", diff)
	}
	for _, r := range rows {
		r.USD = 0.9 * r.ListUSD
	}
	want.RatesUSD -= 0.1 * on.FeesUSD
	if diff := cmp.Diff(want, explain(t, report, []string{month.CostFormats["daily.csv"](rows)}).Invoice.Parts, cmpopts.EquateApprox(0, 0.011)); diff != "" {
		t.Errorf("with a discount on everything:\n%s", diff)
	}
}

func TestASampleClaimsNoUntracedTokensByChance(t *testing.T) {
	all := soldBy(month.Priced(6, 20_000, 3), "openai")
	truth := month.ChargesOf(all...)
	in := explain(t, pricedReport(month.Sample(all, 1, 0.1, true)), []string{month.CostFormats["openai.csv"](month.Costs(all, "", 0.15))}).Invoice
	if p := in.Parts; p.UntracedUSD != 0 || math.Abs(p.TracedUSD-truth.TokensUSD) > in.MarginUSD || math.Abs(p.RatesUSD/truth.TokensUSD+0.15) > 0.002 || !in.Matches {
		t.Errorf("got %+v with a margin of %v, for %+v", p, in.MarginUSD, truth)
	}
}

// dollarCall costs $2.50 for its input and $1.00 for its output, on a model that has gpt-4o's rates.
func dollarCall(tenant, provider, model string, day int) genaiusage.Call {
	start := month.Start.AddDate(0, 0, day-1).Add(time.Hour)
	c := genaiusage.Call{
		Provider: provider, Model: model, Start: start, End: start, Attributes: map[string]string{"tenant.id": tenant},
		Usage: genaiusage.Usage{Input: genaiusage.Tokens(1e6), Output: genaiusage.Tokens(1e5)}, Cost: genaiusage.Cost{UnpricedCalls: 1},
	}
	if usd, ok := price.Builtin().Price(c.FullCharge()); ok {
		c.Cost = genaiusage.Cost{USD: usd, PricedCalls: 1}
	}
	return c
}

func TestOnlyWhatTheEvidenceShowsIsClaimed(t *testing.T) {
	const plain, usage = "date,model,usd\n", "date,model,input_tokens,output_tokens\n2026-11-01,gpt-4o,3000000,300000"
	const items = "start_time,end_time,amount_value,amount_currency,line_item\n"
	const focus = "ChargePeriodStart,ChargePeriodEnd,BilledCost,BillingCurrency,ServiceName,ChargeCategory,ChargeDescription,ConsumedQuantity,ConsumedUnit\n"
	const day, hour = "1793491200,1793577600,", "2026-11-01T01:00:00Z,2026-11-01T02:00:00Z,"
	calls := []genaiusage.Call{dollarCall("a", "openai", "gpt-4o", 1), dollarCall("b", "openai", "gpt-4o", 1)}
	for name, c := range map[string]struct {
		files   []string
		typed   float64
		calls   []genaiusage.Call
		want    bill.Parts
		eachUSD float64
	}{
		"one line shows no cause":          {files: []string{plain + "2026-11-01,gpt-4o,9"}, want: bill.Parts{TracedUSD: 7, UnexplainedUSD: 2}, eachUSD: 3.5},
		"a usage export does":              {files: []string{plain + "2026-11-01,gpt-4o,8.40", usage}, want: bill.Parts{TracedUSD: 7, UntracedUSD: 3.5, RatesUSD: -2.1}, eachUSD: 2.8},
		"so do its input and output":       {files: []string{items + day + "4,usd,\"gpt-4o, input\"\n" + day + "1.6,usd,\"gpt-4o, output\""}, want: bill.Parts{TracedUSD: 7, RatesUSD: -1.4}, eachUSD: 2.8},
		"a typed total":                    {typed: 6, want: bill.Parts{TracedUSD: 7, UnexplainedUSD: -1}, eachUSD: 3},
		"a typed total beside the usage":   {files: []string{usage}, typed: 12, want: bill.Parts{TracedUSD: 7, UntracedUSD: 3.5, UnexplainedUSD: 1.5}, eachUSD: 3.5},
		"a typed total beside the costs":   {files: []string{plain + "2026-11-01,gpt-4o,7"}, typed: 8, want: bill.Parts{TracedUSD: 7, UnexplainedUSD: 1}, eachUSD: 3.5},
		"a model with no call":             {files: []string{plain + "2026-11-01,gpt-4o,7\n2026-11-01,o3,4"}, want: bill.Parts{TracedUSD: 7, UntracedUSD: 4}, eachUSD: 3.5},
		"a row whose model cannot be told": {files: []string{plain + "2026-11-01,gpt-4o,7\n2026-11-01,,4"}, want: bill.Parts{TracedUSD: 7, UnexplainedUSD: 4}, eachUSD: 3.5},
		"a credit is no discount":          {files: []string{plain + "2026-11-01,gpt-4o,7\n2026-11,promotion,(2.00)"}, want: bill.Parts{TracedUSD: 7, UnexplainedUSD: -2}, eachUSD: 3.5},
		"a discount on a row of its own":   {files: []string{plain + "2026-11-01,gpt-4o,7\n2026-11,Volume discount,-1.40"}, want: bill.Parts{TracedUSD: 7, RatesUSD: -1.4}, eachUSD: 2.8},
		"a fee that no call has":           {files: []string{plain + "2026-11-01,gpt-4o,7\n2026-11-01,code interpreter,3"}, want: bill.Parts{TracedUSD: 7, FeesUSD: 3}, eachUSD: 3.5},
		"a word that is no model":          {files: []string{plain + "2026-11-01,All,7"}, want: bill.Parts{TracedUSD: 7}, eachUSD: 3.5},
		"another line is at our rates": {
			[]string{plain + "2026-11-01,gpt-4o,3.50\n2026-11-02,gpt-4o,5"}, 0, []genaiusage.Call{calls[0], dollarCall("b", "openai", "gpt-4o", 2)},
			bill.Parts{TracedUSD: 7, UntracedUSD: 1.5}, 3.5,
		},
		"a name with spaces that do not break": {files: []string{plain + "2026-11-01,GPT\u00a04o,7"}, want: bill.Parts{TracedUSD: 7}, eachUSD: 3.5},
		"a model that has no rate":             {[]string{plain + "2026-11-01,acme-1,5"}, 0, []genaiusage.Call{dollarCall("a", "", "acme-1", 1), dollarCall("b", "", "acme-1", 1)}, bill.Parts{UnexplainedUSD: 5}, 2.5},
		"another provider, and another month":  {[]string{items + day + "7,usd,"}, 0, append(calls[:2:2], dollarCall("c", "azure", "gpt-4o", 1), dollarCall("c", "openai", "gpt-4o", 40)), bill.Parts{TracedUSD: 7}, 3.5},
		"a cloud's quantities": {
			[]string{focus + hour + "6,USD,Foundry Models,Usage,gpt-4o-0806-Inp-glbl Tokens,3000,1K\n" + hour + "2.4,USD,Foundry Models,Usage,gpt-4o-0806-Outp-glbl Tokens,300,1K\n" +
				hour + "50,USD,Virtual Machines,Usage,D2,1,Hours\n2026-11-01T00:00:00Z,2026-12-01T00:00:00Z,1,USD,Foundry Models,Tax,VAT,NULL,NULL"},
			0, []genaiusage.Call{dollarCall("a", "azure.ai.openai", "gpt-4o", 1), dollarCall("b", "azure.ai.openai", "gpt-4o", 1), calls[0]},
			bill.Parts{TracedUSD: 7, UntracedUSD: 3.5, RatesUSD: -2.1, UnexplainedUSD: 1}, 2.8,
		},
	} {
		var opts []bill.Option
		if c.typed > 0 {
			opts = append(opts, bill.WithInvoice(c.typed))
		}
		if c.calls == nil {
			c.calls = calls
		}
		result := explain(t, genaiusage.Report{Calls: c.calls}, c.files, opts...)
		if diff := cmp.Diff(c.want, result.Invoice.Parts) + cmp.Diff([]bill.Share{{"a", c.eachUSD}, {"b", c.eachUSD}}, result.Chargeback.Lines); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestEachMeterFindsItsCalls(t *testing.T) {
	for _, c := range [][4]string{
		{"Amazon Bedrock", "USE1-Claude4.6Sonnet-input-tokens", "aws.bedrock", "us.anthropic.claude-sonnet-4-6"},
		{"Amazon Bedrock", "USE1-NovaPro-output-tokens-cross-region-global", "aws.bedrock", "amazon.nova-pro-v1:0"},
		{"Amazon Bedrock", "USW2-Llama3-1-70B-input-tokens", "aws.bedrock", "meta.llama3-1-70b-instruct-v1:0"},
		{"Claude Haiku 4.5 (Amazon Bedrock Edition)", "USE1-MP:USE1_CacheWrite1hInputTokenCount_Global-Units", "aws.bedrock", "global.anthropic.claude-haiku-4-5-20251001-v1:0"},
		{"Foundry Models", "5.4 mini cd Inp Gl 1M Tokens", "azure.ai.openai", "gpt-5.4-mini-2026-03-17"},
		{"Foundry Models", "gpt-4o-mini-0718-Inp-glbl Tokens", "az.ai.openai", "gpt-4o-mini"},
		{"Azure AI Services", "gpt 4.1 Outp regnl Tokens", "azure.ai.openai", "gpt-4.1"},
		{"Azure OpenAI", "text-embedding-3-small-glbl Tokens", "azure.ai.openai", "text-embedding-3-small"},
		{"Vertex AI", "Gemini 2.5 Flash GA Thinking Text Output - Predictions", "gcp.vertex_ai", "gemini-2.5-flash"},
		{"Vertex AI", " Gemini 2.5 Flash Lite Input Text Caching", "vertex_ai", "gemini-2.5-flash-lite"},
	} {
		export := fmt.Sprintf("ChargePeriodStart,ChargePeriodEnd,BilledCost,BillingCurrency,ServiceName,ChargeDescription\n2026-11-01,2026-11-02,0.01,USD,%s,%s", c[0], c[1])
		result := explain(t, genaiusage.Report{Calls: []genaiusage.Call{dollarCall("a", c[2], c[3], 1)}}, []string{export})
		if items := result.Invoice.Items; len(items) != 1 || items[0].Name == "" || result.Chargeback.UnallocatedUSD != 0 {
			t.Errorf("%s: %+v", c[1], items)
		}
	}
}

func TestDollarsAreReadAsTheyWereMeant(t *testing.T) {
	const anthropic = `{"data":[{"starting_at":"2026-11-01T00:00:00Z","ending_at":"2026-11-02T00:00:00Z","results":[{"amount":"123450","currency":"USD"}]}]}`
	for _, files := range [][]string{
		{anthropic},
		{anthropic, anthropic},
		{anthropic, "usage_date_utc,model,cost_usd\n2026-11-01,--,1234.50"},
		{"date,usd\n2026-11-01,\"$1,234.50\""},
		{"Date;Cost (USD)\n01.11.2026;1.234\n02.11.2026;0,50\nTotal;1.234,50"},
		{"Charge Period Start,Charge Period End,Billed Cost,Billing Currency,Service Name\n2026-11-01,2026-11-02,1234.5,USD,Vertex AI\n2026-11-01,2026-11-02,9,USD,BigQuery"},
		{"Date,Cost (€),Cost ($)\n2026-11-01,1100,1234.50"},
		{"Date,Model,Total cost in US$\n2026-11-01,m,1234.50"},
		{"date,model,total_cost_usd\n2026-11-01,m,1234.50"},
		{gzipped("date,usd\n2026-11-01,1234.50")},
		{"date,amount,currency\n2026-11-01,1240,USD\n2026-11-02,-$5.50,usd"},
		{"start_time,end_time,amount_value,amount_currency\n1793491200,1793577600,0E-6176,usd\n1793577600,1793664000,,\n1793664000,1793750400,1.23450E+03,usd"},
	} {
		b, err := readFiles(t, files...)
		var usd float64
		for _, c := range b.Costs {
			usd += c.USD
		}
		if err != nil || usd != 1234.5 {
			t.Errorf("%q: $%v, %v", files, usd, err)
		}
	}
}

func TestMoneyThatMayNotBeDollarsIsRefused(t *testing.T) {
	const openAI = `{"data":[{"start_time":1793491200,"end_time":1793577600,"results":[`
	const focus = "ChargePeriodStart,ChargePeriodEnd,BilledCost,BillingCurrency,ServiceName\n2026-11-01,2026-11-02,"
	for text, want := range map[string]string{
		openAI + `{"amount":{"value":1,"currency":"eur"}}]}]}`: `"EUR"`,
		openAI + `{"amount":"120"}]}]}`:                        "dollars or cents",
		openAI + `{"amount":{"value":"lots"}}]}]}`:             "no number",
		focus + "5,GBP,Amazon Bedrock":                         `"GBP"`,
		focus + "5,USD,Amazon EC2":                             `no costs of a model service`,
		"date,eur\n2026-11-01,5":                               "in EUR",
		"date,cost_cents\n2026-11-01,5":                        "in CENTS",
		"date,model,credits\n2026-11-01,m,5":                   "in CREDITS",
		"date,Cost (€),currency\n2026-11-01,5,USD":             "in €",
		"date,Total cost (GBP)\n2026-11-01,5":                  "in GBP",
		"date,model,Cost (CA$)\n2026-11-01,m,5":                "US dollars",
		"date,cost\n2026-11-01,5":                              "what unit",
		"date,usd\n2026-11-01,€5":                              "is in €",
		"date,usd\n2026-11-01,CA$5":                            "is in CA$",
		"date,usd\n2026-11-01,\"1,234\"":                       "thousands or a fraction",
		"date,usd\n2026-11-01,1,234.50":                        "more cells",
		"date,usd\n2026-11-01,1.23E+07":                        "has rounded",
		"date,model,usd\n2026-11-01,m,":                        "it has no usd",
		"date,model,usd\n2026-11-01,m":                         "cut off",
		"date,usd\n2026-11-01,5\nTotal,9":                      "not the sum",
	} {
		if _, err := bill.Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestACostExportThatLacksAPageIsIncomplete(t *testing.T) {
	runs := soldBy(month.Priced(7, 300, 2), "openai")
	pages := strings.SplitAfter(month.CostFormats["openai.json"](month.Costs(runs, "", 0)), "\n")
	if in := explain(t, pricedReport(runs), pages[:5]).Invoice; !in.Matches || in.Notes != nil {
		t.Errorf("whole: %+v", in)
	}
	if in := explain(t, pricedReport(runs), pages[:4]).Invoice; in.Matches || !in.Incomplete || !strings.Contains(in.Notes[0], "2026-11-29") {
		t.Errorf("without its last page: %+v", in)
	}
}

func TestARatioThatIsOnlyRoughIsSaidToBe(t *testing.T) {
	runs := soldBy(month.Priced(8, 1000, 2), "anthropic")
	rows := month.Costs(runs, "", 0.15)
	random := rand.New(rand.NewPCG(1, 2))
	for _, r := range rows {
		r.USD *= 1 + 0.01*random.NormFloat64()
	}
	in := explain(t, pricedReport(runs), []string{month.CostFormats["anthropic.json"](rows)}).Invoice
	if discount := -in.Parts.RatesUSD / month.ChargesOf(runs...).TokensUSD; math.Abs(discount-0.15) > 0.005 || len(in.Notes) != 1 || !strings.Contains(in.Notes[0], "only roughly") {
		t.Errorf("the discount is %v, with the notes %q", discount, in.Notes)
	}
}

func TestAFewDaysThatAgreeByChanceShowNoRate(t *testing.T) {
	var (
		calls []genaiusage.Call
		want  bill.Parts
	)
	export := "date,model,usd\n"
	for i, untraced := range []float64{0.1, 0.1, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6} {
		for model, untraced := range map[string]float64{"gpt-4o": untraced, "gpt-4.1": 0} {
			call := dollarCall("a", "openai", model, i+1)
			calls = append(calls, slices.Repeat([]genaiusage.Call{call}, i+1)...)
			usd := call.Cost.USD * float64(i+1)
			export += fmt.Sprintf("2026-11-%02d,%s,%.4f\n", i+1, model, 0.8*usd*(1+untraced))
			want.TracedUSD, want.UntracedUSD, want.RatesUSD = want.TracedUSD+usd, want.UntracedUSD+usd*untraced, want.RatesUSD-0.2*usd*(1+untraced)
		}
	}
	if diff := cmp.Diff(want, explain(t, genaiusage.Report{Calls: calls}, []string{export}).Invoice.Parts, cmpopts.EquateApprox(0, 0.011)); diff != "" {
		t.Error(diff)
	}
}
