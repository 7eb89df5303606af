package ledger_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel/attribute"
	"go.uber.org/goleak"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/ledger"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// disk takes so many more bytes, and each write takes so long. It also keeps what was reported.
type disk struct {
	mu       sync.Mutex
	content  bytes.Buffer
	synced   int
	room     int
	delay    time.Duration
	reported []string
}

func (d *disk) with(do func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	do()
}

func (d *disk) Write(b []byte) (n int, err error) {
	var delay time.Duration
	d.with(func() { delay = d.delay })
	time.Sleep(delay)
	d.with(func() {
		n, _ = d.content.Write(b[:min(len(b), d.room)])
		d.room -= n
	})
	if n < len(b) {
		return n, syscall.ENOSPC
	}
	return n, nil
}

func (d *disk) Sync() error {
	d.with(func() { d.synced = d.content.Len() })
	return nil
}

func (d *disk) stored() (text string) {
	d.with(func() { text = d.content.String()[:d.synced] })
	return text
}

func (d *disk) writer() *ledger.Writer {
	return ledger.NewWriter(d, ledger.WithErrorHandler(func(err error) { d.with(func() { d.reported = append(d.reported, err.Error()) }) }))
}

func (d *disk) wantReports(t *testing.T, texts ...string) {
	t.Helper()
	d.with(func() {
		if !slices.EqualFunc(d.reported, texts, strings.Contains) {
			t.Errorf("it reported %q, want %q", d.reported, texts)
		}
	})
}

const plenty = 1 << 30

func TestALineIsStoredWithinASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := &disk{room: plenty}
		w := d.writer()
		for n := range 3 {
			w.Add(call(n, 100))
			time.Sleep(time.Second)
			equal(t, n+1, strings.Count(d.stored(), "\n"))
		}
		must(t, w.Shutdown(t.Context()))
		must(t, w.Shutdown(t.Context()))
		w.Add(call(9, 100))
		d.wantReports(t, "after Shutdown")
	})
}

func TestAFullDiskIsReportedAndLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := &disk{room: 300} // which ends within a line
		w := d.writer()
		for n := range 10 {
			w.Add(call(n, 100))
			time.Sleep(time.Second)
		}
		if err := w.Flush(t.Context()); !errors.Is(err, syscall.ENOSPC) {
			t.Errorf("Flush returned %v", err)
		}
		d.with(func() { d.room = plenty })
		must(t, w.Shutdown(t.Context()))
		d.wantReports(t, "no space")
		equal(t, total{calls: 10, input: 1000}, sum(t, d.stored()))
	})
}

func TestASlowDiskIsReportedAndBlocksNoCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := &disk{room: plenty, delay: time.Hour}
		w := d.writer()
		w.Add(call(0, 1))
		time.Sleep(2 * time.Second)
		for n := range 100_005 {
			w.Add(call(1+n, 1))
		}
		d.wantReports(t, "more than a second", "only as a sum")
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := w.Flush(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("Flush returned %v", err)
		}
		must(t, w.Shutdown(t.Context()))
		equal(t, total{calls: 100_002, input: 100_001, unresolved: 5}, sum(t, d.stored()))
	})
}

func TestAnAdditionStatesItsCallAgain(t *testing.T) {
	d := &disk{room: plenty}
	w := d.writer()
	more := call(1, 20)
	more.IsAddition = true
	for _, c := range []genaiusage.Call{call(1, 100), more, more, call(2, 7), call(2, 7)} {
		w.Add(c)
	}
	must(t, w.Shutdown(t.Context()))
	equal(t, total{calls: 2, input: 147}, sum(t, d.stored()))
}

func TestATornLineSpoilsNothing(t *testing.T) {
	whole := lines(call(1, 100), call(2, 200))
	last := strings.Index(whole, "\n") + 1
	for cut := last; cut <= len(whole); cut += 1 + cut%7 {
		for _, zeros := range []string{"", "\x00\x00\x00"} {
			want := total{calls: 1, input: 100}
			if cut == len(whole) || cut == len(whole)-1 && zeros == "" {
				want = total{calls: 2, input: 300}
			}
			equal(t, want, sum(t, whole[:cut]+zeros))
			equal(t, total{calls: want.calls + 1, input: want.input + 1}, sum(t, whole[:cut]+zeros+lines(call(3, 1))))
		}
	}
}

func TestOpenAddsToALedgerAndToNothingElse(t *testing.T) {
	first, second := lines(call(1, 100)), lines(call(2, 200))
	for before, kept := range map[string]string{
		"": "", first: first, first + second[:70]: first, second[:5]: "", first + second[:70] + "\x00": first, first + strings.TrimSpace(second): first + second,
	} {
		path := write(t, before)
		w, err := ledger.Open(path)
		must(t, err)
		added := call(3, 1)
		added.Ledger = "again"
		w.Add(added)
		must(t, w.Shutdown(t.Context()))
		after, err := os.ReadFile(path)
		must(t, err)
		equal(t, kept+lines(added), string(after))
	}
	for _, path := range []string{write(t, "notes"), write(t, `{"resourceSpans":[`), filepath.Join(t.TempDir(), "no", "folder"), t.TempDir()} {
		if _, err := ledger.Open(path); err == nil {
			t.Errorf("%s was opened", path)
		}
	}
}

func ExampleOpen() {
	dir, _ := os.MkdirTemp("", "ledger")
	defer func() { _ = os.RemoveAll(dir) }()
	path, ctx := filepath.Join(dir, "calls.jsonl"), context.Background()

	book, err := ledger.Open(path)
	if err != nil {
		log.Panic(err)
	}
	tp := genaiusage.Wrap(nil, genaiusage.WithCallHandler(book.Add))
	_, span := tp.Tracer("app").Start(ctx, "chat")
	span.SetAttributes(attribute.String("gen_ai.operation.name", "chat"), attribute.Int("gen_ai.usage.input_tokens", 1200), attribute.Int("gen_ai.usage.output_tokens", 80))
	span.End()
	if err := errors.Join(tp.Shutdown(ctx), book.Shutdown(ctx)); err != nil {
		log.Panic(err)
	}

	for call, err := range ledger.ReadFiles(path, path) {
		fmt.Println(call.Usage, err)
	}
	// Output: 1200 in / 80 out <nil>
}
