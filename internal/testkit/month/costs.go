package month

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Seller returns who charges for a run from [Priced].
func (r *Run) Seller() string {
	return cmp.Or(map[string]string{"api.groq.com": "groq", "generativelanguage.googleapis.com": "google"}[r.Offer.Host], r.Model.Provider)
}

// CostRow is what a provider charged on one day for one kind of token of a model and tier, or for searches.
type CostRow struct {
	costKey
	Quantity     int64
	USD, ListUSD float64
}

type costKey struct {
	Day         time.Time
	Model, Tier string
	// Kind is an index of kindNames.
	Kind int
}

const searches = 4

// kindNames has each kind as OpenAI, Anthropic's APIs and its Console name it.
var kindNames = [][3]string{
	{"input", "uncached_input_tokens", "input_no_cache"},
	{"cached input", "cache_read_input_tokens", "input_cache_read"},
	{"cache writes", "cache_creation.ephemeral_5m_input_tokens", "input_cache_write_5m"},
	{"output", "output_tokens", "output"},
	searches: {},
}

// Costs returns what a seller charged for runs from [Priced], with a discount on the tokens. An empty seller stands for all.
func Costs(runs []Run, seller string, discount float64) []*CostRow {
	rows := map[costKey]*CostRow{}
	add := func(key costKey, quantity int64, list, discount float64) {
		if quantity > 0 {
			row := cmp.Or(rows[key], &CostRow{costKey: key})
			rows[key], row.Quantity, row.ListUSD, row.USD = row, row.Quantity+quantity, row.ListUSD+list, row.USD+list*(1-discount)
		}
	}
	for _, r := range runs {
		if seller != "" && seller != r.Seller() {
			continue
		}
		for _, c := range r.Calls {
			day := c.Start.Truncate(24 * time.Hour)
			for kind, part := range []Call{
				{Input: c.Input - c.CacheRead - c.CacheWrite}, {Input: c.CacheRead, CacheRead: c.CacheRead},
				{Input: c.CacheWrite, CacheWrite: c.CacheWrite}, {Output: c.Output, ImageOutput: c.ImageOutput},
			} {
				add(costKey{day, r.Model.Billed, r.Offer.Tier, kind}, part.Input+part.Output, r.Offer.TokensUSD(&part), discount)
			}
			add(costKey{Day: day, Kind: searches}, c.Searches, float64(c.Searches)*SearchFee, 0)
		}
	}
	return slices.SortedFunc(maps.Values(rows), func(a, b *CostRow) int {
		return cmp.Or(a.Day.Compare(b.Day), cmp.Compare(a.Model, b.Model), cmp.Compare(a.Tier, b.Tier), cmp.Compare(a.Kind, b.Kind))
	})
}

// CostFormats writes rows as each provider exports its costs.
var CostFormats = map[string]func([]*CostRow) string{
	"openai.json": openAICostAPI, "openai.csv": openAICostCSV,
	"anthropic.json": anthropicCostAPI, "anthropic-analytics.json": anthropicCostAnalytics, "anthropic.csv": anthropicCostCSV,
	"plain.csv": plainCostCSV, "daily.csv": dailyCostCSV,
}

func (r *CostRow) end() time.Time { return r.Day.AddDate(0, 0, 1) }

func (r *CostRow) lineItem() string {
	switch {
	case r.Kind == searches:
		return "web search tool calls"
	case r.Tier != "default":
		return r.Tier + " | " + r.Model + ", " + kindNames[r.Kind][0]
	}
	return r.Model + ", " + kindNames[r.Kind][0]
}

// costPages writes a bucket for each day of the month, seven to a page.
func costPages(rows []*CostRow, head func(from, to time.Time) string, result func(*CostRow) string) string {
	var items []string
	for day := range Days {
		from := Start.AddDate(0, 0, day)
		ofDay := slices.DeleteFunc(slices.Clone(rows), func(r *CostRow) bool { return !r.Day.Equal(from) })
		items = append(items, `{`+head(from, from.AddDate(0, 0, 1))+`,"results":[`+strings.Join(each(ofDay, result), ",")+`]}`)
	}
	return strings.Join(pages("", items, 7), "")
}

// openAICostAPI has dollars alone, as answers had before they gave quantities.
func openAICostAPI(rows []*CostRow) string {
	head := func(from, to time.Time) string {
		return fmt.Sprintf(`"start_time":%d,"end_time":%d`, from.Unix(), to.Unix())
	}
	return costPages(rows, head, func(r *CostRow) string {
		return fmt.Sprintf(`{"object":"organization.costs.result","amount":{"value":%.9f,"currency":"usd"},"list_amount":null,"line_item":%q,"project_id":null}`, r.USD, r.lineItem())
	})
}

