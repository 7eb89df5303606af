//go:build linux

package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
	"github.com/genaiusage/genaiusage/internal/testkit/month"
	"github.com/genaiusage/genaiusage/internal/testkit/sim"
)

// firstSeed is far from those that the rules were tried on.
const firstSeed = 1 << 40

// writeRuns writes simulated runs up to a size. Chat spans get messages of up to
// the given number of sentences.
func writeRuns(b *testing.B, size, sentences int) (path string, spans int) {
	b.Helper()
	path = filepath.Join(b.TempDir(), "traces.jsonl")
	f, err := os.Create(path)
	if err != nil {
		b.Fatal(err)
	}
	w := bufio.NewWriter(f)
	var line []byte
	for seed := uint64(firstSeed); size > 0; seed++ {
		run := sim.New(seed)
		for i := range run.Spans {
			if s := &run.Spans[i]; sentences > 0 && strings.HasPrefix(s.Name, "chat") {
				text := strings.Repeat(`The \"weather\" in Lima is mild and dry.\n`, (int(seed)+7*i)%sentences)
				s.Attributes = append(s.Attributes,
					attribute.String("gen_ai.input.messages", `[{"role":"user","parts":[{"type":"text","content":"`+text+`"}]}]`),
					attribute.String("gen_ai.output.messages", `[{"role":"assistant","parts":[{"type":"tool_call","id":"`+s.SpanID.String()+`"}]}]`))
			}
		}
		line = corpus.AppendOTLP(line[:0], run.Spans)
		_, _ = w.Write(line) // Flush reports an error
		size, spans = size-len(line), spans+len(run.Spans)
	}
	if err := errors.Join(w.Flush(), f.Close()); err != nil {
		b.Fatal(err)
	}
	return path, spans
}

// measure returns the wall time of a command and its peak memory in MB.
func measure(b *testing.B, name string, args ...string) (seconds, megabytes float64) {
	b.Helper()
	cmd, start := exec.CommandContext(b.Context(), name, args...), time.Now()
	if err := cmd.Run(); err != nil && (name != executable || cmd.ProcessState.ExitCode() != exitFindings) {
		b.Fatalf("%s: %v", name, err)
	}
	usage, _ := cmd.ProcessState.SysUsage().(*syscall.Rusage)
	return time.Since(start).Seconds(), float64(usage.Maxrss) * 1024 / 1e6
}

// fastestOf returns the shortest time and the largest memory of each command. They take turns,
// so that a slow minute of the machine falls on all alike.
func fastestOf(b *testing.B, commands map[string][]string) (seconds, megabytes map[string]float64) {
	b.Helper()
	seconds, megabytes = map[string]float64{}, map[string]float64{}
	for b.Loop() {
		for name, command := range commands {
			s, mb := measure(b, command[0], command[1:]...)
			seconds[name], megabytes[name] = min(cmp.Or(seconds[name], s), s), max(megabytes[name], mb)
		}
	}
	b.ReportMetric(0, "ns/op")
	return seconds, megabytes
}

const flatSum = `reduce (inputs | .resourceSpans[].scopeSpans[].spans[].attributes[]?
	| select(.key == "gen_ai.usage.input_tokens") | .value.intValue | tonumber) as $n (0; . + $n)`

const flatSumInSQL = `select sum(a.value.intValue::bigint) from (select unnest(s.attributes) a from (select unnest(ss.spans) s from
	(select unnest(rs.scopeSpans) ss from (select unnest(resourceSpans) rs from read_json('%s', maximum_object_size = 64e6))))) where a.key = 'gen_ai.usage.input_tokens'`

// BenchmarkAgainstJQ sets an audit beside a flat sum of the same file by jq, and by DuckDB if that is installed.
func BenchmarkAgainstJQ(b *testing.B) {
	if _, err := exec.LookPath("jq"); err != nil {
		b.Skip("needs jq")
	}
	for _, c := range []struct {
		name            string
		size, sentences int
	}{{"150MB", 150e6, 80}, {"1500MB", 1500e6, 80}, {"1500MB-long-prompts", 1500e6, 2000}, {"600MB-no-prompts", 600e6, 0}} {
		b.Run(c.name, func(b *testing.B) {
			path, spans := writeRuns(b, c.size, c.sentences)
			commands := map[string][]string{"audit": {executable, "audit", path}, "jq": {"jq", "-n", flatSum, path}}
			if _, err := exec.LookPath("duckdb"); err == nil {
				commands["duckdb"] = []string{"duckdb", "-c", fmt.Sprintf(flatSumInSQL, path)}
			}
			seconds, peak := fastestOf(b, commands)
			b.ReportMetric(float64(spans), "spans")
			b.ReportMetric(float64(c.size)/1e6/seconds["audit"], "MB/s")
			b.ReportMetric(peak["audit"], "peak-MB")
			for peer := range commands {
				if peer != "audit" {
					b.ReportMetric(seconds[peer]/seconds["audit"], "x-"+peer)
				}
			}
		})
	}
}

// BenchmarkFlags times each flag on a small file and a large one.
func BenchmarkFlags(b *testing.B) {
	for _, size := range []int{1e5, 150e6} {
		path, _ := writeRuns(b, size, 80)
		measure(b, "gzip", "--keep", path)
		for _, flags := range []string{
			"", "--json", "--tree", "--tree --json", "--trace " + sim.New(firstSeed).Spans[0].TraceID.String(), "--by gen_ai.response.id", "--by day,model,scope", "--since 2026-01-01", "--sample-rate 10%", "--strict", "--ignore nested_usage",
			"--fail-on never", "--billed-input 1 --billed-output 1 --tolerance 5%", ".gz",
		} {
			args := append([]string{"audit", path}, strings.Fields(flags)...)
			if flags == ".gz" {
				args = []string{"audit", path + flags}
			}
			b.Run(fmt.Sprintf("%dkB/%s", size/1000, flags), func(b *testing.B) {
				for b.Loop() {
					_, peak := measure(b, executable, args...)
					b.ReportMetric(peak, "peak-MB")
				}
			})
		}
	}
}

// BenchmarkMonth times what prices, a bill and the other outputs add to an audit of a million spans.
func BenchmarkMonth(b *testing.B) {
	runs := month.Runs(firstSeed, 167_000)
	path, bills, dir := writeFile(b, "month.jsonl", otlp(troubled(runs))), billFlags(b, runs), b.TempDir()
	costs := slices.Clip(costFlags(b, month.Priced(firstSeed, 10_000, 1)))
	flags := map[string][]string{
		"plain": {"--prices", "none"}, "prices": nil, "bill": bills, "by": {"--by", "day,tenant.id,model"},
		"html": append(bills, "--html", filepath.Join(dir, "report.html")), "csv": {"--csv", filepath.Join(dir, "calls.csv")},
		"invoice": costs, "chargeback": append(costs, "--by", "tenant.id", "--chargeback", filepath.Join(dir, "tenants.csv")),
		"baseline": {"--baseline", writeFile(b, "baseline.jsonl", otlp(runs[:100])), "--max-increase", "10%", "--max-cost", "1"},
	}
	commands := map[string][]string{}
	for name := range flags {
		commands[name] = append([]string{executable, "audit", path}, flags[name]...)
	}
	fastest, _ := fastestOf(b, commands)
	for name, seconds := range fastest {
		b.ReportMetric(seconds, name+"-s")
	}
	if page, err := os.Stat(filepath.Join(dir, "report.html")); err == nil {
		b.ReportMetric(float64(page.Size())/1000, "page-kB")
	}
}
