package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/tidwall/gjson"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/receiptspan"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
	"github.com/genaiusage/genaiusage/internal/testkit/mockprovider"
)

// startMock leads each variable that a test's program reads to a mock, so that none is led to a real provider.
func startMock(t *testing.T) *mockprovider.Server {
	t.Helper()
	mock := mockprovider.Start()
	t.Cleanup(mock.Close)
	for _, name := range []string{"ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "OLLAMA_HOST", "AWS_ENDPOINT_URL"} {
		t.Setenv(name, mock.URL)
	}
	t.Setenv("OPENAI_BASE_URL", mock.URL+"/v1")
	return mock
}

// verifiedRun is the outcome of run --receipts.
type verifiedRun struct {
	report
	stdout, saved string
	// text is the report for people, with its lines joined.
	text string
}

// runVerified also holds that the saved file gives the same report, and that nothing which was planted is in any output.
func runVerified(t *testing.T, args ...string) (r verifiedRun) {
	t.Helper()
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	flags := []string{"run", "--receipts", "--fail-on", "never", "--json", "--output", in("json"), "--save", in("saved"), "--html", in("html"), "--csv", in("csv")}
	stdout, stderr, status := command(t, "", append(flags, args...)...)
	if status != exitOK {
		t.Fatalf("status %d: %s", status, stderr)
	}
	r.report, r.stdout, r.saved = reportIn(t, in("json")), stdout, in("saved")
	again, _ := auditJSON(t, "", r.saved)
	ofTheRun := cmpopts.IgnoreFields(report{}, "Files", "Requests", "NoReceipts")
	if diff := cmp.Diff(r.report, again, ofTheRun, cmpopts.IgnoreUnexported(report{}, receiptReport{}, findingGroup{}, line{}, priceSource{})); diff != "" {
		t.Errorf("the saved file gives another report:\n%s", diff)
	}
	text, _, _ := command(t, "", "audit", "--tree", r.saved)
	r.text = strings.Join(strings.Fields(text), " ")
	outputs := map[string]string{"stdout": stdout, "stderr": stderr, "text": text}
	for _, name := range []string{"json", "saved", "html", "csv"} {
		outputs[name] = string(must(os.ReadFile(in(name))))
	}
	for name, output := range outputs {
		if strings.Contains(output, "PLANTED") {
			t.Errorf("%s has a key or a prompt: %s", name, output)
		}
	}
	return r
}

func caller(steps ...string) []string {
	return slices.Concat([]string{"--", must(os.Executable()), "caller"}, steps)
}

// checkVerified holds that so many calls are verified, that they are all there are, and that they give the bill.
func (r *verifiedRun) checkVerified(t *testing.T, calls int, bill genaiusage.Usage) {
	t.Helper()
	if r.Receipts == nil || !r.Exact || r.VerifiedCalls != calls || r.ModelCalls != calls || r.Unverified != nil ||
		corpus.Bill(r.Total) != corpus.Bill(bill) || corpus.Bill(r.Receipts.Usage) != corpus.Bill(bill) {
		t.Fatalf("want %d verified calls with %v: %s", calls, bill, r.text)
	}
}

func (r *verifiedRun) checkSays(t *testing.T, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(r.text, text) {
			t.Errorf("the report lacks %q: %s", text, r.text)
		}
	}
}

func TestAProgramWithNoTracingIsVerified(t *testing.T) {
	mock := startMock(t)
	t.Setenv("ANTHROPIC_BASE_URL", strings.Replace(mock.URL, "//", "//user:"+plantedKey+"@", 1))
	r := runVerified(t, caller("claude", "gemini")...)
	r.checkVerified(t, 2, mock.Ledger())
	r.checkSays(t, "The program sent no span")
	if _, stderr, status := command(t, "", append([]string{"run", "--receipts", "--fail-on", "warning"}, caller("claude")...)...); status != exitOK {
		t.Errorf("status %d: %s", status, stderr)
	}
}

func TestTheProgramsOwnProcessesAreVerified(t *testing.T) {
	mock := startMock(t)
	r := runVerified(t, "--", "sh", "-c", `"$0" caller claude,right,acme flush & "$0" caller gemini,right,acme flush; wait`, must(os.Executable()))
	r.checkVerified(t, 2, mock.Ledger())
}

