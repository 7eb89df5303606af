package tracefile_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
)

// phoenixCSV is as pandas writes Phoenix's data frame. The id is also the index, counts are floats, and keys that Phoenix does not know are in dictionaries.
const (
	phoenixHeader = "context.span_id,name,span_kind,parent_id,start_time,end_time,events,context.span_id,context.trace_id,attributes.input.value,attributes.llm.token_count.prompt,attributes.llm.token_count.completion,attributes.gen_ai\n"
	phoenixRows   = `000000000000000b,ChatOpenAI,LLM,000000000000000a,2027-01-15 08:00:01.5+00:00,2027-01-15 08:00:02+00:00,[],000000000000000b,00000000000000000000000000000001,"a prompt with ""quotes""
{""span_id"": ""000000000000000f"", ""start_time"": 1}
and lines",1144.0,52.0,
000000000000000c,chat,UNKNOWN,000000000000000a,2027-01-15 08:00:03+00:00,2027-01-15 08:00:04+00:00,[],000000000000000c,00000000000000000000000000000001,{'not': Usage()},,,"{'operation': {'name': 'chat'}, 'usage': {'input_tokens': 1586, 'output_tokens': 146}}"
000000000000000a,clerk,AGENT,,2027-01-15 08:00:00+00:00,2027-01-15 08:00:05+00:00,[],000000000000000a,00000000000000000000000000000001,,,,
`
	phoenixCSV = phoenixHeader + phoenixRows
)

func TestCSVAsItIsSaved(t *testing.T) {
	separated := func(by string) string { return replace(phoenixCSV, `,([^ ])`, by+"$1") }
	firstRow, otherRows, _ := strings.Cut(phoenixRows, "52.0,\n")
	for name, text := range map[string]string{
		"as it is":           phoenixCSV,
		"gzipped":            gzipped(phoenixCSV),
		"from Windows":       "\ufeff" + strings.ReplaceAll(phoenixCSV, "\n", "\r\n"),
		"semicolons":         "sep=;\n" + replace(separated(";"), `,([;"\n0-9])`, ";$1"),
		"titles and blanks":  "Spans of January\n\n" + phoenixCSV + ",,,\n\n",
		"no last newline":    strings.TrimSpace(phoenixCSV),
		"an unnamed index":   replace(phoenixCSV, `(?m)^(context\.span_id|0{15}[abc]),`, ","),
		"two files together": phoenixHeader + firstRow + "52.0,\n" + "extra," + phoenixHeader + replace(otherRows, `(?m)^0`, "x,0"),
	} {
		spans, skipped, err := read(strings.NewReader(text))
		r := genaiusage.Analyze(spans)
		if len(spans) != 3 || corpus.Bill(r.Total) != [2]int64{2730, 198} || !r.Exact() || skipped != nil || err != nil {
			t.Errorf("%s: %d spans, total %v, skipped %v, %v", name, len(spans), r.Total, skipped, err)
		}
	}
}

func TestABadRowIsNamedAndTheRestIsRead(t *testing.T) {
	const row = "000000000000000d,chat,LLM,,2027-01-15 08:00:06,2027-01-15 08:00:07,[],000000000000000d,00000000000000000000000000000002,,,,"
	for bad, want := range map[string]string{
		"000000000000000d,chat\n":                   "file:7: the row has 2 cells, and the header has 13",
		row + "1,144\n":                             "file:7: the row has 14 cells",
		row + `"{'usage': {'input_tokens': 15`:      "file:7: broken CSV",
		row + "{'usage': {'input_tokens': 15\n":     "file:7: the cell of attributes.gen_ai is cut short",
		strings.ReplaceAll(row, "00d", "E+") + "\n": "its span id is not",
	} {
		spans, skipped, err := read(strings.NewReader(phoenixCSV + bad))
		if len(spans) < 3 || len(skipped) != 1 || !strings.Contains(fmt.Sprint(errors.Join(skipped...)), want) || err != nil {
			t.Errorf("%.60q gave %d spans, skipped %v, %v; want %q", bad, len(spans), skipped, err, want)
		}
	}
}

func TestCellsAsPythonPrintsThem(t *testing.T) {
	for cell, want := range map[string]map[string]string{
		`{'a': True, 'b': None, 'c': nan, 'd': 1e-05}`:                   {"k.a": "true", "k.d": "1e-05"},
		`{'a': "it's", 'b': 'say "None"', 'c': '\'\\\n\xe9\U0001f600é'}`: {"k.a": "it's", "k.b": `say "None"`, "k.c": "'\\\né😀é"},
		"{'a': array(['stop'],\n      dtype=object), 'b': 2}":            {"k.a": `["stop"]`, "k.b": "2"},
		`[12 characters]`: {"k": "[12 characters]"},
		`FALSE`:           {"k": "false"},
	} {
		spans, skipped, err := read(strings.NewReader("span_id,start_time,attributes.k\n000000000000000b,1,\"" + strings.ReplaceAll(cell, `"`, `""`) + `"`))
		got := map[string]string{}
		for _, kv := range must(spans, errors.Join(append(skipped, err)...))[0].Attributes {
			got[string(kv.Key)] = kv.Value.String()
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s:\n%s", cell, diff)
		}
	}
}
