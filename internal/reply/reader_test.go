package reply

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel"
	"go.uber.org/goleak"

	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/usageblock"
)

func TestMain(m *testing.M) {
	otel.SetErrorHandler(failing)
	goleak.VerifyTestMain(m)
}

// failing makes a panic that the reader has contained fail the tests all the same.
var failing = otel.ErrorHandlerFunc(func(err error) { panic(err) })

type faulty struct{ bare }

func (faulty) write(p []byte) { panic(string(p)) }

func TestPanicIsReportedWithoutTheReply(t *testing.T) {
	var reported []string
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { reported = append(reported, err.Error()) }))
	defer otel.SetErrorHandler(failing)
	r := NewReader(&Hints{})
	r.framing = faulty{}
	add(r, plainChat, 5)
	reported = append(reported, describe(r.End(true)))
	if diff := cmp.Diff([]string{"genaiusage: reading a reply: panic of type string", "without usage"}, reported); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

const atOnce = math.MaxInt

func add(r *Reader, body string, size int) {
	for piece := range slices.Chunk([]byte(body), min(size, len(body)+1)) {
		r.Add(piece)
		clear(piece) // as a caller may
	}
}

func read(hints Hints, body string, size int) Reply {
	r := NewReader(&hints)
	add(r, body, size)
	return r.End(true)
}

func describe(r Reply) string {
	states := map[State]string{Unfinished: "unfinished", Final: "final", WithoutUsage: "without usage", Failed: "failed", UnderWay: "under way"}
	var models []string
	for _, u := range r.Billed {
		text := u.Model
		if u.Tokens.Any() {
			text += fmt.Sprintf(" %s/%s", u.Tokens[figure.Input], u.Tokens[figure.Output])
		}
		if cached := u.Tokens[figure.CacheRead]; cached.OK() {
			text += " cached " + cached.String()
		}
		if searches := u.Parts[usageblock.WebSearches]; searches.OK() {
			text += " searches " + searches.String()
		}
		models = append(models, text)
	}
	text := states[r.State] + " " + r.ID + " " + strings.Join(models, " + ")
	if r.Tier != "" {
		text += " tier " + r.Tier
	}
	return strings.Join(strings.Fields(text), " ")
}

func total(r Reply) (sum figure.Figure) {
	for i := range r.Billed {
		sum.Add(&r.Billed[i].Tokens)
	}
	return sum
}

func TestSamplesInPiecesOfAnySize(t *testing.T) {
	for _, s := range samples {
		t.Run(s.name, func(t *testing.T) {
			for _, size := range []int{atOnce, 1, 2, 3, 7, 64} {
				if got := describe(read(s.hints, s.whole(), size)); got != s.want {
					t.Errorf("in pieces of %d: got %q, want %q", size, got, s.want)
				}
			}
		})
	}
}

func TestOverAtTheLastWord(t *testing.T) {
	for _, s := range samples {
		if s.awaitsEnd {
			continue
		}
		r := NewReader(&s.hints)
		add(r, s.body, 1)
		isOver := r.IsOver()
		if got := describe(r.End(false)); !isOver || got != s.want {
			t.Errorf("%s: over is %t with %q, want true with %q", s.name, isOver, got, s.want)
		}
	}
}

// A proxy may end a stream properly though its upstream broke off, so each cut is tried as a whole body too.
func TestEveryCut(t *testing.T) {
	for _, s := range samples {
		whole := read(s.hints, s.whole(), atOnce)
		if whole.State != Final {
			continue
		}
		bill := total(whole)
		for cut := range len(s.whole()) {
			for _, isWhole := range []bool{false, true} {
				r := NewReader(&s.hints)
				add(r, s.whole()[:cut], atOnce)
				got := r.End(isWhole)
				if sum := total(got); got.State == Final && sum != bill || sum.Pair().Exceeds(bill.Pair()) {
					t.Fatalf("%s, cut at %d: got %q of %q", s.name, cut, describe(got), s.want)
				}
			}
		}
	}
}

