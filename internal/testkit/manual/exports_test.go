package manual

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/genaiusage/genaiusage/bill"
	"github.com/genaiusage/genaiusage/tracefile"
)

// The mocks have a trace of one span at the start of each of the first hours, and refuse what the real services do.
const storedTraces = 5

var firstHour = time.Date(2026, time.November, 1, 0, 0, 0, 0, time.UTC)

func tracesBetween(from, to time.Time) (ids []int) {
	for i := range storedTraces {
		if at := firstHour.Add(time.Duration(i) * time.Hour); !at.Before(from) && !at.After(to) {
			ids = append(ids, i+1)
		}
	}
	return ids
}

func joined(ids []int, format string) string {
	items := make([]string, len(ids))
	for i, id := range ids {
		items[i] = fmt.Sprintf(format, id)
	}
	return strings.Join(items, ",")
}

func otlpOf(ids ...int) string {
	return `{"resourceSpans":[{"scopeSpans":[{"spans":[` + joined(ids, `{"traceId":"%032[1]d","spanId":"%016[1]d"}`) + `]}]}]}`
}

func number(r *http.Request, parameter string) int {
	n, _ := strconv.Atoi(r.FormValue(parameter)) // one that is missing is zero
	return n
}

// moment reads a date, or seconds since 1970.
func moment(r *http.Request, parameter string) time.Time {
	if t, err := time.Parse(time.RFC3339, r.FormValue(parameter)); err == nil {
		return t
	}
	return time.Unix(int64(number(r, parameter)), 0)
}

// An answer is a status and a body.
type answer func(*http.Request) (int, string)

func searchJaeger(r *http.Request) (int, string) {
	ids := tracesBetween(moment(r, "query.startTimeMin"), moment(r, "query.startTimeMax"))
	if ids == nil || r.FormValue("query.serviceName") == "idle" {
		return http.StatusNotFound, `{"error":{"httpCode":404,"message":"No traces found"}}`
	}
	return http.StatusOK, `{"result":` + otlpOf(ids[:min(len(ids), number(r, "query.searchDepth"))]...) + `}`
}

func searchTempo(r *http.Request) (int, string) {
	from, to := moment(r, "start"), moment(r, "end")
	if to.Sub(from) > 168*time.Hour {
		return http.StatusBadRequest, "range specified by start and end exceeds 168h0m0s"
	}
	return http.StatusOK, `{"traces":[` + joined(tracesBetween(from, to), `{"traceID":"%d"}`) + `]}`
}

// paged gives one item a page. A cursor has characters that must be escaped.
func paged(parameter string, pages int, body func(page int, cursor []byte) string) answer {
	return func(r *http.Request) (int, string) {
		page := strings.Count(r.FormValue(parameter), "+=") + 1
		cursor := []byte("null")
		if page < pages {
			cursor, _ = json.Marshal(strings.Repeat("+=", page)) // a string always marshals
		}
		return http.StatusOK, body(page, cursor)
	}
}

// needing refuses a request that lacks the key, or a parameter.
func needing(header, key, parameter string, next answer) answer {
	return func(r *http.Request) (int, string) {
		if !strings.HasSuffix(r.Header.Get(header), key) || r.FormValue(parameter) == "" {
			return http.StatusBadRequest, "no key, or no " + parameter
		}
		return next(r)
	}
}

func day(n int) time.Time { return firstHour.AddDate(0, 0, n-1) }