func openAICostCSV(rows []*CostRow) string {
	const iso = "2006-01-02T15:04:05"
	return csv("start_time,end_time,start_time_iso,end_time_iso,amount_value,amount_currency,quantity,quantity_unit,line_item,project_id", rows, func(r *CostRow) string {
		unit := map[bool]string{true: "requests", false: "tokens"}[r.Kind == searches]
		return fmt.Sprintf("%d,%d,%s,%s,%.9f,usd,%d.0,%s,%q,proj_a", r.Day.Unix(), r.end().Unix(), r.Day.Format(iso), r.end().Format(iso), r.USD, r.Quantity, unit, r.lineItem())
	})[0]
}

func anthropicTimes(from, to time.Time) string {
	return fmt.Sprintf(`"starting_at":%q,"ending_at":%q`, from.Format(time.RFC3339), to.Format(time.RFC3339))
}

func (r *CostRow) anthropicGroup() string {
	if r.Kind == searches {
		return `"cost_type":"web_search","model":null,"token_type":null,"service_tier":null`
	}
	return fmt.Sprintf(`"cost_type":"tokens","model":%q,"token_type":%q,"service_tier":%q`, r.Model, kindNames[r.Kind][1], strings.Replace(r.Tier, "fast", "standard", 1))
}

func anthropicCostAPI(rows []*CostRow) string {
	return costPages(rows, anthropicTimes, func(r *CostRow) string {
		return fmt.Sprintf(`{"currency":"USD","amount":"%.7f","workspace_id":null,%s}`, 100*r.USD, r.anthropicGroup())
	})
}

func anthropicCostAnalytics(rows []*CostRow) string {
	return strings.Join(pages("", each(rows, func(r *CostRow) string {
		return fmt.Sprintf(`{%s,"group":{%s},"cost":{"amount":"%.7f","list_amount":"%.7f","currency":"USD"}}`, anthropicTimes(r.Day, r.end()), r.anthropicGroup(), 100*r.USD, 100*r.ListUSD)
	}), 50), "")
}

var displayNames = map[string]string{Sonnet.Billed: "Claude Sonnet 4.5", Haiku.Billed: "Claude Haiku 4.5", Opus.Billed: "Claude Opus 5"}

func anthropicCostCSV(rows []*CostRow) string {
	return csv("usage_date_utc,model,workspace,api_key,usage_type,token_type,cost_usd,list_price_usd,cost_type", rows, func(r *CostRow) string {
		kind := map[bool]string{true: "web_search", false: "token"}[r.Kind == searches]
		return fmt.Sprintf("%s,%s,Default,prod,%s,%s,%.2f,%.2f,%s",
			r.Day.Format(time.DateOnly), cmp.Or(displayNames[r.Model], "--"), cmp.Or(r.Tier, "--"), cmp.Or(kindNames[r.Kind][2], "--"), r.USD, r.ListUSD, kind)
	})[0]
}

func plainCostCSV(rows []*CostRow) string {
	return csv("date,model,usd", rows, func(r *CostRow) string {
		return fmt.Sprintf("%s,%s,%.6f", r.Day.Format(time.DateOnly), cmp.Or(r.Model, "web search"), r.USD)
	})[0]
}

func dailyCostCSV(rows []*CostRow) string {
	return csv("date,usd", rows, func(r *CostRow) string { return fmt.Sprintf("%s,%.6f", r.Day.Format(time.DateOnly), r.USD) })[0]
}

// Charges is what some runs from [Priced] cost at list prices.
type Charges struct{ TokensUSD, FeesUSD float64 }

// ChargesOf adds up runs.
func ChargesOf(runs ...Run) (sum Charges) {
	for _, r := range runs {
		for i := range r.Calls {
			sum.TokensUSD += r.Offer.TokensUSD(&r.Calls[i])
			sum.FeesUSD += float64(r.Calls[i].Searches) * SearchFee
		}
	}
	return sum
}

// Job returns runs from [Priced] that are all of one offer, on the days for which runsOn holds.
func Job(seed uint64, n int, offer *Offer, runsOn func(day int) bool) []Run {
	return slices.DeleteFunc(Priced(seed, n*len(Offers), 1), func(r Run) bool { return r.Offer != offer || !runsOn(r.Day()) })
}
