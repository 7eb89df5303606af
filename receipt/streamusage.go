package receipt

import (
	"bufio"
	"bytes"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/genaiusage/genaiusage/internal/seller"
)

// mayAskForUsage is false if the body is signed, and for the providers that tell without being asked.
func mayAskForUsage(req *http.Request) bool {
	switch seller.OfHost(req.URL.Hostname()) {
	case seller.Groq, seller.Mistral, seller.OpenRouter:
		return false
	}
	for _, name := range [...]string{"X-Amz-Date", "X-Amz-Content-Sha256", "Content-Digest", "Content-Md5", "Digest", "Signature"} {
		if req.Header.Get(name) != "" {
			return false
		}
	}
	return !strings.HasPrefix(req.Header.Get("Authorization"), "AWS4-")
}

// withUsageAskedFor changes the body of a request for a stream in one place, and leaves any other as it is.
func withUsageAskedFor(content []byte) (_ []byte, isChanged bool) {
	if gjson.GetBytes(content, "stream").Type != gjson.True {
		return content, false
	}
	const member = `"include_usage":true`
	options, include := gjson.GetBytes(content, "stream_options"), gjson.GetBytes(content, "stream_options.include_usage")
	switch {
	case include.Type == gjson.True:
		return content, false
	case include.Exists():
		return splice(content, include.Index, len(include.Raw), "true"), true
	case len(options.Map()) > 0:
		return splice(content, options.Index+1, 0, member+","), true
	case options.Exists():
		return splice(content, options.Index, len(options.Raw), "{"+member+"}"), true
	}
	return splice(content, bytes.IndexByte(content, '{')+1, 0, `"stream_options":{`+member+"},"), true
}

func splice(content []byte, at, length int, text string) []byte {
	return slices.Replace(content, at, at+length, []byte(text)...)
}

// hideUsageChunk takes the chunk that the caller did not ask for out of a stream. It has no choices, and
// code that does not expect it fails on the first of them.
func hideUsageChunk(resp *http.Response) {
	if resp.StatusCode != http.StatusOK || resp.Body == nil || resp.Header.Get("Content-Encoding") != "" {
		return
	}
	resp.ContentLength = -1
	resp.Header.Del("Content-Length")
	resp.Body = readCloser{&usageHider{lines: bufio.NewReaderSize(resp.Body, maxUsageChunk)}, resp.Body}
}

// maxUsageChunk is the length from which a line is passed on unseen.
const maxUsageChunk = 16 << 10

// usageHider reads a stream without its usage chunk. It holds a line back only until its end has come.
type usageHider struct {
	lines *bufio.Reader
	// ready is what is left of the line that is being passed on, and err follows it.
	ready []byte
	err   error
	// isInLongLine is whether the start of this line has been passed on, and hasHidden whether the last line was not.
	isInLongLine, hasHidden bool
}

func (h *usageHider) Read(p []byte) (int, error) {
	for len(h.ready) == 0 {
		if h.err != nil {
			return 0, h.err
		}
		h.nextLine()
	}
	n := copy(p, h.ready)
	h.ready = h.ready[n:]
	return n, nil
}

func (h *usageHider) nextLine() {
	line, err := h.lines.ReadSlice('\n')
	isLong := errors.Is(err, bufio.ErrBufferFull)
	isUsage := !h.isInLongLine && !isLong && isUsageChunk(line)
	// The empty line that ends the event goes with it, or a client would see an event with no data.
	endsHidden := h.hasHidden && len(bytes.TrimSpace(line)) == 0
	if !isUsage && !endsHidden {
		h.ready = line
	}
	if !isLong {
		h.err = err
	}
	h.isInLongLine, h.hasHidden = isLong, isUsage
}

func isUsageChunk(line []byte) bool {
	data, ok := bytes.CutPrefix(line, []byte("data:"))
	if !ok || !bytes.Contains(data, []byte("_tokens")) {
		return false
	}
	chunk := gjson.ParseBytes(data)
	return chunk.Get("usage").IsObject() && !chunk.Get("choices.0").Exists() && !chunk.Get("error").IsObject()
}
