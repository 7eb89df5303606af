//go:build unix

package genaiusageprocessor

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// server is a real backend on loopback.
type server struct {
	url    string
	traces map[pcommon.TraceID]int // the spans that each was sent
}

// startServer runs a Python program until the test ends. Its arguments depend on its port and folder.
func startServer(t *testing.T, python, health string, command func(port, dir string) (args, env []string)) server {
	t.Helper()
	if python == "" {
		t.Skip("scripts/backends installs the backend and runs this test")
	}
	port, dir := 0, t.TempDir()
	choosePorts(&port)
	args, env := command(fmt.Sprint(port), dir)
	log := must(os.Create(filepath.Join(dir, "log")))
	cmd := exec.CommandContext(t.Context(), python, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	cmd.Env = slices.Concat(env, []string{"HOME=" + dir, "DO_NOT_TRACK=true", "PATH=" + filepath.Dir(python) + ":" + os.Getenv("PATH")})
	// MLflow starts workers, which must end with it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	must(0, cmd.Start())
	s := server{url: fmt.Sprint("http://127.0.0.1:", port), traces: map[pcommon.TraceID]int{}}
	ended, end := context.WithCancel(context.Background())
	go func() {
		defer end()
		_, _ = cmd.Wait(), log.Close() // its log tells why it ended
	}()
	t.Cleanup(func() { <-ended.Done() })
	answers := func() bool { _, err := s.request(t, http.MethodGet, health, nil); return err == nil }
	if eventually(func() bool { return answers() || ended.Err() != nil }); !answers() {
		t.Fatalf("the backend did not start:\n%s", must(os.ReadFile(log.Name())))
	}
	return s
}

func eventually(holds func() bool) bool {
	for range 1200 {
		if holds() {
			return true
		}
		time.Sleep(250 * time.Millisecond)
	}
	return false
}

func (s server) request(t *testing.T, method, path string, body []byte) ([]byte, error) {
	t.Helper()
	request := must(http.NewRequestWithContext(t.Context(), method, s.url+path, bytes.NewReader(body)))
	request.Header.Set("Content-Type", "application/x-protobuf")
	request.Header.Set("X-Mlflow-Experiment-Id", "0")
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", path, response.Status, text)
	}
	return text, err
}

func (s server) store(t *testing.T, batch ptrace.Traces) {
	t.Helper()
	must(s.request(t, http.MethodPost, "/v1/traces", must(new(ptrace.ProtoMarshaler).MarshalTraces(batch))))
	for _, span := range spansOf(batch) {
		s.traces[span.TraceID()]++
	}
}

type phoenix struct{ server }

// withoutGRPC starts Phoenix without its gRPC receiver, which listens on every interface.
const withoutGRPC = `
import contextlib, phoenix.server.app, phoenix.server.main
phoenix.server.app.GrpcServer = lambda *_, **__: contextlib.nullcontext()
phoenix.server.main.main()
`

func startPhoenix(t *testing.T) phoenix {
	t.Helper()
	return phoenix{startServer(t, *phoenixPython, "/healthz", func(port, dir string) (args, env []string) {
		return []string{"-c", withoutGRPC, "serve"}, []string{
			"PHOENIX_HOST=127.0.0.1", "PHOENIX_PORT=" + port, "PHOENIX_WORKING_DIR=" + dir,
			"PHOENIX_TELEMETRY_ENABLED=false", "PHOENIX_ALLOW_EXTERNAL_RESOURCES=false",
			"PHOENIX_DISABLE_AGENT_ASSISTANT=true", "PHOENIX_ALLOWED_SANDBOX_PROVIDERS=NONE",
		}
	})}
}

// misreads holds for embeddings, since Phoenix adds up spans of the kind LLM alone.
func (phoenix) misreads(attributes pcommon.Map) bool {
	return textOf(attributes, "gen_ai.operation.name") == "embeddings" || strings.HasPrefix(textOf(attributes, "ai.operationId"), "ai.embed")
}

// totals waits for every span, since Phoenix stores them after it has answered.
func (p phoenix) totals(t *testing.T) map[pcommon.TraceID][2]int64 {
	t.Helper()
	totals := map[pcommon.TraceID][2]int64{}
	stored := eventually(func() bool {
		var page struct {
			Data []struct {
				ID     string     `json:"trace_id"`
				Input  int64      `json:"token_count_prompt"`
				Output int64      `json:"token_count_completion"`
				Spans  []struct{} `json:"spans"`
			} `json:"data"`
		}
		must(0, json.Unmarshal(must(p.request(t, http.MethodGet, "/v1/projects/default/traces?limit=1000&include_spans=true", nil)), &page))
		for _, trace := range page.Data {
			if id := pcommon.TraceID(must(hex.DecodeString(trace.ID))); len(trace.Spans) == p.traces[id] {
				totals[id] = [2]int64{trace.Input, trace.Output}
			}
		}
		return len(totals) == len(p.traces)
	})
	if !stored {
		t.Fatalf("Phoenix has all the spans of %d traces, out of %d", len(totals), len(p.traces))
	}
	return totals
}

func (p phoenix) export(t *testing.T) (all []byte) {
	t.Helper()
	for id := range p.traces {
		all = append(all, must(p.request(t, http.MethodGet, "/v1/projects/default/spans?limit=1000&trace_id="+id.String(), nil))...)
	}
	return all
}

type mlflow struct{ server }

func startMLflow(t *testing.T) mlflow {
	t.Helper()
	return mlflow{startServer(t, *mlflowPython, "/health", func(port, dir string) (args, env []string) {
		return []string{"-m", "mlflow", "server", "--host=127.0.0.1", "--port=" + port, "--workers=1", "--backend-store-uri=sqlite:///" + dir + "/db"},
			[]string{"MLFLOW_DISABLE_TELEMETRY=true", "MLFLOW_MODEL_CATALOG_URI=", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false"}
	})}
}

func (mlflow) misreads(pcommon.Map) bool { return false }

func (m mlflow) totals(t *testing.T) map[pcommon.TraceID][2]int64 {
	t.Helper()
	totals := map[pcommon.TraceID][2]int64{}
	for id := range m.traces {
		var (
			answer struct {
				Trace struct {
					Info struct {
						Metadata map[string]string `json:"trace_metadata"`
					} `json:"trace_info"`
				} `json:"trace"`
			}
			usage struct {
				Input  int64 `json:"input_tokens"`
				Output int64 `json:"output_tokens"`
			}
		)
		must(0, json.Unmarshal(must(m.request(t, http.MethodGet, "/api/3.0/mlflow/traces/tr-"+id.String(), nil)), &answer))
		if text, ok := answer.Trace.Info.Metadata["mlflow.trace.tokenUsage"]; ok {
			must(0, json.Unmarshal([]byte(text), &usage))
		}
		totals[id] = [2]int64{usage.Input, usage.Output}
	}
	return totals
}

func (m mlflow) export(t *testing.T) (all []byte) {
	t.Helper()
	for id := range m.traces {
		all = append(all, must(m.request(t, http.MethodGet, "/ajax-api/3.0/mlflow/get-trace-artifact?request_id=tr-"+id.String(), nil))...)
	}
	return all
}
