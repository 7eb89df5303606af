package receipt

import (
	"bytes"
	"io"
	"net/http"
	"strconv"

	"github.com/tidwall/gjson"
)

// asked is what became known of a request's body, and what was done to it.
type asked struct {
	model      string
	addedUsage bool
}

// maxRequest bounds the body of a request that an option has the transport hold.
const maxRequest = 32 << 20

// prepare returns the request to send, which is req itself unless an option needs its body.
//
// It reads the body itself, and not a copy from GetBody: some SDKs implement that by rewinding the one reader.
func (t *Transport) prepare(req *http.Request, to *endpoint) (*http.Request, asked) {
	wantsModel := t.genAISpans && to.model == "" && !to.api.is(fetches|unlisted)
	wantsUsage := t.streamUsage && to.api.is(takesStreamOptions) && mayAskForUsage(req)
	if !wantsModel && !wantsUsage || req.Body == nil || req.ContentLength <= 0 || req.ContentLength > maxRequest {
		return req, asked{}
	}
	sent := req.Clone(req.Context())
	// One byte more shows a body that is longer than it says, which is for the base to refuse.
	content, err := io.ReadAll(io.LimitReader(req.Body, req.ContentLength+1))
	if err != nil || int64(len(content)) != req.ContentLength {
		sent.Body = readCloser{io.MultiReader(bytes.NewReader(content), failingReader{err}, req.Body), req.Body}
		return sent, asked{}
	}
	_ = req.Body.Close() // it has given all that it had
	a := asked{model: gjson.GetBytes(content, "model").Str}
	if wantsUsage {
		content, a.addedUsage = withUsageAskedFor(content)
	}
	setBody(sent, content)
	if a.addedUsage {
		// A chunk cannot be taken out of a compressed stream.
		sent.Header.Del("Accept-Encoding")
	}
	return sent, a
}

func setBody(req *http.Request, content []byte) {
	req.ContentLength = int64(len(content))
	req.Body = io.NopCloser(bytes.NewReader(content))
	req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }
	if req.Header.Get("Content-Length") != "" {
		req.Header.Set("Content-Length", strconv.Itoa(len(content)))
	}
}

type readCloser struct {
	io.Reader
	io.Closer
}

// failingReader is empty if its error is nil.
type failingReader struct{ err error }

func (r failingReader) Read([]byte) (int, error) {
	if r.err == nil {
		return 0, io.EOF
	}
	return 0, r.err
}
