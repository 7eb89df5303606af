package bill_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/bill"
	"github.com/genaiusage/genaiusage/internal/testkit/month"
)

// callsByDay returns so many of [dollarCall] on each day, from the first on.
func callsByDay(tenant, model string, counts ...int) (calls []genaiusage.Call) {
	for i, n := range counts {
		calls = append(calls, slices.Repeat([]genaiusage.Call{dollarCall(tenant, "openai", model, i+1)}, n)...)
	}
	return calls
}

// rowsByDay returns a row of a CSV for each day, from the first on. It has the date, some cells and an amount.
func rowsByDay(cells string, amounts ...float64) string {
	var rows strings.Builder
	for i, usd := range amounts {
		fmt.Fprintf(&rows, "2026-11-%02d,%s,%.2f\n", i+1, cells, usd)
	}
	return rows.String()
}

// outcome is what a team acts on.
type outcome struct {
	Parts   bill.Parts
	Charged map[string]float64
	Matches bool
}

type invoiceCase struct {
	calls []genaiusage.Call
	files []string
	want  outcome
}

func checkInvoices(t *testing.T, cases map[string]invoiceCase) {
	t.Helper()
	for name, c := range cases {
		result := explain(t, genaiusage.Report{Calls: c.calls}, c.files)
		got := outcome{result.Invoice.Parts, map[string]float64{}, result.Invoice.Matches}
		for _, l := range result.Chargeback.Lines {
			got.Charged[l.Name] = l.USD
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestOnlyWhatRatesCanCauseIsPutDownToThem(t *testing.T) {
	const usage = "date,model,input_tokens,output_tokens\n2026-11-01,gpt-4o,1000000,100000\n2026-11-02,gpt-4o,2000000,200000\n2026-11-03,gpt-4o,3000000,300000"
	costs := func(amounts ...float64) string { return "date,model,usd\n" + rowsByDay("gpt-4o", amounts...) }
	fails := func(unexplained, charged float64) outcome {
		return outcome{bill.Parts{TracedUSD: 21, UnexplainedUSD: unexplained}, map[string]float64{"a": charged}, false}
	}
	passes := func(rates float64) outcome {
		return outcome{bill.Parts{TracedUSD: 21, RatesUSD: rates}, map[string]float64{"a": 21 + rates}, true}
	}
	// Each has six calls, which cost $21.
	even, uneven, growing := callsByDay("a", "gpt-4o", 2, 2, 2), callsByDay("a", "gpt-4o", 1, 1, 4), callsByDay("a", "gpt-4o", 1, 2, 3)
	checkInvoices(t, map[string]invoiceCase{
		"a job of $100 on equal days":    {even, []string{costs(107, 107, 107)}, fails(300, 21)},
		"a job of $1 on equal days":      {even, []string{costs(8, 8, 8)}, fails(3, 21)},
		"a job of $1 on two equal days":  {uneven, []string{costs(4.5, 4.5, 15)}, fails(3, 21)},
		"a discount on equal days":       {even, []string{costs(5.6, 5.6, 5.6)}, passes(-4.2)},
		"a markup on days of two sizes":  {uneven, []string{costs(3.85, 3.85, 15.4)}, passes(2.1)},
		"a tier that the spans lack":     {growing, []string{costs(7, 14, 21)}, passes(21)},
		"that tier on one day":           {growing, []string{costs(3.5, 14, 10.5), usage}, passes(7)},
		"cents for dollars":              {growing, []string{costs(350, 700, 1050)}, fails(2079, 21)},
		"the same beside the usage":      {growing, []string{costs(350, 700, 1050), usage}, fails(2079, 21)},
		"dollars for cents":              {callsByDay("a", "gpt-4o", 100, 200, 300), []string{costs(3.5, 7, 10.5)}, outcome{bill.Parts{TracedUSD: 2100, UnexplainedUSD: -2079}, map[string]float64{"a": 21}, false}},
		"one day that is $1,000 too big": {growing, []string{costs(3.5, 1007, 10.5), usage}, fails(1000, 21)},
		"that day under a discount": {
			growing, []string{costs(2.8, 1005.6, 8.4), usage},
			outcome{bill.Parts{TracedUSD: 21, RatesUSD: -4.2, UnexplainedUSD: 1000}, map[string]float64{"a": 16.8}, false},
		},
		"ten times the list amount": {growing, []string{"date,model,list_usd,usd\n2026-11-01,gpt-4o,3.50,3.50\n2026-11-02,gpt-4o,7,70\n2026-11-03,gpt-4o,10.50,10.50"}, fails(63, 21)},
	})
}

func TestAWordInANameMakesNoFee(t *testing.T) {
	const own, openAI = "date,model,description,cost_type,usd\n2026-11-01,", "start_time,end_time,amount_currency,line_item,amount_value\n1793491200,1793577600,usd,"
	type row struct {
		Model string
		Kind  bill.CostKind
	}
	for text, want := range map[string]row{
		own + "gpt-5,Support bot,":                  {"gpt-5", bill.CostOfUsage},
		own + "gpt-5,Support,":                      {"gpt-5", bill.CostOfUsage},
		own + "gpt-5,Credit scoring job,":           {"gpt-5", bill.CostOfUsage},
		own + "gpt-5,Web search agent,":             {"gpt-5", bill.CostOfUsage},
		own + "support-bot-v2,,":                    {"support-bot-v2", bill.CostOfUsage},
		own + "tax-assistant,tax-assistant,":        {"tax-assistant", bill.CostOfUsage},
		own + "customer-support,,":                  {"customer-support", bill.CostOfUsage},
		own + "Support bot,,":                       {"", bill.CostOfUsage},
		own + ",Credit scoring job,":                {"", bill.CostOfUsage},
		own + "gpt-5,Support bot,tax":               {"", bill.CostOfAdjustment},
		own + "gpt-5,Credit scoring job,web_search": {"", bill.CostOfSearches},
		own + "VAT,,":                               {"", bill.CostOfAdjustment},
		own + "web_search_calls,,":                  {"", bill.CostOfSearches},
		own + "Sales tax,,":                         {"", bill.CostOfAdjustment},
		own + ",Tax (Ontario),":                     {"", bill.CostOfAdjustment},
		own + ",VAT 20%,":                           {"", bill.CostOfAdjustment},
		own + ",Support plan for November,":         {"", bill.CostOfFee},
		own + ",ChatGPT Team subscription,":         {"", bill.CostOfFee},
		openAI + `"tax-assistant, input"`:           {"tax-assistant", bill.CostOfInput},
		openAI + `"gpt-4o, web search tool calls"`:  {"", bill.CostOfSearches},
		openAI + `"ft-gpt-4o-2024-08-06, training"`: {"", bill.CostOfFee},
		"usage_date_utc,model,cost_type,cost_usd\n2026-11-01,Claude Sonnet 5,web_search": {"", bill.CostOfSearches},
	} {
		b, err := readFiles(t, text+",5")
		if err != nil {
			t.Fatal(err)
		}
		if got := (row{b.Costs[0].Model, b.Costs[0].Kind}); got != want {
			t.Errorf("%q: got %+v, want %+v", text, got, want)
		}
	}
}

func TestUsageThatIsNamedLikeAFeeIsJudgedAndCharged(t *testing.T) {
	const header = "date,model,description,usd\n"
	calls, traced := callsByDay("a", "gpt-4o", 1, 2), rowsByDay("gpt-4o,Support bot", 3.5, 7)
	checkInvoices(t, map[string]invoiceCase{
		"traced": {calls, []string{header + traced}, outcome{bill.Parts{TracedUSD: 10.5}, map[string]float64{"a": 10.5}, true}},
		"untraced": {
			calls, []string{header + traced + rowsByDay("gpt-5,Credit scoring job", 50, 50) + rowsByDay("tax-assistant,", 30)},
			outcome{bill.Parts{TracedUSD: 10.5, UntracedUSD: 130}, map[string]float64{"a": 10.5}, false},
		},
	})
}

func TestTheDatesOfAModelHaveLinesOfTheirOwn(t *testing.T) {
	const header, august, may = "date,model,usd\n", "gpt-4o-2024-08-06", "gpt-4o-2024-05-13"
	// A call costs $3.50 on the model of August, and $6.50 on that of May.
	a, b := callsByDay("a", august, 1, 2, 3), callsByDay("b", may, 1, 2, 3)
	atList, halved := rowsByDay(august, 3.5, 7, 10.5), rowsByDay(may, 3.25, 6.5, 9.75)
	failed := dollarCall("a", "openai", "gpt-4o", 2)
	failed.Usage, failed.Cost = genaiusage.Usage{}, genaiusage.Cost{}
	apart := outcome{bill.Parts{TracedUSD: 60, RatesUSD: -19.5}, map[string]float64{"a": 21, "b": 19.5}, true}
	checkInvoices(t, map[string]invoiceCase{
		"one has a discount":   {slices.Concat(a, b), []string{header + atList + halved}, apart},
		"beside a failed call": {slices.Concat(a, b, []genaiusage.Call{failed}), []string{header + atList + halved}, apart},
		"dates without a year": {slices.Concat(a, b), []string{header + rowsByDay("gpt-4o-0806", 3.5, 7, 10.5) + rowsByDay("gpt-4o-0513", 3.25, 6.5, 9.75)}, apart},
		"one was never traced": {a, []string{header + atList + halved}, outcome{bill.Parts{TracedUSD: 21, UntracedUSD: 19.5}, map[string]float64{"a": 21}, false}},
		"rows with no date": {
			slices.Concat(a, b), []string{header + rowsByDay("gpt-4o", 10, 20, 30)},
			outcome{bill.Parts{TracedUSD: 60}, map[string]float64{"a": 21, "b": 39}, true},
		},
		"calls with no date": {
			slices.Concat(callsByDay("a", "gpt-4o", 1, 2, 3), b), []string{header + atList + rowsByDay(may, 6.5, 13, 19.5)},
			outcome{bill.Parts{TracedUSD: 60}, map[string]float64{"a": 21, "b": 39}, true},
		},
	})
}

func TestADiscountGoesToTheModelThatItNames(t *testing.T) {
	const august, may = "gpt-4o-2024-08-06", "gpt-4o-2024-05-13"
	calls := slices.Concat(callsByDay("a", august, 2), callsByDay("b", may, 2), callsByDay("c", "gpt-5", 2))
	costs := "date,model,description,usd\n" + rowsByDay(august+",", 7) + rowsByDay(may+",", 13) + rowsByDay("gpt-5,", 4.5)
	with := func(discounts string, usd, a, b, c float64) invoiceCase {
		return invoiceCase{calls, []string{costs + discounts}, outcome{bill.Parts{TracedUSD: 24.5, RatesUSD: usd}, map[string]float64{"a": a, "b": b, "c": c}, true}}
	}
	checkInvoices(t, map[string]invoiceCase{
		"a model":                    with("2026-11,gpt-4o,discount,-10", -10, 3.5, 6.5, 4.5),
		"one date":                   with("2026-11,"+may+",discount,-3", -3, 7, 10, 4.5),
		"a model in the description": with("2026-11,,gpt-5 discount,-1.50", -1.5, 7, 13, 3),
		"a model that is not billed": with("2026-11,o3,discount,-2", -2, 7, 13, 4.5),
		"a name that is no model":    with("2026-11,enterprise,discount,-4.90", -4.9, 5.6, 10.4, 3.6),
		"a model, and then all":      with("2026-11,,discount,-1.45\n2026-11,gpt-4o,discount,-10", -11.45, 3.15, 5.85, 4.05),
	})
}

func TestASampleExcusesNoMoreThanItsMargin(t *testing.T) {
	// At a rate of 10%, 100 calls of $3.50 stand for $3,500. Their variance is 100 × 35 × 31.5, so a standard deviation is $332.04.
	// Student's t for 200 degrees of freedom is 1.9719, which makes a margin of $654.75. On gpt-5, they stand for $2,250.
	one, other := callsByDay("a", "gpt-4o", 100), callsByDay("a", "gpt-5", 100)
	for name, c := range map[string]struct {
		calls               []genaiusage.Call
		rows                string
		matches, isTooSmall bool
	}{
		"within the margin":              {calls: one, rows: rowsByDay("gpt-4o", 4150), matches: true},
		"above it":                       {calls: one, rows: rowsByDay("gpt-4o", 4300)},
		"below it":                       {calls: one, rows: rowsByDay("gpt-4o", 2700)},
		"errors that cancel":             {calls: slices.Concat(one, other), rows: rowsByDay("gpt-4o", 4400) + rowsByDay("gpt-5", 1350)},
		"a model that chance can hide":   {calls: one, rows: rowsByDay("gpt-4o", 3500) + rowsByDay("o3", 100), matches: true},
		"a model that chance cannot":     {calls: one, rows: rowsByDay("gpt-4o", 3500) + rowsByDay("o3", 600)},
		"too few traces, though it fits": {calls: one[:29], rows: rowsByDay("gpt-4o", 1015), isTooSmall: true},
	} {
		calls := slices.Clone(c.calls)
		for i := range calls {
			calls[i].TraceID[0] = byte(i + 1)
		}
		in := explain(t, genaiusage.Report{Calls: calls}, []string{"date,model,usd\n" + c.rows}, bill.WithSampleRate(0.1)).Invoice
		if in.Matches != c.matches || in.SampleTooSmall != c.isTooSmall || len(calls) == len(one) && in.MarginUSD != 654.75 {
			t.Errorf("%s: %+v", name, in)
		}
	}
}

func TestARightInvoiceSeldomFailsOnASample(t *testing.T) {
	all := soldBy(month.Priced(9, 6000, 3), "openai", "anthropic")
	costs := month.CostFormats["plain.csv"](month.Costs(all, "", 0))
	const samples = 60
	failures := 0
	for seed := range uint64(samples) {
		if !explain(t, pricedReport(month.Sample(all, seed, 0.1, true)), []string{costs}).Invoice.Matches {
			failures++
		}
	}
	if failures > samples/20 {
		t.Errorf("%d of %d samples fail", failures, samples)
	}
}

func TestWhatSeemsUntracedIsSaidToBeInDoubt(t *testing.T) {
	unresolved := dollarCall("a", "openai", "gpt-4o", 2)
	unresolved.Unresolved, unresolved.Usage, unresolved.Cost = unresolved.Usage, genaiusage.Usage{}, genaiusage.Cost{}
	for name, c := range map[string]struct {
		call genaiusage.Call
		want string
	}{
		"unresolved":       {unresolved, "1,100,000 unresolved tokens"},
		"no model":         {dollarCall("a", "", "", 2), "which provider served 1 call"},
		"an alias":         {dollarCall("a", "", "smart", 2), "which provider served 1 call"},
		"another period":   {dollarCall("a", "", "", 9), ""},
		"another provider": {dollarCall("a", "ollama", "llama3", 2), ""},
	} {
		calls := append(callsByDay("a", "gpt-4o", 1, 1), c.call)
		notes := explain(t, genaiusage.Report{Calls: calls}, []string{"date,model,usd\n" + rowsByDay("gpt-4o", 3.5, 7)}).Invoice.Notes
		notes = slices.DeleteFunc(notes, func(note string) bool { return !strings.HasSuffix(note, "may be theirs.") })
		if len(notes) != min(len(c.want), 1) || !strings.Contains(strings.Join(notes, ""), c.want) {
			t.Errorf("%s: got %q, want %q", name, notes, c.want)
		}
	}
}
