package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
	"github.com/genaiusage/genaiusage/internal/testkit/golden"
	"github.com/genaiusage/genaiusage/price"
)

var (
	update     = flag.Bool("update", false, "rewrite the golden files")
	executable string
)

func TestMain(m *testing.M) {
	programs := map[string]func(args []string) int{"agent": agentProgram, "caller": callerProgram, "bare-proxy": bareProxyProgram}
	if len(os.Args) > 1 && programs[os.Args[1]] != nil {
		os.Exit(programs[os.Args[1]](os.Args[2:]))
	}
	dir, err := os.MkdirTemp("", "genaiusage")
	if err != nil {
		panic(err)
	}
	executable = filepath.Join(dir, "genaiusage.exe")
	if out, err := exec.Command("go", "build", "-o", executable, ".").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v: %s", err, out))
	}
	status := m.Run()
	if err := os.RemoveAll(dir); err != nil {
		panic(err)
	}
	os.Exit(status)
}

// command runs the built command in the folder of the corpus.
func command(t *testing.T, stdin string, args ...string) (stdout, stderr string, status int) {
	t.Helper()
	var out, errs bytes.Buffer
	cmd := exec.CommandContext(t.Context(), executable, args...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = corpus.Dir(), strings.NewReader(stdin), &out, &errs
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatal(err)
	}
	return out.String(), errs.String(), cmd.ProcessState.ExitCode()
}

func auditJSON(t *testing.T, stdin string, args ...string) (r report, status int) {
	t.Helper()
	stdout, stderr, status := command(t, stdin, append([]string{"audit", "--json"}, args...)...)
	if err := json.Unmarshal([]byte(stdout), &r); err != nil || stderr != "" {
		t.Fatalf("%v: %s%s", err, stdout, stderr)
	}
	return r, status
}

