package main

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/genaiusage/genaiusage/internal/testkit/mockprovider"
)

var liteLLM = flag.String("litellm", "", "the litellm command of an environment that has its proxy")

const connections = 16

// bareProxyProgram prints its base URL, and serves until its input ends. It keeps its connections, as ours does.
func bareProxyProgram(args []string) (status int) {
	reverse := httputil.NewSingleHostReverseProxy(must(url.Parse(args[0])))
	reverse.Transport = &http.Transport{MaxIdleConnsPerHost: connections}
	fmt.Println(httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Without this, it breaks off a stream now and then.
		must(0, http.NewResponseController(w).EnableFullDuplex())
		reverse.ServeHTTP(w, r)
	})).URL + "/v1")
	must(io.Copy(io.Discard, os.Stdin))
	return 0
}

// startProxyProcess starts a process that prints a base URL, and ends with its input.
func startProxyProcess(b *testing.B, name string, args ...string) (base string) {
	b.Helper()
	cmd := exec.Command(name, args...)
	in, out := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
	must(0, cmd.Start())
	b.Cleanup(func() {
		must(0, in.Close())
		if err := cmd.Wait(); err != nil {
			b.Error(err)
		}
	})
	return strings.TrimSpace(must(bufio.NewReader(out).ReadString('\n')))
}

func startLiteLLM(b *testing.B, upstream string) (base string) {
	b.Helper()
	free := httptest.NewServer(nil)
	free.Close()
	config := filepath.Join(b.TempDir(), "litellm.yaml")
	must(0, os.WriteFile(config, fmt.Appendf(nil, `model_list: [{model_name: gpt-4o, litellm_params: {model: openai/gpt-4o, api_key: none, api_base: %q}}]`, upstream), 0o600))
	cmd := exec.CommandContext(b.Context(), *liteLLM, "--config", config, "--host", "127.0.0.1", "--port", must(url.Parse(free.URL)).Port())
	cmd.Env = append(os.Environ(), "LITELLM_LOCAL_MODEL_COST_MAP=True", "LITELLM_LOG=ERROR", "LITELLM_MODE=PRODUCTION", "LITELLM_MASTER_KEY="+benchKey)
	must(0, cmd.Start())
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for complete(b, http.DefaultClient, free.URL+"/v1", false) != nil {
		select {
		case err := <-ended:
			b.Fatal("LiteLLM has ended: ", err)
		case <-time.After(time.Second):
		}
	}
	return free.URL + "/v1"
}

const benchKey = "sk-only-for-a-benchmark-on-loopback"

func complete(b *testing.B, client *http.Client, base string, streams bool) error {
	b.Helper()
	body := `{"model":"gpt-4o","messages":[{"role":"user","content":"How is the weather in Lima?"}]` + cellIf(streams, `,"stream":true,"stream_options":{"include_usage":true}`) + "}"
	request := must(http.NewRequestWithContext(b.Context(), http.MethodPost, base+"/chat/completions", strings.NewReader(body)))
	request.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + benchKey}}
	resp, err := client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	if text, err := io.ReadAll(resp.Body); err != nil || !strings.Contains(string(text), "prompt_tokens") {
		return fmt.Errorf("got %q, %w", text, err)
	}
	return nil
}

// requestsASecond keeps the connections busy for a second.
func requestsASecond(b *testing.B, client *http.Client, base string, streams bool) float64 {
	b.Helper()
	var (
		done    atomic.Int64
		callers sync.WaitGroup
	)
	start := time.Now()
	for range connections {
		callers.Go(func() {
			for time.Since(start) < time.Second {
				if err := complete(b, client, base, streams); err != nil {
					b.Error(err)
					return
				}
				done.Add(1)
			}
		})
	}
	callers.Wait()
	return float64(done.Load()) / time.Since(start).Seconds()
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// BenchmarkProxies lets the proxies take turns, so that a noisy machine slows each alike.
func BenchmarkProxies(b *testing.B) {
	mock := mockprovider.Start()
	b.Cleanup(mock.Close)
	b.Setenv("OPENAI_BASE_URL", mock.URL+"/v1")
	bases := map[string]string{
		"ours": startProxyProcess(b, executable, "run", "--receipts", "--output", os.DevNull, "--", "sh", "-c", `echo "$OPENAI_BASE_URL"; cat`),
		"bare": startProxyProcess(b, must(os.Executable()), "bare-proxy", mock.URL),
	}
	if *liteLLM != "" {
		bases["litellm"] = startLiteLLM(b, mock.URL+"/v1")
	}
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: connections}}
	for _, reply := range []string{"plain", "stream"} {
		b.Run(reply, func(b *testing.B) {
			samples := map[string][]float64{}
			for b.Loop() {
				rates := map[string]float64{}
				for name, base := range bases { // whose order varies
					rates[name] = requestsASecond(b, client, base, reply == "stream")
				}
				for name, rate := range rates {
					samples[name+"-req/s"] = append(samples[name+"-req/s"], rate)
					samples["ours/"+name] = append(samples["ours/"+name], rates["ours"]/rate)
				}
			}
			delete(samples, "ours/ours")
			for unit, values := range samples {
				b.ReportMetric(median(values), unit)
			}
		})
	}
}
