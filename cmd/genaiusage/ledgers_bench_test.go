//go:build linux

package main

import (
	"bufio"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/genaiusage/genaiusage/internal/testkit/month"
)

var (
	ledgerCalls = flag.Int("ledger-calls", 1_000_000, "the number of calls in the ledgers of BenchmarkLedgers")
	ledgerDir   = flag.String("ledger-dir", "", "a folder in which to keep those ledgers")
)

const benchLine = `{"version":1,"id":"%016x%016x","trace_id":"%032x","ledger":"%012x","verified":true,"input_tokens":%d,"output_tokens":%d,"cache_read_input_tokens":%d,` +
	`"start":%q,"end":%q,"scope":"example.com/client","span_id":"%016x","span_name":"chat gpt-4o","service":"helpdesk","provider":"openai","host":"api.openai.com",` +
	`"model":"gpt-4o-2024-08-06","response_id":"chatcmpl-%x","agent":"support","attributes":{"tenant.id":"tenant-%d"},"cost_usd":%.6f,"priced_by":"rates"}` + "\n"

// writeLedgers writes one for each day. A run has three calls, and one line in a hundred comes twice.
func writeLedgers(b *testing.B, dir string) {
	b.Helper()
	random, each := rand.New(rand.NewPCG(1, 1)), *ledgerCalls/month.Days
	for day := range month.Days {
		f, err := os.Create(filepath.Join(dir, fmt.Sprintf("%02d.jsonl", day)))
		if err != nil {
			b.Fatal(err)
		}
		w := bufio.NewWriter(f)
		for i := range each {
			run, input, output := day*each+i/3, 500+random.IntN(9000), 20+random.IntN(900)
			at := month.Start.AddDate(0, 0, day+month.Days).Add(time.Duration(i) * (23 * time.Hour / time.Duration(each)))
			line := fmt.Sprintf(benchLine, random.Uint64(), random.Uint64(), run+1, day, input, output, input/2, at.Format(time.RFC3339Nano), at.Add(time.Second).Format(time.RFC3339Nano),
				random.Uint64(), random.Uint64(), run%300, float64(input)*1.875e-6+float64(output)*1e-5)
			_, _ = w.WriteString(strings.Repeat(line, 1+oneIf(i%100 == 0))) // Flush has any error
		}
		if err := errors.Join(w.Flush(), f.Close()); err != nil {
			b.Fatal(err)
		}
	}
}

// eachIDOnce is the least that DuckDB must do to count each id once.
const eachIDOnce = `SELECT tenant, sum(input), sum(output), sum(usd) FROM (
	SELECT any_value(attributes ->> '$."tenant.id"') AS tenant, max(input_tokens) AS input, max(output_tokens) AS output, max(cost_usd) AS usd
	FROM read_json('ledgers/*.jsonl', columns = {id: 'TEXT', attributes: 'JSON', input_tokens: 'BIGINT', output_tokens: 'BIGINT', cost_usd: 'DOUBLE'}) GROUP BY id) GROUP BY tenant`

// BenchmarkLedgers sums a month by tenant. If DuckDB is installed, it does so too: by the manual's query, and by the shortest one.
func BenchmarkLedgers(b *testing.B) {
	dir := filepath.Join(cmp.Or(*ledgerDir, b.TempDir()), "ledgers")
	if os.Mkdir(dir, 0o700) == nil {
		writeLedgers(b, dir)
	}
	commands := [][]string{{"genaiusage", executable, "audit", "ledgers", "--by", "tenant.id"}}
	manual, err := os.ReadFile("../../docs/ledger.md")
	if duckdb, lookErr := exec.LookPath("duckdb"); err == nil && lookErr == nil {
		query := regexp.MustCompile("(?s)```sql(.*?)```").FindSubmatch(manual)[1]
		commands = append(commands, []string{"duckdb-manual", duckdb, "-c", string(query)}, []string{"duckdb-shortest", duckdb, "-c", eachIDOnce})
	}
	for _, words := range commands {
		b.Run(words[0], func(b *testing.B) {
			for b.Loop() {
				cmd := exec.CommandContext(b.Context(), words[1], words[2:]...)
				cmd.Dir = filepath.Dir(dir)
				if out, err := cmd.CombinedOutput(); err != nil {
					b.Fatalf("%v: %s", err, out)
				}
				b.ReportMetric((cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), "cpu-s")
				usage, _ := cmd.ProcessState.SysUsage().(*syscall.Rusage)
				b.ReportMetric(float64(usage.Maxrss)*1024/1e6, "MB")
			}
		})
	}
}