var services = map[string]answer{
	"/api/v3/services": func(*http.Request) (int, string) { return http.StatusOK, `{"services":["idle","an app","gateway"]}` },
	"/api/v3/traces":   searchJaeger,
	"/api/search":      searchTempo,
	"/api/v2/traces/{id}": func(r *http.Request) (int, string) {
		id, _ := strconv.Atoi(r.PathValue("id")) // the search gave it
		return http.StatusOK, `{"trace":` + otlpOf(id) + `}`
	},
	"/v1/projects/default/spans": paged("cursor", storedTraces, func(page int, cursor []byte) string {
		return fmt.Sprintf(`{"data":[{"context":{"span_id":"%016d"},"start_time":1}],"next_cursor":%s}`, page, cursor)
	}),
	"/api/public/v2/observations": needing("Authorization", "cGs6c2s=", "fields", paged("cursor", storedTraces, func(page int, cursor []byte) string {
		return fmt.Sprintf(`{"data":[{"id":"%d","traceId":"t","type":"SPAN","startTime":1}],"meta":{"cursor":%s}}`, page, cursor)
	})),
	"/v1/organization/": needing("Authorization", "Bearer admin", "start_time", paged("page", 2, func(page int, cursor []byte) string {
		return fmt.Sprintf(`{"data":[{"start_time":%d,"end_time":%d,"results":[{"model":"gpt-5","input_tokens":9,"output_tokens":1}]}],"has_more":%t,"next_page":%s}`,
			day(page).Unix(), day(page+1).Unix(), page == 1, cursor)
	})),
	"/v1/organizations/": needing("X-Api-Key", "admin", "starting_at", paged("page", 2, func(page int, cursor []byte) string {
		return fmt.Sprintf(`{"data":[{"starting_at":%q,"ending_at":%q,"results":[{"model":"claude-haiku-4-5","uncached_input_tokens":9,"output_tokens":1}]}],"has_more":%t,"next_page":%s}`,
			day(page).Format(time.RFC3339), day(page+1).Format(time.RFC3339), page == 1, cursor)
	})),
}

// paste runs the commands of a section in a new folder, and returns that. Each address in them
// becomes the mock's, which refuses whatever comes after so many requests.
func paste(t *testing.T, section string, requests int) string {
	t.Helper()
	for _, program := range []string{"bash", "curl", "jq"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(err)
		}
	}
	mux := http.NewServeMux()
	allowed := make(chan struct{}, requests)
	for path, serve := range services {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			select {
			case allowed <- struct{}{}:
				status, body := serve(r)
				http.Error(w, body, status)
			default:
				http.Error(w, "the key has expired", http.StatusUnauthorized)
			}
		})
	}
	mock := httptest.NewServer(mux)
	defer mock.Close()

	text, block := page(t, "docs/exports.md"), regexp.MustCompile("(?s)```sh\n(.*?)```")
	_, rest, _ := strings.Cut(text, "## "+section+"\n")
	script := block.FindStringSubmatch(text)[1] + block.FindStringSubmatch(rest)[1]
	script = regexp.MustCompile(`https?://[\w.:-]+`).ReplaceAllString(script, mock.URL)
	script = strings.NewReplacer("to=2026-12-01T00", "to=2026-11-01T08", "depth=1000", "depth=4").Replace(script)
	cmd := exec.CommandContext(t.Context(), "bash", "-c", script)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "LANGFUSE_BASE_URL=" + mock.URL, "LANGFUSE_PUBLIC_KEY=pk", "LANGFUSE_SECRET_KEY=sk", "OPENAI_ADMIN_KEY=admin", "ANTHROPIC_ADMIN_KEY=admin",
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return cmd.Dir
}

func TestTheCommandsGetEveryTraceOrSaySo(t *testing.T) {
	type result struct {
		Spans   int
		IsWhole bool
	}
	export := func(t *testing.T, backend string, requests int) result {
		t.Helper()
		got := result{IsWhole: true}
		text, err := os.ReadFile(filepath.Join(paste(t, backend, requests), "traces", strings.ToLower(backend)+".json"))
		if err != nil {
			t.Fatal(err)
		}
		for _, err := range tracefile.Read(backend, strings.NewReader(string(text))) {
			if err == nil {
				got.Spans++
			} else {
				got.IsWhole = false
			}
		}
		return got
	}
	for _, backend := range []string{"Jaeger", "Tempo", "Phoenix", "Langfuse"} {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			if diff := cmp.Diff(result{storedTraces, true}, export(t, backend, 100)); diff != "" {
				t.Error(diff)
			}
			for _, requests := range []int{0, 3} {
				if export(t, backend, requests).IsWhole {
					t.Errorf("an export that failed after %d requests seems whole", requests)
				}
			}
		})
	}
}

func TestTheCommandsGetEveryPageOfABill(t *testing.T) {
	for provider, file := range map[string]string{"OpenAI": "openai-completions.json", "Anthropic": "anthropic-usage.json"} {
		usage, err := bill.ReadFiles(filepath.Join(paste(t, provider, 100), file))
		if err != nil {
			t.Fatal(err)
		}
		if len(usage.Lines) != 2 {
			t.Errorf("%s: want a line for each of two pages, got %v", provider, usage.Lines)
		}
	}
}