func TestUnfinishedUnlessWhole(t *testing.T) {
	r := NewReader(&Hints{})
	add(r, sse(chunk(word, chatUsage(9, 1)), chunk(finish, chatUsage(9, 4))), atOnce)
	if got, want := describe(r.End(false)), "unfinished c1 gpt 9/4"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFinishInEveryChunkCountsOnlyAtTheEnd(t *testing.T) {
	body := withoutID(sse(geminiChunk(lastPart, 7, 1), geminiChunk(lastPart, 7, 17), geminiChunk(lastPart, 7, 30)))
	for isWhole, want := range map[bool]string{true: "final gemini 7/30", false: "unfinished gemini"} {
		r := NewReader(&streams)
		add(r, body, atOnce)
		if got := describe(r.End(isWhole)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestCacheThatComesAfterTheFinish(t *testing.T) {
	for _, start := range []string{words, sse(chunk(word, chatUsage(9, 1)))} {
		body := start + sse(chunk(finish, chatUsage(9, 4)), chunk("", cachedUsage))
		if got, want := describe(read(Hints{}, body, 1)), "final c1 gpt 9/4 cached 8"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestUsageWithTheFinishHoldsIfTheCallerLeaves(t *testing.T) {
	r := NewReader(&Hints{})
	add(r, words+sse(chunk(finish, chatUsage(9, 4))), atOnce)
	if got, want := describe(r.End(false)), "final c1 gpt 9/4"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

type compressor interface {
	io.WriteCloser
	Flush() error
}

var compressors = map[string]func(io.Writer) compressor{
	"gzip":    func(w io.Writer) compressor { return gzip.NewWriter(w) },
	"deflate": func(w io.Writer) compressor { return zlib.NewWriter(w) },
}

func compress(encoding, text string) string {
	var b bytes.Buffer
	z := compressors[encoding](&b)
	_, _ = io.WriteString(z, text)
	_ = z.Close()
	return b.String()
}

func TestCompressedSamples(t *testing.T) {
	for encoding := range compressors {
		for _, s := range samples {
			for _, size := range []int{atOnce, 1} {
				if got := describe(read(s.hints, compress(encoding, s.whole()), size)); got != s.want {
					t.Errorf("%s in %s, in pieces of %d: got %q, want %q", s.name, encoding, size, got, s.want)
				}
			}
		}
	}
}

func TestCompressedStreamIsOverBeforeItsEnd(t *testing.T) {
	for encoding, newCompressor := range compressors {
		r := NewReader(&Hints{})
		z := newCompressor(sink(r.Add))
		_, _ = io.WriteString(z, chatStream)
		_ = z.Flush()
		if !r.IsOver() {
			t.Errorf("%s: not over", encoding)
		}
		r.End(false)
	}
}

func TestOddCompression(t *testing.T) {
	whole := compress("gzip", plainChat)
	for _, test := range []struct{ name, body, want string }{
		{"two members", compress("gzip", plainChat[:20]) + compress("gzip", plainChat[20:]), "final c1 gpt 9/4"},
		{"cut short", whole[:12], "without usage"},
		{"only its first byte", "\x1f" + plainChat, "without usage"},
		{"empty", "", "without usage"},
		{"Brotli", "\x1b\x8c\x00\x00", "without usage"},
	} {
		if got := describe(read(Hints{}, test.body, 5)); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func TestLongStringIsClippedBetweenEscapes(t *testing.T) {
	for length := maxString - 8; length < maxString+8; length++ {
		for _, escapes := range []string{`\"\"\"`, `\\\\\\`, `\u00e9\u00e9`, `\ud83d\ude00`, `é\n`} {
			body := `{"text":"` + strings.Repeat("a", length) + escapes + `",` + plainChat[1:]
			if got := read(Hints{}, body, 1); got.State != Final {
				t.Errorf("%s after %d bytes: got %q", escapes, length, describe(got))
			}
		}
	}
}

func TestMemoryIsBounded(t *testing.T) {
	const (
		size, pieceSize = 100 << 20, 32 << 10
		allowed         = 2 << 20
		usage           = `"usage":{"prompt_tokens":9,"completion_tokens":4}}`
	)
	hugeFrame := "\x00\xff\xff\xff\x00\x00\x00\x00"
	for _, test := range []struct {
		name, start, repeated, end string
		size                       int
		want                       State
	}{
		{"embeddings", `{"data":[`, `{"index":1,"embedding":[` + strings.Repeat("-0.0123456789,", 100) + `1]},`, `{}],` + usage, size, Final},
		{"one image", `{"data":[{"b64_json":"`, "AAAA", `"}],` + usage, size, Final},
		{"one event", `data: {"type":"response.completed","response":{"result":"`, `AA\n`, `",` + usage + "}\n", size / 10, Final},
		{"one comment", ":", "a", "\n" + chatStream, size, Final},
		{"one name", `{"`, "a", `":1,` + usage, size / 10, Final},
		{"one frame", hugeFrame, "a", strings.Repeat("a", 0xffffff-len(hugeFrame)-8<<20) + awsFrames(`{"usage":{"inputTokens":9,"outputTokens":4}}`), 8 << 20, Final},
		{"one number", `{"n":`, "1", `,` + usage, size, Failed},
		{"nesting", `{"a":`, "[", "", size, Failed},
		{"one usage block", `{"usage":{`, `"a":1,`, `"b":1}}`, size, Failed},
	} {
		t.Run(test.name, func(t *testing.T) {
			piece, end := bytes.Repeat([]byte(test.repeated), pieceSize/len(test.repeated)), []byte(test.end)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			r := NewReader(&Hints{})
			r.Add([]byte(test.start))
			for range test.size / pieceSize {
				r.Add(piece)
			}
			r.Add(end)
			got := r.End(true)
			runtime.ReadMemStats(&after)
			if allocated := after.TotalAlloc - before.TotalAlloc; got.State != test.want || allocated > allowed {
				t.Errorf("got %q after allocating %d bytes", describe(got), allocated)
			}
		})
	}
}

// FuzzRead checks that no body makes the reader panic, or gives a result that depends on how
// it is split, and that nothing after the last word changes the result.
func FuzzRead(f *testing.F) {
	hints := []Hints{{}, streams, invokes, embeds, ndjson, metered}
	for _, s := range samples {
		isOwn := func(h Hints) bool { return fmt.Sprint(h) == fmt.Sprint(s.hints) }
		f.Add(s.whole(), uint8(max(slices.IndexFunc(hints, isOwn), 0)), uint8(0))
	}
	f.Add(compress("gzip", chatStream), uint8(0), uint8(3))
	f.Fuzz(func(t *testing.T, body string, choice, size uint8) {
		h := hints[int(choice)%len(hints)]
		want := read(h, body, atOnce)
		if diff := cmp.Diff(want, read(h, body, int(size)+1)); diff != "" {
			t.Fatalf("in pieces of %d:\n%s", int(size)+1, diff)
		}
		if sum := total(want); want.State == Final && !sum[figure.Input].OK() {
			t.Fatalf("final with no input: %s", describe(want))
		}
		r := NewReader(&h)
		add(r, body, atOnce)
		if r.IsOver() {
			add(r, chatStream, atOnce)
		}
		if diff := cmp.Diff(want, r.End(true)); diff != "" {
			t.Fatalf("with more after the last word:\n%s", diff)
		}
	})
}