func TestRightSpansAreQuiet(t *testing.T) {
	for _, first := range []string{"flush", "propagate"} {
		mock := startMock(t)
		r := runVerified(t, caller(first, "claude,right,acme", "gemini,right,acme", "flush")...)
		r.checkVerified(t, 2, mock.Ledger())
		if len(r.Findings)+len(r.sections())+len(r.UncapturedScopes) > 0 || corpus.Bill(r.Receipts.SpansAlone.Total) != corpus.Bill(mock.Ledger()) {
			t.Errorf("%s: %s", first, r.text)
		}
	}
}

func TestSettingsCarryOverToSpansWithoutReceipts(t *testing.T) {
	mock := startMock(t)
	const odd = "a \"b\": [\x1b\u202eé"
	r := runVerified(t, caller("claude,apart,acme", "claude,apart,acme", "gemini,apart,acme", "claude,apart,"+odd, "claude,right,good", "flush")...)
	r.checkVerified(t, 5, mock.Ledger())
	r.checkSays(t, "The counts of acme leave out the cache and reasoning.", "which is what the provider billed")
	want := declarations{CacheExclusive: []string{odd, "acme"}, ReasoningExclusive: []string{"acme"}}
	if diff := cmp.Diff(want, r.Receipts.Settings.Keys); diff != "" {
		t.Error(diff)
	}

	spans := slices.DeleteFunc(corpus.ReadFile(t, r.saved), func(s genaiusage.Span) bool { return s.Scope == receiptspan.Scope })
	production := string(corpus.AppendOTLP(nil, spans))
	if alone, _ := auditJSON(t, production, "-"); alone.Total != r.Receipts.SpansAlone.Total || corpus.Bill(alone.Total) == corpus.Bill(mock.Ledger()) {
		t.Errorf("the spans alone give %v, and the report says %v, for a bill of %v", alone.Total, r.Receipts.SpansAlone.Total, mock.Ledger())
	}
	text, _, _ := command(t, "", "audit", r.saved)
	config := filepath.Join(t.TempDir(), "config.yaml")
	must(0, os.WriteFile(config, []byte(regexp.MustCompile(`(?s) +processors:.*?\n\n`).FindString(text)), 0o600))
	if declared, _ := auditJSON(t, production, "-", "--config", config); corpus.Bill(declared.Total) != corpus.Bill(mock.Ledger()) || !declared.Exact {
		t.Errorf("with the settings the spans give %v, for a bill of %v", declared.Total, mock.Ledger())
	}
	if literal := fmt.Sprintf(`CacheExclusiveScopes: []string{%+q, "acme"},`, odd); !strings.Contains(text, literal) || strings.Contains(text, "\x1b") {
		t.Errorf("the report lacks %s, or steers the terminal:\n%s", literal, text)
	}
	if declared, _ := auditJSON(t, "", r.saved, "--config", config); declared.Receipts.Settings != nil {
		t.Errorf("what is declared is offered again: %+v", declared.Receipts.Settings)
	}
}

func TestNoSettingIsOfferedThatWouldNotGiveTheBill(t *testing.T) {
	for reason, c := range map[string]struct {
		steps    []string
		unmended []string
	}{
		"the scope's calls disagree":        {steps: []string{"claude,apart,acme", "claude,apart,acme", "claude,right,acme"}},
		"its spans do not record the cache": {[]string{"claude,without,acme"}, []string{"cache"}},
		"only some of them do":              {[]string{"claude,apart,acme", "claude,without,acme"}, []string{"cache"}},
	} {
		mock := startMock(t)
		r := runVerified(t, caller(append(c.steps, "flush")...)...)
		r.checkVerified(t, len(c.steps), mock.Ledger())
		if scopes := r.Receipts.Scopes; r.Receipts.Settings != nil || len(scopes) != 1 || scopes[0].Scope != "acme" || !slices.Equal(scopes[0].Unmended, c.unmended) {
			t.Errorf("%s: %s", reason, r.text)
		}
	}
}