func contents(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(corpus.Dir(), name+".otlp.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestCorpusGivesWhatTheLibraryGives(t *testing.T) {
	batch := filepath.Join(corpus.Dir(), "..", "formats", "awkward", "batch-by-messages.jsonl")
	for _, c := range append(corpus.All(t), corpus.Case{Name: "batch", Path: batch, Spans: corpus.ReadFile(t, batch), ToolCalls: 2}) {
		got, status := auditJSON(t, "", c.Path)
		want := genaiusage.Analyze(c.Spans)
		findings, wantStatus := 0, exitOK
		for _, g := range got.Findings {
			findings += g.Count
		}
		for _, f := range want.Findings {
			if f.Severity == genaiusage.SeverityError {
				wantStatus = exitFindings
			}
		}
		if diff := cmp.Diff(
			[]any{want.Total, want.Unresolved, want.FlatSum, want.Unknown, want.Exact(), c.ToolCalls, len(want.Findings), wantStatus},
			[]any{got.Total, got.Unresolved, got.FlatSum, got.UnknownCalls, got.Exact, got.ToolCalls, findings, status},
		); diff != "" {
			t.Errorf("%s:\n%s", c.Name, diff)
		}
	}
}

func TestGolden(t *testing.T) {
	for name, args := range map[string]string{
		"duplicated.txt":  "audit basic-duplicated.otlp.jsonl --billed-input 4,200 --billed-output 310 --tree",
		"duplicated.json": "audit basic-duplicated.otlp.jsonl --billed-input 4200 --tree --json --by service.name",
		"doubt.txt":       "audit js-strands-and-anthropicsdk-cache.otlp.jsonl go-anthropic-stream-aborted.otlp.jsonl --tree --by service.name",
		"clean.txt":       "audit go-anthropic-subagent.otlp.jsonl",
		"receipts.txt":    "audit ../receipts-v1.otlp.jsonl --tree",
		"receipts.json":   "audit ../receipts-v1.otlp.jsonl --json",
		"help.txt":        "--help",
	} {
		got, stderr, _ := command(t, "", strings.Fields(args)...)
		checkGolden(t, name, got+stderr)
	}
}

func checkGolden(t *testing.T, name, got string) {
	t.Helper()
	// The date of the list prices changes whenever they are taken again.
	got = strings.ReplaceAll(got, price.Builtin().Date().Format(time.DateOnly), "YYYY-MM-DD")
	path := filepath.Join("..", "..", "testdata", "golden", name)
	golden.Check(t, path, got, *update)
	for line := range strings.Lines(got) {
		if len(line) > 81 && strings.HasSuffix(name, ".txt") {
			t.Errorf("%s: wider than 80 columns: %s", name, line)
		}
	}
}

func TestStatusAndMessages(t *testing.T) {
	const doubled, clean = "basic-duplicated.otlp.jsonl", "basic-nested-per-turn.otlp.jsonl"
	good := contents(t, "basic-nested-per-turn")
	for _, c := range []struct {
		args, stdin string
		status      int
		text        string
	}{
		{"--version", "", 0, "genaiusage "},
		{"audit " + doubled + " --fail-on never", "", 0, "2.00x"},
		{"audit " + doubled + " --ignore nested_usage:runtime", "", 0, "No findings"},
		{"audit " + doubled + " --ignore nested_usage:other", "", 1, "nested_usage"},
		{"audit basic-tool-retry.otlp.jsonl --fail-on info", "", 1, "unconsumed_retry"},
		{"audit report-ok-embeddings-under-chat.otlp.jsonl --strict", "", 1, "error nested_usage"},
		{"audit " + clean + " ./" + clean, "", 0, "from 1 file"},
		{"audit " + clean + " --billed-input 4400", "", 1, "200 input tokens more"},
		{"audit " + clean + " --billed-input 4400 --tolerance 5%", "", 0, "matches"},
		{"audit .", "", 1, "Skipped"},
		{"audit -", strings.ReplaceAll(good, "planner", `\u001b[2J\u202e`), 0, `\x1b[2J\u202e`},
		{"audit - --tree", strings.ReplaceAll(good, `"chat"`, `"a\nb"`), 0, `a\nb`},
		{"", "", 2, "no command"},
		{"check x", "", 2, "unknown command"},
		{"audit", "", 2, "name a file"},
		{"audit missing.json", "", 2, "missing.json"},
		{"audit - --ignore nested", "", 2, `unknown rule "nested"`},
		{"audit - --fail-on fatal", "", 2, "want info, warning"},
		{"audit - --billed-input 1,5", "", 2, "whole number"},
		{"audit - --billed-input 0", "", 2, "no positive figure"},
		{"audit - --billed-input 9 --tolerance 2", "", 2, "below 100%"},
		{"audit - --tolerance 1%", "", 2, "needs --billed-input"},
		{"audit - --invoice 5.003,20", "", 2, "want US dollars"},
		{"audit - --invoice 0", "", 2, "above zero"},
		{"audit - --invoice 5 --chargeback c.csv", "", 2, "needs --by"},
		{"audit - --by agent --bill ../invoice/usage.csv --chargeback c.csv", "", 2, "needs dollars"},
		{"audit - --max-increase 10%", "", 2, "needs --baseline"},
		{"audit - --baseline " + clean + " --max-increase 10", "", 2, "such as 10%"},
		{"audit - --max-cost 5 --prices none", "", 2, "need costs"},
		{"run --baseline missing.jsonl -- true", "", 2, "--baseline: open missing.jsonl"},
		{"audit - --baseline " + clean + " --ledger " + clean, "", 2, "which is an input"},
		{"audit - --sample-rate 10", "", 2, "such as 10% or 0.1"},
		{"audit - --bill " + clean, "", 2, "no usage export"},
		{"audit - --bill x --billed-input 5", "", 2, "either --bill"},
		{"audit - --prices " + clean, "", 2, "prices:"},
		{"audit - --since 01/02/2026", "", 2, "want a date"},
		{"audit - --since 2026-12-01 --until 2026-12-01", "", 2, "must be after"},
		{"audit - --since 2099-01-01", good, 2, "no GenAI span began"},
		{"audit - --receipts", "", 2, "--receipts is for run"},
		{"run --stream-usage true", "", 2, "needs --receipts"},
		{"run --receipts --sample-rate 10% true", "", 2, "nothing for --sample-rate"},
		{"audit - --by day,", "", 2, "want a key"},
		{"audit " + clean + " --csv ./" + clean, "", 2, "--csv would overwrite"},
		{"audit - --trace ffff", good, 2, "no GenAI trace has an id"},
		{"audit -", "", 2, "no GenAI span among 0 spans"},
		{"audit -", strings.NewReplacer("gen_ai.usage", "x", "_tokens", "", "gen_ai.", "other.", "execute_tool", "", "chat", "", "tool", "").Replace(good), 2, "no GenAI span among 6 spans"},
		{"audit -", "\n{]\n", 2, "standard input:2: broken JSON"},
		{"audit basic-duplicated.want.json", "", 2, "not a trace file"},
	} {
		stdout, stderr, status := command(t, c.stdin, strings.Fields(c.args)...)
		if text := map[bool]string{true: stderr, false: stdout}[status == exitCannotRun]; status != c.status || !strings.Contains(text, c.text) ||
			strings.Contains(stdout+stderr, "\x1b") {
			t.Errorf("%s: status %d, want %d with %q:\n%s%s", c.args, status, c.status, c.text, stdout, stderr)
		}
	}
}

func TestLastLineCutOff(t *testing.T) {
	r, status := auditJSON(t, contents(t, "basic-nested-per-turn")+contents(t, "basic-tool-retry")[:200], "-")
	if corpus.Bill(r.Total) != [2]int64{4200, 310} || r.Exact || !r.Incomplete || status != exitOK {
		t.Errorf("status %d: %+v", status, r)
	}
}

func TestOneTraceIsJudgedWithTheOthersAsEvidence(t *testing.T) {
	c := corpus.Load(t, "report-agent-cumulative-across-turns")
	last := genaiusage.Analyze(c.Spans).Traces[2].ID.String()
	r, _ := auditJSON(t, "", c.Path, "--trace", strings.ToUpper(last))
	if corpus.Bill(r.Total) != [2]int64{940, 70} || !r.Exact || r.Traces != 1 || r.Findings[0].Example.Verdict != "running_total" {
		t.Errorf("got %+v", r)
	}
}

func TestATraceSpreadOverFiles(t *testing.T) {
	dir, spans := t.TempDir(), corpus.Load(t, "go-anthropic-rollup").Spans
	for i := range spans {
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".jsonl")), corpus.AppendOTLP(nil, spans[i:i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if r, _ := auditJSON(t, "", dir); corpus.Bill(r.Total) != [2]int64{4365, 349} || r.Files != len(spans) || !r.Exact {
		t.Errorf("got %+v", r)
	}
}
