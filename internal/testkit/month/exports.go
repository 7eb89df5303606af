package month

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Row is what a provider billed for one model, period and API key. Each tenant has its own key.
type Row struct {
	rowKey
	Call
	Requests int
}

type rowKey struct {
	From, To time.Time
	Model    Model
	Key      string
}

// Rows returns what a provider billed, in periods of a length. An empty provider stands for all.
func Rows(runs []Run, provider string, length time.Duration) []*Row {
	rows := map[rowKey]*Row{}
	for _, r := range runs {
		for _, c := range r.Calls {
			key := rowKey{c.Start.Truncate(length), c.Start.Truncate(length).Add(length), r.Model, "key_" + r.Tenant}
			if provider != "" && provider != r.Model.Provider {
				continue
			}
			row := cmp.Or(rows[key], &Row{rowKey: key})
			row.Input, row.Output, row.CacheRead, row.CacheWrite = row.Input+c.Input, row.Output+c.Output, row.CacheRead+c.CacheRead, row.CacheWrite+c.CacheWrite
			rows[key], row.Requests = row, row.Requests+1
		}
	}
	return slices.SortedFunc(maps.Values(rows), func(a, b *Row) int {
		return cmp.Or(a.From.Compare(b.From), cmp.Compare(a.Model.Billed, b.Model.Billed), cmp.Compare(a.Key, b.Key))
	})
}

func (r *Row) uncached() int64 { return r.Input - r.CacheRead - r.CacheWrite }

// Format writes rows as a provider exports them: as one file, or as pages.
type Format struct {
	Name, Provider string
	Write          func([]*Row) []string
}

// Formats has every one that is read.
var Formats = []Format{
	{"openai.json", "openai", openAIAPI}, {"openai.csv", "openai", openAICSV},
	{"anthropic.json", "anthropic", anthropicAPI}, {"anthropic-analytics.json", "anthropic", anthropicAnalytics}, {"anthropic.csv", "anthropic", anthropicCSV},
	{"plain.csv", "", plainCSV},
}

func each[R any](rows []R, write func(R) string) (texts []string) {
	for _, r := range rows {
		texts = append(texts, write(r))
	}
	return texts
}

// buckets writes the results of each period into its head. The APIs list idle periods too.
func buckets(rows []*Row, head, result func(*Row) string) (items []string) {
	for len(rows) > 0 {
		n := slices.IndexFunc(append(slices.Clip(rows), &Row{}), func(r *Row) bool { return !r.From.Equal(rows[0].From) })
		items = append(items, `{`+head(rows[0])+`,"results":[`+strings.Join(each(rows[:n], result), ",")+`]}`)
		length := rows[0].To.Sub(rows[0].From)
		for from := rows[0].To; n < len(rows) && from.Before(rows[n].From); from = from.Add(length) {
			items = append(items, `{`+head(&Row{rowKey: rowKey{From: from, To: from.Add(length)}})+`,"results":[]}`)
		}
		rows = rows[n:]
	}
	return items
}

func pages(object string, items []string, size int) (texts []string) {
	for part := range slices.Chunk(items, size) {
		next := `false,"next_page":null`
		if (len(texts)+1)*size < len(items) {
			next = fmt.Sprintf(`true,"next_page":"page_%d"`, len(texts)+2)
		}
		texts = append(texts, `{`+object+`"data":[`+strings.Join(part, ",")+`],"has_more":`+next+"}\n")
	}
	return texts
}

func openAIAPI(rows []*Row) []string {
	return pages(`"object":"page",`, buckets(rows, func(r *Row) string {
		return fmt.Sprintf(`"object":"bucket","start_time":%d,"end_time":%d`, r.From.Unix(), r.To.Unix())
	}, func(r *Row) string {
		return fmt.Sprintf(`{"object":"organization.usage.completions.result","input_tokens":%d,"output_tokens":%d,"input_cached_tokens":%d,"input_uncached_tokens":%d,`+
			`"num_model_requests":%d,"project_id":null,"api_key_id":%q,"model":%q,"batch":null}`, r.Input, r.Output, r.CacheRead, r.uncached(), r.Requests, r.Key, r.Model.Billed)
	}), 7)
}

func anthropicPeriod(r *Row) string { return anthropicTimes(r.From, r.To) }

func anthropicUsage(r *Row) string {
	return fmt.Sprintf(`"uncached_input_tokens":%d,"cache_read_input_tokens":%d,"cache_creation":{"ephemeral_5m_input_tokens":%d,"ephemeral_1h_input_tokens":0},`+
		`"output_tokens":%d,"server_tool_use":{"web_search_requests":0}`, r.uncached(), r.CacheRead, r.CacheWrite, r.Output)
}

func anthropicAPI(rows []*Row) []string {
	return pages("", buckets(rows, anthropicPeriod, func(r *Row) string {
		return fmt.Sprintf(`{%s,"api_key_id":%q,"model":%q}`, anthropicUsage(r), r.Key, r.Model.Billed)
	}), 7)
}

func anthropicAnalytics(rows []*Row) []string {
	return pages("", each(rows, func(r *Row) string {
		return fmt.Sprintf(`{%s,"group":{"model":%q,"api_key_id":%q},"usage":{%s,"total_tokens":%d,"requests":null}}`,
			anthropicPeriod(r), r.Model.Billed, r.Key, anthropicUsage(r), r.Input+r.Output)
	}), 50)
}

func csv[R any](header string, rows []R, write func(R) string) []string {
	return []string{header + "\n" + strings.Join(each(rows, write), "\n") + "\n"}
}

func openAICSV(rows []*Row) []string {
	const iso = "2006-01-02T15:04:05+00:00"
	return csv("start_time,end_time,start_time_iso,end_time_iso,project_id,num_model_requests,api_key_id,model,batch,input_tokens,output_tokens,input_cached_tokens", rows, func(r *Row) string {
		return fmt.Sprintf("%d,%d,%s,%s,,%d.0,%s,%s,False,%d.0,%d.0,%d.0", r.From.Unix(), r.To.Unix(), r.From.Format(iso), r.To.Format(iso), r.Requests, r.Key, r.Model.Billed, r.Input, r.Output, r.CacheRead)
	})
}

func dateOf(r *Row) string {
	if r.To.Sub(r.From) < 24*time.Hour {
		return r.From.Format("2006-01-02 15:04")
	}
	return r.From.Format(time.DateOnly)
}

func anthropicCSV(rows []*Row) []string {
	return csv("usage_date_utc,model_version,api_key,workspace,usage_type,usage_input_tokens_no_cache,usage_input_tokens_cache_write_5m,"+
		"usage_input_tokens_cache_write_1h,usage_input_tokens_cache_read,usage_output_tokens,web_search_count", rows, func(r *Row) string {
		return fmt.Sprintf("%s,%s,%s,Default,standard,%d,%d,0,%d,%d,0", dateOf(r), r.Model.Billed, r.Key, r.uncached(), r.CacheWrite, r.CacheRead, r.Output)
	})
}

func plainCSV(rows []*Row) []string {
	return csv("date,model,input_tokens,output_tokens,cache_read,cache_write", rows, func(r *Row) string {
		return fmt.Sprintf("%s,%s,%d,%d,%d,%d", dateOf(r), r.Model.Billed, r.Input, r.Output, r.CacheRead, r.CacheWrite)
	})
}
