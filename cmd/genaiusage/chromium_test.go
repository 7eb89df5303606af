package main

import (
	"cmp"
	"flag"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/genaiusage/genaiusage/internal/testkit/month"
)

var screenshots = flag.String("screenshots", "", "open the page in Chromium, and keep the pictures in this folder")

func TestThePageInChromium(t *testing.T) {
	if *screenshots == "" {
		t.Skip("scripts/page runs this")
	}
	runs := month.Priced(1, 20_000, 300)
	billed := slices.Concat(runs, month.Job(2, 3000, &month.Offers[0], func(day int) bool { return day%7 == 4 }))
	sample, file := month.Sample(runs, 1, 0.1, true), func(runs []month.Run) string { return writeFile(t, "traces.jsonl", otlp(runs)) }
	invoice, plain := slices.Clip(append(costFlags(t, billed), "--by", "tenant.id")), month.Runs(1, 2000)
	named := hostileRuns()[:3]
	named[1].Tenant, named[2].Agent = "שלום", "می\u200cخواهم"
	reports, args := map[string]gjson.Result{}, []string{filepath.Join("..", "..", "testdata", "programs", "screenshots.js"), *screenshots}
	for name, flags := range map[string][]string{
		"month":         append(invoice, file(runs)),
		"doubt":         append(invoice, inDoubt(t, runs)),
		"sampled":       append(invoice, file(sample)),
		"sampled-doubt": append(invoice, inDoubt(t, sample)),
		"change":        {file(withoutCache(plain, "research")), "--baseline", file(plain), "--max-increase", "5%", "--by", "tenant.id,day"},
		"usage":         append(billFlags(t, plain), file(troubled(plain))),
		"hostile":       {file(named), "--by", "tenant.id,day"},
		"receipts":      {"../receipts-v1.otlp.jsonl"},
	} {
		path := filepath.Join(t.TempDir(), "report.html")
		stdout, _, _ := command(t, "", append([]string{"audit", "--json", "--html", path}, flags...)...)
		reports[name], args = gjson.Parse(stdout), append(args, name+"="+path)
	}
	if out, err := exec.CommandContext(t.Context(), "node", args...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	delete(reports, "hostile") // whose names have digits
	for name, report := range reports {
		path := filepath.Join(*screenshots, name)
		checkFigures(t, name+" on the screen", string(must(os.ReadFile(path+".txt"))), report)
		checkFigures(t, name+" in print", string(must(exec.CommandContext(t.Context(), "pdftotext", "-layout", path+".pdf", "-").Output())), report)
	}
}

var (
	figurePattern = regexp.MustCompile(`-?\$?\d[\d,]*(\.\d+)?`)
	// chartScale matches the three marks of the chart's axis, and findingTitle the first line of a title that may go on.
	chartScale   = regexp.MustCompile(`(\$[\d.]+k?\s+){2}\$0\s`)
	findingTitle = regexp.MustCompile(`(?m)^( ?(?:info|warning|error) \w+ in .*)\n`)
)

// figuresIn returns each number in a text, and how far it may have been rounded.
func figuresIn(text string) (figures [][2]float64) {
	for _, found := range figurePattern.FindAllStringSubmatch(text, -1) {
		n := must(strconv.ParseFloat(strings.NewReplacer("$", "", ",", "").Replace(found[0]), 64))
		figures = append(figures, [2]float64{n, 0.5001 * math.Pow(10, -float64(max(len(found[1])-1, 0)))})
	}
	return figures
}

// checkFigures holds that each figure of the JSON stands beside its name, and that the text has no dollars that the JSON lacks.
func checkFigures(t *testing.T, where, text string, report gjson.Result) {
	t.Helper()
	text = strings.ReplaceAll(regexp.MustCompile(`[ \t\f]+`).ReplaceAllString(text, " "), "<$0.0001", "$0.0000")
	text = chartScale.ReplaceAllString(findingTitle.ReplaceAllString(text, "$1 "), "")
	lines, rows := strings.Split(text, "\n"), rowsOf(report)
	for _, row := range rows {
		if !slices.ContainsFunc(lines, row.isOn) {
			t.Errorf("%s: no line has %+v", where, row)
		}
	}
	amounts := append(amountsIn(report), subtotalsIn(report)...)
	shown := regexp.MustCompile(`-?\$[\d,]+\.\d\d+`).FindAllString(text, -1)
	for _, dollars := range shown {
		f := figuresIn(dollars)[0]
		if !slices.ContainsFunc(amounts, func(usd float64) bool { return math.Abs(usd-f[0]) <= f[1] }) {
			t.Errorf("%s: the JSON lacks %s", where, dollars)
		}
	}
	t.Logf("%s: %d rows, and %d amounts", where, len(rows), len(shown))
}

// namedFigures stand on one line, in this order.
type namedFigures struct {
	name    string
	figures []float64
}

func (row namedFigures) isOn(line string) bool {
	_, rest, ok := strings.Cut(line, row.name)
	if !ok {
		return false
	}
	left := row.figures
	for _, f := range figuresIn(rest) {
		if len(left) > 0 && math.Abs(f[0]-left[0]) <= f[1] {
			left = left[1:]
		}
	}
	return len(left) == 0
}

func rowsOf(report gjson.Result) (rows []namedFigures) {
	add := func(name string, of gjson.Result, paths ...string) {
		row := namedFigures{name: name}
		for _, path := range paths {
			if figure := of.Get(path); figure.Exists() {
				row.figures = append(row.figures, figure.Num)
			}
		}
		if row.figures != nil {
			rows = append(rows, row)
		}
	}
	for name, path := range map[string]string{
		"The invoice is": "usd", "traced calls, at our rates": "parts.traced_usd", "its margin": "margin_usd", "tokens that were never traced": "parts.untraced_usd",
		"fees for searches": "parts.fees_usd", "the difference in rates": "parts.rates_usd", "unexplained": "parts.unexplained_usd",
	} {
		add(name, report.Get("invoice"), path)
	}
	add(unallocated, report, "chargeback.unallocated_usd")
	add("the baseline", report.Get("change"), "before_runs", "before_usd")
	add("cache", report.Get("change"), "causes.cache_usd")
	add("", report.Get("sampling"), "usd", "margin_usd")
	line := []string{"cost.usd", "calls", "usage.input_tokens", "usage.output_tokens"}
	for list, paths := range map[string][]string{
		"by_model": line, "by_agent": line, "by_attribute.@values.@flatten": line, "chargeback.lines": {"usd"}, "change.by_agent.#(causes.cache_usd>0)#": {"before_usd", "after_usd"},
		"invoice.items": {"usd", "parts.traced_usd", "parts.untraced_usd", "parts.fees_usd", "parts.rates_usd", "parts.unexplained_usd"},
		"days":          {"counted.usd", "margin.usd", "invoiced_usd", "flat_sum.usd", "calls", "counted.tokens"},
	} {
		for _, l := range report.Get(list).Array() {
			add(cmp.Or(l.Get("name").Str, l.Get("date").Str), l, paths...)
		}
	}
	for _, f := range report.Get("findings").Array() {
		if stake := f.Get("at_stake.input_tokens").Num + f.Get("at_stake.output_tokens").Num; stake > 0 {
			rows = append(rows, namedFigures{f.Get("rule").Str, []float64{f.Get("count").Num, stake}})
		}
	}
	return rows
}

// amountsIn returns each number that has "usd" in its key, and each difference between a cost and an earlier one.
func amountsIn(v gjson.Result) (amounts []float64) {
	if v.Get("after_usd").Exists() {
		amounts = append(amounts, v.Get("after_usd").Num-v.Get("before_usd").Num)
	}
	for key, inner := range v.ForEach {
		if inner.Type == gjson.JSON {
			amounts = append(amounts, amountsIn(inner)...)
		} else if strings.Contains(key.Str, "usd") {
			amounts = append(amounts, inner.Num)
		}
	}
	for _, sentence := range v.Get("notes").Array() {
		for _, f := range figuresIn(sentence.Str) {
			amounts = append(amounts, f[0])
		}
	}
	return amounts
}

func subtotalsIn(report gjson.Result) (amounts []float64) {
	sums := map[string]float64{}
	for _, l := range report.Get("by_attribute.@values.@flatten").Array() {
		sums[l.Get("values.0").Str] += l.Get("cost.usd").Num
	}
	for _, usd := range sums {
		amounts = append(amounts, usd)
	}
	return amounts
}
