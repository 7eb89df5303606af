package bill_test

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/bill"
	"github.com/genaiusage/genaiusage/internal/testkit/month"
	"github.com/genaiusage/genaiusage/price"
)

func write(t *testing.T, texts ...string) (paths []string) {
	t.Helper()
	dir := t.TempDir()
	for i, text := range texts {
		paths = append(paths, filepath.Join(dir, fmt.Sprint(i)))
		if err := os.WriteFile(paths[i], []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return paths
}

func readFiles(t *testing.T, texts ...string) (bill.Bill, error) {
	t.Helper()
	return bill.ReadFiles(write(t, texts...)...)
}

func TestPagesInAnyArrangement(t *testing.T) {
	runs := month.Runs(1, 1000)
	for _, format := range month.Formats {
		pages := format.Write(month.Rows(runs, format.Provider, day))
		if len(pages) == 1 {
			continue
		}
		want, backwards := read(t, pages...), slices.Clone(pages)
		slices.Reverse(backwards)
		for name, files := range map[string][]string{
			"apart": pages, "backwards": backwards, "array": {"[" + strings.Join(pages, ",") + "]"}, "twice": slices.Concat(pages, pages),
		} {
			got, err := readFiles(t, files...)
			if diff := cmp.Diff(want, got); err != nil || diff != "" || got.Incomplete {
				t.Errorf("%s, %s: %v\n%s", format.Name, name, err, diff)
			}
		}
		if !read(t, pages[:len(pages)-1]...).Incomplete {
			t.Errorf("%s is complete without its last page", format.Name)
		}
	}
	pages := month.Formats[0].Write(month.Rows(runs, "openai", day))
	if r := reconcile(t, read(t, slices.Delete(pages, 1, 2)...), analyze(runs)); r.Matches || r.Verdict != genaiusage.BillNotOnBill {
		t.Errorf("without its second page, the verdict is %s", r.Verdict)
	}
}

func summary(b bill.Bill) (lines []string) {
	for _, l := range b.Lines {
		lines = append(lines, fmt.Sprint(l.Start.Format("01-02T15"), " ", l.End.Sub(l.Start).Hours(), " ", l.Model, " ", l.Usage))
	}
	return lines
}

func gzipped(text string) string {
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text)) // a builder cannot fail
	_ = w.Close()
	return packed.String()
}

func TestFilesAsPeopleHaveThem(t *testing.T) {
	const header = "date,model,input,output\n"
	want := []string{"11-13T00 24 m 1200 in / 80 out"}
	for name, c := range map[string]struct{ files, want []string }{
		"German":   {[]string{"\ufeffUsage\r\n\r\nDate;Model;Input Tokens;Output Tokens\r\n13.11.2026;m;1.200;80\r\nTotal;;1.200;80\r\n"}, want},
		"American": {[]string{header + `11/13/26,m,"1,200",80.0`}, want},
		"a serial": {[]string{"date\tmodel\tinput\toutput\n46339\tm\t1200\t80\n"}, want},
		"rounded times": {[]string{"start_time,end_time,start_time_iso,end_time_iso,model,input_tokens,output_tokens\n1.79E+09,1.79E+09,2026-11-13T00:00:00,2026-11-14T00:00:00,m,1200.0,80.0\n" +
			"1.79E+09,1.79E+09,2026-11-14T00:00:00,2026-11-15T00:00:00,,,\n"}, append(want, "11-14T00 24  no usage")},
		"typed again": {[]string{"start_time_iso,end_time_iso,model,input_tokens,output_tokens\n2026-11-13,2026-11-14,m,1200,80", header + "2026-11-13,M,1200,80"}, want},
		"one hour":    {[]string{header + "2026-11-13 14:00,m,1200,80"}, []string{"11-13T14 1 m 1200 in / 80 out"}},
		"exponents":   {[]string{header + "2026-11-13,m,1.200E+03,7.5E+01\n2026-11-13,m,0E+00,5E+00"}, want},
		"flat cache": {[]string{`[{"starting_at":"2026-11-13T00:00:00Z","ending_at":"2026-11-14T00:00:00Z","results":[{"model":"m","uncached_input_tokens":100,` +
			`"cache_read_input_tokens":600,"cache_creation_5m_input_tokens":300,"cache_creation_1h_input_tokens":200,"output_tokens":80}]}]`},
			[]string{"11-13T00 24 m 1200 in / 80 out (cache read 600, cache write 500)"}},
	} {
		b, err := readFiles(t, c.files...)
		if diff := cmp.Diff(c.want, summary(b)); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	const header, period = "date,model,input,output\n", `{"data":[{"start_time":1793491200,"end_time":1793577600,"results":[`
	for text, want := range map[string]string{
		"":             "empty",
		"PK\x03\x04":   "workbook",
		"PAR1\x15\x04": "Parquet",
		gzipped(header + "2026-11-01,m,1,1")[:40]: "cut off",
		"a,b\n1,2\n":                        "date,model,input_tokens",
		header:                              "no tokens",
		header + "01/02/2026,m,1,1":         "day or the month first",
		header + "2026-11-01,m,1.23E+07,1":  "spreadsheet has rounded",
		header + "2026-11-01,m,-5,1":        `line 2: input is "-5"`,
		header + "2026-11-01,m,1,200,80":    "more cells",
		header + "2026-11-01,m,12":          "cut off",
		header + "2026-11-01,m,,3":          "no input",
		header + "soon,m,1,1":               "no date",
		"date,model,tokens\n2026-11-01,m,5": "no column of input",
		"date,model,input,output,cache_read\n2026-11-01,m,5,1,900": "cache is larger",
		header + "2026-11,m,5,1\n2026-11-02,m,5,1":                 "overlaps",
		`{"error":{"message":"bad key"}}`:                          "bad key",
		`{"resourceSpans":[]}`:                                     "no usage export",
		period:                                                     "cut off",
		period + `{"input_tokens":1.5}]}]}`:                        "no number of tokens",
	} {
		if _, err := bill.Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	runs := month.Runs(1, 3)
	for _, format := range month.Formats {
		f.Add(format.Write(append(month.Rows(runs, "", time.Hour), month.Rows(runs[:1], "", time.Hour)...))[0])
	}
	for _, write := range month.CostFormats {
		f.Add(write(month.Costs(month.Priced(1, 3, 1), "", 0.1)))
	}
	report := pricedReport(runs)
	f.Fuzz(func(t *testing.T, text string) {
		if b, err := bill.Read(strings.NewReader(text)); err == nil {
			r, err := bill.Reconcile(b, report, bill.WithPrices(price.Builtin()))
			_, jsonErr := json.Marshal(r.Invoice) // which refuses what is no number
			if err != nil || jsonErr != nil || r.Verdict == genaiusage.BillVerdict("") && r.Invoice == nil {
				t.Errorf("a bill that was read cannot be checked: %v, %v", err, jsonErr)
			}
		}
	})
}
