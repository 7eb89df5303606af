package manual

import (
	stdcmp "cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/finding"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
)

var root = filepath.Join(corpus.Dir(), "..", "..")

func page(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(root, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// blocks returns the fenced blocks of a language in all pages.
func blocks(t *testing.T, language string) (found []string) {
	t.Helper()
	docs, _ := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	for _, name := range append(docs, "") {
		name = map[bool]string{true: "README.md", false: "docs/" + filepath.Base(name)}[name == ""]
		for _, m := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(page(t, name), -1) {
			found = append(found, m[1])
		}
	}
	if found == nil {
		t.Fatalf("no %s block", language)
	}
	return found
}

func goTool(t *testing.T, args ...string) (string, error) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir = root
	out, err := cmd.CombinedOutput()
	return string(out), err
}

const preamble = `package manual

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"testing"

	"go.opentelemetry.io/otel"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/bill"
	"github.com/genaiusage/genaiusage/genaiusagetest"
	"github.com/genaiusage/genaiusage/ledger"
	"github.com/genaiusage/genaiusage/price"
	"github.com/genaiusage/genaiusage/receipt"
)

var (
	spans []genaiusage.Span
	t        *testing.T
	ctx      context.Context
	provider *genaiusage.Provider
	exporter sdktrace.SpanExporter
	tp       *sdktrace.TracerProvider
	recorder *tracetest.SpanRecorder
	span     trace.Span
	chunks   []genaiusage.Usage
	runAgent func(trace.TracerProvider)
	runAgentWith func(trace.TracerProvider, *http.Client)
)
`

func TestGoSnippetsCompile(t *testing.T) {
	source := preamble
	for _, snippet := range blocks(t, "go") {
		if !isFile(snippet) {
			source += "func _() {\n" + snippet + "}\n"
		}
	}
	if out, err := goTool(t, "build", overlayOf(t, "snippets.go", source), "./internal/testkit/manual"); err != nil {
		t.Errorf("%v: %s", err, out)
	}
}

func isFile(snippet string) bool { return strings.HasPrefix(snippet, "package ") }

// overlayOf returns the flag that lets the go tool see one more file beneath this folder.
func overlayOf(t *testing.T, name, source string) string {
	t.Helper()
	file, overlay := filepath.Join(t.TempDir(), "source.go"), filepath.Join(t.TempDir(), "overlay.json")
	text, err := json.Marshal(map[string]map[string]string{"Replace": {filepath.Join(root, "internal", "testkit", "manual", name): file}})
	if err := errors.Join(err, os.WriteFile(file, []byte(source), 0o600), os.WriteFile(overlay, text, 0o600)); err != nil {
		t.Fatal(err)
	}
	return "-overlay=" + overlay
}

// A whole program must print one of the text blocks, and a whole test must pass.
func TestWholeFilesRun(t *testing.T) {
	outputs := blocks(t, "text")
	for _, source := range slices.DeleteFunc(blocks(t, "go"), func(s string) bool { return !isFile(s) }) {
		if strings.HasPrefix(source, "package main") {
			if out, err := goTool(t, "run", overlayOf(t, "program/main.go", source), "./internal/testkit/manual/program"); err != nil || !slices.Contains(outputs, out) {
				t.Errorf("%v: no page shows this output:\n%s", err, out)
			}
			continue
		}
		executable := filepath.Join(t.TempDir(), "test.exe")
		out, err := goTool(t, "test", "-c", "-vet=off", "-o", executable, overlayOf(t, "program/agent_test.go", source), "./internal/testkit/manual/program")
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		if out, err := exec.CommandContext(t.Context(), executable).CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, out)
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages, _ := filepath.Glob(filepath.Join(root, "*", "*.md"))
	link, punctuation := regexp.MustCompile(`\]\(([^)#:]*)#?([^):]*)\)`), regexp.MustCompile(`[^\w\n #-]`)
	for _, from := range append(pages, filepath.Join(root, "README.md"), filepath.Join(root, "CHANGELOG.md")) {
		name, _ := filepath.Rel(root, from)
		for _, found := range link.FindAllStringSubmatch(page(t, name), -1) {
			to := filepath.Join(filepath.Dir(name), stdcmp.Or(found[1], filepath.Base(name)))
			if _, err := os.Stat(filepath.Join(root, to)); err != nil {
				t.Errorf("%s: %v", name, err)
			} else if found[2] != "" && !strings.Contains(strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(page(t, to)), ""), " ", "-"), "#-"+found[2]+"\n") {
				t.Errorf("%s: %s has no heading %s", name, to, found[2])
			}
		}
	}
}

// A console block is a command and the start of its output.
func TestOutputsAreReal(t *testing.T) {
	for _, block := range blocks(t, "console") {
		command, want, _ := strings.Cut(block, "\n")
		args := strings.Fields(strings.TrimPrefix(command, "$ genaiusage"))
		if got, _ := goTool(t, append([]string{"run", "./cmd/genaiusage"}, args...)...); !strings.HasPrefix(got, want) {
			t.Errorf("%s:\n%s", command, cmp.Diff(want, got))
		}
	}
}

// severities returns those that a rule has by default, worst first.
func severities(rule *finding.Rule) (names []string) {
	for _, s := range []finding.Severity{finding.Error, finding.Warning, finding.Info} {
		if slices.ContainsFunc(rule.Cases, func(c finding.Case) bool { return c.Severity == s }) {
			names = append(names, s.String())
		}
	}
	return names
}

func TestRulePageIsInStep(t *testing.T) {
	text := page(t, "docs/rules.md")
	sections := strings.Split(text, "\n### ")[1:]
	var names []string
	for _, section := range sections {
		name, _, _ := strings.Cut(section, "\n")
		names = append(names, name)
		example := regexp.MustCompile(`\]\(\.\./(testdata/.*?)\)`).FindStringSubmatch(section)
		if example == nil {
			t.Errorf("%s has no example", name)
			continue
		}
		spans := corpus.ReadFile(t, filepath.Join(root, example[1]))
		flowing := strings.Join(strings.Fields(strings.ReplaceAll(section, "`", "")), " ")
		if !slices.ContainsFunc(genaiusage.Analyze(spans).Findings, func(f genaiusage.Finding) bool {
			fix, _, _ := strings.Cut(f.Fix, " If that code is not yours")
			return string(f.Rule) == name && strings.Contains(flowing, fix)
		}) {
			t.Errorf("%s: its example does not raise it, or gets another fix", name)
		}
		if row := fmt.Sprintf("| [%s](#%s) | %s |", name, name, strings.Join(severities(finding.All[len(names)-1]), ", ")); !strings.Contains(text, row) {
			t.Errorf("the table lacks %s", row)
		}
		if !strings.Contains(page(t, "finding.go"), `Rule = "`+name+`"`) {
			t.Errorf("%s has no exported constant", name)
		}
	}
	if len(names) != len(finding.All) {
		t.Errorf("the page has %d rules, want %d", len(names), len(finding.All))
	}
}
