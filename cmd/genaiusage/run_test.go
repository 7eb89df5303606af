package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/receiver"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
)

var (
	python      = flag.String("python", "", "the Python of an environment that has the OpenTelemetry SDK and its OTLP exporters")
	clients     = flag.String("clients", "", "the Python of an environment that has the providers' SDKs")
	nodeModules = flag.String("node-modules", "", "a node_modules folder that has the OpenTelemetry SDK, its exporters and the providers' SDKs")
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// agentBill is that of each program that the tests run. Its agent restates its chat.
var agentBill = [2]int64{100, 10}

// agentProgram is what the test executable does when it is started as "agent", with a stock exporter.
func agentProgram(args []string) (status int) {
	if slices.Contains(args, "signals") {
		return printSignals()
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	exporter := must(otlptracehttp.New(ctx))
	if slices.Contains(args, "grpc") {
		exporter = must(otlptracegrpc.New(ctx))
	}
	tp := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter))
	as := func(operation string) trace.SpanStartOption {
		usage := genaiusage.Usage{Input: genaiusage.Tokens(100), Output: genaiusage.Tokens(10)}
		return trace.WithAttributes(append(usage.Attributes(), attribute.String("gen_ai.operation.name", operation))...)
	}
	inAgent, agent := tp.Tracer("agent").Start(ctx, "agent", as("invoke_agent"))
	_, chat := tp.Tracer("agent").Start(inAgent, "chat", as("chat"))
	chat.End()
	agent.End()
	if slices.Contains(args, "wait") {
		fmt.Println("waiting")
		<-ctx.Done()
	}
	must(0, tp.Shutdown(context.Background()))
	if slices.Contains(args, "--fail") {
		return 7
	}
	return 0
}

// printSignals names each signal that comes, until one asks it to terminate.
func printSignals() (status int) {
	signals := make(chan os.Signal, 16)
	signal.Notify(signals, os.Interrupt, syscall.SIGQUIT, syscall.SIGTERM)
	fmt.Println("ignores hang-up:", signal.Ignored(syscall.SIGHUP))
	for sig := range signals {
		fmt.Println(sig)
		if sig == syscall.SIGTERM {
			break
		}
	}
	return 0
}

func reportIn(t *testing.T, path string) (r report) {
	t.Helper()
	if err := json.Unmarshal(must(os.ReadFile(path)), &r); err != nil {
		t.Fatal(err)
	}
	return r
}

// checkRun runs a program, and holds that the report and the saved spans both have its bill.
func checkRun(t *testing.T, wantStatus int, program ...string) (stdout string) {
	t.Helper()
	output, saved := filepath.Join(t.TempDir(), "report.json"), filepath.Join(t.TempDir(), "spans.jsonl")
	stdout, stderr, status := command(t, "", slices.Concat([]string{"run", "--json", "--output", output, "--save", saved}, program)...)
	if status != wantStatus {
		t.Fatalf("status %d, want %d: %s", status, wantStatus, stderr)
	}
	again, _ := auditJSON(t, "", saved)
	for _, r := range []report{reportIn(t, output), again} {
		if corpus.Bill(r.Total) != agentBill || r.Spans != 2 || !r.Exact || len(r.Findings) != 1 {
			t.Errorf("%v: got %+v", program, r)
		}
	}
	if !regexp.MustCompile(`"traceId":"[0-9a-f]{32}"`).Match(must(os.ReadFile(saved))) {
		t.Error("the saved spans have no id in hex")
	}
	return stdout
}

func TestRunAuditsAGoProgram(t *testing.T) {
	self := must(os.Executable())
	// The settings of the program's usual backend must not win.
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "http://127.0.0.1:1/v1/traces")
	t.Setenv("OTEL_TRACES_SAMPLER", "always_off")
	t.Setenv("OTEL_ATTRIBUTE_COUNT_LIMIT", "1")
	t.Setenv("OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT", "2")
	t.Setenv("OTEL_BSP_MAX_QUEUE_SIZE", "1")
	for _, compression := range []string{"none", "gzip"} {
		t.Setenv("OTEL_EXPORTER_OTLP_COMPRESSION", compression)
		checkRun(t, exitFindings, "--", self, "agent")
		checkRun(t, exitOK, "--fail-on", "never", self, "agent", "grpc")
	}
	checkRun(t, 7, self, "agent", "--fail")
}

// checkWriter runs a program that also prints its spans, and audits what it has printed.
func checkWriter(t *testing.T, program ...string) {
	t.Helper()
	if r, _ := auditJSON(t, checkRun(t, exitFindings, program...), "-"); corpus.Bill(r.Total) != agentBill || r.Spans != 2 || !r.Exact {
		t.Errorf("%v printed %+v", program, r)
	}
}