func TestOfTwoLayersTheWrongOneIsNamed(t *testing.T) {
	for _, step := range []string{"claude,without,wrong,right,good", "claude,right,good,without,wrong"} {
		mock := startMock(t)
		r := runVerified(t, caller(step, "flush")...)
		r.checkVerified(t, 1, mock.Ledger())
		bill := mock.Calls()[0].Usage
		shown := usageOf(number(bill.Input)-number(bill.CacheRead), number(bill.Output), -1, -1)
		want := []*scopeDiff{{Scope: "wrong", Spans: 1, Shown: shown, Billed: bill, LeavesOut: []string{"cache"}}}
		if diff := cmp.Diff(want, r.Receipts.Scopes, cmpopts.IgnoreFields(scopeDiff{}, "Unmended", "Billed.CacheWrite", "Billed.Reasoning")); diff != "" {
			t.Errorf("%s:\n%s", step, diff)
		}
	}
}

func TestAProvidersOwnBlockShowsNoHabit(t *testing.T) {
	mock := startMock(t)
	r := runVerified(t, caller("claude,block,litellm", "flush")...)
	r.checkVerified(t, 1, mock.Ledger())
	if len(r.sections()) > 0 {
		t.Error(r.text)
	}
}

func TestASettingRemovesDoubtThatTheResponsesRefute(t *testing.T) {
	mock := startMock(t)
	// This instrumentation is suspected of leaving out the cache.
	const hinted = "opentelemetry.instrumentation.bedrock"
	r := runVerified(t, caller("claude,right,"+hinted, "flush")...)
	r.checkVerified(t, 1, mock.Ledger())
	if s := r.Receipts.Settings; !r.Receipts.SpansAlone.hasDoubt() || s == nil || s.SpansAlone.hasDoubt() || !slices.Equal(s.Keys.CacheInclusive, []string{hinted}) {
		t.Error(r.text)
	}
}

func TestSpansThatWereNeverFlushedAreCaught(t *testing.T) {
	for _, first := range []string{"flush", "propagate"} {
		mock := startMock(t)
		r := runVerified(t, caller(first, "claude,right,acme", "flush", "gemini,right,acme")...)
		lost := mock.Calls()[1].Usage
		if u := r.Receipts.Unrecorded; corpus.Bill(r.Total) != corpus.Bill(mock.Ledger()) || u.Calls != 1 || u.AfterLastSpan != 1 || corpus.Bill(u.Usage) != corpus.Bill(lost) {
			t.Errorf("%s: %s", first, r.text)
		}
		r.checkSays(t, "so that its last spans are flushed")
	}
}

func TestStreamsThatGiveNoUsageAreUnknown(t *testing.T) {
	startMock(t)
	// The program exits in the middle of the second.
	r := runVerified(t, caller("silent-stream", "stalled-stream")...)
	if diff := cmp.Diff(map[receiptspan.Outcome]int{receiptspan.NoUsage: 1, receiptspan.Cancelled: 1}, r.Receipts.Unanswered); diff != "" || r.UnknownCalls != 2 || r.VerifiedCalls != 0 {
		t.Error(diff, r.text)
	}
	r.checkSays(t, "The program abandoned 1 request", "--stream-usage")
}

func TestAStreamCanBeAskedForItsUsage(t *testing.T) {
	mock := startMock(t)
	r := runVerified(t, append([]string{"--stream-usage"}, caller("silent-stream")...)...)
	r.checkVerified(t, 1, mock.Ledger())
}

func TestBedrocksCallsAreListedAsNotVerified(t *testing.T) {
	mock := startMock(t)
	r := runVerified(t, caller("claude,right,acme", "bedrock,right,acme", "flush")...)
	want := []*unverified{{Scope: "acme", Provider: "aws.bedrock", Calls: 1, Usage: sides(mock.Calls()[1].Usage)}}
	if diff := cmp.Diff(want, r.Unverified); diff != "" || r.VerifiedCalls != 1 || corpus.Bill(r.Total) != corpus.Bill(mock.Ledger()) {
		t.Error(diff, r.text)
	}
	r.checkSays(t, "verify 1 of the 2 model calls", "acme, aws.bedrock")
}

