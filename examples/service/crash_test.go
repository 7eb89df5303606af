//go:build unix

package main

import (
	"bufio"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/genaiusage/genaiusage/internal/testkit/mockprovider"
	"github.com/genaiusage/genaiusage/ledger"
)

func TestMain(m *testing.M) {
	if os.Getenv("BE_THE_SERVICE") != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

// clerk stands before the mock, and notes when each reply was finished. The service is its only client.
type clerk struct {
	mock     http.Handler
	mu       sync.Mutex
	finished map[string]time.Time
}

var messageID = regexp.MustCompile(`"id":"(msg_\w+)"`)

func (c *clerk) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	reply := httptest.NewRecorder()
	c.mock.ServeHTTP(reply, r)
	maps.Copy(w.Header(), reply.Header())
	_, _ = w.Write(reply.Body.Bytes()) // the service may have been killed
	if id := messageID.FindSubmatch(reply.Body.Bytes()); id != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.finished[string(id[1])] = time.Now()
	}
}

// due returns the replies that were finished within a time.
func (c *clerk) due(from, to time.Time) (ids []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, at := range c.finished {
		if at.After(from) && at.Before(to) {
			ids = append(ids, id)
		}
	}
	return ids
}

// liveAndDie runs the service under load for so long, and returns when it was killed.
func liveAndDie(t *testing.T, providerURL, path string, life time.Duration) time.Time {
	t.Helper()
	service := exec.CommandContext(t.Context(), os.Args[0], "-listen", "127.0.0.1:0", "-ledger", path, "-provider", providerURL)
	service.Env = append(os.Environ(), "BE_THE_SERVICE=1")
	out, err := service.StdoutPipe()
	if err := errors.Join(err, service.Start()); err != nil {
		t.Fatal(err)
	}
	greeting, _ := bufio.NewReader(out).ReadString('\n') // without one, no request succeeds
	target := regexp.MustCompile(`http://[^/]+/ask`).FindString(greeting)
	var load sync.WaitGroup
	for tenant := range 4 {
		load.Go(func() {
			for {
				response, err := http.Get(fmt.Sprint(target, "?q=Plan+a+trip&tenant=", tenant))
				if err != nil || response.Body.Close() != nil {
					return
				}
			}
		})
	}
	time.Sleep(life)
	killed := time.Now()
	if err := service.Process.Kill(); err != nil || service.Wait() == nil {
		t.Fatal("the service was not killed: ", err)
	}
	load.Wait()
	return killed
}

func TestTheLedgerSurvivesBeingKilled(t *testing.T) {
	if testing.Short() {
		t.Skip("takes half a minute")
	}
	mock := mockprovider.StartSlow(10 * time.Millisecond)
	defer mock.Close()
	c := &clerk{mock: mock.Config.Handler, finished: map[string]time.Time{}}
	front := httptest.NewServer(c)
	defer front.Close()
	path := filepath.Join(t.TempDir(), "calls.jsonl")
	var due []string
	for life := range 20 {
		// A reply that is finished just after a kill was never seen.
		from := time.Now().Add(100 * time.Millisecond)
		killed := liveAndDie(t, front.URL, path, time.Duration(1400+17*life)*time.Millisecond)
		due = append(due, c.due(from, killed.Add(-time.Second))...)
	}
	times := map[string]int{}
	for call, err := range ledger.ReadFiles(path) {
		times[call.ResponseID]++
		if err != nil || !call.Verified || call.Attributes[tenantKey] == "" || call.Agent == "" || times[call.ResponseID] > 1 {
			t.Fatalf("%+v: %v", call, err)
		}
	}
	missing := slices.DeleteFunc(slices.Clone(due), func(id string) bool { return times[id] > 0 })
	t.Logf("the ledger has %d calls, of %d that were due and %d that were billed", len(times), len(due), len(mock.Calls()))
	if len(missing) > 0 || len(due) == 0 {
		t.Errorf("%d calls are missing", len(missing))
	}
}