func TestRunAuditsAPythonProgram(t *testing.T) {
	if *python == "" {
		t.Skip("scripts/writers installs the SDK and runs this test")
	}
	t.Setenv("OTEL_TRACES_SAMPLER", "always_off")
	t.Setenv("OTEL_SDK_DISABLED", "true")
	for _, exporter := range []string{"grpc", "grpc-deflate", "http-deflate"} {
		checkWriter(t, *python, "../programs/agent.py", exporter)
	}
}

func TestRunAuditsANodeProgram(t *testing.T) {
	if *nodeModules == "" {
		t.Skip("scripts/writers installs the SDK and runs this test")
	}
	t.Setenv("NODE_PATH", *nodeModules)
	checkWriter(t, "node", "../programs/agent.js", "readable")
	checkWriter(t, "node", "../programs/agent.js", "zipkin")
}

func TestRunSaysWhatWentWrong(t *testing.T) {
	for program, want := range map[string]struct {
		status int
		text   string
	}{
		"true":            {exitCannotRun, "no span came"},
		"false":           {1, "false failed"},
		"no-such-program": {exitCannotRun, "not found"},
	} {
		if _, stderr, status := command(t, "", "run", "--", program); status != want.status || !strings.Contains(stderr, want.text) {
			t.Errorf("%s: status %d: %s", program, status, stderr)
		}
	}
}

// background starts the command, and returns it with the first line that it writes.
func background(t *testing.T, args ...string) (cmd *exec.Cmd, firstLine string) {
	t.Helper()
	cmd = exec.CommandContext(t.Context(), executable, args...)
	out := must(cmd.StdoutPipe())
	cmd.Stderr = cmd.Stdout
	must(0, cmd.Start())
	return cmd, must(bufio.NewReader(out).ReadString('\n'))
}

func TestRunPassesOnASignal(t *testing.T) {
	output := filepath.Join(t.TempDir(), "report.json")
	cmd, _ := background(t, "run", "--json", "--fail-on", "never", "--output", output, must(os.Executable()), "agent", "wait")
	must(0, cmd.Process.Signal(syscall.SIGTERM))
	if err := cmd.Wait(); err != nil || corpus.Bill(reportIn(t, output).Total) != agentBill {
		t.Error(err, reportIn(t, output))
	}
}

func TestListen(t *testing.T) {
	output, saved := filepath.Join(t.TempDir(), "report.json"), filepath.Join(t.TempDir(), "spans.jsonl")
	cmd, line := background(t, "listen", "127.0.0.1:0", "--json", "--output", output, "--save", saved)
	url := regexp.MustCompile(`http://\S+`).FindString(line)
	spans := contents(t, "basic-nested-per-turn")
	for _, c := range []struct {
		path, mediaType string
		body            io.Reader
		want            int
	}{
		{"/v1/traces", "application/json; charset=utf-8", strings.NewReader(spans), http.StatusOK},
		{"/v1/traces", "application/x-protobuf", http.NoBody, http.StatusOK},
		{"/v1/traces", "application/json", strings.NewReader("{}"), http.StatusOK},
		{"/v1/metrics", "application/x-protobuf", strings.NewReader("anything"), http.StatusOK},
		{"/v1/logs", "application/json", strings.NewReader(`{"resourceLogs":[]}`), http.StatusOK},
		{"/v1/traces", "text/plain", strings.NewReader(spans), http.StatusUnsupportedMediaType},
		{"/other", "application/json", strings.NewReader(spans), http.StatusNotFound},
		{"/v1/traces", "application/json", strings.NewReader(`{"resourceSpans":[`), http.StatusBadRequest},
		{"/v1/traces", "application/json", bytes.NewReader(make([]byte, receiver.MaxRequest+1)), http.StatusRequestEntityTooLarge},
	} {
		if got := post(t, url+c.path, c.mediaType, c.body); got != c.want {
			t.Errorf("%s as %s: status %d", c.path, c.mediaType, got)
		}
	}
	must(0, cmd.Process.Signal(os.Interrupt))
	must(0, cmd.Wait())
	if r := reportIn(t, output); corpus.Bill(r.Total) != [2]int64{4200, 310} || r.Exact || len(r.Unread) != 4 {
		t.Errorf("got %+v", r)
	}
	if r, _ := auditJSON(t, "", saved); corpus.Bill(r.Total) != [2]int64{4200, 310} || r.Exact {
		t.Errorf("the saved spans give %+v", r)
	}
}

func post(t *testing.T, url, mediaType string, body io.Reader) (status int) {
	t.Helper()
	request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, url, body))
	request.Header.Set("Content-Type", mediaType)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	must(0, response.Body.Close())
	return response.StatusCode
}