func TestARunSaysWhyItHasNoReceipt(t *testing.T) {
	startMock(t)
	if r := runVerified(t, caller("bedrock,right,acme", "flush")...); !strings.Contains(r.NoReceipts, "No request came through") || !strings.Contains(r.NoReceipts, "OPENAI_API_BASE") {
		t.Errorf("got %q", r.NoReceipts)
	}
	for step, want := range map[string]string{"flush": "No request came through", "no-model": "passed on 1 request, but none"} {
		if _, stderr, status := command(t, "", append([]string{"run", "--receipts"}, caller(step)...)...); status != exitCannotRun || !strings.Contains(stderr, want) {
			t.Errorf("%s: status %d: %s", step, status, stderr)
		}
	}
}

func TestAGatewayInAFileBesideTheScriptIsNotOutranked(t *testing.T) {
	for _, name := range []string{"OPENAI_BASE_URL", "OPENAI_API_BASE", "AZURE_OPENAI_ENDPOINT"} {
		t.Setenv(name, "")
	}
	project := t.TempDir()
	must(0, os.WriteFile(filepath.Join(project, ".env"), []byte("OPENAI_BASE_URL=https://"+plantedKey+"@gateway.test\n"), 0o600))
	must(0, os.WriteFile(filepath.Join(project, "agent.sh"), []byte(`echo "[$OPENAI_BASE_URL$OPENAI_API_BASE]"`), 0o600))
	stdout, stderr, _ := command(t, "", "run", "--receipts", "sh", filepath.Join(project, "agent.sh"))
	if stdout != "[]\n" || !strings.Contains(stderr, "a .env file sets OPENAI_BASE_URL") || strings.Contains(stderr, plantedKey) {
		t.Error(stdout, stderr)
	}
}

// ollamaBill is that of each reply of serveOllama, which the mock has no API for.
var ollamaBill = usageOf(26, 12, -1, -1)

func serveOllama(w http.ResponseWriter, r *http.Request) {
	const begin = `{"model":"llama3.2","created_at":"2026-12-01T00:00:00Z","message":{"role":"assistant","content":%q},"done":`
	last := mockprovider.Answer
	if gjson.GetBytes(must(io.ReadAll(r.Body)), "stream").Bool() {
		w.Header().Set("Content-Type", "application/x-ndjson")
		_, _ = fmt.Fprintf(w, begin+"false}\n", last)
		last = ""
	}
	_, _ = fmt.Fprintf(w, begin+`true,"done_reason":"stop","prompt_eval_count":%v,"eval_count":%v}`+"\n", last, ollamaBill.Input, ollamaBill.Output)
}

// checkClients runs a program that asks OpenAI, Anthropic, Gemini and Ollama twice each, and prints the answers.
func checkClients(t *testing.T, program ...string) {
	t.Helper()
	mock := startMock(t)
	ollama := httptest.NewServer(http.HandlerFunc(serveOllama))
	defer ollama.Close()
	t.Setenv("OLLAMA_HOST", ollama.Listener.Addr().String())
	company := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("a request for %s went to the user's proxy", r.Host)
	}))
	defer company.Close()
	for name, value := range map[string]string{
		"OPENAI_API_KEY": plantedKey, "ANTHROPIC_API_KEY": plantedKey, "GEMINI_API_KEY": plantedKey,
		"HTTP_PROXY": company.URL, "http_proxy": company.URL, "HTTPS_PROXY": company.URL, "https_proxy": company.URL, "NO_PROXY": "", "no_proxy": "",
	} {
		t.Setenv(name, value)
	}
	r := runVerified(t, append(program, plantedPrompt)...)
	r.checkVerified(t, 8, mock.Ledger().Plus(ollamaBill).Plus(ollamaBill))
	if diff := cmp.Diff(strings.Repeat(mockprovider.Answer+"\n", 8), r.stdout); diff != "" {
		t.Error(diff)
	}
}

func TestRunVerifiesThePythonClients(t *testing.T) {
	if *clients == "" {
		t.Skip("scripts/writers installs the SDKs and runs this test")
	}
	checkClients(t, *clients, "../programs/clients.py")
}

func TestRunVerifiesTheNodeClients(t *testing.T) {
	if *nodeModules == "" {
		t.Skip("scripts/writers installs the SDKs and runs this test")
	}
	t.Setenv("NODE_PATH", *nodeModules)
	checkClients(t, "node", "../programs/clients.js")
}
